"""The programs that H100s would run, lowered from shapes alone: BERT-base on CoNLL-2003, and the MMD test."""

import collections
import functools
import pathlib
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax.experimental import topologies
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from experiments.h100 import hlo
from jaxshift.adaptation.added_losses import TaggingWith
from jaxshift.adaptation.dann import DANN
from jaxshift.corpus.corpus import Corpus
from jaxshift.corpus.sentence import Sentence
from jaxshift.hardware import H100
from jaxshift.models import Bert, BertConfig, TokenClassifier
from jaxshift.models.layers import Arithmetic, for_inference
from jaxshift.models.running import run_rows
from jaxshift.models.transformer_tagger import likeliest_tags
from jaxshift.stats import mmd
from jaxshift.training import step
from jaxshift.training.batches import Example, PackedBatches
from jaxshift.training.mixture import Dataset
from jaxshift.training.objective import TaggerLoss, Tagging, split_weights
from jaxshift.training.optimizer import Hyperparameters
from jaxshift.training.options import TrainOptions

# How many of CoNLL-2003's training sentences have 3, 4, ... subwords under bert-base-cased; then the longest.
_LENGTH_COUNTS = """
51 159 211 358 330 412 375 684 905 882 691 657 614 470 402 376 307 321 256 250 267 277 250 251 247 242 235 247 232 213
220 208 187 194 167 172 155 157 143 139 108 103 107 80 96 71 76 50 58 62 37 47 22 37 29 25 14 15 10 7 12 8 3 9 7 1 2 2
1 6 4 4 2 1 2 2
"""
_LONGEST = (80, 83, 84, 87, 89, 92, 173)


def _mesh(num_devices: int) -> Mesh:
    card = pathlib.Path(__file__).with_name("h100_sxm.txtpb").read_text()
    topology = topologies.get_topology_desc(platform="cuda", target_config=card, topology="1x1x8")
    return Mesh(np.array(topology.devices[:num_devices]), (step.AXIS,))


def _abstract(tree: Any, mesh: Mesh, spec: PartitionSpec | None = None) -> Any:
    sharding = NamedSharding(mesh, spec or PartitionSpec())
    return jax.tree.map(lambda array: jax.ShapeDtypeStruct(array.shape, array.dtype, sharding=sharding), tree)


def _bert_base() -> TokenClassifier:
    network = TokenClassifier(Bert(BertConfig(vocab_size=28996), rngs=nnx.Rngs(0)), 9, rngs=nnx.Rngs(0))
    network.bert.arithmetic = Arithmetic.of("bfloat16", H100)
    return network


def _encode(sentences: Sequence[Sentence], dataset: Dataset) -> list[list[Example]]:
    """Takes each word for one subword."""
    lengths = (len(sentence.tokens) for sentence in sentences)
    return [[Example(np.ones(length, np.int32), np.zeros(length, np.int32))] for length in lengths]


def training_step(*, batch_size: int, num_devices: int = 1, dann: bool = False) -> jax.stages.Lowered:
    """Returns the step for the shape that most of a long run's batches have."""
    counts = list(map(int, _LENGTH_COUNTS.split()))
    lengths = [*np.repeat(np.arange(3, 3 + len(counts)), counts), *_LONGEST]
    corpus = Corpus([Sentence(("word",) * length) for length in lengths])
    mixture = [Dataset(corpus), Dataset(corpus, domain="target", supervised=False)] if dann else [Dataset(corpus)]
    network, options = nnx.eval_shape(_bert_base), TrainOptions(batch_size=batch_size, epochs=30)
    packed = PackedBatches(mixture, _encode, network.encoder, options, num_devices=num_devices)
    batches = collections.defaultdict(list)
    for batch in map(packed.batch, range(packed.sampler.steps_per_epoch)):
        batches[batch.arrays["ids"].shape].append(batch)
    batch = max(batches.values(), key=len)[0]

    graph, weights = split_weights(network)
    objective = TaggingWith((DANN(),)) if dann else Tagging()
    added_weights, added_loss, optimizer = objective.added(network.encoder.config.hidden_size, options.seed)
    start = functools.partial(step.initial_state, optimizer=optimizer, key=jnp.zeros(2, jnp.uint32))
    state = jax.eval_shape(start, {"network": weights, "added": added_weights})
    mesh = _mesh(num_devices)
    jitted = step.make_step(TaggerLoss(graph, options.dropout, added_loss), optimizer, mesh=mesh, unroll=batch.unroll)
    return jitted.lower(
        *_abstract((state, jax.tree.map(np.float32, Hyperparameters())), mesh),
        _abstract(batch.arrays, mesh, step.ROWS),
        _abstract(batch.shares, mesh),
        _abstract(np.zeros((1, num_devices), np.float32), mesh, step.ROWS),
    )


