"""What Prodigy's `db-out` writes: a task a line, with the annotator's answer.

{"text": "Mara left.", "spans": [{"start": 0, "end": 4, "label": "PER"}], "answer": "accept"}
"""

from collections.abc import Iterator

from jaxshift.corpus.containers.rows import Rows
from jaxshift.corpus.formats import text_rows
from jaxshift.corpus.options import ReadOptions
from jaxshift.corpus.sentence import Sentence

_REFUSALS = {"reject": "rejected", "ignore": "ignored"}
_SPAN_VIEWS = ("ner", "ner_manual", "spans", "spans_manual")


def _refusal(item: object) -> str | None:
    return _REFUSALS.get(str(item.get("answer")).strip().lower()) if isinstance(item, dict) else None


def matches(rows: Rows, options: ReadOptions) -> bool:
    answered = any(answer in ("accept", *_REFUSALS) for answer in rows.values("answer"))
    has_own_tokens = any(
        isinstance(tokens, list) and tokens and type(tokens[0]) is dict for tokens in rows.values("tokens")
    )
    return answered or "_input_hash" in rows.columns or (has_own_tokens and "ents" not in rows.columns)


def read(rows: Rows, options: ReadOptions) -> Iterator[Sentence]:
    """Yields the accepted tasks' sentences. Prodigy leaves "spans" out of a task in which nothing was marked."""
    texts, is_ner = text_rows.TextRows(rows, options, "prodigy"), "spans" in rows.columns
    for row in rows:
        if refusal := _refusal(row):
            rows.origin.count(f"Left out {{}} that the annotator {refusal}.", "row")
            continue
        if row.get("_view_id") == "ner":
            rows.origin.count("Took {} from a yes-or-no session, in which other entities may be unmarked.", "row")
        text_rows.refuse_unread_labels(row, ["spans", "tokens", "relations", "versions"])
        spans = row.get("spans")
        if spans is None and "answer" in row and (is_ner or row.get("_view_id") in _SPAN_VIEWS):
            spans = []
        if isinstance(spans, list):
            rows.origin.count("Left out {} that the annotator refused.", "entity", sum(map(bool, map(_refusal, spans))))
            spans = [span for span in spans if not _refusal(span)]
        marks = None if spans is None else text_rows.parse_marks(spans, rows, options)
        words = text_rows.own_words(row.get("tokens"), row.get(texts.column), rows)
        yield from texts.sentences(row, marks, used=["spans", "tokens", "answer"], words=words)
    texts.check()
