"""From a tagged sample to a plan and its files."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxshift.advice.audit import design, tasks
from jaxshift.advice.audit.plan import Plan, Pool
from jaxshift.advice.audit.results import AuditPlan
from jaxshift.advice.commands import command_line
from jaxshift.advice.guesses import Guess, in_types, scored_names
from jaxshift.advice.options import AuditOptions
from jaxshift.corpus.sampling import Sample
from jaxshift.corpus.type_names import onto_types
from jaxshift.errors import InputError


class Contender(NamedTuple):
    """A model's name, its types, and what it makes of each sampled sentence."""

    name: str
    types: Sequence[str]
    guesses: Sequence[Guess]


def _shared_types(contenders: Sequence[Contender], options: AuditOptions) -> tuple[list[str], list[str]]:
    """Returns the types that count, and warnings."""
    first, *others = (
        list(dict.fromkeys(scored_names(own.types, options.types, options.label_map, own.name).values()))
        for own in contenders
    )
    if not (types := [name for name in first if all(onto_types([name], own, None)[name] for own in others)]):
        names = " and ".join(own.name for own in contenders)
        raise InputError(f"{names}: no entity type is left to audit. Check --types and --label_map.")
    lost = dict.fromkeys(
        name for own in (first, *others) for name, new in onto_types(own, types, None).items() if not new
    )
    return types, [f"Left out {', '.join(lost)}, which not every model has."] * bool(lost)


def make_plan(
    sample: Sample, contenders: Sequence[Contender], options: AuditOptions, files: dict[str, str]
) -> AuditPlan:
    types, warnings = _shared_types(contenders, options)
    guesses = [
        in_types(own.guesses, {old: new for old, new in onto_types(own.types, types, options.label_map).items() if new})
        for own in contenders
    ]
    sentences, random = sample.sentences, np.random.default_rng(options.seed)
    pool = Pool(sentences, guesses)
    items = pool.draw(options.budget, random)
    plan = Plan(
        target=sample.name,
        models=[own.name for own in contenders],
        types=types,
        label_map=dict(options.label_map or {}),
        population=sample.population,
        num_tagged=len(sentences),
        feature_totals=pool.known.sum(0).tolist(),
        items=list(items.values()),
    )
    chosen = tasks.tasks_of(plan, [sentences[index] for index in items], random)
    tasks.write(plan, chosen, files)
    disputed = {item.tokens for item in plan.items if item.features[design.DISPUTES]}
    if len(contenders) > 1 and not plan.feature_totals[design.DISPUTES]:
        warnings.append("The models find the very same entities, so no labels can tell them apart.")
    return AuditPlan(
        id=plan.id,
        plan=files["plan"],
        files={role: path for role, path in files.items() if role != "plan"},
        target=sample.name,
        models=tuple(plan.models),
        types=tuple(types),
        num_tasks=len(chosen),
        num_tagged=len(sentences),
        population=sample.population,
        num_disputed=len(disputed) if len(contenders) > 1 else None,
        next_command=command_line("audit", plan=files["plan"], labelled="EXPORT"),
        warnings=tuple(warnings),
        notes=sample.notes,
    )
