"""Training runs and scores at a terminal."""

import shlex
from collections.abc import Iterator

from jaxshift.errors import plural
from jaxshift.models.training_record import TrainingRecord
from jaxshift.report.terminal.page import Page, plain
from jaxshift.scoring.results import Evaluation, Mistake, Scores

_NUM_EXAMPLES = 2
# Left to --json.
_DETAILS = frozenset(
    {
        "num_rows",
        "num_columns",
        "num_edges",
        "num_units",
        "num_occurrences",
        "num_candidates",
        "total_mass",
        "threshold",
        "sha256",
    }
)


def _figure(value: object) -> str:
    if isinstance(value, dict):
        return f"({', '.join(f'{count:,} {name}' for name, count in value.items()) or 'none'})"
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def _run_facts(record: TrainingRecord) -> Iterator[tuple[str, str]]:
    hardware, resumed = record.hardware, record.resumed_from_step
    yield "types", ", ".join(record.types)
    yield "steps", f"{record.steps:,}" + (f", resumed from {resumed:,}" if 0 < resumed < record.steps else "")
    yield "final loss", f"{record.final_loss:.4f}"
    if dev := record.dev:
        yield (
            "dev F1",
            f"{dev['f1']:.3f} at step {dev['step']:,}, which was kept" + "; stopped early" * dev["stopped_early"],
        )
    for method, figures in record.adaptation.items():
        yield (
            method,
            ", ".join(
                f"{name.replace('_', ' ')} {_figure(value)}" for name, value in figures.items() if name not in _DETAILS
            ),
        )
    devices = f"{hardware['num_devices']} × {hardware['device']}, {hardware['dtype']}"
    yield "speed", f"{record.tokens_per_second:,.0f} tokens a second on {devices}"


def show_training(record: TrainingRecord) -> None:
    """Prints where the model is, how training went, and what to run next."""
    page = Page()
    headline = "Already trained." if record.resumed_from_step == record.steps else "Trained."
    page.line(plain(headline, "bold green"), plain(f"The tagger is in {record.model_dir}"))
    page.line()
    page.table((plain(topic, "dim"), fact) for topic, fact in _run_facts(record))
    page.line()
    page.footnotes([f"To score it: jaxshift evaluate --model={shlex.quote(record.model_dir or '')} --target=LABELLED"])


def _interval(scores: Scores) -> str:
    return f"{scores.interval[0]:.3f} to {scores.interval[1]:.3f}"


def _score_row(name: str, scores: Scores) -> tuple[str, ...]:
    figures = (f"{value:.3f}" for value in (scores.precision, scores.recall, scores.f1))
    return name, *figures, _interval(scores), f"{scores.num_gold:,}", f"{scores.num_predicted:,}"


def _example(mistake: Mistake) -> str:
    gold, predicted = mistake.gold, mistake.predicted
    if gold and predicted and gold[0] == predicted[0]:
        text = f"{gold[0]} ({gold[1]} → {predicted[1]})"
    else:
        text = " → ".join(f"{name} ({label})" for name, label in filter(None, (gold, predicted)))
    return text + (f" ×{mistake.count}" if mistake.count > 1 else "")


def _findings(result: Evaluation) -> Iterator[tuple[str, str, str]]:
    for kind, count in result.errors.items():
        examples = (result.quotes or {}).get(kind, ())[:_NUM_EXAMPLES]
        yield kind.replace("_", " ").capitalize(), f"{count:,}", "; ".join(map(_example, examples))
    for group, found in (result.names or {}).items():
        recall = "" if found.recall is None else f"recall {found.recall:.3f}"
        yield f"Names {group} in source", f"{found.num_gold:,}", recall


def _footnotes(result: Evaluation) -> Iterator[str]:
    by_sentence = " With no documents to go by, they may be too narrow." * (result.resampling == "sentences")
    yield f"Exact spans and types{', strict' * result.strict}. Intervals resample {result.resampling}.{by_sentence}"
    side = "model" if result.model else "predictions"
    for owner, types in (("target", result.types_only_in_target), (side, result.types_only_in_model)):
        if types:
            yield f"Only in the {owner}: {', '.join(types)}."
    if result.label_map:
        yield f"Types: {', '.join(f'{old} → {new}' for old, new in result.label_map.items())}."
    yield from result.notes


def show_evaluation(result: Evaluation) -> None:
    """Prints F1, the scores by type, and the errors."""
    page = Page()
    scored = f"{result.model or result.predictions} on {result.target}, {plural(result.num_sentences, 'sentence')}"
    page.line(plain(f"F1 {result.f1:.3f}", "bold"), plain(f"({_interval(result)}) for {scored}"))
    page.line()
    rows = [*(_score_row(name, scores) for name, scores in result.by_type.items()), _score_row("all", result)]
    page.table(rows, header=("type", "precision", "recall", "F1", f"{result.level:.0%} interval", "gold", "predicted"))
    page.line()
    page.table((plain(topic, "dim"), count, remark) for topic, count, remark in _findings(result))
    page.line()
    page.footnotes(_footnotes(result))
