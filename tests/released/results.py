"""Seeded commands whose results are pinned, and the comparison of a result with its pin.

Each runs in a copy of the stored files. Training has no dropout, whose masks depend on how sentences are packed.
"""

import csv
import dataclasses
import json
import math
import pathlib
import re
import shlex

import jax
import jax.numpy as jnp
import numpy as np
import optax
import safetensors.numpy
from flax import nnx

from jaxshift.adaptation import Method

_TRAIN = "train --source=train.conll --batch_size=16 --dropout=0"
_BERT = f"{_TRAIN} --model=encoder --learning_rate=0.02"
_ADAPT = f"{_BERT} --epochs=2 --workdir=out --target=new.txt"
_FROM_TAGGER = f"{_TRAIN} --model=run --learning_rate=0.005 --epochs=2 --target=new.txt"
_MULTICELL = "--adapt=multicell --lexicon=names --adapt_options=multicell.word_size=4,multicell.hidden_size=4"
_XPIECE = "retokenize --source=train.conll --target=new.txt --model=encoder --lexicon=names --output=out.jsonl"

# The commands that wrote the stored workdirs.
FINISHED = {
    "run": f"{_BERT} --epochs=20",
    "other": f"{_BERT} --epochs=16 --seed=1",
    "multicell": f"{_TRAIN} --epochs=12 --learning_rate=0.3 --target=new.txt {_MULTICELL}",
}
CUT_OFF = {
    "dann": f"{_BERT} --epochs=4 --target=new.txt --adapt=dann --adapt_options=dann.width=8 --checkpoint_every=6",
    "further": f"{_FROM_TAGGER} --adapt=further --dev=dev.conll --checkpoint_every=3"
    " --adapt_options=distant.min_score=0.5",
}
MONITOR = "monitor --source=tickets.csv --encoder=encoder --horizon=2 --state=monitor"
SWEEP = "launch.grid --output=sweep --test=test.conll --grid=seed=0 -- --source=train.conll --model=encoder --epochs=1"

COMMANDS = {
    "inspect": "inspect --input=train.conll",
    "convert": "convert --input=tickets.csv --output=out.jsonl",
    "fetch": "fetch --data_dir=corpora",
    "compare": "compare --source=dev.conll --target=test.conll --encoder=encoder --seed=1",
    "compare-model": "compare --source=dev.conll --target=tickets.csv --tests=words --model=run --by=channel",
    "compare-redacted": "compare --source=train.conll --target=dev.conll --tests=words,labels --redact",
    "compare-rotation": "compare --source=new.txt --target=today.csv --encoder=encoder --resampling=rotation",
    "matrix": "matrix --corpora=train.conll,dev.conll,test.conll --encoder=encoder --output=out.csv",
    "rank": "rank --corpora=train.conll,test.conll --target=new.txt --encoder=encoder",
    "estimate": "estimate --model=run --source=dev.conll --target=tickets.csv --by=channel --min_f1=0.8",
    "evaluate": "evaluate --model=run --target=test.conll --source=train.conll",
    "tag": "tag --model=run --input=new.txt --output=out.jsonl",
    "audit": "audit --model=run,other --target=test.conll --budget=30 --output=out",
    "monitor": f"{MONITOR.replace('=monitor', '=out')} --target=today.csv",
    "retokenize": f"{_XPIECE} --gold=test.conll",
    "train": f"{_BERT} --epochs=16 --dev=dev.conll --evaluate_every=12 --warmup=0.2 --weight_decay=0.1 --workdir=out",
}
# These read what the release stored.
STORED_FILES = {
    "corpus": "convert --input=tagged.jsonl --output=out.jsonl",
    "predictions": "evaluate --predictions=tagged.jsonl --target=test.conll",
    "subwords": "convert --input=recut.jsonl --output=out.jsonl",
    "xpiece-table": "retokenize --source=train.conll --model=encoder --table=recut.xpiece.json --output=out.jsonl",
    "audit-plan": "audit --plan=audit --labelled=export.jsonl --min_f1=0.5",
    "monitor-state": f"{MONITOR} --target=new.txt",
    "monitor-repeat": f"{MONITOR} --target=today.csv",
    "multicell-tagger": "tag --model=multicell --input=dev.conll --output=out.jsonl",
}
METHODS = {
    "xpiece": f"{_ADAPT} --adapt=xpiece --lexicon=names",
    "random": f"{_ADAPT} --adapt=random --lexicon=names",
    "dann": f"{_ADAPT} --adapt=dann --adapt_options=dann.width=8",
    "cmd": f"{_ADAPT} --adapt=cmd",
    "eada": f"{_ADAPT} --adapt=eada --adapt_options=eada.width=8,eada.bottleneck=4",
    "further": f"{_ADAPT} --adapt=further --lexicon=names",
    "together": f"{_ADAPT} --adapt=together --lexicon=names",
    "mlm": f"{_ADAPT} --adapt=mlm",
    "self_training": f"{_FROM_TAGGER} --workdir=out --adapt=self_training --adapt_options=self_training.min_score=0.5",
    "multicell": f"{_TRAIN} --epochs=2 --workdir=out --target=new.txt {_MULTICELL}",
    "own": f"{_ADAPT} --adapt={__name__}.EveryHook --lexicon=names",
}
DEMO = "demo --model=encoder"

