"""Measure a true F1 by labelling about 100 well-chosen sentences, in Label Studio or doccano.

jaxshift audit --model=run --target=tickets.csv --output=audit             # or --model=plain,adapted
jaxshift audit --plan=audit --labelled=export.json
"""

from absl import flags

from jaxshift import api
from jaxshift.advice.options import AuditOptions
from jaxshift.cli import advice_flags, flag_types, output_flags, reading_flags

_FOR_CHOOSING = ("budget", "to", "types", "max_sentences", "seed", "max_length", "dtype")


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_multi_string("model", [], f"{flag_types.TAGGER_HELP} List several to tell them apart.", values)
    flags.DEFINE_string("target", None, f"The text to audit on: {reading_flags.CORPUS_HELP}", values)
    flags.DEFINE_multi_string("predictions", [], "In place of both: the text as tools tagged it, with scores.", values)
    flags.DEFINE_integer("budget", AuditOptions.budget, "How many sentences to label.", flag_values=values)
    about = "A folder for the tasks and the plan; or a .json file for Label Studio, or a .jsonl one for doccano."
    flags.DEFINE_string("output", None, about, values)
    flags.DEFINE_string("to", None, "label_studio or doccano, if only one is wanted.", values)
    flags.DEFINE_string("plan", None, "For scoring: the plan, or the --output that it was written with.", values)
    flags.DEFINE_string("labelled", None, "For scoring: the tool's export, which may be partial.", values)
    flags.DEFINE_list("types", [], "The entity types that count; by default those that all the taggers have.", values)
    flags.DEFINE_integer(
        "max_sentences", AuditOptions.max_sentences, "How many to tag and choose from.", flag_values=values
    )
    advice_flags.define_min_f1(values)
    flag_types.define_running(values)
    advice_flags.define_common(values)


def run(values: flags.FlagValues) -> int:
    given = advice_flags.keywords(values, *_FOR_CHOOSING, "output", "plan", "min_f1", "overwrite")
    models, predictions = (flag_types.listed(getattr(values, name)) for name in ("model", "predictions"))
    if values.labelled is not None:
        flag_types.warn_unused(values, _FOR_CHOOSING, "on scoring, since the plan fixes it")
        given["labelled"] = reading_flags.read(values.labelled, values, "labelled")
    else:
        flag_types.warn_unused(values, ["min_f1"], "until the sentences are labelled")
    if models:
        output_flags.keep_compiled_programs(values)
    target = None if values.target is None else reading_flags.stream(values.target, values, "target")
    streams = [reading_flags.stream(argument, values, "predictions") for argument in predictions]
    output_flags.show(api.audit(models or None, target, predictions=streams or None, **given), values)
    return 0
