"""A long-lived process that runs one job after another, and the handle by which a sweep drives it.

Imports, compiled programs, corpora and starting weights then carry over from job to job. A job that fails ends the
process, so that nothing it broke reaches the next one, which gets a new worker.

When several hosts train together, each has a worker. The first host's sweep hands its worker the jobs, which passes
them to the others; their sweeps only `follow`.
"""

import contextlib
import gc
import importlib
import multiprocessing
import os
import pathlib
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from multiprocessing.connection import Connection
from typing import Any

import psutil
from absl import flags

from jaxshift.cli import inputs
from jaxshift.cli.hosts import HostOptions, joined
from jaxshift.cli.process import keep_freed_memory
from jaxshift.errors import InputError
from launch import binary

CUT_OFF = 128 + signal.SIGTERM
_RESTARTING = 76
# A worker is replaced once it holds this much more memory than after its first job.
_GROWTH_FACTOR, _GROWTH_BYTES = 1.5, 1 << 29
_MOST_FAILED_STARTS = 5


class JobEndedError(Exception):
    """The worker ended in the middle of a job.

    Attributes:
        status: Its exit status: negative for a signal, or `CUT_OFF` if it was asked to stop.
    """

    def __init__(self, status: int) -> None:
        self.status = status


class Worker:
    """Starts a worker process when there is a job for it, and again after it has ended.

    Attributes:
        num_jobs_done: By the present process.
        is_stopped: Whether it was asked to stop, here or on another host. It then takes no more jobs.
    """

    def __init__(
        self, *, environment: Mapping[str, str] | None = None, cores: Sequence[int] = (), hosts: Sequence[str] = ()
    ) -> None:
        """`hosts` has the flags that join it to other hosts' workers."""
        self._environment, self._cores, self._hosts = dict(environment or {}), cores, hosts
        self._process: subprocess.Popen[bytes] | None = None
        self._most_bytes = 0.0
        self.num_jobs_done, self.is_stopped = 0, False

    def _start(self) -> None:
        self._connection, theirs = multiprocessing.Pipe()
        arguments = [f"--connection={theirs.fileno()}", f"--cores={','.join(map(str, self._cores))}", *self._hosts]
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-m", "launch.worker", *arguments],
                env=os.environ | self._environment,
                stdout=2,
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # Ctrl-C then reaches the sweep alone, which asks each worker once.
            )
        if self.is_stopped:
            self._process.terminate()
        self._exchange(None)

    def _exchange(self, request: Mapping[str, Any] | None) -> Any:
        """Sends the request, if any, and returns the worker's next message."""
        assert self._process
        try:
            if request is not None:
                self._connection.send(request)
            return self._connection.recv()
        except (EOFError, OSError):
            status = self._process.wait()
        self._connection.close()
        self._process, self.num_jobs_done = None, 0
        is_cut_off = status in (CUT_OFF, -signal.SIGTERM) or (self.is_stopped and status != 0)
        self.is_stopped |= is_cut_off and bool(self._hosts)
        raise JobEndedError(CUT_OFF if is_cut_off else status)

    def _end(self, status: int) -> None:
        with contextlib.suppress(JobEndedError):
            self._exchange({"exit": status})

    def run(self, module: str, arguments: Sequence[str], log: pathlib.Path) -> dict[str, Any]:
        """Returns what `module.measure` gives for these flags. Whatever it prints is appended to `log`."""
        if self._process is None:
            try:
                self._start()
            except JobEndedError as error:
                if error.status == CUT_OFF:
                    raise
                self.is_stopped = True
                raise InputError(
                    f"A worker ended as it started (status {error.status}). See the lines above."
                ) from None
        figures = self._exchange({"module": module, "arguments": list(arguments), "log": os.fspath(log)})
        assert self._process
        self.num_jobs_done += 1
        with contextlib.suppress(psutil.NoSuchProcess):
            held = psutil.Process(self._process.pid).memory_info().rss
            if self.num_jobs_done == 1:
                self._most_bytes = _GROWTH_FACTOR * held + _GROWTH_BYTES
            elif held > self._most_bytes:
                self._end(_RESTARTING)
        return figures

    def follow(self) -> int:
        """Takes part in the first host's jobs until it has no more, and returns an exit status."""
        num_failed_starts = 0
        while not self.is_stopped:
            try:
                num_failed_starts += 1
                self._start()
                num_failed_starts = 0
                self._exchange(None)
            except JobEndedError as error:
                if error.status == 0:
                    return 0
                # Status 1 says that nobody came. Any other may only mean that the last coordinator was still there.
                if num_failed_starts >= (1 if error.status == 1 else _MOST_FAILED_STARTS):
                    return 1
        return CUT_OFF

    def stop(self) -> None:
        """Asks the job that is running to save and end."""
        process, self.is_stopped = self._process, True
        if process:
            process.terminate()

    def close(self) -> None:
        """Ends the process. Other hosts wait to be told, so it may first have to be started."""
        with contextlib.suppress(JobEndedError):
            if self._process is None and self._hosts and not self.is_stopped:
                self._start()
            if self._process:
                self._end(0)


