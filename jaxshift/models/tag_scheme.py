"""What a tagger's tags mean: which tags spell an entity, and which may follow which."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Int

from jaxshift.corpus.sentence import Span
from jaxshift.corpus.tags import are_bare, parse_tag, spans_from_tags, tags_from_spans

_FEW_ENTITIES = 10
# BILOU and BMES are BIOES under other letters.
_SYNONYMS = {"L": "E", "U": "S", "M": "I"}
# For each place in an entity, the prefixes that can stand there, best first.
_PREFIXES = {"S": "SBEI", "B": "BI", "I": "IBE", "E": "EIB", "O": "O"}


class Transitions(NamedTuple):
    """The well-formed sequences of a scheme.

    Attributes:
        may_follow: Whether the column's tag may follow the row's.
        may_start: Whether a sentence may start with each tag.
        may_end: Whether it may end with it.
    """

    may_follow: Bool[np.ndarray, "tags tags"]
    may_start: Bool[np.ndarray, " tags"]
    may_end: Bool[np.ndarray, " tags"]

    def look_like_iob1(self, tags: Int[np.ndarray, " words"]) -> bool:
        """Returns whether nearly all entities open with I-. IOB1 may have the very tags of IOB2, and shows only so."""
        num_ill_formed = int((~self.may_follow[tags[:-1], tags[1:]]).sum())
        opens_entity = self.may_start & self.may_follow[:, ~self.may_start].any(1)
        return num_ill_formed > max(_FEW_ENTITIES, 4 * int(opens_entity[tags].sum()))


class TagScheme:
    """A tagger's tags, in any scheme and order.

    Attributes:
        tags: As the tagger writes them.
        is_bare: Whether they are plain type names.
        indices: Each one's place among them.
        meanings: Each one's BIOES prefix, and its type unless it is `O`.
        types: The entity types.
    """

    def __init__(self, tags: Sequence[str]) -> None:
        self.tags, self.is_bare = tuple(tags), bool(are_bare(tags))
        parsed = (parse_tag(tag, self.is_bare) for tag in tags)
        self.meanings = [(_SYNONYMS.get(prefix, prefix), name) for prefix, name in parsed]
        self.types = tuple(dict.fromkeys(name for _, name in self.meanings if name))
        self.indices = {tag: index for index, tag in enumerate(tags)}
        self._known = set(self.meanings)
        self._by_place = {
            place if name is None else f"{place}-{name}": self.meanings.index((prefix, name))
            for place, prefixes in _PREFIXES.items()
            for prefix in reversed(prefixes)
            for name in (None, *self.types)
            if (prefix, name) in self._known
        }
        # The tags of padding and subwords have no type either, but no word is to learn them.
        if "O" in self.indices:
            self._by_place["O"] = self.indices["O"]

    def encode(self, spans: Iterable[Span], length: int) -> list[int]:
        """Returns the index of each word's tag. Of overlapping entities, the longest stays.

        Raises:
            KeyError: With the BIOES tag that none of its own stands for.
        """
        indices = [self._by_place["O"]] * length
        for span in spans_from_tags(tags_from_spans(spans, length)[0]):
            places = "S" if span.end - span.start == 1 else "B" + "I" * (span.end - span.start - 2) + "E"
            indices[span.start : span.end] = [self._by_place[f"{place}-{span.label}"] for place in places]
        return indices

    def continuations(self) -> tuple[int, ...]:
        """Returns for each tag the one that the later subwords of its word take: `I-PER` for `B-PER`."""
        return tuple(
            self._by_place.get(f"I-{name}" if name else "O", index) for index, (_, name) in enumerate(self.meanings)
        )

    def transitions(self) -> Transitions:
        """Returns what the tags alone tell of the scheme.

        Where a type has no B- tag (IO, IOB1, IOE), any tag may open an entity. An entity must close with E- only where
        its type has S- too.
        """
        opens_with_b = all(("B", name) in self._known for prefix, name in self.meanings if prefix in "IE")
        may_start = np.array([prefix in "BSO" or not opens_with_b for prefix, _ in self.meanings])
        may_end = np.array(
            [prefix not in "BI" or not {("E", name), ("S", name)} <= self._known for prefix, name in self.meanings]
        )
        continues = np.array(
            [
                [first in "BI" and second in "IE" and name == other for second, other in self.meanings]
                for first, name in self.meanings
            ]
        )
        return Transitions(continues | np.outer(may_end, may_start), may_start, may_end)
