"""A table with a text a row, or with a word a row."""

from collections.abc import Iterator

from jaxshift.corpus.containers import names
from jaxshift.corpus.containers.rows import Rows
from jaxshift.corpus.formats import text_rows, word_rows
from jaxshift.corpus.options import ReadOptions
from jaxshift.corpus.sentence import Sentence
from jaxshift.errors import InputError


def matches(rows: Rows, options: ReadOptions) -> bool:
    return True


def _read_texts(rows: Rows, options: ReadOptions) -> Iterator[Sentence]:
    texts = text_rows.TextRows(rows, options, "table")
    is_forced = options.format == "table"
    if not is_forced and names.among(rows.columns, ["start", "start_offset"]) and names.among(rows.columns, names.TAG):
        raise InputError(
            'seems to have an entity a row. Give each text one row, with a list such as [[0, 4, "PER"]] in a column '
            '"entities"; to read the texts alone, pass --format=table.'
        )
    if passed := [column for column in names.among(rows.columns, (*names.TAG, *names.SPANS)) if column != texts.column]:
        rows.origin.note(f"The column {passed[0]!r} holds no offsets or tags of words, so the text is unlabelled.")
    for row in rows:
        if not is_forced:
            text_rows.refuse_unread_labels(row, ())
        yield from texts.sentences(row, None)


def read(rows: Rows, options: ReadOptions) -> Iterator[Sentence]:
    """Yields the sentences, with the other columns as their `meta`."""
    return word_rows.read(rows, options) if word_rows.matches(rows, options) else _read_texts(rows, options)
