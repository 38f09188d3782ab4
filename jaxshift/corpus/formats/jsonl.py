"""jaxshift's own format, a sentence a line; docs/corpora.md defines it.

{"tokens": ["Mara", "left"], "spans": [{"start": 0, "end": 1, "label": "PER"}], "document": "d1"}
"""

import sys
from collections.abc import Iterable, Iterator
from json.encoder import encode_basestring as _string
from typing import Any

from jaxshift.corpus.containers.rows import Rows, as_json, is_strings
from jaxshift.corpus.formats import layers, span_rows, token_rows
from jaxshift.corpus.formats.entities import are_tags
from jaxshift.corpus.options import ReadOptions
from jaxshift.corpus.origin import Output
from jaxshift.corpus.sentence import Sentence, Span, shared_pair, shared_word
from jaxshift.corpus.span_records import Counting
from jaxshift.errors import InputError, quote

VERSION = 1
_KEYS = frozenset({"version", "tokens", "spans", "document", "text", "char_start", "offsets", "subwords", "meta"})
# Where other tools keep their labels. Passing these through as metadata would turn a labelled file unlabelled.
_FOREIGN_LABELS = frozenset({"ner_tags", "tags", "labels", "label", "ner", "entities", "ents", "annotations"})
_MAX_CACHED = 1 << 16
_EXAMPLE = '{"tokens": ["Mara", "left"], "spans": [{"start": 0, "end": 1, "label": "PER"}]}'


def _is_as_written(rows: Rows) -> bool:
    """Returns whether the rows have the keys that `write` gives them."""
    spans = [span for spans in rows.values("spans") if isinstance(spans, list) for span in spans]
    is_quoted = any(isinstance(span, dict) and "text" in span and "char_start" not in span for span in spans)
    return {"spans", "document"} <= set(rows.columns) <= _KEYS and not is_quoted


def matches(rows: Rows, options: ReadOptions) -> bool:
    """Returns whether rows have tokens with spans that count them, or tokens and no other tool's labels."""
    if not any(map(is_strings, rows.values("tokens"))):
        return False
    if (
        _is_as_written(rows)
        and options.tag_column is None
        and not any(s and is_strings(s) for s in rows.values("spans"))
    ):
        return True
    layer = span_rows.likeliest_layer(rows, options)
    filled = [spans for spans in rows.values("spans") if isinstance(spans, list) and spans and not is_strings(spans)]
    if filled and (layer is None or options.tag_column is None or layer.column == "spans"):
        if (own := layers.Layer("spans", "offsets")) not in layers.find(rows):
            return layer is None
        counting, examples = span_rows.counting_of(rows, options, own)
        is_ours = isinstance(filled[0][0], dict) and {"start", "end", "label"} <= filled[0][0].keys()
        # Without a text or names to show otherwise, the format's own definition holds.
        is_bare = all(one.text is None and one.record.name is None for one in examples)
        is_usual = counting == Counting(True) or (
            is_bare and all(r.start < r.end for r, *_ in examples) and counting.in_tokens
        )
        return is_ours and is_usual and not are_tags(one.record.label for one in examples)
    is_unlabelled = layer is None or layer == ("spans", "empty")
    return (
        is_unlabelled
        and options.tag_column is None
        and not token_rows.has_tags(rows, "tokens")
        and not token_rows.parts_of_speech(rows)
    )


def _is_range(start: Any, end: Any, limit: int) -> bool:
    """Whole floats pass, since pandas writes 2 as 2.0."""
    numbers = type(start) in (int, float) and type(end) in (int, float)
    return numbers and 0 <= start <= end <= limit and start % 1 == end % 1 == 0


def _span(raw: Any, num_tokens: int) -> Span:
    if not isinstance(raw, dict) or not isinstance(raw.get("label"), str) or not raw["label"]:
        raise InputError(f'the span {quote(raw)} lacks a label. Write {{"start": 0, "end": 1, "label": "PER"}}.')
    start, end, score = raw.get("start"), raw.get("end"), raw.get("score")
    if not _is_range(start, end, num_tokens) or start == end:
        raise InputError(
            f"the span from {quote(start)} to {quote(end)} does not lie within the {num_tokens} tokens. "
            'Count tokens from 0, and let "end" be one past the last.'
        )
    if score is not None and (type(score) not in (int, float) or not 0 <= score <= 1):
        raise InputError(f"a span has the score {quote(score)}. Give a number from 0 to 1.")
    return Span(int(raw["start"]), int(raw["end"]), sys.intern(raw["label"]), score)


def _offsets(row: dict[str, Any]) -> tuple[tuple[int, int], ...] | None:
    if (offsets := row.get("offsets")) is None:
        return None
    limit = sys.maxsize if row.get("text") is None else len(row["text"])
    if not (
        isinstance(offsets, list)
        and len(offsets) == len(row["tokens"])
        and all(isinstance(pair, list) and len(pair) == 2 and _is_range(pair[0], pair[1], limit) for pair in offsets)
    ):
        raise InputError('"offsets" does not fit the tokens. Give one [start, end] within "text" for each token.')
    return tuple(shared_pair(int(start), int(end)) for start, end in offsets)


