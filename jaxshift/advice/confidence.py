"""The two signals from which F1 is estimated without labels.

The first is average thresholded confidence (Garg et al., 2022), applied to entities. The threshold is set so that the
share of the source's entities above it equals the source's F1. A target entity above it counts as correct.

The second is likely misses: untagged words that are names elsewhere. Confidence cannot reveal these, since a tagger
is often sure of an `O` that is wrong.
"""

import collections
import dataclasses
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Self

import numpy as np
from jaxtyping import Float, Int

from jaxshift.corpus.sentence import Sentence, Span
from jaxshift.scoring.metrics import resampling_units

_NUM_RESAMPLES = 199
# Names are shared within this many sentences, so that the share of misses does not grow with the sample.
_NEARBY = 300
_SHORTEST_NAME = 3
Tagged = tuple[Sentence, Sequence[Span]]


def resampled_weights(sentences: Sequence[Sentence], random: np.random.Generator) -> Int[np.ndarray, "draws sentences"]:
    """Returns each sentence's weight: 1 in row 0, and in each later row, its count in a bootstrap draw of documents."""
    units, _ = resampling_units(sentences)
    size = max(units) + 1
    draws = random.multinomial(size, np.full(size, 1 / size), _NUM_RESAMPLES)
    return np.vstack([np.ones(size, int), draws])[:, units]


@dataclasses.dataclass(frozen=True)
class Threshold:
    """For each bootstrap draw, the confidence threshold, and the share of entities exactly at it that pass."""

    confidence: Float[np.ndarray, " draws"]
    tie_share: Float[np.ndarray, " draws"]

    @classmethod
    def of(
        cls,
        found: Sequence[Sequence[Span]],
        f1: Float[np.ndarray, " draws"],
        weights: Int[np.ndarray, "draws sentences"],
    ) -> Self:
        """Fits the threshold to the entities `found` in each source sentence, given each draw's F1."""
        rows, scores = zip(*((row, span.score) for row, spans in enumerate(found) for span in spans), strict=True)
        levels, level_of = np.unique(scores, return_inverse=True)
        # The highest level comes first.
        num_at_level = np.stack([np.bincount(level_of, draw[list(rows)])[::-1] for draw in weights])
        num_passing = num_at_level.cumsum(1)
        num_wanted = f1 * num_at_level.sum(1)
        draws, chosen = np.arange(len(f1)), (num_passing >= num_wanted[:, None] - 1e-9).argmax(1)
        excess = num_passing[draws, chosen] - num_wanted
        return cls(levels[::-1][chosen], 1 - excess / np.maximum(num_at_level[draws, chosen], 1))

    def counts(
        self,
        found: Sequence[Sequence[Span]],
        misses: Sequence[Sequence[Span]],
        weights: Float[np.ndarray, "draws sentences"],
        name: str,
    ) -> Float[np.ndarray, "draws 3"]:
        """Returns the expected correct, predicted and gold entities of one type."""
        kept = [(row, span.score) for row, spans in enumerate(found) for span in spans if span.label == name]
        span_weights = weights[:, [row for row, _ in kept]]
        predicted = span_weights.sum(1)
        missed = weights @ np.array([sum(span.label == name for span in spans) for spans in misses])
        # An entity counts as correct in full above the threshold, by `tie_share` at it, and not at all below.
        scores, threshold = np.array([score for _, score in kept], float), self.confidence[:, None]
        credit = (scores > threshold) + (scores == threshold) * self.tie_share[:, None]
        correct = np.sum(span_weights * credit, axis=1)
        return np.stack([correct, predicted, predicted + missed], axis=1)


def _outside(sentence: Sentence, spans: Iterable[Span]) -> Iterator[tuple[int, str]]:
    """Yields the index and the case-folded text of each word outside the spans."""
    taken = {index for span in spans for index in range(span.start, span.end)}
    return ((index, word.casefold()) for index, word in enumerate(sentence.tokens) if index not in taken)


class MissFinder:
    """Finds untagged words that are one-word names in the source's labels, or in nearby predictions."""

    def __init__(self, source: Sequence[Tagged], gold_names: Mapping[str, str | None]) -> None:
        """Takes labelled sentences with the tagger's spans, and the scored name of each gold type."""
        self._ordinary = {word for s, found in source for _, word in _outside(s, (*(s.spans or ()), *found))}
        self._known = self._names(((s, s.spans or ()) for s, _ in source), gold_names)

    def _names(self, tagged: Iterable[Tagged], types: Mapping[str, str | None]) -> dict[str, str]:
        """Returns the type of each one-word name that the source never has as an ordinary word."""
        names = {}
        for sentence, spans in tagged:
            for span in spans:
                word, label = sentence.tokens[span.start].casefold(), types.get(span.label)
                is_distinctive = len(word) >= _SHORTEST_NAME and word.isalpha() and word not in self._ordinary
                if label and span.end - span.start == 1 and is_distinctive:
                    names[word] = label
        return names

    def find(self, target: Sequence[Tagged], types: Mapping[str, str]) -> Iterator[list[Span]]:
        """Yields each sentence's likely misses. Spans of types that are not scored still count as tagged."""
        for start in range(0, len(target), _NEARBY):
            nearby = target[start : start + _NEARBY]
            names = self._known | self._names(nearby, types)
            for sentence, spans in nearby:
                yield [Span(i, i + 1, names[word]) for i, word in _outside(sentence, spans) if word in names]

    def plausible(
        self, sentences: Sequence[Sentence], found: Sequence[Sequence[Span]], misses: Sequence[Sequence[Span]]
    ) -> list[list[Span]]:
        """Keeps the misses whose word the source labels, or that the tagger finds more often than it leaves it."""

        def words(rows: Sequence[Sequence[Span]]) -> list[list[str]]:
            return [[own.name(span).casefold() for span in spans] for own, spans in zip(sentences, rows, strict=True)]

        tagged, left = (collections.Counter(itertools.chain(*words(rows))) for rows in (found, misses))
        return [
            [span for span, word in zip(spans, own, strict=True) if word in self._known or tagged[word] > left[word]]
            for spans, own in zip(misses, words(misses), strict=True)
        ]
