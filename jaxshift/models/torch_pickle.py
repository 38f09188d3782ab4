"""Reads `pytorch_model.bin` without PyTorch, and without running anything that the file names.

The file is a pickle, which may call any function. Here it reaches only stand-ins that describe tensors.
"""

import collections
import pickle
import struct
import zipfile
from collections.abc import Callable
from typing import IO, Any, NamedTuple

import ml_dtypes
import numpy as np

_STORAGES = {
    "FloatStorage": "float32",
    "DoubleStorage": "float64",
    "HalfStorage": "float16",
    "BFloat16Storage": ml_dtypes.bfloat16,
    "LongStorage": "int64",
    "IntStorage": "int32",
    "ByteStorage": "uint8",
    "BoolStorage": "bool",
}
_LEGACY_MAGIC = 0x1950A86A20F9469CFC6C


class ForbiddenObjectError(pickle.UnpicklingError):
    """The file asks for something other than tensors."""


class _Tensor(NamedTuple):
    storage: str
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file, encoding="utf-8")
        self.dtypes: dict[str, np.dtype] = {}

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("collections", "OrderedDict"):
            return collections.OrderedDict
        if (module, name) == ("torch._utils", "_rebuild_tensor_v2"):
            return lambda *arguments: _Tensor(*arguments[:4])
        if (module, name) == ("torch._utils", "_rebuild_parameter"):
            return lambda tensor, *_: tensor
        if module == "torch" and name in _STORAGES:
            return name
        raise ForbiddenObjectError(f"{module}.{name}")

    def persistent_load(self, saved: Any) -> str:
        _, kind, storage, *_ = saved
        self.dtypes[storage] = np.dtype(_STORAGES[kind])
        return storage


def _arrays(tensors: Any, dtypes: dict[str, np.dtype], read: Callable[[str], bytes]) -> dict[str, np.ndarray]:
    arrays = {}
    for name, tensor in tensors.items():
        if isinstance(tensor, _Tensor):
            dtype = dtypes[tensor.storage]
            strides = [stride * dtype.itemsize for stride in tensor.strides]
            # NumPy refuses a view that reaches outside its buffer.
            arrays[name] = np.ndarray(
                tensor.shape, dtype, read(tensor.storage), tensor.offset * dtype.itemsize, strides
            )
    return arrays


def _read_zip(file: IO[bytes]) -> dict[str, np.ndarray]:
    with zipfile.ZipFile(file) as archive:
        root = archive.namelist()[0].partition("/")[0]
        unpickler = _Unpickler(archive.open(f"{root}/data.pkl"))
        return _arrays(unpickler.load(), unpickler.dtypes, lambda storage: archive.read(f"{root}/data/{storage}"))


def _read_stream(file: IO[bytes]) -> dict[str, np.ndarray]:
    """Before PyTorch 1.6: three pickles of header, the tensors, the order of their storages, and then those."""
    if _Unpickler(file).load() != _LEGACY_MAGIC:
        raise pickle.UnpicklingError("not a PyTorch checkpoint")
    for _ in range(2):
        _Unpickler(file).load()
    unpickler = _Unpickler(file)
    tensors, storages = unpickler.load(), {}
    for storage in _Unpickler(file).load():
        [length] = struct.unpack("<q", file.read(8))
        storages[storage] = file.read(length * unpickler.dtypes[storage].itemsize)
    return _arrays(tensors, unpickler.dtypes, storages.__getitem__)


def read_torch_file(file: IO[bytes]) -> dict[str, np.ndarray]:
    """Returns the tensors of a state dict that `torch.save` wrote, in its present format or its older one."""
    is_zip = file.read(2) == b"PK"
    file.seek(0)
    return _read_zip(file) if is_zip else _read_stream(file)
