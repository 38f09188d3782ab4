"""Puts an estimate together from a tagger's guesses on a labelled source and on a sample of the target."""

import collections
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.special

from jaxshift.advice.commands import command_line
from jaxshift.advice.decision import GOOD, decide
from jaxshift.advice.estimate import doubts
from jaxshift.advice.estimate.evidence import Evidence
from jaxshift.advice.estimate.misses import MissFinder
from jaxshift.advice.estimate.results import AUDIT, LEVEL, Estimate, EstimatedScores, GroupEstimate, Suspect
from jaxshift.advice.estimate.threshold import Threshold, resampled_weights
from jaxshift.advice.guesses import Guess, in_types
from jaxshift.advice.options import SampleOptions
from jaxshift.corpus.sampling import Part
from jaxshift.corpus.sentence import Sentence, Span
from jaxshift.errors import InputError
from jaxshift.scoring.bootstrap import f1_of

_NUM_SUSPECTS = 10


class Margins(NamedTuple):
    """The errors that nine in ten estimates stay within, as experiments/estimates.py finds them."""

    overall: float
    by_type: float


# By whether the tagger runs here, or another tool's predictions are all that there is.
MARGINS = {"model": Margins(0.09, 0.23), "predictions": Margins(0.13, 0.26)}


class _Group(NamedTuple):
    """Some sampled sentences' entities and likely misses, and for each type its expected counts in every draw."""

    parts: list[Part]
    found: list[Sequence[Span]]
    misses: list[list[Span]]
    counts: dict[str, np.ndarray]


def _suspects(sentences: Sequence[Sentence], spans: Iterable[Iterable[Span]]) -> tuple[Suspect, ...]:
    """Returns the commonest names, each with its least certain sentence."""
    uses = collections.defaultdict(list)
    for sentence, own in zip(sentences, spans, strict=True):
        for span in own:
            uses[sentence.name(span), span.label].append((span.score or 0, sentence.text or " ".join(sentence.tokens)))
    ranked = sorted(uses, key=lambda key: (-len(uses[key]), min(uses[key])[0]))
    return tuple(Suspect(*key, len(uses[key]), min(uses[key])[1]) for key in ranked[:_NUM_SUSPECTS])


