"""Reading, inspecting, converting and fetching corpora."""

import dataclasses
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

from jaxshift import option
from jaxshift.advice.options import SampleOptions
from jaxshift.api import arguments
from jaxshift.api.arguments import CorpusLike
from jaxshift.api.output_paths import declaring_outputs
from jaxshift.corpus import catalog, fetching, sampling
from jaxshift.corpus.corpus import Corpus
from jaxshift.corpus.locations import Several
from jaxshift.corpus.options import Column, ReadOptions
from jaxshift.corpus.reading import CorpusStream, read_corpus, read_data
from jaxshift.corpus.summary import CorpusSummary
from jaxshift.corpus.writing import output_format, write_sentences
from jaxshift.errors import InputError
from jaxshift.files import PathLike

_NAMED = re.compile(r"(corpus|demo):[\w/.\-]+")


@option.documented(arguments.Inspect, arguments.Reading)
def read(
    input: CorpusLike,
    *,
    format: str | None = None,
    language: str = "en",
    encoding: str | None = None,
    token_column: Column | None = None,
    tag_column: Column | None = None,
    text_column: Column | None = None,
    id_column: Column | None = None,
    sentence_column: Column | None = None,
    tag_names: Sequence[str] | None = None,
    sheet: str | None = None,
    data_dir: PathLike | None = None,
) -> Corpus:
    """Reads a corpus. The other functions take the same `input` too, and read it with these defaults.

    Data in memory will do too: a list of texts, of token lists or of rows, a pandas frame, or a Hugging Face dataset.
    A list of corpora, or of paths, is joined into one.

    Raises:
        InputError: With the file, the line, the cause and the fix.
    """
    return as_corpus(input, option.select(arguments.Reading, locals()))


@option.documented(arguments.Inspect)
def inspect(input: CorpusLike) -> CorpusSummary:
    """Returns a corpus's format, size and entity counts, and notes on how it was read."""
    return CorpusSummary.of(as_corpus(input))


@option.documented(arguments.Convert)
@declaring_outputs
def convert(
    input: CorpusLike, output: PathLike, *, to: str | None = None, dedup: bool = False, overwrite: bool = False
) -> CorpusSummary:
    """Writes a corpus to a file, whole or not at all, and returns a summary whose notes say what was left out."""
    to = output_format(output, to)
    corpus = as_corpus(input).dedup() if dedup else as_corpus(input)
    notes = write_sentences(corpus, output, name=corpus.name, to=to, overwrite=overwrite)
    return dataclasses.replace(inspect(corpus), name=os.fspath(output), format=to, notes=(*corpus.notes, *notes))


@option.documented(arguments.Fetch)
def fetch(
    corpora: Sequence[str] = (),
    models: Sequence[str] = (),
    *,
    data_dir: PathLike | None = None,
    mirror: str | None = None,
    overwrite: bool = False,
) -> fetching.Fetched:
    """Downloads corpora and models, and returns their places and licences. Given neither, it lists the catalog.

    Raises:
        InputError: If a download fails; or for a corpus whose licence forbids this, with how to get it.
    """
    corpora, models = ([names] if isinstance(names, str) else [*filter(None, names)] for names in (corpora, models))
    root = catalog.data_folder(data_dir)
    if not corpora and not models:
        return fetching.Fetched(tuple(fetching.described(name, root) for name in catalog.CATALOG), ())
    names = fetching.checked_names(corpora, root)
    found = tuple(fetching.fetch_corpus(name, root, mirror=mirror, overwrite=overwrite) for name in names)
    if not models:
        return fetching.Fetched(found, ())
    from jaxshift.models.fetching import fetch_model

    copies = root if data_dir else None
    return fetching.Fetched(found, tuple(fetch_model(name, copies, overwrite=overwrite) for name in models))


def _names_corpus(item: object) -> bool:
    if not isinstance(item, str):
        return isinstance(item, os.PathLike)
    return bool(_NAMED.fullmatch(item)) or (("." in item or "/" in item) and os.path.exists(item))


def _as_argument(given: Any) -> Any:
    """Returns a list of paths as one argument, and anything else as it is."""
    is_listed = isinstance(given, list | tuple) and given and all(map(_names_corpus, given))
    return Several.of(given) if is_listed else given


def as_corpus(corpus: CorpusLike, options: ReadOptions | None = None) -> Corpus:
    """Returns a corpus argument as a `Corpus`, reading it if need be."""
    if isinstance(corpus, Corpus):
        return corpus
    corpus = _as_argument(corpus)
    if isinstance(corpus, str | os.PathLike):
        return read_corpus(os.fspath(corpus), options or ReadOptions())
    return read_data(corpus, options or ReadOptions())


def as_stream(corpus: CorpusLike | CorpusStream, options: ReadOptions) -> Corpus | CorpusStream:
    """Leaves a file unread, so that it may be of any size."""
    corpus = _as_argument(corpus)
    if isinstance(corpus, str | os.PathLike):
        return CorpusStream(os.fspath(corpus), options)
    return corpus if isinstance(corpus, CorpusStream) else as_corpus(corpus, options)


def sample_of(target: CorpusLike | CorpusStream, options: SampleOptions) -> sampling.Sample:
    """Samples a file as it is read."""
    return sampling.sample(as_stream(target, ReadOptions()), options.max_sentences, by=options.by, seed=options.seed)


def listed(given: Any, kinds: tuple[type, ...]) -> list[Any]:
    """Tells a list of models or corpora from one that is itself a list, as a corpus in memory may be."""
    is_several = isinstance(given, list | tuple) and all(isinstance(item, (str, os.PathLike, *kinds)) for item in given)
    return list(given) if is_several else [given]


def named_corpora(corpora: Sequence[CorpusLike] | Mapping[str, CorpusLike], purpose: str) -> list[Corpus]:
    """Returns the corpora under names that tell them apart, as a split's two halves would not be."""
    if not isinstance(corpora, Sequence | Mapping) or isinstance(corpora, str) or len(corpora) < 2:
        raise InputError(f"{purpose} needs at least two corpora. List them, as in --corpora=a.conll,b.conll,c.txt.")
    if isinstance(corpora, Mapping):
        return [dataclasses.replace(as_corpus(corpus), name=str(name)) for name, corpus in corpora.items()]
    loaded = list(map(as_corpus, corpora))
    names = [corpus.name for corpus in loaded]
    return [
        corpus
        if corpus.name and names.count(corpus.name) == 1
        else dataclasses.replace(corpus, name=f"{corpus.name or 'corpus'} ({number})")
        for number, corpus in enumerate(loaded, 1)
    ]
