"""Paths, atomic writes, and the outputs of the running command."""

import hashlib
import json

from jaxshift.files.paths import PathLike, absolute, is_in_bucket, private_cache, storage_error, to_path
from jaxshift.files.writing import refuse_existing, write_whole

__all__ = [
    "PathLike",
    "absolute",
    "is_in_bucket",
    "json_digest",
    "private_cache",
    "refuse_existing",
    "storage_error",
    "to_path",
    "write_whole",
]


def json_digest(value: object) -> str:
    """Returns the SHA-256 that stands for a value in stored files and their names, so it must never change."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
