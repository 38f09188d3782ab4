"""The settings of a training run, checked before any work starts."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, Self

from jaxshift import option_checks
from jaxshift.errors import InputError

# These say how to run and not what to compute, so they may change when a run resumes.
_FREE = ("num_microbatches", "dtype", "checkpoint_every")


@dataclasses.dataclass(frozen=True, kw_only=True)
class TrainOptions:
    """The options of `jaxshift.train`, which describes them. The defaults are those of Ma et al. (2022)."""

    types: Sequence[str] | None = None
    label_map: Mapping[str, str] | None = None
    epochs: float = 3.0
    batch_size: int = 64
    learning_rate: float = 5e-5
    warmup: float = 0.0
    weight_decay: float = 0.0
    max_gradient_norm: float = 1.0
    dropout: float = 0.1
    max_length: int | None = None
    evaluate_every: int | None = None
    patience: int = 3
    seed: int = 0
    num_microbatches: int = 1
    dtype: str = "auto"
    checkpoint_every: int | None = None

    def __post_init__(self) -> None:
        option_checks.names(self, "types")
        option_checks.label_map(self)
        for flag in ("batch_size", "patience", "num_microbatches"):
            option_checks.whole(self, flag, 1)
        for flag in ("max_length", "evaluate_every", "checkpoint_every"):
            option_checks.whole(self, flag, 1, optional=True)
        option_checks.whole(self, "seed", 0, 2**32 - 1)
        option_checks.real(self, "epochs", below=1e6, may_be_zero=False)
        for flag in ("learning_rate", "max_gradient_norm"):
            option_checks.real(self, flag, may_be_zero=False)
        for flag in ("warmup", "dropout"):
            option_checks.real(self, flag, below=1)
        option_checks.real(self, "weight_decay")
        option_checks.dtype(self.dtype)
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
