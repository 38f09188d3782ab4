"""An audit's plan, and its scores."""

from collections.abc import Iterator

from jaxshift.advice.audit.results import BETTER, WORSE, Audit, AuditPlan, Contest, WeightedScores
from jaxshift.errors import plural
from jaxshift.report import wording
from jaxshift.report.sheets.estimate import toned
from jaxshift.report.sheets.sheet import Cell, Score, Section, Sheet, Toned

_HOW = {
    "label_studio": "Import it into Label Studio, correct and submit each task, and export as JSON.",
    "interface": "Label Studio's labelling interface, to paste into the project's settings.",
    "doccano": "Import it into doccano, correct and approve each, export the approved ones, and unzip that.",
}


def plan_sheet(result: AuditPlan) -> Sheet:
    sampled = f"{result.num_tagged:,} of about " * (result.num_tagged < result.population)
    disputed = "" if result.num_disputed is None else f" The taggers differ on {result.num_disputed:,} of them."
    rows = [[path, _HOW[role]] for role, path in result.files.items()]
    return Sheet(
        answer=f"{plural(result.num_tasks, 'sentence')} to label.",
        rest=f"They are already tagged, and need only correcting.{disputed}",
        facts=[
            *(("tagger", model) for model in result.models),
            ("target", f"{result.target}, {sampled}{plural(result.population, 'sentence')}"),
            ("types", ", ".join(result.types)),
        ],
        sections=[Section("Files", ["file", "what to do"], [*rows, [result.plan, "Keep it: scoring needs it."]])],
        next_step=("Then, with the tool's export", result.next_command),
        warnings=result.warnings,
        footnotes=[
            "Take them in order and skip none, so that you can stop early and still get a fair score.",
            *result.notes,
        ],
    )


def _cells(scores: WeightedScores) -> list[Cell]:
    return [Score(scores.f1, scores.interval), f"{scores.precision:.2f}", f"{scores.recall:.2f}"]


def _verdict(contest: Contest) -> Toned:
    return Toned(contest.verdict, {BETTER: False, WORSE: True}.get(contest.verdict))


def _gain(contest: Contest) -> str:
    return f"{contest.difference:+.3f} ({contest.interval[0]:+.3f} to {contest.interval[1]:+.3f})"


def _sections(result: Audit) -> Iterator[Section]:
    header = [f"F1 ({result.level:.0%} interval)", "precision", "recall"]
    if result.comparisons:
        gains: list[list[Cell]] = [[_gain(contest), _verdict(contest)] for contest in result.comparisons]
        gains.insert(0, ["", ""])
        rows = [
            [own.model, *_cells(own), *gain, *([toned(own.decision)] if own.decision else [])]
            for own, gain in zip(result.models, gains, strict=True)
        ]
        needed = [] if result.min_f1 is None else [f"reaches {result.min_f1:g}?"]
        yield Section("Taggers", ["tagger", *header, "gain", "better?", *needed], rows)
    for own in result.models:
        rows = [
            [name, *_cells(scores), f"{scores.num_gold:,}"] for name, scores in (*own.by_type.items(), ("all", own))
        ]
        errors = ", ".join(f"{kind.replace('_', ' ')} {wording.percent(share)}" for kind, share in own.errors.items())
        remark = f"{own.model}: of its errors, {errors}." if any(own.errors.values()) else own.model
        yield Section("By type", ["type", *header, "labelled"], rows, remark)


def _answer(result: Audit) -> tuple[Toned | str, str]:
    if len(result.comparisons) == 1:
        [contest] = result.comparisons
        verdict = _verdict(contest)._replace(text=f"{contest.verdict.capitalize()}.")
        return verdict, f"{contest.model} against {contest.baseline}: {_gain(contest)} in F1."
    if result.comparisons:
        num_better = sum(contest.verdict == BETTER for contest in result.comparisons)
        return f"Better: {num_better} of {len(result.comparisons)}.", f"Each is set against {result.model}."
    score = f"F1 is {Score(result.f1, result.interval)}"
    if result.decision is None:
        return f"{score}.", ""
    return toned(result.decision)._replace(
        text=f"{result.decision.capitalize()}."
    ), f"{score}, and {result.min_f1:g} is needed."


def scores_sheet(result: Audit) -> Sheet:
    answer, rest = _answer(result)
    return Sheet(
        answer=answer,
        rest=rest,
        facts=[
            ("target", f"{result.target}, {plural(result.population, 'sentence')}"),
            ("labelled", f"{result.num_labelled:,} of the plan's {result.num_planned:,}"),
        ],
        sections=list(_sections(result)),
        warnings=result.warnings,
        footnotes=[
            "The scores are for the whole target: each labelled sentence counts by the inverse of its chance of being "
            "drawn. Four times the --budget halves an interval.",
            *result.notes,
        ],
    )
