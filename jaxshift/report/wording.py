"""Formats that several views share, and the escaping of users' text."""

import contextvars
import unicodedata
from collections.abc import Mapping

# Set while a command runs, so that every page that it writes can say what made it.
command_line = contextvars.ContextVar("command_line", default="")
_BIDI_OVERRIDES = frozenset("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


def visible(text: str) -> str:
    """Returns text with its control characters spelled out, so that it cannot steer a terminal or reorder a line."""
    return "".join(
        ascii(char)[1:-1] if char in _BIDI_OVERRIDES or unicodedata.category(char) in ("Cc", "Cs", "Zl", "Zp") else char
        for char in text
    )


def interval(ends: tuple[float, float]) -> str:
    return f"{ends[0]:.3f} to {ends[1]:.3f}"


def renamings(label_map: Mapping[str, str]) -> str:
    return ", ".join(f"{old} → {new}" for old, new in label_map.items())


def gain(difference: float, interval: tuple[float, float]) -> str:
    low, high = interval
    return f"{difference:+.3f} ({low:+.3f} to {high:+.3f})"
