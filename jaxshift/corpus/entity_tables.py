"""Tables with a text and its entities in each row: as CSV, as Parquet, or as a pandas frame."""

import csv
import io
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from jaxshift.corpus.containers.rows import as_json
from jaxshift.corpus.documents import documents
from jaxshift.corpus.origin import Output
from jaxshift.corpus.sentence import Sentence, with_text
from jaxshift.errors import InputError, import_optional, suggest

if TYPE_CHECKING:
    import pandas

Row = dict[str, Any]
_OURS = ("document", "char_start", "text", "spans")
_SPAN_KEYS = ("label", "text", "char_start", "char_end", "score")
_ROWS_AT_ONCE = 1000
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
_NUMBER = re.compile(r"[+-]\d+([.,]\d+)?")
_PER = ("sentence", "document", "entity")


def inert(text: str) -> str:
    """Escapes text that a spreadsheet would run as a formula."""
    return f"'{text}" if text.startswith(_FORMULA_STARTS) or text.lstrip().startswith(_FORMULA_STARTS) else text


def _columns(sentence: Sentence, taken: Sequence[str]) -> Row:
    """Returns the input's own columns, renamed where one of ours has the name."""
    return {f"input_{key}" if key in taken else key: value for key, value in (sentence.meta or {}).items()}


def _row(sentence: Sentence) -> Row:
    sentence = with_text(sentence)
    spans = [{key: getattr(span, key) for key in _SPAN_KEYS} for span in sentence.entities]
    start = {} if sentence.char_start is None else {"char_start": sentence.char_start}
    own = {"document": sentence.document, **start, "text": sentence.text}
    return _columns(sentence, _OURS) | own | {"spans": None if sentence.spans is None else spans}


def _batches(sentences: Iterable[Sentence], output: Output) -> Iterator[list[Row]]:
    """Yields the rows in batches, all with the columns of the first batch."""
    rows, columns = map(_row, output.keeping(sentences, "spans", "document", "offsets", "meta", "scores")), list[str]()
    while batch := list(itertools.islice(rows, _ROWS_AT_ONCE)):
        found = list(dict.fromkeys(key for row in batch for key in row))
        columns = columns or sorted(found, key=lambda key: _OURS.index(key) if key in _OURS else -1)
        for key in set(found) - set(columns):
            output.note(f"Left out the column {key!r}, which the first rows lack; JSON lines keeps all.")
        yield [{key: row.get(key) for key in columns} for row in batch]


def _as_string(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else as_json(value)


def _cells(row: Row, output: Output) -> list[str | None]:
    if inert(row["text"]) != row["text"] and row["spans"]:
        moved = [{key: span[key] + 1 for key in ("char_start", "char_end")} for span in row["spans"]]
        row = row | {"spans": [span | offsets for span, offsets in zip(row["spans"], moved, strict=True)]}
    cells = list(map(_as_string, row.values()))
    is_number = [key != "text" and _NUMBER.fullmatch(cell or "") for key, cell in zip(row, cells, strict=True)]
    safe = [cell if not cell or number else inert(cell) for cell, number in zip(cells, is_number, strict=True)]
    output.count(
        "Put an apostrophe before {} that a spreadsheet would run as a formula, and offsets count it. JSON lines and "
        "Parquet keep the text as it is.",
        "cell",
        sum(map(str.__ne__, filter(None, cells), filter(None, safe))),
    )
    return safe


def write_csv(sentences: Iterable[Sentence], output: Output) -> Iterator[bytes]:
    """Yields the file. Its byte-order mark tells Excel that it is UTF-8, and `spans` holds JSON."""
    for number, batch in enumerate(_batches(sentences, output)):
        text = io.StringIO()
        writer = csv.writer(text)
        writer.writerows([] if number else [map(inert, batch[0])])
        writer.writerows(_cells(row, output) for row in batch)
        yield text.getvalue().encode("utf-8" if number else "utf-8-sig")


def _arrow_type(arrow: Any, key: str, values: Sequence[Any]) -> Any:
    if key == "spans":
        kinds = arrow.string(), arrow.string(), arrow.int64(), arrow.int64(), arrow.float64()
        return arrow.list_(arrow.struct(list(zip(_SPAN_KEYS, kinds, strict=True))))
    plain: Mapping[Any, Any] = {(bool,): arrow.bool_(), (int,): arrow.int64(), (float,): arrow.float64()}
    found = {type(value) for value in values if value is not None}
    return plain.get((float,) if found == {int, float} else tuple(found), arrow.string())


def write_parquet(sentences: Iterable[Sentence], output: Output) -> Iterator[bytes]:
    """Yields the file. Columns of numbers and booleans keep their type, and `spans` is a list of structs."""
    arrow, parquet = (
        import_optional(name, "Writing Parquet", "jaxshift's extra `parquet`")
        for name in ("pyarrow", "pyarrow.parquet")
    )
    sink, writer = io.BytesIO(), None
    for batch in _batches(sentences, output):
        columns = {key: [row[key] for row in batch] for key in batch[0]}
        kinds = [(key, _arrow_type(arrow, key, values)) for key, values in columns.items()]
        writer = writer or parquet.ParquetWriter(sink, arrow.schema(kinds))
        for (key, kind), field in zip(kinds, writer.schema, strict=True):
            if field.type == arrow.string():
                columns[key] = list(map(_as_string, columns[key]))
            elif kind != field.type and (kind, field.type) != (arrow.int64(), arrow.float64()) and any(columns[key]):
                raise InputError(f"{output.name}: its column {key!r} changes its type. Write JSON lines or CSV.")
        writer.write_table(arrow.table(columns, writer.schema))
        yield sink.getvalue()
        sink.seek(0)
        sink.truncate()
    if writer:
        writer.close()
    yield sink.getvalue()


def to_pandas(sentences: Iterable[Sentence], per: str) -> "pandas.DataFrame":
    """Returns a row for each sentence, document or entity, under the index of the frame that they were read from."""
    if per not in _PER:
        raise InputError(f"per is {per!r}. {suggest(per, _PER)}")
    library = import_optional("pandas", "to_pandas", "it")
    units = list(sentences if per == "sentence" else documents(sentences))
    rows, columns = [(unit.index, _row(unit)) for unit in units], ["document", "text", "spans"]
    if per == "entity":
        columns = ["document", *_SPAN_KEYS]
        rows = [
            (unit.index, _columns(unit, columns) | {"document": unit.document} | span)
            for unit, (_, row) in zip(units, rows, strict=True)
            for span in row["spans"] or ()
        ]
    index = library.Index([label for label, _ in rows]) if any(label is not None for label, _ in rows) else None
    return library.DataFrame([row for _, row in rows], index=index, columns=None if rows else columns)
