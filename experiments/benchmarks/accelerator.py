"""The checks and benchmarks that only an accelerator calls for."""

import dataclasses
import pathlib
import subprocess
import sys
from typing import Any

import numpy as np

from experiments.benchmarks import kernels, networks
from experiments.benchmarks.race import Contestant, Figures, race, spread
from experiments.benchmarks.setting import Setting, matrix_product
from jaxshift.models import DEFAULT_MODEL, devices

# Dense bfloat16, by NVIDIA's data sheet for the SXM card.
_H100_FLOPS = 989e12


def _once(name: str, *arguments: str) -> Figures:
    contestant = Contestant("plain:command", {"arguments": [sys.executable, "-m", *arguments]})
    return race({name: contestant}, num_rounds=1, first_apart=False).figures()


def are_peers_on_gpu(peer_python: str) -> bool:
    """They would otherwise fall back on the CPU without a word."""
    return not subprocess.call([peer_python, "-c", "import torch; raise SystemExit(not torch.cuda.is_available())"])


def tests(setting: Setting) -> Figures:
    """Runs the test suite, whose report is shown if it fails."""
    return _once("passed", "pytest", "--quiet", setting.size("tests", toy="tests/stats/test_counts.py"))


def _here_and_on_cpu(entry: str, task: dict[str, Any], **on_cpu: pathlib.Path) -> tuple[Any, Any]:
    here = Contestant(entry, task)
    there = dataclasses.replace(here, options=task | on_cpu, environment={"JAX_PLATFORMS": "cpu"})
    outcome = race({"here": here, "cpu": there}, num_rounds=1, first_apart=False)
    return outcome.output("here"), outcome.output("cpu")


def agreement(setting: Setting) -> Figures:
    """Kernels must match the CPU's to float32's precision, and models to bfloat16's."""
    tests = _here_and_on_cpu("mmd:ours", {"vectors": kernels.write_vectors(setting, setting.size(5000, toy=100))})
    plans = _here_and_on_cpu("transport:ours", {"problem": kernels.write_problem(setting), "num_iterations": 500})
    vectors = _here_and_on_cpu("inference:our_embedding", networks.embedding_task(setting, setting.size(500, toy=20)))
    task = networks.tagging_task(setting, setting.size(200, toy=20))
    here, there = setting.scratch / "here.jsonl", setting.scratch / "cpu.jsonl"
    _here_and_on_cpu("inference:our_tagging", task | {"output": here}, output=there)
    losses = _here_and_on_cpu("our_trainer:last_loss", networks.loss_task(setting, task["model"]))
    found = {
        "statistic_and_pvalue": tests,
        "lowest_cosine": networks.lowest_cosine(*vectors),
        "share_alike": networks.share_alike(here, there),
        "losses": losses,
    }
    np.testing.assert_allclose(*tests, rtol=5e-3, atol=1e-7)
    np.testing.assert_allclose(*plans, rtol=1e-3, atol=1e-3)
    np.testing.assert_array_less([0.99, 0.9], [found["lowest_cosine"], found["share_alike"]])
    np.testing.assert_allclose(*losses, rtol=0.05)
    return {"agrees with the CPU": found}


def large_batch(setting: Setting) -> Figures:
    sizes = {"batch_size": setting.size(1024, toy=64), "num_steps": setting.size(30, toy=2)}
    task = networks.training_task(setting, DEFAULT_MODEL, **sizes)
    flops = networks.flops_per_token(task["model"])
    product = matrix_product(flops, devices.compute_dtype())
    contestants = {"jaxshift": Contestant("our_trainer:steps", task), "matrix product": product}
    outcome = race(contestants, num_rounds=setting.num_rounds)
    figures = outcome.figures(unit="subwords")
    figures["jaxshift"]["share_of_h100_peak"] = spread([r * flops / _H100_FLOPS for r in outcome.rates("jaxshift")])
    return figures


def transfer_matrix(setting: Setting) -> Figures:
    """Runs Li & Groth's transfer study with one BERT-base: its training, and its scoring and shifts too."""
    # It starts afresh each time, since the time of a resumed study would say nothing.
    flags = "--flagfile=launch/transfer_paper.flags", f"--output={setting.scratch}/study"
    models = f"--models={setting.tagger(DEFAULT_MODEL)}", f"--encoder={setting.encoder}"
    toy = "--corpora=demo:news,demo:posts", "--start_corpus=demo:news", "--sizes=full", "--epochs=1", "--start_epochs=1"
    return _once("jaxshift", "experiments.transfer_study", *flags, *models, *(toy if setting.toy else ()))
