"""P-values small enough for a long run of batches, at little cost where they are not small.

Each of a horizon's tests gets an equal share of alpha, which holds however they depend on each other through the
reference. Resampling goes on only while an alarm is still possible (Besag & Clifford, 1991).
"""

import itertools
from typing import NamedTuple

from jaxshift.advice.options import MOST_EXTREME, MonitorOptions
from jaxshift.shift.options import TESTS
from jaxshift.shift.pair import Pair
from jaxshift.shift.verdict import is_significant

_LATER_RESAMPLES = 1999


class Evidence(NamedTuple):
    """A test's p-value, and whether it shows a shift; None if the batch is too small for it ever to."""

    pvalue: float
    is_significant: bool | None


def _evidence(pair: Pair, test: str, options: MonitorOptions, num_tests: int) -> Evidence:
    level, num_extreme, num_drawn = options.level_for(num_tests), 0, 0
    for turn in itertools.count():
        size = _LATER_RESAMPLES if turn else options.num_resamples
        _, pvalue, _ = pair.significance(test, num_resamples=size, seed=(options.seed + turn) % 2**32)
        num_extreme, num_drawn = num_extreme + round(pvalue * (size + 1)) - 1, num_drawn + size
        if num_extreme >= MOST_EXTREME or num_drawn >= options.resamples_for(num_tests):
            break
    pvalue = (1 + num_extreme) / (1 + num_drawn)
    if num_extreme < MOST_EXTREME and is_significant(pvalue, level):
        # So far out in the tail, one or two long documents can fool the p-value, but not the distance's interval.
        return Evidence(pvalue, pair.test(test).interval[0] > 0)
    return Evidence(pvalue, None if pair.num_deals * level < MOST_EXTREME else False)


def weigh(pair: Pair, options: MonitorOptions) -> dict[str, Evidence]:
    """Returns the evidence of each test that can run."""
    tests = [test for test in TESTS if test not in pair.skipped]
    return {test: _evidence(pair, test, options, len(tests)) for test in tests}
