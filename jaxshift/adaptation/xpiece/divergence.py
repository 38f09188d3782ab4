"""How far the source's (subword, type) pairs lie from the target's, as KL(target ‖ source) in nats."""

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
    # Each subword of each cut, with its cell; the default cuts, whose counts are taken away, have the slot -1.
    places = []
    for index, (row, _) in enumerate(counted):
        chances[index, : len(row.cuts)] = row.probabilities
        for slot, cut in enumerate([row.default, *row.cuts], -1):
            places += [(index, slot, pieces.ids[piece], row.type_number) for piece in cut]
    indices, slots, subwords, types = np.array(places, np.int64).reshape(-1, 4).T
    counts = np.array([count for _, count in counted], np.int64)
    for _ in range(NUM_DRAWS):
        draws = random.multinomial(counts, chances / chances.sum(1, keepdims=True))
        pairs = source.subwords.copy()
        np.add.at(pairs, (subwords, types), np.where(slots < 0, -counts[indices], draws[indices, slots]))
        yield pairs
