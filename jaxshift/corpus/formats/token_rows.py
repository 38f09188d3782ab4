"""Rows with lists of tokens: Hugging Face datasets, BOND (Liang et al., 2020), and SciERC and DyGIE++.

hf:    {"tokens": ["Mara", "left"], "ner_tags": ["B-PER", "O"]}
       {"tokens": ["Mara", "left"], "ner_tags": [1, 0]}
       {"text": "Mara left", "labels": "B-PER O"}
bond:  [{"str_words": ["Mara", "left"], "tags": [3, 0]}], with a tag_to_id.json beside it
dygie: {"doc_key": "d1", "sentences": [["Mara", "left"], ["Oslo", "froze"]], "ner": [[[0, 0, "PER"]], [[2, 2, "LOC"]]]}
"""

import dataclasses
import re
from collections.abc import Iterable, Iterator
from typing import Any

from jaxshift.corpus import token_markup
from jaxshift.corpus.containers import json_values, roles
from jaxshift.corpus.containers.frames import class_names
from jaxshift.corpus.containers.rows import Rows, as_json, as_text, document_name, is_blank, is_strings, listed, meta_of
from jaxshift.corpus.formats import layers, span_rows, text_rows
from jaxshift.corpus.formats.conll2012 import unescape_treebank
from jaxshift.corpus.offsets import distinct_spans
from jaxshift.corpus.options import ReadOptions
from jaxshift.corpus.origin import Output
from jaxshift.corpus.sentence import Sentence, Span, shared_word
from jaxshift.corpus.tags import OVERLAP_NOTE, TagReader, are_ids, is_tag, tags_from_spans
from jaxshift.corpus.text_file import TextFile
from jaxshift.errors import InputError, plural, quote

# BOND's and T-NER's, each like {"O": 0, "B-PER": 1}.
TAG_FILES = ("tag_to_id.json", "label.json")
INFO_FILE = "dataset_info.json"
_OTHER_LAYERS = re.compile(r"(^|_)([ux]?pos|chunk|heads?|dep\w*|lemmas?|ids|mask|langs|chars|offsets)(_|$)")


def _from_table(file: TextFile, ids: Any) -> dict[int, str]:
    if not isinstance(ids, dict) or len({n for n in ids.values() if type(n) is int}) != len(ids):
        raise file.error('does not give each tag an id of its own. Write it like {"O": 0, "B-PER": 1}.')
    return {number: name for name, number in ids.items()}


def tag_id_names(rows: Rows, column: str | None, options: ReadOptions) -> dict[int, str] | None:
    """Returns the names of tag ids from the container or a file beside it; --tag_names overrules both."""
    stored = rows.tag_names.get(column or "")
    if options.tag_names:
        if stored and list(stored) != list(options.tag_names):
            rows.origin.note("Named the tags by --tag_names, though the data holds other names for them.")
        return None
    if stored:
        return dict(enumerate(stored))
    return names_beside(rows.origin, column) if isinstance(rows.origin, TextFile) else None


def names_beside(data: TextFile, column: str | None) -> dict[int, str] | None:
    for name in (*TAG_FILES, INFO_FILE):
        if file := data.beside(name):
            value = json_values.whole(file)
            if name in TAG_FILES:
                return _from_table(file, value)
            if stored := class_names(value.get("features") if isinstance(value, dict) else None).get(column or ""):
                return dict(enumerate(stored))
    return None


