"""Tables of cells: finds the header below any titles, and reads CSV and its relatives.

`csv.Sniffer` is not used to find the delimiter, since it takes prose for a table and can fail on title rows.
"""

import collections
import csv
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from jaxshift.corpus import limits
from jaxshift.corpus.containers import roles
from jaxshift.corpus.containers.rows import Row, Rows, as_list, as_text, is_blank, is_phrase, is_prose
from jaxshift.corpus.origin import Origin
from jaxshift.corpus.tags import is_tag
from jaxshift.corpus.text_file import TextFile, once_per_file
from jaxshift.errors import plural

Cells = Sequence[Any]
HEAD_ROWS = 200
_MAX_TITLE_ROWS = 20
_NUMBER = re.compile(r"[\d\s.,:/+\-]+")
_ADDRESS = re.compile(r"\w@\w+[\w\-]*\.\w|://")
_DELIMITERS = "\t;,|"
# The delimiter of a table with one column, in which a comma is only a comma.
_NONE = "\x1f"
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)")
_MAX_TITLES = 5
_CODE = re.compile(r"[!-~]{0,40}")


def num_filled(cells: Cells) -> int:
    return sum(not is_blank(cell) for cell in cells)


def _is_title(cell: Any) -> bool:
    """Returns whether a cell could name a column."""
    text = as_text(cell)
    is_value = text == "O" or (text[1:2] == "-" and text[0] in "BI") or _NUMBER.fullmatch(text) or _ADDRESS.search(text)
    return len(text) <= 60 and not is_value and not (text.endswith((".", "!")) and " " in text)


def known_header(head: Sequence[Cells]) -> int | None:
    """Returns the index of the row that names a column in a usual way, if only titles stand above it."""
    best, most = None, 0
    widest = max(map(num_filled, head), default=0)
    for index, cells in enumerate(head[:_MAX_TITLE_ROWS]):
        texts = [as_text(cell) for cell in cells if not is_blank(cell)]
        num_known = sum(roles.normalize_name(text) in roles.KNOWN for text in texts if len(text) <= 60)
        is_alone = len(texts) == 1 and 2 * sum(num_filled(row) > 2 for row in head) > len(head)
        fits = (index == 0 and num_known > 1) or all(map(_is_title, texts))
        if num_known > most and fits and not is_alone:
            best, most = index, num_known
        # Below a full row of values, a usual name is a value too.
        if (len(texts) > 2 and len(texts) == widest) or any(text == "O" or text[:2] == "B-" for text in texts):
            break
        if best is not None and len(texts) == widest:
            break
    return best


def _stands_out(cells: Cells, below: Sequence[Cells]) -> bool:
    """Returns whether a row of names is of another kind than the values beneath it."""
    if not below or not all(map(_is_title, cells)):
        return False
    # A name does not come again among its column's values, as a category does.
    others = [row for row in below if row != cells]
    if any(not is_blank(cell) and any(cell in row[at : at + 1] for row in others) for at, cell in enumerate(cells)):
        return False
    for index, cell in enumerate(cells):
        column = [row[index] for row in below if index < len(row) and not is_blank(row[index])]
        if column and not is_blank(cell):
            texts = list(map(as_text, column))
            if all(map(_NUMBER.fullmatch, texts)) or (all(map(is_tag, texts)) and not is_tag(as_text(cell))):
                return True
            if is_prose(column) and not is_phrase(cell) and as_text(cell)[-1] not in ".!?。":
                return True
    return False


def _top(head: Sequence[Cells]) -> tuple[int, bool]:
    """Returns where the table starts among the filled rows, and whether with a header."""
    if (index := known_header(head)) is not None:
        return index, True
    usual = collections.Counter(map(num_filled, head)).most_common(1)[0][0]
    index = next(index for index, cells in enumerate(head) if num_filled(cells) >= min(usual, 2))
    index = index if index < _MAX_TITLE_ROWS else 0
    return index, _stands_out(head[index], head[index + 1 :])


