"""The one place where a file's bytes become lines."""

import dataclasses
import functools
import gzip
import io
import itertools
import json
import os
import zlib
from collections.abc import Iterator
from typing import IO

from etils import epath

from jaxshift.errors import InputError

_HEAD_LINES = 20_000
# Bytes that are not UTF-8 arrive as surrogates. In practice they are Windows-1252, of which Latin-1 is a part.
_WINDOWS_1252 = {0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(0x80, 0x100)}


@dataclasses.dataclass
class TextFile:
    """A file that can be gone through several times, even if it is compressed or a pipe.

    Attributes:
        path: Where it is.
        encoding: Its encoding, if the user named one.
        notes: What its reader assumed or repaired, in order and without repeats.
    """

    path: epath.Path
    encoding: str | None = None
    notes: list[str] = dataclasses.field(default_factory=list)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def error(self, message: str, line_number: int | None = None) -> InputError:
        """Returns an error that starts with the place."""
        return InputError(f"{self.path}:{line_number}: {message}" if line_number else f"{self.path}: {message}")

    @functools.cached_property
    def head(self) -> list[str]:
        """The first lines, from which the format is judged."""
        return list(itertools.islice(self.lines(), _HEAD_LINES))

    def lines(self) -> Iterator[str]:
        """Yields each line without its line end."""
        try:
            with self._open() as raw:
                stream = gzip.GzipFile(fileobj=raw) if _peek(raw, 2) == b"\x1f\x8b" else raw
                encoding = self.encoding or json.detect_encoding(_peek(stream, 4))
                errors = "surrogateescape" if self.encoding is None and encoding.startswith("utf-8") else "strict"
                for number, line in enumerate(io.TextIOWrapper(stream, encoding, errors), 1):
                    if "\0" in line:
                        raise self.error("holds binary data. Export it as columns, JSON lines or plain text.", number)
                    yield (line if line.isascii() else self._repaired(line)).rstrip("\n")
        except LookupError as error:
            raise self.error(f"{self.encoding!r} is not an encoding. Try --encoding=utf-8 or cp1252.") from error
        except UnicodeError as error:
            raise self.error(f"cannot be decoded ({error}). Name its encoding with --encoding.") from error
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise self.error(f"is a damaged gzip file ({error}). Copy or download it again.") from error
        except OSError as error:
            raise self.error(f"cannot be read ({error.strerror or error}). Check the path and its rights.") from error

    def _repaired(self, line: str) -> str:
        try:
            line.encode()
        except UnicodeEncodeError:
            self.note("Read bytes that are not UTF-8 as Windows-1252; if letters look wrong, pass --encoding.")
            return line.translate(_WINDOWS_1252)
        # Files joined with `cat` have a byte-order mark at the start of each part.
        return line if line.startswith(("\ufeff\t", "\ufeff ")) else line.removeprefix("\ufeff")

    def _open(self) -> IO[bytes]:
        is_pipe = os.path.exists(self.path) and not os.path.isfile(self.path)
        return io.BytesIO(self._piped) if is_pipe else self.path.open("rb")

    @functools.cached_property
    def _piped(self) -> bytes:
        with open(self.path, "rb") as pipe:
            return pipe.read()


def _peek(stream: IO[bytes] | gzip.GzipFile, size: int) -> bytes:
    start = stream.read(size)
    stream.seek(0)
    return start
