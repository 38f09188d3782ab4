"""The papers' figures, as experiments/published holds them."""

import csv
import pathlib
from collections.abc import Mapping, Sequence

import numpy as np
from jaxtyping import Float

_FOLDER = pathlib.Path(__file__).parents[1] / "published"
Pairs = Mapping[tuple[str, str], float | None]


def _rows(name: str, **wanted: str) -> list[dict[str, str]]:
    rows = csv.DictReader((_FOLDER / f"{name}.csv").read_text().splitlines())
    return [row for row in rows if all(row[column] == value for column, value in wanted.items())]


def shifts(measure: str, size: str, num_embedded: str = "") -> dict[tuple[str, str], float]:
    """Returns Li & Groth's "words", "labels" or "mmd" by source and target, without their self-pairs."""
    rows = _rows("li_groth_shift", measure=measure, corpus_size=size, num_embedded=num_embedded)
    return {(r["source"], r["target"]): float(r["statistic"]) for r in rows if r["source"] != r["target"]}


def transfer(model: str, size: str) -> dict[tuple[str, str], float]:
    """Returns Li & Groth's F1 for "bert" or "biobert"."""
    return {(r["source"], r["target"]): float(r["f1"]) for r in _rows("li_groth_f1", model=model, corpus_size=size)}


def adaptation() -> dict[tuple[str, str, str], float]:
    """Returns Ma et al.'s F1 by source, target and method."""
    return {(row["source"], row["target"], row["method"]): float(row["f1"]) for row in _rows("ma_f1")}


def as_matrix(pairs: Pairs, names: Sequence[str]) -> Float[np.ndarray, "sources targets"]:
    """Returns NaN for the pairs that have no figure."""
    return np.array([[pairs.get((source, target)) for target in names] for source in names], float)
