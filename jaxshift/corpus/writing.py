"""Writes sentences in the format that the user names or the extension implies."""

import gzip
import itertools
import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from jaxshift.corpus import entity_tables, formats
from jaxshift.corpus.origin import Output
from jaxshift.corpus.sentence import Sentence
from jaxshift.errors import InputError, suggest
from jaxshift.files import PathLike, write_whole

_SENTENCES_PER_CHUNK = 1000
WRITTEN_IN_PARTS = [name for name, format in formats.FORMATS.items() if format.in_parts]
# These write bytes, and are read as containers of rows rather than as formats.
_TABLE_WRITERS = {"csv": entity_tables.write_csv, "parquet": entity_tables.write_parquet}
WRITABLE = (*formats.WRITERS, *_TABLE_WRITERS)


def output_format(output: PathLike, to: str | None) -> str:
    """Returns the format to write."""
    if to is not None:
        if to not in (*formats.WRITERS, *_TABLE_WRITERS):
            raise InputError(f"--to={to} is not a format. {suggest(to, WRITABLE)}")
        return to
    extension = os.path.splitext(os.fspath(output).lower().removesuffix(".gz"))[1]
    if extension[1:] in _TABLE_WRITERS:
        return extension[1:]
    for name, format in formats.FORMATS.items():
        if extension in format.extensions:
            return name
    raise InputError(
        f"{output}: the name implies no format. End it in .conll, .jsonl, .csv, .parquet or .txt, or pass --to."
    )


def is_compressed(output: PathLike) -> bool:
    return os.fspath(output).lower().endswith(".gz")


def _encoded(pieces: Iterator[str]) -> Iterator[bytes]:
    while chunk := "".join(itertools.islice(pieces, _SENTENCES_PER_CHUNK)).encode():
        yield chunk


def write_sentences(
    sentences: Iterable[Sentence],
    output: PathLike,
    *,
    name: str,
    to: str | None,
    overwrite: bool,
    predicted: bool = False,
    in_context: bool = False,
) -> list[str]:
    """Writes UTF-8, compressed if the name ends in .gz, and returns notes on what the format could not hold."""
    target, to = Output(name, predicted, in_context=in_context), output_format(output, to)
    write = _TABLE_WRITERS.get(to)
    chunks = write(sentences, target) if write else _encoded(formats.WRITERS[to](sentences, target))
    if is_compressed(output):
        chunks = (gzip.compress(chunk, mtime=0) for chunk in chunks)
    write_whole(output, chunks, overwrite=overwrite)
    return target.all_notes()


class PartWriter(NamedTuple):
    """Formats the parts of a file of predictions independently, for a format in `WRITTEN_IN_PARTS`."""

    name: str
    to: str
    compress: bool

    def encode(self, sentences: Iterable[Sentence], num_before: int, last_document: str | None) -> bytes:
        """Returns the bytes that continue the file after `num_before` sentences, the last in `last_document`."""
        output = Output(self.name, True, num_before, last_document)
        data = "".join(formats.WRITERS[self.to](sentences, output)).encode()
        # The highest level would take longer than all the rest of tagging.
        return gzip.compress(data, compresslevel=6, mtime=0) if self.compress else data

    def notes(self, sentences: Iterable[Sentence]) -> list[str]:
        """Returns notes on what the format cannot hold of these sentences."""
        output = Output(self.name, True)
        list(formats.WRITERS[self.to](sentences, output))
        return output.all_notes()
