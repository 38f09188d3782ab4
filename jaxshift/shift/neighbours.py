"""Finds, from words alone, whether neighbouring sentences belong together, and where documents probably end."""

import numpy as np
import scipy.sparse
from jaxtyping import Float, Int

_MOST_PAIRS = 5000
# Sentences further apart than this are not evidence of one document.
_REACH = 30
# How far a cut may move from even spacing, in block lengths.
_CUT_FREEDOM = 0.4


def are_dependent(counts: scipy.sparse.csr_array) -> bool:
    """Returns whether nearby sentences share rare words more than random pairs do.

    The bar is low, two standard errors: wrongly assuming dependence costs a little power, the reverse false alarms.
    """
    num_sentences = counts.shape[0]
    if num_sentences < 4:
        return False
    rarity = np.log(num_sentences / np.maximum(np.bincount(counts.indices, minlength=counts.shape[1]), 1))

    def unit_vectors(rows: np.ndarray) -> scipy.sparse.csr_array:
        vectors = counts[rows].sign().multiply(rarity).tocsr()
        return vectors.multiply(1 / np.maximum(np.sqrt(vectors.power(2).sum(axis=1)), 1e-9)[:, None]).tocsr()

    def similarities(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        # The root keeps a few repeated sentences from drowning the rest.
        return np.sqrt(unit_vectors(first).multiply(unit_vectors(second)).sum(axis=1))

    starts = np.arange(0, num_sentences - 2, -(-num_sentences // _MOST_PAIRS))
    near = similarities(np.tile(starts, 2), np.concatenate([starts + 1, starts + 2]))
    rng = np.random.default_rng(0)
    anywhere = rng.integers(num_sentences, size=2 * _MOST_PAIRS)
    chance = similarities(anywhere, (anywhere + rng.integers(1, num_sentences, len(anywhere))) % num_sentences)
    return bool(near.mean() - chance.mean() > 2 * chance.std() * np.sqrt(1 / len(near) + 1 / len(chance)) + 1e-9)


def cohesion(counts: scipy.sparse.csr_array) -> Float[np.ndarray, " sentences"]:
    """Returns how strongly each sentence is tied to those before it, by words that recur sooner than chance has it."""
    num_sentences = counts.shape[0]
    by_word = counts.tocsc()
    gaps = np.diff(by_word.indices)
    # Each word's sentences are listed in order; a step from one word's list to the next is no recurrence.
    ends = by_word.indptr[1:-1]
    gaps[ends[(ends > 0) & (ends <= len(gaps))] - 1] = 0
    links = np.flatnonzero((gaps > 0) & (gaps <= _REACH))
    frequency = np.diff(by_word.indptr)[np.searchsorted(by_word.indptr, links, side="right") - 1]
    earlier, gaps = by_word.indices[links], gaps[links]
    strength = np.maximum(np.log(num_sentences / frequency / gaps) - 1, 0) / np.sqrt(gaps)
    opened, closed = (np.bincount(place + 1, strength, num_sentences + 1) for place in (earlier, earlier + gaps))
    return np.cumsum(opened - closed)[:num_sentences]


def cut_into_blocks(ties: Float[np.ndarray, " sentences"], num_blocks: int) -> Int[np.ndarray, " sentences"]:
    """Returns each sentence's block. Blocks are about equally long, and start where `ties` is lowest."""
    length = len(ties) / num_blocks
    starts = []
    for even in length * np.arange(1, num_blocks):
        reach = _CUT_FREEDOM * length
        options = np.arange(int(np.ceil(even - reach)), int(even + reach) + 1) if length >= 2 else np.array([int(even)])
        options = options[np.argsort(np.abs(options - even), kind="stable")]
        starts.append(options[np.argmin(np.round(ties[options], 6))])
    return np.searchsorted(starts, np.arange(len(ties)), side="right")
