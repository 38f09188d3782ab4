"""Measures how well a few labelled sentences choose among `adapt`'s candidates, on the targets' dev splits.

python -m experiments.adapt_choice --adapted=FOLDER

FOLDER is the tagger that `adapt` makes of `--start` without labels, with CoNLL-2003 as its source.
"""

import dataclasses
import functools
import itertools
from collections.abc import Sequence
from unittest import mock

import numpy as np
from absl import flags

import jaxshift
from experiments.adapt_gains import domain, scored_types
from experiments.advice_targets import LABEL_MAP, TYPES
from experiments.records import Records
from experiments.studies.adapt_arms import TARGETS
from experiments.studies.inputs import Inputs
from jaxshift.adaptation.automatic import guard
from jaxshift.adaptation.automatic.data import at_most
from jaxshift.scoring.metrics import f1_of
from launch import binary

_SIZES, _LEADS, _NUM_DRAWS, _MAX_WORDS = (20, 50), (0.5, 1, 2, 4), 200, 5000


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("start", "dslim/distilbert-NER", "The starting tagger.", values)
    flags.DEFINE_string("adapted", None, "The choice without labels.", values, required=True)
    flags.DEFINE_list("targets", list(TARGETS), "Corpora of the catalog.", values)
    flags.DEFINE_string("data_dir", None, "The catalog's folder.", values)
    flags.DEFINE_string("output", "experiments/results/adapt_choice.json", "The results.", values)


def regrets(gold: guard.Spans, candidates: Sequence[guard.Spans], size: int) -> dict[str, float]:
    """Returns, by the lead that overrules the last candidate, the mean F1 that the choice loses beside the best.

    A draw of `size` sentences chooses, and the others score. Under "labels alone", no candidate is favoured.
    """
    every = guard.Labels(gold, [TYPES] * len(gold))
    counts, random = np.array([every.counts(own) for own in candidates]), np.random.default_rng(0)
    lost: dict[str, list[float]] = {}
    for _ in range(_NUM_DRAWS):
        drawn = random.choice(len(gold), size, replace=False)
        labels = guard.Labels([gold[index] for index in drawn], [TYPES] * size)
        found = [guard.Found([], [], [own[index] for index in drawn]) for own in candidates]
        chosen = {"labels alone": guard.by_labels(found, labels), "no labels": len(found) - 1}
        for lead in _LEADS:
            with mock.patch.object(guard, "_LEAD_IN_ENTITIES", lead):
                chosen[f"lead {lead}"] = guard.by_labels(found, labels, agreed=len(found) - 1)
        f1 = f1_of(counts.sum(1) - counts[:, drawn].sum(1))
        for rule, index in chosen.items():
            lost.setdefault(rule, []).append(f1.max() - f1[index])
    return {rule: round(float(np.mean(own)), 4) for rule, own in lost.items()}


def measure(taggers: Sequence[jaxshift.Tagger], name: str, inputs: Inputs) -> dict[str, dict[str, float]]:
    """In "reversed", the adapted tagger is the start, so that the choice without labels is a bad one."""
    text = at_most(scored_types(domain(name, inputs).dev), _MAX_WORDS, 0)
    gold, start, viterbi, adapted = (
        [sentence.spans or () for sentence in own] for own in (text, *(tagger.tag(text) for tagger in taggers))
    )
    orders = {"usual": [start, viterbi, adapted], "reversed": [adapted, viterbi]}
    return {
        f"{order}, {size}": regrets(gold, orders[order], size)
        for order, size in itertools.product(orders, _SIZES)
        if size <= len(text) / 2
    }


def main(values: flags.FlagValues = flags.FLAGS) -> None:
    start, adapted = jaxshift.load_tagger(values.start), jaxshift.load_tagger(values.adapted)
    taggers = [start, dataclasses.replace(start, decoding="viterbi"), adapted]  # type: ignore[type-var]
    records, inputs = Records(values.output, {"start": values.start}), Inputs(values.data_dir, LABEL_MAP)
    for name in values.targets:
        records.fill(name, functools.partial(measure, taggers, name, inputs))


if __name__ == "__main__":
    define_flags(flags.FLAGS)
    binary.run(main)
