"""What the formats with a text a row share: finding the text, splitting it, and writing its character spans."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from jaxshift.corpus.containers import roles
from jaxshift.corpus.containers.rows import (
    Row,
    Rows,
    as_text,
    document_name,
    find_column,
    is_blank,
    is_phrase,
    is_prose,
    listed,
    meta_of,
    value_at,
)
from jaxshift.corpus.formats.layers import TOKEN_OFFSETS
from jaxshift.corpus.offsets import Aligner, CharSpan, Range, distinct_spans
from jaxshift.corpus.options import ReadOptions
from jaxshift.corpus.origin import Origin
from jaxshift.corpus.sentence import Sentence, Span, find_tokens, shared_pair, shared_word
from jaxshift.corpus.span_records import is_same_name
from jaxshift.errors import InputError, plural, quote

_NESTED_SAMPLE = 20
_CONTEXT = 400


def _is_pair(item: Any) -> bool:
    return isinstance(item, list) and len(item) == 2


def ranges_of(items: Any, text: str) -> list[Range] | None:
    """Returns the offsets of a file's own words or sentences, if they cover the text with only spaces between."""
    ranges, position = [], 0
    for item in items if isinstance(items, list) else ():
        start, end = (
            (item.get("start"), item.get("end")) if isinstance(item, dict) else item if _is_pair(item) else (None, None)
        )
        if not (type(start) is type(end) is int and position <= start <= end <= len(text)):
            return None
        if text[position:start].strip() or (isinstance(item, dict) and item.get("text") not in (None, text[start:end])):
            return None
        ranges.append((start, end))
        position = end
    return ranges if ranges and not text[position:].strip() else None


def given_word_offsets(tokens: Any, text: Any, rows: Rows) -> list[Range] | None:
    """Returns the offsets of a tool's own tokens, without spaCy's whitespace tokens."""
    if not tokens or not isinstance(text, str):
        return None
    if (ranges := ranges_of(tokens, text)) is None:
        rows.origin.count("Tokenized {} again, since the file's own tokens do not fit.", "text")
        return None
    return [(start, end) for start, end in ranges if text[start:end].strip()]


def _nested_strings(row: Row, prefix: str = "") -> Iterator[str]:
    for key, value in row.items():
        if isinstance(value, dict):
            yield from _nested_strings(value, f"{prefix}{key}.")
        elif prefix and isinstance(value, str):
            yield prefix + key


def _likely_texts(values: dict[str, list[Any]]) -> tuple[list[str], bool]:
    """Returns the columns that could hold the texts, and whether that is plain from the name."""
    strings = [column for column in values if any(isinstance(value, str) for value in values[column])]
    prose = [column for column in strings if is_prose(values[column])]
    exact = [column for column in roles.among(values, ["text"]) if column in prose or not prose]
    named = [column for column in strings if roles.among([column, column.rpartition(".")[2]], roles.TEXT)]
    # A prompt's instruction is the same in every row.
    varied = [column for column in prose if values[column].count(values[column][0]) < len(values[column])]
    found = exact or [column for column in named if column in prose] or varied or prose or named
    return found or (strings if len(values) == 1 else []), bool(exact) and len(prose) < 2


def text_column(
    sample: Sequence[Row], origin: Origin, options: ReadOptions, *, taken: str = "", beside_tokens: bool = False
) -> str | None:
    """Returns the column that holds the texts, or says that --text_column has to. Rows of tokens need have none."""
    columns = [key for key in dict.fromkeys(key for row in sample for key in row) if key != taken]
    if options.text_column is not None:
        origin.used.add("text_column")
        is_nested = any(value_at(row, str(options.text_column)) is not None for row in sample)
        all_columns = list(dict.fromkeys(key for row in sample for key in row))
        return str(options.text_column) if is_nested else find_column(options.text_column, all_columns, "text_column")
    values = {column: [row.get(column) for row in sample] for column in columns}
    found, is_plain = _likely_texts(values)
    if beside_tokens:
        # Under any other name, it is more likely a title or a remark than what the tokens came from.
        named = roles.among(found, (*roles.TEXT, "input", "source"))
        return next((column for column in named if any(isinstance(value, str) for value in values[column])), None)
    if not found:
        outside = ({key: value for key, value in row.items() if key in columns} for row in sample[:_NESTED_SAMPLE])
        nested = dict.fromkeys(key for row in outside for key in _nested_strings(row))
        found = _likely_texts(
            {key: [value_at(row, key) for row in sample] for key in nested if not key.startswith(f"{taken}.")}
        )[0]
    if len(found) > 1:
        raise InputError(
            f"the columns {listed(found)} all hold text. Name the right one with --text_column{if_prose(origin)}."
        )
    if not found:
        has_strings = any(isinstance(value, str) for cells in values.values() for value in cells)
        fix = "Name the right one with --text_column" if has_strings else 'Give each row its text under "text"'
        raise InputError(f"no column holds text ({listed(columns)}). {fix}{if_prose(origin)}.")
    if not is_plain and len(columns) + bool(taken) > 1:
        origin.note(f"Took the text from the column {listed(found)}; --text_column names another.")
    return found[0]


def if_prose(origin: Origin) -> str:
    """Returns the advice for prose that was taken for a table, where it can have been."""
    return "; if this is plain text, pass --format=text" if origin.could_be_prose else ""


