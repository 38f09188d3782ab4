"""Progress bars on stderr, drawn only on a terminal."""

import contextlib
import sys
from collections.abc import Iterator
from typing import Protocol


class Advance(Protocol):
    """Moves a bar on, and replaces the words beside it."""

    def __call__(self, amount: int, status: str = "", /) -> None: ...


@contextlib.contextmanager
def progress_bar(description: str, total: int | None = None, *, done: int = 0) -> Iterator[Advance]:
    """Yields a function that advances the bar; without a total, the bar only shows that work goes on."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield lambda amount, status="": None
        return
    from rich import console, progress

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn() if total else progress.TimeElapsedColumn(),
        progress.TextColumn("{task.fields[status]}", markup=False),
    )
    stderr = console.Console(stderr=True)
    with progress.Progress(
        *columns, console=stderr, transient=True, redirect_stdout=False, speed_estimate_period=300
    ) as bar:
        task = bar.add_task("".join(filter(str.isprintable, description)), total=total, completed=done, status="")
        yield lambda amount, status="": bar.update(task, advance=amount, status=status)
