"""`adapt` from end to end, on shifts that were built for each of its parts."""

import functools
import json
import re
import shlex
import shutil

import pytest

import jaxshift
from jaxshift import Corpus, InputError, Prediction, Predictor, Sentence, Span
from jaxshift.adaptation.augmentation import NameSwapping
from jaxshift.adaptation.automatic.reference import are_related
from jaxshift.adaptation.distant import bare_text
from jaxshift.adaptation.options import SearchOptions
from jaxshift.errors import ModelUnavailableError
from jaxshift.report.html import to_html
from jaxshift.training.checkpoints import WorkdirSaver
from tests import runs, synthetic, tiny_models

NAMES = (("P", "PER"), ("L", "LOC"))


def text(size, seed, names=NAMES):
    return synthetic.spelled(size, seed=seed, names=names)


SOURCE, SOURCE_DEV = text(200, 0), text(60, 1)
# The source's names in lower case, which case noise teaches; and other names, which only labels or a teacher can.
LOWER, NEW = (("p", "PER"), ("l", "LOC")), (("Q", "PER"), ("R", "LOC"))
TARGET, TEST = text(200, 2, LOWER), text(100, 3, LOWER)
NEW_TARGET, NEW_TEST = text(200, 4, NEW), text(100, 5, NEW)
SETTINGS = {"max_words": 12000, "learning_rate": 0.007}


@pytest.fixture(scope="module")
def start(tmp_path_factory, tiny_encoder):
    """A tagger of the source, with type names of its own. Like one from the hub, it learnt first subwords only."""
    source = SOURCE.rename_types({"PER": "person", "LOC": "place"})
    tagger = jaxshift.train(source, model=tiny_encoder, subword_weight=0, **runs.SETTINGS | {"epochs": 6})
    tagger.save(folder := tmp_path_factory.mktemp("start"))
    return str(folder)


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    """Stands for a pretrained one: its features tell names apart, in either case. It has one more subword."""
    random = tiny_models.write_encoder(tmp_path_factory.mktemp("random"), seed=1, more_subwords=["zz"])
    tagger = jaxshift.train(
        text(200, 11, NAMES + LOWER), model=random, subword_weight=0, **runs.SETTINGS | {"epochs": 6}
    )
    tagger.save(folder := tmp_path_factory.mktemp("better"))
    return str(folder)


@pytest.fixture(scope="module")
def adapt(start, encoder):
    def run(**changes):
        given = {"model": start, "source": SOURCE, "source_dev": SOURCE_DEV, "target": TARGET, "new_encoder": encoder}
        return jaxshift.adapt(**given | SETTINGS | changes)

    return run


@pytest.fixture(scope="module")
def finished(adapt, tmp_path_factory):
    return adapt(workdir=tmp_path_factory.mktemp("finished") / "run")


@pytest.fixture(scope="module")
def files(tmp_path_factory, start, encoder):
    """The flags of the `finished` run."""
    folder = tmp_path_factory.mktemp("files")
    flags = {"model": start, "new_encoder": encoder, **SETTINGS}
    for role, corpus in {"source": SOURCE, "source_dev": SOURCE_DEV, "target": TARGET}.items():
        jaxshift.convert(corpus, flags.setdefault(role, folder / f"{role}.conll"))
    return [f"--{name}={value}" for name, value in flags.items()]


@pytest.fixture
def steps(monkeypatch):
    """The stage of each step that is taken."""
    taken, log = [], WorkdirSaver.log
    monkeypatch.setattr(WorkdirSaver, "log", lambda self, row: (taken.append(row["stage"]), log(self, row)))
    return taken


def f1(model, corpus, **options):
    return jaxshift.evaluate(model, corpus, **options).f1


def workdir_of(result):
    return result.model_dir.removesuffix("/model")


