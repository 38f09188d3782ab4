"""F1 from counts, and its interval when documents are drawn again."""

import numpy as np
from jaxtyping import Float, Int

_CELLS_AT_ONCE = 1 << 22


def f1_of(counts: Float[np.ndarray, "*shape 3"]) -> Float[np.ndarray, "*shape"]:
    """Returns F1 from the numbers, whole or not, of correct, predicted and gold entities; 0 where there are none."""
    return 2 * counts[..., 0] / np.maximum(counts[..., 1] + counts[..., 2], 1e-9)


def f1_interval(
    counts: Int[np.ndarray, "documents 3"], *, level: float, num_resamples: int, seed: int
) -> tuple[float, float]:
    """Returns the percentile bootstrap interval. A resample with no entity at all has no F1, and is left out."""
    # Documents with equal counts are interchangeable, which leaves a few hundred kinds of even a million.
    kinds, sizes = np.unique(counts, axis=0, return_counts=True)
    random = np.random.default_rng(seed)
    chunk = max(1, _CELLS_AT_ONCE // len(kinds))
    totals = np.concatenate(
        [
            random.multinomial(len(counts), sizes / len(counts), min(chunk, num_resamples - start)) @ kinds
            for start in range(0, num_resamples, chunk)
        ]
    )
    scores = f1_of(totals[totals.any(axis=1)])
    low, high = np.quantile(scores if len(scores) else [0.0], [(1 - level) / 2, (1 + level) / 2])
    return float(low), float(high)