# Wording may improve, and the rest differs between runs. Only their JSON types are pinned.
_PROSE = {"verdict", "warnings", "notes", "caveat", "placement", "doubt", "status", "credit", "next_command"}
_UNSTEADY = {"time", "seconds", "tokens_per_second", "hardware", "revision", "folder", "id", "jaxshift_version"}
_RELATIVE, _ABSOLUTE = 1e-3, 1e-4
# Rounding can move a resample or two across the observed statistic.
_ABSOLUTE_BY_KEY = {"pvalue": 2.5e-3}
# The random control has equally likely segmentations. NumPy's binomial draws change as rounding moves a probability
# across a half, so the release too gives other figures under another JAX.
_RANDOM_CONTROL, _SAMPLING_ERROR = re.compile(r"\.kl_random$|\.kl\.\w+\.random\."), 0.05


@dataclasses.dataclass(frozen=True)
class EveryHook(Method):
    """A user's method that uses all that the release documented of `Method`, `Task` and `Features`."""

    weight: float = 0.5
    needs_distant_labels = True

    def check(self, task):
        task.report(self.name, {"types": list(task.types), "num_target": len(task.target), "seed": task.options.seed})

    def before(self, tagger, task):
        return task.fit("warm", tagger, task.distant, epochs=1, learning_rate=0.01)

    def change_data(self, task):
        seed = task.remember("seed", lambda: int(jax.random.randint(task.key("sample"), (), 0, 1000)))
        return task.source.sample(32, seed=seed)

    def init(self, key, hidden_size):
        return nnx.Linear(hidden_size, 1, rngs=nnx.Rngs(key))

    def optimizer(self):
        return optax.sgd(0.1)

    def loss(self, module, features):
        scores = module(features.hidden)[..., 0]
        gap = features.mean(scores, features.is_source) - features.mean(scores, features.is_target)
        mean_label = features.mean(features.labels.astype(jnp.float32), features.labels >= 0)
        return self.weight * gap**2, {"gap": gap, "mean_label": mean_label, "progress": features.progress}

    def after(self, tagger, task):
        tagged, confidences = task.tag_target("final", tagger)
        task.report(self.name, {"num_tagged": len(tagged), "confidence": float(np.mean(confidences))})
        task.warn("This is a test.")
        return tagger


def json_lines(path):
    return [json.loads(line) for line in pathlib.Path(path).read_text(encoding="utf-8").splitlines()]


def _cell(text):
    try:
        return float(text)
    except ValueError:
        return text


def _weights(path):
    """Returns a fixed projection of each tensor, which any change in its values or their order would move."""
    tensors = safetensors.numpy.load_file(path)
    # Softmax ignores the keys' bias, so its gradient is rounding alone, which Adam magnifies.
    names = sorted(name for name in tensors if not name.endswith("key.bias"))
    return {name: float(np.mean(tensors[name].ravel() * np.cos(np.arange(tensors[name].size)))) for name in names}


def _written(folder):
    """Returns the contents of the documented files that a command wrote."""
    readers = {
        "out.jsonl": json_lines,
        "out.csv": lambda path: [
            {name: _cell(cell) for name, cell in row.items()} for row in csv.DictReader(path.read_text().splitlines())
        ],
        f"{folder}/doccano.jsonl": lambda path: [[row["text"], row["label"]] for row in json_lines(path)],
        f"{folder}/metrics.jsonl": json_lines,
        f"{folder}/model/model.safetensors": _weights,
    }
    return {name: read(pathlib.Path(name)) for name, read in readers.items() if pathlib.Path(name).exists()}


def outcome(cli, command, folder="out"):
    """Runs a command, and returns its exit status, its JSON and what it wrote."""
    status, out, err = cli(*shlex.split(command), "--json")
    assert status in (0, 3), err
    return {"exit status": status, "json": json.loads(out), **_written(folder)}


def _json_type(value):
    return "number" if type(value) in (int, float) else type(value).__name__


def differences(old, new, path="", *, values=True):
    """Yields a line for each key of `old` that `new` lacks, and for each value that differs by more than rounding."""
    key = path.rpartition(".")[2]
    # The ruler's public corpora hold repeats, which inflated the release's distances between them.
    values = values and key not in _PROSE | _UNSTEADY and not (".ruler[" in path and key == "distance")
    if _json_type(old) != _json_type(new):
        yield f"{path} was {old!r} and is {new!r}"
    elif isinstance(old, dict):
        for name in old:
            if name in new:
                yield from differences(old[name], new[name], f"{path}.{name}", values=values and key != "skipped")
            else:
                yield f"{path}.{name} is gone"
    elif isinstance(old, list):
        if values and len(old) != len(new):
            yield f"{path} had {len(old)} items and has {len(new)}"
        for index, pair in enumerate(zip(old, new, strict=False)):
            yield from differences(*pair, f"{path}[{index}]", values=values)
    elif values and old != new:
        tolerance = _SAMPLING_ERROR if _RANDOM_CONTROL.search(path) else _ABSOLUTE_BY_KEY.get(key, _ABSOLUTE)
        if not (isinstance(old, float) and math.isclose(old, new, rel_tol=_RELATIVE, abs_tol=tolerance)):
            yield f"{path} was {old!r} and is {new!r}"