def test_with_no_labels_it_returns_a_better_tagger_with_the_same_tags(finished, start):
    saved = jaxshift.load_tagger(finished.model_dir)
    assert (finished.chosen, saved.tags) == ("new_encoder", jaxshift.load_tagger(start).tags)
    assert f1(start, TEST) < 0.7 < 0.95 < f1(saved, TEST) == f1(finished.tagger, TEST)
    assert (finished.source.before, finished.source.after) == (f1(start, SOURCE_DEV), f1(saved, SOURCE_DEV))
    assert (finished.target.before, finished.target.after) == (None, None)


def test_the_command_claims_no_gain_and_gives_an_audit_that_runs(cli, files, finished, tmp_path, monkeypatch, steps):
    monkeypatch.chdir(tmp_path)
    command = ["adapt", *files, "--workdir=my run", f"--reuse={workdir_of(finished)}"]
    status, out, err = cli(*command, "--report_dir=report")
    assert (status, "is not measured" in out, steps) == (0, True, []), err
    assert cli(*command)[1] in out
    result = json.loads(cli(*command, "--json")[1])
    assert result.keys() >= {"model_dir", "chosen", "candidates", "source", "target", "warnings"}
    assert result["candidates"] == finished.to_dict()["candidates"]
    assert cli(*shlex.split(result["next_command"])[1:], "--budget=30")[0] == 0
    assert "x<small>person" in (tmp_path / "report/report.html").read_text()
    assert "x]" not in cli(*command, "--redact")[1]
    assert json.loads(cli(*command, "--redact", "--json")[1])["quotes"] is None


def test_a_targets_own_labels_are_never_read(adapt, finished, tmp_path, steps):
    scrambled = Corpus([Sentence(own.tokens, [Span(0, 2, "LOC")]) for own in TARGET])
    for name, target in {"scrambled": scrambled, "bare": bare_text(TARGET)}.items():
        result = adapt(target=target, workdir=tmp_path / name, reuse=workdir_of(finished))
        assert (result.candidates, steps) == (finished.candidates, [])


def test_labels_that_show_no_difference_cost_nothing_and_claim_no_gain(adapt, finished, start, tmp_path):
    easy = Corpus([own for own in text(60, 12) if f1(start, Corpus([own])) == 1][:20])
    result = adapt(dev=easy, workdir=tmp_path, reuse=workdir_of(finished))
    assert (result.chosen, result.target.before) == (finished.chosen, 1)
    assert "too few entities to overrule" in result._repr_html_()


def test_if_nothing_is_better_the_start_is_returned(adapt, start, tmp_path):
    result = adapt(learning_rate=3.0, max_words=1000, target=text(200, 6), workdir=tmp_path)
    assert (result.chosen, result.next_command) == ("start", None)
    assert all(own.rejected for own in result.candidates if own.name in ("new_encoder", "noise"))
    assert "Nothing was better" in result._repr_html_()
    saved, given = jaxshift.load_tagger(result.model_dir), jaxshift.load_tagger(start)
    runs.assert_identical(runs.weights(saved), runs.weights(given))
    assert saved.decoding == "argmax"


@pytest.mark.slow
@pytest.mark.published
def test_keep_encoder_gives_a_drop_in_replacement_that_the_better_one_taught(adapt, start):
    result = adapt(keep_encoder=True)
    ours, theirs = runs.weights(result.tagger), runs.weights(jaxshift.load_tagger(start))
    assert {name: own.shape for name, own in ours.items()} == {name: own.shape for name, own in theirs.items()}
    assert (result.chosen.startswith("taught"), result.cost) == (True, None)
    assert min(f1(result.tagger, TEST), f1(result.tagger, SOURCE_DEV)) > 0.9


@pytest.mark.slow
@pytest.mark.published
def test_labels_teach_new_names_and_a_type_that_they_lack_is_not_forgotten(adapt, start):
    mixed = (("Q", "PER"), ("L", "LOC"))
    people_only = text(60, 7, mixed).rename_types({"PER": "PER", "LOC": None})
    result, test = adapt(target=text(200, 8, mixed), labelled=people_only), text(100, 9, mixed)
    assert (result.chosen.startswith("labelled"), result.chosen_by) == (True, "cross-validation")
    assert list(result.target.by_type) == ["person"]
    assert 0 < result.target.interval[0] < result.target.after - result.target.before
    assert f1(start, test) < 0.8 < 0.95 < min(f1(result.tagger, test), f1(result.tagger, SOURCE_DEV))


