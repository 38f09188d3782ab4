"""Runs the benchmarks. Time nothing else on the machine meanwhile.

make peers && JAXSHIFT_DATA=DIR python -m experiments.benchmarks.run
"""

import dataclasses
import functools
import json
import os
import pathlib
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from absl import app, flags

import jaxshift
from experiments.benchmarks.large_corpus import write_large_corpus
from experiments.benchmarks.race import race
from experiments.records import Records
from experiments.xpiece_divergence import LABEL_MAP, TYPES, papers_problem
from jaxshift.corpus.tags import tags_from_spans

_JOBS = flags.DEFINE_list("jobs", None, "The benchmarks to run; by default all.")
_PEER_PYTHON = flags.DEFINE_string("peer_python", ".venv-peers/bin/python", "The interpreter that has the peers.")
_NUM_ROUNDS = flags.DEFINE_integer("num_rounds", 3, "Timed turns for each tool.", lower_bound=1)
_OUTPUT = flags.DEFINE_string("output", "experiments/results/benchmarks.json", "The file of results.")

_FEATURES = 384


def _vectors(scratch: pathlib.Path, size: int) -> dict[str, str]:
    vectors = np.random.default_rng(0).standard_normal((2, size, _FEATURES), np.float32)
    vectors[1] += 0.05
    np.save(scratch / "vectors.npy", vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))
    return {"vectors": str(scratch / "vectors.npy")}


def _beside(peer: str, job: str, task: dict[str, Any]) -> tuple[dict[str, Any], Any, Any]:
    pythons = {"jaxshift": sys.executable, peer: _PEER_PYTHON.value}
    figures, outputs = race(job, task, pythons, num_rounds=_NUM_ROUNDS.value)
    figures["times_as_fast"] = round(figures[peer]["median_seconds"] / figures["jaxshift"]["median_seconds"], 2)
    return figures, np.array(outputs["jaxshift"][-1]), np.array(outputs[peer][-1])


def _mmd(scratch: pathlib.Path) -> dict[str, Any]:
    figures, ours, theirs = _beside("alibi-detect", "mmd", _vectors(scratch, 1000))
    np.testing.assert_allclose(ours[0], theirs[0], rtol=0.02)  # Each takes its median on other pairs.
    return figures | {"statistic_and_pvalue": {"jaxshift": ours.tolist(), "alibi-detect": theirs.tolist()}}


def _large_mmd(scratch: pathlib.Path) -> dict[str, Any]:
    return race("mmd", _vectors(scratch, 50_000), {"jaxshift": sys.executable}, num_rounds=0)[0]


def _embedding(scratch: pathlib.Path) -> dict[str, Any]:
    samples = (jaxshift.read(f"corpus:{name}").sample(1000) for name in ("conll2003", "wnut17"))
    # Without repeats, which only we would skip.
    texts = list(dict.fromkeys(" ".join(sentence.tokens) for sample in samples for sentence in sample))
    task = {"encoder": jaxshift.models.DEFAULT_ENCODER, "texts": texts}
    figures, ours, theirs = _beside("sentence-transformers", "embedding", task)
    cosines = np.sum(ours * theirs, axis=1) / np.linalg.norm(ours, axis=1) / np.linalg.norm(theirs, axis=1)
    np.testing.assert_array_less(0.9999, cosines)
    return figures | {"num_sentences": len(texts), "lowest_cosine": cosines.min()}


def _command(*arguments: str) -> dict[str, float]:
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "jaxshift", *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"jaxshift {' '.join(arguments)} failed.")
    return {"seconds": round(time.perf_counter() - start, 1), "peak_gb": round(usage.ru_maxrss / 1e6, 2)}


def _compare(scratch: pathlib.Path) -> dict[str, Any]:
    compare = "compare", "--source=corpus:conll2003", "--target=corpus:wnut17", f"--report_dir={scratch}"
    rounds = [[_command(*compare, f"--cache_dir={scratch}/{n}") for _ in range(2)] for n in range(_NUM_ROUNDS.value)]
    return {
        name: {
            "seconds": [run["seconds"] for run in runs],
            "median_seconds": statistics.median(run["seconds"] for run in runs),
            "peak_gb": max(run["peak_gb"] for run in runs),
        }
        for name, runs in zip(("first", "second"), zip(*rounds, strict=True), strict=True)
    }


def _large_corpora(scratch: pathlib.Path) -> dict[str, Any]:
    figures = {}
    for size in (100_000, 1_000_000):
        for seed, role in enumerate(("source", "target")):
            write_large_corpus(scratch / f"{role}.conll", size, seed=seed)
        sides = f"--source={scratch}/source.conll", f"--target={scratch}/target.conll"
        figures[f"{size} sentences a side"] = _command("compare", *sides, "--tests=words,labels", "--nocache")
    return figures


