"""Compare two small corpora, train a tagger, estimate its F1, adapt it, and check. It takes about two minutes.

The corpora are bundled, invented and model-labelled.

jaxshift demo --report_dir=report
"""

import dataclasses
import types
from typing import Any

from absl import flags

from jaxshift import api
from jaxshift.cli import allocator, output_flags
from jaxshift.errors import ModelUnavailableError
from jaxshift.models import DEFAULT_ENCODER
from jaxshift.models.tagger import Tagger
from jaxshift.report.sheets import demo
from jaxshift.report.sheets.sheet import Sheet
from jaxshift.shift.results import Comparison

_TRAINING, _SOURCE, _TARGET = "demo:wire", "demo:news", "demo:posts"
_TYPES = ("PER", "LOC", "ORG")
_SETTINGS: dict[str, Any] = {"epochs": 12, "batch_size": 12, "learning_rate": 3e-4, "types": _TYPES}
# At so high a learning rate, the default strength lets the encoder swing past the discriminator.
_METHOD, _OPTIONS = "dann", {"dann.strength": 0.01}


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("model", DEFAULT_ENCODER, "The small encoder, which both embeds and is trained.", values)
    flags.DEFINE_integer("seed", 0, "Fixes every random choice.", flag_values=values)
    output_flags.define(values)


def _without_a_model(keywords: dict[str, Any]) -> Comparison:
    result = api.compare(_SOURCE, _TARGET, tests=("words", "labels"), **keywords)
    reason = "the model could not be downloaded. Run again with a network for the whole demo."
    asked = dataclasses.replace(result.options, tests=(*result.options.tests, "embeddings"))
    return dataclasses.replace(result, options=asked, skipped=result.skipped | {"embeddings": reason})


def _tell(values: flags.FlagValues, step: Sheet, result: object = None) -> None:
    if not values.json:
        from jaxshift.report import terminal

        terminal.sheets.show_sheet(step)
        if result is not None:
            terminal.show(result)
            print()


def _trained(values: flags.FlagValues, **adapting: Any) -> Tagger:
    tagger = api.train(_TRAINING, model=values.model, seed=values.seed, **_SETTINGS, **adapting)
    tagger.name = "adapted" if adapting else "plain"
    return tagger


def run(values: flags.FlagValues) -> int:
    output_flags.check_report_dir(values)
    allocator.keep_freed_memory()
    output_flags.keep_compiled_programs(values)
    keywords: dict[str, Any] = {name: values[name].value for name in ("seed", "redact", "cache", "cache_dir")}
    keywords["encoder"] = values.model
    try:
        shift = api.compare(_SOURCE, _TARGET, **keywords)
    except ModelUnavailableError:
        output_flags.show(_without_a_model(keywords), values)
        return 0
    _tell(values, demo.step(1, "Compare.", f"jaxshift compare --source={_SOURCE} --target={_TARGET}"), shift)
    _tell(values, demo.step(2, "Train a small tagger on other news.", f"jaxshift train --source={_TRAINING} ..."))
    plain = _trained(values)
    whole: Any = api.compare(_SOURCE, _TARGET, model=plain, types=_TYPES, **keywords)
    command = f"jaxshift estimate --model=plain --source={_SOURCE} --target={_TARGET}"
    _tell(values, demo.step(3, "Estimate its F1 on the posts, without their labels.", command), whole.estimate)
    command = f"jaxshift train --source={_TRAINING} --target={_TARGET} --adapt={_METHOD} ..."
    _tell(values, demo.step(4, "Adapt it to their text.", command))
    taggers = plain, _trained(values, target=_TARGET, adapt=_METHOD, adapt_options=_OPTIONS)
    scores = {tagger.name: api.evaluate(tagger, _TARGET, types=_TYPES, redact=values.redact) for tagger in taggers}
    _tell(values, demo.check(5, whole.estimate, scores))
    if values.json:
        story = whole.to_dict() | {"evaluations": {name: own.to_dict() for name, own in scores.items()}}
        output_flags.print_result(types.SimpleNamespace(to_dict=lambda: story), values)
    output_flags.print_warnings(whole.warnings)
    output_flags.write_report(whole, values)
    return 0
