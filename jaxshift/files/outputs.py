"""What the running command will write, so that it neither reads that as input nor replaces another run's result."""

import contextlib
import contextvars
import dataclasses
import fnmatch
import os
import pathlib
from collections.abc import Iterable, Iterator, Sequence

from etils import epath

from jaxshift.files.paths import PathLike, is_in_bucket, to_path

_Version = tuple[int, int, int] | None


@dataclasses.dataclass(frozen=True)
class _Outputs:
    """Each output's name as given, and for the results among them, by real path, the file as this run last saw it."""

    names: tuple[str, ...]
    versions: dict[str, _Version]


_current: contextvars.ContextVar[_Outputs | None] = contextvars.ContextVar("outputs", default=None)


def _outputs() -> _Outputs:
    return _current.get() or _Outputs((), {})


def _real(path: PathLike) -> str:
    """Resolves the links among a path's folders. A link of its own name stays, since writing replaces the link."""
    found = to_path(path)
    if is_in_bucket(found):
        return os.fspath(found)
    return os.path.normpath(os.path.join(os.path.realpath(found.parent), found.name))


def _version(path: str) -> _Version:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size


@contextlib.contextmanager
def declaring(results: Iterable[PathLike], others: Iterable[PathLike] = ()) -> Iterator[None]:
    """Declares a run's outputs while it lasts.

    Args:
        results: The files that no other run may write meanwhile.
        others: Files and folders that runs share, or that a lock protects.
    """
    guarded = {_real(path): os.fspath(path) for path in results}
    # The others are not looked up yet: NFS would remember a workdir as missing that another host is about to make.
    names = *guarded.values(), *(os.fspath(path) for path in others)
    versions = {path: _version(path) for path in guarded if not is_in_bucket(path)}
    token = _current.set(_Outputs(names + _outputs().names, versions | _outputs().versions))
    try:
        yield
    finally:
        _current.reset(token)


def was_written_by_another(path: PathLike) -> bool:
    """Returns whether a declared result was made or changed since this run began, and not by it."""
    versions, real = _outputs().versions, _real(path)
    return real in versions and _version(real) not in (None, versions[real])


def note_written(path: PathLike) -> None:
    versions, real = _outputs().versions, _real(path)
    if real in versions:
        versions[real] = _version(real)


def _is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith((folder + "/", folder + os.sep))


def _would_match(pattern: str, path: str) -> bool:
    """Returns whether a folder or a glob will take in `path` once that exists."""
    if "**" in pattern:
        return fnmatch.fnmatchcase(path, pattern.replace("**/", "*"))
    wanted, parts = pathlib.PurePath(pattern).parts, pathlib.PurePath(path).parts
    is_hidden = any(part.startswith(".") for part in parts[len(wanted) - 1 :])
    return len(parts) >= len(wanted) and not is_hidden and all(map(fnmatch.fnmatchcase, parts, wanted))


def without_outputs(argument: str, files: Sequence[epath.Path], notes: list[str]) -> list[epath.Path]:
    """Returns the files that a folder or a glob found, less this run's outputs. One that is named outright stays."""
    if not _outputs().names or os.path.isfile(to_path(argument)):
        return list(files)
    pattern = os.path.realpath(to_path(argument)) if os.path.isdir(to_path(argument)) else _real(argument)
    outputs = {path: name for name in _outputs().names if not _is_within(pattern, path := _real(name))}
    inside = [name for path, name in outputs.items() if _would_match(pattern, path)]
    kept = []
    for file in files:
        real = _real(file)
        owners = [name for path, name in outputs.items() if _is_within(real, path)]
        inside += owners
        if not owners:
            kept.append(file)
    if inside:
        notes.append(
            f"{inside[0]} is an output of this command, and so is not read as part of {argument}. "
            "Other commands would read it: keep outputs apart from inputs."
        )
    return kept
