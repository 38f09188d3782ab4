"""A text and the character offsets of its entities, under any of the keys that doccano's versions and others use.

{"text": "Mara left.", "label": [[0, 4, "PER"]]}
{"text": "Mara left.", "entities": [{"start_offset": 0, "end_offset": 4, "label": "PER"}]}
"""

from collections.abc import Iterable, Iterator

from jaxshift.corpus.containers import names
from jaxshift.corpus.containers.cells import is_blank
from jaxshift.corpus.containers.rows import Rows, listed
from jaxshift.corpus.formats import exporting, text_rows
from jaxshift.corpus.formats.losses import noting_lost_fields
from jaxshift.corpus.options import ReadOptions
from jaxshift.corpus.sentence import Sentence
from jaxshift.errors import InputError


def _candidates(rows: Rows) -> list[str]:
    """Returns the columns with entities, or failing that, those that are named for them and hold only empty lists."""
    if found := [column for column in rows.columns if any(map(text_rows.holds_marks, rows.values(column)))]:
        return found
    named = names.among(rows.columns, names.SPANS)
    empty = [column for column in named if [] in rows.values(column) and not any(rows.values(column))]
    return empty[:1]


def matches(rows: Rows, options: ReadOptions) -> bool:
    return bool(_candidates(rows)) or text_rows.TOKEN_OFFSETS in rows.columns


def entity_column(rows: Rows, options: ReadOptions) -> str | None:
    if named := rows.named(options, "tag_column"):
        return named
    if len(found := _candidates(rows)) > 1:
        raise InputError(f"the columns {listed(found)} all hold entities. Name the right one with --tag_column.")
    return found[0] if found else None


def read(rows: Rows, options: ReadOptions) -> Iterator[Sentence]:
    """Yields the sentences. A row without the key for entities is unlabelled."""
    texts, column = text_rows.TextRows(rows, options, "doccano"), entity_column(rows, options)
    for row in rows:
        key = column or next((key for key in names.among(row, names.SPANS) if isinstance(row[key], list)), "")
        if options.tag_column is None:
            text_rows.refuse_unread_labels(row, [key, "relations", text_rows.TOKEN_OFFSETS])
        marks = None if is_blank(row.get(key)) else text_rows.parse_marks(row[key], rows, options)
        yield from texts.sentences(row, marks, used=[key])
    texts.check()


def write(sentences: Iterable[Sentence], name: str, notes: list[str]) -> Iterator[str]:
    """Yields a line for each sentence. doccano keeps the keys that it does not know, and exports them again."""
    for sentence in noting_lost_fields(sentences, notes, kept=("spans", "document", "offsets", "meta")):
        text, words, marks = exporting.in_characters(sentence)
        labels = {} if sentence.spans is None else {"label": [mark[:3] for mark in marks]}
        row = {"text": text, **labels, "document": sentence.document, text_rows.TOKEN_OFFSETS: words}
        yield exporting.as_json(row | ({"meta": sentence.meta} if sentence.meta else {})) + "\n"
