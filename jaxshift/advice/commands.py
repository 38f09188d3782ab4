"""Spells out a command for the user to run next."""

import shlex
from collections.abc import Mapping


def flag(name: str, value: object) -> str:
    if isinstance(value, Mapping):
        value = [f"{key}={item}" for key, item in value.items()]
    return f"--{name}={shlex.quote(','.join(value) if isinstance(value, list | tuple) else str(value))}"


def command_line(command: str, **given: object) -> str:
    """Returns a line that a shell reads back as it is meant. Empty flags are left out."""
    return " ".join(["jaxshift", command, *(flag(name, value) for name, value in given.items() if value)])
