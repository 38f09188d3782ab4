"""The labelled corpora on which `estimate` and `audit` are judged, for taggers trained on CoNLL-2003."""

import dataclasses
import functools
from collections.abc import Callable

import jaxshift
from jaxshift import Corpus
from jaxshift.corpus.type_names import onto_types

TYPES = ("PER", "LOC", "ORG")
LABEL_MAP = dict.fromkeys(["researcher", "writer", "scientist"], "PER") | {"country": "LOC"}
LABEL_MAP |= dict.fromkeys(["company", "group", "sportsteam", "university"], "ORG")
_MOST_WORDS = 79
_NUM_SOURCE = 1000
_PARTS = {
    "wikigold": ["wikigold"],
    "crossner/literature": ["crossner/literature/test"],
    "crossner/ai": ["crossner/ai/test"],
    "crossner/science": ["crossner/science/test"],
    "webpage": ["webpage/test", "webpage/dev"],
    "twitter": ["twitter/test"],
    "wnut17": ["wnut17/test"],
    "btc": ["btc"],
    "sec": ["sec"],
    "re3d": ["re3d"],
    "ewt": ["ewt/test"],
    "pud_en": ["pud_en"],
}
_CASES: dict[str, Callable[[str], str]] = {"conll2003/upper": str.upper, "conll2003/lower": str.lower}
TARGETS = (*_PARTS, *_CASES)
# Held out: they played no part in choosing the method.
UNSEEN = ("conll2003/dev", "wnut17/dev", "twitter/dev", "gum/test")
# They are labelled by other rules than CoNLL's: re3d and gum mark common nouns, and btc the @ before a name.
OTHER_RULES = ("re3d", "btc", "gum/test")


def family(target: str) -> str:
    """Targets of one family are too alike for one to vouch for another."""
    return target.partition("/")[0].replace("wnut17", "twitter")


def _read(name: str, parts: list[str]) -> Corpus:
    sentences = [s for part in parts for s in jaxshift.read(f"corpus:{part}") if len(s.tokens) <= _MOST_WORDS]
    corpus = Corpus(sentences, name)
    return corpus.rename_types(onto_types(corpus.entities or (), TYPES, LABEL_MAP))


def _conll() -> tuple[Corpus, Corpus]:
    """Returns two parts of CoNLL's test split that share no document."""
    return _read("conll2003", ["conll2003/test"]).split(0.5)


@functools.cache
def source() -> Corpus:
    return _conll()[0].sample(_NUM_SOURCE)


def target(name: str, num_sentences: int) -> Corpus:
    if name not in _CASES:
        return _read(name, _PARTS.get(name, [name])).sample(num_sentences)
    sample = _conll()[1].sample(num_sentences)
    return Corpus([dataclasses.replace(s, tokens=tuple(map(_CASES[name], s.tokens))) for s in sample], name)
