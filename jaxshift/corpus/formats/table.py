"""A table with a text a row, or a word a row. In the latter, a column, empty rows or word numbers separate sentences.

Sentence #,Word,Tag
Sentence: 1,Mara,B-PER
,left,O
"""

import dataclasses
import itertools
from collections.abc import Iterator
from typing import Any

from jaxshift.corpus import token_markup
from jaxshift.corpus.containers import roles
from jaxshift.corpus.containers.rows import Row, Rows, as_text, is_prose, listed
from jaxshift.corpus.formats import layers, text_rows
from jaxshift.corpus.formats.conll_layout import DOCUMENT_MARKER, MAX_UNBROKEN_ROWS
from jaxshift.corpus.formats.token_rows import tag_id_names
from jaxshift.corpus.options import ReadOptions
from jaxshift.corpus.sentence import Sentence, shared_word
from jaxshift.corpus.tags import BLANKS, TagReader, are_ids, is_tag, spans_from_tags, spelt_outside
from jaxshift.errors import InputError

_MIN_SAMPLE = 3


@dataclasses.dataclass(frozen=True)
class _Columns:
    """What each column holds; `position` is a word's number in its sentence."""

    word: str
    tag: str | None
    sentence: str | None
    document: str | None
    position: str | None


def _texts(rows: Rows) -> dict[str, list[str]]:
    """Returns the first values of the columns that hold neither prose nor lists."""
    values = {column: rows.values(column) for column in rows.columns}
    return {
        column: list(map(as_text, cells))
        for column, cells in values.items()
        if not is_prose(cells) and not any(isinstance(cell, list | dict) for cell in cells)
    }


def _tag_columns(texts: dict[str, list[str]]) -> list[str]:
    filled = [[value for value in values if value not in BLANKS] for values in texts.values()]
    return [list(texts)[index - 1] for index in roles.tag_columns([(), *filled, ()])]


def _has_word_rows(rows: Rows, options: ReadOptions) -> bool:
    if options.token_column is not None or options.text_column is not None:
        return options.token_column is not None
    texts = _texts(rows)
    # A column "words" of numbers is the length of a text.
    if any(not are_ids(texts[column]) for column in roles.among(texts, roles.WORD)):
        grouped = roles.among(texts, (*roles.SENTENCE, *roles.TAG))
        return bool(grouped or _tag_columns(texts) or rows.has_gaps)
    has_prose = any(is_prose(rows.values(column)) for column in rows.columns)
    return not has_prose and len(texts) > 1 and bool(_tag_columns(texts))


def _groups_rows(values: list[str]) -> bool:
    """Returns whether a column names runs of rows, on each row or only on the first."""
    is_sparse = bool(values[0]) and 2 * values.count("") > len(values)
    return is_sparse or (roles.repeats(values) and len(set(values)) > 1)


def _counts_words(values: list[str]) -> bool:
    if not all(value.isdecimal() and len(value) < 9 for value in values) or values[0] not in ("0", "1"):
        return False
    steps = [(int(before), int(after)) for before, after in itertools.pairwise(values)]
    restarts = sum(after == int(values[0]) for _, after in steps)
    return 0 < restarts < len(steps) and restarts + sum(after == before + 1 for before, after in steps) == len(steps)


def _could_be_entities(tags: list[str]) -> bool:
    return are_ids(tags) or any(tag in BLANKS or is_tag(tag) for tag in tags) or spelt_outside(tags) is not None


def _find(rows: Rows, options: ReadOptions) -> _Columns:
    texts = _texts(rows)
    if (tag := rows.named(options, "tag_column")) is None:
        found = _tag_columns(texts)
        found = roles.among(found, roles.TAG) or found or roles.among(texts, roles.TAG)
        if len(found) > 1:
            raise InputError(f"the columns {listed(found)} all look like entity tags. Name one with --tag_column.")
        tag = found[0] if found else None
        if tag and len(texts[tag]) > _MIN_SAMPLE and not _could_be_entities(texts[tag]):
            raise InputError(
                f"the column {listed([tag])} never has O, so it may hold parts of speech. "
                "Name the column of entity tags with --tag_column."
            )
    others = [column for column in texts if column != tag]
    wordy = [name for name in others if not roles.identifies(texts[name]) and not _groups_rows(texts[name])]
    likely = roles.among(others, (*roles.WORD, "text")) or wordy
    if (word := rows.named(options, "token_column") or next(iter(likely), None)) is None:
        raise InputError("has tags, but no column that looks like words. Name it with --token_column.")
    document = rows.document_column(options, taken=word)
    others = [column for column in others if column not in (word, document)]
    before = [column for column in others if rows.columns.index(column) < rows.columns.index(word)]
    position = next((column for column in before if _counts_words(texts[column])), None)
    grouping = [column for column in before if _groups_rows(texts[column]) and not (position or rows.has_gaps)]
    named = roles.among([column for column in rows.columns if column != word], roles.SENTENCE)
    sentence = rows.named(options, "sentence_column") or next(iter(named or grouping[::-1]), None)
    if not roles.among([word], roles.WORD) or (tag and not roles.among([tag], roles.TAG)) or (sentence and not named):
        chosen = {"words": word, "tags": tag, "sentences": sentence}
        taken = ", ".join(f"{role} from {listed([column])}" for role, column in chosen.items() if column)
        rows.origin.note(f"Took {taken}.")
    return _Columns(word, tag, sentence, document, None if sentence else position)


