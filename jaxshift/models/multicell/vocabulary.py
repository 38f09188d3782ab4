"""The words and characters that a Multi-cell LSTM knows. Id 0 is the unknown one."""

import dataclasses
import functools
import re
from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np
from jaxtyping import Int

from jaxshift.corpus.sentence import Sentence

_DIGIT = re.compile(r"\d")
# A longer word keeps both its ends.
_MOST_CHARACTERS = 20
_WIDTHS = (32, 48, 64)


def normalised(word: str) -> str:
    return _DIGIT.sub("0", word)


def row_width(num_words: int) -> int:
    """Returns one of a few widths, so that little is compiled."""
    return next((width for width in _WIDTHS if width >= num_words), 1 << (num_words - 1).bit_length())


@dataclasses.dataclass(frozen=True)
class Vocabulary:
    words: Sequence[str]
    characters: Sequence[str]

    @classmethod
    def of(cls, sentences: Iterable[Sentence]) -> Self:
        words = sorted({normalised(word) for sentence in sentences for word in sentence.tokens})
        return cls(words, sorted({character for word in words for character in word}))

    @functools.cached_property
    def _ids(self) -> tuple[dict[str, int], ...]:
        return tuple({item: number for number, item in enumerate(items, 1)} for items in (self.words, self.characters))

    def encode(
        self, sentences: Sequence[Sentence], *, num_rows: int, width: int
    ) -> tuple[Int[np.ndarray, "batch seq"], Int[np.ndarray, "batch seq characters"]]:
        """Returns the ids of words and of their characters, padded with -1. An unknown word is tried in lower case."""
        word_ids, character_ids = self._ids
        words, characters = (
            np.full((num_rows, width), -1, np.int32),
            np.full((num_rows, width, _MOST_CHARACTERS), -1, np.int32),
        )
        for row, sentence in enumerate(sentences):
            for place, word in enumerate(map(normalised, sentence.tokens)):
                words[row, place] = word_ids.get(word) or word_ids.get(word.lower(), 0)
                if len(word) > _MOST_CHARACTERS:
                    word = word[: _MOST_CHARACTERS // 2] + word[-_MOST_CHARACTERS // 2 :]
                characters[row, place, : len(word)] = [character_ids.get(character, 0) for character in word]
        return words, characters
