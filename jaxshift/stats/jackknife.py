"""The margin of error of a two-sample estimate, from its values with one group left out at a time."""

import math

import numpy as np
import scipy.special
from jaxtyping import Float


def margin_of_error(
    without_x: Float[np.ndarray, " groups"], without_y: Float[np.ndarray, " groups"], *, level: float
) -> float:
    """Returns half the width of a Welch t interval, which is infinite if a side has fewer than two groups.

    Args:
        without_x: The estimate without each group of the first sample; NaN where that is undefined.
        without_y: The same for the second.
        level: The interval's nominal coverage.
    """
    sides = [replicates[np.isfinite(replicates)] for replicates in (without_x, without_y)]
    freedom = np.array([len(side) - 1 for side in sides])
    if freedom.min() < 1:
        return math.inf
    variances = freedom * np.array([np.var(side) for side in sides]) + 1e-30
    welch_freedom = variances.sum() ** 2 / np.sum(variances**2 / freedom)
    return float(scipy.special.stdtrit(welch_freedom, (1 + level) / 2) * np.sqrt(variances.sum()))
