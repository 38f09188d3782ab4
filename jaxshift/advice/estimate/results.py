"""What `estimate` returns. Every word of the target is under `quotes`."""

import dataclasses
from typing import Any, Self

from jaxshift.shift.results import Displayed, plain_fields

LEVEL = 0.9
AUDIT = "audit to find out"
CAVEAT = (
    "An estimate cannot see that the target's entities follow other rules than the source's, such as marking common "
    "nouns; F1 is then far lower. An audit can."
)


@dataclasses.dataclass(frozen=True, kw_only=True)
class EstimatedScores:
    """An estimated F1, and what it rests on in the sample.

    Attributes:
        num_predicted: The entities found.
        num_doubtful: Those of them below the threshold.
        num_missed: Known names that were left untagged.
    """

    f1: float
    interval: tuple[float, float]
    num_predicted: int
    num_doubtful: int
    num_missed: int


@dataclasses.dataclass(frozen=True, kw_only=True)
class GroupEstimate(EstimatedScores):
    """The estimate for `population` sentences, from a sample of `num_sentences`.

    Attributes:
        decision: With `min_f1`: "good enough", "not good enough" or "audit to find out".
    """

    num_sentences: int
    population: int
    decision: str | None
    by_type: dict[str, EstimatedScores]


@dataclasses.dataclass(frozen=True)
class Suspect:
    """A name that is probably handled wrongly, with how often, and one of its sentences."""

    name: str
    label: str
    count: int
    sentence: str


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False)
class Estimate(GroupEstimate, Displayed):
    """A tagger's likely F1 on a target without labels.

    Attributes:
        model: The tagger's name, or that of its predictions.
        source_f1: Measured, on `num_source` labelled sentences.
        threshold: The confidence that an entity needs to count as right.
        groups: With `by`, the estimate for each value of that column.
        caveat: What no estimate can see.
        quotes: The likeliest errors, "doubtful" and "missed"; None once redacted.
    """

    model: str
    source: str
    target: str
    level: float
    source_f1: float
    num_source: int
    threshold: float
    min_f1: float | None
    by: str | None
    groups: dict[str, GroupEstimate]
    caveat: str = CAVEAT
    next_command: str
    quotes: dict[str, tuple[Suspect, ...]] | None
    warnings: tuple[str, ...]
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        low, high = self.interval
        return f"<Estimate on {self.target!r}: F1 {self.f1:.2f} ({low:.2f} to {high:.2f}); source {self.source_f1:.2f}>"

    def redacted(self) -> Self:
        """Returns the result without the target's words."""
        return dataclasses.replace(self, quotes=None)

    def to_dict(self) -> dict[str, Any]:
        return plain_fields(self)
