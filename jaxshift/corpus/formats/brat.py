"""brat's standoff files: NAME.txt holds the text, and NAME.ann the character offsets of its entities.

T1	PER 0 4	Mara
T2	ORG 10 14;20 26	Oslo United
"""

import itertools
import re
import sys
from collections.abc import Iterator, Sequence

from jaxshift.corpus.offsets import Aligner, CharSpan, fits, in_code_points
from jaxshift.corpus.options import ReadOptions
from jaxshift.corpus.sentence import Sentence
from jaxshift.corpus.text_file import TextFile
from jaxshift.errors import InputError, quote

_ENTITY = re.compile(r"(T\S*)\s+(\S+) +([0-9]{1,10} +[0-9]{1,10}(?: *; *[0-9]{1,10} +[0-9]{1,10})*)(?:\s(.*))?")
_EVENT = re.compile(r"E\S*\s+[^\s:]+:(T\S*)")
_OTHER = re.compile(r"([REAMN]\d\S*|#\S*|\*)\s")


def without_paired_annotations(files: Sequence[TextFile]) -> list[TextFile]:
    """Returns the files without each .ann whose text is among them, since a pair is read once."""
    texts = {file.name for file in files}
    return [file for file in files if not (file.name.endswith(".ann") and f"{file.name[:-4]}.txt" in texts)]


def matches(file: TextFile, options: ReadOptions) -> bool:
    if file.path.suffix == ".txt" and file.beside(f"{file.path.stem}.ann"):
        return True
    return file.path.suffix == ".ann" or bool(re.match(r"\s*T\d+\t\S+ \d+ \d+", file.start))


def _annotations(labels: TextFile, origin: TextFile) -> list[tuple[int, list[CharSpan]]]:
    """Returns each entity's line and fragments."""
    annotations: dict[int, tuple[str, list[CharSpan]]] = {}
    triggers: set[str] = set()
    for number, line in enumerate(labels.lines(), 1):
        if match := _ENTITY.fullmatch(line := line.strip()):
            ranges = [tuple(map(int, part.split())) for part in match[3].split(";")]
            # The text of several fragments is theirs, joined by spaces.
            quoted, position, fragments = match[4], 0, []
            for start, end in ranges:
                part = quoted if len(ranges) == 1 or not quoted else quoted[position : position + end - start]
                fragments.append(CharSpan(start, end, sys.intern(match[2]), None, part or None))
                position += end - start + 1
            annotations[number] = match[1], fragments
        elif _OTHER.match(line):
            triggers.update(_EVENT.findall(line) if line[0] == "E" else ())
            origin.count("Did not read {} of relations, events, attributes or notes.", "line")
        elif line:
            raise labels.error(f"{quote(line)} is not an annotation. Write T1, a tab, and PER 0 4.", number)
    kept = [(number, fragments) for number, (name, fragments) in annotations.items() if name not in triggers]
    origin.count("Left out {}, which brat marks like an entity.", "event trigger", len(annotations) - len(kept))
    return kept


def read(file: TextFile, options: ReadOptions) -> Iterator[Sentence]:
    """Yields the sentences of the pair to which the file belongs."""
    names = [file.path.stem + suffix for suffix in (".txt", ".ann")]
    texts, labels = map(file.beside, names)
    if not (texts and labels):
        raise file.error(f"brat needs both {' and '.join(names)}. Put them side by side.")
    text, annotations = texts.text(), _annotations(labels, file)
    try:
        aligned = iter(in_code_points(text, [fragment for _, fragments in annotations for fragment in fragments], file))
    except InputError as error:
        misfits = (number for number, parts in annotations if not all(fits(text, part) for part in parts))
        raise labels.error(str(error), next(misfits, None)) from None
    whole = []
    for _, fragments in annotations:
        parts = sorted(next(aligned)[:2] for _ in fragments)
        start, end = parts[0][0], max(end for _, end in parts)
        has_gap = any(text[before[1] : after[0]].strip() for before, after in itertools.pairwise(parts))
        file.count("Took the words between the fragments of {} as part of it.", "entity", has_gap)
        whole.append(CharSpan(start, end, fragments[0].label, None, text[start:end]))
    file.notes += texts.notes
    yield from Aligner(file, options).sentences(text, whole)
