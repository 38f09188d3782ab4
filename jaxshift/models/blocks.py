"""The Flax modules that several encoder families share: the post-norm layer, and the prediction heads."""

import functools
from collections.abc import Callable, Mapping
from typing import Any, Protocol

import jax
import jax.numpy as jnp
from flax import nnx
from jax.typing import DTypeLike
from jaxtyping import Array, Bool, Float, UInt32

from jaxshift.models.families import EncoderConfig
from jaxshift.models.layers import ACTIVATIONS, Arithmetic, dropout
from jaxshift.models.weights import CheckpointModule

INIT = nnx.initializers.normal(0.02)


class BlockConfig(EncoderConfig, Protocol):
    """What these modules read of a family's config."""

    @property
    def intermediate_size(self) -> int: ...
    @property
    def num_heads(self) -> int: ...
    @property
    def activation(self) -> str: ...
    @property
    def layer_norm_epsilon(self) -> float: ...


def layer_norm(config: BlockConfig, rngs: nnx.Rngs, *, use_bias: bool = True) -> nnx.LayerNorm:
    return nnx.LayerNorm(
        config.hidden_size, epsilon=config.layer_norm_epsilon, use_bias=use_bias, use_fast_variance=False, rngs=rngs
    )


def stack_layers(layer: Callable[..., nnx.Module], config: EncoderConfig, rngs: nnx.Rngs) -> Any:
    """Returns an encoder's layers as one module, whose weights are stacked along a first axis."""
    make_layers = nnx.vmap(lambda key: layer(config, rngs=nnx.Rngs(key)))
    return make_layers(jax.random.split(rngs.params(), config.num_layers))


class PostNormLayer(nnx.Module):
    """Self-attention and a feed-forward network, each added to its input and then normalised."""

    def __init__(self, config: BlockConfig, *, rngs: nnx.Rngs) -> None:
        linear = functools.partial(nnx.Linear, kernel_init=INIT, rngs=rngs)
        self.config = config
        self.query = linear(config.hidden_size, config.hidden_size)
        self.key = linear(config.hidden_size, config.hidden_size)
        self.value = linear(config.hidden_size, config.hidden_size)
        self.attention_out = linear(config.hidden_size, config.hidden_size)
        self.attention_norm = layer_norm(config, rngs)
        self.up = linear(config.hidden_size, config.intermediate_size)
        self.down = linear(config.intermediate_size, config.hidden_size)
        self.out_norm = layer_norm(config, rngs)

    def __call__(
        self,
        x: Float[Array, "tokens hidden"],
        seeds: UInt32[Array, "sites 2"] | None,
        *,
        visible: Bool[Array, "batch seq seq"],
        dropout_rate: float,
        arithmetic: Arithmetic,
        with_positions: Callable[[Array, Array], tuple[Array, Array]] | None = None,
    ) -> Float[Array, "tokens hidden"]:
        """`with_positions` takes the queries and keys, and returns the queries to use and a bias for their scores."""

        def drop(values: Array, site: int = 0) -> Array:
            return dropout(values, None if seeds is None else seeds[site], dropout_rate)

        projected = arithmetic.project(x, self.query, self.key, self.value)
        query, key, value = (part.reshape(*visible.shape[:2], self.config.num_heads, -1) for part in projected)
        query, bias = with_positions(query, key) if with_positions else (query, None)
        attended = arithmetic.attend(query, key, value, visible, bias=bias, drop=drop)
        x = arithmetic.add_and_normalize(
            self.attention_norm, x, drop(arithmetic.dense(attended, self.attention_out), 1)
        )
        inner = arithmetic.activate(self.config.activation, arithmetic.dense(x, self.up))
        return arithmetic.add_and_normalize(self.out_norm, x, drop(arithmetic.dense(inner, self.down), 2))


class HeadTransform(CheckpointModule):
    """A dense layer, an activation and a normalisation. `names` are its `tensor_names`."""

    def __init__(
        self,
        config: BlockConfig,
        names: Mapping[str, str],
        *,
        activation: str,
        dense_bias: bool = True,
        norm_bias: bool = True,
        dtype: DTypeLike = jnp.float32,
        rngs: nnx.Rngs,
    ) -> None:
        size = config.hidden_size
        self.names, self.activation = tuple(names.items()), activation
        self.dense = nnx.Linear(size, size, use_bias=dense_bias, dtype=dtype, kernel_init=INIT, rngs=rngs)
        self.norm = layer_norm(config, rngs, use_bias=norm_bias)

    def __call__(self, hidden: Float[Array, "*positions hidden"]) -> Float[Array, "*positions hidden"]:
        states = ACTIVATIONS[self.activation](self.dense(hidden))
        return self.norm(states).astype(states.dtype)

    def tensor_names(self) -> dict[str, str]:
        return dict(self.names)


class MaskedLMHead(HeadTransform):
    """Predicts masked subwords. Its output layer is tied to the embedding table, and has a bias if `names` has ""."""

    def __init__(self, config: BlockConfig, names: Mapping[str, str], **transform: Any) -> None:
        super().__init__(config, names, **transform)
        self.bias = nnx.Param(jnp.zeros(config.vocab_size)) if "" in names else None

    def __call__(  # type: ignore[override]
        self, hidden: Float[Array, "*positions hidden"], embeddings: Float[Array, "vocab hidden"]
    ) -> Float[Array, "*positions vocab"]:
        states = super().__call__(hidden)
        logits = jnp.einsum(
            "...h,vh->...v", states, embeddings.astype(states.dtype), preferred_element_type=jnp.float32
        )
        return logits if self.bias is None else logits + self.bias[...]
