"""A stream of rows with named columns, and the values in their cells."""

import ast
import datetime
import itertools
import json
import math
import re
import warnings
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NoReturn, TypeVar

import regex

from jaxshift.corpus import limits
from jaxshift.corpus.containers import roles
from jaxshift.corpus.options import ReadOptions
from jaxshift.corpus.origin import Origin
from jaxshift.corpus.sentence import shared_word
from jaxshift.corpus.tags import is_tag
from jaxshift.errors import InputError, quote

LONE_SURROGATE = "holds half of a surrogate pair, such as a cut emoji. Remove it."
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]")
_LETTERS = regex.compile(r"\p{L}{2}")
_ITEM = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|-?\d++"""
# NumPy prints a list without commas, which Python would read as one long string.
_NUMPY_LIST = re.compile(rf"\[\s*+(?:(?:{_ITEM})\s*+)++\]")
Row = dict[str, Any]
_Result = TypeVar("_Result")
_HEAD_ROWS = 1000
_MAX_LISTED = 12


def is_blank(value: Any) -> bool:
    return value is None or value != value or (isinstance(value, str) and not value.strip())


def is_strings(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def as_text(value: Any) -> str:
    """Returns a cell as a spreadsheet shows it: the word 3 is stored as the number 3.0."""
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if is_blank(value) else str(value)


def is_phrase(value: Any) -> bool:
    """Returns whether a value has three words or more, or as much of a script without spaces."""
    if not isinstance(value, str):
        return False
    words = value[:200].split()
    has_words = len(words) >= 3 and sum(bool(_LETTERS.search(word)) for word in words) >= 2
    return has_words or len(_UNSPACED.findall(value[:200])) >= 6


def is_prose(values: Iterable[Any]) -> bool:
    """Returns whether a good part of a column's filled cells are phrases."""
    verdicts = [is_phrase(value) for value in values if not is_blank(value)]
    return 3 * sum(verdicts) >= len(verdicts) > 0


def as_list(cell: Any) -> list[Any] | None:
    """Returns the list written in a cell, the way JSON, Python or NumPy writes one."""
    if not isinstance(cell, str) or cell[:1] + cell[-1:] != "[]":
        return None
    try:
        try:
            return to_json_value(json.loads(cell))
        except json.JSONDecodeError:
            source = f"[{','.join(re.findall(_ITEM, cell))}]" if _NUMPY_LIST.fullmatch(cell) else cell
            with warnings.catch_warnings(action="ignore"):
                value = to_json_value(ast.literal_eval(source))
            return value if isinstance(value, list) else None
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None


def to_json_value(value: Any, depth: int = 0) -> Any:
    """Converts a value of any library to JSON types; a missing one is None."""
    if isinstance(value, str):
        try:
            value.isascii() or value.encode()
        except UnicodeEncodeError:
            raise InputError(LONE_SURROGATE) from None
        return str(value)
    if value is None or type(value) in (int, bool):
        return value
    if depth > limits.NESTING:
        raise InputError(limits.TOO_DEEP)
    if isinstance(value, list | tuple):
        return [to_json_value(item, depth + 1) for item in value]
    if isinstance(value, Mapping):
        return {str(key): to_json_value(item, depth + 1) for key, item in value.items()}
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat().removesuffix("T00:00:00")
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return to_json_value(value.tolist(), depth + 1) if hasattr(value, "tolist") else str(value)


def _as_row(value: Any) -> Row:
    """Returns a row as a dict, naming the parts of one that came as a string or a list."""
    match value:
        case dict():
            return value
        case str() | None:
            return {"text": value}
        case [str() as text, dict() as labels]:  # The pairs of spaCy's tutorials.
            return {"text": text, **{"ents" if key == "entities" else key: item for key, item in labels.items()}}
        case [str() as text, list() as labels]:
            return {"text": text, "ents": labels}
        case [str(), str() as last] if last == "O" or (last[1:2] == "-" and last.isupper() and is_tag(last)):
            raise InputError("is a word and its tag. Put the words of each sentence in a list of their own.")
        case list() if is_strings(value):
            return {"tokens": value}
        case [dict(), *_]:
            return {"tokens": value}
        case [list() as words, list() as tags] if is_strings(words) and not _is_tagged_word(words):
            return {"tokens": words, "ner_tags": tags}
        case list() if all(isinstance(item, list) and len(item) > 1 for item in value):
            return {"tokens": [item[0] for item in value], "ner_tags": [item[-1] for item in value]}
    raise InputError(f'is {quote(value)}. Give a text, or an object with "text" or "tokens".')


def _is_tagged_word(cells: list[str]) -> bool:
    return len(cells) in (2, 3, 4) and is_tag(cells[-1]) and cells[-1][:2] not in ("I", "B", "E", "S")


