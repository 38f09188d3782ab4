"""Opens a Hugging Face checkpoint as a tagger, or as the start of one."""

import dataclasses
import functools
import hashlib
import numbers
import re
from collections.abc import Mapping, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from flax import nnx

from jaxshift.corpus.tags import are_bare, parse_tag
from jaxshift.errors import InputError
from jaxshift.files import PathLike
from jaxshift.models import devices
from jaxshift.models.encoder import TokenClassifier, build_encoder, read_checkpoint
from jaxshift.models.families import UnsupportedModelError
from jaxshift.models.hub import ModelFiles, damaged, model_files
from jaxshift.models.multicell import MODEL_TYPE
from jaxshift.models.options import DECODINGS, RunOptions
from jaxshift.models.tagger import Tagger
from jaxshift.models.tokenizer import WordTokenizer
from jaxshift.models.training_record import TrainingRecord
from jaxshift.models.transformer_tagger import TransformerTagger

SHORTEST_WINDOW = 8
# Taggers learn from sentences, and lose entities far into a longer window; see docs/measurements.md.
DEFAULT_WINDOW = 128
_UNNAMED = re.compile(r"(LABEL_)?\d+")
# The prefixes of other schemes whose weights can initialise B- and I-, best first.
_EQUIVALENT_PREFIXES = {"B": "BSUI", "I": "IMELB", "O": "O"}


def _is_tagger(config: Mapping[str, Any], tensors: Mapping[str, np.ndarray]) -> bool:
    """Sentence classifiers have a layer of the same name."""
    classes = config.get("architectures") or ["ForTokenClassification"]
    return "classifier.weight" in tensors and any(str(name).endswith("ForTokenClassification") for name in classes)


