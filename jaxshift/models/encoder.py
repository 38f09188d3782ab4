"""What an encoder family implements, and the token classifier that is built on any of them."""

from typing import Any, Self

import jax
import jax.numpy as jnp
from flax import nnx
from jax.typing import DTypeLike
from jaxtyping import Array, Float, Int, PRNGKeyArray

from jaxshift.errors import InputError
from jaxshift.models import families, weights
from jaxshift.models.hub import ModelFiles
from jaxshift.models.layers import Arithmetic, draw_seeds, dropout


class Encoder(weights.CheckpointModule):
    """A transformer encoder for packed rows. Each family has a subclass, which is listed in `families.FAMILIES`.

    Attributes:
        config: Its sizes.
        words: The subword embeddings.
        layers: For `scan_layers`: one module with stacked weights, or an `nnx.List` of layers that may differ.
        unroll: Set it to have each layer compiled on its own, which runs faster.
        arithmetic: Its precision, and the hardware that it is tuned for.
    """

    words: nnx.Embed
    layers: nnx.Module

    def __init__(self, config: families.EncoderConfig, *, dtype: DTypeLike = jnp.float32, rngs: nnx.Rngs) -> None:
        self.config, self.unroll, self.arithmetic = config, False, Arithmetic.of(dtype)

    def __call__(
        self,
        ids: Int[Array, "batch seq"],
        segments: Int[Array, "batch seq"] | None = None,
        *,
        dropout_key: PRNGKeyArray | None = None,
        dropout_rate: float = 0.1,
    ) -> Float[Array, "batch seq hidden"]:
        """Returns the last layer's hidden states, in float32.

        Args:
            ids: Subword ids. A sentence may have at most `config.max_length`.
            segments: Which sentence of its row each subword belongs to, from 1, and 0 for padding; an ordinary
                attention mask will do. Sentences do not see each other, and each counts its positions from its start.
            dropout_key: Turns dropout on, for training.
            dropout_rate: The share of hidden states and attention weights that it drops.
        """
        raise NotImplementedError

    @staticmethod
    def read_config(raw: dict[str, Any]) -> families.EncoderConfig:
        """Returns the config, given config.json.

        A `KeyError` is reported as a damaged file, and an `UnsupportedFeatureError` as a model that we cannot run.
        """
        raise NotImplementedError

    @staticmethod
    def bare_name(name: str) -> str:
        """Returns a tensor's name without the prefix that the encoder has in a checkpoint with a head."""
        raise NotImplementedError

    def export_names(self) -> tuple[str, str]:
        """Returns the class of its token classifier in transformers, and the prefix of the encoder's tensors there."""
        raise NotImplementedError

    def head_transform(self, *, rngs: nnx.Rngs) -> weights.CheckpointModule | None:
        """Returns any new layers that a token classifier has between the encoder and its output layer."""
        return None

    def masked_lm_head(self, *, dtype: DTypeLike, rngs: nnx.Rngs) -> weights.CheckpointModule:
        """Returns a new head that takes hidden states and the embedding table, and gives logits for the vocabulary."""
        raise InputError(f"jaxshift has no masked-language-model head for {self.config.architecture}. Leave out mlm.")


def read_checkpoint(files: ModelFiles) -> tuple[families.EncoderConfig, weights.Tensors]:
    """Returns a checkpoint's config, and all its tensors under their `bare_name`."""
    config = families.read_config(files)
    family = families.encoder_class(config.architecture)
    return config, {family.bare_name(name): tensor for name, tensor in weights.read_tensors(files).items()}


def build_encoder(config: families.EncoderConfig, tensors: weights.Tensors, *, dtype: DTypeLike, model: str) -> Encoder:
    """Returns the encoder among a checkpoint's tensors; `model` names it in messages."""
    family = families.encoder_class(config.architecture)
    encoder = nnx.eval_shape(lambda: family(config, dtype=dtype, rngs=nnx.Rngs(0)))
    encoder.load_tensors(tensors, model=model)
    return encoder


class TokenClassifier(nnx.Module):
    """An encoder with a dense layer that scores each subword's tags, drawn from N(0, 0.02²) and computed in float32.

    Attributes:
        bert: The encoder, of any family. Training checkpoints store its weights under this name.
        transform: The family's `head_transform`, if it has one.
        head: The dense layer.
    """

    def __init__(self, bert: Encoder, num_tags: int, *, rngs: nnx.Rngs) -> None:
        self.bert = bert
        self.head = nnx.Linear(bert.config.hidden_size, num_tags, kernel_init=nnx.initializers.normal(0.02), rngs=rngs)
        self.transform: Any = bert.head_transform(rngs=rngs)

    @property
    def encoder(self) -> Encoder:
        return self.bert

    def with_encoder(self, encoder: Encoder) -> Self:
        """Returns a copy with the same head on another encoder."""
        network = nnx.clone(self)
        network.bert = encoder
        return network

    def __call__(
        self,
        ids: Int[Array, "batch seq"],
        segments: Int[Array, "batch seq"] | None = None,
        *,
        dropout_key: PRNGKeyArray | None = None,
        dropout_rate: float = 0.1,
    ) -> Float[Array, "batch seq tags"]:
        """Returns the logits; the arguments are the encoder's."""
        return self.hidden_and_logits(ids, segments, dropout_key=dropout_key, dropout_rate=dropout_rate)[1]

    def hidden_and_logits(
        self,
        ids: Int[Array, "batch seq"],
        segments: Int[Array, "batch seq"] | None = None,
        *,
        dropout_key: PRNGKeyArray | None = None,
        dropout_rate: float = 0.1,
    ) -> tuple[Float[Array, "batch seq hidden"], Float[Array, "batch seq tags"]]:
        """Returns the encoder's last hidden states, and the logits."""
        encoder_key, head_key = (None, None) if dropout_key is None else jax.random.split(dropout_key)
        hidden = self.encoder(ids, segments, dropout_key=encoder_key, dropout_rate=dropout_rate)
        features = hidden if self.transform is None else self.transform(hidden)
        return hidden, self.head(dropout(features, draw_seeds(head_key, dropout_rate, ()), dropout_rate))
