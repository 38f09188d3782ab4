"""Comparing two sets of counts: Pearson's χ², its permutation test, and the Jensen–Shannon divergence."""

import functools

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from jaxshift.errors import InputError
from jaxshift.stats import checks
from jaxshift.stats.resampling import PermutationResult, permuted_splits, pvalue, smaller_side

# Below this, differences in χ² are float32 rounding.
RESOLUTION = 1e-5


def _chi2_terms(counts: Array, pooled: Array, share: Array) -> Array:
    """Returns each column's part of χ², for a row that holds `share` of the table; the other row is implied."""
    terms = (counts - share * pooled) ** 2 / (jnp.where(pooled > 0, pooled, 1) * share * (1 - share))
    return jnp.where((share > 0) & (share < 1), terms, jnp.nan)


@jax.jit
def chi2_of_splits(
    splits: Bool[Array, "splits n"],
    counts: Float[Array, "n columns"],
    pooled: Float[Array, " columns"],
    shares: Float[Array, " splits"],
) -> Float[Array, " splits"]:
    """Returns what these columns add to the χ² between each subset of rows and the rest."""
    inside = jnp.matmul(splits.astype(counts.dtype), counts, precision="highest")
    return jnp.sum(_chi2_terms(inside, pooled, shares[:, None]), axis=1)


def overlap_terms(p: Array, q: Array) -> Array:
    """Returns what each category adds to 1 minus the Jensen–Shannon divergence: 0 unless both sides have it."""
    both = (p != 0) & (q != 0)
    p, q = jnp.where(both, p, 1), jnp.where(both, q, 1)
    return jnp.where(both, p * jnp.log1p(q / p) + q * jnp.log1p(p / q), 0) / (2 * jnp.log(2))


@jax.jit
def overlap_of_pairs(
    first: Float[Array, "pairs n"],
    second: Float[Array, "pairs n"],
    counts: Float[Array, "n columns"],
    strata: Bool[Array, "columns strata"],
) -> Float[Array, "pairs strata"]:
    """Returns the overlap, by stratum of columns, between pairs of distributions that are weighted sums of rows."""
    product = functools.partial(jnp.matmul, precision="highest")
    return product(overlap_terms(product(first, counts), product(second, counts)), strata.astype(counts.dtype))


def _as_counts(x: ArrayLike, y: ArrayLike) -> tuple[Array, Array]:
    first, second = checks.as_floats("x", x, counts=True), checks.as_floats("y", y, counts=True)
    if first.ndim != 1 or first.shape != second.shape:
        raise InputError(f"x has shape {first.shape} and y {second.shape}. Give each one count a category.")
    return jnp.asarray(first), jnp.asarray(second)


def chi2(x: ArrayLike, y: ArrayLike) -> Float[Array, ""]:
    """Returns Pearson's χ² of the table whose two rows are the counts `x` and `y`, with no continuity correction."""
    x, y = _as_counts(x, y)
    smaller = jnp.where(jnp.sum(x) <= jnp.sum(y), x, y)
    return jnp.sum(_chi2_terms(smaller, x + y, jnp.sum(smaller) / jnp.sum(x + y)))


def jensen_shannon(x: ArrayLike, y: ArrayLike) -> Float[Array, ""]:
    """Returns the Jensen–Shannon divergence in bits between two vectors of counts: 0 if alike, 1 if disjoint."""
    x, y = _as_counts(x, y)
    return jnp.clip(1 - jnp.sum(overlap_terms(x / jnp.sum(x), y / jnp.sum(y))), 0, 1)


@functools.partial(jax.jit, static_argnames="num_resamples")
def _test(key: PRNGKeyArray, x: Array, y: Array, groups: Array | None, num_resamples: int) -> PermutationResult:
    counts = jnp.concatenate([x, y])
    splits = permuted_splits(key, smaller_side(len(x), len(y)), groups, num_resamples=num_resamples)
    sizes = jnp.sum(counts, axis=1)
    shares = jnp.sum(jnp.where(splits, sizes, 0), axis=1) / jnp.sum(sizes)
    statistics = chi2_of_splits(splits, counts, jnp.sum(counts, axis=0), shares)
    return PermutationResult(statistics[0], pvalue(statistics, RESOLUTION), statistics[1:])


def chi2_test(
    key: PRNGKeyArray, x: ArrayLike, y: ArrayLike, *, num_resamples: int = 999, groups: checks.Groups | None = None
) -> PermutationResult:
    """Tests whether two samples have the same mix of categories, by permuting their rows under `chi2`.

    The textbook test takes every count to be independent. Here the counts in a row, such as the words of a document,
    may depend on each other.

    Args:
        key: Chooses the permutations.
        x: One sample's counts, `[n, categories]`.
        y: The other's, `[m, categories]`.
        num_resamples: The smallest p-value is `1 / (1 + num_resamples)`. Static under `jit`.
        groups: As in `mmd_test`.
    """
    x, y = checks.as_samples(x, y, counts=True)
    checks.check_resampling(key, num_resamples)
    return _test(key, x, y, checks.as_groups(groups, len(x), len(y)), num_resamples)
