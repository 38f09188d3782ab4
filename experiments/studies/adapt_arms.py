"""What the study of `adapt` compares: its targets, and the ways to get a tagger for each.

`adapt` leaves out name swapping, as it gives nothing here, and so do the arms named `default…`. The others keep it, so
that each differs from `all_parts` in one thing.
"""

import functools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple
from unittest import mock

from jaxshift.adaptation.augmentation import NameSwapping, PseudowordInsertion, Recasing
from jaxshift.adaptation.automatic import run, search
from jaxshift.adaptation.automatic.decodings import Decoding
from jaxshift.adaptation.automatic.encoders import Choice

TARGETS = ("twitter", "wnut17", "wikigold", "ewt", "webpage", "crossner/ai", "crossner/literature", "crossner/science")
# It labels handles, so it stays out of the mean.
APART = "btc"
WITH_CURVE = ("twitter", "ewt")
SIZES = (20, 50, 100, 200)


class Arm(NamedTuple):
    """One way to get a tagger.

    Attributes:
        keywords: Of `jaxshift.adapt`; None for a baseline, which only decodes the start or fine-tunes it.
        num_labelled: Target sentences with their true labels.
        without: Each takes a part out of the recipe.
        decoding: Replaces the tagger's own.
        swaps_names: Whether name swapping is added to the recipe.
        is_large: Whether it starts from the second of `--models`.
        targets: Those of its mean.
    """

    keywords: Mapping[str, Any] | None = {}
    num_labelled: int = 0
    without: tuple[Callable[[], Any], ...] = ()
    decoding: str | None = None
    swaps_names: bool = True
    is_large: bool = False
    targets: tuple[str, ...] = TARGETS

    def runs_on(self, target: str) -> bool:
        return self.targets == TARGETS or target in self.targets

    @property
    def patches(self) -> tuple[Callable[[], Any], ...]:
        return self.without + (_SWAPPING if self.swaps_names else ())


def _patch(owner: object, name: str, value: object) -> tuple[Callable[[], Any]]:
    return (functools.partial(mock.patch.object, owner, name, value),)


def _curve(size: int) -> tuple[str, ...]:
    return TARGETS if size == 100 else WITH_CURVE


_KEEP, _NO_NOISE = {"keep_encoder": True}, Recasing(lower=0, upper=0, title=0, mixed=0)
_SWAPPING = _patch(search, "_swap_rate", lambda source, data: NameSwapping.fitted_rate(source, data.target))
_NO_AVERAGE = _patch(search, "averaged", lambda start, tuned: tuned)
_NO_ENCODER = _patch(run, "choose_encoder", lambda *given, **keywords: Choice(None, True))
ARMS = {
    "default": Arm(swaps_names=False),
    "default_larger_start": Arm(swaps_names=False, is_large=True),
    "all_parts": Arm(),
    "keep_encoder": Arm(_KEEP),
    "larger_start": Arm(is_large=True),
    "viterbi_alone": Arm(None, decoding="viterbi"),
    **{f"labelled_{size}": Arm(num_labelled=size, targets=_curve(size)) for size in SIZES},
    **{f"fine_tuned_{size}": Arm(None, size, targets=_curve(size)) for size in SIZES},
    "no_viterbi": Arm(decoding="argmax"),
    "no_entity_penalty": Arm(without=_patch(search, "PENALISED", (Decoding(),))),
    "no_case_noise": Arm(without=_patch(Recasing, "fitted", lambda *sides: _NO_NOISE)),
    "no_pseudowords": Arm(without=_patch(PseudowordInsertion, "common_words", lambda corpus: [])),
    "no_new_encoder": Arm(without=_NO_ENCODER),
    "no_new_encoder_no_average": Arm(without=_NO_ENCODER + _NO_AVERAGE),
    "labelled_100_no_replay": Arm(num_labelled=100, without=_patch(search, "_REPLAYED", 0), targets=WITH_CURVE),
}
# What is measured, with an arm that has it and one that lacks it.
PARTS = (
    ("The new encoder", "all_parts", "no_new_encoder"),
    ("The entity penalty", "all_parts", "no_entity_penalty"),
    ("Viterbi decoding", "all_parts", "no_viterbi"),
    ("Case noise", "all_parts", "no_case_noise"),
    ("Name swapping", "all_parts", "default"),
    ("Pseudowords", "all_parts", "no_pseudowords"),
    ("Averaging weights", "no_new_encoder", "no_new_encoder_no_average"),
    ("Distillation", "keep_encoder", "no_new_encoder"),
    ("Replay", "labelled_100", "labelled_100_no_replay"),
)
LABELS = (
    *((f"{size} labelled sentences", f"labelled_{size}", "all_parts") for size in SIZES),
    *((f"adapt, over fine-tuning on {size}", f"labelled_{size}", f"fine_tuned_{size}") for size in SIZES),
)
