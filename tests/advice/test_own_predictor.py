"""A user's own `Predictor` goes through `evaluate`, `estimate` and `audit` as its stored output would."""

import dataclasses

import pytest

import jaxshift
from jaxshift import Predictor, Span
from tests.advice import rigged

SOURCE, TARGET = rigged.corpus(400, 0.9, name="held-out"), rigged.corpus(300, 0.6, seed=1, name="new")


class Rules(Predictor):
    """Finds words such as `PER_870`. It has no tags and no probabilities, and does not declare its types."""

    name = "rules"

    def __init__(self, has_scores=True):
        self.has_scores = has_scores

    def predict_spans(self, sentences):
        for sentence in sentences:
            words = ((index, *word.split("_")) for index, word in enumerate(sentence.tokens) if "_" in word)
            yield [Span(i, i + 1, label, int(score) / 1000 if self.has_scores else None) for i, label, score in words]


@pytest.mark.parametrize("strict", [False, True])
def test_evaluate_needs_no_scores(strict):
    result = jaxshift.evaluate(Rules(has_scores=False), TARGET, strict=strict)
    assert (result.model, result.f1, result.by_type.keys()) == ("rules", pytest.approx(0.6), {"PER", "LOC"})


def test_a_predictor_that_finds_nothing_scores_zero():
    assert jaxshift.evaluate(Rules(), "demo:news").f1 == 0


def test_its_estimate_is_that_of_its_stored_output_with_the_same_wider_interval():
    result = jaxshift.estimate(Rules(), SOURCE, TARGET)
    stored = jaxshift.estimate(source=SOURCE, source_predictions=Rules().tag(SOURCE), predictions=Rules().tag(TARGET))
    assert result.f1 == pytest.approx(0.6, abs=0.01)
    assert (result.interval, result.by_type) == (stored.interval, stored.by_type)
    assert jaxshift.compare(SOURCE, TARGET, model=Rules(), tests=["words"]).estimate == result


def test_it_is_audited_beside_a_tagger(tmp_path):
    plan = jaxshift.audit([Rules(), rigged.Rigged()], TARGET[:50], output=tmp_path)
    gold = {sentence.tokens: sentence.spans for sentence in TARGET}
    tasks = [dataclasses.replace(task, spans=gold[task.tokens]) for task in jaxshift.read(plan.files["doccano"])]
    result = jaxshift.audit(plan=tmp_path, labelled=tasks)
    truth = pytest.approx(jaxshift.evaluate(Rules(), TARGET[:50]).f1)
    assert {model.model: model.f1 for model in result.models} == {"rules": truth, "rigged": truth}


def test_an_audit_needs_no_scores(tmp_path):
    plan = jaxshift.audit(Rules(has_scores=False), TARGET, output=tmp_path, budget=120)
    gold = {sentence.tokens: sentence.spans for sentence in TARGET}
    tasks = [dataclasses.replace(task, spans=gold[task.tokens]) for task in jaxshift.read(plan.files["doccano"])]
    low, high = jaxshift.audit(plan=tmp_path, labelled=tasks).interval
    assert low < 0.6 < high < low + 0.2


def test_compare_goes_on_without_an_estimate_where_there_are_no_scores():
    result = jaxshift.compare(SOURCE, TARGET, model=Rules(has_scores=False), tests=["words"])
    assert (result.estimate, len(result.predicted_types.types)) == (None, 2)
    assert any("gives no scores" in warning for warning in result.warnings)
