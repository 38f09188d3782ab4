"""The four losses. Each is summed over a sentence's words, and averaged over sentences."""

from typing import Any

import jax
import jax.numpy as jnp
import optax
from flax import nnx
from jaxtyping import Array, Float, Int

from jaxshift.models.losses import masked_mean
from jaxshift.models.multicell.network import Outputs
from jaxshift.training.step import Loss, Metrics, StepContext

_TINY = 1e-20


def _language_model(head: nnx.Linear, outputs: Outputs, words: Int[Array, "batch seq"]) -> Float[Array, "batch seq"]:
    """Past either end of a sentence stands the unknown word."""
    padded = jnp.pad(jnp.maximum(words, 0), [(0, 0), (1, 1)])
    following = optax.softmax_cross_entropy_with_integer_labels(head(outputs.forward.hidden), padded[:, 2:])
    return (
        following + optax.softmax_cross_entropy_with_integer_labels(head(outputs.backward.hidden), padded[:, :-2])
    ) / 2


def multicell_loss(graphs: dict[str, nnx.GraphDef], *, dropout: float, weights: dict[str, float]) -> Loss:
    """Returns the loss of a `network` and a language model's `head`, given the lesser parts' weights."""

    def loss(state: Any, batch: dict[str, Array], context: StepContext) -> tuple[Array, Metrics]:
        network, head = (nnx.merge(graphs[part], state[part]) for part in ("network", "head"))
        words, characters, tags = (
            jnp.concatenate([batch[f"source_{name}"], batch[f"target_{name}"]])
            for name in ("words", "characters", "tags")
        )
        outputs = network(words, characters, dropout_key=context.key, dropout_rate=dropout)
        source, target = slice(len(words) // 2), slice(len(words) // 2, None)
        real, types = words >= 0, (tags + 3) // 4

        def mean(per_sentence: Array, side: slice) -> Array:
            return masked_mean(per_sentence, real[side, 0], axis_name=context.axis_name)

        def on_both_sides(per_word: Array) -> Array:
            # What the distant labels leave out is unknown, not O.
            on_target = jnp.where(types[target] > 0, per_word[target], 0).sum(1)
            return mean(jnp.where(real[source], per_word[source], 0).sum(1), source) + mean(on_target, target)

        attention = jnp.take_along_axis(
            outputs.forward.attention + outputs.backward.attention, types[..., None], axis=2
        )
        predicted = _language_model(head, jax.tree.map(lambda array: array[target], outputs), words[target])
        parts = {
            "crf": mean(
                jax.vmap(network.crf.negative_log_likelihood)(outputs.emissions[source], tags[source], real[source]),
                source,
            ),
            "type": on_both_sides(optax.softmax_cross_entropy_with_integer_labels(outputs.type_logits, types)),
            "attention": on_both_sides(-jnp.log(attention[..., 0] / 2 + _TINY)),
            "lm": mean(jnp.where(real[target], predicted, 0).sum(1), target),
        }
        total = parts["crf"] + sum(weight * parts[name] for name, weight in weights.items())
        return total, {f"multicell_{name}_loss": value for name, value in parts.items()}

    return loss
