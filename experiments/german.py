"""Goes the whole way from an English tagger to German text: compares, estimates, adapts and audits.

JAXSHIFT_DATA=DIR python -m experiments.german      # about 20 minutes of one CPU core

The target is UD's German PUD. Its labels serve only as the truth, and as the audit's corrections.
"""

import dataclasses
import functools
import pathlib
from typing import Any

from absl import flags

import jaxshift
from experiments import advice_targets
from experiments.advice_targets import TYPES
from experiments.records import Records
from experiments.remembering_tagger import RememberingTagger
from jaxshift import Corpus
from jaxshift.adaptation.distant import bare_text
from jaxshift.cli.process import keep_freed_memory
from launch import binary

_MODEL = flags.DEFINE_string("model", "dslim/distilbert-NER", "The English tagger.")
_WORKDIR = flags.DEFINE_string("workdir", "build/german", "Holds the run, the audit and the taggers' outputs.")
_OUTPUT = flags.DEFINE_string("output", "experiments/results/german.json", "The file of results.")

_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_MAX_WORDS, _NUM_SENTENCES = 30_000, 500


def _part(result: Any, *keys: str) -> dict[str, Any]:
    return {key: value for key, value in result.to_dict().items() if key in (*keys, "warnings")}


def _compared(source: Corpus, target: Corpus) -> dict[str, Any]:
    result = jaxshift.compare(source, target, encoder=_ENCODER, max_sentences=_NUM_SENTENCES)
    return _part(result, "shifted") | {name: test.distance for name, test in result.tests.items()}


def _adapted(text: Corpus) -> dict[str, Any]:
    source = {"source": "corpus:conll2003/train", "source_dev": "corpus:conll2003/dev"}
    settings: dict[str, Any] = source | {"types": TYPES, "max_words": _MAX_WORDS, "workdir": _WORKDIR.value}
    result = jaxshift.adapt(_MODEL.value, target=text, **settings)
    return _part(result, "chosen", "candidates", "source")


def _estimated(tagger: jaxshift.Tagger, text: Corpus, reference: jaxshift.Tagger | None) -> dict[str, Any]:
    source = advice_targets.source()
    return _part(jaxshift.estimate(tagger, source, text, reference=reference, types=TYPES), "f1", "interval", "signals")


def _audited(taggers: list[jaxshift.Tagger], gold: Corpus) -> dict[str, Any]:
    folder, spans = pathlib.Path(_WORKDIR.value, "audit"), {sentence.tokens: sentence.spans for sentence in gold}
    plan = jaxshift.audit(taggers, bare_text(gold), types=TYPES, output=folder, overwrite=True)
    tasks = jaxshift.read(plan.files["doccano"])
    result = jaxshift.audit(plan=folder, labelled=[dataclasses.replace(own, spans=spans[own.tokens]) for own in tasks])
    [gain] = result.comparisons
    return {"f1": [own.f1 for own in result.models], "gain": gain.difference, "interval": gain.interval}


def main() -> None:
    records = Records(_OUTPUT.value, {"model": _MODEL.value, "encoder": _ENCODER, "max_words": _MAX_WORDS})
    gold = jaxshift.read("corpus:pud_de")
    text = bare_text(gold)
    for name in ("pud_en", "pud_de"):
        records.fill(
            f"compare, {name}", functools.partial(_compared, advice_targets.source(), jaxshift.read(f"corpus:{name}"))
        )
    records.fill("adapt", lambda: _adapted(text))
    start, adapted = (RememberingTagger(own, _WORKDIR.value) for own in (_MODEL.value, _WORKDIR.value))
    records.fill("truth", lambda: [own.f1 for own in jaxshift.evaluate([start, adapted], gold, types=TYPES).models])
    records.fill("estimate, start", lambda: _estimated(start, text, None))
    records.fill("estimate, start with the reference", lambda: _estimated(start, text, adapted))
    records.fill("estimate, adapted", lambda: _estimated(adapted, text, None))
    records.fill("audit", lambda: _audited([start, adapted], gold))


if __name__ == "__main__":
    keep_freed_memory()
    binary.run(main)
