"""The sections that show a tagger's errors, for any view that has gold and predicted entities."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from jaxshift.errors import percent, plural
from jaxshift.report.charts import HeatCell, HeatMap
from jaxshift.report.highlighting import Highlighted
from jaxshift.report.layout import Browser, Chart, Example, Fold, Table
from jaxshift.scoring.breakdowns import NO_ENTITY, PartialScores
from jaxshift.scoring.examples import ErrorGroup, Excerpt

T = TypeVar("T")
_SCHEMES = {
    "exact": "The right span, of any type",
    "partial": "The same, and half for an overlap",
    "type": "An overlap, of the right type",
}


def kind_name(kind: str) -> str:
    return kind.replace("_", " ").capitalize()


def example(excerpt: Excerpt, names: Mapping[str, str] | None = None) -> Example:
    """Returns an excerpt with a line for each labelling, in the order and under the `names` given, if any."""
    names = names or {key: key for key in excerpt.entities}
    lines = [
        (name, Highlighted.of(excerpt.text, excerpt.entities[key], "gold" if key == "gold" else "predicted"))
        for key, name in names.items()
    ]
    repeats = f"This mistake is made {excerpt.count:,} times." if excerpt.count > 1 else None
    return Example(lines, " ".join(filter(None, (excerpt.reason, repeats, excerpt.place))))


def _fold(title: str, count: int, excerpts: Sequence[Excerpt], names: Mapping[str, str] | None = None) -> Fold:
    num_left = count - sum(excerpt.count for excerpt in excerpts)
    rest = f"And {num_left:,} more; --max_examples shows them." if num_left else ""
    return Fold(title, count, [example(excerpt, names) for excerpt in excerpts], rest)


def browser(title: str, groups: Sequence[ErrorGroup] | None, names: Mapping[str, str] | None = None) -> Browser:
    """Returns the errors by kind, with a fold for each type. Redacted ones, None, give an empty section."""
    sections = []
    for kind, members in itertools.groupby(groups or (), key=lambda group: group.kind):
        folds = [_fold(group.type, group.count, group.examples, names) for group in members]
        sections.append((f"{kind_name(kind)}: {sum(fold.size for fold in folds):,}", folds))
    return Browser(title, "Open a type to see its errors, the commonest first.", sections)


def suspect_labels(count: int, excerpts: Sequence[Excerpt] | None) -> Browser:
    remark = (
        "The prediction differs from the label here, and agrees with how the same words are labelled elsewhere. "
        "They still count as errors; read them before you change any."
    )
    groups = [("", [_fold("Labels to check", count, excerpts)])] if excerpts else []
    return Browser("Gold labels that may be wrong", remark, groups)


def confusion(counts: Mapping[str, Mapping[str, int]]) -> Chart:
    """Returns the table of gold against predicted types, with each confusion as hot as it is common."""
    names = {name: "none" if name == NO_ENTITY else name for name in counts}
    most = max((row[other] for name, row in counts.items() for other in row if other != name), default=0)

    def cell(gold: str, predicted: str) -> HeatCell:
        count, total = counts[gold][predicted], sum(counts[gold].values())
        if gold == predicted or not count:
            return HeatCell(f"{count:,}" if count else "")
        tooltip = f"{names[gold]} as {names[predicted]}: {plural(count, 'time')}, {percent(count / total)} of the row"
        return HeatCell(f"{count:,}", tooltip, round(count / most, 2))

    remark = "Rows are gold types, and columns the types predicted there, whatever their boundaries."
    return Chart("Confusions", remark, HeatMap([*names.values()], [[cell(a, b) for b in counts] for a in counts]))


def partial_table(exact: Any, partial: Mapping[str, PartialScores]) -> Table:
    schemes = [("The right span and type", exact), *((_SCHEMES[name], own) for name, own in partial.items())]
    rows = [[name, *(f"{value:.3f}" for value in (own.f1, own.precision, own.recall))] for name, own in schemes]
    return Table("Partial matches", ("what counts", "F1", "precision", "recall"), rows, terminal_rows=0)


def named_lengths(by_length: Mapping[str, T]) -> list[tuple[str, T]]:
    return [(f"{name} word" + "s" * (name != "1"), own) for name, own in by_length.items()]


def named_groups(by_name: Mapping[str, T] | None) -> list[tuple[str, T]]:
    return [(f"{group} in source", own) for group, own in (by_name or {}).items()]
