"""The flags of every command that reads a corpus.

Each holds for all of the command's files, or with a prefix for one: --language=target=de, --format=notes.txt=lines.
"""

import csv
from typing import Any

from absl import flags

from jaxshift import api
from jaxshift.corpus.corpus import Corpus
from jaxshift.corpus.formats import READERS
from jaxshift.corpus.options import COLUMN_OPTIONS, ReadOptions
from jaxshift.corpus.reading import CorpusStream
from jaxshift.errors import InputError

CORPUS_HELP = "a file, a folder, a quoted glob, demo:NAME or corpus:NAME[/PART]."
_ROLES = ("input", "source", "target", "dev", "gold", "predictions", "source_predictions", "labelled")
_MEANINGS = {
    "format": f"One of {', '.join(READERS)}; by default the content decides. Like the flags below, it can be given "
    "for one corpus alone: --format=target=lines.",
    "language": "The language by which text is split into sentences and words. Default: en.",
    "encoding": "For files that are not Unicode or Windows-1252, such as cp1251.",
    "token_column": "The column of tokens, by name or by number from 1; by default it is found.",
    "tag_column": "The column of tags or entities, likewise.",
    "text_column": "The column of a table's texts, likewise.",
    "id_column": "The column that names each row's document, likewise.",
    "sentence_column": "The column that names each word's sentence, likewise.",
    "tag_names": "For a file whose tags are ids, their names in order: O,B-PER,I-PER.",
    "sheet": "The sheet of a workbook, if several could be meant.",
}


def define(values: flags.FlagValues) -> None:
    for name, meaning in _MEANINGS.items():
        flags.DEFINE_multi_string(name, [], meaning, values)
    flags.DEFINE_string("data_dir", None, "The folder of the corpus:NAME files; by default JAXSHIFT_DATA.", values)


def _setting(name: str, argument: str, role: str | None, values: flags.FlagValues) -> str | None:
    """Returns the last value given for this corpus, or else the last given for all."""
    roles = {key: values[key].value for key in _ROLES if key in values and isinstance(values[key].value, str)}
    if role and role not in roles:
        roles[role] = argument  # One of a list, or the role that it will have in another command.
    arguments = [*roles.values(), *(values["corpora"].value or () if "corpora" in values else ())]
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


def keywords(argument: str, values: flags.FlagValues, role: str | None = None) -> dict[str, Any]:
    """Returns the flags as keywords of `read`. They describe the user's own files, so named corpora ignore them."""
    if argument.startswith(("corpus:", "demo:")):
        return {"data_dir": values.data_dir}
    given: dict[str, Any] = {name: value for name in _MEANINGS if (value := _setting(name, argument, role, values))}
    if "tag_names" in given:
        given["tag_names"] = next(csv.reader([" ".join(given["tag_names"].splitlines())]))
    return given | {name: int(given[name]) for name in COLUMN_OPTIONS if given.get(name, "").isdecimal()}


def read(argument: str, values: flags.FlagValues, role: str | None = None) -> Corpus:
    return api.read(argument, **keywords(argument, values, role))


def stream(argument: str, values: flags.FlagValues, role: str) -> CorpusStream:
    """Returns a corpus that is yet to be read, for a command that samples it."""
    return CorpusStream(argument, ReadOptions(**keywords(argument, values, role)))


def read_corpora(values: flags.FlagValues) -> list[Corpus]:
    arguments = [argument for argument in values.corpora if argument]
    if repeated := [argument for argument in arguments if arguments.count(argument) > 1]:
        raise InputError(f"--corpora names {repeated[0]} more than once. List each corpus once.")
    return [read(argument, values) for argument in arguments]


def read_if_given(argument: str | None, values: flags.FlagValues) -> Corpus | None:
    return None if argument is None else read(argument, values)
