"""The geometry of a figure of values against training steps, in percent of the plotting area."""

import dataclasses
import math
import statistics
from collections.abc import Mapping, Sequence
from typing import Self

Point = tuple[float, float]
_MAX_POINTS, _MAX_DOTS = 200, 40


def _ticks(low: float, high: float, least_step: float = 0) -> list[float]:
    """Returns at most six round numbers, from `low` or below to `high` or above."""
    span = high - low or abs(high) or 1
    power = 10 ** math.floor(math.log10(span / 4))
    step = max(next(size * power for size in (1, 2, 5, 10) if span <= 4 * size * power), least_step)
    first = math.floor(low / step)
    return [step * number for number in range(first, max(math.ceil(high / step), first + 1) + 1)]


def _thinned(points: Sequence[Point], size: int) -> list[Point]:
    """Replaces each run of `size` points by their mean."""
    runs = (zip(*points[start : start + size], strict=True) for start in range(0, len(points), size))
    return [(statistics.fmean(steps), statistics.fmean(values)) for steps, values in runs]


@dataclasses.dataclass(frozen=True)
class Lines:
    """A line for each stage of a run.

    Attributes:
        name: What is drawn.
        lines: Each stage's name and points.
        dots: The points of short lines, each with its x, y, tooltip, and whether it is the marked one.
        rows: The height and label of each line of the grid.
        columns: The place and label of each step on the axis.
        num_averaged: How many values a point of the longest line stands for.
    """

    name: str
    lines: list[tuple[str, list[Point]]]
    dots: list[tuple[float, float, str, bool]]
    rows: list[tuple[float, str]]
    columns: list[tuple[float, str]]
    num_averaged: int

    @classmethod
    def of(cls, name: str, stages: Mapping[str, Sequence[Point]], last_step: int, *, marked: int | None = None) -> Self:
        """Takes each stage's steps and finite values, and a step to mark."""
        sizes = {stage: math.ceil(len(points) / _MAX_POINTS) for stage, points in stages.items()}
        thinned = {stage: _thinned(points, sizes[stage]) for stage, points in stages.items()}
        values = [value for points in thinned.values() for _, value in points]
        # A curve that stays near its top, as F1 does, needs no room for 0.
        ticks = _ticks(min(values) if min(values) > max(values) / 2 else min(0, *values), max(values))

        def x(step: float) -> float:
            return round(100 * step / last_step, 2)

        def y(value: float) -> float:
            return round(100 * (ticks[-1] - value) / (ticks[-1] - ticks[0]), 2)

        dots = [
            (x(step), y(value), f"step {step:,.0f}: {value:.4g}", step == marked)
            for points in stages.values()
            for step, value in points
            if len(points) <= _MAX_DOTS or step == marked
        ]
        return cls(
            name,
            [(stage, [(x(step), y(value)) for step, value in points]) for stage, points in thinned.items()],
            dots,
            [(y(tick), f"{tick:g}") for tick in ticks],
            [(x(step), f"{step:,.0f}") for step in _ticks(0, last_step, 1) if step <= last_step],
            max(sizes.values()),
        )
