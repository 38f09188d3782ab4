"""Recognises structured files that no reader understands. Read as prose, they would give a wrong answer silently."""

import collections
import csv
import re

from jaxshift.corpus.text_file import TextFile

_OPENINGS = {
    "JSON": re.compile(r'\s*(\[\s*)+([{"]|$)|\s*\{\s*("|$)'),
    "XML or HTML": re.compile(r"\s*(<[?!]\w|<(\w+)[^<>]*>\s*(<|$))"),
    "a brat annotation file": re.compile(r"T\d+\t\S+ \d+ \d+"),
    "bracketed CoNLL-2012 columns": re.compile(r"#\s*begin document"),
    "a PDF or RTF document": re.compile(r"%PDF-|\{\\rtf"),
}
_HEADER_ROW = re.compile(r"[A-Za-z_]+([,;][A-Za-z_]+)+")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)")
_INLINE_TAG = re.compile(r"\S[/|_](O|[BI]-\w+)(?!\S)")


def _is_table(file: TextFile, lines: list[str]) -> bool:
    for delimiter in ",;\t|":
        try:
            rows = list(csv.reader((_THOUSANDS.sub("", line.strip()) for line in lines), delimiter=delimiter))
        except csv.Error:
            continue
        width, num_rows = collections.Counter(map(len, rows)).most_common(1)[0]
        # Prose puts a space after its commas; a table does not.
        tight = sum(not cell.startswith(" ") for row in rows if len(row) == width for cell in row[1:2])
        if width > 1 and num_rows > 1 and tight >= 0.8 * len(rows):
            return True
    return file.is_named(".csv", ".tsv") or bool(_HEADER_ROW.fullmatch(lines[0].strip()))


def _has_code_column(lines: list[str]) -> bool:
    """Returns whether lines are a word followed by codes such as parts of speech, parted by spaces."""
    rows = [line.split() for line in lines]
    width = collections.Counter(map(len, rows)).most_common(1)[0][0]
    coded = [row for row in rows if len(row) == width > 1 and not any(map(str.islower, row[-1]))]
    return len(coded) >= max(4, 0.9 * len(rows)) and width <= 4 and any(row[0].islower() for row in coded)


def _kind(file: TextFile) -> str | None:
    lines = [line for line in file.head[:500] if line.strip()]
    if not lines:
        return None
    for kind, opening in _OPENINGS.items():
        if opening.match(lines[0]):
            return kind
    if sum(len(_INLINE_TAG.findall(line)) for line in lines) > sum(len(line.split()) for line in lines) / 2:
        return "words with inline tags"
    rows = [line for line in lines if not line.startswith("# ")] or lines
    return "a table, or columns without entity tags" if _is_table(file, rows) or _has_code_column(rows) else None


def refuse(file: TextFile) -> None:
    """Raises if the file has a structure that reading it as plain text would ignore."""
    if kind := _kind(file):
        raise file.error(
            f"looks like {kind}, which jaxshift does not read. Save it as CoNLL columns (a token and its tag a line), "
            "jaxshift's JSON lines or plain text; if it is plain text, pass --format=text."
        )
