import dataclasses
import json
import shutil

import jax
import numpy as np
import pytest

import jaxshift
from jaxshift import Corpus, InputError, Sentence, Span
from jaxshift.hardware import Hardware
from jaxshift.models.hub import ModelFiles
from jaxshift.models.pretrained import Pretrained
from jaxshift.training.options import TrainOptions
from jaxshift.training.tag_set import TagSet
from tests import runs, synthetic, tiny_models
from tests.runs import NUM_STEPS, SETTINGS, SOURCE


def test_the_command_leaves_a_tagger_that_has_learnt_with_its_metrics_and_card(cli, tiny_encoder, tmp_path):
    status, out, _ = cli(*runs.train_command(tmp_path, tiny_encoder, tmp_path / "run", epochs=12, subword_weight=0))
    result, rows = json.loads(out), runs.metrics(tmp_path / "run")
    assert (status, result["model_dir"], result["steps"], result["resumed_from_step"]) == (
        0,
        f"{tmp_path}/run/model",
        48,
        0,
    )
    assert [row["step"] for row in rows] == list(range(1, 49))
    assert result["final_loss"] == rows[-1]["loss"] < rows[0]["loss"] / 5
    assert [rows[0]["learning_rate"], rows[24]["learning_rate"]] == pytest.approx([0.01, 0.005])
    # A subword for each letter, and two special ones.
    assert sum(row["num_tokens"] for row in rows) == 12 * sum(2 + len("".join(sentence.tokens)) for sentence in SOURCE)
    speed = sum(row["num_tokens"] for row in rows) / sum(row["seconds"] for row in rows)
    assert result["tokens_per_second"] == pytest.approx(speed, rel=0.01)
    assert jaxshift.evaluate(tmp_path / "run", synthetic.spelled(40, seed=1)).f1 > 0.9
    card = (tmp_path / "run/model/README.md").read_text()
    assert all(phrase in card for phrase in ("LOC, PER", "source.jsonl | 50", r"learning\_rate | 0.01"))
    assert not any(str(tmp_path.parent).encode() in file.read_bytes() for file in (tmp_path / "run/model").iterdir())
    assert (
        "Already trained"
        in cli(*runs.train_command(tmp_path, tiny_encoder, tmp_path / "run", epochs=12), "--nojson")[1]
    )


def test_the_seed_fixes_the_run(tiny_encoder):
    first, again, other = (
        runs.weights(jaxshift.train(SOURCE, model=tiny_encoder, seed=n, **SETTINGS)) for n in (0, 0, 1)
    )
    runs.assert_identical(first, again)
    assert all(np.any(first[name] != other[name]) for name in first)


def test_microbatches_change_nothing_but_rounding(tiny_encoder):
    settings = SETTINGS | {"dropout": 0, "dtype": "float32"}
    whole, split = (jaxshift.train(SOURCE, model=tiny_encoder, num_microbatches=n, **settings) for n in (1, 3))
    runs.assert_alike(runs.weights(whole), runs.weights(split))


def test_unrolling_changes_nothing_but_rounding(tiny_encoder, monkeypatch):
    settings, scan, unrolled = SETTINGS | {"dtype": "float32"}, jax.lax.scan, []
    monkeypatch.setattr(jax.lax, "scan", lambda *a, **k: unrolled.append(k.get("unroll")) or scan(*a, **k))
    short = jaxshift.train(SOURCE, model=tiny_encoder, **settings)
    assert not any(unrolled)
    monkeypatch.setattr(Hardware, "flops_per_compilation", 0)
    monkeypatch.setattr(Hardware, "most_shapes", 2)
    long = jaxshift.train(SOURCE, model=tiny_encoder, **settings)
    assert any(unrolled)
    assert not long.network.bert.unroll
    runs.assert_alike(runs.weights(short), runs.weights(long))


def test_bfloat16_learns_and_keeps_float32_weights(tiny_encoder):
    tagger = jaxshift.train(SOURCE, model=tiny_encoder, dtype="bfloat16", **SETTINGS | {"epochs": 12})
    assert jaxshift.evaluate(tagger, SOURCE).f1 > 0.9
    assert {array.dtype for array in runs.weights(tagger).values()} == {np.dtype("float32")}


