"""An audit's sampling design, and the stored plan that records a draw.

Sentences whose errors are hardest to foresee are the likeliest to be drawn, but every sentence can be.
"""

import bisect
import dataclasses
import functools
import hashlib
import json
import math
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from jaxtyping import Float, Int

from jaxshift.advice.predictions import ScoredPrediction
from jaxshift.corpus.sentence import Sentence, Span
from jaxshift.errors import InputError
from jaxshift.files import PathLike, to_path

# A rough variance of a sentence's errors. It only steers the draw: a poor one costs precision, but adds no bias.
_PER_SPAN, _PER_UNCERTAINTY, _PER_WORD = 0.08, 0.3, 0.004
_PER_DISPUTE = 25.0
_UNIFORM_SHARE = 0.1
# Stands in where a tagger gives no scores.
_USUAL_SCORE = 0.75
_DRAWS_PER_STRATUM = 10
# What an entity adds to the variance of F1, at most, and the fewest sentences for which that approximation holds.
_PER_ENTITY, _Z, _LEAST_BUDGET = 0.25, 1.96, 20
# The columns of a sentence's features. From the last on, each model has one: its number of entities.
WORDS, UNCERTAINTY, NEAR_MISSES, DISPUTES, FIRST_MODEL = range(5)
_VERSION = 1
KIND = "jaxshift audit plan"


def _uncertainty(prediction: ScoredPrediction) -> float:
    # Taggers are far too sure of themselves on new text, and the root makes up for some of that.
    return sum((1 - (_USUAL_SCORE if span.score is None else span.score)) ** 0.5 for span in prediction.spans)


def _features(num_words: int, predictions: Sequence[ScoredPrediction]) -> list[float]:
    """Returns what is known of a sentence without labels, given each model's prediction for it."""
    found = [set(prediction.spans) for prediction in predictions]
    uncertainty = sum(map(_uncertainty, predictions))
    near_misses = sum((miss.score or 0) ** 0.5 for prediction in predictions for miss in prediction.near_misses)
    num_disputed = len(set.union(*found) - set.intersection(*found))  # Entities that only some models find.
    return [num_words, uncertainty / len(found), near_misses / len(found), num_disputed, *map(len, found)]


def error_variances(features: Float[np.ndarray, "sentences features"]) -> Float[np.ndarray, " sentences"]:
    return (
        _PER_WORD * features[:, WORDS]
        + _PER_UNCERTAINTY * (features[:, UNCERTAINTY] + features[:, NEAR_MISSES])
        + _PER_DISPUTE * features[:, DISPUTES]
        + _PER_SPAN * features[:, FIRST_MODEL:].mean(1)
    )


def inclusion_probabilities(features: Float[np.ndarray, "sentences features"], budget: int) -> Float[np.ndarray, " n"]:
    """Returns probabilities that sum to the budget: by each sentence's standard deviation, capped at 1 (Neyman)."""
    deviations = np.sqrt(error_variances(features))
    sizes = (1 - _UNIFORM_SHARE) * deviations / deviations.mean() + _UNIFORM_SHARE
    probabilities = np.zeros(len(sizes)) if budget < len(sizes) else np.ones(len(sizes))
    while (probabilities < 1).any():
        rest = probabilities < 1
        probabilities[rest] = sizes[rest] * (budget - np.sum(~rest)) / sizes[rest].sum()
        if probabilities.max() <= 1:
            break
        probabilities = probabilities.clip(max=1)
    return probabilities


def draw(random: np.random.Generator, probabilities: Float[np.ndarray, " sentences"]) -> Int[np.ndarray, " budget"]:
    """Draws a systematic sample with these inclusion probabilities, stratified by them.

    The indices come back shuffled, so that the first few are a fair sample too.
    """
    order = np.lexsort((random.random(len(probabilities)), probabilities))
    # The total is the budget, often a boundary of strata, and rounding must not choose its side.
    strata = (np.cumsum(probabilities[order]) + 1e-9) // _DRAWS_PER_STRATUM
    order = order[np.lexsort((random.random(len(probabilities)), strata))]
    points = random.random() + np.arange(round(probabilities.sum()))
    places = np.searchsorted(np.cumsum(probabilities[order]), points, side="right").clip(max=len(order) - 1)
    return random.permutation(order[np.unique(places)])


