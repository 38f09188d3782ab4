"""Evaluates one or several taggers against gold labels: scores with intervals, their breakdowns, and the errors."""

import collections
import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Self

from jaxshift.corpus import unfinished
from jaxshift.corpus.corpus import Corpus
from jaxshift.corpus.sampling import Groups
from jaxshift.corpus.tags import parse_tag
from jaxshift.corpus.type_names import unify_type_names
from jaxshift.errors import InputError, plural
from jaxshift.models.predictor import Predictor
from jaxshift.results import RedactableResult, with_total
from jaxshift.scoring import breakdowns, examples, label_errors, paired
from jaxshift.scoring.alignment import check_alignment
from jaxshift.scoring.breakdowns import PartialScores, Scores
from jaxshift.scoring.common_tokens import on_common_tokens
from jaxshift.scoring.examples import ErrorGroup, Excerpt, Mistake
from jaxshift.scoring.matched import Matched
from jaxshift.scoring.metrics import ERRORS
from jaxshift.scoring.options import LEVEL, ScoreOptions
from jaxshift.scoring.shared_types import SharedTypes

_CLOSERS = "ELSU"
_FEW_DOCUMENTS = 20
_AGAINST_ITSELF = "The target was scored against itself. If one file has both columns, pass --predictions_column."


