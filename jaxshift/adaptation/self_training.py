"""Trains on with the target sentences that the tagger is sure of, mixed with source ones."""

import dataclasses

from jaxshift import option_checks
from jaxshift.adaptation.method import Method
from jaxshift.adaptation.task import Task
from jaxshift.corpus.corpus import Corpus
from jaxshift.errors import plural
from jaxshift.models.tagger import Tagger


@dataclasses.dataclass(frozen=True, kw_only=True)
class SelfTraining(Method):
    """Adds a stage for each round.

    Attributes:
        min_score: The least confidence of every word in a sentence that is kept.
        source_ratio: How many source sentences join for each one kept.
        num_rounds: How often to tag and train again.
        epochs: Of each round.
        learning_rate: By default the run's.
    """

    min_score: float = 0.9
    source_ratio: float = 1.0
    num_rounds: int = 1
    epochs: float | None = 1.0
    learning_rate: float | None = None

    def __post_init__(self) -> None:
        option_checks.share(self, "min_score")
        option_checks.real(self, "source_ratio")
        option_checks.whole(self, "num_rounds", 1, 100)
        option_checks.stage_length(self)

    def _confident(self, tagged: Corpus, lowest: list[float], seed: int) -> Corpus:
        """Sentences without entities are the easiest to be sure of, so they may not outnumber the others."""
        sure = [sentence for sentence, score in zip(tagged, lowest, strict=True) if score >= self.min_score]
        with_entities = [sentence for sentence in sure if sentence.spans]
        without = Corpus([sentence for sentence in sure if not sentence.spans]).sample(len(with_entities), seed=seed)
        return Corpus([*with_entities, *without])

    def after(self, tagger: Tagger, task: Task) -> Tagger:
        num_kept = []
        for number in range(1, self.num_rounds + 1):
            stage, seed = f"{self.name}_{number}", task.options.seed + number
            tagged, lowest = task.tag_target(stage, tagger)
            confident = self._confident(tagged, lowest, seed)
            num_kept.append(len(confident))
            if not confident:
                scores = [score for sentence, score in zip(tagged, lowest, strict=True) if sentence.spans]
                task.warn(
                    f"Self-training stopped before round {number}: of {plural(len(scores), 'target sentence')} with "
                    f"entities, none reaches self_training.min_score={self.min_score:g} in every word"
                    + (f" (the best has {max(scores):.2f})." if scores else ".")
                )
                break
            mixture = Corpus([*confident, *task.source.sample(round(self.source_ratio * len(confident)), seed=seed)])
            tagger = task.fit(stage, tagger, mixture, epochs=self.epochs, learning_rate=self.learning_rate)
        task.report(self.name, {"num_target_sentences": len(task.target), "num_kept": num_kept})
        return tagger
