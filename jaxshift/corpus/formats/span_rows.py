"""A text or a list of tokens a row, with its entities as offsets or as names, under any key and at any depth.

doccano: {"text": "Mara left.", "label": [[0, 4, "PER"]]}
spans:   {"source": "Mara left.", "job": {"entities": [{"startOffset": 0, "endOffset": 4, "label": "PER"}]}}
         {"tokenized_text": ["Mara", "left"], "ner": [[0, 0, "PER"]]}
names:   {"text": "Mara left.", "output": {"PER": ["Mara"]}}
"""

import contextlib
import logging
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from jaxshift.corpus import names
from jaxshift.corpus.containers import roles
from jaxshift.corpus.containers.rows import (
    Row,
    Rows,
    as_json,
    as_text,
    is_blank,
    is_prose,
    is_strings,
    listed,
    value_at,
)
from jaxshift.corpus.formats import layers, text_rows
from jaxshift.corpus.formats.entities import EntityReader
from jaxshift.corpus.formats.layers import TOKEN_OFFSETS, Layer
from jaxshift.corpus.offsets import CharSpan, in_code_points
from jaxshift.corpus.options import ReadOptions
from jaxshift.corpus.origin import Origin, Output
from jaxshift.corpus.sentence import Sentence, find_tokens
from jaxshift.corpus.span_records import Counting, Example, parse_records, settle_counting
from jaxshift.errors import InputError, plural, quote

ONLY_PREDICTIONS = "Took a model's predictions as the labels of {}."
_ANNOTATOR_KEYS = frozenset({"user_id", "annotator", "annotator_id", "worker_id", "workerId", "completed_by"})
_UNFINISHED = ("draft", "discarded")
_MAX_SHOWN = 10
_logger = logging.getLogger(__name__)


def named_layer(rows: Rows, options: ReadOptions) -> Layer | None:
    """Returns the layer that --tag_column names, if it names anything that could be one."""
    if options.tag_column is None:
        return None
    found = layers.find(rows)
    try:
        column = rows.find(options.tag_column, "tag_column")
    except InputError:
        return None
    if own := [layer for layer in found if f"{layer.column}.".startswith(f"{column}.")]:
        return own[0] if len(own) == 1 else Layer(column, own[0].kind)
    values = [value_at(row, column) for row in rows.head]
    is_nested = any(isinstance(v, dict) or (isinstance(v, list) and v and type(v[0]) in (list, dict)) for v in values)
    is_answer = is_nested or any(isinstance(value, str) and names.is_written_out(value) for value in values)
    if is_answer or (is_prose(values) and not roles.among([column], roles.TAG)):
        return Layer(column, layers.likeliest_kind(values))
    return None


def likeliest_layer(rows: Rows, options: ReadOptions) -> Layer | None:
    return named_layer(rows, options) or next(iter(layers.candidates(rows)), None)


def chosen_layer(rows: Rows, options: ReadOptions) -> Layer | None:
    """Returns the layer to read, and makes it a column."""
    if options.tag_column is not None:
        layer = named_layer(rows, options) or Layer(rows.find(options.tag_column, "tag_column"), "offsets")
        rows.origin.used.add("tag_column")
    elif len(found := layers.candidates(rows)) > 1:
        columns = listed([layer.column for layer in found])
        raise InputError(f"the columns {columns} all hold entities. Name the right one with --tag_column.")
    elif not found:
        return None
    else:
        [layer] = found
        if not roles.among([layer.column], roles.SPANS) and options.format != "doccano":
            rows.origin.note(f"Took the entities from {listed([layer.column])}.")
    rows.lift(layer.column)
    return layer


def _token_column(rows: Rows, options: ReadOptions) -> str | None:
    named = [str(options.token_column)] if options.token_column in rows.columns else []
    columns = named or roles.among(rows.columns, (*roles.WORD, "text", "sentence"))
    return next((name for name in columns if any(words and is_strings(words) for words in rows.values(name))), None)


