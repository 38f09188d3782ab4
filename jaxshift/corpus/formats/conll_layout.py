"""Finds the layout of a CoNLL-style file: its titles and header, and the columns of tokens and tags."""

import collections
import dataclasses
import logging
import re

from jaxshift.corpus import token_markup
from jaxshift.corpus.containers import roles
from jaxshift.corpus.containers.rows import find_column, is_prose
from jaxshift.corpus.options import ReadOptions
from jaxshift.corpus.origin import locating_errors
from jaxshift.corpus.tags import BLANKS, are_bare, is_tag, parse_tag, shows_prefixes, spelt_outside
from jaxshift.corpus.text_file import TextFile, once_per_file

# A token may itself start with #, so a comment needs more than that to be one.
DOCUMENT_MARKER = re.compile(
    r"\s*-DOCSTART-|#\s*newdoc(\s+id\b|\s*$)|#\s*(begin|end) document|###[a-z]+:\d+\s*$"
    r"|#\s*(\w+:)?(?P<id>doc(ument)?[_ ]?id\s*[=:])",
    re.IGNORECASE,
)
_HEADER_CELL = re.compile(r"(?i)(ner|ne|bio|iob2?|entity)?[ _\-]?(tags?|labels?|ner|entity|type)")
_SPACES = re.compile(r"[ \t]+")
_MAX_TITLE_LINES = 10
# Unlike the row of a hashtag that lost its tag, these have a space after the sign, or a key.
_COMMENT = re.compile(r"#+\s+\S|#[\w.\-]+\s*[=:](\s|$)|#[\w.\-]+=|#[#=*\-]{3}")
_END_OF_SENTENCE = "EndOfSentence"
_TITLE = re.compile(r"[^\W\d_][\w \-]*[^\W\d_]")
_ATTACHED_TAG = re.compile(r"[,;|/](O|[BI]-\S+)$")
_ATTACHED_PUNCTUATION = re.compile(r"\w[,;!?。！？]|[,;]\w")
_EXTENSIONS = (".conll", ".conllu", ".iob", ".iob2", ".bio")
QUOTED_CELL = re.compile(r'"((?:[^"]|"")+)"')
_MIN_ROWS = 4
MAX_UNBROKEN_ROWS = 300
ONLY_TAGS = "holds tags but no tokens. Give a folder or a glob that has the file of their words too, line for line."
_logger = logging.getLogger(__name__)


def cells_of(line: str, tabs: bool) -> list[str]:
    if tabs:
        return [cell.strip(" ") for cell in line.rstrip(" \t").split("\t")]
    return _SPACES.split(line.strip(" \t"))


def _is_header(line: str) -> bool:
    cells = line.split("\t") if "\t" in line.strip() else line.split()
    known = [
        cell for cell in cells if roles.normalize_name(cell) in roles.KNOWN or _HEADER_CELL.fullmatch(cell.strip())
    ]
    has_tag_title = any(
        roles.normalize_name(cell) in roles.TAG or _HEADER_CELL.fullmatch(cell.strip()) for cell in known
    )
    return len(cells) > 1 and has_tag_title and not _has_tag(line) and (len(known) > 1 or len(cells) == 2)


def _has_tag(line: str) -> bool:
    return any(map(is_tag, [*line.split()[1:], *map(str.strip, line.split("\t")[1:])]))


def _heads_tags(line: str, below: list[str]) -> bool:
    """Returns whether a first line has a name, in any language, where each row below has a tag with a prefix."""
    tabs = "\t" in line.strip()
    if not tabs and any("\t" in row.strip() for row in below):
        return False
    cells, rows = cells_of(line, tabs), [cells_of(row, tabs) for row in below if row.strip() and row[0] != "#"]
    columns = {at: [row[at] for row in rows if at < len(row)] for at in range(1, len(cells))}
    tags = {at: column for at, column in columns.items() if roles.mostly_tags(column) and shows_prefixes(column)}
    types = {(parse_tag(tag, False)[1] or "").casefold() for column in tags.values() for tag in column}
    are_titles = all(_TITLE.fullmatch(cells[at]) and cells[at].casefold() not in types for at in tags)
    is_named = bool(roles.among(cells, roles.WORD)) or not any(cells[at].isupper() for at in tags)
    is_as_wide = 2 * sum(len(row) == len(cells) or (tabs and len(row) < len(cells)) for row in rows) > len(rows)
    return bool(tags) and are_titles and is_named and is_as_wide


