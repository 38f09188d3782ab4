"""A sentence a row, as a list of tokens and a list of tags: what Hugging Face datasets hold.

{"tokens": ["Mara", "left"], "ner_tags": ["B-PER", "O"]}
{"tokens": ["Mara", "left"], "ner_tags": [1, 0]}
{"text": "Mara left", "labels": "B-PER O"}
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from jaxshift.corpus.containers import names
from jaxshift.corpus.containers.cells import as_text, is_blank, is_strings
from jaxshift.corpus.containers.rows import Rows, document_name, listed, meta_of
from jaxshift.corpus.formats import column_roles, exporting, id_names, text_rows
from jaxshift.corpus.formats.losses import noting_lost_fields, overlap_note
from jaxshift.corpus.options import ReadOptions
from jaxshift.corpus.sentence import Sentence, shared_word
from jaxshift.corpus.tag_reader import TagReader, are_ids
from jaxshift.corpus.tags import is_tag, tags_from_spans
from jaxshift.errors import InputError, plural, quote

_OTHER_LAYERS = re.compile(r"(^|_)([ux]?pos|chunk|heads?|dep\w*|lemmas?|ids|mask|langs|chars|offsets)(_|$)")


def _as_tags(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _tags_in(rows: Rows, column: str) -> list[Any]:
    lists = (tags for tags in map(_as_tags, rows.values(column)) if isinstance(tags, list))
    return [tag for tags in lists for tag in tags]


def _spells_tags(rows: Rows, column: str) -> bool:
    """Returns whether a column has the names of a sentence's tags, in one string or in a list."""
    values = [_as_tags(value) for value in rows.values(column)[:50] if isinstance(value, str) or is_strings(value)]
    tags = [tag for value in values for tag in value]
    return "O" in tags and len(tags) > 1.5 * len(values) and sum(map(is_tag, tags)) > 0.9 * len(tags)


def _token_column(rows: Rows) -> str | None:
    listing = [
        column
        for column in names.among(rows.columns, (*names.WORD, *names.TEXT))
        if any(value and is_strings(value) for value in rows.values(column))
    ]
    words = names.among(listing, names.WORD)
    # Under any other name, a list of strings may as well be the paragraphs of a text.
    return next(iter(words or [column for column in listing if has_tags(rows, column)]), None)


def _tag_columns(rows: Rows, tokens: str) -> list[str]:
    """Returns the columns that could hold the tags: those of a usual name, or else any with a tag for each token."""
    found = []
    for column in rows.columns:
        if column == tokens or _OTHER_LAYERS.search(names.plain_name(column)):
            continue
        pairs = [(row.get(tokens), row[column]) for row in rows.head if isinstance(row.get(column), list)]
        values = [tag for _, tags in pairs for tag in tags]
        if not values or any(isinstance(tag, list | dict) for tag in values):
            found += [column] if _spells_tags(rows, column) else []
            continue
        pairs = [(words.split() if isinstance(words, str) else words, tags) for words, tags in pairs]
        fits = 2 * sum(isinstance(words, list) and len(words) == len(tags) for words, tags in pairs) > len(pairs)
        look = are_ids(values) or bool(column_roles.tag_columns([(), list(map(as_text, values))]))
        is_named = names.plain_name(column) in names.TAG
        found += [column] if (fits and look) or (is_named and (fits or look)) else []
    named = names.among(found, names.TAG)
    return named[:1] if named and names.plain_name(named[0]) == "ner_tags" else named or found


def has_tags(rows: Rows, tokens: str) -> bool:
    return bool(_tag_columns(rows, tokens))


def matches(rows: Rows, options: ReadOptions) -> bool:
    if options.token_column in rows.columns and any(map(is_strings, rows.values(str(options.token_column)))):
        return True
    if tokens := _token_column(rows):
        has_marks = any(text_rows.holds_marks(value) for row in rows.head for value in row.values())
        return has_tags(rows, tokens) or not has_marks or not names.among(rows.columns, names.TEXT)
    return any(_spells_tags(rows, column) for column in rows.columns)


def _tag_column(rows: Rows, options: ReadOptions, tokens: str) -> str | None:
    if named := rows.named(options, "tag_column"):
        return named
    found = _tag_columns(rows, tokens)
    is_guess = found and not names.among(found, names.TAG) and are_ids(_tags_in(rows, found[0]))
    if len(found) > 1 or (is_guess and not options.tag_names and found[0] not in rows.tag_names):
        raise InputError(f"the entity tags could be in {listed(found)}. Name their column with --tag_column.")
    return found[0] if found else None


def _words(value: Any, column: str, is_spelt: bool) -> tuple[str, ...]:
    words = value.split() if isinstance(value, str) and (is_spelt or not value.strip()) else value
    if not is_strings(words):
        raise InputError(f"has no list of strings under {column!r}, but {quote(value)}. Give the sentence its words.")
    return tuple(map(shared_word, words))


def read(rows: Rows, options: ReadOptions, *, ignored: Iterable[str] = ()) -> Iterator[Sentence]:
    """Yields the sentences, with the other columns as their `meta`."""
    tokens = rows.named(options, "token_column") or _token_column(rows)
    if tokens is None:
        others = [column for column in rows.columns if not _spells_tags(rows, column)]
        tokens = text_rows.text_column([{key: row.get(key) for key in others} for row in rows.head], rows, options)
    tags, document = _tag_column(rows, options, tokens), rows.document_column(options, taken=tokens)
    sample = _tags_in(rows, tags) if tags else []
    reader = TagReader(sample, rows.origin, options, id_names.find(rows, tags, options) if are_ids(sample) else None)
    used = [tokens, tags, *ignored, *(["document"] if document == "document" else [])]
    is_spelt = not any(map(is_strings, rows.values(tokens)))
    for row in rows:
        words, values = _words(row.get(tokens), tokens, is_spelt), _as_tags(row.get(tags or "")) or None
        if values is None or is_blank(values):
            text_rows.refuse_unread_labels(row, used)
            spans = None
        elif not isinstance(values, list) or len(values) != len(words):
            found = plural(len(values), "tag") if isinstance(values, list) else f"{quote(values)} for its tags"
            raise InputError(f"has {plural(len(words), 'token')} but {found}. Give one tag a token.")
        else:
            spans = reader.spans(values)
        if not words:
            rows.origin.count("Left out {} without words.", "row")
            continue
        name, meta = document_name(row.get(document or "")), meta_of(row, used)
        yield Sentence(words, spans, name, meta=meta, file=rows.origin.name, line=rows.line)


def write(sentences: Iterable[Sentence], name: str, notes: list[str]) -> Iterator[str]:
    """Yields a line for each sentence, with IOB2 tags by name, which `datasets.load_dataset("json")` reads."""
    num_overlapping = 0
    for sentence in noting_lost_fields(sentences, notes, kept=("spans", "document", "meta")):
        tags, num_left_out = tags_from_spans(sentence.spans or (), len(sentence.tokens))
        num_overlapping += num_left_out
        row = {"tokens": sentence.tokens} | ({} if sentence.spans is None else {"ner_tags": tags})
        optional = {"document": sentence.document, "meta": sentence.meta}
        yield exporting.as_json(row | {key: value for key, value in optional.items() if value is not None}) + "\n"
    notes += overlap_note(num_overlapping)
