"""Puts several labellings of one text on the same tokens, so that spans are equal when their characters are.

A file of character offsets is cut into words wherever its entities start or end, and no sentence ends inside one of
them. So two such files rarely agree. Positions here count the characters that are not whitespace, on which they do.
"""

import bisect
import dataclasses
import itertools
from collections.abc import Iterator, Sequence

from jaxshift.corpus.corpus import Corpus
from jaxshift.corpus.sentence import Sentence, Span, find_tokens
from jaxshift.errors import InputError, quote
from jaxshift.scoring.alignment import check_alignment, unspaced_text

_WORDS_QUOTED = 4


def _token_edges(tokens: Sequence[str], start: int) -> list[int]:
    return list(itertools.accumulate((len(unspaced_text([token])) for token in tokens), initial=start))


class _Labelling:
    """A corpus as one string.

    Attributes:
        corpus: The corpus.
        name: What messages call it.
        text: Its characters, without whitespace.
        starts: Where each sentence starts in that, and then where the last one ends.
        entities: Its entities, as sorted spans of that string.
    """

    def __init__(self, corpus: Corpus, role: str) -> None:
        texts = [unspaced_text(sentence.tokens) for sentence in corpus]
        self.corpus, self.name = corpus, corpus.name or f"the {role}"
        self.text, self.starts = "".join(texts), [0, *itertools.accumulate(map(len, texts))]
        self.entities: list[Span] = []
        for sentence, start in zip(corpus, self.starts, strict=False):
            if sentence.spans:
                edges = _token_edges(sentence.tokens, start)
                moved = (dataclasses.replace(own, start=edges[own.start], end=edges[own.end]) for own in sentence.spans)
                self.entities += sorted(own for own in moved if own.start < own.end)

    def index_at(self, position: int) -> int:
        """Returns the index of the sentence that has the character at `position`, or of the last one."""
        return min(bisect.bisect_right(self.starts, position), len(self.corpus)) - 1

    def place(self, position: int) -> str:
        if not len(self.corpus):
            return self.name
        index = self.index_at(position)
        sentence = self.corpus[index]
        return f"{self.name}, sentence {index + 1}" if sentence.line is None else f"{sentence.file}:{sentence.line}"

    def reading(self, position: int) -> str:
        """Says, for a message, which words stand at `position`."""
        if position == len(self.text):
            return "has ended"
        index = self.index_at(position)
        tokens = self.corpus[index].tokens
        first = bisect.bisect_right(_token_edges(tokens, self.starts[index]), position) - 1
        return f"reads {quote(' '.join(tokens[first : first + _WORDS_QUOTED]))}"

    def entities_between(self, start: int, end: int) -> list[Span]:
        first, last = (bisect.bisect_left(self.entities, own, key=lambda span: span.start) for own in (start, end))
        return self.entities[first:last]

    def is_labelled_between(self, start: int, end: int) -> bool:
        indices = range(self.index_at(start), self.index_at(end - 1) + 1)
        return all(self.corpus[index].spans is not None for index in indices)


def _check_texts(reference: _Labelling, other: _Labelling) -> None:
    if other.text != reference.text:
        pairs = enumerate(itertools.zip_longest(reference.text, other.text))
        position = next(index for index, (wanted, found) in pairs if wanted != found)
        raise InputError(
            f"{other.place(position)}: the text {other.reading(position)}, but at {reference.place(position)} it "
            f"{reference.reading(position)}. Tag the very same text, all of it and in its order; only spaces, and "
            "how it is cut into words and sentences, may differ."
        )
    for sentence, (start, end) in zip(reference.corpus, itertools.pairwise(reference.starts), strict=True):
        if sentence.spans is not None and start < end and not other.is_labelled_between(start, end):
            untagged = (own for own in range(start, end) if other.corpus[other.index_at(own)].spans is None)
            raise InputError(
                f"{other.place(next(untagged))}: a sentence has no tags. "
                "Give each text its entities, as an empty list if it has none."
            )


def _runs(reference: _Labelling, others: Sequence[_Labelling]) -> Iterator[tuple[int, int]]:
    """Yields the ranges of the reference's sentences that entities bind together."""
    bridged = {
        index + 1
        for other in others
        for entity in other.entities
        for index in range(reference.index_at(entity.start), reference.index_at(entity.end - 1))
    }
    return itertools.pairwise(index for index in range(len(reference.corpus) + 1) if index not in bridged)


