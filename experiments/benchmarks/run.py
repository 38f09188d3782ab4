"""Runs the benchmarks on Linux, and prints their table. Time nothing else on the machine meanwhile.

make benchmarks                       # or make gpu-benchmarks
python -m experiments.benchmarks.run --jobs=mmd_1000,tagging
"""

import functools
import os
import pathlib
import tempfile
from collections.abc import Callable

import jax
from absl import flags

from experiments.benchmarks import accelerator, commands, growth, kernels, networks, table
from experiments.benchmarks.race import Figures
from experiments.benchmarks.setting import Setting
from experiments.records import Records
from jaxshift.errors import InputError
from jaxshift.models import DEFAULT_ENCODER, DEFAULT_MODEL
from launch import binary

_JOBS = flags.DEFINE_list("jobs", None, "Benchmarks to measure afresh; by default, all that the output lacks.")
_PEER_PYTHON = flags.DEFINE_string("peer_python", ".venv-peers/bin/python", "The interpreter that has the peers.")
_NUM_ROUNDS = flags.DEFINE_integer("num_rounds", 3, "Timed turns for each tool.", lower_bound=1)
_OUTPUT = flags.DEFINE_string("output", None, "The file of results; by default in experiments/results.")
_ENCODER = flags.DEFINE_string("encoder", DEFAULT_ENCODER, "MiniLM, by its name or its folder.")
_ACCELERATOR = flags.DEFINE_bool("accelerator", False, "Add the GPU's checks and jobs. It needs no model but MiniLM.")
_TOY = flags.DEFINE_bool("toy", False, "Try the benchmarks at a tiny size, on the demo corpora.")

_Benchmarks = dict[str, Callable[[Setting], Figures]]
_EVERYWHERE: _Benchmarks = {
    **{f"mmd_{size}": functools.partial(kernels.mmd, size=size) for size in (1000, 5000, 10_000)},
    "embedding": networks.embedding,
    "compare": commands.compare,
    "training_base": functools.partial(networks.training, model=DEFAULT_MODEL, num_steps=6),
    "training_minilm": functools.partial(networks.training, model=None, num_steps=16),
    "tagging": networks.tagging,
    "transport": kernels.transport,
    "startup": commands.startup,
    "scaling": commands.scaling,
    "growth_counting": growth.counting,
    "growth_embedding": growth.embedding,
    "growth_tagging": growth.tagging,
    "growth_training": growth.training,
    "growth_retokenizing": growth.retokenizing,
}
_ON_ACCELERATOR: _Benchmarks = {
    "agreement": accelerator.agreement,
    "mmd_100000": kernels.huge_mmd,
    "training_large_batch": accelerator.large_batch,
    **_EVERYWHERE,
    "tests": accelerator.tests,
    "transfer_matrix": accelerator.transfer_matrix,
}
_OTHER_NAMES = {
    "mmd": "mmd_1000",
    "large_mmd": "mmd_10000",
    "training": "training_base",
    "large_corpora": "growth_counting",
    "tag_memory": "growth_tagging",
    "retokenize": "growth_retokenizing",
}


def _measure(benchmark: Callable[[Setting], Figures]) -> Figures:
    with tempfile.TemporaryDirectory() as scratch:
        setting = Setting(
            scratch=pathlib.Path(scratch),
            peer_python=_PEER_PYTHON.value,
            encoder=_ENCODER.value,
            num_rounds=_NUM_ROUNDS.value,
            accelerator=_ACCELERATOR.value,
            toy=_TOY.value,
        )
        return benchmark(setting)


def main() -> None:
    benchmarks = _ON_ACCELERATOR if _ACCELERATOR.value else _EVERYWHERE
    jobs = [_OTHER_NAMES.get(job, job) for job in _JOBS.value or benchmarks]
    if not set(jobs) <= benchmarks.keys():
        raise InputError(f"Choose --jobs from {', '.join(benchmarks)}.")
    if not os.path.exists(_PEER_PYTHON.value):
        raise InputError(f"{_PEER_PYTHON.value} is not there. Run `make peers`, or pass --peer_python.")
    # This process and its workers share a GPU, most of which the first to use JAX would otherwise claim.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    if _ACCELERATOR.value and not _TOY.value:
        if jax.default_backend() == "cpu":
            raise InputError("JAX finds no GPU. Install '.[cuda]', or add --toy to try this on the CPU.")
        if not accelerator.are_peers_on_gpu(_PEER_PYTHON.value):
            raise InputError("The peers' PyTorch finds no GPU. Install its CUDA build in their environment.")
    name = "benchmarks_gpu" if _ACCELERATOR.value else "benchmarks"
    output = _OUTPUT.value or (f"build/{name}_toy.json" if _TOY.value else f"experiments/results/{name}.json")
    settings = {"num_rounds": _NUM_ROUNDS.value, "accelerator": _ACCELERATOR.value, "toy": _TOY.value}
    records = Records(output, settings)
    rows = {
        job: records.fill(job, functools.partial(_measure, benchmarks[job]), again=bool(_JOBS.value)) for job in jobs
    }
    print(table.to_markdown(rows))


if __name__ == "__main__":
    binary.run(main)
