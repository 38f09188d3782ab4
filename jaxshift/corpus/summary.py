"""What `inspect` reports: a corpus in figures, with none of its text."""

import collections
import dataclasses
from collections.abc import Iterable, Iterator
from typing import Any, Self

from jaxshift.corpus.corpus import Corpus
from jaxshift.corpus.sentence import Sentence
from jaxshift.errors import plural
from jaxshift.progress import Advance


@dataclasses.dataclass(frozen=True)
class CorpusSummary:
    """A corpus's size and entity counts; `num_documents` is None if unmarked, `entities` if unlabelled."""

    name: str
    format: str | None
    num_documents: int | None
    num_sentences: int
    num_tokens: int
    entities: dict[str, int] | None
    notes: tuple[str, ...]

    @classmethod
    def of(cls, corpus: Corpus) -> Self:
        sizes = corpus.num_documents, len(corpus), corpus.num_tokens
        return cls(corpus.name, corpus.format, *sizes, corpus.entities, corpus.notes)

    def to_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self) | {"notes": list(self.notes)}


class RunningCount:
    """Counts sentences as they go by, keeping none."""

    def __init__(self) -> None:
        self.entities: collections.Counter[str] = collections.Counter()
        self._num_documents = self._num_sentences = self._num_tokens = 0

    def passing(self, sentences: Iterable[Sentence], advance: Advance | None = None) -> Iterator[Sentence]:
        """Yields the sentences. A document counts anew each time that it starts."""
        document = None
        for sentence in sentences:
            self._num_documents += sentence.document not in (None, document)
            self._num_sentences += 1
            self._num_tokens += len(sentence.tokens)
            self.entities.update([span.label for span in sentence.spans or ()])
            document = sentence.document
            if advance:
                advance(1, plural(self._num_sentences, "sentence"))
            yield sentence

    def summary(self, name: str, format: str, notes: tuple[str, ...]) -> CorpusSummary:
        sizes = self._num_documents or None, self._num_sentences, self._num_tokens
        return CorpusSummary(name, format, *sizes, dict(self.entities.most_common()), notes)
