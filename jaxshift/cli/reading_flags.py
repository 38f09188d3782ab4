"""The flags of every command that reads a corpus."""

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
    flags.DEFINE_string("data_dir", None, "The folder of the corpus:NAME files; by default JAXSHIFT_DATA.", values)


def read(argument: str, values: flags.FlagValues) -> Corpus:
    """Reads a corpus as the flags say. They describe the user's own files, so named corpora ignore them."""
    if argument.startswith(("corpus:", "demo:")):
        return api.read(argument, data_dir=values.data_dir)
    return api.read(
        argument,
        format=values.format,
        language=values.language,
        encoding=values.encoding,
        token_column=values.token_column,
        tag_column=values.tag_column,
    )
