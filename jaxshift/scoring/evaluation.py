"""Evaluates predictions against gold labels: scores overall and by type, intervals, and the commonest errors."""

import collections
import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import Int

from jaxshift.corpus.corpus import Corpus
from jaxshift.corpus.sentence import Span
from jaxshift.corpus.tags import parse_tag
from jaxshift.corpus.type_names import unify_type_names
from jaxshift.errors import InputError, plural
from jaxshift.models.predictor import Predictor
from jaxshift.results import RedactableResult
from jaxshift.scoring.alignment import check_alignment, unspaced_text, written_name
from jaxshift.scoring.common_tokens import on_common_tokens
from jaxshift.scoring.metrics import ERRORS, Match, f1_interval, f1_of, match_spans, resampling_units
from jaxshift.scoring.options import LEVEL, ScoreOptions
from jaxshift.scoring.shared_types import SharedTypes

_CLOSERS = "ELSU"
_FEW_DOCUMENTS = 20
_NUM_QUOTES = 5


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
class Recall:
    """The share of some gold entities that was found; None if there are none."""

    recall: float | None
    num_gold: int


@dataclasses.dataclass(frozen=True)
class Mistake:
    """An error and how often it was made; each side is a name and its type, or None."""

    gold: tuple[str, str] | None
    predicted: tuple[str, str] | None
    count: int


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False)
class Evaluation(Scores, RedactableResult):
    """A tagger's scores on a labelled corpus, micro-averaged over its entities.

    Attributes:
        target: The gold corpus's name.
        model: The tagger's name, unless stored predictions were scored.
        predictions: Or else their name.
        num_sentences: How many sentences were scored.
        strict: Whether entities with ill-formed tags were left out of the predictions.
        resampling: What the intervals resample: "documents", or "sentences" where none are marked.
        by_type: Each type's scores, the commonest first.
        errors: The number of each kind of error; every entity is in at most one.
        names: With a source, recall on names "seen" as entities there and on "unseen" ones.
        types_only_in_target: Types that the tagger does not know, or that the predictions never use.
        types_only_in_model: Types that the gold corpus never uses.
        label_map: The types that were renamed or dropped, and what to.
        quotes: The commonest mistakes of each kind; None when redacted.
        warnings: What to beware of.
        notes: What was assumed or left out in reading.
    """

    target: str
    model: str | None
    predictions: str | None
    num_sentences: int
    strict: bool
    resampling: str
    by_type: dict[str, Scores]
    errors: dict[str, int]
    names: dict[str, Recall] | None
    types_only_in_target: tuple[str, ...]
    types_only_in_model: tuple[str, ...]
    label_map: dict[str, str]
    quotes: dict[str, tuple[Mistake, ...]] | None
    warnings: tuple[str, ...]
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        low, high = self.interval
        return (
            f"<Evaluation on {self.target!r}: F1 {self.f1:.3f} ({low:.3f} to {high:.3f}), "
            f"precision {self.precision:.3f}, recall {self.recall:.3f}>"
        )


def _well_formed(predictions: Corpus, tags: Sequence[str]) -> tuple[Corpus, list[str], list[str]]:
    """Drops predicted entities whose tags are ill-formed, for strict scoring. Returns the rest, warnings and notes.

    An entity must open with B-, and in a scheme that marks ends (BIOES, BILOU), close too. The scheme is that of the
    tagger's `tags`, or else the one that the predictions show.
    """
    found = [span.prefixes for sentence in predictions for span in sentence.spans or () if span.prefixes]
    if not found:
        warning = "--strict has no effect, since the predictions are spans and not tags."
        return predictions, [warning] if predictions.entities else [], []
    in_use = "".join([parse_tag(tag, False)[0] for tag in tags] or set(found))
    marks_ends = bool(set(in_use) & set(_CLOSERS))

    def is_whole(prefixes: str | None) -> bool:
        return prefixes is None or (prefixes[0] in "BSU" and (prefixes[1] in _CLOSERS or not marks_ends))

    kept = [
        dataclasses.replace(sentence, spans=tuple(span for span in sentence.spans or () if is_whole(span.prefixes)))
        for sentence in predictions
    ]
    num_dropped = sum(not is_whole(prefixes) for prefixes in found)
    remark = f"--strict left out {num_dropped:,} of {plural(len(found), 'predicted entity')} as ill-formed."
    strict = dataclasses.replace(predictions, sentences=kept)
    if 2 * num_dropped > len(found):
        return strict, [f"{remark} If the tags are IO or IOB1, score them without it."], []
    return strict, [], [remark]


