"""What `estimate` returns."""

import dataclasses
from typing import Any

from jaxshift.results import RedactableResult, with_total

CAVEAT = (
    "An estimate cannot see that the target's entities follow other rules than the source's, such as marking common "
    "nouns; F1 is then far lower. An audit can."
)


@dataclasses.dataclass(frozen=True, kw_only=True)
class EstimatedScores:
    """An estimated F1, and what it rests on in the sample.

    Attributes:
        num_predicted: The entities found.
        num_doubtful: Those of them below the threshold, or without scores, those that the reference does not find.
        num_missed: Known names that were left untagged, or without scores, the reference's.
        num_names: The distinct names among those found.
        num_contexts: Their distinct contexts.
        signals: The F1 that "confidence" and "agreement" each give, of which `f1` is the mean.
    """

    f1: float
    interval: tuple[float, float]
    num_predicted: int
    num_doubtful: int
    num_missed: int
    num_names: int = 0
    num_contexts: int = 0
    signals: dict[str, float] = dataclasses.field(default_factory=dict)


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
class LikelyError:
    """A name that is probably mistagged or missed, with its number of occurrences and one of its sentences.

    Attributes:
        char_start: Where it starts in that sentence.
        char_end: One past where it ends.
    """

    name: str
    label: str
    count: int
    sentence: str
    char_start: int = 0
    char_end: int = 0


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False)
class Estimate(GroupEstimate, RedactableResult):
    """A tagger's likely F1 on a target without labels.

    Attributes:
        model: The tagger's name, or that of its predictions.
        source_f1: Measured, on `num_source` labelled sentences.
        threshold: The confidence that an entity needs to count as right; None without scores.
        reference: The tagger whose agreement counts, if any.
        label_map: The types that were renamed or dropped, and what to.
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
    threshold: float | None
    reference: str | None = None
    label_map: dict[str, str] = dataclasses.field(default_factory=dict)
    min_f1: float | None
    by: str | None
    groups: dict[str, GroupEstimate]
    caveat: str = CAVEAT
    next_command: str
    quotes: dict[str, tuple[LikelyError, ...]] | None
    warnings: tuple[str, ...]
    notes: tuple[str, ...]

    def _table(self) -> dict[str, Any]:
        return with_total(self, EstimatedScores)

    def __repr__(self) -> str:
        low, high = self.interval
        return f"<Estimate on {self.target!r}: F1 {self.f1:.2f} ({low:.2f} to {high:.2f}); source {self.source_f1:.2f}>"
