"""Where sentences come from, and what had to be assumed or repaired to get them."""

import collections

from jaxshift.errors import InputError, plural

# How often each repair was made, by its wording and the noun that it counts.
Counts = collections.Counter[tuple[str, str]]


class PlacedError(InputError):
    """An error whose message already starts with its place."""


class Origin:
    """A file, or data in memory.

    Attributes:
        name: What messages call it.
        notes: What its reader assumed, in order and without repeats.
        counts: What its reader repaired or left out. Those of a corpus's files add up.
        used: The reading options that had an effect on it.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self.notes: list[str] = []
        self.counts = Counts()
        self.used: set[str] = set()

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def count(self, wording: str, noun: str, number: int = 1) -> None:
        """Counts a repair; `{}` in the wording becomes, say, `3 rows`."""
        if number:
            self.counts[wording, noun] += number

    def error(self, message: str, line_number: int | None = None) -> InputError:
        """Returns an error that starts with the place."""
        return PlacedError(f"{self.name}:{line_number}: {message}" if line_number else f"{self.name}: {message}")


def worded(counts: Counts) -> list[str]:
    return [wording.replace("{}", plural(number, noun)) for (wording, noun), number in counts.items()]