def require_labels(corpus: Corpus, role: str, purpose: str) -> None:
    """Raises if the corpus given as `--role` is unlabelled; `purpose` completes "so it cannot ..."."""
    if not corpus.labelled:
        raise InputError(
            f"{corpus.name or f'The {role}'}: has no labels, so it cannot {purpose}. "
            f"Give --{role} a labelled corpus; `jaxshift inspect` shows how a file is read."
        )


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
    seen = {unspaced_text([sentence.name(span)]) for sentence in source for span in sentence.spans or ()}
    found: dict[str, list[bool]] = {"seen": [], "unseen": []}
    for index, match in matches:
        if match.gold is not None:
            is_seen = unspaced_text([gold[index].name(match.gold)]) in seen
            found["seen" if is_seen else "unseen"].append(match.kind == "correct")
    return {group: Recall(sum(hits) / len(hits) if hits else None, len(hits)) for group, hits in found.items()}


def _mistakes(matches: Sequence[tuple[int, Match]], gold: Corpus) -> dict[str, tuple[Mistake, ...]]:
    def named(index: int, span: Span | None) -> tuple[str, str] | None:
        return None if span is None else (written_name(gold[index], span), span.label)

    tallies: dict[str, collections.Counter[Any]] = {kind: collections.Counter() for kind in ERRORS}
    for index, match in matches:
        if match.kind != "correct":
            tallies[match.kind][named(index, match.gold), named(index, match.predicted)] += 1
    return {
        kind: tuple(Mistake(wanted, found, count) for (wanted, found), count in tally.most_common(_NUM_QUOTES))
        for kind, tally in tallies.items()
    }


def _score(
    gold: Corpus,
    predictions: Corpus,
    types: SharedTypes,
    options: ScoreOptions,
    source: Corpus | None,
    predictor: Predictor | None = None,
) -> Evaluation:
    """Scores predictions that have the gold corpus's tokens: the `predictor`'s, or else ones read from a file."""
    model = predictor.name if predictor else None
    warnings, notes = list(types.warnings), [*gold.notes, *(() if model else predictions.notes)]
    if options.strict:
        predictions, strict_warnings, strict_notes = _well_formed(predictions, predictor.tags if predictor else ())
        warnings += strict_warnings
        notes += strict_notes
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


def score_predictor(predictor: Predictor, gold: Corpus, options: ScoreOptions, source: Corpus | None) -> Evaluation:
    """Runs a predictor on the gold corpus's tokens, and scores it."""
    renamed = {}
    if options.label_map and predictor.training and predictor.training.settings["label_map"] == dict(options.label_map):
        # The tagger's types came out of this very map, and must not go through it again.
        renamed = unify_type_names(gold.entities or (), options.label_map)
        gold, options = gold.rename_types(renamed), dataclasses.replace(options, label_map=None)
    # Declared types are checked before the tagging, so that a mistyped one does not wait for it.
    types = SharedTypes.of(gold, predictor.types, options, model=predictor.name) if predictor.types else None
    predictions = predictor.tag(gold)
    types = types or SharedTypes.of(gold, list(predictions.entities or ()), options, model=None)
    result = _score(gold, predictions, types, options, source, predictor)
    changes = {old: new or "O" for old, new in renamed.items() if old != new}
    return dataclasses.replace(result, label_map=changes | result.label_map)


def score_stored(predictions: Corpus, gold: Corpus, options: ScoreOptions, source: Corpus | None) -> Evaluation:
    """Scores another tool's predictions for the gold corpus's text, however either is cut into words and sentences."""
    is_same_file = gold.name and gold.name == predictions.name and gold == predictions
    if all(sentence.text is None for corpus in (gold, predictions) for sentence in corpus):
        check_alignment(gold, predictions)  # Two files of bare tokens are scored line by line, as by conlleval.
    gold, predictions = on_common_tokens(gold, predictions)
    types = SharedTypes.of(gold, list(predictions.entities or ()), options, model=None)
    result = _score(gold, predictions, types, options, source)
    if is_same_file:
        advice = "The target was scored against itself. If one file has both columns, pass --predictions_column."
        return dataclasses.replace(result, warnings=(advice, *result.warnings))
    return result
