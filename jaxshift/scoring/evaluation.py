"""Puts the counts, intervals and errors of an evaluation together."""

import collections
from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import Int

from jaxshift.corpus.corpus import Corpus
from jaxshift.corpus.sentence import Sentence, Span
from jaxshift.errors import InputError, plural
from jaxshift.scoring.bootstrap import f1_interval, f1_of
from jaxshift.scoring.matching import ERRORS, Match, match_spans
from jaxshift.scoring.options import LEVEL, ScoreOptions
from jaxshift.scoring.results import Evaluation, Mistake, Recall, Scores
from jaxshift.scoring.shared_types import SharedTypes
from jaxshift.scoring.strictness import well_formed

_FEW_DOCUMENTS = 20
_NUM_QUOTES = 5


def require_labels(corpus: Corpus, role: str, purpose: str) -> None:
    if not corpus.labelled:
        raise InputError(
            f"{corpus.name or f'The {role}'}: has no labels, so it cannot {purpose}. "
            f"Give --{role} a labelled corpus; `jaxshift inspect` shows how a file is read."
        )


def resampling_units(sentences: Sequence[Sentence]) -> tuple[list[int], str]:
    """Returns the resampling unit of each sentence, and what the units are."""
    numbers: dict[str | int, int] = {}
    marks = (index if sentence.document is None else sentence.document for index, sentence in enumerate(sentences))
    units = [numbers.setdefault(mark, len(numbers)) for mark in marks]
    if len(numbers) > 1 and any(isinstance(mark, str) for mark in numbers):
        return units, "documents"
    return list(range(len(sentences))), "sentences"


def _counts(matches: Sequence[tuple[int, Match]], units: Sequence[int], name: str | None) -> Int[np.ndarray, "units 3"]:
    """Returns each unit's correct, predicted and gold entities, of one type or of all."""
    counts = np.zeros((max(units) + 1, 3), np.int64)
    for index, (kind, gold, predicted) in matches:
        for column, span in enumerate((gold if kind == "correct" else None, predicted, gold)):
            if span is not None and name in (None, span.label):
                counts[units[index], column] += 1
    return counts


def _scores(counts: Int[np.ndarray, "units 3"], options: ScoreOptions) -> dict[str, Any]:
    correct, predicted, gold = counts.sum(0).tolist()
    return {
        "precision": correct / max(predicted, 1),
        "recall": correct / max(gold, 1),
        "f1": float(f1_of(counts.sum(0))),
        "interval": f1_interval(counts, level=LEVEL, num_resamples=options.num_resamples, seed=options.seed),
        "level": LEVEL,
        "num_gold": gold,
        "num_predicted": predicted,
        "num_correct": correct,
    }


def _recall_by_name(matches: Sequence[tuple[int, Match]], gold: Corpus, source: Corpus) -> dict[str, Recall]:
    seen = {sentence.name(span) for sentence in source for span in sentence.spans or ()}
    found: dict[str, list[bool]] = {"seen": [], "unseen": []}
    for index, match in matches:
        if match.gold is not None:
            found["seen" if gold[index].name(match.gold) in seen else "unseen"].append(match.kind == "correct")
    return {group: Recall(sum(hits) / len(hits) if hits else None, len(hits)) for group, hits in found.items()}


def _mistakes(matches: Sequence[tuple[int, Match]], gold: Corpus) -> dict[str, tuple[Mistake, ...]]:
    def named(index: int, span: Span | None) -> tuple[str, str] | None:
        return None if span is None else (gold[index].name(span), span.label)

    tallies: dict[str, collections.Counter[Any]] = {kind: collections.Counter() for kind in ERRORS}
    for index, match in matches:
        if match.kind != "correct":
            tallies[match.kind][named(index, match.gold), named(index, match.predicted)] += 1
    return {
        kind: tuple(Mistake(wanted, found, count) for (wanted, found), count in tally.most_common(_NUM_QUOTES))
        for kind, tally in tallies.items()
    }


def score(
    gold: Corpus,
    predictions: Corpus,
    types: SharedTypes,
    options: ScoreOptions,
    *,
    model: str | None = None,
    tags: Sequence[str] | None = None,
    source: Corpus | None = None,
) -> Evaluation:
    """Scores predictions that line up with the gold corpus. A `model` made them just now, from its `tags`."""
    warnings, notes = list(types.warnings), [*gold.notes, *(() if model else predictions.notes)]
    if options.strict:
        predictions, doubts, remarks = well_formed(predictions, tags)
        warnings, notes = warnings + doubts, notes + remarks
    labelled = [index for index, sentence in enumerate(gold) if sentence.spans is not None]
    if len(labelled) < len(gold):
        warnings.append(f"Left out {plural(len(gold) - len(labelled), 'unlabelled sentence')} of the target.")
        gold, predictions = gold.select(labelled), predictions.select(labelled)
    matches = [
        (index, match)
        for index, (wanted, found) in enumerate(zip(gold, predictions, strict=True))
        for match in match_spans(types.spans(wanted), types.spans(found))
    ]
    units, resampling = resampling_units(gold.sentences)
    if max(units) + 1 < _FEW_DOCUMENTS:
        warnings.append(f"The intervals rest on only {plural(max(units) + 1, resampling[:-1])}, and may be too narrow.")
    if not any(match.gold for _, match in matches):
        warnings.append("The target has no entity of the scored types, so every score is 0.")
    by_label = collections.defaultdict(list)
    for index, match in matches:
        for label in {span.label for span in match[1:] if span is not None}:
            by_label[label].append((index, match))
    by_type = {name: Scores(**_scores(_counts(own, units, name), options)) for name, own in by_label.items()}
    kinds = collections.Counter(match.kind for _, match in matches)
    return Evaluation(
        **_scores(_counts(matches, units, None), options),
        target=gold.name,
        model=model,
        predictions=None if model else predictions.name,
        num_sentences=len(gold),
        strict=options.strict,
        resampling=resampling,
        by_type=dict(sorted(by_type.items(), key=lambda item: (-item[1].num_gold, item[0]))),
        errors={kind: kinds[kind] for kind in ERRORS},
        names=None if source is None else _recall_by_name(matches, gold, source),
        types_only_in_target=types.only_in_target,
        types_only_in_model=types.only_in_model,
        label_map=types.renamed,
        quotes=_mistakes(matches, gold),
        warnings=tuple(warnings),
        notes=tuple(dict.fromkeys(notes)),
    )