@dataclasses.dataclass(frozen=True)
class Recall:
    """The share of some gold entities that was found; None if there are none."""

    recall: float | None
    num_gold: int

    @classmethod
    def of(cls, scores: Scores) -> Self:
        return cls(scores.recall if scores.num_gold else None, scores.num_gold)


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
        by_length: The scores of entities of "1", "2", "3" and "4+" words.
        by_name: With a source, those of "seen" and "unseen" names.
        by: The column that `groups` goes by, if any.
        groups: The scores of the sentences with each of its values.
        partial: Scores that credit a near miss, by scheme: "exact", "partial" and "type".
        confusion: For each gold type, how often each type was predicted there; "O" stands for no entity.
        num_suspect_labels: How many errors are likely to be the gold label's.
        suspect_labels: The likeliest of them in their sentences; None when redacted.
        examples: The errors in their sentences, by kind and type; None when redacted.
        models: With several taggers, each one's evaluation. The scores at the top are then the first's.
        comparisons: Each later tagger against the first. Their levels correct for their number.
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
    by_length: dict[str, Scores] = dataclasses.field(default_factory=dict)
    by_name: dict[str, Scores] | None = None
    by: str | None = None
    groups: dict[str, Scores] = dataclasses.field(default_factory=dict)
    partial: dict[str, PartialScores] = dataclasses.field(default_factory=dict)
    confusion: dict[str, dict[str, int]] = dataclasses.field(default_factory=dict)
    num_suspect_labels: int = 0
    suspect_labels: tuple[Excerpt, ...] | None = None
    examples: tuple[ErrorGroup, ...] | None = None
    models: "tuple[Evaluation, ...]" = ()
    comparisons: tuple[paired.PairedComparison, ...] = ()

    @property
    def name(self) -> str:
        """The name of the tagger, or of the stored predictions."""
        return self.model or self.predictions or "the predictions"

    def redacted(self) -> Self:
        """Returns the result without any word or sentence of the corpora."""
        comparisons = (dataclasses.replace(own, new_errors=None, mended_errors=None) for own in self.comparisons)
        return dataclasses.replace(
            self,
            quotes=None,
            suspect_labels=None,
            examples=None,
            models=tuple(own.redacted() for own in self.models),
            comparisons=tuple(comparisons),
        )

    def _table(self) -> dict[Any, Any]:
        by_model = {(own.name, name): row for own in self.models for name, row in own._table().items()}
        return by_model or with_total(self, Scores)

    def __repr__(self) -> str:
        low, high = self.interval
        others = "".join(f"; {own.model!r} {own.difference:+.3f}, {own.verdict}" for own in self.comparisons)
        return (
            f"<Evaluation on {self.target!r}: F1 {self.f1:.3f} ({low:.3f} to {high:.3f}), "
            f"precision {self.precision:.3f}, recall {self.recall:.3f}{others}>"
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


class _Tagged(NamedTuple):
    """Predictions on the tokens of their gold corpus: the `predictor`'s, or else ones read from a file."""

    gold: Corpus
    predictions: Corpus
    types: SharedTypes
    predictor: Predictor | None = None
    renamed: dict[str, str] | None = None
    warnings: Sequence[str] = ()


def _labelled(gold: Corpus) -> list[int]:
    return [index for index, sentence in enumerate(gold) if sentence.spans is not None]


def _groups(gold: Corpus, by: str) -> dict[str, list[int]]:
    """Returns, for each value of a column, the places of its sentences among the labelled ones."""
    groups, members = Groups(by, gold.name), collections.defaultdict(list)
    for place, index in enumerate(_labelled(gold)):
        members[groups.of(gold[index].meta)].append(place)
    groups.check()
    return dict(sorted(members.items()))


def _warnings(matched: Matched, num_unlabelled: int) -> list[str]:
    found = []
    if num_unlabelled:
        found.append(f"Left out {plural(num_unlabelled, 'unlabelled sentence')} of the target.")
    if matched.num_units < _FEW_DOCUMENTS:
        units = plural(matched.num_units, matched.resampling[:-1])
        found.append(f"The intervals rest on only {units}, and may be too narrow.")
    if not matched.counts[:, 2].any():
        found.append("The target has no entity of the scored types, so every score is 0.")
    return found


def _score(tagged: _Tagged, options: ScoreOptions, source: Corpus | None) -> tuple[Evaluation, Matched]:
    gold, predictions, types, predictor = tagged[:4]
    warnings = [*tagged.warnings, *types.warnings, *unfinished.warnings(gold)]
    notes = [*gold.notes, *(() if predictor else predictions.notes)]
    if options.strict:
        predictions, strict_warnings, strict_notes = _well_formed(predictions, predictor.tags if predictor else ())
        warnings += strict_warnings
        notes += strict_notes
    labelled = _labelled(gold)
    if not labelled:
        raise InputError(
            f"{predictions.name or 'The predictions'}: entities join every labelled sentence to an unlabelled one. "
            "Label whole texts."
        )
    wanted, found = (corpus.select(labelled).sentences for corpus in (gold, predictions))
    matched = Matched.of(wanted, map(types.spans, wanted), map(types.spans, found))
    kinds = collections.Counter(match.kind for _, match in matched)
    by_name = None if source is None else breakdowns.by_name(matched, source, options)
    suspects = label_errors.suspects(matched)
    result = Evaluation(
        **vars(breakdowns.scores_of(matched.counts, options)),
        target=gold.name,
        model=predictor.name if predictor else None,
        predictions=None if predictor else predictions.name,
        num_sentences=len(labelled),
        strict=options.strict,
        resampling=matched.resampling,
        by_type=breakdowns.by_type(matched, options),
        errors={kind: kinds[kind] for kind in ERRORS},
        names=None if by_name is None else {group: Recall.of(own) for group, own in by_name.items()},
        types_only_in_target=types.only_in_target,
        types_only_in_model=types.only_in_model,
        label_map=(tagged.renamed or {}) | types.renamed,
        quotes=examples.commonest_mistakes(matched),
        warnings=(*warnings, *_warnings(matched, len(gold) - len(labelled))),
        notes=tuple(dict.fromkeys(notes)),
        by_length=breakdowns.by_length(matched, options),
        by_name=by_name,
        by=options.by,
        groups={} if options.by is None else breakdowns.by_group(matched, _groups(gold, options.by), options),
        partial=breakdowns.partial_scores(matched),
        confusion=breakdowns.confusion(matched),
        num_suspect_labels=len(suspects),
        examples=examples.error_groups(matched, examples.errors_of(matched), options.max_examples),
        suspect_labels=label_errors.excerpts(matched, suspects, options.max_examples),
    )
    return result, matched


def _together(scored: Sequence[tuple[Evaluation, Matched]], options: ScoreOptions) -> Evaluation:
    """Returns the first tagger's evaluation, and if there are others, with all of theirs and how they compare."""
    if len(scored) == 1:
        return scored[0][0]
    names, models = [result.name for result, _ in scored], []
    for number, (result, _) in enumerate(scored, 1):
        name = result.name if names.count(result.name) == 1 else f"{result.name} ({number})"
        is_stored = result.model is None
        models.append(
            dataclasses.replace(result, predictions=name) if is_stored else dataclasses.replace(result, model=name)
        )
    first, level = models[0], 1 - (1 - LEVEL) / (len(models) - 1)
    comparisons = tuple(
        paired.compare(scored[0][1], matched, options, baseline=first.name, model=model.name, level=level)
        for model, (_, matched) in zip(models[1:], scored[1:], strict=True)
    )
    warnings = (
        warning if all(warning in other.warnings for other in models) else f"{model.name}: {warning}"
        for model in models
        for warning in model.warnings
    )
    return dataclasses.replace(
        first,
        models=tuple(models),
        comparisons=comparisons,
        warnings=tuple(dict.fromkeys(warnings)),
        notes=tuple(dict.fromkeys(note for model in models for note in model.notes)),
    )


def _run(predictor: Predictor, gold: Corpus, options: ScoreOptions) -> _Tagged:
    renamed = {}
    if options.label_map and predictor.training and predictor.training.settings["label_map"] == dict(options.label_map):
        # The tagger's types came out of this very map, and must not go through it again.
        renamed = unify_type_names(gold.entities or (), options.label_map)
        gold, options = gold.rename_types(renamed), dataclasses.replace(options, label_map=None)
    # Declared types are checked before the tagging, so that a mistyped one does not wait for it.
    types = SharedTypes.of(gold, predictor.types, options, model=predictor.name) if predictor.types else None
    predictions = predictor._tag_exactly(gold)
    types = types or SharedTypes.of(gold, list(predictions.entities or ()), options, model=None)
    changes = {old: new or "O" for old, new in renamed.items() if old != new}
    warnings = predictor._warnings()
    num_seen = predictor.training.count_seen(gold.sentences) if predictor.training else 0
    if num_seen:
        warnings.append(
            f"The tagger was trained on {num_seen:,} of the target's {plural(len(gold), 'sentence')}, so its scores "
            "are too high. Score it on others."
        )
    return _Tagged(gold, predictions, types, predictor, changes, warnings)


def _on_common_tokens(every: Sequence[_Tagged]) -> Iterator[_Tagged]:
    """Cuts the words of all alike, wherever any predictor's entity starts or ends inside one."""
    for index, own in enumerate(every):
        gold, *predictions = on_common_tokens(own.gold, *(other.predictions for other in every))
        yield own._replace(gold=gold, predictions=predictions[index])


def score_predictors(
    predictors: Iterable[Predictor], gold: Corpus, options: ScoreOptions, source: Corpus | None
) -> Evaluation:
    """Runs each predictor on the gold corpus's tokens, and scores it."""
    if options.by is not None:
        _groups(gold, options.by)  # A mistyped column should not wait for the tagging.
    tagged = _on_common_tokens([_run(predictor, gold, options) for predictor in predictors])
    return _together([_score(own, options, source) for own in tagged], options)


def score_stored(stored: Sequence[Corpus], gold: Corpus, options: ScoreOptions, source: Corpus | None) -> Evaluation:
    """Scores other tools' predictions for the gold corpus's text, however each is cut into words and sentences."""
    for predictions in stored:
        if all(sentence.text is None for corpus in (gold, predictions) for sentence in corpus):
            check_alignment(gold, predictions)  # Two files of bare tokens are scored line by line, as by conlleval.
    common_gold, *common = on_common_tokens(gold, *stored)
    scored = []
    for given, predictions in zip(stored, common, strict=True):
        types = SharedTypes.of(gold, list(predictions.entities or ()), options, model=None)
        is_same_file = gold.name and gold.name == given.name and gold == given
        warnings = [_AGAINST_ITSELF] if is_same_file else []
        scored.append(_score(_Tagged(common_gold, predictions, types, warnings=warnings), options, source))
    return _together(scored, options)
