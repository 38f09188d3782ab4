import dataclasses
import json
import random
import xml.etree.ElementTree

import hypothesis
import hypothesis.strategies as st
import numpy as np
import pytest

import jaxshift
from jaxshift import Corpus, InputError, Sentence, Span
from jaxshift.advice.audit_labels import Corrections
from jaxshift.advice.audit_plan import Plan, Pool, draw, inclusion_probabilities
from jaxshift.advice.audit_scores import score
from jaxshift.advice.options import AuditOptions
from jaxshift.advice.predictions import predict_with_scores
from tests.advice import rigged
from tests.advice.rigged import Rigged
from tests.conftest import ROOT

TARGET = rigged.corpus(600, 0.7, missed=0.1, name="tickets")


def corrected(output, target=TARGET):
    """The tasks as a careful annotator would leave them."""
    gold = {sentence.tokens: sentence.spans for sentence in target}
    return [dataclasses.replace(task, spans=gold[task.tokens]) for task in jaxshift.read(output / "doccano.jsonl")]


def simulated(taggers, target, *, num_audits, budget, num_labelled=None):
    """Yields audits of fresh draws, with the true labels of their first `num_labelled` tasks."""
    pool = Pool(target.sentences, [predict_with_scores(tagger, target.sentences) for tagger in taggers])
    about = {"target": "", "models": [tagger.name for tagger in taggers], "types": [], "label_map": {}}
    about |= {"population": len(target), "num_tagged": len(target), "feature_totals": pool.features.sum(0).tolist()}
    rng = np.random.default_rng(0)
    for _ in range(num_audits):
        items = pool.draw(budget, rng)
        labels = {place: set(target[index].spans) for place, index in enumerate(list(items)[:num_labelled])}
        yield score(Plan(**about, items=list(items.values())), Corrections(labels, [], []), AuditOptions())


@pytest.fixture
def planned(tmp_path):
    jaxshift.audit(Rigged(), TARGET, output=tmp_path / "audit", budget=60)
    return tmp_path / "audit"


@hypothesis.given(
    st.lists(st.tuples(st.integers(1, 300), st.integers(0, 30)), min_size=1, max_size=40), st.integers(2, 50)
)
def test_every_sentence_has_a_chance_and_the_budget_is_met(sentences, budget):
    features = np.array([(words, 0, 0, disputes, 0) for words, disputes in sentences], float)
    probabilities, size = inclusion_probabilities(features, budget), min(budget, len(sentences))
    assert (probabilities.min() > 0, probabilities.max() <= 1, probabilities.sum()) == (True, True, pytest.approx(size))
    assert len(set(draw(np.random.default_rng(0), probabilities))) == size


def test_sentences_are_drawn_as_often_as_the_plan_says():
    probabilities, rng = np.array([1, 0.9, 0.5, 0.3, 0.2, 0.05, 0.05]), np.random.default_rng(0)
    counts = np.bincount(np.concatenate([draw(rng, probabilities) for _ in range(4000)]))
    np.testing.assert_allclose(counts / 4000, probabilities, atol=0.032)  # Four standard errors at a half.


@pytest.mark.parametrize("num_labelled", [80, 20])
def test_the_score_is_unbiased_and_its_interval_covers(num_labelled):
    found = list(simulated([Rigged()], TARGET, num_audits=200, budget=80, num_labelled=num_labelled))
    truth = jaxshift.evaluate(Rigged(), TARGET).f1
    assert np.mean([audit.f1 for audit in found]) == pytest.approx(truth, abs=0.02)
    assert np.mean([audit.interval[0] <= truth <= audit.interval[1] for audit in found]) >= 0.92


def test_labelling_everything_gives_evaluates_scores_exactly(tmp_path):
    jaxshift.audit(Rigged(), TARGET[:90], output=tmp_path, budget=100)
    result, truth = (
        jaxshift.audit(plan=tmp_path, labelled=corrected(tmp_path)),
        jaxshift.evaluate(Rigged(), TARGET[:90]),
    )
    assert (result.precision, result.recall, *result.interval) == pytest.approx(
        (truth.precision, truth.recall, truth.f1, truth.f1)
    )
    assert {name: own.f1 for name, own in result.by_type.items()} == pytest.approx(
        {n: s.f1 for n, s in truth.by_type.items()}
    )


def retokenized(sentence):
    """Cuts every word in two, and the sentence after its first word."""
    halves = [half for word in sentence.tokens for half in (word[:1], word[1:])]
    spans = [Span(2 * span.start - 2, 2 * span.end - 2, span.label.lower()) for span in sentence.spans]
    return Sentence(halves[:2], []), Sentence(halves[2:], spans)


