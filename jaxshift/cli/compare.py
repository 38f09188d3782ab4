"""Find whether two corpora differ, by how much, and in what.

jaxshift compare --source=train.conll --target=new.txt --report_dir=report
"""

from absl import flags

from jaxshift import api
from jaxshift.cli import output_flags, reading_flags, shift_flags


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("source", None, f"The training text: {reading_flags.CORPUS_HELP}", values, required=True)
    flags.DEFINE_string("target", None, "The new text, labelled or not, given in the same ways.", values, required=True)
    shift_flags.define(values)


def run(values: flags.FlagValues) -> int:
    keywords = shift_flags.keywords(values)
    source, target = (reading_flags.read(getattr(values, role), values, role) for role in ("source", "target"))
    output_flags.keep_compiled_programs(values)
    result = api.compare(source, target, **keywords)
    output_flags.show(result, values)
    return shift_flags.exit_status([result], values)
