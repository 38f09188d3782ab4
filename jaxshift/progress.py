"""Progress bars on stderr, drawn only on a terminal."""

import contextlib
import sys
from collections.abc import Callable, Iterator


@contextlib.contextmanager
def progress_bar(description: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Yields a function that advances the bar; without a total, the bar only shows that work goes on."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield lambda _: None
        return
    from rich import console, progress

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn() if total else progress.TimeElapsedColumn(),
    )
    stderr = console.Console(stderr=True)
    with progress.Progress(*columns, console=stderr, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("".join(filter(str.isprintable, description)), total=total)
        yield lambda amount: bar.advance(task, amount)