def _examples(rows: Rows, options: ReadOptions, layer: Layer) -> list[Example]:
    tokens, examples = _token_column(rows, options), []
    try:
        column = text_rows.text_column(rows.head, Origin(""), options, taken=layer.column, beside_tokens=bool(tokens))
    except InputError:
        return []
    for row in rows.head:
        text, words = value_at(row, column or ""), row.get(tokens or "")
        text, words = text if isinstance(text, str) else None, words if is_strings(words) else None
        with contextlib.suppress(InputError):  # Its message has to wait until the row is known.
            records = parse_records(layers.decoded(value_at(row, layer.column)), text or " ".join(words or ()))
            examples += [Example(record, text, words) for record in records]
    return examples


def counting_of(rows: Rows, options: ReadOptions, layer: Layer) -> tuple[Counting, list[Example]]:
    """Returns what a layer's offsets count, and the entities that show it."""

    def settle(rows: Rows) -> tuple[Counting, list[Example]]:
        examples = _examples(rows, options, layer)
        is_gliner = layer.column == "ner" and _token_column(rows, options) is not None
        return settle_counting(examples, is_gliner=is_gliner), examples

    return rows.once(settle, layer.column)


def is_names(rows: Rows, options: ReadOptions) -> bool:
    layer = likeliest_layer(rows, options)
    return layer is not None and layer.kind == "names"


def is_spans(rows: Rows, options: ReadOptions) -> bool:
    return likeliest_layer(rows, options) is not None


def is_doccano(rows: Rows, options: ReadOptions) -> bool:
    """Returns whether a column of its own holds offsets that count characters in the usual way."""
    if (layer := likeliest_layer(rows, options)) is None:
        return TOKEN_OFFSETS in rows.columns
    is_plain = layer.kind != "names" and layer.column in rows.columns and "." not in layer.column
    return is_plain and not _token_column(rows, options) and counting_of(rows, options, layer)[0] == Counting()


def _one_annotation(row: Row, layer: Layer, origin: Origin) -> Any:
    """Returns a row's entities. Argilla has a response for each annotator, of which some may be unfinished."""
    value = row.get(layer.column)
    if not layer.is_by_people or not isinstance(value, list):
        return value
    is_listed = all(isinstance(item, list) for item in value) and layer.column.endswith("responses")
    is_signed = all(isinstance(item, dict) and _ANNOTATOR_KEYS & item.keys() for item in value)
    if is_listed or (is_signed and value and all(any(type(v) in (list, dict) for v in i.values()) for i in value)):
        statuses = row.get(f"{layer.column}.status") if is_listed else [item.get("status") for item in value]
        statuses = statuses if isinstance(statuses, list) and len(statuses) == len(value) else [None] * len(value)
        done = [item for item, status in zip(value, statuses, strict=True) if status not in _UNFINISHED]
        origin.count("Left out {} that the annotator did not submit.", "response", len(value) - len(done))
        origin.count("Read only the last annotator's response to {}.", "row", len(done) > 1)
        return (done[-1] if is_listed else done[-1:]) if done else None
    is_discarded = str(row.get("status")).lower() == "discarded"
    origin.count("Left {} unlabelled that the annotator discarded.", "row", is_discarded)
    return None if is_discarded else value


class _NameFinder:
    """Finds each row's names in its text, and keeps the first that are not there."""

    def __init__(self, rows: Rows) -> None:
        self._rows, self._num_missing = rows, 0
        self._shown: list[str] = []

    def spans(self, answer: Any, text: str) -> list[CharSpan]:
        rows, found = self._rows, names.locate(answer, text)
        rows.origin.note("The entities are names without offsets; marked each wherever it stands as whole words.")
        rows.origin.count("Left out {} not found in the text.", "name", len(found.missing))
        rows.origin.count("Left out {} found only where another was marked.", "name", len(found.overlapped))
        self._num_missing += len(found.missing)
        self._shown += [f"{quote(name.text)} (row {rows.number})" for name in found.missing]
        del self._shown[_MAX_SHOWN:]
        return found.spans

    def warn(self) -> None:
        """Notes go into results, which keep quotations apart; so the names themselves are shown in a warning."""
        if self._shown:
            shown = ", ".join(self._shown) + (", …" if self._num_missing > _MAX_SHOWN else "")
            missing = plural(self._num_missing, "name")
            _logger.warning("%s: left out %s not found in the text: %s.", self._rows.origin.name, missing, shown)


