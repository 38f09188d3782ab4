"""A monitor's folder: its settings, the reference's embeddings and the history. One run at a time locks it."""

import contextlib
import dataclasses
import datetime
import io
import json
import os
import time
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np

from jaxshift.errors import BusyError, InputError
from jaxshift.files import PathLike, to_path, write_whole
from jaxshift.progress import progress_bar
from jaxshift.results import json_fields
from jaxshift.training import manifest
from jaxshift.training.lock import Lock

# Version 2 of the settings added `dtype`, and version 2 of the history `near_copies` and the fields after it.
_SETTINGS_VERSION, _HISTORY_VERSION = 2, 2
# Raise this when distances change. Method 1 took repeats and typography for shift.
METHOD = 2
_SETTINGS, _REFERENCE, _HISTORY = "monitor.json", "reference.npz", "history.jsonl"
DTYPES = ("float32", "bfloat16")
_PATIENCE_SECONDS, _RETRY_SECONDS = 3600, 0.5


@dataclasses.dataclass(frozen=True, kw_only=True)
class BatchTest:
    """One test of one batch.

    It alarms if `pvalue` reaches the batch's threshold, `interval` leaves out 0, and `distance` reaches `min_distance`.
    """

    distance: float
    interval: tuple[float, float]
    level: float
    pvalue: float
    min_distance: float
    alarm: bool | None


@dataclasses.dataclass(frozen=True, kw_only=True)
class Output:
    """What a tagger finds in some text: entities in 100 words, and their mean confidence if it has any."""

    entity_rate: float
    by_type: dict[str, float]
    confidence: float | None


@dataclasses.dataclass(frozen=True, kw_only=True)
class TaggerFigures:
    """A tagger's output on the reference and on a batch, with its estimated F1 there if labels and scores allow."""

    model: str
    source: Output
    batch: Output
    f1: float | None
    interval: tuple[float, float] | None

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        parts: dict[str, Any] = {side: Output(**stored[side]) for side in ("source", "batch")}
        return cls(**{**stored, **parts, "interval": stored["interval"] and tuple(stored["interval"])})


@dataclasses.dataclass(frozen=True, kw_only=True)
class Batch:
    """One batch's entry in the history.

    Attributes:
        number: Its place, from 1.
        time: When it was tested, in UTC.
        sha256: A digest of its sentences, in whatever order.
        alarm: Whether any test raised one; None if the batch was too small for any to.
        threshold: The p-value that a test had to reach.
        near_copies: The share of its sentences that repeat an earlier one, or nearly; None under method 1.
        method: The version of the distances. Those of different methods cannot be compared.
        date: The day that it is from: the one that was given, or else that of `time`.
        tagger: The figures of `model`, if one was given.
        changes: After an alarm, what differs from the reference, in sentences that quote no text.
    """

    number: int
    name: str
    time: str
    sha256: str
    num_sentences: int
    alarm: bool | None
    threshold: float
    tests: dict[str, BatchTest]
    near_copies: float | None = None
    method: int = METHOD
    date: str = ""
    tagger: TaggerFigures | None = None
    changes: tuple[str, ...] = ()

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        if stored.get("version", 1) == 1:
            stored = {
                "near_copies": None,
                "method": 1,
                "date": stored["time"][:10],
                "tagger": None,
                "changes": (),
                **stored,
            }
        tests = {name: BatchTest(**own | {"interval": tuple(own["interval"])}) for name, own in stored["tests"].items()}
        datetime.date.fromisoformat(stored["date"])
        batch = cls(**{own.name: stored[own.name] for own in dataclasses.fields(cls)})
        tagger = stored["tagger"] and TaggerFigures.from_dict(stored["tagger"])
        return dataclasses.replace(batch, tests=tests, tagger=tagger, changes=tuple(stored["changes"]))


