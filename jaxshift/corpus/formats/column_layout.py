"""Works out which column of a CoNLL-style file holds the tokens, and which the tags."""

import collections
import dataclasses
import re
from collections.abc import Sequence

from jaxshift.corpus.options import ReadOptions
from jaxshift.corpus.tags import OUTSIDE, is_prefixed
from jaxshift.corpus.text_file import TextFile

# A token may itself start with #, so a comment needs more than that to be one.
DOCUMENT_MARK = re.compile(r"\s*-DOCSTART-|#\s*newdoc\b|#\s*(begin|end) document", re.IGNORECASE)
_COMMENT = re.compile(r"#\s*[\w.\-]+\s*[=:](\s|$)|# [^\t]*[^\s]+ [^\t]*$")
_HEADER_CELL = re.compile(r"(?i)(ner|ne|bio|iob2?|entity)?[ _\-]?(tags?|labels?|ner|entity|type)")
_PHRASE_CHUNKS = frozenset({"NP", "VP", "PP"})
_FEWEST_ROWS = 4
_SPACES = re.compile(r"[ \t]+")


@dataclasses.dataclass(frozen=True)
class Layout:
    """The shape of a file's rows, with columns counted from 0.

    Attributes:
        tabs: Whether tabs part the columns, so that a token may hold spaces or be empty.
        width: The number of columns.
        token: The token column.
        tag: The tag column; None if the file is unlabelled.
        bare: Whether the tags are plain type names; None if the first lines hold no entity to tell by.
    """

    tabs: bool
    width: int
    token: int = 0
    tag: int | None = None
    bare: bool | None = None

    def split(self, line: str) -> list[str]:
        """Returns a row's cells. A row typed with spaces among rows with tabs reads like them."""
        cells = _cells(line, self.tabs)
        if len(cells) != self.width and len(loose := _cells(line, False)) == self.width:
            return loose
        return cells

    def allows(self, tag: str) -> bool:
        """Returns whether a tag other than O is written like the file's others."""
        return bool(tag) and (self.bare is not False or is_prefixed(tag))

    def is_header(self, line: str) -> bool:
        cells = self.split(line)
        return self.tag is not None and len(cells) == self.width and bool(_HEADER_CELL.fullmatch(cells[self.tag]))

    def is_comment(self, line: str) -> bool:
        """Returns whether a line that starts with # is a remark, not the row of a hashtag."""
        cells = self.split(line)
        if len(cells) != self.width:
            return bool(_COMMENT.match(line)) or self.token > 0
        if self.tag is None or (self.tabs and "\t" in line):
            return False
        return line.startswith("# ") and not (self.bare or _is_tag(cells[self.tag]))


def _cells(line: str, tabs: bool) -> list[str]:
    if tabs:
        return [cell.strip(" ") for cell in line.rstrip(" \t").split("\t")]
    return _SPACES.split(line.strip(" \t"))


def _is_tag(value: str) -> bool:
    return value in OUTSIDE or is_prefixed(value)


def _sample(file: TextFile) -> tuple[Layout, list[list[str]], int]:
    """Returns the commonest shape of the first rows, the rows of that shape, and how many rows there were."""
    lines = [line for line in file.head if line.strip() and not DOCUMENT_MARK.match(line)]
    lines = [line for line in lines if not line.startswith("#")] or lines
    tabs = 2 * sum("\t" in line.rstrip() for line in lines) > len(lines)
    rows = [_cells(line, tabs) for line in lines]
    widths = collections.Counter(map(len, rows))
    layout = Layout(tabs, max(widths, key=lambda width: (widths[width], width), default=1))
    rows = [
        cells if len(cells) == layout.width else layout.split(line) for line, cells in zip(lines, rows, strict=True)
    ]
    return layout, [cells for cells in rows if len(cells) == layout.width], len(lines)


def _holds_tags(values: Sequence[str]) -> bool:
    if sum(map(_is_tag, values)) > len(values) / 2:
        return True
    # Bare types: a few names, among which O is common.
    others = set(values) - OUTSIDE
    num_outside = sum(value in OUTSIDE for value in values)
    return num_outside >= len(values) / 10 > 0 and len(others) <= 200 and all(name[:1].isalpha() for name in others)


