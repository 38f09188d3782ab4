"""Reads a corpus argument as a stream of sentences, or into one `Corpus`."""

import dataclasses
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Self

from jaxshift.corpus import detection, formats
from jaxshift.corpus.containers import memory
from jaxshift.corpus.corpus import Corpus
from jaxshift.corpus.formats import brat
from jaxshift.corpus.locations import find_files
from jaxshift.corpus.options import COLUMN_OPTIONS, ReadOptions
from jaxshift.corpus.origin import Counts, Origin, worded
from jaxshift.corpus.sentence import Sentence
from jaxshift.corpus.text_file import TextFile
from jaxshift.errors import InputError, plural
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
        detection.check_format(options)
        self.name = argument
        self.notes: list[str] = []
        self.formats: set[str] = set()
        self._options, self._num_unwanted = options, 0
        paths, self._files_are_documents = find_files(argument, options.data_dir, self.notes)
        self._paths = brat.without_partners(paths)

    def asking(self, wants: Callable[[Mapping[str, Any] | None], bool]) -> Self:
        """Lets a sampler turn rows of raw text down before they are cut into words."""

        def counting(meta: Mapping[str, Any] | None) -> bool:
            self._num_unwanted += not (is_wanted := wants(meta))
            return is_wanted

        self._options = dataclasses.replace(self._options, wants=counting)
        return self

    def whole(self) -> Corpus:
        with progress_bar(f"Reading {self.name}"):
            sentences = list(self)
        return _corpus(sentences, self.name, "+".join(sorted(self.formats)), self.notes)

    def __iter__(self) -> Iterator[Sentence]:
        # Documents are named from below the folder that all the files share.
        levels = zip(*(path.parts for path in self._paths), strict=False)
        depth = len(list(itertools.takewhile(lambda parts: len(set(parts)) == 1, levels)))
        counts, used = Counts(), set()
        for path in self._paths:
            file, num_unwanted = TextFile(path, self._options.encoding), self._num_unwanted
            format, rows = detection.read_file(file, self._options)
            if len(self._paths) > 1:
                rows = _in_file(rows, "/".join(path.parts[depth:]), self._files_are_documents)
            if (first := next(rows, None)) is None:
                file.count("Skipped {}.", "empty file", self._num_unwanted == num_unwanted)
            else:
                self.formats.add(format)
                yield first
                yield from rows
            self.notes += file.notes
            counts += file.counts
            used |= file.used
        if not self.formats:
            raise _no_sentences(self.name, counts)
        self.notes[:] = dict.fromkeys([*self.notes, *worded(counts), *_idle_flags(self._options, used)])


def _no_sentences(name: str, counts: Counts) -> InputError:
    reasons = "".join(f" {note}" for note in worded(counts) if note.startswith("Left out"))
    return InputError(f"{name}: holds no sentences.{reasons} Check that it is the right file, and was saved whole.")


def _idle_flags(options: ReadOptions, used: set[str]) -> list[str]:
    given = [name for name in (*COLUMN_OPTIONS, "tag_names", "sheet") if getattr(options, name)]
    return [f"--{name} had no effect on this corpus." for name in given if name not in used]


def _corpus(sentences: list[Sentence], name: str, format: str | None, notes: Iterable[str]) -> Corpus:
    if 0 < (num_unlabelled := sum(sentence.spans is None for sentence in sentences)) < len(sentences):
        notes = [*notes, f"No labels on {num_unlabelled:,} of the {plural(len(sentences), 'sentence')}."]
    return Corpus(sentences, name, format, tuple(notes))


def read_corpus(argument: str, options: ReadOptions) -> Corpus:
    """Returns the sentences of all the files that `argument` names."""
    return CorpusStream(argument, options).whole()


def read_data(data: Any, options: ReadOptions) -> Corpus:
    """Returns the sentences of a list, a data frame or a dataset."""
    detection.check_format(options)
    if isinstance(data, list | tuple) and data and all(isinstance(item, Sentence) for item in data):
        return Corpus(data)
    origin = Origin(f"The {type(data).__name__}")
    if options.format in formats.FILE_READERS:
        raise origin.error(f"is not a file, which format={options.format!r} is for. Leave the format out.")
    format, rows = detection.read_rows(memory.rows(data, origin), options)
    if not (sentences := list(rows)):
        raise _no_sentences(origin.name, origin.counts)
    return _corpus(sentences, "", format, [*origin.notes, *worded(origin.counts), *_idle_flags(options, origin.used)])
