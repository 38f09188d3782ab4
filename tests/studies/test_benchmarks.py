import sys

import pytest

from experiments.benchmarks import table
from experiments.benchmarks.race import Contestant, Outcome, race


def python(program):
    return Contestant("plain:command", {"arguments": [sys.executable, "-c", program]})


def replies(*seconds):
    fixed = {"amount": 10, "output": None, "peak_gb": 1.0, "device_peak_gb": None, "version": "x 1"}
    return [fixed | {"seconds": own, "elapsed": own} for own in seconds]


def test_contestants_take_turns_and_each_has_its_own_peak_memory(tmp_path):
    def contestant(name, megabytes):
        return python(f"held = b'x' * {megabytes} * 10**6; open({str(tmp_path / 'log')!r}, 'a').write('{name}<turn> ')")

    figures = race({"a": contestant("a", 1), "b": contestant("b", 300)}, num_rounds=2).figures()
    assert (tmp_path / "log").read_text().split() == ["a0", "b0", "a1", "b1", "a2", "b2"]
    assert figures["a"]["peak_gb"] < 0.2 < 0.3 <= figures["b"]["peak_gb"]


def test_a_contestant_that_fails_ends_the_race_by_name():
    with pytest.raises(SystemExit, match="worker of broken failed"):
        race({"fine": python(""), "broken": python("raise SystemExit(3)")}, num_rounds=1)


def test_ratios_are_taken_within_rounds_and_without_the_first_turn():
    # The machine slows down, which a ratio of medians would hold against whoever it hit.
    outcome = Outcome({"ours": replies(50, 1, 4, 4), "theirs": replies(7, 3, 4, 12)}, first_apart=True)
    figures = outcome.figures(unit="words")
    assert figures["theirs"]["times_as_fast"] == {"median": 3, "lowest": 1, "highest": 3}
    row = "| job | ours | 2.5 words/s (2.5 to 10) | 50 s | 1.0 GB |  |"
    assert row in table.to_markdown({"job": figures}).splitlines()
