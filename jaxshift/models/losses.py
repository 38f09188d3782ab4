"""Losses that are right on any number of devices."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int


def masked_mean(
    values: Float[Array, "..."], mask: Bool[Array, "*places"], *, axis_name: str | None = None
) -> Float[Array, "..."]:
    """Returns the mean in float32 over the places that `mask` marks, or 0 if there are none.

    Args:
        values: Their leading axes are the mask's; any further ones are kept.
        mask: Which places count.
        axis_name: Inside `shard_map` or `pmap`, the axis of devices over which to take the mean too.
    """
    spread = jnp.expand_dims(mask, range(mask.ndim, values.ndim))
    total = jnp.where(spread, values.astype(jnp.float32), 0).sum(range(mask.ndim))
    count = jnp.sum(mask, dtype=jnp.float32)
    if axis_name is not None:
        total, count = jax.lax.psum((total, count), axis_name)
    return total / jnp.maximum(count, 1)


def tagging_loss(
    logits: Float[Array, "*places tags"], labels: Int[Array, "*places"], *, axis_name: str | None = None
) -> Float[Array, ""]:
    """Returns the mean cross-entropy over the places whose label is not negative; see `masked_mean`."""
    log_probabilities = jax.nn.log_softmax(logits.astype(jnp.float32))
    picked = jnp.take_along_axis(log_probabilities, jnp.maximum(labels, 0)[..., None], axis=-1)[..., 0]
    return masked_mean(-picked, labels >= 0, axis_name=axis_name)
