"""What the tests need to know of one corpus, worked out once however many pairs it is in."""

import collections
import functools
import itertools

import numpy as np
from jaxtyping import Bool, Float, Int

from jaxshift.corpus.corpus import Corpus, sample_indices
from jaxshift.models.encoder import SentenceEncoder
from jaxshift.shift import language, neighbours
from jaxshift.shift.tally import Tally

# A thinner sample would hold no two sentences of one document, and so hide how alike they are.
_MOST_THINNING = 12
_STRETCH = 50


class Side:
    """A corpus as the source or the target of comparisons.

    Attributes:
        vectors: The embeddings of `sample_texts`, which the caller fills in if there is an encoder.
    """

    vectors: Float[np.ndarray, "sampled features"]

    def __init__(self, corpus: Corpus, *, encoder: SentenceEncoder | None, max_sentences: int, seed: int) -> None:
        self.corpus = corpus
        self.encoder = encoder
        self._max_sentences = max_sentences
        self._seed = seed

    def __len__(self) -> int:
        return len(self.corpus)

    @functools.cached_property
    def words(self) -> Tally:
        return Tally.of([sentence.tokens for sentence in self.corpus])

    @functools.cached_property
    def types(self) -> Tally:
        return Tally.of([[span.label for span in sentence.spans] if sentence.spans else () for sentence in self.corpus])

    @functools.cached_property
    def names(self) -> collections.Counter[str]:
        """How often each run of words is an entity."""
        return collections.Counter(sentence.name(span) for sentence in self.corpus for span in sentence.spans or ())

    @functools.cached_property
    def is_labelled(self) -> Bool[np.ndarray, " sentences"]:
        return np.array([sentence.spans is not None for sentence in self.corpus])

    @functools.cached_property
    def documents(self) -> Int[np.ndarray, " sentences"] | None:
        """Each sentence's document, numbered from 0; None unless the marks group all the sentences.

        A document for every sentence is how a list of lines arrives, and one for all is how some tools export.
        Neither says which sentences belong together.
        """
        if self.corpus.num_documents in (1, len(self)) or any(sentence.document is None for sentence in self.corpus):
            return None
        numbers: dict[str | None, int] = {}
        return np.array([numbers.setdefault(sentence.document, len(numbers)) for sentence in self.corpus])

    @functools.cached_property
    def is_clustered(self) -> bool:
        return self.documents is not None or neighbours.are_dependent(self.words.counts)

    @functools.cached_property
    def ties(self) -> Float[np.ndarray, " sentences"]:
        """The cost of cutting before each sentence, lowest of all at a marked change of document."""
        marks = [sentence.document for sentence in self.corpus]
        changes = np.array([False, *(before != after for before, after in itertools.pairwise(marks))])
        return neighbours.cohesion(self.words.counts) + np.where(changes, 0, 1e6)

    @functools.cached_property
    def sample_pool(self) -> Bool[np.ndarray, " sentences"]:
        """The sentences that `sample` is drawn from: all of them, or random stretches of a very large corpus."""
        stretches = np.arange(len(self)) // _STRETCH
        wanted = -(-_MOST_THINNING * self._max_sentences // _STRETCH) + 1
        return np.isin(stretches, sample_indices(int(stretches[-1]) + 1, wanted, self._seed))

    @functools.cached_property
    def sample(self) -> Int[np.ndarray, " sampled"]:
        """The sentences that are embedded, in order."""
        pool = np.flatnonzero(self.sample_pool)
        return pool[sample_indices(len(pool), self._max_sentences, self._seed)]

    @functools.cached_property
    def sample_texts(self) -> list[str]:
        # Tokens, even where the raw text is known, so that both sides reach the encoder spaced alike.
        return [" ".join(self.corpus[index].tokens) for index in self.sample.tolist()]

    @functools.cached_property
    def unknown_language(self) -> str | None:
        """The text's language, if it is not English and the encoder knows only that."""
        if self.encoder is None or (found := language.foreign_language(self.sample_texts)) is None:
            return None
        return found if language.knows_only_english(self.encoder) else None

    @functools.cached_property
    def subwords_per_word(self) -> float | None:
        if self.encoder is None or (count := self.encoder.count_subwords(self.sample_texts)) is None:
            return None
        return count / max(sum(len(self.corpus[index].tokens) for index in self.sample.tolist()), 1)
