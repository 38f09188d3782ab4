"""Two-sample statistics on plain arrays. All work under `jax.jit` and `jax.vmap`."""

from jaxshift.stats.contingency import chi2, chi2_test, jensen_shannon
from jaxshift.stats.mmd import MMDResult, mmd2, mmd_test
from jaxshift.stats.resampling import PermutationResult

__all__ = ["MMDResult", "PermutationResult", "chi2", "chi2_test", "jensen_shannon", "mmd2", "mmd_test"]
