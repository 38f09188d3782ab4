"""The file formats, a module each, and the tables that lead to them."""

from collections.abc import Callable, Iterator

from jaxshift.corpus.corpus import Corpus
from jaxshift.corpus.formats import column_layout, columns, foreign, jsonl, text
from jaxshift.corpus.options import ReadOptions
from jaxshift.corpus.sentence import Sentence
from jaxshift.corpus.text_file import TextFile

READERS: dict[str, Callable[[TextFile, ReadOptions], Iterator[Sentence]]] = {
    "conll": columns.read,
    "jsonl": jsonl.read,
    "text": text.read,
}
# A writer yields the file's text, and appends to the list whatever the format could not hold.
WRITERS: dict[str, Callable[[Corpus, list[str]], Iterator[str]]] = {
    "conll": columns.write,
    "jsonl": jsonl.write,
    "text": text.write,
}
EXTENSIONS = {".conll": "conll", ".tsv": "conll", ".iob": "conll", ".bio": "conll", ".jsonl": "jsonl", ".txt": "text"}


def detect(file: TextFile, options: ReadOptions) -> str:
    """Returns a file's format, judged by its content."""
    if jsonl.matches(file):
        return "jsonl"
    if column_layout.matches(file, options):
        return "conll"
    foreign.refuse(file)
    return "text"
