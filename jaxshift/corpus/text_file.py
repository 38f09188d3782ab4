"""The one place where a file's bytes are decompressed, decoded and split into lines."""

import bz2
import contextlib
import functools
import gzip
import io
import itertools
import json
import lzma
import os
import re
import shutil
import tempfile
import weakref
import zlib
from collections.abc import Callable, Iterator
from typing import IO, Any, TypeVar

from etils import epath

from jaxshift.corpus import limits
from jaxshift.corpus.origin import LocatedError, Origin

_Result = TypeVar("_Result")
_MAGIC_BYTES = 4096
_HEAD_LINES = 5000
_HEAD_CHARACTERS = 4_000_000
_CHUNK_CHARACTERS = 1 << 16
# Python's csv module doubles the carriage return on Windows.
_LINE_END = re.compile(r"\r\r?\n|\r")
# Files joined with `cat` have a byte-order mark at the start of each part. One that stands alone is a token.
_INNER_BOM = re.compile(r"^\ufeff(?![\t ])", re.MULTILINE)
# With Windows-1251 among these, short Western files are sometimes taken for Cyrillic.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be", "cp1252")
# Bytes that are not UTF-8 arrive as surrogates. In practice they are Windows-1252, of which Latin-1 is a part.
_WINDOWS_1252 = {0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(0x80, 0x100)}
_PIPED_IN_MEMORY = 1 << 23
_COMPRESSIONS: dict[str, tuple[bytes, Callable[[IO[bytes]], Any]]] = {
    "gzip": (rb"\x1f\x8b", gzip.open),
    "bzip2": (rb"BZh\d1AY&SY", bz2.open),
    "xz": (rb"\xfd7zXZ", lzma.open),
}


class LongLineError(LocatedError):
    """A line is over the limit."""


