"""An audit's plan: the sentences that were drawn, their chances, and what each model made of them."""

import dataclasses
import functools
import hashlib
import json
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from jaxshift.advice.audit import design
from jaxshift.advice.guesses import Guess
from jaxshift.corpus.sentence import Sentence, Span
from jaxshift.errors import InputError
from jaxshift.files import PathLike, to_path

_VERSION = 1
_KIND = "jaxshift audit plan"


@dataclasses.dataclass(frozen=True)
class Item:
    """A sentence that was drawn, with its chance of that, its features, and each model's entities."""

    tokens: tuple[str, ...]
    inclusion: float
    features: list[float]
    predictions: list[tuple[Span, ...]]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Plan:
    """All that scoring needs besides the labels.

    Attributes:
        target: The corpus's name.
        models: The taggers' names; the others are compared with the first.
        types: The entity types that count.
        label_map: The user's, which holds for the labels too.
        population: The target's sentences.
        num_tagged: Those that the items were drawn from.
        feature_totals: The items' features, summed over those.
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
        """Depends on what is to be labelled alone, so that the same command again gives the same plan."""
        return hashlib.sha256(json.dumps([self.types, [item.tokens for item in self.items]]).encode()).hexdigest()[:12]

    def to_file(self) -> bytes:
        items = [
            vars(item) | {"predictions": [[(s.start, s.end, s.label) for s in own] for own in item.predictions]}
            for item in self.items
        ]
        fields = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        return json.dumps({"kind": _KIND, "version": _VERSION, "id": self.id, **fields, "items": items}).encode()

    @classmethod
    def read(cls, path: PathLike) -> Self:
        fix = "Give the plan that `jaxshift audit --output` wrote."
        try:
            stored: Any = json.loads(to_path(path).read_bytes())
        except OSError as error:
            raise InputError(f"{path}: cannot be read ({error.strerror or error}). {fix}") from error
        except ValueError:
            stored = None
        if not isinstance(stored, dict) or stored.get("kind") != _KIND:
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
    return Item(tuple(stored["tokens"]), float(stored["inclusion"]), list(stored["features"]), predictions)


class Pool:
    """Tagged sentences to draw from.

    Attributes:
        known: Their features.
    """

    def __init__(self, sentences: Sequence[Sentence], guesses: Sequence[Sequence[Guess]]) -> None:
        """`guesses` has each model's, for each sentence."""
        self._sentences, self._guesses = sentences, list(zip(*guesses, strict=True))
        rows = [design.features(len(s.tokens), own) for s, own in zip(sentences, self._guesses, strict=True)]
        self.known = np.array(rows, float)

    def draw(self, budget: int, random: np.random.Generator) -> dict[int, Item]:
        """Returns the items by their index here."""
        chances = design.inclusion_probabilities(self.known, budget)
        return {
            index: Item(
                self._sentences[index].tokens,
                float(chances[index]),
                self.known[index].tolist(),
                [guess.spans for guess in self._guesses[index]],
            )
            for index in design.draw(random, chances).tolist()
        }
