"""Scores a plan's models on its labelled sentences."""

import collections
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from jaxshift.advice.audit import design
from jaxshift.advice.audit.corrections import Corrections
from jaxshift.advice.audit.plan import Item, Plan
from jaxshift.advice.audit.results import BETTER, UNDECIDED, WORSE, Audit, Contest, ModelScores, WeightedScores
from jaxshift.advice.audit.weighting import LEVEL, Weighting, f1
from jaxshift.advice.decision import decide
from jaxshift.corpus.sentence import Span
from jaxshift.errors import InputError, plural
from jaxshift.scoring.matching import ERRORS, match_spans

_FEW_ENTITIES = 30
_LONG_UNTOUCHED = 1e-3
Labelled = Sequence[tuple[Item, set[Span]]]


def _counts(labelled: Labelled, model: int, name: str | None) -> np.ndarray:
    rows = []
    for item, gold in labelled:
        wanted, found = (
            {span for span in own if name in (None, span.label)} for own in (gold, item.predictions[model])
        )
        rows.append((len(wanted & found), len(found), len(wanted)))
    return np.array(rows, float)


def _scores(weighting: Weighting, counts: np.ndarray) -> dict[str, Any]:
    totals = weighting.totals(counts)
    precision, recall = (totals[0, 0] / np.maximum(totals[0, 1:], 1e-9)).clip(0, 1).tolist()
    return {
        "precision": precision,
        "recall": recall,
        "f1": float(f1(totals[0])),
        "interval": weighting.interval(f1(totals), counts[:, 1:].sum() / 2),
        "num_gold": int(counts[:, 2].sum()),
    }


def _error_shares(labelled: Labelled, model: int) -> dict[str, float]:
    weights: dict[str, float] = collections.defaultdict(float)
    for item, gold in labelled:
        for match in match_spans(gold, item.predictions[model]):
            weights[match.kind] += 1 / item.inclusion
    total = sum(weights[kind] for kind in ERRORS)
    return {kind: weights[kind] / total if total else 0.0 for kind in ERRORS}


def _contests(plan: Plan, labelled: Labelled, weighting: Weighting) -> Iterator[Contest]:
    first, *others = (f1(weighting.totals(_counts(labelled, model, None))) for model in range(len(plan.models)))
    for model, estimates in enumerate(others, 1):
        disputed = np.array([set(item.predictions[0]) != set(item.predictions[model]) for item, _ in labelled])
        level = 1 - (1 - LEVEL) / len(others)
        difference, margin = float(estimates[0] - first[0]), weighting.margin(estimates - first, disputed, level)
        low, high = max(difference - margin, -1.0), min(difference + margin, 1.0)
        yield Contest(
            model=plan.models[model],
            baseline=plan.models[0],
            difference=difference,
            interval=(low, high),
            level=level,
            verdict=BETTER if low > 1e-9 else WORSE if high < -1e-9 else UNDECIDED,
        )


def _unchecked(plan: Plan, spans: Mapping[int, set[Span]]) -> Iterator[str]:
    """doccano exports the tasks that nobody has looked at too, with the tags that we gave them."""
    changed = [all(spans[index] != set(own) for own in plan.items[index].predictions) for index in sorted(spans)]
    num_seen = max((place + 1 for place, is_changed in enumerate(changed) if is_changed), default=0)
    fix = "If they have not been checked, export only those that have: otherwise the scores are too high."
    if not num_seen:
        yield f"None of the {plural(len(changed), 'sentence')} has a correction. {fix}"
    elif (1 - sum(changed) / (num_seen + 1)) ** (len(changed) - num_seen) < _LONG_UNTOUCHED:
        yield f"The last {plural(len(changed) - num_seen, 'sentence')} have no correction, unlike those before. {fix}"


def _doubts(plan: Plan, spans: Mapping[int, set[Span]]) -> Iterator[str]:
    if len(spans) < len(plan.items):
        yield (
            f"Only {len(spans):,} of the plan's {plural(len(plan.items), 'sentence')} are labelled. That is fair if "
            "they were taken in order, but not if hard ones were skipped."
        )
    if (num_gold := sum(map(len, spans.values()))) < _FEW_ENTITIES:
        yield f"The labelled sentences have only {plural(num_gold, 'entity')}, so the intervals are rough."
    if len(plan.models) > 1 and not plan.feature_totals[design.DISPUTES]:
        yield "The models found the very same entities, so no labels can tell them apart."


def score(plan: Plan, corrections: Corrections, *, min_f1: float | None = None) -> Audit:
    if len(corrections.spans) < 2:
        raise InputError(
            f"Only {plural(len(corrections.spans), 'sentence')} of the plan is labelled. Label more of them."
        )
    labelled = [(plan.items[index], spans) for index, spans in sorted(corrections.spans.items())]
    weighting = Weighting(
        np.array([item.inclusion for item, _ in labelled]) * len(labelled) / len(plan.items),
        np.array([item.features for item, _ in labelled]),
        np.array(plan.feature_totals),
        is_whole=plan.num_tagged == plan.population,
    )
    models, unchecked = [], list(_unchecked(plan, corrections.spans))
    for model, name in enumerate(plan.models):
        overall = _scores(weighting, _counts(labelled, model, None))
        by_type = {own: counts for own in plan.types if (counts := _counts(labelled, model, own)).any()}
        models.append(
            ModelScores(
                **overall,
                model=name,
                by_type={own: WeightedScores(**_scores(weighting, counts)) for own, counts in by_type.items()},
                errors=_error_shares(labelled, model),
                decision=decide(overall["interval"], min_f1, otherwise=UNDECIDED, in_doubt=bool(unchecked)),
            )
        )
    return Audit(
        **vars(models[0]),
        id=plan.id,
        target=plan.target,
        level=LEVEL,
        min_f1=min_f1,
        models=tuple(models),
        comparisons=tuple(_contests(plan, labelled, weighting)) if len(models) > 1 else (),
        num_labelled=len(labelled),
        num_planned=len(plan.items),
        population=plan.population,
        warnings=(*corrections.warnings, *unchecked, *_doubts(plan, corrections.spans)),
        notes=tuple(corrections.notes),
    )
