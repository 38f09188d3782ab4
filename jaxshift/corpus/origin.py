"""The source or destination of sentences, with notes on what reading or writing had to assume, repair or drop."""

import collections
import contextlib
from collections.abc import Callable, Iterable, Iterator

from jaxshift.corpus.sentence import Sentence
from jaxshift.errors import InputError, plural

# How often each repair was made, by its wording and the noun that it counts.
Counts = collections.Counter[tuple[str, str]]
_OPTIONAL_FIELDS = {
    "spans": "entities",
    "document": "document ids",
    "offsets": "character offsets",
    "subwords": "subwords",
    "meta": "metadata",
}


class LocatedError(InputError):
    """An error whose message already starts with its file and line."""


class Origin:
    """A file, or data in memory.

    Attributes:
        name: What messages call it.
        notes: What its reader assumed, in order and without repeats.
        counts: What its reader repaired or left out. Those of a corpus's files add up.
        used: The reading options that had an effect on it.
        could_be_prose: Whether it was only guessed to be a table, so that --format=text may be what it needs.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self.notes: list[str] = []
        self.counts = Counts()
        self.used: set[str] = set()
        self.could_be_prose = False

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def count(self, wording: str, noun: str, number: int = 1) -> None:
        """Counts a repair; `{}` in the wording becomes, say, `3 rows`."""
        if number:
            self.counts[wording, noun] += number

    def error(self, message: str, line_number: int | None = None) -> InputError:
        """Returns an error that starts with the file and line."""
        return LocatedError(f"{self.name}:{line_number}: {message}" if line_number else f"{self.name}: {message}")

    def all_notes(self) -> list[str]:
        """Returns the notes, and then the counts in words."""
        counts = [wording.replace("{}", plural(number, noun)) for (wording, noun), number in self.counts.items()]
        return self.notes + counts


class Output(Origin):
    """What a writer is told of its sentences, and where it notes what its format cannot hold.

    Attributes:
        name: The name of their corpus.
        predicted: Whether their spans are a tagger's predictions.
        num_before: How many sentences precede them, if a file is written in parts.
        last_document: The document of the last of those.
        in_context: Whether a task is to show its sentence within its document, and the row's other columns.
    """

    def __init__(
        self,
        name: str,
        predicted: bool,
        num_before: int = 0,
        last_document: str | None = None,
        *,
        in_context: bool = False,
    ) -> None:
        super().__init__(name)
        self.in_context = in_context
        self.predicted, self.num_before, self.last_document = predicted, num_before, last_document

    def keeping(self, sentences: Iterable[Sentence], *kept: str) -> Iterator[Sentence]:
        """Yields the sentences, then notes whatever they had beyond tokens and the `kept` fields (or "scores")."""
        found, has_scores = set(), False
        watched = [field for field in _OPTIONAL_FIELDS if field not in kept]
        for sentence in sentences:
            found.update([field for field in watched if getattr(sentence, field)])
            has_scores = has_scores or any(span.score is not None for span in sentence.spans or ())
            yield sentence
        lost = [_OPTIONAL_FIELDS[field] for field in watched if field in found]
        lost += ["scores"] if has_scores and "scores" not in kept else []
        if lost:
            self.note(f"Left out {', '.join(lost)}, which this format cannot hold; JSON lines keeps all.")


@contextlib.contextmanager
def locating_errors(locate: Callable[[str], InputError]) -> Iterator[None]:
    """Passes the message of any `InputError` that lacks its file and line through `locate`."""
    try:
        yield
    except LocatedError:
        raise
    except InputError as error:
        raise locate(str(error)) from None
