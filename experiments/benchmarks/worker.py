"""One side of a race, in its own process and environment: runs its job once for each line on stdin.

It imports nothing at the top that the peers' environment lacks.
"""

import importlib.metadata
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
    import jax

    import jaxshift

    # The commands keep compiled programs too. Compiling is not in either side's figure, only in the wait.
    jax.config.update("jax_compilation_cache_dir", task["scratch"])
    source = jaxshift.Corpus.from_tags(task["tokens"], task["tags"])

    def run() -> Any:
        record = jaxshift.train(source, model=task["model"], epochs=1, batch_size=task["batch_size"]).training
        assert record
        return [record.tokens_per_second, record.final_loss]

    return run


def _their_training(task: dict[str, Any]) -> Callable[[], Any]:
    from experiments.benchmarks.their_trainer import train_once

    return lambda: train_once(task)


_JOBS = {
    ("training", "jaxshift"): _our_training,
    ("training", "transformers"): _their_training,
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
            "version": importlib.metadata.version(package),
            "output": np.asarray(output).tolist(),
        }
        print(json.dumps(reply), file=replies, flush=True)


if __name__ == "__main__":
    main()
