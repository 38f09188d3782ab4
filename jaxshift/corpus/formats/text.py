"""Plain text: paragraphs, or a sentence or message a line."""

import itertools
import re
from collections.abc import Iterator

from jaxshift.corpus.corpus import Corpus
from jaxshift.corpus.formats.losses import note_lost_fields
from jaxshift.corpus.options import ReadOptions
from jaxshift.corpus.sentence import Sentence
from jaxshift.corpus.text_file import TextFile

_FINISHED = re.compile(r"""[.!?…。]["'’”»)\]]*$""")


def _is_wrapped(lines: list[str]) -> bool:
    """Returns whether lines end because they are full, as in an e-mail, rather than with their message."""
    lines = [line.strip() for line in lines]
    breaks = [(line, following) for line, following in itertools.pairwise(lines) if line and following]
    if not breaks:
        return False
    margin = sorted(len(line) for line, _ in breaks)[int(0.9 * len(breaks))]
    # A wrapped line has no room for the next word.
    full = sum(len(line) + 1 + len(following.split()[0]) > 0.9 * margin for line, following in breaks)
    unfinished = sum(not _FINISHED.search(line) for line, _ in breaks)
    has_sentences = any(_FINISHED.search(line) for line in lines)
    return 30 <= margin <= 132 and has_sentences and full >= 0.8 * len(breaks) and unfinished >= len(breaks) / 2


def read(file: TextFile, options: ReadOptions) -> Iterator[Sentence]:
    """Yields unlabelled sentences. A line's end ends a sentence, unless the text is wrapped at a margin."""
    from jaxshift.corpus.segmentation import split_text

    passages = (line.strip() for line in file.lines())
    if _is_wrapped(file.head):
        file.note("Joined lines that were wrapped at a margin into paragraphs.")
        passages = (" ".join(lines) for _, lines in itertools.groupby(passages, key=bool))
    for passage in passages:
        yield from split_text(passage, language=options.language)


def write(corpus: Corpus, notes: list[str]) -> Iterator[str]:
    """Yields a sentence a line."""
    note_lost_fields(corpus, notes, kept=("offsets",))
    for sentence in corpus:
        yield " ".join((sentence.text or " ".join(sentence.tokens)).splitlines()) + "\n"
