"""Chooses the sentences that the tests count, so that copies and near-copies are not taken for independent evidence.

A group of copies counts once, at a copy drawn from both sides together. That holds the false alarms whether copies come
in bursts or by chance. Two kinds count in full: stock sentences, whose rates the sides can be compared by, and floods.
"""

import collections
import dataclasses

import numpy as np
import scipy.special
from jaxtyping import Bool, Float, Int

from jaxshift.shift.comparison import Repeats
from jaxshift.shift.features import CorpusFeatures

# A burst is over this many times as frequent on one side, by more than chance at this level.
_BURST_RATIO, _BURST_LEVEL = 10, 0.01
# The copies that a stock sentence would have on the smaller side. With fewer, it is often missing there by chance.
_MIN_EXPECTED = 5
# If the larger side has this much of the smaller, the text is formulaic, and all its sentences are stock ones.
_FORMULAIC = 0.8
_MIN_FLOOD_COPIES = 10
# A flood is a tenth of its side and three times the other side's largest burst; or a quarter; or half, among ten.
_FLOOD_SHARE, _FLOOD_RATIO, _SURE_FLOOD_SHARE = 0.1, 3, 0.25
_JOINT_FLOOD_SHARE, _MAX_JOINT_FLOODS = 0.5, 10


class _Groups:
    """The pooled sentences or documents of two sides, grouped by a key.

    Attributes:
        group: Each item's group.
        counts: How many items of each group either side has.
    """

    def __init__(self, keys: Int[np.ndarray, " items"], side: Int[np.ndarray, " items"]) -> None:
        distinct, self.group = np.unique(keys, return_inverse=True)
        self.side = side
        self.counts = np.stack([np.bincount(self.group[side == own], minlength=len(distinct)) for own in (0, 1)])
        self.sizes = np.maximum(self.counts.sum(axis=1, keepdims=True), 1)

    def bursts(self) -> Bool[np.ndarray, "2 groups"]:
        rates = self.counts / self.sizes
        found = (self.counts > 1) & (rates > _BURST_RATIO * rates[::-1])
        sides, groups = np.nonzero(found)
        shares = self.sizes[sides, 0] / self.sizes.sum()
        found[found] = scipy.special.bdtrc(self.counts[found] - 1, self.counts.sum(0)[groups], shares) < _BURST_LEVEL
        return found

    def floods(self, documents: Int[np.ndarray, " items"]) -> Bool[np.ndarray, " items"]:
        """Returns the sentences in bursts so large that they change what their side is."""
        copies = np.where(self.bursts() & (self.counts >= _MIN_FLOOD_COPIES), self.counts, 0)
        # A template may have several sentences, so each is weighed with all the bursts in the documents that hold it.
        in_burst = copies[self.side, self.group] > 0
        sides, groups, holders = np.unique(np.stack([self.side, self.group, documents])[:, in_burst], axis=1)
        spread, weights = np.zeros_like(copies), np.zeros_like(copies)
        np.add.at(spread, (sides, groups), 1)
        np.add.at(weights, (sides, groups), np.bincount(documents[in_burst])[holders])
        shares = np.maximum(copies, np.where(spread >= _MIN_FLOOD_COPIES, weights, 0)) / self.sizes

        stands_out = copies >= _FLOOD_RATIO * copies.max(axis=1, keepdims=True)[::-1]
        found = shares >= np.where(stands_out, _FLOOD_SHARE, _SURE_FLOOD_SHARE)
        largest = np.sort(copies)[:, -_MAX_JOINT_FLOODS:]
        is_swamped = largest.sum(axis=1, keepdims=True) >= _JOINT_FLOOD_SHARE * self.sizes
        found |= is_swamped & (copies >= np.maximum(largest[:, :1], 1))
        return found[self.side, self.group]

    def counted(self, priority: Float[np.ndarray, " items"]) -> Bool[np.ndarray, " items"]:
        """Returns all the items of stock groups, and of each other group, the first with the lowest `priority`."""
        smaller = self.sizes.argmin()
        is_formulaic = self.counts[smaller, self.counts[1 - smaller] > 0].sum() >= _FORMULAIC * self.sizes.min()
        is_frequent = self.counts.sum(axis=0) * self.sizes.min() >= _MIN_EXPECTED * self.sizes.sum()
        found = ((is_frequent | is_formulaic) & ~self.bursts().any(axis=0))[self.group]
        order = np.argsort(priority, kind="stable")
        found[order[np.unique(self.group[order], return_index=True)[1]]] = True
        return found


