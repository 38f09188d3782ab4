"""Takes every adaptation method through a short run on real corpora, to a saved tagger that is loaded and scored.

It shows that each works from end to end. The runs are far too short to compare methods by.

JAXSHIFT_DATA=DIR python -m experiments.methods_run      # about 10 minutes on two CPU cores
"""

import functools
import os
from collections.abc import Sequence
from typing import Any

from absl import app, flags

import jaxshift
from experiments.records import Records
from jaxshift.adaptation.registry import METHODS

_WORKDIR = flags.DEFINE_string("workdir", "build/methods_run", "Where the runs are kept, so that they can resume.")
_OUTPUT = flags.DEFINE_string("output", "experiments/results/methods_run.json", "The file of results.")

_NUM_SOURCE, _NUM_TARGET = 240, 120
_BERT: dict[str, Any] = {
    "model": "sentence-transformers/all-MiniLM-L6-v2",
    "epochs": 2,
    "batch_size": 12,
    "learning_rate": 3e-4,
}
_TYPES = ["PER", "LOC", "ORG"]
# So young a tagger is sure of nothing, and would skip the stage.
_OPTIONS = {"self_training": {"self_training.min_score": 0.5}}


def _run(adapt: str) -> dict[str, Any]:
    source = jaxshift.read("corpus:conll2003/train").sample(_NUM_SOURCE)
    target, gold = jaxshift.read("corpus:wikigold").split(0.5)
    workdir = f"{_WORKDIR.value}/{adapt or 'plain'}"
    record = jaxshift.train(
        source,
        target=target.sample(_NUM_TARGET),
        adapt=adapt,
        lexicon=os.path.join(os.environ["JAXSHIFT_DATA"], "lexicon"),
        adapt_options=_OPTIONS.get(adapt),
        types=_TYPES,
        workdir=workdir,
        **({"epochs": 20} if adapt == "multicell" else _BERT),
    ).training
    assert record
    gold = gold.sample(_NUM_TARGET)
    jaxshift.tag(workdir, gold[:20], f"{workdir}/tagged.jsonl", overwrite=True)
    scores = jaxshift.evaluate(workdir, gold, types=_TYPES)
    return {"steps": record.steps, "f1": scores.f1, "interval": scores.interval, "adaptation": record.adaptation}


def main(argv: Sequence[str]) -> None:
    if argv[1:]:
        raise app.UsageError("Pass only flags.")
    records = Records(_OUTPUT.value, _BERT | {"num_source": _NUM_SOURCE, "num_target": _NUM_TARGET, "types": _TYPES})
    for adapt in ("", *METHODS, "xpiece,dann"):
        records.fill(adapt or "plain", functools.partial(_run, adapt))


if __name__ == "__main__":
    app.run(main)
