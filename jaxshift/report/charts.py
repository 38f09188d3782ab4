"""The geometry of the report's figures, in percent of the plotting area.

templates/figures.html draws each class with the macro of the same name.
"""

import collections
import dataclasses
import datetime
import math
import statistics
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

from jaxshift.errors import percent
from jaxshift.shift.comparison import Rate, ShiftTest

Point = tuple[float, float]
GridLine = tuple[float, str]


def _scaled(value: float, low: float, high: float) -> float:
    return round(100 * (value - low) / (high - low), 2) if high > low else 50.0


@dataclasses.dataclass(frozen=True)
class Scale:
    """A distance and its interval on an axis of reference distances, each of which has a position and a name."""

    position: float
    low: float
    high: float
    references: list[tuple[float, str]]

    @classmethod
    def of(cls, test: ShiftTest) -> Self:
        end = 1.04 * max(test.interval[1], 0.01, *(reference.distance for reference in test.ruler))
        position, low, high = (_scaled(value, 0, end) for value in (test.distance, *test.interval))
        references = [(_scaled(reference.distance, 0, end), reference.pair) for reference in test.ruler]
        return cls(position, low, high, references)


@dataclasses.dataclass(frozen=True)
class Curves:
    """The source's and the target's word frequencies on a logarithmic scale; `words` is empty if redacted."""

    source: list[Point]
    target: list[Point]
    grid: list[GridLine]
    words: Sequence[str]

    @classmethod
    def of(cls, rates: Sequence[Point], words: Sequence[str]) -> Self:
        logs = [math.log10(rate) for pair in rates for rate in pair]
        low, high = math.floor(min(logs)), math.floor(max(logs)) + 1
        xs = [_scaled(rank + 0.5, 0, len(rates)) for rank in range(len(rates))]
        points = [(xs[index // 2], 100 - _scaled(log, low, high)) for index, log in enumerate(logs)]
        grid = [(100 - _scaled(power, low, high), f"{100 * 10.0**power:g}%") for power in range(low, high + 1)]
        return cls(points[0::2], points[1::2], grid, words)


@dataclasses.dataclass(frozen=True)
class Scatter:
    """Sentences in two dimensions: each point's x, y, side and text."""

    points: list[tuple[float, float, str, str]]

    @classmethod
    def of(cls, sides: Mapping[str, Sequence[Point]], texts: Mapping[str, Sequence[str]] | None) -> Self:
        xs, ys = zip(*(point for points in sides.values() for point in points), strict=True)
        x_range, y_range = (min(xs), max(xs)), (min(ys), max(ys))
        placed = []
        for role, points in sides.items():
            for index, (x, y) in enumerate(points):
                point = _scaled(x, *x_range), _scaled(y, *y_range), role, texts[role][index] if texts else ""
                placed.append((index / len(points), point))
        # The sides are interleaved, so that neither hides the other.
        return cls([point for _, point in sorted(placed)])


@dataclasses.dataclass(frozen=True)
class Bars:
    """For each name, a bar for either side: the side, the bar's length and its label."""

    rows: list[tuple[str, list[tuple[str, float, str]]]]

    @classmethod
    def of(cls, rates: Sequence[Rate], decimals: int | None = None) -> Self:
        longest = max(max(rate.source, rate.target) for rate in rates)

        def bar(role: str, share: float) -> tuple[str, float, str]:
            return role, _scaled(share, 0, longest), percent(share, decimals) if share else "none"

        return cls([(rate.name, [bar("source", rate.source), bar("target", rate.target)]) for rate in rates])


class HeatCell(NamedTuple):
    text: str
    tooltip: str = ""
    heat: float | None = None


@dataclasses.dataclass(frozen=True)
class HeatMap:
    """A square table with a row and a column for each name. A cell's heat runs from 0 to 1."""

    names: Sequence[str]
    rows: Sequence[Sequence[HeatCell]]


class Observation(NamedTuple):
    """One batch's figure. `is_outdated` if an earlier method measured it."""

    label: str
    date: datetime.date
    value: float
    interval: tuple[float, float]
    is_alarm: bool
    is_outdated: bool = False


def _date_axis(dates: Sequence[datetime.date]) -> tuple[list[float], list[GridLine]]:
    """Returns each batch's place, and those of a few dates. A day's batches share out its width, in their order."""
    first, sizes, seen = min(dates), collections.Counter(dates), collections.Counter[datetime.date]()
    num_days, places = (max(dates) - first).days + 1, []
    for date in dates:
        places.append(_scaled((date - first).days + (seen[date] + 0.5) / sizes[date], 0, num_days))
        seen[date] += 1
    days = sorted({0, (num_days - 1) // 2, num_days - 1})
    return places, [(_scaled(day + 0.5, 0, num_days), str(first + datetime.timedelta(day))) for day in days]


@dataclasses.dataclass(frozen=True)
class Trend:
    """A figure over time.

    Attributes:
        points: Each observation's x, y and the ends of its interval.
        dates: The place and label of some days.
        baseline: The height of the reference's own figure, if it has one.
    """

    name: str
    observations: Sequence[Observation]
    points: list[tuple[float, ...]]
    grid: list[GridLine]
    dates: list[GridLine]
    baseline: float | None

    @classmethod
    def of(cls, name: str, observations: Sequence[Observation], baseline: float | None = None) -> Self:
        # The median keeps one small batch's wide interval from flattening the rest.
        typical_high = statistics.median(batch.interval[1] for batch in observations)
        highest = max(0.01, typical_high, baseline or 0, *(batch.value for batch in observations))
        highest = 1.05 * highest if highest > 1 else min(1.05 * highest, 1)
        power = 10 ** math.floor(math.log10(highest / 2))
        step = next(size * power for size in (1, 2, 5, 10) if highest / (size * power) <= 5)
        num_steps = math.ceil(highest / step)

        def height(value: float) -> float:
            return _scaled(max(step * num_steps - value, 0), 0, step * num_steps)

        xs, dates = _date_axis([batch.date for batch in observations])
        points = [(x, *map(height, (own.value, *own.interval))) for x, own in zip(xs, observations, strict=True)]
        grid = [(100 - _scaled(line, 0, num_steps), f"{line * step:g}") for line in range(num_steps + 1)]
        return cls(name, observations, points, grid, dates, None if baseline is None else height(baseline))


Figure = Curves | Scatter | Bars | HeatMap | Trend