class Estimator:
    """Places the threshold on the source, and applies it to the target."""

    def __init__(self, evidence: Evidence, options: SampleOptions, margins: Margins | None = None) -> None:
        self._evidence, self._options, self._margins = evidence, options, margins or MARGINS[evidence.kind]
        self._shared = shared = evidence.types
        self._names = {old: new for old, new in shared.names.items() if new and new in shared.scored}
        self._random = np.random.default_rng(options.seed)
        sample, found = evidence.source_sample, [guess.spans for guess in in_types(evidence.on_source, self._names)]
        if not any(found):
            raise InputError(
                f"{evidence.name} finds no entity in {evidence.source.name or 'the source'}, so its confidence cannot "
                "be judged. Check it with `jaxshift evaluate`."
            )
        gold = list(map(shared.spans, sample))
        counts = np.array([(len(g.intersection(f)), len(f), len(g)) for g, f in zip(gold, found, strict=True)])
        weights = resampled_weights(sample, self._random)
        f1 = f1_of(weights @ counts)
        self._source_f1, self._threshold = float(f1[0]), Threshold.of(found, f1, weights)
        self._source_evidence = int(counts[:, 2].sum()), self._source_f1, len({s.score for own in found for s in own})
        tagged = [(sentence, guess.spans) for sentence, guess in zip(sample, evidence.on_source, strict=True)]
        self._finder = MissFinder(tagged, self._names)
        self._training = doubts.training_data(evidence.source, self._source_f1, evidence.record)

    def _group(self, part: Part, guesses: Sequence[Guess]) -> _Group:
        found: list[Sequence[Span]] = [guess.spans for guess in in_types(guesses, self._names)]
        misses = list(self._finder.find([(s, g.spans) for s, g in zip(part.corpus, guesses, strict=True)], self._names))
        weights = resampled_weights(part.corpus.sentences, self._random) * part.population / len(part.corpus)
        counts = {name: self._threshold.counts(found, misses, weights, name) for name in sorted(self._shared.scored)}
        return _Group([part], found, misses, counts)

    def _is_doubtful(self, span: Span) -> bool:
        return (span.score or 0) < float(self._threshold.confidence[0])

    def _scores(self, group: _Group, types: Sequence[str], margin: float) -> dict[str, Any]:
        found, misses = ([s for own in spans for s in own if s.label in types] for spans in (group.found, group.misses))
        f1 = f1_of(np.sum([group.counts[name] for name in types], axis=0))
        margin = math.hypot(margin, scipy.special.ndtri((1 + LEVEL) / 2) * f1[1:].std()) if found else 1.0
        return {
            "f1": float(f1[0]),
            "interval": (max(float(f1[0]) - margin, 0.0), min(float(f1[0]) + margin, 1.0)),
            "num_predicted": len(found),
            "num_doubtful": sum(map(self._is_doubtful, found)),
            "num_missed": len(misses),
        }

    def _estimate(self, group: _Group) -> GroupEstimate:
        overall = self._scores(group, list(group.counts), self._margins.overall)
        by_type = {name: EstimatedScores(**self._scores(group, [name], self._margins.by_type)) for name in group.counts}
        is_thin = any(doubts.thin_evidence(*self._source_evidence, overall["num_predicted"]))
        in_doubt = bool(self._training) or is_thin
        return GroupEstimate(
            **overall,
            num_sentences=len(group.found),
            population=sum(part.population for part in group.parts),
            decision=decide(overall["interval"], self._options.min_f1, otherwise=AUDIT, in_doubt=in_doubt),
            by_type=dict(sorted(by_type.items(), key=lambda item: -item[1].num_predicted)),
        )

    def _next_command(self, decision: str | None) -> str:
        evidence, options = self._evidence, self._options
        source, target = evidence.source.name or "SOURCE", evidence.target.name or "TARGET"
        if decision == GOOD:
            return command_line("monitor", source=source, target=target, state="monitor")
        tagger = {"model": evidence.name, "target": target} if evidence.kind == "model" else {"predictions": target}
        types = sorted(self._shared.scored) if options.types or self._shared.only_in_model else None
        return command_line("audit", **tagger, types=types, label_map=options.label_map, output="audit")

    def _warnings(self, whole: GroupEstimate, groups: Mapping[str, GroupEstimate]) -> Iterable[str]:
        shared = self._shared
        yield from filter(None, [self._training, *shared.warnings])
        if not self._options.types and (others := [*shared.only_in_model, *shared.only_in_target]):
            yield f"Left out {', '.join(others)}, which only one of the tagger and the source has."
        yield from doubts.thin_evidence(*self._source_evidence, whole.num_predicted)
        if thin := [name for name, group in groups.items() if group.num_predicted < doubts.FEW_TARGET_ENTITIES]:
            yield f"The evidence is thin for {', '.join(thin)}, with under {doubts.FEW_TARGET_ENTITIES} entities found."
        yield from doubts.other_language(self._evidence.target.sentences)

    def estimate(self) -> Estimate:
        evidence, by_group, start = self._evidence, {}, 0
        for name, part in evidence.target.parts.items():
            by_group[name] = self._group(part, evidence.on_target[start : (start := start + len(part.corpus))])
        members = list(by_group.values())
        pooled = _Group(
            list(evidence.target.parts.values()),
            [spans for group in members for spans in group.found],
            [spans for group in members for spans in group.misses],
            {name: np.sum([group.counts[name] for group in members], axis=0) for name in members[0].counts},
        )
        whole, sentences = self._estimate(pooled), evidence.target.sentences
        groups = {name: self._estimate(group) for name, group in by_group.items()} if self._options.by else {}
        notes = [
            f"{own.name or 'The corpus'}: {note}" for own in (evidence.source, evidence.target) for note in own.notes
        ]
        if any(sentence.spans for sentence in sentences) and evidence.kind == "model":
            notes.append("The target's own labels were not read. If they are true, `jaxshift evaluate` measures F1.")
        return Estimate(
            **vars(whole),
            model=evidence.name,
            source=evidence.source.name or "source",
            target=evidence.target.name or "target",
            level=LEVEL,
            source_f1=self._source_f1,
            num_source=len(evidence.source_sample),
            threshold=float(self._threshold.confidence[0]),
            min_f1=self._options.min_f1,
            by=self._options.by,
            groups=groups,
            next_command=self._next_command(whole.decision),
            quotes={
                "doubtful": _suspects(sentences, (filter(self._is_doubtful, spans) for spans in pooled.found)),
                "missed": _suspects(sentences, pooled.misses),
            },
            warnings=tuple(self._warnings(whole, groups)),
            notes=tuple(notes),
        )
