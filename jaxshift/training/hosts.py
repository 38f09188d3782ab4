"""Several processes that train as one."""

import contextlib
import ipaddress
import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import NamedSharding, PartitionSpec

from jaxshift.errors import InputError
from jaxshift.training.step import AXIS

T = TypeVar("T")


def _is_loopback(address: str) -> bool:
    host = address.rpartition(":")[0].strip("[]")
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def join(
    coordinator_address: str | None,
    num_processes: int | None,
    process_id: int | None,
    local_device_ids: Sequence[int] | None,
) -> None:
    """Meets the other processes. The cluster is asked only for what was not given."""
    is_spelled_out = None not in (coordinator_address, num_processes, process_id)
    # JAX's own handler would swallow a SIGTERM that comes before the loop listens.
    jax.config.update("jax_enable_preemption_service", False)
    try:
        jax.distributed.initialize(
            coordinator_address,
            num_processes,
            process_id,
            local_device_ids,
            cluster_detection_method="deactivate" if is_spelled_out else None,
            # Left alone, the coordinator listens on every interface, whatever its address.
            coordinator_bind_address=coordinator_address if _is_loopback(coordinator_address or "") else None,
        )
    except (ValueError, RuntimeError) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise InputError(
            f"The processes could not meet ({cause}). Outside Slurm, Open MPI and TPU pods, give each of them "
            "--coordinator_address=HOST:PORT, --num_processes and its own --process_id."
        ) from error


@contextlib.contextmanager
def compiling_alike() -> Iterator[None]:
    """On JAX 0.12.1, CPU processes hang unless their programs agree even in the paths and lines that made them."""
    limit = jax.config.values[option := "jax_traceback_in_locations_limit"]
    if jax.process_count() > 1 and jax.default_backend() == "cpu":
        jax.config.update(option, 0)
    try:
        yield
    finally:
        jax.config.update(option, limit)


def is_first() -> bool:
    return jax.process_index() == 0


def mesh() -> jax.sharding.Mesh:
    """Returns the devices of all hosts along one axis."""
    return jax.sharding.Mesh(np.array(jax.devices()), (AXIS,))


def put(tree: Any, spec: PartitionSpec | None = None) -> Any:
    """Returns arrays that every host holds whole as arrays over all devices, by default a copy on each."""
    sharding = NamedSharding(mesh(), spec or PartitionSpec())
    if jax.process_count() == 1:
        return jax.device_put(tree, sharding)
    return jax.tree.map(lambda a: jax.make_array_from_callback(a.shape, sharding, np.asarray(a).__getitem__), tree)


def local(tree: Any) -> Any:
    """Returns this host's copy of arrays that lie whole on every device."""
    return jax.tree.map(lambda array: array.addressable_data(0), tree)


def gather(value: T) -> list[T]:
    """Returns every process's value, which must be one that JSON can hold."""
    if jax.process_count() == 1:
        return [value]
    text = json.dumps(value).encode()
    longest = int(multihost_utils.process_allgather(np.int32(len(text))).max())
    # Padding to a power of two keeps the number of compiled shapes small.
    padded = np.frombuffer(text.ljust(1 << max(8, longest.bit_length())), np.uint8)
    return [json.loads(row.tobytes()) for row in multihost_utils.process_allgather(padded)]


def together(action: Callable[[], T]) -> T:
    """Runs an action on every process. If it finds bad input on any, all raise, and none is left waiting."""
    try:
        result = action()
    except InputError as error:
        gather(str(error))
        raise
    for process, message in enumerate(gather(None)):
        if message:
            raise InputError(f"Process {process}: {message}")
    return result


def on_first(action: Callable[[], T]) -> T:
    """Runs an action on the first process, and gives its result or its error to all."""
    result: Any = together(action if is_first() else lambda: None)
    return gather(result)[0]
