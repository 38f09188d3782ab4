"""Correlation between two measures of the pairs among some things."""

import dataclasses

import numpy as np
import scipy.stats
from jaxtyping import Float


@dataclasses.dataclass(frozen=True)
class PairCorrelation:
    """How two square matrices vary together, off their diagonals.

    Attributes:
        pearson_pvalue: Two-sided, as is Spearman's. Both take the pairs for independent, which they are not.
        mantel_pvalue: The share of relabellings of the things under which Pearson's r is at least as high.
    """

    num_pairs: int
    pearson: float
    pearson_pvalue: float
    spearman: float
    spearman_pvalue: float
    mantel_pvalue: float


def _pearson(x: Float[np.ndarray, "*batch n n"], y: Float[np.ndarray, "n n"]) -> Float[np.ndarray, "*batch"]:
    """Returns r over the cells that both have."""
    known, axes = np.isfinite(x + y), (-2, -1)
    with np.errstate(invalid="ignore", divide="ignore"):
        kept = (np.where(known, values, 0) for values in (x, y))
        dx, dy = (known * (v - v.sum(axes, keepdims=True) / known.sum(axes, keepdims=True)) for v in kept)
        return (dx * dy).sum(axes) / np.sqrt((dx * dx).sum(axes) * (dy * dy).sum(axes))


def correlate_pairs(
    x: Float[np.ndarray, "n n"], y: Float[np.ndarray, "n n"], *, num_resamples: int = 9999, seed: int = 0
) -> PairCorrelation | None:
    """Correlates the pairs that are NaN in neither, with Mantel's (1967) test. None if under three, or all alike."""
    x, y = (np.where(np.eye(len(matrix), dtype=bool), np.nan, matrix) for matrix in (x, y))
    known = np.isfinite(x + y)
    if known.sum() < 3 or not (np.ptp(x[known]) and np.ptp(y[known])):
        return None
    orders = np.random.default_rng(seed).permuted(np.tile(np.arange(len(x)), (num_resamples, 1)), axis=1)
    null = _pearson(x[orders[:, :, None], orders[:, None, :]], y)
    pearson, spearman = scipy.stats.pearsonr(x[known], y[known]), scipy.stats.spearmanr(x[known], y[known])
    mantel = (1 + np.sum(null >= pearson.statistic - 1e-12)) / (1 + np.isfinite(null).sum())
    figures = pearson.statistic, pearson.pvalue, spearman.statistic, spearman.pvalue, mantel
    return PairCorrelation(int(known.sum()), *map(float, figures))
