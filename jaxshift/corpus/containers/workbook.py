"""Excel workbooks (.xlsx), read row by row."""

import contextlib
import itertools
import re
import warnings
import zipfile
from collections.abc import Iterator
from typing import IO, Any

from jaxshift.corpus import limits
from jaxshift.corpus.containers import tables
from jaxshift.corpus.containers.rows import Rows, listed, to_json_value
from jaxshift.corpus.options import ReadOptions
from jaxshift.corpus.text_file import TextFile
from jaxshift.errors import InputError

_FORMULA = re.compile(rb"<(\w+:)?f[ >]")
# How Excel stores a carriage return or another control character.
_ESCAPE = re.compile(r"_x(00[01][0-9A-F]|005F)_")


def matches(file: TextFile) -> bool:
    return file.magic.startswith(b"PK\x03\x04")


def _has_formulas(file: TextFile, stream: IO[bytes]) -> bool:
    """Also checks that the archive is a workbook of a sane size."""
    archive = zipfile.ZipFile(stream)
    members = archive.infolist()
    if not any(member.filename.startswith("xl/") for member in members):
        raise file.error("is a document, not a workbook. Save it as .xlsx or plain text.")
    if limits.expands_too_far(sum(item.compress_size for item in members), sum(item.file_size for item in members)):
        raise file.error(limits.TOO_COMPRESSED)
    for member in members:
        if member.filename.startswith("xl/worksheets/"):
            with archive.open(member) as sheet:
                while chunk := sheet.read(1 << 22):
                    if _FORMULA.search(chunk):
                        return True
    return False


def _value(cell: Any) -> Any:
    if isinstance(cell, str):
        return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), cell) if "_x" in cell else cell
    return "" if cell is None else to_json_value(cell)


def _quietly(sheet: Any, *, values_only: bool) -> Iterator[Any]:
    sheet.reset_dimensions()  # Some programs store a wrong size, beyond which nothing would be read.
    rows = sheet.iter_rows(values_only=values_only)
    while True:
        with warnings.catch_warnings(action="ignore"):  # About styles and extensions, which do not matter here.
            batch = list(itertools.islice(rows, tables.HEAD_ROWS))
        if not batch:
            return
        yield from batch


def _sheet_rows(sheet: Any) -> Iterator[list[Any]]:
    return ([_value(cell) for cell in cells] for cells in _quietly(sheet, values_only=True))


def _rows_with_formulas(file: TextFile, results: Any, sources: Any) -> Iterator[list[Any]]:
    """A program that writes a text starting with = makes it a formula that was never computed, so its source is read.

    A formula whose result is the empty text has no value either, but has the type "str".
    """
    for cells, typed in zip(_quietly(results, values_only=False), _sheet_rows(sources), strict=True):
        shown = [_value(cell.value) for cell in cells]
        row = [
            source if value == "" and cell.data_type != "str" else value
            for cell, value, source in zip(cells, shown, typed, strict=True)
        ]
        num_sources = sum(new != old for new, old in zip(row, shown, strict=True))
        file.count("Read {} as text, for lack of a stored result.", "formula", num_sources)
        yield row


def _choose_sheet(file: TextFile, book: Any, wanted: str | None) -> str:
    sheets = {sheet.title: sheet for sheet in book.worksheets}
    if wanted is not None:
        file.used.add("sheet")
        if not (found := [title for title in sheets if title.casefold() == str(wanted).casefold()]):
            raise file.error(f"has no sheet {wanted!r}, which --sheet names. Choose from {listed(list(sheets))}.")
        return found[0]
    heads = {
        title: list(itertools.islice(filter(tables.num_filled, _sheet_rows(sheet)), tables.HEAD_ROWS))
        for title, sheet in sheets.items()
        if sheet.sheet_state == "visible"
    }
    filled = [title for title, head in heads.items() if head]
    likely = [title for title in filled if tables.known_header(heads[title]) is not None]
    # A lone "Note" or "Description" heads a sheet of remarks more often than a corpus.
    likely = [title for title in likely if max(map(tables.num_filled, heads[title])) > 1] or likely or filled
    if len(likely) > 1:
        raise file.error(f"has several sheets that could hold the corpus: {listed(likely)}. Name one with --sheet.")
    if len(filled) > 1:
        file.note(f"Read only the sheet {likely[0]!r}; --sheet names another.")
    return likely[0] if likely else next(iter(sheets))


def _cells(file: TextFile, options: ReadOptions) -> Iterator[tuple[int, list[Any]]]:
    import openpyxl

    def opened(*, results: bool) -> Any:
        with warnings.catch_warnings(action="ignore"):
            return openpyxl.load_workbook(stack.enter_context(file.open()), read_only=True, data_only=results)

    with contextlib.ExitStack() as stack:
        try:
            has_formulas = _has_formulas(file, stack.enter_context(file.open()))
            title = _choose_sheet(file, book := opened(results=True), options.sheet)
            rows = _sheet_rows(book[title])
            if has_formulas:
                rows = _rows_with_formulas(file, book[title], opened(results=False)[title])
            yield from enumerate(rows, 1)
        except (InputError, MemoryError):
            raise
        except Exception as error:  # openpyxl lets through whatever its zip and XML parsers raise.
            raise file.error(f"is a damaged workbook ({type(error).__name__}). Save or download it again.") from error


def rows(file: TextFile, options: ReadOptions) -> Rows:
    return Rows(file, tables.named_rows(file, _cells(file, options), is_text=False))
