"""The word and label statistics of Li & Groth, kept so that their tables can be reproduced. Neither is symmetric."""

import numpy as np
from jaxtyping import Int

_MIN_COUNT = 5
_SMOOTHING = 1e-5


def _chi2_of_shares(source: np.ndarray, target: np.ndarray) -> float:
    p, q = source / source.sum(), target / target.sum()
    return float(np.sum((p - q) ** 2 / q))


def label_statistic(source: Int[np.ndarray, " types"], target: Int[np.ndarray, " types"]) -> float:
    """Returns `Σ (p − q)² / q` over the types of both sides, which reaches 1e8 where the target lacks one."""
    return _chi2_of_shares(source + _SMOOTHING, target + _SMOOTHING)


def word_statistic(source: Int[np.ndarray, " words"], target: Int[np.ndarray, " words"]) -> float | None:
    """Returns `|V| · Σ (p − q)² / q` over the words V that the source has 5 times; None if there are none.

    A word that the target lacks counts 5 there. The paper leaves its definition open, and this reading ranks pairs
    most like its table.
    """
    kept = source >= _MIN_COUNT
    if not kept.any():
        return None
    return int(kept.sum()) * _chi2_of_shares(source[kept], np.where(target > 0, target, _MIN_COUNT)[kept])
