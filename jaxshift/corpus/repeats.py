"""Finds copies and near-copies: sentences that differ only in punctuation, numbers, addresses or names."""

import re
from collections.abc import Iterable, Iterator, Sequence

from jaxshift.corpus.sentence import Sentence

# A number or any code with a digit in it, a link, an e-mail address or a handle.
_VARIABLE = re.compile(r"\d|^https?://|^www\.|@\w")
_SLOT = "#"
_SLOTS = re.compile(rf"{_SLOT}{_SLOT}+")
# With fewer words in common, two sentences that differ in their names, or in most of their tokens, are not alike.
_MIN_WORDS_AROUND_NAMES, _MIN_WORDS_AROUND_NUMBERS = 5, 3


class _Forms(dict[str, str]):
    """Each token's part in a template: a slot, the word and a space, or for punctuation, nothing."""

    def __init__(self, *, mask_names: bool) -> None:
        self._mask_names = mask_names

    def __missing__(self, token: str) -> str:
        if _VARIABLE.search(token) or (self._mask_names and token[:1].isupper()):
            form = _SLOT
        else:
            form = f"{token} " if any(map(str.isalpha, token)) else ""
        self[token] = form.replace("’", "'")
        return self[token]


def templates(sentences: Iterable[Sequence[str]]) -> Iterator[str]:
    """Yields a key for each sentence's tokens, which its copies and near-copies share.

    Punctuation is ignored. Numbers, codes and addresses may vary if at least three words stay, or half of the tokens.
    Capitalised words may vary too if at least five others stay.
    """
    without_names, without_numbers = _Forms(mask_names=True).__getitem__, _Forms(mask_names=False).__getitem__
    for tokens in sentences:
        key = "".join(map(without_names, tokens))
        if key.count(" ") < _MIN_WORDS_AROUND_NAMES:
            key = "".join(map(without_numbers, tokens))
            if key.count(" ") < min(_MIN_WORDS_AROUND_NUMBERS, max(key.count(_SLOT), 1)):
                yield "\t".join(("", *tokens))
                continue
        yield _SLOTS.sub(_SLOT, key) if _SLOT * 2 in key else key


def groups(sentences: Iterable[Sentence]) -> list[int]:
    """Returns each sentence's group of copies and near-copies, numbered from 0 in order of appearance."""
    numbers: dict[str, int] = {}
    return [numbers.setdefault(key, len(numbers)) for key in templates(sentence.tokens for sentence in sentences)]
