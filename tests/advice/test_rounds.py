"""Audits that follow one another, and verdicts that must not mislead."""

import dataclasses
import json
import xml.etree.ElementTree

import numpy as np
import pytest

import jaxshift
from jaxshift import Corpus, InputError, Sentence, Span, TextPredictor
from jaxshift.report.html import to_html
from tests import synthetic
from tests.advice import rigged
from tests.advice.rigged import Rigged
from tests.advice.test_audit import TARGET, corrected


def words(output):
    return {task.tokens for task in jaxshift.read(output / "doccano.jsonl")}


def oracle(target, keeps=lambda number, span: True):
    """A tagger that finds those of the true entities that it `keeps`."""
    gold = {own.tokens: [span for span in own.spans if keeps(number, span)] for number, own in enumerate(target)}

    class Oracle(jaxshift.Predictor):
        name, types = "oracle", tuple(target.entities)

        def predict_spans(self, sentences):
            return [gold[sentence.tokens] for sentence in sentences]

    return Oracle()


@pytest.mark.parametrize("earlier", ["first", "first/plan.json", "first/doccano.jsonl"])
def test_no_sentence_comes_twice_until_the_target_is_used_up(earlier, tmp_path):
    target = TARGET[:100]
    jaxshift.audit(Rigged(), target, output=tmp_path / "first", budget=60)
    second = jaxshift.audit(Rigged(), target, output=tmp_path / "second", budget=60, exclude=tmp_path / earlier)
    assert not words(tmp_path / "first") & words(tmp_path / "second")
    assert (second.num_tasks, second.population, "60 sentences" in second.notes[-1]) == (40, 40, True)
    with pytest.raises(InputError, match="used up"):
        jaxshift.audit(Rigged(), target, output=tmp_path / "third", exclude=[tmp_path / earlier, tmp_path / "second"])


def test_a_tagger_remembers_what_it_and_its_start_were_trained_on(tiny_encoder, tmp_path, caplog):
    text = synthetic.spelled(90, words=[rigged.word(n) for n in range(50)]).dedup()
    settings = {"epochs": 6, "learning_rate": 0.02, "batch_size": 16}
    jaxshift.train(text[:30], model=tiny_encoder, workdir=tmp_path / "first", **settings)
    jaxshift.train(text[30:50], model=tmp_path / "first", workdir=tmp_path / "tuned", **settings)
    tagger = jaxshift.load_tagger(tmp_path / "tuned")
    jaxshift.audit(tagger, text, output=tmp_path / "audit")
    assert words(tmp_path / "audit") == {sentence.tokens for sentence in text[50:]}
    assert jaxshift.audit(tagger, text[:50], output=tmp_path / "all seen").num_tasks == 50
    assert "the scores will be too high" in caplog.text
    assert "trained on 10 of the target's 50" in " ".join(jaxshift.evaluate(tagger, text[40:]).warnings)
    assert not any("trained on" in warning for warning in jaxshift.evaluate(tagger, text[50:]).warnings)
    for source, target in ((text[40:], text[50:]), (text[50:], text[40:])):
        estimate = jaxshift.estimate(tagger, source, target, min_f1=0)
        assert (estimate.decision != "good enough", "trained on" in " ".join(estimate.warnings)) == (True, True)

    jaxshift.audit(oracle(text), text[40:], output=tmp_path / "old")
    scored = jaxshift.audit(tagger, plan=tmp_path / "old", labelled=text[40:])
    assert (scored.num_labelled, "trained on 10 of" in " ".join(scored.warnings)) == (40, True)
    jaxshift.audit(oracle(text), text[:60], output=tmp_path / "seen")
    with pytest.raises(InputError, match="cannot judge"):
        jaxshift.audit(tagger, plan=tmp_path / "seen", labelled=text[:60])


def test_a_new_tagger_is_scored_fairly_on_labels_that_exist(tmp_path):
    new = oracle(TARGET, lambda number, span: number % 4)
    gain = jaxshift.evaluate(new, TARGET).f1 - jaxshift.evaluate(Rigged(), TARGET, types=["PER", "LOC"]).f1
    found = []
    for seed in range(40):
        jaxshift.audit(Rigged(), TARGET, output=tmp_path, seed=seed, overwrite=True, types=["PER", "LOC"])
        found += jaxshift.audit(new, plan=tmp_path, labelled=Corpus(corrected(tmp_path))).comparisons
    assert np.mean([own.difference for own in found]) == pytest.approx(gain, abs=0.025)  # Three standard errors.
    assert sum(own.interval[0] <= gain <= own.interval[1] for own in found) >= 35


@pytest.mark.parametrize("width", [0.1, 0.2])
def test_a_budget_follows_from_the_wanted_width(width, tmp_path):
    jaxshift.audit(Rigged(), TARGET, output=tmp_path, width=width)
    low, high = jaxshift.audit(plan=tmp_path, labelled=Corpus(corrected(tmp_path))).interval
    assert 0.5 * width < high - low <= width
    with pytest.raises(InputError, match="--width"):
        jaxshift.audit(Rigged(), TARGET, output=tmp_path, width=width, budget=50)


def test_better_names_a_type_that_got_worse(tmp_path):
    rows = [Sentence([rigged.word(n), "x"], [Span(1, 2, "PER" if n % 5 else "ORG")]) for n in range(200)]
    target = Corpus(rows)
    before = oracle(target, lambda number, span: span.label == "ORG" or number % 4 == 1)
    after = oracle(target, lambda number, span: span.label == "PER" or number % 20 == 0)
    jaxshift.audit([before, after], target, output=tmp_path)
    audit = jaxshift.audit(plan=tmp_path, labelled=Corpus(corrected(tmp_path, target)))
    for result in (audit, jaxshift.evaluate([before, after], target)):
        [comparison] = result.comparisons
        assert (comparison.verdict, comparison.worse_types) == ("better", ("ORG",))
        assert "Better overall, but worse on ORG" in to_html(result)


