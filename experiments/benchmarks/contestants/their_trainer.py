"""Training with transformers' Trainer, on a file of `tokens` and `ner_tags`."""

import itertools
import json
import pathlib
import time
from typing import Any

import torch
import transformers

from experiments.benchmarks.worker import Run, Turn

_Row = dict[str, list[int]]


class _Stopwatch(transformers.TrainerCallback):
    def __init__(self, *marked_steps: int) -> None:
        self._marked_steps = marked_steps
        self.times: list[float] = []

    def on_step_end(self, arguments: Any, state: Any, control: Any, **keywords: Any) -> None:
        if state.global_step in self._marked_steps:
            if torch.cuda.is_available():
                torch.cuda.synchronize()
            self.times.append(time.perf_counter())


def _rows(model: str, source: str) -> list[_Row]:
    sentences = [json.loads(line) for line in pathlib.Path(source).read_text().splitlines()]
    numbers = transformers.AutoConfig.from_pretrained(model).label2id
    tokenizer = transformers.AutoTokenizer.from_pretrained(model)
    encoded = tokenizer([sentence["tokens"] for sentence in sentences], is_split_into_words=True)
    rows = []
    for index, sentence in enumerate(sentences):
        words = encoded.word_ids(index)
        firsts = [None if word == before else word for word, before in zip(words, [None, *words], strict=False)]
        labels = [-100 if word is None else numbers[sentence["ner_tags"][word]] for word in firsts]
        rows.append({name: values[index] for name, values in encoded.items()} | {"labels": labels})
    return rows


def _trainer(model: str, rows: list[_Row], config: dict[str, Any], **settings: Any) -> Any:
    return transformers.Trainer(
        transformers.AutoModelForTokenClassification.from_pretrained(model, **config),
        transformers.TrainingArguments(f"{model}/run", save_strategy="no", report_to=[], disable_tqdm=True, **settings),
        data_collator=transformers.DataCollatorForTokenClassification(
            transformers.AutoTokenizer.from_pretrained(model)
        ),
        train_dataset=rows,
    )


def steps(model: str, source: str, batch_size: int, num_steps: int, grouped: bool, dtype: str, compiled: bool) -> Run:
    """Times batches from all over an epoch of the Trainer's own making, after those that set it up."""
    rows, turns = _rows(model, source), itertools.count()
    settings = {"group_by_length": grouped, "bf16": dtype == "bfloat16", "torch_compile": compiled}
    settings |= {"use_cpu": not torch.cuda.is_available()}

    def run() -> Turn:
        trainer = _trainer(
            model, rows, {}, per_device_train_batch_size=batch_size, num_train_epochs=1, seed=next(turns), **settings
        )
        order = list(trainer._get_train_sampler())
        batches = [order[start : start + batch_size] for start in range(0, len(order) - batch_size + 1, batch_size)]
        # Grouped batches run from long to short and start again, so those that are timed must span all lengths.
        batches.sort(key=lambda batch: -max(len(rows[index]["labels"]) for index in batch))
        timed = [batches[int((step + 0.5) * len(batches) / num_steps)] for step in range(num_steps)]
        # The longest batch claims all the memory; torch.compile starts again at the second shape that it meets.
        untimed = [batches[0], batches[-1]] if compiled else [batches[0]]
        trainer._get_train_sampler = lambda *_: [index for batch in (*untimed, *timed) for index in batch]
        trainer.add_callback(stopwatch := _Stopwatch(len(untimed), len(untimed) + num_steps))
        trainer.train()
        lengths = [[len(rows[index]["labels"]) for index in batch] for batch in timed]
        amount, (start, end) = sum(map(sum, lengths)), stopwatch.times
        return Turn(amount / (batch_size * sum(map(max, lengths))), amount, end - start)

    return run


def last_loss(model: str, source: str, num_steps: int) -> Run:
    """Takes a few steps on the whole file, without dropout."""
    rows, config = _rows(model, source), {"hidden_dropout_prob": 0, "attention_probs_dropout_prob": 0}

    def run() -> Turn:
        settings = {"per_device_train_batch_size": len(rows), "num_train_epochs": num_steps, "logging_steps": 1}
        trainer = _trainer(model, rows, config, **settings)
        trainer.train()
        return Turn(trainer.state.log_history[num_steps - 1]["loss"])

    return run