@pytest.mark.slow
@pytest.mark.published
def test_cross_validation_does_not_flatter_a_tagger_that_memorises(adapt):
    # Each of these has a name of its own, in a place that nothing gives away.
    words = [f"{a}{b}" for a in "ijkmno" for b in "stuvwx"]
    labelled = Corpus(
        [Sentence([words[n], words[n - 1]], [Span(n * n % 7 % 2, n * n % 7 % 2 + 1, "PER")]) for n in range(36)]
    )
    result = adapt(labelled=labelled)
    tuned = next(own for own in result.candidates if own.name == "labelled")
    assert tuned.target_f1 < 0.75


class Rules(Predictor):
    name, types = "rules", ("PER", "LOC")

    def predict_spans(self, sentences):
        labels = {"Q": "PER", "R": "LOC"}
        return [
            Prediction([Span(n, n + 1, labels[word[0]]) for n, word in enumerate(own.tokens) if word[0] in labels])
            for own in sentences
        ]


@pytest.mark.slow
@pytest.mark.published
@pytest.mark.parametrize("kind", ["predictor", "predictions", "lexicon"])
def test_a_teacher_or_a_lexicon_teaches_names_that_the_source_lacks(adapt, start, kind, tmp_path):
    jaxshift.convert(NEW_TARGET, tmp_path / "tagged.jsonl")
    knowledge = {
        "predictor": {"teacher": Rules()},
        "predictions": {"teacher": tmp_path / "tagged.jsonl"},
        "lexicon": {"lexicon": {"PER": ["Qx", "Qy", "Qz"], "LOC": ["Rx", "Ry", "Rz"]}},
    }
    result = adapt(target=NEW_TARGET, **knowledge[kind])
    assert f1(start, NEW_TEST) < 0.7 < 0.9 < min(f1(result.tagger, NEW_TEST), f1(result.tagger, SOURCE_DEV))


@pytest.mark.slow
@pytest.mark.parametrize("lexicon", [None, {"PER": ["Qx"], "LOC": ["Rx"]}])
def test_names_are_swapped_only_with_a_lexicon(adapt, lexicon, monkeypatch):
    changed, swap = [], NameSwapping.__call__

    def watched(self, sentence, seed, epoch):
        swapped = swap(self, sentence, seed, epoch)
        changed.append(swapped != sentence)
        return swapped

    monkeypatch.setattr(NameSwapping, "__call__", watched)
    adapt(lexicon=lexicon, max_words=1000)
    assert any(changed) == bool(lexicon)


@pytest.mark.slow
@pytest.mark.published
def test_without_a_model_it_builds_one_from_the_source(adapt):
    result = adapt(model=None)
    assert (result.source.before, set(result.tagger.types)) == (None, {"PER", "LOC"})
    assert f1(result.tagger, TEST) > 0.95


@pytest.mark.slow
@pytest.mark.published
def test_without_a_source_it_works_from_the_taggers_own_labels(adapt, start):
    result = adapt(source=None, source_dev=None, target=Corpus([*text(150, 10), *TARGET[:100]]))
    assert (result.source.after, any("Without --source" in own for own in result.warnings)) == (None, True)
    assert f1(result.tagger, TEST) > f1(start, TEST) + 0.2


