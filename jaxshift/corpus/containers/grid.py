"""From the cells of a sheet or a delimited file to rows: finds the header, and what stands above it."""

import collections
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from jaxshift.corpus import limits
from jaxshift.corpus.containers import names
from jaxshift.corpus.containers.cells import as_list, as_text, is_blank, is_phrase, is_prose
from jaxshift.corpus.containers.rows import Row, Rows
from jaxshift.corpus.origin import Origin
from jaxshift.corpus.tags import is_tag
from jaxshift.errors import plural

Cells = Sequence[Any]
HEAD_ROWS = 200
_MOST_TITLE_ROWS = 20
_NUMBER = re.compile(r"[\d\s.,:/+\-]+")


def num_filled(cells: Cells) -> int:
    return sum(not is_blank(cell) for cell in cells)


def _is_title(cell: Any) -> bool:
    """Returns whether a cell could name a column."""
    text = as_text(cell)
    is_value = text == "O" or (text[1:2] == "-" and text[0] in "BI") or _NUMBER.fullmatch(text)
    return len(text) <= 60 and not is_value and not (text.endswith((".", "!")) and " " in text)


def known_header(head: Sequence[Cells]) -> int | None:
    """Returns the index of the row that names a column in a usual way, if only titles stand above it."""
    best, most = None, 0
    widest = max(map(num_filled, head), default=0)
    for index, cells in enumerate(head[:_MOST_TITLE_ROWS]):
        texts = [as_text(cell) for cell in cells if not is_blank(cell)]
        num_known = sum(names.plain_name(text) in names.KNOWN for text in texts if len(text) <= 60)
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
    index = index if index < _MOST_TITLE_ROWS else 0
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


def _named_rows(origin: Origin, grid: Iterator[tuple[int, Cells]], is_text: bool) -> Iterator[tuple[int, Row]]:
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
            yield (
                line,
                {name: cell for name, cell in row.items() if name not in unused or cell != ""} if unused else row,
            )


def rows(origin: Origin, grid: Iterable[tuple[int, Cells]], *, is_text: bool) -> Rows:
    """Returns the rows of a table, given each row's line and cells, and whether those were parted by delimiters."""
    return Rows(origin, _named_rows(origin, iter(grid), is_text))
