"""Rules out the candidates that do harm, and chooses among the rest. It sees only their predicted entities."""

import collections
import dataclasses
from collections.abc import Collection, Sequence
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Int

from jaxshift.corpus.sentence import Span
from jaxshift.errors import percent
from jaxshift.scoring.metrics import entity_counts, f1_gains, f1_of
from jaxshift.training.mixture import Dataset

# The entities of each sentence.
Spans = Sequence[Collection[Span]]
# F1 on the source may fall by the first, or within chance by up to the second.
_SOURCE_TOLERANCE, _MOST_BY_CHANCE = 0.01, 0.05
_STANDARD_ERRORS = 1.645
# A type with fewer entities than this shows nothing.
_FEW_ENTITIES = 10
# A tagger on strange text often finds far too many of one type, so a type may fall further than the whole.
_LEAST_RECALL, _LEAST_FOUND, _LEAST_OF_TYPE = 0.5, 0.5, 0.2
_LEAST_GAIN_IN_AGREEMENT = 0.01
# Chosen on dev splits by experiments/adapt_choice.py.
_LEAD_IN_ENTITIES = 2


@dataclasses.dataclass(frozen=True)
class Labels:
    """The right entities of some sentences, and for each the types that are scored there."""

    spans: Spans
    types: Sequence[Collection[str]]

    @classmethod
    def of(cls, datasets: Sequence[Dataset], scored: Collection[str]) -> Self:
        """A type that a dataset does not cover is not scored on it."""
        covered = [set(scored) & set(dataset.types or scored) for dataset in datasets]
        types = [own for own, dataset in zip(covered, datasets, strict=True) for _ in dataset.corpus]
        return cls([sentence.spans or () for dataset in datasets for sentence in dataset.corpus], types)

    @property
    def sizes(self) -> dict[str, int]:
        """The number of entities of each scored type, commonest first."""
        pairs = zip(self.spans, self.types, strict=True)
        labels = (span.label for spans, types in pairs for span in spans if span.label in types)
        return dict(collections.Counter(labels).most_common())

    def counts(self, found: Spans, label: str | None = None) -> Int[np.ndarray, "sentences 3"]:
        rows = zip(self.spans, found, self.types, strict=True)
        kept = (tuple([span for span in side if span.label in types] for side in sides) for *sides, types in rows)
        return entity_counts(((gold, predicted) for gold, predicted in kept), label)

    def f1(self, found: Spans, label: str | None = None) -> float:
        return float(f1_of(self.counts(found, label).sum(0)))

    def standard_error(self, first: Spans, second: Spans) -> float:
        """Returns that of the difference between two taggers' F1."""
        return float(f1_gains(self.counts(first), self.counts(second), seed=0).std())


class Found(NamedTuple):
    """A candidate's entities on text that it was not trained on: source, target, and labelled target text."""

    source: Spans
    target: Spans
    labelled: Spans


@dataclasses.dataclass(frozen=True, kw_only=True)
class Guard:
    """Compares candidates with the start.

    Attributes:
        start: What the starting tagger found.
        scored: The types that count.
        source: The right entities of the source's held-out sentences.
        labelled: Those of the target's, if it has labels.
        allowance: F1 that a candidate may lose on the source besides, where the start has an unfair advantage there.
        trusts_counts: Whether the number of entities that the start finds in the target says anything.
    """

    start: Found
    scored: Collection[str]
    source: Labels
    labelled: Labels | None
    allowance: float = 0.0
    trusts_counts: bool = True

    def objection(self, found: Found, *, slack: float = 0.0) -> str | None:
        """Returns why a candidate is out, if it is. With `slack`, it may lose that much more F1 on the source."""
        loss = self.source.f1(self.start.source) - self.source.f1(found.source)
        by_chance = min(_MOST_BY_CHANCE, _STANDARD_ERRORS * self.source.standard_error(self.start.source, found.source))
        if loss > max(_SOURCE_TOLERANCE, by_chance) + self.allowance + slack:
            return f"loses {100 * loss:.1f} points of F1 on the source"
        for side, labels, old, new in (
            ("source", self.source, self.start.source, found.source),
            ("target", self.labelled, self.start.labelled, found.labelled),
        ):
            for label in labels.sizes if labels else ():
                assert labels
                before, after = (labels.counts(own, label)[:, 0].sum() for own in (old, new))
                if before >= _FEW_ENTITIES and after < _LEAST_RECALL * before:
                    return f"loses {label} on the {side}: {after} right, against {before}"
        return self._too_few(found.target) if self.trusts_counts else None

    def _too_few(self, found: Spans) -> str | None:
        """Counts stand in for labels, and so leave out the types that labels judge."""
        judged = (
            [label for label, size in self.labelled.sizes.items() if size >= _FEW_ENTITIES] if self.labelled else []
        )
        before, after = (
            collections.Counter(
                s.label for own in side for s in own if s.label in self.scored and s.label not in judged
            )
            for side in (self.start.target, found)
        )
        if before.total() >= _FEW_ENTITIES and after.total() < _LEAST_FOUND * before.total():
            counted = f"{', '.join(sorted(before | after))} entities" if judged else "entities"
            return f"finds only {percent(after.total() / before.total())} as many {counted} in the target"
        for label, count in before.items():
            if count >= _FEW_ENTITIES and after[label] < _LEAST_OF_TYPE * count:
                return f"loses {label} on the target: {after[label]} found, against {count}"
        return None


def by_agreement(candidates: Sequence[Found], reference: Labels) -> int:
    """Returns the index of the candidate that agrees most with the reference. The first, the start, wins near ties."""
    scores = np.array([reference.f1(found.target) for found in candidates])
    scores[0] += _LEAST_GAIN_IN_AGREEMENT
    return int(scores.argmax())


def by_labels(candidates: Sequence[Found], labels: Labels, *, agreed: int = 0) -> int:
    """Returns the index of the last candidate that beats the first, the start, and is as good as the best.

    A few labels cannot tell near candidates apart, and the later ones have learnt more of the target. So a candidate
    counts as good if it is within one standard error of the best.

    Nor may chance undo the choice without labels, whose index is `agreed`. To go back to an earlier candidate takes a
    lead that falls with the number of labelled entities, as the variance of F1 does.
    """
    scores = [labels.f1(found.labelled) for found in candidates]

    def last_good(first: int) -> int:
        best = first + int(np.argmax(scores[first:]))
        for index in range(len(candidates) - 1, best, -1):
            error = labels.standard_error(candidates[index].labelled, candidates[best].labelled)
            if scores[index] >= scores[best] - error and (first or scores[index] > scores[0]):
                return index
        return best

    if (chosen := last_good(0)) >= agreed:
        return chosen
    later = last_good(agreed)
    return chosen if (max(scores) - scores[later]) * sum(labels.sizes.values()) > _LEAD_IN_ENTITIES else later
