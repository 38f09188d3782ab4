"""Settings of the whole process, which commands make and the library must not."""

import ctypes
import glob
import importlib.util
import logging
import os
import pathlib
import platform
import re
import sys
import threading
import warnings
from typing import Any, TextIO

from absl import flags

from jaxshift.cli.streams import Forgiving
from jaxshift.files import private_cache

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
# The heap fragments into about one free block for each shape of batch, and larger ones would fill the machine.
_LARGEST_KEPT_BYTES = 2**31 - 1
# Only the main arena can hold such blocks, and many threads would queue for it.
_MAX_CORES = 16
_COMPILED_BYTES = 1 << 30
_UNREADABLE = "Error reading persistent compilation cache entry for '(.+?)': "
_logger = logging.getLogger(__name__)


def keep_freed_memory() -> None:
    """Makes glibc keep freed memory for reuse, on a small CPU machine. It must come before any thread starts.

    XLA asks for a training step's scratch memory anew each time. glibc hands blocks that large back to the system,
    which then spends a tenth of the next step in zeroing pages. A thread that has started has an arena of its own,
    which cannot keep such blocks, and later threads would share it.
    """
    has_accelerator = any(map(importlib.util.find_spec, ("jax_plugins", "libtpu")))
    if platform.libc_ver()[0] != "glibc" or has_accelerator or len(os.sched_getaffinity(0)) > _MAX_CORES:
        return
    mallopt = ctypes.CDLL(None).mallopt
    # An older glibc refuses so high a threshold, and is then left alone.
    if mallopt(_M_MMAP_THRESHOLD, _LARGEST_KEPT_BYTES):
        mallopt(_M_ARENA_MAX, 1)
        mallopt(_M_TRIM_THRESHOLD, -1)


def _drop_half_written(folder: pathlib.Path) -> None:
    """A kill can leave an entry without its file of times, after which JAX would fail to store any other."""
    names = set(os.listdir(folder))
    for name in names:
        if name.endswith("-cache") and f"{name.removesuffix('-cache')}-atime" not in names:
            (folder / name).unlink(missing_ok=True)


def _delete_entries(folder: pathlib.Path, function: str) -> bool:
    """Deletes all of a function's compiled programs, and returns whether it could."""
    try:
        for entry in folder.glob(f"{glob.escape(function)}-*-cache"):
            entry.unlink(missing_ok=True)
    except OSError:
        return False
    return True


def _replace_damaged_entries(folder: pathlib.Path) -> None:
    """Deletes an entry when JAX warns that it cannot read it. JAX then stores it anew, but never over an old one."""
    show, has_warned = warnings.showwarning, False

    def show_or_delete(message: Warning | str, *details: Any, **more: Any) -> None:
        nonlocal has_warned
        match = re.match(_UNREADABLE, str(message))
        if not (match and _delete_entries(folder, match[1])):
            show(message, *details, **more)
        elif not has_warned:
            _logger.warning("%s held damaged programs, which are being compiled again.", folder)
            has_warned = True

    warnings.filterwarnings("always", _UNREADABLE)
    warnings.showwarning = show_or_delete


def keep_compiled_programs(values: flags.FlagValues) -> None:
    """Turns on JAX's persistent compilation cache, unless the user has set one up."""
    import jax

    if not values.cache or jax.config.values["jax_compilation_cache_dir"]:
        return
    # Only process 0 writes the cache. On a second run it would skip compiling, while hosts with another disk wait
    # for its share of the GPU autotuning. CPU processes hang too, on JAX 0.12.1.
    if jax.distributed.is_initialized() and jax.process_count() > 1:
        return
    try:
        folder = private_cache(values.cache_dir, "compiled")
        _drop_half_written(folder)
    except OSError as error:
        _logger.warning("Compiled programs cannot be cached (%s). Pass another --cache_dir, or --nocache.", error)
        return
    _replace_damaged_entries(folder)
    jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_compilation_cache_max_size", _COMPILED_BYTES)
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


class _PythonThreadsOnly:
    """A stream that drops what native threads write; Python names those `Dummy-N`."""

    def __init__(self, stream: TextIO | Forgiving) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        return len(text) if threading.current_thread().name.startswith("Dummy-") else self._stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def silence_storage_libraries() -> None:
    """Orbax logs each error that it also raises, and TensorStore prints a traceback for each write still under way."""
    logging.getLogger("absl").setLevel(logging.CRITICAL)
    # After one array fails, Orbax abandons the coroutines of the others.
    warnings.filterwarnings("ignore", "coroutine .* was never awaited", RuntimeWarning)
    if (sys.stderr is sys.__stderr__ or isinstance(sys.stderr, Forgiving)) and sys.stderr is not None:
        sys.stderr = _PythonThreadsOnly(sys.stderr)
