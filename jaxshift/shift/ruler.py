"""Sets a distance against those between known corpora, which experiments/ruler.py measures."""

import functools
import importlib.resources
import json
from typing import Any

from jaxshift.shift.results import RulerMark

# Distances within this share of a mark are "about" it.
_NEAR = 0.1


@functools.cache
def _stored() -> dict[str, Any]:
    return json.loads((importlib.resources.files("jaxshift.shift") / "ruler.json").read_bytes())


def marks(test: str, encoder_revision: str | None = None) -> tuple[RulerMark, ...]:
    """Returns the known pairs, nearest first. MMD² from any other encoder has a scale of its own, and gets none."""
    if test == "embeddings" and encoder_revision != _stored()["encoder"]["revision"]:
        return ()
    found = (RulerMark(pair["name"], pair["distances"][test]) for pair in _stored()["pairs"])
    return tuple(sorted(found, key=lambda mark: mark.distance))


def placement(distance: float, ruler: tuple[RulerMark, ...]) -> str | None:
    """Returns a phrase such as "further apart than news and Wikipedia"."""
    if not ruler:
        return None
    nearest = min(ruler, key=lambda mark: abs(mark.distance - distance))
    if abs(nearest.distance - distance) <= _NEAR * nearest.distance + 0.02 * ruler[-1].distance:
        return f"about as far apart as {nearest.pair}"
    passed = [mark for mark in ruler if mark.distance < distance]
    return f"further apart than {passed[-1].pair}" if passed else f"closer than {nearest.pair}"
