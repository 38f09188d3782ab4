"""Converts between spans and tags (IO, IOB1, IOB2, BIOES, BILOU, bare types), and decides what is a type.

Files, the labels of spans and a model's `id2label` all go by the functions here, so that a tag never becomes a type.
"""

import collections
import copy
import functools
import re
import sys
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, Self

from jaxshift.corpus.options import ReadOptions
from jaxshift.corpus.origin import Origin
from jaxshift.corpus.sentence import Span
from jaxshift.errors import InputError, quote

OVERLAP_NOTE = "Left out {} overlapping a longer one; JSON lines keeps all."
OUTSIDE = frozenset({"O", "o"})
# Other spellings of O. They mean it only where neither O nor a blank does; elsewhere OTHER may be a type.
_SPELT_OUTSIDE = frozenset({"0", "other", "others", "out", "outside", "none", "null", "no_entity", "not_entity"})
# The tags of special tokens and padding. X, for a word's later subwords, is one too where types have prefixes.
_SPECIAL = re.compile(r"(?i:[\[<]/?(cls|sep|pad|unk|mask|s|bos|eos|start|stop|end)[\]>])|_?PAD_?|IGN(ORE)?")
# A type may hold hyphens, so only the first one separates. M, for middle, is what Chinese corpora call I.
_PREFIXED = re.compile(r"((?i:[BIMESLU](?=[-_]))|[BIMESLU](?=:)).(.+)")
_SUFFIXED = re.compile(r"(.+)(?:-|_(?=[BI]))([BIMES])")
_STACKED = re.compile(r"[|;,+#/] *([BIESLU][-_:][A-Z]|O$)|^O[|;,+#/]")
_UNTYPED = frozenset("BIES")
_PREFIX_PAIRS = {(first, last): first + last for first in "BIMESLU" for last in "BIMESLU"}
# Placeholders for O. They mean it only where O itself is never written; elsewhere a tag has gone missing.
BLANKS = frozenset({"", "_", "-", "*"})
_USUAL_TYPES = {name.lower(): name for name in ("PER", "LOC", "ORG", "MISC")}
# transformers calls an id that has no name LABEL_0.
_ID = re.compile(r"(?:LABEL_)?(-?[0-9]{1,9})(\.0)?")
_MAX_CACHED = 10_000
_IGNORED_ID = -100
_SUBWORDS = "the tag {} marks a subword or a special token. Give whole words, each with its first subword's tag."


def _position_and_type(tag: str) -> tuple[str, str] | None:
    if match := _PREFIXED.fullmatch(tag):
        return match[1].upper(), match[2]
    if match := _SUFFIXED.fullmatch(tag):
        return match[2], match[1]
    return (tag, "ENTITY") if tag in _UNTYPED else None


def is_tag(value: str) -> bool:
    """Returns whether a value is `O`, or says where in an entity it stands: `B-PER`, `PER-B`, or just `B`."""
    return value in OUTSIDE or _position_and_type(value) is not None


def shows_prefixes(tags: Iterable[str]) -> bool:
    """Returns whether some tag cannot be a bare type: `B-PER`, or `B-cell` beside `I-cell`."""
    parsed = {tag: found for tag in set(tags) if tag not in _UNTYPED and (found := _position_and_type(tag))}
    meanings = set(parsed.values())
    return any(
        (tag[0] == position and position in "BI" and _PREFIXED.fullmatch(tag) and label[0].isupper())
        or (position == "B" and ("I", label) in meanings)
        for tag, (position, label) in parsed.items()
    )


def are_bare(tags: Iterable[str]) -> bool | None:
    """Returns whether the tags are plain type names; None if all are `O`."""
    counts = collections.Counter(tags)
    counts = collections.Counter({tag: n for tag, n in counts.items() if parse_tag(tag, True)[1] is not None})
    if not counts:
        return None
    return not shows_prefixes(counts) and 2 * sum(n for tag, n in counts.items() if is_tag(tag)) < counts.total()


