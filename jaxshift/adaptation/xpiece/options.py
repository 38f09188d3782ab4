"""X-Piece's settings."""

import dataclasses
from typing import ClassVar

from jaxshift import option_checks
from jaxshift.errors import InputError, suggest

OBJECTIVES = ("conditional", "joint", "softmax")


@dataclasses.dataclass(frozen=True, kw_only=True)
class SolverOptions:
    """How the table is solved.

    Attributes:
        objective: The transport cost, "conditional" or "joint"; or "softmax", which scores whole cuts with no solver.
        epsilon: The weight of the plan's entropy.
        threshold: The error in the column sums (L1, of a total mass of 1) at which to stop; 0 runs every iteration.
        max_iterations: The most Sinkhorn iterations.
    """

    name: ClassVar[str] = "xpiece"
    objective: str = "conditional"
    epsilon: float = 1.0
    threshold: float = 1e-5
    max_iterations: int = 5000

    def __post_init__(self) -> None:
        if self.objective not in OBJECTIVES:
            raise InputError(
                f"{self.objective!r} is not an objective of X-Piece. {suggest(str(self.objective), OBJECTIVES)}"
            )
        option_checks.real(self, "epsilon", may_be_zero=False)
        option_checks.real(self, "threshold")
        option_checks.whole(self, "max_iterations", 1, 10**7)
