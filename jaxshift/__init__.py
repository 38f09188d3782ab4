"""Measures the shift between named-entity corpora, and trains taggers for them, with JAX."""

from typing import TYPE_CHECKING

from jaxshift import lazy
from jaxshift.version import __version__

if TYPE_CHECKING:
    from jaxshift import adaptation, models, stats
    from jaxshift.adaptation.automatic.result import Adaptation
    from jaxshift.adaptation.xpiece.retokenization import Retokenization
    from jaxshift.advice.audit_result import Audit
    from jaxshift.advice.audit_tasks import AuditPlan
    from jaxshift.advice.estimate_result import Estimate
    from jaxshift.advice.monitoring import Monitoring
    from jaxshift.advice.ranking import Ranking
    from jaxshift.api.adapt import adapt
    from jaxshift.api.audit import audit
    from jaxshift.api.corpora import convert, fetch, inspect, read
    from jaxshift.api.estimate import estimate
    from jaxshift.api.evaluation import evaluate
    from jaxshift.api.shift import compare, matrix, monitor, rank
    from jaxshift.api.taggers import load_tagger, tag
    from jaxshift.api.training import retokenize, train
    from jaxshift.corpus.corpus import Corpus
    from jaxshift.corpus.sentence import Sentence, Span
    from jaxshift.errors import InputError
    from jaxshift.models.external.text import TextPredictor
    from jaxshift.models.predictor import Prediction, Predictor
    from jaxshift.models.tagger import Tagger
    from jaxshift.report.html import save_report
    from jaxshift.scoring.evaluation import Evaluation
    from jaxshift.shift.comparison import Comparison, ShiftMatrix

__all__ = [
    "Adaptation",
    "Audit",
    "AuditPlan",
    "Comparison",
    "Corpus",
    "Estimate",
    "Evaluation",
    "InputError",
    "Monitoring",
    "Prediction",
    "Predictor",
    "Ranking",
    "Retokenization",
    "Sentence",
    "ShiftMatrix",
    "Span",
    "Tagger",
    "TextPredictor",
    "__version__",
    "adapt",
    "adaptation",
    "audit",
    "compare",
    "convert",
    "estimate",
    "evaluate",
    "fetch",
    "inspect",
    "load_tagger",
    "matrix",
    "models",
    "monitor",
    "rank",
    "read",
    "retokenize",
    "save_report",
    "stats",
    "tag",
    "train",
]

__getattr__, __dir__ = lazy.exports(
    __name__,
    dict.fromkeys(["read", "inspect", "convert", "fetch"], "api.corpora")
    | dict.fromkeys(["compare", "matrix", "rank", "monitor"], "api.shift")
    | {"load_tagger": "api.taggers", "tag": "api.taggers", "evaluate": "api.evaluation"}
    | {"estimate": "api.estimate", "audit": "api.audit", "train": "api.training", "retokenize": "api.training"}
    | {"Audit": "advice.audit_result", "AuditPlan": "advice.audit_tasks"}
    | {"Estimate": "advice.estimate_result", "Monitoring": "advice.monitoring", "Ranking": "advice.ranking"}
    | dict.fromkeys(["Prediction", "Predictor"], "models.predictor")
    | dict.fromkeys(["Sentence", "Span"], "corpus.sentence")
    | dict.fromkeys(["Comparison", "ShiftMatrix"], "shift.comparison")
    | {"Corpus": "corpus.corpus", "InputError": "errors", "save_report": "report.html"}
    | {"Evaluation": "scoring.evaluation", "Tagger": "models.tagger", "TextPredictor": "models.external.text"}
    | {"adapt": "api.adapt", "Adaptation": "adaptation.automatic.result"}
    | {"Retokenization": "adaptation.xpiece.retokenization"}
    | {"adaptation": "adaptation", "models": "models", "stats": "stats"},
)
