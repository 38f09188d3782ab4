"""A dense layer's matrix product, with a faster gradient on CPUs.

The kernel's gradient is `xᵀ · dy`. XLA folds that transposition into the product, and then cannot use its fast CPU
routines, which take half to two thirds of the time. So the transposition is made to stand on its own.
"""

from typing import Any

import jax
from jaxtyping import Array, Float


@jax.custom_jvp
def _product(x: Float[Array, "tokens inputs"], kernel: Float[Array, "inputs outputs"]) -> Array:
    return x @ kernel


@_product.defjvp
def _product_tangent(primals: tuple[Array, Array], tangents: tuple[Array, Array]) -> tuple[Array, Array]:
    (x, kernel), (dx, dkernel) = primals, tangents
    transposed = jax.lax.optimization_barrier(x.T)
    return x @ kernel, dx @ kernel + jax.lax.dot_general(transposed, dkernel, (((0,), (0,)), ((), ())))


def dense_product(x: Array, kernel: Array, *dimensions: Any, **options: Any) -> Array:
    """Stands in for `dot_general` in an `nnx.Linear` whose input has two axes."""
    # Transposing the wide side of a layer costs more than it saves.
    if jax.default_backend() == "cpu" and kernel.shape[0] <= kernel.shape[1]:
        return _product(x, kernel)
    return jax.lax.dot_general(x, kernel, *dimensions, **options)
