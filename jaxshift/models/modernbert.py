"""ModernBERT (Warner et al., 2024): pre-norm, rotary positions, mostly local attention and a gated feed-forward."""

import dataclasses
import functools
from typing import Any

import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax.typing import DTypeLike
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from jaxshift.models.blocks import INIT, HeadTransform, MaskedLMHead, layer_norm, stack_layers
from jaxshift.models.encoder import Encoder
from jaxshift.models.families import UnsupportedFeatureError
from jaxshift.models.layers import Arithmetic, draw_seeds, dropout, positions_within, scan_layers

_HEAD_NAMES = {"dense": "head.dense", "norm": "head.norm"}
_LAYER_NAMES = {
    "query_key_value": "attn.Wqkv",
    "attention_out": "attn.Wo",
    "feed_forward_norm": "mlp_norm",
    "up": "mlp.Wi",
    "down": "mlp.Wo",
}
# A layer's residual stream, and the same normalised for the next layer's attention.
_States = tuple[Float[Array, "tokens hidden"], Float[Array, "tokens hidden"]]
_Rotation = Float[Array, "cos_sin batch seq 1 pairs"]


@dataclasses.dataclass(frozen=True, kw_only=True)
class ModernBertConfig:
    """The sizes of a ModernBERT encoder.

    Attributes:
        is_local: For each layer, whether it sees only the subwords up to `local_radius` away.
        global_theta: The base of the rotary positions' wavelengths in the other layers.
        local_theta: The same in the local ones.
    """

    architecture: str = "modernbert"
    vocab_size: int
    hidden_size: int
    intermediate_size: int
    num_heads: int
    max_length: int
    is_local: tuple[bool, ...]
    local_radius: int
    global_theta: float
    local_theta: float
    activation: str
    head_activation: str
    layer_norm_epsilon: float
    norm_bias: bool
    attention_bias: bool
    feed_forward_bias: bool
    head_bias: bool
    decoder_bias: bool

    @property
    def num_layers(self) -> int:
        return len(self.is_local)


def _read_theta(raw: dict[str, Any], layer_type: str, old_key: str, default: float) -> float:
    """transformers 5 writes `rope_parameters`, where earlier releases have a key for each theta."""
    rope = ((raw.get("rope_parameters") or {}).get(layer_type) or {}) | (raw.get("rope_scaling") or {})
    kind = rope.get("rope_type", rope.get("type", "default"))
    if kind != "default":
        raise UnsupportedFeatureError(f"{kind} scaling of its rotary positions")
    return rope.get("rope_theta") or raw.get(old_key) or default


def _rotation(positions: Int[Array, "batch seq"], theta: float, head_size: int) -> _Rotation:
    frequencies = 1 / theta ** (np.arange(0, head_size, 2, dtype=np.float32) / head_size)
    angles = positions[..., None, None] * frequencies
    return jnp.stack([jnp.cos(angles), jnp.sin(angles)])


def _rotate(x: Float[Array, "batch seq heads features"], rotation: _Rotation) -> Array:
    """Turns each feature of the first half, with its partner in the second, by its position's angle."""
    (cos, sin), (first, second) = rotation, jnp.split(x, 2, axis=-1)
    return jnp.concatenate([first * cos - second * sin, second * cos + first * sin], axis=-1).astype(x.dtype)


class Layer(nnx.Module):
    """Self-attention and a gated feed-forward network, each of a normalised input and added to the residual stream.

    In a checkpoint, the first layer has no norm before its attention, and a final norm follows the last. Here each
    layer ends with the next one's norm instead, so that all are alike and can be stacked.
    """

    def __init__(self, config: ModernBertConfig, *, rngs: nnx.Rngs) -> None:
        linear, size = functools.partial(nnx.Linear, kernel_init=INIT, rngs=rngs), config.hidden_size
        self.config = config
        self.query_key_value = linear(size, 3 * size, use_bias=config.attention_bias)
        self.attention_out = linear(size, size, use_bias=config.attention_bias)
        self.feed_forward_norm = layer_norm(config, rngs, use_bias=config.norm_bias)
        self.up = linear(size, 2 * config.intermediate_size, use_bias=config.feed_forward_bias)
        self.down = linear(config.intermediate_size, size, use_bias=config.feed_forward_bias)
        self.out_norm = layer_norm(config, rngs, use_bias=config.norm_bias)

    def __call__(
        self,
        states: _States,
        seed: Array | None,
        *,
        visible: Bool[Array, "batch seq seq"],
        rotation: _Rotation,
        dropout_rate: float,
        arithmetic: Arithmetic,
    ) -> _States:
        x, normalized = states
        projected = jnp.split(arithmetic.dense(normalized, self.query_key_value), 3, axis=1)
        query, key, value = (part.reshape(*visible.shape[:2], self.config.num_heads, -1) for part in projected)
        attended = arithmetic.attend(_rotate(query, rotation), _rotate(key, rotation), value, visible)
        x += dropout(arithmetic.dense(attended, self.attention_out), seed, dropout_rate)
        inner, gate = jnp.split(arithmetic.dense(self.feed_forward_norm(x), self.up), 2, axis=1)
        x += arithmetic.dense(arithmetic.activate(self.config.activation, inner) * gate, self.down)
        return x, self.out_norm(x).astype(normalized.dtype)


