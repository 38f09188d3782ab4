"""One side of a race, in its own process and environment: takes a turn for each line on stdin."""

import dataclasses
import importlib
import importlib.metadata
import json
import os
import pathlib
import re
import resource
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np


@dataclasses.dataclass(frozen=True)
class Turn:
    """What a contestant did in one turn.

    Attributes:
        output: Its result, to be checked against the others'.
        amount: How much work it was, where turns differ in that.
        seconds: Its own timing, if a part of the turn is not the job.
    """

    output: Any = None
    amount: float = 1
    seconds: float | None = None


Run = Callable[[], Turn]


def _peak_gb() -> float:
    # A process's own ru_maxrss starts from its parent's, which may be large.
    own = re.findall(r"VmHWM:\s*(\d+)", pathlib.Path("/proc/self/status").read_text())[0]
    return max(int(own), resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss) * 1024 / 1e9


def _device_peak_gb() -> float | None:
    if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
        return torch.cuda.max_memory_allocated() / 1e9
    if (jax := sys.modules.get("jax")) and (stats := jax.devices()[0].memory_stats()):
        return stats["peak_bytes_in_use"] / 1e9
    return None


def main() -> None:
    # Libraries print too, also from C.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    entry, package, options = json.loads(sys.stdin.readline())
    module, name = entry.split(":")
    run: Run | None = None
    for _ in sys.stdin:
        start = time.perf_counter()
        run = run or getattr(importlib.import_module(f"experiments.benchmarks.contestants.{module}"), name)(**options)
        turn = run()
        elapsed = time.perf_counter() - start
        reply = {
            "elapsed": elapsed,
            "seconds": elapsed if turn.seconds is None else turn.seconds,
            "amount": turn.amount,
            "output": turn.output,
            "peak_gb": _peak_gb(),
            "device_peak_gb": _device_peak_gb(),
            "version": f"{package} {importlib.metadata.version(package)}",
        }
        print(json.dumps(reply, default=lambda array: np.asarray(array).tolist()), file=replies, flush=True)


if __name__ == "__main__":
    main()
