"""Undoes the Penn Treebank's spellings, which would otherwise look like a shift from any other text."""

from collections.abc import Iterable

from jaxshift.corpus.origin import Origin
from jaxshift.corpus.sentence import shared_word

_SIGNS = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
# OntoNotes marks the punctuation of transcribed speech with a slash.
_SIGNS |= {"/.": ".", "/?": "?", "/-": "-"}


def plain_words(words: Iterable[str], origin: Origin) -> tuple[str, ...]:
    words = tuple(map(shared_word, words))
    if num_escapes := sum(word in _SIGNS for word in words):
        origin.count("Read {} such as -LRB- as the sign meant.", "escape", num_escapes)
        return tuple(_SIGNS.get(word, word) for word in words)
    return words
