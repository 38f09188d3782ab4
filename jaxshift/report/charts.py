"""Where the report's charts put things, in percent of their plotting area. The templates draw them."""

import dataclasses
import math
import statistics
from collections.abc import Sequence

from jaxshift.report.sheets import sheet
from jaxshift.shift.results import Comparison, ShiftMatrix, ShiftTest

Point = tuple[float, float]


def _scaled(value: float, low: float, high: float) -> float:
    return round(100 * (value - low) / (high - low), 2) if high > low else 50.0


@dataclasses.dataclass(frozen=True)
class Ruler:
    """A distance and its interval among known pairs; each mark is a position and a name."""

    position: float
    low: float
    high: float
    marks: list[tuple[float, str]]


def ruler(test: ShiftTest) -> Ruler:
    end = 1.04 * max(test.interval[1], 0.01, *(mark.distance for mark in test.ruler))
    position, low, high = (_scaled(value, 0, end) for value in (test.distance, *test.interval))
    return Ruler(position, low, high, [(_scaled(mark.distance, 0, end), mark.pair) for mark in test.ruler])


@dataclasses.dataclass(frozen=True)
class Curves:
    """Both sides' word rates on a logarithmic scale; each grid line is a height and a label."""

    source: list[Point]
    target: list[Point]
    grid: list[tuple[float, str]]


def word_curves(rates: Sequence[Point]) -> Curves:
    logs = [math.log10(rate) for pair in rates for rate in pair]
    low, high = math.floor(min(logs)), math.floor(max(logs)) + 1
    source, target = (
        [
            (_scaled(rank + 0.5, 0, len(rates)), 100 - _scaled(math.log10(rate), low, high))
            for rank, rate in enumerate(side)
        ]
        for side in zip(*rates, strict=True)
    )
    grid = [(100 - _scaled(power, low, high), f"{100 * 10.0**power:g}%") for power in range(low, high + 1)]
    return Curves(source, target, grid)


def sentence_map(result: Comparison) -> list[tuple[float, float, str, str]]:
    """Returns each point's place, side and sentence, the sides interleaved so that neither hides the other."""
    sides = result.drivers.sentence_map
    xs, ys = zip(*(point for points in sides.values() for point in points), strict=True)
    x_range, y_range = (min(xs), max(xs)), (min(ys), max(ys))
    placed = [
        (
            index / len(points),
            (
                _scaled(x, *x_range),
                _scaled(y, *y_range),
                role,
                result.quotes.sentence_map[role][index] if result.quotes else "",
            ),
        )
        for role, points in sides.items()
        for index, (x, y) in enumerate(points)
    ]
    return [point for _, point in sorted(placed)]


def heat_map(result: ShiftMatrix, test: str) -> list[list[tuple[ShiftTest, float] | None]]:
    """Returns each pair's test and its distance as a share of the largest; None where it did not run."""
    largest = max([1e-9, *(pair.tests[test].distance for pair in result.pairs if test in pair.tests)])
    cells = {
        frozenset((pair.source, pair.target)): (found, found.distance / largest)
        for pair in result.pairs
        if (found := pair.tests.get(test))
    }
    return [[cells.get(frozenset((row, column))) for column in result.corpora] for row in result.corpora]


@dataclasses.dataclass(frozen=True)
class Trend:
    """Each batch's x, y and the ends of its interval; each grid line is a height and a label."""

    marks: list[tuple[float, ...]]
    grid: list[tuple[float, str]]


def trend(points: Sequence[sheet.Point]) -> Trend:
    # One small batch's interval should not flatten the rest.
    top = 1.05 * max(0.01, *(point.value for point in points), statistics.median(p.interval[1] for p in points))
    power = 10 ** math.floor(math.log10(top / 2))
    step = next(size * power for size in (1, 2, 5, 10) if top / (size * power) <= 5)
    top = step * (num_steps := math.ceil(top / step))
    marks = [
        (
            _scaled(place + 0.5, 0, len(points)),
            *(_scaled(max(top - y, 0), 0, top) for y in (point.value, *point.interval)),
        )
        for place, point in enumerate(points)
    ]
    return Trend(marks, [(100 - _scaled(line, 0, num_steps), f"{line * step:g}") for line in range(num_steps + 1)])
