"""The second half of an audit: estimates F1 on the whole target from the sentences that were labelled.

Each sentence is weighted by the inverse of its inclusion probability. Features that are known without labels serve
as control variates (a generalised regression estimator), and variances come from a leave-one-out jackknife.
"""

import collections
import dataclasses
import functools
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import scipy.special
from jaxtyping import Float

from jaxshift.advice.audit_labels import Corrections
from jaxshift.advice.audit_plan import DISPUTES, FIRST_MODEL, Item, Plan, error_variances
from jaxshift.advice.audit_result import BETTER, UNDECIDED, WORSE, Audit, ModelComparison, ModelScores, WeightedScores
from jaxshift.advice.next_steps import decide
from jaxshift.advice.options import AuditOptions
from jaxshift.corpus.corpus import Corpus
from jaxshift.corpus.sampling import Groups
from jaxshift.corpus.sentence import Span
from jaxshift.errors import InputError, plural
from jaxshift.scoring import breakdowns, examples, label_errors
from jaxshift.scoring.matched import Matched
from jaxshift.scoring.metrics import ERRORS, entity_counts, f1_of, match_spans
from jaxshift.scoring.paired import NOTABLE_FALL

LEVEL = 0.95
_SENTENCES_PER_FEATURE = 10
# However alike the errors in a sample, an interval is never narrower than this many times its entities would give.
_MAX_GAIN = 3
# As Agresti & Coull (1998) add two successes to a proportion.
_ADDED_MISSES = 2
_FEW_ENTITIES = 30
_LONG_UNTOUCHED = 1e-3
Labelled = Sequence[tuple[Item, set[Span]]]


def _f1(totals: Float[np.ndarray, "*shape 3"]) -> Float[np.ndarray, "*shape"]:
    """Returns F1 from weighted counts, which can stray a little outside what is possible."""
    return f1_of(totals).clip(0, 1)


def _jackknife_sums(terms: np.ndarray) -> np.ndarray:
    """Returns the sum over the first axis in row 0, and in each later row, the sum without one term."""
    return terms.sum(0) - np.concatenate([np.zeros_like(terms[:1]), terms])


@dataclasses.dataclass(frozen=True)
class Weighting:
    """The regression estimator for one labelled sample.

    Attributes:
        probabilities: Each sentence's probability of being drawn and labelled.
        features: Each sentence's features.
        feature_totals: The features summed over all the sentences that the sample was drawn from.
        is_whole: Whether those are the whole target, so that the finite population correction applies.
    """

    probabilities: Float[np.ndarray, " sentences"]
    features: Float[np.ndarray, "sentences features"]
    feature_totals: Float[np.ndarray, " features"]
    is_whole: bool

    @property
    def _unsampled(self) -> Float[np.ndarray, " sentences"]:
        """Each sentence's finite population correction."""
        return 1 - self.probabilities * self.is_whole

    @functools.cached_property
    def _scaled(self) -> Float[np.ndarray, "sentences features 1"]:
        return (self.features / (self.probabilities * error_variances(self.features))[:, None])[:, :, None]

    @functools.cached_property
    def _corrections(self) -> Float[np.ndarray, "1+sentences features"]:
        """The sample's error in the feature totals, times the features' inverse Gram matrix. Every count shares it."""
        inverses = np.linalg.pinv(_jackknife_sums(self._scaled * self.features[:, None]), rcond=1e-9, hermitian=True)
        errors = self.feature_totals - _jackknife_sums(self.features / self.probabilities[:, None])
        return np.einsum("rf,rfg->rg", errors, inverses)

    def totals(self, counts: Float[np.ndarray, "sentences columns"]) -> Float[np.ndarray, "1+sentences columns"]:
        """Estimates the counts' totals over all sentences: from the whole sample, then leaving out each sentence."""
        sums = _jackknife_sums(counts / self.probabilities[:, None])
        if len(counts) < _SENTENCES_PER_FEATURE * np.count_nonzero(self.feature_totals):
            return sums
        return sums + np.einsum("rf,rfc->rc", self._corrections, _jackknife_sums(self._scaled * counts[:, None]))

    def variance(self, estimates: Float[np.ndarray, " 1+sentences"]) -> float:
        """Returns the jackknife variance, given an estimate and then its leave-one-out values."""
        if not self._unsampled.any():
            return 0.0
        changes = estimates[1:] - np.average(estimates[1:], weights=self._unsampled)
        return float(self._unsampled @ changes**2)

    def interval(self, estimates: Float[np.ndarray, " 1+sentences"], num_entities: float) -> tuple[float, float]:
        """Returns Korn & Graubard's (1998) interval: Clopper–Pearson's for as many trials as give this variance."""
        value, variance, unsampled = float(estimates[0]), self.variance(estimates), self._unsampled.mean()
        if not unsampled:
            return value, value
        if not num_entities:
            return 0.0, 1.0
        size = num_entities / unsampled
        if variance > 1e-12 and 0 < value < 1:
            size = min(value * (1 - value) / variance, _MAX_GAIN * size)
        tail = (1 - LEVEL) / 2
        size *= (scipy.special.ndtri(tail) / scipy.special.stdtrit(max(len(self.probabilities) - 1, 1), tail)) ** 2
        hits, misses = size * value, size * (1 - value)
        low = scipy.special.betaincinv(hits, misses + 1, tail) if hits else 0.0
        return float(low), float(scipy.special.betaincinv(hits + 1, misses, 1 - tail) if misses else 1.0)

    def margin(
        self, totals: Float[np.ndarray, "2 1+sentences 3"], disputed: np.ndarray, level: float, *, is_planned: bool
    ) -> float:
        """Returns half a t interval for the difference in two models' F1, which only the sentences in dispute can show.

        Only of a model that `is_planned` is it known where it differs outside the sample.
        """
        [differences] = np.diff(_f1(totals), axis=0)
        is_all_seen = self.is_whole and self.features[:, DISPUTES].sum() == self.feature_totals[DISPUTES]
        # The difference cannot be more than the share of the entities that is in dispute.
        most = min(1.0, 2 * self.feature_totals[DISPUTES] / max(self.feature_totals[FIRST_MODEL:].min(), 1))
        if not is_planned:
            is_all_seen, most = not self._unsampled.any(), 1.0
        num_disputed = int(disputed.sum())
        if num_disputed < 2 and not is_all_seen:
            return float(most + abs(differences[0]))
        degrees, variance = num_disputed - 1, self.variance(differences)
        if is_all_seen:
            # What is left to chance is the entities that both miss, and the sample may have few of them, or none.
            [with_miss] = np.diff(_f1(totals[:, 0] + (0, 0, 1 / self.probabilities.min())))
            degrees = len(disputed) - 1
            variance += _ADDED_MISSES * self._unsampled.max() * (with_miss - differences[0]) ** 2
        return float(scipy.special.stdtrit(max(degrees, 1), (1 + level) / 2) * variance**0.5)


