"""An option is declared once, and its flag, its function's signature, `--help` and the manual all agree with that."""

import inspect
import json
import re

import numpy as np
import pytest
from absl import flags

import jaxshift
from docs import flag_tables
from jaxshift import option
from jaxshift.api import arguments
from jaxshift.cli import commands, inputs
from jaxshift.cli.main import COMMANDS

FUNCTIONS = {name: getattr(commands, name).groups[:1] for name in COMMANDS if name != "demo"}
FUNCTIONS |= {"read": (arguments.Inspect, arguments.Reading), "load_tagger": (arguments.LoadTagger,)}
# In Python these are None, which lets an adaptation method choose.
LEFT_TO_METHODS = {"epochs", "batch_size", "learning_rate", "dropout", "patience"}


class Toy(option.Options):
    source: str = option.corpus("The text.", required=True)
    size: int = option.integer(3, "How many.", high=9)
    rate: float | None = option.number(None, "How fast.", positive=True)
    names: tuple[str, ...] | None = option.names("Which.")
    renamed: dict[str, str] | None = option.label_map()


def disagreements(function, *classes, may_be_none=()):
    parameters, options = inspect.signature(function).parameters, option.declared(*classes)
    found = parameters.keys() ^ options.keys()
    for name in parameters.keys() & options.keys():
        default = parameters[name].default
        if default is inspect.Parameter.empty:
            agrees = options[name].required
        else:
            agrees = default == (None if name in may_be_none else options[name].default)
        found |= set() if agrees else {name}
    return found


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_signature_has_its_dataclasses_options_with_their_defaults_and_help(name):
    function = getattr(jaxshift, name)
    left_to_methods = LEFT_TO_METHODS if name == "train" else set()
    assert disagreements(function, *FUNCTIONS[name], may_be_none=left_to_methods) == set()
    docstring = " ".join(function.__doc__.split())
    assert [
        key for key, own in option.declared(*FUNCTIONS[name]).items() if f"{key}: {own.help}" not in docstring
    ] == []


@pytest.mark.parametrize(
    ("function", "wrong"),
    [
        (lambda source, size=3, rate=None, names=None, renamed=None: 0, set()),
        (lambda source, size=3, rate=None, names=None: 0, {"renamed"}),
        (lambda source, size=3, rate=None, names=None, renamed=None, more=0: 0, {"more"}),
        (lambda source, size=4, rate=None, names=None, renamed=None: 0, {"size"}),
        (lambda source, size, rate=None, names=None, renamed=None: 0, {"size"}),
    ],
)
def test_a_disagreement_is_noticed(function, wrong):
    assert disagreements(function, Toy) == wrong


def test_the_manual_has_a_current_table_for_each_command():
    page = flag_tables.PAGE.read_text(encoding="utf-8")
    assert page == flag_tables.updated(page), "Run `python -m docs.flag_tables`."
    assert set(re.findall(r"<!-- flags: (\w+) -->", page)) == COMMANDS.keys()
    assert flag_tables.updated(page.replace("`999`", "`99`")) == page != page.replace("`999`", "`99`")


@pytest.mark.parametrize("name", COMMANDS)
def test_help_lists_every_flag_and_its_examples_parse(cli, name):
    assert f"\n  {name} " in cli("--help")[1]
    text = cli(name, "--help")[1]
    examples = re.findall(r"^jaxshift ([^#\n]*)", text, re.MULTILINE)
    assert examples
    assert "repeat this option" not in " ".join(text.split())  # absl adds this to the help of its repeatable flags.
    for example in examples:
        values = flags.FlagValues()
        getattr(commands, name).define_flags(values)
        assert values(example.split()) == [name]
        assert set(re.findall(r"^  --(?:no)?(\w+) ", text, re.MULTILINE)) == set(values)


def test_a_field_alone_gives_a_flag_that_is_parsed_checked_and_read():
    values = flags.FlagValues()
    inputs.define(values, Toy, arguments.Reading)
    values(["toy", "--source=demo:news", "--size=5", "--renamed=movie=O"])
    keywords = inputs.keywords(values, Toy)
    assert (len(keywords.pop("source")), keywords) == (113, {"size": 5, "renamed": {"movie": "O"}})
    values(["toy", "--source=missing.conll", "--size=10"])
    with pytest.raises(jaxshift.InputError, match=r"--size is 10\. Give a whole number from 1 to 9"):
        inputs.keywords(values, Toy)


def test_values_are_kept_in_plain_types():
    toy = Toy(size=np.int64(2), rate=np.float32(0.5), names="a, b,a")
    assert json.dumps([toy.size, toy.rate, toy.names]) == '[2, 0.5, ["a", "b"]]'


@pytest.mark.parametrize(
    "wrong", [{"size": None}, {"size": 2.0}, {"rate": 0}, {"rate": np.nan}, {"rate": np.inf}, {"names": [1]}], ids=str
)
def test_a_wrong_value_is_refused_by_name(wrong):
    with pytest.raises(jaxshift.InputError, match=f"{next(iter(wrong))} is "):
        Toy(**wrong)


def test_one_file_in_two_roles_can_be_read_in_two_ways(cli, tmp_path):
    path = tmp_path / "both.conll"
    path.write_text("Oslo B-LOC O\nwon O O\n\nMara B-PER B-PER\nleft O O\n")
    roles = [f"--{role}={path}" for role in ("target", "predictions", "source")]
    columns = "--tag_column=target=2", "--tag_column=predictions=3", "--tag_column=source=3"
    status, out, _ = cli("evaluate", *roles, *columns, "--json")
    assert (status, json.loads(out)["recall"]) == (0, 0.5)
