"""CoNLL-style columns: a token a line, and a blank line after each sentence.

-DOCSTART-  O

Mara   B-PER
Quill  I-PER
left   O
"""

import re
import sys
from collections.abc import Iterator

from jaxshift.corpus.corpus import Corpus
from jaxshift.corpus.formats import column_layout
from jaxshift.corpus.formats.column_layout import DOCUMENT_MARK, Layout
from jaxshift.corpus.formats.losses import note_lost_fields
from jaxshift.corpus.options import ReadOptions
from jaxshift.corpus.sentence import Sentence
from jaxshift.corpus.tags import OUTSIDE, is_prefixed, spans_from_tags, tags_from_spans
from jaxshift.corpus.text_file import TextFile
from jaxshift.errors import InputError, plural, quote

_HEADER_CELL = re.compile(r"(?i)(ner|ne|bio|iob2?|entity)?[ _\-]?(tags?|labels?|ner|entity|type)")
_UNWRITABLE = re.compile(r"[\t\n\r\0]|^ | $")


def _is_mark(line: str) -> bool:
    return ("#" in line or "-DOC" in line) and DOCUMENT_MARK.match(line) is not None


def _document_marks(file: TextFile) -> str | None:
    """Returns what parts the file's documents: "marks", "gaps" (two blank lines), or None."""
    num_single = num_double = 0
    blanks = None  # Blank lines before the first row part nothing.
    for line in file.lines():
        if not line.strip():
            blanks = None if blanks is None else blanks + 1
            continue
        if _is_mark(line):
            return "marks"
        if blanks:
            num_single += blanks == 1
            num_double += blanks > 1
        blanks = 0
    # One stray gap, or gaps throughout, is just how the file was typed.
    return "gaps" if 2 <= num_double <= num_single else None


def _width_error(file: TextFile, layout: Layout, line: str, number: int) -> InputError:
    found = len(layout.split(line))
    if found < layout.width:
        fix = "Add what is missing; the tag is O for a token outside every entity"
    else:
        fix = "Put one token on a line, and part the columns with tabs if tokens hold spaces"
    return file.error(f"expected {plural(layout.width, 'column')} but found {found} in {quote(line)}. {fix}.", number)


def read(file: TextFile, options: ReadOptions) -> Iterator[Sentence]:
    """Yields the sentences. Documents are numbered from 1, where the file marks them."""
    layout = column_layout.find(file, options)
    marks = _document_marks(file)
    if marks == "gaps":
        file.note("Took two blank lines in a row as the end of a document.")
    tokens: list[str] = []
    tags: list[str] = []
    known_tags = set(OUTSIDE)
    num_documents, document, blanks, first_row = 0, None, 0, True

    def finished() -> Sentence:
        spans = None if layout.tag is None else spans_from_tags(tags, bare=bool(layout.bare))
        sentence = Sentence(tuple(tokens), spans, document)
        tokens.clear()
        tags.clear()
        return sentence

    for number, line in enumerate(file.lines(), 1):
        if (blank := not line.strip()) or _is_mark(line):
            if tokens:
                yield finished()
            blanks += 1
            if not blank or (marks == "gaps" and blanks > 1):
                document = None
            continue
        if line[0] == "#" and not tokens and layout.is_comment(line):
            continue
        cells = layout.split(line)
        if len(cells) != layout.width:
            raise _width_error(file, layout, line, number)
        if layout.tag is not None:
            tag = cells[layout.tag]
            if tag not in known_tags:
                if first_row and _HEADER_CELL.fullmatch(tag):
                    file.note(f"Skipped line {number}, a header row.")
                    first_row = False
                    continue
                if not tag or (layout.bare is False and not is_prefixed(tag)):
                    raise file.error(f"{quote(tag)} is not a tag like the others. Write O, B-TYPE or I-TYPE.", number)
                known_tags.add(tag)
            tags.append(tag)
        if marks and document is None:
            num_documents += 1
            document = str(num_documents)
        tokens.append(sys.intern(cells[layout.token]))
        blanks, first_row = 0, False
    if tokens:
        yield finished()


def write(corpus: Corpus, notes: list[str]) -> Iterator[str]:
    """Yields tokens and IOB2 tags parted by tabs, or tokens alone for an unlabelled corpus."""
    note_lost_fields(corpus, notes, kept=("spans", "document"))
    document, num_overlapping = None, 0
    for number, sentence in enumerate(corpus, 1):
        place = f"Sentence {number} of {corpus.name or 'the corpus'}"
        if corpus.labelled and sentence.spans is None:
            raise InputError(f"{place} is unlabelled among labelled ones, which columns cannot show. Write .jsonl.")
        for cell in (*sentence.tokens, *(span.label for span in sentence.spans or ())):
            if _UNWRITABLE.search(cell) or _is_mark(cell) or not (corpus.labelled or cell.strip()):
                raise InputError(f"{place} holds {quote(cell)}, which would not read back from columns. Write .jsonl.")
        if sentence.document != document:
            document = sentence.document
            yield "-DOCSTART-\tO\n\n" if corpus.labelled else "-DOCSTART-\n\n"
        if sentence.spans is None:
            yield "\n".join(sentence.tokens) + "\n\n"
            continue
        tags, num_left_out = tags_from_spans(sentence.spans, len(sentence.tokens))
        num_overlapping += num_left_out
        yield "".join(f"{token}\t{tag}\n" for token, tag in zip(sentence.tokens, tags, strict=True)) + "\n"
    if num_overlapping:
        notes.append(f"Left out {plural(num_overlapping, 'entity')} overlapping a longer one; JSON lines keeps all.")
