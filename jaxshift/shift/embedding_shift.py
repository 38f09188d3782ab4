"""The MMD test, distance and witness on the embedded samples of two corpora."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Bool, Float

from jaxshift.shift.deals import deal
from jaxshift.shift.side import Side
from jaxshift.shift.units import Units
from jaxshift.stats import gaussian_kernel, mmd
from jaxshift.stats.jackknife import margin_of_error
from jaxshift.stats.resampling import pvalue

_JACKKNIFE_GROUPS = 20


def _mmd2_across_groups(sums: np.ndarray, pairs: np.ndarray, source: np.ndarray, target: np.ndarray) -> float:
    """Returns MMD² from the kernel's sums and the numbers of pairs, between those groups that are in a side."""
    with np.errstate(invalid="ignore", divide="ignore"):
        within_source, within_target, across = (
            (first @ sums @ second) / (first @ pairs @ second)
            for first, second in ((source, source), (target, target), (source, target))
        )
    return float(within_source + within_target - 2 * across)


class EmbeddedPair:
    """Two samples' vectors, pooled, and padded to whole tiles so that few shapes are compiled."""

    def __init__(self, source: Side, target: Side) -> None:
        self._sides = source, target
        self._lengths = len(source.sample), len(target.sample)
        points = np.concatenate([source.vectors, target.vectors])
        # As in `gaussian_kernel.centred`, but on the host, where a new shape costs nothing.
        points -= points[0].copy()
        points -= points.mean(axis=0)
        self._bandwidth = gaussian_kernel.median_bandwidth(points[gaussian_kernel.median_subsample(len(points))])
        self._padding = -len(points) % gaussian_kernel.tile_size()
        self._points = jnp.asarray(np.pad(points, ((0, self._padding), (0, 0))))
        self._is_side = self._padded(np.repeat(np.eye(2, dtype=bool), self._lengths, axis=1))

    def _padded(self, subsets: Bool[np.ndarray, "subsets points"]) -> Bool[np.ndarray, "subsets padded"]:
        return np.pad(subsets, ((0, 0), (0, self._padding)))

    def _mmd2(self, splits: Bool[np.ndarray, "splits padded"], bandwidth: jnp.ndarray) -> np.ndarray:
        within, to_sides = gaussian_kernel.kernel_sums(self._points, bandwidth, splits, self._is_side.T)
        row_sums = np.asarray(to_sides).sum(axis=1) * self._is_side.any(axis=0)
        return np.asarray(mmd.mmd2_of_splits(splits, within, row_sums, sum(self._lengths)))

    def _sums_to(self, sets: Bool[np.ndarray, "sets padded"]) -> Float[np.ndarray, "padded sets"]:
        return np.asarray(gaussian_kernel.kernel_sums(self._points, self._bandwidth, sets[:1], sets.T)[1], np.float64)

    def test(self, units: Units, *, num_resamples: int, seed: int) -> tuple[float, float, float]:
        """Returns MMD², its p-value, and the smallest p-value possible.

        Units that happen to have no sampled sentence are dealt too. Without them, a thinly sampled corpus would seem
        to vary less from document to document than a fully embedded one.
        """
        source, target = self._sides
        deals = deal(units.restricted(source.sample_pool, target.sample_pool), num_resamples=num_resamples, seed=seed)
        columns = [
            dealt[np.cumsum(side.sample_pool)[side.sample] - 1]
            for side, dealt in ((source, deals.source), (target, deals.target))
        ]
        statistics = self._mmd2(self._padded(deals.splits[:, np.concatenate(columns)]), self._bandwidth)
        smallest = max(deals.smallest_pvalue, 1 / np.isfinite(statistics).sum())
        return float(statistics[0]), float(pvalue(statistics, mmd.RESOLUTION)), float(smallest)

    def paper_statistic(self) -> float:
        """Returns MMD² under Li & Groth's kernel, which divides the squared distance by the median plain one."""
        smaller_side = self._is_side[[int(np.argmin(self._lengths))]]
        return float(self._mmd2(smaller_side, jnp.sqrt(self._bandwidth))[0])

    def distance_and_margin(self, units: Units, *, level: float) -> tuple[float, float]:
        """Returns MMD² without the pairs inside a unit, which are alike for no reason of shift, and its margin."""
        sampled = units.restricted(*(side.sample for side in self._sides))
        groups = [side if side.any() else np.arange(len(side)) for side in (sampled.source, sampled.target)]
        group = np.concatenate([groups[0] % _JACKKNIFE_GROUPS, groups[1] % _JACKKNIFE_GROUPS + _JACKKNIFE_GROUPS])
        members = self._padded(group == np.arange(2 * _JACKKNIFE_GROUPS)[:, None])
        sizes, apart = members.sum(axis=1), 1 - np.eye(len(members))
        sums, pairs = members @ self._sums_to(members) * apart, np.outer(sizes, sizes) * apart
        source, target = np.repeat(np.eye(2), _JACKKNIFE_GROUPS, axis=1)
        without = np.array([_mmd2_across_groups(sums, pairs, source * kept, target * kept) for kept in apart])
        without_source, without_target = np.split(np.where(sizes > 0, without, np.nan), 2)
        margin = margin_of_error(without_source, without_target, level=level)
        return _mmd2_across_groups(sums, pairs, source, target), margin

    def witness(self) -> Float[np.ndarray, " target_sampled"]:
        """Returns each target sentence's mean kernel to the source minus that to the rest of the target."""
        num_source, num_target = self._lengths
        to_source, to_target = self._sums_to(self._is_side)[num_source : num_source + num_target].T
        return to_source / num_source - to_target / (num_target - 1)
