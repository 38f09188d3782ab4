"""Which sentences each step takes. It depends on the seed and the step alone, so a run can resume anywhere."""

import math

import numpy as np


class Shuffled:
    """The numbers below `size`, over and over, in a new order each time round."""

    def __init__(self, size: int, *seeds: int) -> None:
        self._size, self._seeds = size, seeds
        self._round, self._order = -1, np.arange(0)

    def take(self, places: range) -> list[int]:
        taken = []
        for number, offset in (divmod(place, self._size) for place in places):
            if number != self._round:
                # NumPy promises that this generator's stream will never change, and so a resumed run's order.
                self._round, self._order = number, np.random.RandomState([*self._seeds, number]).permutation(self._size)
            taken.append(int(self._order[offset]))
        return taken


class Epochs:
    """Cuts passes over `size` sentences into batches; the last of each pass may be smaller."""

    def __init__(self, size: int, *, batch_size: int, epochs: float) -> None:
        self._size, self._batch_size = size, batch_size
        self.steps_per_epoch = math.ceil(size / batch_size)
        self.num_steps = max(1, math.ceil(round(epochs * self.steps_per_epoch, 6)))

    def places(self, step: int) -> range:
        """Returns the step's places in a `Shuffled` of the same size."""
        epoch, batch = divmod(step, self.steps_per_epoch)
        start = epoch * self._size + batch * self._batch_size
        return range(start, min(start + self._batch_size, (epoch + 1) * self._size))
