"""Finds entities that are given by name, without offsets, as language models return them.

[{"text": "Mara Quill", "type": "PER"}]        {"PER": ["Mara Quill"], "LOC": []}
[["Mara Quill", "PER"]]                        {"Mara Quill": "PER"}

Any of these may lie under a key such as "entities", or be written out as JSON, in a code fence and among remarks.
"""

import ast
import functools
import itertools
import json
import re
import sys
import unicodedata
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import regex

from jaxshift.corpus import limits
from jaxshift.corpus.offsets import CharSpan
from jaxshift.corpus.segmentation import is_word_edge
from jaxshift.errors import InputError, quote

# Keys as `plain_key` spells them, best evidence first. "entity" is the type unless another key is.
TYPE_KEYS = (
    *("label", "labels", "entitygroup", "entitytype", "type", "tag", "category", "entitylabel", "class", "nertag"),
    *("ner", "obj", "types", "extractionclass", "entity"),
)
NAME_KEYS = (
    *("text", "mention", "entitytext", "entityvalue", "surface", "word", "extractiontext", "entityname", "name"),
    *("entity", "value", "span", "phrase"),
)
WRAPPER_KEYS = (
    *("entities", "namedentities", "extractedentities", "ents", "spans", "mentions", "extractions", "annotations"),
    *("ner", "labels", "output", "result", "results", "answer", "response", "data", "items"),
)
SCORE_KEYS = ("score", "confidence", "confidencescore", "probability")
_REMARK_KEYS = ("text", "input", "sentence", "id", "reasoning", "explanation", "notes", "note", "comment")
_FIX = 'Give a list such as [{"text": "Oslo", "type": "LOC"}], or lists by type, such as {"LOC": ["Oslo"]}.'
_THINKING = re.compile(r"<(think|thinking)>.*?</\1>", re.DOTALL)
_FENCE = re.compile(r"```[A-Za-z]*(.*?)(?:```|\Z)", re.DOTALL)
_OPENING = re.compile(r"""\[\s*(?:[\[{("']|\])|\{\s*["'}]""")
_TYPE_NAME = re.compile(r"[A-Z_\-]+|[a-z_\-]+")
_TYPOGRAPHY = str.maketrans("‘’ʼ“”‐‑–—", "'''\"\"----")
_DECODER = json.JSONDecoder(strict=False)


class Name(NamedTuple):
    """An entity without offsets."""

    text: str
    label: str
    score: float | None = None


class Located(NamedTuple):
    """Where an answer's names stand in its text.

    Attributes:
        spans: Each occurrence of each name, in the text's order. None overlaps another.
        missing: The names that are not in the text.
        overlapped: The names that are, but only where another name or type was taken.
    """

    spans: list[CharSpan]
    missing: list[Name]
    overlapped: list[Name]


def locate(answer: Any, text: str) -> Located:
    """Returns the character spans of the names in a raw answer. Any offsets that it gives are not read.

    Raises:
        InputError: If the answer is malformed. The message starts with "the answer"; the caller adds the row.
    """
    return find_names(parse_names(answer, text), text)


@functools.lru_cache(maxsize=4096)
def plain_key(key: str) -> str:
    """Returns `entitytype` for `entity_type`, `entityType` and `Entity Type`."""
    return re.sub(r"[\W_]+", "", key.casefold())


def fields_of(item: Mapping[Any, Any]) -> dict[str, Any]:
    """Returns an object's values that are not null, by their plain keys."""
    return {plain_key(str(key)): value for key, value in item.items() if value is not None}


def score_of(fields: Mapping[str, Any]) -> float | None:
    score = next((fields[key] for key in SCORE_KEYS if key in fields), None)
    return score if isinstance(score, int | float) and 0 <= score <= 1 else None


def is_written_out(answer: str) -> bool:
    """Returns whether a string sets out to give a list or an object, well formed or not."""
    return "```" in answer or _OPENING.search(answer) is not None


