"""Standard streams that may be closed, full, or a pipe that nobody reads any longer."""

import os
import sys
from collections.abc import Callable
from typing import Any, TextIO


def _point_at_nothing(descriptor: int, mode: int) -> None:
    nothing = os.open(os.devnull, mode)
    if nothing != descriptor:
        os.dup2(nothing, descriptor)
        os.close(nothing)
    os.set_inheritable(descriptor, True)


class Forgiving:
    """A stream that keeps its first failure and drops the rest, so that a command still writes its files.

    Attributes:
        stream: The stream itself.
        error: Its failure, if it had one.
    """

    def __init__(self, stream: TextIO | None, descriptor: int) -> None:
        if stream is None:
            # The next file to be opened would take the closed stream's number, and get what libraries print.
            _point_at_nothing(descriptor, os.O_RDONLY)
        self.stream = stream or open(descriptor, "w", errors="backslashreplace", closefd=False)  # noqa: SIM115
        self.error: OSError | None = None

    def _attempt(self, action: Callable[[], object]) -> None:
        try:
            action()
        except OSError as error:
            self.error = self.error or error
            _point_at_nothing(self.stream.fileno(), os.O_WRONLY)  # Python flushes again at exit.

    def write(self, text: str) -> int:
        self._attempt(lambda: self.stream.write(text))
        return len(text)

    def flush(self) -> None:
        self._attempt(self.stream.flush)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)


def make_forgiving() -> Forgiving:
    """Replaces stdout and stderr, and returns the new stdout."""
    stdout = Forgiving(sys.stdout, 1)
    sys.stdout, sys.stderr = stdout, Forgiving(sys.stderr, 2)
    return stdout
