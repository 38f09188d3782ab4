"""What depends on the hardware at hand."""

import contextlib
from collections.abc import Iterator

import jax
import numpy as np

from jaxshift import option_checks
from jaxshift.errors import InputError


def local_mesh() -> jax.sharding.Mesh:
    """Returns this host's devices along one axis, `data`."""
    return jax.sharding.Mesh(np.array(jax.local_devices()), ("data",))


def compute_dtype(wanted: str = "auto") -> str:
    """Returns the type for a model's matrix products; most CPUs are slower in bfloat16."""
    option_checks.dtype(wanted)
    if wanted != "auto":
        return wanted
    return "float32" if jax.default_backend() == "cpu" else "bfloat16"


def subwords_per_device() -> int:
    """Returns a batch size for inference: one that fits a CPU's cache, or that keeps an accelerator busy."""
    return 512 if jax.default_backend() == "cpu" else 16384


def flops_per_compilation() -> float:
    """Returns roughly how much arithmetic a device could do in the time that a training step takes to compile."""
    return 5e11 if jax.default_backend() == "cpu" else 2e15


def gain_of_unrolling() -> float:
    """Returns the share of a training step that a CPU spends in copying for the loop over layers."""
    return 0.06 if jax.default_backend() == "cpu" else 0


@contextlib.contextmanager
def explaining_out_of_memory(fix: str) -> Iterator[None]:
    """Turns XLA's pages about an allocation that failed into one message."""
    try:
        yield
    except (jax.errors.JaxRuntimeError, ValueError) as error:
        if isinstance(error, InputError) or not any(
            sign in str(error) for sign in ("RESOURCE_EXHAUSTED", "Out of memory")
        ):
            raise
        raise InputError(f"The device ({jax.local_devices()[0].device_kind}) ran out of memory. {fix}") from error
