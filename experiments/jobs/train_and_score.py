"""Trains a tagger as `jaxshift train` does, whose flags it takes, and scores it on some corpora."""

import functools
import json
import os
import time
from typing import Any

from absl import flags
from etils import epath

import jaxshift
from experiments.jobs import as_result, name_of, run_as_binary
from experiments.studies import scoring
from jaxshift.cli import commands, inputs
from jaxshift.option import parse_pairs

_NUM_KEPT_CORPORA = 16


@functools.lru_cache(_NUM_KEPT_CORPORA)
def _read_file(path: str, keywords: str, stamp: tuple[int, ...]) -> jaxshift.Corpus:
    return jaxshift.read(path, **json.loads(keywords))


def _read(argument: str, values: flags.FlagValues, role: str | None = None) -> jaxshift.Corpus:
    """Reads a corpus, unless an earlier job of this process has read the same file and it is unchanged."""
    if not os.path.isfile(argument):
        return inputs.read(argument, values, role)
    stat = os.stat(argument)
    keywords = json.dumps(inputs.reading_keywords(argument, values, role))
    return _read_file(argument, keywords, (stat.st_ino, stat.st_size, stat.st_mtime_ns))


def _step_seconds(workdir: epath.Path) -> float:
    rows = map(json.loads, (workdir / "metrics.jsonl").read_bytes().splitlines())
    return sum(row.get("seconds", 0) for row in rows)


def measure(values: flags.FlagValues) -> dict[str, Any]:
    from jaxshift.models.pretrained import last_opened
    from jaxshift.training import hosts, manifest
    from jaxshift.training.workdir import Workdir

    last_opened.is_enabled = True
    if not values["subword_weight"].present:
        # As in the papers, and in the stored results that a resumed sweep compares with.
        values["subword_weight"].parse(0)
    label_map = parse_pairs(values.label_map, "--label_map")
    names = list(map(name_of, values.test))
    tests = {
        name if names.count(name) == 1 else test: _read(test, values).unify_types(label_map)
        for name, test in zip(names, values.test, strict=True)
    }
    workdir = Workdir(values.workdir, keeps_last_checkpoint=values.keep_checkpoint, keeps_model=values.keep_model)
    tagger = commands.trained(values, workdir=workdir, read=_read)
    assert tagger.training
    # Every process scores, since one that left early would take the others down.
    start = time.perf_counter()
    scores = {name: scoring.scores(tagger, gold, values.types or None) for name, gold in tests.items()}
    scoring_seconds = time.perf_counter() - start
    record = tagger.training.to_dict()
    training = {key: record[key] for key in ("types", "steps", "final_loss", "tokens_per_second", "dev", "adaptation")}
    checksums = {role: data["sha256"] for role, data in record["data"].items()}
    checksums |= {name: manifest.describe(gold)["sha256"] for name, gold in tests.items()}
    times = {"step_seconds": hosts.on_first(lambda: _step_seconds(workdir.path)), "scoring_seconds": scoring_seconds}
    figures = {"checksums": checksums, "training": training, "warnings": record["warnings"], "scores": scores}
    return as_result(times | figures)


def define_flags(values: flags.FlagValues) -> None:
    commands.train.define_flags(values)
    flags.DEFINE_list("test", [], "The labelled corpora to score on.", flag_values=values)
    flags.DEFINE_bool("keep_model", True, "Export the tagger into the workdir.", flag_values=values)
    flags.DEFINE_bool("keep_checkpoint", True, "Write a checkpoint at the end of each stage.", flag_values=values)


if __name__ == "__main__":
    run_as_binary(define_flags, measure)
