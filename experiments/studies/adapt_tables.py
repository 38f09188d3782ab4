"""The tables of the study of `adapt`: each arm's gain over the start, and over the arm that lacks one of its parts."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from experiments.advice_targets import TYPES
from experiments.studies.adapt_arms import APART, ARMS, CONTRASTS
from experiments.studies.intervals import LEVEL, mean_f1
from launch.tables import Cell, Table

Row = dict[str, Any]
Seeds = dict[str, list[str]]
_INTERVALS = f"{LEVEL:.0%} intervals over seeds and text, or with one seed, over the text alone"


class _Runs:
    """The rows, by arm, target and seed."""

    def __init__(self, rows: Mapping[str, Row]) -> None:
        self.by_arm: dict[str, dict[str, dict[str, Row]]] = {arm: {} for arm in ARMS}
        for key, row in rows.items():
            arm, target, seed = key.split(", ")
            self.by_arm[arm].setdefault(target, {})[seed] = row

    def seeds(self, arms: Sequence[str], targets: Sequence[str]) -> Seeds:
        """Returns those that all the arms have on all the targets, or failing that, each target's first.

        Runs with the same seed share their training, so a variance between seeds needs the same on every target.
        """
        paired = {name: set.intersection(*(set(self.by_arm[arm].get(name, ())) for arm in arms)) for name in targets}
        if not all(paired.values()):
            return {}
        shared = sorted(set.intersection(*paired.values()))
        return {name: shared or [min(own)] for name, own in paired.items()}

    def counts(self, arm: str, seeds: Seeds, side: str, when: str) -> np.ndarray:
        rows = self.by_arm[arm]
        return np.array([[json.loads(rows[name][seed][side][when]) for seed in own] for name, own in seeds.items()])


def _gain(runs: _Runs, arm: str, targets: Sequence[str]) -> list[Cell]:
    seeds = runs.seeds([arm], targets)
    before, after, source_before, source_after = (
        runs.counts(arm, seeds, side, when) for side in ("target", "source") for when in ("before", "after")
    )
    on_source = mean_f1(source_after, source_before)
    return [len(seeds[targets[0]]), mean_f1(before).value, mean_f1(after).value, mean_f1(after, before), on_source]


def _gains(runs: _Runs) -> Table:
    lines: list[list[Cell]] = []
    for arm, targets in runs.by_arm.items():
        for target, by_seed in targets.items():
            chosen = ", ".join(dict.fromkeys(row.get("chosen", "") for row in by_seed.values()))
            lines.append([arm, target, *_gain(runs, arm, [target]), chosen])
        if runs.seeds([arm], ARMS[arm].targets):
            lines.append([arm, "mean", *_gain(runs, arm, ARMS[arm].targets), ""])
    columns = {"arm": "", "target": "", "seeds": "d", "before": ".1%", "after": ".1%", "gain": "+.1%"}
    note = (
        f"F1 in points on {', '.join(TYPES)}, with {_INTERVALS}. The start is decoded by argmax. A mean is over the "
        f"seeds that all its targets have, or if they share none, each one's first. It leaves out {APART}, which "
        "labels handles."
    )
    return Table("gains", "Gains over the start", columns | {"on the source": "+.1%", "chosen": ""}, lines, note)


def _contrasts(runs: _Runs) -> Table:
    lines: list[list[Cell]] = []
    for part, *arms in CONTRASTS:
        targets = min((ARMS[arm].targets for arm in arms), key=len)
        if seeds := runs.seeds(arms, targets):
            gains = (
                mean_f1(*(runs.counts(arm, seeds, side, "after") for arm in arms)) for side in ("target", "source")
            )
            lines.append([part, *arms, len(targets), len(seeds[targets[0]]), *gains])
    columns = {"part": "", "with": "", "without": "", "targets": "d", "seeds": "d"}
    note = f"The paired difference between two arms' mean F1, in points, with {_INTERVALS}."
    return Table("parts", "What each part gives", columns | {"gain": "+.1%", "on the source": "+.1%"}, lines, note)


def gather(rows: Mapping[str, Row]) -> list[Table]:
    runs = _Runs(rows)
    return [_contrasts(runs), _gains(runs)]
