"""Results for programs: JSON and CSV."""

import csv
import io
import json
from typing import Any, Protocol

from jaxshift.corpus.entity_tables import inert
from jaxshift.shift.comparison import ShiftMatrix

SCHEMA_VERSION = 1


class Result(Protocol):
    """Anything that `--json` can print."""

    def to_dict(self) -> dict[str, Any]: ...


def to_json(result: Result) -> str:
    """Returns one strict JSON object."""
    return json.dumps({"schema_version": SCHEMA_VERSION, **result.to_dict()}, allow_nan=False)


def to_csv(result: ShiftMatrix) -> str:
    """Returns a row for each test that ran on each pair; `shifted` is empty for "cannot tell"."""
    table = io.StringIO()
    writer = csv.writer(table)
    figures = ("distance", "low", "high", "pvalue", "statistic", "paper_statistic")
    writer.writerow(("source", "target", "test", "shifted", *figures, "schema_version"))
    for pair in result.pairs:
        for name, test in pair.tests.items():
            values = test.distance, *test.interval, test.pvalue, test.statistic, test.paper_statistic
            writer.writerow((inert(pair.source), inert(pair.target), name, test.shifted, *values, SCHEMA_VERSION))
    return table.getvalue()