def test_the_best_weights_are_kept_and_patience_ends_the_run(tiny_encoder, tmp_path, monkeypatch):
    # The last is the start's.
    scores, seen = iter([0.0, 0.0, 0.0, 0.5, 0.7, 0.6, 0.7, 0.1]), []

    def f1(tagger, gold):
        seen.append(jax.tree.map(np.array, runs.weights(tagger)))
        return next(scores)

    monkeypatch.setattr("jaxshift.training.trainer._f1", f1)

    def train():
        options = {"evaluate_every": 1, "patience": 2, "checkpoint_every": 6}
        return jaxshift.train(SOURCE, model=tiny_encoder, dev=SOURCE, workdir=tmp_path, **options, **SETTINGS)

    runs.crash_at(7, train)
    tagger = train()
    assert (tagger.training.steps, tagger.training.dev) == (7, {"f1": 0.7, "step": 5, "stopped_early": True})
    runs.assert_identical(runs.weights(tagger), seen[4])


def test_with_dev_a_run_that_only_does_harm_returns_its_start(tiny_encoder):
    start = jaxshift.train(SOURCE, model=tiny_encoder, **SETTINGS | {"epochs": 12})
    swapped = SOURCE.rename_types({"PER": "LOC", "LOC": "PER"})
    tagger = jaxshift.train(swapped, model=start, dev=SOURCE, **SETTINGS | {"epochs": 12}, evaluate_every=24)
    runs.assert_identical(runs.weights(tagger), runs.weights(start))
    assert (tagger.training.dev["step"], tagger.training.dev["f1"]) == (0, jaxshift.evaluate(start, SOURCE).f1)
    assert any("kept its starting weights" in warning for warning in tagger.training.warnings)


def test_dev_f1_is_evaluates_on_the_taggers_types(tiny_encoder, tmp_path):
    dev = synthetic.spelled(40, seed=1, names=(("P", "person"), ("L", "place"), ("Q", "LOC"), ("M", "movie")))
    tagger = jaxshift.train(SOURCE, model=tiny_encoder, dev=dev, workdir=tmp_path, **SETTINGS | {"epochs": 12})
    logged = [row["dev_f1"] for row in runs.metrics(tmp_path) if "dev_f1" in row]
    assert 0 < tagger.training.dev["f1"] == max(logged) == jaxshift.evaluate(tagger, dev, types=["PER", "LOC"]).f1 < 1
    assert any("movie" in warning for warning in tagger.training.warnings)


@pytest.mark.parametrize(
    ("given", "known", "options", "continued"),
    [
        (["person", "gene"], [], {}, {"person": None, "gene": None}),
        (["place", "location"], [], {}, {"place": None, "location": None}),
        (["person", "gene"], [], {"types": ["PER"]}, {"person": None}),
        (["person", "gene"], [], {"label_map": {"gene": "O"}}, {"person": None}),
        (["organisation", "team"], [], {"label_map": {"team": "ORG"}}, {"ORG": None}),
        (["person", "gene"], ["LOC", "PER"], {}, {"PER": "PER", "gene": None}),
        (["PER"], ["LOC", "person"], {"types": ["PER", "LOC"]}, {"person": "person", "LOC": "LOC"}),
        (["city"], ["GPE"], {"label_map": {"GPE": "city"}}, {"city": "GPE"}),
    ],
)
def test_which_types_are_learnt_under_which_names(given, known, options, continued):
    source = Corpus.from_tags([given], [[f"B-{name}" for name in given]])
    assert TagSet.of(source, known, TrainOptions(**options), model="m").continued == continued


@pytest.mark.parametrize(
    ("tags", "kept"),
    [
        (("B-PER", "O", "I-LOC", "I-PER", "B-LOC"), {"O": 1, "B-PER": 0, "I-PER": 3}),
        (("O", "S-PER", "E-PER", "B-LOC"), {"O": 0, "B-PER": 1, "I-PER": 2}),
        (("LOC", "PER", "O"), {"O": 2, "B-PER": 1, "I-PER": 1}),
    ],
)
def test_the_head_keeps_the_rows_of_the_types_that_stay(tmp_path, tags, kept):
    start = Pretrained(ModelFiles(tiny_models.write_tagger(tmp_path, tags)))
    tagger = start.for_training({"PER": "PER", "gene": None}, dtype="auto", seed=0)
    assert tagger.tags == ("O", "B-PER", "I-PER", "B-gene", "I-gene")
    kernel, bias = np.asarray(tagger.network.head.kernel), np.asarray(tagger.network.head.bias)
    np.testing.assert_array_equal(kernel.T[:3], start.tensors["classifier.weight"][list(kept.values())])
    np.testing.assert_array_equal(bias, [*start.tensors["classifier.bias"][list(kept.values())], 0, 0])
    assert 0 < np.abs(kernel.T[3:]).max() < 0.1


