"""Sparse counts of words or entity types, a row a sentence."""

import collections
import dataclasses
import functools
import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Self

import numpy as np
import scipy.sparse
from jaxtyping import Bool, Float, Int

_TILE, _NARROW_TILE = 2048, 64


@dataclasses.dataclass(frozen=True)
class Tally:
    """How often each name occurs in each row."""

    names: Sequence[str]
    counts: scipy.sparse.csr_array

    @classmethod
    def of(cls, rows: Sequence[Collection[str]]) -> Self:
        columns: dict[str, int] = collections.defaultdict(itertools.count().__next__)
        ends = np.cumsum(np.fromiter(itertools.chain([0], map(len, rows)), np.int64))
        ids = np.fromiter(map(columns.__getitem__, itertools.chain.from_iterable(rows)), np.int32, ends[-1])
        ends = ends.astype(scipy.sparse.get_index_dtype(maxval=ends[-1]))
        counts = scipy.sparse.csr_array((np.ones(len(ids), np.int32), ids, ends), shape=(len(rows), len(columns)))
        counts.sum_duplicates()
        return cls(list(columns), counts)

    @functools.cached_property
    def totals(self) -> Int[np.ndarray, " names"]:
        return self.counts.sum(axis=0)

    @functools.cached_property
    def shares(self) -> Float[np.ndarray, " names"]:
        return self.totals / self.totals.sum()

    def of_rows(self, rows: Bool[np.ndarray, " rows"]) -> Self:
        return self if rows.all() else dataclasses.replace(self, counts=self.counts[np.flatnonzero(rows)])

    def renamed(self, new_names: Mapping[str, str | None]) -> Self:
        """Returns the tally with names that share a new name added up, and those mapped to None dropped."""
        renaming = Tally.of([[new] if (new := new_names[name]) else [] for name in self.names])
        return type(self)(renaming.names, self.counts @ renaming.counts)

    def by_unit(self, units: Int[np.ndarray, " rows"], num_units: int) -> scipy.sparse.csr_array:
        """Returns the rows added up by the unit that each belongs to."""
        places = units.astype(np.int32), np.arange(len(units), dtype=np.int32)
        return scipy.sparse.csr_array((np.ones(len(units), np.int32), places), (num_units, len(units))) @ self.counts


def aligned(source: Tally, target: Tally) -> tuple[Tally, Tally]:
    """Returns both tallies over one list of names, the source's first."""
    columns = {name: index for index, name in enumerate(dict.fromkeys(itertools.chain(source.names, target.names)))}
    names = list(columns)

    def widened(counts: scipy.sparse.csr_array, indices: np.ndarray) -> Tally:
        parts = counts.data, indices, counts.indptr
        return Tally(names, scipy.sparse.csr_array(parts, shape=(counts.shape[0], len(names))))

    moved = np.fromiter(map(columns.__getitem__, target.names), np.int32, len(target.names))
    return widened(source.counts, source.counts.indices), widened(target.counts, moved[target.counts.indices])


def dense_tiles(counts: scipy.sparse.csc_array) -> Iterator[tuple[slice, Float[np.ndarray, "rows tile"]]]:
    """Yields runs of columns as dense arrays of one shape, so that memory does not grow with the vocabulary."""
    width = _TILE if counts.shape[1] > _NARROW_TILE else _NARROW_TILE
    for start in range(0, counts.shape[1], width):
        tile = counts[:, start : start + width].astype(np.float32).toarray(order="C")
        yield slice(start, start + width), np.pad(tile, ((0, 0), (0, width - tile.shape[1])))
