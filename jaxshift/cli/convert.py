"""Write a corpus in another format, and say what that format could not hold.

jaxshift convert --input=train.conll --output=train.jsonl
"""

from absl import flags

from jaxshift import api
from jaxshift.cli import output_flags, reading_flags
from jaxshift.corpus.formats import WRITERS


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("input", None, f"The corpus: {reading_flags.CORPUS_HELP}", values, required=True)
    output_flags.define_corpus_output(values, WRITERS)
    flags.DEFINE_bool("dedup", False, "Drop repeated sentences.", values)
    output_flags.define_printing(values)
    reading_flags.define(values)


def run(values: flags.FlagValues) -> int:
    corpus = reading_flags.read(values.input, values)
    summary = api.convert(corpus, values.output, to=values.to, dedup=values.dedup, overwrite=values.overwrite)
    output_flags.print_result(summary, values)
    return 0
