import json

import numpy as np
import pytest

import jaxshift
from jaxshift import InputError
from tests import synthetic


def corpus(seed, **options):
    return synthetic.independent(np.random.default_rng(seed), 120, **options)


SOURCES = {"far": corpus(1, prefix="x"), "narrow": corpus(2, types=(1, 0, 0)), "apt": corpus(3)}
TEXT = synthetic.without(corpus(4), "spans")


def test_near_text_with_the_wanted_types_comes_first():
    result = jaxshift.rank(SOURCES, TEXT, types=["T0", "T1", "T2"], tests=["words"])
    by_name = {own.name: own for own in result.ranking}
    assert (result.best, by_name["narrow"].coverage) == ("apt", pytest.approx(120 / 140 / 3))
    assert (
        by_name["far"].distances["words"]
        == jaxshift.compare(SOURCES["far"], TEXT, tests=["words"]).tests["words"].distance
    )


@pytest.mark.parametrize(
    "given", [{"target": TEXT, "types": ["t0"]}, {"target": corpus(4, types=(1, 0, 0))}], ids=range(2)
)
def test_the_types_come_from_the_flag_or_the_targets_labels(given):
    result = jaxshift.rank(SOURCES, tests=["words"], **given)
    assert (result.best, result.types) == ("narrow", {"T0": 1})


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"corpora": [TEXT, TEXT]}, "has no labels"),
        ({"corpora": [TEXT]}, "at least two"),
        ({"types": ["T9"]}, "none of the corpora"),
        ({"target": TEXT[:1]}, "only one sentence"),
    ],
    ids=range(4),
)
def test_bad_input_is_explained(changes, message):
    with pytest.raises(InputError, match=message):
        jaxshift.rank(**{"corpora": SOURCES, "target": TEXT, "tests": ["words"]} | changes)


def test_the_command_prints_and_reports(cli, tiny_encoder, tmp_path):
    command = "rank", "--corpora=demo:posts,demo:wire", "--target=demo:news", f"--encoder={tiny_encoder}"
    assert cli(*command, f"--report_dir={tmp_path}")[1].startswith("Train on demo:wire.")
    assert "demo:posts" in (tmp_path / "report.html").read_text()
    assert json.loads(cli(*command, "--json")[1])["ranking"][0]["distances"].keys() == {"words", "embeddings"}
