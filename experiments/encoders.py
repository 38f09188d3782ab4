"""Trains a tagger from each encoder on the same sample of CoNLL-2003, and sets their F1 and speed side by side.

JAXSHIFT_DATA=DIR python -m experiments.encoders             # about 10 minutes of one CPU core for each encoder
JAXSHIFT_DATA=DIR python -m experiments.encoders --speed     # about 2 for each, on a machine that does nothing else
"""

import functools
import os
import time
from typing import Any

from absl import flags

import jaxshift
from experiments.advice_targets import LABEL_MAP, TYPES
from experiments.pytorch_tags import pytorch_tags
from experiments.records import Records
from jaxshift import Corpus
from jaxshift.corpus.type_names import onto_types
from launch import binary

_MODELS = flags.DEFINE_list(
    "models", ["answerdotai/ModernBERT-base", "google-bert/bert-base-cased", "FacebookAI/roberta-base"], "Encoders."
)
_SPEED = flags.DEFINE_bool("speed", False, "Measures only the speed of training and tagging.")
_WORKDIR = flags.DEFINE_string("workdir", "build/encoders", "Where the runs are kept, so that they can resume.")
_OUTPUT = flags.DEFINE_string("output", "experiments/results/encoders.json", "The file of results.")

# The same for every encoder, and tuned for none.
_TRAINING: dict[str, Any] = {"epochs": 1, "batch_size": 16, "learning_rate": 1e-4, "warmup": 0.1, "dtype": "float32"}
_NUM_TRAINED, _NUM_SCORED, _NUM_COMPARED, _NUM_TIMED = 1600, 700, 200, 192
_TARGETS = ("conll2003", "twitter", "ewt")
# No sentence is longer, so each is read whole, as transformers reads it.
_MAX_LENGTH = 512


def _sample(name: str, num_sentences: int) -> Corpus:
    corpus = jaxshift.read(f"corpus:{name}").sample(num_sentences)
    return corpus.rename_types(onto_types(corpus.entities or (), TYPES, LABEL_MAP))


def _workdir(model: str) -> str:
    return os.path.join(_WORKDIR.value, model.rpartition("/")[2])


@functools.lru_cache(maxsize=1)
def _tagger(model: str) -> jaxshift.Tagger:
    return jaxshift.load_tagger(_workdir(model), max_length=_MAX_LENGTH, dtype="float32")


def _trained(model: str) -> dict[str, Any]:
    _tagger.cache_clear()
    source = _sample("conll2003/train", _NUM_TRAINED)
    record = jaxshift.train(source, model=model, workdir=_workdir(model), **_TRAINING).training
    assert record
    return {"steps": record.steps, "num_words": source.num_tokens, "final_loss": record.final_loss}


def _scores(model: str, target: str) -> dict[str, Any]:
    scores = jaxshift.evaluate(_tagger(model), _sample(f"{target}/dev", _NUM_SCORED), types=TYPES).to_dict()
    return {key: scores[key] for key in ("f1", "interval", "level", "precision", "recall", "num_gold")}


def _agreement(model: str) -> dict[str, Any]:
    text = Corpus([own for target in _TARGETS for own in _sample(f"{target}/dev", _NUM_COMPARED // len(_TARGETS))])
    tagger = _tagger(model)
    ours = [tagger.tags[index] for indices, _ in tagger.predict(text.sentences) for index in indices]
    theirs = [tag for tags in pytorch_tags(f"{_workdir(model)}/model", text.sentences) for tag in tags]
    return {
        "num_words": len(ours),
        "num_in_entities": sum(tag != "O" for tag in theirs),
        "num_different": sum(a != b for a, b in zip(ours, theirs, strict=True)),
    }


def _speed(model: str) -> dict[str, Any]:
    """Counts words, since the encoders cut them into different numbers of subwords. Compiling is left out."""
    source, text = _sample("conll2003/train", _NUM_TIMED), _sample("conll2003/dev", _NUM_TIMED)
    tagger: Any = jaxshift.train(source, model=model, **_TRAINING)
    num_subwords = len(tagger.tokenizer.encode(source.sentences, max_length=_MAX_LENGTH).windows.ids)
    tagger.predict(text.sentences)
    start = time.perf_counter()
    tagger.predict(text.sentences)
    return {
        "tagging_words_per_second": text.num_tokens / (time.perf_counter() - start),
        "training_words_per_second": tagger.training.tokens_per_second * source.num_tokens / num_subwords,
    }


def main() -> None:
    records = Records(_OUTPUT.value, _TRAINING | {"num_trained": _NUM_TRAINED, "num_scored": _NUM_SCORED})
    for model in _MODELS.value:
        if _SPEED.value:
            records.fill(f"{model}, speed", functools.partial(_speed, model), again=True)
            continue
        records.fill(f"{model}, trained", functools.partial(_trained, model))
        for target in _TARGETS:
            records.fill(f"{model}, {target}", functools.partial(_scores, model, target))
        records.fill(f"{model}, beside PyTorch", functools.partial(_agreement, model))


if __name__ == "__main__":
    binary.run(main)
