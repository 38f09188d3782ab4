"""Measures how often each test reports a shift between two random parts of one corpus.

JAXSHIFT_DATA=DIR python -m experiments.false_alarms
"""

import collections
import dataclasses
import functools
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.stats
from absl import flags

import jaxshift
from experiments import repeats
from experiments.records import Records
from jaxshift import Corpus, Sentence
from jaxshift.shift.options import CompareOptions
from jaxshift.shift.pair import Pair, prepare_and_embed
from launch import binary

_CORPORA = flags.DEFINE_list("corpora", "corpus:wikigold,corpus:conll2003,corpus:gum/genres", "Corpora with documents.")
_ENCODER = flags.DEFINE_string("encoder", jaxshift.models.DEFAULT_ENCODER, "The sentence encoder.")
_NUM_RUNS = flags.DEFINE_integer("num_runs", 200, "Random splits of each corpus under each condition.", lower_bound=1)
_OUTPUT = flags.DEFINE_string("output", "experiments/results/false_alarms.json", "The file of results.")

_ALPHA = 0.05
# Fewer resamples than the default save time, and leave the rate at this alpha as it is.
_NUM_RESAMPLES = 199


@dataclasses.dataclass(frozen=True, kw_only=True)
class Condition:
    """How the documents are split, and what the tests are told.

    Attributes:
        has_ids: Whether the tests see the document ids.
        shuffled: Whether the documents come in random order rather than the file's, which is sorted by topic or date.
        target_share: The target's share of the documents that are used.
        num_documents: How many are used; None for all.
        as_lines: Whether each sentence is a document, as in a file of short tickets.
        twice: Whether every tenth document of each side comes a second time.
        templates: For the source and the target, how many templates of its own it gets, and how many copies of each.
    """

    has_ids: bool = False
    shuffled: bool = True
    resampling: str = "auto"
    target_share: float = 0.5
    num_documents: int | None = None
    max_sentences: int = 2000
    as_lines: bool = False
    twice: bool = False
    templates: tuple[tuple[int, int], tuple[int, int]] = (0, 0), (0, 0)


# The further conditions are smaller, to save time; their thin samples also try the embedding test harder.
_smaller = functools.partial(Condition, num_documents=200, max_sentences=400)
_lines = functools.partial(Condition, as_lines=True, num_documents=600)
_CONDITIONS = {
    "lines, every tenth twice": _lines(twice=True),
    "lines, six templates a side": _lines(templates=((6, 20), (6, 20))),
    # This one is a shift, and should always be found.
    "lines, a flood in the target": _lines(templates=((6, 20), (1, 80))),
    "halves, marked, every tenth twice": _smaller(has_ids=True, twice=True),
    "halves, marked": Condition(has_ids=True),
    "halves, hidden": Condition(),
    "halves, hidden, in file order": _smaller(shuffled=False),
    "halves, hidden, rotation": _smaller(resampling="rotation"),
    "a twentieth against the rest, marked": _smaller(has_ids=True, target_share=0.05),
    "a twentieth against the rest, hidden": _smaller(target_share=0.05),
    "five documents a side, hidden": Condition(num_documents=10),
}


def random_split(
    documents: Sequence[Corpus], templates: Sequence[Sequence[Sentence]], condition: Condition, rng: np.random.Generator
) -> list[Corpus]:
    """Returns a source and a target that share no document and no template."""
    order = rng.permutation(len(documents))[: condition.num_documents]
    parts = np.split(order, [len(order) - round(condition.target_share * len(order))])
    ordered = parts if condition.shuffled else map(np.sort, parts)
    unused = (templates[index] for index in rng.permutation(len(templates)))
    sides = []
    for part, (num_templates, num_copies) in zip(ordered, condition.templates, strict=True):
        own = [documents[index].sentences for index in part]
        added = own[::10] if condition.twice else []
        for template in itertools.islice(unused, num_templates):
            added += [[copy] for copy in itertools.islice(itertools.cycle(template), num_copies)]
        if added:
            own = [(own + added)[index] for index in rng.permutation(len(own) + len(added))]
            ids = [str(number) if condition.has_ids else None for number in range(len(own))]
            own = [[dataclasses.replace(row, document=id) for row in rows] for id, rows in zip(ids, own, strict=True)]
        sides.append(Corpus([sentence for document in own for sentence in document]))
    return sides


def _textbook_pvalue(source: collections.Counter[str], target: collections.Counter[str], min_count: int) -> float:
    names = [name for name, count in (source + target).items() if count >= min_count]
    return scipy.stats.chi2_contingency([[side[name] for name in names] for side in (source, target)]).pvalue


def _measure(corpus: Corpus, condition: Condition, encoder: jaxshift.models.SentenceEncoder) -> dict[str, Any]:
    documents = [corpus[row : row + 1] for row in range(len(corpus))] if condition.as_lines else corpus.documents()
    templates = repeats.templates(corpus.sentences)
    if not condition.has_ids:
        documents = [Corpus([dataclasses.replace(row, document=None) for row in document]) for document in documents]
    alarms: collections.Counter[str] = collections.Counter()
    distances = collections.defaultdict(list)
    schemes: collections.Counter[str | None] = collections.Counter()
    for run in range(_NUM_RUNS.value):
        source, target = random_split(documents, templates, condition, np.random.default_rng(run))
        options = CompareOptions(
            max_sentences=condition.max_sentences,
            resampling=condition.resampling,
            num_resamples=_NUM_RESAMPLES,
            seed=run,
        )
        # `compare` would also describe what differs, which takes a third of its time.
        first, second = prepare_and_embed([source, target], options, encoder, True, None)
        pair = Pair(first, second, options, with_paper_statistics=False)
        tests, shifted, _ = pair.verdict()
        schemes[pair.resampling] += 1
        for name, test in tests.items():
            alarms[name] += test.pvalue <= _ALPHA
            distances[name].append(test.distance)
        alarms["overall"] += shifted is True
        alarms["cannot tell"] += shifted is None
        words = (collections.Counter(token for row in side for token in row.tokens) for side in (source, target))
        alarms["textbook words"] += bool(_textbook_pvalue(next(words), next(words), 5) <= _ALPHA)
        if source.entities and target.entities:
            types = collections.Counter(source.entities), collections.Counter(target.entities)
            alarms["textbook labels"] += bool(_textbook_pvalue(*types, 1) <= _ALPHA)
    return {
        "rate": {name: count / _NUM_RUNS.value for name, count in alarms.items()},
        "mean_distance": {name: round(float(np.mean(values)), 4) for name, values in distances.items()},
        "resampling": schemes,
    }


def main() -> None:
    settings = {
        "num_runs": _NUM_RUNS.value,
        "num_resamples": _NUM_RESAMPLES,
        "alpha": _ALPHA,
        "encoder": _ENCODER.value,
    }
    records, encoder = Records(_OUTPUT.value, settings), jaxshift.models.SentenceEncoder(_ENCODER.value)
    corpora = [jaxshift.read(argument) for argument in _CORPORA.value]
    for name, condition in _CONDITIONS.items():
        for corpus in corpora:
            records.fill(f"{name}: {corpus.name}", functools.partial(_measure, corpus, condition, encoder))


if __name__ == "__main__":
    binary.run(main)
