"""An immutable list of sentences, and the ways to sample, split or relabel it."""

import collections
import dataclasses
import functools
import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Self, overload

from jaxshift.corpus import segmentation
from jaxshift.corpus.sentence import Sentence
from jaxshift.corpus.tags import are_bare, model_tags, spans_from_tags
from jaxshift.corpus.type_names import unify_type_names
from jaxshift.errors import InputError, plural, quote

if TYPE_CHECKING:
    import pandas


@dataclasses.dataclass(frozen=True, repr=False)
class Corpus:
    """Sentences in the order of their file. Every method keeps that order, since the tests rely on it.

    Attributes:
        sentences: The sentences.
        name: What reports call it.
        format: The file format it was read from, if any.
        notes: What was assumed, repaired or left out on the way here.
    """

    sentences: Sequence[Sentence]
    name: str = dataclasses.field(default="", compare=False)
    format: str | None = dataclasses.field(default=None, compare=False)
    notes: tuple[str, ...] = dataclasses.field(default=(), compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "sentences", tuple(self.sentences))
        if not all(isinstance(sentence, Sentence) for sentence in self.sentences):
            raise InputError("A Corpus holds Sentence objects. Build one from strings with from_texts or from_tags.")

    @classmethod
    def from_texts(cls, texts: Iterable[str], *, language: str = "en", name: str = "") -> Self:
        """Returns an unlabelled corpus in which each text is a document."""
        sentences: list[Sentence] = []
        num_blank = 0
        for index, text in enumerate([texts] if isinstance(texts, str) else texts):
            if not isinstance(text, str):
                raise InputError(f"texts[{index}] is {quote(text)}, not a string. Drop or fill the missing values.")
            num_blank += not text.strip()
            try:
                ranges = segmentation.sentence_ranges(text, language)
                sentences += [segmentation.sentence(text, language, str(index), *own) for own in ranges]
            except UnicodeEncodeError:
                raise InputError(
                    f"texts[{index}] holds half of a surrogate pair, such as a cut emoji. Remove it."
                ) from None
        return cls(sentences, name, notes=(f"Left out {plural(num_blank, 'blank text')}.",) if num_blank else ())

    @classmethod
    def from_tags(
        cls,
        tokens: Iterable[Sequence[str]],
        tags: Iterable[Sequence[str]],
        *,
        documents: Iterable[str | int | None] | None = None,
        name: str = "",
    ) -> Self:
        """Returns a labelled corpus from each sentence's tokens, its tags in any scheme, and its document."""
        tokens, tags = list(tokens), list(tags)
        ids = [None if id is None else str(id) for id in ([None] * len(tokens) if documents is None else documents)]
        for field, values in (("tags", tags), ("documents", ids)):
            if len(values) != len(tokens):
                raise InputError(f"tokens has {len(tokens)} rows but {field} has {len(values)}. Give one a sentence.")
        for index, (words, row) in enumerate(zip(tokens, tags, strict=True)):
            for field, value in (("tokens", words), ("tags", row)):
                if isinstance(value, str) or not len(value) or not all(isinstance(item, str) for item in value):
                    raise InputError(f"{field}[{index}] is {quote(value)}. Give a list of strings, one a word.")
            if len(words) != len(row):
                raise InputError(f"Sentence {index} has {len(words)} tokens but {len(row)} tags. Give one tag a token.")
            if any(tag.isdigit() or not tag for tag in row):
                raise InputError(f"tags[{index}] is {quote(row)}. Give the tags' names, such as O and B-PER, not ids.")
        written = list(dict.fromkeys(tag for row in tags for tag in row))
        if written and not model_tags(written):
            raise InputError(f"The tags are ids, such as {quote(written[0])}. Give their names, such as O and B-PER.")
        names = dict(zip(written, model_tags(written), strict=True))
        bare = bool(are_bare(names[tag] for row in tags for tag in row))
        spans = (spans_from_tags([names[tag] for tag in row], bare=bare) for row in tags)
        return cls(list(map(Sentence, map(tuple, tokens), spans, ids)), name)

    @classmethod
    def joined(cls, corpora: Sequence["Corpus"]) -> Self:
        """Returns the corpora's sentences in order. If two use one document id, every id gets its corpus's number."""
        ids = [{sentence.document for sentence in corpus} - {None} for corpus in corpora]
        clash = sum(map(len, ids)) > len(set().union(*ids))
        sentences = [
            dataclasses.replace(sentence, document=f"{number}#{sentence.document}")
            if clash and sentence.document is not None
            else sentence
            for number, corpus in enumerate(corpora, 1)
            for sentence in corpus
        ]
        name = "+".join(dict.fromkeys(corpus.name for corpus in corpora if corpus.name))
        format = "+".join(sorted({corpus.format for corpus in corpora if corpus.format}))
        notes = [
            f"{corpus.name}: {note}" if corpus.name not in ("", name) else note
            for corpus in corpora
            for note in corpus.notes
        ]
        if len({corpus.labelled for corpus in corpora if len(corpus)}) > 1:
            notes.append("Joined labelled and unlabelled corpora.")
        return cls(sentences, name, format or None, tuple(dict.fromkeys(notes)))

    def __add__(self, other: "Corpus") -> Self:
        return self.joined([self, other]) if isinstance(other, Corpus) else NotImplemented

    def __len__(self) -> int:
        return len(self.sentences)

    def __iter__(self) -> Iterator[Sentence]:
        return iter(self.sentences)

    @overload
    def __getitem__(self, index: int) -> Sentence: ...
    @overload
    def __getitem__(self, index: slice) -> Self: ...
    def __getitem__(self, index: int | slice) -> Sentence | Self:
        if isinstance(index, slice):
            return dataclasses.replace(self, sentences=self.sentences[index])
        return self.sentences[index]

    def __repr__(self) -> str:
        return f"<Corpus {self.name!r}: {plural(len(self), 'sentence')}, {'' if self.labelled else 'un'}labelled>"

    @functools.cached_property
    def num_tokens(self) -> int:
        return sum(len(sentence.tokens) for sentence in self)

    @functools.cached_property
    def labelled(self) -> bool:
        """Whether any sentence is labelled."""
        return any(sentence.spans is not None for sentence in self)

    @functools.cached_property
    def entities(self) -> dict[str, int] | None:
        """The number of entities of each type, commonest first; None if unlabelled."""
        counts = collections.Counter(span.label for sentence in self for span in sentence.spans or ())
        return dict(counts.most_common()) if self.labelled else None

    @functools.cached_property
    def num_documents(self) -> int | None:
        """The number of documents; None if no sentence has a document id."""
        return len({sentence.document for sentence in self} - {None}) or None

    def documents(self) -> list[Self]:
        """Returns each document as a corpus. A sentence without a document id stands alone."""
        return [self.select(indices) for indices in self._document_indices()]

    def select(self, indices: Iterable[int]) -> Self:
        """Returns the sentences at `indices`."""
        return dataclasses.replace(self, sentences=[self.sentences[index] for index in indices])

    def dedup(self) -> Self:
        """Returns the corpus without later repeats of a sentence's tokens and entities."""
        first: dict[object, Sentence] = {}
        for sentence in self:
            first.setdefault((sentence.tokens, sentence.spans), sentence)
        if len(first) == len(self):
            return self
        note = f"Dropped {plural(len(self) - len(first), 'repeated sentence')}."
        return dataclasses.replace(self, sentences=list(first.values()), notes=(*self.notes, note))

    def sample(self, num_sentences: int, *, seed: int = 0) -> Self:
        """Returns that many sentences drawn without replacement, or all if there are no more."""
        return self.select(sample_indices(len(self), num_sentences, seed))

    def split(self, fraction: float = 0.8, *, seed: int = 0) -> tuple[Self, Self]:
        """Splits the documents at random into two parts, the first with about `fraction` of them."""
        documents = self._document_indices()
        if not 0 < fraction < 1:
            raise InputError(f"The fraction to split at is {fraction}. Give a number between 0 and 1.")
        if len(documents) < 2:
            raise InputError(f"{self.name or 'The corpus'} has one document or none. Slice it instead: corpus[:n].")
        num_first = min(max(round(fraction * len(documents)), 1), len(documents) - 1)
        chosen = {index for number in sample_indices(len(documents), num_first, seed) for index in documents[number]}
        return self.select(sorted(chosen)), self.select(index for index in range(len(self)) if index not in chosen)

    def unify_types(self, label_map: Mapping[str, str] | None = None) -> Self:
        """Returns the corpus with the usual type names (`person` becomes `PER`); mapping a type to `O` drops it."""
        return self.rename_types(unify_type_names(self.entities or (), label_map))

    def rename_types(self, names: Mapping[str, str | None]) -> Self:
        """Returns the corpus with each type under the name given for it, or dropped if that is None."""

        def renamed(sentence: Sentence) -> Sentence:
            if not sentence.spans:
                return sentence
            spans = {
                dataclasses.replace(span, label=name)
                for span in sentence.spans
                if (name := names.get(span.label, span.label))
            }
            return dataclasses.replace(sentence, spans=tuple(sorted(spans)))

        return dataclasses.replace(self, sentences=[renamed(sentence) for sentence in self])

    def to_pandas(self, per: str = "sentence") -> "pandas.DataFrame":
        """Returns a frame with a row for each "sentence", "document" or "entity", and the input's other columns.

        If the corpus was read from a frame, each row has the index label of the row that it came from. The offsets of a
        document's or an entity's row count in the document's whole text.
        """
        from jaxshift.corpus.entity_tables import to_pandas

        return to_pandas(self, per)

    def _document_indices(self) -> list[list[int]]:
        members: dict[str | int, list[int]] = {}
        for index, sentence in enumerate(self):
            members.setdefault(index if sentence.document is None else sentence.document, []).append(index)
        return list(members.values())


def sample_indices(population: int, size: int, seed: int) -> list[int]:
    """Returns at most `size` distinct indices below `population`, in increasing order."""
    if size < 0:
        raise InputError(f"Cannot sample {size} sentences. Give a number that is not negative.")
    return sorted(random.Random(seed).sample(range(population), min(size, population)))
