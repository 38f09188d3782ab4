"""CoNLL-style columns: a token a line, and a blank line after each sentence.

-DOCSTART-  O

Mara   B-PER
Quill  I-PER
left   O
"""

import copy
import dataclasses
import functools
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence

from jaxshift.corpus import token_markup
from jaxshift.corpus.blocks import Block
from jaxshift.corpus.formats import conll_layout
from jaxshift.corpus.formats.conll_layout import DOCUMENT_MARKER, QUOTED_CELL, Layout
from jaxshift.corpus.options import ReadOptions
from jaxshift.corpus.origin import Origin, Output
from jaxshift.corpus.sentence import Sentence, shared_word
from jaxshift.corpus.tags import OVERLAP_NOTE, TagReader, spans_from_tags, tags_from_spans
from jaxshift.corpus.text_file import TextFile
from jaxshift.errors import InputError, plural, quote

SUFFIXES = (".conll", ".tsv", ".iob", ".bio")
# A sentence's first line, its number of rows, and its document.
_Extent = tuple[int, int, str | None]
_LINES_PER_BLOCK = 4096
# How a blank line or a document marker can start. U+3000 is the last white space in Unicode.
_SEPARATOR_STARTS = frozenset({"", "-", "#", *filter(str.isspace, map(chr, range(0x3001)))})
_UNWRITABLE = re.compile(r"[\t\n\r\0]|^[ \ufeff]| $")
# What any unwritable cell holds, so that one search clears nearly every sentence.
_SUSPECT = re.compile(r"[\s\0\ufeff#]|-(?i:DOCSTART)")


def _is_document_marker(line: str) -> bool:
    return DOCUMENT_MARKER.match(line) is not None


def _is_separator(line: str) -> bool:
    return not line.strip() or _is_document_marker(line)


def _document_separator(file: TextFile, top: int) -> str | None:
    """Returns what separates the file's documents: "markers", "gaps" (two blank lines), or None."""
    num_single = num_double = 0
    blanks = None  # Blank lines before the first row separate nothing.
    for line in itertools.islice(file.lines(), top, None):
        if not line.strip():
            blanks = None if blanks is None else blanks + 1
            continue
        if line[0] in "-# " and _is_document_marker(line):
            return "markers"
        if blanks:
            num_single += blanks == 1
            num_double += blanks > 1
        blanks = 0
    # One stray gap, or gaps throughout, is just how the file was typed.
    return "gaps" if 2 <= num_double <= num_single else None


def _row(origin: Origin, layout: Layout, tags: TagReader, line: str, number: int) -> tuple[str, str]:
    """Returns a line's token and tag."""
    cells = layout.split(line)
    if len(cells) != layout.width and (mended := layout.mended(line)):
        cells = mended[0]
        origin.note(mended[1])
    if len(cells) != layout.width:
        if len(cells) < layout.width:
            fix = "Add what is missing; the tag is O for a token outside every entity"
        else:
            fix = "Put one token on a line, and separate the columns with tabs if tokens hold spaces"
        expected = plural(layout.width, "column")
        raise origin.error(f"expected {expected} but found {len(cells)} in {quote(line)}. {fix}.", number)
    token = cells[layout.token]
    if layout.quoted and (cell := QUOTED_CELL.fullmatch(token)):
        origin.note("Removed the quotation marks that a spreadsheet put around tokens.")
        token = cell[1].replace('""', '"')
    try:
        return token, "O" if layout.tag is None else tags.tag(cells[layout.tag])
    except InputError as error:
        raise origin.error(str(error), number) from None


def _regular_rows(text: str, layout: Layout, reader: TagReader) -> tuple[list[str], list[str]] | None:
    """Returns all tokens and tags at once, or None if any row needs a closer look."""
    rows = rf"(?:\S++(?:[ \t]\S++){{{layout.width - 1}}}\n)*+"
    if layout.quoted or not re.fullmatch(rows, text):
        return None
    cells = text.split()
    tokens = cells[layout.token :: layout.width]
    if layout.tag is None:
        return tokens, []
    values = cells[layout.tag :: layout.width]
    try:
        tags = {value: reader.tag(value) for value in dict.fromkeys(values)}
    except InputError:
        return None
    return tokens, list(map(tags.__getitem__, values))


def _parse(
    text: str, extents: list[_Extent], layout: Layout, reader: TagReader, share_words: bool, origin: Origin
) -> Iterator[Sentence]:
    """Yields the sentences of a block, whose text is their rows and nothing else."""
    reader = reader.reporting_to(origin)
    columns = _regular_rows(text, layout, reader)
    if columns is None:
        lines = text.split("\n")[:-1]
        numbers = (line + row for line, num_rows, _ in extents for row in range(num_rows))
        # Most lines repeat an earlier one, and a look-up is several times quicker than parsing.
        parsed: dict[str, tuple[str, str]] = {}
        for line, number in zip(lines, numbers, strict=True):
            if line not in parsed:
                parsed[line] = _row(origin, layout, reader, line, number)
        columns = [parsed[line][0] for line in lines], [parsed[line][1] for line in lines]
    if layout.markup:
        columns = token_markup.removed(layout.markup, columns[0]), columns[1]
    tokens, tags, start = tuple(map(shared_word, columns[0]) if share_words else columns[0]), columns[1], 0
    for number, num_rows, document in extents:
        end = start + num_rows
        spans = None if layout.tag is None else spans_from_tags(tags[start:end], bare=bool(reader.bare))
        yield Sentence(tokens[start:end], spans, document, file=origin.name, line=number)
        start = end


