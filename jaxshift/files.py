"""Writing output whole or not at all, and the user's private cache folder."""

import hashlib
import json
import os
import pathlib
import uuid
from collections.abc import Iterable

import platformdirs
from etils import epath

from jaxshift.errors import InputError

PathLike = str | os.PathLike[str]


def to_path(path: PathLike) -> epath.Path:
    """Returns a local or bucket path, with `~` expanded: a shell leaves it alone in `--flag=~/file`."""
    return epath.Path(os.path.expanduser(path))


def refuse_existing(path: PathLike) -> None:
    """Raises if writing to `path` would replace something."""
    if to_path(path).exists():
        raise InputError(f"{path}: already exists. Choose another name, or pass --overwrite to replace it.")


def write_whole(path: PathLike, chunks: Iterable[bytes], *, overwrite: bool) -> None:
    """Writes beside `path` and then renames, so that a failure never leaves half a file."""
    final = to_path(path)
    if not overwrite:
        refuse_existing(path)
    if os.fspath(path).endswith("/") or (os.path.exists(final) and not os.path.isfile(final)):
        raise InputError(f"{path}: is a folder or a device, not a file. Give the name of a file to write.")
    partial = final.parent / f".{final.name}.{uuid.uuid4().hex[:8]}.partial"
    try:
        final.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                for chunk in chunks:
                    file.write(chunk)
            partial.replace(final)
        finally:
            if partial.exists():
                partial.unlink()
    except OSError as error:
        raise InputError(
            f"{path}: cannot be written ({error.strerror or error}). Check the folder, its rights and the free space."
        ) from error


def private_cache(cache_dir: PathLike | None, part: str) -> pathlib.Path:
    """Returns a folder of the cache that only this user can open.

    Embeddings reveal their text, and whoever can write compiled programs can run code as their reader.

    Raises:
        OSError: If the folder cannot be made, or is someone else's.
    """
    root = cache_dir or os.environ.get("JAXSHIFT_CACHE") or platformdirs.user_cache_dir("jaxshift")
    if "://" in os.fspath(root):
        raise OSError("the cache must be on a local disk")
    folder = pathlib.Path(root).expanduser() / part
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.mkdir(mode=0o700, exist_ok=True)
    if hasattr(os, "getuid") and folder.stat().st_uid != os.getuid():
        raise PermissionError(f"{folder} belongs to another user")
    folder.chmod(0o700)
    return folder


def json_digest(value: object) -> str:
    """Returns the SHA-256 that stands for a value in stored files and their names, so it must never change."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