class TextRows:
    """Splits the text of each row, which is one document, into sentences.

    Attributes:
        column: The column of the texts.
    """

    def __init__(self, rows: Rows, options: ReadOptions, format: str, column: str | None = None) -> None:
        self._rows, self._format, self._wants = rows, format, options.wants
        self._aligner, self._keeps_blank = Aligner(rows.origin, options), options.keeps_blank
        self.column = column or text_column(rows.head, rows.origin, options) or ""
        rows.lift(self.column)
        self._document = rows.document_column(options, also=["id"], taken=self.column)

    def sentences(
        self,
        row: Row,
        entities: Sequence[CharSpan] | None,
        *,
        used: Iterable[str | None] = (),
        words: Sequence[Range] | None = None,
        starts: Sequence[int] | None = None,
    ) -> Iterator[Sentence]:
        """Yields a row's sentences, with the columns that were not `used` as their `meta`."""
        rows, text = self._rows, row.get(self.column)
        if isinstance(text, list | dict) or (self.column not in row and any(map(is_phrase, row.values()))):
            raise InputError(
                f"has no text under {quote(self.column)}, as the other rows do. Give each row its text there."
            )
        text = text if isinstance(text, str) else as_text(text)
        document = document_name(row.get(self._document or ""))
        own = ranges_of(row.get(TOKEN_OFFSETS), text)
        if own and (spans := _on_words(entities or (), own)) is not None:
            yield Sentence(
                tuple(shared_word(text[start:end]) for start, end in own),
                None if entities is None else spans,
                document_name(row["document"]) if "document" in row else document,
                text,
                tuple(shared_pair(*pair) for pair in own),
                meta=meta_of(row, [self.column, TOKEN_OFFSETS, "document", *used]),
                file=rows.origin.name,
                line=rows.line,
            )
        elif is_blank(text) and not entities and self._keeps_blank:
            meta = meta_of(row, [self.column, TOKEN_OFFSETS, *used])
            yield Sentence(
                (), None, document or str(rows.number), text, (), meta=meta, char_start=0, document_text=text
            )
        elif is_blank(text) and not entities:
            rows.origin.count("Left out {} without text.", "row")
        elif self._wants(meta := meta_of(row, [self.column, TOKEN_OFFSETS, *used])):
            words, starts = ([pair for pair in own if pair[0] < pair[1]], [0]) if own else (words, starts)
            document = document or str(rows.number)
            yield from self._aligner.sentences(
                text, entities, words=words, starts=starts, document=document, meta=meta, line=rows.line
            )

    def tokenized(
        self,
        row: Row,
        words: Sequence[str],
        entities: Sequence[CharSpan] | None,
        *,
        used: Iterable[str | None],
        has_text: bool,
    ) -> Iterator[Sentence]:
        """Yields a row as one sentence, given entities whose offsets count its tokens."""
        rows, text = self._rows, row.get(self.column) if has_text else None
        for entity in entities or ():
            if not 0 <= entity.start < entity.end <= len(words):
                raise InputError(
                    f"the entity at token {entity.start} does not lie within the {plural(len(words), 'token')}. "
                    "Count tokens from 0, and end each entity as those of the other rows do."
                )
            is_named = entity.quoted is None or is_same_name(entity.quoted, "".join(words[entity.start : entity.end]))
            rows.origin.count(
                "Went by the offsets of {} whose name differs from the text there.", "entity", not is_named
            )
        if not words:
            rows.origin.count("Left out {} without words.", "row")
            return
        yield Sentence(
            tuple(map(shared_word, words)),
            None if entities is None else distinct_spans((Span(*entity[:4]) for entity in entities), rows.origin),
            document_name(row.get(self._document or "")),
            text if isinstance(text, str) else None,
            find_tokens(words, text) if isinstance(text, str) else None,
            meta=meta_of(row, [self.column, *used]),
            file=rows.origin.name,
            line=rows.line,
        )

    def check(self) -> None:
        self._aligner.check(self._format)


def _on_words(entities: Iterable[CharSpan], words: Sequence[Range]) -> tuple[Span, ...] | None:
    """Returns the entities as spans, if all start and end with a word."""
    firsts = {start: index for index, (start, _) in enumerate(words)}
    lasts = {end: index + 1 for index, (_, end) in reversed(list(enumerate(words)))}
    spans = [Span(firsts.get(e.start, len(words)), lasts.get(e.end, 0), e.label, e.score) for e in entities]
    return tuple(sorted(spans)) if all(span.start < span.end for span in spans) else None


def _text_and_words(sentence: Sentence) -> tuple[str, Sequence[Range]]:
    text, offsets = sentence.text or "", sentence.offsets or ()
    if tuple(text[start:end] for start, end in offsets) == sentence.tokens and ranges_of([*map(list, offsets)], text):
        return text, offsets
    starts = itertools.accumulate((len(token) + 1 for token in sentence.tokens), initial=0)
    return " ".join(sentence.tokens), [(start, end - 1) for start, end in itertools.pairwise(starts)]


def in_characters(sentence: Sentence) -> tuple[str, Sequence[Range], list[CharSpan]]:
    """Returns a sentence's text, or else its words with spaces between, and where its words and entities are."""
    text, words = _text_and_words(sentence)
    entities = []
    for span in sorted(sentence.spans or ()):
        start, end = words[span.start][0], words[span.end - 1][1]
        entities.append(CharSpan(start, end, span.label, span.score, text[start:end]))
    return text, words, entities


def context_of(sentence: Sentence) -> str:
    """Returns the sentence, in double brackets, amid its document's text; nothing if it is all of that."""
    whole, text, start = sentence.document_text or "", sentence.text or "", sentence.char_start or 0
    before, after = whole[:start].lstrip(), whole[start + len(text) :].rstrip()
    if not before and not after:
        return ""
    before = before if len(before) <= _CONTEXT else f"…{before[-_CONTEXT:]}"
    return f"{before}⟦{text}⟧{after if len(after) <= _CONTEXT else f'{after[:_CONTEXT]}…'}"
