"""What the tests need of one corpus: its word and type counts, its document structure, and a sample to embed."""

import collections
import dataclasses
import functools
import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Self

import numpy as np
import scipy.sparse
from jaxtyping import Bool, Float, Int

from jaxshift.corpus import repeats
from jaxshift.corpus.corpus import Corpus, sample_indices
from jaxshift.models.sentence_encoder import SentenceEncoder
from jaxshift.shift import language, typography
from jaxshift.shift.comparison import Style

_TILE, _NARROW_TILE = 2048, 64
_MAX_PAIRS = 5000
# Sentences further apart than this are not evidence of one document.
_REACH = 30
# How far a block's boundary may move from even spacing, in block lengths.
_BOUNDARY_FREEDOM = 0.4
# A thinner sample would hold no two sentences of one document, and so hide how alike they are.
_MAX_THINNING = 12
_WINDOW = 50


@dataclasses.dataclass(frozen=True)
class CountMatrix:
    """A sparse matrix of counts, with a row for each sentence and a column for each of `names`: words or types."""

    names: Sequence[str]
    counts: scipy.sparse.csr_array

    @classmethod
    def of(cls, rows: Sequence[Collection[str]]) -> Self:
        columns: dict[str, int] = collections.defaultdict(itertools.count().__next__)
        ends = np.cumsum(np.fromiter(itertools.chain([0], map(len, rows)), np.int64))
        ids = np.fromiter(map(columns.__getitem__, itertools.chain.from_iterable(rows)), np.int32, ends[-1])
        ends = ends.astype(scipy.sparse.get_index_dtype(maxval=ends[-1]))
        counts = scipy.sparse.csr_array((np.ones(len(ids), np.int32), ids, ends), shape=(len(rows), len(columns)))
        counts.sum_duplicates()
        return cls(list(columns), counts)

    @functools.cached_property
    def totals(self) -> Int[np.ndarray, " names"]:
        return self.counts.sum(axis=0)

    @functools.cached_property
    def shares(self) -> Float[np.ndarray, " names"]:
        return self.totals / self.totals.sum()

    def of_rows(self, rows: Bool[np.ndarray, " rows"]) -> Self:
        return self if rows.all() else dataclasses.replace(self, counts=self.counts[np.flatnonzero(rows)])

    def renamed(self, new_names: Mapping[str, str | None]) -> Self:
        """Renames the columns, summing those that share a new name and dropping those mapped to None."""
        renamed = [new_names[name] for name in self.names]
        renaming = CountMatrix.of([[name] if name else [] for name in renamed])
        return type(self)(renaming.names, self.counts @ renaming.counts)

    def by_unit(self, units: Int[np.ndarray, " rows"], num_units: int) -> scipy.sparse.csr_array:
        """Returns the rows added up by the unit that each belongs to."""
        places = units.astype(np.int32), np.arange(len(units), dtype=np.int32)
        return scipy.sparse.csr_array((np.ones(len(units), np.int32), places), (num_units, len(units))) @ self.counts


def aligned(source: CountMatrix, target: CountMatrix) -> tuple[CountMatrix, CountMatrix]:
    """Returns both matrices with the same columns: the source's names, then those that only the target has."""
    columns = {name: index for index, name in enumerate(dict.fromkeys(itertools.chain(source.names, target.names)))}
    names = list(columns)

    def widened(counts: scipy.sparse.csr_array, indices: np.ndarray) -> CountMatrix:
        parts = counts.data, indices, counts.indptr
        return CountMatrix(names, scipy.sparse.csr_array(parts, shape=(counts.shape[0], len(names))))

    moved = np.fromiter(map(columns.__getitem__, target.names), np.int32, len(target.names))
    return widened(source.counts, source.counts.indices), widened(target.counts, moved[target.counts.indices])


