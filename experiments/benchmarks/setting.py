"""What the benchmarks run on: corpora, models, sizes and peers, for a CPU, an accelerator or a trial."""

import dataclasses
import json
import pathlib
import sys
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

from flax import nnx

import jaxshift
from experiments.benchmarks.race import Contestant
from jaxshift.corpus.tags import tags_from_spans
from jaxshift.models import devices
from jaxshift.models.bert import Bert
from jaxshift.models.hub import ModelFiles
from jaxshift.models.pretrained import Pretrained
from jaxshift.models.token_classifier import TokenClassifier

T = TypeVar("T")
_BERT_BASE = {"num_hidden_layers": 12, "hidden_size": 768, "num_attention_heads": 12, "intermediate_size": 3072}
_TOY_BERT = {"num_hidden_layers": 1, "hidden_size": 32, "num_attention_heads": 2, "intermediate_size": 128}
_TOY_CORPORA = {"conll2003": "demo:news", "wnut17": "demo:posts"}
_TYPES = "PER", "LOC", "ORG", "MISC"


@dataclasses.dataclass(frozen=True, kw_only=True)
class Setting:
    """One run of the benchmarks.

    Attributes:
        scratch: An empty folder.
        peer_python: The interpreter that has the peers.
        encoder: MiniLM's name or folder.
        num_rounds: Warm turns for each contestant.
        accelerator: Whether peers run in bfloat16 and compiled too, and BERT-base has random weights.
        toy: Whether everything is tiny, to try the benchmarks themselves.
    """

    scratch: pathlib.Path
    peer_python: str
    encoder: str
    num_rounds: int
    accelerator: bool
    toy: bool

    def size(self, cpu: T, *, toy: T, accelerator: T | None = None) -> T:
        return toy if self.toy else accelerator if self.accelerator and accelerator is not None else cpu

    @property
    def is_rounded(self) -> bool:
        """Whether any contestant's models run in bfloat16."""
        return self.accelerator or devices.compute_dtype() == "bfloat16"

    def corpus(self, name: str) -> jaxshift.Corpus:
        return jaxshift.read(_TOY_CORPORA[name.partition("/")[0]] if self.toy else f"corpus:{name}").unify_types()

    def rows_file(self, name: str, corpus: jaxshift.Corpus) -> pathlib.Path:
        """Writes `tokens` and `ner_tags` as JSON lines, which every contestant can read."""
        with (path := self.scratch / f"{name}.jsonl").open("w") as file:
            for sentence in corpus:
                tags, _ = tags_from_spans(sentence.spans or (), len(sentence.tokens))
                print(json.dumps({"tokens": sentence.tokens, "ner_tags": tags}), file=file)
        return path

    def tagger(self, model: str) -> pathlib.Path:
        """Saves a model with a head for CoNLL's types, so that every contestant starts from the same weights."""
        is_random = self.toy or (self.accelerator and model != self.encoder)
        start = Pretrained(ModelFiles(self.encoder if is_random else model))
        types = {name: name if name in start.types else None for name in _TYPES}
        tagger, folder = start.for_training(types, dtype="float32", seed=0), self.scratch / "tagger"
        if is_random:
            sizes = _TOY_BERT if self.toy else _BERT_BASE
            layers, hidden, heads, wide = sizes.values()
            config = dataclasses.replace(
                start.config, num_layers=layers, hidden_size=hidden, num_heads=heads, intermediate_size=wide
            )
            network = TokenClassifier(Bert(config, rngs=nnx.Rngs(0)), len(tagger.tags), rngs=nnx.Rngs(1))
            tagger = dataclasses.replace(tagger, network=network, config_json=tagger.config_json | sizes)
        tagger.save(folder, overwrite=True)
        return folder

    def peer(self, package: str, entry: str, options: Mapping[str, Any]) -> Contestant:
        # jaxshift has fetched the models by then, and does not ask the hub again either.
        return Contestant(entry, options, package, self.peer_python, {"HF_HUB_OFFLINE": "1"})

    def torch_variants(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """Yields what to add to a PyTorch peer's name and options, for each way to run it."""
        yield "", {"dtype": "float32", "compiled": False}
        if self.accelerator:
            yield ", bfloat16", {"dtype": "bfloat16", "compiled": False}
            yield ", bfloat16, compiled", {"dtype": "bfloat16", "compiled": True}


def command(*arguments: str, num_pinned: int = 0, environment: Mapping[str, str] | None = None) -> Contestant:
    """Returns the contestant that runs a command of jaxshift's from start to end."""
    options = {"arguments": [sys.executable, "-m", "jaxshift", *arguments], "num_pinned": num_pinned}
    return Contestant("plain:command", options, environment=environment or {})


def matrix_product(flops_per_unit: float, dtype: str = "float32") -> Contestant:
    return Contestant("plain:matrix_product", {"flops_per_unit": flops_per_unit, "dtype": dtype}, "jax")
