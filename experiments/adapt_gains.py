"""Measures what `adapt` gains over taggers of CoNLL-2003, with and without labels, and what each of its parts gives.

python -m experiments.adapt_gains --split=dev --seeds=0 --arms=default

Change the recipe by `--split=dev` alone. `--split=test` is for a recipe that is final. Runs share their equal stages
through `--workdir`, and one that is cut off goes on.
"""

import contextlib
import dataclasses
import functools
import itertools
import json
import pathlib
import shutil
import time
from collections.abc import Sequence
from typing import Any

from absl import flags
from etils import epath

import jaxshift
from experiments.advice_targets import LABEL_MAP, TYPES
from experiments.records import Records
from experiments.studies import adapt_tables, scoring
from experiments.studies.adapt_arms import APART, ARMS, TARGETS, Arm
from experiments.studies.inputs import Domain, Inputs, renamed, whole_numbers
from jaxshift import Corpus, InputError
from jaxshift.adaptation.distant import bare_text
from jaxshift.cli.process import keep_freed_memory
from jaxshift.corpus.type_names import onto_types
from jaxshift.models.devices import compute_dtype
from jaxshift.models.hub import model_files
from jaxshift.models.pretrained import Pretrained
from jaxshift.training.stage import digest
from launch import binary, tables
from launch.jobs import file_name

_SOURCE = "conll2003"
# No other run can share these, and over the whole study they would fill some 200 GB.
_UNSHARED = ("model", "checkpoints/fold_*", "checkpoints/labelled-*")


def define_flags(values: flags.FlagValues) -> None:
    lists = {
        "models": (["dslim/distilbert-NER", "dslim/bert-base-NER"], "The starting tagger, and a larger one."),
        "targets": ([*TARGETS, APART], "Corpora of the catalog."),
        "arms": (list(ARMS), "Which to run."),
        "seeds": (["0", "1", "2"], "One run for each."),
    }
    for name, (default, meaning) in lists.items():
        flags.DEFINE_list(name, default, meaning, values)
    flags.DEFINE_enum("split", "dev", ["dev", "test"], "The text to score on.", values)
    flags.DEFINE_string("output", "experiments/results/adapt", "Gets a folder for the split.", values)
    flags.DEFINE_string("workdir", "build/adapt_gains", "Holds the runs: up to 1 GB for each shared stage.", values)
    flags.DEFINE_string("data_dir", None, "The catalog's folder.", values)
    flags.DEFINE_string("new_encoder", None, "As for adapt.", values)
    flags.DEFINE_integer("max_words", 120_000, "As for adapt, but the same on any hardware.", flag_values=values)


def domain(name: str, inputs: Inputs) -> Domain:
    """ewt has no train split, so a part of its dev split is the text to adapt to."""
    if name == "ewt":
        dev, test = (inputs.corpus(f"corpus:ewt/{split}", f"ewt-{split}") for split in ("dev", "test"))
        found = Domain(name, *dev.split(0.5, seed=0), test, False) if dev and test else None
    else:
        found = inputs.domain(f"corpus:{name}", seed=0, mapped=True)
    if found is None:
        raise InputError(" ".join(inputs.missing.values()))
    return found


def scored_types(corpus: Corpus) -> Corpus:
    return corpus.rename_types(onto_types(corpus.entities or (), TYPES, None))


def in_tag_order(saved: Pretrained, tags: Sequence[str]) -> jaxshift.Tagger:
    """Returns the same tagger, with its head's columns in the order of `tags`."""
    return saved.with_head(tags, [saved.tags.index(tag) for tag in tags], dtype="float32", seed=0)