@once_per_file
def top_lines(file: TextFile) -> tuple[int, list[str]]:
    """Returns the number of lines that are titles or the header, and the header's names.

    A row that lost its tag must not pass for a title, so that has several words, or a header below it.
    """
    lines = file.head[:_MAX_TITLE_LINES]
    first = next((at for at, line in enumerate(lines) if _has_tag(line)), len(lines))
    for at in range(first):
        if lines[at].startswith("#") and lines[at][1:2] != "\t":
            continue
        if _is_header(lines[at]) or (at == 0 and _heads_tags(lines[0], file.head[1:200])):
            return at + 1, cells_of(lines[at], "\t" in lines[at].strip())
    if first == len(lines) or any(line.startswith("#") or DOCUMENT_MARKER.match(line) for line in lines[:first]):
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


@dataclasses.dataclass(frozen=True)
class Layout:
    """The shape of a file's rows, with columns counted from 0.

    Attributes:
        tabs: Whether tabs separate the columns, so that a token may hold spaces or be empty.
        width: The number of columns.
        token: The token column.
        tag: The tag column; None if the file is unlabelled.
        bare: Whether the tags are plain type names; None if the first lines hold no entity to decide by.
        top: How many lines of titles and header stand above the first row.
        quoted: Whether a spreadsheet put quotation marks around some tokens.
        sample: The first rows' tags.
        markup: What is to be removed from each token.
        marks_ends: Whether rows say where their sentence ends, as HIPE's do.
    """

    tabs: bool
    width: int
    token: int = 0
    tag: int | None = None
    bare: bool | None = None
    top: int = 0
    quoted: bool = False
    sample: tuple[str, ...] = ()
    markup: re.Pattern[str] | None = None
    marks_ends: bool = False

    def split(self, line: str) -> list[str]:
        """Returns a row's cells. A row typed with spaces among rows with tabs reads like them."""
        cells = cells_of(line, self.tabs)
        if len(cells) == self.width:
            return cells
        if self.tabs and len(cells) < self.width <= line.count("\t") + 1:
            return cells + [""] * (self.width - len(cells))
        return loose if len(loose := cells_of(line, False)) == self.width else cells

    def mended(self, line: str) -> tuple[list[str], str] | None:
        """Returns the cells of a row that spaces cut wrongly, and a note; None if it is just faulty."""
        cells = cells_of(line, False)
        if self.tabs or self.tag is None:
            return None
        if len(cells) == self.width - 1 and self.token == 0 and line[0] in " \t" and is_tag(cells[self.tag - 1]):
            return ["", *cells], "Kept tokens that are only white space, as empty ones."
        tag, *others = cells[self.tag :] or [""]
        is_last = self.tag == self.width - 1 and "\t" not in line
        if is_last and others and tag[1:2] == "-" and is_tag(tag) and not any(map(is_tag, others)):
            return [
                *cells[: self.tag],
                " ".join([tag, *others]),
            ], "Took the words after a tag as part of its type's name."
        return None

    def is_comment(self, line: str) -> bool:
        """Returns whether a line that starts with # is a comment, not the row of a hashtag."""
        cells = self.split(line)
        if len(cells) != self.width:
            return (bool(_COMMENT.match(line)) and not self.mended(line)) or self.token > 0
        if self.tag is None:
            return False
        token, tag = cells[self.token], cells[self.tag]
        if self.tabs and "\t" in line:
            return not is_tag(tag) and (" " in token or (" " in tag and not self.bare))
        return bool(re.match("#+ ", line)) and not (is_tag(tag) or (self.bare and not self.tabs))

    def ends_sentence(self, line: str) -> bool:
        return _END_OF_SENTENCE in line.partition("\t")[2]


