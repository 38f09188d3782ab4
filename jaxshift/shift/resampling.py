"""The permutations behind every p-value.

Sentences of one document are not independent, so whole *units* (documents, blocks of neighbouring sentences, or
single sentences) are permuted between the corpora. This module chooses the units and draws the permutations.
"""

import dataclasses
import math

import jax
import numpy as np
import scipy.sparse
from jaxtyping import Bool, Int

from jaxshift.errors import InputError
from jaxshift.shift.features import CorpusFeatures, aligned, split_into_blocks
from jaxshift.shift.options import MIN_SPLITS, CompareOptions
from jaxshift.stats.resampling import random_rotations, random_subsets

# Five documents a side allow 126 distinct splits, enough for p < 0.01.
MIN_DOCUMENTS, _MIN_DOCUMENT_SPLITS = 5, 126
_LARGEST_DOCUMENT = 0.8
# A p-value is safest with few, long units; an interval needs several a side.
_MIN_UNITS_FOR_DISTANCE = 5
# Blocks grow with the corpora, but once they are long, not at the cost of leaving the smaller side few of them.
_LONG_BLOCK, _ENOUGH_BLOCKS = 120, 8
# Fewer sentences than this may seem independent only because they are all one document.
_MIN_TO_TRUST = 60
_SHORT_BLOCK = 4
# Neighbouring blocks are joined if they are more alike than this share of the pairs that lie at least so far apart.
_JOIN_QUANTILE, _MIN_LAG, _NUM_DISTANT_PAIRS = 0.9, 3, 2000
# More units than this on the smaller side add cost and no power, so they are bundled.
_MAX_UNITS = 256
_ROTATION_UNITS = 1000
_MAX_COLUMNS = 1024
_MIN_COLUMNS = 64


@dataclasses.dataclass(frozen=True)
class Units:
    """The resampling unit of each sentence, numbered from 0 on each side; `scheme` says what the units are.

    `are_joined` says that blocks were joined until few documents straddle two.
    """

    scheme: str
    source: Int[np.ndarray, " source_sentences"]
    target: Int[np.ndarray, " target_sentences"]
    are_joined: bool = False

    @property
    def sizes(self) -> tuple[int, int]:
        return int(self.source.max()) + 1, int(self.target.max()) + 1

    def restricted(self, source_rows: np.ndarray, target_rows: np.ndarray) -> "Units":
        """Returns the units of only these sentences, numbered anew."""
        kept = self.source[source_rows], self.target[target_rows]
        source, target = (np.unique(side, return_inverse=True)[1] for side in kept)
        return dataclasses.replace(self, source=source, target=target)


def num_splits(first: int, second: int) -> int:
    """Returns the number of ways to split units into sides of these sizes, not counting a swap of the sides."""
    smaller = min(first, second, 20)  # Beyond this the number is too large to matter.
    return math.comb(first + second, smaller) // (2 if first == second else 1)


def _bundled(units: np.ndarray, num_bundles: int, rng: np.random.Generator) -> np.ndarray:
    """Merges units at random. Neighbours in a sorted file are alike, so bundles of them would not be exchangeable."""
    num_units = units.max() + 1
    return units if num_bundles >= num_units else (rng.permutation(num_units) % num_bundles)[units]


