"""Simulates audits on labelled corpora: how often the interval holds the true F1, and how far off the figure is.

With a second model it also simulates telling the two apart.

JAXSHIFT_DATA=DIR python -m experiments.audits --models=ours=TAGGER,other=TAGGER      # 5 minutes on two cores
"""

import collections
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from absl import flags

import jaxshift
from experiments import advice_targets
from experiments.records import Records
from experiments.remembering_tagger import RememberingTagger, named_models
from jaxshift.advice.audit_labels import Corrections
from jaxshift.advice.audit_plan import Plan, Pool
from jaxshift.advice.audit_scores import score
from jaxshift.advice.options import AuditOptions
from jaxshift.advice.predictions import predict_with_scores, with_types
from jaxshift.scoring.metrics import f1_of
from launch import binary

_CORPORA = ("wikigold", "twitter", "wnut17", "btc", "re3d")
_BUDGET, _PARTLY = 100, 50


class _Simulation:
    """Labels come from the corpus, in place of a person."""

    def __init__(self, taggers: Sequence[jaxshift.Tagger], corpus: jaxshift.Corpus) -> None:
        names = {name: name for name in advice_targets.TYPES}
        predictions = [with_types(predict_with_scores(tagger, corpus.sentences), names) for tagger in taggers]
        self._pool, self._gold = Pool(corpus.sentences, predictions), [set(sentence.spans or ()) for sentence in corpus]
        self.counts = np.array(
            [
                [(len(gold & set(g.spans)), len(g.spans), len(gold)) for gold, g in zip(self._gold, own, strict=True)]
                for own in predictions
            ]
        )
        self.truth = f1_of(self.counts.sum(1))

    def audit(self, random: np.random.Generator, num_labelled: int = _BUDGET) -> jaxshift.Audit:
        items = self._pool.draw(_BUDGET, random)
        plan = Plan(
            target="",
            models=[str(number) for number in range(len(self.counts))],
            types=[],  # Scores by type would only take time.
            label_map={},
            population=len(self._gold),
            num_tagged=len(self._gold),
            feature_totals=self._pool.features.sum(0).tolist(),
            items=list(items.values()),
        )
        labels = {place: self._gold[index] for place, index in enumerate(list(items)[:num_labelled])}
        return score(plan, Corrections(labels, [], []), AuditOptions(max_examples=0))


def _accuracy(found: Sequence[tuple[float, tuple[float, float]]], truth: float) -> dict[str, Any]:
    values, (low, high) = np.array([value for value, _ in found]), np.array([interval for _, interval in found]).T
    return {
        "coverage": np.mean((low <= truth) & (truth <= high)),
        "mean_error": np.abs(values - truth).mean(),
        "bias": values.mean() - truth,
        "mean_width": np.mean(high - low),
    }


def _one_model(tagger: jaxshift.Tagger, corpus: jaxshift.Corpus, num_audits: int) -> dict[str, Any]:
    simulation, random = _Simulation([tagger], corpus), np.random.default_rng(0)
    [truth], [counts] = simulation.truth, simulation.counts
    uniform = f1_of(np.array([random.choice(counts, _BUDGET, replace=False).sum(0) for _ in range(num_audits)]))
    row = {"num_sentences": len(corpus), "true_f1": truth, "uniform_mean_error": np.abs(uniform - truth).mean()}
    for name, num_labelled in (("whole", _BUDGET), ("half labelled", _PARTLY)):
        audits = (simulation.audit(random, num_labelled) for _ in range(num_audits))
        row[name] = _accuracy([(audit.f1, audit.interval) for audit in audits], truth)
    return row


def _two_models(taggers: Sequence[jaxshift.Tagger], corpus: jaxshift.Corpus, num_audits: int) -> dict[str, Any]:
    simulation, random = _Simulation(taggers, corpus), np.random.default_rng(0)
    truth = simulation.truth[1] - simulation.truth[0]
    comparisons = [simulation.audit(random).comparisons[0] for _ in range(num_audits)]
    drawn = (random.choice(simulation.counts, _BUDGET, replace=False, axis=1).sum(1) for _ in range(num_audits))
    return {
        "true_difference": truth,
        "uniform_mean_error": np.abs(np.diff(f1_of(np.array(list(drawn)))) - truth).mean(),
        "verdicts": collections.Counter(comparison.verdict for comparison in comparisons),
    } | _accuracy([(comparison.difference, comparison.interval) for comparison in comparisons], truth)


def main() -> None:
    values = flags.FLAGS
    models = {name: RememberingTagger(place, values.workdir) for name, place in named_models(values.models).items()}
    settings = {"budget": _BUDGET, "num_audits": values.num_audits, "max_sentences": values.max_sentences}
    records, taggers = Records(values.output, settings | {"models": list(models)}), list(models.values())
    for name in _CORPORA:
        corpus = advice_targets.target(name, values.max_sentences)
        records.fill(name, functools.partial(_one_model, taggers[0], corpus, values.num_audits))
        if len(taggers) > 1:
            records.fill(f"{name}, two models", functools.partial(_two_models, taggers[:2], corpus, values.num_audits))


if __name__ == "__main__":
    flags.DEFINE_list("models", ["dslim/bert-base-NER"], "Taggers trained on CoNLL-2003; NAME=MODEL names one.")
    flags.DEFINE_integer("num_audits", 1000, "For each corpus.", 1)
    flags.DEFINE_integer("max_sentences", 1000, "Of each corpus, to serve as the whole target.", _BUDGET)
    flags.DEFINE_string("workdir", "build/advice", "Where their tags are kept.")
    flags.DEFINE_string("output", "experiments/results/audits.json", "The file of results.")
    binary.run(main)
