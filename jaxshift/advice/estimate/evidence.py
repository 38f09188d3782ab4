"""Gathers what a tagger makes of a labelled source and of a target, by running it or from its stored predictions."""

import dataclasses
from collections.abc import Sequence

from jaxshift.advice.guesses import Guess, guesses_of, stored_guesses, types_in
from jaxshift.advice.options import SampleOptions
from jaxshift.advice.respelling import aligned_with
from jaxshift.corpus import sampling
from jaxshift.corpus.corpus import Corpus
from jaxshift.corpus.sampling import Sample
from jaxshift.corpus.sentence import Sentence
from jaxshift.errors import InputError
from jaxshift.models.tagger import Tagger
from jaxshift.models.training_record import TrainingRecord
from jaxshift.scoring.options import ScoreOptions
from jaxshift.scoring.shared_types import SharedTypes

# A small --max_sentences should not starve the threshold.
_FEWEST_SOURCE = 1000


@dataclasses.dataclass(frozen=True, kw_only=True)
class Evidence:
    """A tagger's guesses on both sides.

    Attributes:
        kind: "model" if it ran here, or else "predictions".
        name: The tagger's, or its predictions'.
        types: Those that count.
        record: How jaxshift trained it, if it did.
        source: Labelled text as it was given, of which `source_sample` was tagged.
        on_target: For the sample's sentences, group after group.
    """

    kind: str
    name: str
    types: SharedTypes
    record: TrainingRecord | None
    source: Corpus
    source_sample: Sequence[Sentence]
    on_source: Sequence[Guess]
    target: Sample
    on_target: Sequence[Guess]


def _shared_types(source: Corpus, known: Sequence[str], name: str, options: SampleOptions) -> SharedTypes:
    """Returns the types that count: by default those that both the tagger and the source have."""
    given = ScoreOptions(types=options.types, label_map=options.label_map)
    shared = SharedTypes.of(source, known, given, model=name)
    if options.types and (lacking := [own for own in shared.only_in_model if own in shared.scored]):
        raise InputError(f"--types names {lacking[0]}, which {source.name or 'the source'} lacks. Leave it out.")
    if not (both := shared.scored - {*shared.only_in_model, *shared.only_in_target}):
        raise InputError(
            f"{source.name or 'The source'}: has no entity of {name}'s types. Give labelled text that has."
        )
    return SharedTypes.of(source, known, dataclasses.replace(given, types=sorted(both)), model=name)


def _labelled(source: Corpus) -> list[int]:
    return [index for index, sentence in enumerate(source) if sentence.spans is not None and sentence.tokens]


def from_tagger(tagger: Tagger, source: Corpus, target: Sample, options: SampleOptions) -> Evidence:
    size = max(options.max_sentences, _FEWEST_SOURCE)
    types = _shared_types(source, tagger.types, tagger.name, options)
    sample = sampling.sample(source.select(_labelled(source)), size, seed=options.seed).sentences
    return Evidence(
        kind="model",
        name=tagger.name,
        types=types,
        record=tagger.training,
        source=source,
        source_sample=sample,
        on_source=guesses_of(tagger, sample),
        target=target,
        on_target=guesses_of(tagger, target.sentences),
    )


def from_predictions(source_predictions: Corpus, source: Corpus, target: Sample, options: SampleOptions) -> Evidence:
    source_predictions = aligned_with(source, source_predictions)
    name, labelled = target.name or "the predictions", _labelled(source)
    on_source = stored_guesses(source_predictions.select(labelled).sentences, source_predictions.name)
    on_target = stored_guesses(target.sentences, target.name)
    known = types_in([*on_source, *on_target], options.types)
    return Evidence(
        kind="predictions",
        name=name,
        types=_shared_types(source, known, name, options),
        record=None,
        source=source,
        source_sample=source.select(labelled).sentences,
        on_source=on_source,
        target=target,
        on_target=on_target,
    )
