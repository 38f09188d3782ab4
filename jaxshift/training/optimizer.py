"""AdamW as transformers' Trainer sets it up."""

from typing import Any

import jax
import jax.numpy as jnp
import optax

from jaxshift.training.options import TrainOptions


def learning_rates(options: TrainOptions, num_steps: int) -> optax.Schedule:
    """Returns a rate that rises over the warm-up, and then falls in a line to 0."""
    num_warmup = min(round(options.warmup * num_steps), num_steps - 1)
    rising = optax.linear_schedule(0.0, options.learning_rate, max(num_warmup, 1))
    falling = optax.linear_schedule(options.learning_rate, 0.0, num_steps - num_warmup)
    return optax.join_schedules([rising, falling], [num_warmup])


def _is_matrix(weights: Any) -> Any:
    """Biases and LayerNorm's scales do not decay. Stacked by layer they have two axes too, so names decide."""
    return jax.tree.map_with_path(lambda path, _: getattr(path[-1], "key", None) in ("kernel", "embedding"), weights)


def _clipping(largest: float) -> optax.GradientTransformation:
    """Clips by the global norm. XLA fuses a product into Adam, where optax's division costs a pass of its own."""

    def clipped(gradient: Any, weights: Any) -> Any:
        return optax.tree.scale(largest / jnp.maximum(optax.tree.norm(gradient), largest), gradient)

    return optax.stateless(clipped)


def adamw(options: TrainOptions, num_steps: int) -> optax.GradientTransformation:
    return optax.chain(
        _clipping(options.max_gradient_norm),
        optax.adamw(learning_rates(options, num_steps), weight_decay=options.weight_decay, mask=_is_matrix),
    )
