"""Lines and tables for a terminal. Every string passes through `plain`, so none is read as markup."""

from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from jaxshift.report import wording

COLOURS = {True: "red", False: "green", None: "yellow"}
_PIPED_WIDTH = 120


def plain(text: str, style: str = "") -> Text:
    return Text(wording.visible(text), style)


class Page:
    def __init__(self) -> None:
        self._console = Console()
        if not self._console.is_terminal:
            self._console.width = _PIPED_WIDTH

    def line(self, *parts: Text) -> None:
        self._console.print(Text(" ").join(parts), soft_wrap=True)

    def table(self, rows: Iterable[Sequence[str | Text]], header: Sequence[str] = ()) -> None:
        """Prints rows in columns, without the spaces that would pad each line's end."""
        cells = [[cell if isinstance(cell, Text) else plain(cell) for cell in row] for row in rows]
        table = Table(box=None, show_header=bool(header), pad_edge=False, header_style="dim")
        for title in header or [""] * len(cells[0]):
            table.add_column(plain(title), overflow="fold")
        for row in cells:
            table.add_row(*row)
        for segments in self._console.render_lines(table, pad=False):
            line = Text.assemble(*((segment.text, segment.style or "") for segment in segments))
            line.rstrip()
            self.line(line)

    def footnotes(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.line(plain(line, "dim"))
