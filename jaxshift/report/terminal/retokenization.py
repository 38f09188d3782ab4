"""X-Piece's report at a terminal."""

from collections.abc import Iterator

from jaxshift.adaptation.xpiece.results import Retokenization
from jaxshift.errors import plural
from jaxshift.report import wording
from jaxshift.report.terminal.page import Page, plain

_CUTS = {"default": "default", "xpiece": "X-Piece", "random": "random"}
_NUM_CHANGES = 8


def _footnotes(result: Retokenization) -> Iterator[str]:
    solver = result.solver
    if result.kl:
        yield "KL(target ‖ source) of (subword, type) pairs in nats; lower is closer. Random cuts change as many units."
    if "num_iterations" in solver:
        yield (
            f"{solver['objective'].capitalize()} objective: {solver['num_rows']:,} rows, {solver['num_columns']:,} "
            f"columns and {solver['num_edges']:,} edges; {'converged' if result.converged else 'stopped'} after "
            f"{plural(solver['num_iterations'], 'iteration')}, with error {solver['error']:.1g}."
        )
    if result.distant:
        counts = ", ".join(f"{count:,} {name}" for name, count in result.distant["entities"].items()) or "none"
        others = result.distant.get("num_of_other_types")
        yield f"Distant labels from the {result.distant['origin']}: {counts}" + (
            f"; {others:,} of other types count as O." if others else "."
        )
    yield from result.notes
    yield from (f"{role}: {path}" for role, path in (("Corpus", result.output), ("Table", result.table)) if path)
    if result.output is None:
        yield "Nothing was written; --output=FILE.jsonl stores the corpus and the table."


def show_retokenization(result: Retokenization) -> None:
    """Prints how much changed, the divergences, and the words that changed most."""
    page = Page()
    headline = f"Re-cut {result.changed:.1%} of entity units"
    page.line(plain(headline, "bold"), plain(f"({', '.join(result.types)}) in {result.source}."))
    if result.kl:
        page.line()
        rows = [
            (labels, _CUTS[cuts], *(f"{kinds[kind]:.3f}" for kind in ("entity", "joint", "conditional")))
            for labels, by_cuts in result.kl.items()
            for cuts, kinds in by_cuts.items()
        ]
        page.table(rows, header=("labels", "cuts", "entity KL", "joint", "conditional"))
    if result.quotes:
        page.line()
        changes = [
            (" ".join(c.default), c.type, f"{c.count:,}", wording.percent(c.changed), " ".join(c.likeliest))
            for c in result.quotes[:_NUM_CHANGES]
        ]
        page.table(changes, header=("changed most", "type", "count", "changed", "most often to"))
    page.line()
    page.footnotes(_footnotes(result))
