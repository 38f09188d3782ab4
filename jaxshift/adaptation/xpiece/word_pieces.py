"""The ways in which a WordPiece vocabulary can spell a word."""

import functools
import hashlib
import itertools
import json
from collections.abc import Iterator

import tokenizers

from jaxshift.errors import InputError

Cut = tuple[str, ...]
# The limits of the authors' program.
_MOST_PIECES, _MOST_CANDIDATES = 7, 15


class WordPieces:
    """A WordPiece tokenizer's vocabulary.

    Attributes:
        ids: Each subword's id.
        sha256: A digest of the vocabulary.
    """

    def __init__(self, tokenizer: tokenizers.Tokenizer, model: str) -> None:
        if not isinstance(tokenizer.model, tokenizers.models.WordPiece):
            raise InputError(
                f"{model}: has a {type(tokenizer.model).__name__} tokenizer, and X-Piece and its random control are "
                "defined for WordPiece. Use a BERT or DistilBERT, or another method."
            )
        self._tokenizer, self._prefix = tokenizer, tokenizer.model.continuing_subword_prefix
        self._spelling = tokenizer.get_vocab(with_added_tokens=False)
        self._longest = max(map(len, self._spelling))
        self.ids: dict[str, int] = tokenizer.get_vocab()
        self.sha256 = hashlib.sha256(json.dumps(sorted(self.ids.items())).encode()).hexdigest()
        self._added = [token.content for token in tokenizer.get_added_tokens_decoder().values()]
        self.units = functools.cache(self._units)

    def _units(self, word: str) -> tuple[tuple[str | None, Cut], ...]:
        """Returns what the pre-tokenizer parts a word into (`U.S.` gives `U . S .`), each with its default cut."""
        word = word if word.isascii() else word.encode(errors="replace").decode()
        normalizer, splitter = self._tokenizer.normalizer, self._tokenizer.pre_tokenizer
        text = normalizer.normalize_str(word) if normalizer else word
        if any(token in word or token in text for token in self._added):
            # The tokenizer takes these out first, so the word stays as it would cut it.
            return ((None, tuple(self._tokenizer.encode(word, add_special_tokens=False).tokens)),)
        units = [unit for unit, _ in splitter.pre_tokenize_str(text)] if splitter else [text]
        return tuple((unit, self.default(unit)) for unit in units)

    def default(self, unit: str) -> Cut:
        return tuple(token.value for token in self._tokenizer.model.tokenize(unit))

    def _steps(self, unit: str) -> list[list[tuple[int, str]]]:
        """Returns for each place in a unit the subwords that start there and where they end, shortest first."""
        return [
            [
                (end, piece)
                for end in range(start + 1, min(len(unit), start + self._longest) + 1)
                if (piece := (self._prefix if start else "") + unit[start:end]) in self._spelling
            ]
            for start in range(len(unit))
        ]

    def candidates(self, unit: str) -> list[Cut]:
        """Returns at most 15 cuts that have no more pieces than the greediest, or three if that has two."""
        if unit in self._spelling or len(unit) > _MOST_PIECES * self._longest:
            return [self.default(unit)]
        steps = self._steps(unit)
        # The numbers of pieces in which the rest of the unit can be spelled, from each place.
        counts: list[set[int]] = [set() for _ in unit] + [{0}]
        for start in reversed(range(len(unit))):
            counts[start] = {n + 1 for end, _ in steps[start] for n in counts[end] if n < _MOST_PIECES}
        if not counts[0]:
            return [self.default(unit)]
        start = greediest = 0
        while start < len(unit):
            greediest += 1
            start = max(end for end, _ in steps[start] if any(n <= _MOST_PIECES - greediest for n in counts[end]))

        def cuts(start: int, num_pieces: int) -> Iterator[Cut]:
            if num_pieces == 0:
                yield ()
                return
            for end, piece in steps[start]:
                if num_pieces - 1 in counts[end]:
                    yield from ((piece, *rest) for rest in cuts(end, num_pieces - 1))

        by_count = (cuts(0, num_pieces) for num_pieces in range(1, (3 if greediest == 2 else greediest) + 1))
        return list(itertools.islice(itertools.chain.from_iterable(by_count), _MOST_CANDIDATES))
