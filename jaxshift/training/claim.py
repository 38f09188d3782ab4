"""Keeps two runs out of one workdir, with nothing but files that are written whole, listed and deleted.

A bucket has no locks. So each run leaves a file and rewrites it every few seconds, and looks for others' only after
that: of two runs, at least one sees the other. No clocks are compared, since hosts disagree about the time.
"""

import contextlib
import json
import os
import pathlib
import random
import socket
import threading
import time
import uuid
from typing import Any

import psutil
from etils import epath

from jaxshift.errors import BusyError, InputError
from jaxshift.files import write_whole

BEAT_SECONDS = 5.0
_MISSED_BEATS = 6
_NUM_TRIES = 3


def _machine() -> str:
    """Names the space in which process ids mean the same; containers may share a host name and yet not that."""
    try:
        return pathlib.Path("/proc/sys/kernel/random/boot_id").read_text().strip() + os.readlink("/proc/self/ns/pid")
    except OSError:
        return socket.gethostname()


def _age_at_start(process: psutil.Process) -> float:
    return process.create_time() - psutil.boot_time()


def _read(path: epath.Path) -> dict[str, Any] | None:
    """Returns a claim, which is empty if it makes no sense, or None if it is gone."""
    try:
        found = json.loads(path.read_bytes())
    except FileNotFoundError:
        return None
    except ValueError:
        return {}
    return found if isinstance(found, dict) else {}


def _is_alive(path: epath.Path, claim: dict[str, Any]) -> bool:
    if claim.get("machine") == _machine():
        try:
            process = psutil.Process(claim["pid"])
            return process.status() != psutil.STATUS_ZOMBIE and abs(_age_at_start(process) - claim["started"]) < 2
        except psutil.NoSuchProcess:
            return False
        except psutil.AccessDenied:
            pass
    for _ in range(10 * _MISSED_BEATS):
        time.sleep(BEAT_SECONDS / 10)
        if (now := _read(path)) != claim:
            return now is not None
    return False


class Claim:
    """This run's hold on a workdir, from `take` until `release`."""

    def __init__(self, workdir: epath.Path) -> None:
        self._workdir = workdir
        self._path = workdir / "running" / f"{uuid.uuid4().hex}.json"
        self._owner = {"host": socket.gethostname(), "machine": _machine(), "pid": os.getpid()}
        self._released = threading.Event()
        self._heart = threading.Thread(target=self._keep_beating, daemon=True)
        self.is_lost = False

    def _write(self) -> None:
        claim = self._owner | {"started": _age_at_start(psutil.Process()), "beat": uuid.uuid4().hex}
        write_whole(self._path, [json.dumps(claim).encode()], overwrite=True)

    def _keep_beating(self) -> None:
        while not self._released.wait(BEAT_SECONDS):
            # A full disk is reported by the next save.
            with contextlib.suppress(InputError, OSError):
                self.check()
                self._write()

    def _rival(self) -> dict[str, Any] | None:
        """Returns the claim of another run that is alive, having deleted those of dead ones."""
        for path in sorted(self._path.parent.glob("*.json")):
            if path.name != self._path.name and (claim := _read(path)) is not None:
                if _is_alive(path, claim):
                    return claim
                path.unlink(missing_ok=True)
        return None

    def take(self) -> None:
        for attempt in range(_NUM_TRIES):
            # Two runs that start together both step back, and a random wait lets one through.
            time.sleep(random.SystemRandom().uniform(0, attempt * BEAT_SECONDS / 10))
            if (rival := self._rival()) is not None:
                break
            self._write()
            if (rival := self._rival()) is None:
                self._heart.start()
                return
            self._path.unlink(missing_ok=True)
        assert rival is not None
        raise BusyError(
            f"{self._workdir}: another run is using it (process {rival.get('pid')} on {rival.get('host')}). "
            "Wait for it, or choose another --workdir. Processes that are to train together need --distributed."
        )

    def check(self) -> None:
        """Raises if the claim is gone, as it is when this run stood still for long enough to be taken for dead."""
        self.is_lost = self.is_lost or not self._path.exists()
        if self.is_lost:
            raise InputError(
                f"{self._workdir}: was deleted, or taken over by another run, so this one stopped without saving. "
                "If no other is running, run the same command again."
            )

    def release(self) -> None:
        self._released.set()
        if self._heart.is_alive():
            self._heart.join()
        with contextlib.suppress(OSError):
            self._path.unlink(missing_ok=True)
