"""Orders labelled corpora by how good a source each should be for a target."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from jaxshift.advice.commands import command_line
from jaxshift.corpus.corpus import Corpus
from jaxshift.corpus.type_names import chosen_types, unify_type_names
from jaxshift.errors import InputError, plural
from jaxshift.shift.results import Comparison, Displayed, plain_fields
from jaxshift.shift.verdict import LARGE_DISTANCE

# A type with this many examples counts as half covered.
_HALF_COVERED = 20
_CLOSE_CALL = 0.9


@dataclasses.dataclass(frozen=True, kw_only=True)
class Candidate:
    """A source's standing.

    Attributes:
        score: `coverage` times `closeness`. It orders the sources, and is no forecast of F1.
        coverage: The mean over the wanted types of n / (n + 20), for n examples.
        closeness: The mean over the tests of 1 / (1 + distance / the distance from news to social media).
        distances: To the target, by test.
        entities: Its examples of each wanted type.
    """

    name: str
    score: float
    coverage: float
    closeness: float
    distances: dict[str, float]
    entities: dict[str, int]
    num_sentences: int


@dataclasses.dataclass(frozen=True, kw_only=True)
class Ranking(Displayed):
    """Sources for a target, the best first.

    Attributes:
        best: The first one's name.
        types: The wanted types, with their weights in the coverage.
    """

    target: str
    best: str
    ranking: tuple[Candidate, ...]
    types: dict[str, float]
    next_command: str
    warnings: tuple[str, ...]
    notes: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        return plain_fields(self)


def wanted_types(
    corpora: Sequence[Corpus], target: Corpus, types: Sequence[str] | None, label_map: Mapping[str, str] | None
) -> tuple[dict[str, str | None], dict[str, float]]:
    """Returns the unified names, and each wanted one's weight: its share of the target's entities, or else equal."""
    names = unify_type_names([name for corpus in (target, *corpora) for name in corpus.entities or ()], label_map)
    chosen = chosen_types(names, types, lacking="none of the corpora has")
    counts = {name: n for name, n in (target.rename_types(names).entities or {}).items() if name in chosen}
    if not counts or (types and counts.keys() != chosen):
        counts = dict.fromkeys(sorted(chosen), 1)
    if not counts:
        raise InputError(
            "None of the corpora has an entity. Check their tags with `jaxshift inspect`, and --label_map."
        )
    return names, {name: count / sum(counts.values()) for name, count in counts.items()}


def candidate(corpus: Corpus, distances: Mapping[str, float], weights: Mapping[str, float]) -> Candidate:
    """Scores a corpus whose type names are unified."""
    entities = {name: (corpus.entities or {}).get(name, 0) for name in weights}
    coverage = sum(weights[name] * count / (count + _HALF_COVERED) for name, count in entities.items())
    closeness = sum(1 / (1 + distance / LARGE_DISTANCE[test]) for test, distance in distances.items()) / len(distances)
    return Candidate(
        name=corpus.name,
        score=coverage * closeness,
        coverage=coverage,
        closeness=closeness,
        distances=dict(distances),
        entities=entities,
        num_sentences=len(corpus),
    )


def rank(
    corpora: Sequence[Corpus],
    target: Corpus,
    comparisons: Sequence[Comparison],
    types: Sequence[str] | None,
    label_map: Mapping[str, str] | None,
) -> Ranking:
    names, weights = wanted_types(corpora, target, types, label_map)
    if short := next((pair for pair in comparisons if not pair.tests), None):
        raise InputError(f"{short.source} cannot be compared with {short.target}. {short.verdict} Give more text.")
    candidates = [
        candidate(corpus.rename_types(names), {name: test.distance for name, test in pair.tests.items()}, weights)
        for corpus, pair in zip(corpora, comparisons, strict=True)
    ]
    best, *others = ranking = sorted(candidates, key=lambda own: (-own.score, -own.closeness))
    warnings = [f"{pair.source}: {warning}" for pair in comparisons for warning in pair.warnings]
    if not types and not target.entities:
        warnings.append("The target has no labels, so every type of every source counts. Name yours with --types.")
    if lacking := [name for name, count in best.entities.items() if not count and (types or target.entities)]:
        warnings.append(f"{best.name} has no {', '.join(lacking)}. If it calls them otherwise, pass --label_map.")
    if rivals := [own for own in others if own.score >= _CLOSE_CALL * best.score]:
        warnings.append(
            f"{plural(len(rivals), 'other source')} came within a tenth. Train on each, and audit them together."
        )
    return Ranking(
        target=target.name or "target",
        best=best.name,
        ranking=tuple(ranking),
        types=weights,
        next_command=command_line("train", source=best.name, types=types, label_map=label_map, workdir="run"),
        warnings=tuple(warnings),
        notes=tuple(f"{corpus.name}: {note}" for corpus in (target, *corpora) for note in corpus.notes),
    )
