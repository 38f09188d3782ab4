"""Finds markup that a corpus has joined to every token, which a tagger would take for part of the word."""

import re
from collections.abc import Iterable, Sequence

from jaxshift.corpus.origin import Origin
from jaxshift.corpus.segmentation import is_word_edge

_LANGUAGE = re.compile(r"^[a-z]{2,6}(-[a-z]+)*:(?=.)")  # WikiANN's en:Oslo
_POSITION = re.compile(r"(?<=^.)[0-9]{1,2}$")  # Weibo NER's 北0 京1
_MIN_TOKENS, _MIN_SHARE, _MAX_SAMPLE = 4, 0.95, 500


def find(sample: Sequence[str], origin: Origin) -> re.Pattern[str] | None:
    """Returns the pattern of what nearly all the first tokens carry, if anything, and notes that it is removed."""
    tokens = [token for token in sample[:_MAX_SAMPLE] if token]

    def marks(pattern: re.Pattern[str]) -> bool:
        return sum(pattern.search(token) is not None for token in tokens) >= max(_MIN_TOKENS, _MIN_SHARE * len(tokens))

    if marks(_LANGUAGE) and not any("://" in token[:8] for token in tokens[:_MIN_TOKENS]):
        origin.note("Removed the language code before each token.")
        return _LANGUAGE
    # In a script with spaces, A1 and B2 are words.
    if marks(_POSITION) and 2 * sum(token[0].isalpha() and is_word_edge(token, 1) for token in tokens) > len(tokens):
        origin.note("Removed the number after each character, which is its place in its word.")
        return _POSITION
    return None


def removed(markup: re.Pattern[str], tokens: Iterable[str]) -> list[str]:
    return [markup.sub("", token) for token in tokens]
