"""A corpus's summary at a terminal."""

from jaxshift.corpus.summary import CorpusSummary
from jaxshift.report import wording
from jaxshift.report.terminal.page import Page, plain


def show_summary(summary: CorpusSummary) -> None:
    """Prints what `inspect` found."""
    page = Page()
    total = sum((summary.entities or {}).values())
    rows = [
        ("format", summary.format or "none"),
        ("documents", "not marked" if summary.num_documents is None else f"{summary.num_documents:,}"),
        ("sentences", f"{summary.num_sentences:,}"),
        ("tokens", f"{summary.num_tokens:,}"),
        ("entities", "unlabelled" if summary.entities is None else f"{total:,}"),
        *((f"  {name}", f"{n:,} ({wording.percent(n / total)})") for name, n in (summary.entities or {}).items()),
    ]
    page.line(plain(summary.name, "bold"))
    page.table(rows)
    page.footnotes(summary.notes)
