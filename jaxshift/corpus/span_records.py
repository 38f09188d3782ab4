"""Reads entities that are given by offsets, however a tool nests them, and settles what the offsets count.

[[0, 4, "PER"]]                                       {"PER": {"Mara": [[0, 3]]}}
[{"span": {"begin": 0, "end": 4}, "obj": "PER"}]      {"start": [0], "end": [4], "label": ["PER"]}
"""

import functools
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from jaxshift.corpus.names import NAME_KEYS, SCORE_KEYS, TYPE_KEYS, WRAPPER_KEYS, plain_key
from jaxshift.corpus.offsets import CharSpan
from jaxshift.corpus.segmentation import is_word_edge
from jaxshift.corpus.tags import as_id, parse_tag
from jaxshift.errors import InputError, quote

_START = re.compile(r"start|begin")
_PAIR_KEYS = ("span", "offsets", "offset", "position", "pos", "indices", "range", "charspan")
# A subword's marks are not in the text, and an uncased model has dropped the capitals.
_NOT_LETTERS = re.compile(r"^Ġ|[\W_]+")
_MIN_FITTING, _FEW_RECORDS, _MAX_SAMPLE = 0.9, 10, 500


class Record(NamedTuple):
    """An entity as a file gives it.

    Attributes:
        label: A type, a tag or an id.
        name: Its words, if the file repeats them.
        is_quoted: Whether `name` is certain to be the text itself, and not a subword or a canonical name.
    """

    start: int
    end: int
    label: Any
    score: float | None = None
    name: str | None = None
    is_quoted: bool = False


class _Keys(NamedTuple):
    """The keys that could hold each part of an object's entity, best first."""

    offsets: list[tuple[str, str]]
    lengths: list[tuple[str, str]]
    pairs: list[str]
    types: list[str]
    names: list[str]
    scores: list[str]


@functools.lru_cache(maxsize=1024)
def _keys(keys: tuple[str, ...]) -> _Keys:
    written = {plain_key(key): key for key in keys}
    starts = sorted(filter(_START.search, written), key=lambda key: ("token" in key, len(key)))
    ends = [(key, _START.sub("end", key)) for key in starts] + [(key, "stop") for key in starts] + [("from", "to")]
    lengths = [(key, "length") for key in (*starts, "offset")]

    def present(pairs: list[tuple[str, str]]) -> list[tuple[str, str]]:
        return [(written[first], written[second]) for first, second in pairs if {first, second} <= written.keys()]

    others = ([written[key] for key in usual if key in written] for usual in (_PAIR_KEYS, TYPE_KEYS, NAME_KEYS))
    return _Keys(present(ends), present(lengths), *others, [written[key] for key in SCORE_KEYS if key in written])  # type: ignore[call-arg]


def has_record_keys(item: dict[str, Any]) -> bool:
    """Returns whether an object has a key for a type, and one for a name or a place."""
    keys = _keys(tuple(item))
    has_place = any(re.search("start|begin|offset|span|pos|loc|ind|idx|token", plain_key(key)) for key in item)
    return bool(keys.types) and (has_place or bool(set(keys.names) - set(keys.types[:1])))


def _number(value: Any) -> int | None:
    return value if type(value) is int else as_id(value)


def _offsets(item: dict[str, Any], keys: _Keys) -> tuple[Any, Any] | None:
    for start, end in keys.offsets:
        if item[start] is not None:
            return item[start], item[end]
    for start, length in keys.lengths:
        if type(item[start]) is type(item[length]) is int:
            return item[start], item[start] + item[length]
    pairs = (item[key] for key in keys.pairs if type(item[key]) is list and len(item[key]) == 2)
    return next(((start, end) for start, end in pairs if type(start) is type(end) is int), None)


def _typed(record: Record, item: Any) -> Iterator[Record]:
    if record.start is None or record.end is None or record.label in (None, []):
        raise InputError(f'the entity {quote(item)} lacks its offsets or its type. Write it like [0, 4, "PER"].')
    if isinstance(record.label, list):
        yield from (record._replace(label=label) for label in record.label)
    else:
        yield record


