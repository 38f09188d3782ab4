"""Show how a corpus is read: its format, size and entity types.

jaxshift inspect --input=train.conll
"""

from absl import flags

from jaxshift import api
from jaxshift.cli import output_flags, reading_flags


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("input", None, f"The corpus: {reading_flags.CORPUS_HELP}", values, required=True)
    output_flags.define_printing(values)
    reading_flags.define(values)


def run(values: flags.FlagValues) -> int:
    output_flags.print_result(api.inspect(reading_flags.read(values.input, values)), values)
    return 0
