"""The samples and jobs of Li & Groth's two studies."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

from absl import flags

from experiments.studies.inputs import Inputs, model_name, renamed, whole_numbers
from jaxshift import Corpus, InputError
from jaxshift.corpus.corpus import sample_indices
from launch.jobs import Job

FULL = "full"
_TRAINING = "experiments.jobs.train_and_score"
_TRAINING_SHARE = 0.8


def sizes_of(values: flags.FlagValues) -> list[str]:
    whole_numbers("sizes", [size for size in values.sizes if size != FULL])
    return list(dict.fromkeys(values.sizes))


def sampled(corpus: Corpus, size: str, seed: int) -> Corpus:
    return corpus if size == FULL else corpus.sample(int(size), seed=seed)


def read_corpora(values: flags.FlagValues, inputs: Inputs) -> dict[str, Corpus]:
    if len(corpora := inputs.corpora(values.corpora)) < 2:
        raise InputError(f"The study needs two corpora, and has {len(corpora)}. {' '.join(inputs.missing.values())}")
    return corpora


def shift_job(
    corpora: Sequence[Corpus], size: str, num_embedded: Sequence[int], values: flags.FlagValues, *, halves: bool
) -> Job:
    given = {
        "corpora": [sampled(corpus, size, values.data_seed) for corpus in corpora],
        "encoder": values.encoder,
        "num_embedded": sorted({number if size == FULL else min(number, int(size)) for number in num_embedded}),
        "halves": halves,
        "seed": values.data_seed,
    }
    return Job(f"shift_{size}", "experiments.jobs.measure_shift", given)


class Split(NamedTuple):
    train: Corpus
    test: Corpus


def split_by_sentence(corpus: Corpus, seed: int) -> Split:
    """Splits 80:20 as the paper does, so a document's sentences may fall on both sides."""
    chosen = set(sample_indices(len(corpus), round(_TRAINING_SHARE * len(corpus)), seed))
    rest = corpus.select(index for index in range(len(corpus)) if index not in chosen)
    return Split(renamed(corpus.select(sorted(chosen)), f"{corpus.name}-train"), rest)


class Transfer(NamedTuple):
    """One row of a transfer matrix."""

    model: str
    size: str
    source: str
    seed: int


@dataclasses.dataclass(frozen=True)
class TransferPlan:
    """The jobs, by what they measure.

    Attributes:
        splits: By size, then by the corpus's name.
        rows: The job that trains on each source.
        shifts: By size.
    """

    splits: dict[str, dict[str, Split]]
    rows: dict[Transfer, Job]
    shifts: dict[str, Job]


def _splits(corpora: dict[str, Corpus], size: str, values: flags.FlagValues, inputs: Inputs) -> dict[str, Split]:
    splits = {}
    for argument, corpus in corpora.items():
        train, test = split_by_sentence(sampled(corpus, size, values.data_seed), values.data_seed)
        # The starting tagger has seen this corpus's train split, so it is scored on its test split alone.
        if values.start_corpus == f"{argument}/train":
            seen, unseen = (inputs.corpus(f"{argument}/{part}", corpus.name) for part in ("train", "test"))
            assert seen is not None
            assert unseen is not None
            train = renamed(seen.dedup().sample(len(train), seed=values.data_seed), train.name)
            test = unseen.dedup().sample(len(test), seed=values.data_seed)
        splits[corpus.name] = Split(train, test)
    return splits


def _start(model: str, values: flags.FlagValues, inputs: Inputs) -> str | Job:
    """Returns the job that makes a tagger of an encoder, or the model itself if it is one already."""
    if not values.start_corpus or model in values.taggers:
        return model
    if (corpus := inputs.corpus(values.start_corpus, "start")) is None:
        return model
    given = {"source": corpus, "model": model, "epochs": values.start_epochs, "batch_size": values.batch_size}
    return Job(f"start_{model_name(model)}", _TRAINING, given | {"learning_rate": values.learning_rate}, trains=True)


def transfer_plan(values: flags.FlagValues, inputs: Inputs) -> TransferPlan:
    corpora, sizes = read_corpora(values, inputs), sizes_of(values)
    splits = {size: _splits(corpora, size, values, inputs) for size in sizes}
    starts = {
        model: _start(model, values, inputs) for model in (*values.models, *values.taggers) if inputs.has_model(model)
    }
    settings = {"epochs": values.epochs, "batch_size": values.batch_size, "learning_rate": values.learning_rate}
    rows = {}
    for seed in whole_numbers("seeds", values.seeds):
        for size in sizes:
            tests = [split.test for split in splits[size].values()]
            for model, start in starts.items():
                for name, split in splits[size].items():
                    given = {"source": split.train, "test": tests, "model": start, **settings, "seed": seed}
                    job = Job(f"{model_name(model)}_{size}_{name}_seed{seed}", _TRAINING, given, trains=True)
                    rows[Transfer(model, size, name, seed)] = job
    shifts = {size: shift_job(list(corpora.values()), size, [2000], values, halves=False) for size in sizes}
    return TransferPlan(splits, rows, shifts if inputs.has_model(values.encoder) else {})
