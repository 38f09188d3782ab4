"""Times one job in several tools, turn by turn, since a shared machine's speed drifts within minutes."""

import contextlib
import json
import statistics
import subprocess
from collections.abc import Mapping
from typing import Any


def race(
    job: str, task: Mapping[str, Any], pythons: Mapping[str, str], *, num_rounds: int
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Returns each tool's figures and each turn's output. A first turn, which imports and compiles, counts apart.

    Args:
        job: A job of `worker`.
        task: Its inputs.
        pythons: The interpreter of each package that takes part.
        num_rounds: The warm turns that each takes.
    """
    replies: dict[str, list[dict[str, Any]]] = {package: [] for package in pythons}
    with contextlib.ExitStack() as stack:
        workers = {}
        for package, python in pythons.items():
            command = [python, "-m", "experiments.benchmarks.worker", job, package]
            process = stack.enter_context(
                subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
            )
            assert process.stdin is not None
            assert process.stdout is not None
            print(json.dumps(task), file=process.stdin, flush=True)
            workers[package] = process.stdin, process.stdout
        for _ in range(1 + num_rounds):
            for package, (requests, answers) in workers.items():
                print("run", file=requests, flush=True)
                if not (line := answers.readline()):
                    raise SystemExit(f"The {package} worker failed; its error is above.")
                replies[package].append(json.loads(line))
    figures = {}
    for package, (first, *warm) in replies.items():
        seconds = [round(reply["seconds"], 3) for reply in warm]
        figures[package] = {
            "version": first["version"],
            "first_seconds": round(first["seconds"], 2),
            "warm_seconds": seconds,
            "median_seconds": statistics.median(seconds) if seconds else None,
            "peak_gb": round(replies[package][-1]["peak_gb"], 2),
        }
    return figures, {package: [turn["output"] for turn in turns] for package, turns in replies.items()}
