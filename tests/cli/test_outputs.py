"""Every command's files: who may read them, what a signal leaves, and two runs that write the same one."""

import contextlib
import errno
import os
import re
import signal
import stat
import subprocess
import sys

import pytest

import jaxshift
from jaxshift import InputError
from jaxshift.files import write_whole

pytestmark = pytest.mark.skipif(os.name != "posix", reason="Modes and signals are POSIX's.")

# A command, and one of the files that it writes, below the working folder.
WRITERS = {
    "convert": ("convert --input=demo:news --output=out.jsonl", "out.jsonl"),
    "tag": ("tag --model={tagger} --input=demo:news --output=out.jsonl.gz", "out.jsonl.gz"),
    "matrix": ("matrix --corpora=demo:news,demo:posts --tests=words --output=out.csv", "out.csv"),
    "audit": ("audit --model={tagger} --target=demo:news --budget=5 --output=out", "out/plan.json"),
    "compare": ("compare --source=demo:news --target=demo:posts --tests=words --report_dir=out", "out/report.html"),
}


def mode(path):
    return stat.S_IMODE(os.stat(path).st_mode)


@contextlib.contextmanager
def umask(mask):
    before = os.umask(mask)
    yield
    os.umask(before)


@pytest.fixture(params=WRITERS)
def writer(request, tmp_path, tiny_tagger, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command, name = WRITERS[request.param]
    return command.format(tagger=tiny_tagger).split(), tmp_path / name


def test_a_new_file_follows_the_umask_and_a_replaced_one_keeps_its_mode(cli, writer):
    command, path = writer
    with umask(0o027):
        assert (cli(*command)[0], mode(path)) == (0, 0o640)
        for wanted in (0o600, 0o664):
            path.chmod(wanted)
            assert (cli(*command, "--overwrite")[0], mode(path)) == (0, wanted)


@pytest.mark.parametrize("may_change_group", [True, False])
def test_a_groups_rights_never_pass_to_another_group(tmp_path, monkeypatch, may_change_group):
    (path := tmp_path / "out").write_text("old")
    group = next((own for own in [*os.getgroups(), *[4321] * (os.geteuid() == 0)] if own != path.stat().st_gid), None)
    if group is None:
        pytest.skip("This user is in only one group.")
    os.chown(path, -1, group)
    path.chmod(0o640)
    if not may_change_group:
        monkeypatch.setattr(os, "chown", lambda *arguments: None)
    write_whole(path, [b"new"], overwrite=True)
    assert (path.stat().st_gid == group, mode(path)) == ((True, 0o640) if may_change_group else (False, 0o600))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT])
def test_a_partial_file_is_private_and_a_signal_removes_it(tmp_path, number):
    program = """
import signal, sys, time, jaxshift
signal.signal(signal.SIGHUP, signal.SIG_DFL)
signal.signal(signal.SIGINT, signal.default_int_handler)
class Slow(jaxshift.Predictor):
    def predict_spans(self, sentences):
        print(flush=True)
        time.sleep(600)
jaxshift.tag(Slow(), "demo:news", sys.argv[1], overwrite=True)
"""
    (path := tmp_path / "out.jsonl").write_text("old")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with umask(0), subprocess.Popen([sys.executable, "-c", program, path], **pipes) as process:
        process.stdout.readline()
        modes = [mode(partial) for partial in tmp_path.iterdir() if partial != path]
        process.send_signal(number)
    assert (modes, os.listdir(tmp_path), path.read_text()) == ([0o600], ["out.jsonl"], "old")
    assert process.returncode in (128 + number, -number)


def test_writing_leaves_the_callers_signal_handlers_as_they_were(tmp_path):
    def chunks():
        seen.append(signal.getsignal(signal.SIGTERM))
        yield b""

    for handler in (lambda *_: None, signal.SIG_IGN, signal.SIG_DFL):
        seen, before = [], signal.signal(signal.SIGTERM, handler)
        write_whole(tmp_path / "out", chunks(), overwrite=True)
        assert signal.signal(signal.SIGTERM, before) == handler
        assert (seen == [handler]) == (handler != signal.SIG_DFL)


@pytest.mark.parametrize("flags", [[], ["--overwrite"]])
def test_of_two_runs_with_one_output_the_later_fails_and_both_results_are_kept(cli, writer, monkeypatch, flags):
    command, path = writer
    function = getattr(jaxshift, command[0])
    theirs = b'<meta name="generator" content="jaxshift"> from the other run'

    def overtaken(**keywords):
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(theirs)
        return function(**keywords)

    monkeypatch.setattr(jaxshift, command[0], overtaken)
    status, _, err = cli(*command, *flags)
    assert (status, path.read_bytes(), err.count("error:")) == (1, theirs, 1)
    # Some commands notice before their work, and so have no result to keep.
    if "already exists" not in err or flags:
        assert os.path.getsize(re.search(r"another run wrote it .* is in (\S+)\. ", err)[1]) > 100
    assert not list(path.parent.glob(".*"))


@pytest.mark.parametrize("has_links", [True, False])
def test_a_name_that_is_taken_during_the_writing_is_not_replaced(tmp_path, monkeypatch, has_links):
    def refuse(*arguments):
        raise OSError(errno.EPERM, "Operation not permitted")

    def chunks():
        write_whole(tmp_path / "out", [b"theirs"], overwrite=False)
        yield b"ours"

    if not has_links:
        monkeypatch.setattr(os, "link", refuse)
    with pytest.raises(InputError, match="another run wrote it"):
        write_whole(tmp_path / "out", chunks(), overwrite=False)
    assert (tmp_path / "out").read_text() == "theirs"
    assert sorted(path.read_text() for path in tmp_path.iterdir()) == ["ours", "theirs"]


@pytest.mark.parametrize("input", ["in", "in/*", "in/**/*.*", "link"])
@pytest.mark.parametrize("through", ["command", "function"])
def test_an_output_inside_the_input_is_not_read_back(input, through, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").mkdir()
    (tmp_path / "link").symlink_to("in")
    (tmp_path / "in/a.txt").write_text("Mara left. Oslo waits.\n")
    for _ in range(2):
        if through == "command":
            said = cli("convert", f"--input={input}", "--output=in/out.jsonl", "--overwrite")[1]
        else:
            said = " ".join(jaxshift.convert(input, "in/out.jsonl", overwrite=True).notes)
        assert (len(jaxshift.read("in/out.jsonl")), "is an output of this command" in said) == (2, True)
