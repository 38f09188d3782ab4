"""Each method on a shift that was built for it."""

import dataclasses
import json
import re
import types

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx

import jaxshift
import jaxshift.adaptation
from jaxshift import Corpus, InputError, Sentence, Span, option
from jaxshift.adaptation import Features, Method, Task
from jaxshift.adaptation.cmd import CMD
from jaxshift.adaptation.dann import DANN
from jaxshift.adaptation.mlm import mask_subwords
from jaxshift.adaptation.registry import METHODS, make_methods
from jaxshift.training.batches import encode
from jaxshift.training.mixture import Dataset
from jaxshift.training.options import TrainOptions
from tests import runs, synthetic, tiny_models
from tests.conftest import ROOT
from tests.runs import SOURCE

SETTINGS = runs.SETTINGS | {"epochs": 12, "subword_weight": 0}
# Other words than the source's, and names that start with other letters.
TARGET = synthetic.spelled(50, seed=2, words="ijklmnop", names=(("Q", "PER"), ("R", "LOC")))
LEXICON = {"person": ["Qx", "Qy", "Qz"], "place": ["Rx", "Ry", "Rz"]}


@pytest.fixture(scope="module")
def train(tiny_encoder):
    def run(adapt, adapt_options=None, source=SOURCE, **changes):
        options = {"model": tiny_encoder, "target": TARGET, **SETTINGS, **changes}
        return jaxshift.train(source, adapt=adapt, adapt_options=adapt_options, **options)

    return run


@pytest.fixture(scope="module")
def plain(train):
    return train(())


# The source's names among other words, so that alike features cost the tagger nothing.
OTHER_WORDS = synthetic.spelled(50, seed=2, words="ij")


def late_mean(workdir, metric):
    return np.mean([row[metric] for row in runs.metrics(workdir)[-24:]])


def test_dann_makes_the_domains_harder_to_tell_apart(train, tmp_path):
    for strength in (0, 1):
        options = {"dann.strength": strength, "dann.width": 32, "dann.learning_rate": 0.01}
        train("dann", options, target=OTHER_WORDS, workdir=tmp_path / str(strength), epochs=25)
    assert late_mean(tmp_path / "0", "dann_accuracy") > 0.7
    assert late_mean(tmp_path / "1", "dann_accuracy") == pytest.approx(0.5, abs=0.12)
    assert jaxshift.evaluate(tmp_path / "1", SOURCE).f1 > 0.9


@pytest.mark.parametrize(("loss", "num_warnings"), [(0.7, 0), (2.5, 1)])
def test_a_discriminator_that_is_overrun_draws_a_warning(loss, num_warnings):
    run, warnings = types.SimpleNamespace(reports={"dann": {"final_loss": loss}}), []
    DANN().after(None, types.SimpleNamespace(run=run, warn=warnings.append))
    assert len(warnings) == num_warnings


def test_eada_makes_target_features_as_easy_to_rebuild_as_the_sources(train, tmp_path):
    gaps, small = [], {"eada.learning_rate": 0.003, "eada.width": 32, "eada.bottleneck": 8}
    for weight in (0, 1):
        train(
            "eada",
            small | {"eada.weight": weight},
            target=OTHER_WORDS,
            workdir=(run := tmp_path / str(weight)),
            epochs=25,
        )
        gaps.append(late_mean(run, "eada_target_energy") - late_mean(run, "eada_source_energy"))
    assert abs(gaps[1]) < gaps[0] / 3
    assert jaxshift.evaluate(tmp_path / "1", SOURCE).f1 > 0.8


def domain_gap(tagger):
    """The distance between the domains' mean features, in units of their spread."""
    hidden_of, sides = jax.jit(lambda bert, ids: bert(ids, (ids > 0).astype(int))), []
    for corpus in (SOURCE, OTHER_WORDS):
        windows = [window for [window] in tagger.tokenizer.windows(corpus.sentences, max_length=16)]
        hidden = np.asarray(
            hidden_of(tagger.network.bert, np.array([w.ids + [0] * (16 - len(w.ids)) for w in windows]))
        )
        sides.append(np.concatenate([states[window.places] for states, window in zip(hidden, windows, strict=True)]))
    return np.linalg.norm(sides[0].mean(0) - sides[1].mean(0)) / np.linalg.norm(np.concatenate(sides).std(0))


