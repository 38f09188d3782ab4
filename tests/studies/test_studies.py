"""The three studies from their flag files to their tables, on invented OntoNotes and i2b2 files and a tiny model."""

import csv
import json
import re
import types

import pytest
from absl import flags

import jaxshift
from experiments import adapt_choice, adapt_gains, adaptation_study, shift_study, transfer_study
from experiments.studies import adapt_tables, common_flags, scoring
from experiments.studies.adapt_arms import TARGETS
from experiments.studies.adaptation_plan import Planner, parse_method
from jaxshift.errors import ModelUnavailableError
from jaxshift.models.hub import model_files
from jaxshift.models.pretrained import Pretrained
from tests import synthetic
from tests.conftest import ROOT

STUDIES = {"adaptation": adaptation_study, "shift": shift_study, "transfer": transfer_study}


def write_ontonotes(path, corpus):
    path.parent.mkdir(parents=True)
    lines = [f"#begin document ({path.stem}); part 000"]
    for sentence in corpus:
        tags = {span.start: {"PER": "(PERSON)", "LOC": "(GPE)"}[span.label] for span in sentence.spans}
        lines += [f"d 0 {i} {word} NN * - - - - {tags.get(i, '*')} -" for i, word in enumerate(sentence.tokens)] + [""]
    path.write_text("\n".join([*lines, "#end document\n"]))


def write_i2b2(path, corpus):
    path.parent.mkdir(exist_ok=True)
    texts = (re.sub(r"\bP\w\b", r'<PHI TYPE="PATIENT">\g<0></PHI>', " ".join(sentence.tokens)) for sentence in corpus)
    records = "".join(f'<RECORD ID="{n}">\n<TEXT>\n{text}\n</TEXT>\n</RECORD>\n' for n, text in enumerate(texts))
    path.write_text(f"<ROOT>\n{records}</ROOT>\n")


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    for seed, (split, theirs) in enumerate({"train": "train", "dev": "development", "test": "test"}.items()):
        jaxshift.convert(synthetic.spelled(40, seed=seed), folder / f"conll2003/{split}.txt", to="conll")
        for genre, words in (("nw", "abcdij"), ("wb", "abcdkl")):
            path = folder / f"ontonotes/data/{theirs}/data/english/annotations/{genre}/x/00/{split}.v4_gold_conll"
            write_ontonotes(path, synthetic.spelled(20, seed=seed, words=words))
    for seed, name in enumerate(("train_all", "test_all_groundtruth")):
        write_i2b2(folder / f"i2b2/deid_surrogate_{name}_version2.xml", synthetic.spelled(30, seed=seed, words="abmn"))
    (folder / "lexicon").mkdir()
    for name in ("PER", "LOC"):
        (folder / f"lexicon/{name}.txt").write_text(f"{name[0]}x\n{name[0]}y\n")
    return folder


@pytest.fixture
def given(data, tmp_path, monkeypatch):
    """Parses a committed flag file and some changes to it. No model of the hub is at hand."""

    def only_folders(model):
        if not model.startswith("/"):
            raise ModelUnavailableError(f"{model}: not on this machine.")
        return model_files(model)

    monkeypatch.chdir(ROOT)
    monkeypatch.setattr("experiments.studies.inputs.model_files", only_folders)

    def parse(name, **changes):
        STUDIES[name.partition("_")[0]].define_flags(values := flags.FlagValues())
        changes = {"output": tmp_path, "data_dir": data} | changes
        values(["study", f"--flagfile=launch/{name}.flags", *(f"--{flag}={value}" for flag, value in changes.items())])
        return values

    return parse


def rows(folder, name):
    return list(csv.DictReader((folder / "csv" / f"{name}.csv").read_text().splitlines()))


@pytest.mark.parametrize("path", sorted((ROOT / "launch").glob("*.flags")), ids=lambda path: path.stem)
def test_each_flag_file_parses_and_states_its_hardware_and_time(given, path):
    assert given(path.stem).output
    assert all(f"# {topic}: " in path.read_text() for topic in ("Hardware", "Time"))