class Pretrained:
    """A checkpoint's encoder, tokenizer and any tagging head.

    Attributes:
        name: The model, as it was given.
        config: The encoder's shape.
        tensors: All its weights, those of other heads too.
        tokenizer: Turns words into subwords.
        tags: The tags of its head; empty for a base encoder, or a head whose tags have no names.
        record: How jaxshift trained it, if it did.
    """

    def __init__(self, files: ModelFiles) -> None:
        self.name = files.name
        self.config, self.tensors = read_checkpoint(files)
        self.tokenizer = WordTokenizer(files, self.config)
        self._json = files.read_json("config.json")
        self._decoding = self._json.get("jaxshift_decoding", "argmax")
        if self._decoding not in DECODINGS:
            raise InputError(f"{self.name}: asks for the decoding {self._decoding!r}, unknown here. Upgrade jaxshift.")
        self.record = TrainingRecord.read(files)
        self.tags = self._read_tags(files) if _is_tagger(self._json, self.tensors) else ()

    def _read_tags(self, files: ModelFiles) -> tuple[str, ...]:
        names = self._json.get("id2label") or {}
        if not isinstance(names, dict) or all(_UNNAMED.fullmatch(str(name)) for name in names.values()):
            return ()
        num_tags, width = self.tensors["classifier.weight"].shape
        if names.keys() != set(map(str, range(num_tags))) or width != self.config.hidden_size:
            raise damaged(files.require("config.json"), f"id2label does not name the head's {num_tags} tags")
        # Some published taggers spell the outside tag with a zero.
        return tuple("O" if name == "0" else name for name in (str(names[str(index)]) for index in range(num_tags)))

    @functools.cached_property
    def _rows(self) -> dict[tuple[str, str | None], int]:
        bare = bool(are_bare(self.tags))
        return {parse_tag(tag, bare): index for index, tag in enumerate(self.tags)}

    @property
    def types(self) -> list[str]:
        return list(dict.fromkeys(name for _, name in self._rows if name))

    @functools.cached_property
    def sha256(self) -> str:
        """A digest of its vocabulary, tags and weights, which does not depend on where they are stored."""
        digest = hashlib.sha256(repr((sorted(self.tokenizer.backend.get_vocab().items()), self.tags)).encode())
        for name in sorted(self.tensors):
            digest.update(np.ascontiguousarray(self.tensors[name]).reshape(-1).view(np.uint8).data)
        return digest.hexdigest()

    def check_length(self, max_length: int | None) -> int:
        """Returns the window to tag with, by default `DEFAULT_WINDOW` if the model allows it."""
        if max_length is None:
            return min(DEFAULT_WINDOW, self.config.max_length)
        if not isinstance(max_length, numbers.Integral) or not SHORTEST_WINDOW <= max_length <= self.config.max_length:
            raise InputError(
                f"--max_length is {max_length!r}. {self.name} takes from {SHORTEST_WINDOW} to {self.config.max_length}."
            )
        return int(max_length)

    def with_head(self, tags: Sequence[str], rows: Sequence[int | None], *, dtype: str, seed: int) -> TransformerTagger:
        """Returns a tagger whose `tags` take these `rows` of the saved head, or new weights for None."""
        encoder = build_encoder(self.config, self.tensors, dtype=devices.compute_dtype(dtype), model=self.name)
        network = TokenClassifier(encoder, len(tags), rngs=nnx.Rngs(seed))
        # A tagger must have all of its head, but a base checkpoint need not.
        if network.transform is not None and (self.tags or network.transform.is_among(self.tensors)):
            network.transform.load_tensors(self.tensors, model=self.name)
        kernel, bias = np.array(network.head.kernel), np.zeros(len(tags), np.float32)
        for column, row in enumerate(rows):
            if row is not None:
                kernel[:, column] = self.tensors["classifier.weight"][row]
                bias[column] = self.tensors["classifier.bias"][row] if "classifier.bias" in self.tensors else 0
        network.head.kernel, network.head.bias = nnx.Param(jnp.asarray(kernel)), nnx.Param(jnp.asarray(bias))
        return TransformerTagger(
            name=self.name,
            tags=tuple(tags),
            network=network,
            tokenizer=self.tokenizer,
            max_length=self.check_length(None),
            config_json=self._json,
            decoding=self._decoding,
        )

    def tagger(self, *, dtype: str, max_length: int | None, decoding: str | None = None) -> TransformerTagger:
        """Returns the tagger as it was saved."""
        if not self.tags and _is_tagger(self._json, self.tensors):
            raise InputError(
                f'{self.name}: its tags have no names. Write them into config.json, as in "id2label": '
                '{"0": "O", "1": "B-PER", ...}.'
            )
        if not self.tags:
            raise InputError(
                f"{self.name}: is not a tagger, as it has no token-classification head. "
                "Give a tagger, or make one of this model with `jaxshift train`."
            )
        max_length = self.check_length(max_length)
        tagger = self.with_head(self.tags, range(len(self.tags)), dtype=dtype, seed=0)
        return dataclasses.replace(
            tagger, max_length=max_length, training=self.record, decoding=decoding or tagger.decoding
        )

    def with_new_head(self, tags: Sequence[str], *, dtype: str, seed: int) -> TransformerTagger:
        """Returns an untrained tagger with just these tags."""
        return self.with_head(tags, [None] * len(tags), dtype=dtype, seed=seed)

    def for_training(self, types: Mapping[str, str | None], *, dtype: str, seed: int) -> TransformerTagger:
        """Returns a tagger with IOB2 tags, whose head keeps what it has learnt of the types that stay.

        Args:
            types: For each type to learn, the type of this model that it continues, if any.
            dtype: The type for matrix products.
            seed: Draws the head's new rows.
        """
        meanings = {"O": ("O", None)} | {f"{p}-{name}": (p, old) for name, old in types.items() for p in "BI"}
        tags = self.tags if sorted(self.tags) == sorted(meanings) else tuple(meanings)
        rows = [
            next((self._rows[like, old] for like in _EQUIVALENT_PREFIXES[prefix] if (like, old) in self._rows), None)
            for prefix, old in map(meanings.__getitem__, tags)
        ]
        return self.with_head(tags, rows, dtype=dtype, seed=seed)


class _LastOpened:
    """Opens checkpoints to train from. Once enabled, it keeps the last in host memory, for a process of many runs."""

    def __init__(self) -> None:
        self.is_enabled = False
        self._kept: dict[tuple[str, str], Pretrained] = {}

    def open(self, files: ModelFiles) -> Pretrained:
        if not self.is_enabled:
            return Pretrained(files)
        key = files.name, files.revision
        if key not in self._kept:
            self._kept.clear()
            self._kept[key] = Pretrained(files)
        return self._kept[key]


last_opened = _LastOpened()


def load_tagger(model: PathLike, *, max_length: int | None, dtype: str, decoding: str | None = None) -> Tagger:
    """Returns the tagger in a folder or on the hub."""
    devices.compute_dtype(RunOptions(dtype=dtype, decoding=decoding).dtype)
    files = model_files(model)
    if files.read_json("config.json").get("model_type") == MODEL_TYPE:
        from jaxshift.models.multicell.tagger import MultiCellTagger

        if decoding == "argmax":
            raise InputError(f"{files.name}: is a Multi-cell LSTM, which its CRF decodes. Leave out --decoding.")
        return MultiCellTagger.load(files)
    try:
        with devices.explaining_out_of_memory("Use a smaller model, or free the device."):
            return Pretrained(files).tagger(dtype=dtype, max_length=max_length, decoding=decoding)
    except UnsupportedModelError as error:
        raise UnsupportedModelError(
            f"{error} To score it, tag the gold file's tokens in its own library, save them with a token and a tag on "
            "each line, and run `jaxshift evaluate --target=GOLD --predictions=TAGGED`."
        ) from error
