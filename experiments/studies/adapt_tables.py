"""The tables of the study of `adapt`: each arm's gain, what each part gives, and the learning curve."""

import itertools
import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from experiments.advice_targets import TYPES
from experiments.studies.adapt_arms import APART, ARMS, LABELS, PARTS, SIZES, WITH_CURVE
from experiments.studies.intervals import LEVEL, mean_f1
from launch.tables import Cell, Estimate, Table

Row = dict[str, Any]
Seeds = dict[str, list[str]]
_SIDES = ("target", "source")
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

    def over_start(self, arm: str, seeds: Seeds, side: str) -> Estimate:
        return mean_f1(self.counts(arm, seeds, side, "after"), self.counts(arm, seeds, side, "before"))


def _gain(runs: _Runs, arm: str, targets: Sequence[str]) -> list[Cell]:
    seeds = runs.seeds([arm], targets)
    scores = (mean_f1(runs.counts(arm, seeds, "target", when)).value for when in ("before", "after"))
    return [len(seeds[targets[0]]), *scores, *(runs.over_start(arm, seeds, side) for side in _SIDES)]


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


def _contrasts(runs: _Runs, name: str, title: str, contrasts: Sequence[tuple[str, str, str]]) -> Table:
    lines: list[list[Cell]] = []
    for part, *arms in contrasts:
        targets = min((ARMS[arm].targets for arm in arms), key=len)
        if seeds := runs.seeds(arms, targets):
            gains = (mean_f1(*(runs.counts(arm, seeds, side, "after") for arm in arms)) for side in _SIDES)
            lines.append([part, *arms, len(targets), len(seeds[targets[0]]), *gains])
    columns = {"part": "", "with": "", "without": "", "targets": "d", "seeds": "d"}
    note = f"The paired difference between two arms' mean F1, in points, with {_INTERVALS}."
    return Table(name, title, columns | {"gain": "+.1%", "on the source": "+.1%"}, lines, note)


def _curve(runs: _Runs) -> Table:
    lines: list[list[Cell]] = []
    for target, size in itertools.product(WITH_CURVE, SIZES):
        arms, tuned = (f"labelled_{size}", "all_parts"), f"fine_tuned_{size}"
        if seeds := runs.seeds(arms, [target]):
            line: list[Cell] = [target, size, len(seeds[target])]
            line += [runs.over_start(arms[0], seeds, side) for side in _SIDES]
            line.append(mean_f1(*(runs.counts(arm, seeds, "target", "after") for arm in arms)))
            own = runs.seeds([tuned, *arms], [target]) or runs.seeds([tuned], [target])
            lines.append(line + [runs.over_start(tuned, own, side) if own else None for side in _SIDES])
    gains = ("gain", "on the source", "over no labels", "fine-tuning's gain", "fine-tuning on the source")
    columns = {"target": "", "labelled": "d", "seeds": "d"} | dict.fromkeys(gains, "+.1%")
    note = (
        f"Gains over the start in points of F1, with {_INTERVALS}. Fine-tuning has the same seeds, and so the same "
        "labelled sentences, where it was run with them."
    )
    return Table("curve", "By the number of labelled sentences", columns, lines, note)


def gather(rows: Mapping[str, Row]) -> list[Table]:
    runs = _Runs(rows)
    parts = _contrasts(runs, "parts", "What each part gives", PARTS)
    return [parts, _contrasts(runs, "labels", "What labels give", LABELS), _curve(runs), _gains(runs)]
