import dataclasses
import json
import shlex

import pytest

import jaxshift
from jaxshift import Corpus, InputError, Sentence, Span
from jaxshift.advice.estimation import MARGINS
from jaxshift.report.html import to_html
from tests import synthetic
from tests.advice import rigged
from tests.advice.rigged import Rigged
from tests.conftest import ROOT

SOURCE = rigged.corpus(400, 0.9, name="held-out")


@pytest.mark.parametrize("accuracy", [0.2, 0.6, 0.9])
def test_it_finds_the_true_f1_where_confidence_parts_right_from_wrong(accuracy):
    target = rigged.corpus(500, accuracy, seed=1)
    result, truth = jaxshift.estimate(Rigged(), SOURCE, target), jaxshift.evaluate(Rigged(), target)
    assert result.source_f1 == pytest.approx(0.9)
    # A right entity may be a little less sure than any of the source's.
    assert result.f1 == pytest.approx(truth.f1, abs=0.01)
    assert result.interval[0] < truth.f1 < result.interval[1]
    for name, scores in truth.by_type.items():
        assert result.by_type[name].interval[0] <= scores.f1 <= result.by_type[name].interval[1]


def test_the_targets_labels_are_never_read():
    target = rigged.corpus(200, 0.5, seed=1)
    with_labels, without = (
        jaxshift.estimate(Rigged(), SOURCE, own) for own in (target, synthetic.without(target, "spans"))
    )
    assert dataclasses.replace(with_labels, notes=()) == without


def test_a_name_of_the_source_that_goes_untagged_counts_as_a_miss():
    known = Sentence(["we", "met", "Mara"], [Span(2, 3, "PER")])
    source = Corpus([*SOURCE, known, Sentence(["may", "be", "May"], [Span(2, 3, "PER")])])
    target = Corpus([*rigged.corpus(100, 1, seed=1), *[Sentence(["mara", "may", "go"])] * 50])
    result = jaxshift.estimate(Rigged(), source, target)
    assert (result.num_predicted, result.num_missed) == (100, 50)
    assert result.f1 == pytest.approx(2 * (100 - result.num_doubtful) / (100 + 150), abs=0.01)
    assert [(own.name, own.label, own.count) for own in result.quotes["missed"]] == [("mara", "PER", 50)]


def test_stored_predictions_give_the_models_estimate(cli, tmp_path):
    target = rigged.corpus(300, 0.6, seed=1)
    for name, corpus in {"gold": SOURCE, "dev": Rigged().tag(SOURCE), "new": Rigged().tag(target)}.items():
        jaxshift.convert(corpus, tmp_path / f"{name}.jsonl")
    files = {"source": "gold", "source_predictions": "dev", "predictions": "new"}
    status, out, _ = cli("estimate", "--json", *(f"--{flag}={tmp_path}/{name}.jsonl" for flag, name in files.items()))
    assert (status, json.loads(out)["f1"]) == (0, pytest.approx(jaxshift.estimate(Rigged(), SOURCE, target).f1))
    assert "audit --predictions=" in json.loads(out)["next_command"]


def test_scores_that_never_vary_give_the_sources_f1_and_a_warning():
    def flat(corpus):
        tagged = Rigged().tag(corpus)
        return Corpus([dataclasses.replace(s, spans=[dataclasses.replace(s.spans[0], score=1.0)]) for s in tagged])

    result = jaxshift.estimate(
        source=SOURCE, source_predictions=flat(SOURCE), predictions=flat(rigged.corpus(99, 0.1)), min_f1=0.5
    )
    assert (result.f1, result.decision) == (pytest.approx(0.9), "audit to find out")
    assert any("only 1 value" in warning for warning in result.warnings)


@pytest.mark.parametrize(
    ("min_f1", "decision", "command"),
    [(0.3, "good enough", "monitor"), (0.6, "audit to find out", "audit"), (0.9, "not good enough", "audit")],
)
def test_it_decides_and_gives_a_command_that_a_shell_reads_back(min_f1, decision, command):
    target = rigged.corpus(300, 0.6, seed=1, name="new; rm $x.csv")
    result = jaxshift.estimate(Rigged(), SOURCE, target, min_f1=min_f1)
    words = shlex.split(result.next_command)
    assert (result.decision, words[1], f"--target={target.name}" in words) == (decision, command, True)


@pytest.mark.parametrize(
    ("source", "size", "warning"),
    [
        (rigged.corpus(2000, 0.99), 300, "training data, with an F1"),
        (dataclasses.replace(SOURCE, name="data/eng.train"), 300, "by its name"),
        (SOURCE[:60], 300, "evidence is thin: the source"),
        (SOURCE, 20, "finds only 20 entities"),
    ],
    ids=["too good", "name", "small source", "small target"],
)
def test_doubtful_evidence_is_named_and_never_good_enough(source, size, warning):
    result = jaxshift.estimate(Rigged(), source, rigged.corpus(size, 0.95, seed=1), min_f1=0.1)
    assert any(warning in own for own in result.warnings)
    assert result.decision == "audit to find out"


def _filled(names, contexts, size=300):
    """Every entity is found with full confidence. The ticket's number makes no new context."""
    return Corpus([Sentence([rigged.word(n % contexts), f"#{n}", f"PER_999_{n % names}"]) for n in range(size)])


@pytest.mark.parametrize(("names", "contexts"), [(3, 1), (3, 300), (300, 1), (300, 4)])
def test_mentions_of_few_names_or_in_few_templates_are_thin_evidence(names, contexts):
    result = jaxshift.estimate(Rigged(), SOURCE, _filled(names, contexts), min_f1=0.8)
    assert (result.f1, result.num_predicted, result.num_names, result.num_contexts) == (1, 300, names, contexts)
    assert (result.decision, result.interval[0] < 2 / 3) == ("audit to find out", True)
    assert any("evidence is thin" in warning and "distinct" in warning for warning in result.warnings)


