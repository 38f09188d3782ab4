"""Measures how often small samples of two corpora show their shift, and cover the whole corpora's distance.

JAXSHIFT_DATA=DIR python -m experiments.power_and_coverage
"""

import functools
from typing import Any

import numpy as np
from absl import flags

import jaxshift
from experiments.records import Records
from jaxshift import Corpus
from launch import binary

_PAIRS = flags.DEFINE_list(
    "pairs",
    "corpus:conll2003+corpus:wikigold,corpus:gum/genres+corpus:wikigold,corpus:conll2003+corpus:wnut17,"
    "corpus:btc+corpus:wnut17",
    "Pairs of corpora, each as SOURCE+TARGET.",
)
_SIZES = flags.DEFINE_list("sizes", "100+100,300+300,900+900,3000+300", "Sentences to sample, as SOURCE+TARGET.")
_ENCODER = flags.DEFINE_string("encoder", jaxshift.models.DEFAULT_ENCODER, "The sentence encoder.")
_NUM_RUNS = flags.DEFINE_integer("num_runs", 100, "Samples of each pair at each size.", lower_bound=1)
_OUTPUT = flags.DEFINE_string("output", "experiments/results/power_and_coverage.json", "The file of results.")

# A corpus without documents is sampled in runs of this many sentences.
_RUN = 20


def _sample(corpus: Corpus, size: int, rng: np.random.Generator) -> Corpus:
    """Returns whole documents, drawn until they hold `size` sentences."""
    pieces = corpus.documents() if corpus.num_documents else [corpus[i : i + _RUN] for i in range(0, len(corpus), _RUN)]
    order = rng.permutation(len(pieces))
    num_needed = np.searchsorted(np.cumsum([len(pieces[index]) for index in order]), size) + 1
    return Corpus([sentence for index in order[:num_needed] for sentence in pieces[index]])


@functools.cache
def _whole(pair: str, encoder: jaxshift.models.SentenceEncoder) -> tuple[Corpus, Corpus, dict[str, float]]:
    source, target = map(jaxshift.read, pair.split("+"))
    result = jaxshift.compare(source, target, encoder=encoder, max_sentences=max(len(source), len(target)))
    return source, target, {name: test.distance for name, test in result.tests.items()}


def _measure(pair: str, sizes: str, encoder: jaxshift.models.SentenceEncoder) -> dict[str, Any]:
    source, target, whole = _whole(pair, encoder)
    num_source, num_target = map(int, sizes.split("+"))
    results = [
        jaxshift.compare(_sample(source, num_source, rng), _sample(target, num_target, rng), encoder=encoder, seed=run)
        for run, rng in enumerate(map(np.random.default_rng, range(_NUM_RUNS.value)))
    ]
    row: dict[str, Any] = {"overall_power": np.mean([result.shifted is True for result in results])}
    for name, distance in whole.items():
        tests = [result.tests[name] for result in results if name in result.tests]
        row[name] = {
            "whole_distance": round(distance, 4),
            "mean_distance": np.mean([test.distance for test in tests]).round(4),
            "mean_width": np.mean([test.interval[1] - test.interval[0] for test in tests]).round(4),
            "power": np.mean([test.shifted is True for test in tests]),
            "coverage": np.mean([test.interval[0] <= distance <= test.interval[1] for test in tests]),
        }
    return row


def main() -> None:
    records = Records(_OUTPUT.value, {"num_runs": _NUM_RUNS.value, "encoder": _ENCODER.value})
    encoder = jaxshift.models.SentenceEncoder(_ENCODER.value)
    for pair in _PAIRS.value:
        for sizes in _SIZES.value:
            records.fill(f"{pair} at {sizes}", functools.partial(_measure, pair, sizes, encoder))


if __name__ == "__main__":
    binary.run(main)
