"""Turns the records of one file's entities into spans: ids get names, tags are joined, and quotations are checked."""

import contextlib
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from jaxshift.corpus.offsets import CharSpan, fits, in_code_points
from jaxshift.corpus.options import ReadOptions
from jaxshift.corpus.origin import Origin
from jaxshift.corpus.span_records import Counting, Record, is_same_name, is_whole_words, join_tagged, parse_records
from jaxshift.corpus.tags import as_id, check_single, is_tag, model_tags, shows_prefixes
from jaxshift.errors import InputError, quote


def sample_of(values: Iterable[Any]) -> list[Record]:
    """Returns the records of the values that are well formed; the others get their message once their row is known."""
    records = []
    for value in values:
        with contextlib.suppress(InputError):
            records += parse_records(value, "")
    return records


def are_tags(labels: Iterable[Any]) -> bool:
    """Returns whether spans are labelled like tokens. A type such as E-mail is not enough."""
    names = {label for label in labels if isinstance(label, str)}
    is_all_tags = all(map(is_tag, names)) and any(name[:2] in ("B-", "I-") for name in names)
    return is_all_tags or shows_prefixes(names) or any(name.startswith("LABEL_") for name in names)


class EntityReader:
    """Reads one file's entities, given a sample of them."""

    def __init__(self, sample: Sequence[Record], origin: Origin, options: ReadOptions) -> None:
        self._origin = origin
        self._names = model_tags(options.tag_names or ()) or options.tag_names or ()
        self._types: dict[Any, str] = {}
        self._are_tags = are_tags(record.label for record in sample)

    def read(self, value: Any, text: Any) -> list[CharSpan]:
        """Returns the entities of a value whose offsets count characters in the usual way."""
        text = text if isinstance(text, str) else ""
        return self.spans(parse_records(value, text), text, Counting())

    def spans(self, records: Sequence[Record], text: str, counting: Counting) -> list[CharSpan]:
        """Returns the entities with exclusive ends, in the unit that they came in."""
        spans = [
            CharSpan(start, end + counting.inclusive, self._type(label), score, name)
            for start, end, label, score, name, _ in records
        ]
        if not counting.in_tokens and any(span.quoted is not None and not fits(text, span) for span in spans):
            spans = self._confirmed(spans, records, text)
        if not self._are_tags:
            return spans
        self._origin.count("Read {} labelled with a tag, such as B-PER, as parts of entities.", "span", len(spans))
        if counting.in_tokens:
            return join_tagged(spans, None)
        return join_tagged(in_code_points(text, spans, self._origin), text)

    def _confirmed(self, spans: list[CharSpan], records: Sequence[Record], text: str) -> list[CharSpan]:
        """Returns spans of which some differ from their names, unless the offsets are at fault."""
        with contextlib.suppress(InputError):
            return list(in_code_points(text, spans, self._origin))
        confirmed = []
        for span, record in zip(spans, records, strict=True):
            found = text[span.start : span.end]
            if span.quoted is not None and not record.is_quoted:
                if is_same_name(span.quoted, found):
                    span = span._replace(quoted=found)
                elif (span.quoted or "") not in text or is_whole_words(text, span.start, span.end):
                    self._origin.count("Went by the offsets of {} whose name differs from the text there.", "entity")
                    span = span._replace(quoted=None)
            confirmed.append(span)
        return confirmed

    def _type(self, label: Any) -> str:
        if type(label) not in (str, int) or not str(label).strip():
            raise InputError(f"an entity has the type {quote(label)}. Give a name such as PER.")
        if (name := self._types.get(label)) is None:
            is_id = type(label) is int or (label.startswith("LABEL_") and as_id(label) is not None)
            name = self._types[label] = sys.intern((self._name(as_id(label) or 0) if is_id else label).strip())
            check_single(name)
            self._are_tags |= shows_prefixes([name])
        return name

    def _name(self, number: int) -> str:
        if not (0 <= number < len(self._names) and self._names[number]):
            raise InputError(
                f"the type {number} is an id without a name. List the names from id 0 on with --tag_names."
            )
        self._origin.used.add("tag_names")
        self._are_tags |= are_tags(self._names)
        return self._names[number]
