"""Li & Groth's shift tables: every pair of corpora, whole and sampled, beside the paper's figures.

python -m experiments.shift_study --flagfile=launch/shift_paper.flags
"""

from absl import flags

from experiments.studies import common_flags, shift_plan
from experiments.studies.inputs import whole_numbers
from launch import binary
from launch.sweep import Sweep


def define_flags(values: flags.FlagValues) -> None:
    common_flags.define(values)
    common_flags.define_corpora(values)
    flags.DEFINE_list(
        "num_embedded", "5,50,200,500,1000,2000", "The sentences a side at which to take the MMD.", values
    )
    flags.DEFINE_list("curves", [], "The corpora whose word frequencies are drawn; by default the first four.", values)


def main(values: flags.FlagValues = flags.FLAGS) -> int:
    inputs = common_flags.inputs(values)
    corpora = list(shift_plan.read_corpora(values, inputs).values())
    num_embedded = whole_numbers("num_embedded", values.num_embedded)
    sizes = shift_plan.sizes_of(values) if inputs.has_model(values.encoder) else []
    jobs = {size: shift_plan.shift_job(corpora, size, num_embedded, values, halves=True) for size in sizes}
    sweep = Sweep(list(jobs.values()), inputs.missing, values)
    results = sweep.run()
    from experiments.studies import plots, shift_tables

    drawn = [corpus for corpus in corpora if corpus.name in values.curves] or corpora[:4]
    plots.word_frequencies(drawn, sweep.folders.output)
    measured = {size: results[job] for size, job in jobs.items() if job in results}
    return sweep.finish("Shift study", shift_tables.gather(measured, values.encoder))


if __name__ == "__main__":
    define_flags(flags.FLAGS)
    binary.run(main)
