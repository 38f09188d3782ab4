"""Errors in their sentences. Everything here quotes the corpus, and so is left out of a redacted result."""

import collections
import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from typing import Self

from jaxshift.corpus.sentence import Sentence, Span, with_text
from jaxshift.scoring.alignment import written_name
from jaxshift.scoring.matched import Matched
from jaxshift.scoring.metrics import ERRORS, Match

_WORDS_AROUND = 12
_NUM_MISTAKES = 5
Errors = Iterable[tuple[int, Match]]


@dataclasses.dataclass(frozen=True)
class Entity:
    """An entity in an excerpt, counted in characters. `is_focus` marks those that the excerpt is about."""

    start: int
    end: int
    label: str
    score: float | None = None
    is_focus: bool = True


@dataclasses.dataclass(frozen=True, kw_only=True)
class Excerpt:
    """A sentence, or in a long one the words around some entities.

    Attributes:
        text: Its characters, with "…" where the sentence goes on.
        place: Its file and line, if known.
        entities: Those of each labelling, such as "gold" and "predicted".
        count: How often the corpus has this same case.
        reason: Why it is shown, where that needs saying.
    """

    text: str
    place: str | None
    entities: dict[str, tuple[Entity, ...]]
    count: int = 1
    reason: str | None = None

    @classmethod
    def of(cls, sentence: Sentence, labellings: Mapping[str, Iterable[Span]], focus: Sequence[Span]) -> Self:
        """Returns the words around the `focus`, or with none, the whole sentence. Other entities stay whole."""
        located = with_text(sentence)
        assert located.text is not None
        assert located.offsets is not None
        spans = {name: sorted(own) for name, own in labellings.items()}
        first, last = _window(len(sentence.tokens), focus, [span for own in spans.values() for span in own])
        offsets, before, after = located.offsets, "… " * (first > 0), " …" * (last < len(sentence.tokens))
        shift = len(before) - offsets[first][0]

        def entity(span: Span) -> Entity:
            is_focus = not focus or any(span.start < own.end and own.start < span.end for own in focus)
            start, end = offsets[span.start][0] + shift, offsets[span.end - 1][1] + shift
            return Entity(start, end, span.label, span.score, is_focus)

        shown = {
            name: [span for span in own if first <= span.start and span.end <= last] for name, own in spans.items()
        }
        return cls(
            text=before + located.text[offsets[first][0] : offsets[last - 1][1]] + after,
            place=None if sentence.line is None else f"{sentence.file}:{sentence.line}",
            entities={name: tuple(map(entity, own)) for name, own in shown.items()},
        )


def _window(num_words: int, focus: Sequence[Span], spans: Sequence[Span]) -> tuple[int, int]:
    inside = {index for span in spans for index in range(span.start + 1, span.end)}
    first = max(min((span.start for span in focus), default=0) - _WORDS_AROUND, 0)
    last = min(max((span.end for span in focus), default=num_words) + _WORDS_AROUND, num_words)
    while first in inside:
        first -= 1
    while last in inside:
        last += 1
    return first, last


@dataclasses.dataclass(frozen=True)
class Mistake:
    """An error and how often it was made; each side is a name and its type, or None."""

    gold: tuple[str, str] | None
    predicted: tuple[str, str] | None
    count: int


@dataclasses.dataclass(frozen=True, kw_only=True)
class ErrorGroup:
    """The errors of one kind on one type, which is the gold entity's if there is one.

    Attributes:
        count: How many there are.
        examples: One sentence for each of the commonest mistakes among them.
    """

    kind: str
    type: str
    count: int
    examples: tuple[Excerpt, ...]


def errors_of(matched: Matched) -> list[tuple[int, Match]]:
    return [(index, match) for index, match in matched if match.kind != "correct"]


def _by_mistake(matched: Matched, errors: Errors) -> list[tuple[Mistake, int, Match]]:
    """Returns each distinct mistake, the commonest first, with the first sentence and match that show it."""
    cases = collections.defaultdict(list)
    for index, match in errors:
        sentence = matched.sentences[index]
        gold, predicted = ((written_name(sentence, span), span.label) if span else None for span in match[1:])
        cases[gold, predicted].append((index, match))
    found = [(Mistake(*sides, len(own)), *own[0]) for sides, own in cases.items()]
    return sorted(found, key=lambda case: -case[0].count)


def commonest_mistakes(matched: Matched) -> dict[str, tuple[Mistake, ...]]:
    """Returns a few names for each kind of error."""
    errors = errors_of(matched)
    cases = {kind: _by_mistake(matched, (error for error in errors if error[1].kind == kind)) for kind in ERRORS}
    return {kind: tuple(mistake for mistake, _, _ in own[:_NUM_MISTAKES]) for kind, own in cases.items()}


def excerpt_of(matched: Matched, index: int, match: Match, **others: Matched) -> Excerpt:
    """Returns a match in its sentence, beside what `others` predicted there."""
    labellings = {"gold": matched.gold(index), "predicted": matched.predicted(index)}
    labellings |= {name: other.predicted(index) for name, other in others.items()}
    return Excerpt.of(matched.sentences[index], labellings, [span for span in (match.gold, match.predicted) if span])


def error_groups(matched: Matched, errors: Errors, max_examples: int, **others: Matched) -> tuple[ErrorGroup, ...]:
    """Sorts some of the errors by kind, and within a kind by type, the commonest first."""
    members = collections.defaultdict(list)
    for index, match in errors:
        span = match.gold or match.predicted
        assert span
        members[match.kind, span.label].append((index, match))
    groups = []
    for (kind, label), own in members.items():
        examples = tuple(
            dataclasses.replace(excerpt_of(matched, index, match, **others), count=mistake.count)
            for mistake, index, match in _by_mistake(matched, own)[:max_examples]
        )
        groups.append(ErrorGroup(kind=kind, type=label, count=len(own), examples=examples))
    return tuple(sorted(groups, key=lambda group: (ERRORS.index(group.kind), -group.count, group.type)))
