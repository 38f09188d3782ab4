"""From a dataclass's options to absl flags, and from parsed flags to a function's keyword arguments."""

import csv
import dataclasses
import logging
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from absl import flags

import jaxshift
from jaxshift import option
from jaxshift.api.arguments import Reading
from jaxshift.corpus.corpus import Corpus
from jaxshift.corpus.locations import Several, split_argument
from jaxshift.corpus.options import COLUMN_OPTIONS
from jaxshift.corpus.reading import CorpusStream
from jaxshift.errors import InputError

T = TypeVar("T")
# Takes a corpus argument, the flags, and the corpus's role, which is the name of its flag.
Reader = Callable[[str, flags.FlagValues, str | None], Corpus]
_REPEATABLE = ("source", "input", "labelled")
_logger = logging.getLogger(__name__)


class _CorpusParser(flags.ArgumentParser):
    """Marks a flag that names one corpus, so that a reading flag can refer to it: `--format=target=lines`."""


class _CorpusFlag(flags.Flag):
    """Keeps every value that it is given, though the last one counts."""

    given: tuple[str, ...] = ()

    def parse(self, argument: Any) -> None:
        super().parse(argument)
        self.given += (argument,)


def join_repeated(values: flags.FlagValues, arguments: Sequence[str]) -> None:
    """Lets a repeated flag name several corpora. A command line's still replaces a flagfile's, and the reverse."""
    for name in values:
        flag = values[name]
        if not isinstance(flag, _CorpusFlag) or len(flag.given) < 2:
            continue
        is_typed = [value in arguments or f"--{name}={value}" in arguments for value in flag.given]
        together = [value for value, own in zip(flag.given, is_typed, strict=True) if own == is_typed[-1] and value]
        if name in _REPEATABLE and flag.value:
            flag.value = Several.of(dict.fromkeys(together))
        elif len(set(together)) > 1:
            _logger.warning("Only the last --%s counts. To give several, list them with commas between.", name)


def define(values: flags.FlagValues, *groups: type) -> None:
    """Defines a flag for each option of the dataclasses."""
    for name, own in option.declared(*groups).items():
        default = own.default
        if own.kind in ("list", "multi_string") and not own.required:
            default = list(default) if isinstance(default, tuple) else []
        common: dict[str, Any] = {"help": own.help, "flag_values": values, "required": own.required}
        if own.kind == "enum":
            flags.DEFINE_enum(name, default, own.choices, **common)
        elif own.kind == "string" and own.corpus:
            flag = _CorpusFlag(_CorpusParser(), flags.ArgumentSerializer(), name, default, own.help)
            flags.DEFINE_flag(flag, values, required=own.required)
        else:
            getattr(flags, f"DEFINE_{own.kind}")(name, default, **common)


def given(values: flags.FlagValues, cls: type) -> dict[str, Any]:
    """Returns those of a dataclass's flags that the command line has, as keywords. Corpora are left unread."""
    return {
        name: own.parse(values[name].value, f"--{name}") if own.parse else values[name].value
        for name, own in option.declared(cls).items()
        if values[name].present and not own.per_corpus
    }


def checked(values: flags.FlagValues, cls: type[T]) -> T:
    """Returns a dataclass's flags as an instance of it, which checks them."""
    return cls(**given(values, cls))


def warn_unused(values: flags.FlagValues, names: Iterable[str], reason: str) -> None:
    for name in names:
        if values[name].present:
            _logger.warning("--%s has no effect %s.", name, reason)


def _setting(name: str, argument: str, role: str | None, values: flags.FlagValues) -> str | None:
    """Returns the last value given for this corpus, or else the last given for all."""
    roles = {key: values[key].value for key in values if isinstance(values[key].parser, _CorpusParser)}
    roles = {key: value for key, value in roles.items() if value is not None}
    if role and role not in roles:
        roles[role] = argument  # One of a list, or the role that it will have in another command.
    listed = [part for value in roles.values() for part in split_argument(value or "") if part != value]
    arguments = [*roles.values(), *listed, *(values["corpora"].value or () if "corpora" in values else ())]
    general = own = None
    for item in values[name].value or ():
        scope = next((scope for scope in (*roles, *arguments) if item.startswith(f"{scope}=")), None)
        if scope is None:
            general = item
        elif scope == argument or (scope == role if role else roles.get(scope) == argument):
            if scope in roles and not role and arguments.count(argument) > 1:
                raise InputError(f"--{name}={item} is for a file that is given twice. Convert it first, or copy it.")
            own = item.removeprefix(f"{scope}=")
    return own or general


def reading_keywords(argument: str, values: flags.FlagValues, role: str | None = None) -> dict[str, Any]:
    """Returns the flags as keywords of `read`. They describe the user's own files, so named corpora ignore them."""
    if argument.startswith(("corpus:", "demo:")):
        return {"data_dir": values.data_dir}
    names = [name for name, own in option.declared(Reading).items() if own.per_corpus]
    settings = {name: _setting(name, argument, role, values) for name in names}
    found: dict[str, Any] = {name: setting for name, setting in settings.items() if setting}
    if "tag_names" in found:
        found["tag_names"] = next(csv.reader([" ".join(found["tag_names"].splitlines())]))
    return found | {name: int(found[name]) for name in COLUMN_OPTIONS if found.get(name, "").isdecimal()}


def read(argument: str, values: flags.FlagValues, role: str | None = None) -> Corpus:
    """Reads a corpus; or of a list of them, each with its own flags."""
    parts = split_argument(argument)
    settings = [reading_keywords(part, values, role) for part in parts]
    if all(own == settings[0] for own in settings):
        return jaxshift.read(argument, **settings[0])
    corpora = [jaxshift.read(part, **own) for part, own in zip(parts, settings, strict=True)]
    return dataclasses.replace(Corpus.joined(corpora), name=argument)


def _stream(argument: str, values: flags.FlagValues, role: str | None) -> CorpusStream:
    return CorpusStream(argument, Reading(**reading_keywords(argument, values, role)))


def keywords(values: flags.FlagValues, cls: type, reader: Reader = read) -> dict[str, Any]:
    """Returns the keywords for the function whose arguments are `cls`, with each corpus read or opened as a stream."""
    found, options = given(values, cls), option.declared(cls)
    cls(**found)  # A mistyped number should not wait for the files.
    for name, value in found.items():
        own = options[name]
        if own.corpus and value is not None:
            load = _stream if own.corpus == "stream" else reader
            role = None if own.kind == "list" else name
            is_several = isinstance(value, list)
            found[name] = [load(item, values, role) for item in value] if is_several else load(value, values, role)
    return found