def _subwords(row: dict[str, Any]) -> tuple[tuple[str, ...], ...] | None:
    if (subwords := row.get("subwords")) is None:
        return None
    if not (isinstance(subwords, list) and len(subwords) == len(row["tokens"]) and all(map(is_strings, subwords))):
        raise InputError('"subwords" does not fit the tokens. Give one list of strings for each token.')
    return tuple(map(tuple, subwords))


def _check(row: Any) -> None:
    if isinstance(row, dict) and row.get("version", VERSION) != VERSION:
        raise InputError(f"has format version {quote(row['version'])}; this release reads {VERSION}. Upgrade jaxshift.")
    if not isinstance(row, dict) or not is_strings(row.get("tokens")) or not row["tokens"]:
        raise InputError(f'has no list of strings under "tokens". Write each line like {_EXAMPLE}.')
    foreign = row.get("spans") is None and [key for key in row if key in _FOREIGN_LABELS and type(row[key]) is list]
    if foreign:
        raise InputError(
            f'has labels under "{foreign[0]}" that were not read. Give a tag for each token there from the first row '
            f"on, or write lines like {_EXAMPLE}."
        )
    expected = {"spans": (list,), "document": (str, int), "text": (str,), "char_start": (int,), "meta": (dict,)}
    for key, kinds in expected.items():
        if row.get(key) is not None and type(row[key]) not in kinds:
            raise InputError(f'"{key}" is {quote(row[key])}. Give a {kinds[0].__name__} or null.')


def _sentence(row: Any, rows: Rows) -> Sentence:
    _check(row)
    tokens = tuple(map(shared_word, row["tokens"]))
    spans = None if row.get("spans") is None else tuple(sorted(_span(raw, len(tokens)) for raw in row["spans"]))
    document = None if row.get("document") is None else shared_word(str(row["document"]))
    meta = row.get("meta")
    if not row.keys() <= _KEYS:
        rows.origin.note('Kept keys that the format does not define under "meta".')
        meta = {key: value for key, value in row.items() if key not in _KEYS} | (meta or {})
    place = rows.origin.name, rows.line, row.get("char_start")
    return Sentence(tokens, spans, document, row.get("text"), _offsets(row), _subwords(row), meta, *place)


def read(rows: Rows, options: ReadOptions) -> Iterator[Sentence]:
    """Yields the sentences, checking every field."""
    if not set(rows.columns) <= _KEYS:
        layers.Unread(rows, _KEYS, is_labelled=True)
    for row in rows:
        # `tag --per=document` writes such a row for one that has no text.
        if row.get("tokens") == [] and isinstance(row.get("text"), str) and not row["text"].strip():
            rows.origin.count("Left out {} without text.", "row")
        else:
            yield _sentence(row, rows)


class _PairsAsJson(dict[tuple[int, ...], str]):
    """Offsets are half of a line, and the same few recur."""

    def __missing__(self, pair: tuple[int, ...]) -> str:
        if len(self) >= _MAX_CACHED:
            self.clear()
        self[pair] = written = f"[{pair[0]}, {pair[1]}]"
        return written


_PAIRS = _PairsAsJson()


def _span_json(span: Span, sentence: Sentence, is_predicted: bool) -> str:
    fields = f'"start": {span.start}, "end": {span.end}, "label": {_string(span.label)}'
    if span.score is not None:
        is_plain = type(span.score) is float and 0 <= span.score <= 1
        fields += f', "score": {span.score if is_plain else _value(span.score)}'
    # Predictions go on to other programs, which should not have to compute their character offsets.
    if (is_predicted or span.score is not None) and sentence.text is not None and sentence.offsets is not None:
        start, end = sentence.offsets[span.start][0], sentence.offsets[span.end - 1][1]
        fields += f', "text": {_string(sentence.text[start:end])}, "char_start": {start}, "char_end": {end}'
    return f"{{{fields}}}"


def _line(sentence: Sentence, is_predicted: bool) -> str:
    """Returns what `json.dumps` would, in a third of the time."""
    spans = "null"
    if sentence.spans is not None:
        spans = f"[{', '.join([_span_json(span, sentence, is_predicted) for span in sorted(sentence.spans)])}]"
    tokens = ", ".join(map(_string, sentence.tokens))
    line = f'{{"tokens": [{tokens}], "spans": {spans}, "document": {_value(sentence.document)}'
    if sentence.text is not None:
        line += f', "text": {_value(sentence.text)}'
    if sentence.char_start is not None:
        line += f', "char_start": {sentence.char_start}'
    if sentence.offsets is not None:
        line += f', "offsets": [{", ".join(map(_PAIRS.__getitem__, map(tuple, sentence.offsets)))}]'
    if sentence.subwords is not None:
        line += f', "subwords": {_value(sentence.subwords)}'
    if sentence.meta is not None:
        line += f', "meta": {_value(sentence.meta)}'
    return line + "}\n"


def _value(value: Any) -> str:
    return _string(value) if type(value) is str else "null" if value is None else as_json(value)


def write(sentences: Iterable[Sentence], output: Output) -> Iterator[str]:
    """Yields a line for each sentence. Nothing is lost; a line without a version is version 1."""
    return (_line(sentence, output.predicted) for sentence in sentences)