def _check_order(rows: Rows, columns: _Columns) -> None:
    """Raises if the rows were sorted by something else, which scatters each sentence."""
    keys = [(as_text(row.get(columns.document or "")), as_text(row.get(columns.sentence or ""))) for row in rows.head]
    runs = [key for key, _ in itertools.groupby(key for key in keys if key[1])]
    if len(runs) > 2 * len(set(runs)) and 2 * len(runs) > len(keys):
        raise InputError("the rows of a sentence do not stand together. Sort them by sentence, in the words' order.")


def _sentence_rows(
    rows: Rows, columns: _Columns, tags: TagReader
) -> Iterator[tuple[list[tuple[Row, str]], str | None, Any]]:
    """Yields each sentence's rows with their tags, its document, and its first line."""
    run: list[tuple[Row, str]] = []
    sentence, document, line, num_markers = "", None, None, 0
    first_position = as_text(rows.head[0].get(columns.position or ""))
    for row in rows:
        word = as_text(row.get(columns.word))
        is_marker = word[:1] == "-" and DOCUMENT_MARKER.match(word)
        # pandas numbers the empty rows too.
        is_gap = not word and not columns.sentence and not as_text(row.get(columns.tag or ""))
        num_markers += bool(is_marker)
        # A name that stands only on the first row holds for those below it.
        new_sentence = as_text(row.get(columns.sentence or "")) or sentence
        new_document = str(num_markers) if is_marker else as_text(row.get(columns.document or "")) or document
        restarts = columns.position is not None and as_text(row.get(columns.position)) == first_position
        is_new = new_sentence != sentence or new_document != document or restarts
        if run and (is_new or is_gap or (rows.follows_gap and not columns.sentence)):
            yield run, document, line
            run = []
        sentence, document, line = new_sentence, new_document, line if run else rows.line
        if not (is_marker or is_gap):
            if "\n" in word:
                raise InputError('has a word that runs over several lines. Write the word " as """" in a table.')
            run.append((row, tags.tag(row.get(columns.tag)) if columns.tag else "O"))
    if run:
        yield run, document, line


def _read_words(rows: Rows, options: ReadOptions) -> Iterator[Sentence]:
    """Yields the sentences. Each other column goes into `meta` as a list, with a value for each word."""
    columns = _find(rows, options)
    is_named = columns.sentence and any(map(as_text, rows.values(columns.sentence)))
    has_gaps = rows.has_gaps or not all(map(as_text, rows.values(columns.word)))
    is_unbroken = not (is_named or columns.position or has_gaps)
    if is_unbroken and len(rows.head) > MAX_UNBROKEN_ROWS:
        has_others = set(rows.columns) - {columns.word, columns.tag}
        other_fix = ", or name the column that numbers them with --sentence_column" if has_others else ""
        raise InputError(
            f"has a word a row, but nothing shows where sentences end. Put an empty row after each{other_fix}."
        )
    if is_unbroken:
        rows.origin.note("Nothing shows where sentences end, so none does; --sentence_column names a column that does.")
    _check_order(rows, columns)
    sample = rows.values(columns.tag) if columns.tag else []
    known = tag_id_names(rows, columns.tag, options) if are_ids(sample) else None
    tags = TagReader(sample, rows.origin, options, known)
    others = [column for column in rows.columns if column not in dataclasses.astuple(columns)]
    markup = token_markup.find(list(map(as_text, rows.values(columns.word))), rows.origin)
    for run, document, line in _sentence_rows(rows, columns, tags):
        words = tuple([shared_word(as_text(row.get(columns.word))) for row, _ in run])
        words = tuple(token_markup.removed(markup, words)) if markup else words
        rows.origin.count("Kept {} whose cell is empty; pandas reads NA and None as missing.", "word", words.count(""))
        spans = spans_from_tags([tag for _, tag in run], bare=bool(tags.bare)) if columns.tag else None
        meta = {column: [_shared(row.get(column)) for row, _ in run] for column in others}
        yield Sentence(words, spans, document, meta=meta or None, file=rows.origin.name, line=line)


def _shared(value: Any) -> Any:
    return shared_word(value) if isinstance(value, str) else value


def _read_texts(rows: Rows, options: ReadOptions) -> Iterator[Sentence]:
    texts = text_rows.TextRows(rows, options, "table")
    is_forced = options.format == "table"
    if not is_forced and roles.among(rows.columns, ["start", "start_offset"]) and roles.among(rows.columns, roles.TAG):
        raise InputError(
            'seems to have an entity a row. Give each text one row, with a list such as [[0, 4, "PER"]] in a column '
            '"entities"; to read the texts alone, pass --format=table.'
        )
    if passed := [column for column in roles.among(rows.columns, (*roles.TAG, *roles.SPANS)) if column != texts.column]:
        rows.origin.note(f"The column {passed[0]!r} holds no offsets or tags of words, so the text is unlabelled.")
    unread = layers.Unread(rows, [texts.column], is_labelled=False)
    for row in rows:
        if not is_forced:
            unread.check(row)
        yield from texts.sentences(row, None)


def read(rows: Rows, options: ReadOptions) -> Iterator[Sentence]:
    """Yields the sentences, with the other columns as their `meta`."""
    return _read_words(rows, options) if _has_word_rows(rows, options) else _read_texts(rows, options)
