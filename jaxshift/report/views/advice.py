"""The views of `estimate`, `audit` and `rank`, and of a comparison that includes an estimate."""

import dataclasses
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from jaxshift.advice.audit_scores import BETTER, WORSE, Audit, ModelComparison, WeightedScores
from jaxshift.advice.audit_tasks import AuditPlan
from jaxshift.advice.estimate_result import Estimate, EstimatedScores
from jaxshift.advice.next_steps import GOOD, NOT_GOOD
from jaxshift.advice.ranking import Candidate, Ranking
from jaxshift.errors import percent, plural
from jaxshift.report import wording
from jaxshift.report.layout import Cell, Headline, Score, Section, Styled, Table, Tone, View
from jaxshift.report.views import shift

if TYPE_CHECKING:
    from jaxshift.advice.detailed_comparison import DetailedComparison

_TONES: Mapping[str, Tone] = {GOOD: "good", BETTER: "good", NOT_GOOD: "bad", WORSE: "bad"}
_NEXT_STEPS = {
    GOOD: "To hear when the text changes",
    NOT_GOOD: "To label 100 sentences, which both measure F1 and serve to fine-tune on",
}
_INSTRUCTIONS = {
    "label_studio": "Import it into Label Studio, correct and submit each task, and export as JSON.",
    "interface": "Label Studio's labelling interface, to paste into the project's settings.",
    "doccano": "Import it into doccano, correct and approve each, export the approved ones, and unzip that.",
}
_LIKELY_ERRORS = {"doubtful": "Likeliest wrong", "missed": "Likeliest missed"}
_BY_CONFIDENCE = (
    "The commonest entities below the threshold.",
    "Names that the source labels, or that the tagger finds nearby, left untagged.",
)
_BY_AGREEMENT = "The commonest entities that the reference does not find.", "The reference's names, left untagged."
_TERMINAL_ERRORS = 4
_MAX_LACKING = 4


def _decision_cells(decision: str | None) -> list[Cell]:
    return [Styled(decision, _TONES.get(decision, "unsure"))] if decision else []


def _decision_headline(decision: str, rest: str) -> Headline:
    return Headline(f"{decision.capitalize()}.", rest, _TONES.get(decision, "unsure"))


def _sampled(name: str, num_sampled: int, population: int) -> str:
    sampled = f"{num_sampled:,} of about " if num_sampled < population else ""
    return f"{name}, {sampled}{plural(population, 'sentence')}"


def _mapping(label_map: Mapping[str, str]) -> list[tuple[str, str]]:
    return [("mapped", wording.renamings(label_map))] if label_map else []


def _estimate_cells(scores: EstimatedScores) -> list[Cell]:
    counts = (f"{count:,}" for count in (scores.num_predicted, scores.num_doubtful, scores.num_missed))
    return [Score(scores.f1, scores.interval) if scores.num_predicted else "nothing found", *counts]


def _estimate_tables(result: Estimate) -> Iterator[Table]:
    header = [f"estimated F1 ({result.level:.0%} interval)", "found", "doubtful", "missed"]
    rows = [[name, *_estimate_cells(scores)] for name, scores in (*result.by_type.items(), ("all", result))]
    remark = f"{result.model}, whose F1 on the source is {result.source_f1:.2f}. Counts are of the sample."
    yield Table("Estimated F1", ["type", *header], rows, remark)
    if result.by:
        rows = [
            [name, *_estimate_cells(group), f"{group.population:,}", *_decision_cells(group.decision)]
            for name, group in result.groups.items()
        ]
        decision = [] if result.min_f1 is None else [""]
        yield Table(f"Estimated F1 by {result.by}", [result.by, *header, "sentences", *decision], rows)
    remarks = _BY_AGREEMENT if result.threshold is None else _BY_CONFIDENCE
    for (kind, title), remark in zip(_LIKELY_ERRORS.items(), remarks, strict=True):
        errors = result.quotes[kind] if result.quotes else ()
        rows = [[error.name, error.label, f"{error.count:,}", error.sentence] for error in errors]
        yield Table(
            title, [title.lower(), "type", "times", "as in"], rows, remark, _TERMINAL_ERRORS, terminal_columns=3
        )


