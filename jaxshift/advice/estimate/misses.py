"""Words that a tagger has probably missed: names that it finds nearby, or that the source labels, left untagged.

Confidence cannot show these, since a tagger is often sure of an `O` that is wrong.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from jaxshift.corpus.sentence import Sentence, Span

# Names are shared within this many sentences, so that the share of misses does not grow with the sample.
_NEARBY = 300
_SHORTEST_NAME = 3
Tagged = tuple[Sentence, Sequence[Span]]


def _outside(sentence: Sentence, spans: Iterable[Span]) -> Iterator[tuple[int, str]]:
    taken = {index for span in spans for index in range(span.start, span.end)}
    return ((index, word.casefold()) for index, word in enumerate(sentence.tokens) if index not in taken)


class MissFinder:
    def __init__(self, source: Sequence[Tagged], gold_names: Mapping[str, str | None]) -> None:
        """Takes labelled sentences with the tagger's spans, and the scored name of each gold type."""
        self._ordinary = {word for s, found in source for _, word in _outside(s, (*(s.spans or ()), *found))}
        self._known = self._names(((s, s.spans or ()) for s, _ in source), gold_names)

    def _names(self, tagged: Iterable[Tagged], types: Mapping[str, str | None]) -> dict[str, str]:
        """Returns the type of each one-word name that the source never has as an ordinary word."""
        return {
            word: label
            for sentence, spans in tagged
            for span in spans
            if span.end - span.start == 1 and (label := types.get(span.label))
            if len(word := sentence.tokens[span.start].casefold()) >= _SHORTEST_NAME
            if word.isalpha() and word not in self._ordinary
        }

    def find(self, target: Sequence[Tagged], types: Mapping[str, str]) -> Iterator[list[Span]]:
        """Yields each sentence's likely misses. Spans of types that are not scored still count as tagged."""
        for start in range(0, len(target), _NEARBY):
            names = self._known | self._names(nearby := target[start : start + _NEARBY], types)
            for sentence, spans in nearby:
                yield [Span(i, i + 1, names[word]) for i, word in _outside(sentence, spans) if word in names]
