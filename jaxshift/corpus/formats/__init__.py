"""The file formats, a module each, and the tables that lead to them."""

import logging
from collections.abc import Callable, Iterable, Iterator

from jaxshift.corpus.formats import bond, column_layout, columns, foreign, jsonl, text
from jaxshift.corpus.options import ReadOptions
from jaxshift.corpus.sentence import Sentence
from jaxshift.corpus.text_file import TextFile

READERS: dict[str, Callable[[TextFile, ReadOptions], Iterator[Sentence]]] = {
    "conll": columns.read,
    "jsonl": jsonl.read,
    "bond": bond.read,
    "text": text.read,
    "lines": text.read_lines,
}
# Given sentences and their corpus's name, a writer yields the file's text and notes what the format could not hold.
WRITERS: dict[str, Callable[[Iterable[Sentence], str, list[str]], Iterator[str]]] = {
    "conll": columns.write,
    "jsonl": jsonl.write,
    "text": text.write,
}
EXTENSIONS = {".conll": "conll", ".tsv": "conll", ".iob": "conll", ".bio": "conll", ".jsonl": "jsonl", ".txt": "text"}
_logger = logging.getLogger(__name__)


def choose(file: TextFile, options: ReadOptions) -> str:
    """Returns a file's format: the one that the user named, or else the one that its content shows."""
    found = "bond" if bond.matches(file) else "jsonl" if jsonl.matches(file) else None
    found = found or ("conll" if column_layout.matches(file, options) else None)
    if options.format is None and found is None:
        foreign.refuse(file)
    chosen = options.format or found or "text"
    # One flag serves all of a command's files, and may have been meant for another.
    if found not in (None, chosen) and any(map(str.strip, file.head)):
        _logger.warning("%s: --format=%s was obeyed, but the file looks like %s.", file.path, chosen, found)
    return chosen