@pytest.mark.slow
@pytest.mark.published
def test_the_shift_study_gives_compares_statistics_and_names_what_is_missing(given, data, tiny_encoder, tmp_path):
    assert shift_study.main(given("shift_paper", encoder=tiny_encoder, sizes="full", num_embedded="5,2000")) == 0
    assert re.search("Missing, and left out: corpus:cerec, .*corpus:anem", (tmp_path / "tables.md").read_text())
    [row] = [row for row in rows(tmp_path, "pairs_full") if {row["source"], row["target"]} == {"conll2003", "i2b2"}]
    pair = (jaxshift.read(f"corpus:{row[role]}", data_dir=data) for role in ("source", "target"))
    tests = jaxshift.compare(*pair, encoder=tiny_encoder, dedup=True).tests.values()
    ours = [float(row[column]) for column in ("words", "labels", "MMD, 2000 a side")]
    assert ours == pytest.approx([test.paper_statistic for test in tests], rel=1e-3)
    assert (len(rows(tmp_path, "halves")), (tmp_path / "word_frequencies.svg").exists()) == (3, True)


@pytest.mark.slow
@pytest.mark.published
def test_the_transfer_study_runs_a_stand_in_beside_a_model_that_is_missing(given, tiny_encoder, tmp_path):
    models = {"models": f"{tiny_encoder},dmis-lab/biobert-v1.1", "encoder": tiny_encoder}
    training = {"learning_rate": 0.02, "start_epochs": 10, "epochs": 10, "sizes": 40}
    assert transfer_study.main(given("transfer_small", **models, **training)) == 0
    assert "dmis-lab/biobert-v1.1" in (tmp_path / "tables.md").read_text().splitlines()[2]
    [matrix] = (path.stem for path in tmp_path.glob("csv/f1_*.csv"))
    f1 = {row.pop("source ↓, target →"): row for row in rows(tmp_path, matrix)}
    # Only i2b2 calls its people patients.
    assert float(f1["i2b2"]["i2b2"]) > float(f1["conll2003"]["i2b2"]) == 0
    assert rows(tmp_path, matrix.replace("f1", "correlation", 1))[0]["pairs"] == "6"


@pytest.mark.slow
@pytest.mark.published
def test_the_adaptation_study_runs_to_ontonotes_with_the_lexicon(given, tiny_encoder, tmp_path):
    few = {"methods": "xpiece:objective=softmax,gold", "methods_once": "", "seeds": 0, "genres": "", "other_genres": ""}
    assert adaptation_study.main(given("adaptation_small", model=tiny_encoder, learning_rate=0.02, **few)) == 0
    plain, no_handles, xpiece, gold = rows(tmp_path, "domains")
    assert (plain["pair"], plain["paper's F1"], gold["method"]) == ("conll2003 → ontonotes", "0.7833", "gold")
    assert float(xpiece["gain"]) == pytest.approx(float(xpiece["F1"]) - float(plain["F1"]))
    assert (no_handles["F1"], gold["gain over control"]) == (plain["F1"], gold["gain"])
    [nearness] = rows(tmp_path, "nearness")
    assert float(nearness["distant"]) < float(nearness["uniform"])
    assert (len(rows(tmp_path, "kl")), len(rows(tmp_path, "solver"))) == (1, 5)


def test_no_job_adapts_with_gold_labels_and_genres_come_from_ontonotes(given, tiny_encoder):
    values = given("adaptation_small", model=tiny_encoder, mlm_model=tiny_encoder)
    plan = Planner(values, common_flags.inputs(values)).plan()
    targets = [job.flags["target"] for job in plan.jobs if "target" in job.flags]
    assert (plan.genres, len(targets) > 20) == ({"ontonotes-nw", "ontonotes-wb"}, True)
    assert not any(target.labelled or "test" in target.name for target in targets)
    assert {job.flags["dev"].name for job in plan.jobs if "dev" in job.flags} == {"conll2003-dev"}


