"""The views of `estimate` and `rank`, and of a comparison that includes an estimate."""

import dataclasses
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from jaxshift.advice.audit_result import BETTER, WORSE
from jaxshift.advice.estimate_result import Estimate, EstimatedScores, LikelyError
from jaxshift.advice.next_steps import GOOD, NOT_GOOD
from jaxshift.advice.ranking import Candidate, Ranking
from jaxshift.errors import percent, plural
from jaxshift.report import wording
from jaxshift.report.highlighting import Highlighted
from jaxshift.report.layout import Cell, Headline, Score, Section, Styled, Table, Tone, View
from jaxshift.report.views import shift
from jaxshift.scoring.examples import Entity

if TYPE_CHECKING:
    from jaxshift.advice.detailed_comparison import DetailedComparison

_TONES: Mapping[str, Tone] = {GOOD: "good", BETTER: "good", NOT_GOOD: "bad", WORSE: "bad"}
_NEXT_STEPS = {
    GOOD: "To hear when the text changes",
    NOT_GOOD: "To label 100 sentences, which both measure F1 and serve to fine-tune on",
}
_LIKELY_ERRORS = {"doubtful": "Likeliest wrong", "missed": "Likeliest missed"}
_BY_CONFIDENCE = (
    "The commonest entities below the threshold.",
    "Names that the source labels, or that the tagger usually finds, left untagged.",
)
_BY_AGREEMENT = "The commonest entities that the reference does not find.", "The reference's names, left untagged."
_TERMINAL_ERRORS = 4
_MAX_LACKING = 4


def decision_cells(decision: str | None) -> list[Cell]:
    return [Styled(decision, _TONES.get(decision, "unsure"))] if decision else []


def decision_headline(decision: str, rest: str) -> Headline:
    return Headline(f"{decision.capitalize()}.", rest, _TONES.get(decision, "unsure"))


def sampled(name: str, num_sampled: int, population: int) -> str:
    part = f"{num_sampled:,} of about " if num_sampled < population else ""
    return f"{name}, {part}{plural(population, 'sentence')}"


def mapping(label_map: Mapping[str, str]) -> list[tuple[str, str]]:
    return [("mapped", wording.renamings(label_map))] if label_map else []


def _estimate_cells(scores: EstimatedScores) -> list[Cell]:
    counts = (f"{count:,}" for count in (scores.num_predicted, scores.num_doubtful, scores.num_missed))
    return [Score(scores.f1, scores.interval) if scores.num_predicted else "nothing found", *counts]


def _highlighted(error: LikelyError) -> Highlighted:
    return Highlighted.of(error.sentence, [Entity(error.char_start, error.char_end, "")])


def _estimate_tables(result: Estimate) -> Iterator[Table]:
    header = [f"estimated F1 ({result.level:.0%} interval)", "found", "doubtful", "missed"]
    rows = [[name, *_estimate_cells(scores)] for name, scores in (*result.by_type.items(), ("all", result))]
    remark = f"{result.model}, whose F1 on the source is {result.source_f1:.2f}. Counts are of the sample."
    yield Table("Estimated F1", ["type", *header], rows, remark)
    if result.by:
        rows = [
            [name, *_estimate_cells(group), f"{group.population:,}", *decision_cells(group.decision)]
            for name, group in result.groups.items()
        ]
        decision = [] if result.min_f1 is None else [""]
        yield Table(f"Estimated F1 by {result.by}", [result.by, *header, "sentences", *decision], rows)
    remarks = _BY_AGREEMENT if result.threshold is None else _BY_CONFIDENCE
    for (kind, title), remark in zip(_LIKELY_ERRORS.items(), remarks, strict=True):
        errors = result.quotes[kind] if result.quotes else ()
        rows = [[error.name, error.label, f"{error.count:,}", _highlighted(error)] for error in errors]
        yield Table(
            title, [title.lower(), "type", "times", "as in"], rows, remark, _TERMINAL_ERRORS, terminal_columns=3
        )


