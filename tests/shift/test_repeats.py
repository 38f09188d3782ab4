"""Repeats are no shift, but a flood of one template, or another mix of stock sentences, is."""

import dataclasses
import itertools
import json
import os
import subprocess
import sys

import numpy as np
import pytest

import jaxshift
from jaxshift import Corpus, Sentence
from jaxshift.report.html import to_html
from jaxshift.shift.count_shift import paper_word_statistic
from jaxshift.shift.deduplication import deduplicate
from jaxshift.shift.features import CorpusFeatures, aligned
from tests import synthetic
from tests.conftest import ROOT

CASES = ROOT / "tests/shift/cases"
WORDS = {"tests": ["words"], "num_resamples": 199}
VOCABULARY = np.array(["".join(letters) for letters in itertools.product("abcdefghi", repeat=3)])


@pytest.fixture(autouse=True)
def _tiles_that_fit(monkeypatch):
    monkeypatch.setattr("jaxshift.shift.features._TILE", synthetic.VOCABULARY // 2)


def spelled(corpus):
    """Gives synthetic words no digits, which would make them all codes."""
    return [dataclasses.replace(row, tokens=[str(VOCABULARY[int(word[1:])]) for word in row.tokens]) for row in corpus]


def tickets(rng, size):
    return spelled(synthetic.independent(rng, size))


def filled(rng, template):
    return dataclasses.replace(
        template, tokens=(*template.tokens, str(rng.integers(10**5)), f"Mr{rng.choice(VOCABULARY)}")
    )


def permuted(rng, items):
    return [items[index] for index in rng.permutation(len(items))]


def shuffled(rng, rows):
    return Corpus(permuted(rng, rows))


def twice(rng, size):
    rows = tickets(rng, size)
    return shuffled(rng, rows + rows[::10])


def templates(rng, size):
    copies = [filled(rng, template) for template in tickets(rng, size // 60) for _ in range(15)]
    return shuffled(rng, tickets(rng, size) + copies)


def documents_again(rng, size):
    documents = Corpus(spelled(synthetic.clustered(rng, size // 4, sentences=(2, 7)))).documents()
    return Corpus(
        [
            dataclasses.replace(filled(rng, row), document=str(number))
            for number, document in enumerate(permuted(rng, documents + documents[::5] * 3))
            for row in document
        ]
    )


STOCK = tickets(np.random.default_rng(99), 200)


def stock(rng, size, weights=synthetic.ZIPF[:200]):
    """Half of the sentences are drawn from one stock, some of them common and most of them rare."""
    drawn = rng.choice(len(weights), size // 2, p=weights / weights.sum())
    return shuffled(rng, tickets(rng, size // 2) + [filled(rng, STOCK[index]) for index in drawn])


@pytest.mark.parametrize(
    ("case", "copies", "near_copies"), [("once", 0, 0), ("twice", 50, 50), ("near_copies", 0, 114)]
)
def test_repeats_are_counted_and_are_no_shift(cli, tmp_path, case, copies, near_copies):
    sides = f"--source={CASES}/{case}_a.csv.gz", f"--target={CASES}/{case}_b.csv.gz", "--tests=words"
    result = json.loads(cli("compare", *sides, "--json")[1])
    assert (result["shifted"], result["tests"]["words"]["distance"] < 0.02) == (False, True)
    size, found = result["corpora"]["target"]["num_sentences"], result["drivers"]["repeats"]["target"]
    assert (size * found["copies"], size * found["near_copies"]) == pytest.approx((copies, near_copies))
    assert (found["num_counted"], found["flood"]) == (size - near_copies, 0)
    assert ("copies and near-copies" in cli("compare", *sides)[1]) == bool(near_copies)
    status, out, _ = cli("monitor", *sides, f"--state={tmp_path}")
    assert (status, "of them repeats" in out) == (0, bool(near_copies))


@pytest.mark.parametrize("generator", [twice, templates, documents_again, stock])
@pytest.mark.parametrize(
    ("sizes", "num_runs"),
    [((240, 240), 12), *(pytest.param(sizes, 60, marks=pytest.mark.published) for sizes in [(300, 300), (1500, 150)])],
)
def test_false_alarms_and_distances_under_repeats(generator, sizes, num_runs):
    rng = np.random.default_rng(0)
    pairs = ([generator(rng, size) for size in sizes] for _ in range(num_runs))
    tests = [jaxshift.compare(*pair, seed=seed, **WORDS).tests["words"] for seed, pair in enumerate(pairs)]
    pvalues = np.array([test.pvalue for test in tests])
    # Three standard errors, of a rate of 5% and of the mean of uniform p-values.
    assert np.mean(pvalues <= 0.05) <= 0.05 + 3 * np.sqrt(0.05 * 0.95 / num_runs)
    # Stock sentences make the test a little conservative: over 210 runs, the mean p-value is 0.55.
    expected = 0.55 if generator is stock else 0.5
    assert pvalues.mean() == pytest.approx(expected, abs=3 * np.sqrt(1 / 12 / num_runs))
    assert np.mean([test.distance for test in tests]) < 0.02


def test_repeats_on_one_side_change_no_test_but_the_papers(tiny_encoder):
    rng = np.random.default_rng(0)
    source, rows = Corpus(tickets(rng, 200)), tickets(rng, 100)
    targets = Corpus(rows), Corpus(rows + rows[::4] * 3)
    plain, repeated = (jaxshift.compare(source, target, encoder=tiny_encoder) for target in targets)
    for name, test in repeated.tests.items():
        assert dataclasses.replace(test, paper_statistic=plain.tests[name].paper_statistic) == plain.tests[name]
        assert test.paper_statistic != plain.tests[name].paper_statistic
    counts = aligned(*(features(side).words for side in (source, targets[1])))
    assert repeated.tests["words"].paper_statistic == paper_word_statistic(*(side.totals for side in counts))
    assert repeated.corpora["target"].num_sentences == 175


def features(corpus):
    return CorpusFeatures(corpus, encoder=None, max_sentences=2, seed=0)


@pytest.mark.parametrize("share", [0.15, 0.5, 1])
@pytest.mark.parametrize("in_one_run", [False, True])
def test_a_flood_of_one_template_is_reported(tmp_path, share, in_one_run):
    rng = np.random.default_rng(0)
    source, [template], size = twice(rng, 400), tickets(rng, 1), round(200 * share)
    rows = tickets(rng, 200 - size) + [filled(rng, template) for _ in range(size)]
    target = Corpus(rows) if in_one_run else shuffled(rng, rows)
    result = jaxshift.compare(source, target, **WORDS)
    assert (result.shifted, result.drivers.repeats["target"].flood) == (True, share)
    assert "The target is flooded" in result.warnings[0]
    text = " ".join(template.tokens)
    assert (text in to_html(result), text in to_html(result.redacted())) == (True, False)
    assert jaxshift.monitor(source, target, tmp_path, tests=["words"]).alarm


def test_a_flood_of_a_long_template_is_measured_with_all_its_sentences():
    rng = np.random.default_rng(0)
    template = tickets(rng, 5)
    documents = [tickets(rng, 5) for _ in range(140)] + [[filled(rng, row) for row in template] for _ in range(20)]
    rows = [dataclasses.replace(row, document=str(number)) for number, own in enumerate(documents) for row in own]
    result = jaxshift.compare(Corpus(rows[:400]), Corpus(rows[400:]), **WORDS)
    assert (result.shifted, result.drivers.repeats["target"].flood) == (True, 0.25)


@pytest.mark.parametrize("length", [10, 20, 40])
def test_a_short_template_among_long_documents_is_no_flood(length):
    rng = np.random.default_rng(length)
    [template] = tickets(rng, 1)
    documents = [tickets(rng, length) for _ in range(800 // length)] + [[filled(rng, template)] for _ in range(20)]
    rows = [dataclasses.replace(row, document=str(number)) for number, own in enumerate(documents) for row in own]
    repeats = jaxshift.compare(Corpus(rows[:400]), Corpus(rows[400:]), **WORDS).drivers.repeats["target"]
    assert (repeats.flood, repeats.num_counted) == (0, 401)


def test_two_sets_of_templates_differ():
    rng = np.random.default_rng(0)
    sides = ([filled(rng, row) for row in tickets(rng, 15) for _ in range(20)] for _ in range(2))
    assert jaxshift.compare(*(shuffled(rng, side) for side in sides), **WORDS).shifted


def test_another_mix_of_the_same_stock_sentences_is_a_shift():
    rng, weights = np.random.default_rng(0), np.arange(1.0, 9)
    assert jaxshift.compare(stock(rng, 400, weights), stock(rng, 400, weights[::-1]), **WORDS).shifted


def test_a_shift_shows_through_repeats():
    rng = np.random.default_rng(0)
    tilted = spelled(synthetic.independent(rng, 200, words=synthetic.ZIPF * np.tile([1, 2], 300)))
    assert jaxshift.compare(templates(rng, 300), shuffled(rng, tilted + tilted[:5] * 10), **WORDS).shifted


def test_the_sentences_that_count_of_a_repeated_document_stay_together():
    rng = np.random.default_rng(0)
    sides = documents_again(rng, 200), documents_again(rng, 200)
    for side, found in zip(sides, deduplicate(*map(features, sides), seed=0), strict=True):
        kept = found.features.corpus.documents()
        assert (len(kept), all(document in side.documents() for document in kept)) == (50, True)


def test_many_copies_of_few_sentences_cannot_show_likeness():
    rng = np.random.default_rng(0)
    result = jaxshift.compare(Corpus(tickets(rng, 300)), Corpus(tickets(rng, 8) * 8), **WORDS)
    assert result.verdict == "Cannot tell: one side has only 8 distinct sentences."


def test_a_side_of_one_sentence_again_and_again_is_still_tested():
    result = jaxshift.compare(Corpus([Sentence(("a", "b"))] * 5), Corpus([Sentence(("c", "d"))] * 5), **WORDS)
    assert (result.shifted, result.tests["words"].num_target) == (None, 5)


@pytest.mark.published
def test_the_result_does_not_depend_on_pythons_hash_seed():
    sides = f"--source={CASES}/straight_a.csv.gz", f"--target={CASES}/curly_b.csv.gz"
    command = sys.executable, "-m", "jaxshift", "compare", *sides, "--tests=words", "--json"
    first, second = (subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": seed}) for seed in "12")
    assert first == second
