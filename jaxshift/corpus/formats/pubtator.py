"""PubTator: a title and an abstract, then a line for each mention, whose offsets run over both and a space between.

17|t|Mara left.
17|a|Oslo froze.
17	11	15	Oslo	LOC	Q585
"""

import dataclasses
import re
import sys
from collections.abc import Iterator

from jaxshift.corpus import segmentation
from jaxshift.corpus.offsets import Aligner, CharSpan, fits, in_code_points
from jaxshift.corpus.options import ReadOptions
from jaxshift.corpus.sentence import Sentence
from jaxshift.corpus.span_records import is_same_name
from jaxshift.corpus.text_file import TextFile
from jaxshift.errors import InputError, quote

_PASSAGE = re.compile(r"([^\s|]+)\|([ta])\|(.*)")
_MENTION = re.compile(r"(\S+)\t([0-9]{1,10})\t([0-9]{1,10})\t([^\t]*)\t([^\t]*[^\t ]).*")
_RELATION = re.compile(r"(\S+)\t[^\t\d][^\t]*\t\S.*")


@dataclasses.dataclass
class _Document:
    name: str
    line: int
    passages: list[str] = dataclasses.field(default_factory=list)
    mentions: dict[int, CharSpan] = dataclasses.field(default_factory=dict)


def matches(file: TextFile, options: ReadOptions) -> bool:
    first = [_PASSAGE.fullmatch(line) for line in file.start.lstrip().splitlines()[:2]]
    return [passage and passage[2] for passage in first] == ["t", "a"]


def _documents(file: TextFile) -> Iterator[_Document]:
    document = None
    for number, line in enumerate(file.lines(), 1):
        if not line.strip():
            continue
        match = _PASSAGE.fullmatch(line) or _MENTION.fullmatch(line) or _RELATION.fullmatch(line)
        if match and match.re is _PASSAGE and match[2] == "t":
            yield from [document] if document else ()
            document = _Document(match[1], number)
        if not (match and document and match[1] == document.name):
            fix = "Write ID|t|title, ID|a|abstract, and then ID, start, end, name and type with tabs between"
            raise file.error(f"{quote(line)} is no part of the document above it. {fix}.", number)
        if match.re is _PASSAGE:
            document.passages.append(match[3])
        elif match.re is _MENTION:
            document.mentions[number] = CharSpan(int(match[2]), int(match[3]), sys.intern(match[5]), None, match[4])
        else:
            file.count("Did not read {} of relations.", "line")
    yield from [document] if document else ()


def _passages(document: _Document) -> list[str]:
    """Leaves out spaces at the ends of lines, unless the offsets count them."""
    stripped = [passage.rstrip() for passage in document.passages]
    text = " ".join(stripped)
    return stripped if all(fits(text, own) for own in document.mentions.values()) else document.passages


def read(file: TextFile, options: ReadOptions) -> Iterator[Sentence]:
    """Yields the sentences. A file without any mention is unlabelled."""
    labelled, aligner = any(map(_MENTION.fullmatch, file.lines())), Aligner(file, options)
    for document in _documents(file):
        passages, mentions = _passages(document), document.mentions
        text = " ".join(passages)
        for number, mention in mentions.items():
            # Published files write a space in a name where the text has a quotation mark.
            if is_same_name(mention.quoted or "", found := text[mention.start : mention.end]):
                mentions[number] = mention._replace(quoted=found)
        try:
            entities = in_code_points(text, list(mentions.values()), file)
        except InputError as error:
            raise file.error(str(error), next(at for at, one in mentions.items() if not fits(text, one))) from None
        starts, position = [], 0
        for passage in passages:
            starts += [position + start for start, _ in segmentation.sentence_ranges(passage, options.language)]
            position += len(passage) + 1
        yield from aligner.sentences(
            text, entities if labelled else None, starts=starts, document=document.name, line=document.line
        )
