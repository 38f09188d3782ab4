"""Orders labelled corpora by how good a source each should be for a target."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from jaxshift.advice.next_steps import command_line
from jaxshift.corpus.corpus import Corpus
from jaxshift.corpus.type_names import chosen_types, unify_type_names, with_implied
from jaxshift.errors import InputError, plural
from jaxshift.results import Result
from jaxshift.shift.comparison import Comparison
from jaxshift.shift.verdict import LARGE_DISTANCE

# A type with this many examples counts as half covered.
_HALF_COVERED = 20
_CLOSE_CALL = 0.9


@dataclasses.dataclass(frozen=True, kw_only=True)
class Candidate:
    """One candidate source and its score.

    Attributes:
        score: `coverage` times `closeness`. It orders the sources, and is no forecast of F1.
        coverage: The weighted mean over the wanted types of n / (n + 20), for n examples.
        closeness: The mean over the tests of 1 / (1 + distance / the distance from news to social media).
        distances: Its distance to the target, by test.
        entities: Its number of examples of each wanted type.
    """

    name: str
    score: float
    coverage: float
    closeness: float
    distances: dict[str, float]
    entities: dict[str, int]
    num_sentences: int


@dataclasses.dataclass(frozen=True, kw_only=True)
class Ranking(Result):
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

    def _table(self) -> dict[str, Candidate]:
        return {candidate.name: candidate for candidate in self.ranking}


class WantedTypes(NamedTuple):
    """The unified name of every type, and the weight of each wanted type in the coverage."""

    names: dict[str, str | None]
    weights: dict[str, float]


def wanted_types(
    corpora: Sequence[Corpus], target: Corpus, types: Sequence[str] | None, label_map: Mapping[str, str] | None
) -> WantedTypes:
    """Weights the wanted types by their shares of the target's entities, or equally if it lacks any of them."""
    sides = [list(corpus.entities or ()) for corpus in (target, *corpora)]
    names = unify_type_names([name for side in sides for name in side], with_implied(label_map, *sides, types=types))
    chosen = chosen_types(names, types, lacking="none of the corpora has")
    counts = {name: count for name, count in (target.rename_types(names).entities or {}).items() if name in chosen}
    if not counts or (types and counts.keys() != chosen):
        counts = dict.fromkeys(sorted(chosen), 1)
    if not counts:
        raise InputError(
            "None of the corpora has an entity. Check their tags with `jaxshift inspect`, and --label_map."
        )
    return WantedTypes(names, {name: count / sum(counts.values()) for name, count in counts.items()})


def _candidate(corpus: Corpus, comparison: Comparison, wanted: WantedTypes) -> Candidate:
    distances = {name: test.distance for name, test in comparison.tests.items()}
    counts, weights = corpus.rename_types(wanted.names).entities or {}, wanted.weights
    entities = {name: counts.get(name, 0) for name in weights}
    coverage = sum(weights[name] * count / (count + _HALF_COVERED) for name, count in entities.items())
    closeness = sum(1 / (1 + distance / LARGE_DISTANCE[test]) for test, distance in distances.items()) / len(distances)
    return Candidate(
        name=corpus.name,
        score=coverage * closeness,
        coverage=coverage,
        closeness=closeness,
        distances=distances,
        entities=entities,
        num_sentences=len(corpus),
    )


def rank(
    corpora: Sequence[Corpus],
    target: Corpus,
    comparisons: Sequence[Comparison],
    wanted: WantedTypes,
    types: Sequence[str] | None,
    label_map: Mapping[str, str] | None,
) -> Ranking:
    """Ranks the corpora, given the comparison of each with the target. `types` and `label_map` are the user's."""
    for pair in comparisons:
        if not pair.tests:
            raise InputError(f"{pair.source} cannot be compared with {pair.target}. {pair.verdict} Give more text.")
    candidates = [_candidate(corpus, pair, wanted) for corpus, pair in zip(corpora, comparisons, strict=True)]
    ranking = sorted(candidates, key=lambda candidate: (-candidate.score, -candidate.closeness))
    best, *others = ranking
    warnings = [f"{pair.source}: {warning}" for pair in comparisons for warning in pair.warnings]
    if not types and not target.entities:
        warnings.append("The target has no labels, so every type of every source counts. Name yours with --types.")
    lacking = [name for name, count in best.entities.items() if not count]
    if lacking and (types or target.entities):
        warnings.append(f"{best.name} has no {', '.join(lacking)}. If it calls them otherwise, pass --label_map.")
    num_close = sum(other.score >= _CLOSE_CALL * best.score for other in others)
    if num_close:
        warnings.append(
            f"{plural(num_close, 'other source')} came within a tenth. Train on each, and audit them together."
        )
    return Ranking(
        target=target.name or "target",
        best=best.name,
        ranking=tuple(ranking),
        types=wanted.weights,
        next_command=command_line("train", source=best.name, types=types, label_map=label_map, workdir="run"),
        warnings=tuple(warnings),
        notes=tuple(f"{corpus.name}: {note}" for corpus in (target, *corpora) for note in corpus.notes),
    )
