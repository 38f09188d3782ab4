"""An estimate, alone or within a comparison."""

from collections.abc import Iterator

from jaxshift.advice.comparison import DetailedComparison
from jaxshift.advice.decision import GOOD, NOT_GOOD
from jaxshift.advice.estimate.results import Estimate, EstimatedScores
from jaxshift.errors import plural
from jaxshift.report import wording
from jaxshift.report.sheets.sheet import Cell, Score, Section, Sheet, Toned
from jaxshift.shift.results import Comparison

_NUM_BRIEF = 4
_NEXT = {
    GOOD: "To hear when the text changes",
    NOT_GOOD: "To label 100 sentences, which both measure F1 and serve to fine-tune on",
}


def toned(decision: str) -> Toned:
    return Toned(decision, {GOOD: False, NOT_GOOD: True}.get(decision))


def _cells(scores: EstimatedScores) -> list[Cell]:
    counts = (f"{count:,}" for count in (scores.num_predicted, scores.num_doubtful, scores.num_missed))
    return [Score(scores.f1, scores.interval) if scores.num_predicted else "nothing found", *counts]


def _sections(result: Estimate) -> Iterator[Section]:
    header = [f"estimated F1 ({result.level:.0%} interval)", "found", "doubtful", "missed"]
    rows = [[name, *_cells(scores)] for name, scores in (*result.by_type.items(), ("all", result))]
    remark = f"{result.model}, whose F1 on the source is {result.source_f1:.2f}. Counts are of the sample."
    yield Section("Estimated F1", ["type", *header], rows, remark)
    if result.by:
        rows = [
            [name, *_cells(group), f"{group.population:,}", *([toned(group.decision)] if group.decision else [])]
            for name, group in result.groups.items()
        ]
        more = ["sentences", *[""] * (result.min_f1 is not None)]
        yield Section(f"Estimated F1 by {result.by}", [result.by, *header, *more], rows)
    for kind, title, remark in (
        ("doubtful", "Likeliest wrong", "The commonest entities below the threshold."),
        ("missed", "Likeliest missed", "Names that the source labels, or that the tagger finds nearby, left untagged."),
    ):
        if suspects := (result.quotes or {}).get(kind):
            rows = [[own.name, own.label, f"{own.count:,}", own.sentence] for own in suspects]
            yield Section(title, [title.lower(), "type", "times", "as in"], rows, remark, _NUM_BRIEF, details=1)


def _rest(result: Estimate) -> str:
    needed = "" if result.min_f1 is None else f", and {result.min_f1:g} is needed"
    return f"F1 is likely {Score(result.f1, result.interval)}, from {result.source_f1:.2f} on the source{needed}."


def sheet(result: Estimate) -> Sheet:
    answer = (
        toned(result.decision)._replace(text=f"{result.decision.capitalize()}.") if result.decision else "Estimate."
    )
    sampled = f"{result.num_sentences:,} of about " * (result.num_sentences < result.population)
    return Sheet(
        answer=answer,
        rest=_rest(result),
        facts=[
            ("tagger", result.model),
            ("source", f"{result.source}, {plural(result.num_source, 'sentence')}"),
            ("target", f"{result.target}, {sampled}{plural(result.population, 'sentence')}"),
        ],
        sections=list(_sections(result)),
        next_step=(_NEXT.get(result.decision or "", "To measure it, by labelling 100 sentences"), result.next_command),
        warnings=result.warnings,
        footnotes=[result.caveat, *result.notes],
    )


def _group_shifts(result: DetailedComparison) -> Section:
    tests = [name for name in result.options.tests if any(name in group.tests for group in result.groups.values())]
    rows: list[list[Cell]] = [
        [
            name,
            f"{group.num_sentences:,}",
            *(wording.distance(group.tests[test].distance) if test in group.tests else "-" for test in tests),
            Toned(wording.HEADLINES[group.shifted].lower(), group.shifted),
        ]
        for name, group in result.groups.items()
    ]
    remark = "Each part's distances from the source. The verdicts do not correct for the number of parts."
    return Section(f"Shift by {result.by}", [result.by or "", "sentences", *tests, ""], rows, remark)


def additions(result: Comparison) -> Sheet | None:
    """Returns what `model` and `by` add to a comparison."""
    if not isinstance(result, DetailedComparison):
        return None
    sections = [_group_shifts(result)] if result.groups else []
    if predicted := result.predicted_types:
        test, rates = predicted.test, predicted.types
        remark = f"Distance {wording.distance(test.distance)} ({wording.interval(test)}): {wording.reading(test)}."
        rows = [[rate.name, wording.percent(rate.source), wording.percent(rate.target)] for rate in rates]
        sections.append(Section("Types that the tagger finds", ["predicted type", "source", "target"], rows, remark))
    if result.estimate is None:
        return Sheet(answer="", rest="", sections=sections)
    alone = sheet(result.estimate)
    return Sheet(
        answer=alone.answer,
        rest=alone.rest,
        sections=[*sections, *alone.sections],
        next_step=alone.next_step,
        footnotes=[result.estimate.caveat],
    )
