"""Keeps a save that fails to the one message that explains it."""

import logging
import sys
import threading
from typing import Any, TextIO


class _PythonThreadsOnly:
    """A stream that drops what native threads write; Python names those `Dummy-N`."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        return len(text) if threading.current_thread().name.startswith("Dummy-") else self._stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def silence() -> None:
    """Orbax logs each error that it also raises, and TensorStore prints a traceback for each write still under way."""
    logging.getLogger("absl").setLevel(logging.CRITICAL)
    if (original := sys.__stderr__) and sys.stderr is original:
        sys.stderr = _PythonThreadsOnly(original)
