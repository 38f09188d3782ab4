"""Whether an interval settles that a tagger is good enough."""

GOOD, NOT_GOOD = "good enough", "not good enough"


def decide(interval: tuple[float, float], min_f1: float | None, *, otherwise: str, in_doubt: bool) -> str | None:
    """A score that is `in_doubt` may be too high, so it can fail but not pass."""
    if min_f1 is None:
        return None
    return GOOD if interval[0] >= min_f1 and not in_doubt else NOT_GOOD if interval[1] < min_f1 else otherwise
