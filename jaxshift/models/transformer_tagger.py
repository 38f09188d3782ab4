"""Tags words with a `TokenClassifier`."""

import collections
import dataclasses
import functools
import itertools
import json
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import jax
import numpy as np
import safetensors.numpy
from jaxtyping import Array, Float, Int

from jaxshift.corpus.blocks import chunks
from jaxshift.corpus.sentence import Sentence
from jaxshift.models import devices, training_record
from jaxshift.models.decoding import SpanDecoder
from jaxshift.models.encoder import TokenClassifier
from jaxshift.models.external.pytorch import pipeline_settings
from jaxshift.models.file_tagging import Pipeline
from jaxshift.models.packing import Sequences, Words
from jaxshift.models.running import Finish, Runner
from jaxshift.models.tag_scheme import TagScheme
from jaxshift.models.tagger import PredictedChunk, Tagger
from jaxshift.models.tokenizer import WordTokenizer
from jaxshift.models.viterbi import viterbi
from jaxshift.version import __version__

_STALE_CONFIG = frozenset(
    {"_name_or_path", "_num_labels", "num_labels", "torch_dtype", "dtype", "problem_type", "finetuning_task"}
    | {"auto_map", "transformers_version"}
)
_BATCHES_PER_GROUP = 32
_logger = logging.getLogger(__name__)


def likeliest_tags(
    logits: Float[Array, "batch seq tags"], segments: Int[Array, "batch seq"]
) -> tuple[Int[Array, "batch seq"], Float[Array, "batch seq"]]:
    """Returns each subword's likeliest tag, and its probability."""
    return logits.argmax(-1), jax.nn.softmax(logits).max(-1)


def log_probabilities(
    logits: Float[Array, "batch seq tags"], segments: Int[Array, "batch seq"]
) -> Float[Array, "batch seq tags"]:
    return jax.nn.log_softmax(logits)


@dataclasses.dataclass(repr=False, eq=False, kw_only=True)
class TransformerTagger(Tagger):
    """A token classifier of any encoder family, which is saved in the layout of transformers.

    Attributes:
        network: Its Flax module.
        tokenizer: Turns words into subwords.
        max_length: The most subwords that it reads at once; longer sentences go through several windows.
        config_json: The config.json that it came with.
        decoding: "argmax" takes each word's likeliest tag, and "viterbi" a sentence's likeliest well-formed tags.
        at_sentence_ends: Whether windows start and end with sentences where they can.
    """

    name: str
    tags: tuple[str, ...]
    network: TokenClassifier
    tokenizer: WordTokenizer
    max_length: int
    config_json: dict[str, Any]
    training: training_record.TrainingRecord | None = None
    decoding: str = "argmax"
    at_sentence_ends: bool = True
    _runners: dict[Finish, Runner] = dataclasses.field(default_factory=dict, init=False)

    def _outputs(self, chunks: Iterable[Words], finish: Finish) -> Iterator[tuple[Words, list[np.ndarray]]]:
        """Yields each chunk with what `finish` makes of the logits of its words."""
        waiting: collections.deque[Words] = collections.deque()

        def windows() -> Iterator[Sequences]:
            for chunk in chunks:
                waiting.append(chunk)
                yield chunk.windows

        num_words = _BATCHES_PER_GROUP * devices.subwords_per_device() * jax.local_device_count()
        with devices.explaining_out_of_memory("Use a smaller model or --max_length, or free the device."):
            if finish not in self._runners or not self._runners[finish].runs(self.network):
                self._runners = {finish: Runner(self.network, finish, per="subword")}
            for arrays in self._runners[finish].run(windows(), group_size=num_words):
                chunk = waiting.popleft()
                yield chunk, [array[chunk.first_subwords] for array in arrays]

    def _run(self, chunks: Iterable[Words]) -> Iterator[list[np.ndarray]]:
        """Yields for each chunk the tag of every word, and its probability."""
        if self.decoding == "argmax":
            yield from (arrays for _, arrays in self._outputs(chunks, likeliest_tags))
            return
        transitions = TagScheme(self.tags).transitions()
        for number, (chunk, [scores]) in enumerate(self._outputs(chunks, log_probabilities)):
            if number == 0 and transitions.look_like_iob1(scores.argmax(1)):
                _logger.warning("%s: opens most entities with I-, as in IOB1. Use --decoding=argmax.", self.name)
            tags = viterbi(scores, chunk.lengths, transitions)
            yield [tags, np.exp(scores[np.arange(len(tags)), tags])]

    @property
    def _encode(self) -> Callable[[Sequence[Sentence]], Words]:
        """Holds no network, so that it can be sent to worker processes."""
        windows: dict[str, Any] = {"max_length": self.max_length, "at_sentence_ends": self.at_sentence_ends}
        return functools.partial(self.tokenizer.encode, **windows)

    def _pipeline(self) -> Pipeline:
        return Pipeline(self._encode, self._run, SpanDecoder(self.name, self.tags))

    def _predict_chunks(self, chunks: Iterable[Sequence[Sentence]]) -> Iterator[PredictedChunk]:
        waiting: collections.deque[Sequence[Sentence]] = collections.deque()

        def encoded() -> Iterator[Words]:
            for chunk in chunks:
                waiting.append(chunk)
                yield self._encode(chunk)

        for tags, probabilities in self._run(encoded()):
            yield waiting.popleft(), tags, probabilities

    def distributions(self, sentences: Iterable[Sentence]) -> Iterator[Float[np.ndarray, "words tags"]]:
        """Yields for each sentence the probability of every tag at every word."""
        encoded = map(self._encode, chunks(sentences, self._words_at_once))
        for chunk, [scores] in self._outputs(encoded, log_probabilities):
            yield from np.split(np.exp(scores), np.cumsum(chunk.lengths)[:-1])

    def predict(self, sentences: Sequence[Sentence]) -> list[tuple[np.ndarray, np.ndarray]]:
        rows = []
        for chunk, tags, probabilities in self._predict_chunks(chunks(sentences, self._words_at_once)):
            assert probabilities is not None
            bounds = itertools.accumulate((len(sentence.tokens) for sentence in chunk), initial=0)
            rows += [(tags[start:end], probabilities[start:end]) for start, end in itertools.pairwise(bounds)]
        return rows

    def files(self) -> dict[str, bytes]:
        encoder, transform = self.network.encoder, self.network.transform
        class_name, prefix = encoder.export_names()
        tensors = {f"{prefix}.{name}": tensor for name, tensor in encoder.to_tensors().items()}
        if transform is not None:
            tensors |= transform.to_tensors()
        tensors["classifier.weight"] = np.ascontiguousarray(np.asarray(self.network.head.kernel[...]).T)
        tensors["classifier.bias"] = np.asarray(self.network.head.bias)
        config = {key: value for key, value in self.config_json.items() if key not in _STALE_CONFIG} | {
            "model_type": encoder.config.architecture,
            "architectures": [class_name],
            "id2label": dict(enumerate(self.tags)),
            "label2id": {tag: index for index, tag in enumerate(self.tags)},
            "jaxshift_version": __version__,
            "jaxshift_decoding": self.decoding,
        }
        return {
            "config.json": json.dumps(config, indent=2).encode(),
            "model.safetensors": safetensors.numpy.save(tensors, metadata={"format": "pt"}),
            **self.tokenizer.files(),
            **training_record.card_files(
                self.types, self.training, pipeline=pipeline_settings(self.tokenizer.backend, self.training)
            ),
        }
