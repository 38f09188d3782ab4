"""From the subwords of packed rows to one vector a sentence, in each way that sentence-transformers defines."""

from collections.abc import Sequence

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jaxshift.models.packing import num_slots


def _pool_one_way(
    hidden: Float[Array, "batch seq hidden"], member: Bool[Array, "batch slots seq"], mode: str
) -> Float[Array, "batch slots hidden"]:
    if mode == "max":
        return jnp.max(jnp.where(member[..., None], hidden[:, None], -1e9), axis=2)
    rank = jnp.cumsum(member, axis=-1) * member
    length = jnp.maximum(jnp.sum(member, axis=-1, keepdims=True), 1)
    weights = {
        "cls": rank == 1,
        "lasttoken": rank == length,
        "mean": member / length,
        "mean_sqrt_len_tokens": member / jnp.sqrt(length),
        "weightedmean": rank / (length * (length + 1) / 2),
    }[mode]
    return jnp.einsum("bst,bth->bsh", weights.astype(hidden.dtype), hidden, precision="highest")


def pool(
    hidden: Float[Array, "batch seq hidden"],
    segments: Int[Array, "batch seq"],
    *,
    modes: Sequence[str],
    normalize: bool,
) -> Float[Array, "batch slots features"]:
    """Returns a vector for each slot of each row; several modes are joined end to end."""
    member = segments[:, None, :] == jnp.arange(1, num_slots(segments.shape[1]) + 1)[:, None]
    vectors = jnp.concatenate([_pool_one_way(hidden, member, mode) for mode in modes], axis=-1)
    if normalize:
        vectors /= jnp.maximum(jnp.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
    return vectors
