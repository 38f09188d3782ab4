import itertools
import json
import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.stats
from hypothesis import given, settings
from hypothesis import strategies as st

from jaxshift import InputError
from jaxshift.hardware import H100, Hardware
from jaxshift.stats import mmd, mmd2, mmd_test, products
from tests import oracles

KEY = jax.random.key(0)


def samples(n, m, features=4, shift=0.5, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n, features)), rng.normal(size=(m, features)) + shift


# Float32 sums of kernel values near 0.4 are good to about 1e-7.
@pytest.mark.parametrize(("n", "m"), [(2, 2), (40, 25), (3, 300)])
def test_statistic_and_bandwidth_match_the_textbook(n, m):
    x, y = samples(n, m)
    result = mmd_test(KEY, x, y, num_resamples=9)
    np.testing.assert_allclose(result.bandwidth, oracles.median_squared_distance(x, y), rtol=1e-5)
    np.testing.assert_allclose(result.statistic, oracles.mmd2(x, y, float(result.bandwidth)), atol=1e-6)
    np.testing.assert_allclose(mmd2(x, y), result.statistic, atol=1e-6)


@pytest.mark.parametrize(("n", "m"), [(700, 601), (1500, 4)])
def test_tiles_and_imbalance_lose_no_precision(n, m):
    x, y = (side + 100 for side in samples(n, m, features=48, shift=0.05))
    result = mmd_test(KEY, x, y, num_resamples=9)
    np.testing.assert_allclose(result.bandwidth, oracles.median_squared_distance(x, y), rtol=0.03)  # a subsample's
    np.testing.assert_allclose(result.statistic, oracles.mmd2(x, y, float(result.bandwidth)), atol=1e-6)


@pytest.mark.parametrize(("outlier", "offset"), [(1e4, 0), (1e7, 0), (0, 1.7e9)])
@pytest.mark.parametrize("row", [0, 5])
def test_an_outlier_or_a_far_origin_loses_no_precision(outlier, offset, row):
    x, y = (side + offset for side in samples(40, 25))
    x[row, 0] += outlier
    np.testing.assert_allclose(mmd2(x, y), oracles.mmd2(x, y, oracles.median_squared_distance(x, y)), atol=1e-6)


@settings(max_examples=25)
@given(st.integers(0, 999), st.floats(1e-3, 1e3), st.floats(-20, 20))
def test_scale_place_and_order_change_nothing(seed, scale, offset):
    x, y = samples(40, 25, seed=seed)
    np.testing.assert_allclose(mmd2((y + offset) * scale, (x[::-1] + offset) * scale), mmd2(x, y), atol=1e-5)


@pytest.mark.parametrize("shift", [0.0, 1.5])
def test_pvalue_matches_exact_enumeration(shift):
    x, y = samples(4, 4, shift=shift)
    points = np.concatenate([x, y])
    exact = scipy.stats.permutation_test(
        (np.arange(4), np.arange(4, 8)), lambda s, t: oracles.mmd2(points[s], points[t], 5.0), alternative="greater"
    )
    found = mmd_test(KEY, x, y, num_resamples=19999, bandwidth=5.0).pvalue
    assert abs(found - exact.pvalue) < 4 * np.sqrt(exact.pvalue * (1 - exact.pvalue) / 20000) + 1e-4


def test_groups_move_whole_and_each_resample_has_its_own_sizes():
    x, y = samples(7, 9)
    names = ["a", "a", "b", "b", "b", "c", "c"], ["a"] * 4 + ["d"] * 5
    group, points = np.repeat(np.arange(5), [2, 3, 2, 4, 5]), np.concatenate([x, y])
    chosen = [np.isin(group, three) for three in itertools.combinations(range(5), 3)]
    exact = np.array([oracles.mmd2(points[inside], points[~inside], 5.0) for inside in chosen])
    for groups in (names, names[0] + names[1], group * 10**12):
        null = np.asarray(mmd_test(KEY, x, y, bandwidth=5.0, groups=groups).null_distribution)
        gaps = np.abs(null[:, None] - exact)
        assert gaps.min(axis=1).max() < 1e-6
        assert len(set(gaps.argmin(axis=1))) == 10


def test_clusters_raise_false_alarms_unless_they_are_named():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(16), 5)
    points = rng.normal(size=(300, 16, 3))[:, groups] + rng.normal(size=(300, 80, 3))

    def rate(groups):
        test = jax.jit(jax.vmap(lambda key, z: mmd_test(key, z[:40], z[40:], num_resamples=99, groups=groups).pvalue))
        return np.mean(test(jax.random.split(KEY, 300), points) <= 0.0501)

    assert rate(None) > 0.4
    assert 0.015 < rate(jnp.asarray(groups)) < 0.09  # three standard errors around 5%


def test_jit_with_traced_groups_and_bandwidth_changes_nothing():
    (x, y), groups = samples(40, 25), np.arange(65) // 5
    jitted = jax.jit(mmd_test, static_argnames="num_resamples")(
        KEY, x, y, num_resamples=99, groups=groups, bandwidth=3.0
    )
    eager = mmd_test(KEY, x, y, num_resamples=99, groups=groups, bandwidth=3.0)
    np.testing.assert_allclose(jitted.null_distribution, eager.null_distribution, atol=1e-6)
    assert json.loads(json.dumps(eager.to_dict()))["pvalue"] == jitted.pvalue


