"""Extends a comparison with `--model` (an estimate, and the shift in predicted types) and `--by` (groups)."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Self

from jaxshift.advice.estimate_result import Estimate
from jaxshift.advice.estimation import Estimator
from jaxshift.advice.evidence import Evidence
from jaxshift.advice.options import SampleOptions
from jaxshift.advice.predictions import ScoredPrediction, with_types
from jaxshift.corpus.corpus import Corpus
from jaxshift.corpus.sentence import Sentence
from jaxshift.shift.comparison import Comparison, Rate, ShiftTest
from jaxshift.shift.features import CorpusFeatures
from jaxshift.shift.options import CompareOptions
from jaxshift.shift.pair import Pair


@dataclasses.dataclass(frozen=True)
class PredictedTypes:
    """The label test between a tagger's predictions on the two sides, in which the tagger's own biases cancel."""

    test: ShiftTest
    types: tuple[Rate, ...]


@dataclasses.dataclass(frozen=True)
class GroupShift:
    """One group of the target, compared with the source."""

    num_sentences: int
    shifted: bool | None
    tests: dict[str, ShiftTest]


@dataclasses.dataclass(frozen=True, kw_only=True)
class DetailedComparison(Comparison):
    """What `compare` returns with `model` or `by`. Neither changes the verdict.

    Attributes:
        estimate: The tagger's likely F1 on the target; None if it gives no scores.
        predicted_types: None without a tagger, or if it finds nothing in the target.
        groups: For each value of the column `by`.
    """

    estimate: Estimate | None
    predicted_types: PredictedTypes | None
    by: str | None
    groups: dict[str, GroupShift]

    def redacted(self) -> Self:
        return dataclasses.replace(self, quotes=None, estimate=self.estimate and self.estimate.redacted())


def _predicted_types(evidence: Evidence, options: CompareOptions) -> PredictedTypes | None:
    def tagged(sentences: Sequence[Sentence], predictions: Sequence[ScoredPrediction]) -> Corpus:
        pairs = zip(sentences, with_types(predictions, evidence.types.names), strict=True)
        return Corpus([dataclasses.replace(sentence, spans=prediction.spans) for sentence, prediction in pairs])

    # Small groups are sampled more densely, which would tilt the mix of types, so all are thinned to the lowest rate.
    rate = min(len(part.corpus) / part.population for part in evidence.target.parts.values())
    target: list[Sentence] = []
    for _, part, predictions in evidence.target_groups():
        target += tagged(part.corpus.sentences, predictions).sample(round(rate * part.population), seed=options.seed)
    sides = tagged(evidence.source_sample, evidence.on_source), Corpus(target)
    first, second = (CorpusFeatures(side, encoder=None, max_sentences=2, seed=options.seed) for side in sides)
    only_labels = dataclasses.replace(options, tests=("labels",), label_map=None, min_distance=0.0, resampling="auto")
    result = Pair(first, second, only_labels).compare()
    return PredictedTypes(result.tests["labels"], result.drivers.types) if result.tests else None


def detailed(
    whole: Comparison, parts: Mapping[str, Comparison], evidence: Evidence | None, options: SampleOptions
) -> DetailedComparison:
    """Adds to the comparison of the `whole` target those of its `parts`, and an estimate if there is `evidence`."""
    estimate = Estimator(evidence, options).estimate() if evidence and evidence.has_scores else None
    warnings = estimate.warnings if estimate else ()
    if evidence and not estimate:
        warnings = (evidence.no_scores_warning,)
    return DetailedComparison(
        **vars(dataclasses.replace(whole, warnings=(*whole.warnings, *warnings))),
        estimate=estimate,
        predicted_types=_predicted_types(evidence, whole.options) if evidence else None,
        by=options.by,
        groups={
            name: GroupShift(part.corpora["target"].num_sentences, part.shifted, part.tests)
            for name, part in parts.items()
        },
    )
