"""A sentence a line, with each word joined to its tag, and perhaps to its part of speech: WikiNER, and spaCy's IOB.

Mara|NNP|B-PER left|VBD|O
Mara/PERSON left/O
"""

import collections
from collections.abc import Iterator
from typing import NamedTuple

from jaxshift.corpus.containers import roles
from jaxshift.corpus.formats.conll_layout import DOCUMENT_MARKER
from jaxshift.corpus.options import ReadOptions
from jaxshift.corpus.origin import locating_errors
from jaxshift.corpus.sentence import Sentence, shared_word
from jaxshift.corpus.tags import TagReader
from jaxshift.corpus.text_file import TextFile, once_per_file
from jaxshift.errors import InputError, quote

_SEPARATORS = "|/_\\"
_MAX_LINES, _MIN_SHARE = 200, 0.9


class _Layout(NamedTuple):
    """What joins a word's fields, how many follow the word, and the first values of the last, which is the tag."""

    separator: str
    num_fields: int
    sample: list[str]


def _cut(item: str, separator: str, num_fields: int) -> list[str]:
    """Returns a word and its fields. The word may hold the separator, as and/or does, and so may a type after B-."""
    parts = item.split(separator)
    if separator == "_" and (at := next((at for at in range(1, len(parts)) if parts[at][:2] in ("B-", "I-")), None)):
        parts[at:] = [separator.join(parts[at:])]
    return [separator.join(parts[:-num_fields]), *parts[-num_fields:]]


@once_per_file
def _layout(file: TextFile) -> _Layout | None:
    lines = [line for line in file.head[:_MAX_LINES] if line.strip() and not DOCUMENT_MARKER.match(line)]
    joined = [sign for sign in _SEPARATORS if 2 * sum(line[:1000].count(sign) > 1 for line in lines) > len(lines)]
    items = [item for line in lines for item in line[:100_000].split()] if joined else []
    # With one item a line, it is a table.
    for separator in joined if len(items) >= 2 * len(lines) else ():
        counts = collections.Counter(item.count(separator) for item in items)
        if counts[0] <= (1 - _MIN_SHARE) * len(items):
            num_fields = counts.most_common(1)[0][0]
            tags = [_cut(item, separator, 1)[-1] for item in items if separator in item]
            if num_fields and roles.tag_columns([(), tags, ()]):
                return _Layout(separator, num_fields, tags)
    return None


def matches(file: TextFile, options: ReadOptions) -> bool:
    return _layout(file) is not None


def read(file: TextFile, options: ReadOptions) -> Iterator[Sentence]:
    """Yields the sentences. Documents are marked, or separated by blank lines as in WikiNER."""
    if (layout := _layout(file)) is None:
        raise file.error("has no words joined to entity tags, like Oslo|B-LOC. Leave the format out.")
    separator, num_fields, sample = layout
    tags, number = TagReader(sample, file, options), 0
    is_filled = [bool(line.strip()) for line in file.head]
    has_markers = any(map(DOCUMENT_MARKER.match, file.head))
    has_gaps = not has_markers and 2 <= is_filled.count(False) < is_filled.count(True) / 2
    num_documents, starts_document = 0, has_markers or has_gaps
    with locating_errors(lambda message: file.error(message, number)):
        for number, line in enumerate(file.lines(), 1):
            if not line.strip() or DOCUMENT_MARKER.match(line):
                starts_document |= has_gaps or bool(line.strip())
                continue
            items = [_cut(item, separator, num_fields) for item in line.split()]
            if faulty := [item for item, cells in zip(line.split(), items, strict=True) if not cells[0]]:
                example = separator.join(["word", *["POS"] * (num_fields - 1), "O"])
                raise InputError(f"{quote(faulty[0])} is not a word with its tag. Write it like {example}.")
            num_documents, starts_document = num_documents + starts_document, False
            words, spans = tuple(shared_word(cells[0]) for cells in items), tags.spans(cells[-1] for cells in items)
            yield Sentence(words, spans, str(num_documents) if num_documents else None, file=file.name, line=number)