class Rows:
    """Rows that can be iterated once, with the first of them buffered for detection.

    Attributes:
        origin: The file, or the data in memory.
        tag_names: By column, the names of ids, where the container stores them.
        head: The first rows that are not empty.
        columns: The names met in those, in order.
        number: The current row's number, from 1. Empty rows do not count.
        line: The line of the file on which it starts, if the file has lines.
        follows_gap: Whether an empty row stands before it.
    """

    def __init__(
        self,
        origin: Origin,
        values: Iterable[tuple[int | None, Any]],
        *,
        tag_names: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        """Takes each row with its line; an empty dict is an empty row."""
        self.origin, self.tag_names = origin, tag_names or {}
        self.number, self.follows_gap = 0, False
        self.line: int | None = None
        self._shares_line = False
        self._lifted: list[str] = []
        self._results: dict[Any, Any] = {}
        self._rest = self._numbered(values)
        self._first = list(itertools.islice(self._rest, _HEAD_ROWS))
        self.head = [row for row, *_ in self._first]
        self.has_gaps = any(follows_gap for *_, follows_gap in self._first[1:])
        self.columns = list(dict.fromkeys(key for row in self.head for key in row))
        self.number, self.line = 0, None

    def _numbered(self, values: Iterable[tuple[int | None, Any]]) -> Iterator[tuple[Row, int, int | None, bool]]:
        number, follows_gap, last_line = 0, False, None
        for line, value in values:
            if value == {}:
                follows_gap = True
                continue
            number += 1
            self._shares_line |= line == last_line
            try:
                yield _as_row(value), number, line, follows_gap
            except InputError as error:
                self.number, self.line = number, line
                raise self.error(str(error)) from None
            follows_gap, last_line = False, line

    def __iter__(self) -> Iterator[Row]:
        for row, self.number, self.line, self.follows_gap in itertools.chain(self._first, self._rest):  # noqa: B020
            for column in self._lifted:
                _lift(row, column)
            yield row

    def once(self, analyse: Callable[["Rows"], _Result], *key: Hashable) -> _Result:
        """Caches an analysis of the first rows that both detection and the reader need."""
        key = (analyse.__qualname__, analyse.__module__, *key)
        if key not in self._results:
            self._results[key] = analyse(self)
        return self._results[key]

    def lift(self, column: str) -> None:
        """Makes a column of a nested value, such as `fields.text`."""
        if "." in column and column not in self.columns:
            self._lifted.append(column)
            for row in self.head:
                _lift(row, column)
            self.columns = list(dict.fromkeys([*(key for row in self.head for key in row), column]))

    def find(self, wanted: int | str, flag: str) -> str:
        """Returns the column, or the nested value, that a flag names."""
        is_nested = isinstance(wanted, str) and any(value_at(row, wanted) is not None for row in self.head)
        return str(wanted) if is_nested else find_column(wanted, self.columns, flag)

    def error(self, message: str) -> InputError:
        """Returns an error that starts with the current row's line or number."""
        row = f"row {self.number}: " if self.number and (self._shares_line or self.line is None) else ""
        return self.origin.error(row + message, self.line)

    def values(self, column: str) -> list[Any]:
        """Returns a column's first values."""
        return [row.get(column) for row in self.head]

    def named(self, options: ReadOptions, flag: str) -> str | None:
        """Returns the column that a flag names, by its name or its number."""
        if (wanted := getattr(options, flag)) is None:
            return None
        self.origin.used.add(flag)
        self.lift(column := self.find(wanted, flag))
        return column

    def document_column(self, options: ReadOptions, *, also: Sequence[str] = (), taken: str = "") -> str | None:
        found = [column for column in roles.among(self.columns, (*roles.DOCUMENT, *also)) if column != taken]
        return self.named(options, "id_column") or next(iter(found), None)


def _holder(row: Row, column: str) -> tuple[Row, str] | None:
    """Returns the object that holds a nested value, and its key there. Keys may have full stops of their own."""
    if column in row:
        return row, column
    for key, value in row.items():
        if (
            column.startswith(f"{key}.")
            and isinstance(value, dict)
            and (found := _holder(value, column[len(key) + 1 :]))
        ):
            return found
    return None


def value_at(row: Row, column: str) -> Any:
    """Returns the value of a column, or of keys joined with full stops."""
    return found[0][found[1]] if (found := _holder(row, column)) else None


def _lift(row: Row, column: str) -> None:
    top = column.partition(".")[0]
    if column not in row and (found := _holder(row, column)):
        row[column] = found[0].pop(found[1])
        if row.get(top) == {}:
            del row[top]
    elif column not in row and isinstance(row.get(top), str | list):
        row[column] = row.pop(top)  # A row of another shape is the reader's to judge.


def find_column(wanted: int | str, columns: Sequence[str], flag: str) -> str:
    if wanted in columns:
        return str(wanted)
    if isinstance(wanted, str) and len(alike := roles.among(columns, [roles.normalize_name(wanted)])) == 1:
        return alike[0]
    if str(wanted).isdecimal() and 1 <= int(wanted) <= len(columns):
        return columns[int(wanted) - 1]
    raise InputError(
        f"has no column {wanted!r}, which --{flag} names. Choose from {listed(columns)}; "
        f"if it is meant for another corpus, say so, as in --{flag}=target={wanted}."
    )


def listed(columns: Sequence[str]) -> str:
    shown = [column if column.isdecimal() else quote(column, 30) for column in columns[:_MAX_LISTED]]
    return ", ".join(shown) + (", …" if len(columns) > _MAX_LISTED else "")


def document_name(value: Any) -> str | None:
    return None if is_blank(value) else shared_word(value if isinstance(value, str) else as_text(value))


def meta_of(row: Row, used: Iterable[str | None]) -> Row | None:
    """Returns a row's other columns. Those under `meta` are lifted, since that is where writers put them."""
    used = {*used, *(["meta"] if isinstance(row.get("meta"), dict) else [])}
    others = {key: None if value != value else value for key, value in row.items() if key not in used}
    return (others | row["meta"] if "meta" in used and isinstance(row.get("meta"), dict) else others) or None


def _refuse_value(value: object) -> NoReturn:
    raise InputError(f"A sentence's meta holds {quote(value)}, which JSON cannot. Convert it to a string or number.")


def as_json(row: dict[str, Any]) -> str:
    return json.dumps(row, ensure_ascii=False, default=_refuse_value)