def _column_names(header: Cells, width: int) -> list[str]:
    columns: dict[str, None] = {}
    for number, cell in itertools.zip_longest(range(1, width + 1), header[:width]):
        name = as_text(cell) or str(number)
        columns[f"{name} ({number})" if name in columns else name] = None
    return list(columns)


def _width(cells: Cells) -> int:
    return next((index for index in range(len(cells), 0, -1) if not is_blank(cells[index - 1])), 0)


def _holds_lists(values: Sequence[Any]) -> bool:
    filled = [value for value in values if not is_blank(value)]
    return 2 * sum(as_list(value) is not None for value in filled[:20]) > len(filled[:20])


def named_rows(origin: Origin, grid: Iterator[tuple[int, Cells]], *, is_text: bool) -> Iterator[tuple[int, Row]]:
    """Yields a table's rows by column name, given each row's line and cells. `is_text` is for delimited files."""
    first = list(itertools.islice(itertools.dropwhile(lambda row: not num_filled(row[1]), grid), HEAD_ROWS))
    if not (filled := [(line, cells) for line, cells in first if num_filled(cells)]):
        return
    for line, cells in filled:
        if len(cells) > limits.COLUMNS:
            raise origin.error(limits.TOO_WIDE, line)
    top, has_header = _top([cells for _, cells in filled])
    origin.count("Skipped {} above the table as a title.", "row", top)
    top_line, header = filled[top][0], filled[top][1] if has_header else ()
    if not has_header:
        origin.note("Found no header row, so the columns go by their numbers.")
    elif known_header([header]) is None:
        origin.note(f"Took row {top_line} as the header.")
    body = [cells for _, cells in filled[top + has_header :]]
    # In text, a cell beyond the header's is a delimiter that was not quoted. In a sheet it is a column without a name.
    if is_text:
        width = len(header) or collections.Counter(map(len, body)).most_common(1)[0][0]
    else:
        width = max(map(_width, [header, *body]))
    columns = _column_names(header, width)
    listing = [name for at, name in enumerate(columns) if _holds_lists([row[at] for row in body if at < len(row)])]
    unused = set(columns[max(map(_width, [header, *body])) :])
    for line, cells in itertools.chain(first, grid):
        if line < top_line + has_header:
            continue
        if not num_filled(cells):
            yield line, {}
        elif cells == header:
            origin.count("Skipped {} repeating the header.", "row")
        elif is_text and len(cells) > width and _width(cells) > width:
            raise origin.error(
                f"expected {plural(width, 'cell')} but found {_width(cells)}. Put double quotes around a cell that "
                "holds the delimiter; if the file is plain text, pass --format=text.",
                line,
            )
        else:
            row = dict(itertools.zip_longest(columns, cells[:width], fillvalue=""))
            if is_text and len(cells) < width - len(unused):
                origin.count("Took the last cells of {} with too few to be empty.", "row")
            row |= {str(at): cell for at, cell in enumerate(cells[width:], width + 1) if not is_blank(cell)}
            row |= {name: items for name in listing if (items := as_list(row[name])) is not None}
            if unused:
                row = {name: cell for name, cell in row.items() if name not in unused or cell != ""}
            yield line, row


def _reader(lines: Iterable[str], delimiter: str, **dialect: Any) -> Any:
    # The limit is one for the whole process, and by default less than a long document.
    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_CHARACTERS))
    dialect.setdefault("skipinitialspace", True)
    return csv.reader((line + "\n" for line in lines), delimiter=delimiter, **dialect)


def _sample(lines: list[str], delimiter: str) -> list[list[str]]:
    quoting = csv.QUOTE_NONE if delimiter == "\t" and any(line[:2] == '"\t' or '\t"\t' in line for line in lines) else 0
    try:
        return [cells for cells in _reader(lines, delimiter, quoting=quoting) if num_filled(cells)]
    except csv.Error:
        return []


