"""The parts that a result is laid out in, for the terminal and the HTML page alike. Strings are plain text."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from jaxshift.report.charts import Figure, Scale
from jaxshift.report.highlighting import Highlighted
from jaxshift.report.lines import Lines

Tone = Literal["good", "bad", "unsure", "muted"]
# For the value of `shifted` or `alarm`.
SHIFT_TONES: Mapping[bool | None, Tone] = {True: "bad", False: "good", None: "unsure"}


class Styled(NamedTuple):
    """Text in the colour of its tone. Only the page shows its `details`."""

    text: str
    tone: Tone | None = None
    details: Sequence[str] = ()


class Score(NamedTuple):
    """A number from 0 to 1 with its interval. The page also draws it on an axis."""

    value: float
    interval: tuple[float, float] | None = None
    digits: int = 2

    def __str__(self) -> str:
        value, *ends = (f"{number:.{self.digits}f}" for number in (self.value, *(self.interval or ())))
        return f"{value} ({ends[0]} to {ends[1]})" if ends else value


Cell = str | Styled | Score | Scale | Highlighted


@dataclasses.dataclass(frozen=True)
class Table:
    """A table, which is left out if it has no rows.

    Attributes:
        title: Shown on the page only; on the terminal the header has to do.
        header: The columns' names. Without them, the first of several columns holds each row's label.
        rows: The cells.
        remark: A sentence that explains the table.
        terminal_rows: How many rows the terminal shows; None for all, and 0 keeps the table to the page.
        terminal_columns: Likewise for the columns.
        as_cards: Whether the page draws a card for each row: a name, a number, its interval, p, a verdict, a `Scale`.
    """

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    remark: str = ""
    terminal_rows: int | None = None
    terminal_columns: int | None = None
    as_cards: bool = False


class Chart(NamedTuple):
    """A figure on the page. The terminal shows only trends, as sparklines."""

    title: str
    remark: str
    figure: Figure | Lines


class Headline(NamedTuple):
    """An answer in a few words, and a sentence that adds to it. As a section, it heads the table that follows."""

    answer: str
    rest: str = ""
    tone: Tone | None = None


class Example(NamedTuple):
    """One text as each of several labellings has it, and a line about it."""

    lines: Sequence[tuple[str, Highlighted]]
    caption: str = ""


class Fold(NamedTuple):
    """Examples that a reader opens by their title. `rest` says what is not shown."""

    title: str
    size: int
    examples: Sequence[Example]
    rest: str = ""
    is_open: bool = False


class Browser(NamedTuple):
    """Examples to browse, on the page only: headings, each with its folds. It is left out if it has none."""

    title: str
    remark: str
    groups: Sequence[tuple[str, Sequence[Fold]]]


Section = Table | Chart | Headline | Browser


def _is_empty(part: Section) -> bool:
    return (isinstance(part, Table) and not part.rows) or (isinstance(part, Browser) and not part.groups)


@dataclasses.dataclass(frozen=True, kw_only=True)
class View:
    """A whole result, from top to bottom.

    Attributes:
        title: The page's name in a browser.
        headline: The answer.
        facts: What the result is about: rows of a label and one or more values.
        has_legend: Whether the facts "source" and "target" carry the colours that the charts give those sides.
        warnings: Shown on the page only, since the commands log them to stderr.
        sections: The body. The page sets the members of an inner list side by side.
        next_step: What to do next, and the command for it.
        footnotes: How the result was made, and what was assumed.
    """

    title: str = ""
    headline: Headline
    facts: Sequence[Sequence[str]] = ()
    has_legend: bool = False
    warnings: Sequence[str] = ()
    sections: Sequence[Section | list[Section]] = ()
    next_step: tuple[str, str] | None = None
    footnotes: Sequence[str] = ()

    @property
    def section_rows(self) -> list[list[Section]]:
        """The sections, as lists that stand side by side, without the empty ones."""
        rows = (row if isinstance(row, list) else [row] for row in self.sections)
        filled = ([part for part in row if not _is_empty(part)] for row in rows)
        return [row for row in filled if row]
