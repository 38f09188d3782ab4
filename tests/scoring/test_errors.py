"""The breakdowns and examples of `evaluate`, against counts by hand and against scoring each part alone."""

import json

import pytest
import scipy.stats

import jaxshift
from jaxshift import Corpus, Sentence, Span
from jaxshift.report.html import to_html
from jaxshift.scoring.metrics import entity_counts, f1_of
from tests import runs
from tests.advice import rigged

WORDS = ["Mara", "Quill", "<i>met", "Oslo", "Port", "in", "May"]
GOLD = Corpus([Sentence(WORDS, [Span(0, 2, "PER"), Span(3, 5, "ORG"), Span(6, 7, "PER")])])
FOUND = Corpus([Sentence(WORDS, [Span(0, 1, "PER"), Span(3, 5, "LOC"), Span(5, 6, "LOC"), Span(6, 7, "PER")])])


def test_breakdowns_by_hand():
    result = jaxshift.evaluate(target=GOLD, predictions=FOUND, source=Corpus([Sentence(["May"], [Span(0, 1, "X")])]))
    confusions = {(gold, found): n for gold, row in result.confusion.items() for found, n in row.items() if n}
    assert confusions == {("PER", "PER"): 2, ("ORG", "LOC"): 1, ("O", "LOC"): 1}
    assert {name: own.f1 for name, own in result.partial.items()} == pytest.approx(
        {"exact": 4 / 7, "partial": 5 / 7, "type": 4 / 7}
    )
    assert {name: own.f1 for name, own in result.by_length.items()} == {"1": 0.5, "2": 0}
    assert {name: own.f1 for name, own in result.by_name.items()} == {"seen": 1, "unseen": 0}


def test_each_error_is_shown_in_its_sentence_unless_redacted():
    result = jaxshift.evaluate(target=GOLD, predictions=FOUND)
    shown = {
        (group.kind, side, own.text[entity.start : entity.end])
        for group in result.examples
        for own in group.examples
        for side, entities in own.entities.items()
        for entity in entities
        if entity.is_focus
    }
    assert shown == {
        *(("wrong_type", side, "Oslo Port") for side in ("gold", "predicted")),
        *[("wrong_boundary", "gold", "Mara Quill"), ("wrong_boundary", "predicted", "Mara")],
        ("spurious", "predicted", "in"),
    }
    page = to_html(result)
    assert ("&lt;i&gt;met" in page, "<i>met" in page, "<script" in page) == (True, False, False)
    both = jaxshift.evaluate(target=GOLD, predictions=[GOLD, FOUND], redact=True)
    assert not any(word in to_html(both) + json.dumps(both.to_dict()) for word in ("Mara", "Oslo"))


def test_a_group_scores_as_it_would_alone():
    parts = {name: rigged.corpus(50, f1, meta={"channel": name}) for name, f1 in (("chat", 0.4), ("mail", 0.9))}
    result = jaxshift.evaluate(rigged.Rigged(), parts["chat"] + parts["mail"], by="channel")
    alone = {name: jaxshift.evaluate(rigged.Rigged(), part) for name, part in parts.items()}
    assert all((own.f1, own.interval) == (alone[name].f1, alone[name].interval) for name, own in result.groups.items())


def test_a_label_is_suspect_only_if_the_other_labels_side_with_the_tagger():
    def corpus(*labels):
        return Corpus([Sentence(["in", "Oslo", rigged.word(n)], [Span(1, 2, own)]) for n, own in enumerate(labels)])

    found = corpus(*["LOC"] * 4)
    slip = jaxshift.evaluate(target=corpus("LOC", "LOC", "PER", "LOC"), predictions=found)
    assert [own.text for own in slip.suspect_labels] == ["in Oslo c"]
    assert jaxshift.evaluate(target=corpus("ORG", "ORG", "ORG", "LOC"), predictions=found).suspect_labels == ()


def test_the_paired_interval_is_scipys():
    gold = rigged.corpus(300, 0.7)
    first = jaxshift.tag(rigged.Rigged(), gold)
    second = Corpus([(gold if n % 4 == 0 else first)[n] for n in range(300)])
    [comparison] = jaxshift.evaluate(target=gold, predictions=[first, second]).comparisons
    counts = [entity_counts((a.spans, b.spans) for a, b in zip(gold, own, strict=True)) for own in (first, second)]

    def gain(rows):
        return f1_of(counts[1][rows].sum(0)) - f1_of(counts[0][rows].sum(0))

    expected = scipy.stats.bootstrap([range(300)], gain, vectorized=False, method="percentile", n_resamples=999, rng=0)
    assert comparison.interval == pytest.approx(expected.confidence_interval, abs=0.01)  # Resampling's own error.
    assert comparison.verdict == "better"


def test_trains_page_has_its_curves_its_date_and_its_command(cli, tiny_encoder, tmp_path):
    command = runs.train_command(tmp_path, tiny_encoder, tmp_path / "run", dev=tmp_path / "source.jsonl")
    cli(*command, f"--report_dir={tmp_path}")
    page = (tmp_path / "report.html").read_text()
    assert all(part in page for part in ("<h2>Loss", "F1 on the dev set", "<polyline", "<time>2", "jaxshift train --"))


@pytest.mark.parametrize("command", ["audit", "evaluate", "adapt"])
def test_help_has_no_remark_of_absls(command, cli):
    assert "repeat this option" not in cli(command, "--help")[1]