def test_varied_mentions_are_evidence_unless_one_template_floods_them():
    varied = _filled(300, 300)
    assert jaxshift.estimate(Rigged(), SOURCE, varied, min_f1=0.8).decision == "good enough"
    flooded = Corpus([*varied, *_filled(2, 1, 1500)])
    assert jaxshift.estimate(Rigged(), SOURCE, flooded, min_f1=0.8).decision == "audit to find out"


def test_a_target_in_which_nothing_is_found_rules_nothing_out():
    result = jaxshift.estimate(Rigged(), SOURCE, Corpus.from_texts(["Nothing to see here."] * 9), min_f1=0.5)
    assert (result.interval, result.decision) == ((0, 1), "audit to find out")


def test_groups_are_sampled_apart_and_weighed_by_their_size():
    many, few = rigged.corpus(4500, 0.9, meta={"channel": "mail"}), rigged.corpus(500, 0.1, meta={"channel": "chat"})
    result = jaxshift.estimate(tagger := Rigged(), SOURCE, Corpus([*many, *few]), by="channel", max_sentences=600)
    assert tagger.num_tagged == len(SOURCE) + 600
    sizes = {name: (group.num_sentences, group.population) for name, group in result.groups.items()}
    assert sizes == {"chat": (300, 500), "mail": (300, 4500)}
    assert result.f1 == pytest.approx(0.9 * result.groups["mail"].f1 + 0.1 * result.groups["chat"].f1)
    assert result.groups["chat"].f1 < 0.2 < 0.8 < result.groups["mail"].f1


def test_compare_adds_the_estimate_predicted_types_and_groups_and_can_redact_them():
    people = [Sentence([f"<b>{n}", "PER_500", "x"], meta={"month": "<i>"}) for n in range(80)]
    target = Corpus([*people, *rigged.corpus(80, 0.9, seed=1, meta={"month": "may"})])
    options = {"tests": ["words"], "num_resamples": 99}
    result = jaxshift.compare(SOURCE, target, model=Rigged(), by="month", **options)
    assert result.tests == jaxshift.compare(SOURCE, target, **options).tests
    assert result.estimate == jaxshift.estimate(Rigged(), SOURCE, target, by="month")
    assert {rate.name: rate.target > rate.source for rate in result.predicted_types.types} == {
        "PER": True,
        "LOC": False,
    }
    assert {name: group.shifted for name, group in result.groups.items()} == {"<i>": True, "may": False}
    page, redacted = to_html(result), result.redacted()
    assert ("&lt;i&gt;" in page, "PER_500" in page, "<i>" in page, "<b>0" in page) == (True, True, False, False)
    assert "PER_500" not in to_html(redacted) + json.dumps(redacted.to_dict())


def test_the_command_runs_a_real_tagger_and_carries_its_reading_flags_on(cli, tiny_tagger, tmp_path):
    (tmp_path / "t.csv").write_text("subject,body\nIt is down again today,Mara Quill went to Oslo and then home.\n")
    given = f"--model={tiny_tagger}", "--source=demo:news", f"--target={tmp_path}/t.csv", "--text_column=body"
    status, out, _ = cli("estimate", *given, f"--report_dir={tmp_path}")
    [command] = [shlex.split(line) for line in out.splitlines() if line.strip().startswith("jaxshift audit")]
    assert (status, "other rules" in (tmp_path / "report.html").read_text()) == (0, True)
    assert cli(*command[1:], f"--output={tmp_path}/audit")[0] == 0
    assert "Mara Quill" in (tmp_path / "audit/doccano.jsonl").read_text()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"target": None}, "either --model and --target"),
        ({"predictions": SOURCE}, "either --model and --target"),
        ({"source": synthetic.without(SOURCE, "spans")}, "has no labels"),
        ({"min_f1": 80}, "from 0 to 1"),
        ({"by": "chanel"}, "Did you mean channel"),
        ({"types": ["MISC"]}, "held-out lacks"),
        ({"source": Corpus([Sentence(["Mara"], [Span(0, 1, "PER")])])}, "finds no entity"),
        ({"model": None, "target": None, "predictions": ["Hi."], "source_predictions": SOURCE}, "no list of entities"),
    ],
    ids=range(8),
)
def test_bad_input_is_explained(changes, message):
    given = {"model": Rigged(), "source": SOURCE, "target": rigged.corpus(9, 1, meta={"channel": 1})}
    with pytest.raises(InputError, match=message):
        jaxshift.estimate(**given | changes)


def test_the_margins_are_those_that_the_experiment_found():
    found = json.loads((ROOT / "experiments/results/estimates.json").read_text())["rows"]["summary"]["margins"]
    assert {kind: list(margins) for kind, margins in MARGINS.items()} == found


def test_a_word_that_is_seldom_tagged_is_not_offered_as_a_missed_name_and_names_are_highlighted():
    class Fickle(Rigged):
        def _word(self, word):
            return (1, 0.9) if word in ("Lol", "Zora") else super()._word(word)

    words = ["Lol", *["lol"] * 9, *["Zora"] * 5, "zora"]
    target = Corpus([*rigged.corpus(60, 0.9, seed=1), *(Sentence(["oh", word, "no"]) for word in words)])
    result = jaxshift.estimate(Fickle(), SOURCE, target)
    assert [own.sentence[own.char_start : own.char_end] for own in result.quotes["missed"]] == ["zora"]
    assert 'oh <mark class="predicted">zora</mark> no' in to_html(result)
