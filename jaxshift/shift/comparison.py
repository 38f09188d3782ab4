"""The results of `compare` and `matrix`. All text from the corpora is under `quotes`; the rest is figures."""

import dataclasses
from typing import Any, Self

from jaxshift.corpus.summary import CorpusSummary
from jaxshift.results import RedactableResult, Result, json_fields
from jaxshift.shift.options import CompareOptions


@dataclasses.dataclass(frozen=True)
class ReferenceDistance:
    """The distance between a known pair of public corpora."""

    pair: str
    distance: float


@dataclasses.dataclass(frozen=True, kw_only=True)
class ShiftTest:
    """The result of one test: of words, labels or embeddings.

    Attributes:
        statistic: Pearson's χ² for words and labels; the unbiased MMD² for embeddings.
        pvalue: By resampling, and not corrected for the other tests.
        shifted: Whether `pvalue` is at most alpha; None if the data cannot tell, and `doubt` then says why.
        distance: The Jensen–Shannon divergence or MMD², corrected for sample size and clustering.
        interval: The range of `distance` at confidence `level`.
        paper_statistic: Li & Groth's statistic, of the text as it is written and repeated; None where it is undefined.
        smallest_pvalue: The least that `pvalue` could have been with this data and this many resamples.
        num_source: The source sentences that the test used, which most repeats are not; `num_target` likewise.
        ruler: Reference distances between known pairs of corpora.
        placement: Where `distance` falls among those, such as "further apart than news and Wikipedia".
    """

    statistic: float
    pvalue: float
    shifted: bool | None
    doubt: str | None
    distance: float
    interval: tuple[float, float]
    level: float
    paper_statistic: float | None
    smallest_pvalue: float
    num_source: int
    num_target: int
    ruler: tuple[ReferenceDistance, ...]
    placement: str | None

    def to_dict(self) -> dict[str, Any]:
        return json_fields(self)


@dataclasses.dataclass(frozen=True)
class Rate:
    """A word's or type's frequency on each side, and its term in the uncorrected Jensen–Shannon divergence."""

    name: str
    source: float
    target: float
    contribution: float


@dataclasses.dataclass(frozen=True, kw_only=True)
class Style:
    """A corpus's sentence length and casing. Casing shares count only words and sentences that have cased letters."""

    words_per_sentence: float
    capitalised_words: float
    upper_case_words: float
    lower_case_sentences: float
    subwords_per_word: float | None
    entities_per_sentence: float | None


@dataclasses.dataclass(frozen=True, kw_only=True)
class Repeats:
    """How much of a corpus is repeated.

    Attributes:
        copies: The share of its sentences that have the words of an earlier one.
        near_copies: The share that are copies, or differ from an earlier one only in numbers, addresses or names.
        largest_group: The most sentences that are near-copies of each other.
        flood: The share in a few templates that the other side all but lacks, if they are enough to count as shift.
        num_counted: How many sentences the tests count.
    """

    copies: float
    near_copies: float
    largest_group: int
    flood: float
    num_counted: int


@dataclasses.dataclass(frozen=True)
class Variant:
    """A typographic variant, such as "curly quotes", and the share of each side's sentences that have it."""

    name: str
    source: float
    target: float


@dataclasses.dataclass(frozen=True, kw_only=True)
class Drivers:
    """What drives the difference between two corpora, in figures alone.

    Attributes:
        unseen_words: The share of the target's running words that the source never has.
        unseen_names: The share of the target's entities whose words are never an entity in the source.
        shared_sentences: How many target sentences also occur in the source.
        types: Each unified type's share of the entities, the largest contribution first.
        word_curve: The source's and the target's rate of their commonest shared words, in the source's order.
        sentence_map: Some embedded sentences of each side, on the two principal axes.
        repeats: How much of the "source" and of the "target" is repeated.
        typography: The variants that one side uses far more. Of the tests' figures, only `paper_statistic` sees them.
    """

    source: Style
    target: Style
    unseen_words: float
    unseen_names: float | None
    shared_sentences: int
    types: tuple[Rate, ...]
    word_curve: tuple[tuple[float, float], ...]
    sentence_map: dict[str, tuple[tuple[float, float], ...]]
    repeats: dict[str, Repeats] = dataclasses.field(default_factory=dict)
    typography: tuple[Variant, ...] = ()

    @property
    def types_only_in_source(self) -> list[str]:
        return [rate.name for rate in self.types if not rate.target]

    @property
    def types_only_in_target(self) -> list[str]:
        return [rate.name for rate in self.types if not rate.source]

    def to_dict(self) -> dict[str, Any]:
        only = {"types_only_in_source": self.types_only_in_source, "types_only_in_target": self.types_only_in_target}
        return json_fields(self) | only


@dataclasses.dataclass(frozen=True, kw_only=True)
class Quotes:
    """The words and sentences behind the figures. `word_curve` and `sentence_map` label the points in `Drivers`."""

    source_words: tuple[Rate, ...]
    target_words: tuple[Rate, ...]
    unseen_names: tuple[str, ...]
    shared_sentences: tuple[str, ...]
    most_source_like: tuple[str, ...]
    least_source_like: tuple[str, ...]
    word_curve: tuple[str, ...]
    sentence_map: dict[str, tuple[str, ...]]
    most_repeated: dict[str, tuple[str, ...]] = dataclasses.field(default_factory=dict)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Comparison(RedactableResult):
    """How a target corpus differs from a source.

    Attributes:
        shifted: The overall answer, corrected for several tests and honouring `min_distance`; None for "cannot tell".
        verdict: That answer in a sentence or two.
        resampling: What was resampled: "documents", "blocks", "sentences" or "rotation"; None if no test ran.
        tests: The tests that ran, by name; `skipped` says why each other did not.
        label_map: The entity types that were renamed; `O` stands for dropped.
        encoder: The sentence encoder's `name` and `revision`, if one ran.
        quotes: None once redacted.
    """

    source: str
    target: str
    shifted: bool | None
    verdict: str
    resampling: str | None
    tests: dict[str, ShiftTest]
    skipped: dict[str, str]
    label_map: dict[str, str]
    encoder: dict[str, str] | None
    warnings: tuple[str, ...]
    options: CompareOptions = dataclasses.field(repr=False)
    corpora: dict[str, CorpusSummary] = dataclasses.field(repr=False)
    drivers: Drivers = dataclasses.field(repr=False)
    quotes: Quotes | None = dataclasses.field(repr=False)

    def _table(self) -> dict[str, ShiftTest]:
        return self.tests


@dataclasses.dataclass(frozen=True)
class ShiftMatrix(Result):
    """A comparison for each pair of several corpora; the one named first is the source."""

    corpora: tuple[str, ...]
    pairs: tuple[Comparison, ...] = dataclasses.field(repr=False)

    def _table(self) -> dict[tuple[str, str, str], ShiftTest]:
        return {(pair.source, pair.target, name): test for pair in self.pairs for name, test in pair.tests.items()}

    def between(self, first: str, second: str) -> Comparison:
        """Returns the comparison of two corpora, named in either order."""
        return {frozenset((pair.source, pair.target)): pair for pair in self.pairs}[frozenset((first, second))]

    def redacted(self) -> Self:
        """Returns the result without any word or sentence of the corpora."""
        return dataclasses.replace(self, pairs=tuple(pair.redacted() for pair in self.pairs))
