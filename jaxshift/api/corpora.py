"""Reading, inspecting and converting corpora."""

import dataclasses
import os
from collections.abc import Sequence

from jaxshift.corpus.corpus import Corpus
from jaxshift.corpus.options import ReadOptions
from jaxshift.corpus.reading import read_corpus
from jaxshift.corpus.summary import CorpusSummary
from jaxshift.corpus.writing import output_format, write_sentences
from jaxshift.errors import InputError
from jaxshift.files import PathLike

CorpusLike = Corpus | PathLike


def read(
    input: PathLike,
    *,
    format: str | None = None,
    language: str = "en",
    encoding: str | None = None,
    token_column: int | None = None,
    tag_column: int | None = None,
    tag_names: Sequence[str] | None = None,
    data_dir: PathLike | None = None,
) -> Corpus:
    """Reads a corpus. The other functions take the same `input` too, and read it with these defaults.

    Args:
        input: A file, a folder, a glob, `demo:NAME`, or `corpus:NAME[/PART]` from the catalog.
        format: "conll", "jsonl", "bond", "text" or "lines"; by default it is judged from the content.
        language: The language code by which plain text is split into sentences and words.
        encoding: Needed only for files that are not UTF-8, UTF-16, UTF-32 or Windows-1252.
        token_column: Which column holds the tokens, counting from 1; by default it is found.
        tag_column: The same for the tags.
        tag_names: For a file whose tags are ids, their names in order.
        data_dir: Where the catalog's files lie; by default `JAXSHIFT_DATA`.

    Raises:
        InputError: With the file, the line, the cause and the fix.
    """
    options = ReadOptions(
        format=format,
        language=language,
        encoding=encoding,
        token_column=token_column,
        tag_column=tag_column,
        tag_names=tag_names,
        data_dir=data_dir,
    )
    return read_corpus(as_argument(input), options)


def as_argument(input: object) -> str:
    if not isinstance(input, str | os.PathLike):
        raise InputError(
            f"A {type(input).__name__} is not a corpus. Give a path, or build one with Corpus.from_texts or from_tags."
        )
    return os.fspath(input)


def as_corpus(corpus: CorpusLike) -> Corpus:
    return corpus if isinstance(corpus, Corpus) else read(corpus)


def inspect(input: CorpusLike) -> CorpusSummary:
    """Returns a corpus's format, size and entity counts, and notes on how it was read."""
    return CorpusSummary.of(as_corpus(input))


def convert(
    input: CorpusLike, output: PathLike, *, to: str | None = None, dedup: bool = False, overwrite: bool = False
) -> CorpusSummary:
    """Writes a corpus to a file, whole or not at all, and returns a summary whose notes say what was left out.

    Args:
        input: The corpus.
        output: The file; a name that ends in .gz is compressed.
        to: "conll", "jsonl" or "text"; by default the extension decides.
        dedup: Whether to drop repeated sentences.
        overwrite: Whether an existing file may be replaced.
    """
    to = output_format(output, to)
    corpus = as_corpus(input).dedup() if dedup else as_corpus(input)
    notes = write_sentences(corpus, output, name=corpus.name, to=to, overwrite=overwrite)
    return dataclasses.replace(inspect(corpus), name=os.fspath(output), format=to, notes=(*corpus.notes, *notes))
