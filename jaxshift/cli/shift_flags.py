"""The flags that `compare` and `matrix` share."""

import logging
from collections.abc import Iterable
from typing import Any

from absl import flags

from jaxshift.cli import output_flags, reading_flags
from jaxshift.cli.flag_types import define_label_map, pairs_of
from jaxshift.errors import InputError
from jaxshift.models import DEFAULT_ENCODER
from jaxshift.shift.options import SCHEMES, CompareOptions
from jaxshift.shift.results import Comparison

_SHIFT_FOUND = 3
_USED_ONLY_BY = {"encoder": "embeddings", "max_sentences": "embeddings", "label_map": "labels"}
_logger = logging.getLogger(__name__)


def define(values: flags.FlagValues) -> None:
    defaults = CompareOptions()
    flags.DEFINE_list("tests", ",".join(defaults.tests), "The tests to run.", values)
    flags.DEFINE_string("encoder", DEFAULT_ENCODER, "The sentence encoder: a Hugging Face name or a folder.", values)
    for name, meaning in {
        "max_sentences": "How many sentences of each side to embed.",
        "num_resamples": "How many resamples each p-value rests on.",
        "seed": "Fixes every random choice.",
    }.items():
        flags.DEFINE_integer(name, getattr(defaults, name), meaning, flag_values=values)
    flags.DEFINE_string("resampling", defaults.resampling, f"What to resample: {', '.join(SCHEMES)}.", values)
    flags.DEFINE_float("alpha", defaults.alpha, "The accepted rate of false alarms.", flag_values=values)
    flags.DEFINE_list(
        "min_distance", [], "The least distance that counts as a shift: 0.05, or words=0.1,embeddings=0.01.", values
    )
    flags.DEFINE_bool("dedup", False, "Drop each corpus's repeated sentences first.", values)
    define_label_map(values)
    flags.DEFINE_bool("fail_on_shift", False, f"Exit with status {_SHIFT_FOUND} if there is a shift.", values)
    output_flags.define(values)
    reading_flags.define(values)


def _min_distance(items: list[str]) -> float | dict[str, float]:
    is_one_number = len(items) == 1 and "=" not in items[0]
    texts = {"": items[0]} if is_one_number else pairs_of("min_distance", items)
    try:
        distances = {test: float(text) for test, text in texts.items()}
    except ValueError:
        raise InputError(f"--min_distance={','.join(items)} is not a number. Write 0.05, or words=0.1.") from None
    return distances[""] if is_one_number else distances


def keywords(values: flags.FlagValues) -> dict[str, Any]:
    """Returns the flags as keyword arguments of `compare`, having checked them before any file is read."""
    options = CompareOptions(
        tests=[test for test in values.tests if test],
        max_sentences=values.max_sentences,
        num_resamples=values.num_resamples,
        resampling=values.resampling,
        alpha=values.alpha,
        min_distance=_min_distance(values.min_distance),
        dedup=values.dedup,
        label_map=pairs_of("label_map", values.label_map),
        seed=values.seed,
    )
    for flag, test in _USED_ONLY_BY.items():
        if values[flag].present and test not in options.tests:
            _logger.warning("--%s has no effect without the %s test.", flag, test)
    for test in options.min_distance if isinstance(options.min_distance, dict) else ():
        if test not in options.tests:
            _logger.warning("--min_distance=%s=... has no effect without that test.", test)
    output_flags.check_report_dir(values)
    return vars(options) | {name: values[name].value for name in ("encoder", "redact", "cache", "cache_dir")}


def exit_status(pairs: Iterable[Comparison], values: flags.FlagValues) -> int:
    return _SHIFT_FOUND if values.fail_on_shift and any(pair.shifted for pair in pairs) else 0
