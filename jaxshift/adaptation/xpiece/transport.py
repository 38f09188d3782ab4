"""X-Piece's transport problem: from units of each type to the subwords that could spell them."""

import dataclasses
from collections.abc import Sequence
from typing import Self

import numpy as np
from jaxtyping import Float, Int

from jaxshift.adaptation.xpiece.counts import Counts

_UNSEEN = 1e-9


def subword_costs(source: Counts, target: Counts, objective: str) -> Float[np.ndarray, "vocab types"]:
    """Returns the cost in bits of giving each subword to each type."""
    seen = target.subwords.astype(np.float64)
    if objective == "joint":
        return -np.log2(np.maximum(seen, _UNSEEN) / max(seen.sum(), 1))
    bits = -np.log2(np.maximum(seen, _UNSEEN) / np.maximum(seen.sum(1, keepdims=True), 1))
    return np.where(seen > 0, bits / np.maximum(source.subwords.sum(1, keepdims=True), 1), bits)


@dataclasses.dataclass(frozen=True)
class Problem:
    """Mass may move only along the edges, from a row (a unit and type) to a column (a subword of its candidates).

    All types share the columns. Were they split by type, each column's potential would absorb its cost, and the target
    would make no difference.

    Attributes:
        rows: Each edge's row, in increasing order.
        columns: Each edge's column.
        cost: Each edge's cost.
        a: Each row's mass.
        b: Each column's mass.
        subwords: Each column's subword id.
    """

    rows: Int[np.ndarray, " edges"]
    columns: Int[np.ndarray, " edges"]
    cost: Float[np.ndarray, " edges"]
    a: Float[np.ndarray, " rows"]
    b: Float[np.ndarray, " columns"]
    subwords: Int[np.ndarray, " columns"]

    @classmethod
    def of(
        cls, source: Counts, candidates: Sequence[Sequence[Sequence[int]]], costs: Float[np.ndarray, "vocab types"]
    ) -> Self:
        """Returns the problem with a row for each of `source.units`, given its candidates' subword ids."""
        reachable = [sorted({piece for cut in cuts for piece in cut}) for cuts in candidates]
        rows = np.repeat(np.arange(len(reachable)), [len(pieces) for pieces in reachable])
        subwords, columns = np.unique([piece for pieces in reachable for piece in pieces], return_inverse=True)
        types = np.array([number for _, number in source.units])
        mass = np.array(list(source.units.values()), np.float64)[rows]
        cost = costs[subwords[columns], types[rows]]
        return cls(rows, columns, cost, np.bincount(rows, mass), np.bincount(columns, mass), subwords)
