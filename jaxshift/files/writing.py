"""Writes a file whole or not at all, in private until it is whole, and never over what another run has just written."""

import contextlib
import os
import signal
import stat
import threading
import uuid
from collections.abc import Iterable, Iterator
from typing import IO, NoReturn

from etils import epath

from jaxshift.errors import InputError
from jaxshift.files import outputs
from jaxshift.files.paths import PathLike, is_in_bucket, to_path

_ENDING_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


def refuse_existing(path: PathLike) -> None:
    """Raises if writing to `path` would replace something."""
    if to_path(path).exists():
        raise InputError(f"{path}: already exists. Choose another name, or pass --overwrite to replace it.")


def _exit(number: int, frame: object) -> NoReturn:
    raise SystemExit(128 + number)


@contextlib.contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """Lets `finally` blocks run when a signal ends the process. A signal that the caller handles is left to it."""
    is_main = threading.current_thread() is threading.main_thread()
    numbers = [number for number in _ENDING_SIGNALS if is_main and signal.getsignal(number) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, _exit)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def _open_private(path: epath.Path) -> IO[bytes]:
    if is_in_bucket(path):
        return path.open("wb")
    return open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600))


def _status_of_new_file(path: str) -> os.stat_result:
    """Makes an empty file to see, since the mode follows from the umask and from the folder's default ACL."""
    with open(path, "wb") as file:
        status = os.fstat(file.fileno())
    os.unlink(path)
    return status


def _set_permissions(partial: epath.Path, final: epath.Path) -> None:
    """Gives the partial file the owner, group and mode of the file that it replaces, or else those of a new one."""
    status = os.stat(final) if os.path.exists(final) else _status_of_new_file(f"{partial}~")
    if hasattr(os, "chown"):
        for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
            with contextlib.suppress(OSError):  # Only root may give a file away.
                os.chown(partial, owner, group)
    # What one group was allowed must not pass to another.
    withheld = 0 if os.stat(partial).st_gid == status.st_gid else stat.S_IRWXG
    with contextlib.suppress(OSError):  # FAT and some network disks have no modes.
        os.chmod(partial, status.st_mode & 0o777 & ~withheld)


def _publish(partial: epath.Path, final: epath.Path, *, overwrite: bool) -> bool:
    """Gives the partial file its name, unless another run has taken that. Returns whether it did."""
    if outputs.was_written_by_another(final):
        return False
    if not overwrite and not is_in_bucket(final):
        # Unlike a rename, a link fails if the name is taken. Some file systems have none.
        with contextlib.suppress(OSError):
            os.link(partial, final)
            return True
    if not overwrite and final.exists():
        return False
    partial.replace(final)
    return True


def write_whole(path: PathLike, chunks: Iterable[bytes], *, overwrite: bool) -> None:
    """Writes beside `path` and then renames, so that a failure never leaves half a file.

    Raises:
        InputError: Also if another run wrote `path` meanwhile. This one's file is then kept under another name.
    """
    final, unique = to_path(path), uuid.uuid4().hex[:8]
    if not overwrite and not outputs.was_written_by_another(final):
        refuse_existing(path)
    if os.fspath(path).endswith("/") or (os.path.exists(final) and not os.path.isfile(final)):
        raise InputError(f"{path}: is a folder or a device, not a file. Give the name of a file to write.")
    partial = final.parent / f".{final.name}.{unique}.partial"
    try:
        final.parent.mkdir(parents=True, exist_ok=True)
        with _unwinding_on_signals():
            try:
                with _open_private(partial) as file:
                    for chunk in chunks:
                        file.write(chunk)
                if not is_in_bucket(final):
                    _set_permissions(partial, final)
                if not _publish(partial, final, overwrite=overwrite):
                    partial.replace(aside := final.parent / f"{unique}-{final.name}")
                    raise InputError(
                        f"{path}: another run wrote it while this one was running, so this one's is in {aside}. "
                        "Give each run its own output."
                    )
                outputs.note_written(final)
            finally:
                if partial.exists():
                    partial.unlink()
    except OSError as error:
        raise InputError(
            f"{path}: cannot be written ({error.strerror or error}). Check the folder, its rights and the free space."
        ) from error
