"""CoNLL-style columns: a token a line, and a blank line after each sentence.

-DOCSTART-  O

Mara   B-PER
Quill  I-PER
left   O
"""

import itertools
import re
from collections.abc import Iterable, Iterator

from jaxshift.corpus.formats import column_layout
from jaxshift.corpus.formats.column_layout import QUOTED_CELL, Layout
from jaxshift.corpus.formats.column_lines import DOCUMENT_MARK
from jaxshift.corpus.formats.losses import noting_lost_fields, overlap_note
from jaxshift.corpus.options import ReadOptions
from jaxshift.corpus.sentence import Sentence, shared_word
from jaxshift.corpus.tag_reader import TagReader
from jaxshift.corpus.tags import spans_from_tags, tags_from_spans
from jaxshift.corpus.text_file import TextFile
from jaxshift.errors import InputError, plural, quote

_MOST_REMEMBERED = 200_000
_UNWRITABLE = re.compile(r"[\t\n\r\0]|^[ \ufeff]| $")


def _is_mark(line: str) -> bool:
    return DOCUMENT_MARK.match(line) is not None


def _document_marks(file: TextFile, top: int) -> str | None:
    """Returns what parts the file's documents: "marks", "gaps" (two blank lines), or None."""
    num_single = num_double = 0
    blanks = None  # Blank lines before the first row part nothing.
    for line in itertools.islice(file.lines(), top, None):
        if not line.strip():
            blanks = None if blanks is None else blanks + 1
            continue
        if line[0] in "-# " and _is_mark(line):
            return "marks"
        if blanks:
            num_single += blanks == 1
            num_double += blanks > 1
        blanks = 0
    # One stray gap, or gaps throughout, is just how the file was typed.
    return "gaps" if 2 <= num_double <= num_single else None


def _row(file: TextFile, layout: Layout, tags: TagReader, line: str, number: int) -> tuple[str, str]:
    """Returns a line's token and tag."""
    cells = layout.split(line)
    if len(cells) != layout.width:
        if len(cells) < layout.width:
            fix = "Add what is missing; the tag is O for a token outside every entity"
        else:
            fix = "Put one token on a line, and part the columns with tabs if tokens hold spaces"
        expected = plural(layout.width, "column")
        raise file.error(f"expected {expected} but found {len(cells)} in {quote(line)}. {fix}.", number)
    token = cells[layout.token]
    if layout.quoted and (cell := QUOTED_CELL.fullmatch(token)):
        file.note("Removed the quotation marks that a spreadsheet put around tokens.")
        token = cell[1].replace('""', '"')
    try:
        return shared_word(token), "O" if layout.tag is None else tags.tag(cells[layout.tag])
    except InputError as error:
        raise file.error(str(error), number) from None


def _blocks(
    file: TextFile, layout: Layout, tags: TagReader, marks: str | None
) -> Iterator[tuple[list[tuple[str, str]], bool, int]]:
    """Yields each sentence's rows, whether it starts a document, and its first line."""
    # Most lines repeat an earlier one, and a look-up is several times quicker than parsing.
    parsed: dict[str, tuple[str, str]] = {}
    rows: list[tuple[str, str]] = []
    starts_document, num_blanks = True, 0
    for number, line in itertools.islice(enumerate(file.lines(), 1), layout.top, None):
        if row := parsed.get(line):
            rows.append(row)
        elif (blank := not line.strip()) or _is_mark(line):
            if rows:
                yield rows, starts_document, number - len(rows)
                rows, starts_document, num_blanks = [], False, 0
            num_blanks += 1
            starts_document |= not blank or (marks == "gaps" and num_blanks > 1)
        elif line[0] == "#" and not rows and layout.is_comment(line):
            continue
        else:
            rows.append(_row(file, layout, tags, line, number))
            if len(parsed) < _MOST_REMEMBERED and line[0] != "#":
                parsed[line] = rows[-1]
    if rows:
        yield rows, starts_document, number + 1 - len(rows)


def read(file: TextFile, options: ReadOptions) -> Iterator[Sentence]:
    """Yields the sentences. Documents are numbered from 1, where the file marks them."""
    layout = column_layout.find(file, options)
    marks = _document_marks(file, layout.top)
    if marks == "gaps":
        file.note("Took two blank lines in a row as the end of a document.")
    file.count(
        "Skipped {} at the top as a title or header.", "line", sum(map(bool, map(str.strip, file.head[: layout.top])))
    )
    reader = TagReader(layout.sample, file, options)
    num_documents, document = 0, None
    for rows, starts_document, line in _blocks(file, layout, reader, marks):
        if marks and starts_document:
            num_documents += 1
            document = str(num_documents)
        tokens, tags = zip(*rows, strict=True)
        spans = None if layout.tag is None else spans_from_tags(tags, bare=bool(reader.bare))
        yield Sentence(tokens, spans, document, file=file.name, line=line)


def write(sentences: Iterable[Sentence], name: str, notes: list[str]) -> Iterator[str]:
    """Yields tokens and IOB2 tags parted by tabs, or tokens alone for an unlabelled corpus."""
    document, labelled, num_overlapping = None, None, 0
    for number, sentence in enumerate(noting_lost_fields(sentences, notes, kept=("spans", "document")), 1):
        place = f"Sentence {number} of {name or 'the corpus'}"
        if labelled is None:
            labelled = sentence.spans is not None
        elif labelled == (sentence.spans is None):
            mixture = "unlabelled among labelled" if labelled else "labelled among unlabelled"
            raise InputError(f"{place} is {mixture} ones, which columns cannot show. Write .jsonl.")
        for cell in (*sentence.tokens, *(span.label for span in sentence.spans or ())):
            if _UNWRITABLE.search(cell) or _is_mark(cell) or not (labelled or cell.split() == [cell]):
                raise InputError(f"{place} holds {quote(cell)}, which would not read back from columns. Write .jsonl.")
        if sentence.document != document:
            document = sentence.document
            yield "-DOCSTART-\tO\n\n" if labelled else "-DOCSTART-\n\n"
        if sentence.spans is None:
            yield "\n".join(sentence.tokens) + "\n\n"
            continue
        tags, num_left_out = tags_from_spans(sentence.spans, len(sentence.tokens))
        num_overlapping += num_left_out
        yield "".join(f"{token}\t{tag}\n" for token, tag in zip(sentence.tokens, tags, strict=True)) + "\n"
    notes += overlap_note(num_overlapping)