def test_cmd_brings_the_domains_features_together(train):
    tagger = train("cmd", {"cmd.weight": 0.3}, target=OTHER_WORDS, epochs=25)
    assert domain_gap(tagger) < 0.6 * domain_gap(train((), epochs=25))
    assert jaxshift.evaluate(tagger, SOURCE).f1 > 0.9


@pytest.mark.parametrize("name", ["further", "together"])
def test_distant_labels_teach_the_targets_names(train, plain, name):
    tagger = train(name, lexicon=LEXICON)
    assert jaxshift.evaluate(plain, TARGET).f1 < 0.6 < 0.95 < jaxshift.evaluate(tagger, TARGET).f1
    assert tagger.training.adaptation["distant"]["entities"] == TARGET.entities


@pytest.mark.parametrize("name", ["dann", "cmd", "xpiece,dann"])
def test_at_its_defaults_a_method_keeps_the_targets_f1(train, name):
    def f1(adapt):
        options = {"lexicon": {"PER": ["Px"], "LOC": ["Lx"]}, "epochs": 25}
        return jaxshift.evaluate(
            train(adapt, target=OTHER_WORDS, **options), synthetic.spelled(100, seed=5, words="ij")
        ).f1

    assert f1(name) >= f1(()) - 0.01


@pytest.mark.parametrize("standardize", [True, False])
def test_cmd_gains_nothing_from_smaller_features(standardize):
    hidden, is_source = np.random.default_rng(0).normal(0, 0.5, (1, 64, 8)), np.arange(64)[None] < 32

    def discrepancy(scale):
        features = Features(scale * hidden, is_source, ~is_source, labels=None, progress=0, key=None, axis_name=None)
        return float(CMD(standardize=standardize).loss(None, features)[0])

    assert (discrepancy(0.1) == pytest.approx(discrepancy(1), rel=1e-3)) == standardize


@pytest.mark.parametrize("seed", range(3))
def test_cmd_ignores_another_mix_of_tags_but_not_other_features(seed):
    rng = np.random.default_rng(seed)
    tags = np.concatenate([rng.choice(4, 40, p=[0.4, 0.2, 0.4, 0]), rng.choice(4, 40, p=[0.8, 0.1, 0, 0.1])])[None]
    hidden, is_source = rng.normal(size=(4, 8))[tags], np.arange(80)[None] < 40

    def discrepancy(hidden, **options):
        features = Features(hidden, is_source, ~is_source, None, 0, None, None, logits=np.eye(4)[tags])
        return float(CMD(**options).loss(None, features)[1]["discrepancy"])

    assert discrepancy(hidden) < 1e-4 < 0.1 < discrepancy(hidden, reweight=False)
    assert discrepancy(hidden + is_source[..., None]) > 0.1


def test_self_training_samples_only_the_true_source_after_together(train, monkeypatch):
    stages, fit = {}, Task.fit
    monkeypatch.setattr(
        Task, "fit", lambda self, *given, **more: (stages.update({given[0]: given[2]}), fit(self, *given, **more))[1]
    )
    train("together,self_training", {"self_training.min_score": 0}, lexicon=LEXICON)
    assert sum(sentence.tokens in {own.tokens for own in SOURCE} for sentence in stages["self_training_1"]) == 50


def test_case_noise_teaches_names_in_the_targets_case(train, plain):
    lowered = synthetic.spelled(50, seed=4, names=(("p", "PER"), ("l", "LOC")))
    tagger = train("case_noise", target=lowered, epochs=20)
    assert jaxshift.evaluate(plain, lowered).f1 < 0.6 < 0.9 < jaxshift.evaluate(tagger, lowered).f1
    assert tagger.training.adaptation["case_noise"]["lower"] > 0.5


def test_pseudowords_unteach_that_a_strange_word_is_a_name(train):
    # No word of the source opens with m, but its pseudowords do.
    start = train((), source=synthetic.spelled(90, names=(("P", "PER"), ("L", "LOC"), ("m", "PER"))), target=None)
    source = Corpus([*SOURCE, Sentence(["amxmym"], [])])
    target = Corpus([Sentence([*own.tokens, "mx"], own.spans) for own in synthetic.spelled(50, seed=5)])
    plain, noisy = (train(method, source=source, target=None, model=start) for method in ((), "pseudowords"))
    assert jaxshift.evaluate(plain, target).f1 < 0.8 < 0.9 < jaxshift.evaluate(noisy, target).f1


