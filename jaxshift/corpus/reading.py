"""Reads a corpus argument as a stream of sentences, or into one `Corpus`."""

import collections
import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Self, cast

from jaxshift.corpus import archives, detection, formats
from jaxshift.corpus.blocks import Block
from jaxshift.corpus.containers import frames
from jaxshift.corpus.corpus import Corpus
from jaxshift.corpus.formats import brat, parallel
from jaxshift.corpus.locations import find_files
from jaxshift.corpus.options import COLUMN_OPTIONS, ReadOptions
from jaxshift.corpus.origin import Origin
from jaxshift.corpus.sentence import Sentence, shared_word
from jaxshift.corpus.text_file import TextFile
from jaxshift.errors import InputError, plural
from jaxshift.progress import progress_bar


def _in_file(item: Sentence | Block, name: str, is_document: bool) -> Sentence | Block:
    """Keeps the documents of several files apart, though each file may number its own from 1."""
    if isinstance(item, Block):
        return dataclasses.replace(item, parse=functools.partial(_parse_in_file, item, name, is_document))
    if item.document is None:
        return dataclasses.replace(item, document=name) if is_document else item
    return dataclasses.replace(item, document=shared_word(f"{name}#{item.document}"))


def _parse_in_file(block: Block, name: str, is_document: bool, origin: Origin) -> list[Any]:
    return [_in_file(sentence, name, is_document) for sentence in block.parse(origin)]


class CorpusStream:
    """The sentences of all the files that a corpus argument names, read as they are asked for.

    Attributes:
        name: The argument.
        formats: The formats met so far.
    """

    def __init__(self, argument: str, options: ReadOptions) -> None:
        detection.check_format(options)
        self.name = argument
        self._origin, self._is_read = Origin(argument), False
        self._block_notes: list[str] = []
        self.formats: set[str] = set()
        self._options, self._num_unwanted = options, 0
        self._paths, self._files_are_documents = find_files(argument, options.data_dir, self._origin.notes)

    @property
    def notes(self) -> list[str]:
        """What was assumed, repaired or left out; complete once the sentences have run out."""
        unused = _unused_flags(self._options, self._origin) if self._is_read else []
        return list(dict.fromkeys([*self._origin.notes, *self._block_notes, *self._origin.all_notes(), *unused]))

    def add_notes(self, origin: Origin) -> None:
        """Adds what was assumed in reading a file, or in parsing some blocks."""
        # A file's own notes, on its encoding and layout, come first, though its blocks may be parsed before it ends.
        notes = self._origin.notes if isinstance(origin, TextFile) else self._block_notes
        notes += [note for note in origin.notes if note not in notes]
        self._origin.counts += origin.counts
        self._origin.used |= origin.used

    def asking(self, wants: Callable[[Mapping[str, Any] | None], bool]) -> Self:
        """Lets a sampler reject rows of raw text before they are tokenized."""

        def counting(meta: Mapping[str, Any] | None) -> bool:
            is_wanted = wants(meta)
            self._num_unwanted += not is_wanted
            return is_wanted

        self._options = dataclasses.replace(self._options, wants=counting)
        return self

    def whole(self) -> Corpus:
        with progress_bar(f"Reading {self.name}"):
            sentences = list(self)
        return _corpus(sentences, self.name, "+".join(sorted(self.formats)), self.notes)

    def __iter__(self) -> Iterator[Sentence]:
        return cast(Iterator[Sentence], self._items(as_blocks=False))

    def blocks(self) -> Iterator[Sentence | Block]:
        """Yields the same sentences, left in blocks where the format allows. See `parse_blocks`."""
        return self._items(as_blocks=True)

    def _files(
        self, files: list[TextFile], are_documents: bool, folder: str = ""
    ) -> Iterator[tuple[TextFile, str, bool]]:
        """Yields each file that has words, its name among several, and whether it is a document. A zip is a folder."""
        files = parallel.paired(brat.without_paired_annotations(files), self._options)
        # Documents are named from below the folder that all the files share.
        levels = zip(*(file.path.parts for file in files), strict=False)
        depth = len(list(itertools.takewhile(lambda parts: len(set(parts)) == 1, levels)))
        is_alone, waiting = len(files) == 1, collections.deque(files)
        del files, levels  # A file keeps its first lines for as long as it lives.
        while waiting:
            file = waiting.popleft()
            name = folder if is_alone else "/".join(filter(None, [folder, *file.path.parts[depth:]]))
            if archives.matches(file):
                yield from self._files(archives.members(file, self._origin), True, name)
            else:
                yield file, name, are_documents

    def _items(self, *, as_blocks: bool) -> Iterator[Sentence | Block]:
        self._origin.counts.clear()
        encoding = self._options.encoding
        for file, name, is_document in self._files(
            [TextFile(path, encoding) for path in self._paths], self._files_are_documents
        ):
            num_unwanted = self._num_unwanted
            rows: Iterator[Sentence | Block]
            format, rows = detection.read_file(file, self._options)
            blocks = formats.FORMATS[format].blocks
            if as_blocks and blocks:
                rows = blocks(file, self._options)
            if name:
                rows = (_in_file(row, name, is_document) for row in rows)
            if (first := next(rows, None)) is None:
                file.count("Skipped {}.", "empty file", self._num_unwanted == num_unwanted)
            else:
                self.formats.add(format)
                yield first
                yield from rows
            self.add_notes(file)
        if not self.formats:
            raise _no_sentences(self._origin)
        self._is_read = True


