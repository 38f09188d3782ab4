"""The kinds of line in a CoNLL-style file: rows, document marks, and the titles and header above them."""

import re

from jaxshift.corpus.containers import names
from jaxshift.corpus.tags import are_bare, is_tag
from jaxshift.corpus.text_file import TextFile

# A token may itself start with #, so a comment needs more than that to be one.
DOCUMENT_MARK = re.compile(r"\s*-DOCSTART-|#\s*newdoc(\s+id\b|\s*$)|#\s*(begin|end) document", re.IGNORECASE)
_HEADER_CELL = re.compile(r"(?i)(ner|ne|bio|iob2?|entity)?[ _\-]?(tags?|labels?|ner|entity|type)")
_SPACES = re.compile(r"[ \t]+")
_MOST_TITLE_LINES = 10


def cells_of(line: str, tabs: bool) -> list[str]:
    if tabs:
        return [cell.strip(" ") for cell in line.rstrip(" \t").split("\t")]
    return _SPACES.split(line.strip(" \t"))


def _is_header(line: str) -> bool:
    cells = line.split("\t") if "\t" in line.strip() else line.split()
    known = [cell for cell in cells if names.plain_name(cell) in names.KNOWN or _HEADER_CELL.fullmatch(cell.strip())]
    has_tag_title = any(names.plain_name(cell) in names.TAG or _HEADER_CELL.fullmatch(cell.strip()) for cell in known)
    return len(cells) > 1 and has_tag_title and not _has_tag(line) and (len(known) > 1 or len(cells) == 2)


def _has_tag(line: str) -> bool:
    return any(map(is_tag, [*line.split()[1:], *map(str.strip, line.split("\t")[1:])]))


def top_lines(file: TextFile) -> tuple[int, list[str]]:
    """Returns the number of lines that are titles or the header, and the header's names.

    A row that lost its tag must not pass for a title, so that has several words, or a header below it.
    """
    lines = file.head[:_MOST_TITLE_LINES]
    first = next((at for at, line in enumerate(lines) if _has_tag(line)), len(lines))
    for at in range(first):
        if _is_header(lines[at]):
            return at + 1, cells_of(lines[at], "\t" in lines[at].strip())
    if first == len(lines) or any(line.startswith("#") or DOCUMENT_MARK.match(line) for line in lines[:first]):
        return 0, []
    width = len(lines[first].split())
    sizes = [len(line.split()) for line in lines[:first]]
    # Bare types look like any word, so lines as wide as the rows may be rows.
    is_bare = are_bare(line.split()[-1] for line in file.head[first:200] if len(line.split()) == width) is not False
    titles = [
        (size > max(width, 2) and "\t" not in line.strip()) or (size > 1 and not is_bare and not all(sizes[at:]))
        for at, (line, size) in enumerate(zip(lines, sizes, strict=False))
    ]
    return max((at + 1 for at, is_title in enumerate(titles) if is_title), default=0), []
