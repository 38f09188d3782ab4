"""From a text and the character offsets of its entities to sentences."""

import bisect
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from jaxshift.corpus import segmentation
from jaxshift.corpus.marks import Mark, in_code_points, is_inside_word
from jaxshift.corpus.options import ReadOptions
from jaxshift.corpus.origin import Origin
from jaxshift.corpus.sentence import Sentence, Span, shared_pair, shared_word

Range = tuple[int, int]
_FEWEST_TO_JUDGE = 3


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
    """Cuts the texts of one file into sentences and words, so that each entity is whole words of one sentence."""

    def __init__(self, origin: Origin, options: ReadOptions) -> None:
        self._origin, self._options = origin, options
        self._num_marks = self._num_ragged = 0

    def sentences(
        self,
        text: str,
        marks: Sequence[Mark] | None,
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
            marks: Its entities; None if it is unlabelled.
            words: Where its words are, if the file says.
            starts: Where its sentences start, if the file says.
            document: The name of its document.
            meta: What came with it.
            line: Where in the file it stands.
        """
        language = self._options.language
        if starts is None:
            starts = [start for start, _ in segmentation.sentence_ranges(text, language)]
        if words is None:
            bounds = itertools.pairwise([0, *starts[1:], len(text)])
            words = [word for bound in bounds for word in _words(text, bound, language)]
        trimmed = self._trimmed(text, marks) if marks else []
        words = self._cut_at_edges(text, words, trimmed) if trimmed else words
        firsts, lasts = [start for start, _ in words], [end for _, end in words]
        spans = []
        for mark in trimmed:
            first, last = bisect.bisect_right(lasts, mark.start), bisect.bisect_left(firsts, mark.end)
            spans.append(Span(first, last, mark.label, mark.score))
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
                None if marks is None else distinct_spans(own, self._origin),
                document,
                text[shift : lasts[last - 1]],
                tuple([shared_pair(start - shift, end - shift) for start, end in ranges]),
                meta=meta,
                file=self._origin.name,
                line=line,
            )

    def check(self, format: str) -> None:
        """Raises, once all is read, if the offsets fit the words so badly that they must count something else."""
        if self._options.format is None and 2 * self._num_ragged > self._num_marks >= _FEWEST_TO_JUDGE:
            raise self._origin.error(
                f"{self._num_ragged:,} of its {self._num_marks:,} entities start or end inside a word, so their "
                "offsets may count tokens, or include the last character. Count characters from 0, with the end one "
                f"past the last; if parts of words are meant, pass --format={format}."
            )

    def _trimmed(self, text: str, marks: Sequence[Mark]) -> list[Mark]:
        trimmed = []
        for mark in in_code_points(text, marks, self._origin):
            found = text[mark.start : mark.end]
            if not (name := found.strip()):
                self._origin.count("Left out {} covering no word.", "entity")
                continue
            if name != found:
                self._origin.count("Trimmed the spaces around {}.", "entity")
                start = mark.start + found.index(name)
                mark = mark._replace(start=start, end=start + len(name))
            trimmed.append(mark)
        return trimmed

    def _cut_at_edges(self, text: str, words: Sequence[Range], marks: Sequence[Mark]) -> list[Range]:
        edges = sorted({edge for mark in marks for edge in mark[:2]})
        pieces: list[Range] = []
        cuts: set[int] = set()
        for start, end in words:
            inner = edges[bisect.bisect_right(edges, start) : bisect.bisect_left(edges, end)]
            if not inner:
                pieces.append((start, end))
                continue
            self._origin.count("Cut {} where an entity starts or ends inside it.", "word")
            cuts.update(edge for edge in inner if is_inside_word(text, edge))
            for bound in itertools.pairwise([start, *inner, end]):
                pieces += _words(text, bound, self._options.language)
        unchecked = [mark for mark in marks if mark.quoted is None]
        self._num_marks += len(unchecked)
        self._num_ragged += sum(mark.start in cuts or mark.end in cuts for mark in unchecked)
        return pieces


def _words(text: str, bound: Range, language: str) -> list[Range]:
    first, last = bound
    return [(first + start, first + end) for start, end in segmentation.word_offsets(text[first:last], language)]
