"""Sentences with their gold and predicted entities paired, from which every score and example is taken."""

import collections
import dataclasses
import functools
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Self

import numpy as np
from jaxtyping import Int

from jaxshift.corpus.sentence import Sentence, Span
from jaxshift.scoring.metrics import Match, match_spans, resampling_units

Counts = Int[np.ndarray, "units 3"]


@dataclasses.dataclass(frozen=True)
class Matched:
    """Sentences, and for each its matches. The sentences' own spans play no part."""

    sentences: Sequence[Sentence]
    matches: Sequence[Sequence[Match]]

    @classmethod
    def of(
        cls, sentences: Sequence[Sentence], gold: Iterable[Collection[Span]], predicted: Iterable[Collection[Span]]
    ) -> Self:
        """Pairs each sentence's gold and predicted spans, which must use the same names for their types."""
        return cls(sentences, [tuple(match_spans(*pair)) for pair in zip(gold, predicted, strict=True)])

    def __iter__(self) -> Iterator[tuple[int, Match]]:
        """Yields each match with the index of its sentence."""
        return ((index, match) for index, own in enumerate(self.matches) for match in own)

    def select(self, indices: Sequence[int]) -> Self:
        return type(self)([self.sentences[index] for index in indices], [self.matches[index] for index in indices])

    def gold(self, index: int) -> list[Span]:
        return sorted(match.gold for match in self.matches[index] if match.gold)

    def predicted(self, index: int) -> list[Span]:
        return sorted(match.predicted for match in self.matches[index] if match.predicted)

    @functools.cached_property
    def _units(self) -> tuple[list[int], str]:
        return resampling_units(self.sentences)

    @property
    def num_units(self) -> int:
        return max(self._units[0], default=-1) + 1

    @property
    def resampling(self) -> str:
        """What the bootstrap's units are: "documents" or "sentences"."""
        return self._units[1]

    def counts_by(self, key: Callable[[Sentence, Span], str]) -> dict[str, Counts]:
        """Returns each unit's correct, predicted and gold entities, in each class that `key` puts an entity in."""
        cells: dict[str, list[int]] = collections.defaultdict(list)
        for index, (kind, gold, predicted) in self:
            sentence, row = self.sentences[index], 3 * self._units[0][index]
            if gold and kind == "correct":
                cells[key(sentence, gold)] += row, row + 1, row + 2
                continue
            for column, span in ((1, predicted), (2, gold)):
                if span:
                    cells[key(sentence, span)].append(row + column)
        size = 3 * self.num_units
        return {name: np.bincount(own, minlength=size).reshape(-1, 3) for name, own in cells.items()}

    @functools.cached_property
    def counts_by_type(self) -> dict[str, Counts]:
        """Those counts for each type, the commonest in the gold labels first."""
        counts = self.counts_by(lambda sentence, span: span.label)
        return dict(sorted(counts.items(), key=lambda item: (-item[1][:, 2].sum(), item[0])))

    @functools.cached_property
    def counts(self) -> Counts:
        """Those counts over all types."""
        return sum(self.counts_by_type.values(), np.zeros((self.num_units, 3), np.int64))