@dataclasses.dataclass(frozen=True)
class Item:
    """A sentence that was drawn, with its inclusion probability, its features, and each model's entities.

    Attributes:
        text: Its characters. Plans of release 0.1 lack these, and the next.
        meta: The other columns of its row.
    """

    tokens: tuple[str, ...]
    inclusion: float
    features: list[float]
    predictions: list[tuple[Span, ...]]
    text: str | None = None
    meta: Mapping[str, Any] | None = None

    @property
    def sentence(self) -> Sentence:
        return Sentence(self.tokens, text=self.text, meta=self.meta)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Plan:
    """Everything that scoring an audit needs besides the labels. It is stored as plan.json.

    Attributes:
        target: The corpus's name.
        models: The taggers' names; the others are compared with the first.
        types: The entity types that count.
        label_map: The user's, which holds for the labels too.
        population: The number of sentences in the target.
        num_tagged: The number that were tagged, and that the items were drawn from.
        feature_totals: The features of all tagged sentences, summed.
        items: In the order in which they are to be labelled.
    """

    target: str
    models: list[str]
    types: list[str]
    label_map: dict[str, str]
    population: int
    num_tagged: int
    feature_totals: list[float]
    items: list[Item]

    @functools.cached_property
    def id(self) -> str:
        """A digest of the types and sentences to label, so that the same command again gives the same plan."""
        return hashlib.sha256(json.dumps([self.types, [item.tokens for item in self.items]]).encode()).hexdigest()[:12]

    def to_file(self) -> bytes:
        items = [
            vars(item) | {"predictions": [[(s.start, s.end, s.label) for s in own] for own in item.predictions]}
            for item in self.items
        ]
        fields = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        return json.dumps({"kind": KIND, "version": _VERSION, "id": self.id, **fields, "items": items}).encode()

    @property
    def num_planned_models(self) -> int:
        """How many of the models had a say in the draw. Any others were added for scoring."""
        return len(self.feature_totals) - FIRST_MODEL

    @classmethod
    def read(cls, path: PathLike) -> Self:
        fix = "Give the plan that `jaxshift audit --output` wrote."
        try:
            stored: Any = json.loads(to_path(path).read_bytes())
        except OSError as error:
            raise InputError(f"{path}: cannot be read ({error.strerror or error}). {fix}") from error
        except ValueError:
            stored = None
        if not isinstance(stored, dict) or stored.get("kind") != KIND:
            raise InputError(f"{path}: is not an audit's plan, or is cut short. {fix}")
        if stored.get("version") != _VERSION:
            raise InputError(f"{path}: has version {stored.get('version')}; this release reads 1. Upgrade jaxshift.")
        try:
            fields = {field.name: stored[field.name] for field in dataclasses.fields(cls)}
            plan = dataclasses.replace(cls(**fields), items=list(map(_item, stored["items"])))
            if plan.id != stored["id"]:
                raise ValueError("its sentences have changed")
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path}: is damaged ({error}). The command that made it makes the same again.") from error
        return plan


def _item(stored: Mapping[str, Any]) -> Item:
    predictions = [tuple(Span(*span) for span in own) for own in stored["predictions"]]
    drawn = tuple(stored["tokens"]), float(stored["inclusion"]), list(stored["features"])
    return Item(*drawn, predictions, stored.get("text"), stored.get("meta"))


class Pool:
    """The sampling frame: the tagged sentences to draw from, with their `features`."""

    def __init__(self, sentences: Sequence[Sentence], predictions: Sequence[Sequence[ScoredPrediction]]) -> None:
        """`predictions` is indexed by model, then by sentence."""
        self._rows = list(zip(sentences, zip(*predictions, strict=True), strict=True))
        self.features = np.array([_features(len(sentence.tokens), own) for sentence, own in self._rows], float)

    def budget_for(self, width: float) -> int:
        """Returns about the fewest sentences that give each model's F1 an interval of that width, at 95%."""
        undisputed = self.features * (np.arange(self.features.shape[1]) != DISPUTES)
        shares = error_variances(undisputed) / error_variances(undisputed).sum()
        num_entities = max(self.features[:, FIRST_MODEL:].sum(0).min(), 1)

        def is_enough(budget: int) -> bool:
            unsampled = shares @ (1 / inclusion_probabilities(self.features, budget) - 1)
            return 2 * _Z * math.sqrt(_PER_ENTITY * unsampled / num_entities) <= width

        return max(bisect.bisect_left(range(1, len(shares) + 1), True, key=is_enough) + 1, _LEAST_BUDGET)

    def draw(self, budget: int, random: np.random.Generator) -> dict[int, Item]:
        """Returns the drawn items in labelling order, keyed by their sentence's index in the pool."""
        probabilities = inclusion_probabilities(self.features, budget)
        items = {}
        for index in draw(random, probabilities).tolist():
            sentence, predictions = self._rows[index]
            spans = [prediction.spans for prediction in predictions]
            # A list has a value for each word, and may well be its true tag.
            meta = {key: own for key, own in (sentence.meta or {}).items() if isinstance(own, str | int | float)}
            drawn = sentence.tokens, float(probabilities[index]), self.features[index].tolist()
            items[index] = Item(*drawn, spans, sentence.text, meta or None)
        return items
