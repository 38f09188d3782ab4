"""The plainest uses of distant labels: train on them after the source, or along with it.

Both take every word that the labels miss for `O`.
"""

import dataclasses

from jaxshift import option_checks
from jaxshift.adaptation.method import Method
from jaxshift.adaptation.task import Task
from jaxshift.corpus.corpus import Corpus
from jaxshift.models.tagger import Tagger


def _has_labels(method: Method, task: Task) -> bool:
    if not task.distant.entities:
        task.warn(f"{method.name} was left out: with no distant labels, it would teach the tagger to find nothing.")
    task.report(method.name, {"num_sentences": len(task.distant) if task.distant.entities else 0})
    return bool(task.distant.entities)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Further(Method):
    """Trains on with a fresh optimizer; `epochs` and `learning_rate` are by default the run's."""

    needs_distant_labels = True
    epochs: float | None = None
    learning_rate: float | None = None

    def __post_init__(self) -> None:
        option_checks.stage_length(self)

    def after(self, tagger: Tagger, task: Task) -> Tagger:
        if not _has_labels(self, task):
            return tagger
        return task.fit(self.name, tagger, task.distant, epochs=self.epochs, learning_rate=self.learning_rate)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Together(Method):
    """Trains on the shuffled union, unweighted."""

    needs_distant_labels = True

    def change_data(self, task: Task) -> Corpus:
        if not _has_labels(self, task):
            return task.source
        return dataclasses.replace(task.source, sentences=[*task.source, *task.distant])