def _no_sentences(origin: Origin) -> InputError:
    reasons = "".join(f" {note}" for note in origin.all_notes() if note.startswith("Left out"))
    return origin.error(f"holds no sentences.{reasons} Check that it is the right file, and was saved whole.")


def _unused_flags(options: ReadOptions, origin: Origin) -> list[str]:
    given = [name for name in (*COLUMN_OPTIONS, "tag_names", "sheet") if getattr(options, name)]
    return [f"--{name} had no effect on this corpus." for name in given if name not in origin.used]


def _corpus(sentences: list[Sentence], name: str, format: str | None, notes: Iterable[str]) -> Corpus:
    num_unlabelled = sum(sentence.spans is None for sentence in sentences)
    if 0 < num_unlabelled < len(sentences):
        notes = [*notes, f"No labels on {num_unlabelled:,} of the {plural(len(sentences), 'sentence')}."]
    return Corpus(sentences, name, format, tuple(notes))


def read_corpus(argument: str, options: ReadOptions) -> Corpus:
    """Returns the sentences of all the files that `argument` names."""
    return CorpusStream(argument, options).whole()


def read_data(data: Any, options: ReadOptions) -> Corpus:
    """Returns the sentences of a list, a data frame or a dataset. A list of corpora is joined."""
    detection.check_format(options)
    if isinstance(data, list | tuple) and data and all(isinstance(item, Sentence) for item in data):
        return Corpus(data)
    if isinstance(data, list | tuple) and data and all(isinstance(item, Corpus) for item in data):
        return Corpus.joined(data)
    origin = Origin(f"The {type(data).__name__}")
    if options.format in formats.FILE_FORMATS:
        raise origin.error(f"is not a file, which format={options.format!r} is for. Leave the format out.")
    filled: list[int] = []
    rows = frames.from_memory(data, origin, filled)
    format, found = detection.read_rows(rows, options)
    if hasattr(data, "iloc"):  # pandas
        labels = data.index.tolist()
        # With a word in each row, a sentence has no row of its own.
        found = (
            own
            if format == "table" and own.text is None
            else dataclasses.replace(own, index=labels[filled[rows.number - 1]])
            for own in found
        )
    if not (sentences := list(found)):
        raise _no_sentences(origin)
    return _corpus(sentences, "", format, [*origin.all_notes(), *_unused_flags(options, origin)])
