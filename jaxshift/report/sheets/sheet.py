"""A result as an answer and some tables, which the terminal and the HTML report both draw."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple


class Score(NamedTuple):
    """A figure from 0 to 1, which the report draws with its interval."""

    value: float
    interval: tuple[float, float] | None = None
    digits: int = 2

    def __str__(self) -> str:
        value, *ends = (f"{number:.{self.digits}f}" for number in (self.value, *(self.interval or ())))
        return f"{value} ({ends[0]} to {ends[1]})" if ends else value


class Toned(NamedTuple):
    """Words that are bad news (True), good news (False) or neither (None), as `shifted` is."""

    text: str
    tone: bool | None


class Point(NamedTuple):
    """One batch in a trend."""

    label: str
    value: float
    interval: tuple[float, float]
    tone: bool | None


Cell = str | Score | Toned


@dataclasses.dataclass(frozen=True)
class Section:
    """A table. The terminal shows only its first `num_brief` rows, and only the report shows `details` columns."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    remark: str = ""
    num_brief: int | None = None
    details: int = 0


@dataclasses.dataclass(frozen=True, kw_only=True)
class Sheet:
    """A whole result.

    Attributes:
        answer: In a few words, and `rest` in a sentence more.
        facts: What it is about.
        trends: Each test's distances, batch by batch.
        next_step: What to do, and the command for it.
    """

    answer: Toned | str
    rest: str
    facts: Sequence[tuple[str, str]] = ()
    trends: Sequence[tuple[str, Sequence[Point]]] = ()
    sections: Sequence[Section] = ()
    next_step: tuple[str, str] | None = None
    warnings: Sequence[str] = ()
    footnotes: Sequence[str] = ()
