"""Templates made from a corpus's sentences, for the experiments on repeats."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from jaxshift import Sentence

NUM_COPIES = 20
_NUM_TEMPLATES, _MIN_WORDS = 30, 8


def templates(sentences: Sequence[Sentence]) -> list[list[Sentence]]:
    """Returns groups of near-copies, each a sentence with different numbers added. Few, so that few are embedded."""
    rng = np.random.default_rng(0)
    long_enough = [sentence for sentence in sentences if sum(map(str.islower, sentence.tokens)) >= _MIN_WORDS]
    chosen = [long_enough[index] for index in rng.choice(len(long_enough), _NUM_TEMPLATES, replace=False)]
    return [
        [
            dataclasses.replace(sentence, tokens=(*sentence.tokens, "ref", number), text=None, offsets=None)
            for number in map(str, rng.integers(10**5, size=NUM_COPIES))
        ]
        for sentence in chosen
    ]