@pytest.mark.slow
@pytest.mark.published
def test_without_a_network_it_goes_on_with_the_encoder_at_hand(adapt, start, monkeypatch, tmp_path):
    def unreachable(name, workdir):
        raise ModelUnavailableError(f"{name}: the hub cannot be reached.")

    with monkeypatch.context() as patch:
        patch.setattr("jaxshift.adaptation.automatic.encoders.open_start", unreachable)
        result = adapt(workdir=tmp_path, max_words=24000)
    assert (result.chosen.startswith("noise"), any("Going on with" in own for own in result.warnings)) == (True, True)
    # Here the start misses names, so the entity penalty takes back some of what the noise gains.
    assert f1(result.tagger, TEST) > f1(start, TEST) + 0.1
    assert adapt(workdir=tmp_path, max_words=24000).candidates == result.candidates


@pytest.mark.slow
@pytest.mark.published
def test_a_run_that_is_cut_off_loses_no_finished_stage(adapt, tmp_path, steps):
    def run(name):
        return adapt(keep_encoder=True, workdir=tmp_path / name)

    whole = run("whole")
    runs.crash_at(steps.count("new_encoder") + 3, lambda: run("resumed"))
    steps.clear()
    resumed = run("resumed")
    assert (set(steps), resumed.candidates) == ({"taught"}, whole.candidates)
    runs.assert_identical(runs.saved_weights(tmp_path / "resumed"), runs.saved_weights(tmp_path / "whole"))
    steps.clear()
    shutil.rmtree(tmp_path / "resumed/checkpoints")
    assert (run("resumed"), steps) == (resumed, [])
    assert "px" not in "".join(path.read_text() for path in tmp_path.glob("resumed/remembered/*"))


@pytest.mark.slow
@pytest.mark.published
def test_it_runs_on_several_devices_and_hosts(files, tmp_path):
    runs.require_loopback()
    cluster = [f"--coordinator_address=127.0.0.1:{runs.free_port()}", "--num_processes=2"]
    command = ["adapt", *files, f"--workdir={tmp_path}", "--keep_encoder", "--json", *cluster]
    processes = [runs.launch([*command, f"--process_id={number}"], num_devices=2) for number in range(2)]
    first, _ = [runs.finish(process)[0] for process in processes]
    tagger = jaxshift.load_tagger(json.loads(first[first.index("{") :])["model_dir"])
    assert (tagger.training.hardware["num_devices"], f1(tagger, TEST) > 0.9) == (4, True)


