"""Packs sentences into full rows of a few fixed shapes, so that little is padded and little is compiled."""

import bisect
import collections
import dataclasses
from collections.abc import Iterator, Sequence

import numpy as np
from jaxtyping import Int

# Attention costs the square of a row's width, so rows are as narrow as their longest sentence allows.
_NARROWEST_ROW = 64
_SUBWORDS_PER_SLOT = 4


@dataclasses.dataclass(frozen=True)
class PackedBatch:
    """Rows of sentences laid end to end.

    Attributes:
        ids: Subword ids.
        segments: Each subword's sentence within its row, from 1; 0 for padding.
        sentences: The input index of each row's first, second, ... sentence; -1 where it has no more.
    """

    ids: Int[np.ndarray, "batch seq"]
    segments: Int[np.ndarray, "batch seq"]
    sentences: Int[np.ndarray, "batch slots"]


def num_slots(width: int) -> int:
    """Returns the most sentences that share a row."""
    return width // _SUBWORDS_PER_SLOT


def pack(sequences: Sequence[Sequence[int]], *, subwords_per_device: int, num_devices: int) -> Iterator[PackedBatch]:
    """Yields batches, widest first, filling each row with the longest waiting sentence that still fits.

    Widths are powers of two, and each width has one number of rows, a multiple of `num_devices`.
    """
    waiting = collections.defaultdict(list)
    for index, sequence in enumerate(sequences):
        waiting[len(sequence)].append(index)
    lengths = sorted(waiting)
    while lengths:
        width = max(_NARROWEST_ROW, 1 << (lengths[-1] - 1).bit_length())
        num_rows = max(1, subwords_per_device // width) * num_devices
        ids, segments = np.zeros((2, num_rows, width), np.int32)
        sentences = np.full((num_rows, num_slots(width)), -1, np.int32)
        for row in range(num_rows):
            used = 0
            for slot in range(num_slots(width)):
                if (place := bisect.bisect_right(lengths, width - used) - 1) < 0:
                    break
                length = lengths[place]
                index = waiting[length].pop()
                if not waiting[length]:
                    del lengths[place]
                ids[row, used : used + length] = sequences[index]
                segments[row, used : used + length] = slot + 1
                sentences[row, slot] = index
                used += length
        yield PackedBatch(ids, segments, sentences)
