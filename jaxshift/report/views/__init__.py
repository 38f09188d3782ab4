"""The layout of each kind of result. To show a new kind, write a function that returns its `View`, and list it here."""

import importlib

from jaxshift.errors import InputError
from jaxshift.report.layout import View

# By name, so that printing one result does not import the others, some of which need JAX.
_VIEWS = {
    "Comparison": "shift.comparison",
    "ShiftMatrix": "shift.matrix",
    "Monitoring": "monitoring.monitoring",
    "DetailedComparison": "advice.detailed_comparison",
    "Estimate": "advice.estimate",
    "AuditPlan": "audit.audit_plan",
    "Audit": "audit.audit",
    "Ranking": "advice.ranking",
    "TrainingRecord": "training.training",
    "Adaptation": "adaptation.adaptation",
    "Evaluation": "evaluation.evaluation",
    "CorpusSummary": "corpora.summary",
    "Fetched": "corpora.fetched",
    "Retokenization": "corpora.retokenization",
}


def view_of(result: object) -> View:
    """Returns a result's layout."""
    if isinstance(result, View):
        return result
    for kind in type(result).__mro__:
        if kind.__name__ in _VIEWS:
            module, function = _VIEWS[kind.__name__].split(".")
            return getattr(importlib.import_module(f"{__name__}.{module}"), function)(result)
    raise InputError(f"A {type(result).__name__} has no report. Pass the result of a function such as `compare`.")
