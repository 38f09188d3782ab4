"""Chooses the few array shapes that a run's batches are packed into.

A batch has a fixed number of sentences, so its subwords vary. One shape for all would be mostly padding, and a shape
for each would be mostly compiling. The order of the data is known beforehand, so the two costs can be weighed.
"""

import bisect
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

MOST_SHAPES = 6
_WIDTHS = (32, 48, 64, 80, 96, 128, 160, 192, 256, 320, 384, 512)
# In a row this many times the hidden size wide, attention takes as long as the rest. Arithmetic alone would give 6.
_ATTENTION_PARITY = 1.5


class Shape(NamedTuple):
    num_rows: int
    width: int


def fill_rows(lengths: Sequence[int], width: int) -> list[list[int]]:
    """Returns the indices in each row, filling one row after another with the longest that still fits."""
    waiting = sorted(range(len(lengths)), key=lengths.__getitem__)
    rows = []
    while waiting:
        row, room = [], width
        while (place := bisect.bisect_right(waiting, room, key=lengths.__getitem__)) > 0:
            row.append(waiting.pop(place - 1))
            room -= lengths[row[-1]]
        rows.append(row)
    return rows


class Shapes:
    """At most `MOST_SHAPES` shapes for batches like the samples, and doublings of the largest for any others."""

    def __init__(
        self,
        samples: Sequence[Sequence[int]],
        *,
        longest: int,
        row_multiple: int,
        hidden_size: int,
        slots_per_compilation: float,
    ) -> None:
        """Adds shapes one by one, for as long as the next saves more than it costs.

        Args:
            samples: The lengths in each of some batches.
            longest: The longest in any batch.
            row_multiple: What the number of rows must divide by.
            hidden_size: The model's.
            slots_per_compilation: The cost of one more shape, in subwords of the samples.
        """
        self._row_multiple, self._hidden_size = row_multiple, hidden_size
        widest = next((width for width in _WIDTHS if width >= longest), longest)
        widths = sorted({width for width in (*_WIDTHS, widest) if width <= max(widest, 64)})
        needs = {width: np.array([self._rows_needed(lengths, width) for lengths in samples]) for width in widths}
        costs = {
            shape: np.where(needs[width] <= shape.num_rows, self._cost(shape), np.inf)
            for width in widths
            for shape in (Shape(int(rows), width) for rows in np.unique(needs[width]) if rows < math.inf)
        }
        self._largest = min((Shape(int(needs[w].max()), w) for w in widths if w >= widest), key=self._cost)
        self.chosen, paid = [self._largest], costs[self._largest]
        while len(self.chosen) < MOST_SHAPES:
            best = min(costs, key=lambda shape: np.minimum(paid, costs[shape]).sum())
            if (paid - np.minimum(paid, costs[best])).sum() <= slots_per_compilation:
                break
            self.chosen.append(best)
            paid = np.minimum(paid, costs[best])
        self.chosen.sort(key=self._cost)

    def _cost(self, shape: Shape) -> float:
        return shape.num_rows * shape.width * (1 + shape.width / (_ATTENTION_PARITY * self._hidden_size))

    def _rows_needed(self, lengths: Sequence[int], width: int) -> float:
        if max(lengths) > width:
            return math.inf
        return math.ceil(len(fill_rows(lengths, width)) / self._row_multiple) * self._row_multiple

    def fit(self, lengths: Sequence[int]) -> tuple[Shape, list[list[int]]]:
        """Returns the cheapest shape that holds a batch, and the indices in each of the rows that it needs."""
        for shape in self.chosen:
            may_fit = max(lengths) <= shape.width and sum(lengths) <= shape.num_rows * shape.width
            if may_fit and len(rows := fill_rows(lengths, shape.width)) <= shape.num_rows:
                return shape, rows
        rows = fill_rows(lengths, self._largest.width)
        doublings = math.ceil(math.log2(len(rows) / self._largest.num_rows))
        return Shape(self._largest.num_rows << doublings, self._largest.width), rows