def unfinished(tasks, path, is_done):
    jaxshift.convert(
        Corpus([Sentence(own.tokens, own.spans if is_done(n) else ()) for n, own in enumerate(tasks)]), path
    )
    return path


def test_tasks_that_nobody_opened_are_not_taken_for_sentences_without_entities(tmp_path, tiny_encoder):
    jaxshift.audit(Rigged(), TARGET, output=tmp_path)
    tasks = corrected(tmp_path)
    export = unfinished(tasks, tmp_path / "export.conll", lambda number: number < 60)
    result, honest = (jaxshift.audit(plan=tmp_path, labelled=own) for own in (export, Corpus(tasks[:60])))
    assert (result.num_labelled, result.f1, "nobody has labelled" in result.warnings[0]) == (60, honest.f1, True)
    scattered = unfinished(tasks, tmp_path / "scattered.conll", lambda number: number % 2)
    assert "too low" in jaxshift.audit(plan=tmp_path, labelled=scattered).warnings[0]
    whole = unfinished(tasks, tmp_path / "whole.conll", lambda number: True)
    assert jaxshift.audit(plan=tmp_path, labelled=whole).warnings == ()

    trained = jaxshift.train(export, model=tiny_encoder, epochs=0.1)
    adapted = jaxshift.adapt(source=whole, target=TARGET, dev=export, new_encoder=tiny_encoder, max_words=1000)
    for warnings in (trained.training.warnings, adapted.warnings, jaxshift.evaluate(Rigged(), export).warnings):
        assert "last 40 sentences" in " ".join(warnings)
    assert adapted.target.num_sentences == 60


def test_one_export_may_hold_several_rounds_but_must_hold_this_one(tmp_path):
    for seed, name in enumerate(("first", "second")):
        jaxshift.audit(Rigged(), TARGET[:150], output=tmp_path / name, budget=60, seed=seed)
    first, second = (Corpus(corrected(tmp_path / name)) for name in ("first", "second"))
    assert words(tmp_path / "first") & words(tmp_path / "second")
    alone, both = (jaxshift.audit(plan=tmp_path / "second", labelled=own) for own in (second, [first, second]))
    assert (both.f1, both.num_labelled, "other plans" in both.notes[-1]) == (alone.f1, 60, True)
    with pytest.raises(InputError, match="holds tasks of the plan"):
        jaxshift.audit(plan=tmp_path / "second", labelled=first)


ROWS = [
    {
        "channel": "mail" if n % 2 else "chat",
        "text": f"Hello {rigged.word(n)} there. Mara <b>left</b> {rigged.word(n)}.",
    }
    for n in range(40)
]
MARA = TextPredictor(lambda texts: [[(0, 4, "PER")] * text.startswith("Mara") for text in texts], cache=False)


def test_tasks_show_their_message_and_the_scores_break_down_by_its_columns(tmp_path, cli):
    jaxshift.audit(MARA, ROWS, output=tmp_path)
    for task in json.loads((tmp_path / "label_studio.json").read_text()):
        data = task["data"]
        assert data["in_context"].replace("⟦", "").replace("⟧", "") in [row["text"] for row in ROWS]
        assert (f"⟦{data['text']}⟧" in data["in_context"], data["other_columns"][:9]) == (True, "channel: ")
    shown = {tag.get("value") for tag in xml.etree.ElementTree.parse(tmp_path / "label_studio.xml").iter()}
    assert {f"${key}" for key in ("text", "in_context", "other_columns")} <= shown
    tasks = jaxshift.read(tmp_path / "doccano.jsonl")
    export = [dataclasses.replace(own, spans=own.spans if own.meta["channel"] == "mail" else ()) for own in tasks]
    jaxshift.convert(Corpus(export), tmp_path / "export.jsonl")
    result = jaxshift.audit(plan=tmp_path, labelled=Corpus(export), by="channel", source="demo:news")
    assert {name: own.f1 for name, own in result.groups.items()} == {"chat": 0, "mail": pytest.approx(1)}
    assert (result.confusion["O"]["PER"], [(own.kind, own.count) for own in result.examples]) == (
        20,
        [("spurious", 20)],
    )
    assert ("&lt;b&gt;left" in to_html(result), "<b>left" in to_html(result)) == (True, False)
    flags = f"--plan={tmp_path}", f"--labelled={tmp_path / 'export.jsonl'}", f"--report_dir={tmp_path}"
    status, out, _ = cli("audit", *flags, "--redact", "--json")
    assert (status, "Mara" in out + (tmp_path / "report.html").read_text()) == (0, False)


@pytest.mark.parametrize("character", ["\x00", "\x0b", "\t", "\uffff"])
def test_a_type_that_xml_cannot_hold_is_refused_before_anything_is_written(character, tmp_path):
    odd = TextPredictor(lambda texts: [[(0, 4, f"P{character}R")] for _ in texts], cache=False)
    with pytest.raises(InputError, match="control character"):
        jaxshift.audit(odd, ROWS, output=tmp_path / "audit")
    assert not (tmp_path / "audit").exists()
    jaxshift.audit(odd, ROWS, output=tmp_path / "audit", label_map={f"P{character}R": 'A<&"B'})
    labels = xml.etree.ElementTree.parse(tmp_path / "audit/label_studio.xml").iter("Label")
    assert [label.get("value") for label in labels] == ['A<&"B']
