"""What only shows in a process of its own: imports, terminals, pipes and installation."""

import json
import os
import pathlib
import shutil
import subprocess
import sys
import sysconfig

import pytest

from tests.conftest import ROOT

JAXSHIFT = [sys.executable, "-m", "jaxshift"]


def run(*command, cwd=None, **environment):
    result = subprocess.run(command, capture_output=True, text=True, cwd=cwd, env=os.environ | environment, check=False)
    assert result.returncode == 0, result.stderr
    return result


def imported(*arguments):
    lines = run(sys.executable, "-X", "importtime", *arguments).stderr.splitlines()
    return {line.rpartition("|")[2].strip() for line in lines}


def test_light_commands_load_no_heavy_library(tmp_path):
    (tmp_path / "a.txt").write_text("Fans cheered. It rained.")
    for arguments in (
        ["compare", "--help"],
        ["train", "--help"],
        ["audit", "--help"],
        ["monitor", "--help"],
        ["retokenize", "--help"],
        ["evaluate", "--target=demo:news", "--predictions=demo:news"],
        ["inspect", "--input=demo:news"],
        ["convert", f"--input={tmp_path}/a.txt", f"--output={tmp_path}/a.jsonl"],
    ):
        modules = imported("-m", "jaxshift", *arguments)
        assert "jaxshift.api" in modules
        assert not modules & {"jax", "transformers", "torch", "scipy"}


def test_importing_changes_no_setting_and_defines_no_flag():
    program = """
import sys, jax
from absl import flags
before = dict(jax.config.values), set(flags.FLAGS)
import jaxshift.stats
assert not {"flax", "transformers"} & set(sys.modules)
jaxshift.compare("demo:news", "demo:posts", tests=["words"])
print(before == ({key: jax.config.values[key] for key in before[0]}, set(flags.FLAGS)))
"""
    assert run(sys.executable, "-c", program).stdout == "True\n"


def test_a_second_run_is_silent_equal_and_loads_no_model(tmp_path, tiny_encoder):
    compare = (
        "compare",
        "--source=demo:news",
        "--target=demo:posts",
        f"--encoder={tiny_encoder}",
        f"--cache_dir={tmp_path}",
    )
    (tmp_path / "compiled").mkdir()
    (tmp_path / "compiled/left-by-a-kill-cache").write_bytes(b"half")
    first = run(*JAXSHIFT, *compare, "--json")
    second = run(sys.executable, "-X", "importtime", *JAXSHIFT[1:], *compare, "--json")
    assert (first.stderr, first.stdout) == ("", second.stdout)
    assert " flax\n" not in second.stderr
    assert any((tmp_path / "compiled").iterdir())


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="This system has no pseudo-terminals.")
def test_progress_goes_to_a_terminal_and_never_into_the_result():
    screen, terminal = os.openpty()
    command = [*JAXSHIFT, "inspect", "--input=demo:news", "--json"]
    out = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=terminal, env=os.environ | {"TERM": "xterm"}, check=True
    )
    os.close(terminal)
    assert b"Reading demo:news" in os.read(screen, 1 << 16)
    assert json.loads(out.stdout)["num_sentences"] == 113
    os.close(screen)


def test_a_closed_pipe_and_an_ascii_terminal_give_no_traceback():
    reader, writer = os.pipe()
    os.close(reader)
    for flags in ([], ["--json"]):
        command = [*JAXSHIFT, "inspect", "--input=demo:news", *flags]
        assert subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, check=False).stderr == b""
    os.close(writer)
    assert (
        "Shifted"
        in run(
            *JAXSHIFT, "compare", "--source=demo:news", "--target=demo:posts", "--tests=words", PYTHONIOENCODING="ascii"
        ).stdout
    )


def redirected(redirection, *arguments):
    if "full" in redirection and not os.path.exists("/dev/full"):
        pytest.skip("This system has no /dev/full.")
    command = ["sh", "-c", f'exec "$@" {redirection}', "sh", *JAXSHIFT, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.parametrize(("redirection", "cause"), [(">/dev/full", "No space left on device"), (">&-", "it is closed")])
def test_a_full_or_closed_stdout_gets_one_message_and_files_are_still_written(tmp_path, redirection, cause):
    convert = ["convert", "--input=demo:news", f"--output={tmp_path}/out.jsonl"]
    for arguments in (["--help"], ["inspect", "--input=demo:news", "--json"], convert):
        result = redirected(redirection, *arguments)
        assert (result.returncode, result.stderr.count("\n")) == (1, 1)
        assert f"stdout ({cause})" in result.stderr
    assert len((tmp_path / "out.jsonl").read_text().splitlines()) == 113


@pytest.mark.parametrize("redirection", ["2>/dev/full", "2>&-"])
def test_a_full_or_closed_stderr_leaves_the_result_alone(redirection):
    result = redirected(redirection, "evaluate", "--target=demo:news", "--predictions=demo:news", "--json")
    assert (result.returncode, "against itself" in json.loads(result.stdout)["warnings"][0]) == (0, True)


def test_damaged_compiled_programs_are_replaced(tmp_path, tiny_tagger):
    command = *JAXSHIFT, "evaluate", f"--model={tiny_tagger}", "--target=demo:news", f"--cache_dir={tmp_path}", "--json"
    first = run(*command)
    for number, entry in enumerate(sorted(tmp_path.glob("compiled/*-cache"))):
        entry.write_bytes([entry.read_bytes()[:100], b"", b"garbage"][number % 3])
    second, third = run(*command), run(*command)
    assert first.stdout == second.stdout == third.stdout
    assert (second.stderr.count("\n"), third.stderr) == (first.stderr.count("\n") + 1, first.stderr)
    assert min(entry.stat().st_size for entry in tmp_path.glob("compiled/*-cache")) > 100


@pytest.mark.slow
@pytest.mark.parametrize("origin", ["wheel", "git"])
@pytest.mark.published
def test_the_installed_command_works_outside_the_checkout(tmp_path, origin):
    pip = [sys.executable, "-m", "pip", "--quiet"]
    if subprocess.run(
        [*pip, "download", "--no-deps", "--retries=0", "hatchling"], cwd=tmp_path, check=False
    ).returncode:
        pytest.skip("Building needs the package index, which cannot be reached.")
    if origin == "git" and not shutil.which("git"):
        pytest.skip("git is not installed.")
    copy = tmp_path / "copy"
    shutil.copytree(ROOT / "jaxshift", copy / "jaxshift")
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, copy)
    if origin == "wheel":
        run(*pip, "wheel", "--no-deps", copy, cwd=copy)
        [requirement] = copy.glob("*.whl")
    else:
        for step in (
            ["init"],
            ["add", "."],
            ["-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "-m", "t"],
        ):
            run("git", *step, cwd=copy)
        requirement = f"git+{copy.as_uri()}"
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "env")
    run(*pip, "--python", tmp_path / "env/bin/python", "install", "--no-deps", requirement)
    shutil.rmtree(copy)
    # Only the dependencies are borrowed: a path entry does not run the hook that points to the checkout.
    [packages] = tmp_path.glob("env/lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "hub")}
    out = run(tmp_path / "env/bin/jaxshift", "demo", "--report_dir=out", cwd=tmp_path, **offline).stdout
    assert all(phrase in out for phrase in ("Shifted.", "apart", "could not be downloaded"))
    assert "<svg" in pathlib.Path(tmp_path, "out", "report.html").read_text()