def test_the_longer_tagger_takes_as_many_steps_as_together(given, tiny_encoder):
    values = given("adaptation_small", model=tiny_encoder, methods="longer,together", num_target=30)
    runs = Planner(values, common_flags.inputs(values)).plan().runs
    longer, together = (runs["conll2003", "ontonotes", tiny_encoder, name, 0].flags for name in ("longer", "together"))
    num_together = together["epochs"] * (len(together["source"]) + len(together["target"]))
    assert longer["epochs"] * len(longer["source"]) == num_together


def test_the_baseline_drops_handles_and_links_and_nothing_else():
    gold = jaxshift.Corpus.from_tags([["@mara", "met", "Ida", "HTTP://x.y"]], [["O", "O", "B-PER", "O"]])
    found = jaxshift.Corpus.from_tags([gold[0].tokens], [["B-PER", "O", "B-PER", "B-LOC"]])
    counts = scoring.scores(types.SimpleNamespace(tag=lambda corpus: found), gold, None)
    assert (counts["by_block"], counts["by_block_without_handles"]) == ([[1, 3, 1]], [[1, 1, 1]])


@pytest.mark.slow
@pytest.mark.published
def test_every_arm_of_adapts_study_runs_and_scores_no_sentence_that_it_learnt(tiny_encoder, tmp_path):
    names = (("P", "PER"), ("L", "LOC"), ("G", "ORG"))
    for seed, file in enumerate(["conll2003/train.txt", "conll2003/dev.txt", "conll2003/test.txt"]):
        jaxshift.convert(synthetic.spelled(60, seed=seed, names=names), tmp_path / file, to="conll")
    for seed, split in enumerate(["dev", "test"], 3):
        text = synthetic.spelled(120, seed=seed, names=names, words="abij")
        jaxshift.convert(text, tmp_path / f"ewt/en_ewt-ud-{split}.iob2", to="conll")
    jaxshift.train(
        tmp_path / "conll2003/train.txt", model=tiny_encoder, epochs=12, batch_size=16, learning_rate=0.01
    ).save(tmp_path / "start")
    adapt_gains.define_flags(values := flags.FlagValues())
    given = {"models": f"{tmp_path}/start,{tmp_path}/start", "new_encoder": tiny_encoder, "max_words": 1000}
    given |= {"targets": "ewt", "seeds": 0, "data_dir": tmp_path, "output": tmp_path, "workdir": tmp_path / "work"}
    given["arms"] = ",".join(arm for arm in adapt_gains.ARMS if not arm.endswith(("_20", "_50", "_200")))
    values(["study", *(f"--{flag}={value}" for flag, value in given.items())])
    adapt_gains.main(values)
    assert [row["arm"] for row in rows(tmp_path / "dev", "gains")] == values.arms
    for row in json.loads((tmp_path / "dev/runs.json").read_text())["rows"].values():
        assert sum(block[2] for block in json.loads(row["target"]["after"])) == 60 - row["num_labelled"]
    run = tmp_path / "work/runs/dev_labelled_100_ewt_seed0"
    trained = {json.loads(line)["stage"] for line in (run / "metrics.jsonl").read_text().splitlines()}
    kept = {folder.name.rpartition("-")[0] for folder in (run / "checkpoints").iterdir()}
    assert {"fold_1", "labelled"} <= trained
    assert "new_encoder" in kept
    assert not trained & kept


def test_a_tagger_with_its_tags_in_another_order_finds_the_same(tiny_encoder, tmp_path):
    text = synthetic.spelled(40, seed=0)
    tagger = jaxshift.train(text, model=tiny_encoder, epochs=12, batch_size=16, learning_rate=0.01)
    tagger.save(tmp_path / "tagger")
    reordered = adapt_gains.in_tag_order(
        Pretrained(model_files(tmp_path / "tagger")), (*tagger.tags[1:], tagger.tags[0])
    )
    found = [[sentence.spans for sentence in own.tag(text)] for own in (tagger, reordered)]
    assert any(found[0])
    assert found[0] == found[1]


def run_with(correct):
    counts = {"before": json.dumps([[1, 10, 10]] * 4), "after": json.dumps([[correct, 10, 10]] * 4)}
    return {"target": counts, "source": counts}


