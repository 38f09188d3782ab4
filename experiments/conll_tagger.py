"""Trains a small tagger on CoNLL-2003 and scores it, and sets a published tagger's tags beside PyTorch's.

JAXSHIFT_DATA=DIR python -m experiments.conll_tagger      # about 25 minutes on two CPU cores
"""

from collections.abc import Sequence
from typing import Any

from absl import flags

import jaxshift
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
    tagger = jaxshift.train(_TRAIN, workdir=_WORKDIR.value, **_SETTINGS)
    assert tagger.training
    scores = jaxshift.evaluate(tagger, _TEST, source=_TRAIN, redact=True)
    return {"training": tagger.training.to_dict(), "test": scores.to_dict()}


def pytorch_tags(model: str, sentences: Sequence[jaxshift.Sentence]) -> list[list[str]]:
    """Returns the tag of each word's first subword, as transformers gives it."""
    import torch
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(model)
    network = transformers.AutoModelForTokenClassification.from_pretrained(model).eval()
    tags: list[list[str]] = [[] for _ in sentences]
    by_length = sorted(range(len(sentences)), key=lambda index: len(" ".join(sentences[index].tokens)))
    for start in range(0, len(sentences), 32):
        indices = by_length[start : start + 32]
        words = [list(sentences[index].tokens) for index in indices]
        batch = tokenizer(words, is_split_into_words=True, padding=True, return_tensors="pt")
        with torch.no_grad():
            best = network(**batch).logits.argmax(-1)
        for row, index in enumerate(indices):
            places = map(batch.word_ids(row).index, range(len(words[row])))
            tags[index] = [network.config.id2label[int(best[row, place])] for place in places]
    return tags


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
