"""Sheets at a terminal."""

from collections.abc import Sequence

from rich.text import Text

from jaxshift.report.sheets.sheet import Cell, Point, Sheet, Toned
from jaxshift.report.terminal.page import COLOURS, Page, plain

_BLOCKS = "▁▂▃▄▅▆▇█"
_TREND_WIDTH = 60


def _text(cell: Cell, style: str = "") -> Text:
    return (
        plain(cell.text, f"{style} {COLOURS[cell.tone]}".strip())
        if isinstance(cell, Toned)
        else plain(str(cell), style)
    )


def _sparkline(points: Sequence[Point]) -> Text:
    """Scales to the intervals' tops, so that mere noise stays low."""
    top = max(point.interval[1] for point in points) or 1
    heights = ((round(point.value / top * (len(_BLOCKS) - 1)), point.tone) for point in points)
    return Text.assemble(*((_BLOCKS[height], "red" if tone else "") for height, tone in heights))


def show_sheet(sheet: Sheet, page: Page | None = None) -> None:
    """Prints all but the warnings, which go to stderr."""
    page = page or Page()
    if sheet.answer:
        page.line(_text(sheet.answer, "bold"), *[plain(sheet.rest)] * bool(sheet.rest))
        page.line()
    rows = [(plain(topic, "dim"), plain(fact)) for topic, fact in sheet.facts]
    rows += [(plain(name, "dim"), _sparkline(own[-_TREND_WIDTH:])) for name, own in sheet.trends if len(own) > 1]
    if rows:
        page.table(rows)
        page.line()
    for section in (section for section in sheet.sections if section.rows):
        width = len(section.header) - section.details
        page.table(
            ([_text(cell) for cell in row[:width]] for row in section.rows[: section.num_brief]), section.header[:width]
        )
        page.footnotes([section.remark] * bool(section.remark))
        page.line()
    if sheet.next_step:
        page.line(plain(f"{sheet.next_step[0]}:"))
        page.line(plain(f"  {sheet.next_step[1]}", "bold"))
        page.line()
    page.footnotes(sheet.footnotes)
