"""The BERT family (Devlin et al., 2019): BERT, DistilBERT, RoBERTa and XLM-R."""

import dataclasses
import functools
from typing import Any

import jax.numpy as jnp
from flax import nnx
from jax.typing import DTypeLike
from jaxtyping import Array, Float, Int, PRNGKeyArray

from jaxshift.files import PathLike
from jaxshift.models import families
from jaxshift.models.blocks import INIT, MaskedLMHead, PostNormLayer, layer_norm, stack_layers
from jaxshift.models.encoder import Encoder, build_encoder, read_checkpoint
from jaxshift.models.hub import ModelFiles
from jaxshift.models.layers import draw_seeds, dropout, positions_within, scan_layers

# Each architecture's token classifier in transformers, and the prefix of its encoder's tensors there.
_EXPORT_NAMES = {
    "bert": ("BertForTokenClassification", "bert"),
    "distilbert": ("DistilBertForTokenClassification", "distilbert"),
    "roberta": ("RobertaForTokenClassification", "roberta"),
    "xlm-roberta": ("XLMRobertaForTokenClassification", "roberta"),
}
_EMBEDDING_NAMES = {
    "words": "embeddings.word_embeddings",
    "positions": "embeddings.position_embeddings",
    "token_types": "embeddings.token_type_embeddings",
    "embedding_norm": "embeddings.LayerNorm",
}
# Ours: (BERT's, RoBERTa's and XLM-R's name, DistilBERT's name).
_LAYER_NAMES = {
    "query": ("attention.self.query", "attention.q_lin"),
    "key": ("attention.self.key", "attention.k_lin"),
    "value": ("attention.self.value", "attention.v_lin"),
    "attention_out": ("attention.output.dense", "attention.out_lin"),
    "attention_norm": ("attention.output.LayerNorm", "sa_layer_norm"),
    "up": ("intermediate.dense", "ffn.lin1"),
    "down": ("output.dense", "ffn.lin2"),
    "out_norm": ("output.LayerNorm", "output_layer_norm"),
}


@dataclasses.dataclass(frozen=True, kw_only=True)
class BertConfig:
    """The sizes of a BERT encoder; the defaults are BERT-base's.

    Attributes:
        architecture: The `model_type` of its checkpoints.
        num_positions: Rows of the position table.
        first_position: The row of a sentence's first subword; RoBERTa starts after its padding id.
        num_token_types: Rows of the token-type table; DistilBERT has none.
    """

    vocab_size: int
    architecture: str = "bert"
    hidden_size: int = 768
    intermediate_size: int = 3072
    num_layers: int = 12
    num_heads: int = 12
    num_positions: int = 512
    first_position: int = 0
    num_token_types: int = 2
    activation: str = "gelu"
    layer_norm_epsilon: float = 1e-12

    @property
    def max_length(self) -> int:
        """The most subwords in a sentence, special tokens included."""
        return self.num_positions - self.first_position