def _counts(labelled: Labelled, model: int, label: str | None = None) -> Float[np.ndarray, "sentences 3"]:
    return entity_counts(((gold, item.predictions[model]) for item, gold in labelled), label).astype(float)


def _scores(weighting: Weighting, counts: np.ndarray) -> WeightedScores:
    totals = weighting.totals(counts)
    precision, recall = (totals[0, 0] / np.maximum(totals[0, 1:], 1e-9)).clip(0, 1).tolist()
    f1 = _f1(totals)
    interval, num_gold = weighting.interval(f1, counts[:, 1:].sum() / 2), int(counts[:, 2].sum())
    return WeightedScores(precision=precision, recall=recall, f1=float(f1[0]), interval=interval, num_gold=num_gold)


def _error_shares(labelled: Labelled, model: int) -> dict[str, float]:
    weights: dict[str, float] = collections.defaultdict(float)
    for item, gold in labelled:
        for match in match_spans(gold, item.predictions[model]):
            weights[match.kind] += 1 / item.inclusion
    total = sum(weights[kind] for kind in ERRORS)
    return {kind: weights[kind] / total if total else 0.0 for kind in ERRORS}


def _model_scores(
    plan: Plan, labelled: Labelled, weighting: Weighting, model: int, options: AuditOptions, source: Corpus | None
) -> ModelScores:
    def each(counts: Mapping[str, np.ndarray]) -> dict[str, WeightedScores]:
        return {name: _scores(weighting, own.astype(float)) for name, own in counts.items() if own.any()}

    items, gold = zip(*labelled, strict=True)
    matched = Matched.of([item.sentence for item in items], gold, [item.predictions[model] for item in items])
    counts, groups = _counts(labelled, model), Groups(options.by, plan.target)
    values = np.array([groups.of(item.meta) for item in items])
    groups.check()
    by_length, suspects = matched.counts_by(breakdowns.length_of), label_errors.suspects(matched)
    return ModelScores(
        **vars(_scores(weighting, counts)),
        model=plan.models[model],
        by_type=each({label: _counts(labelled, model, label) for label in plan.types}),
        errors=_error_shares(labelled, model),
        decision=None,
        by_length=each(dict(sorted(by_length.items()))),
        by_name=None if source is None else each(breakdowns.counts_by_name(matched, source)),
        groups=each({name: counts * (values == name)[:, None] for name in sorted({*values.tolist()} - {""})}),
        partial=breakdowns.partial_scores(matched, [1 / item.inclusion for item in items]),
        confusion=breakdowns.confusion(matched),
        num_suspect_labels=len(suspects),
        suspect_labels=label_errors.excerpts(matched, suspects, options.max_examples),
        examples=examples.error_groups(matched, examples.errors_of(matched), options.max_examples),
    )


