"""Estimates a tagger's F1 on unlabelled text, overall, by type and by group. docs/advice.md gives the method."""

import collections
import dataclasses
import itertools
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.special

from jaxshift.advice.confidence import MissFinder, Threshold, resampled_weights
from jaxshift.advice.diversity import diversity
from jaxshift.advice.estimate_result import Estimate, EstimatedScores, GroupEstimate, LikelyError
from jaxshift.advice.evidence import Evidence
from jaxshift.advice.next_steps import GOOD, command_line, decide
from jaxshift.advice.options import SampleOptions
from jaxshift.advice.predictions import ScoredPrediction, with_types
from jaxshift.advice.reference import Agreement, Spans, corrected
from jaxshift.corpus.sampling import Part
from jaxshift.corpus.sentence import Sentence, Span, with_text
from jaxshift.errors import InputError, plural
from jaxshift.scoring.metrics import entity_counts, f1_of
from jaxshift.shift.language import foreign_language
from jaxshift.training import manifest

LEVEL = 0.9
AUDIT = "audit to find out"
_NUM_LIKELY_ERRORS = 10
_TOO_GOOD = 0.98
_FEW_SOURCE_ENTITIES, _FEW_SOURCE_ERRORS, _FEW_TARGET_ENTITIES = 100, 10, 50
_FEW_SCORES, _FEW_DISTINCT = 10, 30
# Independent taggers do not agree on this much of the source.
_SUSPECT_AGREEMENT = 0.99
_Z = float(scipy.special.ndtri((1 + LEVEL) / 2))
_TRAINING_NAME = re.compile(r"(?<![a-z])train(ing)?(?![a-z])", re.IGNORECASE)


class Margins(NamedTuple):
    """The 90th percentile of an estimate's error on public corpora, as experiments/estimates.py measures it."""

    overall: float
    by_type: float


# For confidences from a model's tag probabilities, for a tool's own scores, for agreement alone, and for both signals.
MARGINS = {
    "model": Margins(0.16, 0.23),
    "predictions": Margins(0.14, 0.23),
    "agreement": Margins(0.13, 0.27),
    "both": Margins(0.12, 0.22),
}


class _Group(NamedTuple):
    """Sampled sentences with their entities and likely errors.

    Attributes:
        counts: Each type's expected correct, predicted and gold entities, by signal and bootstrap draw.
    """

    population: int
    sentences: Sequence[Sentence]
    found: Spans
    doubtful: Spans
    misses: Spans
    counts: dict[str, np.ndarray]


def _pooled(groups: Sequence[_Group]) -> _Group:
    populations, *rows, counts = zip(*groups, strict=True)
    sentences, found, doubtful, misses = (list(itertools.chain(*own)) for own in rows)
    totals = {name: np.sum([own[name] for own in counts], axis=0) for name in counts[0]}
    return _Group(sum(populations), sentences, found, doubtful, misses, totals)


def _wilson_margin(share: float, size: float) -> float:
    """Returns how far Wilson's interval reaches from a share of that many trials, on its longer side."""
    centre = (share * size + _Z**2 / 2) / (size + _Z**2)
    return abs(centre - share) + _Z * math.sqrt(size * share * (1 - share) + _Z**2 / 4) / (size + _Z**2)


def _is_thin(scores: EstimatedScores) -> bool:
    return scores.num_predicted < _FEW_TARGET_ENTITIES or min(scores.num_names, scores.num_contexts) < _FEW_DISTINCT


def _untouched(spans: Sequence[Span], others: Sequence[Span]) -> list[Span]:
    return [span for span in spans if not any(span.start < other.end and other.start < span.end for other in others)]


