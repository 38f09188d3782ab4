"""Loading a tagger, and tagging with it."""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import Any, TypeVar, cast, overload

from jaxshift import option
from jaxshift.api import arguments
from jaxshift.api.arguments import CorpusLike, ModelLike
from jaxshift.api.corpora import as_corpus, as_stream
from jaxshift.api.output_paths import declaring_outputs
from jaxshift.corpus.blocks import parse_blocks
from jaxshift.corpus.corpus import Corpus
from jaxshift.corpus.options import Column
from jaxshift.corpus.reading import CorpusStream
from jaxshift.corpus.summary import CorpusSummary
from jaxshift.corpus.writing import output_format
from jaxshift.errors import InputError
from jaxshift.files import PathLike, refuse_existing
from jaxshift.models.options import RunOptions
from jaxshift.models.predictor import Predictor
from jaxshift.models.tagger import Tagger

_Noted = TypeVar("_Noted", Corpus, CorpusSummary)


@option.documented(arguments.LoadTagger)
def load_tagger(
    model: PathLike, *, max_length: int | None = None, dtype: str = "auto", decoding: str | None = None
) -> Tagger:
    """Returns a token-classification model as a tagger, with its own tags in their own order."""
    from jaxshift.models import loading

    return loading.load_tagger(model, option.select(RunOptions, locals()))


def as_predictor(model: ModelLike, running: RunOptions, caching: arguments.Caching | None = None) -> Predictor:
    """Returns a model argument as a predictor, loading it if it is a name or a folder."""
    from jaxshift.models import loading

    return loading.load_predictor(model, running, **vars(caching or arguments.Caching()))


def listed_models(models: ModelLike | Sequence[ModelLike]) -> list[ModelLike]:
    return list(models) if isinstance(models, list | tuple) else [cast(ModelLike, models)]


def _with_warnings(result: _Noted, predictor: Predictor) -> _Noted:
    return dataclasses.replace(result, notes=(*result.notes, *predictor._warnings()))


@overload
def tag(model: ModelLike, input: CorpusLike, output: None = None, **options: Any) -> Corpus: ...
@overload
def tag(model: ModelLike, input: CorpusLike, output: PathLike, **options: Any) -> CorpusSummary: ...
@option.documented(arguments.Tag)  # type: ignore[misc]
@declaring_outputs
def tag(
    model: ModelLike,
    input: CorpusLike,
    output: PathLike | None = None,
    *,
    to: str | None = None,
    per: str = "sentence",
    overwrite: bool = False,
    max_length: int | None = None,
    dtype: str = "auto",
    decoding: str | None = None,
    cache: bool = True,
    cache_dir: PathLike | None = None,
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
) -> Corpus | CorpusSummary:
    """Finds the entities in a corpus, each with a confidence. Every word gets a tag, however long its sentence.

    Without `output`, it returns the tagged corpus. With it, it streams from file to file in constant memory, and
    returns a summary. `model` may be a `Predictor` or a function.
    """
    options = option.select(arguments.Reading, locals())
    running = option.select(RunOptions, locals())
    caching = option.select(arguments.Caching, locals())
    per_document = option.select(arguments.Per, locals()).per == "document"
    from jaxshift.models.file_tagging import FileTagging, tagged_documents

    if output is None:
        corpus = as_corpus(input, dataclasses.replace(options, keeps_blank=per_document))
        predictor = as_predictor(model, running, caching)
        if not per_document:
            return _with_warnings(predictor.tag(corpus), predictor)
        rows = tagged_documents(corpus, lambda some: iter(predictor.tag(Corpus(list(some), corpus.name))))
        located = [dataclasses.replace(row, spans=row.entities) for row in rows]
        return _with_warnings(dataclasses.replace(corpus, sentences=located), predictor)
    to = output_format(output, to)
    options = dataclasses.replace(options, keeps_blank=per_document and to in ("jsonl", "csv", "parquet"))
    if to == "text":
        raise InputError(f"{output}: plain text cannot hold entities. End the name in .jsonl or .conll, or pass --to.")
    if not overwrite:
        refuse_existing(output)
    stream = as_stream(input, options)
    items = stream.blocks() if isinstance(stream, CorpusStream) else iter(stream)
    # A file of the wrong kind should be refused before the model is downloaded.
    first = list(itertools.islice(items, 1))
    parse_blocks(first)
    tagging = FileTagging(stream, itertools.chain(first, items), output, to, overwrite, per_document)
    predictor = as_predictor(model, running, caching)
    return _with_warnings(tagging.run(predictor), predictor)
