"""Find whether two corpora differ, by how much, and in what.

jaxshift compare --source=train.conll --target=new.txt --report_dir=report
jaxshift compare --source=dev.conll --target=tickets.csv --model=run --by=channel
"""

import dataclasses

from absl import flags

from jaxshift import api
from jaxshift.cli import advice_flags, flag_types, output_flags, reading_flags, shift_flags


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("source", None, f"The training text: {reading_flags.CORPUS_HELP}", values, required=True)
    flags.DEFINE_string("target", None, "The new text, labelled or not, given in the same ways.", values, required=True)
    about = (
        "A tagger, to add its estimated F1 and predicted types. The source should then be text that it has not seen."
    )
    flags.DEFINE_string("model", None, about, values)
    flags.DEFINE_list("types", [], advice_flags.TYPES_HELP, values)
    advice_flags.define_min_f1(values)
    advice_flags.define_by(values)
    shift_flags.define(values)


def run(values: flags.FlagValues) -> int:
    keywords = shift_flags.keywords(values) | {
        name: getattr(values, name) for name in ("model", "types", "min_f1", "by")
    }
    if values.model is None:
        flag_types.warn_unused(values, ("types", "min_f1"), "without --model")
    source, target = (reading_flags.read(getattr(values, role), values, role) for role in ("source", "target"))
    output_flags.keep_compiled_programs(values)
    result = api.compare(source, target, **keywords)
    if estimate := getattr(result, "estimate", None):
        estimate = advice_flags.with_reading_flags(estimate, values, {"source": values.source, "target": values.target})
        result = dataclasses.replace(result, estimate=estimate)  # type: ignore[call-arg]
    output_flags.show(result, values)
    return shift_flags.exit_status([result], values)
