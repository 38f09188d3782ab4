"""Decides when a stage is saved, and keeps its checkpoint, metrics and claim in step."""

import contextlib
import dataclasses
import logging
import signal
import time
from collections.abc import Iterator
from typing import Any

import jax

from jaxshift.errors import InputError
from jaxshift.training import hosts, signals
from jaxshift.training.metrics_log import MetricsLog
from jaxshift.training.stage import Position
from jaxshift.training.workdir import Workdir

SECONDS_BETWEEN_SAVES = 300
_logger = logging.getLogger(__name__)


class Saver:
    """Keeps nothing, as befits a run without a workdir."""

    @contextlib.contextmanager
    def opened(self) -> Iterator[None]:
        yield

    def restore(self, like: Any) -> tuple[Any, Position] | None:
        return None

    def log(self, row: dict[str, Any]) -> None:
        pass

    def wants_pause(self) -> bool:
        """Returns whether this process would like all to halt after the next step, and call `at_pause`."""
        return False

    def at_pause(self, arrays: Any, position: Position, *, is_last: bool) -> None:
        pass


class WorkdirSaver(Saver):
    """Saves one stage every so many steps or minutes, at its end, and before obeying a signal."""

    def __init__(self, workdir: Workdir, stage: str, *, first_step: int, every: int | None) -> None:
        from jaxshift.training.checkpoints import Checkpoints  # Orbax takes over a second to import.

        self._workdir, self._first_step, self._every = workdir, first_step, every
        self._stop, self._saved_at, self._cannot_log = signals.StopRequest(), time.monotonic(), False
        self._log = hosts.together(lambda: MetricsLog(workdir.path / "metrics.jsonl") if hosts.is_first() else None)
        self._checkpoints = Checkpoints(workdir.path / "checkpoints" / stage)

    @contextlib.contextmanager
    def opened(self) -> Iterator[None]:
        with self._stop.listening(), contextlib.closing(self._checkpoints):
            try:
                yield
            except InputError:
                # The steps that led up to a failure are the ones worth plotting.
                with contextlib.suppress(InputError):
                    self._write_log()
                raise
            # A stage that had already finished never pauses.
            if number := max(hosts.gather(self._stop.signal)):
                signals.obey(number)

    def restore(self, like: Any) -> tuple[Any, Position] | None:
        found = self._checkpoints.restore(like)
        if self._log:
            self._log.forget_after(self._first_step + (found[1]["step"] if found else 0))
        return found and (found[0], Position(**found[1]))

    def _write_log(self) -> None:
        if self._log:
            self._workdir.claim.check()
            self._log.write()

    def log(self, row: dict[str, Any]) -> None:
        if self._log:
            self._log.add(row)
            try:
                if self._log.is_stale:
                    self._write_log()
            except InputError:
                self._cannot_log = True  # Raising here would leave the other hosts waiting; a pause raises on all.

    def _is_due(self) -> bool:
        is_time = self._every is None and time.monotonic() - self._saved_at > SECONDS_BETWEEN_SAVES
        return is_time or self._cannot_log or self._workdir.claim.is_lost

    def wants_pause(self) -> bool:
        if jax.process_count() == 1:
            self._checkpoints.raise_if_failed()
        return bool(self._stop.signal) or self._is_due()

    def at_pause(self, arrays: Any, position: Position, *, is_last: bool) -> None:
        is_due = is_last or position.step % (self._every or position.step + 1) == 0
        if not any(hosts.gather(is_due or self.wants_pause())):
            return
        # Metrics go first, so that no checkpoint is ahead of them.
        hosts.on_first(self._write_log)
        self._checkpoints.save(position.step, arrays, dataclasses.asdict(position))
        self._saved_at, self._cannot_log = time.monotonic(), False
        if is_last or any(hosts.gather(self._stop.signal)):
            self._checkpoints.wait()
            if number := max(hosts.gather(self._stop.signal)):
                message = "Stopped by %s, and saved at step %d. The same command resumes from there."
                _logger.warning(message, signal.Signals(number).name, self._first_step + position.step)
                signals.obey(number)
