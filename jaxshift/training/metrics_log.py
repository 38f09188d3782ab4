"""metrics.jsonl: a row for each step, for `pandas.read_json(path, lines=True)`."""

import json
import time
from typing import Any

from etils import epath

from jaxshift.errors import InputError
from jaxshift.files import write_whole

_LEAST_SECONDS_APART = 10
_SECONDS_PER_ROW = 1e-3


class MetricsLog:
    """The rows so far. A bucket cannot be appended to, so the file is written whole, less often as it grows."""

    def __init__(self, path: epath.Path) -> None:
        self._path, self._written_at = path, time.monotonic()
        try:
            lines = path.read_bytes().splitlines(keepends=True) if path.exists() else []
            self._lines = {json.loads(line)["step"]: line for line in lines if line.strip()}
        except (OSError, ValueError, TypeError, KeyError) as error:
            raise InputError(
                f"{path}: is damaged ({error}). Delete it; the run resumes without its old rows."
            ) from error

    def forget_after(self, step: int) -> None:
        """Drops the rows of steps that were lost with a killed run, and will be taken again."""
        self._lines = {number: line for number, line in self._lines.items() if number <= step}

    def add(self, row: dict[str, Any]) -> None:
        """Adds a step's row, or more figures to it."""
        merged = json.loads(self._lines.get(row["step"], "{}")) | row
        self._lines[row["step"]] = json.dumps(merged).encode() + b"\n"

    @property
    def is_stale(self) -> bool:
        return time.monotonic() - self._written_at > _LEAST_SECONDS_APART + _SECONDS_PER_ROW * len(self._lines)

    def write(self) -> None:
        write_whole(self._path, self._lines.values(), overwrite=True)
        self._written_at = time.monotonic()