class Bert(Encoder):
    """A BERT, DistilBERT, RoBERTa or XLM-R encoder; `load_bert` gives one with pretrained weights.

    Weights, residual sums and normalisation are float32, and matrix products run in `dtype`. The layers' weights are
    stacked along a first axis and scanned, so that compiling does not take longer with depth.
    """

    config: BertConfig

    def __init__(self, config: BertConfig, *, dtype: DTypeLike = jnp.float32, rngs: nnx.Rngs) -> None:
        super().__init__(config, dtype=dtype, rngs=rngs)
        embed = functools.partial(nnx.Embed, features=config.hidden_size, embedding_init=INIT, rngs=rngs)
        self.words = embed(config.vocab_size)
        self.positions = embed(config.num_positions)
        self.token_types = embed(config.num_token_types) if config.num_token_types else None
        self.embedding_norm = layer_norm(config, rngs)
        self.layers = stack_layers(PostNormLayer, config, rngs)

    def __call__(
        self,
        ids: Int[Array, "batch seq"],
        segments: Int[Array, "batch seq"] | None = None,
        *,
        dropout_key: PRNGKeyArray | None = None,
        dropout_rate: float = 0.1,
    ) -> Float[Array, "batch seq hidden"]:
        """Returns the last hidden states; see `Encoder`. A sentence longer than `config.max_length` gives NaN."""
        segments = jnp.ones_like(ids) if segments is None else jnp.asarray(segments)
        x = self.words(ids) + self.positions(positions_within(segments) + self.config.first_position)
        if self.token_types is not None:
            x += self.token_types.embedding[0]
        visible = segments[:, :, None] == segments[:, None, :]
        seeds = draw_seeds(dropout_key, dropout_rate, (1 + self.config.num_layers, 3))
        first_seed, layer_seeds = (None, None) if seeds is None else (seeds[0, 0], seeds[1:])
        flat = dropout(self.embedding_norm(x).reshape(-1, x.shape[-1]), first_seed, dropout_rate)
        apply = functools.partial(
            PostNormLayer.__call__, visible=visible, dropout_rate=dropout_rate, arithmetic=self.arithmetic
        )
        flat = flat.astype(self.arithmetic.residual_dtype)
        flat = scan_layers(apply, self.layers, flat, layer_seeds, unroll=self.unroll)
        return flat.astype(jnp.float32).reshape(x.shape)

    @staticmethod
    def read_config(raw: dict[str, Any]) -> BertConfig:
        shared = {
            "architecture": raw["model_type"],
            "vocab_size": raw["vocab_size"],
            "num_positions": raw["max_position_embeddings"],
        }
        if raw["model_type"] == "distilbert":
            return BertConfig(
                **shared,
                hidden_size=raw["dim"],
                intermediate_size=raw["hidden_dim"],
                num_layers=raw["n_layers"],
                num_heads=raw["n_heads"],
                num_token_types=0,
                activation=raw.get("activation", "gelu"),
            )
        return BertConfig(
            **shared,
            hidden_size=raw["hidden_size"],
            intermediate_size=raw["intermediate_size"],
            num_layers=raw["num_hidden_layers"],
            num_heads=raw["num_attention_heads"],
            first_position=families.first_position(raw),
            num_token_types=raw.get("type_vocab_size", 2),
            activation=raw.get("hidden_act", "gelu"),
            layer_norm_epsilon=raw.get("layer_norm_eps", 1e-12),
        )

    @staticmethod
    def bare_name(name: str) -> str:
        for _, prefix in _EXPORT_NAMES.values():
            name = name.removeprefix(f"{prefix}.")
        # Old checkpoints keep TensorFlow's names.
        return name.replace("LayerNorm.gamma", "LayerNorm.weight").replace("LayerNorm.beta", "LayerNorm.bias")

    def tensor_names(self) -> dict[str, str]:
        is_distilled = self.config.architecture == "distilbert"
        layer = "transformer.layer.{}" if is_distilled else "encoder.layer.{}"
        layers = {f"layers.{ours}": f"{layer}.{theirs[is_distilled]}" for ours, theirs in _LAYER_NAMES.items()}
        return _EMBEDDING_NAMES | layers

    def export_names(self) -> tuple[str, str]:
        return _EXPORT_NAMES[self.config.architecture]

    def masked_lm_head(self, *, dtype: DTypeLike, rngs: nnx.Rngs) -> MaskedLMHead:
        activation, transform = self.config.activation, "cls.predictions.transform"
        names = {"dense": f"{transform}.dense", "norm": f"{transform}.LayerNorm", "": "cls.predictions"}
        if self.config.architecture == "distilbert":
            names = {"dense": "vocab_transform", "norm": "vocab_layer_norm", "": "vocab_projector"}
        elif "roberta" in self.config.architecture:
            activation, names = "gelu", {"dense": "lm_head.dense", "norm": "lm_head.layer_norm", "": "lm_head"}
        return MaskedLMHead(self.config, names, activation=activation, dtype=dtype, rngs=rngs)


def load_bert(model: PathLike | ModelFiles, *, dtype: DTypeLike = jnp.float32) -> Bert:
    """Returns the encoder of a BERT, DistilBERT, RoBERTa or XLM-R checkpoint, without its task head.

    Args:
        model: A Hugging Face name, or a folder.
        dtype: The type in which matrix products run; the weights stay float32.
    """
    files = model if isinstance(model, ModelFiles) else ModelFiles(model)
    encoder = build_encoder(*read_checkpoint(files), dtype=dtype, model=files.name)
    if not isinstance(encoder, Bert):
        raise families.UnsupportedModelError(f"{files.name}: is a {encoder.config.architecture}, not a BERT.")
    return encoder
