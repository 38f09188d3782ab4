"""Tags words with a `TokenClassifier`."""

import dataclasses
import json
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
import safetensors.numpy
from jaxtyping import Array, Float, Int

from jaxshift.corpus.sentence import Sentence
from jaxshift.models import devices, training_record
from jaxshift.models.model_card import model_card
from jaxshift.models.running import run_packed
from jaxshift.models.tagger import Tagger
from jaxshift.models.token_classifier import TokenClassifier
from jaxshift.models.weights import bert_to_tensors
from jaxshift.models.word_cutter import WordCutter
from jaxshift.version import __version__

# Each architecture's class in transformers, and the prefix of its encoder's tensors there.
_CLASSES = {
    "bert": ("BertForTokenClassification", "bert"),
    "distilbert": ("DistilBertForTokenClassification", "distilbert"),
    "roberta": ("RobertaForTokenClassification", "roberta"),
    "xlm-roberta": ("XLMRobertaForTokenClassification", "roberta"),
}
_STALE_CONFIG = frozenset(
    {"_name_or_path", "_num_labels", "num_labels", "torch_dtype", "dtype", "problem_type", "finetuning_task"}
    | {"auto_map", "transformers_version"}
)
_BATCHES_AT_ONCE = 32


def _likeliest(
    logits: Float[Array, "batch seq tags"], segments: Int[Array, "batch seq"]
) -> tuple[Int[Array, "batch seq"], Float[Array, "batch seq"]]:
    return logits.argmax(-1), jax.nn.softmax(logits).max(-1)


@dataclasses.dataclass(repr=False, eq=False, kw_only=True)
class BertTagger(Tagger):
    """A tagger that transformers can load.

    Attributes:
        network: Its Flax module.
        cutter: Its tokenizer.
        max_length: The most subwords that it reads at once; longer sentences go through overlapping windows.
        config_json: The config.json that it came with.
    """

    name: str
    tags: tuple[str, ...]
    network: TokenClassifier
    cutter: WordCutter
    max_length: int
    config_json: dict[str, Any]
    training: training_record.TrainingRecord | None = None

    @property
    def _words_at_once(self) -> int:
        return _BATCHES_AT_ONCE * devices.subwords_per_device() * jax.local_device_count()

    def predict(self, sentences: Sequence[Sentence]) -> list[tuple[np.ndarray, np.ndarray]]:
        by_sentence = self.cutter.windows(sentences, max_length=self.max_length)
        windows = [window for own in by_sentence for window in own]
        first_words = np.cumsum([0, *(len(window.places) for window in windows)])
        indices, probabilities = np.zeros(first_words[-1], np.int32), np.zeros(first_words[-1], np.float32)
        with devices.explaining_out_of_memory("Use a smaller model or --max_length, or free the device."):
            for batch, (best, chances) in run_packed(self.network, [window.ids for window in windows], _likeliest):
                for row, members in enumerate(batch.sentences):
                    start = 0
                    for index in members[members >= 0].tolist():
                        places = np.add(windows[index].places, start)
                        words = slice(first_words[index], first_words[index + 1])
                        indices[words], probabilities[words] = best[row, places], chances[row, places]
                        start += len(windows[index].ids)
        ends = np.cumsum([len(sentence.tokens) for sentence in sentences], dtype=int)
        return list(zip(np.split(indices, ends)[:-1], np.split(probabilities, ends)[:-1], strict=True))

    def _files(self) -> dict[str, bytes]:
        class_name, prefix = _CLASSES[self.network.bert.config.architecture]
        tensors = {f"{prefix}.{name}": tensor for name, tensor in bert_to_tensors(self.network.bert).items()}
        tensors["classifier.weight"] = np.ascontiguousarray(np.asarray(self.network.head.kernel[...]).T)
        tensors["classifier.bias"] = np.asarray(self.network.head.bias)
        config = {key: value for key, value in self.config_json.items() if key not in _STALE_CONFIG} | {
            "model_type": self.network.bert.config.architecture,
            "architectures": [class_name],
            "id2label": dict(enumerate(self.tags)),
            "label2id": {tag: index for index, tag in enumerate(self.tags)},
            "jaxshift_version": __version__,
        }
        return {
            "config.json": json.dumps(config, indent=2).encode(),
            "model.safetensors": safetensors.numpy.save(tensors, metadata={"format": "pt"}),
            "README.md": model_card(self.types, self.training, in_transformers=True),
            **self.cutter.files(),
            **({training_record.FILENAME: self.training.to_file()} if self.training else {}),
        }
