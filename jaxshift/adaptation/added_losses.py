"""The objective of a tagger's stage with the methods' losses, weights and optimizers joined to it."""

import dataclasses
from collections.abc import Hashable
from typing import Any

import jax
import jax.numpy as jnp
import optax
from flax import nnx
from jaxtyping import Array

from jaxshift.adaptation.method import Features, Method
from jaxshift.errors import InputError
from jaxshift.training.batches import domain_masks
from jaxshift.training.objective import AddedLoss, Arrays, Tagging, random_key, split_weights
from jaxshift.training.optimizer import Hyperparameters, Optimizer, adamw
from jaxshift.training.step import Metrics, StepContext


@dataclasses.dataclass(frozen=True)
class _MethodLosses:
    """The methods' losses, with the structure of each one's module, if it has one."""

    methods: tuple[Method, ...] = dataclasses.field(compare=False)
    graphs: dict[str, nnx.GraphDef] = dataclasses.field(compare=False)
    identity: Hashable

    def __call__(
        self, weights: Any, hidden: Array, logits: Array, batch: Arrays, context: StepContext
    ) -> tuple[Array, Metrics]:
        total, labels = jnp.zeros(()), batch["labels"]
        metrics: Metrics = {}
        for number, method in enumerate(self.methods, 1):
            key, graph = jax.random.fold_in(context.key, 1000 + number), self.graphs.get(method.name)
            features = Features(hidden, *domain_masks(batch), labels, context.progress, key, context.axis_name, logits)
            value, own = method.loss(None if graph is None else nnx.merge(graph, weights[method.name]), features)
            # A small microbatch may hold no target word, and then there is nothing to compare.
            has_target = features.mean(jnp.ones(labels.shape), features.is_target)
            total += has_target * value
            metrics |= {f"{method.name}_{name}": metric for name, metric in ({"loss": value} | own).items()}
        return total, metrics


@dataclasses.dataclass(frozen=True)
class _MethodOptimizers:
    """AdamW for the tagger, and their own optimizer for the methods with weights that have one."""

    methods: tuple[Method, ...] = dataclasses.field(compare=False)
    identity: Hashable

    def __call__(self, hyperparameters: Hyperparameters) -> optax.GradientTransformation:
        optimizers = {"shared": adamw(hyperparameters)}
        owners = {}
        for method in self.methods:
            own = method.optimizer()
            owners[method.name] = f"own-{method.name}" if own else "shared"
            optimizers.setdefault(owners[method.name], own)
        if len(optimizers) == 1:
            return optimizers["shared"]
        return optax.partition(optimizers, {"network": "shared", "added": owners})


@dataclasses.dataclass(frozen=True)
class TaggingWith(Tagging):
    """Tagging, plus the loss of each of `methods`. Its mixture needs a dataset of each domain."""

    methods: tuple[Method, ...]

    def added(self, hidden_size: int, seed: int) -> tuple[dict[str, Any], AddedLoss, Optimizer]:
        graphs, weights = {}, {}
        for method in self.methods:
            module = method.init(random_key(seed, f"{method.name} weights"), hidden_size)
            if module is None:
                continue
            if not isinstance(module, nnx.Module) or nnx.state(module, nnx.Not(nnx.Param)):
                raise InputError(
                    f"{method.name}.init must return an NNX module that holds only nnx.Param weights. "
                    "For dropout, use features.key; batch statistics are not supported."
                )
            graphs[method.name], weights[method.name] = split_weights(module)
        # A user's method may read more than its fields, so its step is never taken for another run's.
        are_ours = all(type(method).__module__.startswith("jaxshift.") for method in self.methods)
        identity = self.methods if are_ours else object()
        owners = tuple(method for method in self.methods if method.name in weights)
        return weights, _MethodLosses(self.methods, graphs, identity), _MethodOptimizers(owners, identity)
