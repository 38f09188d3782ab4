"""The file formats, a module each, and the tables that lead to them."""

import functools
from collections.abc import Callable, Iterable, Iterator

from jaxshift.corpus.containers.rows import Rows
from jaxshift.corpus.formats import (
    bond,
    brackets,
    brat,
    column_layout,
    columns,
    conllu,
    doccano,
    dygie,
    i2b2,
    jsonl,
    label_studio,
    prodigy,
    spacy,
    table,
    text,
    token_rows,
)
from jaxshift.corpus.options import ReadOptions
from jaxshift.corpus.sentence import Sentence
from jaxshift.corpus.text_file import TextFile

FILE_READERS: dict[str, Callable[[TextFile, ReadOptions], Iterator[Sentence]]] = {
    "conll": columns.read,
    "conllu": conllu.read,
    "conll2012": brackets.read,
    "brat": brat.read,
    "i2b2": i2b2.read,
    "text": text.read,
    "lines": text.read_lines,
}
# In each of these two tables, the first format that matches is taken.
FILE_TESTS: dict[str, Callable[[TextFile, ReadOptions], bool]] = {
    "i2b2": i2b2.matches,
    "conllu": conllu.matches,
    "conll2012": brackets.matches,
    "conll": column_layout.matches,
}
# Rows may come from JSON, a table, Parquet or memory.
ROW_FORMATS: dict[
    str, tuple[Callable[[Rows, ReadOptions], bool], Callable[[Rows, ReadOptions], Iterator[Sentence]]]
] = {
    "bond": (bond.matches, bond.read),
    "dygie": (dygie.matches, dygie.read),
    "jsonl": (jsonl.matches, jsonl.read),
    "hf": (token_rows.matches, token_rows.read),
    "label_studio": (label_studio.matches, label_studio.read),
    "spacy": (spacy.matches, spacy.read),
    "prodigy": (prodigy.matches, prodigy.read),
    "doccano": (doccano.matches, doccano.read),
    "table": (table.matches, table.read),
}
# These name only what holds the rows, and leave their meaning to be found.
CONTAINERS = ("json", "jsonl", "csv", "tsv", "xlsx", "parquet")
READERS = tuple(dict.fromkeys([*FILE_READERS, *ROW_FORMATS, *CONTAINERS]))

# Given sentences and their corpus's name, a writer yields the file's text and notes what the format could not hold.
Writer = Callable[[Iterable[Sentence], str, list[str]], Iterator[str]]
WRITERS: dict[str, Writer] = {
    "conll": columns.write,
    "jsonl": jsonl.write,
    "hf": token_rows.write,
    "doccano": doccano.write,
    "label_studio": label_studio.write,
    "text": text.write,
}
PREDICTION_WRITERS = WRITERS | {"label_studio": functools.partial(label_studio.write, as_predictions=True)}
EXTENSIONS = {".conll": "conll", ".tsv": "conll", ".iob": "conll", ".bio": "conll", ".jsonl": "jsonl", ".txt": "text"}
