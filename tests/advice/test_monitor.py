import dataclasses
import json
import shutil
import signal

import jax
import numpy as np
import pytest

import jaxshift
from jaxshift import Corpus, InputError
from jaxshift.models import SentenceEncoder, devices
from tests import synthetic, tiny_models
from tests.advice import rigged
from tests.conftest import ROOT
from tests.released import STORED
from tests.runs import finish, launch

WORDS = {"tests": ["words"]}
SOURCE = synthetic.independent(np.random.default_rng(0), 120)


def batch(seed, prefix="w", size=60):
    return synthetic.without(synthetic.independent(np.random.default_rng(seed), size, prefix=prefix), "spans")


def test_it_is_quiet_until_the_text_changes_and_resamples_enough_for_its_horizon(tmp_path):
    assert [jaxshift.monitor(SOURCE, batch(seed), tmp_path, **WORDS).alarm for seed in range(1, 6)] == [False] * 5
    result = jaxshift.monitor(SOURCE, batch(6, "other"), tmp_path, **WORDS)
    assert (result.alarm, [old.number for old in result.history]) == (True, [1, 2, 3, 4, 5, 6])
    assert result.batch.tests["words"].pvalue <= result.batch.threshold == 0.05 / 100
    assert (tmp_path / "report.html").read_text().count("<circle") == 6
    assert jaxshift.monitor(SOURCE, batch(7, "other"), tmp_path, min_distance=1.5, **WORDS).alarm is False


def test_a_shift_that_one_comparison_would_report_is_not_enough(tmp_path):
    order = np.random.default_rng(0).permutation(60).tolist()
    batches = (Corpus([*batch(1)[size:], *batch(2, "other", size)]).select(order) for size in range(2, 60, 2))
    slight = next(own for own in batches if jaxshift.compare(SOURCE, own, num_resamples=199, **WORDS).shifted)
    assert jaxshift.monitor(SOURCE, slight, tmp_path, **WORDS).alarm is False


def test_documents_without_ids_are_split_into_enough_blocks_for_an_alarm(tmp_path):
    rng = np.random.default_rng(0)
    source, other = synthetic.clustered(rng, 60), synthetic.clustered(rng, 15, words=synthetic.ZIPF[::-1])
    assert jaxshift.monitor(source, synthetic.without(other, "document"), tmp_path, **WORDS).alarm


def test_a_batch_too_small_to_alarm_says_so(tmp_path):
    result = jaxshift.monitor(SOURCE, batch(1, "other", 2), tmp_path, **WORDS)
    assert (result.alarm, "larger batches" in result.warnings[-1]) == (None, True)


def test_a_repeated_batch_counts_once_in_whatever_order(tmp_path):
    first = jaxshift.monitor(SOURCE, batch(1, "other"), tmp_path, **WORDS)
    again = jaxshift.monitor(SOURCE, batch(1, "other")[::-1], tmp_path, **WORDS)
    assert (again.repeated, again.alarm, again.history) == (True, True, first.history)


def test_the_reference_is_embedded_once_and_again_if_its_file_is_damaged(tmp_path, tiny_encoder, monkeypatch):
    sizes, encode, state = [], SentenceEncoder.encode, tmp_path / "state"
    monkeypatch.setattr(SentenceEncoder, "encode", lambda self, texts: sizes.append(len(texts)) or encode(self, texts))
    for seed in (1, 2, 3):
        jaxshift.monitor(SOURCE, batch(seed), state, encoder=tiny_encoder, tests=["embeddings"])
        if seed == 2:
            (state / "reference.npz").write_bytes((state / "reference.npz").read_bytes()[:999])
    assert (sizes, state.stat().st_mode & 0o077) == ([120, 60, 60, 120, 60], 0)
    assert not any(b"w0 " in path.read_bytes() for path in state.glob("*.*"))


@pytest.mark.parametrize(
    ("changes", "message"), [({"source": SOURCE[1:]}, "--source was"), ({"seed": 1}, "--seed was 0")], ids=range(2)
)
def test_another_reference_is_refused(tmp_path, changes, message):
    jaxshift.monitor(SOURCE, batch(1), tmp_path, **WORDS)
    with pytest.raises(InputError, match=message):
        jaxshift.monitor(**{"source": SOURCE, "target": batch(2), "state": tmp_path} | WORDS | changes)


