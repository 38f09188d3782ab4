"""Lets a run save before it obeys SIGTERM or Ctrl-C."""

import contextlib
import signal
import threading
from collections.abc import Iterator
from typing import Any, NoReturn


class StopRequest:
    """The signal that asked this process to stop, or 0."""

    def __init__(self) -> None:
        self.signal = 0

    def _receive(self, number: int, frame: Any) -> None:
        if self.signal and number == signal.SIGINT:
            raise KeyboardInterrupt  # Whoever presses it twice will not wait.
        self.signal = number

    @contextlib.contextmanager
    def listening(self) -> Iterator[None]:
        """Holds both signals back. Only the main thread can, and a signal that the caller ignores stays ignored."""
        is_main = threading.current_thread() is threading.main_thread()
        numbers = [n for n in (signal.SIGTERM, signal.SIGINT) if is_main and signal.getsignal(n) != signal.SIG_IGN]
        before = {number: signal.signal(number, self._receive) for number in numbers}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, signal.SIG_DFL if handler is None else handler)


def obey(number: int) -> NoReturn:
    """Ends the program as the signal would have, with the status that shells and schedulers expect."""
    raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)
