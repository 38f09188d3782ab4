"""Judges a file's format from its content, and starts the reader for it."""

import logging
from collections.abc import Iterator

from jaxshift.corpus import formats
from jaxshift.corpus.containers import arrow, delimited, json_values, workbook
from jaxshift.corpus.containers.rows import Rows
from jaxshift.corpus.formats import brat, column_layout, foreign, i2b2
from jaxshift.corpus.options import ReadOptions
from jaxshift.corpus.sentence import Sentence
from jaxshift.corpus.text_file import TextFile
from jaxshift.errors import InputError, suggest

_logger = logging.getLogger(__name__)


def check_format(options: ReadOptions) -> None:
    if options.format is not None and options.format not in formats.READERS:
        raise InputError(f"--format={options.format} is not a format. {suggest(options.format, formats.READERS)}")


def _judged(file: TextFile, options: ReadOptions) -> str | None:
    """Returns a format of text files, "json" or "csv"; None if nothing shows that it is more than prose."""
    if brat.matches(file, options):
        return "brat"
    if json_values.matches(file):
        return "json"
    if foreign.opens_foreign(file) and not i2b2.matches(file, options):
        return None
    found = next((name for name, matches in formats.FILE_TESTS.items() if matches(file, options)), None)
    if found == "conll" and column_layout.is_table(file, options):
        return "csv"
    return found or ("csv" if delimited.matches(file) else None)


def _warn_if_contradicted(name: str, chosen: str, found: str | None) -> None:
    # One flag can serve all of a command's files, and may have been meant for another.
    if found not in (None, chosen):
        _logger.warning("%s: --format=%s was obeyed, but the file looks like %s.", name, chosen, found)


def read_rows(rows: Rows, options: ReadOptions) -> tuple[str, Iterator[Sentence]]:
    """Returns the format of some rows, and their sentences."""
    if not rows.head:
        return "table", iter(())
    format = next(name for name, (matches, _) in formats.ROW_FORMATS.items() if matches(rows, options))
    if options.format in formats.ROW_FORMATS and options.format not in formats.CONTAINERS:
        _warn_if_contradicted(rows.origin.name, options.format, None if options.format == "table" else format)
        format = options.format
    return format, rows.placing_errors(formats.ROW_FORMATS[format][1], options)


def read_file(file: TextFile, options: ReadOptions) -> tuple[str, Iterator[Sentence]]:
    """Returns a file's format, as the user named it or else as its content shows, and its sentences."""
    if workbook.matches(file):
        return read_rows(workbook.rows(file, options), options)
    if arrow.matches(file):
        return read_rows(arrow.rows(file), options)
    foreign.refuse_binary(file)
    if options.format in ("xlsx", "parquet"):
        raise file.error(f"is not {options.format}, which --format says. Leave the flag out.")
    found = _judged(file, options)
    if options.format in formats.FILE_READERS:
        _warn_if_contradicted(file.name, options.format, found if file.start.strip() else None)
        return options.format, formats.FILE_READERS[options.format](file, options)
    if options.format is None and found is None:
        foreign.refuse(file)
    if options.format is None and (format := found or "text") in formats.FILE_READERS:
        return format, formats.FILE_READERS[format](file, options)
    is_json = options.format in ("json", "jsonl") or (found == "json" and options.format not in ("csv", "tsv"))
    is_json |= found != "csv" and options.format not in (None, "csv", "tsv", "table")
    return read_rows(json_values.rows(file) if is_json else delimited.rows(file), options)
