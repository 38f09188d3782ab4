"""The table of file formats, from which detection, the flags, reading and writing all take them."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic, TypeVar

from jaxshift.corpus.blocks import Block
from jaxshift.corpus.containers.rows import Rows
from jaxshift.corpus.formats import (
    brat,
    conll,
    conll2012,
    conll_layout,
    conllu,
    i2b2,
    inline,
    jsonl,
    label_studio,
    parallel,
    pubtator,
    spacy,
    span_rows,
    table,
    text,
    token_objects,
    token_rows,
)
from jaxshift.corpus.options import ReadOptions
from jaxshift.corpus.origin import Output
from jaxshift.corpus.sentence import Sentence
from jaxshift.corpus.text_file import TextFile

_Input = TypeVar("_Input", TextFile, Rows)


@dataclasses.dataclass(frozen=True)
class Format(Generic[_Input]):
    """How a format is read, recognized and written.

    Attributes:
        read: Yields the sentences.
        matches: Returns whether the input is in this format; by default, only --format chooses it.
        write: Yields the text of a file of sentences.
        extensions: The endings of an output's name that choose it.
        has_signature: Whether a match is certain, even of a file that starts like JSON or XML.
        blocks: Yields what `read` would, as blocks that worker processes can parse.
        in_parts: Whether consecutive parts can be written independently, and joined.
    """

    read: Callable[[_Input, ReadOptions], Iterator[Sentence]]
    matches: Callable[[_Input, ReadOptions], bool] = lambda input, options: False
    write: Callable[[Iterable[Sentence], Output], Iterator[str]] | None = None
    extensions: tuple[str, ...] = ()
    has_signature: bool = False
    blocks: Callable[[_Input, ReadOptions], Iterator[Block]] | None = None
    in_parts: bool = False


# In each table, the first format that matches is taken.
FILE_FORMATS: dict[str, Format[TextFile]] = {
    "brat": Format(brat.read, brat.matches, has_signature=True),
    "i2b2": Format(i2b2.read, i2b2.matches, has_signature=True),
    "parallel": Format(parallel.read, parallel.matches, has_signature=True),
    "pubtator": Format(pubtator.read, pubtator.matches, has_signature=True),
    "inline": Format(inline.read, inline.matches),
    "conllu": Format(conllu.read, conllu.matches),
    "conll2012": Format(conll2012.read, conll2012.matches),
    "conll": Format(conll.read, conll_layout.matches, conll.write, conll.SUFFIXES, blocks=conll.blocks, in_parts=True),
    "text": Format(text.read, write=text.write, extensions=(".txt",), blocks=text.blocks),
    "lines": Format(text.read, blocks=text.blocks),
}
# Rows may come from any container, or from memory. Those that match no format are read as "table".
ROW_FORMATS: dict[str, Format[Rows]] = {
    "bond": Format(token_rows.read_bond, token_rows.is_bond),
    "dygie": Format(token_rows.read_dygie, token_rows.is_dygie),
    "jsonl": Format(jsonl.read, jsonl.matches, jsonl.write, (".jsonl",), in_parts=True),
    "hf": Format(token_rows.read, token_rows.matches, token_rows.write, in_parts=True),
    "label_studio": Format(label_studio.read, label_studio.matches, label_studio.write),
    "token_objects": Format(token_objects.read, token_objects.matches),
    "spacy": Format(spacy.read_spacy, spacy.is_spacy),
    "prodigy": Format(spacy.read_prodigy, spacy.is_prodigy),
    "names": Format(span_rows.read, span_rows.is_names),
    "doccano": Format(span_rows.read, span_rows.is_doccano, span_rows.write_doccano, in_parts=True),
    "spans": Format(span_rows.read, span_rows.is_spans),
    "table": Format(table.read),
}
FORMATS: dict[str, Format[Any]] = {**FILE_FORMATS, **ROW_FORMATS}
# These name only what holds the rows, and leave their format to be detected.
CONTAINERS = ("json", "jsonl", "csv", "tsv", "xlsx", "parquet")
READERS = tuple(dict.fromkeys([*FORMATS, *CONTAINERS]))
WRITERS = {name: format.write for name, format in FORMATS.items() if format.write}
