"""The flags that `train` and `retokenize` share."""

from typing import Any

from absl import flags

from jaxshift.cli import flag_types, reading_flags


def define(values: flags.FlagValues) -> None:
    flags.DEFINE_string("target", None, "The text to adapt to. Its labels, if any, are not read.", values)
    flags.DEFINE_string("lexicon", None, "Labels the target: a folder of lists by type, or a two-column table.", values)
    flags.DEFINE_bool("distant_labels", False, "The target's own labels are machine-made: use them.", values)
    flags.DEFINE_list(
        "adapt_options", [], "The methods' options, as in xpiece.objective=joint,dann.strength=1.", values
    )


def keywords(values: flags.FlagValues) -> dict[str, Any]:
    return {
        "adapt_options": flag_types.pairs_of("adapt_options", values.adapt_options),
        "target": reading_flags.read_if_given(values.target, values),
        "lexicon": values.lexicon,
        "distant_labels": values.distant_labels,
    }
