"""What `evaluate` returns."""

import dataclasses
import json
from typing import Any, Self


@dataclasses.dataclass(frozen=True, kw_only=True)
class Scores:
    """Exact-span scores, each 0 where it is undefined; `interval` is F1's, at `level`."""

    precision: float
    recall: float
    f1: float
    interval: tuple[float, float]
    level: float
    num_gold: int
    num_predicted: int
    num_correct: int


@dataclasses.dataclass(frozen=True)
class Recall:
    """The share of some gold entities that was found; None if there are none."""

    recall: float | None
    num_gold: int


@dataclasses.dataclass(frozen=True)
class Mistake:
    """An error and how often it was made; each side is a name and its type, or None."""

    gold: tuple[str, str] | None
    predicted: tuple[str, str] | None
    count: int


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False)
class Evaluation(Scores):
    """A tagger's scores on a labelled corpus, micro-averaged over its entities.

    Attributes:
        target: The gold corpus's name.
        model: The tagger's name, unless stored predictions were scored.
        predictions: Or else their name.
        num_sentences: How many sentences were scored.
        strict: Whether entities with ill-formed tags were left out of the predictions.
        resampling: What the intervals resample: "documents", or "sentences" where none are marked.
        by_type: Each type's scores, the commonest first.
        errors: The number of each kind of error; every entity is in at most one.
        names: With a source, recall on names "seen" as entities there and on "unseen" ones.
        types_only_in_target: Types that the tagger does not know, or that the predictions never use.
        types_only_in_model: Types that the gold corpus never uses.
        label_map: The types that were renamed or dropped, and what to.
        quotes: The commonest mistakes of each kind; None when redacted.
        warnings: What to beware of.
        notes: What was assumed or left out in reading.
    """

    target: str
    model: str | None
    predictions: str | None
    num_sentences: int
    strict: bool
    resampling: str
    by_type: dict[str, Scores]
    errors: dict[str, int]
    names: dict[str, Recall] | None
    types_only_in_target: tuple[str, ...]
    types_only_in_model: tuple[str, ...]
    label_map: dict[str, str]
    quotes: dict[str, tuple[Mistake, ...]] | None
    warnings: tuple[str, ...]
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        low, high = self.interval
        return (
            f"<Evaluation on {self.target!r}: F1 {self.f1:.3f} ({low:.3f} to {high:.3f}), "
            f"precision {self.precision:.3f}, recall {self.recall:.3f}>"
        )

    def redacted(self) -> Self:
        """Returns the result without the corpus's words."""
        return dataclasses.replace(self, quotes=None)

    def to_dict(self) -> dict[str, Any]:
        return json.loads(json.dumps(dataclasses.asdict(self)))