KILL_BEFORE_THE_RENAME = """
import os, sys
def watch(event, arguments):
    if event == "os.rename" and str(arguments[1]).endswith("history.jsonl"):
        os.kill(os.getpid(), 9)
sys.addaudithook(watch)
"""


@pytest.mark.published
def test_it_survives_a_kill_and_several_runs_at_once(tmp_path):
    for name, corpus in {"source": SOURCE, "quiet": batch(1), "loud": batch(2, "other")}.items():
        jaxshift.convert(corpus, tmp_path / f"{name}.jsonl")
    common = "monitor", f"--source={tmp_path}/source.jsonl", f"--state={tmp_path}/state", "--tests=words", "--json"
    quiet, loud = ([*common, f"--target={tmp_path}/{name}.jsonl"] for name in ("quiet", "loud"))
    finish(launch(quiet, prelude=KILL_BEFORE_THE_RENAME), -signal.SIGKILL)
    running = [(launch(quiet), 0), (launch(loud), 3), (launch(loud), 3)]
    assert sorted(json.loads(finish(*pair)[0])["repeated"] for pair in running) == [False, False, True]
    history = [json.loads(line) for line in (tmp_path / "state/history.jsonl").read_text().splitlines()]
    assert ([old["number"] for old in history], sorted(old["alarm"] for old in history)) == ([1, 2], [False, True])


def test_a_state_of_version_1_goes_on_and_a_damaged_line_is_named(cli, tmp_path):
    history = shutil.copytree(ROOT / "tests/fixtures/stored/monitor-v1", tmp_path / "state") / "history.jsonl"
    stored = history.read_text()
    command = "monitor", "--source=demo:wire", "--target=demo:posts", f"--state={history.parent}", "--tests=words"
    status, out, _ = cli(*command)
    assert (status, "demo:tickets" in out, history.read_text().startswith(stored)) == (3, True, True)
    history.write_text(f"{stored}{{\n")
    assert "history.jsonl:2: is damaged" in cli(*command)[2]


def test_a_history_of_version_2_goes_on_with_its_taggers_figures(tmp_path):
    state = shutil.copytree(ROOT / "tests/fixtures/stored/monitor-v2", tmp_path / "state")
    stored = json.loads((state / "history.jsonl").read_text())
    source, text = rigged.corpus(200, 0.9, name="source"), rigged.corpus(100, 0.9, seed=2)
    result = jaxshift.monitor(source, text, state, model=rigged.Rigged(), **WORDS)
    old, new = json.loads(json.dumps(result.to_dict()))["history"]
    assert ({"version": 2} | old, new["number"]) == (stored, 2)


@pytest.mark.parametrize(("first", "later"), [("float32", "bfloat16"), ("bfloat16", "float32")])
@pytest.mark.parametrize("version", [1, 2])
def test_a_state_goes_on_in_the_precision_that_it_began_with(
    tmp_path, tiny_encoder, monkeypatch, first, later, version
):
    def run_on_hardware_with(dtype, seed, state):
        monkeypatch.setattr(devices, "compute_dtype", lambda wanted="auto": dtype if wanted == "auto" else wanted)
        return jaxshift.monitor(SOURCE, batch(seed), state, encoder=tiny_encoder, tests=["embeddings"]).batch.tests

    home, moved = tmp_path / "home", tmp_path / "moved"
    run_on_hardware_with(first, 1, home)
    settings = json.loads((home / "monitor.json").read_text())
    shutil.copytree(home, moved)
    if version == 1:
        old = {"version": 1, "inputs": settings["inputs"], "settings": settings["settings"]}
        (moved / "monitor.json").write_text(json.dumps(old))
    expected, encoded, encode = run_on_hardware_with(first, 2, home), [], SentenceEncoder.encode
    monkeypatch.setattr(
        SentenceEncoder, "encode", lambda self, texts: encoded.append((self.dtype, len(texts))) or encode(self, texts)
    )
    assert run_on_hardware_with(later, 2, moved) == expected
    assert (settings["dtype"], json.loads((moved / "monitor.json").read_text())) == (first, settings)
    (moved / "reference.npz").unlink()
    run_on_hardware_with(later, 3, moved)
    assert encoded == [(first, 60), (first, 120), (first, 60)]


