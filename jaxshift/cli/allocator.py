"""Makes the C library keep freed memory for reuse, while training on a small CPU machine.

XLA asks for a step's scratch memory anew each time. glibc hands blocks that large back to the system, which then
spends a tenth of the next step in zeroing pages. It is a setting of the whole process, so only commands make it.
"""

import ctypes
import importlib.util
import os
import platform

_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8
# Only the main arena can hold such blocks, and many threads would queue for it.
_MOST_CORES = 16


def keep_freed_memory() -> None:
    """Must come before JAX starts its threads."""
    has_accelerator = any(map(importlib.util.find_spec, ("jax_plugins", "libtpu")))
    if platform.libc_ver()[0] != "glibc" or has_accelerator or len(os.sched_getaffinity(0)) > _MOST_CORES:
        return
    mallopt = ctypes.CDLL(None).mallopt
    for setting, value in ((_M_ARENA_MAX, 1), (_M_MMAP_MAX, 0), (_M_TRIM_THRESHOLD, -1)):
        mallopt(setting, value)
