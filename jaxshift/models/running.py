"""Runs a network over any number of sentences, in packed rows spread over all local devices."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
from flax import nnx
from jax.sharding import NamedSharding, PartitionSpec
from jaxtyping import Array, Int

from jaxshift.models import devices
from jaxshift.models.packing import PackedBatch, pack

# Takes the network's output and the segments. It must compare equal from call to call, or it is compiled again.
Finish = Callable[[Array, Array], Any]


@functools.partial(jax.jit, static_argnames=("graph", "finish", "mesh"))
def run_rows(
    weights: nnx.State,
    ids: Int[Array, "batch seq"],
    segments: Int[Array, "batch seq"],
    *,
    graph: nnx.GraphDef,
    finish: Finish,
    mesh: jax.sharding.Mesh,
) -> Any:
    """Gives every device an equal share of the rows."""
    rows = PartitionSpec("data")

    @functools.partial(jax.shard_map, mesh=mesh, in_specs=(PartitionSpec(), rows, rows), out_specs=rows)
    def on_device(weights: nnx.State, ids: Array, segments: Array) -> Any:
        return finish(nnx.merge(graph, weights)(ids, segments), segments)

    return on_device(weights, ids, segments)


def run_packed(
    network: nnx.Module, sequences: Sequence[Sequence[int]], finish: Finish
) -> Iterator[tuple[PackedBatch, Any]]:
    """Yields each batch with its finished outputs, as NumPy arrays."""
    mesh = devices.local_mesh()
    graph, weights = nnx.split(network)
    weights = jax.device_put(weights, NamedSharding(mesh, PartitionSpec()))
    running = None
    for batch in pack(sequences, subwords_per_device=devices.subwords_per_device(), num_devices=mesh.size):
        # Staying one batch behind lets the host work while the devices compute.
        before = running
        running = batch, run_rows(weights, batch.ids, batch.segments, graph=graph, finish=finish, mesh=mesh)
        if before:
            yield before[0], jax.device_get(before[1])
    if running:
        yield running[0], jax.device_get(running[1])