def decode(answer: str) -> Any:
    """Returns the list or object that is written in a string, as JSON or as Python prints it."""
    written = _THINKING.sub("", answer)
    fenced = [block for block in _FENCE.findall(written) if _OPENING.search(block)]
    written = fenced[-1] if fenced else written
    if not (opening := _OPENING.search(written)):
        cause = f"holds no JSON list or object: {quote(answer)}" if answer.strip() else "is empty"
        raise InputError(f"the answer {cause}. Write [] where there is no entity.")
    values, first = [], opening.start()
    try:
        while opening:  # Some models write an object a line.
            value, end = _DECODER.raw_decode(written, opening.start())
            values.append(value)
            opening = _OPENING.match(written, len(written) - len(written[end:].lstrip(", \t\r\n")))
    except json.JSONDecodeError as error:
        return _python_value(written[first:], error)
    except (RecursionError, ValueError):
        raise InputError(f"the answer is nested too deeply, or holds a huge number. {_FIX}") from None
    return values[0] if len(values) == 1 else values


def _python_value(written: str, error: json.JSONDecodeError) -> Any:
    """Reads single quotes, tuples and trailing commas; anything else is the fault that JSON found."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(written[: max(written.rfind("]"), written.rfind("}")) + 1])
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        if sum(map(written.count, "[{")) > sum(map(written.count, "]}")):
            raise InputError("the answer is cut short. Ask again, with a higher limit on its tokens.") from None
        cause = f"{error.msg.removesuffix(' at')} at {quote(error.doc[error.pos :], 30)}"
        raise InputError(f"the answer is not valid JSON ({cause}). Correct it, or ask again.") from None


def parse_names(answer: Any, text: str) -> list[Name]:
    """Returns the names in an answer. The text tells a name from its type where their order does not."""
    names = _names(decode(answer) if isinstance(answer, str) else answer, text, 0)
    return [Name(name.strip(), sys.intern(label.strip()), score) for name, label, score in names if name.strip()]


def _is_pair(item: Any) -> bool:
    return isinstance(item, list | tuple) and len(item) == 2 and all(isinstance(part, str) for part in item)


def _names(value: Any, text: str, depth: int) -> Iterator[Name]:
    if hasattr(value, "model_dump"):  # Structured output comes as Pydantic's objects.
        value = value.model_dump()
    if isinstance(value, list | tuple) and depth < limits.NESTING:
        if all(map(_is_pair, value)):
            yield from _from_pairs(value, text)
        else:
            yield from (name for item in value for name in _names(item, text, depth + 1))
    elif isinstance(value, Mapping) and depth < limits.NESTING:
        yield from _from_object(value, text, depth)
    elif isinstance(value, str):
        raise InputError(f"the answer gives {quote(value)} without a type. {_FIX}")
    else:
        raise InputError(f"the answer has {quote(value)} in place of entities. {_FIX}")


def _from_object(item: Mapping[Any, Any], text: str, depth: int) -> Iterator[Name]:
    fields = fields_of(item)
    wrapped = next((fields[key] for key in WRAPPER_KEYS if isinstance(fields.get(key), list | tuple | Mapping)), None)
    type_key = next((key for key in TYPE_KEYS if isinstance(fields.get(key), str) and fields[key].strip()), None)
    name_key = next((key for key in NAME_KEYS if key != type_key and isinstance(fields.get(key), str)), None)
    has_numbers = any(type(value) is int for key, value in fields.items() if key not in _REMARK_KEYS)
    if type_key and name_key:
        yield Name(fields[name_key], fields[type_key], score_of(fields))
    elif type_key and (listing := [value for value in fields.values() if isinstance(value, list | tuple)]):
        yield from _of_type(fields[type_key], listing[0])
    elif wrapped is not None:
        yield from _names(wrapped, text, depth + 1)
    elif "error" in fields:
        raise InputError(f"the answer is an error: {quote(fields['error'])}. Ask again.")
    elif (type_key or name_key or has_numbers) and not any(isinstance(own, list | tuple) for own in fields.values()):
        raise InputError(f"the answer's entity {quote(item)} lacks its name or its type. {_FIX}")
    else:
        given = {str(key): value for key, value in item.items() if value and plain_key(str(key)) not in _REMARK_KEYS}
        if all(isinstance(value, str) for value in given.values()):
            yield from _from_pairs([(value, key) for key, value in given.items()], text)
        else:
            yield from (name for label, names in given.items() for name in _of_type(label, names))


def _of_type(label: str, names: Any) -> Iterator[Name]:
    for item in names if isinstance(names, list | tuple) else [names]:
        fields = fields_of(item) if isinstance(item, Mapping) else {"text": item}
        name = next((fields[key] for key in NAME_KEYS if type(fields.get(key)) in (str, int)), None)
        if name is None or not label.strip():
            raise InputError(f"the answer has {quote(item)} under {quote(label)}, where a name belongs. {_FIX}")
        yield Name(str(name), label, score_of(fields))


def _from_pairs(pairs: Sequence[Sequence[str]], text: str) -> Iterator[Name]:
    """Names are the side that stands in the text; failing that, the side that looks less like types."""

    def evidence(side: int) -> tuple[int, int]:
        cells = [pair[side] for pair in pairs]
        return sum(bool(_occurrences(cell, text)) for cell in cells), sum(not _TYPE_NAME.fullmatch(c) for c in cells)

    is_swapped = evidence(1) > evidence(0)
    for pair in pairs:
        name, label = reversed(pair) if is_swapped else pair
        yield from _of_type(label, name)


def _folded(text: str, *, keep_case: bool) -> str:
    """Returns the text without differences of typography or case, and with every character in its place."""
    if not keep_case:
        lowered = text.lower()
        text = lowered if len(lowered) == len(text) else "".join(character.lower()[0] for character in text)
    return text if text.isascii() else text.translate(_TYPOGRAPHY)


def _places(name: str, text: str) -> Iterator[tuple[int, int]]:
    """Yields where the name's characters stand, however they are spaced: tokenized text has `Oru 's`."""
    first, *others = pieces = regex.findall(r"\w+|\S", name)
    start = -1
    while (start := text.find(first, start + 1)) >= 0:
        end = start + len(first)
        for before, piece in zip(pieces, others, strict=False):
            after_gap = end
            while text[after_gap : after_gap + 1].isspace():
                after_gap += 1
            is_joined = after_gap == end and not is_word_edge(before + piece, len(before))
            if is_joined or not text.startswith(piece, after_gap):
                break
            end = after_gap + len(piece)
        else:
            yield start, end


def _occurrences(name: str, text: str) -> list[tuple[int, int]]:
    """Returns where a name stands as whole words: as it is written, or failing that, in another case."""
    spellings = dict.fromkeys([name, unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name)])
    for keep_case, spelling in itertools.product((True, False), spellings if name.strip() else ()):
        places = _places(_folded(spelling, keep_case=keep_case), _folded(text, keep_case=keep_case))
        if whole := [(start, end) for start, end in places if is_word_edge(text, start) and _ends_word(text, end)]:
            return whole
    return []


def _ends_word(text: str, position: int) -> bool:
    # Korean joins a particle to the name.
    return is_word_edge(text, position) or "가" <= text[position] <= "힣"


def find_names(names: Iterable[Name], text: str) -> Located:
    """Marks every occurrence of each name as whole words, longest name first.

    A name that is listed several times, perhaps with several types, gives them to its occurrences in order.
    """
    listings: dict[str, list[Name]] = {}
    for name in names:
        listings.setdefault(name.text, []).append(name)
    found, taken = Located([], [], []), bytearray(len(text))
    for written in sorted(listings, key=len, reverse=True):
        listed, places, used = listings[written], _occurrences(written, text), list[str]()
        for start, end in places:
            if not any(taken[start:end]):
                name = listed[min(len(used), len(listed) - 1)]
                taken[start:end] = b"\1" * (end - start)
                found.spans.append(CharSpan(start, end, name.label, name.score, text[start:end]))
                used.append(name.label)
        left = {name.label: name for name in listed if name.label not in used}
        (found.overlapped if places else found.missing).extend(left.values())
    found.spans.sort(key=lambda span: span.start)
    return found
