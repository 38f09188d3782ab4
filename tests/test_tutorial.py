"""Plays the tutorial as it is written, with the labels of UD's English Web Treebank as the corrections."""

import csv
import dataclasses
import json
import re
import shlex

import pytest

import jaxshift
from experiments.treebanks import with_written_text
from jaxshift import Corpus
from jaxshift.corpus.digests import digest
from jaxshift.scoring.alignment import transfer_spans
from tests.conftest import ROOT

START, TYPES = "dslim/distilbert-NER", ["PER", "LOC", "ORG"]


def with_true_labels(sentences, gold):
    """Moves the treebank's labels onto the words as they were cut from the tickets."""
    return Corpus(
        [
            dataclasses.replace(own, spans=sorted(transfer_spans([gold[digest(own.tokens)]], own.tokens)[0]))
            for own in sentences
        ]
    )


@pytest.mark.slow
def test_two_rounds_give_a_better_tagger_and_a_fair_measure_of_it(
    cli, hub_model, data_dir, tiny_encoder, tmp_path, monkeypatch
):
    hub_model(START)
    monkeypatch.chdir(tmp_path)
    # A ticket that the reader splits otherwise than the treebank would have no labels to give.
    treebank = with_written_text(jaxshift.read("corpus:ewt/dev", data_dir=data_dir))
    usable = [
        own for own in treebank if [digest(s.tokens) for s in Corpus.from_texts(own.text)] == [digest(own.tokens)]
    ]
    gold, tickets = {digest(own.tokens): own for own in usable}, Corpus(usable).dedup().sample(600)
    for name, rows in (("tickets", tickets.select(n for n in range(600) if n % 6)), ("today", tickets[::6])):
        with open(f"{name}.csv", "w", newline="", encoding="utf-8") as file:
            cells = (["mail" if int(own.document) % 2 else "chat", own.text] for own in rows)
            csv.writer(file).writerows([["channel", "text"], *cells])
    # A real second encoder would take a quarter of an hour. The guard rules this one out.
    smaller = {"adapt": ["--max_words=4000", f"--new_encoder={tiny_encoder}"], "monitor": [f"--encoder={tiny_encoder}"]}

    lines, results = re.findall(r"^jaxshift (.*)", (ROOT / "docs/tutorial.md").read_text(), re.MULTILINE), []
    for line in lines:
        command, *given = shlex.split(line)
        status, out, err = cli(command, *given, *smaller.get(command, ()), "--json")
        assert status == 0, f"{line}\n{err}"
        results.append(json.loads(out))
        if "files" in results[-1]:
            tasks = with_true_labels(jaxshift.read(results[-1]["files"]["label_studio"]), gold)
            jaxshift.convert(tasks, f"{line.rpartition('=')[2]}.json", to="label_studio")
    assert len(lines) <= 7

    first, second = ({digest(own.tokens) for own in jaxshift.read(f"{name}.json")} for name in ("first", "second"))
    assert (len(first), len(second), first & second) == (100, 100, set())
    unseen = with_true_labels((own for own in jaxshift.read("tickets.csv") if digest(own.tokens) not in first), gold)
    truth = jaxshift.evaluate([START, "tuned"], unseen, types=TYPES)
    [audited], [true] = results[4]["comparisons"], truth.comparisons
    assert true.difference > 0
    assert audited["interval"][0] <= true.difference <= audited["interval"][1]
    before, after = (own.by_type for own in truth.models)
    assert all(after[name].recall > 0.75 * before[name].recall for name in TYPES)
    assert jaxshift.read("tagged.csv").num_documents == 500
    assert (results[6]["alarm"], results[6]["batch"]["tagger"]["f1"] > 0) == (False, True)
