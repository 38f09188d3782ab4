"""Trains a small tagger on CoNLL-2003 and scores it, and sets a published tagger's tags beside PyTorch's.

JAXSHIFT_DATA=DIR python -m experiments.conll_tagger      # about 25 minutes on two CPU cores
"""

from typing import Any

from absl import flags

import jaxshift
from experiments.pytorch_tags import pytorch_tags
from experiments.records import Records
from launch import binary

_WORKDIR = flags.DEFINE_string("workdir", "build/conll_tagger", "Where the run is kept, so that it can resume.")
_OUTPUT = flags.DEFINE_string("output", "experiments/results/conll_tagger.json", "The file of results.")

_TRAIN, _TEST = "corpus:conll2003/train", "corpus:conll2003/test"
_SETTINGS: dict[str, Any] = {
    "model": "sentence-transformers/all-MiniLM-L6-v2",
    "epochs": 3,
    "batch_size": 32,
    "learning_rate": 1e-4,
}
_PUBLISHED = "dslim/bert-base-NER"


def _trained() -> dict[str, Any]:
    tagger = jaxshift.train(_TRAIN, workdir=_WORKDIR.value, subword_weight=0, **_SETTINGS)
    assert tagger.training
    scores = jaxshift.evaluate(tagger, _TEST, source=_TRAIN, redact=True)
    return {"training": tagger.training.to_dict(), "test": scores.to_dict()}


def _agreement(model: str) -> dict[str, Any]:
    test, tagger = jaxshift.read(_TEST), jaxshift.load_tagger(model, dtype="float32")
    ours = [[tagger.tags[index] for index in indices] for indices, _ in tagger.predict(test.sentences)]
    theirs = pytorch_tags(model, test.sentences)
    predictions = jaxshift.Corpus.from_tags([sentence.tokens for sentence in test], ours)
    return {
        "num_words": test.num_tokens,
        "num_different": sum(a != b for rows in zip(ours, theirs, strict=True) for a, b in zip(*rows, strict=True)),
        "f1": jaxshift.evaluate(target=test, predictions=predictions).f1,
    }


def main() -> None:
    records = Records(_OUTPUT.value, _SETTINGS)
    records.fill("trained", _trained)
    records.fill("trained, beside PyTorch", lambda: _agreement(f"{_WORKDIR.value}/model"))
    records.fill(f"{_PUBLISHED}, beside PyTorch", lambda: _agreement(_PUBLISHED))


if __name__ == "__main__":
    binary.run(main)
