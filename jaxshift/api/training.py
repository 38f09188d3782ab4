"""Training a tagger, and re-segmenting a corpus with X-Piece for any other trainer."""

import dataclasses
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from jaxshift import option
from jaxshift.adaptation.options import RetokenizeOptions
from jaxshift.api import arguments
from jaxshift.api.arguments import CorpusLike
from jaxshift.api.corpora import as_corpus
from jaxshift.api.output_paths import declaring_outputs
from jaxshift.corpus.writing import output_format, write_sentences
from jaxshift.errors import InputError
from jaxshift.files import PathLike, refuse_existing
from jaxshift.models import DEFAULT_MODEL
from jaxshift.models.tagger import Tagger
from jaxshift.training.options import TrainOptions

if TYPE_CHECKING:
    from jaxshift.adaptation.lexicon import LexiconLike
    from jaxshift.adaptation.method import Method
    from jaxshift.adaptation.xpiece.retokenization import Retokenization


@option.documented(arguments.Train)
@declaring_outputs
def train(
    source: CorpusLike,
    *,
    model: PathLike | Tagger = DEFAULT_MODEL,
    workdir: PathLike | None = None,
    dev: CorpusLike | None = None,
    target: CorpusLike | None = None,
    adapt: "str | Method | Sequence[str | Method]" = (),
    adapt_options: Mapping[str, Any] | None = None,
    lexicon: "LexiconLike | None" = None,
    distant_labels: bool = False,
    types: Sequence[str] | None = None,
    label_map: Mapping[str, str] | None = None,
    epochs: float | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    warmup: float = TrainOptions.warmup,
    weight_decay: float = TrainOptions.weight_decay,
    max_gradient_norm: float = TrainOptions.max_gradient_norm,
    dropout: float | None = None,
    max_length: int | None = None,
    subword_weight: float | None = None,
    evaluate_every: int | None = None,
    patience: int | None = None,
    seed: int = 0,
    num_microbatches: int = 1,
    dtype: str = "auto",
    checkpoint_every: int | None = None,
    overwrite: bool = False,
) -> Tagger:
    """Fine-tunes a tagger on all of JAX's devices, and returns it with the run's figures in its `training`.

    `model` may be a `Tagger`, `adapt` may hold `Method` objects, and `lexicon` may be a dict of lists. Without a
    `workdir`, nothing is saved. Left at None, `epochs`, `batch_size`, `learning_rate`, `dropout` and `patience` take
    the adaptation method's defaults, or else the command's.

    For several hosts, call `jax.distributed.initialize` first, and then this on each with the same arguments.
    """
    from jaxshift.adaptation.recipe import Recipe
    from jaxshift.training.run import FineTuning

    source = as_corpus(source)
    dev, target = (None if corpus is None else as_corpus(corpus) for corpus in (dev, target))
    recipe = Recipe(adapt or (), adapt_options or {}, target=target, lexicon=lexicon, distant_labels=distant_labels)
    # A method may have other defaults for these.
    given: dict[str, Any] = {"epochs": epochs, "batch_size": batch_size, "learning_rate": learning_rate}
    given |= {"dropout": dropout, "patience": patience}
    chosen = {name: getattr(TrainOptions, name) for name in given} | dict(recipe.defaults)
    chosen |= {name: value for name, value in given.items() if value is not None}
    options = option.select(TrainOptions, locals(), **chosen)
    start = model if recipe.needs_model else None
    return recipe.train(FineTuning(source, start, options, dev=dev, folder=workdir, overwrite=overwrite))


@option.documented(arguments.Retokenize)
@declaring_outputs
def retokenize(
    source: CorpusLike,
    target: CorpusLike | None = None,
    *,
    model: PathLike = DEFAULT_MODEL,
    types: Sequence[str] | None = None,
    label_map: Mapping[str, str] | None = None,
    lexicon: "LexiconLike | None" = None,
    distant_labels: bool = False,
    objective: str | None = None,
    adapt_options: Mapping[str, Any] | None = None,
    gold: CorpusLike | None = None,
    table: PathLike | None = None,
    output: PathLike | None = None,
    overwrite: bool = False,
    seed: int = 0,
    redact: bool = False,
) -> "Retokenization":
    """Re-segments the source's entity words with X-Piece, and reports the KL divergence beside random segmentations."""
    from jaxshift.adaptation.xpiece import retokenization
    from jaxshift.adaptation.xpiece.table import save_table

    files = {} if output is None else _output_files(output, with_table=table is None, overwrite=overwrite)
    adapt_options = dict(adapt_options or {}) | ({} if objective is None else {"xpiece.objective": objective})
    options = option.select(RetokenizeOptions, locals())
    target, gold = (None if corpus is None else as_corpus(corpus) for corpus in (target, gold))
    result, solved = retokenization.retokenize(as_corpus(source), target, gold, options)
    if output is not None:
        write_sentences(result.corpus, output, name=result.source, to="jsonl", overwrite=overwrite)
    if "table" in files:
        save_table(solved, files["table"], overwrite=overwrite)
    result = dataclasses.replace(result, output=files.get("output"), table=files.get("table", result.table))
    return result.redacted() if redact else result


def _output_files(output: PathLike, *, with_table: bool, overwrite: bool) -> dict[str, str]:
    if output_format(output, None) != "jsonl":
        raise InputError(f"{output}: only JSON lines can hold subwords. End the name in .jsonl.")
    stem = os.path.splitext(os.fspath(output).removesuffix(".gz"))[0]
    files = {"output": os.fspath(output)} | ({"table": f"{stem}.xpiece.json"} if with_table else {})
    for path in () if overwrite else files.values():
        refuse_existing(path)
    return files
