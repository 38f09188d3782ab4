"""F1 over all the sentences, from those that were drawn.

Each counts by the inverse of its chance. What is known of all sentences without labels then serves as control
variates (a generalised regression estimator), and variances come from leaving out one sentence at a time.
"""

import dataclasses
import functools

import numpy as np
import scipy.special
from jaxtyping import Float

from jaxshift.advice.audit import design
from jaxshift.scoring.bootstrap import f1_of

LEVEL = 0.95
_SENTENCES_PER_FEATURE = 10
# However alike the errors in a sample, an interval is never narrower than this many times its entities would give.
_MOST_GAIN = 3


def f1(totals: Float[np.ndarray, "*shape 3"]) -> Float[np.ndarray, "*shape"]:
    """Returns F1 from weighted counts, which can stray a little outside what is possible."""
    return f1_of(totals).clip(0, 1)


def _summed(terms: np.ndarray) -> np.ndarray:
    """Returns the sum over the first axis, and then that without each term."""
    return terms.sum(0) - np.concatenate([np.zeros_like(terms[:1]), terms])


@dataclasses.dataclass(frozen=True)
class Weighting:
    """The labelled sentences' design.

    Attributes:
        chances: Each one's of being drawn and labelled.
        known: Their features.
        known_totals: The same, summed over all the sentences that they were drawn from.
        is_whole: Whether those are the whole target, so that labelling more of them leaves less to guess.
    """

    chances: Float[np.ndarray, " sentences"]
    known: Float[np.ndarray, "sentences features"]
    known_totals: Float[np.ndarray, " features"]
    is_whole: bool

    @property
    def _unseen(self) -> Float[np.ndarray, " sentences"]:
        """The share of what each sentence stands for that is not itself."""
        return 1 - self.chances * self.is_whole

    @functools.cached_property
    def _scaled(self) -> Float[np.ndarray, "sentences features 1"]:
        return (self.known / (self.chances * design.variances(self.known))[:, None])[:, :, None]

    @functools.cached_property
    def _corrections(self) -> Float[np.ndarray, "1+sentences features"]:
        """What the sample misses of the known totals, over the features' products. It serves every count."""
        inverses = np.linalg.pinv(_summed(self._scaled * self.known[:, None]), rcond=1e-9, hermitian=True)
        return np.einsum("rf,rfg->rg", self.known_totals - _summed(self.known / self.chances[:, None]), inverses)

    def totals(self, counts: Float[np.ndarray, "sentences columns"]) -> Float[np.ndarray, "1+sentences columns"]:
        """Returns the estimated sums over all sentences: from the whole sample, and then without each of its own."""
        sums = _summed(counts / self.chances[:, None])
        if len(counts) < _SENTENCES_PER_FEATURE * np.count_nonzero(self.known_totals):
            return sums
        return sums + np.einsum("rf,rfc->rc", self._corrections, _summed(self._scaled * counts[:, None]))

    def variance(self, estimates: Float[np.ndarray, " 1+sentences"]) -> float:
        if not self._unseen.any():
            return 0.0
        changes = estimates[1:] - np.average(estimates[1:], weights=self._unseen)
        return float(self._unseen @ changes**2)

    def interval(self, estimates: Float[np.ndarray, " 1+sentences"], num_entities: float) -> tuple[float, float]:
        """Returns Korn & Graubard's (1998) interval: Clopper–Pearson's for as many trials as give this variance."""
        value, variance, unseen = float(estimates[0]), self.variance(estimates), self._unseen.mean()
        if not unseen:
            return value, value
        if not num_entities:
            return 0.0, 1.0
        size = num_entities / unseen
        if variance > 1e-12 and 0 < value < 1:
            size = min(value * (1 - value) / variance, _MOST_GAIN * size)
        tail = (1 - LEVEL) / 2
        size *= (scipy.special.ndtri(tail) / scipy.special.stdtrit(max(len(self.chances) - 1, 1), tail)) ** 2
        hits, misses = size * value, size * (1 - value)
        low = scipy.special.betaincinv(hits, misses + 1, tail) if hits else 0.0
        return float(low), float(scipy.special.betaincinv(hits + 1, misses, 1 - tail) if misses else 1.0)

    def margin(self, differences: Float[np.ndarray, " 1+sentences"], disputed: np.ndarray, level: float) -> float:
        """Returns half a t interval for a difference in F1, which only the sentences in dispute can show."""
        is_all_seen = self.is_whole and self.known[:, design.DISPUTES].sum() == self.known_totals[design.DISPUTES]
        # The difference cannot be more than the share of the entities that is in dispute.
        most = min(1.0, 2 * self.known_totals[design.DISPUTES] / max(self.known_totals[design.FIRST_MODEL :].min(), 1))
        if (num_disputed := int(disputed.sum())) < 2 and not is_all_seen:
            return float(most + abs(differences[0]))
        freedom = len(disputed) - 1 if is_all_seen else num_disputed - 1
        return float(scipy.special.stdtrit(max(freedom, 1), (1 + level) / 2) * self.variance(differences) ** 0.5)
