"""A predictor's entities with their confidences, whether it runs here or another tool stored its output."""

import dataclasses
import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from jaxshift.corpus.sentence import Sentence, Span
from jaxshift.corpus.type_names import chosen_types, unify_type_names
from jaxshift.errors import InputError
from jaxshift.models.predictor import Predictor
from jaxshift.progress import progress_bar

# A word outside all entities is a near miss if the probability of its `O` is below this.
_NEAR_MISS_BELOW = 0.99


class ScoredPrediction(NamedTuple):
    """A predictor's output for one sentence.

    Attributes:
        spans: The entities, each with its confidence as `score` if the predictor has any.
        near_misses: Runs of untagged words that were nearly an entity. They have no type, and their score is the
            highest probability among their words of not being `O`.
        has_probabilities: Whether both were derived from tag probabilities, rather than being a tool's own scores.
    """

    spans: tuple[Span, ...]
    near_misses: tuple[Span, ...] = ()
    has_probabilities: bool = False


def _near_misses(spans: Sequence[Span], probabilities: Sequence[float]) -> Iterator[Span]:
    tagged_words = {index for span in spans for index in range(span.start, span.end)}
    is_near = [
        index not in tagged_words and probability < _NEAR_MISS_BELOW for index, probability in enumerate(probabilities)
    ]
    for near, run in itertools.groupby(range(len(is_near)), is_near.__getitem__):
        if near:
            indices = list(run)
            yield Span(indices[0], indices[-1] + 1, "", 1 - min(probabilities[index] for index in indices))


def _from_probabilities(spans: Sequence[Span], probabilities: Sequence[float]) -> ScoredPrediction:
    # An entity is correct only if each of its words is, and so is the word on either side.
    scored = (
        dataclasses.replace(span, score=math.prod(probabilities[max(span.start - 1, 0) : span.end + 1]))
        for span in spans
    )
    return ScoredPrediction(tuple(scored), tuple(_near_misses(spans, probabilities)), has_probabilities=True)


def predict_with_scores(predictor: Predictor, sentences: Sequence[Sentence]) -> list[ScoredPrediction]:
    """Runs a predictor. Its confidences come from its tag probabilities, or else are its own scores."""
    predictions = []
    with progress_bar(f"Tagging with {predictor.name}", len(sentences)) as advance:
        for _, (spans, probabilities) in predictor.predictions(sentences):
            if probabilities is None:
                predictions.append(ScoredPrediction(tuple(spans)))
            else:
                predictions.append(_from_probabilities(spans, probabilities))
            advance(1)
    return predictions


def stored_predictions(sentences: Sequence[Sentence], name: str) -> list[ScoredPrediction]:
    """Takes the sentences' own spans as another tool's predictions."""
    for sentence in sentences:
        if sentence.spans is None:
            place = f"{sentence.file}:{sentence.line}" if sentence.line else name or "The predictions"
            raise InputError(
                f"{place}: a sentence has no list of entities. Give the tool's output, with an empty list where it "
                "found none; or pass --model."
            )
    return [ScoredPrediction(sentence.spans or ()) for sentence in sentences]


def count_unscored(predictions: Iterable[ScoredPrediction]) -> int:
    return sum(span.score is None for prediction in predictions for span in prediction.spans)


def types_in(predictions: Sequence[ScoredPrediction], wanted: Sequence[str] | None) -> list[str]:
    """Returns the types of a tool that does not declare them: those that it found, and any that the user wants."""
    found = [span.label for prediction in predictions for span in prediction.spans]
    return list(dict.fromkeys([*found, *(wanted or ())]))


def scored_types(
    known: Sequence[str], types: Sequence[str] | None, label_map: Mapping[str, str] | None, owner: str
) -> dict[str, str]:
    """Maps each of a predictor's types that `--types` selects to its unified name."""
    unified = unify_type_names(known, label_map)
    wanted = chosen_types(unified, types, lacking=f"{owner} lacks")
    return {old: new for old, new in unified.items() if new and new in wanted}


def with_types(predictions: Sequence[ScoredPrediction], names: Mapping[str, str | None]) -> list[ScoredPrediction]:
    """Renames the predictions' types, and drops the entities whose type has no new name."""

    def kept(spans: Sequence[Span]) -> tuple[Span, ...]:
        renamed = (dataclasses.replace(span, label=names.get(span.label) or "") for span in spans)
        return tuple(dict.fromkeys(span for span in renamed if span.label))

    return [prediction._replace(spans=kept(prediction.spans)) for prediction in predictions]
