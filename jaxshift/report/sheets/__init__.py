"""The results of `estimate`, `audit`, `rank` and `monitor`, laid out once for both the terminal and the report."""

from collections.abc import Callable
from typing import Any

from jaxshift.advice.audit.results import Audit, AuditPlan
from jaxshift.advice.estimate.results import Estimate
from jaxshift.advice.monitor.results import Monitoring
from jaxshift.advice.ranking import Ranking
from jaxshift.report.sheets import audit, estimate, monitor, rank
from jaxshift.report.sheets.sheet import Sheet

SHEETS: dict[type, Callable[[Any], Sheet]] = {
    Estimate: estimate.sheet,
    AuditPlan: audit.plan_sheet,
    Audit: audit.scores_sheet,
    Ranking: rank.sheet,
    Monitoring: monitor.sheet,
}
