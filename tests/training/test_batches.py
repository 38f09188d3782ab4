import collections
import functools

import jax
import numpy as np
import optax
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jax.sharding import AbstractMesh, NamedSharding, PartitionSpec

import jaxshift
from jaxshift.models import BertConfig, masked_mean
from jaxshift.training import shapes, step
from jaxshift.training.examples import Stretch, make_examples
from jaxshift.training.feed import PackedFeed
from jaxshift.training.objective import split_weights, tagger_loss
from jaxshift.training.optimizer import _clipping, adamw
from jaxshift.training.options import TrainOptions
from tests import runs, synthetic

BASE = BertConfig(vocab_size=10)


def numbered(lengths):
    return [(Stretch(np.full(length, index + 1), np.zeros(length, int)),) for index, length in enumerate(lengths)]


@settings(max_examples=40)
@given(
    st.lists(st.integers(3, 30) | st.integers(3, 600), min_size=1, max_size=60), st.integers(3, 20), st.integers(1, 3)
)
def test_each_epoch_holds_each_sentence_once_and_whole(lengths, batch_size, num_microbatches):
    feed = PackedFeed(
        numbered(lengths), BASE, TrainOptions(batch_size=batch_size, epochs=2, num_microbatches=num_microbatches)
    )
    per_epoch = feed.epochs.steps_per_epoch
    assert feed.epochs.num_steps == 2 * per_epoch == 2 * -(-len(lengths) // batch_size)
    for epoch in range(2):
        batches = [feed.batch(epoch * per_epoch + index) for index in range(per_epoch)]
        seen = collections.Counter(
            n for batch in batches for n in batch.arrays["ids"][batch.arrays["segments"] > 0].tolist()
        )
        assert seen == dict(enumerate(lengths, 1))
        assert all(len(set(batch.arrays["ids"].flat) - {0}) == batch_size for batch in batches[:-1])
        assert sum(batch.num_tokens for batch in batches) == sum(lengths)


def test_the_order_changes_with_epoch_and_seed_and_nothing_else():
    def batch(step, **options):
        return set(
            PackedFeed(numbered([5] * 100), BASE, TrainOptions(batch_size=10, **options)).batch(step).arrays["ids"].flat
        ) - {0}

    assert batch(3) == batch(3, num_microbatches=2, epochs=7)
    assert batch(13) != batch(3) != batch(3, seed=1)


@pytest.mark.parametrize("batch_size", [4, 32, 256])
def test_a_long_run_has_few_shapes_and_little_padding(batch_size):
    lengths = np.random.default_rng(0).lognormal(2.9, 0.55, 20_000).clip(3, 200).astype(int)
    feed = PackedFeed(numbered(lengths), BASE, TrainOptions(batch_size=batch_size))
    batches = [feed.batch(step) for step in range(feed.epochs.steps_per_epoch)]
    assert len({batch.arrays["ids"].shape for batch in batches}) <= shapes.MOST_SHAPES + 1
    if jax.default_backend() == "cpu" and batch_size >= 32:
        assert lengths.sum() / sum(batch.arrays["ids"].size for batch in batches) > 0.88


def test_a_batch_unlike_any_sample_still_fits():
    planned = shapes.Shapes([[10] * 4], longest=60, row_multiple=2, hidden_size=8, slots_per_compilation=0)
    shape, rows = planned.fit([60] * 7)
    assert (shape, sorted(rows)) == ((8, 64), [[index] for index in range(7)])


def test_a_run_compiles_its_step_once_for_each_shape(tiny_encoder, monkeypatch):
    monkeypatch.setattr("jaxshift.models.devices.flops_per_compilation", lambda: 0)
    monkeypatch.setattr(shapes, "MOST_SHAPES", 2)
    names = []

    def listen(event, seconds, fun_name="", **_):
        if event == "/jax/core/compile/backend_compile_duration":
            names.append(fun_name)

    jax.monitoring.register_event_duration_secs_listener(listen)
    try:
        jaxshift.train(synthetic.spelled(300), model=tiny_encoder, **runs.SETTINGS)
    finally:
        jax.monitoring.unregister_event_duration_listener(listen)
    assert names.count("jit(train_step)") == 2
    assert len(names) < 40  # Fewer than the 57 steps, so nothing else compiles at each.


@pytest.mark.parametrize("num_microbatches", [1, 2])
def test_the_step_lowers_for_accelerators(tiny_tagger, num_microbatches):
    mesh = AbstractMesh((64,), (step.AXIS,))
    graph, weights = split_weights(jaxshift.load_tagger(tiny_tagger, dtype="bfloat16").network)
    optimizer = adamw(TrainOptions(), 100)

    def like(shape, dtype, spec=step.ROWS):
        return jax.ShapeDtypeStruct(shape, dtype, sharding=NamedSharding(mesh, spec))

    state = jax.eval_shape(lambda: step.initial_state({"network": weights}, optimizer, np.zeros(2, np.uint32)))
    exported = jax.export.export(
        step.make_step(tagger_loss(graph, dropout=0.1), optimizer, num_steps=100, mesh=mesh), platforms=["cuda", "tpu"]
    )(
        jax.tree.map(lambda array: like(array.shape, array.dtype, PartitionSpec()), state),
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
    [example] = make_examples(
        jaxshift.Corpus.from_tags([["ab", "\u200b", "c", "def"] * 50], [tags]).sentences, tagger, max_length=20
    )
    assert [tagger.tags[label] for stretch in example for label in stretch.labels if label >= 0] == tags


def test_a_masked_mean_ignores_what_is_masked_even_nan():
    values, mask = np.array([[1.0, 10], [np.nan, np.inf], [3, 30]]), np.array([True, False, True])
    np.testing.assert_array_equal(masked_mean(values, mask), [2, 20])
    assert masked_mean(values[:, 0], np.zeros(3, bool)) == 0