@once_per_file
def _sample(file: TextFile) -> tuple[Layout, list[list[str]], int]:
    """Returns the commonest shape of the first rows, the rows of that shape, and how many rows there were."""
    lines = [line for line in file.head[top_lines(file)[0] :] if line.strip() and not DOCUMENT_MARKER.match(line)]
    lines = [line for line in lines if not line.startswith("#")] or lines
    tabs = 2 * sum("\t" in line.rstrip() for line in lines) > len(lines)
    distinct = {line: cells_of(line, tabs) for line in set(lines)}
    rows = [distinct[line] for line in lines]
    widths = collections.Counter(map(len, rows))
    width = max(widths, key=lambda width: (widths[width], width), default=1)
    if tabs and len(widths) > 1:
        # Rows with as many tabs are as wide, though their last cells may be empty.
        num_tabs = collections.Counter(line.count("\t") for line in lines).most_common(1)[0][0]
        width = max(width, *(len(cells) for line, cells in distinct.items() if line.count("\t") == num_tabs))
    layout = Layout(tabs, width)
    rows = [
        cells if len(cells) == layout.width else layout.split(line) for line, cells in zip(lines, rows, strict=True)
    ]
    return layout, [cells for cells in rows if len(cells) == layout.width], len(lines)


def _lost_their_tags(file: TextFile) -> bool:
    """Returns whether lines of one word come with lines of a word and its tag, and no others."""
    rows = [cells for line in file.head if (cells := line.split()) and not DOCUMENT_MARKER.match(line)]
    return all(len(row) <= 2 for row in rows) and any(
        row[1:] and row[1][0].isupper() and is_tag(row[1]) for row in rows
    )


def _are_tokens(file: TextFile, tokens: list[str]) -> bool:
    """The length keeps out sentences of scripts without spaces, and punctuation keeps out tables and short messages."""
    plain = sum(len(token) <= 14 and not _ATTACHED_PUNCTUATION.search(token) for token in tokens)
    return len(tokens) >= _MIN_ROWS and plain >= 0.85 * len(tokens) and not all(map(str.strip, file.head))


def _is_delimited(layout: Layout, rows: list[list[str]]) -> bool:
    """Returns whether the rows are those of a table with a space after each comma: `Oslo, B-LOC`."""
    if layout.tabs or layout.width < 2:
        return False
    return any(sum(row[-2].endswith(separator) for row in rows) > 0.8 * len(rows) > 1 for separator in ",;|")


def matches(file: TextFile, options: ReadOptions) -> bool:
    """Returns whether the file has a token a line, with tags or without, or is named as if it had."""
    if file.is_named(*_EXTENSIONS) or not any(map(str.strip, file.head)):
        return True
    layout, rows, num_lines = _sample(file)
    if not rows:
        return not top_lines(file)[1]
    if layout.width == 1:
        return _lost_their_tags(file) or (len(rows) == num_lines and _are_tokens(file, [row[0] for row in rows]))
    # A line or two of prose may happen to end in something like a tag.
    if not layout.tabs and len(rows) < _MIN_ROWS and any(cell.islower() for row in rows for cell in row[1:-1]):
        return False
    columns = list(zip(*rows, strict=True))
    has_prose = any(is_prose(column[:50]) and not roles.repeats(column) for column in columns)
    if len(rows) <= num_lines / 2 or has_prose or _is_delimited(layout, rows):
        return False
    named = isinstance(options.tag_column, int) and layout.tabs
    has_ids = not all(map(str.strip, file.head)) and _are_tokens(file, list(columns[0])) and layout.width < 5
    return bool(named or _candidates(columns, ids=has_ids or bool(options.tag_names)))


def _candidates(columns: list[tuple[str, ...]], *, ids: bool) -> list[int]:
    if found := roles.tag_columns(columns):
        return found
    # Some files write _ or - for O.
    evened = [["O" if value in BLANKS else value for value in column] for column in columns]
    found = [at for at in roles.tag_columns(evened) if are_bare(evened[at]) is False]
    return found or (roles.id_columns(columns) if ids else [])


def is_table(file: TextFile, options: ReadOptions) -> bool:
    """Returns whether a column, and no blank line, shows where sentences end."""
    top, header = top_lines(file)
    if not header and not all(map(str.strip, file.head[top:])):
        return False
    layout, rows, _ = _sample(file)
    if not layout.tabs or layout.width < 3 or file.is_named(*_EXTENSIONS):
        return False
    first = [row[0] for row in rows]
    is_grouped = (roles.repeats(first) and len(set(first)) > 1) or first.count("1") > 1
    is_grouped |= options.sentence_column is not None or header[:1] == [""]
    return bool(roles.among(header, roles.SENTENCE)) or (is_grouped and all(map(str.strip, file.head[top:])))


