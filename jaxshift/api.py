"""The top-level functions: names and options in, results out. Keyword arguments are the commands' flags."""

import dataclasses
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from jaxshift.corpus.corpus import Corpus
from jaxshift.corpus.options import ReadOptions
from jaxshift.corpus.reading import read_corpus
from jaxshift.corpus.summary import CorpusSummary
from jaxshift.corpus.writing import output_format, write_corpus
from jaxshift.errors import InputError
from jaxshift.files import PathLike
from jaxshift.models import DEFAULT_ENCODER
from jaxshift.shift.options import CompareOptions
from jaxshift.shift.results import Comparison, ShiftMatrix

if TYPE_CHECKING:
    from jaxshift.models.encoder import SentenceEncoder

CorpusLike = Corpus | PathLike
_DEFAULTS = CompareOptions()


def read(
    input: PathLike,
    *,
    format: str | None = None,
    language: str = "en",
    encoding: str | None = None,
    token_column: int | None = None,
    tag_column: int | None = None,
    data_dir: PathLike | None = None,
) -> Corpus:
    """Reads a corpus. The other functions take the same `input` too, and read it with these defaults.

    Args:
        input: A file, a folder, a glob, `demo:NAME`, or `corpus:NAME[/PART]` from the catalog.
        format: "conll", "jsonl", "text" or "lines"; by default it is judged from the content.
        language: The language code by which plain text is split into sentences and words.
        encoding: Needed only for files that are not UTF-8, UTF-16, UTF-32 or Windows-1252.
        token_column: Which column holds the tokens, counting from 1; by default it is found.
        tag_column: The same for the tags.
        data_dir: Where the catalog's files lie; by default `JAXSHIFT_DATA`.

    Raises:
        InputError: With the file, the line, the cause and the fix.
    """
    if not isinstance(input, str | os.PathLike):
        raise InputError(
            f"A {type(input).__name__} is not a corpus. Give a path, or build one with Corpus.from_texts or from_tags."
        )
    folder = None if data_dir is None else os.fspath(data_dir)
    options = ReadOptions(
        format=format,
        language=language,
        encoding=encoding,
        token_column=token_column,
        tag_column=tag_column,
        data_dir=folder,
    )
    return read_corpus(os.fspath(input), options)


def _as_corpus(corpus: CorpusLike) -> Corpus:
    return corpus if isinstance(corpus, Corpus) else read(corpus)


def inspect(input: CorpusLike) -> CorpusSummary:
    """Returns a corpus's format, size and entity counts, and notes on how it was read."""
    return CorpusSummary.of(_as_corpus(input))


def convert(
    input: CorpusLike, output: PathLike, *, to: str | None = None, dedup: bool = False, overwrite: bool = False
) -> CorpusSummary:
    """Writes a corpus to a file, whole or not at all, and returns a summary whose notes say what was left out.

    Args:
        input: The corpus.
        output: The file; a name that ends in .gz is compressed.
        to: "conll", "jsonl" or "text"; by default the extension decides.
        dedup: Whether to drop repeated sentences.
        overwrite: Whether an existing file may be replaced.
    """
    to = output_format(output, to)
    corpus = _as_corpus(input).dedup() if dedup else _as_corpus(input)
    notes = write_corpus(corpus, output, to=to, overwrite=overwrite)
    return dataclasses.replace(inspect(corpus), name=os.fspath(output), format=to, notes=(*corpus.notes, *notes))


