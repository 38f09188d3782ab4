"""Joins the methods' losses, weights and optimizers into one addition to the tagger's stage."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array

from jaxshift.adaptation.method import Features, Method
from jaxshift.adaptation.task import Task
from jaxshift.errors import InputError
from jaxshift.training.examples import UNLABELLED
from jaxshift.training.objective import Addition, split_weights
from jaxshift.training.step import Metrics, StepContext


def has_loss(method: Method) -> bool:
    return type(method).loss is not Method.loss


def addition_of(methods: Sequence[Method], task: Task, hidden_size: int) -> Addition | None:
    """Returns what the methods add to the loss, if anything."""
    if not (methods := [method for method in methods if has_loss(method)]):
        return None
    modules = {method.name: method.init(task.key(f"{method.name} weights"), hidden_size) for method in methods}
    for name, module in modules.items():
        if module is not None and (not isinstance(module, nnx.Module) or nnx.state(module, nnx.Not(nnx.Param))):
            raise InputError(
                f"{name}.init must return an NNX module that holds only nnx.Param weights. "
                "For dropout, use features.key; batch statistics are not supported."
            )
    parts = {name: split_weights(module) for name, module in modules.items() if module is not None}

    def loss(weights: Any, hidden: Array, labels: Array, context: StepContext) -> tuple[Array, Metrics]:
        total = jnp.zeros(())
        metrics: Metrics = {}
        for number, method in enumerate(methods, 1):
            key = jax.random.fold_in(context.key, 1000 + number)
            features = Features(
                hidden, labels >= 0, labels == UNLABELLED, labels, context.progress, key, context.axis_name
            )
            module = nnx.merge(parts[method.name][0], weights[method.name]) if method.name in parts else None
            value, own = method.loss(module, features)
            # A small microbatch may hold no target word, and then there is nothing to compare.
            has_target = features.mean(jnp.ones(labels.shape), features.is_target)
            total += has_target * value
            metrics |= {f"{method.name}_{name}": metric for name, metric in ({"loss": value} | own).items()}
        return total, metrics

    optimizers = {method.name: own for method in methods if (own := method.optimizer()) and method.name in parts}
    return Addition({name: weights for name, (_, weights) in parts.items()}, loss, optimizers, task.target)