@pytest.mark.parametrize("bandwidth", [None, 3.0])
def test_gradient_matches_finite_differences(bandwidth):
    x, y = samples(6, 5)
    gradient = jax.grad(lambda x: mmd2(x, y, bandwidth=bandwidth))(jnp.asarray(x))

    def value(x):
        return oracles.mmd2(x, y, bandwidth or oracles.median_squared_distance(x, y))

    steps = 1e-6 * np.eye(x.size).reshape(-1, *x.shape)
    expected = [(value(x + step) - value(x - step)) / 2e-6 for step in steps]
    np.testing.assert_allclose(gradient.ravel(), expected, atol=1e-5)


def test_identical_points_are_no_shift_and_two_identical_clumps_are_one():
    clump = np.tile([0.1, 0.7, -3.3, 9.0], (65, 1))
    same = mmd_test(KEY, clump[:40], clump[40:], num_resamples=9)
    assert (same.statistic, same.pvalue) == (0, 1)
    assert np.isfinite(jax.grad(mmd2)(jnp.asarray(clump[:6]), clump[:5])).all()
    apart = mmd_test(KEY, clump[:40], clump[:4] + 1, num_resamples=99)
    assert (apart.statistic > 1, apart.pvalue) == (True, pytest.approx(0.01))


@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e20])
def test_nan_is_an_error_outside_jit_and_never_a_pvalue_inside(bad):
    x, y = samples(700, 601, features=48)
    y[600, 2] = bad
    with pytest.raises(InputError, match=r"y\[600, 2\] is"):
        mmd_test(KEY, x, y)
    result = jax.jit(lambda x, y: mmd_test(KEY, x, y, num_resamples=9))(x, y)
    assert np.isnan(result.statistic)
    assert np.isnan(result.pvalue)


@pytest.mark.parametrize(
    ("shapes", "options", "message"),
    [
        (((1, 3), (5, 3)), {}, "too few to tell"),
        (((5, 3), (5, 4)), {}, "has shape"),
        (((5, 3), (5, 3)), {"bandwidth": 0}, "bandwidth"),
        (((5, 3), (5, 3)), {"bandwidth": "median"}, "bandwidth"),
        (((5, 3), (5, 3)), {"num_resamples": 0}, "num_resamples"),
        (((5, 3), (5, 3)), {"groups": [1, 2, 3]}, "groups"),
    ],
)
def test_bad_arguments_are_named(shapes, options, message):
    with pytest.raises(InputError, match=message):
        mmd_test(KEY, *map(np.ones, shapes), **options)


def test_accelerators_get_full_precision_in_every_product(monkeypatch):
    # Products that are split for tensor cores have a test of their own.
    monkeypatch.setattr(mmd, "local_hardware", lambda: Hardware(platform="gpu", fast_bfloat16=False))
    x = jax.ShapeDtypeStruct((600, 8), jnp.bfloat16)
    module = jax.export.export(jax.jit(mmd_test), platforms=["cuda", "tpu"])(KEY, x, x).mlir_module()
    products = re.findall(r"stablehlo\.dot_general.*", module)
    assert products
    assert all("HIGHEST" in product and "bf16" not in product for product in products)


def test_memory_does_not_grow_with_the_square():
    x = jax.ShapeDtypeStruct((50_000, 384), jnp.float32)
    assert jax.jit(mmd_test).lower(KEY, x, x).compile().memory_analysis().temp_size_in_bytes < 2e9


def test_split_products_are_as_exact_as_float32():
    rng = np.random.default_rng(0)
    x, y = (rng.normal(1, 1, (2, 200, 384)) * 10.0 ** rng.uniform(-3, 3, (2, 200, 1))).astype(np.float32)
    exact = x.astype(float) @ y.astype(float).T
    members = rng.random((200, 40)) < 0.5  # Fewer subsets would not be split.
    # Rounding to bfloat16 would be off by 1e-4 or more, and leaving out the smallest parts by 1e-6.
    assert np.mean(np.abs(jax.jit(products.inner_products, static_argnums=2)(x, y, H100) / exact - 1)) < 3e-7
    values = np.abs(exact).astype(np.float32)
    for axis, sums in enumerate((values.astype(float).T @ members, values.astype(float) @ members)):
        assert np.mean(np.abs(products.subset_sums(values, members, axis, H100) / sums - 1)) < 1.5e-7


def test_a_gpus_mmd_and_its_gradient_are_a_cpus():
    x, y = np.random.default_rng(0).normal(3, 1, (2, 150, 16)).astype(np.float32)

    def run(hardware):
        def statistic(x):
            result = mmd.run_test(jax.random.key(0), x, y + 0.2, None, None, 50, hardware)
            return result.statistic, result.null_distribution

        return jax.value_and_grad(statistic, has_aux=True)(x)

    small_tiles = type("SmallTiles", (Hardware,), {"tile_size": 128})(platform="gpu", fast_bfloat16=True)
    ours, theirs = run(small_tiles), run(Hardware(platform="cpu", fast_bfloat16=False))
    # On an H100, the two sides' rounding added up to just over the resolution.
    atol = mmd.RESOLUTION * (1 if jax.default_backend() == "cpu" else 2)
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=atol), ours, theirs)
