import re

import numpy as np
import pytest

import jaxshift
from tests import runs
from tests.conftest import ROOT

pytestmark = [pytest.mark.slow, pytest.mark.tools]


def test_the_manuals_way_to_onnx_keeps_the_tags(tiny_encoder, tmp_path, monkeypatch):
    runtime = pytest.importorskip("onnxruntime", reason="`make tools-test` installs ONNX Runtime.")
    monkeypatch.chdir(tmp_path)
    tagger = jaxshift.train(runs.SOURCE, model=tiny_encoder, workdir="tuned", **runs.SETTINGS | {"epochs": 12})
    names = {}
    exec(re.search(r"### ONNX.*?```py\n(.*?)```", (ROOT / "docs/taggers.md").read_text(), re.DOTALL)[1], names)
    sentences = runs.SOURCE.sentences[:5]
    words = [list(sentence.tokens) for sentence in sentences]
    encoded = names["tokenizer"](words, is_split_into_words=True, padding=True, return_tensors="np")
    inputs = {name: encoded[name] for name in ("input_ids", "attention_mask")}
    [logits] = runtime.InferenceSession("tagger.onnx").run(None, inputs)
    for row, (tags, _) in enumerate(tagger.predict(sentences)):
        firsts = [encoded.word_ids(row).index(word) for word in range(len(tags))]
        np.testing.assert_array_equal(logits[row, firsts].argmax(-1), tags)
        assert tags.any()