def _from_object(item: dict[str, Any], text: str, above: Record) -> Iterator[Record]:
    """What an object lacks, it takes from the one `above` it: a type often stands over several places."""
    keys = _keys(tuple(item))
    offsets = _offsets(item, keys)
    if offsets and type(offsets[0]) is list:  # Hugging Face stores a list of objects as an object of lists.
        columns = {key: value for key, value in item.items() if type(value) is list and len(value) == len(offsets[0])}
        for cells in zip(*columns.values(), strict=True):
            yield from _from_object(dict(zip(columns, cells, strict=True)), text, above)
        return
    type_key = next((key for key in keys.types if item[key] is not None and not _is_nested(item[key])), None)
    name_key = next((key for key in keys.names if key != type_key and type(item[key]) is str), None)
    score = next((item[key] for key in keys.scores if type(item[key]) in (int, float) and 0 <= item[key] <= 1), None)
    bounds: list[Any] = list(map(_number, offsets or (0, 0)))
    own = Record(
        start=bounds[0],
        end=bounds[1],
        label=item[type_key] if type_key else above.label,
        score=above.score if score is None else score,
        name=item[name_key] if name_key else above.name,
        is_quoted=name_key.lower() == "text" if name_key else above.is_quoted,
    )
    if offsets:
        yield from _typed(own, item)
        return
    inner = {key: value for key, value in item.items() if key != type_key and (_is_nested(value) or value in ([], {}))}
    if item and not inner:
        yield from _typed(own._replace(label=None), item)
    if type_key:
        # Beside its offsets, an entity may have attributes of any shape.
        found = [record for value in inner.values() for record in _leniently(value, text, own)]
        yield from found or _typed(own._replace(label=None), item)
        return
    for key, value in inner.items():
        if plain_key(key) in (*WRAPPER_KEYS, "value"):
            yield from _records(value, text, above)
        elif above.label is not None or _starts_at_key(key, value, text):
            yield from _records(value, text, above._replace(name=key))
        else:
            yield from _records(value, text, above._replace(label=key))


def _is_nested(value: Any) -> bool:
    return type(value) is dict or (type(value) is list and any(type(item) in (list, dict) for item in value))


def _starts_at_key(key: str, value: Any, text: str) -> bool:
    match value:
        case [[int() as start, *_], *_]:
            return text.startswith(key, start)
    return False


def _leniently(value: Any, text: str, above: Record) -> list[Record]:
    try:
        return list(_records(value, text, above))
    except InputError:
        return []


def _from_cells(item: list[Any], text: str, above: Record) -> Iterator[Record]:
    """Reads two offsets and a type, in any order, perhaps with a name and a score."""
    cells = [*item[0], *item[1:]] if type(item[0]) is list else item
    at = next((at for at in range(len(cells) - 1) if None not in map(_number, cells[at : at + 2])), len(cells))
    start, end = map(_number, cells[at : at + 2] or (None, None))
    others = cells[:at] + cells[at + 2 :]
    words = [cell for cell in others if type(cell) is str]
    name = next((word for word in sorted(words, key=len, reverse=True) if word in text), None) if words[1:] else None
    label = next((cell for cell in others if cell is not name and type(cell) is not float), above.label)
    score = next((cell for cell in others if type(cell) is float and 0 <= cell <= 1), above.score)
    return _typed(Record(start, end, label, score, name or above.name), item)  # type: ignore[arg-type]


def _records(value: Any, text: str, above: Record) -> Iterator[Record]:
    if isinstance(value, dict):
        yield from _from_object(value, text, above)
        return
    for item in value:
        if type(item) is dict:
            yield from _from_object(item, text, above)
        elif type(item) is not list:
            yield from _typed(above._replace(label=None), item)
        elif len(item) == 3 and type(item[0]) is type(item[1]) is int and type(item[2]) is str:
            yield Record(*item)
        elif all(type(part) in (list, dict) for part in item):
            yield from _records(item, text, above)
        else:
            yield from _from_cells(item, text, above)


_NOTHING = Record(0, 0, None)


def parse_records(value: Any, text: str) -> list[Record]:
    """Returns the entities in a list or an object. The text tells a name from a type where no key does."""
    if not isinstance(value, list | dict):
        raise InputError(f'has {quote(value)} for its entities. Give a list such as [[0, 4, "PER"]].')
    return list(_records(value, text, _NOTHING))


def is_same_name(name: str, found: str) -> bool:
    return name == found or _NOT_LETTERS.sub("", name).casefold() == _NOT_LETTERS.sub("", found).casefold()


def is_whole_words(text: str, start: int, end: int) -> bool:
    if not 0 <= start < end <= len(text) or text[start].isspace() or text[end - 1].isspace():
        return False
    return is_word_edge(text, start) and is_word_edge(text, end)


class Counting(NamedTuple):
    """What offsets count, and whether an entity's end is its last character or token, rather than one past it."""

    in_tokens: bool = False
    inclusive: bool = False

    def __str__(self) -> str:
        unit = "token" if self.in_tokens else "character"
        return f"counting {unit}s, with the end {'on' if self.inclusive else 'one past'} the last"