@pytest.mark.parametrize("to", ["label_studio", "doccano", "conll", "hf"])
@pytest.mark.parametrize("is_retokenized", [False, True])
def test_any_export_in_any_order_and_tokens_scores_alike(planned, tmp_path, to, is_retokenized):
    clean = jaxshift.audit(plan=planned, labelled=(tasks := corrected(planned)))
    random.Random(0).shuffle(tasks)
    jaxshift.convert(
        [part for task in tasks for part in retokenized(task)] if is_retokenized else tasks, tmp_path / "e", to=to
    )
    result = jaxshift.audit(plan=planned / "plan.json", labelled=tmp_path / "e")
    assert (result.models, result.num_labelled) == (clean.models, 60)


def test_label_studio_tasks_that_were_skipped_or_never_opened_do_not_count(planned, tmp_path):
    jaxshift.convert(corrected(planned), tmp_path / "done.json", to="label_studio")
    tasks, done = (json.loads(path.read_text()) for path in (planned / "label_studio.json", tmp_path / "done.json"))
    with pytest.raises(InputError, match="no task has been labelled"):
        jaxshift.audit(plan=planned, labelled=planned / "label_studio.json")
    for task, own in zip(tasks[:40], done, strict=False):
        task["annotations"] = own["annotations"]
    tasks[40]["annotations"] = [{"was_cancelled": True, "result": []}]
    (tmp_path / "export.json").write_text(json.dumps(tasks[::-1]))
    result = jaxshift.audit(plan=planned, labelled=tmp_path / "export.json")
    assert result.models == jaxshift.audit(plan=planned, labelled=corrected(planned)[:40]).models
    assert any("Only 40 of the plan's 60" in warning for warning in result.warnings)
    labels = xml.etree.ElementTree.parse(planned / "label_studio.xml").iter("Label")
    assert {label.get("value") for label in labels} == {"PER", "LOC", "MISC"}


def test_doccano_tasks_that_nobody_checked_draw_a_warning(planned):
    untouched = jaxshift.read(planned / "doccano.jsonl")
    for labelled, warning in ((untouched, "None of the 60"), ([*corrected(planned)[:25], *untouched[25:]], "The last")):
        result = jaxshift.audit(plan=planned, labelled=labelled, min_f1=0.5)
        assert (any(own.startswith(warning) for own in result.warnings), result.decision) == (True, "cannot tell yet")
    assert not jaxshift.audit(plan=planned, labelled=corrected(planned)).warnings


@pytest.mark.parametrize("keeps_ids", [True, False])
def test_another_plans_export_is_refused(planned, tmp_path, keeps_ids):
    jaxshift.audit(Rigged(), TARGET, output=tmp_path / "other", budget=60, seed=1)
    tasks = [task if keeps_ids else dataclasses.replace(task, document=None) for task in corrected(tmp_path / "other")]
    with pytest.raises(InputError, match="Give the plan that was written with these tasks"):
        jaxshift.audit(plan=planned, labelled=tasks)


def test_stopping_early_gives_a_repeated_sentence_no_more_weight(tmp_path):
    target = Corpus([*TARGET, *[Sentence(["from", "PER_900", "x"], [Span(1, 2, "PER")])] * 400])
    jaxshift.audit(Rigged(), target, output=tmp_path)
    drawn = [item.tokens for item in Plan.read(tmp_path / "plan.json").items]
    tasks = corrected(tmp_path, target)
    assert jaxshift.audit(plan=tmp_path, labelled=tasks[:20]).num_labelled == drawn.index(tasks[20].tokens)
    assert jaxshift.audit(plan=tmp_path, labelled=tasks).num_labelled == 100 > len(tasks)


def test_the_plans_label_map_is_not_applied_twice(tmp_path):
    jaxshift.audit(Rigged(), TARGET[:50], output=tmp_path, label_map={"PER": "LOC", "LOC": "O"})
    assert jaxshift.audit(plan=tmp_path, labelled=tmp_path / "doccano.jsonl").f1 == 1


def test_two_annotators_who_differ_are_refused(planned):
    tasks = corrected(planned)
    with pytest.raises(InputError, match="one annotator's file"):
        jaxshift.audit(plan=planned, labelled=[*tasks, *(dataclasses.replace(task, spans=()) for task in tasks)])


def test_tools_may_tokenize_one_text_differently_and_never_find_a_wanted_type(tmp_path):
    whole = Corpus([Sentence([f"n{n}", "New", "York-based"], []) for n in range(5)])
    finer = Corpus([Sentence([f"n{n}", "New", "York", "-based"], [Span(1, 3, "LOC", 0.9)]) for n in range(5)])
    plan = jaxshift.audit(predictions=[whole, finer], types=["LOC", "ORG"], output=tmp_path)
    assert (plan.num_disputed, plan.types) == (5, ("LOC", "ORG"))
    assert Plan.read(plan.plan).items[0].predictions == [(), (Span(1, 3, "LOC"),)]
    with pytest.raises(InputError, match="sentence 5"):
        jaxshift.audit(predictions=[finer, finer[:4]], output=tmp_path / "again")