def _cut(token: str, start: int, cuts: Sequence[int]) -> list[str]:
    """Cuts a token that starts at `start` at each of `cuts`. A cut inside a letter with an accent moves past it."""
    edges = _token_edges(token, start)
    indices = sorted({0, len(token), *(bisect.bisect_left(edges, cut) for cut in cuts)})
    return [token[first:last].strip() for first, last in itertools.pairwise(indices)]


def _written(sentence: Sentence) -> str:
    has_text = sentence.text is not None and find_tokens(sentence.tokens, sentence.text) is not None
    return sentence.text or "" if has_text else " ".join(sentence.tokens)


def _recut(run: Sequence[Sentence], start: int, entities: Sequence[Span]) -> Sentence:
    """Returns consecutive sentences as one, in which a token ends wherever one of the entities starts or ends."""
    tokens = [token for sentence in run for token in sentence.tokens]
    edges = _token_edges(tokens, start)
    cuts = sorted({edge for entity in entities for edge in (entity.start, entity.end)}.difference(edges))
    if len(run) == 1 and not cuts:
        return run[0]
    pieces = []
    for token, (first, last) in zip(tokens, itertools.pairwise(edges), strict=True):
        inner = cuts[bisect.bisect_right(cuts, first) : bisect.bisect_left(cuts, last)]
        pieces += _cut(token, first, inner) if inner else [token]
    text = " ".join(map(_written, run))
    return dataclasses.replace(
        run[0], tokens=tuple(pieces), text=text, offsets=find_tokens(pieces, text), subwords=None, document_text=None
    )


def _on_tokens(entities: Sequence[Span], edges: Sequence[int]) -> tuple[Span, ...]:
    spans = (
        dataclasses.replace(
            own, start=bisect.bisect_right(edges, own.start) - 1, end=bisect.bisect_left(edges, own.end)
        )
        for own in entities
    )
    return tuple(sorted(dict.fromkeys(spans)))


def _labelled_as(own: Sentence, sentence: Sentence, spans: tuple[Span, ...] | None) -> Sentence:
    """Returns the sentence with a corpus's `spans`, and for messages, the place of that corpus's `own` sentence."""
    return dataclasses.replace(sentence, spans=spans, file=own.file, line=own.line)


def _by_characters(reference: _Labelling, others: Sequence[_Labelling]) -> Iterator[list[Sentence]]:
    """Yields each common sentence as each corpus labels it."""
    labellings = [reference, *others]
    for first, last in _runs(reference, others):
        start, end = reference.starts[first], reference.starts[last]
        entities = [own.entities_between(start, end) for own in labellings]
        sentence = _recut(reference.corpus.sentences[first:last], start, list(itertools.chain(*entities)))
        edges = _token_edges(sentence.tokens, start)
        yield [
            _labelled_as(
                own.corpus[own.index_at(start)],
                sentence,
                _on_tokens(found, edges) if own.is_labelled_between(start, end) else None,
            )
            for own, found in zip(labellings, entities, strict=True)
        ]


def _has_same_tokens(reference: Corpus, other: Corpus) -> bool:
    return len(reference) == len(other) and all(a.tokens == b.tokens for a, b in zip(reference, other, strict=True))


def on_common_tokens(reference: Corpus, *predictions: Corpus) -> list[Corpus]:
    """Returns the reference and then each corpus of predictions, with their own spans on the same sentences and tokens.

    Those are the reference's, with its documents and columns. A word is cut where any entity starts or ends inside it,
    and sentences are joined where one runs across them, so that every entity keeps its very characters.

    Raises:
        InputError: If a text differs in more than whitespace, or lacks tags where the reference has labels.
    """
    corpora = [reference, *predictions]
    if all(_has_same_tokens(reference, own) for own in predictions):
        for own in predictions:
            check_alignment(reference, own)
        columns = [[_labelled_as(b, a, b.spans) for a, b in zip(reference, own, strict=True)] for own in predictions]
        return [reference, *map(_with_sentences, predictions, columns)]
    first, others = _Labelling(reference, "target"), [_Labelling(own, "predictions") for own in predictions]
    for other in others:
        _check_texts(first, other)
    rows = list(_by_characters(first, others))
    return [_with_sentences(own, [row[index] for row in rows]) for index, own in enumerate(corpora)]


def _with_sentences(corpus: Corpus, sentences: Sequence[Sentence]) -> Corpus:
    return dataclasses.replace(corpus, sentences=sentences)
