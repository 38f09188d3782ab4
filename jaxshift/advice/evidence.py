"""The input of an estimate: predictions on a labelled source and on the target."""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from typing import Self

from jaxshift.advice.options import SampleOptions
from jaxshift.advice.predictions import (
    ScoredPrediction,
    count_unscored,
    predict_with_scores,
    stored_predictions,
    types_in,
)
from jaxshift.advice.reference import Reference, ReferenceOutput, run_reference
from jaxshift.corpus import sampling
from jaxshift.corpus.corpus import Corpus
from jaxshift.corpus.sampling import Sample
from jaxshift.corpus.sentence import Sentence
from jaxshift.errors import InputError
from jaxshift.models.predictor import Predictor
from jaxshift.scoring.common_tokens import on_common_tokens
from jaxshift.scoring.options import ScoreOptions
from jaxshift.scoring.shared_types import SharedTypes

# A small --max_sentences should not starve the threshold.
_MIN_SOURCE_SENTENCES = 1000


@dataclasses.dataclass(frozen=True)
class Evidence:
    """A predictor's output on a labelled source and on a sample of the target.

    Attributes:
        name: The name of the predictor, or of the files that hold its output.
        types: The entity types that count.
        source: The labelled text as it was given, of which `source_sample` was tagged.
        on_source: The predictions for `source_sample`.
        on_target: The predictions for the sentences of `target`, group after group.
        predictor: None if its output was read from files.
        reference: What a robust tagger finds in the same sentences, if one was asked.
        warnings: About any of those.
    """

    name: str
    types: SharedTypes
    source: Corpus
    source_sample: Sequence[Sentence]
    on_source: Sequence[ScoredPrediction]
    target: Sample
    on_target: Sequence[ScoredPrediction]
    predictor: Predictor | None = None
    reference: ReferenceOutput | None = None
    warnings: tuple[str, ...] = ()

    @property
    def has_scores(self) -> bool:
        return not count_unscored([*self.on_source, *self.on_target])

    @property
    def no_scores_warning(self) -> str:
        """For a command that estimates F1 on the side, and so from scores alone."""
        return f"{self.name} gives no scores, so its F1 is left out. `jaxshift estimate` needs none."

    def with_reference(self, reference: Reference) -> Self:
        output = run_reference(reference, self.source_sample, self.target.sentences, self.types.scored)
        return dataclasses.replace(self, reference=output)

    def target_groups(self) -> Iterator[tuple[str, sampling.Part, list[ScoredPrediction]]]:
        """Yields the name, the sample and the predictions of each group of the target."""
        remaining = iter(self.on_target)
        for name, part in self.target.parts.items():
            yield name, part, list(itertools.islice(remaining, len(part.corpus)))


def _shared_types(source: Corpus, known: Sequence[str], name: str, options: SampleOptions) -> SharedTypes:
    """Returns the types that count: by default those that both the tagger and the source have."""
    given = ScoreOptions(types=options.types, label_map=options.label_map)
    shared = SharedTypes.of(source, known, given, model=name)
    lacking = [label for label in shared.only_in_model if label in shared.scored]
    if options.types and lacking:
        raise InputError(f"--types names {lacking[0]}, which {source.name or 'the source'} lacks. Leave it out.")
    in_both = shared.scored - {*shared.only_in_model, *shared.only_in_target}
    if not in_both:
        owner = source.name or "The source"
        raise InputError(f"{owner}: has no entity of {name}'s types. Give labelled text that has.")
    return SharedTypes.of(source, known, dataclasses.replace(given, types=sorted(in_both)), model=name)


def _labelled(source: Corpus) -> list[int]:
    return [index for index, sentence in enumerate(source) if sentence.spans is not None and sentence.tokens]


def from_predictor(predictor: Predictor, source: Corpus, target: Sample, options: SampleOptions) -> Evidence:
    """Runs a predictor on a sample of the source's labelled sentences, and on the target."""
    # Declared types are checked before the tagging, so that a mistyped one does not wait for it.
    types = _shared_types(source, predictor.types, predictor.name, options) if predictor.types else None
    size = max(options.max_sentences, _MIN_SOURCE_SENTENCES)
    sample = sampling.sample(source.select(_labelled(source)), size, seed=options.seed).sentences
    on_source, on_target = predict_with_scores(predictor, sample), predict_with_scores(predictor, target.sentences)
    types = types or _shared_types(source, types_in([*on_source, *on_target], options.types), predictor.name, options)
    warnings = tuple(predictor._warnings())
    return Evidence(predictor.name, types, source, sample, on_source, target, on_target, predictor, warnings=warnings)


def from_predictions(source_predictions: Corpus, source: Corpus, target: Sample, options: SampleOptions) -> Evidence:
    """Reads another tool's stored output: `source_predictions` for the source, and the target's own spans."""
    source, source_predictions = on_common_tokens(source, source_predictions)
    name, labelled = target.name or "the predictions", _labelled(source)
    on_source = stored_predictions(source_predictions.select(labelled).sentences, source_predictions.name)
    on_target = stored_predictions(target.sentences, target.name)
    types = _shared_types(source, types_in([*on_source, *on_target], options.types), name, options)
    return Evidence(name, types, source, source.select(labelled).sentences, on_source, target, on_target)
