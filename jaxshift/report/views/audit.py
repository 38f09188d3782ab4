"""The views of `audit`: its plan, and its scores."""

import dataclasses
from collections.abc import Iterable, Iterator

from jaxshift.advice.audit_result import BETTER, WORSE, Audit, ModelScores, WeightedScores
from jaxshift.advice.audit_tasks import AuditPlan
from jaxshift.errors import percent, plural
from jaxshift.report import wording
from jaxshift.report.layout import Cell, Headline, Score, Section, Table, View
from jaxshift.report.views import errors
from jaxshift.report.views.advice import decision_cells, decision_headline, mapping, sampled

_INSTRUCTIONS = {
    "label_studio": "Import it into Label Studio, correct and submit each task, and export as JSON.",
    "interface": "Label Studio's labelling interface, to paste into the project's settings.",
    "doccano": (
        "Import it into a doccano project that shares annotations, or others will not see the tags. Correct and "
        "approve each, and export the approved ones."
    ),
}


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
            ("target", sampled(result.target, result.num_tagged, result.population)),
            ("types", ", ".join(result.types)),
            *mapping(result.label_map),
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


def _score_table(title: str, column: str, rows: Iterable[tuple[str, WeightedScores]], level: float) -> Table:
    header = [column, f"F1 ({level:.0%} interval)", "precision", "recall", "labelled"]
    return Table(title, header, [[name, *_audit_cells(scores), f"{scores.num_gold:,}"] for name, scores in rows])


def _model_sections(result: Audit, model: ModelScores) -> Iterator[Section | list[Section]]:
    shares = ", ".join(f"{kind.replace('_', ' ')} {percent(share)}" for kind, share in model.errors.items())
    by_type = _score_table("By type", "type", [*model.by_type.items(), ("all", model)], result.level)
    yield dataclasses.replace(by_type, remark=f"Of its errors, {shares}." if any(model.errors.values()) else "")
    yield _score_table(f"By {result.by}", result.by or "", model.groups.items(), result.level)
    yield _score_table("Seen and unseen names", "names", errors.named_groups(model.by_name), result.level)
    yield errors.browser("The errors in the labelled sentences", model.examples)
    yield errors.suspect_labels(model.num_suspect_labels, model.suspect_labels)
    yield [errors.confusion(model.confusion), errors.partial_table(model, model.partial)]
    by_length = _score_table("By length", "entities of", errors.named_lengths(model.by_length), result.level)
    yield dataclasses.replace(by_length, terminal_rows=0)


def _audit_sections(result: Audit) -> Iterator[Section | list[Section]]:
    if result.comparisons:
        gains: list[list[Cell]] = [["", "", ""]]
        gains += [
            [wording.gain(own.difference, own.interval), *decision_cells(own.verdict), ", ".join(own.worse_types)]
            for own in result.comparisons
        ]
        rows = [
            [model.model, *_audit_cells(model), *gain, *decision_cells(model.decision)]
            for model, gain in zip(result.models, gains, strict=True)
        ]
        header = ["tagger", f"F1 ({result.level:.0%} interval)", "precision", "recall", "gain", "better?", "fell for"]
        yield Table("Taggers", header + ([] if result.min_f1 is None else [f"reaches {result.min_f1:g}?"]), rows)
    for model in result.models:
        yield Headline(model.model)
        yield from _model_sections(result, model)


def _audit_headline(result: Audit) -> Headline:
    if len(result.comparisons) == 1:
        [only] = result.comparisons
        rest = f"{only.model} against {only.baseline}: {wording.gain(only.difference, only.interval)} in F1."
        if only.verdict == WORSE or not only.worse_types:
            return decision_headline(only.verdict, rest)
        before, after = (model.by_type for model in result.models)
        falls = ", ".join(f"{name} from {before[name].f1:.2f} to {after[name].f1:.2f}" for name in only.worse_types)
        answer = f"Better overall, but worse on {', '.join(only.worse_types)}." if only.verdict == BETTER else None
        return Headline(answer or f"{only.verdict.capitalize()}.", f"{rest} It fell for {falls}.", "unsure")
    if result.comparisons:
        num_better = sum(comparison.verdict == BETTER for comparison in result.comparisons)
        mixed = [own for own in result.comparisons if own.verdict == BETTER and own.worse_types]
        rest = "".join(f" {own.model} is worse on {', '.join(own.worse_types)}." for own in mixed)
        return Headline(
            f"Better: {num_better} of {len(result.comparisons)}.", f"Each is set against {result.model}.{rest}"
        )
    score = f"F1 is {Score(result.f1, result.interval)}"
    if result.decision is None:
        return Headline(f"{score}.")
    return decision_headline(result.decision, f"{score}, and {result.min_f1:g} is needed.")


def audit(result: Audit) -> View:
    return View(
        title=result.target,
        headline=_audit_headline(result),
        facts=[
            ("target", f"{result.target}, {plural(result.population, 'sentence')}"),
            ("labelled", f"{result.num_labelled:,} of the plan's {result.num_planned:,}"),
        ],
        warnings=result.warnings,
        sections=list(_audit_sections(result)),
        footnotes=[
            "The scores are for the whole target: each labelled sentence is weighted by the inverse of its probability "
            "of being drawn. Four times the --budget halves an interval. Confusions are plain counts.",
            *result.notes,
        ],
    )
