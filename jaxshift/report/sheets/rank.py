"""A ranking of sources."""

from jaxshift.advice.ranking import Ranking
from jaxshift.report import wording
from jaxshift.report.sheets.sheet import Cell, Score, Section, Sheet

_MOST_LACKING = 4


def sheet(result: Ranking) -> Sheet:
    tests, rows = list(result.ranking[0].distances), list[list[Cell]]()
    for own in result.ranking:
        lacking = [name for name, count in own.entities.items() if not count]
        more = f" and {len(lacking) - _MOST_LACKING} more" * (len(lacking) > _MOST_LACKING)
        figures = [f"{own.coverage:.2f}", *(wording.distance(own.distances[test]) for test in tests)]
        rows.append(
            [own.name, Score(own.score), *figures, f"{own.num_sentences:,}", ", ".join(lacking[:_MOST_LACKING]) + more]
        )
    return Sheet(
        answer=f"Train on {result.best}.",
        rest=f"Of {len(rows)} corpora, it scores highest for {result.target}.",
        facts=[("types", ", ".join(result.types))],
        sections=[Section("Sources", ["source", "score", "coverage", *tests, "sentences", "lacks"], rows)],
        next_step=("To train on it", result.next_command),
        warnings=result.warnings,
        footnotes=[
            f"The score is the coverage of the types times a closeness that falls with the distance in "
            f"{' and '.join(tests)}. It is no forecast of F1, and cannot see by what rules a corpus was labelled.",
            *result.notes,
        ],
    )
