"""Pairs a sentence's predicted entities with its gold ones, and names what went wrong."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from jaxshift.corpus.sentence import Span

ERRORS = ("missed", "spurious", "wrong_type", "wrong_boundary")


class Match(NamedTuple):
    """A gold entity, a predicted one, or one of each; `kind` is "correct" or one of `ERRORS`."""

    kind: str
    gold: Span | None
    predicted: Span | None


def _kind(gold: Span, predicted: Span) -> str:
    if (gold.start, gold.end) != (predicted.start, predicted.end):
        return "wrong_boundary"
    return "correct" if gold.label == predicted.label else "wrong_type"


def _closeness(pair: tuple[Span, Span]) -> tuple[float, bool]:
    gold, predicted = pair
    shared = min(gold.end, predicted.end) - max(gold.start, predicted.start)
    return shared / (max(gold.end, predicted.end) - min(gold.start, predicted.start)), gold.label == predicted.label


def match_spans(gold: Collection[Span], predicted: Collection[Span]) -> Iterator[Match]:
    """Yields matches in which each entity stands exactly once. Overlapping ones pair up, the closest first."""
    missed, spurious = set(gold), set(predicted)
    for span in sorted(missed & spurious):
        yield Match("correct", span, span)
    missed, spurious = missed - spurious, spurious - missed
    overlapping = sorted((g, p) for g in missed for p in spurious if g.start < p.end and p.start < g.end)
    for wanted, found in sorted(overlapping, key=_closeness, reverse=True):
        if wanted in missed and found in spurious:
            missed.remove(wanted)
            spurious.remove(found)
            yield Match(_kind(wanted, found), wanted, found)
    yield from (Match("missed", span, None) for span in sorted(missed))
    yield from (Match("spurious", None, span) for span in sorted(spurious))
