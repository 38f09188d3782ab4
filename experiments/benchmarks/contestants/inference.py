"""Embedding sentences, and tagging a file that has a sentence on each line."""

import json
import pathlib
from collections.abc import Sequence

from experiments.benchmarks.worker import Run, Turn


def our_embedding(encoder: str, texts: Sequence[str]) -> Run:
    from jaxshift.models import SentenceEncoder

    model = SentenceEncoder(encoder, cache=False)
    return lambda: Turn(model.encode(texts))


def their_embedding(encoder: str, texts: list[str], batch_size: int, dtype: str, compiled: bool) -> Run:
    import torch
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(encoder, model_kwargs={"dtype": dtype})
    if compiled:
        # It calls `forward` itself, which a compiled module would not notice.
        model[0].auto_model.forward = torch.compile(model[0].auto_model.forward, dynamic=True)
    return lambda: Turn(model.encode(texts, batch_size=batch_size, show_progress_bar=False))


def our_tagging(model: str, input: str, output: str) -> Run:
    import jaxshift

    tagger = jaxshift.load_tagger(model)
    return lambda: Turn(jaxshift.tag(tagger, input, output, overwrite=True).num_sentences)


def their_tagging(model: str, input: str, output: str, batch_size: int | None, dtype: str, compiled: bool) -> Run:
    """Runs the pipeline as it comes, or with a `batch_size` on sentences sorted by length."""
    import transformers

    pipeline = transformers.pipeline("token-classification", model, dtype=dtype)
    if compiled:
        pipeline.model.compile(dynamic=True)

    def run() -> Turn:
        rows = [json.loads(line) for line in pathlib.Path(input).read_text().splitlines()]
        texts, order = [" ".join(row["tokens"]) for row in rows], list(range(len(rows)))
        if batch_size:
            lengths = [len(ids) for ids in pipeline.tokenizer(texts)["input_ids"]]
            order.sort(key=lengths.__getitem__)
        for index, found in zip(order, pipeline([texts[i] for i in order], batch_size=batch_size), strict=True):
            tags_by_start, start, tags = {entity["start"]: entity["entity"] for entity in found}, 0, []
            for word in rows[index]["tokens"]:
                tags.append(tags_by_start.get(start, "O"))
                start += len(word) + 1
            rows[index]["ner_tags"] = tags
        pathlib.Path(output).write_text("".join(json.dumps(row) + "\n" for row in rows))
        return Turn(len(rows))

    return run