def rivals(num_mended, num_broken):
    """The second model mends some of the first's errors, and breaks some of what it has right."""
    words = ["LOC_900/PER_900"] * num_mended + ["PER_900/LOC_900"] * num_broken
    words += ["PER_900", "LOC_900"] * ((1000 - len(words)) // 2)
    return Corpus([Sentence([f"n{index}", word, "."], [Span(1, 2, "PER")]) for index, word in enumerate(words)])


@pytest.mark.parametrize(
    ("num_mended", "num_broken", "verdict"),
    [(24, 6, "better"), (60, 240, "worse"), (150, 150, "cannot tell yet"), (0, 0, "cannot tell yet")],
)
def test_two_models_are_told_apart_by_the_sentences_in_dispute(tmp_path, num_mended, num_broken, verdict):
    target = rivals(num_mended, num_broken)
    plan = jaxshift.audit([Rigged("a"), Rigged("b", reads=1)], target, output=tmp_path)
    [comparison] = jaxshift.audit(plan=tmp_path, labelled=corrected(tmp_path, target)).comparisons
    assert plan.num_disputed >= 1.5 * (num_mended + num_broken) / 10
    assert comparison.verdict == verdict
    assert comparison.interval[0] - 1e-9 <= (num_mended - num_broken) / 1000 <= comparison.interval[1] + 1e-9


@pytest.mark.parametrize("num_missed", [12, 20, 80])
def test_a_difference_is_covered_when_every_dispute_is_labelled_and_shared_errors_are_rare(num_missed):
    right, missed, mended = ("PER_900", True), ("unnoticed", True), ("PER_900/none", False)
    kinds = [right] * 60 + [missed] * num_missed + [mended] * 15 + [("none", False)] * (325 - num_missed)
    target = Corpus(
        [Sentence([f"n{n}", word], [Span(1, 2, "PER")] * is_name) for n, (word, is_name) in enumerate(kinds)]
    )
    audits = simulated([Rigged("a"), Rigged("b", reads=1)], target, num_audits=300, budget=100)
    intervals = [audit.comparisons[0].interval for audit in audits]
    truth = 120 / (120 + num_missed) - 120 / (135 + num_missed)
    assert np.mean([low <= truth <= high for low, high in intervals]) >= 0.92


def test_the_commands_go_from_two_tools_predictions_to_a_report(cli, tmp_path):
    target = rivals(60, 6)
    for reads, name in enumerate("ab"):
        jaxshift.convert(Rigged(reads=reads).tag(target), tmp_path / f"{name}.jsonl")
    choosing = "audit", f"--predictions={tmp_path}/a.jsonl,{tmp_path}/b.jsonl", f"--output={tmp_path}/doccano.jsonl"
    assert "100 sentences to label" in cli(*choosing)[1]
    assert "already exists" in cli(*choosing)[2]
    jaxshift.convert(corrected(tmp_path, target), tmp_path / "export.jsonl", to="doccano")
    scoring = "audit", f"--plan={tmp_path}/doccano.jsonl", f"--labelled={tmp_path}/export.jsonl", "--min_f1=0.9"
    assert cli(*scoring, f"--report_dir={tmp_path}")[1].startswith("Better.")
    assert "not good enough" in (tmp_path / "report.html").read_text()
    assert json.loads(cli(*scoring, "--json")[1]).keys() >= {"f1", "interval", "level", "by_type", "comparisons"}


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda text: text[:99], "cut short"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "Upgrade"),
        (lambda text: text.replace('"the"', '"a"'), "damaged"),
        (lambda text: text.replace('"inclusion"', '"x"'), "damaged"),
    ],
    ids=range(4),
)
def test_a_plan_that_is_not_whole_is_refused(planned, edit, message):
    (planned / "plan.json").write_text(edit((planned / "plan.json").read_text()))
    with pytest.raises(InputError, match=message):
        jaxshift.audit(plan=planned, labelled=TARGET)


def test_a_plan_of_version_1_scores():
    stored = ROOT / "tests/fixtures/stored/audit-v1"
    result = jaxshift.audit(plan=stored, labelled=stored / "export.jsonl")
    # All four sentences were drawn: the tagger found three entities, two of them right, of four.
    assert (result.num_labelled, result.precision, result.recall) == (4, pytest.approx(2 / 3), pytest.approx(2 / 4))