def _runs_of_lines(file: TextFile, top: int) -> Iterator[tuple[int, list[str]]]:
    """Yields a few thousand lines at a time, after the first one's number. Each run ends between two sentences."""
    lines, number = itertools.islice(file.lines(), top, None), top + 1
    while run := list(itertools.islice(lines, _LINES_PER_BLOCK)):
        while not _is_separator(run[-1]):
            run.append(next(lines, ""))
        yield number, run
        number += len(run)


def _marked_sentences(lines: list[str], start: int, end: int, layout: Layout) -> Iterator[tuple[int, list[str]]]:
    """Yields the start and the rows of each sentence, where rows mark their ends. Comments may stand among those."""
    rows: list[str] = []
    for at in range(start, end):
        start = start if rows else at
        if not (lines[at][0] == "#" and layout.is_comment(lines[at])):
            rows.append(lines[at])
        if rows and (layout.ends_sentence(lines[at]) or at == end - 1):
            yield start, rows
            rows = []


def blocks(file: TextFile, options: ReadOptions, *, independent: bool = True) -> Iterator[Block]:
    """Finds the sentences and documents, and leaves their rows to be parsed.

    `independent` blocks give the same in any order and process: none learns a type's spelling from another.
    They are not kept for long, so they spend no time on sharing equal words.
    """
    layout = conll_layout.find(file, options)
    separator = _document_separator(file, layout.top)
    if separator == "gaps":
        file.note("Took two blank lines in a row as the end of a document.")
    num_titles = sum(bool(line.strip()) for line in file.head[: layout.top])
    file.count("Skipped {} at the top as a title or header.", "line", num_titles)
    reader = TagReader(layout.sample, file, options).reporting_to(Origin(file.name))
    layout = dataclasses.replace(layout, sample=())
    num_documents, document, starts_document, num_separators = 0, None, True, 0
    last_id = None
    for number, lines in _runs_of_lines(file, layout.top):
        rows, extents, start = [], [], 0
        for end in [at for at, line in enumerate(lines) if line[:1] in _SEPARATOR_STARTS and _is_separator(line)]:
            while start < end and lines[start][0] == "#" and layout.is_comment(lines[start]):
                start += 1
            if start < end:
                if separator and starts_document:
                    num_documents += 1
                    document = str(num_documents)
                found = (
                    _marked_sentences(lines, start, end, layout) if layout.marks_ends else [(start, lines[start:end])]
                )
                for first, own in found:
                    rows += own
                    extents.append((number + first, len(own), document))
                starts_document, num_separators = False, 0
            num_separators += 1
            if marker := lines[end] and DOCUMENT_MARKER.match(lines[end]):
                # An id may be repeated before each sentence of its document.
                starts_document |= not marker["id"] or lines[end] != last_id
                last_id = lines[end]
            starts_document |= separator == "gaps" and num_separators > 1
            start = end + 1
        if rows:
            own_reader = copy.deepcopy(reader) if independent else reader
            yield Block(
                functools.partial(_parse, "\n".join(rows) + "\n", extents, layout, own_reader, not independent),
                len(rows),
                file.name,
            )


def read(file: TextFile, options: ReadOptions) -> Iterator[Sentence]:
    """Yields the sentences. Documents are numbered from 1, where the file marks them."""
    for block in blocks(file, options, independent=False):
        yield from block.parse(file)


def _unwritable_cell(cells: Sequence[str], labelled: bool) -> str | None:
    """Returns the first token or type that would not read back."""
    if all(cells) and not _SUSPECT.search("".join(cells)):
        return None
    for cell in cells:
        if _UNWRITABLE.search(cell) or _is_document_marker(cell) or not (labelled or cell.split() == [cell]):
            return cell
    return None


def write(sentences: Iterable[Sentence], output: Output) -> Iterator[str]:
    """Yields tokens and IOB2 tags separated by tabs, or tokens alone for an unlabelled corpus."""
    labelled, document = None, output.last_document
    for number, sentence in enumerate(output.keeping(sentences, "spans", "document"), output.num_before + 1):
        place = f"Sentence {number} of {output.name or 'the corpus'}"
        if labelled is None:
            labelled = sentence.spans is not None
        elif labelled == (sentence.spans is None):
            mixture = "unlabelled among labelled" if labelled else "labelled among unlabelled"
            raise InputError(f"{place} is {mixture} ones, which columns cannot show. Write .jsonl.")
        cell = _unwritable_cell([*sentence.tokens, *(span.label for span in sentence.spans or ())], labelled)
        if cell is not None:
            raise InputError(f"{place} holds {quote(cell)}, which would not read back from columns. Write .jsonl.")
        if sentence.document != document:
            document = sentence.document
            yield "-DOCSTART-\tO\n\n" if labelled else "-DOCSTART-\n\n"
        if sentence.spans is None:
            yield "\n".join(sentence.tokens) + "\n\n"
            continue
        tags, num_left_out = tags_from_spans(sentence.spans, len(sentence.tokens))
        output.count(OVERLAP_NOTE, "entity", num_left_out)
        yield "".join([f"{token}\t{tag}\n" for token, tag in zip(sentence.tokens, tags, strict=True)]) + "\n"
