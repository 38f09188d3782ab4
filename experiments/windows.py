"""Scores a tagger on long texts, with overlapping windows of several sizes that end anywhere, or where sentences do.

The texts are whole articles of CoNLL-2003's dev split, and one line of 3,000 words that joins other articles of it.

JAXSHIFT_DATA=DIR python -m experiments.windows      # about 6 minutes of one CPU core
"""

import dataclasses
import functools
import itertools
import random
from collections.abc import Iterable
from typing import Any

from absl import flags

import jaxshift
from experiments.records import Records
from jaxshift import Corpus, Sentence
from jaxshift.corpus.sentence import Span
from launch import binary

_MODEL = flags.DEFINE_string("model", "dslim/bert-base-NER", "The tagger.")
_LENGTHS = flags.DEFINE_list("lengths", ["128", "256", "512"], "The windows' sizes, in subwords.")
_NUM_ARTICLES = flags.DEFINE_integer("num_articles", 30, "How many of the 216 articles are scored whole.", 2, 190)
_OUTPUT = flags.DEFINE_string("output", "experiments/results/windows.json", "The file of results.")

_LINE_WORDS = 3000


def _joined(sentences: Iterable[Sentence]) -> Sentence:
    tokens: list[str] = []
    spans: list[Span] = []
    for sentence in sentences:
        spans += [Span(span.start + len(tokens), span.end + len(tokens), span.label) for span in sentence.spans or ()]
        tokens += sentence.tokens
    return Sentence(tuple(tokens), tuple(spans))


def _texts() -> dict[str, list[list[Sentence]]]:
    """Returns the sentences of each text."""
    articles = [list(article) for article in jaxshift.read("corpus:conll2003/dev").documents()]
    random.Random(0).shuffle(articles)
    others = list(itertools.chain.from_iterable(reversed(articles)))
    num_words = itertools.accumulate(len(sentence.tokens) for sentence in others)
    line = [sentence for sentence, total in zip(others, num_words, strict=True) if total <= _LINE_WORDS]
    return {"articles": articles[: _NUM_ARTICLES.value], "line": [line]}


def _scores(tagger: jaxshift.Tagger, corpora: dict[str, Corpus]) -> dict[str, Any]:
    scores = {name: jaxshift.evaluate(tagger, corpus).to_dict() for name, corpus in corpora.items()}
    return {name: {key: own[key] for key in ("f1", "precision", "recall", "num_gold")} for name, own in scores.items()}


def main() -> None:
    records, texts = Records(_OUTPUT.value, {"num_articles": _NUM_ARTICLES.value}), _texts()
    tagger: Any = jaxshift.load_tagger(_MODEL.value, max_length=512, dtype="float32")
    name = _MODEL.value.rstrip("/").rpartition("/")[2]
    whole = {kind: Corpus(list(map(_joined, own))) for kind, own in texts.items()}
    for length, cut in itertools.product(map(int, _LENGTHS.value), ("sentence ends", "anywhere")):
        windowed = dataclasses.replace(tagger, max_length=length, at_sentence_ends=cut == "sentence ends")
        records.fill(f"{name}, {length}, {cut}", functools.partial(_scores, windowed, whole))
    split = {kind: Corpus(list(itertools.chain.from_iterable(own))) for kind, own in texts.items()}
    records.fill(f"{name}, the corpus's own sentences", functools.partial(_scores, tagger, split))


if __name__ == "__main__":
    binary.run(main)
