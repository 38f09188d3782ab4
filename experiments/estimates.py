"""Judges `estimate` on fourteen labelled targets, leaving one family out, and on four held-out ones.

JAXSHIFT_DATA=DIR python -m experiments.estimates --reference=ADAPTED \\
    --models=dslim/bert-base-NER,dslim/distilbert-NER,spacy:en_core_web_sm      # 30 minutes of one CPU core

The reference that `estimate` trains by itself, on its small source, is judged beside that one.
"""

import dataclasses
import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from absl import flags

import jaxshift
from experiments import advice_targets
from experiments.advice_targets import OTHER_RULES, TARGETS, TYPES, UNSEEN, family
from experiments.records import Records
from experiments.remembering_tagger import RememberingTagger, named_models
from jaxshift import Corpus, Predictor, Span
from jaxshift.adaptation.automatic.reference import train_reference
from jaxshift.advice import evidence
from jaxshift.advice.estimation import LEVEL, MARGINS, Estimator, Margins
from jaxshift.advice.evidence import Evidence
from jaxshift.advice.options import SampleOptions
from jaxshift.advice.predictions import ScoredPrediction
from jaxshift.advice.reference import EXPONENT, Reference, corrected
from jaxshift.corpus import sampling
from jaxshift.models.loading import load_predictor, names_spacy
from jaxshift.models.options import RunOptions
from launch import binary

_NUM_SENTENCES = 300
_FEWEST_OF_A_TYPE = 20
_TRAINED = "trained on the source"
_EXPONENTS = np.linspace(1, 2, 21).tolist()
Row = dict[str, Any]


def _without_scores(found: Evidence) -> Evidence:
    def bare(predictions: Sequence[ScoredPrediction]) -> list[ScoredPrediction]:
        return [ScoredPrediction(tuple(Span(s.start, s.end, s.label) for s in own.spans)) for own in predictions]

    return dataclasses.replace(found, on_source=bare(found.on_source), on_target=bare(found.on_target))


def _evidence(tagger: Predictor, references: Mapping[str, Reference], target: Corpus) -> dict[str, Evidence]:
    """Returns every kind of evidence that the tagger allows, by the name of its margins."""
    source, options = advice_targets.source(), SampleOptions(types=TYPES)
    found = evidence.from_predictor(tagger, source, sampling.sample(target, len(target)), options)
    kinds = {name: _without_scores(found).with_reference(reference) for name, reference in references.items()}
    if found.has_scores:
        tagged = sampling.sample(tagger.tag(target), len(target))
        stored = evidence.from_predictions(tagger.tag(source), source, tagged, options)
        kinds |= {"model": found, "predictions": stored, "both": found.with_reference(references["agreement"])}
    return kinds


def _measure(tagger: Predictor, references: Mapping[str, Reference], name: str) -> Row:
    """Returns the truth and each kind's estimate, with the part of its margin that is due to sampling alone."""
    target = advice_targets.target(name, _NUM_SENTENCES)
    truth = jaxshift.evaluate(tagger, target, types=TYPES, num_resamples=1)
    common = [own for own, scores in truth.by_type.items() if scores.num_gold >= _FEWEST_OF_A_TYPE]
    row: Row = {"true": {"all": truth.f1} | {own: truth.by_type[own].f1 for own in common}}
    for kind, own in _evidence(tagger, references, target).items():
        result = Estimator(own, SampleOptions(types=TYPES), Margins(0, 0)).estimate()
        scores = {"all": result} | {label: result.by_type[label] for label in common}
        row[kind] = {label: [s.f1, max(s.interval[1] - s.f1, s.f1 - s.interval[0])] for label, s in scores.items()}
    return row | {"source_f1": result.source_f1}


def _cases(rows: Mapping[tuple[str, str], Row], kind: str, by_type: bool) -> list[tuple[Any, ...]]:
    """Returns the model, the target, the truth, the estimate and its sampling margin."""
    return [
        (*key, row["true"][label], *row[kind][label])
        for key, row in rows.items()
        for label in row["true"]
        if kind in row and (label != "all") == by_type
    ]


def _margin(cases: Sequence[tuple[Any, ...]], without: str = "") -> float:
    """Returns the error that nine in ten of the fourteen targets' estimates stay within, to the next point."""
    errors = [abs(f1 - true) for _, name, true, f1, _ in cases if name in TARGETS and family(name) != without]
    return math.ceil(100 * np.quantile(errors, LEVEL, method="lower")) / 100


