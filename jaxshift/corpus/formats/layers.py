"""Finds where rows keep their entities, at any depth, and makes sure that none are passed over in silence.

A layer is one set of entities, such as an annotator's or a model's. It goes by its keys, joined with full stops.
"""

import functools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple

from jaxshift.corpus import names
from jaxshift.corpus.containers import roles
from jaxshift.corpus.containers.rows import Row, Rows, is_strings, listed
from jaxshift.corpus.span_records import has_record_keys, parse_records
from jaxshift.corpus.tags import shows_prefixes
from jaxshift.errors import InputError, quote

# Our writers add this key, which annotation tools carry along, so that a sentence comes back with its own words.
TOKEN_OFFSETS = "token_offsets"
_BY_PEOPLE = re.compile(r"(^|\.)(responses|annotations?)(\.|$)", re.IGNORECASE)
_BY_MODEL = re.compile(r"suggestion|prediction|predicted", re.IGNORECASE)
# Only under such a key are bare names, or offsets without a type, likely to be entities.
_USUAL = re.compile(
    r"entit|span|mention|label|annot|pred|suggest|extract|output|response|answer|completion|result|generat|gold"
    r"|(\b|_)(ents|ner|names|llm)(\b|_)",
    re.IGNORECASE,
)
_NOT_ENTITIES = frozenset({"relations", "tokens", "sents", "versions", TOKEN_OFFSETS})
# A tweet keeps its links under "entities".
_TWEET_KEYS = frozenset({"hashtags", "urls", "user_mentions"})
_NESTING_KEYS = ("label", "labels", "annotation", "annotations")
_NUMBER = re.compile(r"[\[(,:] ?\d+[\]),}]")
_MAX_SAMPLE, _MAX_DEPTH = 100, 8
Kind = Literal["offsets", "names", "empty"]
# A value, and the other text of its row.
_Cell = tuple[Any, str]


class Layer(NamedTuple):
    column: str
    kind: Kind

    @property
    def is_by_people(self) -> bool:
        return bool(_BY_PEOPLE.search(self.column)) and not self.is_by_model

    @property
    def is_by_model(self) -> bool:
        return bool(_BY_MODEL.search(self.column))


def decoded(value: Any) -> Any:
    return names.decode(value) if isinstance(value, str) else value


def holds_objects(value: Any) -> bool:
    return type(value) is list and bool(value) and type(value[0]) is dict


def likeliest_kind(values: Iterable[Any]) -> Kind:
    """Returns how to read values that are said to be entities: by offsets, if they hold any such numbers."""
    has_numbers = any(_NUMBER.search(value if isinstance(value, str) else str(value)) for value in values)
    return "offsets" if has_numbers else "names"


def _text_beside(row: Row, column: str) -> str:
    """Returns whatever could be a row's text, which is not known before its labels are."""
    values = [value for key, value in row.items() if key != column]
    values += [inner for value in values if isinstance(value, dict) for inner in value.values()]
    return "\n".join(" ".join(v) if is_strings(v) else v for v in values if isinstance(v, str) or is_strings(v))


def _parsed(parse: Any, cells: Sequence[_Cell]) -> list[tuple[Any, Any, str]] | None:
    """Returns each entity with its value and text, unless most of the values that say anything are malformed."""
    found, num_read, num_refused = [], 0, 0
    for value, text in cells:
        try:
            entities = parse(value, text)
        except InputError:
            num_refused += 1
            continue
        num_read += bool(entities)
        found += [(entity, value, text) for entity in entities]
    return found if num_read >= num_refused else None


def _kind(cells: Sequence[_Cell], column: str) -> Kind | None:
    is_usual, last_key = bool(_USUAL.search(column)), roles.normalize_name(column.rpartition(".")[2])
    values, num_broken = [], 0
    for value, text in cells[:_MAX_SAMPLE]:
        try:
            values.append((decoded(value), text))
        except InputError:
            num_broken += names.is_written_out(value)
    if not values:
        return "names" if is_usual and 2 * num_broken > len(cells[:_MAX_SAMPLE]) else None
    if records := _parsed(parse_records, values):
        num_fitting = sum(isinstance(value, list) and record.end <= len(text) for record, value, text in records)
        own_keys = {key for value, _ in values if isinstance(value, dict) for key in value}
        is_typed = not any(str(record.label) in own_keys for record, *_ in records)
        return "offsets" if is_usual or (is_typed and 2 * num_fitting > len(records)) else None
    if records is not None and len(values) == len(cells[:_MAX_SAMPLE]):
        return "empty" if last_key in roles.SPANS or _BY_PEOPLE.search(column) else None
    if is_usual and (found := _parsed(names.parse_names, values)):
        num_found = sum(name.text.casefold() in text.casefold() for name, _, text in found)
        is_listed = all(isinstance(value, list) for _, value, _ in found)
        return "names" if 2 * num_found > len(found) - is_listed or (is_listed and last_key in roles.SPANS) else None
    return None


def _search(cells: Sequence[_Cell], column: str, depth: int = 0) -> list[Layer]:
    below: list[Layer] = []
    if depth < _MAX_DEPTH and 2 * sum(isinstance(value, dict) for value, _ in cells) > len(cells):
        inner: dict[str, list[_Cell]] = {}
        for value, text in cells:
            for key, item in value.items() if isinstance(value, dict) else ():
                if key not in _NOT_ENTITIES and _could_hold_entities(item):
                    inner.setdefault(key, []).append((item, text))
        if _TWEET_KEYS & inner.keys():
            return []
        below = [layer for key, own in inner.items() for layer in _search(own, f"{column}.{key}", depth + 1)]
        # Keys in capitals are types, each with its own entities.
        if any(layer.kind != "empty" for layer in below) and not all(map(str.isupper, inner)):
            return below
    kind = _kind(cells, column)
    return [Layer(column, kind)] if kind and not (below and kind == "empty") else below


