"""Lays subwords out for a network.

A long text becomes overlapping windows, which end where its sentences do if they can, so that no word is lost.
Sequences are then packed into full rows of a few fixed shapes, so that little is padded and little is compiled.
"""

import bisect
import collections
import dataclasses
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Int

# Attention costs the square of a row's width, so rows are as narrow as their longest sentence allows.
_NARROWEST_ROW = 64
_SUBWORDS_PER_SLOT = 4


class Window(NamedTuple):
    """The part of a sentence that the model sees at once.

    Attributes:
        ids: Its subwords, special ones included.
        places: Where in `ids` each word starts that this window tags. Its other words are only context.
    """

    ids: list[int]
    places: list[int]


def _word_ranges(starts: Sequence[int], room: int, sentence_starts: Sequence[int]) -> list[tuple[int, int]]:
    """Returns runs of whole words that fit in `room` subwords, each starting about halfway through the last."""

    def moved(word: int, low: int, high: int) -> int:
        """Returns the nearest word from `low` to `high` that opens a sentence, if one is near enough."""
        near = sentence_starts[bisect.bisect_left(sentence_starts, low) : bisect.bisect_right(sentence_starts, high)]
        nearest = min(near, key=lambda own: abs(starts[own] - starts[word]), default=word)
        return nearest if abs(starts[nearest] - starts[word]) <= room / 4 else word

    ranges: list[tuple[int, int]] = []
    first, end = 0, 0
    while True:
        furthest = bisect.bisect_right(starts, starts[first] + room) - 1
        if furthest == len(starts) - 1:
            return [*ranges, (first, furthest)]
        end = moved(furthest, end + 1, furthest)
        ranges.append((first, end))
        halfway = bisect.bisect_left(starts, (starts[first] + starts[end]) / 2)
        # The last window is a full one, and every window reaches a new word.
        latest = bisect.bisect_left(starts, starts[-1] - room)
        earliest = max(first + 1, bisect.bisect_left(starts, starts[end + 1] - room))
        low = max(earliest, latest) if latest <= halfway else earliest
        first = moved(max(min(halfway, latest), earliest), low, end - 1)


