"""Finds gold labels that are likely wrong: the tagger contradicts them, and so do the corpus's other labels.

This is the variation method of Dickinson and Meurers (2003), with the tagger as a witness for the context. A tagger's
confidence alone is no evidence: on text unlike its own, it is often sure and wrong.
"""

import collections
import dataclasses
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from jaxshift.corpus.sentence import Span
from jaxshift.scoring.examples import Excerpt, errors_of, excerpt_of
from jaxshift.scoring.matched import Matched
from jaxshift.scoring.metrics import ERRORS, Match

_MIN_AGREEING, _MIN_SHARE = 2, 0.75
_NO_ENTITY, _OTHER_SPAN = object(), object()
Words = tuple[str, ...]


class Suspect(NamedTuple):
    """An error where `num_agreeing` of the `num_others` other occurrences of its words are labelled as predicted."""

    sentence: int
    match: Match
    num_agreeing: int
    num_others: int


def _reading(spans: Sequence[Span], start: int, end: int) -> object:
    """Returns the type that some words have, or else whether they touch an entity at all."""
    touching = [span for span in spans if span.start < end and start < span.end]
    exact = (span.label for span in touching if (span.start, span.end) == (start, end))
    return next(exact, _OTHER_SPAN if touching else _NO_ENTITY)


def _gold_readings(matched: Matched, wanted: Collection[Words]) -> dict[Words, collections.Counter[object]]:
    lengths = collections.defaultdict(set)
    for words in wanted:
        lengths[words[0]].add(len(words))
    readings: dict[Words, collections.Counter[object]] = {words: collections.Counter() for words in wanted}
    for index, sentence in enumerate(matched.sentences):
        tokens, gold = sentence.tokens, matched.gold(index)
        for start, token in enumerate(tokens):
            for end in (start + length for length in lengths.get(token, ())):
                if end <= len(tokens) and tokens[start:end] in readings:
                    readings[tokens[start:end]][_reading(gold, start, end)] += 1
    return readings


def _suspects(matched: Matched) -> Iterator[Suspect]:
    cases = []
    for index, match in errors_of(matched):
        span = match.predicted or match.gold
        assert span
        cases.append((index, match, span, matched.sentences[index].tokens[span.start : span.end]))
    readings = _gold_readings(matched, {words for *_, words in cases})
    for index, match, span, words in cases:
        others = readings[words] - collections.Counter([_reading(matched.gold(index), span.start, span.end)])
        num_agreeing = others[span.label if match.predicted else _NO_ENTITY]
        if num_agreeing >= max(_MIN_AGREEING, _MIN_SHARE * others.total()):
            yield Suspect(index, match, num_agreeing, others.total())


def suspects(matched: Matched) -> list[Suspect]:
    """Returns the errors that may be the gold label's, the likeliest first."""
    return sorted(_suspects(matched), key=lambda own: -own.num_agreeing / (own.num_others + 1))


def _excerpt(matched: Matched, suspect: Suspect) -> Excerpt:
    predicted = suspect.match.predicted
    reason = (
        f"Labelled {predicted.label if predicted else 'as no entity'} in {suspect.num_agreeing:,} of the "
        f"{suspect.num_others:,} other places that have these words."
    )
    return dataclasses.replace(excerpt_of(matched, suspect.sentence, suspect.match), reason=reason)


def excerpts(matched: Matched, found: Sequence[Suspect], max_examples: int) -> tuple[Excerpt, ...]:
    """Returns the likeliest in their sentences, as many as the errors of one type may have."""
    return tuple(_excerpt(matched, own) for own in found[: len(ERRORS) * max_examples])
