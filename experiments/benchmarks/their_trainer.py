"""Times steps of transformers' Trainer, spread evenly over an epoch in the order that it would take by itself."""

import time
from typing import Any

import transformers


class _Stopwatch(transformers.TrainerCallback):
    def __init__(self) -> None:
        self.ends: list[float] = []

    def on_step_end(self, *arguments: Any, **keywords: Any) -> None:
        self.ends.append(time.perf_counter())


def _rows(task: dict[str, Any], tokenizer: Any, names: list[str]) -> list[dict[str, list[int]]]:
    encoded = tokenizer(task["tokens"], is_split_into_words=True)
    rows = []
    for index, tags in enumerate(task["tags"]):
        words = encoded.word_ids(index)
        firsts = [None if word == before else word for word, before in zip(words, [None, *words], strict=False)]
        labels = [-100 if word is None else names.index(tags[word]) for word in firsts]
        rows.append({name: values[index] for name, values in encoded.items()} | {"labels": labels})
    return rows


def timed_steps(task: dict[str, Any], *, grouped: bool, turn: int) -> dict[str, float]:
    """Returns the real subwords, the padded ones and the seconds, without a first step that sets up the optimizer."""
    names = sorted({tag for tags in task["tags"] for tag in tags})
    tokenizer = transformers.AutoTokenizer.from_pretrained(task["model"])
    rows, size, stopwatch = _rows(task, tokenizer, names), task["batch_size"], _Stopwatch()
    settings = {"per_device_train_batch_size": size, "num_train_epochs": 1, "save_strategy": "no", "report_to": []}
    trainer = transformers.Trainer(
        transformers.AutoModelForTokenClassification.from_pretrained(task["model"], num_labels=len(names)),
        transformers.TrainingArguments(
            task["scratch"], group_by_length=grouped, disable_tqdm=True, seed=turn, **settings
        ),
        data_collator=transformers.DataCollatorForTokenClassification(tokenizer),
        train_dataset=rows,
        callbacks=[stopwatch],
    )
    order = list(trainer._get_train_sampler())
    batches = [order[start : start + size] for start in range(0, len(order) - size + 1, size)]
    # Grouped batches run from long to short and start again, so those that are timed must span all lengths.
    batches.sort(key=lambda batch: max(len(rows[index]["labels"]) for index in batch))
    timed = [batches[int((step + 0.5) * len(batches) / task["num_steps"])] for step in range(task["num_steps"])]
    chosen = [index for batch in (batches[0], *timed) for index in batch]
    trainer._get_train_sampler = lambda *_: chosen
    trainer.train()
    lengths = [[len(rows[index]["labels"]) for index in batch] for batch in timed]
    return {
        "num_tokens": sum(map(sum, lengths)),
        "num_slots": size * sum(map(max, lengths)),
        "seconds": stopwatch.ends[-1] - stopwatch.ends[0],
        "epoch_real_share": sum(len(rows[i]["labels"]) for b in batches for i in b)
        / sum(size * max(len(rows[i]["labels"]) for i in b) for b in batches),
    }
