"""One side of a race, in its own process and environment: runs its job once for each line on stdin.

It imports nothing at the top that the peers' environment lacks.
"""

import functools
import importlib.metadata
import itertools
import json
import resource
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

_NUM_RESAMPLES = 999


def _our_mmd(task: dict[str, Any]) -> Callable[[], Any]:
    import jax

    from jaxshift.stats import mmd_test

    x, y = np.load(task["vectors"])

    def run() -> Any:
        result = mmd_test(jax.random.key(0), x, y, num_resamples=_NUM_RESAMPLES)
        return [float(result.statistic), float(result.pvalue)]

    return run


def _alibi_mmd(task: dict[str, Any]) -> Callable[[], Any]:
    from alibi_detect.cd import MMDDrift

    x, y = np.load(task["vectors"])

    def run() -> Any:
        # Its kernel is exp(-d² / 2σ²) with 2σ² the median d², which is ours.
        found = MMDDrift(x, backend="pytorch", n_permutations=_NUM_RESAMPLES).predict(y)["data"]
        return [float(found["distance"]), float(found["p_val"])]

    return run


def _our_embedding(task: dict[str, Any]) -> Callable[[], Any]:
    from jaxshift.models import SentenceEncoder

    encoder = SentenceEncoder(task["encoder"], cache=False)
    return lambda: encoder.encode(task["texts"])


def _their_embedding(task: dict[str, Any]) -> Callable[[], Any]:
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(task["encoder"])
    return lambda: model.encode(task["texts"], show_progress_bar=False)


def _our_training(task: dict[str, Any]) -> Callable[[], Any]:
    from experiments.benchmarks.our_trainer import Run

    return Run(task).timed_steps


def _their_training(task: dict[str, Any], *, grouped: bool) -> Callable[[], Any]:
    from experiments.benchmarks.their_trainer import timed_steps

    turns = itertools.count()
    return lambda: timed_steps(task, grouped=grouped, turn=next(turns))


def _our_transport(task: dict[str, Any]) -> Callable[[], Any]:
    from jaxshift.adaptation.xpiece.options import SolverOptions
    from jaxshift.adaptation.xpiece.sinkhorn import solve
    from jaxshift.adaptation.xpiece.transport import Problem

    problem = Problem(**np.load(task["problem"]))
    options = SolverOptions(threshold=0, max_iterations=task["num_iterations"])
    return lambda: np.exp(solve(problem, options).log_plan)


def _dense_transport(task: dict[str, Any]) -> Callable[[], Any]:
    import ot

    problem = dict(np.load(task["problem"]))
    cost = np.full((len(problem["a"]), len(problem["b"])), np.inf)
    cost[edges := (problem["rows"], problem["columns"])] = problem["cost"]
    settings = {"numItermax": task["num_iterations"], "stopThr": 0, "warn": False}
    return lambda: ot.sinkhorn(problem["a"], problem["b"], cost, 1.0, **settings)[edges]


_JOBS: dict[tuple[str, str], Callable[[dict[str, Any]], Callable[[], Any]]] = {
    ("training", "jaxshift"): _our_training,
    ("training", "transformers"): functools.partial(_their_training, grouped=False),
    ("training", "transformers grouped"): functools.partial(_their_training, grouped=True),
    ("transport", "jaxshift"): _our_transport,
    ("transport", "pot"): _dense_transport,
    ("mmd", "jaxshift"): _our_mmd,
    ("mmd", "alibi-detect"): _alibi_mmd,
    ("embedding", "jaxshift"): _our_embedding,
    ("embedding", "sentence-transformers"): _their_embedding,
}


def main() -> None:
    job, package = sys.argv[1:]
    replies, sys.stdout = sys.stdout, sys.stderr  # Libraries print too.
    task = json.loads(sys.stdin.readline())
    run = None
    for _ in sys.stdin:
        start = time.perf_counter()
        run = run or _JOBS[job, package](task)
        output = run()
        reply = {
            "seconds": time.perf_counter() - start,
            "peak_gb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6,
            "version": importlib.metadata.version(package.split()[0]),
            "output": np.asarray(output).tolist(),
        }
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main()
