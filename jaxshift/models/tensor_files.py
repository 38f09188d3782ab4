"""Reads a checkpoint's tensors, whichever way they were saved."""

import os

import numpy as np
import safetensors.numpy
from etils import epath

from jaxshift.errors import InputError
from jaxshift.models.config import UnsupportedModelError
from jaxshift.models.hub import ModelFiles, damaged
from jaxshift.models.torch_pickle import ForbiddenObjectError, read_torch_file

Tensors = dict[str, np.ndarray]


def _plain_name(name: str) -> str:
    """Drops the prefix that a task head adds, and renames the LayerNorm weights of old checkpoints."""
    for prefix in ("bert.", "distilbert.", "roberta."):
        name = name.removeprefix(prefix)
    return name.replace("LayerNorm.gamma", "LayerNorm.weight").replace("LayerNorm.beta", "LayerNorm.bias")


def _find(files: ModelFiles) -> list[epath.Path]:
    for name in ("model.safetensors", "pytorch_model.bin"):
        if single := files.find(name):
            return [single]
        if shards := files.read_json(f"{name}.index.json").get("weight_map"):
            return [files.require(shard) for shard in sorted(set(shards.values()))]
    files.raise_if_unreachable()
    raise UnsupportedModelError(f"{files.name}: has neither model.safetensors nor pytorch_model.bin.")


def _read(path: epath.Path) -> Tensors:
    try:
        if path.suffix == ".safetensors":
            is_local = os.path.exists(path)
            return safetensors.numpy.load_file(path) if is_local else safetensors.numpy.load(path.read_bytes())
        with path.open("rb") as file:
            return read_torch_file(file)
    except ForbiddenObjectError as error:
        raise InputError(
            f"{path}: would run {error} if loaded, and jaxshift runs no code from a model. "
            "If you trust it, load it in transformers and save it again with save_pretrained."
        ) from None
    except Exception as error:  # A broken pickle can raise anything.
        raise damaged(path, error) from error


def read_tensors(files: ModelFiles) -> Tensors:
    """Returns every tensor, named as in a checkpoint of the bare encoder."""
    return {_plain_name(name): tensor for path in _find(files) for name, tensor in _read(path).items()}
