"""Entities given as character offsets, and what those offsets count."""

import bisect
import itertools
import unicodedata
from collections.abc import Callable, Sequence
from typing import NamedTuple

from jaxshift.corpus.origin import Origin
from jaxshift.errors import InputError, quote


class Mark(NamedTuple):
    """An entity that covers `text[start:end]`; `quoted` is those characters, where the file repeats them."""

    start: int
    end: int
    label: str
    score: float | None = None
    quoted: str | None = None


def _utf16_width(character: str) -> int:
    return 2 if character > "\uffff" else 1


# Other ways to count: where the count starts, and what each character adds. Browsers count in UTF-16, and version
# control changes line ends after a text was labelled.
_UNITS: dict[str, tuple[int, Callable[[str], int]]] = {
    "in UTF-16 units": (0, _utf16_width),
    "with a line end as one character": (0, lambda character: character != "\r"),
    "with a line end as two characters": (0, lambda character: 1 + (character == "\n")),
    "in UTF-8 bytes": (0, lambda character: len(character.encode())),
    "with an accent as part of its letter": (0, lambda character: not unicodedata.combining(character)),
    "from a byte-order mark": (1, lambda character: 1),
}
_LIKELIEST_UNITS = ("in UTF-16 units", "with an accent as part of its letter")


def _recounted(text: str, marks: Sequence[Mark], unit: str) -> list[Mark]:
    first, width = _UNITS[unit]
    positions = list(itertools.accumulate(map(width, text), initial=first))

    def index(offset: int) -> int:
        found = bisect.bisect_left(positions, offset)
        # An accent that was not counted stays with its letter.
        while found < len(text) and positions[found + 1] == offset and text[found] != "\r":
            found += 1
        return found

    return [mark._replace(start=index(mark.start), end=index(mark.end)) for mark in marks]


def fits(text: str, mark: Mark) -> bool:
    if not 0 <= mark.start <= mark.end <= len(text):
        return False
    if mark.quoted is None:
        return True
    # Label Studio writes a line end within the quoted text as a backslash and an n.
    found = text[mark.start : mark.end].split()
    return found in (mark.quoted.split(), mark.quoted.replace("\\n", " ").split())


def is_inside_word(text: str, position: int) -> bool:
    pair = text[position - 1 : position + 1] if 0 < position < len(text) else " "
    return all(character.isalnum() or unicodedata.combining(character) for character in pair)


def _is_neat(text: str, mark: Mark) -> bool:
    """Returns whether a mark covers whole words and no space around them."""
    found = text[mark.start : mark.end]
    edges_are_clear = not (is_inside_word(text, mark.start) or is_inside_word(text, mark.end))
    return fits(text, mark) and found == found.strip() and edges_are_clear


def in_code_points(text: str, marks: Sequence[Mark], origin: Origin) -> Sequence[Mark]:
    """Returns the marks with offsets that index `text`, or says which one cannot be made to fit."""
    is_quoted = all(mark.quoted is not None for mark in marks)
    # With nothing quoted to check against, only the likeliest other counts are tried, and they have to fit whole words.
    units = list(_UNITS) if is_quoted else [] if text.isascii() else list(_LIKELIEST_UNITS)
    holds = fits if is_quoted else _is_neat
    if units and not all(holds(text, mark) for mark in marks) and all(mark.start >= 0 for mark in marks):
        for unit in units:
            recounted = _recounted(text, marks, unit)
            if all(holds(text, mark) for mark in recounted):
                origin.count(f"Read the offsets of {{}} as counted {unit}.", "text")
                return recounted
    for mark in marks:
        place = f"the entity from {mark.start} to {mark.end}"
        if not 0 <= mark.start <= mark.end <= len(text):
            raise InputError(
                f"{place} does not lie within the text's {len(text)} characters. "
                "Count characters from 0, and let the end be one past the last."
            )
        if not fits(text, mark):
            raise InputError(
                f"{place} is given as {quote(mark.quoted)}, but the text there is {quote(text[mark.start : mark.end])}."
                " Use the text as it was when it was labelled, or export the labels again."
            )
    return marks
