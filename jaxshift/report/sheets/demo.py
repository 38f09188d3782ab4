"""The steps of the demo."""

from collections.abc import Mapping

from jaxshift.advice.estimate.results import Estimate
from jaxshift.report.sheets.sheet import Cell, Score, Section, Sheet
from jaxshift.scoring.results import Evaluation


def step(number: int, title: str, command: str) -> Sheet:
    return Sheet(answer=f"{number}. {title}", rest=command)


def check(number: int, estimate: Estimate, scores: Mapping[str, Evaluation]) -> Sheet:
    rows: list[list[Cell]] = [["plain, as estimated", Score(estimate.f1, estimate.interval)]]
    rows += [[f"{name}, as measured", Score(own.f1, own.interval)] for name, own in scores.items()]
    num_gold = next(iter(scores.values())).num_gold
    return Sheet(
        answer=f"{number}. Check against the labels.",
        rest=f"jaxshift evaluate --model=... --target={estimate.target}",
        sections=[Section("F1", ["tagger", "F1"], rows)],
        footnotes=[
            f"With {num_gold} entities the intervals are wide, and a gain may be chance. On your own text, "
            "`jaxshift audit` tells two taggers apart."
        ],
    )
