"""Checks a kernel's arguments: shapes always, and values wherever they are not being traced."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike
from jaxtyping import Array, Float, Int

from jaxshift.errors import InputError

# Squares of larger values would overflow float32.
_LARGEST = 1e15

Groups = ArrayLike | tuple[ArrayLike, ArrayLike]


def known(value: object) -> np.ndarray | None:
    """Returns an argument's value, or None inside a transformation, where nothing can be raised."""
    return None if isinstance(value, jax.core.Tracer) else np.asarray(value)


def as_floats(name: str, values: ArrayLike, *, counts: bool = False) -> Array | np.ndarray:
    """Returns an array of at least float32 precision, left on the host in float64 if that is where it was."""
    try:
        is_jax = any(isinstance(leaf, jax.Array) for leaf in jax.tree.leaves(values)[:1])
        array: Any = jnp.asarray(values) if is_jax else np.asarray(values)
        array = array.astype((jnp if is_jax else np).result_type(array.dtype, np.float32))
        good = (abs(array) < _LARGEST) & ((array >= 0) | (not counts))
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is not a dense array of numbers ({type(values).__name__}). Convert it.") from error
    if (host := known(array)) is None or (host_good := known(good)) is None:
        return jnp.where(good, array, jnp.nan)
    if not host_good.all():
        place = tuple(np.argwhere(~host_good)[0].tolist())
        raise InputError(f"{name}{list(place)} is {host[place]}. Drop, repair or rescale such values first.")
    if counts and not host.any():
        raise InputError(f"{name} counts nothing. Give each side at least one count.")
    return array


def as_samples(
    x: ArrayLike, y: ArrayLike, *, counts: bool = False
) -> tuple[Float[Array, "n features"], Float[Array, "m features"]]:
    """Returns two samples as matrices with a row for each item; a vector is a sample of single numbers."""
    samples = as_floats("x", x, counts=counts), as_floats("y", y, counts=counts)
    first, second = (sample[:, None] if sample.ndim == 1 and not counts else sample for sample in samples)
    if first.ndim != 2 or second.ndim != 2 or first.shape[1] != second.shape[1] or not first.shape[1]:
        raise InputError(f"x has shape {first.shape} and y {second.shape}. Give [n, features] and [m, features].")
    if min(len(first), len(second)) < 2:
        raise InputError(f"x has {len(first)} rows and y {len(second)}: too few to tell. Give at least 2 a side.")
    if not counts and first.dtype == second.dtype == np.float64:
        # Values such as timestamps would lose their differences in float32.
        centre = first.__array_namespace__().median(first[:15], axis=0)
        first, second = first - centre, second - centre
    return jnp.asarray(first), jnp.asarray(second)


def as_groups(groups: Groups | None, num_x: int, num_y: int) -> Int[Array, " n+m"] | None:
    """Returns an integer group for each pooled row."""
    if groups is None:
        return None
    parts = list(groups) if isinstance(groups, tuple | list) and len(groups) == 2 else [groups]
    shapes = [np.shape(part) for part in parts]
    if shapes not in ([(num_x + num_y,)], [(num_x,), (num_y,)]):
        raise InputError(f"groups has shapes {shapes}. Give {num_x} + {num_y} ids, x's first, or a pair of arrays.")
    # Numbering on the host admits names, and ids too large for 32 bits.
    numbered = [part if (host := known(part)) is None else np.unique(host, return_inverse=True)[1] for part in parts]
    return jnp.concatenate([jnp.asarray(part) for part in numbered])


def check_resampling(key: object, num_resamples: int) -> None:
    if not isinstance(key, jax.Array | np.ndarray):
        raise InputError(f"key is {key!r}. Give a JAX random key, such as jax.random.key(0).")
    if not isinstance(num_resamples, int | np.integer) or num_resamples < 1:
        raise InputError(f"num_resamples is {num_resamples!r}. Give a whole number above 0, static under jit.")
