"""Judges `rank` on a transfer matrix by its regret: the best source's F1 less that of the one it puts first.

It takes the transfer study's flags, and reads that study's results:

JAXSHIFT_DATA=DIR python -m experiments.rank_regret --flagfile=launch/transfer_small.flags
"""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
from absl import flags

import jaxshift
from experiments import transfer_study
from experiments.records import Records
from experiments.studies import common_flags, published
from experiments.studies.inputs import renamed
from experiments.studies.shift_plan import Split, transfer_plan
from experiments.studies.transfer_tables import f1_on
from jaxshift.adaptation.distant import bare_text
from launch import binary
from launch.folders import Folders, read_json

_CONLL = "conll2003"


def _choices(splits: Mapping[str, Split], target: str, encoder: str) -> dict[str, str]:
    """Returns each rule's source. `rank` sees the target's training text without labels, and the names of its types."""
    sources = {name: split.train for name, split in splits.items() if name != target}
    offered = {name for source in sources.values() for name in source.entities or ()}
    types = [name for name in splits[target].train.entities or () if name in offered]
    text = renamed(bare_text(splits[target].train), target)
    largest = max(sources, key=lambda name: sources[name].num_tokens)
    return {
        "rank": jaxshift.rank(sources, text, types=types or None, encoder=encoder).best,
        "the largest": largest,
        "CoNLL": _CONLL if _CONLL in sources else largest,
    }


def _regrets(f1: Mapping[tuple[str, str], float], choices: Mapping[str, Mapping[str, str]]) -> dict[str, Any]:
    by_target = {}
    # "Always CoNLL" has no answer where that is the target.
    for target, chosen in ((target, chosen) for target, chosen in choices.items() if target != _CONLL):
        scores = {source: f1[source, target] for source in choices if source != target}
        regrets = {rule: max(scores.values()) - scores[source] for rule, source in chosen.items()}
        by_target[target] = regrets | {"at random": max(scores.values()) - float(np.mean(list(scores.values())))}
    means = {rule: np.mean([own[rule] for own in by_target.values()]) for rule in next(iter(by_target.values()))}
    return {"mean": means, "by_target": by_target}


def main() -> None:
    values = flags.FLAGS
    plan, folders = transfer_plan(values, common_flags.inputs(values)), Folders(values.output)
    model, size, _, seed = next(iter(plan.rows))
    splits, f1 = plan.splits[size], {}
    for (*key, source, own_seed), job in plan.rows.items():
        if (key, own_seed) == ([model, size], seed):
            if (result := read_json(folders.result_path(job))) is None or folders.differences(job):
                raise jaxshift.InputError(f"{job.name} has no result. Run the transfer study with these flags first.")
            for target, split in splits.items():
                f1[source, target] = f1_on(result["scores"][target], set(split.test.entities or ()))
    records = Records(values.regret_output, {"model": model, "size": size, "encoder": values.encoder})
    choices = {name: records.fill(name, functools.partial(_choices, splits, name, values.encoder)) for name in splits}
    records.fill("our matrix, on the target's types", lambda: _regrets(f1, choices), again=True)
    if all((name, name) in (theirs := published.transfer("bert", size)) for name in splits):
        records.fill("Li & Groth's matrix", lambda: _regrets(theirs, choices), again=True)


if __name__ == "__main__":
    transfer_study.define_flags(flags.FLAGS)
    flags.DEFINE_string("regret_output", "experiments/results/rank_regret.json", "The file of results.")
    binary.run(main)
