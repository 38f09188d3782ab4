"""Results for a person at a terminal."""

from collections.abc import Callable
from typing import Any

from jaxshift.adaptation.xpiece.results import Retokenization
from jaxshift.corpus.fetching import Fetched
from jaxshift.corpus.summary import CorpusSummary
from jaxshift.models.training_record import TrainingRecord
from jaxshift.report.sheets import SHEETS
from jaxshift.report.terminal import corpora, retokenization, sheets, shift, taggers
from jaxshift.scoring.results import Evaluation
from jaxshift.shift.results import Comparison, ShiftMatrix

_PRINTERS: dict[type, Callable[[Any], None]] = {
    CorpusSummary: corpora.show_summary,
    Fetched: corpora.show_fetched,
    Comparison: shift.show_comparison,
    ShiftMatrix: shift.show_matrix,
    Evaluation: taggers.show_evaluation,
    Retokenization: retokenization.show_retokenization,
    TrainingRecord: taggers.show_training,
}


def show(result: object) -> None:
    """Prints a result to stdout, in colour on a terminal."""
    if make_sheet := SHEETS.get(type(result)):
        sheets.show_sheet(make_sheet(result))
    else:
        next(printer for kind, printer in _PRINTERS.items() if isinstance(result, kind))(result)
