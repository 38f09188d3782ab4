"""The texts of Prodigy's `db-out` and of spaCy's `Doc.to_json()`, which may bring their own words and sentences.

Prodigy: {"text": "Mara left.", "spans": [{"start": 0, "end": 4, "label": "PER"}], "answer": "accept"}
spaCy:   {"text": "Mara left.", "ents": [{"start": 0, "end": 4, "label": "PER"}], "sents": [...], "tokens": [...]}
         ["Mara left.", {"entities": [[0, 4, "PER"]]}]
"""

from collections.abc import Iterator
from typing import Any

from jaxshift.corpus.containers.rows import Row, Rows, find_column, listed
from jaxshift.corpus.formats import layers, span_rows, text_rows
from jaxshift.corpus.formats.entities import EntityReader, sample_of
from jaxshift.corpus.options import ReadOptions
from jaxshift.corpus.sentence import Sentence
from jaxshift.corpus.span_records import Counting
from jaxshift.errors import InputError

_REJECTIONS = {"reject": "rejected", "ignore": "ignored"}
_SPAN_VIEWS = ("ner", "ner_manual", "spans", "spans_manual")


def _rejection(item: object) -> str | None:
    return _REJECTIONS.get(str(item.get("answer")).strip().lower()) if isinstance(item, dict) else None


def is_prodigy(rows: Rows, options: ReadOptions) -> bool:
    answered = any(answer in ("accept", *_REJECTIONS) for answer in rows.values("answer"))
    has_own_tokens = any(
        isinstance(tokens, list) and tokens and type(tokens[0]) is dict for tokens in rows.values("tokens")
    )
    is_prodigy = answered or "_input_hash" in rows.columns or (has_own_tokens and "ents" not in rows.columns)
    layer = span_rows.named_layer(rows, options) or (
        None if "spans" in rows.columns else span_rows.likeliest_layer(rows, options)
    )
    return is_prodigy and (layer is None or layer.column == "spans")


def read_prodigy(rows: Rows, options: ReadOptions) -> Iterator[Sentence]:
    """Yields the accepted tasks' sentences. Prodigy leaves "spans" out of a task in which nothing was marked."""
    texts, is_ner = text_rows.TextRows(rows, options, "prodigy"), "spans" in rows.columns
    reader = EntityReader(sample_of(rows.values("spans")), rows.origin, options)
    unread = layers.Unread(rows, ["spans"], is_labelled=is_ner)
    for row in rows:
        if rejection := _rejection(row):
            rows.origin.count(f"Left out {{}} that the annotator {rejection}.", "row")
            continue
        if row.get("_view_id") == "ner":
            rows.origin.count("Took {} from a yes-or-no session, in which other entities may be unmarked.", "row")
        unread.check(row)
        spans = row.get("spans")
        if spans is None and "answer" in row and (is_ner or row.get("_view_id") in _SPAN_VIEWS):
            spans = []
        if isinstance(spans, list):
            rows.origin.count(
                "Left out {} that the annotator refused.", "entity", sum(map(bool, map(_rejection, spans)))
            )
            spans = [span for span in spans if not _rejection(span)]
        entities = None if spans is None else reader.read(spans, row.get(texts.column))
        words = text_rows.given_word_offsets(row.get("tokens"), row.get(texts.column), rows)
        yield from texts.sentences(row, entities, used=["spans", "tokens", "answer"], words=words)
    texts.check()


def is_spacy(rows: Rows, options: ReadOptions) -> bool:
    first = next((tokens[0] for tokens in rows.values("tokens") if isinstance(tokens, list) and tokens), None)
    has_groups = any(isinstance(groups, dict) for groups in rows.values("spans"))
    has_tokens = isinstance(first, dict) and "start" in first and "text" not in first
    if not ("ents" in rows.columns or has_groups or has_tokens):
        return False
    if (layer := span_rows.likeliest_layer(rows, options)) is None:
        return True
    is_own = (layer.column == "ents" or layer.column.startswith("spans.")) and layer.kind != "names"
    return is_own and span_rows.counting_of(rows, options, layer)[0] == Counting()


def _span_group(rows: Rows, options: ReadOptions) -> str | None:
    """Returns the group under "spans" to read, which holds the labels where "ents" does not."""
    groups = list({name: None for spans in rows.values("spans") if isinstance(spans, dict) for name in spans})
    if options.tag_column is not None and options.tag_column != "ents":
        rows.origin.used.add("tag_column")
        wanted = options.tag_column
        return find_column(wanted.removeprefix("spans.") if isinstance(wanted, str) else wanted, groups, "tag_column")
    if groups and any(rows.values("ents")):
        rows.origin.note(f'Read "ents", and not the span groups {listed(groups)}; --tag_column names one.')
        return None
    if len(groups) > 1:
        raise InputError(f"has the span groups {listed(groups)}. Name the right one with --tag_column.")
    return groups[0] if groups else None


def read_spacy(rows: Rows, options: ReadOptions) -> Iterator[Sentence]:
    """Yields the sentences, with spaCy's own words and sentence ends where the file has them."""
    texts, group = text_rows.TextRows(rows, options, "spacy"), _span_group(rows, options)

    def items_of(row: Row) -> Any:
        groups = row.get("spans")
        return row.get("ents") if group is None else groups.get(group) if isinstance(groups, dict) else None

    reader = EntityReader(sample_of(map(items_of, rows.head)), rows.origin, options)
    unread = layers.Unread(rows, ["ents", "spans"], is_labelled=any(map(items_of, rows.head)))
    for row in rows:
        unread.check(row)
        items, text = items_of(row), row.get(texts.column)
        entities = None if items is None else reader.read(items, text)
        sents = text_rows.ranges_of(row.get("sents"), text) if isinstance(text, str) else None
        yield from texts.sentences(
            row,
            entities,
            used=["ents", "tokens", "sents", "spans"],
            words=text_rows.given_word_offsets(row.get("tokens"), text, rows),
            starts=[start for start, _ in sents] if sents else None,
        )
    texts.check()
