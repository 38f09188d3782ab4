"""Each command still gives every JSON key that the release gave, and the same seeded results."""

import pytest

from tests.released import IN_CI_ONLY, pinned, results

COMMANDS, METHODS = pinned("commands"), pinned("methods")
# The release's defaults of these ruined taggers. The options that the manual gives for them still give its results.
AS_RELEASED = {
    "dann": "--adapt_options=dann.width=8,dann.learning_rate=0,dann.bounded=false",
    "cmd": "--adapt_options=cmd.weight=1,cmd.standardize=false,cmd.reweight=false",
}
FIRST_SUBWORDS = "--subword_weight=0"


def as_released(old, new):
    """Undoes two corrections of an estimate: repeated names no longer narrow it, and unlikely misses are not shown."""
    (old_low, old_high), (low, high) = old["interval"], new["interval"]
    assert (low <= old_low + 1e-4, high >= old_high - 1e-4) == (True, True)
    new["interval"] = old["interval"]
    for key in ("by_type", "groups"):
        for name in old.get(key, ()):
            as_released(old[key][name], new[key][name])
    if "quotes" in old:
        assert {own["name"] for own in new["quotes"]["missed"]} <= {own["name"] for own in old["quotes"]["missed"]}
        new["quotes"]["missed"] = old["quotes"]["missed"]


@pytest.mark.parametrize("name", results.COMMANDS)
def test_a_command(name, cli, stored):
    old, new = COMMANDS[name], results.outcome(cli, f"{results.COMMANDS[name]} {FIRST_SUBWORDS * (name == 'train')}")
    if name in ("estimate", "compare-model"):
        as_released(*(side["json"].get("estimate", side["json"]) for side in (old, new)))
    if name == "fetch":  # The catalog may grow.
        released = {corpus["name"] for corpus in old["json"]["corpora"]}
        new["json"]["corpora"] = [corpus for corpus in new["json"]["corpora"] if corpus["name"] in released]
    assert list(results.differences(old, new)) == []


@pytest.mark.parametrize("name", [pytest.param(name, marks=IN_CI_ONLY) for name in results.METHODS])
def test_an_adaptation_method(name, cli, stored):
    command = f"{results.METHODS[name]} {AS_RELEASED.get(name, '')} {FIRST_SUBWORDS}"
    assert list(results.differences(METHODS[name], results.outcome(cli, command))) == []


@pytest.mark.parametrize("command", [pytest.param(results.DEMO, marks=IN_CI_ONLY)])
def test_the_demos_keys(command, cli, stored):
    # It trains with dropout, so only the keys are pinned, and of those not the ones that depend on what it learnt.
    old, new = COMMANDS["demo"], results.outcome(cli, command)
    assert list(results.differences(old, new, values=False)) == []


OLD = {"f1": 0.5, "count": 3, "shifted": True, "interval": [0.1, 0.2], "verdict": "Shifted.", "name": "a"}


@pytest.mark.parametrize("change", [{"more": 1}, {"f1": 0.50001}, {"verdict": "Other words."}])
def test_additions_rounding_and_wording_pass(change):
    assert not list(results.differences(OLD, OLD | change))


@pytest.mark.parametrize(
    "later",
    [
        *({key: OLD[key] for key in OLD if key != lost} for lost in OLD),
        *(OLD | change for change in [{"f1": 0.502}, {"f1": None}, {"count": 4}, {"shifted": 1}, {"shifted": False}]),
        *(OLD | change for change in [{"interval": [0.1]}, {"interval": [0.1, 0.3]}, {"verdict": []}, {"name": "b"}]),
    ],
)
def test_removals_and_changes_fail(later):
    assert list(results.differences(OLD, later))