class Study:
    """Fills a row for each arm, target and seed, with the counts before and after, on the target and the source."""

    def __init__(self, values: flags.FlagValues) -> None:
        self._values, self._workdir = values, pathlib.Path(values.workdir)
        self._domain = functools.cache(functools.partial(domain, inputs=Inputs(values.data_dir, LABEL_MAP)))

    @functools.cached_property
    def _larger_start(self) -> str:
        """With its tags in the first start's order, it shares that one's new encoder, the longest stage."""
        folder = self._workdir / file_name(self._values.models[1])
        if not folder.exists():
            first, larger = (Pretrained(model_files(model)) for model in self._values.models)
            in_tag_order(larger, first.tags if set(first.tags) == set(larger.tags) else larger.tags).save(folder)
        return str(folder)

    def _counts(self, tagger: jaxshift.Tagger, gold: Corpus) -> str:
        """Many runs end in the same tagger, whose scores are kept. As text, a row takes one line of the results."""
        kept = self._workdir / "scores" / digest(tagger, getattr(tagger, "decoding", None), gold)
        if not kept.exists():
            kept.parent.mkdir(parents=True, exist_ok=True)
            kept.write_text(json.dumps(scoring.scores(tagger, gold, TYPES)["by_block"], separators=(",", ":")))
        return kept.read_text()

    def _adapted(self, name: str, arm: Arm, **given: Any) -> jaxshift.Adaptation:
        source, runs = self._domain(_SOURCE), self._workdir / "runs"
        earlier = sorted(path.parent for path in runs.glob("*/run.json") if path.parent.name != name)
        given |= {"new_encoder": self._values.new_encoder, "max_words": self._values.max_words, **(arm.keywords or {})}
        with contextlib.ExitStack() as stack:
            for patch in arm.patches:
                stack.enter_context(patch())
            return jaxshift.adapt(
                source=source.train, source_dev=source.dev, types=TYPES, workdir=runs / name, reuse=earlier, **given
            )

    def measure(self, arm_name: str, target_name: str, seed: int) -> dict[str, Any]:
        arm, target, split = ARMS[arm_name], self._domain(target_name), self._values.split
        model = self._larger_start if arm.is_large else self._values.models[0]
        text, gold = target.train, scored_types(getattr(target, split))
        # On dev, half of the sentences at least are left to score on.
        most = len(target.dev) // (2 if split == "dev" else 1)
        labelled = scored_types(target.dev).sample(min(arm.num_labelled, most), seed=seed) if arm.num_labelled else None
        if split == "test":
            text = Corpus([*text, *target.dev], text.name)
        seen = {sentence.tokens for sentence in labelled or ()}
        gold = renamed(Corpus([sentence for sentence in gold if sentence.tokens not in seen]), gold.name)
        began, row = time.perf_counter(), dict[str, Any](num_labelled=len(labelled or ()))
        tagger = start = jaxshift.load_tagger(model)
        name = file_name(f"{split}_{arm_name}_{target_name}_seed{seed}")
        if arm.keywords is not None:
            result = self._adapted(name, arm, model=model, target=bare_text(text), labelled=labelled, seed=seed)
            tagger = result.tagger
            row |= {"chosen": result.chosen, "rejected": {c.name: c.rejected for c in result.candidates if c.rejected}}
            row["recipe"] = next(own.description for own in result.candidates if own.name == result.chosen)
        elif labelled:
            tagger = jaxshift.train(labelled, model=model, types=TYPES, epochs=5, batch_size=16, seed=seed)
        row["seconds"] = round(time.perf_counter() - began)
        if arm.decoding:
            tagger = dataclasses.replace(tagger, decoding=arm.decoding)  # type: ignore[type-var]
        for side, corpus in {"target": gold, "source": scored_types(getattr(self._domain(_SOURCE), split))}.items():
            row[side] = {"before": self._counts(start, corpus), "after": self._counts(tagger, corpus)}
        for pattern in _UNSHARED:
            for folder in (self._workdir / "runs" / name).glob(pattern):
                shutil.rmtree(folder)
        return row


def main(values: flags.FlagValues = flags.FLAGS) -> None:
    unknown = [name for name in values.arms if name not in ARMS]
    if unknown:
        raise InputError(f"--arms names {unknown[0]}. Choose from {', '.join(ARMS)}.")
    folder, study = epath.Path(values.output) / values.split, Study(values)
    settings = {name: values[name].value for name in ("models", "new_encoder", "max_words")}
    records = Records(f"{folder}/runs.json", settings, {"dtype": compute_dtype()})
    for seed, arm, target in itertools.product(whole_numbers("seeds", values.seeds), values.arms, values.targets):
        if ARMS[arm].runs_on(target):
            records.fill(f"{arm}, {target}, seed {seed}", functools.partial(study.measure, arm, target, seed))
            rows = records.rows
            tables.save(f"adapt, on {values.split} text", [f"Runs: {len(rows)}."], adapt_tables.gather(rows), folder)


if __name__ == "__main__":
    keep_freed_memory()
    define_flags(flags.FLAGS)
    binary.run(main)
