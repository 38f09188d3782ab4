"""Chooses what moves as a whole when two corpora are resampled: documents, blocks or sentences."""

import dataclasses
import math

import numpy as np
from jaxtyping import Int

from jaxshift.errors import InputError
from jaxshift.shift.neighbours import cut_into_blocks
from jaxshift.shift.options import WANTED_DEALS
from jaxshift.shift.side import Side

# Five documents a side can be dealt in 126 ways, enough for p < 0.01.
FEWEST_DOCUMENTS, _FEWEST_DEALS = 5, 126
_LARGEST_DOCUMENT = 0.8
# Blocks grow with the corpora, but once they are long, not at the cost of leaving the smaller side few of them.
_LONG_BLOCK, _ENOUGH_BLOCKS = 120, 8
# Fewer sentences than this may seem independent only because they are all one document.
_FEWEST_TO_TRUST = 60
_SHORT_BLOCK = 4
# More units than this on the smaller side add cost and no power, so they are bundled.
_MOST_UNITS = 256
_RING_UNITS = 1000


@dataclasses.dataclass(frozen=True)
class Units:
    """Each sentence's unit, numbered from 0 on each side, under a named scheme."""

    scheme: str
    source: Int[np.ndarray, " source_sentences"]
    target: Int[np.ndarray, " target_sentences"]

    @property
    def sizes(self) -> tuple[int, int]:
        return int(self.source.max()) + 1, int(self.target.max()) + 1

    def restricted(self, source_rows: np.ndarray, target_rows: np.ndarray) -> "Units":
        """Returns the units of only these sentences, numbered anew."""
        kept = self.source[source_rows], self.target[target_rows]
        return Units(self.scheme, *(np.unique(side, return_inverse=True)[1] for side in kept))


def num_deals(first: int, second: int) -> int:
    """Returns in how many ways the units can be dealt into sides of these sizes, a swap of sides not counting."""
    smaller = min(first, second, 20)  # Beyond this the number is too large to matter.
    return math.comb(first + second, smaller) // (2 if first == second else 1)


def _bundled(units: np.ndarray, num_bundles: int, rng: np.random.Generator) -> np.ndarray:
    """Bundles at random: neighbours in a sorted file are alike, and bundles of them would not be exchangeable."""
    num_units = units.max() + 1
    return units if num_bundles >= num_units else (rng.permutation(num_units) % num_bundles)[units]


def _capped(units: Units, rng: np.random.Generator) -> Units:
    per_bundle = math.ceil(min(units.sizes) / _MOST_UNITS)
    source, target = (_bundled(side, (side.max() + 1) // per_bundle, rng) for side in (units.source, units.target))
    return Units(units.scheme, source, target)


def _documents(source: np.ndarray, target: np.ndarray, rng: np.random.Generator) -> Units:
    """Where one side's documents are at least twice as long, bundles the other's to match them."""
    longest = max(len(side) / (side.max() + 1) for side in (source, target))
    source, target = (
        _bundled(side, max(round(len(side) / longest), FEWEST_DOCUMENTS), rng)
        if 2 * len(side) / (side.max() + 1) <= longest
        else side
        for side in (source, target)
    )
    return Units("documents", source, target)


def _blocks(source: Side, target: Side, fewest: int, wanted_deals: int) -> Units:
    """Blocks are equally long on both sides, and long enough to hold whole documents while many deals remain."""
    smaller_side = min(source, target, key=len)
    smaller, total = len(smaller_side), len(source) + len(target)
    length = min(2 * math.sqrt(total), max(smaller / _ENOUGH_BLOCKS, _LONG_BLOCK))
    if smaller >= _FEWEST_TO_TRUST and not smaller_side.is_clustered:
        # Only the larger side's clusters disturb the statistic then, and only by the smaller side's share.
        length = max(length * 2 * smaller / total, _SHORT_BLOCK)
    num_in_smaller = max(round(smaller / length), min(fewest, smaller))
    while True:
        counts = [round(len(side) * num_in_smaller / smaller) for side in (source, target)]
        if num_deals(*counts) >= wanted_deals or num_in_smaller == smaller:
            return Units("blocks", cut_into_blocks(source.ties, counts[0]), cut_into_blocks(target.ties, counts[1]))
        num_in_smaller += 1


def _can_stand_for(documents: np.ndarray, fewest: int) -> bool:
    """Returns whether a side has that many documents, and is not in effect just one."""
    sizes = np.bincount(documents)
    return len(sizes) >= fewest and sizes.max() <= _LARGEST_DOCUMENT * sizes.sum()


def choose_units(
    source: Side, target: Side, scheme: str, *, seed: int, fewest: int = 1, wanted_deals: int = WANTED_DEALS
) -> Units:
    """Returns the units of a scheme; "auto" takes the finest that does not part related sentences.

    Args:
        source: The source.
        target: The target.
        scheme: "auto", "documents", "blocks" or "sentences".
        seed: Fixes how units are bundled.
        fewest: The units that each side needs, where the scheme leaves a choice.
        wanted_deals: Blocks are made short enough to be dealt in this many ways.
    """
    rng = np.random.default_rng(seed)
    if source.documents is not None and target.documents is not None:
        documents = _documents(source.documents, target.documents, rng)
        usable = all(_can_stand_for(side, fewest) for side in (source.documents, target.documents))
        if scheme == "documents" or (scheme == "auto" and usable and num_deals(*documents.sizes) >= _FEWEST_DEALS):
            return _capped(documents, rng)
    elif scheme == "documents":
        name = (source if source.documents is None else target).corpus.name or "a corpus"
        raise InputError(
            f"--resampling=documents needs sentences grouped into documents, and {name} has no such marks. Use auto."
        )
    if scheme == "sentences" or (scheme == "auto" and not (source.is_clustered or target.is_clustered)):
        return _capped(Units("sentences", np.arange(len(source)), np.arange(len(target))), rng)
    return _capped(_blocks(source, target, fewest, wanted_deals), rng)


def ring_units(source: Side, target: Side) -> Units:
    """Returns the short, even runs by which a rotation moves."""
    step = max((len(source) + len(target)) / _RING_UNITS, 1)
    source_units, target_units = (np.arange(n) * max(round(n / step), 1) // n for n in (len(source), len(target)))
    return Units("rotation", source_units, target_units)
