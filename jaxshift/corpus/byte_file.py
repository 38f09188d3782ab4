"""A file's bytes, as often as they are wanted, even if it is compressed or a pipe."""

import bz2
import contextlib
import functools
import gzip
import io
import lzma
import os
import re
import shutil
import tempfile
import weakref
import zlib
from collections.abc import Callable, Iterator
from typing import IO, Any

from etils import epath

from jaxshift.corpus import limits
from jaxshift.corpus.origin import Origin

_PIPED_IN_MEMORY = 1 << 23
_PACKINGS: dict[str, tuple[bytes, Callable[[IO[bytes]], Any]]] = {
    "gzip": (rb"\x1f\x8b", gzip.open),
    "bzip2": (rb"BZh\d1AY&SY", bz2.open),
    "xz": (rb"\xfd7zXZ", lzma.open),
}


class ByteFile(Origin):
    """A local file, a pipe or an object in a bucket."""

    def __init__(self, path: epath.Path) -> None:
        super().__init__(str(path))
        self.path = path

    def is_named(self, *extensions: str) -> bool:
        return re.sub(r"\.(gz|bz2|xz)$", "", self.path.name.lower()).endswith(extensions)

    @functools.cached_property
    def magic(self) -> bytes:
        """The first bytes, once unpacked."""
        with self.open() as stream:
            return stream.read(8)

    @contextlib.contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Yields the unpacked bytes, as a stream that can seek."""
        try:
            unpack = self._unpack
            with self._open_packed() as raw:
                yield unpack(raw) if unpack else raw
        except OSError as error:
            raise self.error(f"cannot be read ({error.strerror or error}). Check the path and its rights.") from error

    @functools.cached_property
    def _unpack(self) -> Callable[[IO[bytes]], IO[bytes]] | None:
        """Unpacking is quick beside parsing, so a damaged or absurd file is refused before any of it is used."""
        with self._open_packed() as raw:
            start = raw.read(10)
            raw.seek(0)
            for name, (magic, unpack) in _PACKINGS.items():
                if not re.match(magic, start):
                    continue
                try:
                    stream = unpack(raw)
                    while stream.read(1 << 22):
                        if limits.unpacks_too_far(raw.tell(), stream.tell()):
                            raise self.error(limits.TOO_PACKED)
                except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
                    raise self.error(f"is a damaged {name} file ({error}). Copy or download it again.") from error
                return unpack
        return None

    def _open_packed(self) -> IO[bytes]:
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
