"""Settles which entity types are scored, and under what names."""

import dataclasses
from collections.abc import Sequence
from typing import Self

from jaxshift.corpus.corpus import Corpus
from jaxshift.corpus.sentence import Sentence, Span
from jaxshift.corpus.type_names import chosen_types, unify_type_names, unused_key_warnings
from jaxshift.errors import InputError
from jaxshift.scoring.options import ScoreOptions


@dataclasses.dataclass(frozen=True)
class SharedTypes:
    """The types of a gold corpus and of a tagger, under unified names.

    Attributes:
        names: The unified name of each type as either side writes it; None if `label_map` drops it.
        scored: The unified names that count.
        only_in_target: Those that the tagger lacks, scored or not.
        only_in_model: Those that the gold corpus lacks.
        warnings: What follows for the scores.
    """

    names: dict[str, str | None]
    scored: frozenset[str]
    only_in_target: tuple[str, ...]
    only_in_model: tuple[str, ...]
    warnings: tuple[str, ...]

    @classmethod
    def of(cls, gold: Corpus, known: Sequence[str], options: ScoreOptions, *, model: str | None) -> Self:
        """Meets the gold types with those that a `model` knows, or without one, that some predictions use."""
        names = unify_type_names([*(gold.entities or ()), *known], options.label_map)
        ours, theirs = (
            list(dict.fromkeys(filter(None, map(names.__getitem__, side)))) for side in (gold.entities or (), known)
        )
        owner = f"{model or 'the predictions'} and {gold.name or 'the target'}"
        scored = chosen_types(names, options.types, lacking=f"both {owner} lack")
        only_ours, only_theirs = [t for t in ours if t not in theirs], [t for t in theirs if t not in ours]
        shared = [name for name in ours if name in theirs]
        fix = "Map the target's types onto the model's with --label_map=OLD=NEW"
        if model and options.types and (lacking := [name for name in only_ours if name in scored]):
            raise InputError(
                f"--types names {lacking[0]}, which {model} lacks; it knows {', '.join(theirs)}. "
                f"{fix}, or leave it out."
            )
        if model and ours and not shared:
            raise InputError(f"{owner} share no type: {', '.join(theirs)} against {', '.join(ours)}. {fix}.")
        warnings = unused_key_warnings(names, options.label_map)
        side = "the model" if model else "the predictions"
        effects = [
            f"Only {whose} {', '.join(counted)}, so those entities all count as {effect}."
            for whose, types, effect in (
                ("the target has", only_ours, "not found"),
                (f"{side} {'has' if model else 'have'}", only_theirs, "wrong"),
            )
            if (counted := [name for name in types if name in scored])
        ]
        if effects and not options.types:
            effects.append(f"--types={','.join(shared)} scores only the shared types." if shared else f"{fix}.")
        warnings += [" ".join(effects)] * bool(effects)
        return cls(names, frozenset(scored), tuple(only_ours), tuple(only_theirs), tuple(warnings))

    def spans(self, sentence: Sentence) -> set[Span]:
        """Returns a sentence's entities of the scored types, under their unified names."""
        named = ((span, self.names[span.label]) for span in sentence.spans or ())
        return {Span(span.start, span.end, name) for span, name in named if name and name in self.scored}

    @property
    def renamed(self) -> dict[str, str]:
        return {old: new or "O" for old, new in self.names.items() if old != new}
