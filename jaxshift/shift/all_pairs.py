"""Compares every pair of several corpora, preparing each corpus once."""

import dataclasses
import itertools
import logging
import unicodedata
from collections.abc import Sequence

from jaxshift.corpus.corpus import Corpus
from jaxshift.corpus.type_names import unused_keys
from jaxshift.errors import InputError, ModelUnavailableError
from jaxshift.files import PathLike
from jaxshift.models.encoder import SentenceEncoder
from jaxshift.progress import progress_bar
from jaxshift.shift.options import CompareOptions
from jaxshift.shift.pair import Pair
from jaxshift.shift.results import Comparison
from jaxshift.shift.side import Side

_logger = logging.getLogger(__name__)


def _composed(corpus: Corpus) -> Corpus:
    """Returns the corpus in Unicode's NFC, so that an accent stored apart from its letter makes no new word."""
    sentences = [
        sentence
        if unicodedata.is_normalized("NFC", " ".join(sentence.tokens))
        else dataclasses.replace(sentence, tokens=tuple(unicodedata.normalize("NFC", word) for word in sentence.tokens))
        for sentence in corpus
    ]
    return corpus if tuple(sentences) == corpus.sentences else dataclasses.replace(corpus, sentences=sentences)


def require_sentences(corpora: Sequence[Corpus]) -> None:
    for corpus in corpora:
        if not corpus.num_tokens:
            raise InputError(f"{corpus.name or 'A corpus'}: holds no sentences, so there is nothing to compare.")


def side_of(corpus: Corpus, encoder: SentenceEncoder | None, options: CompareOptions) -> Side:
    """Returns a corpus ready for comparing, but for its vectors."""
    corpus = _composed(corpus).dedup() if options.dedup else _composed(corpus)
    return Side(corpus, encoder=encoder, max_sentences=options.max_sentences, seed=options.seed)


def embedded_sides(
    corpora: Sequence[Corpus],
    options: CompareOptions,
    model: PathLike | SentenceEncoder,
    cache: bool,
    cache_dir: PathLike | None,
) -> list[Side]:
    """Returns each corpus ready for comparing, with its sample embedded if that test is wanted."""
    encoder = None
    if "embeddings" in options.tests:
        encoder = (
            model if isinstance(model, SentenceEncoder) else SentenceEncoder(model, cache=cache, cache_dir=cache_dir)
        )
    sides = [side_of(corpus, encoder, options) for corpus in corpora]
    if encoder is not None:
        # One call for all the corpora packs rows best, and draws one bar.
        vectors = encoder.encode(text for side in sides for text in side.sample_texts)
        for side in sides:
            side.vectors, vectors = vectors[: len(side.sample)], vectors[len(side.sample) :]
    return sides


def compare_all_pairs(
    corpora: Sequence[Corpus],
    options: CompareOptions,
    *,
    encoder: PathLike | SentenceEncoder,
    cache: bool,
    cache_dir: PathLike | None,
    only: Sequence[tuple[int, int]] | None = None,
) -> list[Comparison]:
    """Returns a comparison of each corpus, as the source, with each later one; or `only` those with these indices."""
    require_sentences(corpora)
    for key in unused_keys((name for corpus in corpora for name in corpus.entities or ()), options.label_map):
        _logger.warning("--label_map names the type %r, which none of the corpora has.", key)
    try:
        sides = embedded_sides(corpora, options, encoder, cache, cache_dir)
    except ModelUnavailableError as error:
        raise ModelUnavailableError(f"{error} To do without an encoder, pass --tests=words,labels.") from error
    pairs = list(itertools.combinations(sides, 2)) if only is None else [(sides[a], sides[b]) for a, b in only]
    comparisons = []
    with progress_bar("Resampling", len(pairs) if len(pairs) > 1 else None) as advance:
        for source, target in pairs:
            comparisons.append(Pair(source, target, options).compare())
            advance(1)
    return comparisons
