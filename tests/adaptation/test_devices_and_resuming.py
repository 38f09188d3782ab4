"""Every loss on one device and on four, and cut off in each stage."""

import json

import numpy as np
import pytest

import jaxshift
from tests import runs, synthetic

SMALL = "dann.width=8,dann.strength=1,eada.width=8,eada.bottleneck=4,eada.weight=1,self_training.min_score=0"
# The steps fall within each stage: mlm has 21, the tagger 12, further 12 and self-training 7.
CASES = {
    "bert": ({"adapt": "mlm,xpiece,dann,cmd,eada,further,self_training", "adapt_options": SMALL}, (8, 30, 41, 50)),
    "multicell": ({"adapt": "multicell", "adapt_options": "multicell.word_size=8,multicell.hidden_size=8"}, (8,)),
}


@pytest.fixture(params=CASES)
def case(request, tiny_encoder, tmp_path):
    flags, crashes = CASES[request.param]
    jaxshift.convert(synthetic.spelled(50, seed=2, words="ijklmnop"), target := tmp_path / "target.jsonl")

    def command(name, **changes):
        own = {"target": target, "distant_labels": True, "checkpoint_every": 5, **flags, **changes}
        return runs.train_command(tmp_path, tiny_encoder, tmp_path / name, **own)

    return command, crashes


def test_four_devices_agree_with_one_and_a_cut_off_run_with_a_whole_one(case, cli, tmp_path):
    command, crashes = case
    on_four = runs.launch(command("four", dropout=0), num_devices=4)
    try:
        whole = json.loads(cli(*command("one", dropout=0))[1])
        for step in crashes:
            runs.crash_at(step, lambda: cli(*command("resumed", dropout=0)))
        resumed = json.loads(cli(*command("resumed", dropout=0))[1])
    finally:
        runs.finish(on_four)
    assert (resumed["resumed_from_step"] > 0, resumed["adaptation"]) == (True, whole["adaptation"])
    runs.assert_identical(runs.saved_weights(tmp_path / "resumed"), runs.saved_weights(tmp_path / "one"))
    one, four = runs.metrics(tmp_path / "one"), runs.metrics(tmp_path / "four")
    assert len({one[step - 1]["stage"] for step in crashes}) == len({row["stage"] for row in one}) == len(crashes)
    for name in {name for row in one for name in row if name.endswith(("loss", "norm"))}:
        # Rounding grows from step to step.
        np.testing.assert_allclose(
            *([row.get(name, 0) for row in rows] for rows in (four, one)), rtol=2e-3, err_msg=name
        )
