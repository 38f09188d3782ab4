"""What every tagger offers, whatever network is behind it."""

import abc
import dataclasses
import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from jaxshift.corpus.corpus import Corpus
from jaxshift.corpus.sentence import Sentence, Span, shared_pair
from jaxshift.corpus.tags import are_bare, parse_tag, spans_from_tags
from jaxshift.errors import InputError
from jaxshift.files import PathLike, refuse_existing, to_path, write_whole
from jaxshift.progress import progress_bar

if TYPE_CHECKING:
    import numpy as np

    from jaxshift.models.training_record import TrainingRecord

_DIGITS = 6


def _chunks(sentences: Iterable[Sentence], num_words: int) -> Iterator[list[Sentence]]:
    chunk, size = [], 0
    for sentence in sentences:
        chunk.append(sentence)
        size += len(sentence.tokens) + 1
        if size >= num_words:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def _with_offsets(sentence: Sentence) -> Sentence:
    """Finds the tokens in the sentence's text; one that has no text gets its tokens, parted by spaces."""
    if sentence.offsets is not None:
        return sentence
    text = " ".join(sentence.tokens) if sentence.text is None else sentence.text
    offsets, end = [], 0
    for token in sentence.tokens:
        if (start := text.find(token, end)) < 0:
            return sentence
        end = start + len(token)
        offsets.append(shared_pair(start, end))
    return dataclasses.replace(sentence, text=text, offsets=tuple(offsets))


class Tagger(abc.ABC):
    """A named-entity tagger; `load_tagger` and `train` give one.

    Attributes:
        name: What reports call it.
        tags: Its tags, in the order of its outputs.
        training: How jaxshift trained it; None for a model from elsewhere.
    """

    name: str
    tags: tuple[str, ...]
    training: "TrainingRecord | None" = None

    @abc.abstractmethod
    def predict(self, sentences: Sequence[Sentence]) -> "list[tuple[np.ndarray, np.ndarray]]":
        """Returns for each sentence the index in `tags` of each word's tag, and that tag's probability."""

    @abc.abstractmethod
    def _files(self) -> dict[str, bytes]:
        """Returns the contents of its folder, config.json among them."""

    @property
    def _words_at_once(self) -> int:
        return 8192

    @functools.cached_property
    def _bare(self) -> bool:
        return bool(are_bare(self.tags))

    @property
    def types(self) -> tuple[str, ...]:
        """The entity types that it knows."""
        return tuple(dict.fromkeys(filter(None, (parse_tag(tag, self._bare)[1] for tag in self.tags))))

    def __repr__(self) -> str:
        return f"<Tagger {self.name!r}: {', '.join(self.types)}>"

    def find(self, sentences: Iterable[Sentence]) -> Iterator[tuple[Sentence, tuple[Span, ...], float]]:
        """Yields each sentence, its entities, and the lowest probability among all its words' tags."""
        for sentence, spans, chances in self.find_by_word(sentences):
            yield sentence, spans, min(chances, default=1.0)

    def find_by_word(self, sentences: Iterable[Sentence]) -> Iterator[tuple[Sentence, tuple[Span, ...], list[float]]]:
        """Yields each sentence, its entities, and the probability of each word's tag.

        An entity's score is the lowest among its own words. Only a few thousand words are held at a time.
        """
        for chunk in _chunks(sentences, self._words_at_once):
            for sentence, (indices, probabilities) in zip(chunk, self.predict(chunk), strict=True):
                chances = probabilities.astype(float).clip(max=1).round(_DIGITS).tolist()
                if not all(chance >= 0 for chance in chances):
                    raise InputError(f"{self.name}: gives NaN, so its weights are broken. Train or download it again.")
                spans = spans_from_tags([self.tags[index] for index in indices.tolist()], bare=self._bare)
                scored = tuple(dataclasses.replace(span, score=min(chances[span.start : span.end])) for span in spans)
                yield sentence, scored, chances

    def stream(self, sentences: Iterable[Sentence]) -> Iterator[Sentence]:
        """Yields each sentence with its character offsets and the entities found in it, in constant memory."""
        for sentence, spans, _ in self.find(sentences):
            yield dataclasses.replace(_with_offsets(sentence), spans=spans, subwords=None)

    def tag(self, corpus: Corpus) -> Corpus:
        """Returns the corpus with the entities found in place of any that it had."""
        if not isinstance(corpus, Corpus):
            raise InputError("Tagger.tag takes a Corpus. Make one with jaxshift.read or Corpus.from_texts.")
        tagged = []
        with progress_bar(f"Tagging {corpus.name}", len(corpus)) as advance:
            for sentence in self.stream(corpus):
                tagged.append(sentence)
                advance(1)
        return dataclasses.replace(corpus, sentences=tagged)

    def save(self, folder: PathLike, *, overwrite: bool = False) -> None:
        """Writes the tagger as a Hugging Face folder. config.json comes last, so half a folder never loads."""
        files = self._files()
        for name in files if not overwrite else ():
            refuse_existing(to_path(folder) / name)
        if (config := to_path(folder) / "config.json").exists():
            config.unlink()
        for name in itertools.chain(files.keys() - {"config.json"}, ["config.json"]):
            write_whole(to_path(folder) / name, [files[name]], overwrite=True)
