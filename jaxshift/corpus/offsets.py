"""Aligns entities given as character offsets with the words and sentences of their text."""

import bisect
import itertools
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from jaxshift.corpus import segmentation
from jaxshift.corpus.options import ReadOptions
from jaxshift.corpus.origin import Origin
from jaxshift.corpus.sentence import Sentence, Span, shared_pair, shared_word
from jaxshift.errors import InputError, quote

Range = tuple[int, int]
_MIN_SAMPLE = 3


class CharSpan(NamedTuple):
    """An entity that covers `text[start:end]`; `quoted` is those characters, where the file repeats them."""

    start: int
    end: int
    label: str
    score: float | None = None
    quoted: str | None = None


def _utf16_width(character: str) -> int:
    return 2 if character > "\uffff" else 1


# Other units of offsets: where the count starts, and what each character adds. Browsers count in UTF-16, and version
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


def _recounted(text: str, entities: Sequence[CharSpan], unit: str) -> list[CharSpan]:
    first, width = _UNITS[unit]
    positions = list(itertools.accumulate(map(width, text), initial=first))

    def index(offset: int) -> int:
        found = bisect.bisect_left(positions, offset)
        # An accent that was not counted stays with its letter.
        while found < len(text) and positions[found + 1] == offset and text[found] != "\r":
            found += 1
        return found

    return [entity._replace(start=index(entity.start), end=index(entity.end)) for entity in entities]


def fits(text: str, entity: CharSpan) -> bool:
    if not 0 <= entity.start <= entity.end <= len(text):
        return False
    if entity.quoted is None:
        return True
    # Label Studio writes a line end within the quoted text as a backslash and an n.
    found = text[entity.start : entity.end].split()
    return found in (entity.quoted.split(), entity.quoted.replace("\\n", " ").split())


def is_inside_word(text: str, position: int) -> bool:
    pair = text[position - 1 : position + 1] if 0 < position < len(text) else " "
    return all(character.isalnum() or unicodedata.combining(character) for character in pair)


def _covers_whole_words(text: str, entity: CharSpan) -> bool:
    """Returns whether an entity covers whole words and no space around them."""
    found = text[entity.start : entity.end]
    edges_are_clear = not (is_inside_word(text, entity.start) or is_inside_word(text, entity.end))
    return fits(text, entity) and found == found.strip() and edges_are_clear


def in_code_points(text: str, entities: Sequence[CharSpan], origin: Origin) -> Sequence[CharSpan]:
    """Returns the entities with offsets that index `text`, or says which one cannot be made to fit."""
    is_quoted = all(entity.quoted is not None for entity in entities)
    # With nothing quoted to check against, only the likeliest other units are tried, and they have to fit whole words.
    units = list(_UNITS) if is_quoted else [] if text.isascii() else list(_LIKELIEST_UNITS)
    holds = fits if is_quoted else _covers_whole_words
    if units and not all(holds(text, entity) for entity in entities) and all(entity.start >= 0 for entity in entities):
        for unit in units:
            recounted = _recounted(text, entities, unit)
            if all(holds(text, entity) for entity in recounted):
                origin.count(f"Read the offsets of {{}} as counted {unit}.", "text")
                return recounted
    for entity in entities:
        place = f"the entity from {entity.start} to {entity.end}"
        if not 0 <= entity.start <= entity.end <= len(text):
            raise InputError(
                f"{place} does not lie within the text's {len(text)} characters. "
                "Count characters from 0, and let the end be one past the last."
            )
        if not fits(text, entity):
            found = text[entity.start : entity.end]
            raise InputError(
                f"{place} is given as {quote(entity.quoted)}, but the text there is {quote(found)}."
                " Use the text as it was when it was labelled, or export the labels again."
            )
    return entities


def distinct_spans(spans: Iterable[Span], origin: Origin) -> tuple[Span, ...]:
    """Returns a sentence's entities sorted and without repeats, counting those that lie in or across another."""
    spans = list(spans)
    if len(spans) < 2:
        return tuple(spans)
    distinct = sorted(dict.fromkeys(spans), key=lambda span: (span.start, -span.end))
    origin.count("Left out {} with the same words and type as another.", "entity", len(spans) - len(distinct))
    reaches = itertools.accumulate((span.end for span in distinct), max)
    num_overlapping = sum(span.start < reach for span, reach in zip(distinct[1:], reaches, strict=False))
    origin.count("Kept {} lying in or across another; as tags, only the longest remains.", "entity", num_overlapping)
    return tuple(sorted(distinct))


