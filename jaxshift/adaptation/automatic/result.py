"""The result of `adapt`."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, Self

from jaxshift.corpus.sentence import Span
from jaxshift.models.tagger import Tagger
from jaxshift.results import RedactableResult, json_value


@dataclasses.dataclass(frozen=True, kw_only=True)
class TypeChange:
    """One type's F1 for the starting tagger, if there is one, and for the chosen one."""

    before: float | None
    after: float
    num_gold: int


@dataclasses.dataclass(frozen=True, kw_only=True)
class Change:
    """F1 on held-out labelled text. Where no label can tell, both scores are None.

    Attributes:
        before: The starting tagger's.
        after: The chosen one's.
        interval: For the gain, at `level`, by a paired bootstrap over sentences.
        num_sentences: How many were scored.
        by_type: Each type's scores, the commonest first.
    """

    before: float | None = None
    after: float | None = None
    interval: tuple[float, float] | None = None
    level: float | None = None
    num_sentences: int = 0
    by_type: dict[str, TypeChange] = dataclasses.field(default_factory=dict)

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        by_type = {name: TypeChange(**own) for name, own in stored["by_type"].items()}
        interval = stored["interval"] and tuple(stored["interval"])
        return dataclasses.replace(cls(**stored), interval=interval, by_type=by_type)


@dataclasses.dataclass(frozen=True, kw_only=True)
class CandidateScores:
    """How one candidate did.

    Attributes:
        source_f1: On held-out source text, if there is any.
        target_f1: On held-out labelled target text, if there is any.
        agreement: Its F1 on held-out target text, against the best teacher's output. That is no measure of accuracy.
        num_entities: How many it found there.
        rejected: Why it could not be chosen, or None.
    """

    name: str
    description: str
    source_f1: float | None
    target_f1: float | None
    agreement: float
    num_entities: int
    rejected: str | None


@dataclasses.dataclass(frozen=True)
class Cost:
    """The chosen tagger's weights, and its arithmetic for a subword, as multiples of the start's."""

    size: float
    time: float


@dataclasses.dataclass(frozen=True)
class Retagged:
    """A target sentence whose entities changed."""

    tokens: tuple[str, ...]
    before: tuple[Span, ...]
    after: tuple[Span, ...]

    def to_dict(self) -> dict[str, Any]:
        sides = {"before": self.before, "after": self.after}
        spans = {side: [{"start": s.start, "end": s.end, "label": s.label} for s in own] for side, own in sides.items()}
        return {"tokens": list(self.tokens), **spans}


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False)
class Adaptation(RedactableResult):
    """What `adapt` tried and chose. `tagger` is the chosen one.

    Attributes:
        model_dir: Where it was saved, if it was.
        model: The starting tagger's name, if there was one.
        chosen: The chosen candidate's name; "start" if nothing was better.
        chosen_by: "dev" or "labelled" for held-out labels, "cross-validation", or without labels "agreement".
        candidates: All, in the order of training.
        source: F1 before and after on the source.
        target: The same on the target.
        cost: What a new encoder costs; None if the encoder is the start's.
        changed: The share of held-out target sentences whose entities changed; None without a start.
        label_map: The types that were renamed or dropped, and what to.
        next_command: The audit that would measure the gain on the target.
        quotes: Some of the changed sentences; None when redacted.
        warnings: What to beware of.
        notes: What was assumed or left out in reading.
    """

    model_dir: str | None
    model: str | None
    chosen: str
    chosen_by: str
    candidates: tuple[CandidateScores, ...]
    source: Change
    target: Change
    cost: Cost | None
    changed: float | None
    label_map: dict[str, str]
    next_command: str | None = None
    quotes: tuple[Retagged, ...] | None
    warnings: tuple[str, ...]
    notes: tuple[str, ...]
    _load: Callable[[], Tagger] = dataclasses.field(compare=False)

    @property
    def tagger(self) -> Tagger:
        return self._load()

    def to_dict(self) -> dict[str, Any]:
        return {name: json_value(value) for name, value in vars(self).items() if name != "_load"}

    def _table(self) -> dict[str, CandidateScores]:
        return {candidate.name: candidate for candidate in self.candidates}

    def to_stored(self, texts: Sequence[tuple[str, ...]]) -> dict[str, Any]:
        """Returns `to_dict` with an index into `texts` in place of each quoted sentence, so a workdir quotes none."""
        quotes = [own.to_dict() | {"tokens": texts.index(own.tokens)} for own in self.quotes or ()]
        return self.to_dict() | {"quotes": quotes}

    @classmethod
    def from_stored(cls, stored: dict[str, Any], texts: Sequence[tuple[str, ...]], load: Callable[[], Tagger]) -> Self:
        quotes = [
            Retagged(texts[own["tokens"]], *(tuple(Span(**span) for span in own[side]) for side in ("before", "after")))
            for own in stored["quotes"]
        ]
        parts: dict[str, Any] = {
            "candidates": tuple(CandidateScores(**own) for own in stored["candidates"]),
            "source": Change.from_dict(stored["source"]),
            "target": Change.from_dict(stored["target"]),
            "cost": stored["cost"] and Cost(**stored["cost"]),
            "quotes": tuple(quotes),
            "warnings": tuple(stored["warnings"]),
            "notes": tuple(stored["notes"]),
        }
        return cls(**stored | parts, _load=load)

    def __repr__(self) -> str:
        return f"<Adaptation of {self.model!r}: {self.chosen}, of {len(self.candidates)} candidates>"