def _checked(spans: list[CharSpan], text: str, origin: Origin) -> Sequence[CharSpan]:
    """A language model's offsets are often wrong where its names are right."""
    if not spans or any(span.quoted is None for span in spans):
        return spans
    try:
        return in_code_points(text, spans, origin)
    except InputError as error:
        raise InputError(f"{error} To go by the names alone, pass --format=names.") from None


def read(rows: Rows, options: ReadOptions) -> Iterator[Sentence]:
    """Yields the sentences. A row without the key for entities is unlabelled."""
    layer, tokens = chosen_layer(rows, options), _token_column(rows, options)
    counting, examples = counting_of(rows, options, layer) if layer and layer.kind != "names" else (Counting(), [])
    by_name = options.format == "names" or (layer is not None and layer.kind == "names")
    if by_name or (options.format == "doccano" and not any(example.record.name for example in examples)):
        counting = Counting()
    if counting != Counting():
        rows.origin.note(f"Read the offsets as {counting}.")
    column = text_rows.text_column(
        rows.head, rows.origin, options, taken=layer.column if layer else "", beside_tokens=bool(tokens)
    )
    rows.lift(column or "")
    rows.origin.used.update(["token_column"] if tokens == options.token_column else [])
    texts = text_rows.TextRows(rows, options, "doccano", column or tokens)
    entities, finder = EntityReader([example.record for example in examples], rows.origin, options), _NameFinder(rows)
    late = () if layer and layer.kind != "empty" else roles.SPANS  # The first entities may come after the first rows.
    unread = layers.Unread(rows, [layer and layer.column, column, tokens, *late], is_labelled=bool(layer))
    for row in rows:
        unread.check(row)
        own = layer or Layer(next((key for key in roles.among(row, late) if isinstance(row[key], list)), ""), "empty")
        value, words = _one_annotation(row, own, rows.origin), row.get(tokens or "")
        words = words if words and is_strings(words) else None
        if column is None:
            row = row | {texts.column: " ".join(words or ())}
        text = row.get(texts.column)
        text, spans = text if isinstance(text, str) else as_text(text), None
        if not is_blank(value):
            rows.origin.count(ONLY_PREDICTIONS, "row", options.tag_column is None and own.is_by_model)
            if by_name or (own.kind == "empty" and layers.likeliest_kind([value]) == "names"):
                spans = finder.spans(value, text)
            else:
                spans = entities.spans(parse_records(layers.decoded(value), text), text, counting)
        used = [own.column, tokens]
        if counting.in_tokens:
            yield from texts.tokenized(row, words or text.split(), spans, used=used, has_text=column is not None)
        else:
            offsets = [list(pair) for pair in find_tokens(words, text) or [(0, 0)]] if words else None
            yield from texts.sentences(
                row,
                spans and _checked(spans, text, rows.origin),
                used=used,
                words=text_rows.given_word_offsets(offsets, text, rows),
                starts=None if column else [0],
            )
    texts.check()
    finder.warn()


def write_doccano(sentences: Iterable[Sentence], output: Output) -> Iterator[str]:
    """Yields a line for each sentence. doccano keeps the keys that it does not know, and exports them again."""
    for sentence in output.keeping(sentences, "spans", "document", "offsets", "meta"):
        text, words, entities = text_rows.in_characters(sentence)
        labels = {} if sentence.spans is None else {"label": [entity[:3] for entity in entities]}
        row = {"text": text, **labels, "document": sentence.document, TOKEN_OFFSETS: words}
        row |= {"in_context": text_rows.context_of(sentence)} if output.in_context else {}
        yield as_json(row | ({"meta": sentence.meta} if sentence.meta else {})) + "\n"
