"""The view of `evaluate`, for one tagger or several."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence

from jaxshift.errors import plural
from jaxshift.report import wording
from jaxshift.report.layout import Cell, Headline, Score, Section, Styled, Table, Tone, View
from jaxshift.report.views import errors
from jaxshift.scoring.breakdowns import Scores
from jaxshift.scoring.evaluation import Evaluation
from jaxshift.scoring.examples import Mistake
from jaxshift.scoring.paired import BETTER, UNDECIDED, WORSE, Difference, PairedComparison

Sections = list[Section | list[Section]]
_NUM_EXAMPLES = 2
_TONES: Mapping[str, Tone] = {BETTER: "good", WORSE: "bad", UNDECIDED: "unsure"}


def _score_table(title: str, column: str, rows: Sequence[tuple[str, Scores]], level: float) -> Table:
    def row(name: str, scores: Scores) -> list[Cell]:
        if not scores.num_gold and not scores.num_predicted:
            return [name, "", "", "", "0", "0"]
        figures = (f"{value:.3f}" for value in (scores.precision, scores.recall))
        return [
            name,
            Score(scores.f1, scores.interval, 3),
            *figures,
            f"{scores.num_gold:,}",
            f"{scores.num_predicted:,}",
        ]

    header = column, f"F1 ({level:.0%} interval)", "precision", "recall", "gold", "predicted"
    return Table(title, header, [row(*own) for own in rows])


def _example(mistake: Mistake) -> str:
    gold, predicted = mistake.gold, mistake.predicted
    if gold and predicted and gold[0] == predicted[0]:
        text = f"{gold[0]} ({gold[1]} → {predicted[1]})"
    else:
        text = " → ".join(f"{name} ({label})" for name, label in filter(None, (gold, predicted)))
    return text + (f" ×{mistake.count}" if mistake.count > 1 else "")


def _error_rows(result: Evaluation) -> Iterator[tuple[str, str, str]]:
    for kind, count in result.errors.items():
        examples = result.quotes[kind][:_NUM_EXAMPLES] if result.quotes else ()
        yield errors.kind_name(kind), f"{count:,}", "; ".join(map(_example, examples))
    if result.num_suspect_labels:
        yield "Gold may be wrong", f"{result.num_suspect_labels:,}", "of these errors"


def _sections(result: Evaluation) -> Sections:
    """Returns one tagger's sections: its scores, its errors, and then the breakdowns."""
    lengths, names = errors.named_lengths(result.by_length), errors.named_groups(result.by_name)
    confusion = [errors.confusion(result.confusion)] if result.by_type else []
    return [
        _score_table("By type", "type", [*result.by_type.items(), ("all", result)], result.level),
        _score_table(f"By {result.by}", result.by or "", list(result.groups.items()), result.level),
        _score_table("Seen and unseen names", "names", names, result.level),
        Table("Errors", (), list(_error_rows(result))),
        errors.browser("The errors in their sentences", result.examples),
        errors.suspect_labels(result.num_suspect_labels, result.suspect_labels),
        [*confusion, errors.partial_table(result, result.partial)],
        dataclasses.replace(_score_table("By length", "entities of", lengths, result.level), terminal_rows=0),
    ]


def _footnotes(result: Evaluation) -> Iterator[str]:
    strict = ", strict" if result.strict else ""
    caveat = " With no documents to go by, they may be too narrow." if result.resampling == "sentences" else ""
    yield f"Exact spans and types{strict}. Intervals resample {result.resampling}.{caveat}"
    for own in result.models or [result]:
        about, side = f"{own.name}: " if result.models else "", "model" if own.model else "predictions"
        for owner, types in (("target", own.types_only_in_target), (side, own.types_only_in_model)):
            if types:
                yield f"{about}Only in the {owner}: {', '.join(types)}."
        if own.label_map:
            yield f"{about}Types: {wording.renamings(own.label_map)}."
    yield from result.notes


def _verdict(comparison: PairedComparison) -> Headline:
    """Names any type that got worse in the answer itself, since a better total can hide one."""
    answer, tone = comparison.verdict.capitalize(), _TONES[comparison.verdict]
    if comparison.worse_types and comparison.verdict != WORSE:
        worse, tone = ", ".join(comparison.worse_types), "unsure"
        answer = (
            f"Better overall, but worse on {worse}"
            if comparison.verdict == BETTER
            else f"{answer}; F1 fell for {worse}"
        )
    gain = wording.gain(comparison.difference, comparison.interval)
    return Headline(f"{answer}.", f"{comparison.model} against {comparison.baseline}: F1 {gain}.", tone)


def _comparison_sections(comparison: PairedComparison, before: Evaluation, after: Evaluation) -> Sections:
    def row(name: str, own: Difference, *sides: Scores | None) -> list[Cell]:
        verdict = Styled(own.verdict, _TONES[own.verdict])
        return [
            name,
            wording.gain(own.difference, own.interval),
            verdict,
            *(f"{side.f1:.3f}" if side else "" for side in sides),
        ]

    rows = [
        row(name, own, before.by_type.get(name), after.by_type.get(name)) for name, own in comparison.by_type.items()
    ]
    header = "type", f"difference ({100 * comparison.level:.3g}% interval)", "verdict", before.name, after.name
    remark = f"It mends {plural(comparison.num_mended_errors, 'error')}, and makes {comparison.num_new_errors:,} new."
    new = {"gold": "gold", "other": before.name, "predicted": after.name}
    mended = {"gold": "gold", "predicted": before.name, "other": after.name}
    return [
        Table("F1 by type", header, [*rows, row("all", comparison, before, after)], remark),
        errors.browser(f"Errors that only {after.name} makes", comparison.new_errors, new),
        errors.browser(f"Errors that only {before.name} makes", comparison.mended_errors, mended),
    ]


def _page_only(sections: Sections) -> Sections:
    return [dataclasses.replace(own, terminal_rows=0) if isinstance(own, Table) else own for own in sections]


def _several(result: Evaluation, scored_on: str) -> tuple[Headline, Sections]:
    models, is_pair = result.models, len(result.models) == 2
    groups = [[name, *(f"{own.groups[name].f1:.3f}" for own in models)] for name in result.groups]
    sections: Sections = [_score_table("Scores", "tagger", [(own.name, own) for own in models], result.level)]
    sections.append(Table(f"F1 by {result.by}", (result.by or "", *(own.name for own in models)), groups))
    for comparison, model in zip(result.comparisons, models[1:], strict=True):
        sections += [_verdict(comparison)] * (not is_pair)
        sections += _comparison_sections(comparison, models[0], model)
    for model in models:
        sections += [Headline(model.name, f"on {scored_on}"), *_page_only(_sections(model))]
    best = max(models, key=lambda own: own.f1)
    highest = Headline(f"F1 {best.f1:.3f}", f"for {best.name} is the highest of {len(models)}.")
    return _verdict(result.comparisons[0]) if is_pair else highest, sections


def evaluation(result: Evaluation) -> View:
    scored_on = f"{result.target or 'the target'}, {plural(result.num_sentences, 'sentence')}"
    if result.models:
        headline, sections = _several(result, scored_on)
    else:
        rest = f"({wording.interval(result.interval)}) for {result.name} on {scored_on}"
        headline, sections = Headline(f"F1 {result.f1:.3f}", rest), _sections(result)
    return View(
        title=result.target,
        headline=headline,
        facts=[("target", scored_on)] if result.models else (),
        warnings=result.warnings,
        sections=sections,
        footnotes=list(_footnotes(result)),
    )