def estimate(result: Estimate) -> View:
    needed = "" if result.min_f1 is None else f", and {result.min_f1:g} is needed"
    rest = f"F1 is likely {Score(result.f1, result.interval)}, from {result.source_f1:.2f} on the source{needed}."
    next_step = _NEXT_STEPS.get(result.decision or "", "To measure it, by labelling 100 sentences")
    return View(
        title=result.target,
        headline=_decision_headline(result.decision, rest) if result.decision else Headline("Estimate.", rest),
        facts=[
            ("tagger", result.model),
            ("source", f"{result.source}, {plural(result.num_source, 'sentence')}"),
            ("target", _sampled(result.target, result.num_sentences, result.population)),
            *([("reference", result.reference)] if result.reference else []),
            ("evidence", ", ".join(f"{name} gives {f1:.2f}" for name, f1 in result.signals.items())),
            *_mapping(result.label_map),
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


def audit_plan(result: AuditPlan) -> View:
    disputed = "" if result.num_disputed is None else f" The taggers differ on {result.num_disputed:,} of them."
    files = [[path, _INSTRUCTIONS[role]] for role, path in result.files.items()]
    return View(
        title=result.target,
        headline=Headline(
            f"{plural(result.num_tasks, 'sentence')} to label.",
            f"They are already tagged, and need only correcting.{disputed}",
        ),
        facts=[
            *(("tagger", model) for model in result.models),
            ("target", _sampled(result.target, result.num_tagged, result.population)),
            ("types", ", ".join(result.types)),
            *_mapping(result.label_map),
        ],
        warnings=result.warnings,
        sections=[Table("Files", ["file", "what to do"], [*files, [result.plan, "Keep it: scoring needs it."]])],
        next_step=("Then, with the tool's export", result.next_command),
        footnotes=[
            "Take them in order and skip none, so that you can stop early and still get a fair score.",
            *result.notes,
        ],
    )


def _audit_cells(scores: WeightedScores) -> list[Cell]:
    return [Score(scores.f1, scores.interval), f"{scores.precision:.2f}", f"{scores.recall:.2f}"]


def _gain(comparison: ModelComparison) -> str:
    low, high = comparison.interval
    return f"{comparison.difference:+.3f} ({low:+.3f} to {high:+.3f})"


def _audit_tables(result: Audit) -> Iterator[Table]:
    header = [f"F1 ({result.level:.0%} interval)", "precision", "recall"]
    if result.comparisons:
        gains: list[list[Cell]] = [["", ""]]
        gains += [[_gain(comparison), *_decision_cells(comparison.verdict)] for comparison in result.comparisons]
        rows = [
            [model.model, *_audit_cells(model), *gain, *_decision_cells(model.decision)]
            for model, gain in zip(result.models, gains, strict=True)
        ]
        decision = [] if result.min_f1 is None else [f"reaches {result.min_f1:g}?"]
        yield Table("Taggers", ["tagger", *header, "gain", "better?", *decision], rows)
    for model in result.models:
        by_type = *model.by_type.items(), ("all", model)
        rows = [[name, *_audit_cells(scores), f"{scores.num_gold:,}"] for name, scores in by_type]
        errors = ", ".join(f"{kind.replace('_', ' ')} {percent(share)}" for kind, share in model.errors.items())
        remark = f"{model.model}: of its errors, {errors}." if any(model.errors.values()) else model.model
        yield Table("By type", ["type", *header, "labelled"], rows, remark)


def _audit_headline(result: Audit) -> Headline:
    if len(result.comparisons) == 1:
        [only] = result.comparisons
        return _decision_headline(only.verdict, f"{only.model} against {only.baseline}: {_gain(only)} in F1.")
    if result.comparisons:
        num_better = sum(comparison.verdict == BETTER for comparison in result.comparisons)
        return Headline(f"Better: {num_better} of {len(result.comparisons)}.", f"Each is set against {result.model}.")
    score = f"F1 is {Score(result.f1, result.interval)}"
    if result.decision is None:
        return Headline(f"{score}.")
    return _decision_headline(result.decision, f"{score}, and {result.min_f1:g} is needed.")


def audit(result: Audit) -> View:
    return View(
        title=result.target,
        headline=_audit_headline(result),
        facts=[
            ("target", f"{result.target}, {plural(result.population, 'sentence')}"),
            ("labelled", f"{result.num_labelled:,} of the plan's {result.num_planned:,}"),
        ],
        warnings=result.warnings,
        sections=list(_audit_tables(result)),
        footnotes=[
            "The scores are for the whole target: each labelled sentence is weighted by the inverse of its probability "
            "of being drawn. Four times the --budget halves an interval.",
            *result.notes,
        ],
    )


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