def test_a_part_is_credited_only_on_the_seeds_that_both_arms_have():
    scores = {("all_parts", 0): 8, ("all_parts", 1): 2, ("no_viterbi", 0): 5}
    runs = {f"{arm}, {name}, seed {seed}": run_with(own) for (arm, seed), own in scores.items() for name in TARGETS}
    parts, _, _, gains = adapt_tables.gather(runs | {"no_case_noise, ewt, seed 0": run_with(3)})
    [(part, *_, num_seeds, gain, _)] = parts.rows
    assert (part, num_seeds, gain.value) == ("Viterbi decoding", 1, pytest.approx(0.3))
    means = {row[0]: row[5].value for row in gains.rows if row[1] == "mean"}
    assert means == pytest.approx({"all_parts": 0.4, "no_viterbi": 0.4})


def test_targets_that_share_no_seed_each_count_once_paired_on_their_own():
    scores = {("all_parts", name, seed): own for name in TARGETS for seed, own in enumerate((8, 2, 6))}
    scores |= {("no_viterbi", name, 0): 7 for name in TARGETS[:4]}
    scores |= {("no_viterbi", name, seed): own for name in TARGETS[4:] for seed, own in ((1, 1), (2, 0))}
    runs = {f"{arm}, {name}, seed {seed}": run_with(own) for (arm, name, seed), own in scores.items()}
    parts, _, _, gains = adapt_tables.gather(runs)
    [(*_, num_seeds, gain, _)] = parts.rows
    assert (num_seeds, gain.value) == (1, pytest.approx(0.1))
    [mean] = [row for row in gains.rows if row[:2] == ["no_viterbi", "mean"]]
    assert (mean[2], mean[4]) == (1, pytest.approx(0.4))


def test_the_curve_credits_labels_only_with_what_they_add_on_the_same_seed():
    scores = {("all_parts", 0): 2, ("all_parts", 2): 5, ("labelled_20", 2): 6, ("labelled_50", 2): 9}
    scores |= {("fine_tuned_20", 0): 9, ("fine_tuned_20", 2): 3, ("fine_tuned_50", 0): 4, ("labelled_200", 2): 4}
    runs = {f"{arm}, ewt, seed {n}": run_with(own) for (arm, n), own in scores.items()}
    _, _, curve, _ = adapt_tables.gather(runs)
    found = {row[1]: [cell and round(cell.value, 6) for cell in (row[3], row[5], row[6])] for row in curve.rows}
    assert found == {20: [0.5, 0.1, 0.2], 50: [0.8, 0.4, 0.3], 200: [0.3, -0.1, None]}


def test_a_choice_loses_what_the_best_candidate_would_have_added_on_the_other_sentences():
    gold = [(jaxshift.Span(0, 1, "PER"),)] * 10
    lost = adapt_choice.regrets(gold, [gold, [()] * 10], 3)
    assert lost == {"labels alone": 0, "lead 0.5": 0, "lead 1": 0, "lead 2": 0, "lead 4": 1, "no labels": 1}


def test_a_researchers_own_files_need_only_two_flags(given, data, tiny_encoder):
    own = {"sources": f"news={data}/conll2003/{{split}}.txt", "targets": f"{data}/conll2003/dev.txt"}
    values = given("adaptation_paper", model=tiny_encoder, genres="", other_genres="", **own)
    job = Planner(values, common_flags.inputs(values)).plan().runs["news", "dev", tiny_encoder, "dann", 4]
    assert [len(corpus) for corpus in (job.flags["source"], job.flags["target"], *job.flags["test"])] == [40, 24, 12]


@pytest.mark.parametrize(
    ("flag", "value", "message"),
    [("targets", "a/t.conll,b/t.conll", "called t"), ("adapt_options", "dan.width=3", "dan.width")],
)
def test_what_would_be_dropped_unseen_is_refused(given, flag, value, message):
    with pytest.raises(jaxshift.InputError, match=message):
        adaptation_study.main(given("adaptation_small", **{flag: value}))


def test_options_belong_to_the_method_that_they_follow():
    assert parse_method("xpiece:objective=joint+dann:width=8") == (
        ["xpiece", "dann"],
        {"xpiece.objective": "joint", "dann.width": "8"},
    )
