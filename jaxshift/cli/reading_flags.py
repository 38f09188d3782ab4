"""The flags of every command that reads a corpus."""

from typing import Any

from absl import flags

from jaxshift import api
from jaxshift.corpus.corpus import Corpus
from jaxshift.corpus.formats import READERS

CORPUS_HELP = "a file, a folder, a quoted glob, demo:NAME or corpus:NAME[/PART]."


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_string("format", None, f"One of {', '.join(READERS)}; by default the content decides.", values)
    flags.DEFINE_string("language", "en", "The language by which plain text is split into sentences.", values)
    flags.DEFINE_string("encoding", None, "For files that are not Unicode or Windows-1252, such as cp1251.", values)
    for role in ("token", "tag"):
        flags.DEFINE_integer(
            f"{role}_column", None, f"The column of {role}s, from 1; by default it is found.", flag_values=values
        )
    flags.DEFINE_list("tag_names", [], "For a file whose tags are ids, their names in order: O,B-PER,I-PER.", values)
    flags.DEFINE_string("data_dir", None, "The folder of the corpus:NAME files; by default JAXSHIFT_DATA.", values)


def keywords(argument: str, values: flags.FlagValues) -> dict[str, Any]:
    """Returns the flags as keywords of `read`. They describe the user's own files, so named corpora ignore them."""
    if argument.startswith(("corpus:", "demo:")):
        return {"data_dir": values.data_dir}
    return {
        name: values[name].value
        for name in ("format", "language", "encoding", "token_column", "tag_column", "tag_names")
    }


def read(argument: str, values: flags.FlagValues) -> Corpus:
    return api.read(argument, **keywords(argument, values))


def read_if_given(argument: str | None, values: flags.FlagValues) -> Corpus | None:
    return None if argument is None else read(argument, values)
