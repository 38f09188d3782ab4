"""Benchmarks of BERT: embedding, tagging and training."""

import json
import pathlib
import statistics
from typing import Any

import numpy as np

import jaxshift
from experiments.benchmarks.race import Contestant, Figures, race
from experiments.benchmarks.setting import Setting, matrix_product
from jaxshift.corpus.tags import tags_from_spans
from jaxshift.models import devices

_TAGGER = "dslim/bert-base-NER"


def lowest_cosine(first: Any, second: Any) -> float:
    first, second = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True) for vectors in (first, second))
    return float(np.sum(first * second, axis=1).min())


def embedding_task(setting: Setting, size: int) -> dict[str, Any]:
    samples = (setting.corpus(name).sample(size // 2) for name in ("conll2003", "wnut17"))
    # Without repeats, which only we would skip.
    texts = dict.fromkeys(" ".join(sentence.tokens) for sample in samples for sentence in sample)
    return {"encoder": setting.encoder, "texts": list(texts)}


def embedding(setting: Setting) -> Figures:
    task = embedding_task(setting, setting.size(2000, toy=20, accelerator=10_000))
    peers = {
        f"sentence-transformers, batch {size}{suffix}": setting.peer(
            "sentence-transformers", "inference:their_embedding", task | way | {"batch_size": size}
        )
        for size in setting.size([32], toy=[32], accelerator=[32, 512])
        for suffix, way in setting.torch_variants()
    }
    outcome = race({"jaxshift": Contestant("inference:our_embedding", task)} | peers, num_rounds=setting.num_rounds)
    figures = outcome.figures()
    for name in peers:
        figures[name]["lowest_cosine"] = cosine = lowest_cosine(outcome.output("jaxshift"), outcome.output(name))
        np.testing.assert_array_less(0.99 if setting.is_rounded else 0.9999, cosine)
    return figures


def tagging_task(setting: Setting, size: int) -> dict[str, Any]:
    sample = setting.corpus("conll2003/test").sample(size)
    return {"model": setting.tagger(_TAGGER), "input": setting.rows_file("input", sample)}


def share_alike(first: pathlib.Path, second: pathlib.Path) -> float:
    """Returns the share of words to which two tagged files give the same type, or none."""
    types = [
        [tag[2:] for sentence in corpus for tag in tags_from_spans(sentence.spans or (), len(sentence.tokens))[0]]
        for corpus in map(jaxshift.read, (first, second))
    ]
    return float(np.mean(np.equal(types[0], types[1])))


def tagging(setting: Setting) -> Figures:
    task = tagging_task(setting, setting.size(400, toy=20, accelerator=3000))
    ways = {
        f"pipeline, {name}{suffix}": way | {"batch_size": batch_size}
        for name, batch_size in (("default", None), ("sorted batches", setting.size(16, toy=4, accelerator=128)))
        for suffix, way in setting.torch_variants()
    }
    outputs = {name: setting.scratch / f"{number}.jsonl" for number, name in enumerate(("jaxshift", *ways))}
    contestants = {"jaxshift": Contestant("inference:our_tagging", task | {"output": outputs["jaxshift"]})} | {
        name: setting.peer("transformers", "inference:their_tagging", task | way | {"output": outputs[name]})
        for name, way in ways.items()
    }
    figures = race(contestants, num_rounds=setting.num_rounds).figures()
    for name in ways:
        figures[name]["share_alike"] = share = share_alike(outputs["jaxshift"], outputs[name])
        # Random weights leave many near ties for rounding to break.
        np.testing.assert_array_less(0.9 if setting.is_rounded else 0.999, share)
    return figures


def loss_task(setting: Setting, model: pathlib.Path) -> dict[str, Any]:
    few = setting.corpus("conll2003/train").sample(16)
    return {"model": model, "source": setting.rows_file("few", few), "num_steps": 3}


def flops_per_token(model: pathlib.Path) -> int:
    config = json.loads((model / "config.json").read_text())
    return 72 * config["num_hidden_layers"] * config["hidden_size"] ** 2


def training_task(setting: Setting, model: str, *, batch_size: int, num_steps: int) -> dict[str, Any]:
    source = setting.rows_file("source", setting.corpus("conll2003/train"))
    return {"model": setting.tagger(model), "source": source, "batch_size": batch_size, "num_steps": num_steps}


def training(setting: Setting, model: str | None, num_steps: int) -> Figures:
    """Trains `model`, or else the encoder, at batch 32 with dropout and AdamW."""
    num_steps = setting.size(num_steps, toy=2, accelerator=100)
    task = training_task(setting, model or setting.encoder, batch_size=32, num_steps=num_steps)
    few = loss_task(setting, task["model"])
    checkers = {
        "ours": Contestant("our_trainer:last_loss", few),
        "theirs": setting.peer("transformers", "their_trainer:last_loss", few),
    }
    checked = race(checkers, num_rounds=1, first_apart=False)
    losses = {name: checked.output(name) for name in checkers}
    np.testing.assert_allclose(
        losses["ours"], losses["theirs"], rtol=0.05 if devices.compute_dtype() == "bfloat16" else 1e-3
    )
    peers = {
        f"Trainer, {name}{suffix}": setting.peer(
            "transformers", "their_trainer:steps", task | way | {"grouped": grouped}
        )
        for name, grouped in (("length-grouped", True), ("default", False))
        for suffix, way in setting.torch_variants()
    }
    contestants = {
        "jaxshift": Contestant("our_trainer:steps", task),
        "matrix product": matrix_product(flops_per_token(task["model"]), devices.compute_dtype()),
    }
    outcome = race(contestants | peers, num_rounds=setting.num_rounds)
    figures = outcome.figures(unit="subwords")
    for name in ("jaxshift", *peers):
        shares = [reply["output"] for reply in outcome.replies[name][1:]]
        figures[name]["share_not_padding"] = round(statistics.mean(shares), 3)
    return figures | {"third loss without dropout": losses}
