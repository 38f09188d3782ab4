"""The options of `evaluate`, validated before any work starts."""

from collections.abc import Mapping, Sequence

from jaxshift import option

LEVEL = 0.95


class ScoreOptions(option.Options):
    """What counts in a score, and how its interval is found."""

    types: Sequence[str] | None = option.names("The entity types to score; by default all that either side has.")
    label_map: Mapping[str, str] | None = option.label_map()
    strict: bool = option.switch(
        "Count a predicted entity only if it opens with `B-`, and in BIOES or BILOU closes too. Gold tags are still "
        "read by conlleval's rules."
    )
    by: str | None = option.text(
        None, "A column of the target, such as a channel or month, to break scores down by. At most 100 values."
    )
    max_examples: int = option.integer(20, "The most sentences to keep for each type and kind of error.", low=0)
    num_resamples: int = option.integer(1999, "The number of bootstrap resamples for the intervals.", high=10**5)
    seed: int = option.seed()