def tagging(*, num_devices: int) -> jax.stages.Lowered:
    mesh = _mesh(num_devices)
    graph, weights = nnx.split(nnx.eval_shape(lambda: for_inference(_bert_base())))
    rows = np.zeros((num_devices * H100.subwords_per_batch // 64, 64), np.int32)
    ids = _abstract(rows, mesh, PartitionSpec(step.AXIS))
    return run_rows.lower(_abstract(weights, mesh), ids, ids, graph=graph, finish=likeliest_tags, mesh=mesh)


def mmd_test() -> jax.stages.Lowered:
    key, points = _abstract((jax.random.key(0), jax.ShapeDtypeStruct((100_000, 384), jnp.float32)), _mesh(1))
    return mmd.run_test.lower(key, points, points, None, None, 999, H100)


PROGRAMS: dict[str, Callable[[], jax.stages.Lowered]] = {
    "training, batch 32": functools.partial(training_step, batch_size=32),
    "training, batch 1,024": functools.partial(training_step, batch_size=1024),
    "training, batch 1,024 on 8 devices": functools.partial(training_step, batch_size=1024, num_devices=8),
    "DANN, batch 32": functools.partial(training_step, batch_size=32, dann=True),
    "DANN, batch 1,024 on 8 devices": functools.partial(training_step, batch_size=1024, num_devices=8, dann=True),
    "tagging": functools.partial(tagging, num_devices=1),
    "tagging on 8 devices": functools.partial(tagging, num_devices=8),
    "MMD test": mmd_test,
}


def estimate(name: str) -> dict[str, float]:
    """Compiles a program, and returns its figures for one device. The time leaves out the collectives' own."""
    # Triton's products are chosen by trying them on a device; cuBLAS's need none.
    compiled = PROGRAMS[name]().compile(compiler_options={"xla_gpu_enable_triton_gemm": False})
    kernels, memory = hlo.kernels(compiled.as_text() or ""), compiled.memory_analysis()
    assert memory
    collectives = [kernel for kernel in kernels if kernel.is_collective]
    held = memory.argument_size_in_bytes + memory.output_size_in_bytes - memory.alias_size_in_bytes
    flops = sum(kernel.count * kernel.flops for kernel in kernels)
    bfloat16_flops = sum(kernel.count * kernel.flops for kernel in kernels if kernel.precision == "bf16")
    return {
        "num_kernels": sum(kernel.count for kernel in kernels),
        "gigabytes_moved": round(sum(kernel.count * kernel.num_bytes for kernel in kernels) / 1e9, 1),
        "gigabytes_of_memory": round((held + memory.temp_size_in_bytes) / 1e9, 1),
        "num_collectives": sum(kernel.count for kernel in collectives),
        # Each is counted as read and as written.
        "gigabytes_exchanged": round(sum(kernel.count * kernel.num_bytes for kernel in collectives) / 2e9, 2),
        "bfloat16_share": round(bfloat16_flops / flops, 3),
        "milliseconds": round(1e3 * sum(kernel.count * kernel.seconds for kernel in kernels), 1),
    }
