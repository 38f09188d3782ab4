"""Finds a model's files: in a folder, in the Hugging Face cache, or on the hub."""

import contextlib
import functools
import hashlib
import json
import logging
import os
from typing import Any

import huggingface_hub
from etils import epath
from huggingface_hub.errors import GatedRepoError, HFValidationError
from huggingface_hub.utils import validate_repo_id

from jaxshift.errors import InputError, ModelUnavailableError
from jaxshift.files import PathLike, storage_error, to_path

_PROBE_SECONDS = 10
# A model loads without any of these, and then computes something else.
SETTINGS_FILES = (
    "modules.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
    "tokenizer_config.json",
)
# What transformers can build a tokenizer from, where there is no tokenizer.json.
VOCABULARIES = ("vocab.txt", "vocab.json", "sentencepiece.bpe.model", "spm.model")
_GATED = "is gated. Accept its terms on its page of the Hugging Face hub, and then run `hf auth login`."
_logger = logging.getLogger(__name__)


def _status(error: BaseException | None) -> int | None:
    """Returns the HTTP status behind an error; a mirror's 404 arrives wrapped in a connection error."""
    if error is None:
        return None
    return getattr(getattr(error, "response", None), "status_code", None) or _status(error.__cause__)


def _is_gated(error: BaseException | None) -> bool:
    return error is not None and (isinstance(error, GatedRepoError) or _is_gated(error.__cause__))


def _size_and_time(file: epath.Path) -> tuple[int, int]:
    if os.path.exists(file):  # epath rounds to seconds, within which a model can be saved twice.
        return os.stat(file).st_size, os.stat(file).st_mtime_ns
    return file.stat().length, file.stat().mtime


