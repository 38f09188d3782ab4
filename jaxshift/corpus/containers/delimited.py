"""CSV and its kin: cells parted by commas, semicolons, tabs or bars."""

import collections
import csv
import re
from collections.abc import Iterable, Iterator
from typing import Any

from jaxshift.corpus import limits
from jaxshift.corpus.containers import grid, names
from jaxshift.corpus.containers.rows import Rows
from jaxshift.corpus.tags import is_tag
from jaxshift.corpus.text_file import TextFile

_DELIMITERS = "\t;,|"
# The delimiter of a table with one column, in which a comma is only a comma.
_NONE = "\x1f"
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)")
_MOST_TITLES = 5
_CODE = re.compile(r"[!-~]{0,40}")


def _reader(lines: Iterable[str], delimiter: str, **dialect: Any) -> Any:
    # The limit is one for the whole process, and by default less than a long document.
    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_CHARACTERS))
    return csv.reader((line + "\n" for line in lines), delimiter=delimiter, skipinitialspace=True, **dialect)


def _sample(lines: list[str], delimiter: str) -> list[list[str]]:
    quoting = csv.QUOTE_NONE if delimiter == "\t" and any(line[:2] == '"\t' or '\t"\t' in line for line in lines) else 0
    try:
        return [cells for cells in _reader(lines, delimiter, quoting=quoting) if grid.num_filled(cells)]
    except csv.Error:
        return []


def _regularity(head: list[list[str]]) -> float:
    """Returns the share of rows that have the commonest number of cells above one."""
    widths = collections.Counter(len(cells) for cells in head if len(cells) > 1)
    return max(widths.values(), default=0) / max(len(head), 1)


def _header_width(head: list[list[str]]) -> int:
    return 0 if (index := grid.known_header(head)) is None else len(head[index])


def _is_tight(line: str, delimiter: str) -> bool:
    """Prose puts a space or a line end after its commas; a table does not."""
    return delimiter in (line if delimiter == "\t" else f"{line} ".replace(f"{delimiter} ", ""))


def _is_regular_table(lines: list[str], delimiter: str) -> bool:
    """Returns whether the rows are alike and have a column of ids or labels, which the clauses of prose never form."""
    head = _sample([_THOUSANDS.sub("", line) for line in lines], delimiter)
    body = head[next((at for at, cells in enumerate(head[:_MOST_TITLES]) if grid.num_filled(cells) > 1), 0) :]
    if len(body) < 2 or _regularity(body) < 0.8:
        return False
    columns = [list(map(str.strip, column)) for column in zip(*(row for row in body if len(row) > 1), strict=False)]
    if sum(_is_tight(line, delimiter) for line in lines) >= 0.8 * len(body):
        return any(all(map(_CODE.fullmatch, column)) and any(column) for column in columns)
    has_tags = 2 * sum(is_tag(cell) and " " not in cell for cell in columns[-1]) > len(body)
    return has_tags or (all(map(str.isdecimal, columns[0][1:])) and (len(body) > 2 or columns[0][0].isdecimal()))


def _has_usual_header(lines: list[str], head: list[list[str]], delimiter: str) -> bool:
    """A line of prose can pass for a header, as in "Note, please", so the rows below have to bear it out."""
    header = head[top := grid.known_header(head) or 0]
    share = sum(len(cells) == len(header) for cells in head[top:]) / len(head[top:])
    num_known = len(names.among(header, list(names.KNOWN)))
    return share >= 0.5 and (num_known > 1 or any(_is_tight(line, delimiter) for line in lines))


def _delimiter(file: TextFile) -> str | None:
    """Returns the delimiter, if the content shows one."""
    lines = file.head[: grid.HEAD_ROWS]
    if lines and (hint := _EXCEL_HINT.fullmatch(lines[0])) and hint[1] in _DELIMITERS:
        return hint[1]
    heads = {delimiter: _sample(lines, delimiter) for delimiter in _DELIMITERS}
    ranked = sorted(heads, key=lambda delimiter: -_regularity(heads[delimiter]))
    for delimiter in ranked:
        is_named, head = file.is_named(".csv", ".tsv"), heads[delimiter]
        if _header_width(head) > 1 and (is_named or _has_usual_header(lines, head, delimiter)):
            return delimiter
    if file.is_named(".csv", ".tsv") and _header_width(_sample(lines, _NONE)):
        return _NONE
    return next((delimiter for delimiter in ranked if _is_regular_table(lines, delimiter)), None)


def matches(file: TextFile) -> bool:
    return file.is_named(".csv", ".tsv") or _delimiter(file) is not None


def _likeliest_delimiter(file: TextFile) -> str:
    """For a file that is said to be a table, the delimiter that parts most rows alike, unlike prose's commas."""
    lines = file.head[: grid.HEAD_ROWS]
    shares = {delimiter: _regularity(_sample(lines, delimiter)) for delimiter in _DELIMITERS}
    best = max(shares, key=shares.__getitem__)
    return best if shares[best] >= 0.6 and any(_is_tight(line, best) for line in lines) else _NONE


def _uses_quotes(file: TextFile, delimiter: str) -> bool:
    """With tabs or one column, most programs quote nothing, and a quotation mark is just a character."""
    if delimiter not in ("\t", _NONE):
        return True
    try:
        rows = _reader(file.lines(), delimiter, strict=True)
        return not any("\n" in cell and "\t" in cell for cells in rows for cell in cells)
    except csv.Error:
        return False


def _cells(file: TextFile, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    quoting = csv.QUOTE_MINIMAL if _uses_quotes(file, delimiter) else csv.QUOTE_NONE
    # A stray space after a closing quotation mark would end the reading.
    lines = (line.rstrip(" ") if line.rstrip(" ").endswith('"') else line for line in file.lines())
    reader, line = _reader(lines, delimiter, strict=True, quoting=quoting), 1
    try:
        for cells in reader:
            if line > 1 or not _EXCEL_HINT.fullmatch(file.head[0]):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise file.error(
            f"has a quoted cell that does not end where it should ({error}). "
            'Close it, and write a quotation mark within a cell as "".',
            line,
        ) from None


def rows(file: TextFile) -> Rows:
    return grid.rows(file, _cells(file, _delimiter(file) or _likeliest_delimiter(file)), is_text=True)
