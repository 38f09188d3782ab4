"""What a tagger makes of some sentences, whether it runs here or another tool has run it."""

import dataclasses
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from jaxshift.corpus.corpus import Corpus
from jaxshift.corpus.sentence import Sentence, Span
from jaxshift.corpus.type_names import chosen_types, unify_type_names
from jaxshift.errors import InputError, quote
from jaxshift.models.tagger import Tagger
from jaxshift.progress import progress_bar

# A word outside all entities is a near miss if the tagger is less sure of it than this.
_SURE = 0.99


class Guess(NamedTuple):
    """One sentence's entities, each with its score, and the runs of words that came near to being one.

    A near miss has no type, and its score is the highest chance among its words of not being `O`.
    """

    spans: tuple[Span, ...]
    near_misses: tuple[Span, ...] = ()


def _near_misses(spans: Sequence[Span], chances: Sequence[float]) -> Iterator[Span]:
    taken = {index for span in spans for index in range(span.start, span.end)}
    for is_near, run in itertools.groupby(range(len(chances)), lambda i: i not in taken and chances[i] < _SURE):
        if is_near:
            indices = list(run)
            yield Span(indices[0], indices[-1] + 1, "", 1 - min(chances[index] for index in indices))


def guesses_of(tagger: Tagger, sentences: Sequence[Sentence]) -> list[Guess]:
    guesses = []
    with progress_bar(f"Tagging with {tagger.name}", len(sentences)) as advance:
        for _, spans, chances in tagger.find_by_word(sentences):
            # An entity is right only if each of its words is, and so is the word on either side.
            scored = (dataclasses.replace(s, score=math.prod(chances[max(s.start - 1, 0) : s.end + 1])) for s in spans)
            guesses.append(Guess(tuple(scored), tuple(_near_misses(spans, chances))))
            advance(1)
    return guesses


def stored_guesses(sentences: Sequence[Sentence], name: str) -> list[Guess]:
    """Returns the spans of another tool's predictions, which must all have scores."""
    for sentence in sentences:
        unscored = next((span for span in sentence.spans or () if span.score is None), None)
        if sentence.spans is None or unscored:
            place = f"{sentence.file}:{sentence.line}" if sentence.line else name or "The predictions"
            cause = (
                f"{quote(sentence.name(unscored))} has no score" if unscored else "a sentence has no list of entities"
            )
            raise InputError(
                f"{place}: {cause}. Give every entity its confidence from 0 to 1, as in "
                '{"start": 0, "end": 2, "label": "PER", "score": 0.93}; or pass --model.'
            )
    return [Guess(sentence.spans or ()) for sentence in sentences]


def types_in(guesses: Sequence[Guess], wanted: Sequence[str] | None) -> list[str]:
    """Returns the types that a tool is taken to know. One that the user wants counts, even if it is never found."""
    return list(dict.fromkeys([*(span.label for guess in guesses for span in guess.spans), *(wanted or ())]))


def scored_names(
    known: Sequence[str], types: Sequence[str] | None, label_map: Mapping[str, str] | None, owner: str
) -> dict[str, str]:
    """Returns the unified name of each of a tagger's types that counts."""
    unified = unify_type_names(known, label_map)
    wanted = chosen_types(unified, types, lacking=f"{owner} lacks")
    return {old: new for old, new in unified.items() if new and new in wanted}


def in_types(guesses: Sequence[Guess], names: Mapping[str, str]) -> list[Guess]:
    """Returns the guesses with their types renamed, and without the types that have no new name."""

    def kept(spans: Sequence[Span]) -> tuple[Span, ...]:
        return tuple({dataclasses.replace(s, label=names[s.label]): None for s in spans if s.label in names})

    return [guess._replace(spans=kept(guess.spans)) for guess in guesses]


def tagged(corpus: Corpus, guesses: Sequence[Guess]) -> Corpus:
    sentences = [dataclasses.replace(s, spans=guess.spans) for s, guess in zip(corpus, guesses, strict=True)]
    return dataclasses.replace(corpus, sentences=sentences)
