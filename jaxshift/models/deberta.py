"""DeBERTa-v3 (He et al., 2021): BERT's layers, with attention that scores contents against relative positions."""

import dataclasses
import functools
from typing import Any

import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax.typing import DTypeLike
from jaxtyping import Array, Float, Int, PRNGKeyArray

from jaxshift.models.blocks import INIT, MaskedLMHead, PostNormLayer, layer_norm, stack_layers
from jaxshift.models.encoder import Encoder
from jaxshift.models.families import UnsupportedFeatureError
from jaxshift.models.layers import draw_seeds, dropout, scan_layers

_EMBEDDING_NAMES = {
    "words": "embeddings.word_embeddings",
    "embedding_norm": "embeddings.LayerNorm",
    "distances": "encoder.rel_embeddings",
    "distance_norm": "encoder.LayerNorm",
}
_LAYER_NAMES = {
    "query": "attention.self.query_proj",
    "key": "attention.self.key_proj",
    "value": "attention.self.value_proj",
    "attention_out": "attention.output.dense",
    "attention_norm": "attention.output.LayerNorm",
    "up": "intermediate.dense",
    "down": "output.dense",
    "out_norm": "output.LayerNorm",
}
_MASKED_LM = "lm_predictions.lm_head"
# A score has three terms, so it is divided by √(3d) and not by √d.
_SCALE = 3**-0.5


@dataclasses.dataclass(frozen=True, kw_only=True)
class DebertaConfig:
    """The sizes of a DeBERTa-v3 encoder.

    Attributes:
        num_buckets: Rows of the table of relative positions, for each direction. 0 gives each distance its own.
        max_distance: The distance from which all share the last row.
    """

    architecture: str = "deberta-v2"
    vocab_size: int
    hidden_size: int
    intermediate_size: int
    num_layers: int
    num_heads: int
    max_length: int
    num_buckets: int
    max_distance: int
    activation: str
    layer_norm_epsilon: float

    @property
    def span(self) -> int:
        return self.num_buckets or self.max_distance


def distance_rows(distances: Int[np.ndarray, " distances"], config: DebertaConfig) -> Int[np.ndarray, " distances"]:
    """Returns the table's row for each query's position minus a key's. Far ones share rows, on a logarithmic scale."""
    if config.num_buckets:
        near = config.num_buckets // 2
        share = np.log(np.maximum(np.abs(distances), near) / near) / np.log((config.max_distance - 1) / near)
        far = np.sign(distances) * (np.ceil(share * (near - 1)).astype(int) + near)
        distances = np.where(np.abs(distances) <= near, distances, far)
    return np.clip(distances + config.span, 0, 2 * config.span - 1)


def _relative_scores(
    contents: Float[Array, "batch seq heads features"], by_offset: Float[Array, "offsets heads features"]
) -> Float[Array, "batch heads seq seq"]:
    """Returns `contents[i] · by_offset[j - i + seq]`, given 2 · seq offsets.

    Reading the products back in rows that are one shorter shifts each row by its index. That spares a gather, and the
    scatter in its gradient (Huang et al., 2018).
    """
    batch, width, num_heads, _ = contents.shape
    flat = jnp.einsum("bihd,ohd->bhio", contents, by_offset).reshape(batch, num_heads, -1)
    return flat[..., width:].reshape(batch, num_heads, width, -1)[..., :width].astype(jnp.float32)


def _names(value: str | list[str] | None) -> set[str]:
    return {name.strip() for name in value.lower().split("|")} if isinstance(value, str) else set(value or ())


def _check_is_v3(raw: dict[str, Any]) -> None:
    """The `model_type` also covers DeBERTa-v2, and switches that no v3 checkpoint uses."""
    size, head_size = raw["hidden_size"], raw["hidden_size"] // raw["num_attention_heads"]
    is_as_in_v3 = {
        "relative_attention": raw.get("relative_attention"),
        "share_att_key": raw.get("share_att_key"),
        "pos_att_type": _names(raw.get("pos_att_type")) == {"c2p", "p2c"},
        "norm_rel_ebd": "layer_norm" in _names(raw.get("norm_rel_ebd")),
        "position_biased_input": not raw.get("position_biased_input", True),
        "type_vocab_size": not raw.get("type_vocab_size"),
        "conv_kernel_size": not raw.get("conv_kernel_size"),
        "embedding_size": raw.get("embedding_size", size) == size,
        "attention_head_size": raw.get("attention_head_size", head_size) == head_size,
    }
    others = [key for key, is_same in is_as_in_v3.items() if not is_same]
    if others:
        raise UnsupportedFeatureError(f"a DeBERTa that differs from v3 in {', '.join(others)}")


