"""The view of `monitor`."""

from collections.abc import Sequence

from jaxshift.advice.monitor_state import METHOD, Batch
from jaxshift.advice.monitoring import Monitoring
from jaxshift.errors import percent, plural
from jaxshift.report import charts, wording
from jaxshift.report.layout import SHIFT_TONES, Cell, Chart, Headline, Styled, Table, View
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


def _trend(history: Sequence[Batch], name: str) -> Chart:
    tested = ((batch, batch.tests[name]) for batch in history if name in batch.tests)
    observations = [
        charts.Observation(
            f"{batch.number}: {batch.name}", test.distance, test.interval, bool(test.alarm), batch.method != METHOD
        )
        for batch, test in tested
    ]
    is_mixed = any(observation.is_outdated for observation in observations)
    remark = "Hollow points are from an earlier release, and not comparable with the rest." if is_mixed else ""
    return Chart(f"Distance in {name}", remark, charts.Trend.of(name, observations))


def _history_row(batch: Batch, tests: Sequence[str]) -> list[Cell]:
    distances = (f"{batch.tests[name].distance:.3f}" if name in batch.tests else "-" for name in tests)
    time = batch.time[:16].replace("T", " ")
    number = f"{batch.number}{'' if batch.method == METHOD else ' †'}"
    return [number, batch.name, time, f"{batch.num_sentences:,}", *distances, _alarm_cell(batch.alarm)]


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
            [_trend(history, name) for name in tests],
            Table("This batch", ["test", "distance", "95% interval", "p", ""], latest),
            Table(
                "History",
                ["", "batch", "time (UTC)", "sentences", *tests, ""],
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
