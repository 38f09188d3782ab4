"""Checks a field of a frozen options class, and stores it in its plain Python type."""

import math
import numbers
from collections.abc import Iterable, Mapping

from jaxshift.errors import InputError, suggest

DTYPES = ("auto", "float32", "bfloat16")


def _spelled(options: object, flag: str) -> str:
    """An adaptation method's options go by its name."""
    owner = getattr(options, "name", None)
    return f"--adapt_options={owner}.{flag}" if owner else f"--{flag}"


def whole(options: object, flag: str, low: int, high: int = 10**9, *, optional: bool = False) -> None:
    value = getattr(options, flag)
    if optional and value is None:
        return
    if not isinstance(value, numbers.Integral) or not low <= int(value) <= high:
        raise InputError(f"{_spelled(options, flag)} is {value!r}. Give a whole number from {low} to {high:,}.")
    object.__setattr__(options, flag, int(value))


def real(options: object, flag: str, *, below: float = math.inf, may_be_zero: bool = True) -> None:
    value = getattr(options, flag)
    if not isinstance(value, numbers.Real) or not 0 <= float(value) < below or not (value or may_be_zero):
        limits = ("of 0 or more" if may_be_zero else "above 0") + (f" and below {below:g}" if below < math.inf else "")
        raise InputError(f"{_spelled(options, flag)} is {value!r}. Give a number {limits}.")
    object.__setattr__(options, flag, float(value))


def share(options: object, flag: str) -> None:
    value = getattr(options, flag)
    if not isinstance(value, numbers.Real) or not 0 <= float(value) <= 1:
        raise InputError(f"{_spelled(options, flag)} is {value!r}. Give a number from 0 to 1.")
    object.__setattr__(options, flag, float(value))


def stage_length(options: object) -> None:
    """Checks a stage's `epochs` and `learning_rate`, which are None where they follow the run's."""
    for flag in ("epochs", "learning_rate"):
        if getattr(options, flag) is not None:
            real(options, flag, below=1e6, may_be_zero=False)


def names(options: object, flag: str) -> None:
    """Takes a list of strings or one with commas; an empty list is stored as None."""
    value = getattr(options, flag)
    items = value.split(",") if isinstance(value, str) else () if value is None else value
    items = list(items) if isinstance(items, Iterable) else [items]
    if not all(isinstance(item, str) for item in items):
        raise InputError(f"{flag} is {value!r}. Give a list of names.")
    object.__setattr__(options, flag, tuple(dict.fromkeys(filter(None, map(str.strip, items)))) or None)


def dtype(wanted: object) -> None:
    if wanted not in DTYPES:
        raise InputError(f"--dtype={wanted} is not a type. {suggest(str(wanted), DTYPES)}")


def label_map(options: object) -> None:
    value = vars(options)["label_map"]
    if value is not None and not (
        isinstance(value, Mapping) and all(isinstance(name, str) for pair in value.items() for name in pair)
    ):
        raise InputError(f"label_map is {value!r}. Give a dict, such as {{'movie': 'O'}}.")