def estimate(result: Estimate) -> View:
    needed = "" if result.min_f1 is None else f", and {result.min_f1:g} is needed"
    rest = f"F1 is likely {Score(result.f1, result.interval)}, from {result.source_f1:.2f} on the source{needed}."
    next_step = _NEXT_STEPS.get(result.decision or "", "To measure it, by labelling 100 sentences")
    return View(
        title=result.target,
        headline=decision_headline(result.decision, rest) if result.decision else Headline("Estimate.", rest),
        facts=[
            ("tagger", result.model),
            ("source", f"{result.source}, {plural(result.num_source, 'sentence')}"),
            ("target", sampled(result.target, result.num_sentences, result.population)),
            *([("reference", result.reference)] if result.reference else []),
            ("evidence", ", ".join(f"{name} gives {f1:.2f}" for name, f1 in result.signals.items())),
            *mapping(result.label_map),
        ],
        warnings=result.warnings,
        sections=list(_estimate_tables(result)),
        next_step=(next_step, result.next_command),
        footnotes=[result.caveat, *result.notes],
    )


def _detail_tables(result: "DetailedComparison") -> Iterator[Table]:
    tests = [name for name in result.options.tests if any(name in group.tests for group in result.groups.values())]
    rows: list[list[Cell]] = []
    for value, group in result.groups.items():
        distances = (f"{group.tests[name].distance:.3f}" if name in group.tests else "-" for name in tests)
        rows.append([value, f"{group.num_sentences:,}", *distances, shift.verdict_cell(group.shifted)])
    remark = "Each part's distances from the source. The verdicts do not correct for the number of parts."
    yield Table(f"Shift by {result.by}", [result.by or "", "sentences", *tests, ""], rows, remark)
    if result.predicted_types:
        test = result.predicted_types.test
        remark = f"Distance {test.distance:.3f} ({wording.interval(test.interval)}): {shift.test_verdict(test)}."
        rows = [[rate.name, percent(rate.source), percent(rate.target)] for rate in result.predicted_types.types]
        yield Table("Types that the tagger finds", ["predicted type", "source", "target"], rows, remark)


def detailed_comparison(result: "DetailedComparison") -> View:
    additions: list[Section] = list(_detail_tables(result))
    if result.estimate is None:
        return shift.comparison(result, additions)
    alone = estimate(result.estimate)
    view = shift.comparison(result, [*additions, alone.headline, *_estimate_tables(result.estimate)])
    return dataclasses.replace(view, next_step=alone.next_step, footnotes=[result.estimate.caveat, *view.footnotes])


def _candidate_row(candidate: Candidate) -> list[Cell]:
    lacking = [name for name, count in candidate.entities.items() if not count]
    more = f" and {len(lacking) - _MAX_LACKING} more" if len(lacking) > _MAX_LACKING else ""
    distances = (f"{distance:.3f}" for distance in candidate.distances.values())
    figures = f"{candidate.coverage:.2f}", *distances, f"{candidate.num_sentences:,}"
    return [candidate.name, Score(candidate.score), *figures, ", ".join(lacking[:_MAX_LACKING]) + more]


def ranking(result: Ranking) -> View:
    tests = list(result.ranking[0].distances)
    rows = [_candidate_row(candidate) for candidate in result.ranking]
    return View(
        title=result.target,
        headline=Headline(
            f"Train on {result.best}.", f"Of {len(rows)} corpora, it scores highest for {result.target}."
        ),
        facts=[("types", ", ".join(result.types))],
        warnings=result.warnings,
        sections=[Table("Sources", ["source", "score", "coverage", *tests, "sentences", "lacks"], rows)],
        next_step=("To train on it", result.next_command),
        footnotes=[
            f"The score is the coverage of the types times a closeness that falls with the distance in "
            f"{' and '.join(tests)}. It is no forecast of F1, and cannot see by what rules a corpus was labelled.",
            *result.notes,
        ],
    )
