"""What `audit` returns once its sentences are labelled."""

import dataclasses
from typing import Any, Self

from jaxshift.results import RedactableResult, with_total
from jaxshift.scoring.breakdowns import PartialScores
from jaxshift.scoring.examples import ErrorGroup, Excerpt

BETTER, WORSE, UNDECIDED = "better", "worse", "cannot tell yet"


@dataclasses.dataclass(frozen=True, kw_only=True)
class WeightedScores:
    """Scores for the whole target; `interval` is F1's. `num_gold` counts the entities in the labelled sentences."""

    precision: float
    recall: float
    f1: float
    interval: tuple[float, float]
    num_gold: int


@dataclasses.dataclass(frozen=True, kw_only=True)
class ModelScores(WeightedScores):
    """One tagger's scores. The breakdowns are as in `Evaluation`, and weighted like the rest.

    Attributes:
        errors: Each kind's estimated share of its errors.
        decision: With `min_f1`: "good enough", "not good enough" or "cannot tell yet".
        confusion: Plain counts, in the labelled sentences.
        examples: The errors in their sentences; None when redacted, as `suspect_labels` is.
    """

    model: str
    by_type: dict[str, WeightedScores]
    errors: dict[str, float]
    decision: str | None
    by_length: dict[str, WeightedScores] = dataclasses.field(default_factory=dict, repr=False)
    by_name: dict[str, WeightedScores] | None = dataclasses.field(default=None, repr=False)
    groups: dict[str, WeightedScores] = dataclasses.field(default_factory=dict, repr=False)
    partial: dict[str, PartialScores] = dataclasses.field(default_factory=dict, repr=False)
    confusion: dict[str, dict[str, int]] = dataclasses.field(default_factory=dict, repr=False)
    num_suspect_labels: int = 0
    suspect_labels: tuple[Excerpt, ...] | None = dataclasses.field(default=None, repr=False)
    examples: tuple[ErrorGroup, ...] | None = dataclasses.field(default=None, repr=False)


@dataclasses.dataclass(frozen=True, kw_only=True)
class ModelComparison:
    """A model's F1 minus the baseline's, with the verdict "better", "worse" or "cannot tell yet".

    Attributes:
        worse_types: The types whose F1 fell, whatever the verdict. On few entities, that may be chance.
    """

    model: str
    baseline: str
    difference: float
    interval: tuple[float, float]
    level: float
    verdict: str
    worse_types: tuple[str, ...] = ()


@dataclasses.dataclass(frozen=True, kw_only=True)
class Audit(ModelScores, RedactableResult):
    """The scores of a labelled plan. Those at the top are the first model's.

    Attributes:
        models: Every model's scores.
        comparisons: Each later model against the first. Their levels correct for their number.
        num_labelled: Of the `num_planned` sentences.
        by: The column that `groups` goes by, if any.
    """

    id: str
    target: str
    level: float
    min_f1: float | None
    models: tuple[ModelScores, ...] = dataclasses.field(repr=False)
    comparisons: tuple[ModelComparison, ...]
    num_labelled: int
    num_planned: int
    population: int
    warnings: tuple[str, ...]
    notes: tuple[str, ...]
    by: str | None = None

    def redacted(self) -> Self:
        """Returns the result without any word or sentence of the corpora."""
        models = tuple(dataclasses.replace(own, examples=None, suspect_labels=None) for own in self.models)
        return dataclasses.replace(self, examples=None, suspect_labels=None, models=models)

    def _table(self) -> dict[Any, Any]:
        tables = {own.model: with_total(own, WeightedScores) for own in self.models}
        by_model = {(model, name): row for model, rows in tables.items() for name, row in rows.items()}
        return by_model if self.comparisons else tables[self.model]