class ModernBert(Encoder):
    """A ModernBERT encoder. Its residual stream is never normalised in place and grows large, so it stays float32."""

    config: ModernBertConfig

    def __init__(self, config: ModernBertConfig, *, dtype: DTypeLike = jnp.float32, rngs: nnx.Rngs) -> None:
        super().__init__(config, dtype=dtype, rngs=rngs)
        self.words = nnx.Embed(config.vocab_size, config.hidden_size, embedding_init=INIT, rngs=rngs)
        self.embedding_norm = layer_norm(config, rngs, use_bias=config.norm_bias)
        self.layers = stack_layers(Layer, config, rngs)

    def __call__(
        self,
        ids: Int[Array, "batch seq"],
        segments: Int[Array, "batch seq"] | None = None,
        *,
        dropout_key: PRNGKeyArray | None = None,
        dropout_rate: float = 0.1,
    ) -> Float[Array, "batch seq hidden"]:
        """Returns the last hidden states; see `Encoder`. Dropout is on the attention's output only."""
        config, columns = self.config, jnp.arange(ids.shape[1])
        segments = jnp.ones_like(ids) if segments is None else jnp.asarray(segments)
        in_sentence = segments[:, :, None] == segments[:, None, :]
        is_near = jnp.abs(columns[:, None] - columns) <= config.local_radius
        positions, head_size = positions_within(segments), config.hidden_size // config.num_heads
        global_rotation = _rotation(positions, config.global_theta, head_size)
        local_rotation = _rotation(positions, config.local_theta, head_size)

        def apply(layer: Layer, states: _States, own: tuple[Array | None, Array]) -> _States:
            seed, is_local = own
            return layer(
                states,
                seed,
                visible=in_sentence & (is_near | ~is_local),
                rotation=jnp.where(is_local, local_rotation, global_rotation),
                dropout_rate=dropout_rate,
                arithmetic=self.arithmetic,
            )

        x = self.embedding_norm(self.words(ids)).reshape(-1, config.hidden_size)
        per_layer = draw_seeds(dropout_key, dropout_rate, (config.num_layers,)), jnp.array(config.is_local)
        states = x, x.astype(self.arithmetic.residual_dtype)
        _, hidden = scan_layers(apply, self.layers, states, per_layer, unroll=self.unroll)
        return hidden.astype(jnp.float32).reshape(*ids.shape, -1)

    @staticmethod
    def read_config(raw: dict[str, Any]) -> ModernBertConfig:
        if raw.get("is_causal"):
            raise UnsupportedFeatureError("causal attention")
        period, layer_types = raw.get("global_attn_every_n_layers", 3), raw.get("layer_types")
        by_period = [index % period > 0 for index in range(raw["num_hidden_layers"])]
        return ModernBertConfig(
            vocab_size=raw["vocab_size"],
            hidden_size=raw["hidden_size"],
            intermediate_size=raw["intermediate_size"],
            num_heads=raw["num_attention_heads"],
            max_length=raw["max_position_embeddings"],
            is_local=tuple([kind == "sliding_attention" for kind in layer_types] if layer_types else by_period),
            local_radius=raw.get("sliding_window") or raw.get("local_attention", 128) // 2,
            global_theta=_read_theta(raw, "full_attention", "global_rope_theta", 160_000.0),
            local_theta=_read_theta(raw, "sliding_attention", "local_rope_theta", 10_000.0),
            activation=raw.get("hidden_activation", "gelu"),
            head_activation=raw.get("classifier_activation", "gelu"),
            layer_norm_epsilon=raw.get("norm_eps", 1e-5),
            norm_bias=raw.get("norm_bias", False),
            attention_bias=raw.get("attention_bias", False),
            feed_forward_bias=raw.get("mlp_bias", False),
            head_bias=raw.get("classifier_bias", False),
            decoder_bias=raw.get("decoder_bias", True),
        )

    @staticmethod
    def bare_name(name: str) -> str:
        return name.removeprefix("model.")

    def tensor_names(self) -> dict[str, str | list[str]]:
        next_norms = [f"layers.{index}.attn_norm" for index in range(1, self.config.num_layers)]
        return {
            "words": "embeddings.tok_embeddings",
            "embedding_norm": "embeddings.norm",
            "layers.out_norm": [*next_norms, "final_norm"],
            **{f"layers.{ours}": f"layers.{{}}.{theirs}" for ours, theirs in _LAYER_NAMES.items()},
        }

    def export_names(self) -> tuple[str, str]:
        return "ModernBertForTokenClassification", "model"

    def _head_options(self) -> dict[str, Any]:
        config = self.config
        return {"activation": config.head_activation, "dense_bias": config.head_bias, "norm_bias": config.norm_bias}

    def head_transform(self, *, rngs: nnx.Rngs) -> HeadTransform:
        return HeadTransform(self.config, _HEAD_NAMES, **self._head_options(), rngs=rngs)

    def masked_lm_head(self, *, dtype: DTypeLike, rngs: nnx.Rngs) -> MaskedLMHead:
        names = _HEAD_NAMES | ({"": "decoder"} if self.config.decoder_bias else {})
        return MaskedLMHead(self.config, names, **self._head_options(), dtype=dtype, rngs=rngs)
