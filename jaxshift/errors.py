"""The errors that a user can fix, and helpers for wording messages."""

import contextvars
import difflib
import importlib
from collections.abc import Iterable
from typing import Any

# Set by --redact, since a message about a bad line would otherwise show that line.
redacting = contextvars.ContextVar("redacting", default=False)


class InputError(ValueError):
    """A file, name or option is wrong. The message gives the place, the cause and the fix."""


class ModelUnavailableError(InputError):
    """A model is neither on this machine nor within reach."""


class CorpusUnavailableError(InputError):
    """A corpus of the catalog is not on this machine."""


class BusyError(InputError):
    """Another run has locked a folder."""


def import_optional(name: str, purpose: str, fix: str) -> Any:
    """Returns a module that jaxshift does not depend on, or says what to install."""
    try:
        return importlib.import_module(name)
    except ImportError:
        raise InputError(f"{purpose} needs {name.partition('.')[0]}. Install {fix}.") from None


def suggest(name: str, known: Iterable[str]) -> str:
    """Returns a sentence that offers the known name nearest to a mistyped one, or else lists them all."""
    known = list(known)
    nearest = difflib.get_close_matches(name, known, n=1)
    return f"Did you mean {nearest[0]}?" if nearest else f"Choose from: {', '.join(known)}."


def quote(value: object, limit: int = 60) -> str:
    """Returns a user's value for use in a message: escaped, shortened, and hidden under --redact."""
    shown = "[redacted]" if redacting.get() else repr(value)
    return shown if len(shown) <= limit else shown[:limit] + "…"


def plural(count: int, noun: str) -> str:
    """Returns `1 sentence`, `2,000 sentences` or `3 entities`."""
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {noun[:-1]}ies" if noun.endswith("y") else f"{count:,} {noun}s"


def percent(share: float, decimals: int | None = None) -> str:
    """Formats a share, by default with one decimal below 10%. Only 0 reads as 0%, and only 1 as 100%."""
    if decimals is None:
        decimals = 1 if 0 < share < 0.1 else 0
    step = 10 ** -(2 + decimals)
    if 0 < share < step:
        return f"<{step:.{decimals}%}"
    if 1 - step < share < 1:
        return f">{1 - step:.{decimals}%}"
    return f"{share:.{decimals}%}"
