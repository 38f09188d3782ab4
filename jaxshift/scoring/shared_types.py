"""Settles which entity types are scored, and under what names."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Self

from jaxshift.corpus.corpus import Corpus
from jaxshift.corpus.sentence import Sentence, Span
from jaxshift.corpus.type_names import chosen_types, unify_type_names, unused_key_warnings, with_implied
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
        label_map: The user's, with any that the two sets of types imply.
    """

    names: dict[str, str | None]
    scored: frozenset[str]
    only_in_target: tuple[str, ...]
    only_in_model: tuple[str, ...]
    warnings: tuple[str, ...]
    label_map: Mapping[str, str] | None

    @classmethod
    def of(cls, gold: Corpus, known: Sequence[str], options: ScoreOptions, *, model: str | None) -> Self:
        """Unifies the gold types with the `known` ones: a `model`'s, or without one, those of stored predictions."""
        label_map = with_implied(options.label_map, gold.entities or (), known, types=options.types)
        names = unify_type_names([*(gold.entities or ()), *known], label_map)
        gold_types, model_types = (
            list(dict.fromkeys(filter(None, map(names.__getitem__, side)))) for side in (gold.entities or (), known)
        )
        owner = f"{model or 'the predictions'} and {gold.name or 'the target'}"
        scored = chosen_types(names, options.types, lacking=f"both {owner} lack")
        only_gold = [name for name in gold_types if name not in model_types]
        only_model = [name for name in model_types if name not in gold_types]
        shared = [name for name in gold_types if name in model_types]
        fix = "Map the target's types onto the model's with --label_map=OLD=NEW"
        lacking = [name for name in only_gold if name in scored]
        extra = [name for name in only_model if name in scored]
        if model and options.types and lacking:
            raise InputError(
                f"--types names {lacking[0]}, which {model} lacks; it knows {', '.join(model_types)}. "
                f"{fix}, or leave it out."
            )
        if model and gold_types and not shared:
            raise InputError(f"{owner} share no type: {', '.join(model_types)} against {', '.join(gold_types)}. {fix}.")
        warnings = unused_key_warnings(names, options.label_map)
        effects = []
        if lacking:
            effects.append(f"Only the target has {', '.join(lacking)}, so those entities all count as not found.")
        if extra:
            whose = "the model has" if model else "the predictions have"
            effects.append(f"Only {whose} {', '.join(extra)}, so those entities all count as wrong.")
        if effects and not options.types:
            effects.append(f"--types={','.join(shared)} scores only the shared types." if shared else f"{fix}.")
        if effects:
            warnings.append(" ".join(effects))
        return cls(names, frozenset(scored), tuple(only_gold), tuple(only_model), tuple(warnings), label_map)

    def spans(self, sentence: Sentence) -> set[Span]:
        """Returns a sentence's entities of the scored types, under their unified names."""
        named = ((span, self.names[span.label]) for span in sentence.spans or ())
        return {Span(span.start, span.end, name) for span, name in named if name and name in self.scored}

    @property
    def renamed(self) -> dict[str, str]:
        return {old: new or "O" for old, new in self.names.items() if old != new}
