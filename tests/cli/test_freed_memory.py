"""Each kind of process that trains keeps freed memory. A thread that starts too early silently undoes the setting."""

import importlib.util
import os
import platform
import sys

import pytest

from launch.worker import Worker
from tests.cli.test_process import run
from tests.conftest import ROOT

pytestmark = pytest.mark.skipif(
    platform.libc_ver()[0] != "glibc"
    or tuple(map(int, platform.libc_ver()[1].split("."))) < (2, 36)
    or any(map(importlib.util.find_spec, ("jax_plugins", "libtpu")))
    or len(os.sched_getaffinity(0)) > 16,
    reason="Freed memory is only kept by a recent glibc, on a small machine without an accelerator.",
)
PROBE = "tests.cli.freed_memory_probe"


def printed(*lines, arguments=()):
    program = "\n".join([f"from {PROBE} import measure", *lines])
    return run(sys.executable, "-c", program, *arguments, cwd=ROOT).stdout.strip()


def test_the_library_leaves_the_allocator_alone():
    assert printed("import jaxshift", "print(measure()['is_kept'])") == "False"


def test_huge_blocks_of_growing_sizes_do_not_pile_up():
    """None fits where the last one was. They are never written to, so they take only address space."""
    lines = [
        "from jaxshift.cli.process import keep_freed_memory",
        "keep_freed_memory()",
        "import numpy, psutil",
        "before, lasting = psutil.Process().memory_info().vms, []",
        "for step in range(4):",
        "    scratch = numpy.empty(2**31 + step * 2**27, 'uint8')",
        "    lasting.append(numpy.empty(2**26, 'uint8'))",
        "    del scratch",
        "print(psutil.Process().memory_info().vms - before)",
    ]
    assert int(printed(*lines)) < 2**30


@pytest.mark.parametrize("command", ["train", "adapt"])
def test_a_command(command, tmp_path):
    (path := tmp_path / "a.conll").write_text("Ann B-PER\nran O\n")
    arguments = [command, f"--source={path}", f"--target={path}", f"--workdir={tmp_path / 'run'}", "--nocache"]
    lines = [
        "import os, runpy, jaxshift",
        f"jaxshift.{command} = lambda **keywords: (print(measure()['is_kept'], flush=True), os._exit(0))",
        "runpy.run_module('jaxshift', run_name='__main__')",
    ]
    assert printed(*lines, arguments=arguments) == "True"


def test_the_worker_of_a_sweep(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    worker = Worker()
    try:
        assert worker.run(PROBE, [], tmp_path / "log.txt") == {"is_kept": True}
    finally:
        worker.close()
