"""Test a new batch of text against a reference, and keep the trend. Made for cron: an alarm exits with status 3.

jaxshift monitor --source=reference.csv --target=today.csv --state=monitor --min_distance=words=0.1,embeddings=0.01
"""

from absl import flags

from jaxshift import api
from jaxshift.advice.options import MonitorOptions
from jaxshift.cli import advice_flags, output_flags, reading_flags, shift_flags

_OPTIONS = ("horizon", "alpha", "tests", "max_sentences", "resampling", "dedup")


def define_flags(values: flags.FlagValues) -> None:
    defaults = MonitorOptions()
    flags.DEFINE_string("source", None, f"The reference: {reading_flags.CORPUS_HELP}", values, required=True)
    flags.DEFINE_string("target", None, "The new batch.", values, required=True)
    flags.DEFINE_string("state", None, "The folder for embeddings, history and report.html.", values, required=True)
    flags.DEFINE_integer(
        "horizon", defaults.horizon, "The number of batches over which --alpha holds.", flag_values=values
    )
    shift_flags.define_distances(values, defaults)
    shift_flags.define_verdict(values, "The accepted chance of any false alarm among that many.")
    advice_flags.define_common(values)


def run(values: flags.FlagValues) -> int:
    given = advice_flags.keywords(values, *_OPTIONS)
    given["min_distance"] = shift_flags.min_distance(values)
    MonitorOptions(**given)  # A mistyped number should not wait for the files.
    source, target = (reading_flags.read(getattr(values, role), values, role) for role in ("source", "target"))
    output_flags.keep_compiled_programs(values)
    result = api.monitor(source, target, values.state, encoder=values.encoder, **given)
    roles = {"source": values.source, "target": values.target}
    output_flags.show(advice_flags.with_reading_flags(result, values, roles), values)
    return shift_flags.SHIFT_FOUND if result.alarm else 0
