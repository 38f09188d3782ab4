"""From p-values and distances to "shifted", "not shifted" or "cannot tell"."""

from collections.abc import Mapping, Sequence

from jaxshift.errors import plural
from jaxshift.shift.options import CompareOptions
from jaxshift.shift.results import ShiftTest

# With fewer sentences or entities a side than the first, nothing is claimed; than the second, no absence of shift is.
FEWEST_FOR_SHIFT, FEWEST_FOR_NO_SHIFT = 10, 30
# About the distance from news to social media. An interval that cannot rule this out is no evidence of likeness.
LARGE_DISTANCE = {"words": 0.35, "labels": 0.27, "embeddings": 0.04}
_SUBJECTS = {"words": "words", "labels": "entity types", "embeddings": "meaning"}


def is_significant(pvalue: float, alpha: float) -> bool:
    """Returns whether `pvalue <= alpha`, forgiving float32's rounding of a fraction such as 50/1000."""
    return pvalue <= float(alpha) * (1 + 1e-6)


def doubt(
    test: str,
    *,
    pvalue: float,
    smallest_pvalue: float,
    interval: tuple[float, float],
    sizes: Mapping[str, int],
    alpha: float,
) -> str | None:
    """Returns why a test cannot tell, or None if it can.

    Args:
        test: Its name.
        pvalue: Its p-value.
        smallest_pvalue: The least that could have been.
        interval: Its distance's interval.
        sizes: How many the smaller side has of each thing that the test needs, such as {"sentence": 12}.
        alpha: The significance level.
    """
    significant = is_significant(pvalue, alpha)
    for noun, size in sizes.items():
        if size < (FEWEST_FOR_SHIFT if significant else FEWEST_FOR_NO_SHIFT):
            return f"one side has only {plural(size, noun)}"
    if significant:
        return None
    if not is_significant(smallest_pvalue, alpha):
        return f"too few documents or resamples for a p-value below {smallest_pvalue:.2g}"
    if interval[0] > LARGE_DISTANCE[test] / 5:
        return "the distance is well above 0, but a few unusual documents could explain it"
    if interval[1] > LARGE_DISTANCE[test]:
        return "too little text to rule out a large shift"
    return None


def subjects(tests: Sequence[str]) -> str:
    """Returns what some tests are about, such as "words and meaning"."""
    *first, last = (_SUBJECTS[test] for test in tests)
    return f"{', '.join(first)} and {last}" if first else last


def overall(
    tests: Mapping[str, ShiftTest], skipped: Mapping[str, str], options: CompareOptions
) -> tuple[bool | None, str]:
    """Returns the answer over all tests, by Holm's correction, and that answer in words."""
    if not tests:
        return None, f"Cannot tell: {skipped[options.tests[0]]}"
    significant = []
    for rank, name in enumerate(sorted(tests, key=lambda name: tests[name].pvalue)):
        if not is_significant(tests[name].pvalue, options.alpha / (len(tests) - rank)):
            break
        significant.append(name)
    differing = [name for name, test in tests.items() if name in significant and test.shifted]
    if large := [name for name in differing if tests[name].distance >= options.min_distance_of(name)]:
        return True, f"The target differs from the source in its {subjects(large)}."
    # Like entity types alone do not make the text alike.
    deciding = {name: test for name, test in tests.items() if name != "labels"} or tests
    for test in deciding.values():
        if test.doubt:
            return None, f"Cannot tell: {test.doubt}."
    if differing:
        return False, f"The target differs in its {subjects(differing)}, but by less than --min_distance."
    needed = options.alpha / len(tests)
    if not is_significant(min(test.smallest_pvalue for test in deciding.values()), needed):
        fix = (
            "more documents" if is_significant(1 / (options.num_resamples + 1), needed) else "a higher --num_resamples"
        )
        return None, f"Cannot tell: with {plural(len(tests), 'test')} p must reach {needed:.2g}, which takes {fix}."
    if hinting := [name for name, test in tests.items() if test.shifted]:
        return (
            False,
            f"No clear shift: the {subjects(hinting)} may differ, but with {len(tests)} tests that can be chance.",
        )
    return False, f"No shift found in {subjects([name for name, test in tests.items() if not test.doubt])}."
