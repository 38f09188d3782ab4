"""Sentences as lists of objects, one for each token and its tag, at any depth: spaCy 2, Stanza and CoreNLP.

{"id": 0, "paragraphs": [{"sentences": [{"tokens": [{"orth": "Mara", "ner": "U-PER"}, {"orth": "left", "ner": "O"}]}]}]}
"""

from collections.abc import Iterator
from typing import Any

from jaxshift.corpus.containers import roles
from jaxshift.corpus.containers.rows import Row, Rows, as_text, document_name, find_column, listed
from jaxshift.corpus.formats import layers
from jaxshift.corpus.options import ReadOptions
from jaxshift.corpus.sentence import Sentence, shared_word
from jaxshift.corpus.tags import BLANKS, TagReader
from jaxshift.errors import InputError

_WORD_KEYS = ("originaltext", "orth", *roles.WORD, "text")


def _word_key(item: Any) -> str | None:
    keys = roles.among(item, _WORD_KEYS) if isinstance(item, dict) else []
    is_token = keys and not any(layers.holds_objects(value) for value in item.values())
    return next((key for key in keys if isinstance(item[key], str)), None) if is_token else None


def _sentences(value: Any) -> Iterator[list[Row]]:
    if isinstance(value, list) and value and _word_key(value[0]) and all(isinstance(item, dict) for item in value):
        yield value
    elif isinstance(value, list | dict):
        # CoreNLP lists the mentions of entities beside the tokens.
        parts = value
        if isinstance(value, dict):
            parts = [value[key] for key in roles.among(value, roles.WORD)[:1]] or list(value.values())
        yield from (tokens for part in parts if isinstance(part, list | dict) for tokens in _sentences(part))


def _sample(rows: Rows) -> dict[str, list[str]]:
    """Returns the first tokens' values, by their keys."""
    nested = (row for row in rows.head if any(map(layers.holds_objects, row.values())))
    tokens = [token for row in nested for sentence in _sentences(row) for token in sentence][:5000]
    keys = dict.fromkeys(key for token in tokens for key in token)
    return {key: [as_text(token.get(key)) for token in tokens] for key in keys}


def _tag_keys(rows: Rows) -> list[str]:
    sample = rows.once(_sample)
    filled = {key: [value for value in sample[key] if value not in BLANKS] for key in roles.among(sample, roles.TAG)}
    return [key for key, values in filled.items() if roles.tag_columns([(), values, ()])]


def matches(rows: Rows, options: ReadOptions) -> bool:
    """Objects that have offsets, beside a text, are its entities rather than all its tokens."""
    return bool(_tag_keys(rows)) and not any(layer.kind == "offsets" for layer in layers.find(rows))


def read(rows: Rows, options: ReadOptions) -> Iterator[Sentence]:
    """Yields the sentences. A row that nests them is a document."""
    sample, found = rows.once(_sample), _tag_keys(rows)
    if options.tag_column is not None:
        rows.origin.used.add("tag_column")
        found = [find_column(options.tag_column, list(sample), "tag_column")]
    if not found:
        raise InputError('has no lists of tokens like [{"text": "Oslo", "ner": "B-LOC"}]. Leave the format out.')
    if len(found) > 1:
        raise InputError(f"the tokens' {listed(found)} all look like entity tags. Name one with --tag_column.")
    [key] = found
    tags, column = TagReader(sample[key], rows.origin, options), rows.document_column(options, also=["id"])
    for row in rows:
        is_nested = not roles.among(row, roles.WORD)
        document = document_name(row.get(column or "")) or (str(rows.number) if is_nested else None)
        sentences = list(_sentences(row))
        rows.origin.count("Left out {} without words.", "row", not sentences)
        for tokens in sentences:
            word = _word_key(tokens[0]) or ""
            words = tuple(shared_word(as_text(token.get(word))) for token in tokens)
            values = [token.get(key) for token in tokens]
            spans = tags.spans(values) if any(value is not None for value in values) else None
            yield Sentence(words, spans, document, file=rows.origin.name, line=rows.line)
