"""Agreement with a reference tagger, as evidence of F1 that needs no scores.

The tagger is scored against the reference's entities as if those were true. Two taggers share some errors, so on the
source that agreement exceeds the true F1, and the same excess is subtracted on the target. What is left is still too
high where it is low, and is `corrected`.
"""

import dataclasses
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from jaxtyping import Float

from jaxshift.advice.predictions import predict_with_scores, types_in, with_types
from jaxshift.corpus.sentence import Sentence, Span
from jaxshift.corpus.type_names import onto_types, with_implied
from jaxshift.errors import InputError
from jaxshift.models.predictor import Predictor
from jaxshift.scoring.metrics import entity_counts, f1_of

Spans = Sequence[Sequence[Span]]
# The estimate's one fitted constant. experiments/estimates.py also judges it with each family of targets left out.
EXPONENT = 1.25


class Reference(NamedTuple):
    """A robust tagger.

    Attributes:
        trained_on: The words of those sentences of the source that it is known to have learnt from.
    """

    predictor: Predictor
    trained_on: Collection[tuple[str, ...]] = ()


@dataclasses.dataclass(frozen=True)
class ReferenceOutput:
    """A reference's entities of the scored types, under their unified names.

    Attributes:
        on_source: By the sentence's index, for those that it has not learnt from.
    """

    name: str
    on_source: dict[int, Sequence[Span]]
    on_target: Spans


def run_reference(
    reference: Reference, source: Sequence[Sentence], target: Sequence[Sentence], types: Collection[str]
) -> ReferenceOutput:
    predictor, wanted = reference.predictor, sorted(types)
    unseen = [index for index, sentence in enumerate(source) if sentence.tokens not in reference.trained_on]
    predictions = predict_with_scores(predictor, [*(source[index] for index in unseen), *target])
    known = predictor.types or types_in(predictions, None)
    names = onto_types(known, wanted, with_implied(None, known, wanted))
    lacking = [name for name in wanted if name not in names.values()]
    if lacking:
        raise InputError(
            f"{predictor.name}: lacks {', '.join(lacking)}, and so cannot be the reference for that. "
            "Give another --reference, or narrow --types."
        )
    spans = [prediction.spans for prediction in with_types(predictions, names)]
    return ReferenceOutput(predictor.name, dict(zip(unseen, spans, strict=False)), spans[len(unseen) :])


def corrected(agreement: Any, source_f1: Any, exponent: float = EXPONENT) -> Any:
    """Lowers an agreement by more, the further it is below the source's F1: on strange text, more errors are shared."""
    return agreement * np.minimum(agreement / np.maximum(source_f1, np.finfo(float).eps), 1) ** (exponent - 1)


@dataclasses.dataclass(frozen=True)
class Agreement:
    """For each bootstrap draw, the agreement on the source, and its `excess` over the true F1 there."""

    on_source: Float[np.ndarray, " draws"]
    excess: Float[np.ndarray, " draws"]

    @classmethod
    def of(
        cls,
        found: Spans,
        reference: ReferenceOutput,
        true_counts: Float[np.ndarray, "sentences 3"],
        weights: Float[np.ndarray, "draws sentences"],
    ) -> Self:
        rows = list(reference.on_source)
        counts = entity_counts((spans, found[row]) for row, spans in reference.on_source.items())
        agreement = f1_of(weights[:, rows] @ counts)
        return cls(agreement, agreement - f1_of(weights[:, rows] @ true_counts[rows]))

    def counts(
        self, found: Spans, reference: Spans, weights: Float[np.ndarray, "draws sentences"], name: str
    ) -> Float[np.ndarray, "draws 3"]:
        """Returns the expected correct, predicted and gold entities of one type."""
        agreed, predicted, gold = (weights @ entity_counts(zip(reference, found, strict=True), name)).T
        mean = (predicted + gold) / 2
        return np.stack([(agreed - self.excess * mean).clip(0, mean), predicted, gold], axis=1)
