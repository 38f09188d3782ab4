"""Which sentences to label: those whose errors are hardest to foresee, though every one keeps a chance."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float, Int

from jaxshift.advice.guesses import Guess

# A rough variance of a sentence's errors. It only steers the draw: a poor guess costs precision, and adds no bias.
_PER_SPAN, _PER_DOUBT, _PER_WORD = 0.08, 0.3, 0.004
_PER_DISPUTE = 25.0
_UNIFORM_SHARE = 0.1
_DRAWS_PER_STRATUM = 10
WORDS, DOUBT, NEAR_MISSES, DISPUTES, FIRST_MODEL = range(5)


def _doubt(guess: Guess) -> float:
    # Taggers are far too sure of themselves on new text, and the root makes up for some of that.
    return sum((1 - (span.score or 0)) ** 0.5 for span in guess.spans)


def features(num_words: int, guesses: Sequence[Guess]) -> list[float]:
    """Returns what is known of a sentence without labels, given each model's guess. The last are their entities."""
    found = [set(guess.spans) for guess in guesses]
    return [
        num_words,
        sum(map(_doubt, guesses)) / len(guesses),
        sum((miss.score or 0) ** 0.5 for guess in guesses for miss in guess.near_misses) / len(guesses),
        len(set.union(*found) - set.intersection(*found)),
        *map(len, found),
    ]


def variances(known: Float[np.ndarray, "sentences features"]) -> Float[np.ndarray, " sentences"]:
    return (
        _PER_WORD * known[:, WORDS]
        + _PER_DOUBT * (known[:, DOUBT] + known[:, NEAR_MISSES])
        + _PER_DISPUTE * known[:, DISPUTES]
        + _PER_SPAN * known[:, FIRST_MODEL:].mean(1)
    )


def inclusion_probabilities(known: Float[np.ndarray, "sentences features"], budget: int) -> Float[np.ndarray, " n"]:
    """Returns chances that sum to the budget, in proportion to each sentence's spread as far as 1 allows (Neyman)."""
    spreads = np.sqrt(variances(known))
    sizes = (1 - _UNIFORM_SHARE) * spreads / spreads.mean() + _UNIFORM_SHARE
    chances = np.zeros(len(sizes)) if budget < len(sizes) else np.ones(len(sizes))
    while (rest := chances < 1).any():
        chances[rest] = sizes[rest] * (budget - np.sum(~rest)) / sizes[rest].sum()
        if chances.max() <= 1:
            break
        chances = chances.clip(max=1)
    return chances


def draw(random: np.random.Generator, chances: Float[np.ndarray, " sentences"]) -> Int[np.ndarray, " budget"]:
    """Takes evenly spaced sentences along their chances: stratum by stratum, in random order within each.

    They come back shuffled, so that the first few are a fair sample too.
    """
    order = np.lexsort((random.random(len(chances)), chances))
    strata = np.cumsum(chances[order]) // _DRAWS_PER_STRATUM
    order = order[np.lexsort((random.random(len(chances)), strata))]
    marks = random.random() + np.arange(round(chances.sum()))
    places = np.searchsorted(np.cumsum(chances[order]), marks, side="right").clip(max=len(order) - 1)
    return random.permutation(order[np.unique(places)])