def test_a_tagger_in_memory_is_trained_on_in_its_own_tag_order_and_left_unharmed(tiny_tagger):
    start = jaxshift.load_tagger(tiny_tagger)
    before = jax.tree.map(np.array, runs.weights(start))
    tagger = jaxshift.train(SOURCE.rename_types({"PER": "person"}), model=start, **SETTINGS)
    assert (tagger.tags, tagger.training.steps, tagger.training.warnings) == (start.tags, NUM_STEPS, [])
    runs.assert_identical(runs.weights(start), before)


def test_what_cannot_be_learnt_is_counted(tiny_encoder):
    nested = dataclasses.replace(SOURCE[0], spans=(Span(0, 2, "PER"), Span(1, 2, "LOC")))
    source = Corpus([nested, *SOURCE[1:], Sentence(["a"])], "mixed")
    warnings = " ".join(jaxshift.train(source, model=tiny_encoder, **SETTINGS).training.warnings)
    assert all(
        phrase in warnings for phrase in ("1 unlabelled sentence of mixed", "1 entity of mixed overlapping", "12 steps")
    )


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (Corpus.from_texts(["Hello there."], name="plain.txt"), {}, r"plain.txt: has no labels.*--source"),
        (Corpus.from_tags([["a"]], [["O"]]), {}, "has no entity of the types"),
        (SOURCE, {"dev": Corpus.from_texts(["Hello there."])}, r"has no labels.*--dev"),
        (SOURCE, {"dev": Corpus.from_tags([["a"]], [["B-gene"]])}, "share no type"),
        (SOURCE, {"types": ["PER", "ORG"]}, "--types names ORG, which spelled-0 lacks"),
        (SOURCE, {"max_length": 161}, "takes from 8 to 160"),
        (SOURCE, {"epochs": 0}, "--epochs is 0"),
        (SOURCE, {"learning_rate": float("nan")}, "--learning_rate is nan"),
        (SOURCE, {"dropout": 1}, "--dropout is 1"),
        (SOURCE, {"batch_size": 2, "num_microbatches": 3}, "at most 2"),
        (
            Corpus([dataclasses.replace(SOURCE[0], subwords=(("zz",),) * len(SOURCE[0].tokens))]),
            {},
            "'zz' is not a subword",
        ),
    ],
)
def test_bad_input_is_refused_before_any_step(tiny_encoder, tmp_path, source, options, message):
    with pytest.raises(InputError, match=message):
        jaxshift.train(source, model=tiny_encoder, workdir=tmp_path, **options)
    assert not (tmp_path / "checkpoints").exists()


def test_another_architecture_is_refused_by_name(tiny_encoder, tmp_path):
    tiny_models.edit_json(shutil.copytree(tiny_encoder, tmp_path / "m") / "config.json", model_type="mpnet")
    with pytest.raises(InputError, match=r"mpnet.*Start from another"):
        jaxshift.train(SOURCE, model=tmp_path / "m")


def test_a_label_map_is_applied_once_everywhere(tiny_encoder):
    source = synthetic.spelled(50, names=(("P", "GPE"), ("L", "LOC")))
    label_map, lexicon = {"GPE": "LOC", "LOC": "water", "city": "LOC"}, {"city": ["Px"], "LOC": ["Lx"]}
    options = {
        "target": source,
        "lexicon": lexicon,
        "adapt": "random",
        "adapt_options": {"random.objective": "softmax"},
    }
    tagger = jaxshift.train(
        source, model=tiny_encoder, dev=source, label_map=label_map, **options, **SETTINGS | {"epochs": 12}
    )
    scores = jaxshift.evaluate(tagger, source, label_map=label_map)
    assert tagger.training.dev["f1"] == scores.f1 > 0.9
    assert (
        {*tagger.types} == {*scores.by_type} == {*tagger.training.adaptation["distant"]["entities"]} == {"LOC", "water"}
    )
    assert not any("label_map" in warning for warning in tagger.training.warnings)


def test_reading_notes_reach_the_user_and_no_folder_reaches_the_model(tiny_tagger, tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    jaxshift.convert(Corpus([*SOURCE.rename_types({"LOC": None}), Sentence(["a"])]), "clients/acme/train.jsonl")
    start = shutil.copytree(tiny_tagger, tmp_path / "acme" / "old")
    record = jaxshift.train(
        "clients/acme/train.jsonl", model=start, workdir="run", label_map={"typo": "O"}, epochs=1
    ).training
    assert "acme/train.jsonl: No labels on 1" in caplog.text
    assert all(phrase in " ".join(record.warnings) for phrase in ("Dropped old's LOC", "names typo", "of train.jsonl"))
    assert not any(b"acme" in file.read_bytes() for file in (tmp_path / "run/model").iterdir())
