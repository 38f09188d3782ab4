"""The resamples behind a p-value, as rows of a 0/1 matrix over the units of two corpora."""

import dataclasses

import jax
import numpy as np
from jaxtyping import Bool, Int

from jaxshift.shift.units import Units, num_deals
from jaxshift.stats.resampling import random_rotations, random_subsets

_MOST_COLUMNS = 1024
_FEWEST_COLUMNS = 64


@dataclasses.dataclass(frozen=True)
class Deals:
    """Ways to deal both corpora's units into two sides.

    Attributes:
        source: Each source sentence's column.
        target: Each target sentence's column.
        splits: The side with fewer units as observed, then as resampled.
        smallest_pvalue: The p-value if no other deal is as extreme as the observed one.
    """

    source: Int[np.ndarray, " source_sentences"]
    target: Int[np.ndarray, " target_sentences"]
    splits: Bool[np.ndarray, "1+resamples columns"]
    smallest_pvalue: float


def padded_size(size: int) -> int:
    """Returns a power of two to pad an axis to, so that few shapes are compiled."""
    return max(_FEWEST_COLUMNS, 1 << (size - 1).bit_length())


def deal(units: Units, *, num_resamples: int, seed: int) -> Deals:
    """Returns the observed split and its resamples: rotations of a ring, or else permutations.

    If the larger side has too many units, a random choice of them move and the rest stay put, pooled in one more
    column. The test is as exact as before.
    """
    rng = np.random.default_rng(seed)
    num_fewer = min(units.sizes)
    num_moving = [min(size, _MOST_COLUMNS - 2 - num_fewer) for size in units.sizes]
    source, target = (
        np.arange(size) if size == moving else np.minimum(rng.permutation(size), moving)
        for size, moving in zip(units.sizes, num_moving, strict=True)
    )
    target += source.max() + 1
    columns = np.arange(padded_size(int(target.max()) + 1))
    observed = np.isin(columns, source if len(source) == num_fewer else target)
    if units.scheme == "rotation":
        resamples = random_rotations(jax.random.key(seed), observed, sum(num_moving), num_resamples=num_resamples)
        num_distinct = sum(num_moving) // (2 if len(source) == len(target) else 1)
    else:
        moving = (columns < num_moving[0]) | ((columns >= target.min()) & (columns < target.min() + num_moving[1]))
        resamples = random_subsets(jax.random.key(seed), moving, num_fewer, num_resamples=num_resamples)
        num_distinct = num_deals(*num_moving)
    splits = np.vstack([observed, resamples])
    return Deals(source[units.source], target[units.target], splits, 1 / min(num_distinct, num_resamples + 1))
