"""The settings of a training run, checked before any work starts."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, Self

from jaxshift import option
from jaxshift.errors import InputError
from jaxshift.models.options import RunOptions

# These say how to run and not what to compute, so they may change when a run resumes.
_FREE = ("num_microbatches", "dtype", "checkpoint_every")


class TrainOptions(option.Options):
    """The hyperparameters of `jaxshift.train`. But for `subword_weight`, the defaults are Ma et al.'s (2022)."""

    types: Sequence[str] | None = option.names("The entity types to learn; by default all of the source's.")
    label_map: Mapping[str, str] | None = option.label_map()
    epochs: float = option.number(3.0, "Passes over the source; it may be a fraction.", positive=True, below=1e6)
    batch_size: int = option.integer(64, "Sentences in a step, over all devices, hosts and microbatches.")
    learning_rate: float = option.number(5e-5, "AdamW's peak rate, from which it decays linearly to 0.", positive=True)
    warmup: float = option.number(0.0, "The share of the steps over which the rate first rises from 0.", below=1)
    weight_decay: float = option.number(0.0, "AdamW's weight decay, which spares biases and LayerNorm.")
    max_gradient_norm: float = option.number(1.0, "Gradients are clipped to this global norm.", positive=True)
    dropout: float = option.number(0.1, "The dropout rate of hidden states and attention weights.", below=1)
    max_length: int | None = option.integer(
        None, "The most subwords in a window, by default 200. Longer sentences take several windows."
    )
    subword_weight: float | None = option.number(
        None,
        "The weight in the loss of a word's later subwords, which `transformers.pipeline` reads too; by default 0.5. "
        "0 trains first subwords alone, as the papers do.",
    )
    evaluate_every: int | None = option.integer(None, "Steps between dev scores; by default an epoch.")
    patience: int = option.integer(3, "Stop early once this many dev scores in a row have failed to improve.")
    seed: int = option.seed()
    num_microbatches: int = option.integer(1, "Gradient accumulation: the passes for each batch. More save memory.")
    dtype: str = option.like(RunOptions, "dtype")
    checkpoint_every: int | None = option.integer(None, "Steps between checkpoints; by default five minutes.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.num_microbatches > self.batch_size:
            raise InputError(f"--num_microbatches is more than --batch_size. Give at most {self.batch_size}.")

    def but(self, epochs: float | None, learning_rate: float | None) -> Self:
        """Returns the options of a stage that may have a length and rate of its own."""
        return dataclasses.replace(
            self, epochs=epochs or self.epochs, learning_rate=learning_rate or self.learning_rate
        )

    def settings(self) -> dict[str, Any]:
        """Returns the options that shape the result, as JSON would give them back."""
        return {name: value for name, value in vars(self).items() if name not in _FREE} | {
            "types": sorted(self.types) if self.types else None,
            "label_map": dict(self.label_map or {}),
        }
