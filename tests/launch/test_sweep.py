import concurrent.futures
import dataclasses
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import threading
import time

import pytest
from absl import flags

from jaxshift import InputError
from jaxshift.files import writing
from launch import grid, run_job, sweep, tables
from launch.folders import Folders, read_json
from launch.jobs import Job
from tests import runs, synthetic
from tests.conftest import ROOT


@pytest.fixture
def toy(tmp_path, monkeypatch):
    """Makes jobs, runs them as a sweep, and tells which were started since it was last asked."""
    monkeypatch.chdir(ROOT)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setenv("JAX_PLATFORMS", "cpu")

    class Toy:
        calls, output = tmp_path / "calls", tmp_path / "out put"

        def job(self, name, trains=True, **more):
            return Job(name, "tests.launch.toy_job", {"name": name, "calls": str(self.calls), **more}, trains=trains)

        def run(self, jobs, *arguments):
            sweep.define_flags(values := flags.FlagValues())
            values(["sweep", f"--output={self.output}", *arguments])
            running = sweep.Sweep(jobs, {}, values)
            return {job.name: result for job, result in running.run().items()}, running.finish("Toy", [])

        def started(self):
            names = self.calls.read_text().split() if self.calls.exists() else []
            self.calls.write_text("")
            return names

    return Toy()


def test_a_failure_is_listed_and_costs_only_itself_and_what_needs_it(toy, tmp_path, capsys):
    jobs = [toy.job("after", model=toy.job("bad")), toy.job("good", source=synthetic.spelled(3))]
    (tmp_path / "calls.bad.fail").touch()
    results, status = toy.run(jobs)
    assert (list(results), status, toy.started()) == (["good"], 1, ["bad", "good"])
    assert "bad failed: error: It broke." in capsys.readouterr().err
    assert "1 finished, 1 failed, 1 not started" in (toy.output / "tables.md").read_text()
    assert (results["good"]["data"]["spelled-0"]["num_sentences"], "jax" in results["good"]["versions"]) == (3, True)

    (tmp_path / "calls.bad.fail").unlink()
    results, status = toy.run(jobs)
    assert (status, toy.started(), results["after"]["has_model"]) == (0, ["bad", "after"], True)
    assert (toy.run(jobs)[1], toy.started()) == (0, [])
    assert [path.parts[-2] for path in toy.output.glob("work/*/work")] == ["bad"]

    shutil.rmtree(toy.output / "work")
    (toy.output / "jobs/after.json").unlink()
    assert (toy.run(jobs)[0]["after"]["has_model"], toy.started()) == (True, ["bad", "after"])


def test_jobs_share_a_process_and_one_that_dies_in_a_used_process_gets_a_new_one(toy, tmp_path):
    (tmp_path / "calls.c.crash_once").touch()
    results, status = toy.run([toy.job(name) for name in "abcd"])
    a, b, c, d = (results[name]["pid"] for name in "abcd")
    assert (status, toy.started()) == (0, list("abccd"))
    assert a == b != c == d


def test_other_settings_or_data_are_never_taken_for_finished(toy):
    toy.run([toy.job("a", rate=1, source=synthetic.spelled(3))])
    for job, message in (
        (toy.job("a", rate=2, source=synthetic.spelled(3)), "--rate was 1 and is now 2"),
        (toy.job("a", rate=1, source=synthetic.spelled(4)), "spelled-0 has changed"),
    ):
        with pytest.raises(InputError, match=message):
            toy.run([job])
    assert (toy.run([job], "--overwrite", "--launcher=none")[0], (toy.output / "jobs/a.json").exists()) == ({}, True)
    assert (toy.run([job], "--overwrite")[0]["a"]["resumed"], toy.started()) == (False, ["a", "a"])


def test_two_sweeps_may_write_each_of_their_files_at_the_same_moment(toy, tmp_path, monkeypatch):
    job = toy.job("a", source=synthetic.spelled(3))
    both, turn, publish = threading.Barrier(2, timeout=30), threading.Lock(), writing._publish

    def publish_once_both_have_written(*paths, **keywords):
        both.wait()
        with turn:
            return publish(*paths, **keywords)

    def write(output):
        (folders := Folders(output)).prepare(job, keep_model=False)
        tables.save("Toy", [], [], folders.output)

    write(alone := tmp_path / "alone")
    monkeypatch.setattr(writing, "_publish", publish_once_both_have_written)
    with concurrent.futures.ThreadPoolExecutor(2) as threads:
        ended = [threads.submit(write, toy.output) for _ in range(2)]
    assert [run.exception() for run in ended] == [None, None]
    by_one, by_two = ({path.relative_to(output) for path in output.rglob("*")} for output in (alone, toy.output))
    assert by_two == by_one


