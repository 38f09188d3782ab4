"""Typography is reported, and left out of every figure but the paper's."""

import dataclasses
import json

import numpy as np
import pytest

import jaxshift
from jaxshift import Corpus, Sentence
from jaxshift.corpus import segmentation
from jaxshift.models import SentenceEncoder
from jaxshift.shift import typography
from tests import oracles
from tests.conftest import ROOT

CASES = ROOT / "tests/shift/cases"
PLAIN = [
    "It's late, and they don't know.",
    'She said "fine" and left (at last)...',
    "An e-mail from 2010-2012 - or so - was filed.",
    "The office & the staff can't cooperate.",
]
STYLES = {
    "curly apostrophes": {"'": "’"},
    "curly apostrophes, as letters": {"'": "ʼ"},
    "accents for apostrophes": {"'": "´"},
    "curly quotes": {' "': " “", '" ': "” "},
    "guillemets": {' "': " «", '" ': "» "},
    "Treebank quotes": {' "': " ``", '" ': "'' "},
    "typographic dashes": {" - ": "—", "0-2": "0–2", "e-m": "e‑m"},
    "double hyphens": {" - ": " -- "},
    "ellipsis characters": {"...": "…"},
    "HTML entities": {"&": "&amp;"},
    "invisible characters": {"coop": "co\u00adop", "late": "late\u200b"},
    "ligatures": {"fi": "ﬁ"},
    "full-width characters": {"(": "（", "2010": "２０１０"},
}


def texts(seed, style):
    rng = np.random.default_rng(seed)
    found = [f"{' '.join(rng.choice(list('abcdefgh'), 6))} {rng.choice(PLAIN)}" for _ in range(60)]
    for plain, variant in style.items():
        found = [text.replace(plain, variant) for text in found]
    return Corpus([segmentation.sentence(text, "en") for text in found])


def calibrated(result):
    return [dataclasses.replace(test, paper_statistic=None) for test in result.tests.values()]


def test_curly_quotes_are_named_and_are_no_shift(cli):
    def compare(target, *flags):
        sides = f"--source={CASES}/straight_a.csv.gz", f"--target={CASES}/{target}.csv.gz"
        return cli("compare", *sides, "--tests=words", *flags)[1]

    straight, curly = (json.loads(compare(target, "--json")) for target in ("straight_b", "curly_b"))
    assert (straight["shifted"], curly["shifted"], straight["drivers"]["typography"]) == (False, False, [])
    assert [variant["name"] for variant in curly["drivers"]["typography"]] == ["curly apostrophes", "curly quotes"]
    assert curly["tests"]["words"].pop("paper_statistic") > 10 * straight["tests"]["words"].pop("paper_statistic")
    assert curly["tests"] == straight["tests"]
    assert "curly apostrophes" in compare("curly_b", "--redact")


@pytest.mark.parametrize("name", STYLES)
def test_a_variant_is_named_and_changes_no_calibrated_figure(name):
    source = texts(0, {})
    plain, styled = (jaxshift.compare(source, texts(1, style), tests=["words"]) for style in ({}, STYLES[name]))
    assert calibrated(styled) == calibrated(plain)
    [variant] = styled.drivers.typography
    assert (variant.name, variant.source, variant.target > 0.1) == (name.split(",")[0], 0, True)
    assert styled.drivers.unseen_words == plain.drivers.unseen_words


def test_a_variant_that_both_sides_use_is_no_difference():
    sides = (texts(seed, STYLES["curly quotes"]) for seed in (0, 1))
    assert jaxshift.compare(*sides, tests=["words"]).drivers.typography == ()


def test_embeddings_are_of_folded_text_but_the_papers_are_not(tiny_encoder, tmp_path):
    sides, encoder = (texts(0, {}), texts(1, STYLES["Treebank quotes"])), SentenceEncoder(tiny_encoder)
    options = {"tests": ["embeddings"], "encoder": encoder}
    plain, styled = (jaxshift.compare(sides[0], target, **options) for target in (texts(1, {}), sides[1]))
    assert styled.tests["embeddings"].statistic == pytest.approx(plain.tests["embeddings"].statistic, abs=1e-6)
    x, y = (encoder.encode(" ".join(row.tokens) for row in side).astype(float) for side in sides)
    expected = oracles.mmd2(x, y, np.sqrt(oracles.median_squared_distance(x, y)))
    assert styled.tests["embeddings"].paper_statistic == pytest.approx(expected, abs=1e-6)
    monitored = jaxshift.monitor(*sides[::-1], tmp_path, **options)
    assert (monitored.alarm, any("Treebank quotes" in warning for warning in monitored.warnings)) == (False, True)


@pytest.mark.parametrize(
    ("tokens", "folded"),
    [
        (["-LRB-", "``", "a", "''", "-RRB-"], ["(", '"', "a", '"', ")"]),
        (["a", "\u200b", "b"], ["a", "b"]),
        (["\u200b"], ["\u200b"]),
        (["Case", "é", "می\u200cروم", "👩\u200d💻"], ["Case", "é", "می\u200cروم", "👩\u200d💻"]),
    ],
)
def test_folding_tokens_that_have_no_text(tokens, folded):
    assert list(typography.folded_tokens(Sentence(tokens))) == folded
