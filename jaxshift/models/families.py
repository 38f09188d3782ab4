"""The table of encoder families, and the checks on config.json that all of them share.

A family's module is imported only when its network is needed: Flax is slow to import, and a run whose embeddings are
cached never uses it.
"""

import pkgutil
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from jaxshift.errors import InputError
from jaxshift.models.hub import ModelFiles, damaged

if TYPE_CHECKING:
    from jaxshift.models.encoder import Encoder


class Family(NamedTuple):
    """Where an architecture is implemented.

    Attributes:
        encoder: Its subclass of `Encoder`, as `module:Class`.
        positions_follow_padding: Whether positions are numbered from the padding id plus one, as RoBERTa's are.
    """

    encoder: str
    positions_follow_padding: bool = False


# By the `model_type` in config.json.
FAMILIES = {
    "bert": Family("jaxshift.models.bert:Bert"),
    "distilbert": Family("jaxshift.models.bert:Bert"),
    "roberta": Family("jaxshift.models.bert:Bert", positions_follow_padding=True),
    "xlm-roberta": Family("jaxshift.models.bert:Bert", positions_follow_padding=True),
    "modernbert": Family("jaxshift.models.modernbert:ModernBert"),
    "deberta-v2": Family("jaxshift.models.deberta:Deberta"),
}
_ACTIVATION_KEYS = {
    "distilbert": ("activation",),
    "modernbert": ("hidden_activation", "classifier_activation"),
}
_ACTIVATIONS = ("gelu", "gelu_new", "gelu_pytorch_tanh", "relu", "silu")


class UnsupportedModelError(InputError):
    """The model is sound, but needs something that no encoder family implements."""


class UnsupportedFeatureError(Exception):
    """Names what a config asks for and its family lacks, such as "a convolution"."""


def unsupported(model: str, feature: object) -> UnsupportedModelError:
    # Stored fingerprints quote these words; see `SentenceEncoder`.
    return UnsupportedModelError(f"{model}: uses {feature}, which jaxshift's Flax BERT does not implement.")


class EncoderConfig(Protocol):
    """What the library reads of a family's config, which is a frozen dataclass."""

    @property
    def architecture(self) -> str: ...
    @property
    def vocab_size(self) -> int: ...
    @property
    def hidden_size(self) -> int: ...
    @property
    def num_layers(self) -> int: ...
    @property
    def max_length(self) -> int: ...


def encoder_class(architecture: str) -> "type[Encoder]":
    return pkgutil.resolve_name(FAMILIES[architecture].encoder)


def first_position(raw: dict[str, Any]) -> int:
    """Returns the position of a sentence's first subword, given config.json."""
    return raw.get("pad_token_id", 1) + 1 if FAMILIES[raw["model_type"]].positions_follow_padding else 0


def _read_supported(files: ModelFiles) -> dict[str, Any]:
    """Returns config.json, refusing a model that our layers would compute wrongly."""
    raw = files.read_json("config.json", required=True)
    if "type_vocab_size" in raw and not raw.get("architectures"):
        raw.setdefault("model_type", "bert")  # Configs from before 2020, as BioBERT's, name no architecture.
    architecture = str(raw.get("model_type"))
    activations = [raw.get(key, "gelu") for key in _ACTIVATION_KEYS.get(architecture, ("hidden_act",))]
    unknown = [name for name in activations if name not in _ACTIVATIONS]
    if architecture not in FAMILIES:
        feature = f"the {architecture} architecture (not {', '.join(FAMILIES)})"
    # Some ModernBERTs have this key from the code that trained them, and transformers ignores it.
    elif raw.get("position_embedding_type", "absolute") != "absolute" and architecture != "modernbert":
        feature = f"{raw['position_embedding_type']} positions"
    elif raw.get("is_decoder"):
        feature = "causal attention"
    elif "AutoModel" in raw.get("auto_map", ()):
        feature = "code of its own"
    elif unknown:
        feature = f"the {unknown[0]} activation"
    else:
        return raw
    raise unsupported(files.name, feature)


def read_max_length(files: ModelFiles) -> int:
    """Returns the most subwords that a supported model reads at once, without importing its family."""
    raw = _read_supported(files)
    if "max_position_embeddings" not in raw:
        raise damaged(files.require("config.json"), "it lacks 'max_position_embeddings'")
    return raw["max_position_embeddings"] - first_position(raw)


def read_config(files: ModelFiles) -> EncoderConfig:
    """Returns a checkpoint's config, as its family's dataclass."""
    raw = _read_supported(files)
    family = encoder_class(raw["model_type"])
    try:
        return family.read_config(raw)
    except KeyError as error:
        raise damaged(files.require("config.json"), f"it lacks {error}") from error
    except UnsupportedFeatureError as feature:
        raise unsupported(files.name, feature) from None
