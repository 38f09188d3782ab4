"""Lays the benchmarks' figures out as a Markdown table."""

from collections.abc import Mapping

from experiments.benchmarks.race import Figures

_HEADS = "Job", "Contestant", "Warm", "First turn", "Peak memory", "Ratio"


def _number(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.10g}"


def _with_range(values: Mapping[str, float], unit: str) -> str:
    lowest, median, highest = (_number(values[key]) for key in ("lowest", "median", "highest"))
    return f"{median} {unit}" + ("" if lowest == highest else f" ({lowest} to {highest})")


def _cells(own: Figures) -> list[str]:
    warm = _with_range(own["rate"], f"{own['unit']}/s") if "rate" in own else _with_range(own["seconds"], "s")
    return [
        warm + (", scaled up" if own.get("is_scaled") else ""),
        f"{_number(own['first_seconds'])} s" if "first_seconds" in own else "",
        " + ".join(f"{own[key]} GB" for key in ("peak_gb", "device_peak_gb") if key in own),
        "; again ".join(_with_range(own[key], "×") for key in ("times_as_fast", "times_as_fast_again") if key in own),
    ]


def to_markdown(jobs: Mapping[str, Figures]) -> str:
    """Returns a row for each contestant that was timed."""
    rows = [list(_HEADS), ["---"] * len(_HEADS)]
    for job, figures in jobs.items():
        timed = {name: own for name, own in figures.items() if "version" in own}
        rows += [["" if place else job, name, *_cells(own)] for place, (name, own) in enumerate(timed.items())]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)
