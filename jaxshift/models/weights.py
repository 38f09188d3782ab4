"""Reads a Hugging Face checkpoint's tensors without PyTorch, and maps them to and from a Flax module's parameters."""

import shutil
import tempfile
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
import safetensors.numpy
from etils import epath
from flax import nnx

from jaxshift.errors import InputError
from jaxshift.files import is_in_bucket, storage_error
from jaxshift.models.families import UnsupportedModelError
from jaxshift.models.hub import ModelFiles, damaged
from jaxshift.models.torch_pickle import ForbiddenObjectError, read_torch_file

Tensors = dict[str, np.ndarray]

_DOWNLOAD_BYTES = 1 << 25


def _read(path: epath.Path) -> Tensors:
    if not is_in_bucket(path):
        return _parse(path, path)
    # safetensors reads bfloat16 only from a file, and a failed download must not be taken for a damaged model.
    with tempfile.TemporaryDirectory() as folder:
        copy = epath.Path(folder, path.name)
        try:
            with path.open("rb") as remote, copy.open("wb") as local:
                shutil.copyfileobj(remote, local, _DOWNLOAD_BYTES)
        except OSError as error:
            raise storage_error(error) from error
        return _parse(copy, path)


def _parse(local: epath.Path, path: epath.Path) -> Tensors:
    """Reads the file `local`, which messages call `path`."""
    try:
        if local.suffix == ".safetensors":
            return safetensors.numpy.load_file(local)
        with local.open("rb") as file:
            return read_torch_file(file)
    except ForbiddenObjectError as error:
        raise InputError(
            f"{path}: would run {error} if loaded, and jaxshift runs no code from a model. "
            "If you trust it, load it in transformers and save it again with save_pretrained."
        ) from None
    except Exception as error:  # A broken pickle can raise anything.
        raise damaged(path, error) from error


def read_tensors(files: ModelFiles) -> Tensors:
    """Returns every tensor, by its name in the checkpoint."""
    filenames = [name for name in files.weight_files() if not name.endswith(".json")]
    if not filenames:
        files.raise_if_unreachable()
        raise UnsupportedModelError(f"{files.name}: has neither model.safetensors nor pytorch_model.bin.")
    return {name: tensor for filename in filenames for name, tensor in _read(files.require(filename)).items()}


class _Parameter(NamedTuple):
    """The parameter `owner.kind`, and the names of its tensors: one, or if it is stacked, one for each layer."""

    owner: nnx.Module
    kind: str
    names: list[str]
    is_stacked: bool


class CheckpointModule(nnx.Module):
    """A module whose parameters are tensors of a transformers checkpoint."""

    def tensor_names(self) -> Mapping[str, str | list[str]]:
        """Returns the checkpoint's name for each submodule that has parameters, by its dotted path ("" for this one).

        Paths leave out the indices of an `nnx.List`. In a name, `{}` stands for that index, or for the first axis of
        stacked weights. Stacked weights may have a list of names instead.
        """
        raise NotImplementedError

    def _parameters(self) -> Iterator[_Parameter]:
        templates = self.tensor_names()
        for path, owner in nnx.iter_modules(self):
            dotted_path = ".".join(part for part in path if isinstance(part, str))
            indices = [part for part in path if isinstance(part, int)]
            for kind in [kind for kind, value in vars(owner).items() if isinstance(value, nnx.Param)]:
                names, suffix = templates[dotted_path], "bias" if kind == "bias" else "weight"
                is_stacked = isinstance(names, list) or ("{}" in names and not indices)
                if isinstance(names, str):
                    layers = [[layer] for layer in range(getattr(owner, kind).shape[0])] if is_stacked else [indices]
                    names = [names.format(*layer) for layer in layers]
                yield _Parameter(owner, kind, [f"{name}.{suffix}" for name in names], is_stacked)

    def is_among(self, tensors: Tensors) -> bool:
        """Returns whether a checkpoint has all its parameters."""
        return all(name in tensors for parameter in self._parameters() for name in parameter.names)

    def load_tensors(self, tensors: Tensors, *, model: str) -> None:
        """Replaces every parameter, which may be a mere shape, with the checkpoint's; `model` is for messages."""
        for owner, kind, names, is_stacked in list(self._parameters()):
            shape, parts = getattr(owner, kind).shape, []
            for name in names:
                part = tensors.get(name)
                if part is not None and kind == "kernel":
                    part = part.T
                if part is None or part.shape != (shape[1:] if is_stacked else shape):
                    cause = "is missing" if part is None else "does not have the shape that config.json implies"
                    raise InputError(f"{model}: the weight {name} {cause}. Download or save the model again.")
                parts.append(part)
            setattr(owner, kind, nnx.Param(jnp.asarray(np.stack(parts) if is_stacked else parts[0], jnp.float32)))

    def to_tensors(self) -> Tensors:
        """Returns the parameters under transformers' names and in its layout."""
        tensors = {}
        for owner, kind, names, is_stacked in self._parameters():
            value = np.asarray(getattr(owner, kind)[...])
            for name, part in zip(names, value if is_stacked else [value], strict=True):
                # safetensors writes an array's memory as it lies, which would scramble a transposed one.
                tensors[name] = np.ascontiguousarray(part.T if kind == "kernel" else part)
        return tensors
