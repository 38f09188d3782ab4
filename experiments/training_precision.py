"""Measures what bfloat16 costs a trained tagger's F1, in a CPU's arithmetic and in an H100's, which a CPU can imitate.

On an H100, the residual stream and the attention scores are bfloat16 too. The runs of one seed see the same batches
and have no dropout, so that only rounding sets them apart.

python -m experiments.training_precision
"""

import functools
from unittest import mock

from absl import flags

import jaxshift
from experiments.records import Records
from jaxshift import hardware
from jaxshift.models import DEFAULT_ENCODER
from launch import binary

_OUTPUT = flags.DEFINE_string("output", "experiments/results/training_precision.json", "Where the results go.")
_NUM_SEEDS = flags.DEFINE_integer("num_seeds", 3, "Runs in each precision.", lower_bound=1)
_NUM_SENTENCES = flags.DEFINE_integer("num_sentences", 3200, "How many of CoNLL's to train on, once.", lower_bound=1)

_CPU = hardware.Hardware(platform="cpu", fast_bfloat16=True)
_ARITHMETIC = {
    "float32": (_CPU, "float32"),
    "bfloat16 on a CPU": (_CPU, "bfloat16"),
    "bfloat16 as on an H100": (hardware.H100, "bfloat16"),
}


def _f1(device: hardware.Hardware, dtype: str, seed: int) -> float:
    source = jaxshift.read("corpus:conll2003/train").sample(_NUM_SENTENCES.value)
    with mock.patch.object(hardware, "describe", return_value=device):
        hardware.local_hardware.cache_clear()
        tagger = jaxshift.train(
            source,
            model=DEFAULT_ENCODER,
            epochs=1,
            subword_weight=0,
            batch_size=32,
            learning_rate=3e-4,
            dropout=0,
            dtype=dtype,
            seed=seed,
        )
        return round(jaxshift.evaluate(tagger, "corpus:conll2003/dev").f1, 4)


def main() -> None:
    records = Records(_OUTPUT.value, {"num_sentences": _NUM_SENTENCES.value})
    for seed in range(_NUM_SEEDS.value):
        for name, (device, dtype) in _ARITHMETIC.items():
            records.fill(f"{name}, seed {seed}", functools.partial(_f1, device, dtype, seed))


if __name__ == "__main__":
    binary.run(main)
