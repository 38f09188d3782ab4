"""Declares an option once, as a dataclass field that carries its default, its help and its check.

    class ScoreOptions(option.Options):
        num_resamples: int = option.integer(1999, "For the bootstrap intervals.")

The command's flag, its `--help`, the manual's table and the `Args` of the function's docstring all come from the field.
An option whose default is None may also be given as None. A plain field has no flag.
"""

import dataclasses
import glob
import inspect
import math
import numbers
import os
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, TypeVar, dataclass_transform

from jaxshift.errors import InputError, suggest

T = TypeVar("T")
# Takes a value and the flag's spelling, for messages. Returns the value to keep, or raises `InputError`.
Converter = Callable[[Any, str], Any]


@dataclasses.dataclass(frozen=True)
class Option:
    """What a field declares.

    Attributes:
        kind: The type of the flag, by absl's name.
        check: Validates a value, from Python or from a flag, and converts it to its plain type.
        parse: Converts the flag's text to the value that Python callers give.
        corpus: For a corpus argument, whether a command reads it whole or as a stream.
        per_corpus: Whether the flag can be given for one corpus alone, as in `--format=target=lines`.
    """

    default: Any
    help: str
    kind: Literal["string", "enum", "integer", "float", "bool", "list", "multi_string"]
    check: Converter | None = None
    parse: Converter | None = None
    choices: Sequence[str] = ()
    required: bool = False
    corpus: Literal["whole", "stream"] | None = None
    per_corpus: bool = False

    @property
    def default_text(self) -> str:
        """The default as it would be typed, or nothing if the option is unset, empty or a switch."""
        if self.default is None or self.kind == "bool":
            return ""
        return ",".join(self.default) if isinstance(self.default, tuple) else str(self.default)

    def spelling(self, name: str) -> str:
        """Returns the flag as one would type it to depart from the default."""
        return f"--no{name}" if self.default is True else f"--{name}"

    def field(self) -> Any:
        return dataclasses.field(default=self.default, metadata={Option: self})


def declared(*classes: Any) -> dict[str, Option]:
    """Returns dataclasses' options by name, a class's own before its bases'. Of two with one name, the first counts."""
    found: dict[str, Option] = {}
    for cls in classes:
        fields = {field.name: field.metadata[Option] for field in dataclasses.fields(cls) if Option in field.metadata}
        names = [name for base in cls.__mro__ for name in inspect.get_annotations(base)]
        found |= {name: fields[name] for name in names if name in fields and name not in found}
    return found


class Checked:
    """The base of a dataclass whose options are checked when it is made."""

    def __post_init__(self) -> None:
        # An adaptation method's options go by its name.
        owner = getattr(self, "name", None)
        for name, declaration in declared(type(self)).items():
            value = getattr(self, name)
            if declaration.check and not (value is None and declaration.default is None):
                flag = f"--adapt_options={owner}.{name}" if owner else f"--{name}"
                object.__setattr__(self, name, declaration.check(value, flag))


@dataclass_transform(frozen_default=True, kw_only_default=True)
class Options(Checked):
    """Makes each subclass a frozen, keyword-only dataclass."""

    def __init_subclass__(cls) -> None:
        dataclasses.dataclass(cls, frozen=True, kw_only=True)


def select(cls: type[T], arguments: Mapping[str, Any], **more: Any) -> T:
    """Makes a dataclass from those of a function's arguments, such as its `locals()`, that are its options."""
    return cls(**{name: arguments[name] for name in declared(cls) if name in arguments} | more)


def documented(*classes: type) -> Callable[[T], T]:
    """Returns a decorator that writes the `Args` of a function's docstring from the dataclasses of its arguments."""

    def add_arguments(function: Any) -> Any:
        description, heading, errors = (inspect.getdoc(function) or "").partition("\n\nRaises:")
        options, lines = declared(*classes), [description, "", "Args:"]
        for name in inspect.signature(function).parameters:
            entry = f"{name}: {options[name].help}"
            lines += textwrap.wrap(entry, 116, initial_indent=" " * 4, subsequent_indent=" " * 8)
        function.__doc__ = "\n".join(lines) + heading + errors
        return function

    return add_arguments


def like(cls: type, name: str, **changes: Any) -> Any:
    """Another class's option, perhaps with its own `default` or `help`."""
    return dataclasses.replace(declared(cls)[name], **changes).field()


def text(default: Any, help: str, *, required: bool = False, check: Converter | None = None) -> Any:
    """A string, such as a name or a path."""
    return Option(default, help, "string", check, required=required).field()


def switch(help: str, *, default: bool = False) -> Any:
    """A boolean, set by `--NAME` or `--noNAME`."""
    return Option(default, help, "bool").field()


def numeric(default: float | None, help: str, wanted: str, accepts: Callable[[Any], bool], plain: type = float) -> Any:
    """A number that `accepts` is true of, as `wanted` says in words. It is kept as a `plain` int or float."""

    def check(value: Any, flag: str) -> Any:
        if not isinstance(value, numbers.Integral if plain is int else numbers.Real) or not accepts(value):
            raise InputError(f"{flag} is {value!r}. Give {wanted}.")
        return plain(value)

    return Option(default, help, "integer" if plain is int else "float", check).field()