def _summary(cases: Sequence[tuple[Any, ...]], model: str, names: Sequence[str]) -> Row:
    own = [case for case in cases if case[0] == model and case[1] in names]
    true, f1, sampled = np.array([case[2:] for case in own]).T
    margins = np.hypot([_margin(cases, without=family(case[1])) for case in own], sampled)
    errors, same_rules = np.abs(f1 - true), np.array([case[1] not in OTHER_RULES for case in own])
    return {
        "mean_error": errors.mean(),
        "mean_error_under_the_same_rules": errors[same_rules].mean(),
        "num_covered": int(np.sum(errors <= margins)),
        "num_cases": len(own),
        "mean_width": np.mean((f1 + margins).clip(max=1) - (f1 - margins).clip(0)),
    }


def _with_exponent(row: Row, exponent: float) -> float:
    """Returns the error that the estimate from all the evidence would have with another exponent."""
    agreement, source_f1 = row["agreement"]["all"][0], row["source_f1"]
    signals = [corrected(agreement, source_f1, exponent / EXPONENT), *row.get("model", {}).get("all", ())[:1]]
    return abs(np.mean(signals) - row["true"]["all"])


def _left_out(rows: Mapping[tuple[str, str], Row], model: str) -> Row:
    """Judges each target with the exponent that fits the other families best."""

    def fitted(without: str) -> float:
        names = [name for name in TARGETS if name not in OTHER_RULES and family(name) != without]
        others = [row for (_, name), row in rows.items() if name in names]
        return min(_EXPONENTS, key=lambda exponent: sum(_with_exponent(row, exponent) for row in others))

    errors = {name: _with_exponent(rows[model, name], fitted(family(name))) for name in TARGETS}
    return {
        "mean_error": np.mean(list(errors.values())),
        "mean_error_under_the_same_rules": np.mean([errors[name] for name in TARGETS if name not in OTHER_RULES]),
    }


def _judged(rows: Mapping[tuple[str, str], Row], models: Sequence[str]) -> Row:
    found: Row = {"margins": {kind: [_margin(_cases(rows, kind, b)) for b in (False, True)] for kind in MARGINS}}
    for model in models:
        kinds = [kind for kind in (*MARGINS, _TRAINED) if kind in rows[model, TARGETS[0]]]
        best = "both" if "both" in kinds else "agreement"
        drops = [abs(rows[model, name]["source_f1"] - rows[model, name]["true"]["all"]) for name in TARGETS]
        found[model] = {kind: _summary(_cases(rows, kind, False), model, TARGETS) for kind in kinds} | {
            "assuming no drop": np.mean(drops),
            "exponent from other families": _left_out(rows, model),
            "by type": _summary(_cases(rows, best, True), model, TARGETS),
            "unseen targets": _summary(_cases(rows, best, False), model, UNSEEN),
        }
    return found


def main() -> None:
    values, source, rows = flags.FLAGS, advice_targets.source(), {}
    models = named_models(values.models)
    records = Records(values.output, {"num_sentences": _NUM_SENTENCES, "models": list(models)})
    own, trained_on = train_reference(source, source, seed=0, cache=True, cache_dir=values.workdir)
    assert own.training
    small = Reference(RememberingTagger(str(own.training.model_dir), values.workdir), trained_on)
    given = Reference(RememberingTagger(values.reference, values.workdir)) if values.reference else small
    references = {"agreement": given, _TRAINED: small}
    for model, place in models.items():
        is_spacy = names_spacy(place)
        tagger = load_predictor(place, RunOptions()) if is_spacy else RememberingTagger(place, values.workdir)
        for name in (*TARGETS, *UNSEEN):
            rows[model, name] = records.fill(
                f"{model} on {name}", functools.partial(_measure, tagger, references, name)
            )
    records.fill("summary", lambda: _judged(rows, list(models)), again=True)


if __name__ == "__main__":
    flags.DEFINE_list(
        "models", ["dslim/bert-base-NER"], "Taggers of people, places and organisations; NAME=MODEL names one."
    )
    flags.DEFINE_string("reference", None, "What `adapt` makes of CoNLL's train split; by default the small one.")
    flags.DEFINE_string("workdir", "build/advice", "Where their tags are kept.")
    flags.DEFINE_string("output", "experiments/results/estimates.json", "The file of results.")
    binary.run(main)
