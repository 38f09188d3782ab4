"""The flags that the studies share."""

from absl import flags

from experiments.studies.inputs import Inputs
from jaxshift.cli import flag_types
from jaxshift.models import DEFAULT_ENCODER
from launch import sweep

_PAPERS_CORPORA = "conll2003 cerec ontonotes i2b2 re3d wikigold sec gum btc scierc wnut17 anem".split()


def define(values: flags.FlagValues) -> None:
    sweep.define_flags(values)
    flag_types.define_label_map(values)
    flags.DEFINE_string("data_dir", None, "The folder of the corpus:NAME files; by default JAXSHIFT_DATA.", values)
    flags.DEFINE_integer("data_seed", 0, "Fixes the samples and splits.", 0, flag_values=values)


def define_corpora(values: flags.FlagValues) -> None:
    """Defines those of Li & Groth's two studies."""
    default = [f"corpus:{name}" for name in _PAPERS_CORPORA]
    flags.DEFINE_list("corpora", default, "Corpus arguments; NAME=ARGUMENT names one.", values)
    flags.DEFINE_list("sizes", ["900", "full"], "The sentences to take of each, or full.", values)
    flags.DEFINE_string("encoder", DEFAULT_ENCODER, "The sentence encoder, for the MMD.", values)


def inputs(values: flags.FlagValues) -> Inputs:
    return Inputs(values.data_dir, flag_types.pairs_of("label_map", values.label_map))
