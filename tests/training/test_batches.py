import collections
import contextlib
import dataclasses
import functools

import jax
import numpy as np
import optax
import pytest
from flax import nnx
from hypothesis import given, settings
from hypothesis import strategies as st
from jax.sharding import AbstractMesh, NamedSharding, PartitionSpec

import jaxshift
import jaxshift.adaptation
from jaxshift.hardware import H100, Hardware
from jaxshift.models import Bert, BertConfig, masked_mean
from jaxshift.models.layers import Arithmetic
from jaxshift.training import shapes, step
from jaxshift.training.batches import Example, PackedBatches, encode
from jaxshift.training.mixture import Dataset
from jaxshift.training.objective import TaggerLoss, split_weights
from jaxshift.training.optimizer import Hyperparameters, _clipping, adamw, linear_schedule
from jaxshift.training.options import TrainOptions
from tests import runs


def bert_base(hardware):
    bert = nnx.eval_shape(lambda: Bert(BertConfig(vocab_size=10), rngs=nnx.Rngs(0)))
    bert.arithmetic = Arithmetic.of("bfloat16", hardware)
    return bert


CPU = Hardware(platform="cpu", fast_bfloat16=False)
BASE = bert_base(CPU)
LENGTHS = np.random.default_rng(0).lognormal(2.9, 0.55, 20_000).clip(3, 200).astype(int)


def numbered(lengths, encoder, options, **more):
    """Returns the batches of sentences with these lengths, in which every subword is its sentence's number."""
    examples = [[Example(np.full(length, index + 1), np.zeros(length, int))] for index, length in enumerate(lengths)]
    mixture = [Dataset(jaxshift.Corpus([jaxshift.Sentence(["a"])] * len(examples)))]
    return PackedBatches(mixture, lambda *_: examples, encoder, options, **more)


