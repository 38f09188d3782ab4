import io
import json
import os
import pickle
import shutil
import zipfile

import numpy as np
import pytest
import safetensors.numpy

import jaxshift
from jaxshift import InputError
from jaxshift.models.torch_pickle import read_torch_file
from tests import tiny_models


@pytest.fixture
def without_weights(tiny_tagger, tmp_path):
    folder = shutil.copytree(tiny_tagger, tmp_path / "model")
    (folder / "model.safetensors").unlink()
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("zipped", [True, False])
def test_tensors_equal_what_torch_saved(zipped):
    torch = pytest.importorskip("torch")
    base = torch.randn(6, 4)
    tensors = {
        "base": base,
        "turned": base.T,
        "part": base[2:, 1:3],
        "scalar": base[0, 0],
        "ids": torch.arange(3).expand(2, 3),
    }
    tensors |= {"half": base.half(), "brain": base.bfloat16(), "parameter": torch.nn.Parameter(base + 1)}
    torch.save(tensors, file := io.BytesIO(), _use_new_zipfile_serialization=zipped)
    file.seek(0)
    found = read_torch_file(file)
    assert found.keys() == tensors.keys()
    for name, tensor in tensors.items():
        np.testing.assert_array_equal(found[name].astype(np.float32), tensor.detach().float().numpy())


@pytest.mark.slow
def test_a_repository_like_bioberts_loads(tiny_tagger, without_weights):
    torch = pytest.importorskip("torch")
    weights = safetensors.numpy.load_file(f"{tiny_tagger}/model.safetensors")
    old = {name.replace("LayerNorm.weight", "LayerNorm.gamma"): torch.tensor(value) for name, value in weights.items()}
    torch.save(old, without_weights / "pytorch_model.bin", _use_new_zipfile_serialization=False)
    (without_weights / "tokenizer.json").unlink()
    (without_weights / "vocab.txt").write_text("\n".join(tiny_models.VOCABULARY))
    # Nothing names its architecture, or says that it is cased.
    (without_weights / "tokenizer_config.json").unlink()
    config = json.loads((without_weights / "config.json").read_text()) | {"type_vocab_size": 2}
    del config["model_type"], config["architectures"]
    tiny_models.write_json(without_weights / "config.json", config)
    jaxshift.load_tagger(without_weights).save(without_weights / "saved")
    corpus = jaxshift.read("demo:news")[:10]
    for folder in (without_weights, without_weights / "saved"):
        assert jaxshift.tag(folder, corpus) == jaxshift.tag(tiny_tagger, corpus)


@pytest.mark.parametrize("zipped", [True, False])
def test_no_code_runs(without_weights, tmp_path, zipped):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    path = without_weights / "pytorch_model.bin"
    if zipped:
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("archive/data.pkl", pickle.dumps({"weight": MakesAFolder()}))
    else:
        path.write_bytes(pickle.dumps(MakesAFolder()))
    with pytest.raises(InputError, match=r"would run \w+\.mkdir"):
        jaxshift.load_tagger(without_weights)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("content", [b"", b"PK\x03\x04cut", b"version https://git-lfs", pickle.dumps([1])])
def test_a_damaged_file_is_named(without_weights, content):
    (without_weights / "pytorch_model.bin").write_bytes(content)
    with pytest.raises(InputError, match=r"pytorch_model.bin: is damaged"):
        jaxshift.load_tagger(without_weights)
