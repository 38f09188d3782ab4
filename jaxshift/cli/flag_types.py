"""Flags that several commands define or parse alike."""

import logging
import os
from collections.abc import Iterable

from absl import flags

from jaxshift.errors import InputError
from jaxshift.option_checks import DTYPES

TAGGER_HELP = "The tagger: a Hugging Face name, a folder, or a finished workdir."
_logger = logging.getLogger(__name__)


def define_label_map(values: flags.FlagValues) -> None:
    flags.DEFINE_list("label_map", [], "More type names to unify, as in facility=ORG,movie=O; O drops a type.", values)


def define_running(values: flags.FlagValues, default_length: str = "the model's limit") -> None:
    """Defines how a model is run."""
    meaning = f"The most subwords read at once, by default {default_length}. Longer sentences take several windows."
    flags.DEFINE_integer("max_length", None, meaning, flag_values=values)
    flags.DEFINE_enum("dtype", "auto", DTYPES, "For matrix products; auto is bfloat16 on accelerators.", values)


def pairs_of(flag: str, items: list[str]) -> dict[str, str]:
    """Parses a list of NAME=VALUE."""
    pairs = {}
    for item in filter(None, items):
        key, _, value = map(str.strip, item.partition("="))
        if not key or not value or key in pairs:
            raise InputError(f"--{flag} has {item!r}. Give each name once, as NAME=VALUE, with commas between.")
        pairs[key] = value
    return pairs


def listed(items: Iterable[str]) -> list[str]:
    """Returns the values of a flag that may be repeated, or hold commas, or both."""
    return [part for item in items for part in ([item] if os.path.exists(item) else item.split(",")) if part]


def warn_unused(values: flags.FlagValues, names: Iterable[str], reason: str) -> None:
    for name in names:
        if values[name].present:
            _logger.warning("--%s has no effect %s.", name, reason)
