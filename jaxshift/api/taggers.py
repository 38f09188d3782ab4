"""Loading, running and scoring taggers."""

import dataclasses
import itertools
import os
from collections.abc import Mapping, Sequence
from typing import Any, overload

from jaxshift.api.corpora import CorpusLike, as_argument, as_corpus
from jaxshift.corpus.corpus import Corpus
from jaxshift.corpus.options import ReadOptions
from jaxshift.corpus.reading import CorpusStream, read_corpus
from jaxshift.corpus.summary import CorpusSummary, RunningCount
from jaxshift.corpus.writing import output_format, write_sentences
from jaxshift.errors import InputError, plural
from jaxshift.files import PathLike, refuse_existing
from jaxshift.models.tagger import Tagger
from jaxshift.progress import progress_bar
from jaxshift.scoring.alignment import check_alignment
from jaxshift.scoring.options import ScoreOptions
from jaxshift.scoring.results import Evaluation
from jaxshift.scoring.shared_types import SharedTypes

ModelLike = PathLike | Tagger


def load_tagger(model: PathLike, *, max_length: int | None = None, dtype: str = "auto") -> Tagger:
    """Returns a token-classification model as a tagger, with its own tags in their own order.

    Args:
        model: A Hugging Face name, a folder, or a finished workdir.
        max_length: The most subwords read at once, by default the model's limit. Longer sentences take several windows.
        dtype: For matrix products: "float32", "bfloat16", or "auto" for the latter on accelerators.
    """
    from jaxshift.models import loading

    return loading.load_tagger(model, max_length=max_length, dtype=dtype)


def _as_tagger(model: ModelLike, max_length: int | None, dtype: str) -> Tagger:
    if not isinstance(model, Tagger):
        return load_tagger(model, max_length=max_length, dtype=dtype)
    if (max_length, dtype) != (None, "auto"):
        raise InputError("max_length and dtype are fixed when a tagger is loaded. Pass them to load_tagger.")
    return model


@overload
def tag(model: ModelLike, input: CorpusLike, output: None = None, **options: Any) -> Corpus: ...
@overload
def tag(model: ModelLike, input: CorpusLike, output: PathLike, **options: Any) -> CorpusSummary: ...
def tag(  # type: ignore[misc]
    model: ModelLike,
    input: CorpusLike,
    output: PathLike | None = None,
    *,
    to: str | None = None,
    overwrite: bool = False,
    max_length: int | None = None,
    dtype: str = "auto",
    format: str | None = None,
    language: str = "en",
    encoding: str | None = None,
    token_column: int | None = None,
    tag_column: int | None = None,
    data_dir: PathLike | None = None,
) -> Corpus | CorpusSummary:
    """Finds the entities in a corpus, each with a confidence. Every word gets a tag, however long its sentence.

    Without `output`, it returns the tagged corpus. With it, it streams from file to file in constant memory, and
    returns a summary. `to` and `overwrite` are `convert`'s, `max_length` and `dtype` are `load_tagger`'s, and the other
    keywords are `read`'s.
    """
    options = ReadOptions(
        format=format,
        language=language,
        encoding=encoding,
        token_column=token_column,
        tag_column=tag_column,
        data_dir=data_dir,
    )
    if output is None:
        corpus = input if isinstance(input, Corpus) else read_corpus(as_argument(input), options)
        return _as_tagger(model, max_length, dtype).tag(corpus)
    if (to := output_format(output, to)) == "text":
        raise InputError(f"{output}: plain text cannot hold entities. End the name in .jsonl or .conll, or pass --to.")
    if not overwrite:
        refuse_existing(output)
    stream = input if isinstance(input, Corpus) else CorpusStream(as_argument(input), options)
    sentences = iter(stream)
    # A file of the wrong kind should be refused before the model is downloaded.
    first = list(itertools.islice(sentences, 1))
    tagger, given, found = _as_tagger(model, max_length, dtype), RunningCount(), RunningCount()
    with progress_bar(f"Tagging {stream.name}") as advance:
        tagged = found.passing(tagger.stream(given.passing(itertools.chain(first, sentences))), advance)
        notes = write_sentences(tagged, output, name=stream.name, to=to, overwrite=overwrite)
    if given.entities:
        notes.append(f"The input's own {plural(given.entities.total(), 'entity')} are not in the output.")
    return found.summary(os.fspath(output), to, (*stream.notes, *notes))


def evaluate(
    model: ModelLike | None = None,
    target: CorpusLike | None = None,
    *,
    predictions: CorpusLike | None = None,
    source: CorpusLike | None = None,
    types: Sequence[str] | None = None,
    label_map: Mapping[str, str] | None = None,
    strict: bool = False,
    num_resamples: int = ScoreOptions.num_resamples,
    seed: int = 0,
    redact: bool = False,
    max_length: int | None = None,
    dtype: str = "auto",
) -> Evaluation:
    """Scores a tagger, or any tool's predictions, by exact span and type, as conlleval and seqeval do.

    Args:
        model: A Hugging Face name, a folder, or a `Tagger`.
        target: The gold labels.
        predictions: In place of a model, the target's tokens as some tool tagged them.
        source: The text that the tagger was trained on, for recall on seen and unseen names.
        types: The entity types to score; by default all that either side has.
        label_map: Type names to unify beyond the usual ones, such as `{"facility": "ORG", "movie": "O"}`.
        strict: Whether a predicted entity must have well-formed tags, so that one opening with I- does not count.
        num_resamples: For the bootstrap intervals.
        seed: Fixes them.
        redact: Whether to leave the corpus's words out of the result.
        max_length: As in `load_tagger`.
        dtype: As in `load_tagger`.
    """
    from jaxshift.scoring.evaluation import require_labels, score

    options = ScoreOptions(types=types, label_map=label_map, strict=strict, num_resamples=num_resamples, seed=seed)
    if target is None or (model is None) == (predictions is None):
        raise InputError("Scoring needs --target, and either --model or --predictions but not both.")
    gold, source = as_corpus(target), None if source is None else as_corpus(source)
    require_labels(gold, "target", "be scored against")
    if source is not None:
        require_labels(source, "source", "show which names were seen")
    if model is not None:
        tagger = _as_tagger(model, max_length, dtype)
        shared = SharedTypes.of(gold, tagger.types, options, model=tagger.name)
        result = score(gold, tagger.tag(gold), shared, options, model=tagger.name, tags=tagger.tags, source=source)
    else:
        assert predictions is not None
        check_alignment(gold, found := as_corpus(predictions))
        shared = SharedTypes.of(gold, list(found.entities or ()), options, model=None)
        result = score(gold, found, shared, options, source=source)
        if gold.name and gold.name == found.name and gold == found:
            advice = "The target was scored against itself. If one file has both columns, pass --predictions_column."
            result = dataclasses.replace(result, warnings=(advice, *result.warnings))
    return result.redacted() if redact else result
