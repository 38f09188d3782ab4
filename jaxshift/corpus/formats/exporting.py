"""What the writers of JSON share."""

import itertools
import json
from collections.abc import Sequence
from typing import Any, NoReturn

from jaxshift.corpus.formats.text_rows import ranges_of
from jaxshift.corpus.marks import Mark
from jaxshift.corpus.sentence import Sentence
from jaxshift.corpus.standoff import Range
from jaxshift.errors import InputError, quote


def _refuse_value(value: object) -> NoReturn:
    raise InputError(f"A sentence's meta holds {quote(value)}, which JSON cannot. Convert it to a string or number.")


def as_json(row: dict[str, Any]) -> str:
    return json.dumps(row, ensure_ascii=False, default=_refuse_value)


def _text_and_words(sentence: Sentence) -> tuple[str, Sequence[Range]]:
    text, offsets = sentence.text or "", sentence.offsets or ()
    if tuple(text[start:end] for start, end in offsets) == sentence.tokens and ranges_of([*map(list, offsets)], text):
        return text, offsets
    starts = itertools.accumulate((len(token) + 1 for token in sentence.tokens), initial=0)
    return " ".join(sentence.tokens), [(start, end - 1) for start, end in itertools.pairwise(starts)]


def in_characters(sentence: Sentence) -> tuple[str, Sequence[Range], list[Mark]]:
    """Returns a sentence's text, or else its words with spaces between, and where its words and entities are."""
    text, words = _text_and_words(sentence)
    marks = []
    for span in sorted(sentence.spans or ()):
        start, end = words[span.start][0], words[span.end - 1][1]
        marks.append(Mark(start, end, span.label, span.score, text[start:end]))
    return text, words, marks