def compare(
    source: CorpusLike,
    target: CorpusLike,
    *,
    tests: Sequence[str] = _DEFAULTS.tests,
    encoder: "PathLike | SentenceEncoder" = DEFAULT_ENCODER,
    max_sentences: int = _DEFAULTS.max_sentences,
    num_resamples: int = _DEFAULTS.num_resamples,
    resampling: str = _DEFAULTS.resampling,
    alpha: float = _DEFAULTS.alpha,
    min_distance: float | Mapping[str, float] = _DEFAULTS.min_distance,
    dedup: bool = False,
    label_map: Mapping[str, str] | None = None,
    seed: int = 0,
    redact: bool = False,
    cache: bool = True,
    cache_dir: PathLike | None = None,
) -> Comparison:
    """Finds whether a target corpus differs from a source, by how much, and in what.

    Args:
        source: The text that a tagger was trained on.
        target: The text that it is about to meet. If either is unlabelled, the label test is skipped.
        tests: Any of "words", "labels" and "embeddings".
        encoder: The sentence encoder: a Hugging Face name, a folder, or a loaded `SentenceEncoder`.
        max_sentences: How many sentences of each side are embedded. Words and labels use them all.
        num_resamples: The smallest possible p-value is `1 / (1 + num_resamples)`.
        resampling: "auto", or what to resample: "documents", "blocks", "sentences" or "rotation".
        alpha: The accepted rate of false alarms.
        min_distance: The least distance that counts as a shift overall: one number, or one for each test by name.
        dedup: Whether to drop each side's repeated sentences first.
        label_map: Type names to unify beyond the usual ones, such as `{"facility": "ORG", "movie": "O"}`.
        seed: Fixes every random choice.
        redact: Whether to leave the corpora's words and sentences out of the result.
        cache: Whether to keep embeddings on disk.
        cache_dir: Where; by default `JAXSHIFT_CACHE`, or else the user's cache folder.
    """
    from jaxshift.shift.all_pairs import compare_all_pairs

    options = CompareOptions(
        tests=tests,
        max_sentences=max_sentences,
        num_resamples=num_resamples,
        resampling=resampling,
        alpha=alpha,
        min_distance=min_distance,
        dedup=dedup,
        label_map=label_map,
        seed=seed,
    )
    corpora = _as_corpus(source), _as_corpus(target)
    [result] = compare_all_pairs(corpora, options, encoder=encoder, cache=cache, cache_dir=cache_dir)
    return result.redacted() if redact else result


def matrix(
    corpora: Sequence[CorpusLike] | Mapping[str, CorpusLike],
    *,
    tests: Sequence[str] = _DEFAULTS.tests,
    encoder: "PathLike | SentenceEncoder" = DEFAULT_ENCODER,
    max_sentences: int = _DEFAULTS.max_sentences,
    num_resamples: int = _DEFAULTS.num_resamples,
    resampling: str = _DEFAULTS.resampling,
    alpha: float = _DEFAULTS.alpha,
    min_distance: float | Mapping[str, float] = _DEFAULTS.min_distance,
    dedup: bool = False,
    label_map: Mapping[str, str] | None = None,
    seed: int = 0,
    redact: bool = False,
    cache: bool = True,
    cache_dir: PathLike | None = None,
) -> ShiftMatrix:
    """Runs `compare`, whose options it takes, on each pair of corpora. Each corpus is embedded once.

    Args:
        corpora: Two or more, in a list or by name. In each pair the one that comes first is the source.
    """
    from jaxshift.shift.all_pairs import compare_all_pairs

    options = CompareOptions(
        tests=tests,
        max_sentences=max_sentences,
        num_resamples=num_resamples,
        resampling=resampling,
        alpha=alpha,
        min_distance=min_distance,
        dedup=dedup,
        label_map=label_map,
        seed=seed,
    )
    named = _named(corpora)
    pairs = compare_all_pairs(named, options, encoder=encoder, cache=cache, cache_dir=cache_dir)
    result = ShiftMatrix(tuple(corpus.name for corpus in named), tuple(pairs))
    return result.redacted() if redact else result


def _named(corpora: Sequence[CorpusLike] | Mapping[str, CorpusLike]) -> list[Corpus]:
    """Returns the corpora under names that tell them apart, as a split's two halves would not be."""
    if not isinstance(corpora, Sequence | Mapping) or isinstance(corpora, str) or len(corpora) < 2:
        raise InputError("A matrix needs at least two corpora. List them, as in --corpora=a.conll,b.conll,c.txt.")
    if isinstance(corpora, Mapping):
        return [dataclasses.replace(_as_corpus(corpus), name=str(name)) for name, corpus in corpora.items()]
    loaded = list(map(_as_corpus, corpora))
    names = [corpus.name for corpus in loaded]
    return [
        corpus
        if corpus.name and names.count(corpus.name) == 1
        else dataclasses.replace(corpus, name=f"{corpus.name or 'corpus'} ({number})")
        for number, corpus in enumerate(loaded, 1)
    ]
