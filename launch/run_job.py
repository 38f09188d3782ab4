"""Runs one job that a sweep has prepared, and leaves its result or the cause of its failure.

python -m launch.run_job WORKDIR/NAME
"""

import contextlib
import importlib.metadata
import json
import os
import pathlib
import platform
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from typing import Any

from absl import app, flags
from etils import epath

from jaxshift.errors import BusyError, InputError
from jaxshift.files import to_path
from jaxshift.training.claim import Claim
from launch import folders

ELSEWHERE, CUT_OFF = 75, 128 + signal.SIGTERM
_PACKAGES = ("jaxshift", "jax", "flax", "optax", "ott-jax", "tokenizers")


def _versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: importlib.metadata.version(name) for name in _PACKAGES}


def _run(command: Sequence[str], log: pathlib.Path) -> tuple[int, str]:
    """Returns the exit status and the output. SIGTERM is passed on, so that training saves first."""
    with log.open("ab") as errors, subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True) as child:
        asked: list[int] = []

        def pass_on(number: int, frame: Any) -> None:
            asked.append(number)
            child.terminate()

        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, pass_on)
        output, _ = child.communicate()
    return CUT_OFF if asked and child.returncode else child.returncode, output


def _cause(status: int, log: pathlib.Path) -> str:
    if status == -signal.SIGKILL:
        return "It was killed, perhaps for lack of memory."
    if status < 0:
        return f"It died of {signal.Signals(-status).name}."
    lines = log.read_text(errors="replace").strip().splitlines()
    return lines[-1] if lines else f"It ended with status {status}."


def run_job(folder: epath.Path, host_flags: Sequence[str], host: str) -> int:
    """Returns 0, 1 for a failure, `CUT_OFF`, or `ELSEWHERE` if another sweep is running the job.

    `host` names the log of a process that is not the first.
    """
    if (spec := folders.read_json(folder / folders.SPEC)) is None:
        raise InputError(f"{folder}: holds no job. Give a folder that a sweep has made in its workdir.")
    how = spec.pop("how")
    if host_flags and not how["trains"]:
        # One host runs it, and a pod's TPUs would wait for the others.
        host_flags, os.environ["JAX_PLATFORMS"] = (), "cpu"
    result, log_name = to_path(how["result"]), f"log-{host}.txt" if host else folders.LOG
    with contextlib.ExitStack() as stack:
        # Hosts that work together must all start; training keeps rivals out of its own workdir.
        if not host_flags:
            try:
                (claim := Claim(folder)).take()
            except BusyError:
                return ELSEWHERE
            stack.callback(claim.release)
            if result.exists() and (not how["keep_model"] or (folder / folders.WORK / "model").exists()):
                return 0
        # absl reads flag files, and a child writes its log, only on a local disk.
        scratch = pathlib.Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (scratch / folders.FLAGS).write_bytes((folder / folders.FLAGS).read_bytes())
        is_local = os.path.isdir(folder)
        log, start = pathlib.Path(folder if is_local else scratch) / log_name, time.monotonic()
        command = [sys.executable, "-m", spec["module"], f"--flagfile={scratch / folders.FLAGS}", *host_flags]
        status, output = _run(command, log)
        if not is_local:
            folders.write_text(folder / log_name, log.read_text(errors="replace"))
        if status == CUT_OFF:
            return CUT_OFF
        if status:
            folders.write_text(folder / folders.FAILURE, _cause(status, log))
            return 1
        if not output.strip() and host_flags:
            return 0  # Only the first process prints.
        try:
            measured = {"seconds": round(time.monotonic() - start), **json.loads(output.strip().splitlines()[-1])}
        except (ValueError, TypeError, IndexError):
            folders.write_text(folder / folders.FAILURE, "It printed no JSON object.")
            return 1
        folders.write_json(result, spec | {"versions": _versions()} | measured)
        (folder / folders.WORK / ("checkpoints" if how["keep_model"] else "")).rmtree(missing_ok=True)
    return 0


def main(argv: Sequence[str]) -> int:
    if len(argv) != 2:
        raise app.UsageError("Give one job's folder.")
    host_flags = ["--distributed"] * flags.FLAGS.distributed
    # A pod's workers are named NAME-w-0, NAME-w-1 and so on.
    host = socket.gethostname().partition("-w-")[2] if host_flags else ""
    if flags.FLAGS.slurm_coordinator and int(os.environ["SLURM_NTASKS"]) > 1:
        # Spelled out, a process gets all its node's GPUs; JAX's own detection would give it one.
        host = os.environ["SLURM_PROCID"]
        host_flags = [
            f"--coordinator_address={flags.FLAGS.slurm_coordinator}",
            f"--num_processes={os.environ['SLURM_NTASKS']}",
            f"--process_id={host}",
        ]
    try:
        return run_job(to_path(argv[1]), host_flags, host.lstrip("0"))
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1


if __name__ == "__main__":
    flags.DEFINE_bool("distributed", False, "The same command runs on every host of a TPU pod.")
    flags.DEFINE_string("slurm_coordinator", None, "HOST:PORT, at which the tasks of a Slurm job meet.")
    app.run(main)