def spelt_outside(tags: Iterable[str]) -> str | None:
    """Returns the tag, such as `OTHER` or `0`, that stands for `O` among tags that have no `O` and no blank."""
    counts = collections.Counter(tags)
    if (OUTSIDE | BLANKS) & counts.keys() or are_ids(counts):
        return None
    return next((tag for tag, _ in counts.most_common() if tag.casefold() in _SPELT_OUTSIDE), None)


def check_single(tag: str) -> None:
    if _STACKED.search(tag):
        raise InputError(f"{quote(tag)} is several tags on one token. Keep one, or give each layer a column.")


def model_tags(names: Sequence[str]) -> tuple[str, ...]:
    """Returns a model's tags from the names of its ids, with `O` spelt so; nothing if they are only ids again."""
    if are_ids(names):
        return ()
    outside = spelt_outside(names)
    for name in names:
        check_single(name)
    return tuple("O" if name == outside else name for name in names)


@functools.lru_cache(maxsize=4096)
def parse_tag(tag: str, bare: bool) -> tuple[str, str | None]:
    """Returns a tag's prefix, and its type if it has one. A model's tags for padding and subwords have none."""
    if tag in OUTSIDE or _SPECIAL.fullmatch(tag) or (not bare and (tag == "X" or _ID.fullmatch(tag))):
        return "O", None
    position, label = (None if bare else _position_and_type(tag)) or ("I", tag)
    return position, sys.intern(label)


def spans_from_tags(tags: Sequence[str], *, bare: bool = False) -> tuple[Span, ...]:
    """Returns the entities by conlleval's rules, which read every scheme without being told which it is.

    An entity starts at B-, S- or U-, and at any other tag that cannot continue the entity before it. A tag without
    a prefix counts as I-; with `bare`, no tag has a prefix, so that a type such as `e-mail` stays whole.
    """
    spans = []
    start, current, first, last = 0, None, "", ""
    for index, tag in enumerate(tags):
        if current is None and tag == "O":
            continue
        prefix, label = parse_tag(tag, bare)
        if current is not None and (label != current or prefix in "BSU"):
            spans.append(Span(start, index, current, None, _PREFIX_PAIRS[first, last]))
            current = None
        if label is not None:
            if current is None:
                start, current, first = index, label, prefix
            last = prefix
            if prefix in "ELSU":
                spans.append(Span(start, index + 1, current, None, _PREFIX_PAIRS[first, last]))
                current = None
    if current is not None:
        spans.append(Span(start, len(tags), current, None, _PREFIX_PAIRS[first, last]))
    return tuple(spans)


def tags_from_spans(spans: Iterable[Span], length: int) -> tuple[list[str], int]:
    """Returns IOB2 tags, and how many spans were left out because they overlap a longer one."""
    tags = ["O"] * length
    num_left_out = 0
    for span in sorted(spans, key=lambda span: span.start - span.end):
        covered = tags[span.start : span.end]
        if covered.count("O") < len(covered):
            num_left_out += 1
        else:
            tags[span.start : span.end] = [f"B-{span.label}"] + [f"I-{span.label}"] * (span.end - span.start - 1)
    return tags, num_left_out


def as_id(value: Any) -> int | None:
    """Returns the number in `3`, `3.0`, `"3"` or `"LABEL_3"`."""
    match = _ID.fullmatch(str(value).strip()) if type(value) in (int, float, str) else None
    return int(match[1]) if match else None


def are_ids(values: Iterable[Any]) -> bool:
    written = [value for value in values if value not in (None, "")]
    return bool(written) and all(as_id(value) is not None for value in written)