def into_windows(
    pieces: Sequence[Sequence[int]],
    *,
    max_length: int,
    opening: Sequence[int],
    closing: Sequence[int],
    sentence_starts: Sequence[int] = (),
) -> list[Window]:
    """Returns windows that between them tag each word once, in order.

    Where two overlap, each takes the half that lies nearer its own middle.

    Args:
        pieces: Each word's subwords, at least one.
        max_length: The most subwords in a window, special ones included.
        opening: The special subwords before a sentence.
        closing: Those after it.
        sentence_starts: The words that open a sentence, in order. A window starts and ends there if one is near.
    """
    room = max_length - len(opening) - len(closing)
    if sum(map(len, pieces)) > room:
        # A word is tagged by its first subword, so a huge one can spare its end for its neighbours' context.
        pieces = [word[: max(1, room // 4)] for word in pieces]
    starts = list(itertools.accumulate(map(len, pieces), initial=0))
    ranges = _word_ranges(starts, room, sentence_starts)
    borders = [0, *((end + following) // 2 for (_, end), (following, _) in itertools.pairwise(ranges)), len(pieces)]
    return [
        Window(
            [*opening, *itertools.chain.from_iterable(pieces[first:end]), *closing],
            [len(opening) + start - starts[first] for start in starts[low:high]],
        )
        for (first, end), (low, high) in zip(ranges, itertools.pairwise(borders), strict=True)
        if low < high
    ]


class Sequences(NamedTuple):
    """Sequences of subword ids, laid end to end in one array.

    Attributes:
        ids: All the subwords.
        lengths: How many each sequence has.
        sizes: What each counts towards the size of a group; see `regroup`.
    """

    ids: Int[np.ndarray, " subwords"]
    lengths: Int[np.ndarray, " sequences"]
    sizes: Int[np.ndarray, " sequences"]

    @classmethod
    def of(cls, lists: Sequence[Sequence[int]]) -> Self:
        lengths = np.array(list(map(len, lists)), int)
        return cls(np.array([id for ids in lists for id in ids], np.int32), lengths, np.ones_like(lengths))


class Words(NamedTuple):
    """Some sentences as a network's input.

    Attributes:
        windows: Their subwords.
        first_subwords: The index among those of the subword that tags each word.
        lengths: The number of words in each sentence.
    """

    windows: Sequences
    first_subwords: Int[np.ndarray, " words"]
    lengths: list[int]


def regroup(chunks: Iterable[Sequences], size: int) -> Iterator[Sequences]:
    """Yields the sequences in groups, each ending with the one that brings the sum of their `sizes` to `size`.

    The last bits of an output depend on its place in its row. Packing these groups, and not the chunks, makes outputs
    the same however the input was read.
    """
    held: list[Sequences] = []
    room = size
    for ids, lengths, sizes in chunks:
        while sizes.sum() >= room:
            end = np.searchsorted(np.cumsum(sizes), room) + 1
            num_ids = lengths[:end].sum()
            yield _joined([*held, Sequences(ids[:num_ids], lengths[:end], sizes[:end])])
            held, room = [], size
            ids, lengths, sizes = ids[num_ids:], lengths[end:], sizes[end:]
        if len(lengths):
            held.append(Sequences(ids, lengths, sizes))
            room -= sizes.sum()
    if held:
        yield _joined(held)


def _joined(parts: Sequence[Sequences]) -> Sequences:
    return Sequences(*map(np.concatenate, zip(*parts, strict=True)))


@dataclasses.dataclass(frozen=True)
class PackedBatch:
    """Rows of sentences laid end to end.

    Attributes:
        ids: Subword ids.
        segments: Each subword's sentence within its row, from 1; 0 for padding.
        sentences: The input index of each row's first, second, ... sentence; -1 where it has no more.
        subwords: The input index of each subword; -1 for padding.
    """

    ids: Int[np.ndarray, "batch seq"]
    segments: Int[np.ndarray, "batch seq"]
    sentences: Int[np.ndarray, "batch slots"]
    subwords: Int[np.ndarray, "batch seq"]


def num_slots(width: int) -> int:
    """Returns the most sentences that share a row."""
    return width // _SUBWORDS_PER_SLOT


def pack(sequences: Sequences, *, subwords_per_device: int, num_devices: int) -> Iterator[PackedBatch]:
    """Yields batches, widest first, filling each row with the longest waiting sequence that still fits.

    Widths are powers of two, and each width has one number of rows, a multiple of `num_devices`.
    """
    starts = np.cumsum(sequences.lengths) - sequences.lengths
    waiting = collections.defaultdict(list)
    for index, length in enumerate(sequences.lengths.tolist()):
        waiting[length].append(index)
    lengths = sorted(waiting)
    while lengths:
        width = max(_NARROWEST_ROW, 1 << (lengths[-1] - 1).bit_length())
        num_rows, slots = max(1, subwords_per_device // width) * num_devices, range(num_slots(width))
        places: list[int] = []
        for row in range(num_rows):
            column = 0
            for slot in slots:
                longest = bisect.bisect_right(lengths, width - column) - 1
                if longest < 0:
                    break
                length = lengths[longest]
                places += waiting[length].pop(), row, slot, column
                if not waiting[length]:
                    del lengths[longest]
                column += length
        yield _batch(sequences, starts, np.reshape(places, (-1, 4)), num_rows, width)


def _batch(
    sequences: Sequences, starts: np.ndarray, places: Int[np.ndarray, "placed 4"], num_rows: int, width: int
) -> PackedBatch:
    """Copies sequences into rows. Each place is a sequence's index, row, slot and first column."""
    indices, rows, slots, columns = places.T
    lengths = sequences.lengths[indices]
    within = np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)
    sources = np.repeat(starts[indices], lengths) + within
    targets = np.repeat(rows * width + columns, lengths) + within
    ids, segments = np.zeros((2, num_rows, width), np.int32)
    batch = PackedBatch(ids, segments, np.full((num_rows, num_slots(width)), -1), np.full((num_rows, width), -1))
    batch.ids.ravel()[targets] = sequences.ids[sources]
    batch.segments.ravel()[targets] = np.repeat(slots + 1, lengths)
    batch.subwords.ravel()[targets] = sources
    batch.sentences[rows, slots] = indices
    return batch
