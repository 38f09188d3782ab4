"""The folder in which a run keeps all that it needs to resume; docs/taggers.md lists its files.

Only the first process touches these files. None is appended to, locked or linked, so the folder can be a bucket.
"""

import contextlib
import json
import os
from collections.abc import Iterator, Mapping
from typing import Any

from etils import epath

from jaxshift.errors import InputError
from jaxshift.files import PathLike, to_path, write_whole
from jaxshift.models.tagger import Tagger
from jaxshift.training import hosts, manifest
from jaxshift.training.claim import Claim
from jaxshift.training.options import TrainOptions

_OURS = ("model", "checkpoints", "remembered", "metrics.jsonl", "run.json")


class Workdir:
    """A workdir, which is this run's alone within `opened`."""

    def __init__(self, path: PathLike) -> None:
        self.name = os.fspath(path)
        if not self.name:
            raise InputError("--workdir is empty. Name a folder for the checkpoints and the model.")
        # Orbax needs an absolute path.
        self.path = to_path(path) if "://" in self.name else epath.Path(os.path.abspath(to_path(path)))
        self.model_dir = f"{self.name.rstrip('/')}/model"
        self.claim = Claim(to_path(path))

    @contextlib.contextmanager
    def opened(self, wanted: Mapping[str, Any], *, overwrite: bool) -> Iterator[None]:
        """Claims the folder for the run that `wanted` describes, or says what is in the way."""
        try:
            hosts.on_first(lambda: self._open(wanted, overwrite))
            if not all(hosts.gather((self.path / "run.json").exists())):
                raise InputError(f"{self.name}: is not the same folder on every host. Use a shared disk or a bucket.")
            yield
        finally:
            if hosts.is_first():
                self.claim.release()

    def _open(self, wanted: Mapping[str, Any], overwrite: bool) -> None:
        if os.path.isfile(self.path):
            raise InputError(f"{self.name}: is a file. Give --workdir a folder.")
        try:
            self.claim.take()
            stored = self._manifest()
            if stored is None and (found := next((name for name in _OURS if (self.path / name).exists()), None)):
                raise InputError(f"{self.name}: holds {found}, which is not from jaxshift. Choose another --workdir.")
            if stored is not None and not overwrite:
                changes = list(manifest.differences(stored, wanted, TrainOptions().settings()))
                if not changes:
                    return
                if self._holds_work():
                    raise InputError(
                        f"{self.name}: holds another run: {'; '.join(changes)}. Repeat its settings to resume it, "
                        "choose another --workdir, or pass --overwrite to delete it."
                    )
            self._clear()
        except (OSError, ImportError) as error:
            raise InputError(f"{self.name}: cannot be used ({error}). Check the path and its rights.") from error
        text = json.dumps({"version": manifest.VERSION, **wanted}, indent=2)
        write_whole(self.path / "run.json", [text.encode()], overwrite=True)

    def _manifest(self) -> dict[str, Any] | None:
        if not (path := self.path / "run.json").exists():
            return None
        try:
            stored = json.loads(path.read_bytes())
            if stored["version"] == manifest.VERSION:
                return {"inputs": dict(stored["inputs"]), "settings": dict(stored["settings"])}
        except (ValueError, TypeError, KeyError):
            raise InputError(f"{path}: is damaged, or not from jaxshift. Choose another --workdir.") from None
        raise InputError(f"{path}: has format version {stored['version']}; this release reads 1. Upgrade jaxshift.")

    def _holds_work(self) -> bool:
        """A run that failed before its first checkpoint leaves nothing to protect."""
        saves = (self.path / "checkpoints").glob("*/*") if (self.path / "checkpoints").exists() else ()
        return (self.path / "model").exists() or any(path.name.isdigit() for path in saves)

    def _clear(self) -> None:
        for path in (self.path / name for name in _OURS):
            if path.is_dir():
                path.rmtree()
            else:
                path.unlink(missing_ok=True)

    def recall(self, name: str) -> list[Any]:
        """Returns a list of the value kept under this name, or an empty one."""
        path = self.path / "remembered" / f"{name}.json"
        try:
            return [json.loads(path.read_bytes())] if path.exists() else []
        except (OSError, ValueError) as error:
            raise InputError(f"{path}: is damaged ({error}). Delete it, and it will be computed again.") from error

    def keep(self, name: str, value: Any) -> None:
        write_whole(self.path / "remembered" / f"{name}.json", [json.dumps(value).encode()], overwrite=True)

    def export(self, tagger: Tagger) -> None:
        self.claim.check()
        if (folder := self.path / "model").exists():
            folder.rmtree()  # What an export that was cut off left behind.
        tagger.save(folder)

    @property
    def has_model(self) -> bool:
        return hosts.on_first((self.path / "model" / "config.json").exists)
