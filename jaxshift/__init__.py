"""Measures the shift between named-entity corpora, with JAX."""

from typing import TYPE_CHECKING

from jaxshift import lazy
from jaxshift.version import __version__

if TYPE_CHECKING:
    from jaxshift import models, stats
    from jaxshift.api import compare, convert, inspect, matrix, read
    from jaxshift.corpus.corpus import Corpus
    from jaxshift.corpus.sentence import Sentence, Span
    from jaxshift.errors import InputError
    from jaxshift.report.html import save_report
    from jaxshift.shift.results import Comparison, ShiftMatrix

__all__ = [
    "Comparison",
    "Corpus",
    "InputError",
    "Sentence",
    "ShiftMatrix",
    "Span",
    "__version__",
    "compare",
    "convert",
    "inspect",
    "matrix",
    "models",
    "read",
    "save_report",
    "stats",
]

__getattr__, __dir__ = lazy.exports(
    __name__,
    dict.fromkeys(["compare", "convert", "inspect", "matrix", "read"], "api")
    | dict.fromkeys(["Sentence", "Span"], "corpus.sentence")
    | dict.fromkeys(["Comparison", "ShiftMatrix"], "shift.results")
    | {"Corpus": "corpus.corpus", "InputError": "errors", "save_report": "report.html"}
    | {"models": "models", "stats": "stats"},
)