@contextlib.contextmanager
def stoppable(workers: Sequence[Worker]) -> Iterator[None]:
    """Passes SIGTERM and Ctrl-C on to the workers, and closes them at the end."""

    def stop(number: int, frame: Any) -> None:
        for worker in workers:
            worker.stop()

    is_main = threading.current_thread() is threading.main_thread()
    numbers = [n for n in (signal.SIGTERM, signal.SIGINT) if is_main and signal.getsignal(n) != signal.SIG_IGN]
    with contextlib.ExitStack() as stack:
        for number in numbers:
            stack.callback(signal.signal, number, signal.signal(number, stop) or signal.SIG_DFL)
        for worker in workers:
            stack.callback(worker.close)
        yield


def _stop_with_parent() -> None:
    """A sweep that is killed must not leave a worker holding its GPU."""
    parent = os.getppid()
    while os.getppid() == parent:
        time.sleep(1)
    os.kill(os.getpid(), signal.SIGTERM)


def _measure(name: str, arguments: Sequence[str]) -> dict[str, Any]:
    module, values = importlib.import_module(name), flags.FlagValues()
    module.define_flags(values)
    try:
        values([name, *arguments])
    except flags.Error as error:
        raise InputError(" ".join(str(error).split())) from error
    return module.measure(values)


def _next_request(connection: Connection | None, is_shared: bool) -> dict[str, Any]:
    try:
        request = connection.recv() if connection else None
    except EOFError:
        request = {"exit": CUT_OFF}
    if is_shared:
        from jaxshift.training import hosts

        requests = hosts.gather(request)
        return request or next(filter(None, requests))
    assert request
    return request


def _serve() -> int:
    values = flags.FLAGS
    connection = Connection(values.connection)
    os.set_inheritable(values.connection, False)
    if values.cores:
        os.sched_setaffinity(0, map(int, values.cores))
    keep_freed_memory()
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    gc.set_threshold(50_000)  # As the jaxshift command does.
    with joined(values):
        connection.send("ready")
        while True:
            is_shared = bool(values.distributed or values.coordinator_address)
            request = _next_request(None if values.follow else connection, is_shared)
            if "exit" in request:
                return request["exit"]
            if not values.follow:
                with open(request["log"], "ab") as log:
                    os.dup2(log.fileno(), 1)
                    os.dup2(log.fileno(), 2)
            figures = _measure(request["module"], request["arguments"])
            gc.collect()  # Frees the job's arrays, some of which lie in cycles.
            sys.stdout.flush()
            if not values.follow:
                connection.send(figures)


if __name__ == "__main__":
    flags.DEFINE_integer("connection", None, "The file descriptor of the pipe to the sweep.", required=True)
    flags.DEFINE_list("cores", [], "The cores to run on; by default all.")
    flags.DEFINE_bool("follow", False, "Take jobs from another host's worker.")
    inputs.define(flags.FLAGS, HostOptions)
    binary.run(_serve)
