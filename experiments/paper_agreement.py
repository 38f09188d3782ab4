"""Sets each test's `paper_statistic` beside the table that Li & Groth published.

JAXSHIFT_DATA=DIR python -m experiments.paper_agreement
"""

import csv
import functools
import pathlib
from collections.abc import Sequence
from typing import Any

import scipy.stats
from absl import app, flags

import jaxshift
from experiments.records import Records

_OUTPUT = flags.DEFINE_string("output", "experiments/results/paper_agreement.json", "The file of results.")
_SEED = flags.DEFINE_integer("seed", 0, "Chooses the sentences that are embedded.")

_PUBLISHED = pathlib.Path(__file__).parent / "published" / "li_groth_shift.csv"
_TESTS = {"words": "words", "labels": "labels", "mmd": "embeddings"}
_NUM_EMBEDDED = 900
_read = functools.cache(lambda name: jaxshift.read(f"corpus:{name}"))


def _measure(test: str, rows: Sequence[dict[str, str]]) -> dict[str, Any]:
    pairs = {}
    for row in rows:
        source, target = _read(row["source"]), _read(row["target"])
        result = jaxshift.compare(
            source, target, tests=[test], dedup=True, max_sentences=_NUM_EMBEDDED, seed=_SEED.value
        )
        ours = float(f"{result.tests[test].paper_statistic:.6g}")
        pairs[f"{row['source']} to {row['target']}"] = {"ours": ours, "paper": float(row["statistic"])}
    our_column, their_column = ([pair[whose] for pair in pairs.values()] for whose in ("ours", "paper"))
    return {"spearman": round(scipy.stats.spearmanr(our_column, their_column).statistic, 3), "pairs": pairs}


def main(argv: Sequence[str]) -> None:
    if argv[1:]:
        raise app.UsageError(f"Unexpected arguments {argv[1:]}; pass inputs as flags.")
    records = Records(_OUTPUT.value, {"seed": _SEED.value, "num_embedded": _NUM_EMBEDDED})
    published = list(csv.DictReader(_PUBLISHED.read_text().splitlines()))
    for measure, test in _TESTS.items():
        records.fill(test, functools.partial(_measure, test, [row for row in published if row["measure"] == measure]))


if __name__ == "__main__":
    app.run(main)
