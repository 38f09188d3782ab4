"""Average thresholded confidence (Garg et al., 2022), for entities, on the samples and on resamples of them.

The threshold is the confidence that the source's entities pass as often as its F1. An entity of the target that passes
counts as right, one that does not as wrong, and a likely miss as a miss.
"""

import dataclasses
from collections.abc import Sequence
from typing import Self

import numpy as np
from jaxtyping import Float, Int

from jaxshift.corpus.sentence import Sentence, Span
from jaxshift.scoring.evaluation import resampling_units

_NUM_RESAMPLES = 199


def resampled_weights(sentences: Sequence[Sentence], random: np.random.Generator) -> Int[np.ndarray, "draws sentences"]:
    """Returns how often each sentence counts: once, and then in each bootstrap draw of the documents."""
    units, _ = resampling_units(sentences)
    size = max(units) + 1
    draws = random.multinomial(size, np.full(size, 1 / size), _NUM_RESAMPLES)
    return np.vstack([np.ones(size, int), draws])[:, units]


@dataclasses.dataclass(frozen=True)
class Threshold:
    """For each draw: the confidence, and the share of the entities with just that confidence that pass."""

    confidence: Float[np.ndarray, " draws"]
    tie_share: Float[np.ndarray, " draws"]

    @classmethod
    def of(
        cls,
        found: Sequence[Sequence[Span]],
        f1: Float[np.ndarray, " draws"],
        weights: Int[np.ndarray, "draws sentences"],
    ) -> Self:
        rows, scores = zip(*((row, span.score) for row, spans in enumerate(found) for span in spans), strict=True)
        levels, places = np.unique(scores, return_inverse=True)
        at_level = np.stack([np.bincount(places, draw[list(rows)]) for draw in weights])[:, ::-1]
        passing, wanted = at_level.cumsum(1), f1 * at_level.sum(1)
        place = np.arange(len(f1)), (passing >= wanted[:, None] - 1e-9).argmax(1)
        return cls(levels[::-1][place[1]], 1 - (passing[place] - wanted) / np.maximum(at_level[place], 1))

    def credit(self, scores: Float[np.ndarray, " spans"]) -> Float[np.ndarray, "draws spans"]:
        return (scores > self.confidence[:, None]) + (scores == self.confidence[:, None]) * self.tie_share[:, None]

    def counts(
        self,
        found: Sequence[Sequence[Span]],
        misses: Sequence[Sequence[Span]],
        weights: Float[np.ndarray, "draws sentences"],
        name: str,
    ) -> Float[np.ndarray, "draws 3"]:
        """Returns the expected correct, predicted and gold entities of one type."""
        kept = [(row, span.score) for row, spans in enumerate(found) for span in spans if span.label == name]
        own = weights[:, [row for row, _ in kept]]
        missed = weights @ np.array([sum(span.label == name for span in spans) for spans in misses])
        correct = np.sum(own * self.credit(np.array([score for _, score in kept], float)), axis=1)
        return np.stack([correct, own.sum(1), own.sum(1) + missed], axis=1)
