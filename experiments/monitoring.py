"""Simulates `monitor`: how many runs with no shift ever alarm, and how soon a change from news to tweets is caught.

Each run splits a corpus's documents into a reference and a rest, from which its batches are drawn.

JAXSHIFT_DATA=DIR python -m experiments.monitoring
"""

import dataclasses
import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from absl import flags

import jaxshift
from experiments import repeats
from experiments.records import Records
from jaxshift import Corpus
from jaxshift.advice.monitoring import SequentialTest, run_tests
from jaxshift.advice.options import MonitorOptions
from jaxshift.api.arguments import Caching
from jaxshift.cli import inputs, process
from jaxshift.models import SentenceEncoder
from jaxshift.shift.features import CorpusFeatures
from jaxshift.shift.pair import Pair
from launch import binary

_BATCH, _REFERENCE, _POOL = 200, 1000, 4000
_OPTIONS = MonitorOptions()


class _Stream:
    """A corpus's documents, unlabelled as a batch would be, and embedded once."""

    def __init__(self, name: str, encoder: SentenceEncoder, *, has_ids: bool, has_repeats: bool = False) -> None:
        corpus = jaxshift.read(f"corpus:{name}")
        # Tweets come a batch at a time in the order of their file, as a stream would bring them.
        runs = [corpus[start : start + _BATCH] for start in range(0, len(corpus) - _BATCH, _BATCH)]
        documents = runs if name == "btc" else corpus.documents()
        shuffled = (documents[index] for index in np.random.default_rng(0).permutation(len(documents)))
        pool = self._filled(shuffled, _POOL)
        self.documents = [
            [dataclasses.replace(s, spans=None, document=s.document if has_ids else None) for s in own] for own in pool
        ]
        everything = [sentence for own in self.documents for sentence in own]
        self._templates = repeats.templates(everything) if has_repeats else []
        features = CorpusFeatures(
            Corpus(list(itertools.chain(everything, *self._templates))), encoder=None, max_sentences=2, seed=0
        )
        texts = list(map(" ".join, features.folded.tokens))
        self._encoder, self._vectors = encoder, dict(zip(texts, encoder.encode(texts), strict=True))

    @staticmethod
    def _filled(documents: Iterator[Any], size: int) -> list[Any]:
        taken: list[Any] = []
        while size > 0 and (document := next(documents, None)) is not None:
            taken.append(document)
            size -= len(document)
        return taken

    def side(self, order: Iterator[int], size: int, templates: Sequence[int] = ()) -> CorpusFeatures:
        """Takes documents until there are that many sentences. With templates, every tenth document comes twice too."""
        taken = self._filled((self.documents[index] for index in order), size)
        if len(templates):
            added = [*taken[::10], *([copy] for index in templates for copy in self._templates[index])]
            taken += [[dataclasses.replace(s, document=f"copy {n}") for s in own] for n, own in enumerate(added)]
        corpus = Corpus([sentence for document in taken for sentence in document])
        side = CorpusFeatures(corpus, encoder=self._encoder, max_sentences=_OPTIONS.max_sentences, seed=0)
        side.folded.vectors = np.stack([self._vectors[text] for text in side.folded.sample_texts])
        return side

    def run(
        self, random: np.random.Generator, batches_from: "_Stream | None" = None
    ) -> Iterator[dict[str, SequentialTest]]:
        order = iter(random.permutation(len(self.documents)).tolist())
        templates = random.permutation(len(self._templates)).tolist()
        reference = self.side(order, _REFERENCE, templates[:10])
        stream, rest = (batches_from, range(len(batches_from.documents))) if batches_from else (self, list(order))
        while True:
            own = random.choice(templates[10:], 2, replace=False).tolist() if templates else []
            batch = stream.side(iter(random.permutation(rest)), _BATCH, own)
            yield run_tests(Pair(reference, batch, _OPTIONS, with_paper_statistics=False), _OPTIONS)


def _alarms(batches: Sequence[dict[str, SequentialTest]]) -> list[bool]:
    return [any(own.is_significant for own in batch.values()) for batch in batches]


def _without_shift(stream: _Stream, runs: Sequence[int]) -> dict[str, Any]:
    found = [list(itertools.islice(stream.run(np.random.default_rng(run)), _OPTIONS.horizon)) for run in runs]
    tests = [own for run in found for batch in run for own in batch.values()]
    return {
        "num_runs": len(found),
        "num_runs_that_alarm": sum(any(_alarms(run)) for run in found),
        "num_tests": len(tests),
        "num_that_cannot_tell": sum(own.is_significant is None for own in tests),
        "num_with_p_at_most_0.01": sum(own.pvalue <= 0.01 for own in tests),
    }


def _with_shift(news: _Stream, tweets: _Stream, num_runs: int) -> dict[str, Any]:
    delays = []
    for run in range(num_runs):
        batches = itertools.islice(news.run(np.random.default_rng(run), tweets), 2)
        delays.append(next((number for number, batch in enumerate(batches, 1) if any(_alarms([batch]))), None))
    return {"num_runs": num_runs, "caught_in_the_first": delays.count(1), "caught_in_the_second": delays.count(2)}


def main() -> None:
    values = flags.FLAGS
    process.keep_compiled_programs(values)
    records = Records(values.output, {"batch": _BATCH, "reference": _REFERENCE, "horizon": _OPTIONS.horizon})
    stream = functools.cache(functools.partial(_Stream, encoder=SentenceEncoder()))
    records.fill(
        "news to tweets", lambda: _with_shift(stream("conll2003", has_ids=True), stream("btc", has_ids=False), 20)
    )
    conditions = {
        "unmarked news": (values.num_unmarked_runs, {"has_ids": False}),
        "repeated news": (values.num_repeated_runs, {"has_ids": True, "has_repeats": True}),
        "news": (values.num_runs, {"has_ids": True}),
    }
    for name, (num_runs, kind) in conditions.items():
        # Ten runs a row, so that little is lost if it is cut off.
        for start in range(0, num_runs, 10):
            measure = functools.partial(_without_shift, stream("conll2003", **kind), range(start, start + 10))
            records.fill(f"{name}, from run {start}", measure)


if __name__ == "__main__":
    flags.DEFINE_integer("num_runs", 40, "Without a shift, with document ids.", 0)
    flags.DEFINE_integer("num_unmarked_runs", 20, "The same without document ids.", 0)
    flags.DEFINE_integer("num_repeated_runs", 10, "With document ids, repeated documents and templates.", 0)
    flags.DEFINE_string("output", "experiments/results/monitoring.json", "The file of results.")
    inputs.define(flags.FLAGS, Caching)
    binary.run(main)
