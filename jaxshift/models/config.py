"""The shape of a BERT, and how each supported architecture's config.json spells it."""

import dataclasses
from typing import Any, Self

from jaxshift.errors import InputError
from jaxshift.models.hub import ModelFiles, damaged

ARCHITECTURES = ("bert", "distilbert", "roberta", "xlm-roberta")
ACTIVATIONS = ("gelu", "gelu_new", "gelu_pytorch_tanh", "relu", "silu")


class UnsupportedModelError(InputError):
    """The model is sound, but needs something that our BERT does not have."""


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

    @classmethod
    def _from_json(cls, raw: dict[str, Any]) -> Self:
        shared = {
            "architecture": raw["model_type"],
            "vocab_size": raw["vocab_size"],
            "num_positions": raw["max_position_embeddings"],
        }
        if raw["model_type"] == "distilbert":
            return cls(
                **shared,
                hidden_size=raw["dim"],
                intermediate_size=raw["hidden_dim"],
                num_layers=raw["n_layers"],
                num_heads=raw["n_heads"],
                num_token_types=0,
                activation=raw.get("activation", "gelu"),
            )
        return cls(
            **shared,
            hidden_size=raw["hidden_size"],
            intermediate_size=raw["intermediate_size"],
            num_layers=raw["num_hidden_layers"],
            num_heads=raw["num_attention_heads"],
            first_position=0 if raw["model_type"] == "bert" else raw.get("pad_token_id", 1) + 1,
            num_token_types=raw.get("type_vocab_size", 2),
            activation=raw.get("hidden_act", "gelu"),
            layer_norm_epsilon=raw.get("layer_norm_eps", 1e-12),
        )


def read_config(files: ModelFiles) -> BertConfig:
    """Returns a checkpoint's config, refusing any that our layers would compute wrongly."""
    raw = files.read_json("config.json", required=True)
    if "type_vocab_size" in raw and not raw.get("architectures"):
        raw.setdefault("model_type", "bert")  # Configs from before 2020, as BioBERT's, name no architecture.

    def unsupported(feature: str) -> UnsupportedModelError:
        return UnsupportedModelError(f"{files.name}: uses {feature}, which jaxshift's Flax BERT does not implement.")

    if raw.get("model_type") not in ARCHITECTURES:
        raise unsupported(f"the {raw.get('model_type')} architecture (not {', '.join(ARCHITECTURES)})")
    if raw.get("position_embedding_type", "absolute") != "absolute":
        raise unsupported(f"{raw['position_embedding_type']} positions")
    if raw.get("is_decoder"):
        raise unsupported("causal attention")
    if "AutoModel" in raw.get("auto_map", ()):
        raise unsupported("code of its own")
    try:
        config = BertConfig._from_json(raw)
    except KeyError as error:
        raise damaged(files.require("config.json"), f"it lacks {error}") from error
    if config.activation not in ACTIVATIONS:
        raise unsupported(f"the {config.activation} activation")
    return config
