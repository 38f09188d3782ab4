"""The view of `monitor`."""

import datetime
from collections.abc import Iterator, Sequence

from jaxshift.advice.monitor_state import METHOD, Batch, TaggerFigures
from jaxshift.advice.monitoring import Monitoring
from jaxshift.errors import percent, plural
from jaxshift.report import charts, wording
from jaxshift.report.layout import SHIFT_TONES, Cell, Chart, Headline, Score, Styled, Table, View
from jaxshift.shift.options import TESTS
from jaxshift.shift.verdict import subjects

_ALARMS = {True: "alarm", False: "no alarm", None: "cannot tell"}
_TERMINAL_BATCHES, _MAX_BATCHES = 5, 400


def _alarm_cell(alarm: bool | None) -> Styled:
    return Styled(_ALARMS[alarm], SHIFT_TONES[alarm])


def _batch_headline(batch: Batch) -> Headline:
    if batch.alarm:
        differing = subjects([name for name, test in batch.tests.items() if test.alarm])
        finding = f"differs from the source in its {differing}"
    else:
        finding = "is too small to judge" if batch.alarm is None else "is within bounds"
    answer = f"{_ALARMS[batch.alarm].capitalize()}."
    return Headline(answer, f"Batch {batch.number} {finding}.", SHIFT_TONES[batch.alarm])


def _observation(batch: Batch, value: float, interval: tuple[float, float] | None = None) -> charts.Observation:
    date, label = datetime.date.fromisoformat(batch.date), f"{batch.number}: {batch.name}, {value:.3f}"
    return charts.Observation(label, date, value, interval or (value, value), bool(batch.alarm))


def _trend(history: Sequence[Batch], name: str) -> Chart:
    tested = ((batch, batch.tests[name]) for batch in history if name in batch.tests)
    observations = [
        _observation(batch, test.distance, test.interval)._replace(
            is_alarm=bool(test.alarm), is_outdated=batch.method != METHOD
        )
        for batch, test in tested
    ]
    is_mixed = any(observation.is_outdated for observation in observations)
    remark = " Hollow points are from an earlier release, and not comparable with the rest." if is_mixed else ""
    return Chart(
        f"Distance in {name}", f"With 95% intervals; red is an alarm.{remark}", charts.Trend.of(name, observations)
    )


def _tagger_trends(history: Sequence[Batch]) -> Iterator[Chart]:
    """Draws the batches of the latest tagger alone, since another's figures would pass for a change in the text."""
    tagged = [(batch, batch.tagger) for batch in history if batch.tagger]
    if not tagged:
        return
    latest = tagged[-1][1]
    tagged = [(batch, own) for batch, own in tagged if own.model == latest.model]
    remark = f"Of {latest.model}. The dashed line is the source's."
    rates = [_observation(batch, own.batch.entity_rate) for batch, own in tagged]
    yield Chart("Entities in 100 words", remark, charts.Trend.of("entity rate", rates, latest.source.entity_rate))
    scores = [_observation(batch, own.batch.confidence) for batch, own in tagged if own.batch.confidence is not None]
    if scores:
        yield Chart("Mean confidence", remark, charts.Trend.of("confidence", scores, latest.source.confidence))
    estimates = [_observation(batch, own.f1, own.interval) for batch, own in tagged if own.f1 is not None]
    if estimates:
        yield Chart("Estimated F1", "With 90% intervals.", charts.Trend.of("estimated F1", estimates))


def _tagger_table(figures: TaggerFigures | None) -> Table:
    rows: list[list[Cell]] = []
    if figures:
        sides = figures.source, figures.batch
        rows.append(["entities in 100 words", *(f"{own.entity_rate:.1f}" for own in sides)])
        if any(own.confidence is not None for own in sides):
            rows.append(["confidence", *("" if own.confidence is None else f"{own.confidence:.2f}" for own in sides)])
        if figures.f1 is not None:
            rows.append(["estimated F1", "", Score(figures.f1, figures.interval)])
    remark = (
        "" if figures and figures.f1 is not None else "An estimated F1 needs scores, and labels in --dev or --source."
    )
    return Table("The tagger", [figures.model if figures else "", "source", "batch"], rows, remark)


def _changes(result: Monitoring) -> Table:
    words = [f"{side.capitalize()} of: {' · '.join(own)}" for side, own in (result.quotes or {}).items() if own]
    return Table("What changed", (), [[line] for line in (*result.batch.changes, *words)])


def _history_row(batch: Batch, tests: Sequence[str]) -> list[Cell]:
    distances = (f"{batch.tests[name].distance:.3f}" if name in batch.tests else "-" for name in tests)
    number = f"{batch.number}{'' if batch.method == METHOD else ' †'}"
    return [number, batch.name, batch.date, f"{batch.num_sentences:,}", *distances, _alarm_cell(batch.alarm)]


def monitoring(result: Monitoring) -> View:
    batch, history = result.batch, result.history[-_MAX_BATCHES:]
    tests = [name for name in TESTS if any(name in old.tests for old in history)]
    latest: list[list[Cell]] = [
        [name, f"{test.distance:.3f}", wording.interval(test.interval), f"{test.pvalue:.2g}", _alarm_cell(test.alarm)]
        for name, test in batch.tests.items()
    ]
    num_alarms = sum(old.alarm is True for old in result.history)
    repeats = f", {percent(batch.near_copies)} of them repeats" if batch.near_copies else ""
    return View(
        title=result.target,
        headline=_batch_headline(batch),
        facts=[
            ("source", result.source),
            ("batch", f"{result.target}, {plural(batch.num_sentences, 'sentence')}{repeats}"),
            ("so far", f"{plural(num_alarms, 'alarm')} in {len(result.history):,}, kept in {result.state}"),
        ],
        warnings=result.warnings,
        sections=[
            _changes(result),
            [*(_trend(history, name) for name in tests), *_tagger_trends(history)],
            [Table("This batch", ["test", "distance", "95% interval", "p", ""], latest), _tagger_table(batch.tagger)],
            Table(
                "History",
                ["", "batch", "date", "sentences", *tests, ""],
                [_history_row(old, tests) for old in reversed(history)],
                terminal_rows=_TERMINAL_BATCHES,
            ),
        ],
        next_step=("To see what differs", result.next_command) if result.next_command else None,
        footnotes=[
            f"An alarm needs an interval above 0 and p ≤ {batch.threshold:.2g}, which holds the chance of any "
            f"false one among {result.horizon:,} batches to {result.alpha:.3g}.",
            *([f"† {result.change_of_method}"] if result.change_of_method else []),
            *result.notes,
        ],
    )
