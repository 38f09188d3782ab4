"""What the GPU bundle carries, and what it unpacks on a host."""

import zipfile

import numpy as np
import safetensors.numpy

import jaxshift
from experiments.benchmarks import bundle, bundle_main
from jaxshift.corpus.catalog import CATALOG


def test_only_what_the_host_lacks_or_has_too_old_is_unpacked(tmp_path):
    requirements = {
        "jaxshift": ["New_Enough>=1", "too-old>=2", "jax>=0.10", "cuda; extra == 'cuda'"],
        "new_enough": ["unneeded"],
        "too_old": ["Its.Need", "winonly; sys_platform == 'win32'"],
        "its_need": ["too-old"],
        "unneeded": [],
    }
    for name, needs in requirements.items():
        with zipfile.ZipFile(tmp_path / f"{name}-2-py3-none-any.whl", "w") as wheel:
            lines = f"Name: {name}", "Version: 2", *(f"Requires-Dist: {need}" for need in needs)
            wheel.writestr(f"{name}-2.dist-info/METADATA", "\n".join(lines))
    installed = {"jaxshift": "0.0.1", "new-enough": "1.5.dev1", "too-old": "1", "jax": "0.9"}
    chosen, unmet = bundle_main.choose_wheels(bundle_main.wheels_in(tmp_path), installed)
    assert chosen == {"jaxshift", "too-old", "its-need"}
    assert unmet == ["jax>=0.10 (the host has 0.9)"]


def test_weights_come_back_within_half_a_step_of_their_row(tmp_path):
    rng = np.random.default_rng(0)
    matrix = (rng.normal(size=(4, 500)) * [[0], [1e-3], [1], [100]]).astype(np.float32)
    tensors = {"matrix": matrix, "bias": matrix[2], "positions": np.arange(6)[None]}
    (tmp_path / bundle_main.WEIGHTS).write_bytes(bundle.quantized(tensors))
    bundle_main.restore_weights(tmp_path)
    found = safetensors.numpy.load_file(tmp_path / "model.safetensors")
    assert {name: own.dtype for name, own in found.items()} == {name: own.dtype for name, own in tensors.items()}
    assert (np.abs(found["matrix"] - matrix) <= np.abs(matrix).max(axis=1, keepdims=True) / 253).all()
    np.testing.assert_array_equal(found["bias"], tensors["bias"])
    np.testing.assert_array_equal(found["positions"], tensors["positions"])


def test_each_corpus_reads_from_the_bundle_as_from_the_data_folder(data_dir, tmp_path):
    bundle.add_corpora(tmp_path, str(data_dir))
    at_hand = {name for name, entry in CATALOG.items() if entry.parts and (data_dir / name).exists()}
    for name in at_hand - {"i2b2", "ontonotes"}:
        packed, original = (jaxshift.read(f"corpus:{name}", data_dir=folder) for folder in (tmp_path, data_dir))
        assert [(own.tokens, own.spans) for own in packed] == [(own.tokens, own.spans) for own in original], name