def test_name_swap_teaches_the_targets_names_in_the_sources_sentences(train, plain):
    target = synthetic.spelled(50, seed=2, names=(("Q", "PER"), ("R", "LOC")))
    tagger = train("name_swap", {"name_swap.from_target": True}, target=target, lexicon=LEXICON, epochs=20)
    assert jaxshift.evaluate(plain, target).f1 < 0.6 < 0.9 < jaxshift.evaluate(tagger, target).f1


def test_average_lies_between_the_start_and_the_trained_weights(train, plain):
    start, tuned = runs.weights(plain), runs.weights(train((), source=TARGET, model=plain))
    mean = train("average", {"average.weight": 0.25}, source=TARGET, model=plain)
    runs.assert_alike(runs.weights(mean), {name: 0.75 * start[name] + 0.25 * tuned[name] for name in start}, atol=1e-6)
    with pytest.raises(InputError, match="needs a --model that already tags"):
        train("average")


def test_replay_forgets_neither_the_source_nor_a_type_that_the_labels_lack(train):
    target = synthetic.spelled(50, seed=2, names=(("Q", "PER"), ("L", "LOC")))
    replayed, further = (
        train(name, target=target, lexicon={"PER": LEXICON["person"]}) for name in ("replay", "further")
    )
    assert jaxshift.evaluate(further, target).f1 < 0.8
    assert min(jaxshift.evaluate(replayed, own).f1 for own in (SOURCE, target)) > 0.95


def test_distill_learns_from_a_teacher_with_other_names_for_the_types(train, plain, tmp_path):
    train((), source=TARGET.rename_types({"PER": "person", "LOC": "place"})).save(tmp_path)
    tagger = train("distill", {"distill.teacher": tmp_path})
    assert (
        jaxshift.evaluate(plain, TARGET).f1
        < 0.6
        < 0.9
        < min(jaxshift.evaluate(tagger, own).f1 for own in (SOURCE, TARGET))
    )


def test_xpiece_teaches_the_subwords_that_carry_a_type_in_the_target(train, tmp_path):
    model = tiny_models.write_encoder(tmp_path / "model", more_subwords=["Ro", "Rom", "##ma"])
    # Both names can start with `Ro`, but by default neither does. In the target, that subword means a place.
    source = synthetic.spelled(50, names=(("Roma", "LOC"), ("Romb", "PER")), endings=[""])
    target = synthetic.spelled(50, seed=1, names=(("Ro", "LOC"),), endings=[""])
    options = {"source": source, "model": model, "target": target, "distant_labels": True}
    tagger = train("xpiece", {"xpiece.objective": "softmax"}, **options)
    assert jaxshift.evaluate(train((), **options), target).f1 < 0.5 < 0.95 < jaxshift.evaluate(tagger, target).f1
    control = train("random", {"random.objective": "softmax"}, **options)
    assert control.training.adaptation["random"]["changed"] == pytest.approx(
        tagger.training.adaptation["xpiece"]["changed"]
    )
    assert control.training.final_loss != tagger.training.final_loss


def test_self_training_makes_the_tagger_surer_of_the_target(train, plain):
    target = synthetic.spelled(50, seed=3, words="abcdijkl")
    tagger = train("self_training", {"self_training.min_score": 0.5, "self_training.epochs": 6}, target=target)
    before, after = (np.mean([lowest for *_, lowest in own.find(target)]) for own in (plain, tagger))
    assert 1 - after < (1 - before) / 2
    assert 0 < tagger.training.adaptation["self_training"]["num_kept"][0] <= 50
    assert jaxshift.evaluate(tagger, target).f1 >= jaxshift.evaluate(plain, target).f1


