"""What a stage minimizes. The usual objective is tagging: cross-entropy on each word's tag."""

import dataclasses
import functools
import zlib
from collections.abc import Callable
from typing import Any, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Float

from jaxshift.models.encoder import Encoder
from jaxshift.models.losses import masked_mean, soft_tagging_loss, tagging_loss
from jaxshift.models.tag_scheme import TagScheme
from jaxshift.models.tagger import Tagger
from jaxshift.models.transformer_tagger import TransformerTagger
from jaxshift.training.batches import Batches, PackedBatches, encode
from jaxshift.training.mixture import Mixture
from jaxshift.training.optimizer import (
    Hyperparameters,
    Optimizer,
    SparingEmbeddings,
    adamw,
    is_subword_embedding,
    linear_schedule,
)
from jaxshift.training.options import TrainOptions
from jaxshift.training.step import Loss, Metrics, StepContext

Arrays = dict[str, Array]
# Takes its own weights, the last layer's states, the head's logits and the batch.
AddedLoss = Callable[[Any, Array, Array, Arrays, StepContext], tuple[Array, Metrics]]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Problem:
    """An objective made ready for one tagger and mixture. The loop knows nothing else of a model.

    Attributes:
        weights: A tree of dicts of arrays.
        loss: Takes its means through `masked_mean`.
        optimizer: Problems whose loss and optimizer compare equal share their compiled step.
        schedule: Gives each step's hyperparameters.
        batches: Gives each step's data.
        tagger_of: Makes a tagger of such weights.
    """

    weights: Any
    loss: Loss
    optimizer: Optimizer
    schedule: Callable[[int], Hyperparameters]
    batches: Batches
    tagger_of: Callable[[Any], Tagger]


class Objective(Protocol):
    """A stage's losses: a frozen dataclass, whose fields go into the stage's digest."""

    def problem(self, tagger: Any, mixture: Mixture, options: TrainOptions) -> Problem: ...


def random_key(seed: int, purpose: str) -> Array:
    key = jax.random.key(np.uint32(seed), impl="threefry2x32")
    return jax.random.fold_in(key, np.uint32(zlib.crc32(purpose.encode())))


def split_weights(module: nnx.Module) -> tuple[nnx.GraphDef, dict[Any, Any]]:
    """Returns a module's structure and its weights as plain dicts, which `nnx.merge` joins again."""
    graph, state = nnx.split(module)
    return graph, nnx.to_pure_dict(state)


def prepare_for_step(encoder: Encoder, context: StepContext) -> None:
    """Sets up an encoder that was merged inside the step, and so is nobody else's."""
    encoder.unroll = context.unroll
    encoder.arithmetic = dataclasses.replace(encoder.arithmetic, in_training=True)


@dataclasses.dataclass(frozen=True)
class SubwordLoss:
    """Cross-entropy of the subwords inside words, with the tag that continues their word's.

    That is the word's label where it is known, and else the tag that the tagger gives it. The sum is divided by the
    weight of the labelled words, as theirs is, so that microbatches add up.
    """

    weight: float
    continuations: tuple[int, ...]

    def __call__(self, logits: Float[Array, "batch seq tags"], batch: Arrays, axis_name: str | None) -> Array:
        inside, labels = batch["inside"], batch["labels"]
        weights = is_known = labels >= 0
        if "targets" in batch:
            weights, is_known = batch["targets"].sum(-1), jnp.any((batch["targets"] > 0) & ~batch["pooled"], -1)
        first = jax.lax.cummax(jnp.where(inside, 0, jnp.arange(inside.shape[1])), axis=1)
        word_tags = jnp.take_along_axis(jnp.where(is_known, labels, logits.argmax(-1)), first, axis=1)
        wanted = jnp.asarray(self.continuations)[word_tags]
        losses = -jnp.take_along_axis(jax.nn.log_softmax(logits.astype(jnp.float32)), wanted[..., None], -1)[..., 0]
        both = jnp.stack([jnp.where(inside, losses, 0), weights], -1)
        total, count = masked_mean(both, jnp.ones_like(inside), axis_name=axis_name)
        return self.weight * total / jnp.where(count > 0, count, jnp.inf)


@dataclasses.dataclass(frozen=True)
class TaggerLoss:
    """The loss of `{"network": ..., "added": ...}` on one of `PackedBatches`."""

    graph: nnx.GraphDef
    dropout: float
    added: AddedLoss | None = None
    freeze_embeddings: bool = False
    subwords: SubwordLoss | None = None

    def __call__(self, weights: Any, batch: Arrays, context: StepContext) -> tuple[Array, Metrics]:
        if self.freeze_embeddings:
            weights = jax.tree.map_with_path(
                lambda path, array: jax.lax.stop_gradient(array) if is_subword_embedding(path) else array, weights
            )
        network = nnx.merge(self.graph, weights["network"])
        prepare_for_step(network.encoder, context)
        hidden, logits = network.hidden_and_logits(
            batch["ids"], batch["segments"], dropout_key=context.key, dropout_rate=self.dropout
        )
        if "targets" in batch:
            value = soft_tagging_loss(logits, batch["targets"], batch["pooled"], axis_name=context.axis_name)
        else:
            value = tagging_loss(logits, batch["labels"], axis_name=context.axis_name)
        if self.subwords:
            value += self.subwords(logits, batch, context.axis_name)
        if self.added is None:
            return value, {}
        more, metrics = self.added(weights["added"], hidden, logits, batch, context)
        return value + more, {"tagging_loss": value} | metrics


@dataclasses.dataclass(frozen=True)
class Tagging:
    """Fine-tunes a tagger with AdamW, at a rate that decays linearly.

    Attributes:
        freeze_embeddings: Leaves the subword embeddings as they are. They are a third of RoBERTa's weights, and those
            of words that training never sees stay comparable to the rest.
    """

    freeze_embeddings: bool = dataclasses.field(default=False, kw_only=True)

    def added(self, hidden_size: int, seed: int) -> tuple[dict[str, Any], AddedLoss | None, Optimizer]:
        """Returns the weights and the loss that a subclass adds, and the optimizer of all weights."""
        return {}, None, adamw

    def problem(self, tagger: TransformerTagger, mixture: Mixture, options: TrainOptions) -> Problem:
        encoder = tagger.network.encoder
        added_weights, added_loss, optimizer = self.added(encoder.config.hidden_size, options.seed)
        weight = options.subword_weight
        subwords = SubwordLoss(weight, TagScheme(tagger.tags).continuations()) if weight else None
        encoded = functools.partial(encode, tagger, options, for_raw_text=bool(weight))
        batches = PackedBatches(mixture, encoded, encoder, options)
        graph, weights = split_weights(tagger.network)
        return Problem(
            weights={"network": weights, "added": added_weights},
            loss=TaggerLoss(graph, options.dropout, added_loss, self.freeze_embeddings, subwords),
            optimizer=SparingEmbeddings(optimizer) if self.freeze_embeddings else optimizer,
            schedule=functools.partial(linear_schedule, options, batches.sampler.num_steps),
            batches=batches,
            tagger_of=lambda trained: dataclasses.replace(tagger, network=nnx.merge(graph, trained["network"])),
        )
