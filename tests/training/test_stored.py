"""What earlier releases stored still opens. No weights are kept in git, so the fixtures only list their arrays."""

import json
import shutil

import numpy as np
import pytest
import safetensors.numpy
from orbax.checkpoint import v1 as ocp

import jaxshift
from tests import runs
from tests.conftest import ROOT

STORED = ROOT / "tests/fixtures/stored"


def unpacked(name, tmp_path):
    folder, rng = shutil.copytree(STORED / name, tmp_path / name), np.random.default_rng(0)
    listing = json.loads((folder / "arrays.json").read_text())
    return folder, {key: rng.uniform(0, 0.3, shape).astype(dtype) for key, (dtype, shape) in listing.items()}


def test_a_workdir_of_version_1_resumes(tiny_encoder, tmp_path):
    workdir, arrays = unpacked("workdir-v1", tmp_path)
    position, old_rows = json.loads((workdir / "position.json").read_text()), runs.metrics(workdir)
    with ocp.training.Checkpointer(workdir / "checkpoints/tagger") as checkpointer:
        checkpointer.save_checkpointables(position["step"], {"arrays": arrays, "position": position}, force=True)
    record = jaxshift.train(runs.SOURCE, model=tiny_encoder, dev=runs.SOURCE, workdir=workdir, **runs.SETTINGS).training
    assert (record.resumed_from_step, record.steps, runs.metrics(workdir)[:5]) == (5, 12, old_rows)
    # No sentence has the last subword, so it keeps about the value that it was stored with.
    stored = arrays["state-weights-network-bert-words-embedding"][-1]
    np.testing.assert_allclose(
        runs.saved_weights(workdir)["bert.embeddings.word_embeddings.weight"][-1], stored, atol=0.1
    )


@pytest.mark.parametrize("name", ["tagger-v1", "multicell-v1"])
def test_a_tagger_of_version_1_loads_whole(name, tmp_path):
    folder, arrays = unpacked(name, tmp_path)
    safetensors.numpy.save_file(arrays, folder / "model.safetensors")
    tagger = jaxshift.load_tagger(folder)
    assert (tagger.types, len(jaxshift.tag(tagger, runs.SOURCE))) == (("LOC", "PER"), 50)
    stored = json.loads((folder / "training.json").read_text())
    assert all(getattr(tagger.training, key) == stored[key] for key in stored.keys() - {"version", "model_dir"})
    tagger.save(tmp_path / "again/model")
    runs.assert_identical(runs.saved_weights(tmp_path / "again"), arrays)