def _training(scratch: pathlib.Path) -> dict[str, Any]:
    source = jaxshift.read("corpus:conll2003/train")
    task = {
        "model": jaxshift.models.DEFAULT_MODEL,
        "tokens": [sentence.tokens for sentence in source],
        "tags": [tags_from_spans(sentence.spans or (), len(sentence.tokens))[0] for sentence in source],
        "batch_size": 32,
        "num_steps": 6,
        "scratch": str(scratch),
    }
    pythons = {"jaxshift": sys.executable} | dict.fromkeys(["transformers", "transformers grouped"], _PEER_PYTHON.value)
    figures, outputs = race("training", task, pythons, num_rounds=_NUM_ROUNDS.value)
    results: dict[str, Any] = {}
    for tool, (_, *turns) in outputs.items():
        rates = [round(turn["num_tokens"] / turn["seconds"], 1) for turn in turns]
        results[tool] = {key: figures[tool][key] for key in ("version", "peak_gb")} | {
            "tokens_per_second": rates,
            "median": statistics.median(rates),
            "timed_real_share": round(sum(t["num_tokens"] for t in turns) / sum(t["num_slots"] for t in turns), 3),
            "epoch_real_share": round(turns[-1]["epoch_real_share"], 3),
        }
        results[tool]["times_as_fast"] = round(results["jaxshift"]["median"] / results[tool]["median"], 2)
    return results


def _transport(scratch: pathlib.Path) -> dict[str, Any]:
    np.savez(scratch / "problem.npz", **vars(papers_problem("twitter")))
    figures, ours, theirs = _beside(
        "pot", "transport", {"problem": str(scratch / "problem.npz"), "num_iterations": 500}
    )
    np.testing.assert_allclose(ours, theirs, rtol=1e-3, atol=1e-3)
    return figures | {"largest_difference": np.abs(ours - theirs).max(), "largest_mass": theirs.max()}


def _retokenize(scratch: pathlib.Path) -> dict[str, Any]:
    def command(source: str, target: str) -> dict[str, float]:
        flags = f"--types={','.join(TYPES)}", f"--label_map={','.join(map('='.join, LABEL_MAP.items()))}"
        corpora = f"--source={source}", f"--target=corpus:{target}/train", "--distant_labels"
        return _command("retokenize", *corpora, *flags, f"--output={scratch}/recut.jsonl", "--overwrite", "--nocache")

    figures: dict[str, Any] = {
        target: [command("corpus:conll2003/train", target) for _ in range(_NUM_ROUNDS.value)]
        for target in ("twitter", "webpage")
    }
    # Mere copies would leave the problem as small as it was, so each has names of its own.
    source = jaxshift.read("corpus:conll2003/train")
    copies = [
        dataclasses.replace(
            sentence, tokens=tuple(word + ending if word.istitle() else word for word in sentence.tokens)
        )
        for ending in ("", "a", "o", "i", "en", "er", "us", "ia", "son", "ov")
        for sentence in source
    ]
    jaxshift.convert(jaxshift.Corpus(copies), scratch / "tenfold.conll")
    return figures | {"ten times the source": command(str(scratch / "tenfold.conll"), "twitter")}


def _tag_memory(scratch: pathlib.Path) -> dict[str, Any]:
    # In a process of its own, since a child's peak memory starts from its parent's.
    _command(
        "train",
        "--source=demo:news",
        f"--model={jaxshift.models.DEFAULT_ENCODER}",
        "--epochs=0.5",
        f"--workdir={scratch}",
    )
    # One layer gets through a large file in minutes, and depth has no bearing on growth.
    config = scratch / "model" / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"num_hidden_layers": 1}))
    figures = {}
    for size in (2000, 20_000):
        write_large_corpus(scratch / "input.conll", size, seed=0)
        files = f"--input={scratch}/input.conll", f"--output={scratch}/{size}.jsonl"
        run = _command("tag", f"--model={scratch}/model", *files, "--nocache")
        figures[f"{size} sentences"] = {"peak_gb": run["peak_gb"]}
    return figures


_BENCHMARKS = {
    "mmd": _mmd,
    "embedding": _embedding,
    "compare": _compare,
    "training": _training,
    "tag_memory": _tag_memory,
    "transport": _transport,
    "retokenize": _retokenize,
    "large_mmd": _large_mmd,
    "large_corpora": _large_corpora,
}


def main(argv: Sequence[str]) -> None:
    jobs = _JOBS.value or list(_BENCHMARKS)
    if argv[1:] or not set(jobs) <= _BENCHMARKS.keys():
        raise app.UsageError(f"Pass only flags, and choose --jobs from {', '.join(_BENCHMARKS)}.")
    records = Records(_OUTPUT.value, {"num_rounds": _NUM_ROUNDS.value})
    for job in jobs:
        with tempfile.TemporaryDirectory() as scratch:
            records.fill(job, functools.partial(_BENCHMARKS[job], pathlib.Path(scratch)), again=True)


if __name__ == "__main__":
    app.run(main)
