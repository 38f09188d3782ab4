"""Checks a kernel's arguments: shapes always, and values wherever they are not being traced."""

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike
from jaxtyping import Array, Float, Int

from jaxshift.errors import InputError

Groups = ArrayLike | tuple[ArrayLike, ArrayLike]


def known(value: object) -> np.ndarray | None:
    """Returns an argument's value, or None inside a transformation, where nothing can be raised."""
    return None if isinstance(value, jax.core.Tracer) else np.asarray(value)


def as_floats(name: str, values: ArrayLike, *, counts: bool = False) -> Array:
    """Returns an array of at least float32 precision."""
    array = jnp.asarray(values)
    array = array.astype(jnp.promote_types(array.dtype, jnp.float32))
    if (host := known(array)) is not None:
        good = np.isfinite(host) & (host >= 0) if counts else np.isfinite(host)
        if not good.all():
            place = tuple(np.argwhere(~good)[0].tolist())
            raise InputError(f"{name}{list(place)} is {host[place]}. Drop or repair such values first.")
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
    return first, second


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


def check_num_resamples(num_resamples: int) -> None:
    if not isinstance(num_resamples, int | np.integer) or num_resamples < 1:
        raise InputError(f"num_resamples is {num_resamples!r}. Give a whole number above 0, static under jit.")
