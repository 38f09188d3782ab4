"""Reads a corpus argument as a stream of sentences, or into one `Corpus`."""

import dataclasses
import itertools
from collections.abc import Iterator

from jaxshift.corpus import formats
from jaxshift.corpus.corpus import Corpus
from jaxshift.corpus.locations import find_files
from jaxshift.corpus.options import ReadOptions
from jaxshift.corpus.sentence import Sentence
from jaxshift.corpus.text_file import TextFile
from jaxshift.errors import InputError, plural, suggest
from jaxshift.progress import progress_bar


def _in_file(sentences: Iterator[Sentence], name: str, is_document: bool) -> Iterator[Sentence]:
    """Keeps the documents of several files apart, though each file may number its own from 1."""
    for mark, run in itertools.groupby(sentences, lambda sentence: sentence.document):
        document = f"{name}#{mark}" if mark is not None else name if is_document else None
        for sentence in run:
            yield sentence if document is None else dataclasses.replace(sentence, document=document)


class CorpusStream:
    """The sentences of all the files that a corpus argument names, read as they are asked for.

    Attributes:
        name: The argument.
        notes: What was assumed, repaired or left out; complete once the sentences have run out.
        formats: The formats met so far.
    """

    def __init__(self, argument: str, options: ReadOptions) -> None:
        if options.format is not None and options.format not in formats.READERS:
            raise InputError(f"--format={options.format} is not a format. {suggest(options.format, formats.READERS)}")
        self.name = argument
        self.notes: list[str] = []
        self.formats: set[str] = set()
        self._options = options
        self._paths, self._files_are_documents = find_files(argument, options.data_dir, self.notes)

    def __iter__(self) -> Iterator[Sentence]:
        # Documents are named from below the folder that all the files share.
        levels = zip(*(path.parts for path in self._paths), strict=False)
        depth = len(list(itertools.takewhile(lambda parts: len(set(parts)) == 1, levels)))
        num_empty = 0
        for path in self._paths:
            file = TextFile(path, self._options.encoding)
            format = formats.choose(file, self._options)
            rows = formats.READERS[format](file, self._options)
            if len(self._paths) > 1:
                rows = _in_file(rows, "/".join(path.parts[depth:]), self._files_are_documents)
            if (first := next(rows, None)) is None:
                num_empty += 1
            else:
                self.formats.add(format)
                yield first
                yield from rows
            self.notes.extend(file.notes)
        if not self.formats:
            raise InputError(f"{self.name}: holds no sentences. Check that it is the right file, and was saved whole.")
        if "conll" not in self.formats and (self._options.token_column, self._options.tag_column) != (None, None):
            self.notes.append("--token_column and --tag_column had no effect, since this is not a file of columns.")
        if self._options.tag_names and "bond" not in self.formats:
            self.notes.append("--tag_names had no effect, since no tag here is an id.")
        if num_empty:
            self.notes.append(f"Skipped {plural(num_empty, 'empty file')}.")
        self.notes[:] = dict.fromkeys(self.notes)


def read_corpus(argument: str, options: ReadOptions) -> Corpus:
    """Returns the sentences of all the files that `argument` names."""
    stream = CorpusStream(argument, options)
    with progress_bar(f"Reading {argument}"):
        sentences = list(stream)
    if 0 < (num_unlabelled := sum(sentence.spans is None for sentence in sentences)) < len(sentences):
        stream.notes.append(f"No labels on {num_unlabelled:,} of the {plural(len(sentences), 'sentence')}.")
    return Corpus(sentences, argument, "+".join(sorted(stream.formats)), tuple(stream.notes))