def _likely_errors(sentences: Sequence[Sentence], spans: Iterable[Iterable[Span]]) -> tuple[LikelyError, ...]:
    """Returns the commonest names, each with its least certain sentence."""
    uses: dict[tuple[str, str], list[Any]] = collections.defaultdict(list)
    for sentence, own in zip(sentences, spans, strict=True):
        for span in own:
            placed = with_text(dataclasses.replace(sentence, spans=(span,)))
            [entity] = placed.entities
            uses[sentence.name(span), span.label].append(
                (span.score or 0, placed.text, entity.char_start, entity.char_end)
            )
    ranked = sorted(uses, key=lambda key: (-len(uses[key]), min(uses[key])[0]))
    return tuple(LikelyError(*key, len(uses[key]), *min(uses[key])[1:]) for key in ranked[:_NUM_LIKELY_ERRORS])


def _training_data_warning(evidence: Evidence, source_f1: float) -> str | None:
    """Returns a warning if the source seems to be what the tagger learnt from."""
    record = evidence.predictor.training if evidence.predictor else None
    trained_on, given = record.data.get("source", {}) if record else {}, manifest.describe(evidence.source)
    if given["sha256"] == trained_on.get("sha256"):
        finding = "is the tagger's training data"
    elif record and (num_seen := record.count_seen(evidence.source_sample)):
        finding = f"has {plural(num_seen, 'sentence')} that the tagger was trained on"
    elif source_f1 >= _TOO_GOOD:
        finding = f"looks like the tagger's training data, with an F1 of {source_f1:.3f}"
    elif _TRAINING_NAME.search(given["name"]):
        finding = "looks like the tagger's training data, by its name"
    else:
        return None
    return f"The source {finding}. The estimate is then too high: give --source labelled text that it has not seen."


def _seen_target_warning(evidence: Evidence) -> str | None:
    record = evidence.predictor.training if evidence.predictor else None
    num_seen = record.count_seen(evidence.target.sentences) if record else 0
    finding = f"The tagger was trained on {plural(num_seen, 'sentence')} of the target's sample"
    return f"{finding}, so on new text it will do worse." if num_seen else None


