"""A corpus's summary, and what was fetched, at a terminal."""

from jaxshift.corpus.fetching import Fetched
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


def show_fetched(fetched: Fetched) -> None:
    """Prints each corpus with its licence and credit, and where each model is."""
    page = Page()
    for corpus in fetched.corpora:
        page.line(plain(corpus.name, "bold"), plain(corpus.status))
        page.table([("  licence", corpus.licence), ("  credit", corpus.credit), ("  folder", corpus.folder)])
    for model in fetched.models:
        page.line(plain(model.name, "bold"), plain("ready for use offline"))
        page.table([("  revision", model.revision), ("  licence", model.licence), ("  folder", model.folder)])
