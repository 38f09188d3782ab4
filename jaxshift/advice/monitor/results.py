"""What `monitor` returns, and keeps of each batch. None of it quotes the text."""

import dataclasses
from collections.abc import Mapping
from typing import Any, Self

from jaxshift.shift.results import Displayed, plain_fields


@dataclasses.dataclass(frozen=True, kw_only=True)
class Reading:
    """One test of one batch.

    It alarms if `pvalue` reaches the batch's threshold, `interval` leaves out 0, and `distance` reaches `min_distance`.
    """

    distance: float
    interval: tuple[float, float]
    level: float
    pvalue: float
    min_distance: float
    alarm: bool | None


@dataclasses.dataclass(frozen=True, kw_only=True)
class Batch:
    """One batch's entry in the history.

    Attributes:
        number: Its place, from 1.
        time: When it was tested, in UTC.
        sha256: A digest of its sentences, in whatever order.
        alarm: Whether any test raised one; None if the batch was too small for any to.
        threshold: The p-value that a test had to reach.
    """

    number: int
    name: str
    time: str
    sha256: str
    num_sentences: int
    alarm: bool | None
    threshold: float
    tests: dict[str, Reading]

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        tests = {name: Reading(**own | {"interval": tuple(own["interval"])}) for name, own in stored["tests"].items()}
        return dataclasses.replace(cls(**{own.name: stored[own.name] for own in dataclasses.fields(cls)}), tests=tests)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Monitoring(Displayed):
    """A batch's answer, and all the batches so far.

    Attributes:
        alarm: This batch's.
        repeated: Whether it had been seen before, and so was not counted again.
        history: Every batch, this one included.
        next_command: After an alarm, the one that shows what differs.
    """

    alarm: bool | None
    repeated: bool
    source: str
    target: str
    state: str
    alpha: float
    horizon: int
    batch: Batch
    history: tuple[Batch, ...] = dataclasses.field(repr=False)
    next_command: str | None
    warnings: tuple[str, ...]
    notes: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        return plain_fields(self)