def _document_keys(keys: Int[np.ndarray, " sentences"], documents: Int[np.ndarray, " sentences"]) -> np.ndarray:
    """Returns a key for each document, which those with the same sentences share."""
    sums = np.zeros(documents.max() + 1, np.int64)
    np.add.at(sums, documents, keys)
    return sums


def _spread_out(is_flood: Bool[np.ndarray, " sentences"], rng: np.random.Generator) -> Int[np.ndarray, " sentences"]:
    """Returns an order with the flood at random places. In one run, blocks would take it for a single document."""
    order = np.empty(len(is_flood), int)
    places = rng.permutation(is_flood)
    order[places], order[~places] = np.flatnonzero(is_flood), np.flatnonzero(~is_flood)
    return order


@dataclasses.dataclass(frozen=True)
class Deduplicated:
    """One side's sentences that count, how much of the side is repeated, and its most repeated sentences."""

    features: CorpusFeatures
    repeats: Repeats
    most_repeated: list[str]


def _deduplicated(
    side: CorpusFeatures, counted: np.ndarray, is_flood: np.ndarray, rng: np.random.Generator
) -> Deduplicated:
    rows = np.flatnonzero(counted)
    if side.documents is None and is_flood.any():
        rows = rows[_spread_out(is_flood[rows], rng)]
    _, first, sizes = np.unique(side.template_keys, return_index=True, return_counts=True)
    repeated = collections.Counter(dict(sorted(zip(first[sizes > 1].tolist(), sizes[sizes > 1].tolist(), strict=True))))
    repeats = Repeats(
        copies=1 - len(np.unique(side.keys)) / len(side),
        near_copies=1 - len(sizes) / len(side),
        largest_group=int(sizes.max()),
        flood=float(is_flood.mean()),
        num_counted=len(rows),
    )
    return Deduplicated(side.select(rows), repeats, [" ".join(side.tokens[row]) for row, _ in repeated.most_common(5)])


def deduplicate(source: CorpusFeatures, target: CorpusFeatures, *, seed: int) -> tuple[Deduplicated, Deduplicated]:
    """Counts exact copies of documents once, and then near-copies of sentences."""
    rng, side = np.random.default_rng(seed), np.repeat([0, 1], [len(source), len(target)])
    keys = np.concatenate([source.keys, target.keys])
    template_keys = np.concatenate([source.template_keys, target.template_keys])
    documents = np.arange(len(side))
    if source.documents is not None and target.documents is not None:
        documents = np.concatenate([source.documents, target.documents + source.documents.max() + 1])
    has_documents, first_rows = documents.max() + 1 < len(side), np.unique(documents, return_index=True)[1]
    # A document's sentences share their draw, so that those which count stay together.
    draws = rng.random(len(first_rows))

    def counted(groups: _Groups, draws: np.ndarray) -> np.ndarray:
        # Without ids, only taking the first of a side's own copies keeps a repeated passage together.
        return groups.counted(np.where(has_documents | groups.counts[:, groups.group].all(axis=0), draws, 0))

    is_flood = _Groups(keys, side).floods(documents) | _Groups(template_keys, side).floods(documents)
    kept = counted(_Groups(_document_keys(keys, documents), side[first_rows]), draws)[documents]
    kept[kept] = counted(_Groups(template_keys[kept], side[kept]), rng.random(len(first_rows))[documents[kept]])
    kept |= is_flood
    rows = np.split(kept, [len(source)])
    if not all(own.leaves_enough(counted) for own, counted in zip((source, target), rows, strict=True)):
        rows = [np.ones_like(own) for own in rows]
    floods = np.split(is_flood, [len(source)])
    return _deduplicated(source, rows[0], floods[0], rng), _deduplicated(target, rows[1], floods[1], rng)
