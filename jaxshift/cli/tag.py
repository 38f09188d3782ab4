"""Find the entities in a file of any size. JSON lines keeps their characters and confidences.

jaxshift tag --model=run/model --input=new.txt --output=tagged.jsonl
"""

from absl import flags

from jaxshift import api
from jaxshift.cli import flag_types, output_flags, reading_flags
from jaxshift.corpus.formats import WRITERS


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("model", None, flag_types.TAGGER_HELP, values, required=True)
    flags.DEFINE_string("input", None, f"The text: {reading_flags.CORPUS_HELP}", values, required=True)
    output_flags.define_corpus_output(values, [name for name in WRITERS if name != "text"])
    flag_types.define_running(values)
    output_flags.define_printing(values)
    output_flags.define_cache(values)
    reading_flags.define(values)


def run(values: flags.FlagValues) -> int:
    output_flags.keep_compiled_programs(values)
    keywords = {name: values[name].value for name in ("to", "overwrite", "max_length", "dtype")}
    summary = api.tag(
        values.model, values.input, str(values.output), **keywords, **reading_flags.keywords(values.input, values)
    )
    output_flags.print_result(summary, values)
    return 0
