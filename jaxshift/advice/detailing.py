"""Adds a tagger's view, and the parts of the target, to a comparison."""

import dataclasses
from collections.abc import Mapping

from jaxshift.advice.comparison import DetailedComparison, GroupShift, PredictedTypes
from jaxshift.advice.estimate.evidence import Evidence
from jaxshift.advice.estimate.job import Estimator
from jaxshift.advice.guesses import in_types, tagged
from jaxshift.advice.options import SampleOptions
from jaxshift.corpus.corpus import Corpus
from jaxshift.corpus.sentence import Sentence
from jaxshift.shift.options import CompareOptions
from jaxshift.shift.pair import Pair
from jaxshift.shift.results import Comparison
from jaxshift.shift.side import Side


def _predicted_types(evidence: Evidence, options: CompareOptions) -> PredictedTypes | None:
    names = {old: new for old, new in evidence.types.names.items() if new}
    parts = evidence.target.parts.values()
    # Small groups are sampled more densely, which would tilt the mix of types.
    rate = min(len(part.corpus) / part.population for part in parts)
    whole = tagged(Corpus(evidence.target.sentences), in_types(evidence.on_target, names))
    target, start = list[Sentence](), 0
    for part in parts:
        own = whole[start : (start := start + len(part.corpus))]
        target += own.sample(round(rate * part.population), seed=options.seed)
    source = tagged(Corpus(evidence.source_sample), in_types(evidence.on_source, names))
    first, second = (Side(own, encoder=None, max_sentences=2, seed=options.seed) for own in (source, Corpus(target)))
    only_labels = dataclasses.replace(options, tests=("labels",), label_map=None, min_distance=0.0, resampling="auto")
    found = Pair(first, second, only_labels).compare()
    return PredictedTypes(found.tests["labels"], found.drivers.types) if found.tests else None


def detailed(
    whole: Comparison, parts: Mapping[str, Comparison], evidence: Evidence | None, options: SampleOptions
) -> DetailedComparison:
    estimate = Estimator(evidence, options).estimate() if evidence else None
    return DetailedComparison(
        **vars(dataclasses.replace(whole, warnings=(*whole.warnings, *(estimate.warnings if estimate else ())))),
        estimate=estimate,
        predicted_types=_predicted_types(evidence, whole.options) if evidence else None,
        by=options.by,
        groups={
            name: GroupShift(part.corpora["target"].num_sentences, part.shifted, part.tests)
            for name, part in parts.items()
        },
    )