class Example(NamedTuple):
    """An entity with its row's text and tokens, either of which may be missing."""

    record: Record
    text: str | None
    tokens: Sequence[str] | None


def _fits(example: Example, counting: Counting, by_name: bool) -> bool:
    record, text, tokens = example
    start, end, name = record.start, record.end + counting.inclusive, record.name if by_name else None
    if counting.in_tokens:
        # Any small numbers could count the words of a text, so without the file's own tokens only a name tells.
        words = tokens or ((text or "").split() if name else ())
        return 0 <= start < end <= len(words) and (name is None or is_same_name(name, "".join(words[start:end])))
    text = " ".join(tokens or ()) if text is None else text
    if name is None:
        return is_whole_words(text, start, end)
    found = text[start:end]
    # A full stop more must not pass for the name, or it would fit with either kind of end.
    is_alike = is_same_name(name, found) and (found[-1:].isalnum() or found[-1:] == name[-1:])
    return 0 <= start <= end <= len(text) and (is_alike or name.split() == found.split())


def _share(examples: Sequence[Example], counting: Counting, by_name: bool) -> float:
    return sum(_fits(example, counting, by_name) for example in examples) / len(examples)


def settle_counting(examples: Sequence[Example], *, is_gliner: bool = False) -> Counting:
    """Returns the counting under which the entities are their quoted names, or else whole words.

    The usual one stands unless it fits poorly and another fits nearly all entities. GLiNER's is inclusive tokens.
    """
    examples = examples[:_MAX_SAMPLE]
    if not examples:
        return Counting()
    in_tokens = is_gliner or all(example.text is None for example in examples)
    countings = [Counting(unit, inclusive) for unit in (in_tokens, not in_tokens) for inclusive in (False, True)]
    usual = countings[0]
    if not in_tokens and _share(examples, usual, True) >= _MIN_FITTING:
        return usual
    # Canonical names fit under no counting.
    by_name = any(one.record.name for one in examples) and any(_share(examples, c, True) > 0.5 for c in countings)
    shares = {counting: _share(examples, counting, by_name) for counting in countings}
    best = next((counting for counting in countings if shares[counting] >= _MIN_FITTING), None)
    if best is None:
        return Counting(True, is_gliner) if in_tokens else usual
    if best == Counting(True) and shares[Counting(True, True)] >= shares[best]:
        return Counting(True, _ends_look_inclusive(examples, is_gliner))
    # One name with a suffix, as in Oslos, ends a character short of its word too.
    is_thin = len(examples) < 2 or (not best.in_tokens and shares[Counting()] > 0.5)
    return best._replace(inclusive=False) if best.inclusive and is_thin and not (by_name or is_gliner) else best


def _ends_look_inclusive(examples: Sequence[Example], is_gliner: bool) -> bool:
    """Decides where both kinds of end lie within the tokens. Inclusive ones leave few entities of one word, if any."""
    last_words = [(tokens or ())[record.end : record.end + 1] for record, _, tokens in examples]
    num_capitals = sum(word[:1].isupper() for words in last_words for word in words)
    has_single = any(record.start == record.end for record, *_ in examples)
    return 2 * num_capitals > len(examples) or (is_gliner and (has_single or len(examples) < _FEW_RECORDS))


def join_tagged(spans: Sequence[CharSpan], text: str | None) -> list[CharSpan]:
    """Returns the entities that spans labelled `B-PER`, `I-PER` spell. Without a text, the offsets count tokens.

    A word's later subwords go with its first, whatever their tags. An entity's score is the lowest of its parts'.
    """
    joined: list[CharSpan] = []
    is_open = False
    for span in sorted(spans, key=lambda span: span[:2]):
        prefix, label = parse_tag(span.label, False)
        has_prefix, last = label != span.label, joined[-1] if joined else None
        if last and has_prefix and last.end <= span.start:
            touches = last.end == span.start
            is_subword = touches and text is not None and not is_word_edge(text, span.start)
            is_next = touches or (text is not None and text[last.end : span.start].isspace())
            if is_subword or (is_open and is_next and prefix in "IMEL" and label == last.label):
                scores = [score for score in (last.score, span.score) if score is not None]
                quoted = text[last.start : span.end] if text and last.quoted else None
                joined[-1] = CharSpan(last.start, span.end, last.label, min(scores, default=None), quoted)
                is_open = is_open and prefix not in "EL"
                continue
        is_open = has_prefix and prefix in "BIM"
        if label is not None or span.label == "X":
            joined.append(span._replace(label=label or span.label))
    return joined