def _could_hold_entities(value: Any) -> bool:
    return isinstance(value, list | dict) or (isinstance(value, str) and ("[" in value or "{" in value))


def find(rows: Rows) -> list[Layer]:
    """Returns the layers in the first rows."""
    return rows.once(_find)


def _find(rows: Rows) -> list[Layer]:
    layers = []
    # What we wrote under "meta" was passed over when it was first read.
    skipped = _NOT_ENTITIES | ({"meta"} if {TOKEN_OFFSETS, "document"} & set(rows.columns) else set())
    for column in rows.columns:
        filled = [row for row in rows.head if _could_hold_entities(row.get(column))] if column not in skipped else []
        filled.sort(key=functools.partial(_is_hollow, column))
        if filled and (column.casefold() != "text"):
            layers += _search([(row[column], _text_beside(row, column)) for row in filled[: 2 * _MAX_SAMPLE]], column)
    return layers


def _is_hollow(column: str, row: Row) -> bool:
    return row[column] in ([], {}, [[]], "[]", "{}")


def candidates(rows: Rows) -> list[Layer]:
    """Returns the layers that could be the labels. What people marked comes before what a model proposed to them."""
    layers = find(rows)
    filled = [layer for layer in layers if layer.kind != "empty"]
    # Names beside offsets mostly repeat them.
    filled = [layer for layer in filled if layer.kind == "offsets"] or filled
    if by_people := [layer for layer in layers if layer.is_by_people]:
        filled = [layer for layer in filled if not layer.is_by_model]
        if not filled:
            return [layer for layer in by_people if layer.kind != "empty"] or by_people[:1]
    usual = roles.among([layer.column for layer in layers], roles.SPANS)
    return filled or [layer for layer in layers if layer.column in usual[:1]] or layers[:1]


def _suspects(value: Any, column: str, depth: int = 0) -> Iterator[str]:
    """Yields the places below a column that hold anything like entities or tags, readable or not."""
    if isinstance(value, dict) and depth < _MAX_DEPTH:
        for key, item in value.items():
            if key not in _NOT_ENTITIES and isinstance(item, list | dict):
                yield from _suspects(item, f"{column}.{key}", depth + 1)
    elif isinstance(value, list) and value and depth < _MAX_DEPTH:
        first = value[0]
        if isinstance(first, str):
            is_span = len(value) > 2 and type(value[1]) is type(value[2]) is int and depth
            if is_span or (is_strings(value) and shows_prefixes(value) and ("O" in value or depth)):
                yield column
        elif isinstance(first, dict) and has_record_keys(first):
            yield column
        elif isinstance(first, list | dict):
            if any(_suspects(first, column, depth + 1)):
                yield column
        elif depth and len(value) in (3, 4) and type(first) is type(value[1]) is int and type(value[2]) is str:
            yield column


def _is_named_for_entities(key: str, value: Any) -> bool:
    name = roles.normalize_name(key)
    value = list(value.values()) if isinstance(value, dict) and name in _NESTING_KEYS else value
    if not (isinstance(value, list) and value):
        return False
    return name == "ner_tags" or (name in roles.SPANS and isinstance(value[0], dict | list))


class Unread:
    """Watches the columns that a reader passes on as `meta`, since labels there would go unnoticed.

    What the first rows hold gets a note. What turns up only later, or would leave the text unlabelled under a key
    such as "entities", is an error.
    """

    def __init__(self, rows: Rows, used: Iterable[str | None], *, is_labelled: bool) -> None:
        used = {column for column in used if column}
        self._ignored = {*used, *_NOT_ENTITIES, "meta"}
        has_tokens = any(is_strings(row.get(column)) for row in rows.head[:1] for column in used & set(roles.WORD))
        self._fix = "" if has_tokens else "; to read the text alone, pass --format=table"
        layers = [layer.column for layer in find(rows) if layer.kind != "empty"]
        layers = [name for name in layers if not any(f"{name}.".startswith(f"{own}.") for own in used)]
        if layers:
            rows.origin.note(f"Did not read the entities in {listed(layers)}; --tag_column names the ones to read.")
        cells = [(key, value) for row in rows.head for key, value in row.items() if _is_filled(value)]
        cells = [(key, value) for key, value in cells if key not in self._ignored]
        suspects = dict.fromkeys(place for key, value in cells for place in _suspects(value, key))
        if others := [place for place in suspects if not any(f"{place}.".startswith(f"{own}.") for own in layers)]:
            rows.origin.note(f"Did not read {listed(others)}, which may hold entities; --tag_column tries it.")
        self._seen = {key for key, _ in cells}
        self._ignored |= self._seen if is_labelled else set()

    def check(self, row: Row) -> None:
        for key, value in row.items():
            if key in self._ignored or not _is_filled(value):
                continue
            if _is_named_for_entities(key, value) or (key not in self._seen and any(_suspects(value, key))):
                raise InputError(
                    f"has entities under {quote(key)} that were not read: {quote(value)}. "
                    f'Give each like [0, 4, "PER"], under one key from the first row on{self._fix}.'
                )


def _is_filled(value: Any) -> bool:
    return type(value) in (list, dict) and bool(value)