def _capped(units: Units, rng: np.random.Generator) -> Units:
    """Bundles units on both sides until the smaller side has at most `_MAX_UNITS`."""
    per_bundle = math.ceil(min(units.sizes) / _MAX_UNITS)
    source, target = (_bundled(side, (side.max() + 1) // per_bundle, rng) for side in (units.source, units.target))
    return dataclasses.replace(units, source=source, target=target)


def _documents(source: np.ndarray, target: np.ndarray, rng: np.random.Generator) -> Units:
    """Returns documents as units. If one side's are at least twice as long, the other's are bundled to match."""
    longest = max(len(side) / (side.max() + 1) for side in (source, target))
    source, target = (
        _bundled(side, max(round(len(side) / longest), MIN_DOCUMENTS), rng)
        if 2 * len(side) / (side.max() + 1) <= longest
        else side
        for side in (source, target)
    )
    return Units("documents", source, target)


def _blocks(source: CorpusFeatures, target: CorpusFeatures, min_units: int, min_splits: int) -> Units:
    """Returns blocks of equal length on both sides: long enough to hold whole documents, yet allowing many splits."""
    smaller_side = min(source, target, key=len)
    smaller, total = len(smaller_side), len(source) + len(target)
    length = min(2 * math.sqrt(total), max(smaller / _ENOUGH_BLOCKS, _LONG_BLOCK))
    if smaller >= _MIN_TO_TRUST and not smaller_side.is_clustered:
        # Only the larger side's clusters disturb the statistic then, and only by the smaller side's share.
        length = max(length * 2 * smaller / total, _SHORT_BLOCK)
    num_in_smaller = max(round(smaller / length), min(min_units, smaller))
    while True:
        counts = [round(len(side) * num_in_smaller / smaller) for side in (source, target)]
        if num_splits(*counts) >= min_splits or num_in_smaller == smaller:
            first, second = map(split_into_blocks, (source.boundary_costs, target.boundary_costs), counts)
            return Units("blocks", first, second)
        num_in_smaller += 1


def _joined(blocks: Units, source: CorpusFeatures, target: CorpusFeatures, rng: np.random.Generator) -> Units:
    """Joins neighbouring blocks that share unusually many rare words, as two parts of one document do.

    Similarity is the cosine of inverse document frequencies, less its median between a side's distant blocks. Without
    that, a side from another domain would be joined into one block.
    """
    sides = blocks.source, blocks.target
    words = aligned(source.words, target.words)
    present = scipy.sparse.vstack([own.by_unit(side, side.max() + 1) for own, side in zip(words, sides, strict=True)])
    spread = present.sign().sum(axis=0)
    vectors = present.sign().multiply(np.log(present.shape[0] / np.maximum(spread, 1)) * (spread > 1)).tocsr()
    vectors = vectors.multiply(1 / np.maximum(np.sqrt(vectors.power(2).sum(axis=1)), 1e-9)[:, None]).tocsr()

    neighbours, distant = [], []
    for own in (vectors[: blocks.sizes[0]], vectors[blocks.sizes[0] :]):
        size = own.shape[0]
        if size**2 <= 2 * _NUM_DISTANT_PAIRS:
            first, second = np.triu_indices(size, _MIN_LAG)
        else:
            first = rng.integers(size, size=_NUM_DISTANT_PAIRS)
            second = (first + rng.integers(_MIN_LAG, size - _MIN_LAG, len(first))) % size
        similarities = own[first].multiply(own[second]).sum(axis=1)
        baseline = np.median(similarities) if len(similarities) else 0
        neighbours.append(own[:-1].multiply(own[1:]).sum(axis=1) - baseline)
        distant.append(similarities - baseline)
    if not any(map(len, distant)):
        return blocks
    threshold = np.quantile(np.concatenate(distant), _JOIN_QUANTILE) + 1e-9
    in_source, in_target = (
        np.cumsum([0, *(near <= threshold)])[side] if features.is_clustered else side
        for features, near, side in zip((source, target), neighbours, sides, strict=True)
    )
    return Units(blocks.scheme, in_source, in_target, are_joined=source.is_clustered or target.is_clustered)


def has_enough_documents(documents: np.ndarray, min_units: int) -> bool:
    """Returns whether a side has `min_units` documents, none of which dominates it."""
    sizes = np.bincount(documents)
    return len(sizes) >= min_units and sizes.max() <= _LARGEST_DOCUMENT * sizes.sum()


def choose_units(
    source: CorpusFeatures, target: CorpusFeatures, options: CompareOptions, *, for_distance: bool = False
) -> Units:
    """Returns the units for a p-value or a distance; "auto" takes the finest that keep related sentences together."""
    scheme, min_units, min_splits = options.resampling, 1, options.min_splits
    if for_distance:
        scheme, min_units, min_splits = "auto" if scheme == "rotation" else scheme, _MIN_UNITS_FOR_DISTANCE, MIN_SPLITS
    if scheme == "rotation":
        # Short, even runs of sentences, by which a window slides round both corpora.
        step = max((len(source) + len(target)) / _ROTATION_UNITS, 1)
        first, second = (np.arange(n) * max(round(n / step), 1) // n for n in (len(source), len(target)))
        return Units(scheme, first, second)
    rng = np.random.default_rng(options.seed)
    if source.documents is not None and target.documents is not None:
        documents = _documents(source.documents, target.documents, rng)
        usable = all(has_enough_documents(side, min_units) for side in (source.documents, target.documents))
        usable = usable and num_splits(*documents.sizes) >= _MIN_DOCUMENT_SPLITS
        if scheme == "documents" or (scheme == "auto" and usable):
            return _capped(documents, rng)
    elif scheme == "documents":
        name = (source if source.documents is None else target).corpus.name or "a corpus"
        raise InputError(
            f"--resampling=documents needs sentences grouped into documents, and {name} has no document ids. Use auto."
        )
    if scheme == "sentences" or (scheme == "auto" and not (source.is_clustered or target.is_clustered)):
        return _capped(Units("sentences", np.arange(len(source)), np.arange(len(target))), rng)
    blocks = _blocks(source, target, min_units, min_splits)
    # Blocks that allow very small p-values are shorter than documents.
    return _capped(_joined(blocks, source, target, rng) if min_splits > MIN_SPLITS else blocks, rng)


@dataclasses.dataclass(frozen=True)
class Splits:
    """The observed and the resampled splits of the pooled units into two sides, as rows of a 0/1 matrix.

    Attributes:
        source: Each source sentence's column.
        target: Each target sentence's column.
        membership: Which columns are on the side with fewer units; row 0 is the observed split.
        smallest_pvalue: The p-value if no other split is as extreme as the observed one.
    """

    source: Int[np.ndarray, " source_sentences"]
    target: Int[np.ndarray, " target_sentences"]
    membership: Bool[np.ndarray, "1+resamples columns"]
    smallest_pvalue: float


def padded_size(size: int) -> int:
    """Returns a power of two to pad an axis to, so that few shapes are compiled."""
    return max(_MIN_COLUMNS, 1 << (size - 1).bit_length())


def draw_splits(units: Units, *, num_resamples: int, seed: int) -> Splits:
    """Returns the observed split and `num_resamples` random ones: permutations, or under that scheme, rotations.

    If the larger side has too many units, only a random subset of them is permuted, and the rest stay on their side,
    pooled in one more column. The test remains exact.
    """
    rng = np.random.default_rng(seed)
    num_fewer = min(units.sizes)
    num_moving = [min(size, _MAX_COLUMNS - 2 - num_fewer) for size in units.sizes]
    source, target = (
        np.arange(size) if size == moving else np.minimum(rng.permutation(size), moving)
        for size, moving in zip(units.sizes, num_moving, strict=True)
    )
    target += source.max() + 1
    columns = np.arange(padded_size(int(target.max()) + 1))
    observed = np.isin(columns, source if len(source) == num_fewer else target)
    if units.scheme == "rotation":
        resamples = random_rotations(jax.random.key(seed), observed, sum(num_moving), num_resamples=num_resamples)
        num_distinct = sum(num_moving) // (2 if len(source) == len(target) else 1)
    else:
        moving = (columns < num_moving[0]) | ((columns >= target.min()) & (columns < target.min() + num_moving[1]))
        resamples = random_subsets(jax.random.key(seed), moving, num_fewer, num_resamples=num_resamples)
        num_distinct = num_splits(*num_moving)
    membership = np.vstack([observed, resamples])
    return Splits(source[units.source], target[units.target], membership, 1 / min(num_distinct, num_resamples + 1))
