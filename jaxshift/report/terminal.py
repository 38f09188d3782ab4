"""Results for a person at a terminal. Every string passes through `_text`, so none is read as markup."""

from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from jaxshift.corpus.summary import CorpusSummary
from jaxshift.report import wording
from jaxshift.shift.options import LEVEL, TESTS
from jaxshift.shift.results import Comparison, Quotes, ShiftMatrix

_COLOURS = {True: "red", False: "green", None: "yellow"}
_PIPED_WIDTH = 120
_NUM_WORDS = 8


def _text(text: str, style: str = "") -> Text:
    return Text(wording.visible(text), style)


class _Page:
    def __init__(self) -> None:
        self._console = Console()
        if not self._console.is_terminal:
            self._console.width = _PIPED_WIDTH

    def line(self, *parts: Text) -> None:
        self._console.print(Text(" ").join(parts), soft_wrap=True)

    def table(self, rows: Iterable[Sequence[str | Text]], header: Sequence[str] = ()) -> None:
        """Prints rows in columns, without the spaces that would pad each line's end."""
        cells = [[cell if isinstance(cell, Text) else _text(cell) for cell in row] for row in rows]
        table = Table(box=None, show_header=bool(header), pad_edge=False, header_style="dim")
        for title in header or [""] * len(cells[0]):
            table.add_column(_text(title), overflow="fold")
        for row in cells:
            table.add_row(*row)
        for segments in self._console.render_lines(table, pad=False):
            line = Text.assemble(*((segment.text, segment.style or "") for segment in segments))
            line.rstrip()
            self.line(line)

    def footnotes(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.line(_text(line, "dim"))


def _show_summary(summary: CorpusSummary) -> None:
    """Prints what `inspect` found."""
    page = _Page()
    total = sum((summary.entities or {}).values())
    rows = [
        ("format", summary.format or "none"),
        ("documents", "not marked" if summary.num_documents is None else f"{summary.num_documents:,}"),
        ("sentences", f"{summary.num_sentences:,}"),
        ("tokens", f"{summary.num_tokens:,}"),
        ("entities", "unlabelled" if summary.entities is None else f"{total:,}"),
        *((f"  {name}", f"{n:,} ({wording.percent(n / total)})") for name, n in (summary.entities or {}).items()),
    ]
    page.line(_text(summary.name, "bold"))
    page.table(rows)
    page.footnotes(summary.notes)


def _quoted_findings(quotes: Quotes) -> Iterable[tuple[str, str]]:
    for role, rates in (("target", quotes.target_words), ("source", quotes.source_words)):
        if rates:
            yield f"More in {role}", "  ".join(rate.name for rate in rates[:_NUM_WORDS])
    if quotes.least_source_like:
        yield "Least like source", quotes.least_source_like[0]


def _show_comparison(result: Comparison) -> None:
    """Prints the verdict, the tests, and what differs."""
    page = _Page()
    answer, rest = wording.headline(result)
    page.line(_text(f"{answer}.", f"bold {_COLOURS[result.shifted]}"), _text(rest))
    page.line()
    names = {"source": result.source, "target": result.target}
    page.table((_text(role, "dim"), names[role], wording.size(corpus)) for role, corpus in result.corpora.items())
    page.line()
    rows: list[Sequence[str | Text]] = []
    for name in TESTS:
        if test := result.tests.get(name):
            reading = _text(wording.reading(test), _COLOURS[test.shifted])
            rows.append((name, wording.distance(test.distance), wording.interval(test), wording.pvalue(test), reading))
        elif name in result.options.tests:
            rows.append((name, "", "", "", _text(f"skipped: {result.skipped[name]}", "dim")))
    page.table(rows, header=("test", "distance", f"{LEVEL:.0%} interval", "p", ""))
    page.line()
    # Among like corpora, the words that differ most are only noise.
    quoted = _quoted_findings(result.quotes) if result.quotes and result.shifted else ()
    page.table((_text(topic, "dim"), finding) for topic, finding in (*quoted, *wording.findings(result)))
    page.line()
    page.footnotes([*wording.method(result), *wording.notes(result)])


def _show_matrix(result: ShiftMatrix) -> None:
    """Prints each pair's distances, the closest pair first."""
    page = _Page()
    tests = result.pairs[0].options.tests
    num_shifted = sum(pair.shifted is True for pair in result.pairs)
    page.line(_text(f"Shifted: {num_shifted} of {len(result.pairs)} pairs.", "bold"))
    page.line()

    def cell(pair: Comparison, name: str) -> Text:
        if (test := pair.tests.get(name)) is None:
            return _text("-", "dim")
        return _text(wording.distance(test.distance) + {True: " *", False: "", None: " ?"}[test.shifted])

    order = next((name for name in ("embeddings", *tests) if all(name in p.tests for p in result.pairs)), None)
    pairs = sorted(result.pairs, key=lambda pair: pair.tests[order].distance) if order else result.pairs
    verdicts = {answer: _text(word.lower(), _COLOURS[answer]) for answer, word in wording.HEADLINES.items()}
    rows = ([_text(p.source), _text(p.target), *(cell(p, name) for name in tests), verdicts[p.shifted]] for p in pairs)
    page.table(rows, header=("source", "target", *tests, ""))
    page.line()
    skips = {f"{name}: skipped where {p.skipped[name]}" for p in pairs for name in tests if name in p.skipped}
    legend = f"Distances; * marks p ≤ {result.pairs[0].options.alpha:g}, and ? too little data to tell."
    page.footnotes([legend, *sorted(skips), *wording.notes(*result.pairs)])


def show(result: CorpusSummary | Comparison | ShiftMatrix) -> None:
    """Prints a result to stdout, in colour on a terminal."""
    if isinstance(result, CorpusSummary):
        _show_summary(result)
    elif isinstance(result, Comparison):
        _show_comparison(result)
    else:
        _show_matrix(result)
