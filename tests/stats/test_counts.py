import collections

import jax
import numpy as np
import pytest
import scipy.spatial.distance
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

from jaxshift import InputError
from jaxshift.stats import chi2, chi2_test, jensen_shannon, resampling
from jaxshift.stats.jackknife import margin_of_error
from jaxshift.stats.resampling import kth_smallest, pvalue, random_rotations, random_subsets

KEY = jax.random.key(0)
COUNTS = st.lists(st.integers(0, 5) | st.integers(0, 10**6), min_size=5, max_size=5).filter(any)


def scipy_chi2(x, y):
    table = np.array([x, y])
    return scipy.stats.chi2_contingency(table[:, table.any(axis=0)], correction=False).statistic


@given(COUNTS, COUNTS)
def test_chi2_and_jensen_shannon_match_scipy(x, y):
    np.testing.assert_allclose(chi2(x, y), scipy_chi2(x, y), rtol=1e-3, atol=1e-3)  # float32, on counts up to 1e6
    expected = np.nan_to_num(scipy.spatial.distance.jensenshannon(x, y, base=2)) ** 2
    np.testing.assert_allclose(jensen_shannon(x, y), expected, atol=1e-6)


def test_chi2_test_matches_exact_enumeration():
    rows = np.random.default_rng(0).poisson(3, (9, 4)) + 1
    exact = scipy.stats.permutation_test(
        (np.arange(5), np.arange(5, 9)), lambda s, t: scipy_chi2(rows[s].sum(0), rows[t].sum(0)), alternative="greater"
    )
    result = chi2_test(KEY, rows[:5], rows[5:], num_resamples=9999)
    np.testing.assert_allclose(result.statistic, exact.statistic, rtol=1e-5)
    np.testing.assert_allclose(result.pvalue, exact.pvalue, atol=0.02)  # four standard errors at p = 0.5
    doubled = chi2_test(KEY, *np.split(np.repeat(rows, 2, axis=0), [10]), num_resamples=9999, groups=np.arange(18) // 2)
    np.testing.assert_allclose(doubled.pvalue, exact.pvalue, atol=0.02)


@pytest.mark.parametrize("bad", [[1, -1], [1, np.nan], [0, 0], [1, 2, 3]])
@pytest.mark.parametrize("function", [chi2, jensen_shannon])
def test_bad_counts_are_refused(function, bad):
    with pytest.raises(InputError):
        function([1, 2], bad)


def test_counts_beyond_32_bits():
    x, y = np.array([2**32 + 5, 10]), np.array([5, 10])
    assert jensen_shannon(x, y) == pytest.approx(scipy.spatial.distance.jensenshannon(x, y, base=2) ** 2, abs=1e-6)
    assert chi2(x, y) == pytest.approx(scipy_chi2(x, y), rel=1e-3)


@pytest.mark.parametrize("value", [np.nan, -1])
def test_impossible_counts_give_nan_inside_jit(value):
    good, bad = np.ones((3, 2)), np.array([[1, value], [1, 1], [1, 1]])
    assert np.isnan(jax.jit(chi2_test)(KEY, good, bad).pvalue)
    assert np.isnan(jax.jit(chi2)(good[0], bad[0]))
    assert np.isnan(jax.jit(jensen_shannon)(good[0], bad[0]))


@given(st.lists(st.integers(0, 2**32 - 1) | st.integers(0, 3), min_size=8, max_size=8), st.integers(1, 8))
def test_kth_smallest_agrees_with_sorting(values, k):
    assert int(jax.jit(kth_smallest)(np.array(values, np.uint32), k)) == sorted(values)[k - 1]


@given(
    st.sets(st.integers(0, 2**32 - 1) | st.integers(0, 9) | st.integers(2**32 - 9, 2**32 - 1), min_size=8, max_size=8)
)
def test_the_cutoff_keeps_exactly_k_even_of_bits_that_are_bunched(values):
    bits = np.array(list(values), np.uint32)
    kept = [int((bits <= jax.jit(resampling._cutoff)(bits, 8, k)).sum()) for k in range(1, 9)]
    assert kept == list(range(1, 9))


def test_every_subset_of_the_eligible_is_equally_likely():
    eligible = np.array([1, 1, 0, 1, 1, 1, 1, 0, 1, 1], bool)
    drawn = np.asarray(random_subsets(KEY, eligible, 3, num_resamples=56_000))
    assert (drawn.sum(axis=1) == 3).all()
    assert not drawn[:, ~eligible].any()
    counts = collections.Counter(map(bytes, drawn))
    assert len(counts) == 56
    assert scipy.stats.chisquare(list(counts.values())).pvalue > 0.001


def test_long_subsets_have_no_pattern_between_neighbours():
    drawn = np.asarray(random_subsets(KEY, np.ones(2000, bool), 1000, num_resamples=2000))
    in_first_half = drawn[:, :1000].sum(axis=1)
    assert in_first_half.var() == pytest.approx(scipy.stats.hypergeom(2000, 1000, 1000).var(), rel=0.1)
    assert np.mean(drawn[:, 1:] == drawn[:, :-1]) == pytest.approx(0.5, abs=0.001)


def test_rotations_slide_the_window_round_the_ring_and_skip_padding():
    drawn = random_rotations(KEY, np.array([1, 1, 0, 0, 0, 0], bool), 4, num_resamples=99)
    assert {"".join(map(str, row)) for row in np.asarray(drawn, int)} == {"110000", "011000", "001100", "100100"}


def test_pvalue_counts_itself_and_ties_but_not_undefined_resamples():
    assert pvalue(np.array([2.0, 1.0, 1.999999, 3.0, np.nan]), 0.0) == 0.75


def test_the_margin_of_a_difference_of_means_is_welchs():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=7), 3 * rng.normal(size=12)
    without_x, without_y = ((side.sum() - side) / (len(side) - 1) for side in (x, y))
    low, high = scipy.stats.ttest_ind(x, y, equal_var=False).confidence_interval(0.95)
    assert margin_of_error(without_x - y.mean(), x.mean() - without_y, level=0.95) == pytest.approx((high - low) / 2)
    assert margin_of_error(without_x, np.array([1.0, np.nan]), level=0.95) == np.inf