def integer(default: int | None, help: str, *, low: int = 1, high: int = 10**9) -> Any:
    return numeric(default, help, f"a whole number from {low} to {high:,}", lambda value: low <= value <= high, int)


def number(default: float | None, help: str, *, positive: bool = False, below: float = math.inf) -> Any:
    """A real number of 0 or more, or if `positive`, above 0."""
    limits = ("above 0" if positive else "of 0 or more") + (f" and below {below:g}" if below < math.inf else "")
    return numeric(default, help, f"a number {limits}", lambda x: (x > 0 if positive else x >= 0) and x < below)


def share(default: float | None, help: str) -> Any:
    return numeric(default, help, "a number from 0 to 1", lambda value: 0 <= value <= 1)


def one_of(choices: Sequence[str], noun: str) -> Converter:
    """Returns a check that says of any other value that it is not `noun`."""

    def check(value: Any, flag: str) -> str:
        if value not in choices:
            raise InputError(f"{flag}={value} is not {noun}. {suggest(str(value), choices)}")
        return value

    return check


def choice(default: str | None, help: str, choices: Sequence[str], noun: str) -> Any:
    """One of a few strings."""
    return Option(default, help, "enum", one_of(choices, noun), choices=choices).field()


def _as_names(value: Any, flag: str) -> tuple[str, ...] | None:
    items = value.split(",") if isinstance(value, str) else list(value) if isinstance(value, Iterable) else [value]
    if not all(isinstance(item, str) for item in items):
        raise InputError(f"{flag.removeprefix('--')} is {value!r}. Give a list of names.")
    return tuple(dict.fromkeys(filter(None, map(str.strip, items)))) or None


def names(help: str, *, default: Sequence[str] | None = None, check: Converter | None = _as_names) -> Any:
    """A list of strings, or one with commas. The usual check keeps a tuple without repeats, or None if it is empty."""
    return Option(default, help, "list", check).field()


def parse_pairs(items: Iterable[str], flag: str) -> dict[str, str]:
    """Parses a list of NAME=VALUE."""
    parsed = {}
    for item in filter(None, items):
        key, _, value = map(str.strip, item.partition("="))
        if not key or not value or key in parsed:
            raise InputError(f"{flag} has {item!r}. Give each name once, as NAME=VALUE, with commas between.")
        parsed[key] = value
    return parsed


def pairs(help: str, *, check: Converter | None = None) -> Any:
    """A dict, whose flag is a list of NAME=VALUE."""
    return Option(None, help, "list", check, parse_pairs).field()


def _parse_repeated(items: Iterable[str], flag: str) -> list[str] | None:
    return [part for item in items for part in ([item] if os.path.exists(item) else item.split(",")) if part] or None


def repeated(help: str, *, corpus: Literal["whole", "stream"] | None = None) -> Any:
    """A list of models or corpora, whose flag may be repeated, or hold commas, or both."""
    return Option(None, help, "multi_string", parse=_parse_repeated, corpus=corpus).field()


def split_names(item: str) -> list[str]:
    """Splits at commas, unless they are part of one name, as in a sweep's `lr=1,seed=2`."""
    path = os.path.expanduser(item)
    is_in_bucket = "://" in item.partition(",")[0] and item.count("://") == 1
    parts = [part for part in item.split(",") if part]
    return [item] if "," not in item or not parts or is_in_bucket or os.path.exists(path) or glob.glob(path) else parts


def _parse_listed(item: str, flag: str) -> str | list[str]:
    names = split_names(item)
    return item if names == [item] else names


def one_or_more(help: str, *, corpus: Literal["whole", "stream"] | None = None) -> Any:
    """A model or corpus, or a list of them with commas between. Unlike `repeated`, a later flag replaces an earlier."""
    return Option(None, help, "string", parse=_parse_listed, corpus=corpus).field()


def corpus(help: str, *, required: bool = False, stream: bool = False) -> Any:
    """A corpus argument. With `stream`, a command hands it on unread, so that it may be of any size."""
    return Option(None, help, "string", required=required, corpus="stream" if stream else "whole").field()


def _parse_corpora(items: Iterable[str], flag: str) -> list[str]:
    arguments = [item for item in items if item]
    for argument in arguments:
        if arguments.count(argument) > 1:
            raise InputError(f"{flag} names {argument} more than once. List each corpus once.")
    return arguments


def corpora(help: str) -> Any:
    """A required list of different corpora."""
    return Option(None, help, "list", parse=_parse_corpora, required=True, corpus="whole").field()


def per_corpus(help: str, *, default: str | None = None) -> Any:
    """A setting for reading, whose flag holds for all of a command's corpora, or with a prefix for one."""
    return Option(default, help, "multi_string", per_corpus=True).field()


# The options that several commands have alike.


def seed() -> Any:
    return integer(0, "Fixes every random choice.", low=0, high=2**32 - 1)


def label_map() -> Any:
    def check(value: Any, flag: str) -> Mapping[str, str]:
        if not isinstance(value, Mapping) or not all(isinstance(name, str) for pair in value.items() for name in pair):
            raise InputError(f"label_map is {value!r}. Give a dict, such as {{'movie': 'O'}}.")
        return value

    return pairs("Entity types to rename or merge, as in `facility=ORG,movie=O`; `O` drops a type.", check=check)