def test_sigterm_stops_a_job_on_each_gpu_and_the_next_run_resumes_them(toy, tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,5")
    jobs, waits = [toy.job(name) for name in "abc"], [tmp_path / f"calls.{name}.wait" for name in "ab"]

    def interrupt():
        deadline = time.monotonic() + 100
        while len(list(toy.output.glob("work/*/work/model"))) < 2 and time.monotonic() < deadline:
            time.sleep(0.05)
        os.kill(os.getpid(), signal.SIGTERM)

    for path in waits:
        path.touch()
    threading.Thread(target=interrupt).start()
    assert (toy.run(jobs), sorted(toy.started())) == (({}, 1), ["a", "b"])
    assert "2 running or cut off, 1 not started" in (toy.output / "tables.md").read_text()
    for path in waits:
        path.unlink()
    results, _ = toy.run(jobs)
    assert [(results[name]["gpu"], results[name]["resumed"]) for name in "ab"] == [("3", True), ("5", True)]


@pytest.fixture
def programs(tmp_path, monkeypatch):
    """Puts shell scripts on the PATH."""
    (folder := tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")

    def add(**bodies):
        for name, body in bodies.items():
            (folder / name).write_text(f"#!/bin/bash\n{body}\n")
            (folder / name).chmod(0o755)

    return add


def test_slurm_gets_arrays_whose_tasks_run_and_nothing_twice(toy, tmp_path, programs):
    runs.require_loopback()
    (queue := tmp_path / "queue").mkdir()
    programs(
        sbatch=f'id=$(( $(ls {queue} | wc -l) + 70 )); cat > {queue}/$id; echo "# $*" >> {queue}/$id; echo "$id;x"',
        squeue=f"ls {queue} | sed 's/.*/&_0\\n&_1/'",
        scontrol="echo 127.0.0.1; echo 127.0.0.2",
        srun='shift; SLURM_PROCID=0 "$@" & if ((SLURM_NTASKS > 1)); then SLURM_PROCID=1 "$@" || exit; fi; wait $!',
    )
    first = toy.job("first")
    jobs = [toy.job("b", model=first), toy.job("c", model=first)]
    for _ in range(2):
        assert toy.run(jobs, "--launcher=slurm", "--num_nodes=2", "--sbatch=--time=5") == ({}, 0)
    _, later, gather = (path.read_text() for path in sorted(queue.iterdir()))
    assert all(option in later for option in ("--array=0-1", "--nodes=2", "afterok:70_0", "--time=5"))
    assert all(option in gather for option in ("afterany:70:71", "--launcher=none"))
    for array, task, num_tasks in ((70, 0, 1), (71, 1, 2)):
        slurm = {"ARRAY_TASK_ID": task, "JOB_ID": runs.free_port(range(20_000, 30_000)), "NTASKS": num_tasks}
        subprocess.run(
            ["bash", queue / str(array)], env=os.environ | {f"SLURM_{k}": str(v) for k, v in slurm.items()}, check=True
        )
    results, _ = toy.run(jobs, "--launcher=none")
    assert (list(results), results["c"]["has_model"]) == (["first", "c"], True)
    assert (results["c"]["num_processes"], toy.started()) == (2, ["first", "c", "c"])


def test_a_pods_workers_get_the_command_as_it_was_given(tmp_path, programs):
    programs(gcloud='echo "${@:1:7}"; bash -c "${8#--command=}"')
    (clone := tmp_path / "my clone").mkdir()
    command = [ROOT / "launch/tpu_pod.sh", "pod", "zone", "printf", "%s\n", "a b", "$HOME;'"]
    out = subprocess.run(
        command, env=os.environ | {"REMOTE_DIR": str(clone)}, capture_output=True, text=True, check=True
    )
    assert out.stdout.splitlines() == ["compute tpus tpu-vm ssh pod --zone=zone --worker=all", "a b", "$HOME;'"]


def test_a_dropped_connection_to_a_pod_starts_nothing_twice(tmp_path, programs):
    # gcloud runs the command again when SSH fails: here once while it is running, and once after it has ended.
    programs(
        gcloud='remote="${8#--command=}"; setsid bash -c "$remote" >/dev/null & '
        "until [[ -s starts ]]; do sleep 0.05; done; kill -- -$!; "
        'bash -c "$remote" >second & until [[ -s second ]]; do sleep 0.05; done; touch go; wait $!; bash -c "$remote"'
    )
    work = "echo x >>starts; echo begun; until [[ -e go ]]; do sleep 0.05; done; echo ended; exit 7"
    command = [ROOT / "launch/tpu_pod.sh", "pod", "zone", "bash", "-c", work]
    environment = os.environ | {"REMOTE_DIR": str(tmp_path)}
    done = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout, (tmp_path / "second").read_text()) == (7, "begun\nended\n", "begun\nended\n")
    assert (tmp_path / "starts").read_text() == "x\n"


SECOND_HOST = """
import sys
from absl import flags
from launch import jobs, run_job, sweep
run_job.POD_FLAGS = sys.argv[2:]
sweep.define_flags()
flags.FLAGS(["sweep", "--launcher=pod", sys.argv[1]])
running = sweep.Sweep([jobs.Job("never", "none", {})], {})
running.run()
sys.exit(running.finish("Incomplete", []))
"""


@pytest.mark.published
def test_on_a_pod_all_hosts_train_and_only_the_first_writes_tables(toy, tmp_path, monkeypatch):
    runs.require_loopback()
    hosts = [f"--coordinator_address=127.0.0.1:{runs.free_port()}", "--num_processes=2"]
    monkeypatch.setattr(run_job, "POD_FLAGS", [*hosts, "--process_id=0"])
    (tmp_path / "calls.bad.fail").touch()
    command = [sys.executable, "-c", SECOND_HOST, f"--output={toy.output}", *hosts, "--process_id=1"]
    second = subprocess.Popen(command, env=os.environ | {"SLURM_PROCID": "1"}, stdout=subprocess.PIPE, text=True)
    results, _ = toy.run([toy.job("bad"), toy.job("a"), toy.job("count", trains=False)], "--launcher=pod")
    assert runs.finish(second)[0] == ""
    assert {name: result["num_processes"] for name, result in results.items()} == {"a": 2, "count": 1}
    assert toy.started() == ["bad", "bad", "a", "a", "count"]
    assert "2 finished, 1 failed" in (toy.output / "tables.md").read_text()


def planned(line, tmp_path):
    grid.define_flags(values := flags.FlagValues())
    own, _, shared = line.partition(" -- ")
    values(["grid", f"--output={tmp_path}", "--test=demo:posts", *shlex.split(own)])
    return grid.plan(values, shlex.split(shared))


def test_a_grid_has_a_job_for_each_point_and_knows_its_files_by_their_contents(tmp_path):
    (tmp_path / "a.conll").write_text("Mara B-PER\n")
    line = f"--grid=adapt=|xpiece,dann --grid=seed=0|1 -- --source={tmp_path}/a.conll"
    jobs = planned(line, tmp_path)
    assert [job.identity["settings"].get("adapt") for job in jobs.values()] == [None, None, *[["xpiece", "dann"]] * 2]
    (tmp_path / "a.conll").write_text("Oslo B-LOC\n")
    assert planned(line, tmp_path)["", "0"].differences(jobs["", "0"].identity) == ["a.conll has changed"]
    for bad, message in (("--grid=sed=0", "Did you mean seed"), ("--grid=seed=x", "seed"), ("--grid=seed=1", "source")):
        with pytest.raises(InputError, match=message):
            planned(bad, tmp_path)


def test_corpora_of_one_name_each_have_a_checksum():
    first, second = (dataclasses.replace(synthetic.spelled(size), name="data") for size in (3, 4))
    data = Job("run", "module", {"source": first, "test": [second, first]}).identity["data"]
    assert [own["num_sentences"] for own in data.values()] == [3, 4]


def test_a_result_of_version_1_is_read_whole():
    stored = ROOT / "tests/fixtures/stored/job-v1.json"
    assert read_json(stored) == json.loads(stored.read_text())
    assert Job("run", "experiments.jobs.train_and_score", {"seed": 1}).differences(read_json(stored))