class Aligner:
    """Splits the texts of one file into sentences and words, so that each entity is whole words of one sentence."""

    def __init__(self, origin: Origin, options: ReadOptions) -> None:
        self._origin, self._options = origin, options
        self._num_entities = self._num_misaligned = 0

    def sentences(
        self,
        text: str,
        entities: Sequence[CharSpan] | None,
        *,
        words: Sequence[Range] | None = None,
        starts: Sequence[int] | None = None,
        document: str | None = None,
        meta: Mapping[str, Any] | None = None,
        line: int | None = None,
    ) -> Iterator[Sentence]:
        """Yields a text's sentences.

        Args:
            text: The text.
            entities: Its entities; None if it is unlabelled.
            words: Its words' offsets, if the file gives them.
            starts: Its sentences' start offsets, if the file gives them.
            document: The name of its document.
            meta: Its metadata.
            line: Its line in the file.
        """
        language = self._options.language
        if starts is None:
            starts = [start for start, _ in segmentation.sentence_ranges(text, language)]
        if words is None:
            bounds = itertools.pairwise([0, *starts[1:], len(text)])
            words = [word for bound in bounds for word in _words(text, bound, language)]
        trimmed = self._trimmed(text, entities) if entities else []
        words = self._split_at_edges(text, words, trimmed) if trimmed else words
        firsts, lasts = [start for start, _ in words], [end for _, end in words]
        spans = []
        for entity in trimmed:
            first, last = bisect.bisect_right(lasts, entity.start), bisect.bisect_left(firsts, entity.end)
            spans.append(Span(first, last, entity.label, entity.score))
        spans.sort(reverse=True)
        breaks = {bisect.bisect_left(firsts, start) for start in starts[1:]} | {0, len(words)}
        bridged = {index for span in spans for index in range(span.start + 1, span.end) if index in breaks}
        self._origin.count("Did not end a sentence at {} inside an entity.", "place", len(bridged))
        for first, last in itertools.pairwise(sorted(breaks - bridged)):
            own = []
            while spans and spans[-1].start < last:
                span = spans.pop()
                own.append(Span(span.start - first, span.end - first, span.label, span.score))
            shift, ranges = firsts[first], words[first:last]
            yield Sentence(
                tuple([shared_word(text[start:end]) for start, end in ranges]),
                None if entities is None else distinct_spans(own, self._origin),
                document,
                text[shift : lasts[last - 1]],
                tuple([shared_pair(start - shift, end - shift) for start, end in ranges]),
                meta=meta,
                file=self._origin.name,
                line=line,
                char_start=shift,
                document_text=text,
            )

    def check(self, format: str) -> None:
        """Raises, once all is read, if so many offsets fall inside words that they must be in another unit."""
        if self._options.format is None and 2 * self._num_misaligned > self._num_entities >= _MIN_SAMPLE:
            raise self._origin.error(
                f"{self._num_misaligned:,} of its {self._num_entities:,} entities start or end inside a word, so their "
                "offsets may count tokens, or include the last character. Count characters from 0, with the end one "
                f"past the last; if parts of words are meant, pass --format={format}."
            )

    def _trimmed(self, text: str, entities: Sequence[CharSpan]) -> list[CharSpan]:
        trimmed = []
        for entity in in_code_points(text, entities, self._origin):
            found = text[entity.start : entity.end]
            if not (name := found.strip()):
                self._origin.count("Left out {} covering no word.", "entity")
                continue
            if name != found:
                self._origin.count("Trimmed the spaces around {}.", "entity")
                start = entity.start + found.index(name)
                entity = entity._replace(start=start, end=start + len(name))
            trimmed.append(entity)
        return trimmed

    def _split_at_edges(self, text: str, words: Sequence[Range], entities: Sequence[CharSpan]) -> list[Range]:
        edges = sorted({edge for entity in entities for edge in entity[:2]})
        pieces: list[Range] = []
        cuts: set[int] = set()
        for start, end in words:
            inner = edges[bisect.bisect_right(edges, start) : bisect.bisect_left(edges, end)]
            if not inner:
                pieces.append((start, end))
                continue
            self._origin.count("Split {} where an entity starts or ends inside it.", "word")
            cuts.update(edge for edge in inner if is_inside_word(text, edge))
            for bound in itertools.pairwise([start, *inner, end]):
                pieces += _words(text, bound, self._options.language)
        unchecked = [entity for entity in entities if entity.quoted is None]
        self._num_entities += len(unchecked)
        self._num_misaligned += sum(entity.start in cuts or entity.end in cuts for entity in unchecked)
        return pieces


def _words(text: str, bound: Range, language: str) -> list[Range]:
    first, last = bound
    return [(first + start, first + end) for start, end in segmentation.word_offsets(text[first:last], language)]
