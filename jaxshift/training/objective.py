"""The plain tagger's loss, and the place where another can join it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import optax
from flax import nnx
from jaxtyping import Array, Float

from jaxshift.corpus.corpus import Corpus
from jaxshift.models.losses import tagging_loss
from jaxshift.training.step import Loss, Metrics, StepContext

AddedLoss = Callable[[Any, Float[Array, "batch seq hidden"], Array, StepContext], tuple[Float[Array, ""], Metrics]]


class Addition(NamedTuple):
    """A loss that joins the tagger's.

    Attributes:
        weights: Its own, by owner.
        loss: Takes those, the last layer's states and the batch's labels.
        optimizers: For each owner that does not share the tagger's.
        target: Unlabelled text, of which each batch gets as many sentences as it has labelled ones.
    """

    weights: dict[str, Any]
    loss: AddedLoss
    optimizers: dict[str, optax.GradientTransformation]
    target: Corpus

    def optimizer(self, shared: optax.GradientTransformation) -> optax.GradientTransformation:
        if not self.optimizers:
            return shared
        owners = {name: f"own-{name}" if name in self.optimizers else "shared" for name in self.weights}
        own = {owners[name]: optimizer for name, optimizer in self.optimizers.items()}
        return optax.partition({"shared": shared} | own, {"network": "shared", "added": owners})


def split_weights(module: nnx.Module) -> tuple[nnx.GraphDef, dict[Any, Any]]:
    """Returns a module's structure and its weights as plain dicts, which `nnx.merge` joins again."""
    graph, state = nnx.split(module)
    return graph, nnx.to_pure_dict(state)


def tagger_loss(graph: nnx.GraphDef, *, dropout: float, added: AddedLoss | None = None) -> Loss:
    """Returns the loss of `{"network": ..., "added": ...}` on a `PackedFeed`'s batch."""

    def loss(weights: Any, batch: dict[str, Array], context: StepContext) -> tuple[Array, Metrics]:
        hidden, logits = nnx.merge(graph, weights["network"]).hidden_and_logits(
            batch["ids"], batch["segments"], dropout_key=context.key, dropout_rate=dropout
        )
        value = tagging_loss(logits, batch["labels"], axis_name=context.axis_name)
        if added is None:
            return value, {}
        more, metrics = added(weights["added"], hidden, batch["labels"], context)
        return value + more, {"tagging_loss": value} | metrics

    return loss
