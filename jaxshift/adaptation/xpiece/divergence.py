"""How far the source's (subword, type) pairs lie from the target's, as KL(target ‖ source) in nats."""

import collections
from collections.abc import Iterator

import numpy as np
from jaxtyping import Int

from jaxshift.adaptation.xpiece.counts import Counts
from jaxshift.adaptation.xpiece.table import Table
from jaxshift.adaptation.xpiece.word_pieces import WordPieces

NUM_DRAWS = 10
_SMOOTHING = 0.5
Pairs = Int[np.ndarray, "vocab types"]


def _kl(weights: np.ndarray, target: np.ndarray, source: np.ndarray) -> float:
    seen = weights > 0
    return float(np.sum(weights[seen] * np.log(target[seen] / source[seen])))


def divergences(source: Pairs, target: Pairs) -> dict[str, float]:
    """Returns the KL of all pairs ("joint"), of those within entities, and of a type given its subword.

    Every source cell is smoothed, and no target cell.
    """

    def shares(counts: np.ndarray, axis: int | None = None) -> np.ndarray:
        return counts / np.maximum(counts.sum(axis, keepdims=True), 1e-300)

    smoothed = source + _SMOOTHING
    return {
        "joint": _kl(shares(target), shares(target), shares(smoothed)),
        "entity": _kl(shares(target[:, 1:]), shares(target[:, 1:]), shares(smoothed[:, 1:])),
        "conditional": _kl(shares(target), shares(target, 1), shares(smoothed, 1)),
    }


def drawn_pairs(source: Counts, table: Table, pieces: WordPieces, *, seed: int) -> Iterator[Pairs]:
    """Yields the source's counts after each of several re-cuttings, without going through its text."""
    random = np.random.default_rng([seed, 4])
    counted = table.counted(source.units)
    chances = np.zeros((len(counted), max((len(row.cuts) for row, _ in counted), default=1)))
    # What one occurrence adds to or takes from each cell, if it draws this cut.
    effects = []
    for index, (row, _) in enumerate(counted):
        chances[index, : len(row.cuts)] = np.divide(row.probabilities, sum(row.probabilities))
        for slot, cut in enumerate(row.cuts):
            change = collections.Counter(cut)
            change.subtract(row.default)
            effects += [(index, slot, pieces.ids[piece], row.type_number, amount) for piece, amount in change.items()]
    indices, slots, subwords, types, amounts = np.array(effects, np.int64).reshape(-1, 5).T
    for _ in range(NUM_DRAWS):
        draws = random.multinomial(np.array([count for _, count in counted], np.int64), chances)
        pairs = source.subwords.copy()
        np.add.at(pairs, (subwords, types), amounts * draws[indices, slots])
        yield pairs