class TagReader:
    """Normalizes one file's tags, given a sample of them: ids get names, and each type gets one spelling.

    Attributes:
        bare: Whether the tags are plain type names; None if the sample holds no entity to decide by.
    """

    def __init__(
        self, sample: Sequence[Any], origin: Origin, options: ReadOptions, names: Mapping[int, str] | None = None
    ) -> None:
        self._origin = origin
        self._names = dict(enumerate(name.strip() for name in options.tag_names)) if options.tag_names else names
        counts = collections.Counter(value.strip() for value in sample if isinstance(value, str))
        self._has_ids = are_ids(counts) if counts else bool(sample)
        if self._has_ids:
            counts = collections.Counter((self._names or {}).values())
        self._for_outside = set() if self._has_ids or OUTSIDE & counts.keys() else set(BLANKS)
        self._for_outside.update(filter(None, [spelt_outside(counts)]))
        counts = collections.Counter({tag: n for tag, n in counts.items() if tag not in self._for_outside | BLANKS})
        self.bare = are_bare(counts.elements())
        self._example = next((tag for tag, _ in counts.most_common() if shows_prefixes([tag])), "B-TYPE")
        self._known: dict[Hashable, str] = {}
        self._spellings: dict[str, str] = {}
        # A lower-case prefix shows that the whole tag lost its capitals, so other spellings go first.
        for tag in sorted(counts, key=lambda tag: (self._lost_capitals(tag), -counts[tag])):
            self._spelling(tag)

    def reporting_to(self, origin: Origin) -> Self:
        """Returns a reader that shares this one's spellings, and makes its notes on `origin`."""
        reader = copy.copy(self)
        reader._origin, reader._known = origin, {}
        return reader

    def tag(self, value: Any) -> str:
        """Returns the tag that a value stands for."""
        if type(value) not in (str, int):
            return self._read(value)
        if (tag := self._known.get(value)) is None:
            tag = self._read(value)
            if len(self._known) < _MAX_CACHED:
                self._known[value] = tag
        return tag

    def spans(self, values: Iterable[Any]) -> tuple[Span, ...]:
        return spans_from_tags(list(map(self.tag, values)), bare=bool(self.bare))

    def _read(self, value: Any) -> str:
        if (number := as_id(value)) is not None and (self._has_ids or not isinstance(value, str)):
            value = self._name(number)
        tag = "" if value is None else value.strip() if isinstance(value, str) else None
        if tag in OUTSIDE:
            return "O"
        if tag in self._for_outside:
            self._origin.note(f"Read {repr(tag) if tag else 'an empty tag'} as O.")
            return "O"
        if not tag or tag in BLANKS or as_id(tag) is not None:
            raise InputError(f"{quote(value)} is not a tag like the others. Write O, B-TYPE or I-TYPE.")
        self._check(tag)
        prefix, label = parse_tag(tag, bool(self.bare))
        if (usual := self._spelling(tag)) == label:
            return tag
        self._origin.note(f"Read the type {label!r} as {usual!r}.")
        return usual if self.bare else f"{prefix}-{usual}"

    def _check(self, tag: str) -> None:
        """Raises for what must not become a type."""
        check_single(tag)
        if parse_tag(tag, self.bare is not False)[1] is None:
            raise InputError(_SUBWORDS.format(repr(tag)))
        if self.bare is False and not is_tag(tag):
            raise InputError(f"{quote(tag)} is not a tag like the others. Write O, or a tag like {self._example}.")
        if self.bare and shows_prefixes([tag]):
            raise InputError(f"{quote(tag)} has a prefix, and the tags before it have none. Write all alike.")

    def _name(self, number: int) -> str:
        if number == _IGNORED_ID:
            raise InputError(_SUBWORDS.format(number))
        if not self._names:
            raise InputError("the tags are ids, and nothing names them. List them in order: --tag_names=O,B-PER,...")
        if number not in self._names:
            raise InputError(f"the tag {number} is not among the {len(self._names)} names. List all in --tag_names.")
        self._origin.used.add("tag_names")
        return self._names[number]

    def _lost_capitals(self, tag: str) -> bool:
        return not self.bare and tag.islower() and is_tag(tag)

    def _spelling(self, tag: str) -> str:
        """Returns one spelling for a type; B-PER followed by I-per would otherwise be two entities."""
        label = (parse_tag(tag, bool(self.bare))[1] or "").strip()
        first = _USUAL_TYPES.get(label, label) if self._lost_capitals(tag) else label
        return self._spellings.setdefault(label.casefold(), first)
