"""Training a tagger."""

from collections.abc import Mapping, Sequence

from jaxshift.api.corpora import CorpusLike, as_corpus
from jaxshift.files import PathLike
from jaxshift.models import DEFAULT_MODEL
from jaxshift.models.tagger import Tagger
from jaxshift.training.options import TrainOptions

_DEFAULTS = TrainOptions()


def train(
    source: CorpusLike,
    *,
    model: PathLike | Tagger = DEFAULT_MODEL,
    workdir: PathLike | None = None,
    dev: CorpusLike | None = None,
    types: Sequence[str] | None = None,
    label_map: Mapping[str, str] | None = None,
    epochs: float = _DEFAULTS.epochs,
    batch_size: int = _DEFAULTS.batch_size,
    learning_rate: float = _DEFAULTS.learning_rate,
    warmup: float = _DEFAULTS.warmup,
    weight_decay: float = _DEFAULTS.weight_decay,
    max_gradient_norm: float = _DEFAULTS.max_gradient_norm,
    dropout: float = _DEFAULTS.dropout,
    max_length: int | None = None,
    evaluate_every: int | None = None,
    patience: int = _DEFAULTS.patience,
    seed: int = 0,
    num_microbatches: int = 1,
    dtype: str = "auto",
    checkpoint_every: int | None = None,
    overwrite: bool = False,
) -> Tagger:
    """Fine-tunes a tagger on all of JAX's devices, and returns it with the run's figures in its `training`.

    For several hosts, call `jax.distributed.initialize` first, and then this on each with the same arguments.

    Args:
        source: The labelled text to learn from.
        model: The base encoder or tagger to start from: a Hugging Face name, a folder, or a `Tagger`.
        workdir: Gets checkpoints, metrics and the model, and lets the same call resume. Without one, nothing is saved.
        dev: Labelled text on which the best weights are chosen, and training stops early.
        types: The entity types to learn; by default all of the source's.
        label_map: Types to rename, merge or drop, such as `{"facility": "ORG", "movie": "O"}`.
        epochs: Passes over the source; it may be a fraction.
        batch_size: Sentences in a step, over all devices and microbatches.
        learning_rate: AdamW's highest rate, from which it falls in a line to 0.
        warmup: The share of the steps over which the rate first rises from 0.
        weight_decay: AdamW's, which spares biases and LayerNorm.
        max_gradient_norm: Longer gradients are scaled down to it.
        dropout: The rate for hidden states and attention weights.
        max_length: The most subwords in a window, by default 200. Longer sentences take several.
        evaluate_every: Steps between dev scores; by default an epoch.
        patience: How many dev scores in a row may fail to improve.
        seed: Fixes every random choice.
        num_microbatches: Gradient accumulation: splits each batch into this many passes, to save memory.
        dtype: For matrix products: "float32", "bfloat16", or "auto" for the latter on accelerators.
        checkpoint_every: Steps between checkpoints; by default five minutes.
        overwrite: Whether to delete the run in `workdir` and start afresh.
    """
    options = TrainOptions(
        types=types,
        label_map=label_map,
        epochs=epochs,
        batch_size=batch_size,
        learning_rate=learning_rate,
        warmup=warmup,
        weight_decay=weight_decay,
        max_gradient_norm=max_gradient_norm,
        dropout=dropout,
        max_length=max_length,
        evaluate_every=evaluate_every,
        patience=patience,
        seed=seed,
        num_microbatches=num_microbatches,
        dtype=dtype,
        checkpoint_every=checkpoint_every,
    )
    source, dev = as_corpus(source), None if dev is None else as_corpus(dev)
    from jaxshift.training.job import train_tagger

    return train_tagger(source, model, options, dev=dev, folder=workdir, overwrite=overwrite)
