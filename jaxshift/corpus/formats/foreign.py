"""Recognises structured files that no reader understands. Read as prose, they would give a wrong answer silently."""

import collections
import re

from jaxshift.corpus.tags import is_tag
from jaxshift.corpus.text_file import TextFile

# How each starts, and what to do about it.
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


def _has_code_column(lines: list[str]) -> bool:
    """Returns whether lines are a word followed by codes such as parts of speech, parted by spaces."""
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


def opens_foreign(file: TextFile) -> bool:
    """A file of columns may start with any token, so it is foreign only if that has no tag beside it."""
    first = next(filter(None, map(str.split, file.head[:20])), [""])
    return _opening(file) is not None and not is_tag(first[-1]) and not file.is_named(".conll")


def _kind(file: TextFile) -> tuple[str, str] | None:
    lines = [line for line in file.head[:500] if line.strip()]
    if not lines:
        return None
    if found := _opening(file):
        return found
    has_tags = sum(len(_INLINE_TAG.findall(line)) for line in lines) > sum(len(line.split()) for line in lines) / 2
    if has_tags or 4 * sum(bool(_INLINE_MARKUP.search(line)) for line in lines) > len(lines):
        return "words with inline tags", _COLUMNS
    rows = [line for line in lines if not line.startswith("# ")] or lines
    return ("columns without entity tags", _COLUMNS) if _has_code_column(rows) else None


def refuse_binary(file: TextFile) -> None:
    """Raises for the binary files whose fix is known."""
    if file.magic.startswith(_OLD_WORKBOOK):
        raise file.error("is an old or password-protected Office file. Save it as .xlsx or CSV, without a password.")
    if file.is_named(".spacy"):
        raise file.error("is spaCy's binary format. Write each Doc.to_json() on a line of a file instead.")


def refuse(file: TextFile) -> None:
    """Raises if the file has a structure that reading it as plain text would ignore."""
    if found := _kind(file):
        kind, fix = found
        raise file.error(f"looks like {kind}, which jaxshift does not read. {fix}; if it is prose, pass --format=text.")
