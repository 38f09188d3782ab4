"""From a model argument to a tagger."""

import os

from jaxshift.errors import InputError
from jaxshift.files import PathLike, to_path
from jaxshift.models import devices
from jaxshift.models.config import UnsupportedModelError
from jaxshift.models.hub import ModelFiles
from jaxshift.models.pretrained import Pretrained
from jaxshift.models.tagger import Tagger


def model_files(model: PathLike) -> ModelFiles:
    """Returns a model's files; a workdir stands for the model in it."""
    if not isinstance(model, str | os.PathLike):
        raise InputError(f"A {type(model).__name__} is not a model. Give a Hugging Face name or a folder.")
    folder = to_path(model)
    if os.fspath(model) and (folder / "run.json").exists() and not (folder / "config.json").exists():
        if not (folder / "model" / "config.json").exists():
            raise InputError(
                f"{model}: its training has not finished. Run the same `jaxshift train` again to resume it."
            )
        return ModelFiles(folder / "model")
    return ModelFiles(model)


def load_tagger(model: PathLike, *, max_length: int | None, dtype: str) -> Tagger:
    """Returns the tagger in a folder or on the hub."""
    devices.compute_dtype(dtype)
    try:
        with devices.explaining_out_of_memory("Use a smaller model, or free the device."):
            return Pretrained(model_files(model)).tagger(dtype=dtype, max_length=max_length)
    except UnsupportedModelError as error:
        raise UnsupportedModelError(
            f"{error} To score it, tag the gold file's tokens in its own library, save them with a token and a tag on "
            "each line, and run `jaxshift evaluate --target=GOLD --predictions=TAGGED`."
        ) from error
