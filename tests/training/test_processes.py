"""What only shows in processes of their own: signals, kills, a full disk, several devices and several hosts."""

import json
import os
import signal
import subprocess
import sys

import numpy as np
import pytest

from tests import runs
from tests.conftest import ROOT
from tests.runs import NUM_STEPS, finish, launch

SIGNAL_AT_STEP = """
import os
from jaxshift.training.batches import PackedBatches
batch = PackedBatches.batch
PackedBatches.batch = lambda self, step: (step == {step} and os.kill(os.getpid(), {number})) or batch(self, step)
"""
# Orbax has written the arrays by the time it renames the folder, so this is the last moment of a save.
KILL_WHILE_SAVING = """
import os, re, sys
def watch(event, arguments):
    if event == "os.rename" and re.search("tagger-[0-9a-f]+/8$", str(arguments[1])):
        os.kill(os.getpid(), 9)
sys.addaudithook(watch)
"""
# NFS remembers that a name was missing. This client never forgets, and its host is the faster one in bfloat16.
OTHER_HOST = """
import os
os.environ["JAXSHIFT_DTYPE"] = "bfloat16"
missed = set()
def remembering(look_up):
    def cached(path, *arguments, **keywords):
        if str(path).startswith({workdir!r}) and not os.access({workdir!r}, os.F_OK):
            missed.add({workdir!r})
        if str(path).startswith(tuple(missed)):
            raise FileNotFoundError(path)
        return look_up(path, *arguments, **keywords)
    return cached
os.stat, os.lstat = remembering(os.stat), remembering(os.lstat)
"""
FULL_DISK = """
import resource
resource.setrlimit(resource.RLIMIT_FSIZE, (8000, 8000))
"""


@pytest.fixture(scope="module")
def command(tiny_encoder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    return lambda workdir, **changes: runs.train_command(folder, tiny_encoder, workdir, **changes)


@pytest.mark.published
def test_a_run_that_is_stopped_in_every_way_ends_as_one_left_alone(command, tmp_path):
    finish(launch(command(tmp_path / "alone")))
    arguments = command(tmp_path / "run", checkpoint_every=4)

    _, err = finish(launch(arguments, prelude=SIGNAL_AT_STEP.format(step=2, number=15)), 128 + signal.SIGTERM)
    assert "SIGTERM, and saved at step 2" in err
    saves = runs.checkpoints(tmp_path / "run")

    out, err = finish(launch([*arguments, "--nocache"], prelude=FULL_DISK), 1)
    assert (out, err.count("\n"), os.listdir(saves).count("2")) == ("", 1, 1), err
    assert "checkpoint could not be written (File too large)" in err

    finish(launch(arguments, prelude=KILL_WHILE_SAVING), -signal.SIGKILL)
    assert sorted(os.listdir(saves)) == ["4", "8.orbax-checkpoint-tmp"]

    finish(
        launch([*arguments, "--checkpoint_every=99"], prelude=SIGNAL_AT_STEP.format(step=11, number=9)), -signal.SIGKILL
    )
    assert json.loads(finish(launch(arguments))[0])["resumed_from_step"] == 4
    runs.assert_identical(runs.saved_weights(tmp_path / "run"), runs.saved_weights(tmp_path / "alone"))
    assert [row["step"] for row in runs.metrics(tmp_path / "run")] == list(range(1, NUM_STEPS + 1))


@pytest.fixture(scope="module")
def one_device(command, tmp_path_factory):
    finish(launch(command(workdir := tmp_path_factory.mktemp("one"), dropout=0)))
    return workdir


def assert_same_run(workdir, reference):
    for figure in ("loss", "gradient_norm"):
        ours, theirs = ([row[figure] for row in runs.metrics(folder)] for folder in (workdir, reference))
        np.testing.assert_allclose(ours, theirs, rtol=1e-4)
    runs.assert_alike(runs.saved_weights(workdir), runs.saved_weights(reference))


@pytest.mark.published
def test_four_devices_agree_with_one_and_a_run_moves_between_them(command, one_device, tmp_path):
    # Step 4 is the uneven last batch of an epoch.
    interrupt = SIGNAL_AT_STEP.format(step=6, number=2)
    # A shell starts background jobs with Ctrl-C ignored.
    interrupt += "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    finish(launch(command(tmp_path, dropout=0), num_devices=4, prelude=interrupt), 128 + signal.SIGINT)
    assert json.loads(finish(launch(command(tmp_path, dropout=0)))[0])["resumed_from_step"] == 6
    assert_same_run(tmp_path, one_device)


@pytest.mark.published
def test_a_users_own_pmap_step_agrees(command, tiny_encoder, tmp_path):
    # The user's loss is on first subwords alone.
    finish(launch(command(one_device := tmp_path / "one", dropout=0, subword_weight=0)))
    program = [sys.executable, "-m", "tests.training.own_pmap", tiny_encoder, tmp_path / "model"]
    four = os.environ | {"JAX_NUM_CPU_DEVICES": "4", "JAX_PLATFORMS": "cpu"}
    losses = json.loads(subprocess.run(program, env=four, cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout)
    np.testing.assert_allclose(losses, [row["loss"] for row in runs.metrics(one_device)], rtol=1e-4)
    runs.assert_alike(runs.saved_weights(tmp_path), runs.saved_weights(one_device))


@pytest.fixture
def two_hosts():
    """Returns a function that starts a pair of processes, each given as arguments and a prelude."""
    runs.require_loopback()
    started = []

    def start(*members):
        meeting = [f"--coordinator_address=127.0.0.1:{runs.free_port()}", "--num_processes=2"]
        for number, (arguments, prelude) in enumerate(members):
            started.append(launch([*arguments, *meeting, f"--process_id={number}"], prelude=prelude))
        return started[-2:]

    yield start
    for process in started:
        process.kill()


@pytest.mark.published
def test_two_processes_agree_with_one_and_stop_together(command, one_device, two_hosts, tmp_path):
    arguments, other_host = command(tmp_path / "run", dropout=0), OTHER_HOST.format(workdir=str(tmp_path / "run"))
    for process in two_hosts((arguments, ""), (arguments, other_host + SIGNAL_AT_STEP.format(step=4, number=15))):
        finish(process, 128 + signal.SIGTERM)
    (first, _), (second, _) = map(finish, two_hosts((arguments, ""), (arguments, "")))
    result = json.loads(first)
    assert (second, result["hardware"]["num_processes"]) == ("", 2)
    assert 4 < result["resumed_from_step"] < NUM_STEPS
    assert_same_run(tmp_path / "run", one_device)


@pytest.mark.published
def test_processes_with_different_flags_all_stop_and_say_so(command, two_hosts, tmp_path):
    for process in two_hosts((command(tmp_path), ""), (command(tmp_path, seed=1), "")):
        assert "to process 1, --seed was 0 and is now 1" in finish(process, 1)[1]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--num_processes=2"], "together"),
        (["--coordinator_address=127.0.0.1:1", "--num_processes=2", "--process_id=2"], "from 0 to 1"),
        (["--coordinator_address=127.0.0.1", "--num_processes=2", "--process_id=0"], "no port"),
        (["--local_device_ids=0"], "needs --distributed"),
    ],
)
def test_incomplete_host_flags_are_refused_before_any_meeting(cli, command, tmp_path, monkeypatch, flags, message):
    monkeypatch.setattr("jax.distributed.initialize", lambda *_, **__: pytest.fail("It tried to meet."))
    status, _, err = cli(*command(tmp_path), *flags)
    assert status == 1
    assert message in err
