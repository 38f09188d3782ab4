"""A job that tells whether a large block stays with the process when a thread frees it, as XLA's threads do."""

import threading
from concurrent.futures import ThreadPoolExecutor

import psutil

BLOCK_BYTES = 1 << 27


def define_flags(values):
    pass


def measure(values=None):
    process, barrier = psutil.Process(), threading.Barrier(4)

    def is_kept(_):
        barrier.wait()  # Several threads at once, since they take turns at the arenas.
        with lock:
            block = b"x" * BLOCK_BYTES
            held = process.memory_info().rss
            del block
            return held - process.memory_info().rss < BLOCK_BYTES / 2

    lock = threading.Lock()
    with ThreadPoolExecutor(barrier.parties) as pool:
        return {"is_kept": all(list(pool.map(is_kept, range(barrier.parties))))}
