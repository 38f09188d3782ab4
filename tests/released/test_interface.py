"""Every released name, argument, attribute and flag is still there. More may be added."""

import dataclasses
import re
import shlex

import pytest

from tests.conftest import ROOT
from tests.released import binaries, interface, pinned

FLAGS = pinned("flags")
SHELL = [line for lines in pinned("examples")["shell"].values() for line in lines]


def test_names_and_arguments(stored):
    assert interface.broken_names(pinned("names"), interface.names()) == []


def test_the_attributes_of_results(stored):
    # The toy's likely misses are no longer shown. They are of one class with its doubtful entities.
    old, new = (f"estimate.quotes['{kind}'][0]" for kind in ("missed", "doubtful"))
    released = {name.replace(old, new) for name in pinned("result_attributes")}
    assert released - set(interface.result_attributes()) == set()


@pytest.fixture(scope="module")
def parsed():
    """What each program, and each documented command line, gives when it is stopped after parsing its flags."""
    lines = [*FLAGS, *SHELL]
    arguments = [shlex.split(line.removeprefix("python -m ")) for line in lines]
    return dict(zip(lines, binaries.describe(ROOT, arguments), strict=True))


@pytest.mark.parametrize("program", FLAGS)
def test_flags(program, parsed):
    assert binaries.broken_flags(FLAGS[program], parsed[program]["flags"]) == [], parsed[program]["error"]


def test_the_documented_command_lines_parse(parsed):
    assert {line: parsed[line]["error"] for line in SHELL if parsed[line]["error"]} == {}


def test_make_targets_and_launch_files():
    files = pinned("files")
    assert set(files["make"]) <= set(re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE))
    assert set(files["launch"]) <= {path.name for path in (ROOT / "launch").iterdir()}


@pytest.mark.parametrize(
    ("later", "is_broken"),
    [
        (lambda a, b=1, *, c=2, d=3: 0, False),
        (lambda a=0, b=1, c=2, d=3: 0, False),
        (lambda a, b=1: 0, True),
        (lambda a, d=0, b=1, *, c=2: 0, True),
        (lambda a, *, b=1, c=2: 0, True),
        (lambda a, /, b=1, *, c=2: 0, True),
        (lambda x, b=1, *, c=2: 0, True),
        (lambda a, b=1, *, c=3: 0, True),
        (lambda a, b, *, c=2: 0, True),
        (lambda a, b=1, *, c=2, d: 0, True),
    ],
)
def test_only_added_arguments_pass(later, is_broken):
    old, new = ({"f": interface.arguments(function)} for function in (lambda a, b=1, *, c=2: 0, later))
    assert bool(interface.broken_names(old, new)) == is_broken


@pytest.mark.parametrize(
    ("fields", "namespace", "is_broken"),
    [
        (["size"], {"run": lambda self: 0, "stop": lambda self: 0}, False),
        (["size", ("name", str, "")], {"run": lambda self: 0}, False),
        (["size", "name"], {"run": lambda self: 0}, True),
        ([], {"run": lambda self: 0}, True),
        (["size"], {}, True),
        (["size"], {"run": property(lambda self: 0)}, True),
    ],
)
def test_only_added_members_pass(fields, namespace, is_broken):
    old = dataclasses.make_dataclass("Old", ["size"], namespace={"run": lambda self: 0})
    new = dataclasses.make_dataclass("New", fields, namespace=namespace)
    assert bool(interface.broken_names(interface.members(old), interface.members(new))) == is_broken


TO = {"type": "string enum", "default": "a", "choices": ["a", "b"]}


@pytest.mark.parametrize(
    ("later", "is_broken"),
    [
        ({"to": TO | {"choices": ["a", "b", "c"]}, "seed": {"type": "int", "default": 0}}, False),
        ({}, True),
        ({"to": TO | {"choices": ["a"]}}, True),
        ({"to": TO | {"default": "b"}}, True),
        ({"to": TO | {"type": "int"}}, True),
        ({"to": TO | {"required": True}}, True),
        ({"to": TO, "seed": {"type": "int", "default": None, "required": True}}, True),
    ],
)
def test_only_added_flags_pass(later, is_broken):
    assert bool(binaries.broken_flags({"to": TO}, later)) == is_broken
