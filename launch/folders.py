"""Where a sweep keeps its jobs, and what their files say of them.

OUTPUT/jobs/NAME.json is a finished job's result. WORKDIR/NAME/ has its flag file, log and checkpoints.
"""

import enum
import json
import os
import pathlib
from collections.abc import Mapping
from typing import Any

from etils import epath

import jaxshift
from jaxshift.corpus.writing import write_sentences
from jaxshift.files import PathLike, absolute, write_whole
from launch.jobs import Job, checksum, file_name

VERSION = 1
SPEC, FLAGS, LOG, FAILURE, WORK = "job.json", "job.flags", "log.txt", "failure.txt", "work"


class State(enum.StrEnum):
    FINISHED = "finished"
    FAILED = "failed"
    BEGUN = "running or cut off"
    WAITING = "not started"


def write_text(path: epath.Path, text: str) -> None:
    write_whole(path, [text.encode()], overwrite=True)


def write_json(path: epath.Path, value: Mapping[str, Any]) -> None:
    """Writes a key a line, which keeps a result both short and readable."""
    lines = [f" {json.dumps(key)}: {json.dumps(item, allow_nan=False)}" for key, item in value.items()]
    write_text(path, "{\n" + ",\n".join(lines) + "\n}\n")


def read_json(path: epath.Path) -> dict[str, Any] | None:
    """Returns a result or a job's description, or None if there is none."""
    if not path.exists():
        return None
    try:
        stored = json.loads(path.read_bytes())
        version, _, _ = stored["version"], stored["settings"], stored["data"]
    except (ValueError, KeyError, TypeError) as error:
        raise jaxshift.InputError(
            f"{path}: is not a job's file, or is damaged. Delete it to run the job again."
        ) from error
    if version != VERSION:
        raise jaxshift.InputError(f"{path}: has version {version}, from a later jaxshift. Upgrade to read it.")
    return stored


class Folders:
    """A sweep's output and workdir, either of which may be a bucket."""

    def __init__(self, output: PathLike, workdir: PathLike | None = None) -> None:
        self.output = absolute(output)
        self.workdir = absolute(workdir) if workdir else self.output / "work"
        self._saved: set[epath.Path] = set()

    def of(self, job: Job) -> epath.Path:
        return self.workdir / job.name

    def result_path(self, job: Job) -> epath.Path:
        return self.output / "jobs" / f"{job.name}.json"

    def state(self, job: Job) -> State:
        if self.result_path(job).exists():
            return State.FINISHED
        if (self.of(job) / FAILURE).exists():
            return State.FAILED
        return State.BEGUN if (self.of(job) / LOG).exists() else State.WAITING

    def has_model(self, job: Job) -> bool:
        return (self.of(job) / WORK / "model" / "config.json").exists()

    def differences(self, job: Job) -> list[str]:
        """Returns how a result or a begun run under the job's name differs from it."""
        begun = (self.of(job) / WORK).exists()
        stored = read_json(self.result_path(job)) or (read_json(self.of(job) / SPEC) if begun else None)
        return job.differences(stored) if stored else []

    def forget(self, job: Job) -> None:
        self.result_path(job).unlink(missing_ok=True)
        self.of(job).rmtree(missing_ok=True)

    def _argument(self, value: Any) -> str:
        if isinstance(value, Job):
            return os.fspath(self.of(value) / WORK)
        if isinstance(value, pathlib.Path):
            return os.fspath(value.resolve())
        if not isinstance(value, jaxshift.Corpus):
            return str(value)
        digest = checksum(value)["sha256"]
        path = self.workdir / "data" / digest[:12] / f"{file_name(value.name)}.jsonl"
        if path not in self._saved:
            # `convert` would refuse a file that another sweep is writing, though both write the same.
            write_sentences(value, path, name=value.name, to="jsonl", overwrite=True)
            self._saved.add(path)
        return os.fspath(path)

    def prepare(self, job: Job, *, keep_model: bool) -> None:
        """Writes all that `launch.run_job` needs."""
        (self.of(job) / FAILURE).unlink(missing_ok=True)
        lines = [f"--{flag}={','.join(self._argument(v) for v in values)}" for flag, values in job.values()]
        if job.trains:
            lines += [f"--workdir={self.of(job) / WORK}", "--nokeep_checkpoint", f"--keep_model={keep_model}"]
        write_text(self.of(job) / FLAGS, "\n".join(lines) + "\n")
        how = {"result": os.fspath(self.result_path(job)), "trains": job.trains, "keep_model": keep_model}
        write_json(self.of(job) / SPEC, {"version": VERSION, "name": job.name, **job.identity, "how": how})
