"""What depends on the hardware at hand."""

import jax
import numpy as np


def local_mesh() -> jax.sharding.Mesh:
    """Returns this host's devices along one axis, `data`."""
    return jax.sharding.Mesh(np.array(jax.local_devices()), ("data",))


def compute_dtype() -> str:
    """Returns the type for a model's matrix products; most CPUs are slower in bfloat16."""
    return "float32" if jax.default_backend() == "cpu" else "bfloat16"


def subwords_per_device() -> int:
    """Returns a batch size for inference: one that fits a CPU's cache, or that keeps an accelerator busy."""
    return 512 if jax.default_backend() == "cpu" else 16384
