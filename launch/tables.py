"""Tables of results, as CSV, Markdown and LaTeX."""

import csv
import dataclasses
import io
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from etils import epath

from jaxshift.corpus.entity_tables import inert
from jaxshift.report.wording import visible
from launch.folders import write_text

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "→": r"$\to$"}
_LATEX |= {char: f"\\{char}" for char in "&%$#_{}"} | {char: f"${char}$" for char in "<>|"}
_LATEX |= {"±": r"$\pm$", "²": r"$^2$", "χ": r"$\chi$", "–": "--", "[": "{[}", "*": "{*}", "×": r"$\times$"}
_LATEX |= {"↓": r"$\downarrow$", "−": "$-$", "‖": r"$\|$"}


class Estimate(NamedTuple):
    """A value, and half the width of its interval."""

    value: float
    margin: float


Cell = str | int | float | Estimate | None


@dataclasses.dataclass(frozen=True)
class Table:
    """Rows under a title.

    Attributes:
        name: Names its CSV file.
        title: What it shows.
        columns: Each heading, with the format of its numbers. A percentage is shown without its sign.
        rows: None and NaN stand for what was not measured.
        note: How it was measured.
    """

    name: str
    title: str
    columns: Mapping[str, str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""

    def texts(self) -> Iterator[list[str]]:
        yield list(self.columns)
        for row in self.rows:
            yield [_text(cell, form) for cell, form in zip(row, self.columns.values(), strict=True)]


def _is_blank(cell: Cell) -> bool:
    return cell is None or (isinstance(cell, float) and not math.isfinite(cell))


def _text(cell: Cell, form: str) -> str:
    if isinstance(cell, Estimate):
        margin = "" if _is_blank(cell.margin) else f" ± {_text(cell.margin, form.lstrip('+'))}"
        return _text(cell.value, form) + margin
    if isinstance(cell, str):
        return cell
    return "–" if _is_blank(cell) else format(cell, form).removesuffix("%")


def to_csv(table: Table) -> str:
    """Returns unrounded numbers, with scores as fractions and a column for each margin."""
    has_margin = [any(isinstance(row[index], Estimate) for row in table.rows) for index in range(len(table.columns))]
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    headings = [Estimate(name, f"{name} margin") for name in table.columns]  # type: ignore[arg-type]
    for row in (headings, *table.rows):
        pairs = (cell if isinstance(cell, Estimate) else (cell, None) for cell in row)
        cells = [cell for pair, is_wide in zip(pairs, has_margin, strict=True) for cell in pair[: 1 + is_wide]]
        writer.writerow("" if _is_blank(cell) else inert(cell) if isinstance(cell, str) else cell for cell in cells)
    return text.getvalue()


def _markdown(text: str) -> str:
    # An underscore within a word means nothing, and is common in names.
    return re.sub(r"[\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", visible(text))


def to_markdown(table: Table) -> str:
    headings, *rows = (f"| {' | '.join(map(_markdown, row))} |" for row in table.texts())
    rule = "|" + "".join("--:|" if form else "---|" for form in table.columns.values())
    parts = [f"## {_markdown(table.title)}", _markdown(table.note), "\n".join([headings, rule, *rows])]
    return "\n\n".join(filter(None, parts))


def _latex(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in visible(text))


def to_latex(table: Table) -> str:
    """Returns a table for the booktabs package."""
    headings, *rows = (" & ".join(map(_latex, row)) + r" \\" for row in table.texts())
    alignment = "".join("r" if form else "l" for form in table.columns.values())
    lines = [r"\begin{table}", r"\centering", rf"\caption{{{_latex(f'{table.title}. {table.note}'.strip())}}}"]
    lines += [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", headings, r"\midrule", *rows, r"\bottomrule"]
    return "\n".join([*lines, r"\end{tabular}", r"\end{table}"])


def save(title: str, remarks: Sequence[str], tables: Sequence[Table], folder: epath.Path) -> str:
    """Writes tables.md, tables.tex and a CSV file for each table that has rows, and returns the Markdown."""
    tables = [table for table in tables if table.rows]
    markdown = "\n\n".join([f"# {_markdown(title)}", _markdown(" ".join(remarks)), *map(to_markdown, tables)])
    write_text(folder / "tables.md", markdown + "\n")
    write_text(folder / "tables.tex", "\n\n".join([f"% {visible(' '.join(remarks))}", *map(to_latex, tables)]) + "\n")
    for table in tables:
        write_text(folder / "csv" / f"{table.name}.csv", to_csv(table))
    return markdown
