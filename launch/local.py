"""Runs jobs on this machine: one on each GPU, or on each share of the cores."""

import dataclasses
import functools
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence

import numpy as np

from jaxshift.training.signals import StopRequest
from launch import run_job
from launch.folders import Folders
from launch.jobs import Job

_POLL_SECONDS = 0.1
_OUTCOMES = {0: "finished", run_job.ELSEWHERE: "left to another sweep", run_job.CUT_OFF: "cut off"}


@dataclasses.dataclass(frozen=True)
class Slot:
    """Where one job at a time runs; by default on all that there is."""

    gpu: str | None = None
    cores: tuple[int, ...] = ()


def visible_gpus() -> list[str]:
    """Asks the driver, since JAX would take their memory."""
    if (given := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return [gpu for gpu in given.split(",") if gpu and gpu != "-1"]
    if not shutil.which("nvidia-smi"):
        return []
    listing = subprocess.run(
        ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"], capture_output=True, text=True
    )
    return listing.stdout.split() if listing.returncode == 0 else []


def slots(num_workers: int | None) -> list[Slot]:
    """Returns a slot for each GPU, or for each worker if that is fewer. Without GPUs, workers share out the cores."""
    if gpus := visible_gpus():
        return [Slot(gpu=gpu) for gpu in gpus[:num_workers]]
    if (num_workers or 1) == 1 or not hasattr(os, "sched_getaffinity"):
        return [Slot()] * (num_workers or 1)
    shares = np.array_split(sorted(os.sched_getaffinity(0)), num_workers or 1)
    return [Slot(cores=tuple(share.tolist())) for share in shares]


def _start(job: Job, slot: Slot, folders: Folders, distributed: bool) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-m", "launch.run_job", os.fspath(folders.of(job)), *["--distributed"] * distributed],
        env=os.environ | ({} if slot.gpu is None else {"CUDA_VISIBLE_DEVICES": slot.gpu}),
        preexec_fn=functools.partial(os.sched_setaffinity, 0, slot.cores) if slot.cores and not job.alone else None,
        # Ctrl-C then reaches this process alone, which asks each job once.
        start_new_session=True,
    )


def run_locally(jobs: Sequence[Job], folders: Folders, *, num_workers: int | None, distributed: bool) -> None:
    """Runs the jobs in order, each after those that it needs. On SIGTERM or Ctrl-C they save and stop."""
    free = [Slot()] if distributed else slots(num_workers)
    waiting = sorted(jobs, key=lambda job: job.alone)
    running: dict[Job, tuple[Slot, subprocess.Popen[bytes]]] = {}
    statuses: dict[Job, int] = {}
    stop = StopRequest()

    def is_ready(job: Job) -> bool:
        has_room = not running if job.alone else not any(other.alone for other in running)
        return has_room and all(statuses.get(need) == 0 for need in job.needs if need in jobs)

    with stop.listening():
        while True:
            while free and not stop.signal and (job := next(filter(is_ready, waiting), None)):
                waiting.remove(job)
                running[job] = (slot := free.pop(0)), _start(job, slot, folders, distributed)
            if not running:
                return
            time.sleep(_POLL_SECONDS)
            for _, process in running.values() if stop.signal else ():
                process.terminate()
            for job, (slot, process) in list(running.items()):
                if (status := process.wait() if stop.signal else process.poll()) is not None:
                    statuses[job] = status
                    free.append(slot)
                    del running[job]
                    print(
                        f"[{len(statuses)}/{len(jobs)}] {job.name}: {_OUTCOMES.get(status, 'failed')}", file=sys.stderr
                    )
