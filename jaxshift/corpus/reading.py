"""Reads a corpus argument into one `Corpus`."""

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
    unique: dict[str | None, str | None] = {None: name if is_document else None}
    for sentence in sentences:
        if sentence.document not in unique:
            unique[sentence.document] = f"{name}#{sentence.document}"
        document = unique[sentence.document]
        yield sentence if document is None else dataclasses.replace(sentence, document=document)


def read_corpus(argument: str, options: ReadOptions) -> Corpus:
    """Returns the sentences of all the files that `argument` names."""
    if options.format is not None and options.format not in formats.READERS:
        raise InputError(f"--format={options.format} is not a format. {suggest(options.format, formats.READERS)}")
    notes: list[str] = []
    paths, files_are_documents = find_files(argument, options.data_dir, notes)
    # Documents are named from below the folder that all the files share.
    depth = len(
        list(itertools.takewhile(lambda parts: len(set(parts)) == 1, zip(*(p.parts for p in paths), strict=False)))
    )
    sentences: list[Sentence] = []
    found_formats, num_empty = set(), 0
    with progress_bar(f"Reading {argument}", len(paths) if len(paths) > 1 else None) as advance:
        for path in paths:
            file = TextFile(path, options.encoding)
            format = formats.choose(file, options)
            rows = formats.READERS[format](file, options)
            if len(paths) > 1:
                rows = _in_file(rows, "/".join(path.parts[depth:]), files_are_documents)
            num_before = len(sentences)
            sentences.extend(rows)
            if len(sentences) == num_before:
                num_empty += 1
            else:
                found_formats.add(format)
            notes.extend(file.notes)
            advance(1)
    if not sentences:
        raise InputError(f"{argument}: holds no sentences. Check that it is the right file, and was saved whole.")
    if "conll" not in found_formats and (options.token_column, options.tag_column) != (None, None):
        notes.append("--token_column and --tag_column had no effect, since this is not a file of columns.")
    if num_empty:
        notes.append(f"Skipped {plural(num_empty, 'empty file')}.")
    if 0 < (num_unlabelled := sum(sentence.spans is None for sentence in sentences)) < len(sentences):
        notes.append(f"No labels on {num_unlabelled:,} of the {plural(len(sentences), 'sentence')}.")
    return Corpus(sentences, argument, "+".join(sorted(found_formats)), tuple(dict.fromkeys(notes)))
