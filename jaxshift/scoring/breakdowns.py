"""Scores of matched entities: overall, by type, length, novelty or group, with partial credit, and as confusions."""

import collections
import dataclasses
from collections.abc import Mapping, Sequence

from jaxshift.corpus import segmentation
from jaxshift.corpus.corpus import Corpus
from jaxshift.corpus.sentence import Sentence, Span
from jaxshift.scoring.alignment import unspaced_text, written_name
from jaxshift.scoring.matched import Counts, Matched
from jaxshift.scoring.metrics import f1_interval, f1_of
from jaxshift.scoring.options import LEVEL, ScoreOptions

# In a confusion table, the side that has no entity. It is no type's name, since mapping a type to it drops the type.
NO_ENTITY = "O"
LENGTHS = ("1", "2", "3", "4+")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Scores:
    """Exact-span scores, each 0 where it is undefined; `interval` is F1's, at `level`."""

    precision: float
    recall: float
    f1: float
    interval: tuple[float, float]
    level: float
    num_gold: int
    num_predicted: int
    num_correct: int


@dataclasses.dataclass(frozen=True)
class PartialScores:
    """Scores that give credit for a near miss."""

    precision: float
    recall: float
    f1: float


def scores_of(counts: Counts, options: ScoreOptions) -> Scores:
    correct, predicted, gold = counts.sum(0).tolist()
    return Scores(
        precision=correct / max(predicted, 1),
        recall=correct / max(gold, 1),
        f1=float(f1_of(counts.sum(0))),
        interval=f1_interval(counts, level=LEVEL, num_resamples=options.num_resamples, seed=options.seed),
        level=LEVEL,
        num_gold=gold,
        num_predicted=predicted,
        num_correct=correct,
    )


def by_type(matched: Matched, options: ScoreOptions) -> dict[str, Scores]:
    return {name: scores_of(counts, options) for name, counts in matched.counts_by_type.items()}


def length_of(sentence: Sentence, span: Span) -> str:
    num_words = span.end - span.start
    if num_words > 1 and sentence.text is not None:  # Its words may have been cut where another entity ends.
        num_words = min(num_words, len(segmentation.words(written_name(sentence, span), "en")))
    return LENGTHS[min(num_words, len(LENGTHS)) - 1]


def by_length(matched: Matched, options: ScoreOptions) -> dict[str, Scores]:
    """Scores entities by their number of words. A gold and a predicted one each count under their own length."""
    counts = matched.counts_by(length_of)
    return {length: scores_of(counts[length], options) for length in LENGTHS if length in counts}


def counts_by_name(matched: Matched, source: Corpus) -> dict[str, Counts]:
    """Counts the names that are entities in the source as "seen", and the others as "unseen"."""

    def name(sentence: Sentence, span: Span) -> str:
        return unspaced_text([sentence.name(span)])

    seen = {name(sentence, span) for sentence in source for span in sentence.spans or ()}
    counts = matched.counts_by(lambda sentence, span: "seen" if name(sentence, span) in seen else "unseen")
    return {group: counts.get(group, 0 * matched.counts) for group in ("seen", "unseen")}


def by_name(matched: Matched, source: Corpus, options: ScoreOptions) -> dict[str, Scores]:
    return {group: scores_of(counts, options) for group, counts in counts_by_name(matched, source).items()}


def by_group(matched: Matched, groups: Mapping[str, Sequence[int]], options: ScoreOptions) -> dict[str, Scores]:
    """Scores each group of sentences, given by their indices."""
    return {name: scores_of(matched.select(indices).counts, options) for name, indices in groups.items()}


def confusion(matched: Matched) -> dict[str, dict[str, int]]:
    """Counts, for each gold type, the types of the predictions that overlap it, whatever their boundaries."""
    pairs = collections.Counter(
        (gold.label if gold else NO_ENTITY, predicted.label if predicted else NO_ENTITY)
        for _, (_, gold, predicted) in matched
    )
    names = [*matched.counts_by_type, NO_ENTITY]
    return {gold: {predicted: pairs[gold, predicted] for predicted in names} for gold in names}


def partial_scores(matched: Matched, weights: Sequence[float] | None = None) -> dict[str, PartialScores]:
    """Returns the three lenient schemes of SemEval 2013, task 9.1, perhaps with a weight for each sentence.

    "exact" wants the right span, of any type; "partial" also gives half a point for any overlap; and "type" wants an
    overlap of the right type.
    """
    credits, predicted, gold = dict.fromkeys(("exact", "partial", "type"), 0.0), 0.0, 0.0
    for index, (kind, wanted, found) in matched:
        weight = 1 if weights is None else weights[index]
        predicted, gold = predicted + weight * bool(found), gold + weight * bool(wanted)
        if wanted and found:
            is_exact = kind != "wrong_boundary"
            credits["exact"] += weight * is_exact
            credits["partial"] += weight * (1 + is_exact) / 2
            credits["type"] += weight * (wanted.label == found.label)
    return {
        scheme: PartialScores(credit / max(predicted, 1), credit / max(gold, 1), 2 * credit / max(predicted + gold, 1))
        for scheme, credit in credits.items()
    }