class Deberta(Encoder):
    """A DeBERTa-v3 encoder. It knows only relative positions, so packing needs no more than the mask."""

    config: DebertaConfig

    def __init__(self, config: DebertaConfig, *, dtype: DTypeLike = jnp.float32, rngs: nnx.Rngs) -> None:
        super().__init__(config, dtype=dtype, rngs=rngs)
        embed = functools.partial(nnx.Embed, features=config.hidden_size, embedding_init=INIT, rngs=rngs)
        self.words, self.embedding_norm = embed(config.vocab_size), layer_norm(config, rngs)
        self.distances, self.distance_norm = embed(2 * config.span), layer_norm(config, rngs)
        self.layers = stack_layers(PostNormLayer, config, rngs)

    def __call__(
        self,
        ids: Int[Array, "batch seq"],
        segments: Int[Array, "batch seq"] | None = None,
        *,
        dropout_key: PRNGKeyArray | None = None,
        dropout_rate: float = 0.1,
    ) -> Float[Array, "batch seq hidden"]:
        """Returns the last hidden states; see `Encoder`."""
        config, arithmetic, width = self.config, self.arithmetic, ids.shape[1]
        segments = jnp.ones_like(ids) if segments is None else jnp.asarray(segments)
        visible = segments[:, :, None] == segments[:, None, :]
        # Every layer projects the table, so it gets only the rows that this width can reach.
        used, rows = np.unique(distance_rows(np.arange(-width, width + 1), config), return_inverse=True)
        table = self.distance_norm(self.distances(jnp.asarray(used)))

        def apply(layer: PostNormLayer, x: Array, seeds: Array | None) -> Array:
            def with_positions(query: Array, key: Array) -> tuple[Array, Array]:
                dropped = dropout(table, None if seeds is None else seeds[3], dropout_rate)
                projected = arithmetic.project(dropped, layer.query, layer.key)
                as_query, as_key = (part.reshape(len(used), config.num_heads, -1) for part in projected)
                content_to_position = _relative_scores(query, as_key[rows[:0:-1]])
                position_to_content = _relative_scores(key, as_query[rows[:-1]]).swapaxes(2, 3)
                return query * _SCALE, (content_to_position + position_to_content) * (_SCALE * key.shape[-1] ** -0.5)

            return layer(
                x,
                seeds,
                visible=visible,
                dropout_rate=dropout_rate,
                arithmetic=arithmetic,
                with_positions=with_positions,
            )

        seeds = draw_seeds(dropout_key, dropout_rate, (1 + config.num_layers, 4))
        first_seed, layer_seeds = (None, None) if seeds is None else (seeds[0, 0], seeds[1:])
        x = dropout(self.embedding_norm(self.words(ids)).reshape(-1, config.hidden_size), first_seed, dropout_rate)
        x = scan_layers(apply, self.layers, x.astype(arithmetic.residual_dtype), layer_seeds, unroll=self.unroll)
        return x.astype(jnp.float32).reshape(*ids.shape, -1)

    @staticmethod
    def read_config(raw: dict[str, Any]) -> DebertaConfig:
        _check_is_v3(raw)
        max_distance = raw.get("max_relative_positions", -1)
        return DebertaConfig(
            vocab_size=raw["vocab_size"],
            hidden_size=raw["hidden_size"],
            intermediate_size=raw["intermediate_size"],
            num_layers=raw["num_hidden_layers"],
            num_heads=raw["num_attention_heads"],
            max_length=raw["max_position_embeddings"],
            num_buckets=max(0, raw.get("position_buckets", 0)),
            max_distance=max_distance if max_distance > 0 else raw["max_position_embeddings"],
            activation=raw.get("hidden_act", "gelu"),
            layer_norm_epsilon=raw.get("layer_norm_eps", 1e-7),
        )

    @staticmethod
    def bare_name(name: str) -> str:
        # With `legacy` in its config, transformers saves the masked-word head under BERT's names.
        name = name.replace("cls.predictions.transform", _MASKED_LM).replace("cls.predictions", _MASKED_LM)
        return name.removeprefix("deberta.")

    def tensor_names(self) -> dict[str, str]:
        layers = {f"layers.{ours}": f"encoder.layer.{{}}.{theirs}" for ours, theirs in _LAYER_NAMES.items()}
        return _EMBEDDING_NAMES | layers

    def export_names(self) -> tuple[str, str]:
        return "DebertaV2ForTokenClassification", "deberta"

    def masked_lm_head(self, *, dtype: DTypeLike, rngs: nnx.Rngs) -> MaskedLMHead:
        names = {"dense": f"{_MASKED_LM}.dense", "norm": f"{_MASKED_LM}.LayerNorm", "": _MASKED_LM}
        return MaskedLMHead(self.config, names, activation=self.config.activation, dtype=dtype, rngs=rngs)
