"""Scores taggers on raw text: here, and as `transformers.pipeline` runs them with each aggregation strategy.

JAXSHIFT_DATA=DIR python -m experiments.pipelines --models=NAME=FOLDER,...      # 5 minutes of a CPU core for each

The tweets are typed out again from their tokens. The news is UD's English PUD, which has its text as it was written.
"""

import dataclasses
import functools
from typing import Any

from absl import flags

import jaxshift
from experiments.advice_targets import LABEL_MAP, TYPES
from experiments.records import Records
from experiments.remembering_tagger import named_models
from experiments.treebanks import with_written_text
from jaxshift import Corpus, Sentence
from jaxshift.corpus.sentence import find_tokens
from jaxshift.corpus.type_names import onto_types
from jaxshift.models.external.pytorch import load_pipeline
from jaxshift.training.raw_text import attached_words
from launch import binary

_MODELS = flags.DEFINE_list("models", ["dslim/distilbert-NER"], "Taggers of CoNLL's types; NAME=MODEL names one.")
_OUTPUT = flags.DEFINE_string("output", "experiments/results/pipelines.json", "The file of results.")

_TEXTS = {"tweets": ("twitter/dev", 1000), "news": ("pud_en", 300)}
_STRATEGIES = ("simple", "first", "average", "max")


def _typed(sentence: Sentence) -> Sentence:
    spaces = ("" if is_attached else " " for is_attached in attached_words(sentence))
    text = "".join(space + word for space, word in zip(spaces, sentence.tokens, strict=True)).lstrip()
    return dataclasses.replace(sentence, text=text, offsets=find_tokens(sentence.tokens, text))


def _raw(name: str, num_sentences: int) -> Corpus:
    corpus = jaxshift.read(f"corpus:{name}")
    if name == "pud_en":
        written = ((own, find_tokens(own.tokens, own.text or "")) for own in with_written_text(corpus))
        corpus = Corpus([dataclasses.replace(own, offsets=offsets) for own, offsets in written if offsets])
    else:
        corpus = Corpus(list(map(_typed, corpus)))
    return corpus.rename_types(onto_types(corpus.entities or (), TYPES, LABEL_MAP)).sample(num_sentences)


def _measure(model: str, gold: Corpus) -> dict[str, Any]:
    import torch
    from transformers.pipelines.token_classification import AggregationStrategy

    pipeline, tagger = load_pipeline(model), jaxshift.load_tagger(model, dtype="float32")

    @functools.cache
    def outputs(text: str) -> list[Any]:
        """The strategies differ only in what they make of these."""
        with torch.inference_mode():
            return [pipeline.forward(own) for own in pipeline.preprocess(text, **pipeline._preprocess_params)]

    def run(strategy: str, texts: list[str]) -> list[Any]:
        return [pipeline.postprocess(outputs(text), AggregationStrategy(strategy)) for text in texts]

    taggers: dict[str, Any] = {own: dataclasses.replace(tagger, decoding=own) for own in ("argmax", "viterbi")}  # type: ignore[type-var]
    taggers |= {own: jaxshift.TextPredictor(functools.partial(run, own), cache=False) for own in _STRATEGIES}
    result = jaxshift.evaluate(list(taggers.values()), gold, types=TYPES)
    return {
        "num_gold": result.num_gold,
        "f1": {name: own.f1 for name, own in zip(taggers, result.models, strict=True)},
    }


def main() -> None:
    records = Records(_OUTPUT.value, {name: list(own) for name, own in _TEXTS.items()})
    for name, model in named_models(_MODELS.value).items():
        for kind, (corpus, num_sentences) in _TEXTS.items():
            records.fill(f"{name}, {kind}", functools.partial(_measure, model, _raw(corpus, num_sentences)))


if __name__ == "__main__":
    binary.run(main)
