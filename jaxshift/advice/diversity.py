"""How much independent evidence some entities are. A tagger errs alike on one name, and in one template."""

import collections
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from jaxshift.corpus.sentence import Sentence, Span

_CONTEXT_WORDS = 3
_NUMBER = re.compile(r"\d+")


class Diversity(NamedTuple):
    """The distinct names and contexts among some entities.

    Attributes:
        effective_size: Kish's, with equal names or equal contexts as the clusters, whichever gives less.
    """

    num_names: int
    num_contexts: int
    effective_size: float


def _context(sentence: Sentence, span: Span, spans: Sequence[Span]) -> tuple[str, ...]:
    """Returns the words around an entity, with numbers and entities masked, since a template's slots hold those."""
    words = [_NUMBER.sub("0", word.casefold()) for word in sentence.tokens]
    for other in spans:
        words[other.start : other.end] = ["<entity>", *[""] * (other.end - other.start - 1)]
    before, after = (list(filter(None, side)) for side in (words[: span.start], words[span.end :]))
    return *before[-_CONTEXT_WORDS:], "", *after[:_CONTEXT_WORDS]


def diversity(sentences: Iterable[Sentence], found: Iterable[Sequence[Span]], types: Sequence[str]) -> Diversity:
    names, contexts = collections.Counter[str](), collections.Counter[tuple[str, ...]]()
    for sentence, spans in zip(sentences, found, strict=True):
        for span in (span for span in spans if span.label in types):
            names[sentence.name(span).casefold()] += 1
            contexts[_context(sentence, span, spans)] += 1
    largest = max(sum(count**2 for count in clusters.values()) for clusters in (names, contexts))
    return Diversity(len(names), len(contexts), names.total() ** 2 / max(largest, 1))
