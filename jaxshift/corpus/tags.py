"""Tags to spans and back: IO, IOB1, IOB2, BIOES, BILOU and bare types."""

import functools
import re
import sys
from collections.abc import Iterable, Sequence

from jaxshift.corpus.sentence import Span

OUTSIDE = frozenset({"O", "o"})
# A type may hold hyphens, so only the first one separates.
_PREFIXED = re.compile(r"([BIESLU])[-_](.+)", re.IGNORECASE)


def is_prefixed(tag: str) -> bool:
    """Returns whether a tag looks like `B-PER`."""
    return _PREFIXED.fullmatch(tag) is not None


@functools.lru_cache(maxsize=4096)
def _parse(tag: str, bare: bool) -> tuple[str, str | None]:
    if tag in OUTSIDE:
        return "O", None
    match = None if bare else _PREFIXED.fullmatch(tag)
    return (match[1].upper(), sys.intern(match[2])) if match else ("I", sys.intern(tag))


def spans_from_tags(tags: Sequence[str], *, bare: bool = False) -> tuple[Span, ...]:
    """Returns the entities by conlleval's rules, which read every scheme without being told which it is.

    An entity starts at B-, S- or U-, and at any other tag that cannot continue the entity before it. A tag without
    a prefix counts as I-; with `bare`, no tag has a prefix, so that a type such as `e-mail` stays whole.
    """
    spans = []
    start, current = 0, None
    for index, tag in enumerate(tags):
        if current is None and tag == "O":
            continue
        prefix, label = _parse(tag, bare)
        if current is not None and (label != current or prefix in "BSU"):
            spans.append(Span(start, index, current))
            current = None
        if label is not None:
            if current is None:
                start, current = index, label
            if prefix in "ELSU":
                spans.append(Span(start, index + 1, current))
                current = None
    if current is not None:
        spans.append(Span(start, len(tags), current))
    return tuple(spans)


def tags_from_spans(spans: Iterable[Span], length: int) -> tuple[list[str], int]:
    """Returns IOB2 tags, and how many spans were left out because they overlap a longer one."""
    tags = ["O"] * length
    num_left_out = 0
    for span in sorted(spans, key=lambda span: span.start - span.end):
        if any(tag != "O" for tag in tags[span.start : span.end]):
            num_left_out += 1
        else:
            tags[span.start : span.end] = [f"B-{span.label}"] + [f"I-{span.label}"] * (span.end - span.start - 1)
    return tags, num_left_out
