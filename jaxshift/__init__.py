"""Measures the shift between named-entity corpora, and trains taggers for them, with JAX."""

from typing import TYPE_CHECKING

from jaxshift import lazy
from jaxshift.version import __version__

if TYPE_CHECKING:
    from jaxshift import adaptation, models, stats
    from jaxshift.adaptation.xpiece.results import Retokenization
    from jaxshift.api import (
        compare,
        convert,
        evaluate,
        fetch,
        inspect,
        load_tagger,
        matrix,
        read,
        retokenize,
        tag,
        train,
    )
    from jaxshift.corpus.corpus import Corpus
    from jaxshift.corpus.sentence import Sentence, Span
    from jaxshift.errors import InputError
    from jaxshift.models.tagger import Tagger
    from jaxshift.report.html import save_report
    from jaxshift.scoring.results import Evaluation
    from jaxshift.shift.results import Comparison, ShiftMatrix

__all__ = [
    "Comparison",
    "Corpus",
    "Evaluation",
    "InputError",
    "Retokenization",
    "Sentence",
    "ShiftMatrix",
    "Span",
    "Tagger",
    "__version__",
    "adaptation",
    "compare",
    "convert",
    "evaluate",
    "fetch",
    "inspect",
    "load_tagger",
    "matrix",
    "models",
    "read",
    "retokenize",
    "save_report",
    "stats",
    "tag",
    "train",
]

__getattr__, __dir__ = lazy.exports(
    __name__,
    dict.fromkeys(
        [
            "compare",
            "convert",
            "evaluate",
            "fetch",
            "inspect",
            "load_tagger",
            "matrix",
            "read",
            "retokenize",
            "tag",
            "train",
        ],
        "api",
    )
    | dict.fromkeys(["Sentence", "Span"], "corpus.sentence")
    | dict.fromkeys(["Comparison", "ShiftMatrix"], "shift.results")
    | {"Corpus": "corpus.corpus", "InputError": "errors", "save_report": "report.html"}
    | {"Evaluation": "scoring.results", "Tagger": "models.tagger", "Retokenization": "adaptation.xpiece.results"}
    | {"adaptation": "adaptation", "models": "models", "stats": "stats"},
)
