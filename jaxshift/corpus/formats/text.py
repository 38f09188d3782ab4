"""Plain text: paragraphs, or a sentence or message a line."""

from collections.abc import Iterable, Iterator

from jaxshift.corpus import segmentation
from jaxshift.corpus.formats.losses import noting_lost_fields
from jaxshift.corpus.options import ReadOptions
from jaxshift.corpus.sentence import Sentence
from jaxshift.corpus.text_file import TextFile


def read(file: TextFile, options: ReadOptions) -> Iterator[Sentence]:
    """Yields unlabelled sentences. A line's end ends a sentence, unless the text is wrapped at a margin."""
    if wrapped := segmentation.is_wrapped(file.head):
        file.note("Joined lines that were wrapped at a margin into paragraphs; --format=lines keeps them apart.")
    passages = (passage for passage in segmentation.passages(file.lines(), wrapped=wrapped) if options.wants(None))
    return segmentation.split_lines(passages, wrapped=False, language=options.language)


def read_lines(file: TextFile, options: ReadOptions) -> Iterator[Sentence]:
    """Yields each line as one unlabelled sentence."""
    lines = segmentation.passages(file.lines(), wrapped=False)
    return (segmentation.sentence(line, options.language) for line in lines if options.wants(None))


def write(sentences: Iterable[Sentence], name: str, notes: list[str]) -> Iterator[str]:
    """Yields a sentence a line."""
    for sentence in noting_lost_fields(sentences, notes, kept=("offsets",)):
        yield " ".join((sentence.text or " ".join(sentence.tokens)).splitlines()) + "\n"