class Estimator:
    """Calibrates each signal on the source, and applies it to the target."""

    def __init__(self, evidence: Evidence, options: SampleOptions, margins: Margins | None = None) -> None:
        self._evidence, self._options, self._shared = evidence, options, evidence.types
        self._names = {old: new for old, new in self._shared.names.items() if new and new in self._shared.scored}
        self._random = np.random.default_rng(options.seed)

        sample = evidence.source_sample
        found = [prediction.spans for prediction in with_types(evidence.on_source, self._names)]
        if not any(found):
            raise InputError(
                f"{evidence.name} finds no entity in {evidence.source.name or 'the source'}, so its confidence cannot "
                "be judged. Check it with `jaxshift evaluate`."
            )
        counts = entity_counts(zip(map(self._shared.spans, sample), found, strict=True))
        weights = resampled_weights(sample, self._random)
        f1 = f1_of(weights @ counts)
        self._source_f1 = float(f1[0])
        self._threshold = Threshold.of(found, f1, weights) if evidence.has_scores else None
        self._agreement = evidence.reference and Agreement.of(found, evidence.reference, counts, weights)
        self._margins = margins or MARGINS[self._kind()]

        tagged = [(sentence, prediction.spans) for sentence, prediction in zip(sample, evidence.on_source, strict=True)]
        self._miss_finder = MissFinder(tagged, self._names)
        seen = _training_data_warning(evidence, self._source_f1), _seen_target_warning(evidence)
        self._too_high = list(filter(None, [*seen, self._copy_warning()]))
        self._num_gold = int(counts[:, 2].sum())
        self._num_scores = len({span.score for spans in found for span in spans})

    def _kind(self) -> str:
        if self._agreement:
            return "both" if self._threshold else "agreement"
        return "model" if all(own.has_probabilities for own in self._evidence.on_source) else "predictions"

    def _copy_warning(self) -> str | None:
        """Stored predictions and other libraries' models have no record of what taught them."""
        if not self._agreement or self._agreement.on_source[0] < _SUSPECT_AGREEMENT:
            return None
        return (
            "The tagger and the reference find nearly the same entities in the source, as if one had taught the other. "
            "The estimate is then too high: give a --reference that was trained apart."
        )

    def _small_sample_warnings(self, scores: EstimatedScores) -> Iterator[str]:
        """Yields a warning for each side that has too few entities, errors, scores, names or contexts to go by."""
        if self._num_gold < _FEW_SOURCE_ENTITIES or (1 - self._source_f1) * self._num_gold < _FEW_SOURCE_ERRORS:
            yield (
                f"The evidence is thin: the source has {plural(self._num_gold, 'entity')}, with too few errors among "
                "them to place the threshold well. Give more labelled text."
            )
        elif self._threshold and self._num_scores < _FEW_SCORES:
            values = plural(self._num_scores, "value")
            yield f"The evidence is thin: the confidences take only {values}, and say little."
        found = plural(scores.num_predicted, "entity")
        if scores.num_predicted < _FEW_TARGET_ENTITIES:
            yield f"The evidence is thin: the tagger finds only {found} in the target's sample."
        elif _is_thin(scores):
            names, contexts = plural(scores.num_names, "distinct name"), plural(scores.num_contexts, "distinct context")
            yield f"The evidence is thin: the {found} found in the target's sample are {names} in {contexts}."

    def _group(self, part: Part, predictions: Sequence[ScoredPrediction], reference: Spans) -> _Group:
        found = [prediction.spans for prediction in with_types(predictions, self._names)]
        weights = resampled_weights(part.corpus.sentences, self._random) * part.population / len(part.corpus)
        counts: dict[str, list[np.ndarray]] = {name: [] for name in sorted(self._shared.scored)}
        if self._threshold:
            tagged = [(sentence, own.spans) for sentence, own in zip(part.corpus, predictions, strict=True)]
            misses, lowest = list(self._miss_finder.find(tagged, self._names)), self._threshold.confidence[0]
            doubtful = [[span for span in spans if (span.score or 0) < lowest] for spans in found]
            for name, own in counts.items():
                own.append(self._threshold.counts(found, misses, weights, name))
        else:
            pairs = list(zip(found, reference, strict=True))
            doubtful = [[span for span in spans if span not in others] for spans, others in pairs]
            misses = [_untouched(others, spans) for spans, others in pairs]
        if self._agreement:
            for name, own in counts.items():
                own.append(self._agreement.counts(found, reference, weights, name))
        stacked = {name: np.stack(own) for name, own in counts.items()}
        return _Group(part.population, part.corpus.sentences, found, doubtful, misses, stacked)

    def _scores(self, group: _Group, types: Sequence[str], margin: float) -> EstimatedScores:
        num_found, num_doubtful, num_missed = (
            sum(span.label in types for spans in rows for span in spans)
            for rows in (group.found, group.doubtful, group.misses)
        )
        by_signal = f1_of(np.sum([group.counts[name] for name in types], axis=0))
        if self._agreement:
            by_signal[-1] = corrected(by_signal[-1], self._source_f1)
        signals = [name for name, own in (("confidence", self._threshold), ("agreement", self._agreement)) if own]
        draws, varied = by_signal.mean(0), diversity(group.sentences, group.found, types)
        f1 = float(draws[0])
        # The bootstrap sees no spread among copies, however few names or templates they are.
        sampling = max(_Z * draws[1:].std(), _wilson_margin(f1, varied.effective_size))
        margin = math.hypot(margin, sampling) if num_found else 1.0
        return EstimatedScores(
            f1=f1,
            interval=(max(f1 - margin, 0.0), min(f1 + margin, 1.0)),
            num_predicted=num_found,
            num_doubtful=num_doubtful,
            num_missed=num_missed,
            num_names=varied.num_names,
            num_contexts=varied.num_contexts,
            signals=dict(zip(signals, by_signal[:, 0].tolist(), strict=True)),
        )

    def _estimate(self, group: _Group) -> GroupEstimate:
        overall = self._scores(group, list(group.counts), self._margins.overall)
        by_type = {name: self._scores(group, [name], self._margins.by_type) for name in group.counts}
        may_be_too_high = bool(self._too_high) or any(self._small_sample_warnings(overall))
        return GroupEstimate(
            **vars(overall),
            num_sentences=len(group.found),
            population=group.population,
            decision=decide(overall.interval, self._options.min_f1, otherwise=AUDIT, may_be_too_high=may_be_too_high),
            by_type=dict(sorted(by_type.items(), key=lambda item: -item[1].num_predicted)),
        )

    def _plausible(self, group: _Group) -> Spans:
        """Returns the misses worth showing. A word that the tagger seldom takes for a name is probably none."""
        reference = self._evidence.reference
        if reference:
            pairs = zip(group.misses, reference.on_target, strict=True)
            return [[span for span in misses if not _untouched([span], others)] for misses, others in pairs]
        return self._miss_finder.plausible(group.sentences, group.found, group.misses)

    def _next_command(self, decision: str | None) -> str:
        evidence, options = self._evidence, self._options
        source, target = evidence.source.name or "SOURCE", evidence.target.name or "TARGET"
        if decision == GOOD:
            model = evidence.name if evidence.predictor else None
            return command_line("monitor", source=source, target=target, state="monitor", model=model)
        tagger = {"model": evidence.name, "target": target} if evidence.predictor else {"predictions": target}
        types = sorted(self._shared.scored) if options.types or self._shared.only_in_model else None
        return command_line("audit", **tagger, types=types, label_map=self._shared.label_map, output="audit")

    def _warnings(self, whole: GroupEstimate, groups: Mapping[str, GroupEstimate]) -> Iterable[str]:
        shared = self._shared
        yield from (*self._too_high, *self._evidence.warnings, *shared.warnings)
        others = [*shared.only_in_model, *shared.only_in_target]
        if others and not self._options.types:
            yield f"Left out {', '.join(others)}, which only one of the tagger and the source has."
        yield from self._small_sample_warnings(whole)
        thin = [name for name, group in groups.items() if _is_thin(group)]
        if thin:
            yield f"The evidence is thin for {', '.join(thin)}, with few entities, names or contexts."
        language = foreign_language([" ".join(sentence.tokens) for sentence in self._evidence.target.sentences])
        if language:
            finding = f"The target is not English (probably {language!r})"
            yield f"{finding}, and the interval has been checked only on English."

    def estimate(self) -> Estimate:
        evidence = self._evidence
        reference = iter(evidence.reference.on_target if evidence.reference else ())
        by_group = {
            name: self._group(part, predictions, list(itertools.islice(reference, len(predictions))))
            for name, part, predictions in evidence.target_groups()
        }
        pooled = _pooled(list(by_group.values()))
        whole, sentences = self._estimate(pooled), evidence.target.sentences
        groups = {name: self._estimate(group) for name, group in by_group.items()} if self._options.by else {}
        notes = [
            f"{own.name or 'The corpus'}: {note}" for own in (evidence.source, evidence.target) for note in own.notes
        ]
        if any(sentence.spans for sentence in sentences) and evidence.predictor:
            notes.append("The target's own labels were not read. If they are true, `jaxshift evaluate` measures F1.")
        return Estimate(
            **vars(whole),
            model=evidence.name,
            source=evidence.source.name or "source",
            target=evidence.target.name or "target",
            level=LEVEL,
            source_f1=self._source_f1,
            num_source=len(evidence.source_sample),
            threshold=float(self._threshold.confidence[0]) if self._threshold else None,
            reference=evidence.reference.name if evidence.reference else None,
            label_map=self._shared.renamed,
            min_f1=self._options.min_f1,
            by=self._options.by,
            groups=groups,
            next_command=self._next_command(whole.decision),
            quotes={
                "doubtful": _likely_errors(sentences, pooled.doubtful),
                "missed": _likely_errors(sentences, self._plausible(pooled)),
            },
            warnings=tuple(self._warnings(whole, groups)),
            notes=tuple(notes),
        )
