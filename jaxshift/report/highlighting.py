"""A text with its entities marked, as a cell of a table or a line of an example. They may nest or overlap."""

import dataclasses
import itertools
import re
from collections.abc import Iterable
from typing import Literal, NamedTuple, Self

from jaxshift.scoring.examples import Entity

Colour = Literal["gold", "predicted"]


class Piece(NamedTuple):
    """A run of characters with the same entities over it.

    Attributes:
        text: The characters.
        style: A `Colour`, "context" for an entity that is not the focus, or nothing outside all entities.
        num_opened: How many entities start with it.
        labels: Those of the entities that end with it, the innermost first.
    """

    text: str
    style: str
    num_opened: int
    labels: tuple[str, ...]


def _label(entity: Entity) -> str:
    has_score = entity.is_focus and entity.score is not None
    return f"{entity.label} {entity.score:.2f}".strip() if has_score else entity.label


@dataclasses.dataclass(frozen=True)
class Highlighted:
    """The page colours the entities, and the terminal sets them in brackets."""

    pieces: tuple[Piece, ...]

    @classmethod
    def of(cls, text: str, entities: Iterable[Entity], colour: Colour = "predicted") -> Self:
        entities = sorted(entities, key=lambda entity: -entity.start)
        edges = sorted({0, len(text), *(edge for entity in entities for edge in (entity.start, entity.end))})
        pieces = []
        for start, end in itertools.pairwise(edges):
            over = [entity for entity in entities if entity.start <= start and end <= entity.end]
            style = "" if not over else colour if any(entity.is_focus for entity in over) else "context"
            labels = tuple(_label(entity) for entity in over if entity.end == end)
            num_opened = sum(entity.start == start for entity in over)
            pieces.append(Piece(re.sub(r"[ \t\r\n]+", " ", text[start:end]), style, num_opened, labels))
        return cls(tuple(pieces))

    def __str__(self) -> str:
        return "".join(
            "[" * piece.num_opened + piece.text + "".join(f" ({label})]" if label else "]" for label in piece.labels)
            for piece in self.pieces
        )
