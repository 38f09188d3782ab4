"""Agreement with a reference tagger, on text in which each word says what each of two taggers makes of it."""

import dataclasses
import json

import numpy as np
import pytest

import jaxshift
from jaxshift import Corpus, InputError, Predictor, Sentence, Span
from tests.advice import rigged
from tests.advice.rigged import Rigged


class Unscored(Predictor):
    name, types = "unscored", ("PER", "LOC")

    def predict_spans(self, sentences):
        return [[Span(s.start, s.end, s.label) for s in own.spans] for own in Rigged().stream(sentences)]


def corpus(size, own_errors, shared_errors=0.0, seed=0):
    """The tagger alone errs on one share, and is unsure there. Both err on another, where it is sure."""
    rng, sentences = np.random.default_rng(seed), []
    for index, place in enumerate(rng.permutation(size) / size):
        is_own, is_shared = place < own_errors, place >= 1 - shared_errors
        score = rng.integers(400, 700) if is_own else rng.integers(800, 999)
        name = f"{'LOC' if is_own or is_shared else 'PER'}_{score}/{'LOC' if is_shared else 'PER'}_900"
        sentences.append(Sentence([f"s{rigged.word(seed)}n{rigged.word(index)}", name], [Span(1, 2, "PER")]))
    return Corpus([*sentences, Sentence(["in", "LOC_900/LOC_900"], [Span(1, 2, "LOC")])], "text")


SOURCE, TARGET, REFERENCE = corpus(400, 0.05, 0.05), corpus(400, 0.35, 0.05, seed=1), Rigged("reference", reads=1)


def test_without_scores_it_is_the_agreement_less_the_errors_that_both_make_on_the_source():
    result = jaxshift.estimate(Unscored(), SOURCE, TARGET, reference=REFERENCE)
    agreement = jaxshift.evaluate(Unscored(), REFERENCE.tag(TARGET), types=["PER", "LOC"]).f1
    assert (agreement, jaxshift.evaluate(Unscored(), TARGET).f1) == pytest.approx((0.65, 0.6), abs=0.002)
    assert (
        result.signals == {"agreement": result.f1} == {"agreement": pytest.approx(0.9 * (0.6 / 0.9) ** 1.25, abs=0.002)}
    )
    assert (result.threshold, result.reference, result.num_doubtful, result.num_missed) == (None, "reference", 140, 0)


def test_with_scores_it_is_the_mean_of_both_signals():
    result = jaxshift.estimate(Rigged(), SOURCE, TARGET, reference=REFERENCE)
    alone = (
        jaxshift.estimate(Rigged(), SOURCE, TARGET),
        jaxshift.estimate(Unscored(), SOURCE, TARGET, reference=REFERENCE),
    )
    assert list(result.signals.values()) == pytest.approx([own.f1 for own in alone])
    assert result.f1 == pytest.approx(np.mean([own.f1 for own in alone]))


def test_groups_get_their_own_part_of_the_references_output():
    parts = {"chat": corpus(200, 0.6, 0.05, seed=2), "mail": corpus(300, 0.1, 0.05, seed=3)}
    target = Corpus([dataclasses.replace(s, meta={"channel": name}) for name, own in parts.items() for s in own])
    result = jaxshift.estimate(Unscored(), SOURCE, target, reference=REFERENCE, by="channel")
    assert {name: own.f1 for name, own in result.groups.items()} == pytest.approx(
        {"chat": 0.9 * (0.35 / 0.9) ** 1.25, "mail": 0.9 * (0.85 / 0.9) ** 1.25}, abs=0.01
    )


def test_stored_predictions_without_scores_go_through_the_command(cli, tiny_tagger, tmp_path):
    for name, own in {"gold": SOURCE, "dev": Unscored().tag(SOURCE), "new": Unscored().tag(TARGET)}.items():
        jaxshift.convert(own, tmp_path / f"{name}.jsonl")
    files = {"source": "gold", "source_predictions": "dev", "predictions": "new"}
    given = [f"--{flag}={tmp_path}/{name}.jsonl" for flag, name in files.items()] + [f"--reference={tiny_tagger}"]
    expected = jaxshift.estimate(Unscored(), SOURCE, TARGET, reference=tiny_tagger)
    assert json.loads(cli("estimate", "--json", *given)[1])["f1"] == pytest.approx(expected.f1)
    assert "agreement gives" in cli("estimate", *given)[1]


def test_a_tagger_is_never_its_own_reference():
    tagger = Rigged()
    result = jaxshift.estimate(tagger, SOURCE, TARGET, reference=tagger)
    assert (list(result.signals), result.reference) == (["confidence"], None)
    assert any("agreement is not used" in warning for warning in result.warnings)
    with pytest.raises(InputError, match="Give a --reference that was trained apart"):
        jaxshift.estimate(Unscored(), SOURCE, TARGET, reference=Unscored())


def test_a_copy_that_no_record_shows_is_never_good_enough():
    result = jaxshift.estimate(Unscored(), SOURCE, TARGET, reference=Rigged("copy"), min_f1=0.5)
    assert result.decision == "audit to find out"
    assert any("as if one had taught the other" in warning for warning in result.warnings)


def test_a_reference_must_have_the_types():
    with pytest.raises(InputError, match="lacks LOC, and so cannot be the reference"):
        jaxshift.estimate(Rigged(), SOURCE, TARGET, reference=lambda texts: [[(0, 1, "PER")] for _ in texts])


def test_a_small_source_cannot_train_one():
    with pytest.raises(InputError, match="has 100 entities, and training a reference takes at least 200"):
        jaxshift.estimate(Unscored(), SOURCE[:100], TARGET)