def _tag_columns(rows: list[list[str]], width: int) -> list[int]:
    columns = {index: [row[index] for row in rows] for index in range(1, width)}
    candidates = [index for index, values in columns.items() if _holds_tags(values)]
    if not candidates and width == 2 and 2 * sum(_is_tag(row[0]) for row in rows) > len(rows) > 1:
        return [0]  # The tag comes first, as in the MIT movie and restaurant corpora.
    # CoNLL-2003 has a column of phrase chunks that looks just like tags.
    chunks = {index for index in candidates if _PHRASE_CHUNKS & {value[2:].upper() for value in columns[index]}}
    candidates = [index for index in candidates if index not in chunks] or candidates
    return [index for index in candidates if set(columns[index]) - OUTSIDE] or candidates[-1:]


def _counts_up(values: Sequence[str]) -> bool:
    return len(values) > 1 and values[0] in ("0", "1") and sum(map(str.isdigit, values)) >= 0.9 * len(values)


def matches(file: TextFile, options: ReadOptions) -> bool:
    """Returns whether the file has a token a line, with tags or without."""
    layout, rows, num_lines = _sample(file)
    if not rows:
        return any(map(DOCUMENT_MARK.match, file.head))
    if layout.width > 1:
        # A line or two of prose may happen to end in something like a tag.
        if not layout.tabs and len(rows) < _FEWEST_ROWS and any(cell.islower() for row in rows for cell in row[1:-1]):
            return False
        named = options.tag_column is not None and layout.tabs
        return len(rows) > num_lines / 2 and (named or bool(_tag_columns(rows, layout.width)))
    if any(_is_tag(cells[-1]) for line in file.head if len(cells := line.split()) == 2 and cells[-1] != "o"):
        return True  # Most rows have lost their tags, and the reader will say where.
    # Tokens alone. The length keeps out sentences of scripts without spaces, and commas keep out tables.
    has_breaks = any(not line.strip() for line in file.head)
    plain = sum(len(row[0]) <= 12 and not re.search(r"\w[,;。]|[,;]\w", row[0]) for row in rows)
    return len(rows) == num_lines and (file.path.suffix == ".conll" or (has_breaks and plain >= 0.7 * num_lines))


def find(file: TextFile, options: ReadOptions) -> Layout:
    """Returns the file's layout, or says which flag would settle it."""
    layout, rows, _ = _sample(file)
    if layout.width == 1:
        if 2 * sum(_is_tag(row[0]) for row in rows) > len(rows) > _FEWEST_ROWS:
            raise file.error("holds tags but no tokens. Put each token on its tag's line, before it.")
        tagged = any(len(cells := line.split()) == 2 and _is_tag(cells[1]) for line in file.head)
        return Layout(False, 2, 0, 1) if tagged else dataclasses.replace(layout, tabs=True)
    if options.tag_column is None:
        candidates = _tag_columns(rows, layout.width)
        if len(candidates) != 1:
            found = " and ".join(str(index + 1) for index in candidates)
            cause = f"columns {found} all look like entity tags" if found else "no column looks like entity tags"
            raise file.error(f"{cause}. Name the right one with --tag_column, counting from 1.")
        tag = candidates[0]
    elif 1 <= options.tag_column <= layout.width:
        tag = options.tag_column - 1
    else:
        raise file.error(f"has {layout.width} columns, so --tag_column must be from 1 to {layout.width}.")
    # The first row may be a header.
    numbered = tag > 1 and any(_counts_up([row[0] for row in rows[start:]]) for start in (0, 1))
    token = int(numbered or tag == 0)
    inside = [row[tag] for row in rows if row[tag] not in OUTSIDE]
    bare = 2 * sum(map(is_prefixed, inside)) < len(inside) if inside else None
    return dataclasses.replace(layout, token=token, tag=tag, bare=bare)
