"""Training with our loop, on a file of `tokens` and `ner_tags`."""

import numpy as np

import jaxshift
from experiments.benchmarks.worker import Run, Turn
from jaxshift.cli import allocator
from jaxshift.models.hub import ModelFiles
from jaxshift.models.pretrained import Pretrained
from jaxshift.training.loop import Loop
from jaxshift.training.options import TrainOptions
from jaxshift.training.saver import Saver
from jaxshift.training.trainer import Trainer


def steps(model: str, source: str, batch_size: int, num_steps: int) -> Run:
    """Times the next steps of a run that is set up and planned as `jaxshift train` does it, without compilation."""
    allocator.keep_freed_memory()
    corpus = jaxshift.read(source)
    # Three epochs, unless the turns need more.
    epochs = max(3, 20 * num_steps * batch_size / len(corpus))
    options = TrainOptions(batch_size=batch_size, max_length=200, epochs=epochs)
    tagger = Pretrained(ModelFiles(model)).tagger(dtype="auto", max_length=None)
    stage, _ = Trainer(options, dev=None, workdir=None).tagger_stage("tagger", tagger, corpus, options, None)
    loop = Loop(stage, options, Saver(), first_step=0, key=np.zeros(2, np.uint32))

    def run() -> Turn:
        position = loop.position
        first, num_tokens, seconds = position.step, position.num_tokens, position.seconds
        loop.train_until(first + num_steps, lambda amount, status="": None)
        num_slots = sum(stage.feed.batch(step).arrays["ids"].size for step in range(first, position.step))
        amount = position.num_tokens - num_tokens
        return Turn(amount / num_slots, amount, position.seconds - seconds)

    return run


def last_loss(model: str, source: str, num_steps: int) -> Run:
    """Takes a few steps on the whole file, without dropout."""
    corpus = jaxshift.read(source)

    def run() -> Turn:
        record = jaxshift.train(corpus, model=model, batch_size=len(corpus), epochs=num_steps, dropout=0).training
        assert record
        return Turn(record.final_loss)

    return run
