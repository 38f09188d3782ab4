"""How often each subword, and each unit of an entity, occurs under each type."""

import collections
import dataclasses
from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
from jaxtyping import Int

from jaxshift.adaptation.xpiece.word_pieces import WordPieces
from jaxshift.corpus.corpus import Corpus
from jaxshift.corpus.sentence import Sentence


def word_types(sentence: Sentence, numbers: Mapping[str, int]) -> list[int]:
    """Returns each word's type number, and 0 for O. Of overlapping entities the longest counts, as in training."""
    types = [0] * len(sentence.tokens)
    for span in sorted(sentence.spans or (), key=lambda span: span.start - span.end):
        if span.label in numbers and not any(types[span.start : span.end]):
            types[span.start : span.end] = [numbers[span.label]] * (span.end - span.start)
    return types


def type_numbers(types: Sequence[str]) -> dict[str, int]:
    return {name: number for number, name in enumerate(types, 1)}


@dataclasses.dataclass(frozen=True)
class Counts:
    """A corpus under the default tokenization. Type 0 is O.

    Attributes:
        subwords: Occurrences by subword id and type.
        units: Occurrences of each unit within entities, by unit and type.
    """

    subwords: Int[np.ndarray, "vocab types"]
    units: dict[tuple[str, int], int]

    @classmethod
    def of(cls, corpus: Corpus, pieces: WordPieces, types: Sequence[str]) -> Self:
        numbers = type_numbers(types)
        words: collections.Counter[tuple[str, int]] = collections.Counter()
        for sentence in corpus:
            if sentence.spans is not None:
                words.update(zip(sentence.tokens, word_types(sentence, numbers), strict=True))
        subwords = np.zeros((max(pieces.ids.values()) + 1, 1 + len(types)), np.int64)
        units: collections.Counter[tuple[str, int]] = collections.Counter()
        for (word, number), count in words.items():
            for unit, default in pieces.units(word):
                for piece in default:
                    subwords[pieces.ids[piece], number] += count
                if number and unit is not None:
                    units[unit, number] += count
        return cls(subwords, dict(sorted(units.items())))
