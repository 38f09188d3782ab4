"""A comparison with more: a tagger's view of it, and the same for each part of the target."""

import dataclasses
from typing import Self

from jaxshift.advice.estimate.results import Estimate
from jaxshift.shift.results import Comparison, Rate, ShiftTest


@dataclasses.dataclass(frozen=True)
class PredictedTypes:
    """The label test between what the tagger finds on each side, so that its own leanings cancel."""

    test: ShiftTest
    types: tuple[Rate, ...]


@dataclasses.dataclass(frozen=True)
class GroupShift:
    """A part of the target against the source."""

    num_sentences: int
    shifted: bool | None
    tests: dict[str, ShiftTest]


@dataclasses.dataclass(frozen=True, kw_only=True)
class DetailedComparison(Comparison):
    """What `compare` returns with `model` or `by`. Neither changes the verdict.

    Attributes:
        estimate: The tagger's likely F1 on the target.
        predicted_types: None without a tagger, or if it finds nothing in the target.
        groups: For each value of the column `by`.
    """

    estimate: Estimate | None
    predicted_types: PredictedTypes | None
    by: str | None
    groups: dict[str, GroupShift]

    def redacted(self) -> Self:
        return dataclasses.replace(self, quotes=None, estimate=self.estimate and self.estimate.redacted())
