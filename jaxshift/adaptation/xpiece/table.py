"""The chance of each way to cut each entity unit, and drawing from it."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from jaxshift.adaptation.xpiece.counts import type_numbers, word_types
from jaxshift.adaptation.xpiece.word_pieces import Cut, WordPieces
from jaxshift.corpus.corpus import Corpus
from jaxshift.corpus.sentence import Sentence


class Row(NamedTuple):
    """One unit under one type (from 1): its default cut, its candidates and their probabilities."""

    unit: str
    type_number: int
    default: Cut
    cuts: Sequence[Cut]
    probabilities: Sequence[float]

    @property
    def change_rate(self) -> float:
        return sum(chance for cut, chance in zip(self.cuts, self.probabilities, strict=True) if cut != self.default)

    @property
    def has_choice(self) -> bool:
        return any(cut != self.default for cut in self.cuts)


@dataclasses.dataclass(frozen=True)
class Table:
    """X-Piece's answer for one source, target and vocabulary.

    Attributes:
        types: The entity types, in the order of their numbers.
        rows: Each unit and type of the source.
        vocabulary: The digest of the vocabulary that it was made for.
        solver: The objective, the problem's size, and how the solver fared.
    """

    types: tuple[str, ...]
    rows: Sequence[Row]
    vocabulary: str
    solver: dict[str, Any]

    @functools.cached_property
    def by_unit(self) -> dict[tuple[str, int], Row]:
        return {(row.unit, row.type_number): row for row in self.rows}

    def counted(self, units: Mapping[tuple[str, int], int]) -> list[tuple[Row, int]]:
        """Returns the rows of a corpus's units that have a choice of cuts, each with its occurrences."""
        return [(row, count) for key, count in units.items() if (row := self.by_unit.get(key)) and row.has_choice]

    def change_rate(self, units: Mapping[tuple[str, int], int], *, among_choices: bool = False) -> float:
        """Returns the expected share of a corpus's entity units that leave the default cut."""
        counted = self.counted(units)
        total = sum(count for _, count in counted) if among_choices else sum(units.values())
        return sum(row.change_rate * count for row, count in counted) / max(total, 1)

    def at_random(self, rate: float) -> Self:
        """Returns the control: a unit that has a choice leaves its default at `rate`, for any other cut alike."""

        def flattened(row: Row) -> Row:
            others = [cut for cut in row.cuts if cut != row.default]
            return row._replace(
                cuts=[row.default, *others], probabilities=[1 - rate, *[rate / len(others)] * len(others)]
            )

        return dataclasses.replace(self, rows=[flattened(row) if row.has_choice else row for row in self.rows])

    def recut(self, corpus: Corpus, pieces: WordPieces, *, seed: int) -> Corpus:
        """Returns the corpus with `subwords`, drawing anew for each occurrence of an entity unit."""
        random, numbers = np.random.RandomState([seed, 3]), type_numbers(self.types)

        def drawn(unit: str | None, number: int, default: Cut) -> Cut:
            if (row := self.by_unit.get((unit or "", number))) is None or not row.has_choice:
                return default
            left = random.random_sample()
            for cut, chance in zip(row.cuts, row.probabilities, strict=True):
                if (left := left - chance) < 0:
                    return cut
            return row.cuts[-1]

        @functools.cache
        def usual(word: str) -> Cut:
            return tuple(piece for _, default in pieces.units(word) for piece in default)

        def with_subwords(sentence: Sentence) -> Sentence:
            subwords = tuple(
                tuple(piece for unit, default in pieces.units(word) for piece in drawn(unit, number, default))
                if number
                else usual(word)
                for word, number in zip(sentence.tokens, word_types(sentence, numbers), strict=True)
            )
            return dataclasses.replace(sentence, subwords=subwords)

        return dataclasses.replace(corpus, sentences=[with_subwords(sentence) for sentence in corpus])
