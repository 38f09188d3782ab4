"""The values in a row: as text, as JSON, and what kind they seem to be."""

import ast
import datetime
import json
import math
import re
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import regex

from jaxshift.corpus import limits
from jaxshift.errors import InputError

HALF_A_PAIR = "holds half of a surrogate pair, such as a cut emoji. Remove it."
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]")
_LETTERS = regex.compile(r"\p{L}{2}")
_ITEM = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|-?\d++"""
# NumPy prints a list without commas, which Python would read as one long string.
_NUMPY_LIST = re.compile(rf"\[\s*+(?:(?:{_ITEM})\s*+)++\]")


def is_blank(value: Any) -> bool:
    return value is None or value != value or (isinstance(value, str) and not value.strip())


def is_strings(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def as_text(value: Any) -> str:
    """Returns a cell as a spreadsheet shows it: the word 3 is stored as the number 3.0."""
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if is_blank(value) else str(value)


def is_phrase(value: Any) -> bool:
    """Returns whether a value has three words or more, or as much of a script without spaces."""
    if not isinstance(value, str):
        return False
    words = value[:200].split()
    has_words = len(words) >= 3 and sum(bool(_LETTERS.search(word)) for word in words) >= 2
    return has_words or len(_UNSPACED.findall(value[:200])) >= 6


def is_prose(values: Iterable[Any]) -> bool:
    """Returns whether a good part of a column's filled cells are phrases."""
    verdicts = [is_phrase(value) for value in values if not is_blank(value)]
    return 3 * sum(verdicts) >= len(verdicts) > 0


def as_list(cell: Any) -> list[Any] | None:
    """Returns the list that a cell spells out, the way JSON, Python or NumPy writes one."""
    if not isinstance(cell, str) or cell[:1] + cell[-1:] != "[]":
        return None
    try:
        try:
            return plain(json.loads(cell))
        except json.JSONDecodeError:
            source = f"[{','.join(re.findall(_ITEM, cell))}]" if _NUMPY_LIST.fullmatch(cell) else cell
            with warnings.catch_warnings(action="ignore"):
                value = plain(ast.literal_eval(source))
            return value if isinstance(value, list) else None
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None


def plain(value: Any, depth: int = 0) -> Any:
    """Returns a value of any library as what JSON can hold; a missing one is None."""
    if isinstance(value, str):
        try:
            value.isascii() or value.encode()
        except UnicodeEncodeError:
            raise InputError(HALF_A_PAIR) from None
        return str(value)
    if value is None or type(value) in (int, bool):
        return value
    if depth > limits.NESTING:
        raise InputError(limits.TOO_DEEP)
    if isinstance(value, list | tuple):
        return [plain(item, depth + 1) for item in value]
    if isinstance(value, Mapping):
        return {str(key): plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat().removesuffix("T00:00:00")
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return plain(value.tolist(), depth + 1) if hasattr(value, "tolist") else str(value)
