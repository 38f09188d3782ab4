"""Dropout whose mask is a hash of each element's place.

JAX's default generator takes a fifth of a small model's step on a CPU; this hash fuses with its neighbours.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray, UInt32


def _mix(bits: UInt32[Array, "..."]) -> UInt32[Array, "..."]:
    """MurmurHash3's finaliser: each input bit flips each output bit half of the time."""
    bits = (bits ^ (bits >> 16)) * jnp.uint32(0x85EBCA6B)
    bits = (bits ^ (bits >> 13)) * jnp.uint32(0xC2B2AE35)
    return bits ^ (bits >> 16)


def draw_seeds(key: PRNGKeyArray | None, rate: float, shape: tuple[int, ...]) -> UInt32[Array, "... 2"] | None:
    """Returns an array of seeds for `dropout`, or None if it is off."""
    return None if key is None or rate == 0 else jax.random.bits(key, (*shape, 2), jnp.uint32)


def dropout(x: Float[Array, "..."], seed: UInt32[Array, " 2"] | None, rate: float) -> Float[Array, "..."]:
    """Zeroes a share `rate` of the elements and scales up the rest; with no seed it does nothing."""
    if seed is None:
        return x
    places = jax.lax.iota(jnp.uint32, x.size).reshape(x.shape)
    # A stride of its own keeps one mask from being a shifted copy of another.
    kept = _mix(places * (seed[0] | 1) + seed[1]) >= jnp.uint32(int(rate * 2**32))
    return jnp.where(kept, x * (1 / (1 - rate)), 0)
