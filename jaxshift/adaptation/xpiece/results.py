"""What `retokenize` returns."""

import dataclasses
import json
from typing import Any, Self

from jaxshift.corpus.corpus import Corpus


@dataclasses.dataclass(frozen=True)
class Change:
    """A unit that often leaves its default cut.

    Attributes:
        unit: A word, or a part of one between punctuation.
        type: Its entity type.
        count: Its occurrences.
        changed: The share of them expected to change.
        default: The tokenizer's cut.
        likeliest: The likeliest other.
    """

    unit: str
    type: str
    count: int
    changed: float
    default: tuple[str, ...]
    likeliest: tuple[str, ...]


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False)
class Retokenization:
    """A source re-cut by X-Piece, and what that did to its distance from the target.

    Attributes:
        corpus: The source with `subwords`; it is not in `to_dict`.
        source: The source's name.
        target: The target's, if there was one.
        output: Where the corpus was written, if it was.
        table: Where the table was written or read.
        types: The types whose words were re-cut.
        changed: The expected share of their units that leave the default cut.
        kl_before: KL(target ‖ source) of (subword, type) pairs within entities, by the distant labels.
        kl_after: The same after X-Piece, as a mean over draws.
        kl_random: The same after random cuts at the same rate.
        kl: By labels ("distant", "gold"), then cuts ("default", "xpiece", "random"), then kind of divergence.
        converged: Whether the solver met its threshold.
        solver: The problem's size, and the solver's iterations and error.
        distant: Where the distant labels came from, and their counts.
        quotes: The units that change most; None when redacted.
        warnings: What to beware of.
        notes: What was assumed or left out in reading the corpora.
    """

    corpus: Corpus
    source: str
    target: str | None
    output: str | None = None
    table: str | None = None
    types: tuple[str, ...]
    changed: float
    kl_before: float | None
    kl_after: float | None
    kl_random: float | None
    kl: dict[str, dict[str, dict[str, float]]]
    converged: bool
    solver: dict[str, Any]
    distant: dict[str, Any] | None
    quotes: tuple[Change, ...] | None
    warnings: tuple[str, ...]
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        kl = (
            ""
            if self.kl_before is None
            else f", KL {self.kl_before:.3f} to {self.kl_after:.3f} (random {self.kl_random:.3f})"
        )
        return f"<Retokenization of {self.source!r}: {self.changed:.1%} of entity units changed{kl}>"

    def redacted(self) -> Self:
        """Returns the result without quoted words in `to_dict`."""
        return dataclasses.replace(self, quotes=None)

    def to_dict(self) -> dict[str, Any]:
        figures = {name: value for name, value in vars(self).items() if name != "corpus"}
        return json.loads(json.dumps(figures, default=dataclasses.asdict))
