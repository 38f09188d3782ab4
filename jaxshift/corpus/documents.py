"""Joins sentences into the rows or documents that they came from, so that offsets count in the whole text."""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence

from jaxshift.corpus.sentence import Sentence, Span, with_text


def _continues(last: Sentence, sentence: Sentence) -> bool:
    if (last.document, last.file, last.line if last.document_text else None, last.document_text) != (
        sentence.document,
        sentence.file,
        sentence.line if sentence.document_text else None,
        sentence.document_text,
    ):
        return False
    if sentence.document_text is None:
        return sentence.document is not None
    # Two rows may have one text, and the second starts at its beginning again.
    return (sentence.char_start or 0) > (last.char_start or 0)


def joined(sentences: Sequence[Sentence]) -> Sentence:
    """Returns one document's sentences as one. If its text is not known, spaces separate theirs."""
    first, parts = sentences[0], list(map(with_text, sentences))
    text = " ".join(part.text or "" for part in parts) if first.document_text is None else first.document_text
    tokens: list[str] = []
    offsets: list[tuple[int, int]] = []
    spans: list[Span] = []
    shift = 0
    for part in parts:
        shift = shift if first.document_text is None else part.char_start or 0
        before = len(tokens)
        spans += [Span(s.start + before, s.end + before, s.label, s.score, s.prefixes) for s in part.spans or ()]
        tokens += part.tokens
        offsets += [(start + shift, end + shift) for start, end in part.offsets or ()]
        shift += len(part.text or "") + 1
    return dataclasses.replace(
        first,
        tokens=tuple(tokens),
        spans=tuple(spans) if all(part.spans is not None for part in parts) else None,
        text=text,
        offsets=tuple(offsets),
        subwords=None,
        char_start=None,
        document_text=None,
    )


def documents(sentences: Iterable[Sentence]) -> Iterator[Sentence]:
    """Yields each row of raw text, or else each run of sentences with one document id, as one sentence."""
    run: list[Sentence] = []
    for sentence in sentences:
        if run and not _continues(run[-1], sentence):
            yield joined(run)
            run = []
        run.append(sentence)
    if run:
        yield joined(run)
