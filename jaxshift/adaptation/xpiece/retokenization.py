"""Re-cuts a corpus by a table, and measures what that achieves beside chance."""

import dataclasses
from collections.abc import Mapping

import numpy as np

from jaxshift.adaptation.xpiece.counts import Counts
from jaxshift.adaptation.xpiece.divergence import divergences, drawn_pairs
from jaxshift.adaptation.xpiece.results import Change
from jaxshift.adaptation.xpiece.table import Table
from jaxshift.adaptation.xpiece.word_pieces import WordPieces
from jaxshift.corpus.corpus import Corpus

_NUM_QUOTES = 15


def kl_table(
    source: Counts, targets: Mapping[str, Counts], table: Table, pieces: WordPieces, *, seed: int
) -> dict[str, dict[str, dict[str, float]]]:
    """Returns each kind of divergence from each target, under the default, X-Piece's and random cuts."""
    control = table.at_random(table.change_rate(source.units, among_choices=True))
    draws = {"default": [source.subwords]}
    if targets:
        draws |= {
            name: list(drawn_pairs(source, own, pieces, seed=seed))
            for name, own in (("xpiece", table), ("random", control))
        }

    def means(samples: list[np.ndarray], target: Counts) -> dict[str, float]:
        found = [divergences(pairs, target.subwords) for pairs in samples]
        return {kind: float(np.mean([one[kind] for one in found])) for kind in found[0]}

    return {
        labels: {name: means(samples, target) for name, samples in draws.items()} for labels, target in targets.items()
    }


def most_changed(source: Counts, table: Table) -> tuple[Change, ...]:
    """Returns the units with the most occurrences expected to change."""
    changes = []
    for row, count in sorted(table.counted(source.units), key=lambda item: -item[0].change_rate * item[1])[
        :_NUM_QUOTES
    ]:
        _, likeliest = max(
            (chance, cut) for cut, chance in zip(row.cuts, row.probabilities, strict=True) if cut != row.default
        )
        changes.append(
            Change(row.unit, table.types[row.type_number - 1], count, row.change_rate, row.default, likeliest)
        )
    return tuple(changes)


def with_subwords_of(original: Corpus, recut: Corpus) -> Corpus:
    """Returns the user's corpus, with all its types under their own names, and the subwords that were drawn."""
    sentences = [dataclasses.replace(old, subwords=new.subwords) for old, new in zip(original, recut, strict=True)]
    return dataclasses.replace(original, sentences=sentences)