def _regularity(head: list[list[str]]) -> float:
    """Returns the share of rows that have the commonest number of cells above one."""
    widths = collections.Counter(len(cells) for cells in head if len(cells) > 1)
    return max(widths.values(), default=0) / max(len(head), 1)


def _header_width(head: list[list[str]]) -> int:
    return 0 if (index := known_header(head)) is None else len(head[index])


def _is_tight(line: str, delimiter: str) -> bool:
    """Prose puts a space or a line end after its commas; a table does not."""
    return delimiter in (line if delimiter == "\t" else f"{line} ".replace(f"{delimiter} ", ""))


def _is_regular_table(lines: list[str], delimiter: str) -> bool:
    """Returns whether the rows are alike and have a column of ids or labels, which the clauses of prose never form."""
    head = _sample([_THOUSANDS.sub("", line) for line in lines], delimiter)
    body = head[next((at for at, cells in enumerate(head[:_MAX_TITLES]) if num_filled(cells) > 1), 0) :]
    if len(body) < 2 or _regularity(body) < 0.8:
        return False
    columns = [list(map(str.strip, column)) for column in zip(*(row for row in body if len(row) > 1), strict=False)]
    if sum(_is_tight(line, delimiter) for line in lines) >= 0.8 * len(body):
        return any(all(map(_CODE.fullmatch, column)) and any(column) for column in columns)
    has_tags = 2 * sum(is_tag(cell) and " " not in cell for cell in columns[-1]) > len(body)
    return has_tags or (all(map(str.isdecimal, columns[0][1:])) and (len(body) > 2 or columns[0][0].isdecimal()))


def _has_usual_header(lines: list[str], head: list[list[str]], delimiter: str) -> bool:
    """A line of prose can pass for a header, as in "Note, please", so the rows below have to confirm it."""
    top = known_header(head) or 0
    header = head[top]
    share = sum(len(cells) == len(header) for cells in head[top:]) / len(head[top:])
    num_known = len(roles.among(header, list(roles.KNOWN)))
    return share >= 0.5 and (num_known > 1 or any(_is_tight(line, delimiter) for line in lines))


@once_per_file
def _delimiter(file: TextFile) -> str | None:
    """Returns the delimiter, if the content shows one."""
    lines = file.head[:HEAD_ROWS]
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


def is_delimited(file: TextFile) -> bool:
    return file.is_named(".csv", ".tsv") or _delimiter(file) is not None


def _likeliest_delimiter(file: TextFile) -> str:
    """For a file that is said to be a table, the delimiter that splits most rows alike, unlike prose's commas."""
    lines = file.head[:HEAD_ROWS]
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


def _is_spaced(file: TextFile, delimiter: str) -> bool:
    """Returns whether cells were typed with spaces before them. Otherwise offsets count such spaces."""
    lines, start = [line for line in file.head[:HEAD_ROWS] if line.strip()], f"(^|{re.escape(delimiter)}) +"
    is_first_spaced = any(re.search(start, line) for line in lines[:1])
    return is_first_spaced or any(re.search(f'{start}"(?!")', line) for line in lines)


def _cells(file: TextFile, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    quoting = csv.QUOTE_MINIMAL if _uses_quotes(file, delimiter) else csv.QUOTE_NONE
    # A stray space after a closing quotation mark would end the reading.
    lines = (line.rstrip(" ") if line.rstrip(" ").endswith('"') else line for line in file.lines())
    dialect = {"strict": True, "quoting": quoting, "skipinitialspace": _is_spaced(file, delimiter)}
    reader, line = _reader(lines, delimiter, **dialect), 1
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


def delimited_rows(file: TextFile) -> Rows:
    file.could_be_prose = True
    return Rows(file, named_rows(file, _cells(file, _delimiter(file) or _likeliest_delimiter(file)), is_text=True))