def dense_tiles(counts: scipy.sparse.csc_array) -> Iterator[tuple[slice, Float[np.ndarray, "rows tile"]]]:
    """Yields runs of columns as dense arrays of one shape, so that memory does not grow with the vocabulary."""
    width = _TILE if counts.shape[1] > _NARROW_TILE else _NARROW_TILE
    for start in range(0, counts.shape[1], width):
        tile = counts[:, start : start + width].astype(np.float32).toarray(order="C")
        yield slice(start, start + width), np.pad(tile, ((0, 0), (0, width - tile.shape[1])))


def are_dependent(counts: scipy.sparse.csr_array) -> bool:
    """Returns whether nearby sentences share rare words more than random pairs do.

    Two standard errors suffice: wrongly assuming dependence costs a little power, but missing it causes false alarms.
    """
    num_sentences = counts.shape[0]
    if num_sentences < 4:
        return False
    rarity = np.log(num_sentences / np.maximum(np.bincount(counts.indices, minlength=counts.shape[1]), 1))

    def unit_vectors(rows: np.ndarray) -> scipy.sparse.csr_array:
        vectors = counts[rows].sign().multiply(rarity).tocsr()
        return vectors.multiply(1 / np.maximum(np.sqrt(vectors.power(2).sum(axis=1)), 1e-9)[:, None]).tocsr()

    def similarities(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        # The root keeps a few repeated sentences from drowning the rest.
        return np.sqrt(unit_vectors(first).multiply(unit_vectors(second)).sum(axis=1))

    starts = np.arange(0, num_sentences - 2, -(-num_sentences // _MAX_PAIRS))
    near = similarities(np.tile(starts, 2), np.concatenate([starts + 1, starts + 2]))
    rng = np.random.default_rng(0)
    anywhere = rng.integers(num_sentences, size=2 * _MAX_PAIRS)
    baseline = similarities(anywhere, (anywhere + rng.integers(1, num_sentences, len(anywhere))) % num_sentences)
    standard_error = baseline.std() * np.sqrt(1 / len(near) + 1 / len(baseline))
    return bool(near.mean() - baseline.mean() > 2 * standard_error + 1e-9)


def cohesion(counts: scipy.sparse.csr_array) -> Float[np.ndarray, " sentences"]:
    """Returns the lexical cohesion across the boundary before each sentence.

    A word that recurs sooner than its frequency would predict adds to every boundary between its two occurrences.
    """
    num_sentences = counts.shape[0]
    by_word = counts.tocsc()
    gaps = np.diff(by_word.indices)
    # Each word's sentences are listed in order; a step from one word's list to the next is no recurrence.
    ends = by_word.indptr[1:-1]
    gaps[ends[(ends > 0) & (ends <= len(gaps))] - 1] = 0
    links = np.flatnonzero((gaps > 0) & (gaps <= _REACH))
    frequency = np.diff(by_word.indptr)[np.searchsorted(by_word.indptr, links, side="right") - 1]
    earlier, gaps = by_word.indices[links], gaps[links]
    strength = np.maximum(np.log(num_sentences / frequency / gaps) - 1, 0) / np.sqrt(gaps)
    opened, closed = (np.bincount(place + 1, strength, num_sentences + 1) for place in (earlier, earlier + gaps))
    return np.cumsum(opened - closed)[:num_sentences]


def split_into_blocks(
    boundary_costs: Float[np.ndarray, " sentences"], num_blocks: int
) -> Int[np.ndarray, " sentences"]:
    """Returns each sentence's block. Blocks are about equally long, and start where `boundary_costs` is lowest."""
    length = len(boundary_costs) / num_blocks
    reach = _BOUNDARY_FREEDOM * length
    starts = []
    for even in length * np.arange(1, num_blocks):
        options = np.arange(int(np.ceil(even - reach)), int(even + reach) + 1) if length >= 2 else np.array([int(even)])
        options = options[np.argsort(np.abs(options - even), kind="stable")]
        starts.append(options[np.argmin(np.round(boundary_costs[options], 6))])
    return np.searchsorted(starts, np.arange(len(boundary_costs)), side="right")


class CorpusFeatures:
    """A corpus and the features that the tests read, each computed on first use and then kept.

    Attributes:
        tokens: Each sentence's words: the corpus's own, unless these are another's `folded` features.
        vectors: The embeddings of `sample_texts`, which the caller fills in if there is an encoder.
    """

    vectors: Float[np.ndarray, "sampled features"]

    def __init__(self, corpus: Corpus, *, encoder: SentenceEncoder | None, max_sentences: int, seed: int) -> None:
        self.corpus = corpus
        self.tokens = [sentence.tokens for sentence in corpus]
        self.encoder = encoder
        self._max_sentences = max_sentences
        self._seed = seed

    def __len__(self) -> int:
        return len(self.corpus)

    def _sibling(self, corpus: Corpus, tokens: list[tuple[str, ...]]) -> "CorpusFeatures":
        sibling = CorpusFeatures(corpus, encoder=self.encoder, max_sentences=self._max_sentences, seed=self._seed)
        sibling.tokens = tokens
        return sibling

    @functools.cached_property
    def folded(self) -> "CorpusFeatures":
        """The same sentences in plain typography, with `vectors` of their own; these, if that changes no word."""
        is_variant = np.array([typography.fold(word) != word for word in self.words.names], np.int32)
        if not is_variant.any():
            return self
        tokens = list(self.tokens)
        for row in np.flatnonzero(self.words.counts @ is_variant).tolist():
            tokens[row] = typography.folded_tokens(self.corpus[row])
        return self._sibling(self.corpus, tokens)

    def leaves_enough(self, rows: Bool[np.ndarray, " sentences"]) -> bool:
        """Returns whether the tests can run on only these sentences."""
        return bool(rows[self.sample if self.encoder else slice(None)].sum() >= 2)

    def select(self, rows: Int[np.ndarray, " rows"]) -> "CorpusFeatures":
        """Returns the features of only these sentences, in this order. Those that were embedded are their sample."""
        if np.array_equal(rows, np.arange(len(self))):
            return self
        part = self._sibling(self.corpus.select(rows.tolist()), [self.tokens[row] for row in rows.tolist()])
        part.words = CountMatrix(self.words.names, self.words.counts[rows])
        part.documents = None if self.documents is None else np.unique(self.documents[rows], return_inverse=True)[1]
        if self.encoder is not None:
            part.sample_pool, part.sample = self.sample_pool[rows], np.flatnonzero(np.isin(rows, self.sample))
            part.vectors = self.vectors[np.searchsorted(self.sample, rows[part.sample])]
        return part

    @functools.cached_property
    def words(self) -> CountMatrix:
        return CountMatrix.of(self.tokens)

    @functools.cached_property
    def keys(self) -> Int[np.ndarray, " sentences"]:
        """A hash that a sentence's copies share. It differs between processes, so no result may depend on its order."""
        return np.fromiter(map(hash, self.tokens), np.int64, len(self))

    @functools.cached_property
    def template_keys(self) -> Int[np.ndarray, " sentences"]:
        """The same for near-copies."""
        return np.fromiter(map(hash, repeats.templates(self.tokens)), np.int64, len(self))

    @functools.cached_property
    def variants(self) -> dict[str, int]:
        """How many sentences have each typographic variant."""
        by_word = [[] if word.isascii() and word.isalnum() else typography.variants(word) for word in self.words.names]
        found = CountMatrix.of(by_word)
        return dict(zip(found.names, (self.words.counts @ found.counts).sign().sum(axis=0).tolist(), strict=True))

    @functools.cached_property
    def types(self) -> CountMatrix:
        return CountMatrix.of([[span.label for span in sentence.spans or ()] for sentence in self.corpus])

    @functools.cached_property
    def names(self) -> collections.Counter[str]:
        """How often each entity's text occurs, in plain typography."""
        entities = (sentence.tokens[span.start : span.end] for sentence in self.corpus for span in sentence.spans or ())
        return collections.Counter(" ".join(map(typography.fold, words)) for words in entities)

    @functools.cached_property
    def is_labelled(self) -> Bool[np.ndarray, " sentences"]:
        return np.array([sentence.spans is not None for sentence in self.corpus])

    @functools.cached_property
    def documents(self) -> Int[np.ndarray, " sentences"] | None:
        """Each sentence's document, numbered from 0; None if the document ids are missing or uninformative.

        A list of lines arrives with an id for each sentence, and some tools export one id for all.
        Neither says which sentences belong together.
        """
        if self.corpus.num_documents in (1, len(self)) or any(sentence.document is None for sentence in self.corpus):
            return None
        numbers: dict[str | None, int] = {}
        return np.array([numbers.setdefault(sentence.document, len(numbers)) for sentence in self.corpus])

    @functools.cached_property
    def is_clustered(self) -> bool:
        return self.documents is not None or are_dependent(self.words.counts)

    @functools.cached_property
    def boundary_costs(self) -> Float[np.ndarray, " sentences"]:
        """The cost of starting a block at each sentence: its cohesion, plus a penalty unless a document starts."""
        ids = [sentence.document for sentence in self.corpus]
        starts_document = np.array([False, *(before != after for before, after in itertools.pairwise(ids))])
        return cohesion(self.words.counts) + np.where(starts_document, 0, 1e6)

    @functools.cached_property
    def sample_pool(self) -> Bool[np.ndarray, " sentences"]:
        """The sentences that `sample` is drawn from: all of them, or random windows of a very large corpus."""
        windows = np.arange(len(self)) // _WINDOW
        wanted = -(-_MAX_THINNING * self._max_sentences // _WINDOW) + 1
        return np.isin(windows, sample_indices(int(windows[-1]) + 1, wanted, self._seed))

    @functools.cached_property
    def sample(self) -> Int[np.ndarray, " sampled"]:
        """The sentences that are embedded, in order."""
        pool = np.flatnonzero(self.sample_pool)
        return pool[sample_indices(len(pool), self._max_sentences, self._seed)]

    @functools.cached_property
    def sample_texts(self) -> list[str]:
        # Tokens, even where the raw text is known, so that both sides reach the encoder spaced alike.
        return [" ".join(self.tokens[index]) for index in self.sample.tolist()]

    @functools.cached_property
    def unknown_language(self) -> str | None:
        """The text's language, if it is not English and the encoder knows only that."""
        if self.encoder is None:
            return None
        detected = language.foreign_language(self.sample_texts)
        return detected if detected and language.knows_only_english(self.encoder) else None

    @functools.cached_property
    def style(self) -> Style:
        names, totals = self.words.names, self.words.totals
        lower = np.fromiter(map(str.islower, names), bool)
        cased = np.fromiter((name.lower() != name.upper() for name in names), bool)
        upper = np.fromiter((len(name) > 1 and name.isupper() for name in names), bool)
        capitalised = np.fromiter((name[:1].isupper() for name in names), bool) & ~upper
        has_cased, has_capital = (self.words.counts @ kind.astype(np.int32) > 0 for kind in (cased, cased & ~lower))
        num_cased, entities = max(int(totals[cased].sum()), 1), self.corpus.entities
        num_subwords = self.encoder.count_subwords(self.sample_texts) if self.encoder else None
        num_words = sum(len(self.corpus[index].tokens) for index in self.sample.tolist())
        return Style(
            words_per_sentence=self.corpus.num_tokens / len(self),
            capitalised_words=int(totals[capitalised].sum()) / num_cased,
            upper_case_words=int(totals[upper].sum()) / num_cased,
            lower_case_sentences=int(np.sum(has_cased & ~has_capital)) / max(int(has_cased.sum()), 1),
            subwords_per_word=None if num_subwords is None else num_subwords / max(num_words, 1),
            entities_per_sentence=None if entities is None else sum(entities.values()) / int(self.is_labelled.sum()),
        )
