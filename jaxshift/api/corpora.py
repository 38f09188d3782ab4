"""Reading, inspecting and converting corpora."""

import dataclasses
import os
from collections.abc import Iterable, Sequence
from typing import Any

from jaxshift.corpus.corpus import Corpus
from jaxshift.corpus.options import Column, ReadOptions
from jaxshift.corpus.reading import read_corpus, read_data
from jaxshift.corpus.summary import CorpusSummary
from jaxshift.corpus.writing import output_format, write_sentences
from jaxshift.files import PathLike

# A list, a data frame or a dataset is the last of these.
CorpusLike = Corpus | PathLike | Iterable[Any]


def read(
    input: CorpusLike,
    *,
    format: str | None = None,
    language: str = "en",
    encoding: str | None = None,
    token_column: Column | None = None,
    tag_column: Column | None = None,
    text_column: Column | None = None,
    id_column: Column | None = None,
    sentence_column: Column | None = None,
    tag_names: Sequence[str] | None = None,
    sheet: str | None = None,
    data_dir: PathLike | None = None,
) -> Corpus:
    """Reads a corpus. The other functions take the same `input` too, and read it with these defaults.

    Args:
        input: A file, a folder, a glob, `demo:NAME`, or `corpus:NAME[/PART]` from the catalog. Or data in memory: a
            list of texts, of token lists or of rows, a pandas frame, or a Hugging Face dataset.
        format: A name from docs/corpora.md, such as "conll", "doccano" or "text"; by default the content decides.
        language: The language code by which plain text is split into sentences and words.
        encoding: Needed only for files that are not UTF-8, UTF-16, UTF-32 or Windows-1252.
        token_column: The column of tokens, by its name or its number counting from 1; by default it is found.
        tag_column: The same for the tags, or the entities' offsets.
        text_column: The same for a table's texts.
        id_column: The same for the name of a row's document.
        sentence_column: The same for the name of a word's sentence, in a table with a word a row.
        tag_names: For tags that are ids, their names in order.
        sheet: The sheet of a workbook, if several could be meant.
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
        text_column=text_column,
        id_column=id_column,
        sentence_column=sentence_column,
        tag_names=tag_names,
        sheet=sheet,
        data_dir=data_dir,
    )
    return as_corpus(input, options)


def as_corpus(corpus: CorpusLike, options: ReadOptions | None = None) -> Corpus:
    if isinstance(corpus, Corpus):
        return corpus
    if isinstance(corpus, str | os.PathLike):
        return read_corpus(os.fspath(corpus), options or ReadOptions())
    return read_data(corpus, options or ReadOptions())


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
        to: "conll", "jsonl", "hf", "doccano", "label_studio" or "text"; by default the extension decides.
        dedup: Whether to drop repeated sentences.
        overwrite: Whether an existing file may be replaced.
    """
    to = output_format(output, to)
    corpus = as_corpus(input).dedup() if dedup else as_corpus(input)
    notes = write_sentences(corpus, output, name=corpus.name, to=to, overwrite=overwrite)
    return dataclasses.replace(inspect(corpus), name=os.fspath(output), format=to, notes=(*corpus.notes, *notes))