@settings(max_examples=40)
@given(
    st.lists(st.integers(3, 30) | st.integers(3, 600), min_size=1, max_size=60), st.integers(3, 20), st.integers(1, 3)
)
def test_each_epoch_holds_each_sentence_once_and_whole(lengths, batch_size, num_microbatches):
    packed = numbered(lengths, BASE, TrainOptions(batch_size=batch_size, epochs=2, num_microbatches=num_microbatches))
    per_epoch = packed.sampler.steps_per_epoch
    assert packed.sampler.num_steps == 2 * per_epoch == 2 * -(-len(lengths) // batch_size)
    for epoch in range(2):
        batches = [packed.batch(epoch * per_epoch + index) for index in range(per_epoch)]
        seen = collections.Counter(
            n for batch in batches for n in batch.arrays["ids"][batch.arrays["segments"] > 0].tolist()
        )
        assert seen == dict(enumerate(lengths, 1))
        assert all(len(set(batch.arrays["ids"].flat) - {0}) == batch_size for batch in batches[:-1])
        assert sum(batch.num_tokens for batch in batches) == sum(lengths)


def test_the_order_changes_with_epoch_and_seed_and_nothing_else():
    def batch(step, **options):
        return set(numbered([5] * 100, BASE, TrainOptions(batch_size=10, **options)).batch(step).arrays["ids"].flat) - {
            0
        }

    assert batch(3) == batch(3, num_microbatches=2, epochs=7)
    assert batch(13) != batch(3) != batch(3, seed=1)


@pytest.mark.parametrize("batch_size", [4, 32, 256])
def test_a_long_run_has_few_shapes_and_little_padding(batch_size):
    packed = numbered(LENGTHS, BASE, TrainOptions(batch_size=batch_size, seed=5), num_devices=1)
    batches = [packed.batch(step) for step in range(packed.sampler.steps_per_epoch)]
    assert len({batch.arrays["ids"].shape for batch in batches}) <= CPU.most_shapes + 1
    if batch_size >= 32:
        assert LENGTHS.sum() / sum(batch.arrays["ids"].size for batch in batches) > 0.88


@pytest.mark.parametrize(("hardware", "epochs"), [(CPU, 0.5), (H100, 1)])
def test_the_shapes_do_not_depend_on_seed_rate_or_length(hardware, epochs):
    first, *others = (
        numbered(LENGTHS, bert_base(hardware), TrainOptions(**options)).shapes.chosen
        for options in ({}, {"seed": 7, "epochs": epochs}, {"seed": 8, "epochs": 20, "learning_rate": 1e-3})
    )
    assert len(first) > 1
    assert others == [first, first]


@pytest.mark.parametrize(("hardware", "epochs"), [(CPU, 0.01), (H100, 0.2)])
def test_a_few_steps_compile_one_shape_that_longer_runs_have_too(hardware, epochs):
    trial, whole = (numbered(LENGTHS, bert_base(hardware), TrainOptions(epochs=n)).shapes.chosen for n in (epochs, 3))
    assert len(trial) == 1
    assert trial[0] in whole
    assert not trial[0].unroll


def test_one_long_sentence_does_not_widen_the_other_batches():
    packed = numbered([*LENGTHS.clip(max=60), 180], bert_base(H100), TrainOptions(batch_size=1024))
    widths = [packed.batch(step).arrays["ids"].shape[-1] for step in range(packed.sampler.steps_per_epoch)]
    assert sorted(widths)[-2:] == [64, 192]


def test_an_accelerator_unrolls_only_where_memory_allows():
    def unrolls(gib):
        bert = bert_base(dataclasses.replace(H100, memory_bytes=gib << 30))
        packed = numbered(LENGTHS, bert, TrainOptions(batch_size=1024), num_devices=1)
        return any(shape.unroll for shape in packed.shapes.chosen)

    assert unrolls(60)
    assert not unrolls(12)


@pytest.mark.parametrize(("lengths", "expected"), [([60] * 7, (8, 64)), ([100], (2, 128)), ([600] * 3, (4, 600))])
def test_a_batch_unlike_any_sample_still_fits(lengths, expected):
    settings = {"num_devices": 2, "num_microbatches": 1, "config": BASE.config, "dtype": "float32", "hardware": CPU}
    shape, rows = shapes.Shapes([[10] * 4], longest=60, num_steps=1, **settings).fit(lengths)
    assert (shape, sorted(rows)) == (shapes.Shape(*expected), [[index] for index in range(len(lengths))])


@contextlib.contextmanager
def compilations():
    """Lists the programs that are compiled or fetched from the cache on disk."""
    names = []

    def listen(event, seconds, fun_name="", **_):
        if event == "/jax/core/compile/backend_compile_duration":
            names.append(fun_name)

    jax.monitoring.register_event_duration_secs_listener(listen)
    try:
        yield names
    finally:
        jax.monitoring.unregister_event_duration_listener(listen)


@pytest.mark.parametrize("adapt", ["", "dann"])
def test_runs_of_another_rate_length_and_seed_share_their_step(tiny_encoder, adapt):
    def train(**options):
        target = {"target": runs.SOURCE, "adapt": adapt} if adapt else {}
        with compilations() as names:
            jaxshift.train(runs.SOURCE, model=tiny_encoder, **target, **runs.SETTINGS | options)
        return names

    step.make_step.cache_clear()
    assert train().count("jit(train_step)") == 1
    assert train(learning_rate=0.002, epochs=5, seed=3, warmup=0.2, weight_decay=0.1, max_gradient_norm=2) == []


def test_a_users_method_never_gets_an_earlier_runs_step(tiny_encoder):
    outside = {}

    class Constant(jaxshift.adaptation.Method):
        def loss(self, module, features):
            return features.mean(features.hidden[..., 0] * 0 + outside["value"], features.is_source), {}

    for outside["value"] in (1.0, 2.0):
        tagger = jaxshift.train(runs.SOURCE[:4], model=tiny_encoder, target=runs.SOURCE, adapt=Constant(), epochs=1)
        assert tagger.training.adaptation["constant"]["final_loss"] == outside["value"]


@given(st.integers(1, 500), st.floats(0, 0.99))
@settings(max_examples=15)
def test_the_schedule_is_optaxs(num_steps, warmup):
    num_warmup = min(round(warmup * num_steps), num_steps - 1)
    parts = [optax.linear_schedule(0, 0.01, max(num_warmup, 1)), optax.linear_schedule(0.01, 0, num_steps - num_warmup)]
    theirs = optax.join_schedules(parts, [num_warmup])(np.arange(500))[:num_steps]
    options = TrainOptions(learning_rate=0.01, warmup=warmup)
    ours = [linear_schedule(options, num_steps, step).learning_rate for step in range(num_steps)]
    np.testing.assert_allclose(ours, theirs, atol=1e-8)


@pytest.mark.parametrize("num_microbatches", [1, 2])
def test_the_step_lowers_for_accelerators(tiny_tagger, num_microbatches):
    mesh = AbstractMesh((64,), (step.AXIS,))
    network = jaxshift.load_tagger(tiny_tagger).network
    network.bert.arithmetic = Arithmetic.of("bfloat16", H100)
    graph, weights = split_weights(network)
    optimizer = adamw

    def like(shape, dtype, spec=step.ROWS):
        return jax.ShapeDtypeStruct(shape, dtype, sharding=NamedSharding(mesh, spec))

    state = jax.eval_shape(lambda: step.initial_state({"network": weights}, optimizer, np.zeros(2, np.uint32)))
    exported = jax.export.export(
        step.make_step(TaggerLoss(graph, dropout=0.1), optimizer, mesh=mesh), platforms=["cuda", "tpu"]
    )(
        jax.tree.map(lambda array: like(array.shape, array.dtype, PartitionSpec()), state),
        Hyperparameters(*[like((), np.float32, PartitionSpec())] * 4),
        dict.fromkeys(["ids", "segments", "labels"], like((num_microbatches, 128, 64), np.int32)),
        like((num_microbatches,), np.float32, PartitionSpec()),
        like((1, 64), np.float32),
    )
    assert exported.nr_devices == 64
    assert all(word in exported.mlir_module() for word in ("all_reduce", "xbf16>"))
    assert not any(array.dtype == "bfloat16" for array in exported.out_avals)


@pytest.mark.parametrize("scale", [0.0, 0.1, 30.0])
def test_clipping_is_optaxs(scale):
    gradient = {"a": np.float32(scale) * np.array([1, -2], np.float32), "b": np.float32(scale)}
    ours, theirs = (
        clip.update(gradient, clip.init(gradient), gradient)[0]
        for clip in (_clipping(2.0), optax.clip_by_global_norm(2.0))
    )
    jax.tree.map(functools.partial(np.testing.assert_allclose, rtol=1e-6), ours, theirs)


def test_every_word_of_a_long_sentence_is_labelled_once(tiny_tagger):
    tagger = jaxshift.load_tagger(tiny_tagger)
    tags = ["B-PER", "I-PER", "O", "B-LOC"] * 50
    corpus = jaxshift.Corpus.from_tags([["ab", "\u200b", "c", "def"] * 50], [tags])
    [windows] = encode(tagger, TrainOptions(max_length=20), corpus.sentences, Dataset(corpus))
    assert [tagger.tags[label] for window in windows for label in window.labels if label >= 0] == tags


def test_a_masked_mean_ignores_what_is_masked_even_nan():
    values, mask = np.array([[1.0, 10], [np.nan, np.inf], [3, 30]]), np.array([True, False, True])
    np.testing.assert_array_equal(masked_mean(values, mask), [2, 20])
    assert masked_mean(values[:, 0], np.zeros(3, bool)) == 0
