"""One sentence and its entities."""

import dataclasses
import functools
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

from jaxshift.errors import InputError


@dataclasses.dataclass(frozen=True, slots=True, order=True, repr=False)
class Span:
    """An entity that covers `tokens[start:end]`.

    Attributes:
        score: A tagger's confidence in it.
        prefixes: Those of its first and last tag, such as "BI", if it was made from tags. Strict scoring needs them.
        text: Its characters. The spans of `tag` and of `Sentence.entities` have these and the next two.
        char_start: Where they start in its sentence's `text`.
        char_end: One past where they end.
    """

    start: int
    end: int
    label: str
    score: float | None = dataclasses.field(default=None, compare=False)
    prefixes: str | None = dataclasses.field(default=None, compare=False)
    text: str | None = dataclasses.field(default=None, compare=False)
    char_start: int | None = dataclasses.field(default=None, compare=False)
    char_end: int | None = dataclasses.field(default=None, compare=False)

    def __repr__(self) -> str:
        names = ("start", "end", "label", "score", *(() if self.text is None else ("text", "char_start", "char_end")))
        return f"Span({', '.join(f'{name}={getattr(self, name)!r}' for name in names)})"


@dataclasses.dataclass(frozen=True, slots=True)
class Sentence:
    """A tokenized sentence.

    Attributes:
        tokens: Its words.
        spans: Its entities, sorted; None if it is unlabelled, which differs from having none.
        document: The document it belongs to, if known.
        text: The characters it was split from, if known.
        offsets: Each token's start and end in `text`.
        subwords: Each token's pieces, where they were chosen ahead of the tokenizer.
        meta: Its other fields, passed through untouched.
        file: The file it was read from, for messages.
        line: The line of that file on which it starts, if known.
        char_start: Where `text` starts in the row or line of raw text that it was split from, if known.
        document_text: That whole row or line.
        index: Its row's label in the pandas frame that it was read from, if any.
    """

    tokens: tuple[str, ...]
    spans: tuple[Span, ...] | None = None
    document: str | None = None
    text: str | None = None
    offsets: tuple[tuple[int, int], ...] | None = None
    subwords: tuple[tuple[str, ...], ...] | None = None
    meta: Mapping[str, Any] | None = dataclasses.field(default=None, hash=False)
    file: str | None = dataclasses.field(default=None, compare=False, repr=False)
    line: int | None = dataclasses.field(default=None, compare=False, repr=False)
    char_start: int | None = dataclasses.field(default=None, compare=False, repr=False)
    document_text: str | None = dataclasses.field(default=None, compare=False, repr=False)
    index: Hashable = dataclasses.field(default=None, compare=False, repr=False)

    def __post_init__(self) -> None:
        if isinstance(self.tokens, str):
            raise InputError("A Sentence takes a list of tokens. For raw text, use Corpus.from_texts.")
        # Lists are welcome, but a sentence has to be hashable.
        if type(self.tokens) is not tuple:
            object.__setattr__(self, "tokens", tuple(self.tokens))
        if self.spans is not None and type(self.spans) is not tuple:
            object.__setattr__(self, "spans", tuple(sorted(self.spans)))

    def name(self, span: Span) -> str:
        """Returns the words of one of its entities."""
        return " ".join(self.tokens[span.start : span.end])

    @property
    def entities(self) -> tuple[Span, ...]:
        """Its spans, each with its characters and their offsets: in `text`, or else in the tokens joined by spaces."""
        placed = with_text(self)
        text, offsets, found = placed.text or "", placed.offsets or (), []
        for span in self.spans or ():
            start, end = offsets[span.start][0], offsets[span.end - 1][1]
            found.append(dataclasses.replace(span, text=text[start:end], char_start=start, char_end=end))
        return tuple(found)


@functools.lru_cache(maxsize=1 << 16)
def shared_pair(start: int, end: int) -> tuple[int, int]:
    """Returns one object for equal offsets, which would otherwise take most of a large corpus's memory."""
    return start, end


@functools.lru_cache(maxsize=1 << 16)
def shared_word(word: str) -> str:
    """Returns one object for a common word. `sys.intern` would keep every word for ever on Python 3.12."""
    return word


@functools.cache
def _common_pairs() -> list[list[tuple[int, int]]]:
    """Returns shared offsets by their start and length. A table is twice as quick as `shared_pair`."""
    return [[(start, start + length) for length in range(24)] for start in range(1024)]


def find_tokens(tokens: Iterable[str], text: str) -> tuple[tuple[int, int], ...] | None:
    """Returns the start and end of each token in the text, or None if one is not there."""
    offsets, pairs, end = [], _common_pairs(), 0
    for token in tokens:
        start = text.find(token, end)
        if start < 0:
            return None
        try:
            pair = pairs[start][len(token)]
        except IndexError:
            pair = start, start + len(token)
        offsets.append(pair)
        end = pair[1]
    return tuple(offsets)


def with_text(sentence: Sentence) -> Sentence:
    """Returns the sentence with a text and offsets. Words that do not spell its text, as in a treebank, make one."""
    if sentence.text is not None and sentence.offsets is not None:
        return sentence
    if sentence.text is not None and (offsets := find_tokens(sentence.tokens, sentence.text)) is not None:
        return dataclasses.replace(sentence, offsets=offsets)
    text = " ".join(sentence.tokens)
    return dataclasses.replace(sentence, text=text, offsets=find_tokens(sentence.tokens, text))


def with_prediction(sentence: Sentence, spans: tuple[Span, ...]) -> Sentence:
    """Returns the sentence with predicted spans, and with its tokens' offsets where they can be found.

    A sentence without text gets its tokens, separated by spaces. Subwords go, as they may reveal the old labels.
    """
    text, offsets = sentence.text, sentence.offsets
    if offsets is None:
        text = " ".join(sentence.tokens) if text is None else text
        offsets = find_tokens(sentence.tokens, text)
    place = sentence.file, sentence.line, sentence.char_start, sentence.document_text, sentence.index
    return Sentence(sentence.tokens, spans, sentence.document, text, offsets, None, sentence.meta, *place)
