"""Textbook formulas in float64, sharing no code with the library."""

import numpy as np
import scipy.spatial.distance


def median_squared_distance(x, y):
    return np.median(scipy.spatial.distance.pdist(np.concatenate([x, y]).astype(float), "sqeuclidean"))


def mmd2(x, y, bandwidth):
    def kernel(a, b):
        return np.exp(-scipy.spatial.distance.cdist(a, b, "sqeuclidean") / bandwidth)

    def off_diagonal_mean(a):
        return kernel(a, a)[~np.eye(len(a), dtype=bool)].mean()

    return off_diagonal_mean(x) + off_diagonal_mean(y) - 2 * kernel(x, y).mean()
