"""Solves a transport problem on its edges alone, with ott-jax's Sinkhorn."""

import functools
import math
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int
from ott.geometry.geometry import Geometry
from ott.problems.linear.linear_problem import LinearProblem
from ott.solvers.linear.sinkhorn import Sinkhorn

from jaxshift.adaptation.xpiece.options import SolverOptions
from jaxshift.adaptation.xpiece.transport import Problem

_CHECK_EVERY = 10


@jax.tree_util.register_pytree_node_class
class SparseGeometry(Geometry):
    """A cost that is infinite off a list of edges. It serves the log-domain solver, and never forms the matrix."""

    def __init__(
        self,
        rows: Int[Array, " edges"],
        columns: Int[Array, " edges"],
        cost: Float[Array, " edges"],
        epsilon: Any,
        shape: tuple[int, int],
    ) -> None:
        super().__init__(epsilon=epsilon)
        self._edges, self._shape = (rows, columns, cost, epsilon), shape

    @property
    def shape(self) -> tuple[int, int]:
        return self._shape

    @property
    def dtype(self) -> jnp.dtype:
        return self._edges[2].dtype

    def apply_lse_kernel(self, f: Array, g: Array, eps: float, vec: None = None, axis: int = 0) -> tuple[Array, Array]:
        """Returns `eps · logsumexp((potential − cost) / eps)` within each column (axis 0) or row (axis 1)."""
        if vec is not None:
            raise NotImplementedError("A sparse plan cannot be applied to a vector.")
        rows, columns, cost, _ = self._edges
        groups, potentials = (rows, g[columns]) if axis == 1 else (columns, f[rows])
        layout: dict[str, Any] = {"num_segments": self._shape[1 - axis], "indices_are_sorted": axis == 1}
        scores = (potentials - cost) / eps
        top = jax.ops.segment_max(scores, groups, **layout)
        return eps * (top + jnp.log(jax.ops.segment_sum(jnp.exp(scores - top[groups]), groups, **layout))), jnp.ones(1)

    def tree_flatten(self) -> tuple[tuple[Any, ...], tuple[int, int]]:
        return self._edges, self._shape

    @classmethod
    def tree_unflatten(cls, shape: tuple[int, int], edges: tuple[Any, Any, Any, Any]) -> Self:
        return cls(*edges, shape)


class Solution(NamedTuple):
    """The logarithm of the mass on each edge, and how near its column sums came (L1, of a total mass of 1)."""

    log_plan: Float[np.ndarray, " edges"]
    converged: bool
    num_iterations: int
    error: float


@functools.partial(jax.jit, static_argnames=("threshold", "max_iterations"))
def _potentials(
    geometry: SparseGeometry, a: Array, b: Array, *, threshold: float, max_iterations: int
) -> tuple[Array, Array, Array, Array]:
    between_checks = math.gcd(_CHECK_EVERY, max_iterations)
    solver = Sinkhorn(threshold=threshold, max_iterations=max_iterations, inner_iterations=between_checks)
    out = solver(LinearProblem(geometry, a, b))
    return out.f, out.g, out.converged, out.n_iters


def solve(problem: Problem, options: SolverOptions) -> Solution:
    """Returns the plan that minimises `Σ P·C + ε Σ P·(ln P − 1)`."""
    total, rows, columns = problem.a.sum(), problem.rows, problem.columns
    edges = jnp.asarray(rows, jnp.int32), jnp.asarray(columns, jnp.int32), jnp.asarray(problem.cost, jnp.float32)
    geometry = SparseGeometry(*edges, np.float32(options.epsilon), (len(problem.a), len(problem.b)))
    a, b = ((mass / total).astype(np.float32) for mass in (problem.a, problem.b))
    found = _potentials(geometry, a, b, threshold=options.threshold, max_iterations=options.max_iterations)
    f, g, converged, num_iterations = jax.device_get(found)
    log_shares = (f[rows].astype(np.float64) + g[columns] - problem.cost) / options.epsilon
    error = np.abs(np.bincount(columns, np.exp(log_shares)) - problem.b / total).sum()
    return Solution(log_shares + np.log(total), bool(converged), int(num_iterations), float(error))
