"""Comparisons at a terminal."""

from collections.abc import Iterable, Sequence

from rich.text import Text

from jaxshift.report import wording
from jaxshift.report.sheets.estimate import additions
from jaxshift.report.terminal.page import COLOURS, Page, plain
from jaxshift.report.terminal.sheets import show_sheet
from jaxshift.shift.options import LEVEL, TESTS
from jaxshift.shift.results import Comparison, Quotes, ShiftMatrix

_NUM_WORDS = 8


def _quoted_findings(quotes: Quotes) -> Iterable[tuple[str, str]]:
    for role, rates in (("target", quotes.target_words), ("source", quotes.source_words)):
        if rates:
            yield f"More in {role}", "  ".join(rate.name for rate in rates[:_NUM_WORDS])
    if quotes.least_source_like:
        yield "Least like source", quotes.least_source_like[0]


def show_comparison(result: Comparison) -> None:
    """Prints the verdict, the tests, and what differs."""
    page = Page()
    answer, rest = wording.headline(result)
    page.line(plain(f"{answer}.", f"bold {COLOURS[result.shifted]}"), plain(rest))
    page.line()
    names = {"source": result.source, "target": result.target}
    page.table((plain(role, "dim"), names[role], wording.size(corpus)) for role, corpus in result.corpora.items())
    page.line()
    rows: list[Sequence[str | Text]] = []
    for name in TESTS:
        if test := result.tests.get(name):
            reading = plain(wording.reading(test), COLOURS[test.shifted])
            rows.append((name, wording.distance(test.distance), wording.interval(test), wording.pvalue(test), reading))
        elif name in result.options.tests:
            rows.append((name, "", "", "", plain(f"skipped: {result.skipped[name]}", "dim")))
    page.table(rows, header=("test", "distance", f"{LEVEL:.0%} interval", "p", ""))
    page.line()
    # Among like corpora, the words that differ most are only noise.
    quoted = _quoted_findings(result.quotes) if result.quotes and result.shifted else ()
    page.table((plain(topic, "dim"), finding) for topic, finding in (*quoted, *wording.findings(result)))
    page.line()
    page.footnotes([*wording.method(result), *wording.notes(result)])
    if more := additions(result):
        page.line()
        show_sheet(more, page)


def show_matrix(result: ShiftMatrix) -> None:
    """Prints each pair's distances, the closest pair first."""
    page = Page()
    tests = result.pairs[0].options.tests
    num_shifted = sum(pair.shifted is True for pair in result.pairs)
    page.line(plain(f"Shifted: {num_shifted} of {len(result.pairs)} pairs.", "bold"))
    page.line()

    def cell(pair: Comparison, name: str) -> Text:
        if (test := pair.tests.get(name)) is None:
            return plain("-", "dim")
        return plain(wording.distance(test.distance) + {True: " *", False: "", None: " ?"}[test.shifted])

    order = next((name for name in ("embeddings", *tests) if all(name in p.tests for p in result.pairs)), None)
    pairs = sorted(result.pairs, key=lambda pair: pair.tests[order].distance) if order else result.pairs
    verdicts = {answer: plain(word.lower(), COLOURS[answer]) for answer, word in wording.HEADLINES.items()}
    rows = ([plain(p.source), plain(p.target), *(cell(p, name) for name in tests), verdicts[p.shifted]] for p in pairs)
    page.table(rows, header=("source", "target", *tests, ""))
    page.line()
    skips = {f"{name}: skipped where {p.skipped[name]}" for p in pairs for name in tests if name in p.skipped}
    legend = f"Distances; * marks p ≤ {result.pairs[0].options.alpha:g}, and ? too little data to tell."
    page.footnotes([legend, *sorted(skips), *wording.notes(*result.pairs)])
