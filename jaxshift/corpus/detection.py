"""Detects a file's format from its content, and starts its reader.

Structured files that no reader understands are refused: read as prose, they would silently give a wrong answer.
"""

import collections
import logging
import re
from collections.abc import Iterator

from jaxshift.corpus import formats
from jaxshift.corpus.containers import frames, json_values, tables, workbook
from jaxshift.corpus.containers.rows import Rows
from jaxshift.corpus.formats import conll_layout, parallel
from jaxshift.corpus.options import ReadOptions
from jaxshift.corpus.origin import locating_errors
from jaxshift.corpus.sentence import Sentence
from jaxshift.corpus.tags import is_tag
from jaxshift.corpus.text_file import TextFile
from jaxshift.errors import InputError, suggest

# The pattern that each unsupported format starts with, and the fix.
_OPENINGS = {
    "Python source": (r"""\s*(\w+\s*=\s*)?\[\s*[(\[{]\s*["']|\s*[\[{]\s*'[^']*'\s*[:,]""", "Write it with json.dump"),
    "JSON that is cut short": (r'\s*(\[\s*)+([{"]|$)|\s*\{\s*$', "Export it again"),
    "XML or HTML": (r"\s*(<[?!]\w|<(\w+)[^<>]*>\s*(<|$))", "Save it as columns, JSON, a table or plain text"),
    "a WebAnno or INCEpTION table": (r"#FORMAT=WebAnno", "Export the project as CoNLL 2002"),
    "a PDF or RTF document": (r"%PDF-|\{\\rtf", "Save it as plain text"),
}
_COLUMNS = "Put a token and its entity tag on each line"
_INLINE_TAG = re.compile(r"\S[/|_](O|[BI]-\w+)(?!\S)")
_INLINE_MARKUP = re.compile(r"<(ENAMEX|PHI|NE|START:\w+)[ >]")
_OLD_WORKBOOK = b"\xd0\xcf\x11\xe0"
_logger = logging.getLogger(__name__)


def _has_code_column(lines: list[str]) -> bool:
    """Returns whether lines are a word followed by codes such as parts of speech, separated by spaces."""
    rows = [line.split() for line in lines]
    width = collections.Counter(map(len, rows)).most_common(1)[0][0]
    coded = [row for row in rows if len(row) == width > 1 and not any(map(str.islower, row[-1]))]
    return len(coded) >= max(4, 0.9 * len(rows)) and width <= 4 and any(row[0].islower() for row in coded)


def _opening(file: TextFile) -> tuple[str, str] | None:
    lines = [line for line in file.head[:20] if line.strip()] or [""]
    for kind, (opening, fix) in _OPENINGS.items():
        if re.match(opening, "\n".join(lines[:2]) if kind == "Python source" else lines[0]):
            return kind, fix
    return None


def _opens_foreign(file: TextFile) -> bool:
    """A file of columns may start with any token, so it is foreign only if that has no tag beside it."""
    first = next(filter(None, map(str.split, file.head[:20])), [""])
    return _opening(file) is not None and not is_tag(first[-1]) and not file.is_named(".conll")


def _foreign_kind(file: TextFile) -> tuple[str, str] | None:
    lines = [line for line in file.head[:500] if line.strip()]
    if not lines:
        return None
    if found := _opening(file):
        return found
    if parallel.holds_tags(lines):
        raise file.error(conll_layout.ONLY_TAGS)
    has_tags = sum(len(_INLINE_TAG.findall(line)) for line in lines) > sum(len(line.split()) for line in lines) / 2
    if has_tags or 4 * sum(bool(_INLINE_MARKUP.search(line)) for line in lines) > len(lines):
        return "words with inline tags", _COLUMNS
    rows = [line for line in lines if not line.startswith("# ")] or lines
    return ("columns without entity tags", _COLUMNS) if _has_code_column(rows) else None


