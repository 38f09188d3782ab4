"""Compare every pair of several corpora; in each pair, the one named first is the source.

jaxshift matrix --corpora=news.conll,forum.conll,tickets.txt --report_dir=report
"""

from absl import flags

from jaxshift import api
from jaxshift.cli import output_flags, reading_flags, shift_flags
from jaxshift.files import refuse_existing, write_whole
from jaxshift.report.data import to_csv


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_list("corpora", None, f"Two or more, each {reading_flags.CORPUS_HELP}", values, required=True)
    flags.DEFINE_string("output", None, "A CSV file to write, with a row for each pair and test.", values)
    shift_flags.define(values)


def run(values: flags.FlagValues) -> int:
    keywords = shift_flags.keywords(values)
    if values.output is not None and not values.overwrite:
        refuse_existing(values.output)
    corpora = reading_flags.read_corpora(values)
    output_flags.keep_compiled_programs(values)
    result = api.matrix(corpora, **keywords)
    output_flags.show(result, values)
    if values.output is not None:
        write_whole(values.output, [to_csv(result).encode(errors="backslashreplace")], overwrite=values.overwrite)
    return shift_flags.exit_status(result.pairs, values)
