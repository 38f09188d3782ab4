"""spaCy's `Doc.to_json()`, and the pairs of its tutorials, which arrive here as such rows.

{"text": "Mara left.", "ents": [{"start": 0, "end": 4, "label": "PER"}], "sents": [...], "tokens": [...]}
["Mara left.", {"entities": [[0, 4, "PER"]]}]
"""

from collections.abc import Iterator

from jaxshift.corpus.containers.rows import Rows, listed
from jaxshift.corpus.formats import text_rows
from jaxshift.corpus.options import ReadOptions
from jaxshift.corpus.sentence import Sentence
from jaxshift.errors import InputError


def matches(rows: Rows, options: ReadOptions) -> bool:
    first = next((tokens[0] for tokens in rows.values("tokens") if isinstance(tokens, list) and tokens), None)
    has_groups = any(isinstance(groups, dict) for groups in rows.values("spans"))
    return (
        "ents" in rows.columns or has_groups or (isinstance(first, dict) and "start" in first and "text" not in first)
    )


def _span_group(rows: Rows, options: ReadOptions) -> str | None:
    """Returns the group under "spans" to read, which holds the labels where "ents" does not."""
    groups = list({name: None for spans in rows.values("spans") if isinstance(spans, dict) for name in spans})
    if options.tag_column is not None and options.tag_column != "ents":
        return rows.named(options, "tag_column", groups)
    if groups and any(rows.values("ents")):
        rows.origin.note(f'Read "ents", and not the span groups {listed(groups)}; --tag_column names one.')
        return None
    if len(groups) > 1:
        raise InputError(f"has the span groups {listed(groups)}. Name the right one with --tag_column.")
    return groups[0] if groups else None


def read(rows: Rows, options: ReadOptions) -> Iterator[Sentence]:
    """Yields the sentences, with spaCy's own words and sentence ends where the file has them."""
    texts, group = text_rows.TextRows(rows, options, "spacy"), _span_group(rows, options)
    for row in rows:
        text_rows.refuse_unread_labels(row, ["ents", "tokens", "sents"])
        groups, text = row.get("spans"), row.get(texts.column)
        entities = row.get("ents") if group is None else groups.get(group) if isinstance(groups, dict) else None
        marks = None if entities is None else text_rows.parse_marks(entities, rows, options)
        sents = text_rows.ranges_of(row.get("sents"), text) if isinstance(text, str) else None
        yield from texts.sentences(
            row,
            marks,
            used=["ents", "tokens", "sents", "spans"],
            words=text_rows.own_words(row.get("tokens"), text, rows),
            starts=[start for start, _ in sents] if sents else None,
        )
    texts.check()
