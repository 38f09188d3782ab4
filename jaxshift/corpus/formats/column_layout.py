"""Works out which column of a CoNLL-style file holds the tokens, and which the tags."""

import collections
import dataclasses
import logging
import re

from jaxshift.corpus.formats import column_roles
from jaxshift.corpus.options import ReadOptions
from jaxshift.corpus.tags import are_bare, is_tag
from jaxshift.corpus.text_file import TextFile

# A token may itself start with #, so a comment needs more than that to be one.
DOCUMENT_MARK = re.compile(r"\s*-DOCSTART-|#\s*newdoc(\s+id\b|\s*$)|#\s*(begin|end) document", re.IGNORECASE)
_COMMENT = re.compile(r"#\s*[\w.\-]+\s*[=:](\s|$)|# [^\t]*[^\s]+ [^\t]*$")
_HEADER_CELL = re.compile(r"(?i)(ner|ne|bio|iob2?|entity)?[ _\-]?(tags?|labels?|ner|entity|type)")
_ATTACHED_TAG = re.compile(r"[,;|/](O|[BI]-\S+)$")
_ATTACHED_PUNCTUATION = re.compile(r"\w[,;!?。！？]|[,;]\w")
_SPACES = re.compile(r"[ \t]+")
_EXTENSIONS = (".conll", ".conllu", ".iob", ".iob2", ".bio")
_FEWEST_ROWS = 4
_MOST_UNBROKEN_ROWS = 300
_logger = logging.getLogger(__name__)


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
        return bool(tag) and (self.bare is not False or is_tag(tag))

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
        return line.startswith("# ") and not (is_tag(cells[self.tag]) or (self.bare and not self.tabs))


def _cells(line: str, tabs: bool) -> list[str]:
    if tabs:
        return [cell.strip(" ") for cell in line.rstrip(" \t").split("\t")]
    return _SPACES.split(line.strip(" \t"))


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


def _lost_their_tags(file: TextFile) -> bool:
    """Returns whether lines of one word come with lines of a word and its tag, and no others."""
    rows = [cells for line in file.head if (cells := line.split()) and not DOCUMENT_MARK.match(line)]
    return all(len(row) <= 2 for row in rows) and any(
        row[1:] and row[1][0].isupper() and is_tag(row[1]) for row in rows
    )


def _are_tokens(file: TextFile, tokens: list[str]) -> bool:
    """The length keeps out sentences of scripts without spaces, and punctuation keeps out tables and short messages."""
    plain = sum(len(token) <= 14 and not _ATTACHED_PUNCTUATION.search(token) for token in tokens)
    return len(tokens) >= _FEWEST_ROWS and plain >= 0.85 * len(tokens) and not all(map(str.strip, file.head))


def matches(file: TextFile, options: ReadOptions) -> bool:
    """Returns whether the file has a token a line, with tags or without, or is named as if it had."""
    layout, rows, num_lines = _sample(file)
    if not rows or file.is_named(*_EXTENSIONS):
        return True
    if layout.width == 1:
        return _lost_their_tags(file) or (len(rows) == num_lines and _are_tokens(file, [row[0] for row in rows]))
    # A line or two of prose may happen to end in something like a tag.
    if not layout.tabs and len(rows) < _FEWEST_ROWS and any(cell.islower() for row in rows for cell in row[1:-1]):
        return False
    named = options.tag_column is not None and layout.tabs
    return len(rows) > num_lines / 2 and (named or bool(column_roles.tag_columns(list(zip(*rows, strict=True)))))


def _one_column(file: TextFile, values: list[str]) -> Layout:
    if len(values) > _FEWEST_ROWS and column_roles.mostly_tags(values):
        raise file.error("holds tags but no tokens. Put each token on its tag's line, before it.")
    if 2 * sum(bool(_ATTACHED_TAG.search(value)) for value in values) > len(values):
        raise file.error("joins tokens to their tags with punctuation. Part them with a tab or a space.")
    return Layout(False, 2, 0, 1) if _lost_their_tags(file) else Layout(True, 1)


def _named_column(file: TextFile, flag: str, number: int | None, width: int) -> int | None:
    if number is not None and not 1 <= number <= width:
        raise file.error(f"has {width} columns, so --{flag} must be from 1 to {width}.")
    return None if number is None else number - 1


def find(file: TextFile, options: ReadOptions) -> Layout:
    """Returns the file's layout, or says which flag would settle it."""
    layout, rows, _ = _sample(file)
    if layout.width == 1:
        return _one_column(file, [row[0] for row in rows])
    columns = list(zip(*rows, strict=True))
    candidates = column_roles.tag_columns(columns)
    if (tag := _named_column(file, "tag_column", options.tag_column, layout.width)) is None:
        if len(candidates) != 1:
            found = " and ".join(str(index + 1) for index in candidates)
            cause = f"columns {found} all look like entity tags" if found else "no column looks like entity tags"
            raise file.error(f"{cause}. Name the right one with --tag_column, counting from 1, or pass --format=text.")
        [tag] = candidates
    elif candidates and tag not in candidates:
        _logger.warning(
            "%s: --tag_column=%d was obeyed, but the tags look like column %d.", file.path, tag + 1, candidates[0] + 1
        )
    if (token := _named_column(file, "token_column", options.token_column, layout.width)) is None:
        token = column_roles.token_column(columns, tag)
    if layout.width > 2:
        file.note(f"Took tokens from column {token + 1} and tags from column {tag + 1}.")
    has_sentence_ids = any(column_roles.repeats(column) and len(set(column)) > 1 for column in columns[:token])
    if (
        options.format is None
        and all(map(str.strip, file.head))
        and (has_sentence_ids or len(rows) > _MOST_UNBROKEN_ROWS)
    ):
        raise file.error("has no blank lines. Put one after each sentence; if it is one sentence, pass --format=conll.")
    return dataclasses.replace(layout, token=token, tag=tag, bare=are_bare(columns[tag]))
