"""Plain text: paragraphs, or a sentence or message a line."""

import functools
from collections.abc import Iterable, Iterator

from jaxshift.corpus import segmentation
from jaxshift.corpus.blocks import Block, runs
from jaxshift.corpus.options import ReadOptions
from jaxshift.corpus.origin import Origin, Output
from jaxshift.corpus.sentence import Sentence
from jaxshift.corpus.text_file import TextFile

_WORDS_PER_BLOCK = 4096


def _passages(file: TextFile, options: ReadOptions) -> Iterator[str]:
    """Yields the lines, or the paragraphs if the text is wrapped at a margin."""
    wrapped = options.format != "lines" and segmentation.is_wrapped(file.head)
    if wrapped:
        file.note("Joined lines that were wrapped at a margin into paragraphs; --format=lines keeps them apart.")
    return segmentation.passages(file.lines(), wrapped=wrapped)


def _parse(passages: Iterable[str], format: str | None, language: str, origin: Origin) -> Iterator[Sentence]:
    if format == "lines":
        return (segmentation.sentence(line, language) for line in passages)
    return segmentation.split_passages(passages, language)


def read(file: TextFile, options: ReadOptions) -> Iterator[Sentence]:
    """Yields unlabelled sentences. With --format=lines, each line is exactly one."""
    wanted = (passage for passage in _passages(file, options) if options.wants(None))
    return _parse(wanted, options.format, options.language, file)


def blocks(file: TextFile, options: ReadOptions) -> Iterator[Block]:
    """Yields what `read` would, as blocks that are not tokenized yet."""
    for run in runs(_passages(file, options), _estimated_words, _WORDS_PER_BLOCK):
        parse = functools.partial(_parse, run, options.format, options.language)
        yield Block(parse, sum(map(_estimated_words, run)), file.name)


def _estimated_words(text: str) -> int:
    return len(text) // 5 + 1


def write(sentences: Iterable[Sentence], output: Output) -> Iterator[str]:
    """Yields a sentence a line."""
    for sentence in output.keeping(sentences, "offsets"):
        yield " ".join((sentence.text or " ".join(sentence.tokens)).splitlines()) + "\n"
