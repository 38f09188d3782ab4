"""Times steps of our loop: the first few of a whole run, planned as `train` plans it."""

from typing import Any

import numpy as np

from jaxshift import Corpus
from jaxshift.models.hub import ModelFiles
from jaxshift.models.pretrained import Pretrained
from jaxshift.training.loop import Loop
from jaxshift.training.options import TrainOptions
from jaxshift.training.saver import Saver
from jaxshift.training.trainer import Trainer


class Run:
    def __init__(self, task: dict[str, Any]) -> None:
        source = Corpus.from_tags(task["tokens"], task["tags"])
        options = TrainOptions(batch_size=task["batch_size"], max_length=200)
        tagger = Pretrained(ModelFiles(task["model"])).for_training(
            dict.fromkeys(source.entities or ()), dtype="auto", seed=0
        )
        stage, _ = Trainer(options, dev=None, workdir=None).tagger_stage("tagger", tagger, source, options, None)
        self._loop = Loop(stage, options, Saver(), first_step=0, key=np.zeros(2, np.uint32))
        self._feed, self._num_steps = stage.feed, task["num_steps"]

    def timed_steps(self) -> dict[str, float]:
        """Returns the next steps' real subwords, padded ones and seconds, without compilation."""
        position = self._loop.position
        step, num_tokens, seconds = position.step, position.num_tokens, position.seconds
        self._loop.train_until(step + self._num_steps, lambda amount, status="": None)
        epoch = [self._feed.batch(step) for step in range(self._feed.epochs.steps_per_epoch)]
        return {
            "num_tokens": position.num_tokens - num_tokens,
            "num_slots": sum(batch.arrays["ids"].size for batch in epoch[step : position.step]),
            "seconds": position.seconds - seconds,
            "epoch_real_share": sum(b.num_tokens for b in epoch) / sum(b.arrays["ids"].size for b in epoch),
        }