class State:
    """The folder given as `--state`. All but `locked` may be called only while it is locked."""

    def __init__(self, folder: PathLike) -> None:
        self.name, self._folder = os.fspath(folder), to_path(folder)
        self._lock = Lock(self._folder)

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
    def locked(self) -> Iterator[None]:
        """Locks the folder, waiting for any other run to end. The lock of a killed run is ignored."""
        self._make_folder()
        deadline = time.monotonic() + _PATIENCE_SECONDS
        with progress_bar(f"Waiting for {self.name}"):
            while True:
                try:
                    self._lock.acquire()
                    break
                except BusyError:
                    if time.monotonic() > deadline:
                        raise InputError(f"{self.name}: another run has held it for an hour. Stop that one.") from None
                    time.sleep(_RETRY_SECONDS)
        try:
            yield
        finally:
            self._lock.release()

    def _write(self, name: str, content: bytes) -> None:
        self._lock.check()
        write_whole(self._folder / name, [content], overwrite=True)

    def _parse(self, name: str, line: int, text: bytes, latest: int) -> dict[str, Any]:
        try:
            stored = json.loads(text)
            version = stored["version"]
        except (ValueError, KeyError, TypeError) as error:
            raise self._damaged(name, line) from error
        if version not in range(1, latest + 1):
            raise InputError(
                f"{self._folder / name}: has version {version}; this release reads up to {latest}. Upgrade jaxshift."
            )
        return stored

    def _damaged(self, name: str, line: int) -> InputError:
        fix = "Delete that line" if name == _HISTORY else "Restore it"
        return InputError(f"{self._folder / name}:{line}: is damaged. {fix}, or start afresh with another --state.")

    def check_settings(self, wanted: Mapping[str, Any]) -> dict[str, Any] | None:
        """Returns the stored settings, or None in a new folder. Raises if they describe another reference."""
        path = self._folder / _SETTINGS
        if not path.exists():
            return None
        stored = self._parse(_SETTINGS, 1, path.read_bytes(), _SETTINGS_VERSION)
        try:
            changes = "; ".join(manifest.differences(stored, wanted, {}))
        except (KeyError, TypeError) as error:
            raise self._damaged(_SETTINGS, 1) from error
        if stored.get("dtype") not in (None, *DTYPES):
            raise self._damaged(_SETTINGS, 1)
        if changes:
            raise InputError(
                f"{self.name}: {changes}. A trend needs one reference: undo that, or choose another --state."
            )
        return stored

    def save_settings(self, settings: Mapping[str, Any], dtype: str | None) -> None:
        """Stores what the reference is made of, and the precision of its embeddings."""
        self._write(
            _SETTINGS, json.dumps({"version": _SETTINGS_VERSION, **settings, "dtype": dtype}, indent=2).encode()
        )

    def vectors(self, key: str) -> np.ndarray | None:
        """Returns the reference's embeddings; None if they are missing, damaged, or stored under another key."""
        try:
            with np.load(io.BytesIO((self._folder / _REFERENCE).read_bytes())) as stored:
                return stored["vectors"] if stored["key"] == key else None
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
            return None

    def save_vectors(self, key: str, vectors: np.ndarray) -> None:
        content = io.BytesIO()
        np.savez(content, key=key, vectors=vectors)
        self._write(_REFERENCE, content.getvalue())

    def _lines(self) -> list[bytes]:
        path = self._folder / _HISTORY
        return path.read_bytes().splitlines() if path.exists() else []

    def history(self) -> Sequence[Batch]:
        batches = []
        for line, text in enumerate(self._lines(), 1):
            try:
                if text.strip():
                    batches.append(Batch.from_dict(self._parse(_HISTORY, line, text, _HISTORY_VERSION)))
            except InputError:
                raise
            except (KeyError, TypeError, AttributeError, ValueError) as error:
                raise self._damaged(_HISTORY, line) from error
        return batches

    def append(self, batch: Batch) -> None:
        entry = json.dumps({"version": _HISTORY_VERSION, **json_fields(batch)}, allow_nan=False).encode()
        self._write(_HISTORY, b"\n".join([*self._lines(), entry, b""]))