def _model_comparisons(
    plan: Plan, labelled: Labelled, weighting: Weighting, scores: Sequence[ModelScores]
) -> Iterator[ModelComparison]:
    first, *others = (weighting.totals(_counts(labelled, model)) for model in range(len(plan.models)))
    for model, own in enumerate(others, 1):
        disputed = np.array([set(item.predictions[0]) != set(item.predictions[model]) for item, _ in labelled])
        level, difference = 1 - (1 - LEVEL) / len(others), float(_f1(own[0]) - _f1(first[0]))
        margin = weighting.margin(np.array([first, own]), disputed, level, is_planned=model < plan.num_planned_models)
        low, high = max(difference - margin, -1.0), min(difference + margin, 1.0)
        before, after = scores[0].by_type, scores[model].by_type
        yield ModelComparison(
            model=plan.models[model],
            baseline=plan.models[0],
            difference=difference,
            interval=(low, high),
            level=level,
            verdict=BETTER if low > 1e-9 else WORSE if high < -1e-9 else UNDECIDED,
            worse_types=tuple(
                name for name in before if name in after and after[name].f1 < before[name].f1 - NOTABLE_FALL
            ),
        )


def _unchecked(plan: Plan, spans: Mapping[int, set[Span]]) -> Iterator[str]:
    """Warns of tasks that seem unreviewed: doccano exports those too, still carrying the model's tags."""
    shown = {index: plan.items[index].predictions[: plan.num_planned_models] for index in sorted(spans)}
    changed = [all(spans[index] != set(own) for own in predictions) for index, predictions in shown.items()]
    num_seen = max((place + 1 for place, is_changed in enumerate(changed) if is_changed), default=0)
    fix = "If they have not been checked, export only those that have: otherwise the scores are too high."
    if not num_seen:
        yield f"None of the {plural(len(changed), 'sentence')} has a correction. {fix}"
    elif (1 - sum(changed) / (num_seen + 1)) ** (len(changed) - num_seen) < _LONG_UNTOUCHED:
        yield f"The last {plural(len(changed) - num_seen, 'sentence')} have no correction, unlike those before. {fix}"


def _warnings(plan: Plan, spans: Mapping[int, set[Span]]) -> Iterator[str]:
    if len(spans) < len(plan.items):
        yield (
            f"Only {len(spans):,} of the plan's {plural(len(plan.items), 'sentence')} are labelled. That is fair if "
            "they were taken in order, but not if hard ones were skipped."
        )
    num_gold = sum(map(len, spans.values()))
    if num_gold < _FEW_ENTITIES:
        yield f"The labelled sentences have only {plural(num_gold, 'entity')}, so the intervals are rough."
    if plan.num_planned_models > 1 and not plan.feature_totals[DISPUTES]:
        yield "The models found the very same entities, so no labels can tell them apart."


def score(plan: Plan, corrections: Corrections, options: AuditOptions, source: Corpus | None = None) -> Audit:
    """Scores each of a plan's models on its labelled sentences, and compares the later ones with the first."""
    labelled = [(plan.items[index], spans) for index, spans in sorted(corrections.spans.items())]
    if len(labelled) < 2:
        raise InputError(f"Only {plural(len(labelled), 'sentence')} of the plan is labelled. Label more of them.")
    weighting = Weighting(
        np.array([item.inclusion for item, _ in labelled]) * len(labelled) / len(plan.items),
        np.array([item.features for item, _ in labelled]),
        np.array(plan.feature_totals),
        is_whole=plan.num_tagged == plan.population,
    )
    models, unchecked = [], list(_unchecked(plan, corrections.spans))
    for model in range(len(plan.models)):
        scores = _model_scores(plan, labelled, weighting, model, options, source)
        decision = decide(scores.interval, options.min_f1, otherwise=UNDECIDED, may_be_too_high=bool(unchecked))
        models.append(dataclasses.replace(scores, decision=decision))
    return Audit(
        **vars(models[0]),
        id=plan.id,
        target=plan.target,
        level=LEVEL,
        min_f1=options.min_f1,
        by=options.by,
        models=tuple(models),
        comparisons=tuple(_model_comparisons(plan, labelled, weighting, models)) if len(models) > 1 else (),
        num_labelled=len(labelled),
        num_planned=len(plan.items),
        population=plan.population,
        warnings=(*corrections.warnings, *unchecked, *_warnings(plan, corrections.spans)),
        notes=tuple(corrections.notes),
    )
