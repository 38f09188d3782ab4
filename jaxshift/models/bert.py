"""The BERT encoder (Devlin et al., 2019), for rows that hold several sentences."""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
from flax import nnx
from jax.typing import DTypeLike
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, UInt32

from jaxshift.models.config import BertConfig
from jaxshift.models.dropout import draw_seeds, dropout
from jaxshift.models.products import dense_product

ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    # jax.nn.gelu's exact form goes through erfc, which is several times slower than erf on a CPU.
    "gelu": lambda x: 0.5 * x * (1 + jax.lax.erf(x * 0.5**0.5)),
    "gelu_new": jax.nn.gelu,
    "gelu_pytorch_tanh": jax.nn.gelu,
    "relu": jax.nn.relu,
    "silu": jax.nn.silu,
}
_KEEP_PRODUCTS = jax.checkpoint_policies.dots_with_no_batch_dims_saveable
_INIT = nnx.initializers.normal(0.02)


def layer_norm(config: BertConfig, rngs: nnx.Rngs) -> nnx.LayerNorm:
    return nnx.LayerNorm(config.hidden_size, epsilon=config.layer_norm_epsilon, use_fast_variance=False, rngs=rngs)


class Layer(nnx.Module):
    """Self-attention and a feed-forward network, each added to its input and then normalised."""

    def __init__(self, config: BertConfig, *, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        linear = functools.partial(nnx.Linear, dtype=dtype, kernel_init=_INIT, dot_general=dense_product, rngs=rngs)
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
        visible: Bool[Array, "batch seq seq"],
        seeds: UInt32[Array, "3 2"] | None,
        dropout_rate: float,
    ) -> Float[Array, "tokens hidden"]:
        def drop(values: Array, place: int) -> Array:
            return dropout(values, None if seeds is None else seeds[place], dropout_rate)

        attended = self._attend(x, visible, lambda weights: drop(weights, 0))
        x = self.attention_norm(x + drop(self.attention_out(attended), 1))
        return self.out_norm(x + drop(self.down(ACTIVATIONS[self.config.activation](self.up(x))), 2))

    def _attend(
        self, x: Float[Array, "tokens hidden"], visible: Bool[Array, "batch seq seq"], drop: Callable[[Array], Array]
    ) -> Float[Array, "tokens hidden"]:
        by_head = (*visible.shape[:2], self.config.num_heads, -1)
        query, key, value = (project(x).reshape(by_head) for project in (self.query, self.key, self.value))
        scores = jnp.einsum("bqhd,bkhd->bhqk", query * query.shape[-1] ** -0.5, key, preferred_element_type=jnp.float32)
        weights = drop(jax.nn.softmax(jnp.where(visible[:, None], scores, -1e9))).astype(value.dtype)
        return jnp.einsum("bhqk,bkhd->bqhd", weights, value).reshape(x.shape)


class Bert(nnx.Module):
    """A BERT, DistilBERT, RoBERTa or XLM-R encoder; `load_bert` gives one with pretrained weights.

    Weights, residual sums and normalisation are float32, and matrix products run in `dtype`. The layers' weights are
    stacked along a first axis and scanned, so that compiling does not take longer with depth.

    Attributes:
        unroll: Set it to have each layer compiled on its own, which trains faster on a CPU.
    """

    def __init__(self, config: BertConfig, *, dtype: DTypeLike = jnp.float32, rngs: nnx.Rngs) -> None:
        embed = functools.partial(nnx.Embed, features=config.hidden_size, embedding_init=_INIT, rngs=rngs)
        self.config, self.unroll = config, False
        self.words = embed(config.vocab_size)
        self.positions = embed(config.num_positions)
        self.token_types = embed(config.num_token_types) if config.num_token_types else None
        self.embedding_norm = layer_norm(config, rngs)
        make_layers = nnx.vmap(lambda key: Layer(config, dtype=dtype, rngs=nnx.Rngs(key)))
        self.layers = make_layers(jax.random.split(rngs.params(), config.num_layers))

    def __call__(
        self,
        ids: Int[Array, "batch seq"],
        segments: Int[Array, "batch seq"] | None = None,
        *,
        dropout_key: PRNGKeyArray | None = None,
        dropout_rate: float = 0.1,
    ) -> Float[Array, "batch seq hidden"]:
        """Returns the last layer's hidden states.

        Args:
            ids: Subword ids. A sentence may have at most `config.max_length`; a longer one gives NaN.
            segments: Which sentence of its row each subword belongs to, from 1, and 0 for padding; an ordinary
                attention mask will do. Sentences do not see each other, and each counts its positions from its start.
            dropout_key: Turns dropout on, for training.
            dropout_rate: The share of hidden states and attention weights that it drops.
        """
        segments = jnp.ones_like(ids) if segments is None else jnp.asarray(segments)
        x = self.words(ids) + self.positions(positions_within(segments) + self.config.first_position)
        if self.token_types is not None:
            x += self.token_types.embedding[0]
        visible = segments[:, :, None] == segments[:, None, :]
        graph, stacked = nnx.split(self.layers)

        # Keeping only the products for the backward pass halves its memory, and on a CPU saves a fifth of its time.
        @functools.partial(jax.checkpoint, policy=_KEEP_PRODUCTS, prevent_cse=False)
        def apply_layer(x: Array, layer: tuple[nnx.State, Array | None]) -> tuple[Array, None]:
            weights, seeds = layer
            return nnx.merge(graph, weights)(x, visible, seeds, dropout_rate), None

        seeds = draw_seeds(dropout_key, dropout_rate, (1 + self.config.num_layers, 3))
        first_seed, layer_seeds = (None, None) if seeds is None else (seeds[0, 0], seeds[1:])
        flat = dropout(self.embedding_norm(x).reshape(-1, x.shape[-1]), first_seed, dropout_rate)
        flat, _ = jax.lax.scan(apply_layer, flat, (stacked, layer_seeds), unroll=self.unroll)
        return flat.reshape(x.shape)


def positions_within(segments: Int[Array, "batch seq"]) -> Int[Array, "batch seq"]:
    """Returns each subword's place in its own sentence, and 0 for padding."""
    columns = jnp.arange(segments.shape[1])
    starts = jnp.where(segments != jnp.roll(segments, 1, axis=1), columns, 0)
    return jnp.where(segments > 0, columns - jax.lax.cummax(starts, axis=1), 0)
