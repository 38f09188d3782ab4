"""What `inspect` reports: a corpus in figures, with none of its text."""

import dataclasses
from typing import Any, Self

from jaxshift.corpus.corpus import Corpus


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
