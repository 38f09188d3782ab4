"""What users stored with the release still opens. The release itself wrote these files, from a random toy encoder."""

import json
import os
import pathlib
import shutil
import subprocess
import sys

import jax
import numpy as np
import pytest
import safetensors.numpy

import jaxshift
from tests.conftest import ROOT
from tests.released import IN_CI_ONLY, STORED, pinned, results
from tests.released.conftest import stored  # noqa: F401

pytestmark = pytest.mark.usefixtures("stored")
PINNED = pinned("stored")
ADAPT = "adapt --model=run --source=train.conll --source_dev=dev.conll --target=new.txt --labelled=test.conll"
ADAPT += " --new_encoder=encoder --max_words=6000 --learning_rate=0.01"


@pytest.mark.parametrize("name", results.STORED_FILES)
def test_a_stored_file_gives_what_it_gave_the_release(name, cli):
    assert list(results.differences(PINNED[name], results.outcome(cli, results.STORED_FILES[name]))) == []


@pytest.mark.parametrize(("name", "step"), [("dann", 6), pytest.param("further", 15, marks=IN_CI_ONLY)])
def test_a_run_that_was_cut_off_ends_as_the_releases_uncut_run(name, step, cli):
    old_rows = results.json_lines(f"{name}/metrics.jsonl")
    os.rename(name, "out")
    resumed = results.outcome(cli, f"{results.CUT_OFF[name]} --workdir=out")
    uncut = PINNED[f"{name}-uncut"]
    expected = uncut | {"json": uncut["json"] | {"resumed_from_step": step}}
    found = list(results.differences(expected, resumed))
    if jax.default_backend() != "cpu":
        # A CPU made the pins. The discriminator is near chance, so other rounding turns some of its verdicts.
        found = [line for line in found if "accuracy was" not in line]
    assert found == []
    # Their times too are as stored, so these steps were not taken again.
    assert (len(old_rows), resumed["out/metrics.jsonl"][:step]) == (step, old_rows)


@pytest.mark.parametrize("name", ["run", "multicell"])
def test_a_tagger_loads_and_saves_whole(name):
    tagger = jaxshift.load_tagger(name)
    record = json.loads(pathlib.Path(name, "model/training.json").read_text())
    assert all(getattr(tagger.training, key) == record[key] for key in record.keys() - {"version", "model_dir"})
    tagger.save("again")
    old, new = (safetensors.numpy.load_file(f"{folder}/model.safetensors") for folder in (f"{name}/model", "again"))
    np.testing.assert_equal(new, old)


def test_a_tagger_knows_its_training_sentences_by_their_stored_digests():
    assert not jaxshift.load_tagger("run").training.sentences
    shutil.copy(STORED.parent / "training_sentences.v1.bin", "run/model")
    record = jaxshift.load_tagger("run").training
    assert all(map(record.has_seen, jaxshift.read("train.conll")))
    assert not record.has_seen(jaxshift.Sentence(["Never", "seen"]))


def test_a_finished_run_is_not_trained_again(cli):
    weights = pathlib.Path("run/model/model.safetensors")
    before = weights.read_bytes(), results.json_lines("run/metrics.jsonl")
    assert results.outcome(cli, f"{results.FINISHED['run']} --workdir=run")["json"]["steps"] == len(before[1])
    assert (weights.read_bytes(), results.json_lines("run/metrics.jsonl")) == before


def test_a_finished_workdir_of_adapt_gives_its_result(cli):
    shutil.copytree(STORED.parent / "adapt-v1", "out")
    shutil.copytree("run/model", "out/model")
    result = results.outcome(cli, f"{ADAPT} --workdir=out")["json"]
    kept = json.loads(pathlib.Path("out/remembered/result.json").read_text())
    assert all(result[key] == kept[key] for key in ("chosen", "candidates", "source", "target", "cost"))
    target = {own.tokens for own in jaxshift.read("new.txt")}
    assert len(result["quotes"]) == len(kept["quotes"]) > 0
    assert all(tuple(own["tokens"]) in target for own in result["quotes"])


def test_a_sweeps_results_still_count_as_finished():
    table = pathlib.Path("sweep/csv/f1.csv")
    table.unlink()
    command = [sys.executable, "-m", *results.SWEEP.replace(" -- ", " --launcher=none -- ").split()]
    search_path = os.pathsep.join([str(ROOT), *sys.path])
    done = subprocess.run(command, env=os.environ | {"PYTHONPATH": search_path}, capture_output=True, text=True)
    assert "1 finished" in done.stdout, done.stderr
    assert table.read_bytes() == (STORED / table).read_bytes()