GENES = text(40, 0, (("Q", "gene"),))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"target": None}, "Pass --target"),
        ({"target": Corpus([])}, "holds no sentences"),
        ({"target": Corpus([*TARGET[:5]] * 50)}, "has 5 distinct sentences"),
        ({"labelled": TEST[:19]}, "--labelled needs at least 20"),
        ({"labelled": bare_text(TEST)}, "no labels"),
        ({"labelled": GENES}, r"none of the tagger's types \(person, place\), only gene"),
        ({"teacher": GENES}, "none of the tagger's types"),
        ({"teacher": "tagged.jsonl"}, "tagged.jsonl"),
        ({"lexicon": {"gene": ["Qx"]}}, "none of the tagger's types"),
        ({"labelled": TEST[:60], "dev": TEST[40:]}, "shares 20 sentences with --labelled"),
        ({"source_dev": SOURCE[:50]}, "shares 50 sentences with --source"),
        ({"model": None, "source": None}, "Give --model, --source or both"),
        ({"model": None, "keep_encoder": True}, "--keep_encoder needs the --model"),
        ({"types": ["gene"]}, "the tagger lacks"),
        ({"reuse": "nowhere"}, "is not a workdir"),
    ],
)
def test_bad_input_stops_before_the_workdir_is_made(adapt, tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        adapt(workdir=tmp_path / "run", **changes)
    assert not (tmp_path / "run").exists()


def test_other_data_or_settings_in_the_same_workdir_are_refused(adapt, finished):
    for changes, message in (({"target": TEST}, "target"), ({"keep_encoder": True}, "keep_encoder")):
        with pytest.raises(InputError, match=message):
            adapt(workdir=workdir_of(finished), **changes)


@pytest.mark.slow
def test_german_text_gets_a_warning_and_the_multilingual_encoder(hub_model, data_dir, monkeypatch):
    from jaxshift.adaptation.automatic import encoders

    start, asked, warnings = encoders.open_start(hub_model("dslim/distilbert-NER"), None), [], []
    monkeypatch.setattr(encoders, "open_start", lambda name, workdir: (asked.append(name), start)[1])
    for name in ("pud_en", "pud_de"):
        target = jaxshift.read(f"corpus:{name}", data_dir=data_dir)
        choice = encoders.choose_encoder(start, None, None, target, began_without=False, warn=warnings.append)
        assert choice.start_knows_language == (name == "pud_en") == (not warnings)
    assert (asked, "knows only English" in warnings[0]) == ([encoders.ENGLISH, encoders.MULTILINGUAL], True)


def by_initial(initials):
    """Returns a function of texts, for which a word's first letter gives its type."""

    def finds(texts):
        words = (re.finditer(r"\S+", text) for text in texts)
        return [[(*word.span(), initials[word[0][0]]) for word in own if word[0][0] in initials] for own in words]

    return finds


def test_a_function_with_ontonotes_types_teaches(adapt):
    result = adapt(target=NEW_TARGET, teacher=by_initial({"Q": "PERSON", "R": "GPE"}))
    assert result.chosen.startswith("taught")
    assert jaxshift.evaluate(result.tagger, NEW_TEST).f1 > 0.8


def test_another_librarys_start_is_beaten_by_a_tagger_of_ours(adapt, tmp_path):
    model = by_initial({"P": "PER", "p": "PER", "L": "LOC"})
    result = adapt(model=model, workdir=tmp_path)
    assert ([own.name for own in result.candidates], result.model) == (["start", "new_encoder"], "finds")
    assert jaxshift.evaluate(result.model_dir, TEST).f1 > jaxshift.evaluate(model, TEST).f1 + 0.1
    assert adapt(model=model, workdir=tmp_path).to_dict() == result.to_dict()


def test_another_librarys_start_stays_if_nothing_beats_it(adapt, tmp_path):
    result = adapt(model=by_initial(dict(NAMES + NEW)), target=NEW_TARGET, dev=NEW_TEST, workdir=tmp_path)
    assert (result.chosen, result.model_dir, (tmp_path / "model").exists()) == ("start", None, False)
    assert "None" not in to_html(result)
    with pytest.raises(InputError, match="only its own library can train it"):
        adapt(model=by_initial({}), keep_encoder=True)


def test_a_reference_is_related_to_its_students_but_not_to_the_start_that_it_replaced(adapt, finished, start):
    first, reference = jaxshift.load_tagger(start), jaxshift.load_tagger(finished.model_dir)
    assert finished.chosen == "new_encoder"
    assert not are_related(first, reference)
    short = runs.SETTINGS | {"epochs": 1}
    distilled = {"adapt": ["distill"], "adapt_options": {"distill.teacher": finished.model_dir}, "target": TARGET}
    for student in (
        jaxshift.load_tagger(finished.model_dir),
        adapt(keep_encoder=True).tagger,
        jaxshift.train(SOURCE, model=finished.model_dir, **short),
        jaxshift.train(SOURCE, model=start, **short, **distilled),
    ):
        assert are_related(student, reference)
        assert are_related(reference, student)


def test_estimate_trains_a_reference_once_for_a_tagger_without_scores(encoder, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("jaxshift.adaptation.automatic.reference.default_encoder", lambda source, target: encoder)
    fast = functools.partial(SearchOptions, **SETTINGS)
    monkeypatch.setattr("jaxshift.adaptation.automatic.reference.SearchOptions", fast)
    model = by_initial({"P": "PER", "p": "PER", "L": "LOC"})
    for target in (TARGET, TEST):
        result = jaxshift.estimate(model, text(400, 0), target, cache_dir=tmp_path)
        assert result.f1 == pytest.approx(jaxshift.evaluate(model, target).f1, abs=0.1)
    assert caplog.text.count("Training a reference") == 1
