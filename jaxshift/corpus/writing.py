"""Writes sentences in the format that the user names or the extension implies."""

import gzip
import itertools
import os
from collections.abc import Iterable, Iterator

from jaxshift.corpus import formats
from jaxshift.corpus.sentence import Sentence
from jaxshift.errors import InputError, suggest
from jaxshift.files import PathLike, write_whole

_SENTENCES_PER_CHUNK = 1000


def output_format(output: PathLike, to: str | None) -> str:
    """Returns the format to write."""
    if to is not None:
        if to not in formats.WRITERS:
            raise InputError(f"--to={to} is not a format. {suggest(to, formats.WRITERS)}")
        return to
    extension = os.path.splitext(os.fspath(output).lower().removesuffix(".gz"))[1]
    if extension not in formats.EXTENSIONS:
        raise InputError(f"{output}: the name implies no format. End it in .conll, .jsonl or .txt, or pass --to.")
    return formats.EXTENSIONS[extension]


def _encoded(pieces: Iterator[str], compress: bool) -> Iterator[bytes]:
    while chunk := "".join(itertools.islice(pieces, _SENTENCES_PER_CHUNK)).encode():
        yield gzip.compress(chunk, mtime=0) if compress else chunk


def write_sentences(
    sentences: Iterable[Sentence],
    output: PathLike,
    *,
    name: str,
    to: str | None,
    overwrite: bool,
    predicted: bool = False,
) -> list[str]:
    """Writes UTF-8, compressed if the name ends in .gz, and returns notes on what the format could not hold."""
    notes: list[str] = []
    writers = formats.PREDICTION_WRITERS if predicted else formats.WRITERS
    pieces = writers[output_format(output, to)](sentences, name, notes)
    write_whole(output, _encoded(pieces, os.fspath(output).lower().endswith(".gz")), overwrite=overwrite)
    return notes
