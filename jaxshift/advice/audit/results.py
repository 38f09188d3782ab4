"""What `audit` returns: first where the tasks are, and then the scores."""

import dataclasses
from typing import Any

from jaxshift.shift.results import Displayed, plain_fields

BETTER, WORSE, UNDECIDED = "better", "worse", "cannot tell yet"


@dataclasses.dataclass(frozen=True, kw_only=True)
class AuditPlan(Displayed):
    """Sentences that wait for their labels.

    Attributes:
        id: Marks the plan's tasks.
        plan: Its file.
        files: The tasks for "label_studio" and "doccano", and the former's labelling "interface".
        num_tasks: The distinct sentences drawn.
        num_tagged: Those that they were drawn from.
        population: The target's sentences; an estimate if its rows were sampled.
        num_disputed: With several models, the tasks on which they differ.
    """

    id: str
    plan: str
    files: dict[str, str]
    target: str
    models: tuple[str, ...]
    types: tuple[str, ...]
    num_tasks: int
    num_tagged: int
    population: int
    num_disputed: int | None
    next_command: str
    warnings: tuple[str, ...]
    notes: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        return plain_fields(self)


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
    """One tagger's scores.

    Attributes:
        errors: Each kind's estimated share of its errors.
        decision: With `min_f1`: "good enough", "not good enough" or "cannot tell yet".
    """

    model: str
    by_type: dict[str, WeightedScores]
    errors: dict[str, float]
    decision: str | None


@dataclasses.dataclass(frozen=True, kw_only=True)
class Contest:
    """A model's F1 less the baseline's, and whether it is "better", "worse", or we "cannot tell yet"."""

    model: str
    baseline: str
    difference: float
    interval: tuple[float, float]
    level: float
    verdict: str


@dataclasses.dataclass(frozen=True, kw_only=True)
class Audit(ModelScores, Displayed):
    """The scores of a labelled plan. Those at the top are the first model's.

    Attributes:
        models: Every model's scores.
        comparisons: Each later model against the first. Their levels correct for their number.
        num_labelled: Of the `num_planned` sentences.
    """

    id: str
    target: str
    level: float
    min_f1: float | None
    models: tuple[ModelScores, ...] = dataclasses.field(repr=False)
    comparisons: tuple[Contest, ...]
    num_labelled: int
    num_planned: int
    population: int
    warnings: tuple[str, ...]
    notes: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        return plain_fields(self)
