"""Turns a step's sentences into packed rows. Every host makes the whole batch, and keeps its devices' rows."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import jax
import numpy as np
from jaxtyping import Float

from jaxshift.models import devices
from jaxshift.models.config import BertConfig
from jaxshift.training.examples import IGNORED, Example
from jaxshift.training.options import TrainOptions
from jaxshift.training.order import Epochs, Shuffled
from jaxshift.training.shapes import Shapes

_SAMPLED_SENTENCES = 16_384
_FEWEST_SAMPLES = 16
# Unrolling this many layers doubles the time that a step takes to compile.
_LAYERS_PER_COMPILATION = 12


class Batch(NamedTuple):
    """One step's data.

    Attributes:
        arrays: Each has the axes `microbatch`, then rows that divide among the devices, then any others.
        shares: Each microbatch's weight in the step's loss; they sum to 1.
        num_tokens: The real subwords in it.
    """

    arrays: dict[str, np.ndarray]
    shares: Float[np.ndarray, " microbatches"]
    num_tokens: int


class Feed(Protocol):
    """The batches of one stage, by step."""

    epochs: Epochs

    def batch(self, step: int) -> Batch: ...


def into_microbatches(arrays: dict[str, np.ndarray], count: int) -> dict[str, np.ndarray]:
    """Deals the rows out in turn, since the first hold the longest sentences and the last may be empty."""
    return {name: array.reshape(-1, count, *array.shape[1:]).swapaxes(0, 1) for name, array in arrays.items()}


class PackedFeed:
    """Batches of `ids`, `segments` and `labels`.

    Attributes:
        repays_unrolling: Whether the run is long enough to be worth compiling each layer on its own.
    """

    def __init__(
        self,
        examples: Sequence[Example],
        config: BertConfig,
        options: TrainOptions,
        *,
        companions: Sequence[Example] = (),
        edit: Callable[[Example, int], Example] | None = None,
    ) -> None:
        """Plans the run.

        Args:
            examples: An epoch is one pass over these.
            config: The model's, by which padding is weighed against compiling.
            options: The run's.
            companions: Each batch takes as many of these too, going round as often as need be.
            edit: Changes the ids and labels of a batch's windows, given its step.
        """
        self.epochs = Epochs(len(examples), batch_size=options.batch_size, epochs=options.epochs)
        pools = [pool for pool in (examples, companions) if pool]
        self._pools = [(pool, Shuffled(len(pool), options.seed, number)) for number, pool in enumerate(pools)]
        self._num_microbatches, self._edit = options.num_microbatches, edit
        num_samples = min(self.epochs.num_steps, max(_FEWEST_SAMPLES, _SAMPLED_SENTENCES // options.batch_size))
        samples = [[len(ids) for ids, _ in self._stretches(step)] for step in range(num_samples)]
        flops_per_slot = 72 * config.num_layers * config.hidden_size**2 / jax.device_count()
        slots_per_compilation = devices.flops_per_compilation() / flops_per_slot * num_samples / self.epochs.num_steps
        self.shapes = Shapes(
            samples,
            longest=max(len(ids) for pool in pools for example in pool for ids, _ in example),
            row_multiple=jax.device_count() * options.num_microbatches,
            hidden_size=config.hidden_size,
            slots_per_compilation=slots_per_compilation,
        )
        more_compilations = len(self.shapes.chosen) * config.num_layers / _LAYERS_PER_COMPILATION
        saved_slots = devices.gain_of_unrolling() * sum(map(sum, samples))
        self.repays_unrolling = saved_slots > more_compilations * slots_per_compilation

    def _stretches(self, step: int) -> Example:
        places = self.epochs.places(step)
        return tuple(stretch for pool, order in self._pools for index in order.take(places) for stretch in pool[index])

    def batch(self, step: int) -> Batch:
        stretches = self._edit(self._stretches(step), step) if self._edit else self._stretches(step)
        (num_rows, width), rows = self.shapes.fit([len(ids) for ids, _ in stretches])
        ids, segments, labels = np.zeros((3, num_rows, width), np.int32)
        labels[:] = IGNORED
        for row, members in enumerate(rows):
            start = 0
            for segment, index in enumerate(members, 1):
                filled = np.s_[row, start : (start := start + len(stretches[index].ids))]
                (ids[filled], labels[filled]), segments[filled] = stretches[index], segment
        arrays = into_microbatches({"ids": ids, "segments": segments, "labels": labels}, self._num_microbatches)
        counts = (arrays["labels"] >= 0).sum((1, 2))
        return Batch(arrays, (counts / max(counts.sum(), 1)).astype(np.float32), int(np.count_nonzero(segments)))