class TextFile(Origin):
    """A local file, a pipe or an object in a bucket, perhaps compressed, that can be iterated several times.

    Attributes:
        path: Where it is.
        encoding: Its encoding, if the user named one.
        tags: The file that holds its words' tags, if they are apart.
    """

    def __init__(self, path: epath.Path, encoding: str | None = None) -> None:
        super().__init__(str(path))
        self.path, self.encoding = path, encoding
        self.tags: TextFile | None = None
        self._all_lines: list[str] | None = None

    def beside(self, name: str) -> "TextFile | None":
        """Returns the file of that name in the same folder, if there is one."""
        path = self.path.parent / name
        return TextFile(path, self.encoding) if path.exists() else None

    def is_named(self, *extensions: str) -> bool:
        return re.sub(r"\.(gz|bz2|xz)$", "", self.path.name.lower()).endswith(extensions)

    @functools.cached_property
    def magic(self) -> bytes:
        """The first bytes, once decompressed."""
        with self.open() as stream:
            return stream.read(_MAGIC_BYTES)

    @contextlib.contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Yields the decompressed bytes, as a stream that can seek."""
        try:
            decompress = self._decompress
            with self._open_raw() as raw:
                yield decompress(raw) if decompress else raw
        except OSError as error:
            raise self.error(f"cannot be read ({error.strerror or error}). Check the path and its rights.") from error

    @functools.cached_property
    def _decompress(self) -> Callable[[IO[bytes]], IO[bytes]] | None:
        """Checks the whole file first, so that damage or a zip bomb is refused before anything is parsed."""
        with self._open_raw() as raw:
            start = raw.read(10)
            raw.seek(0)
            for name, (magic, decompress) in _COMPRESSIONS.items():
                if not re.match(magic, start):
                    continue
                try:
                    stream = decompress(raw)
                    while stream.read(1 << 22):
                        if limits.expands_too_far(raw.tell(), stream.tell()):
                            raise self.error(limits.TOO_COMPRESSED)
                except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
                    raise self.error(f"is a damaged {name} file ({error}). Copy or download it again.") from error
                return decompress
        return None

    def _open_raw(self) -> IO[bytes]:
        is_pipe = os.path.exists(self.path) and not os.path.isfile(self.path)
        return io.BufferedReader(_Cursor(self._piped)) if is_pipe else self.path.open("rb")

    @functools.cached_property
    def _piped(self) -> IO[bytes]:
        """A copy of a pipe's content. A large one spills into a private, unnamed file."""
        copy = tempfile.SpooledTemporaryFile(_PIPED_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, copy.close)
        with open(self.path, "rb") as pipe:
            shutil.copyfileobj(pipe, copy)
        return copy

    @functools.cached_property
    def start(self) -> str:
        """The first characters, unchanged, however long the first line is."""
        return next(self._pieces(), "")

    @functools.cached_property
    def head(self) -> list[str]:
        """The first lines, from which the format is detected."""
        lines, size = [], 0
        for line in itertools.islice(self.lines(), _HEAD_LINES):
            lines.append(line)
            size += len(line)
            if size > _HEAD_CHARACTERS:
                return lines
        self._all_lines = lines if len(lines) < _HEAD_LINES else None  # A small file is not read again.
        return lines

    def lines(self) -> Iterator[str]:
        """Yields each line without its line end."""
        return iter(self._all_lines or itertools.chain.from_iterable(self._runs_of_lines()))

    def text(self) -> str:
        """Returns the whole text with its line ends as they stand, so that offsets into it hold."""
        pieces, size = [], 0
        for piece in self._pieces():
            pieces.append(piece)
            size += len(piece)
            if size > limits.WHOLE_CHARACTERS:
                raise self.error(f"has over {limits.WHOLE_CHARACTERS:,} characters. Split it, or write JSON lines.")
        return "".join(pieces)

    def _runs_of_lines(self) -> Iterator[list[str]]:
        """Yields many lines at a time, which are far quicker to check than single ones."""
        unfinished: list[str] = []
        size = num_lines = 0
        for piece in self._pieces():
            # A carriage return at the very end may be the start of a longer line end.
            cut = max(piece.rfind("\n"), piece.rfind("\r", 0, -2) if "\n" not in piece else -1) + 1
            if cut:
                lines = _split("".join([*unfinished, piece[:cut]]))
                unfinished, size, num_lines = [], 0, num_lines + len(lines)
                yield lines
            unfinished.append(piece[cut:])
            size += len(piece) - cut
            if size > limits.LINE_CHARACTERS:
                raise LongLineError(
                    f"{self.name}:{num_lines + 1}: the line has over {limits.LINE_CHARACTERS:,} characters. "
                    "Break it into lines, or check that it is the right file."
                )
        if size:
            yield _split("".join(unfinished))

    def _pieces(self) -> Iterator[str]:
        """Yields the decoded text in chunks."""
        encoding = self.encoding or self._detected_encoding
        errors = "surrogateescape" if self.encoding is None and encoding.startswith("utf-8") else "strict"
        try:
            with self.open() as stream:
                text = io.TextIOWrapper(stream, encoding, errors, newline="\n")
                while piece := text.read(_CHUNK_CHARACTERS):
                    if "\0" in piece:
                        raise self.error("holds binary data. Export it as columns, JSON, a table or plain text.")
                    yield piece if piece.isascii() else self._with_windows_1252(piece)
        except LookupError as error:
            raise self.error(f"{self.encoding!r} is not an encoding. Try --encoding=utf-8 or cp1252.") from error
        except UnicodeError as error:
            raise self.error(f"cannot be decoded ({error}). Name its encoding with --encoding.") from error

    @functools.cached_property
    def _detected_encoding(self) -> str:
        if self.magic.isascii() and b"\0" not in self.magic:
            return "utf-8"  # Loading chardet's models takes longer than reading most files.
        import chardet

        encoding = chardet.detect(self.magic, include_encodings=_ENCODINGS, compat_names=False)["encoding"]
        if encoding is None:
            return json.detect_encoding(self.magic)  # chardet takes very short or mostly CJK UTF-16 for binary.
        # Windows-1252 is decoded on top of UTF-8, since files that were joined or pasted into mix the two.
        return "utf-8" if encoding == "cp1252" else encoding

    def _with_windows_1252(self, piece: str) -> str:
        try:
            piece.encode()
        except UnicodeEncodeError:
            self.note("Read bytes that are not UTF-8 as Windows-1252; if letters look wrong, pass --encoding.")
            return piece.translate(_WINDOWS_1252)
        return piece


def once_per_file(function: Callable[[TextFile], _Result]) -> Callable[[TextFile], _Result]:
    """Caches an analysis that both detection and the reader need, for as long as its file lives."""
    results = weakref.WeakKeyDictionary[TextFile, _Result]()
    return lambda file: results[file] if file in results else results.setdefault(file, function(file))


def _split(text: str) -> list[str]:
    text = _LINE_END.sub("\n", text) if "\r" in text else text
    text = _INNER_BOM.sub("", text) if "\ufeff" in text else text
    return text.removesuffix("\n").split("\n")


class _Cursor(io.RawIOBase):
    """An independent read position in a shared file, which it never closes."""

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
