"""Score a tagger, or any tool's predictions, by exact span and type.

jaxshift evaluate --model=run/model --target=test.conll --source=train.conll
jaxshift evaluate --predictions=tagged.conll --target=test.conll
"""

from typing import Any

from absl import flags

from jaxshift import api
from jaxshift.cli import flag_types, output_flags, reading_flags
from jaxshift.scoring.options import ScoreOptions


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("target", None, f"The gold labels: {reading_flags.CORPUS_HELP}", values, required=True)
    flags.DEFINE_string("model", None, flag_types.TAGGER_HELP, values)
    flags.DEFINE_string(
        "predictions", None, "In place of a model: the target's tokens as any tool tagged them.", values
    )
    flags.DEFINE_string("predictions_column", None, "Their column of tags, if not --tag_column.", values)
    flags.DEFINE_string("source", None, "The tagger's training text, for recall on seen and unseen names.", values)
    flags.DEFINE_list("types", [], "The entity types to score; by default all that either side has.", values)
    flag_types.define_label_map(values)
    flags.DEFINE_bool("strict", False, "Count no predicted entity with ill-formed tags, such as I- after O.", values)
    flags.DEFINE_integer("num_resamples", ScoreOptions.num_resamples, "For the intervals.", flag_values=values)
    flags.DEFINE_integer("seed", 0, "Fixes the resamples.", flag_values=values)
    flag_types.define_running(values)
    output_flags.define_printing(values)
    output_flags.define_cache(values)
    reading_flags.define(values)


def run(values: flags.FlagValues) -> int:
    given: dict[str, Any] = {name: values[name].value for name in ("types", "strict", "num_resamples", "seed")}
    options = ScoreOptions(**given, label_map=flag_types.pairs_of("label_map", values.label_map))
    target, predictions = reading_flags.read(values.target, values, "target"), None
    if values.predictions is not None:
        flag_types.warn_unused(values, ("max_length", "dtype"), "without --model")
        named = values.predictions_column
        column: dict[str, Any] = {"tag_column": int(named) if named.isdecimal() else named} if named else {}
        predictions = api.read(
            values.predictions, **reading_flags.keywords(values.predictions, values, "predictions") | column
        )
    elif values.model is not None:
        flag_types.warn_unused(values, ["predictions_column"], "without --predictions")
        output_flags.keep_compiled_programs(values)
    result = api.evaluate(
        values.model,
        target,
        predictions=predictions,
        source=reading_flags.read_if_given(values.source, values),
        redact=values.redact,
        max_length=values.max_length,
        dtype=values.dtype,
        **vars(options),
    )
    output_flags.print_result(result, values)
    output_flags.print_warnings(result.warnings)
    return 0
