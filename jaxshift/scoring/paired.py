"""Compares two taggers on the same sentences, with a paired bootstrap."""

import dataclasses

import numpy as np

from jaxshift.scoring.examples import ErrorGroup, error_groups, errors_of
from jaxshift.scoring.matched import Counts, Matched
from jaxshift.scoring.metrics import Match, f1_gains, f1_of
from jaxshift.scoring.options import ScoreOptions

BETTER, WORSE, UNDECIDED = "better", "worse", "cannot tell"
# A smaller fall in a type's F1 rounds to nothing.
NOTABLE_FALL = 0.005
# With fewer units on which the taggers differ, a sign test could not reach 5%, however the bootstrap comes out.
_MIN_DIFFERING = 6


@dataclasses.dataclass(frozen=True, kw_only=True)
class Difference:
    """A tagger's F1 minus the baseline's, with the verdict "better", "worse" or "cannot tell"."""

    difference: float
    interval: tuple[float, float]
    level: float
    verdict: str


@dataclasses.dataclass(frozen=True, kw_only=True)
class PairedComparison(Difference):
    """A tagger against the baseline.

    Attributes:
        by_type: The same for each type.
        worse_types: The types whose F1 fell, whatever the verdict. On few entities, that may be chance.
        num_new_errors: The errors that only this tagger makes.
        num_mended_errors: Those that only the baseline makes.
        new_errors: The former in their sentences; None when redacted.
        mended_errors: The latter.
    """

    model: str
    baseline: str
    by_type: dict[str, Difference]
    worse_types: tuple[str, ...]
    num_new_errors: int
    num_mended_errors: int
    new_errors: tuple[ErrorGroup, ...] | None = dataclasses.field(repr=False)
    mended_errors: tuple[ErrorGroup, ...] | None = dataclasses.field(repr=False)


def _difference(before: Counts, after: Counts, level: float, options: ScoreOptions) -> Difference:
    gains = f1_gains(before, after, seed=options.seed, num_resamples=options.num_resamples)
    low, high = np.quantile(gains, [(1 - level) / 2, (1 + level) / 2]).tolist()
    is_decided = (low > 0 or high < 0) and (before != after).any(axis=1).sum() >= _MIN_DIFFERING
    return Difference(
        difference=float(f1_of(after.sum(0)) - f1_of(before.sum(0))),
        interval=(low, high),
        level=level,
        verdict=UNDECIDED if not is_decided else BETTER if low > 0 else WORSE,
    )


def _only_in(matched: Matched, other: Matched) -> list[tuple[int, Match]]:
    return [(index, match) for index, match in errors_of(matched) if match not in other.matches[index]]


def compare(
    before: Matched, after: Matched, options: ScoreOptions, *, baseline: str, model: str, level: float
) -> PairedComparison:
    """Compares a model's matches, `after`, with the baseline's."""
    nothing, sides = np.zeros_like(before.counts), (before.counts_by_type, after.counts_by_type)
    by_type = {
        name: _difference(sides[0].get(name, nothing), sides[1].get(name, nothing), level, options)
        for name in sides[0] | sides[1]
    }
    new, mended = _only_in(after, before), _only_in(before, after)
    return PairedComparison(
        **vars(_difference(before.counts, after.counts, level, options)),
        model=model,
        baseline=baseline,
        by_type=by_type,
        worse_types=tuple(name for name, own in by_type.items() if own.difference < -NOTABLE_FALL),
        num_new_errors=len(new),
        num_mended_errors=len(mended),
        new_errors=error_groups(after, new, options.max_examples, other=before),
        mended_errors=error_groups(before, mended, options.max_examples, other=after),
    )