class ModelFiles:
    """The files of one revision of a model. Those already on this machine are used without asking the hub."""

    def __init__(self, model: PathLike) -> None:
        self.name = os.fspath(model)
        self._commit: str | None = None
        self._folder = to_path(model) if self.name and to_path(model).is_dir() else None
        if self._folder is None:
            try:
                validate_repo_id(self.name)
            except HFValidationError:
                raise InputError(
                    f"{self.name}: no such model folder. Give a folder, or a Hugging Face name such as owner/model."
                ) from None
            # One commit for every file, so that a model updated meanwhile is never mixed with the old one.
            self._commit = self.require("config.json").parent.name

    @property
    def is_folder(self) -> bool:
        return self._folder is not None

    @property
    def hub_is_reachable(self) -> bool:
        return self._hub_trouble is None

    @functools.cached_property
    def revision(self) -> str:
        """The hub's commit, or for a folder a digest of its files' names, sizes and times."""
        if self._folder is None:
            return str(self._commit)
        children = [child for child in self._folder.iterdir() if not child.name.startswith(".")]
        files = [file for child in children for file in (child.iterdir() if child.is_dir() else [child])]
        stamps = sorted((str(file), *_size_and_time(file)) for file in files if file.exists())
        return hashlib.sha256(repr(stamps).encode()).hexdigest()[:40]

    def find(self, filename: str) -> epath.Path | None:
        """Returns a file that a model may lack. Offline, a file that was never downloaded counts as lacking.

        Where that would change a result, use `read_settings`.
        """
        if self._folder is not None:
            path = self._folder / filename
            try:
                return path if path.exists() else None
            except OSError as error:
                raise storage_error(error) from error
        cached = huggingface_hub.try_to_load_from_cache(self.name, filename, revision=self._commit)
        if cached is not None:
            return epath.Path(cached) if isinstance(cached, str) else None
        if self._hub_trouble:
            return None
        try:
            return epath.Path(huggingface_hub.hf_hub_download(self.name, filename, revision=self._commit))
        except Exception as error:  # The HTTP client's errors share no base class across hub versions.
            if _status(error) == 404:
                self._record_absence(filename)
                return None
            if _is_gated(error):
                raise ModelUnavailableError(f"{self.name}: {_GATED}") from error
            cause = str(error).partition("\n")[0]
            raise ModelUnavailableError(f"{self.name}: downloading {filename} failed ({cause}). Try again.") from error

    def _record_absence(self, filename: str) -> None:
        """Does for a mirror what the hub's client does for the hub, so that a run with no network knows it too."""
        if filename in SETTINGS_FILES:
            marker = self.require("config.json").parents[2] / ".no_exist" / self.revision / filename
            with contextlib.suppress(OSError):  # A shared cache may be read-only.
                marker.parent.mkdir(parents=True, exist_ok=True)
                marker.touch()

    def read_settings(self, filename: str, *, kind: type = dict, may_assume: bool = False) -> Any:
        """Returns a JSON file that a model may lack, but not merely because it was never downloaded.

        Args:
            filename: One of `SETTINGS_FILES`.
            kind: As for `read_json`.
            may_assume: Whether to go on with a warning when only the hub could tell, as for a file that seldom matters.
        """
        settings = self.read_json(filename, kind=kind)
        if self.is_folder or not self._is_unknown(filename):
            return settings
        if not may_assume:
            if self._hub_trouble == _GATED:
                self.raise_if_unreachable()
            raise ModelUnavailableError(
                f"{self.name}: is cached without {filename}, which would change its results, and the hub cannot be "
                f"reached to ask for it. Run `jaxshift fetch --models={self.name}` once with a network. If the model "
                f"has no such file, give its folder instead: {self.require('config.json').parent}"
            )
        _logger.warning(
            "%s: is cached without %s, and is taken to have none. To be sure, run `jaxshift fetch --models=%s` once "
            "with a network.",
            *(self.name, filename, self.name),
        )
        return settings

    def _is_unknown(self, filename: str) -> bool:
        is_recorded = huggingface_hub.try_to_load_from_cache(self.name, filename, revision=self._commit) is not None
        return not is_recorded and not self.hub_is_reachable

    def require(self, filename: str) -> epath.Path:
        """Returns a file without which the model is of no use."""
        path = self.find(filename)
        if path:
            return path
        self.raise_if_unreachable()
        raise InputError(f"{self.name}: has no {filename}. Give a model saved by transformers' save_pretrained.")

    def weight_files(self, folder: str = "") -> list[str]:
        """Returns the files of the weights, with any index, in one format only; repositories often hold five."""
        for name in (f"{folder}model.safetensors", f"{folder}pytorch_model.bin"):
            if self.find(name):
                return [name]
            shards = self.read_json(f"{name}.index.json").get("weight_map")
            if shards:
                return [f"{name}.index.json", *sorted(set(shards.values()))]
        return []

    def raise_if_unreachable(self) -> None:
        """Raises if a file may be lacking only because the hub cannot be asked."""
        if self._folder is None and self._hub_trouble:
            raise ModelUnavailableError(f"{self.name}: {self._hub_trouble}")

    def read_json(self, filename: str, *, required: bool = False, kind: type = dict) -> Any:
        """Returns a JSON file's object or list, which is empty if the model lacks the file."""
        path = self.require(filename) if required else self.find(filename)
        if path is None:
            return kind()
        try:
            value = json.loads(path.read_bytes())
        except OSError as error:
            raise storage_error(error) from error
        except ValueError as error:
            raise damaged(path, error) from error
        if not isinstance(value, kind):
            raise damaged(path, f"not a JSON {kind.__name__}")
        return value

    @functools.cached_property
    def _hub_trouble(self) -> str | None:
        """Asks once, without retries: with no network, a download takes half a minute to give up."""
        url = huggingface_hub.hf_hub_url(self.name, "config.json")
        try:
            huggingface_hub.get_hf_file_metadata(url, timeout=_PROBE_SECONDS)
        except Exception as error:
            if _is_gated(error):
                return _GATED
            if _status(error) in (401, 403, 404):
                return (
                    "no such folder, and no such model on the Hugging Face hub. "
                    "Check the name; for a private model, run `hf auth login`."
                )
            if _status(error) is None:
                return (
                    "not on this machine, and the Hugging Face hub cannot be reached. "
                    "Run once with a network, or give a folder that holds the model."
                )
        return None


def model_files(model: PathLike) -> ModelFiles:
    """Returns a model's files; a workdir stands for the model in it."""
    if not isinstance(model, str | os.PathLike):
        raise InputError(f"A {type(model).__name__} is not a model. Give a Hugging Face name or a folder.")
    folder = to_path(model)
    if os.fspath(model) and (folder / "run.json").exists() and not (folder / "config.json").exists():
        if not (folder / "model" / "config.json").exists():
            raise InputError(f"{model}: its training has not finished. Run the same command again to resume it.")
        return ModelFiles(folder / "model")
    return ModelFiles(model)


def damaged(path: epath.Path, cause: object) -> InputError:
    """Returns the error for a model file that cannot be parsed."""
    return InputError(f"{path}: is damaged ({cause}). Delete it, and download or save the model again.")
