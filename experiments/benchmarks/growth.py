"""How the commands' time and memory grow with ten times the input. Each runs once, with empty caches."""

import dataclasses
import pathlib
from collections.abc import Callable

import jaxshift
from experiments.benchmarks.large_corpus import write_large_corpus
from experiments.benchmarks.race import Contestant, Figures, race
from experiments.benchmarks.setting import Setting, command
from experiments.xpiece_divergence import LABEL_MAP, TYPES

_ENDINGS = "", "a", "o", "i", "en", "er", "us", "ia", "son", "ov"


def _at_both_sizes(size: int, contestant: Callable[[int], Contestant]) -> Figures:
    contestants = {f"{size * times:,} sentences": contestant(times) for times in (1, 10)}
    return race(contestants, num_rounds=1, first_apart=False).figures()


def _copies(setting: Setting, corpus: jaxshift.Corpus, times: int) -> pathlib.Path:
    """Mere copies would be embedded once, and leave X-Piece's problem as small, so each has names of its own."""
    copies = [
        dataclasses.replace(sentence, tokens=tuple(w + ending if w.istitle() else w for w in sentence.tokens))
        for ending in _ENDINGS[:times]
        for sentence in corpus
    ]
    return setting.rows_file(f"{corpus.name.replace('/', '-')}-{times}".replace(":", "-"), jaxshift.Corpus(copies))


def counting(setting: Setting) -> Figures:
    size = setting.size(100_000, toy=100)

    def contestant(times: int) -> Contestant:
        paths = {role: setting.scratch / f"{role}{times}.conll" for role in ("source", "target")}
        for seed, path in enumerate(paths.values()):
            write_large_corpus(path, size * times, seed=seed)
        sides = (f"--{role}={path}" for role, path in paths.items())
        return command("compare", *sides, "--tests=words,labels", "--nocache")

    return _at_both_sizes(size, contestant)


def embedding(setting: Setting) -> Figures:
    size = setting.size(500, toy=10)
    corpora = {"source": setting.corpus("conll2003"), "target": setting.corpus("wnut17")}

    def contestant(times: int) -> Contestant:
        sides = (f"--{role}={_copies(setting, corpus, 1)}" for role, corpus in corpora.items())
        embedded = "--tests=embeddings", f"--max_sentences={size * times}", f"--encoder={setting.encoder}"
        return command("compare", *sides, *embedded, "--nocache")

    return _at_both_sizes(size, contestant)


def tagging(setting: Setting) -> Figures:
    sample, model = setting.corpus("conll2003/test").sample(setting.size(1000, toy=10)), setting.tagger(setting.encoder)

    def contestant(times: int) -> Contestant:
        files = f"--input={_copies(setting, sample, times)}", f"--output={setting.scratch}/tagged{times}.jsonl"
        return command("tag", f"--model={model}", *files, "--nocache")

    return _at_both_sizes(len(sample), contestant)


def training(setting: Setting) -> Figures:
    """Both runs take the same few steps, so that the difference is in reading and planning."""
    source, model = setting.corpus("conll2003/train"), setting.tagger(setting.encoder)

    def contestant(times: int) -> Contestant:
        files = f"--source={_copies(setting, source, times)}", f"--workdir={setting.scratch}/run{times}"
        return command("train", f"--model={model}", *files, f"--epochs={0.02 / times}", "--nocache")

    return _at_both_sizes(len(source), contestant)


def retokenizing(setting: Setting) -> Figures:
    source = setting.corpus("conll2003/train")
    target = "demo:posts" if setting.toy else "corpus:twitter/train"
    types = f"--types={','.join(TYPES)}", f"--label_map={','.join(map('='.join, LABEL_MAP.items()))}"
    model = [f"--model={setting.encoder}"] if setting.accelerator or setting.toy else []

    def contestant(times: int) -> Contestant:
        files = f"--source={_copies(setting, source, times)}", f"--output={setting.scratch}/recut{times}.jsonl"
        return command("retokenize", *files, f"--target={target}", "--distant_labels", *types, *model, "--nocache")

    return _at_both_sizes(len(source), contestant)