def test_finding_nothing_confident_is_a_warning_and_does_no_harm(train, plain):
    tagger = train("further,self_training", {"distant.min_score": 1, "self_training.min_score": 1})
    warnings = " ".join(tagger.training.warnings)
    assert all(
        phrase in warnings for phrase in ("distant.min_score=1", "further was left out", "stopped before round 1")
    )
    runs.assert_identical(runs.weights(tagger), runs.weights(plain))


def test_mlm_learns_the_targets_text(train, tmp_path):
    target = Corpus([Sentence(list("ijklmnop"))] * 50)
    tagger = train("mlm", {"mlm.epochs": 20}, target=target, workdir=tmp_path)
    rows = [row for row in runs.metrics(tmp_path) if row["stage"] == "mlm"]
    assert np.mean([row["mlm_accuracy"] for row in rows[-20:]]) > 0.4 > 0.1 > rows[0]["mlm_accuracy"]
    assert (tagger.training.steps, tagger.training.adaptation["mlm"]["num_sentences"]) == (len(rows) + 48, 100)
    assert any("no masked-word head" in warning for warning in tagger.training.warnings)


def test_mlm_masks_as_bert_does(plain):
    text = Corpus([Sentence(list("ab" * 20))] * 500)
    examples = [example for [example] in encode(plain, TrainOptions(), text.sentences, Dataset(text))]
    masked = mask_subwords(examples, 0, tokenizer=plain.tokenizer, rate=0.15, seed=0)
    ids, labels = np.array([example[:2] for example in masked]).swapaxes(0, 1)
    original, chosen = np.array([example.ids for example in examples]), labels >= 0
    assert (set(chosen.sum(1)), chosen[:, [0, -1]].any()) == ({6}, False)
    np.testing.assert_array_equal(np.where(chosen, labels, ids), original)
    np.testing.assert_allclose([np.mean(ids[chosen] == 4), np.mean((ids == original)[chosen])], [0.8, 0.1], atol=0.025)


@pytest.mark.parametrize("lexicon", [LEXICON, None])
def test_a_targets_own_labels_are_never_read(train, lexicon, tmp_path):
    scrambled = Corpus(
        [Sentence(s.tokens, [Span(0, 2, "LOC")], subwords=(("z",),) * len(s.tokens)) for s in TARGET], TARGET.name
    )
    options = {"distant.min_score": 0.3, "xpiece.objective": "softmax"}
    taggers = [train("xpiece,together", options, target=own, lexicon=lexicon) for own in (TARGET, scrambled)]
    runs.assert_identical(*map(runs.weights, taggers))
    assert taggers[0].training.data == taggers[1].training.data
    assert taggers[0].training.adaptation["together"]["num_sentences"] == 50


@dataclasses.dataclass(frozen=True)
class Shrink(Method):
    """A researcher's own method, with every kind of hook."""

    weight: float = 0.0
    keep: int | None = None

    def change_data(self, task):
        assert not task.target.labelled
        return task.source[: self.keep]

    def loss(self, module, features):
        size = features.mean(jnp.square(features.hidden).mean(-1), features.is_target)
        return self.weight * size, {"size": size}

    def after(self, tagger, task):
        task.report(self.name, {"num_sentences": len(task.source)})
        return task.fit("again", tagger, task.source, epochs=1)


def test_a_users_own_method_plugs_in_by_name(cli, tiny_encoder, tmp_path):
    name = "tests.adaptation.test_methods.Shrink"
    flags = {"target": "demo:posts", "adapt": name, "adapt_options": f"shrink.weight=5,{name}.keep=32", "epochs": 12}
    result = json.loads(cli(*runs.train_command(tmp_path, tiny_encoder, tmp_path / "run", **flags))[1])
    assert (result["steps"], result["settings"]["shrink.weight"], result["adaptation"]["shrink"]["num_sentences"]) == (
        26,
        5,
        32,
    )
    assert result["adaptation"]["shrink"]["final_size"] < 0.9 * runs.metrics(tmp_path / "run")[0]["shrink_size"]


