"""Find which of several labelled corpora to train on for a target.

jaxshift rank --corpora=news.conll,forum.conll,corpus:wikigold --target=tickets.csv --types=PER,ORG
"""

from absl import flags

from jaxshift import api
from jaxshift.api.ranking import RANK_TESTS
from jaxshift.cli import advice_flags, output_flags, reading_flags, shift_flags
from jaxshift.shift.options import CompareOptions


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_list("corpora", None, f"Two or more, each {reading_flags.CORPUS_HELP}", values, required=True)
    flags.DEFINE_string("target", None, "The text that the tagger is for.", values, required=True)
    flags.DEFINE_list("types", [], "The entity types wanted; by default the target's, if it has labels.", values)
    shift_flags.define_distances(values, CompareOptions(tests=RANK_TESTS))
    advice_flags.define_common(values)


def run(values: flags.FlagValues) -> int:
    given = advice_flags.keywords(values, "types", "tests", "encoder", "max_sentences", "cache", "cache_dir")
    corpora, target = reading_flags.read_corpora(values), reading_flags.read(values.target, values, "target")
    output_flags.keep_compiled_programs(values)
    result = api.rank(corpora, target, **given)
    output_flags.show(advice_flags.with_reading_flags(result, values, {"source": result.best}), values)
    return 0