def test_a_released_state_stays_in_float32_on_a_cpu_where_auto_is_now_bfloat16(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "stored"))
    monkeypatch.setenv("JAXSHIFT_DTYPE", "bfloat16")
    monkeypatch.setattr(jax, "default_backend", lambda: "cpu")
    dtypes, encode = [], SentenceEncoder.encode
    monkeypatch.setattr(SentenceEncoder, "encode", lambda self, texts: dtypes.append(self.dtype) or encode(self, texts))
    result = jaxshift.monitor("tickets.csv", "new.txt", "monitor", encoder="encoder", horizon=2, tests=["embeddings"])
    assert (result.batch.number, set(dtypes)) == (2, {"float32"})
    assert json.loads((tmp_path / "stored/monitor/monitor.json").read_text())["dtype"] == "float32"


@pytest.mark.parametrize(("change", "message"), [({"dtype": "int4"}, "is damaged"), ({"version": 3}, "Upgrade")])
def test_settings_that_cannot_be_followed_are_refused(tmp_path, change, message):
    jaxshift.monitor(SOURCE, batch(1), tmp_path, **WORDS)
    tiny_models.edit_json(tmp_path / "monitor.json", **change)
    with pytest.raises(InputError, match=message):
        jaxshift.monitor(SOURCE, batch(2), tmp_path, **WORDS)


def test_it_follows_a_tagger_by_date_and_says_what_changed(tmp_path):
    source, flags = rigged.corpus(400, 0.9, name="news"), {"model": rigged.Rigged(), **WORDS}
    usual = jaxshift.monitor(source, rigged.corpus(300, 0.9, seed=1), tmp_path, date="2026-03-01", **flags)
    assert (usual.alarm, usual.batch.changes, usual.batch.tagger.f1) == (False, (), pytest.approx(0.9, abs=0.03))
    worse = [dataclasses.replace(s, tokens=(*s.tokens, *["plz"] * 5)) for s in rigged.corpus(300, 0.5, seed=2)]
    result = jaxshift.monitor(source, Corpus(worse), tmp_path, date="2026-03-11", **flags)
    figures, changes = result.batch.tagger, " ".join(result.batch.changes)
    assert figures.batch.entity_rate == pytest.approx(100 * 300 / Corpus(worse).num_tokens)
    assert (figures.f1, result.quotes["more"][0]) == (pytest.approx(0.5, abs=0.05), "plz")
    assert all(part in changes for part in ("Sentences went from", "entities in 100 words", "confidence went from"))
    assert result.history[0] == usual.batch
    page = (tmp_path / "report.html").read_text()
    assert all(part in page for part in ("2026-03-06", "Estimated F1", "Mean confidence", "plz"))
    assert "plz" not in (tmp_path / "history.jsonl").read_text()
    jaxshift.monitor(source, Corpus(worse[1:]), tmp_path, redact=True, **flags)
    assert "plz" not in (tmp_path / "report.html").read_text()
    with pytest.raises(InputError, match="YYYY-MM-DD"):
        jaxshift.monitor(source, Corpus(worse), tmp_path, date="11/03/2026", **flags)


def test_without_labels_it_follows_a_tagger_but_estimates_no_f1(tmp_path):
    source, text = (synthetic.without(rigged.corpus(100, 0.9, seed=seed), "spans") for seed in (0, 1))
    figures = jaxshift.monitor(source, text, tmp_path / "a", model=rigged.Rigged(), **WORDS).batch.tagger
    assert (figures.f1, 0.5 < figures.batch.confidence < 1) == (None, True)
    dev = rigged.corpus(400, 0.9, seed=3)
    assert jaxshift.monitor(source, text, tmp_path / "b", model=rigged.Rigged(), dev=dev, **WORDS).batch.tagger.f1 > 0.8