def _as_tags(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _tags_in(rows: Rows, column: str) -> list[Any]:
    lists = (tags for tags in map(_as_tags, rows.values(column)) if isinstance(tags, list))
    return [tag for tags in lists for tag in tags]


def _holds_tag_names(rows: Rows, column: str) -> bool:
    """Returns whether a column has the names of a sentence's tags, in one string or in a list."""
    values = [_as_tags(value) for value in rows.values(column)[:50] if isinstance(value, str) or is_strings(value)]
    tags = [tag for value in values for tag in value]
    return "O" in tags and len(tags) > 1.5 * len(values) and sum(map(is_tag, tags)) > 0.9 * len(tags)


def _token_column(rows: Rows) -> str | None:
    listing = [
        column
        for column in roles.among(rows.columns, (*roles.WORD, *roles.TEXT))
        if any(value and is_strings(value) for value in rows.values(column))
    ]
    words = roles.among(listing, roles.WORD)
    # Under any other name, a list of strings may as well be the paragraphs of a text.
    return next(iter(words or [column for column in listing if has_tags(rows, column)]), None)


def parts_of_speech(rows: Rows) -> list[str]:
    """Returns the columns with a name as vague as "tags" whose values are parts of speech or phrase chunks."""
    return rows.once(_find_parts_of_speech)


def _find_parts_of_speech(rows: Rows) -> list[str]:
    vague = [name for name in roles.among(rows.columns, roles.TAG) if not re.search("ne|ent", name.lower())]
    lists = {name: [tag for tags in rows.values(name) if is_strings(tags) for tag in tags] for name in vague}
    return [name for name, tags in lists.items() if roles.holds_syntax(tags)]


def _tag_columns(rows: Rows, tokens: str) -> list[str]:
    """Returns the columns that could hold the tags: those of a usual name, or else any with a tag for each token."""
    found = []
    for column in rows.columns:
        if column == tokens or _OTHER_LAYERS.search(roles.normalize_name(column)):
            continue
        pairs = [(row.get(tokens), row[column]) for row in rows.head if isinstance(row.get(column), list)]
        values = [tag for _, tags in pairs for tag in tags]
        if not values or any(isinstance(tag, list | dict) for tag in values):
            found += [column] if _holds_tag_names(rows, column) else []
            continue
        pairs = [(words.split() if isinstance(words, str) else words, tags) for words, tags in pairs]
        fits = 2 * sum(isinstance(words, list) and len(words) == len(tags) for words, tags in pairs) > len(pairs)
        look = are_ids(values) or bool(roles.tag_columns([(), list(map(as_text, values))]))
        is_named = roles.normalize_name(column) in roles.TAG
        if column in parts_of_speech(rows):
            continue
        found += [column] if (fits and look) or (is_named and (fits or look)) else []
    named = roles.among(found, roles.TAG)
    return named[:1] if named and roles.normalize_name(named[0]) == "ner_tags" else named or found


def has_tags(rows: Rows, tokens: str) -> bool:
    return bool(_tag_columns(rows, tokens))


def matches(rows: Rows, options: ReadOptions) -> bool:
    if span_rows.named_layer(rows, options):
        return False
    if options.token_column in rows.columns and any(map(is_strings, rows.values(str(options.token_column)))):
        tokens: str | None = str(options.token_column)
    else:
        tokens = _token_column(rows)
    if tokens:
        is_named = options.tag_column in rows.columns
        return is_named or has_tags(rows, tokens) or not layers.candidates(rows)
    return any(_holds_tag_names(rows, column) for column in rows.columns)


def _tag_column(rows: Rows, options: ReadOptions, tokens: str) -> str | None:
    if named := rows.named(options, "tag_column"):
        return named
    found = _tag_columns(rows, tokens)
    is_guess = found and not roles.among(found, roles.TAG) and are_ids(_tags_in(rows, found[0]))
    if len(found) > 1 or (is_guess and not options.tag_names and found[0] not in rows.tag_names):
        raise InputError(f"the entity tags could be in {listed(found)}. Name their column with --tag_column.")
    return found[0] if found else None


def _words(value: Any, column: str, is_joined: bool) -> tuple[str, ...]:
    words = value.split() if isinstance(value, str) and (is_joined or not value.strip()) else value
    if not is_strings(words):
        raise InputError(
            f"has no list of strings under {quote(column)}, but {quote(value)}. Give the sentence its words."
        )
    return tuple(map(shared_word, words))


def read(rows: Rows, options: ReadOptions, *, ignored: Iterable[str] = ()) -> Iterator[Sentence]:
    """Yields the sentences, with the other columns as their `meta`."""
    tokens = rows.named(options, "token_column") or _token_column(rows)
    if tokens is None:
        others = [column for column in rows.columns if not _holds_tag_names(rows, column)]
        without_tags = [{key: row.get(key) for key in others} for row in rows.head]
        tokens = text_rows.text_column(without_tags, rows.origin, options) or ""
    tags, document = _tag_column(rows, options, tokens), rows.document_column(options, taken=tokens)
    sample = _tags_in(rows, tags) if tags else []
    reader = TagReader(sample, rows.origin, options, tag_id_names(rows, tags, options) if are_ids(sample) else None)
    used = [tokens, tags, *ignored, *(["document"] if document == "document" else [])]
    is_joined = not any(map(is_strings, rows.values(tokens)))
    if not tags and (passed := parts_of_speech(rows)):
        rows.origin.note(f"Did not read {listed(passed)}, which looks like parts of speech; --tag_column reads it.")
    first_words = [word for words in rows.values(tokens)[:100] if is_strings(words) for word in words]
    markup = token_markup.find(first_words, rows.origin)
    unread = layers.Unread(rows, used, is_labelled=bool(tags))
    for row in rows:
        words, values = _words(row.get(tokens), tokens, is_joined), _as_tags(row.get(tags or "")) or None
        if values is None or is_blank(values):
            unread.check(row)
            spans = None
        elif not isinstance(values, list) or len(values) != len(words):
            found = plural(len(values), "tag") if isinstance(values, list) else f"{quote(values)} for its tags"
            raise InputError(f"has {plural(len(words), 'token')} but {found}. Give one tag a token.")
        else:
            spans = reader.spans(values)
        if not words:
            rows.origin.count("Left out {} without words.", "row")
            continue
        words = tuple(token_markup.removed(markup, words)) if markup else words
        name, meta = document_name(row.get(document or "")), meta_of(row, used)
        yield Sentence(words, spans, name, meta=meta, file=rows.origin.name, line=rows.line)


def write(sentences: Iterable[Sentence], output: Output) -> Iterator[str]:
    """Yields a line for each sentence, with IOB2 tags by name, which `datasets.load_dataset("json")` reads."""
    for sentence in output.keeping(sentences, "spans", "document", "meta"):
        tags, num_left_out = tags_from_spans(sentence.spans or (), len(sentence.tokens))
        output.count(OVERLAP_NOTE, "entity", num_left_out)
        row = {"tokens": sentence.tokens} | ({} if sentence.spans is None else {"ner_tags": tags})
        optional = {"document": sentence.document, "meta": sentence.meta}
        yield as_json(row | {key: value for key, value in optional.items() if value is not None}) + "\n"


def is_bond(rows: Rows, options: ReadOptions) -> bool:
    return "str_words" in rows.columns


def read_bond(rows: Rows, options: ReadOptions) -> Iterator[Sentence]:
    """Yields the sentences. The files' other keys are ids in their authors' vocabularies, and are not read."""
    named = dataclasses.replace(
        options, token_column="str_words", tag_column="tags" if "tags" in rows.columns else None
    )
    return read(rows, named, ignored=("words", "chars", "defs"))


def _are_sentences(value: Any) -> bool:
    return isinstance(value, list) and all(map(is_strings, value))


def is_dygie(rows: Rows, options: ReadOptions) -> bool:
    return any(value and _are_sentences(value) for value in rows.values("sentences"))


def _dygie_span(item: Any, first: int, length: int) -> Span:
    match item:
        case [int() as start, int() as end, str() as label, *_] if label and first <= start <= end < first + length:
            return Span(start - first, end + 1 - first, label)
    raise InputError(
        f"the entity {quote(item)} does not lie within its sentence, which has the document's tokens {first} to "
        f"{first + length - 1}. Give [first token, last token, type], counting over the whole document."
    )


def read_dygie(rows: Rows, options: ReadOptions) -> Iterator[Sentence]:
    """Yields the sentences; relations and coreference are not read. Offsets run over the document, end included."""
    column = rows.named(options, "tag_column") or "ner"
    if "predicted_ner" in rows.columns and column == "ner":
        rows.origin.note('Did not read "predicted_ner"; --tag_column=predicted_ner does.')
    document_column = rows.document_column(options, also=["id"])
    for row in rows:
        sentences, entities = row.get("sentences"), row.get(column)
        if not isinstance(sentences, list) or not _are_sentences(sentences):
            raise InputError('has no lists of strings under "sentences". Give each sentence a list of its words.')
        if entities is not None and not (
            isinstance(entities, list) and len(entities) == len(sentences) and all(type(x) is list for x in entities)
        ):
            raise InputError(f'has {len(sentences)} sentences, and not as many lists under "{column}". Give each one.')
        document, first = document_name(row.get(document_column or "")) or str(rows.number), 0
        for index, words in enumerate(sentences):
            spans = None
            if entities is not None:
                spans = distinct_spans((_dygie_span(item, first, len(words)) for item in entities[index]), rows.origin)
            if words:
                yield Sentence(
                    unescape_treebank(words, rows.origin), spans, document, file=rows.origin.name, line=rows.line
                )
            else:
                rows.origin.count("Left out {} without words.", "sentence")
            first += len(words)
