"""Moves entities between two ways of cutting one text into words, by counting the characters that are no space."""

import bisect
import dataclasses
import itertools
import unicodedata
from collections.abc import Iterable, Sequence

from jaxshift.corpus.corpus import Corpus
from jaxshift.corpus.sentence import Sentence, Span
from jaxshift.scoring.alignment import check_alignment


def _letters(tokens: Iterable[str]) -> list[str]:
    return ["".join(unicodedata.normalize("NFD", token).split()) for token in tokens]


def spelling(tokens: Iterable[str]) -> str:
    return "".join(_letters(tokens))


def on_words(run: Iterable[Sentence], tokens: Sequence[str]) -> tuple[set[Span], int]:
    """Returns a run of sentences' entities on other tokens of the same spelling, and how many had to grow to fit."""
    edges = [0, *itertools.accumulate(map(len, _letters(tokens)))]
    spans, num_grown, offset = set(), 0, 0
    for sentence in run:
        own = list(itertools.accumulate(map(len, _letters(sentence.tokens)), initial=offset))
        for span in sentence.spans or ():
            start, end = bisect.bisect_right(edges, own[span.start]) - 1, bisect.bisect_left(edges, own[span.end])
            num_grown += (edges[start], edges[end]) != (own[span.start], own[span.end])
            spans.add(Span(start, end, span.label, span.score))
        offset = own[-1]
    return spans, num_grown


def aligned_with(first: Corpus, predictions: Corpus) -> Corpus:
    """Returns the predictions on another corpus's words, since a file of offsets is cut wherever its entities end."""
    tokens = [token for sentence in first for token in sentence.tokens]
    is_cut_alike = [sentence.tokens for sentence in first] == [sentence.tokens for sentence in predictions]
    is_tagged = all(sentence.spans is not None for sentence in predictions)
    if is_cut_alike or not is_tagged or spelling(tokens) != "".join(spelling(own.tokens) for own in predictions):
        check_alignment(first, predictions)
        return predictions
    starts = [0, *itertools.accumulate(len(sentence.tokens) for sentence in first)]
    found: list[list[Span]] = [[] for _ in first]
    for span in on_words(predictions, tokens)[0]:
        index = min(bisect.bisect_right(starts, span.start), len(first)) - 1
        start, end = span.start - starts[index], min(span.end, starts[index + 1]) - starts[index]
        found[index].append(dataclasses.replace(span, start=start, end=end))
    sentences = [dataclasses.replace(s, spans=tuple(sorted(own))) for s, own in zip(first, found, strict=True)]
    return dataclasses.replace(predictions, sentences=sentences)
