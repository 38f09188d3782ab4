"""Local and bucket paths, and the user's private cache folder."""

import contextlib
import errno
import os
import pathlib
from collections.abc import Iterator
from typing import Any, Self

import platformdirs
from etils import epath
from etils.epath import backend, gpath

from jaxshift.errors import InputError

PathLike = str | os.PathLike[str]


@contextlib.contextmanager
def _as_os_error(path: str) -> Iterator[None]:
    try:
        yield
    except OSError:
        raise
    except Exception as error:  # gcsfs passes on the errors of its HTTP and credential libraries, among others.
        raise OSError(errno.EIO, f"{type(error).__name__}: {error}".partition("\n")[0], path) from error


class _RaisingOSError:
    """Wraps a bucket's client, or a file that it opened, so that every failure is an `OSError` as on a local disk."""

    def __init__(self, wrapped: Any, path: str) -> None:
        self._wrapped, self._path = wrapped, path

    def __getattr__(self, name: str) -> Any:
        attribute = getattr(self._wrapped, name)

        def call(*arguments: Any, **keywords: Any) -> Any:
            with _as_os_error(self._path):
                result = attribute(*arguments, **keywords)
            return _RaisingOSError(result, self._path) if name == "open" else result

        return call if callable(attribute) else attribute

    def __iter__(self) -> Iterator[Any]:
        with _as_os_error(self._path):
            yield from self._wrapped

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class _BucketPath(gpath.PosixGPath):
    """A path in a bucket that fails only with `OSError`, and sees what other hosts have written."""

    @property
    def _backend(self) -> Any:
        client = super()._backend
        if client is backend.fsspec_backend:
            with _as_os_error(str(self)):
                client.fs(self).invalidate_cache()  # gcsfs would otherwise trust an old listing for ever.
        return _RaisingOSError(client, str(self))


def to_path(path: PathLike) -> epath.Path:
    """Returns a local or bucket path, with `~` expanded: a shell leaves it alone in `--flag=~/file`."""
    found = epath.Path(os.path.expanduser(path))
    return _BucketPath(found) if is_in_bucket(found) else found


def is_in_bucket(path: PathLike) -> bool:
    return "://" in os.fspath(path)


def absolute(path: PathLike) -> epath.Path:
    return to_path(path) if is_in_bucket(path) else to_path(os.path.abspath(to_path(path)))


def storage_error(error: OSError) -> InputError:
    """Returns the message for a failure of a disk or bucket that no caller has explained."""
    subject = f"{error.filename}:" if error.filename else "A file"
    return InputError(
        f"{subject} could not be read or written ({error.strerror or error}). "
        "Check the path, its rights, the free space and the network, and run the same command again."
    )


def private_cache(cache_dir: PathLike | None, part: str) -> pathlib.Path:
    """Returns a folder of the cache that only this user can open.

    Embeddings reveal their text, and whoever can write compiled programs can run code as their reader.

    Raises:
        OSError: If the folder cannot be made, or is someone else's.
    """
    root = cache_dir or os.environ.get("JAXSHIFT_CACHE") or platformdirs.user_cache_dir("jaxshift")
    if is_in_bucket(root):
        raise OSError("the cache must be on a local disk")
    folder = pathlib.Path(root).expanduser() / part
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.mkdir(mode=0o700, exist_ok=True)
    if hasattr(os, "getuid") and folder.stat().st_uid != os.getuid():
        raise PermissionError(f"{folder} belongs to another user")
    folder.chmod(0o700)
    return folder
