"""A monitor's latest batch, and its trend."""

from jaxshift.advice.monitor.results import Batch, Monitoring
from jaxshift.errors import plural
from jaxshift.report import wording
from jaxshift.report.sheets.sheet import Cell, Point, Section, Sheet, Toned
from jaxshift.shift.options import TESTS
from jaxshift.shift.verdict import subjects

_ANSWERS = {True: "alarm", False: "no alarm", None: "cannot tell"}
_NUM_BRIEF, _MOST_SHOWN = 5, 400


def _row(batch: Batch, tests: list[str]) -> list[Cell]:
    distances = (wording.distance(batch.tests[test].distance) if test in batch.tests else "-" for test in tests)
    place = [str(batch.number), batch.name, batch.time[:16].replace("T", " "), f"{batch.num_sentences:,}"]
    return [*place, *distances, Toned(_ANSWERS[batch.alarm], batch.alarm)]


def sheet(result: Monitoring) -> Sheet:
    batch, history = result.batch, result.history[-_MOST_SHOWN:]
    tests = [test for test in TESTS if any(test in old.tests for old in history)]
    trends = [
        (
            test,
            [
                Point(f"{old.number}: {old.name}", own.distance, own.interval, own.alarm)
                for old in history
                if (own := old.tests.get(test))
            ],
        )
        for test in tests
    ]
    latest: list[list[Cell]] = [
        [
            name,
            wording.distance(own.distance),
            " to ".join(map(wording.distance, own.interval)),
            f"{own.pvalue:.2g}",
            Toned(_ANSWERS[own.alarm], own.alarm),
        ]
        for name, own in batch.tests.items()
    ]
    differing = subjects([name for name, own in batch.tests.items() if own.alarm]) if batch.alarm else ""
    rests = {
        True: f"differs from the source in its {differing}",
        False: "is within bounds",
        None: "is too small to judge",
    }
    num_alarms = sum(old.alarm is True for old in result.history)
    return Sheet(
        answer=Toned(f"{_ANSWERS[batch.alarm].capitalize()}.", batch.alarm),
        rest=f"Batch {batch.number} {rests[batch.alarm]}.",
        facts=[
            ("source", result.source),
            ("batch", f"{result.target}, {plural(batch.num_sentences, 'sentence')}"),
            ("so far", f"{plural(num_alarms, 'alarm')} in {len(result.history):,}, kept in {result.state}"),
        ],
        trends=trends,
        sections=[
            Section("This batch", ["test", "distance", "95% interval", "p", ""], latest),
            Section(
                "History",
                ["", "batch", "time (UTC)", "sentences", *tests, ""],
                [_row(old, tests) for old in reversed(history)],
                "",
                _NUM_BRIEF,
            ),
        ],
        next_step=("To see what differs", result.next_command) if result.next_command else None,
        warnings=result.warnings,
        footnotes=[
            f"An alarm needs an interval above 0 and p ≤ {batch.threshold:.2g}, which holds the chance of any "
            f"false one among {result.horizon:,} batches to {result.alpha:.3g}.",
            *result.notes,
        ],
    )