def _refuse_binary(file: TextFile) -> None:
    """Raises for the binary files whose fix is known."""
    if file.magic.startswith(_OLD_WORKBOOK):
        raise file.error("is an old or password-protected Office file. Save it as .xlsx or CSV, without a password.")
    if file.is_named(".spacy"):
        raise file.error("is spaCy's binary format. Write each Doc.to_json() on a line of a file instead.")


def _refuse_foreign(file: TextFile) -> None:
    """Raises if the file has a structure that reading it as plain text would ignore."""
    if found := _foreign_kind(file):
        kind, fix = found
        raise file.error(f"looks like {kind}, which jaxshift does not read. {fix}; if it is prose, pass --format=text.")


def check_format(options: ReadOptions) -> None:
    if options.format is not None and options.format not in formats.READERS:
        raise InputError(f"--format={options.format} is not a format. {suggest(options.format, formats.READERS)}")


def _detect(file: TextFile, options: ReadOptions) -> str | None:
    """Returns a format of text files, "json" or "csv"; None if nothing shows that it is more than prose."""
    for name, format in formats.FILE_FORMATS.items():
        if format.has_signature and format.matches(file, options):
            return name
    if json_values.matches(file):
        return "json"
    if _opens_foreign(file):
        return None
    others = (name for name, format in formats.FILE_FORMATS.items() if not format.has_signature)
    found = next((name for name in others if formats.FILE_FORMATS[name].matches(file, options)), None)
    if found == "conll" and conll_layout.is_table(file, options):
        return "csv"
    return found or ("csv" if tables.is_delimited(file) else None)


def _warn_if_contradicted(name: str, chosen: str, found: str | None) -> None:
    # One flag can serve all of a command's files, and may have been meant for another.
    if found not in (None, chosen):
        _logger.warning("%s: --format=%s was obeyed, but the file looks like %s.", name, chosen, found)


def read_rows(rows: Rows, options: ReadOptions) -> tuple[str, Iterator[Sentence]]:
    """Returns the format of some rows, and their sentences."""
    if not rows.head:
        return "table", iter(())
    format = next((name for name, format in formats.ROW_FORMATS.items() if format.matches(rows, options)), "table")
    if options.format in formats.ROW_FORMATS and options.format not in formats.CONTAINERS:
        _warn_if_contradicted(rows.origin.name, options.format, None if options.format == "table" else format)
        format = options.format
    return format, _located(formats.ROW_FORMATS[format], rows, options)


def _located(format: formats.Format[Rows], rows: Rows, options: ReadOptions) -> Iterator[Sentence]:
    """Yields a reader's sentences, so that the reader can raise without naming the row."""
    with locating_errors(rows.error):
        yield from format.read(rows, options)


def read_file(file: TextFile, options: ReadOptions) -> tuple[str, Iterator[Sentence]]:
    """Returns a file's format, as the user named it or else as its content shows, and its sentences."""
    if workbook.matches(file):
        return read_rows(workbook.rows(file, options), options)
    if frames.is_arrow(file):
        return read_rows(frames.from_arrow(file), options)
    _refuse_binary(file)
    if options.format in ("xlsx", "parquet"):
        raise file.error(f"is not {options.format}, which --format says. Leave the flag out.")
    found = _detect(file, options)
    if options.format in formats.FILE_FORMATS:
        _warn_if_contradicted(file.name, options.format, found if file.start.strip() else None)
        return options.format, formats.FILE_FORMATS[options.format].read(file, options)
    if options.format is None and found is None:
        _refuse_foreign(file)
        found = "text"
    if options.format is None and found in formats.FILE_FORMATS:
        return found, formats.FILE_FORMATS[found].read(file, options)
    is_json = options.format in ("json", "jsonl") or (found == "json" and options.format not in ("csv", "tsv"))
    is_json |= found != "csv" and options.format not in (None, "csv", "tsv", "table")
    return read_rows(json_values.rows(file) if is_json else tables.delimited_rows(file), options)
