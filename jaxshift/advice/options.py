"""The options of `estimate`, `audit` and `monitor`, validated before any work starts."""

import datetime
import math
from collections.abc import Mapping, Sequence

from jaxshift import option
from jaxshift.errors import InputError
from jaxshift.scoring.options import ScoreOptions
from jaxshift.shift.options import CompareOptions

# An alarm allows fewer than this many resamples to be as extreme as the batch.
MAX_EXTREME = 5
_MAX_RESAMPLES = 10**6


class SampleOptions(option.Options):
    """Which sentences of the target are tagged, which types count, and what F1 is wanted."""

    types: Sequence[str] | None = option.names(
        "The entity types that count; by default those that both the tagger and the source have."
    )
    label_map: Mapping[str, str] | None = option.label_map()
    max_sentences: int = option.integer(2000, "How many of the target's sentences to sample and tag.", low=2)
    min_f1: float | None = option.share(None, "The F1 that is good enough, from 0 to 1.")
    by: str | None = option.text(
        None, "A column of the target, such as a channel or month, to break results down by. At most 100 values."
    )
    seed: int = option.seed()


class AuditOptions(SampleOptions):
    """How the sentences of an audit are chosen, and how their scores are broken down."""

    budget: int = option.integer(100, "How many sentences to label.", low=2)
    width: float | None = option.number(
        None, "In place of `budget`: how wide F1's interval may be, such as 0.1 for ± 0.05.", positive=True, below=1
    )
    types: Sequence[str] | None = option.names("The entity types that count; by default those that all taggers have.")
    max_sentences: int = option.like(SampleOptions, "max_sentences", default=5000)
    by: str | None = option.text(None, "For scoring: a column of the target to break the scores down by.")
    max_examples: int = option.like(ScoreOptions, "max_examples")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.width and self.budget != AuditOptions.budget:
            raise InputError("--width sets the budget. Leave out either it or --budget.")
        if self.budget > self.max_sentences:
            raise InputError(f"--budget is more than --max_sentences. Raise that to at least {self.budget}.")


def _as_date(value: object, flag: str) -> str:
    try:
        return datetime.date.fromisoformat(str(value)).isoformat()
    except ValueError:
        raise InputError(f"{flag} is {value!r}. Give a date as YYYY-MM-DD.") from None


class MonitorOptions(CompareOptions):
    """How each batch is tested. `num_resamples` is not an option here: the others fix it."""

    horizon: int = option.integer(100, "The number of batches over which `alpha` holds.")
    alpha: float = option.like(CompareOptions, "alpha", help="The accepted chance of any false alarm in that many.")
    max_sentences: int = option.like(CompareOptions, "max_sentences", default=1000)
    date: str | None = option.text(None, "The batch's date, as YYYY-MM-DD, if it is not today.", check=_as_date)
    num_resamples: int = 199

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.resampling == "rotation":
            raise InputError("--resampling=rotation cannot give p-values as small as an alarm needs. Use auto.")
        if self.resamples_for(len(self.tests)) > _MAX_RESAMPLES:
            raise InputError(
                f"--horizon={self.horizon} at --alpha={self.alpha:g} would take over {_MAX_RESAMPLES:,} resamples. "
                "Shorten the one, raise the other, or run fewer --tests."
            )

    @property
    def min_splits(self) -> int:
        # Far more than the resamples: with few blocks, a split that isolates the reference's oddest looks like a shift.
        return self.resamples_for(len(self.tests)) ** 3

    def level_for(self, num_tests: int) -> float:
        """Returns the p-value that one test of one batch must reach."""
        return self.alpha / self.horizon / max(num_tests, 1)

    def resamples_for(self, num_tests: int) -> int:
        """Returns the number of resamples that so small a p-value takes."""
        return math.ceil(MAX_EXTREME / self.level_for(num_tests))
