"""The view of `train`, whose page has the run's curves."""

import collections
import json
import math
import shlex
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from jaxshift.files import to_path
from jaxshift.report.layout import Chart, Headline, Section, Table, View
from jaxshift.report.lines import Lines, Point

if TYPE_CHECKING:
    from jaxshift.models.training_record import TrainingRecord

# The curves that come first, with their titles. A method's own follow.
_TITLES = {"loss": "Loss", "dev_f1": "F1 on the dev set", "learning_rate": "Learning rate"}
_NOT_DRAWN = ("step", "epoch", "num_tokens", "seconds")
_JSON_ONLY = (
    "num_rows num_columns num_edges num_units num_occurrences num_candidates total_mass threshold sha256".split()
)


def _figure(value: object) -> str:
    if isinstance(value, dict):
        return f"({', '.join(f'{count:,} {name}' for name, count in value.items()) or 'none'})"
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def _training_facts(record: "TrainingRecord") -> Iterator[tuple[str, str]]:
    hardware, resumed, dev = record.hardware, record.resumed_from_step, record.dev
    yield "types", ", ".join(record.types)
    yield "steps", f"{record.steps:,}" + (f", resumed from {resumed:,}" if 0 < resumed < record.steps else "")
    yield "final loss", f"{record.final_loss:.4f}"
    if dev:
        stopped = "; stopped early" if dev["stopped_early"] else ""
        yield "dev F1", f"{dev['f1']:.3f} at step {dev['step']:,}, which was kept{stopped}"
    for method, figures in record.adaptation.items():
        shown = (f"{name.replace('_', ' ')} {_figure(figures[name])}" for name in figures if name not in _JSON_ONLY)
        yield method, ", ".join(shown)
    devices = f"{hardware['num_devices']} × {hardware['device']}, {hardware['dtype']}"
    yield "speed", f"{record.tokens_per_second:,.0f} tokens a second on {devices}"


def _metrics(record: "TrainingRecord") -> list[dict[str, Any]]:
    """Returns the rows of the metrics.jsonl beside the model; none if that is gone, damaged or another run's."""
    if record.model_dir is None:
        return []
    try:
        rows = list(map(json.loads, (to_path(record.model_dir).parent / "metrics.jsonl").read_bytes().splitlines()))
        return rows if max(row["step"] for row in rows) == record.steps else []
    except (OSError, ValueError, TypeError, KeyError):
        return []


def _curves(record: "TrainingRecord") -> list[Section]:
    series: dict[str, dict[str, list[Point]]] = {name: collections.defaultdict(list) for name in _TITLES}
    for row in _metrics(record):
        for name, value in row.items():
            if name not in _NOT_DRAWN and isinstance(value, int | float) and math.isfinite(value):
                series.setdefault(name, collections.defaultdict(list))[row.get("stage", "")].append(
                    (row["step"], value)
                )
    charts: list[Section] = []
    for name, stages in series.items():
        # Without a method's losses, the tagging loss is the whole one.
        if stages and (name == "loss" or stages != series["loss"]):
            title = _TITLES.get(name, name.replace("_", " ").capitalize())
            kept = record.dev["step"] if record.dev and name == "dev_f1" else None
            remark = "" if kept is None else "The weights at the large dot were kept."
            charts.append(Chart(title, remark, Lines.of(title, stages, record.steps, marked=kept)))
    return charts


def _tables(record: "TrainingRecord") -> list[Section]:
    data = [
        (role, str(own["name"]), *(f"{own[key]:,}" if key in own else "" for key in ("num_sentences", "num_tokens")))
        for role, own in record.data.items()
    ]
    settings = [(name, json.dumps(value, ensure_ascii=False)) for name, value in record.settings.items()]
    return [
        Table("Inputs", ("role", "name", "sentences", "tokens"), data, terminal_rows=0),
        Table("Settings", (), settings, terminal_rows=0),
    ]


def training(record: "TrainingRecord") -> View:
    answer = "Already trained." if record.resumed_from_step == record.steps else "Trained."
    return View(
        title=record.model_dir or "training",
        headline=Headline(answer, f"The tagger is in {record.model_dir}" if record.model_dir else "", "good"),
        facts=list(_training_facts(record)),
        warnings=record.warnings,
        sections=[_curves(record), _tables(record)],
        footnotes=[f"To score it: jaxshift evaluate --model={shlex.quote(record.model_dir or '')} --target=LABELLED"],
    )
