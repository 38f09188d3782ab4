"""Embeds sentences with our BERT, in packed rows spread over all local devices."""

import functools
from collections.abc import Callable, Sequence

import jax
import numpy as np
import tokenizers
from flax import nnx
from jax.sharding import NamedSharding, PartitionSpec
from jaxtyping import Array, Float, Int

from jaxshift.errors import InputError
from jaxshift.models import devices
from jaxshift.models.encoder_settings import EncoderSettings
from jaxshift.models.hub import ModelFiles
from jaxshift.models.packing import PackedBatch, pack
from jaxshift.models.pooling import pool
from jaxshift.models.subwords import load_tokenizer
from jaxshift.models.weights import load_bert


@functools.partial(jax.jit, static_argnames=("graph", "settings", "mesh"))
def embed_rows(
    weights: nnx.State,
    ids: Int[Array, "batch seq"],
    segments: Int[Array, "batch seq"],
    *,
    graph: nnx.GraphDef,
    settings: EncoderSettings,
    mesh: jax.sharding.Mesh,
) -> Float[Array, "batch slots features"]:
    """Returns a vector for each slot of each row; every device takes an equal share of the rows."""
    rows = PartitionSpec("data")

    @functools.partial(jax.shard_map, mesh=mesh, in_specs=(PartitionSpec(), rows, rows), out_specs=rows)
    def on_device(weights: nnx.State, ids: Array, segments: Array) -> Array:
        hidden = nnx.merge(graph, weights)(ids, segments)
        return pool(hidden, segments, modes=settings.pooling, normalize=settings.normalize)[..., : settings.num_kept]

    return on_device(weights, ids, segments)


class FlaxBackend:
    """A loaded model, ready to embed."""

    def __init__(self, files: ModelFiles, settings: EncoderSettings) -> None:
        bert = load_bert(files, dtype=devices.compute_dtype())
        self._settings = settings
        self._mesh = devices.local_mesh()
        self._graph, weights = nnx.split(bert)
        self._weights = jax.device_put(weights, NamedSharding(self._mesh, PartitionSpec()))
        self._tokenizer = load_tokenizer(files)
        self._tokenizer.enable_truncation(settings.max_length)
        if settings.lowercase:
            steps = [tokenizers.normalizers.Lowercase(), self._tokenizer.normalizer]
            self._tokenizer.normalizer = tokenizers.normalizers.Sequence([step for step in steps if step is not None])
        self._vocab_size, self._name = bert.config.vocab_size, files.name

    def embed(self, texts: Sequence[str], advance: Callable[[int], None]) -> Float[np.ndarray, "sentences features"]:
        """Returns the texts' vectors, and calls `advance` with the characters done after each batch."""
        encodings = self._tokenizer.encode_batch_fast([self._settings.prompt + text for text in texts])
        sequences = [encoding.ids for encoding in encodings]
        if max(max(ids, default=0) for ids in sequences) >= self._vocab_size:
            raise InputError(f"{self._name}: its tokenizer has more subwords than its weights. Save a matching pair.")
        places, vectors = [], []

        def collect(batch: PackedBatch, result: Array) -> None:
            places.append(batch.sentences[batch.sentences >= 0])
            vectors.append(np.asarray(result)[batch.sentences >= 0])
            advance(sum(len(texts[index]) for index in places[-1]))

        running: list[tuple[PackedBatch, Array]] = []
        for batch in pack(sequences, subwords_per_device=devices.subwords_per_device(), num_devices=self._mesh.size):
            static = {"graph": self._graph, "settings": self._settings, "mesh": self._mesh}
            running.append((batch, embed_rows(self._weights, batch.ids, batch.segments, **static)))
            # Staying one batch behind lets the host pack while the devices compute.
            if len(running) > 1:
                collect(*running.pop(0))
        collect(*running.pop())
        return np.concatenate(vectors)[np.argsort(np.concatenate(places))]