def _one_column(file: TextFile, values: list[str]) -> Layout:
    if len(values) > _MIN_ROWS and roles.mostly_tags(values):
        raise file.error(ONLY_TAGS)
    if 2 * sum(bool(_ATTACHED_TAG.search(value)) for value in values) > len(values):
        raise file.error("joins tokens to their tags with punctuation. Separate them with a tab, or pass --format=csv.")
    return Layout(False, 2, 0, 1) if _lost_their_tags(file) else Layout(True, 1)


def _named_column(file: TextFile, options: ReadOptions, flag: str, width: int) -> int | None:
    if (wanted := getattr(options, flag)) is None:
        return None
    file.used.add(flag)
    if isinstance(wanted, str) and len(header := top_lines(file)[1]) >= width:
        with locating_errors(file.error):
            return header.index(find_column(wanted, header[:width], flag))
    if not (str(wanted).isdecimal() and 1 <= int(wanted) <= width):
        raise file.error(f"has {width} columns, so --{flag} must be from 1 to {width}.")
    return int(wanted) - 1


def _is_quoted(file: TextFile, tokens: tuple[str, ...]) -> bool:
    """Returns whether the file comes from a spreadsheet, which quotes the tokens that hold a comma or a quote."""
    marked = [token for token in tokens if '"' in token]
    are_cells = all(QUOTED_CELL.fullmatch(token) and re.search('[,;"]', token[1:-1]) for token in marked)
    return bool(marked) and are_cells and ("\r" in file.start or bool(top_lines(file)[1]))


def find(file: TextFile, options: ReadOptions) -> Layout:
    """Returns the file's layout, or says which flag would settle it."""
    layout, rows, _ = _sample(file)
    top, header = top_lines(file)
    if layout.width == 1:
        return dataclasses.replace(_one_column(file, [row[0] for row in rows]), top=top)
    if options.format is None and _is_delimited(layout, rows):
        raise file.error("joins tokens to their tags with punctuation. Pass --format=csv.")
    columns = list(zip(*rows, strict=True))
    candidates = _candidates(columns, ids=True)
    if (tag := _named_column(file, options, "tag_column", layout.width)) is None:
        if len(candidates) != 1:
            found = " and ".join(str(index + 1) for index in candidates)
            cause = f"columns {found} all look like entity tags" if found else "no column looks like entity tags"
            raise file.error(f"{cause}. Name the right one with --tag_column, counting from 1, or pass --format=text.")
        [tag] = candidates
    elif candidates and tag not in candidates:
        _logger.warning(
            "%s: --tag_column=%d was obeyed, but the tags look like column %d.", file.path, tag + 1, candidates[0] + 1
        )
    if (token := _named_column(file, options, "token_column", layout.width)) is None:
        named = roles.among(header, roles.WORD) if len(header) == layout.width else []
        token = header.index(named[0]) if named else roles.token_column(columns, tag)
    if layout.width > 2:
        file.note(f"Took tokens from column {token + 1} and tags from column {tag + 1}.")
    is_grouped = any(roles.repeats(column) and len(set(column)) > 1 for column in columns[:token])
    is_unbroken = all(map(str.strip, file.head[top:])) and not any(map(layout.ends_sentence, file.head))
    if options.format is None and is_unbroken and (is_grouped or len(rows) > MAX_UNBROKEN_ROWS):
        raise file.error("has no blank lines. Put one after each sentence; if it is one sentence, pass --format=conll.")
    quoted = layout.tabs and _is_quoted(file, columns[token])
    outside = {*BLANKS, spelt_outside(columns[tag])}
    bare = are_bare(value for value in columns[tag] if value not in outside)
    markup, marks_ends = token_markup.find(columns[token], file), any(map(layout.ends_sentence, file.head))
    if marks_ends:
        file.note(f"Ended a sentence at each {_END_OF_SENTENCE}.")
    return Layout(layout.tabs, layout.width, token, tag, bare, top, quoted, columns[tag], markup, marks_ends)
