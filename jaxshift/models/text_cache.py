"""Keeps what a model made of each text on disk. Trouble with the cache costs time, never a result."""

import contextlib
import hashlib
import logging
import pathlib
import sqlite3
import zlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from jaxshift.errors import plural
from jaxshift.files import PathLike, private_cache

_VERSION = 1
_SCHEMA = "CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB, checksum INT)"
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT)
_LOCK_SECONDS = 30
_logger = logging.getLogger(__name__)


def _key(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=16).digest()


class TextCache:
    """One SQLite file for each model, which several runs may share. It stores digests of texts, not texts.

    Args:
        kind: What it holds, such as "embeddings", which names its folder.
        fingerprint: Stands for all that the values depend on, besides the text.
        cache_dir: The user's choice, if any.
    """

    def __init__(self, kind: str, fingerprint: str, cache_dir: PathLike | None) -> None:
        self._name = f"v{_VERSION}-{hashlib.sha256(fingerprint.encode()).hexdigest()[:32]}.sqlite"
        self._kind, self._cache_dir, self._title = kind, cache_dir, f"The {kind.removesuffix('s')} cache"
        self.is_usable = True

    def get(self, texts: Sequence[str]) -> dict[str, bytes]:
        """Returns the values of those texts that are stored and intact."""
        wanted = {_key(text): text for text in texts}
        rows = self._run("SELECT key, vector, checksum FROM vectors WHERE key = ?", ((key,) for key in wanted))
        found = {
            wanted[key]: value
            for key, value, checksum in rows
            if key in wanted and isinstance(value, bytes) and zlib.crc32(key + value) == checksum
        }
        num_damaged = len(rows) - len(found)
        if num_damaged:
            _logger.warning("%s had %s; computing afresh.", self._title, plural(num_damaged, "damaged entry"))
        return found

    def put(self, values: Mapping[str, bytes]) -> None:
        keyed = ((_key(text), value) for text, value in values.items())
        rows = ((key, value, zlib.crc32(key + value)) for key, value in keyed)
        self._run("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)

    def drop(self, texts: Sequence[str]) -> None:
        self._run("DELETE FROM vectors WHERE key = ?", ((_key(text),) for text in texts))

    def exists(self) -> bool:
        with contextlib.suppress(OSError):
            return self._path().exists()
        return False

    def _path(self) -> pathlib.Path:
        return private_cache(self._cache_dir, self._kind) / self._name

    def _run(self, statement: str, arguments: Iterable[tuple[Any, ...]]) -> list[tuple[Any, ...]]:
        """Runs the statement for each set of arguments, in one transaction; returns no rows if the cache fails."""
        if not self.is_usable:
            return []
        try:
            path = self._path()
            if not path.exists():
                path.touch(mode=0o600)
            try:
                with contextlib.closing(sqlite3.connect(path, timeout=_LOCK_SECONDS)) as database, database:
                    database.execute(_SCHEMA)
                    return [row for values in arguments for row in database.execute(statement, values)]
            except (sqlite3.Error, UnicodeDecodeError) as error:
                if getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF not in _DAMAGE:
                    raise
                path.unlink(missing_ok=True)
                _logger.warning("%s %s was damaged; starting it afresh.", self._title, path)
        except (OSError, sqlite3.Error) as error:
            self.is_usable = False
            _logger.warning("%s cannot be used (%s). Pass another --cache_dir, or --nocache.", self._title, error)
        return []
