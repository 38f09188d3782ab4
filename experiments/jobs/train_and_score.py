"""Trains a tagger as `jaxshift train` does, whose flags it takes, and scores it on some corpora."""

from typing import Any

import numpy as np
from absl import flags

import jaxshift
from experiments.jobs.output import name_of, print_figures
from jaxshift.cli import flag_types, reading_flags, train
from jaxshift.scoring.options import ScoreOptions
from jaxshift.scoring.shared_types import SharedTypes
from launch import binary

_NUM_BLOCKS = 20


def _scores(tagger: jaxshift.Tagger, gold: jaxshift.Corpus, types: list[str] | None) -> dict[str, Any]:
    """Counts are of correct, predicted and gold entities. Those by block let two taggers be compared on equal text."""
    found = tagger.tag(gold)
    scores = jaxshift.evaluate(target=gold, predictions=found, types=types)
    shared = SharedTypes.of(gold, list(found.entities or ()), ScoreOptions(types=types), model=None)
    blocks = np.zeros((min(_NUM_BLOCKS, len(gold)), 3), int)
    for index, (sentence, tagged) in enumerate(zip(gold, found, strict=True)):
        if sentence.spans is not None:
            wanted, predicted = shared.spans(sentence), shared.spans(tagged)
            blocks[index * len(blocks) // len(gold)] += len(wanted & predicted), len(predicted), len(wanted)
    return {
        "f1": scores.f1,
        "interval": scores.interval,
        "by_type": {name: [own.num_correct, own.num_predicted, own.num_gold] for name, own in scores.by_type.items()},
        "by_block": blocks.tolist(),
    }


def main() -> None:
    values = flags.FLAGS
    label_map = flag_types.pairs_of("label_map", values.label_map)
    names = list(map(name_of, values.test))
    tests = {
        name if names.count(name) == 1 else test: reading_flags.read(test, values).unify_types(label_map)
        for name, test in zip(names, values.test, strict=True)
    }
    tagger = train.trained(values)
    assert tagger.training
    # Every process scores, since one that left early would take the others down.
    scores = {name: _scores(tagger, gold, values.types or None) for name, gold in tests.items()}
    from jaxshift.training import hosts, manifest

    record = tagger.training.to_dict()
    training = {key: record[key] for key in ("types", "steps", "final_loss", "tokens_per_second", "dev", "adaptation")}
    inputs = {role: data["sha256"] for role, data in record["data"].items()}
    inputs |= {name: manifest.describe(gold)["sha256"] for name, gold in tests.items()}
    if hosts.is_first():
        print_figures({"checksums": inputs, "training": training, "warnings": record["warnings"], "scores": scores})


if __name__ == "__main__":
    train.define_flags(flags.FLAGS)
    flags.DEFINE_list("test", [], "The labelled corpora to score on.")
    binary.run(main)