def test_a_new_method_is_one_file_and_a_line_in_the_table(train, plain, monkeypatch, tmp_path):
    monkeypatch.setattr(
        jaxshift.adaptation, "__path__", [*jaxshift.adaptation.__path__, str(ROOT / "tests/adaptation")]
    )
    monkeypatch.setitem(METHODS, "lowercase", "lowercase.Lowercase")

    def noisy(rate="0.5", **changes):
        return train("lowercase", {"lowercase.rate": rate}, target=None, epochs=20, **changes)

    tagger = noisy()
    lowered = synthetic.spelled(50, seed=4, names=(("p", "PER"), ("l", "LOC")))
    assert jaxshift.evaluate(plain, lowered).f1 < 0.6 < 0.9 < jaxshift.evaluate(tagger, lowered).f1
    assert tagger.training.settings["lowercase.rate"] == 0.5
    runs.crash_at(23, lambda: noisy(workdir=tmp_path, checkpoint_every=22))
    resumed = noisy(workdir=tmp_path)
    assert resumed.training.resumed_from_step == 22
    runs.assert_identical(runs.weights(resumed), runs.weights(tagger))
    with pytest.raises(InputError, match=r"lowercase.rate is 2.0. Give a number from 0 to 1"):
        noisy("2")


@pytest.mark.parametrize("name", sorted(METHODS.keys() - {"random"}))
def test_the_manual_gives_each_methods_options_and_defaults(name):
    [row] = re.findall(rf"^\| `{name}`.*\|(.*)\|$", (ROOT / "docs/adaptation.md").read_text(), re.MULTILINE)
    shown = dict(re.findall(r"`(\w+)=?(.*?)`", row))
    [documented], _ = make_methods(name, {f"{name}.{key}": value or None for key, value in shown.items()})
    assert (shown.keys(), documented) == (option.declared(type(documented)).keys(), type(documented)())


def test_a_module_with_other_state_than_weights_is_refused(train):
    class Noisy(Shrink):
        def init(self, key, hidden_size):
            return nnx.Dropout(0.1, rngs=nnx.Rngs(key))

    with pytest.raises(InputError, match=r"noisy.init must .* only nnx.Param"):
        train(Noisy())


def test_options_reach_methods_given_as_objects():
    assert make_methods([Shrink(weight=2)], {"Shrink.keep": "3", "dann.width": 1}) == ([Shrink(2, 3)], ["dann.width"])


def test_what_no_method_uses_is_a_warning(train):
    warnings = train("random", {"random.rate": 0.5, "dann.strength": 1}, lexicon=LEXICON).training.warnings
    assert [warning.split()[0] for warning in warnings if "no effect" in warning] == [
        "--target",
        "--lexicon",
        "--adapt_options=dann.strength",
    ]


@pytest.mark.parametrize(
    ("adapt", "options", "message"),
    [
        ("dan", {}, "Did you mean dann"),
        ("dann,dann", {}, "two methods called dann"),
        ("xpiece,random", {}, "would undo"),
        ("together,cmd", {}, "must tell apart"),
        ("multicell,dann", {}, "cannot be combined"),
        ("no_such_package.Method", {}, "cannot be imported"),
        ("json.JSONDecoder", {}, "subclass of jaxshift.adaptation.Method"),
        ("dann", {"target": None}, "Pass --target"),
        ("dann", {"target": Corpus([])}, "holds no sentences"),
        ("xpiece", {"lexicon": {"PER": ["Nobody"]}}, "matches nothing"),
        ("further", {"lexicon": {"gene": ["Qx"]}}, "none of the source's types"),
        ("dann", {"adapt_options": {"dann.strenght": 1}}, "Did you mean strength"),
        ("dann", {"adapt_options": {"strength": 1}}, "METHOD.OPTION"),
        ("dann", {"adapt_options": {"dann.strength": "much"}}, "dann.strength is 'much'. Give a number"),
        ("dann", {"adapt_options": {"dann.width": "0"}}, "dann.width is 0"),
        ("xpiece", {"adapt_options": {"xpiece.objective": "joined"}}, "Did you mean joint"),
        ("xpiece", {"adapt_options": {"xpiece.table": "none.json"}}, "cannot be read"),
        ("multicell", {"adapt_options": {"multicell.glove": "none.txt"}}, "cannot be read"),
    ],
)
def test_bad_input_stops_before_the_workdir_is_made(train, tmp_path, adapt, options, message):
    with pytest.raises(InputError, match=message):
        train(adapt, workdir=tmp_path / "run", **options)
    assert not (tmp_path / "run").exists()
