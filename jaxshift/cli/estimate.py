"""Estimate a tagger's F1 on text that has no labels.

jaxshift estimate --model=run --source=dev.conll --target=tickets.csv --min_f1=0.8 --by=channel
jaxshift estimate --predictions=tickets.jsonl --source=dev.conll --source_predictions=dev.jsonl
"""

from absl import flags

from jaxshift import api
from jaxshift.advice.options import SampleOptions
from jaxshift.cli import advice_flags, flag_types, output_flags, reading_flags


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("model", None, flag_types.TAGGER_HELP, values)
    about = "Labelled text like the tagger's training data, but which it has not seen"
    flags.DEFINE_string("source", None, f"{about}: {reading_flags.CORPUS_HELP}", values, required=True)
    flags.DEFINE_string("target", None, "The new text, of any size.", values)
    flags.DEFINE_string(
        "predictions", None, "In place of both: the new text as any tool tagged it, with scores.", values
    )
    flags.DEFINE_string("source_predictions", None, "With those: the source as the same tool tagged it.", values)
    flags.DEFINE_list("types", [], advice_flags.TYPES_HELP, values)
    flags.DEFINE_integer(
        "max_sentences", SampleOptions.max_sentences, "How many to sample and tag.", flag_values=values
    )
    advice_flags.define_min_f1(values)
    advice_flags.define_by(values)
    flag_types.define_running(values)
    advice_flags.define_common(values)


def run(values: flags.FlagValues) -> int:
    given = advice_flags.keywords(values, "types", "max_sentences", "min_f1", "by")
    SampleOptions(**given)  # A mistyped number should not wait for the files.
    given |= {
        role: reading_flags.read(own, values, role)
        for role in ("source", "source_predictions")
        if (own := values[role].value)
    }
    given |= {
        role: reading_flags.stream(own, values, role)
        for role in ("target", "predictions")
        if (own := values[role].value)
    }
    if values.model is None:
        flag_types.warn_unused(values, ("max_length", "dtype"), "without --model")
    else:
        output_flags.keep_compiled_programs(values)
    result = api.estimate(values.model, **given, redact=values.redact, max_length=values.max_length, dtype=values.dtype)
    roles = {role: values[role].value for role in ("source", "target", "predictions")}
    output_flags.show(advice_flags.with_reading_flags(result, values, roles), values)
    return 0
