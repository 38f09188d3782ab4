"""Shift in sentence embeddings: an MMD permutation test (Gretton et al., 2012), a distance, and a witness."""

import dataclasses

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from jaxshift.shift.features import CorpusFeatures
from jaxshift.shift.options import LEVEL
from jaxshift.shift.resampling import MIN_DOCUMENTS, Units, draw_splits
from jaxshift.stats import gaussian_kernel, mmd
from jaxshift.stats.jackknife import margin_of_error
from jaxshift.stats.resampling import pvalue

_JACKKNIFE_GROUPS = 20


@dataclasses.dataclass(frozen=True)
class _GroupSums:
    """The kernel's sum, and the number of pairs of distinct sentences, between every two groups of sentences."""

    kernel: Float[np.ndarray, "groups groups"]
    pairs: Float[np.ndarray, "groups groups"]

    def across_groups(self) -> "_GroupSums":
        """Returns the sums without the pairs inside a group, which are alike for no reason of shift."""
        apart = 1 - np.eye(len(self.pairs))
        return _GroupSums(self.kernel * apart, self.pairs * apart)

    def mmd2(
        self, x: Bool[np.ndarray, "rows groups"], y: Bool[np.ndarray, "rows groups"]
    ) -> Float[np.ndarray, " rows"]:
        """Returns the MMD² between each row's two sets of groups; NaN where a set has no pairs."""

        def mean(first: np.ndarray, second: np.ndarray) -> np.ndarray:
            total, count = (np.sum(first @ sums * second, axis=1) for sums in (self.kernel, self.pairs))
            return total / np.where(count > 0, count, np.nan)

        return mean(x, x) + mean(y, y) - 2 * mean(x, y)


class EmbeddedPair:
    """The embedded samples of two corpora, pooled, and padded to whole tiles so that few shapes are compiled."""

    def __init__(self, source: CorpusFeatures, target: CorpusFeatures) -> None:
        self._sides = source, target
        self._lengths = len(source.sample), len(target.sample)
        points = gaussian_kernel.centred(np.concatenate([source.vectors, target.vectors]))
        self._bandwidth = gaussian_kernel.median_bandwidth(points[gaussian_kernel.median_subsample(len(points))])
        self._padding = -len(points) % gaussian_kernel.tile_size()
        self._points = jnp.asarray(np.pad(points, ((0, self._padding), (0, 0))))
        self._side = np.repeat([0, 1], self._lengths)

    def _sums_to(
        self, group: Int[np.ndarray, " points"], size: int, bandwidth: Array
    ) -> Float[np.ndarray, "points groups"]:
        """Returns each point's summed kernel to each of `size` groups, given the group of every point."""
        members = np.pad(group, (0, self._padding), constant_values=-1)[:, None] == np.arange(size)
        _, to_groups = gaussian_kernel.kernel_sums(self._points, bandwidth, members.T[:1], members)
        return np.asarray(to_groups, np.float64)[: len(group)]

    def _group_sums(self, group: Int[np.ndarray, " points"], size: int, bandwidth: Array) -> _GroupSums:
        kernel, counts = np.zeros((size, size)), np.bincount(group, minlength=size).astype(float)
        np.add.at(kernel, group, self._sums_to(group, size, bandwidth))
        return _GroupSums(kernel, np.outer(counts, counts) - np.diag(counts))

    def test(self, units: Units, *, num_resamples: int, seed: int) -> tuple[float, float, float]:
        """Returns MMD², its p-value, and the smallest p-value possible.

        Units that happen to have no sampled sentence are permuted too. Without them, a thinly sampled corpus would seem
        to vary less from document to document than a fully embedded one.
        """
        source, target = self._sides
        splits = draw_splits(
            units.restricted(source.sample_pool, target.sample_pool), num_resamples=num_resamples, seed=seed
        )
        columns = [
            column_of[np.cumsum(side.sample_pool)[side.sample] - 1]
            for side, column_of in ((source, splits.source), (target, splits.target))
        ]
        sums = self._group_sums(np.concatenate(columns), splits.membership.shape[1], self._bandwidth)
        [statistic] = sums.mmd2(splits.membership[:1], ~splits.membership[:1])
        # One long, repetitive document would otherwise swamp a real shift. Plain blocks are not treated so, since a
        # document that straddles two of them would then count as shift.
        holds_documents = units.scheme == "documents" or units.are_joined
        if holds_documents and min(len(set(side)) for side in columns) >= MIN_DOCUMENTS:
            sums = sums.across_groups()
        statistics = sums.mmd2(splits.membership, ~splits.membership)
        smallest = max(splits.smallest_pvalue, 1 / np.isfinite(statistics).sum())
        return float(statistic), float(pvalue(statistics, mmd.RESOLUTION)), float(smallest)

    def paper_statistic(self) -> float:
        """Returns MMD² under Li & Groth's kernel, which divides the squared distance by the median plain one."""
        source, target = np.eye(2, dtype=bool)[:, None]
        return float(self._group_sums(self._side, 2, jnp.sqrt(self._bandwidth)).mmd2(source, target)[0])

    def distance_and_margin(self, units: Units) -> tuple[float, float]:
        """Returns MMD² without the pairs inside a unit, and half the width of its interval."""
        sampled = units.restricted(*(side.sample for side in self._sides))
        unit = np.concatenate(
            [side if side.any() else np.arange(len(side)) for side in (sampled.source, sampled.target)]
        )
        group, groups = self._side * _JACKKNIFE_GROUPS + unit % _JACKKNIFE_GROUPS, np.arange(2 * _JACKKNIFE_GROUPS)
        sums = self._group_sums(group, len(groups), self._bandwidth).across_groups()
        kept, in_source = groups != np.arange(-1, len(groups))[:, None], groups < _JACKKNIFE_GROUPS
        distances = sums.mmd2(kept & in_source, kept & ~in_source)
        without_source, without_target = np.split(np.where(np.isin(groups, group), distances[1:], np.nan), 2)
        return float(distances[0]), margin_of_error(without_source, without_target, level=LEVEL)

    def witness(self) -> Float[np.ndarray, " target_sampled"]:
        """Returns each target sentence's mean kernel to the source minus that to the rest of the target."""
        num_source, num_target = self._lengths
        to_source, to_target = self._sums_to(self._side, 2, self._bandwidth)[num_source:].T
        return to_source / num_source - to_target / (num_target - 1)
