"""A monitor's folder. Every file is written whole, and one run at a time holds it."""

import contextlib
import io
import json
import os
import time
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from jaxshift.advice.monitor.results import Batch
from jaxshift.errors import BusyError, InputError
from jaxshift.files import PathLike, to_path, write_whole
from jaxshift.progress import progress_bar
from jaxshift.shift.results import plain_fields
from jaxshift.training import manifest
from jaxshift.training.claim import Claim

_VERSION = 1
_SETTINGS, _REFERENCE, _HISTORY = "monitor.json", "reference.npz", "history.jsonl"
_PATIENCE_SECONDS, _RETRY_SECONDS = 3600, 0.5


class State:
    def __init__(self, folder: PathLike) -> None:
        self.name, self._folder = os.fspath(folder), to_path(folder)
        self._claim = Claim(self._folder)

    def _make_folder(self) -> None:
        try:
            if self._folder.exists() and not (self._folder / _SETTINGS).exists():
                names = [path.name for path in self._folder.iterdir()]
                # Another run may have made it just now.
                if _SETTINGS not in names and any(name in (_REFERENCE, _HISTORY) for name in names):
                    raise InputError(
                        f"{self.name}: has a history but no {_SETTINGS}. Put it back, or choose another --state."
                    )
            if "://" not in self.name:
                os.makedirs(self._folder, mode=0o700, exist_ok=True)  # An embedding reveals much of its sentence.
        except OSError as error:
            raise InputError(
                f"{self.name}: cannot be used ({error.strerror or error}). Give --state a folder."
            ) from error

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        """Waits for any other run to end. One that was killed holds nothing."""
        self._make_folder()
        deadline = time.monotonic() + _PATIENCE_SECONDS
        with progress_bar(f"Waiting for {self.name}"):
            while True:
                try:
                    self._claim.take()
                    break
                except BusyError:
                    if time.monotonic() > deadline:
                        raise InputError(f"{self.name}: another run has held it for an hour. Stop that one.") from None
                    time.sleep(_RETRY_SECONDS)
        try:
            yield
        finally:
            self._claim.release()

    def _write(self, name: str, content: bytes) -> None:
        self._claim.check()
        write_whole(self._folder / name, [content], overwrite=True)

    def _versioned(self, name: str, line: int, text: bytes) -> dict[str, Any]:
        try:
            stored = json.loads(text)
            version = stored["version"]
        except (ValueError, KeyError, TypeError) as error:
            raise self._damaged(name, line) from error
        if version != _VERSION:
            raise InputError(f"{self._folder / name}: has version {version}; this release reads 1. Upgrade jaxshift.")
        return stored

    def _damaged(self, name: str, line: int) -> InputError:
        fix = "Delete that line" if name == _HISTORY else "Restore it"
        return InputError(f"{self._folder / name}:{line}: is damaged. {fix}, or start afresh with another --state.")

    def settle(self, wanted: Mapping[str, Any]) -> None:
        """Records what the reference is made of, or raises if the history was made against another."""
        if not (path := self._folder / _SETTINGS).exists():
            self._write(_SETTINGS, json.dumps({"version": _VERSION, **wanted}, indent=2).encode())
            return
        try:
            changes = "; ".join(manifest.differences(self._versioned(_SETTINGS, 1, path.read_bytes()), wanted, {}))
        except (KeyError, TypeError) as error:
            raise self._damaged(_SETTINGS, 1) from error
        if changes:
            raise InputError(
                f"{self.name}: {changes}. A trend needs one reference: undo that, or choose another --state."
            )

    def vectors(self, key: str) -> np.ndarray | None:
        """Returns the reference's embeddings, unless they are lost, damaged or made otherwise than `key` says."""
        try:
            with np.load(io.BytesIO((self._folder / _REFERENCE).read_bytes())) as stored:
                return stored["vectors"] if stored["key"] == key else None
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
            return None

    def keep_vectors(self, key: str, vectors: np.ndarray) -> None:
        np.savez(content := io.BytesIO(), key=key, vectors=vectors)
        self._write(_REFERENCE, content.getvalue())

    def _lines(self) -> list[bytes]:
        return path.read_bytes().splitlines() if (path := self._folder / _HISTORY).exists() else []

    def history(self) -> Sequence[Batch]:
        batches = []
        for line, text in enumerate(self._lines(), 1):
            try:
                batches += [Batch.from_dict(self._versioned(_HISTORY, line, text))] if text.strip() else []
            except (KeyError, TypeError, AttributeError) as error:
                raise self._damaged(_HISTORY, line) from error
        return batches

    def append(self, batch: Batch) -> None:
        entry = json.dumps({"version": _VERSION, **plain_fields(batch)}, allow_nan=False).encode()
        self._write(_HISTORY, b"\n".join([*self._lines(), entry, b""]))
