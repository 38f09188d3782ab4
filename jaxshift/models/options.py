"""The options for running a tagger or a sentence encoder."""

from jaxshift import option
from jaxshift.files import PathLike
from jaxshift.models import DEFAULT_ENCODER

DTYPES = ("auto", "float32", "bfloat16")
DECODINGS = ("argmax", "viterbi")


class RunOptions(option.Options):
    """How a tagger is run."""

    # Its range is the model's, so it is checked on loading.
    max_length: int | None = option.Option(
        None, "The most subwords in a window, by default 128. Longer sentences take several.", "integer"
    ).field()
    dtype: str = option.choice(
        "auto",
        "The precision of matrix products: `float32`, `bfloat16`, or `auto` for bfloat16 where the hardware has "
        "instructions for it. `JAXSHIFT_DTYPE` overrides `auto`.",
        DTYPES,
        "a type",
    )
    decoding: str | None = option.choice(
        None,
        "`argmax` takes each word's likeliest tag, and `viterbi` the likeliest well-formed sequence. By default what "
        "the model's folder says, or else `argmax`.",
        DECODINGS,
        "a way of decoding",
    )


class EncoderOptions(option.Options):
    """How sentences are embedded."""

    encoder: PathLike = option.text(DEFAULT_ENCODER, "The sentence encoder: a Hugging Face name or a folder.")
