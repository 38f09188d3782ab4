"""A Multi-cell LSTM as a tagger, with its vocabulary and its folder."""

import dataclasses
import functools
import itertools
import json
import re
from collections.abc import Iterable, Sequence
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np
import safetensors.numpy
from flax import nnx
from jaxtyping import Array, Int

from jaxshift.corpus.sentence import Sentence
from jaxshift.errors import InputError
from jaxshift.models import training_record
from jaxshift.models.hub import ModelFiles, damaged
from jaxshift.models.multicell import MODEL_TYPE
from jaxshift.models.multicell.network import MultiCellNetwork, Sizes
from jaxshift.models.tagger import Tagger
from jaxshift.models.weights import read_tensors
from jaxshift.version import __version__

_VERSION = 1
_WORDS_PER_BATCH = 2048
_DIGIT = re.compile(r"\d")
# A longer word keeps both its ends.
_MOST_CHARACTERS = 20
_WIDTHS = (32, 48, 64)


def normalised(word: str) -> str:
    return _DIGIT.sub("0", word)


def row_width(num_words: int) -> int:
    """Returns one of a few widths, so that little is compiled."""
    return next((width for width in _WIDTHS if width >= num_words), 1 << (num_words - 1).bit_length())


@dataclasses.dataclass(frozen=True)
class Vocabulary:
    """The words and characters that a Multi-cell LSTM knows. Id 0 is the unknown one."""

    words: Sequence[str]
    characters: Sequence[str]

    @classmethod
    def of(cls, sentences: Iterable[Sentence]) -> Self:
        words = sorted({normalised(word) for sentence in sentences for word in sentence.tokens})
        return cls(words, sorted({character for word in words for character in word}))

    @functools.cached_property
    def _ids(self) -> tuple[dict[str, int], ...]:
        return tuple({item: number for number, item in enumerate(items, 1)} for items in (self.words, self.characters))

    def encode(
        self, sentences: Sequence[Sentence], *, num_rows: int, width: int
    ) -> tuple[Int[np.ndarray, "batch seq"], Int[np.ndarray, "batch seq characters"]]:
        """Returns the ids of words and of their characters, padded with -1. An unknown word is tried in lower case."""
        word_ids, character_ids = self._ids
        words = np.full((num_rows, width), -1, np.int32)
        characters = np.full((num_rows, width, _MOST_CHARACTERS), -1, np.int32)
        for row, sentence in enumerate(sentences):
            for place, word in enumerate(map(normalised, sentence.tokens)):
                words[row, place] = word_ids.get(word) or word_ids.get(word.lower(), 0)
                if len(word) > _MOST_CHARACTERS:
                    word = word[: _MOST_CHARACTERS // 2] + word[-_MOST_CHARACTERS // 2 :]
                characters[row, place, : len(word)] = [character_ids.get(character, 0) for character in word]
        return words, characters


def bioes_tags(types: Sequence[str]) -> tuple[str, ...]:
    return ("O", *(f"{prefix}-{name}" for name in types for prefix in "BIES"))


@functools.partial(jax.jit, static_argnames="graph")
def _decode(weights: nnx.State, words: Array, characters: Array, *, graph: nnx.GraphDef) -> tuple[Array, Array]:
    network = nnx.merge(graph, weights)
    return jax.vmap(network.crf.decode)(network(words, characters).emissions, words >= 0)


@dataclasses.dataclass(repr=False, eq=False, kw_only=True)
class MultiCellTagger(Tagger):
    """Reads sentences of any length whole. A word's confidence is the CRF's marginal."""

    name: str
    tags: tuple[str, ...]
    network: MultiCellNetwork
    vocabulary: Vocabulary
    training: training_record.TrainingRecord | None = None

    def predict(self, sentences: Sequence[Sentence]) -> list[tuple[np.ndarray, np.ndarray]]:
        graph, weights = nnx.split(self.network)
        widths = [row_width(len(sentence.tokens)) for sentence in sentences]
        found = {}
        for width, group in itertools.groupby(sorted(range(len(widths)), key=widths.__getitem__), widths.__getitem__):
            num_rows = max(1, _WORDS_PER_BATCH // width)
            while indices := list(itertools.islice(group, num_rows)):
                inputs = self.vocabulary.encode([sentences[index] for index in indices], num_rows=num_rows, width=width)
                tags, probabilities = jax.device_get(_decode(weights, *inputs, graph=graph))
                for row, index in enumerate(indices):
                    length = len(sentences[index].tokens)
                    found[index] = tags[row, :length], probabilities[row, :length]
        return [found[index] for index in range(len(sentences))]

    def files(self) -> dict[str, bytes]:
        state = nnx.to_flat_state(nnx.state(self.network))
        tensors = {".".join(map(str, path)): np.ascontiguousarray(parameter[...]) for path, parameter in state}
        config = {"model_type": MODEL_TYPE, "version": _VERSION, "jaxshift_version": __version__, "tags": self.tags}
        return {
            "config.json": json.dumps(config | {"sizes": vars(self.network.sizes)}, indent=2).encode(),
            "vocabulary.json": json.dumps(dataclasses.asdict(self.vocabulary)).encode(),
            "model.safetensors": safetensors.numpy.save(tensors),
            **training_record.card_files(self.types, self.training, pipeline=None),
        }

    @classmethod
    def load(cls, files: ModelFiles) -> Self:
        config, tensors = files.read_json("config.json"), read_tensors(files)
        if config.get("version") != _VERSION:
            raise InputError(
                f"{files.name}: has format version {config.get('version')}; this release reads 1. Upgrade jaxshift."
            )
        lists = files.read_json("vocabulary.json", required=True)
        try:
            sizes, tags, vocabulary = Sizes(**config["sizes"]), tuple(config["tags"]), Vocabulary(**lists)
            graph, shapes = nnx.split(nnx.eval_shape(lambda: MultiCellNetwork(sizes, rngs=nnx.Rngs(0))))
            filled = [
                (path, nnx.Param(jnp.asarray(tensors[".".join(map(str, path))].reshape(abstract.shape), jnp.float32)))
                for path, abstract in nnx.to_flat_state(shapes)
            ]
            if (len(tags), len(vocabulary.words) + 1) != (sizes.num_tags, sizes.num_words):
                raise ValueError("other sizes than the tags and vocabulary have")
        except (KeyError, TypeError, ValueError) as error:
            raise damaged(files.require("config.json"), f"it does not fit the files beside it: {error}") from error
        network, record = nnx.merge(graph, nnx.from_flat_state(filled)), training_record.TrainingRecord.read(files)
        return cls(name=files.name, tags=tags, network=network, vocabulary=vocabulary, training=record)
