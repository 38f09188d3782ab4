"""The one place where a file's bytes become lines."""

import dataclasses
import functools
import gzip
import io
import itertools
import json
import os
import re
import shutil
import tempfile
import weakref
import zlib
from collections.abc import Iterator
from typing import IO, Any

from etils import epath

from jaxshift.errors import InputError

_HEAD_LINES = 5000
_CHUNK_CHARACTERS = 1 << 16
_PIPED_IN_MEMORY = 1 << 23
# Python's csv module doubles the carriage return on Windows.
_LINE_END = re.compile(r"\r\r?\n|\r")
# Files joined with `cat` have a byte-order mark at the start of each part. One that stands alone is a token.
_INNER_BOM = re.compile(r"^\ufeff(?![\t ])", re.MULTILINE)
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

    @functools.cached_property
    def name(self) -> str:
        return str(self.path)

    def is_named(self, *extensions: str) -> bool:
        return self.path.name.lower().removesuffix(".gz").endswith(extensions)

    def error(self, message: str, line_number: int | None = None) -> InputError:
        """Returns an error that starts with the place."""
        return InputError(f"{self.path}:{line_number}: {message}" if line_number else f"{self.path}: {message}")

    @functools.cached_property
    def head(self) -> list[str]:
        """The first lines, from which the format is judged."""
        return list(itertools.islice(self.lines(), _HEAD_LINES))

    def lines(self) -> Iterator[str]:
        """Yields each line without its line end."""
        return itertools.chain.from_iterable(chunk.removesuffix("\n").split("\n") for chunk in self._chunks())

    def _chunks(self) -> Iterator[str]:
        """Yields runs of whole lines, which are far quicker to check than single ones."""
        try:
            with self._open() as raw:
                stream = gzip.GzipFile(fileobj=raw) if _peek(raw, 2) == b"\x1f\x8b" else raw
                encoding = self.encoding or json.detect_encoding(_peek(stream, 4))
                errors = "surrogateescape" if self.encoding is None and encoding.startswith("utf-8") else "strict"
                text = io.TextIOWrapper(stream, encoding, errors, newline="\n")
                while chunk := text.read(_CHUNK_CHARACTERS):
                    if "\0" in (chunk := chunk + text.readline()):
                        raise self.error("holds binary data. Export it as columns, JSON lines or plain text.")
                    chunk = _LINE_END.sub("\n", chunk) if "\r" in chunk else chunk
                    yield chunk if chunk.isascii() else self._repaired(chunk)
        except LookupError as error:
            raise self.error(f"{self.encoding!r} is not an encoding. Try --encoding=utf-8 or cp1252.") from error
        except UnicodeError as error:
            raise self.error(f"cannot be decoded ({error}). Name its encoding with --encoding.") from error
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise self.error(f"is a damaged gzip file ({error}). Copy or download it again.") from error
        except OSError as error:
            raise self.error(f"cannot be read ({error.strerror or error}). Check the path and its rights.") from error

    def _repaired(self, chunk: str) -> str:
        try:
            chunk.encode()
        except UnicodeEncodeError:
            self.note("Read bytes that are not UTF-8 as Windows-1252; if letters look wrong, pass --encoding.")
            chunk = chunk.translate(_WINDOWS_1252)
        return _INNER_BOM.sub("", chunk) if "\ufeff" in chunk else chunk

    def _open(self) -> IO[bytes]:
        is_pipe = os.path.exists(self.path) and not os.path.isfile(self.path)
        return io.BufferedReader(_Cursor(self._piped)) if is_pipe else self.path.open("rb")

    @functools.cached_property
    def _piped(self) -> IO[bytes]:
        """A copy of what a pipe gave. A large one goes to a private file without a name, not into memory."""
        copy = tempfile.SpooledTemporaryFile(_PIPED_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, copy.close)
        with open(self.path, "rb") as pipe:
            shutil.copyfileobj(pipe, copy)
        return copy


class _Cursor(io.RawIOBase):
    """A place in a file that others read too, and that stays open."""

    def __init__(self, shared: IO[bytes]) -> None:
        self._shared, self._position = shared, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._shared.seek(self._position)
        self._position = self._shared.seek(offset, whence)
        return self._position

    def readinto(self, buffer: Any) -> int:
        self._shared.seek(self._position)
        data = self._shared.read(len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


def _peek(stream: IO[bytes] | gzip.GzipFile, size: int) -> bytes:
    start = stream.read(size)
    stream.seek(0)
    return start
