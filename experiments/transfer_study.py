"""Li & Groth's transfer matrix, and the correlation of lost F1 with the three shifts.

python -m experiments.transfer_study --flagfile=launch/transfer_small.flags
"""

from absl import flags

from experiments.studies import common_flags
from experiments.studies.shift_plan import transfer_plan
from jaxshift.models import DEFAULT_MODEL
from launch import binary
from launch.sweep import Sweep


def define_flags(values: flags.FlagValues) -> None:
    common_flags.define(values)
    common_flags.define_corpora(values)
    flags.DEFINE_list("models", [DEFAULT_MODEL], "Encoders, each first trained on --start_corpus.", values)
    flags.DEFINE_list("taggers", [], "Models that have been trained on it already.", values)
    flags.DEFINE_string("start_corpus", "corpus:conll2003/train", "What all taggers learn first; may be empty.", values)
    flags.DEFINE_float("start_epochs", 3, "Passes over it.", flag_values=values)
    flags.DEFINE_float("epochs", 10, "Passes over each corpus's 80%.", flag_values=values)
    flags.DEFINE_integer("batch_size", 32, "Sentences in a step.", flag_values=values)
    flags.DEFINE_float("learning_rate", 5e-5, "AdamW's highest rate.", flag_values=values)
    flags.DEFINE_list("seeds", ["0"], "One matrix for each; the tables show their mean.", values)


def main(values: flags.FlagValues = flags.FLAGS) -> int:
    inputs = common_flags.inputs(values)
    plan = transfer_plan(values, inputs)
    sweep = Sweep([*plan.rows.values(), *plan.shifts.values()], inputs.missing, values)
    results = sweep.run()
    from experiments.studies import transfer_tables

    return sweep.finish("Transfer study", transfer_tables.gather(plan, results, values, sweep.folders.output))


if __name__ == "__main__":
    define_flags(flags.FLAGS)
    binary.run(main)
