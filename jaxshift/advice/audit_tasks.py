"""The first half of an audit: draws the sentences, and writes them as tasks for an annotation tool."""

import dataclasses
import os
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple
from xml.sax.saxutils import quoteattr

import numpy as np

from jaxshift.advice.audit_plan import DISPUTES, KIND, Plan, Pool
from jaxshift.advice.next_steps import command_line
from jaxshift.advice.options import AuditOptions
from jaxshift.advice.predictions import ScoredPrediction, scored_types, with_types
from jaxshift.corpus.formats.label_studio import COLUMNS, CONTEXT
from jaxshift.corpus.sampling import Sample
from jaxshift.corpus.sentence import Sentence
from jaxshift.corpus.type_names import onto_types, with_implied
from jaxshift.corpus.writing import write_sentences
from jaxshift.errors import InputError, plural
from jaxshift.files import PathLike, refuse_existing, to_path, write_whole
from jaxshift.results import Result

TOOLS = {"label_studio": ".json", "doccano": ".jsonl"}
TASK_ID = re.compile(r"audit-([0-9a-f]{12})-\d+")
_PLAN = "plan.json"
_INTERFACE = f"""<View>
  <Labels name="label" toName="text">
{{}}  </Labels>
  <Text name="text" value="$text"/>
  <Header size="5" style="font-weight: normal; opacity: 0.7; white-space: pre-wrap" value="${CONTEXT}"/>
  <Header size="6" style="font-weight: normal; opacity: 0.7" value="${COLUMNS}"/>
</View>
"""
# XML 1.0 cannot hold these at all, and its parsers turn tabs and line ends in an attribute into spaces.
_NOT_XML = re.compile(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclasses.dataclass(frozen=True, kw_only=True)
class AuditPlan(Result):
    """The sentences that `audit` chose for labelling, and the files that it wrote.

    Attributes:
        id: Identifies the plan; every task's id contains it.
        plan: The plan's file.
        files: The tasks for "label_studio" and "doccano", and Label Studio's labelling "interface".
        num_tasks: The number of distinct sentences drawn.
        num_tagged: The number of sentences that they were drawn from.
        population: The number of sentences in the target; an estimate if its rows were sampled.
        num_disputed: With several models, the number of tasks on which they differ.
        label_map: The user's, with any that the models' types imply.
    """

    id: str
    plan: str
    files: dict[str, str]
    target: str
    models: tuple[str, ...]
    types: tuple[str, ...]
    num_tasks: int
    num_tagged: int
    population: int
    num_disputed: int | None
    label_map: dict[str, str] = dataclasses.field(default_factory=dict)
    next_command: str
    warnings: tuple[str, ...]
    notes: tuple[str, ...]


def file_names(output: PathLike, to: str | None, plan: PathLike | None, *, overwrite: bool) -> dict[str, str]:
    """Returns each tool's file, Label Studio's interface and the plan's. `output` names a file or else a folder."""
    if to is not None and to not in TOOLS:
        raise InputError(f"--to={to} is not a tool that audit writes for. Choose from: {', '.join(TOOLS)}.")
    tool = next((tool for tool, ending in TOOLS.items() if os.fspath(output).lower().endswith(ending)), None)
    if tool:
        stem = os.path.splitext(output)[0]
        files = {to or tool: os.fspath(output), "interface": f"{stem}.xml", "plan": f"{stem}.{_PLAN}"}
    else:
        names = {tool: f"{tool}{ending}" for tool, ending in TOOLS.items() if to in (None, tool)}
        names |= {"interface": "label_studio.xml", "plan": _PLAN}
        files = {role: os.path.join(output, name) for role, name in names.items()}
    files = {role: path for role, path in files.items() if role != "interface" or "label_studio" in files}
    files |= {} if plan is None else {"plan": os.fspath(plan)}
    if len(set(files.values())) < len(files):
        raise InputError("--plan names a file that --output writes too. Leave --plan out, or choose another name.")
    for path in () if overwrite else files.values():
        refuse_existing(path)
    return files


def find_plan(given: PathLike) -> str:
    """Returns the plan's file, given it or the `output` that it was written with."""
    if to_path(given).is_dir():
        return os.path.join(given, _PLAN)
    beside = f"{os.path.splitext(given)[0]}.{_PLAN}"
    return beside if to_path(beside).exists() else os.fspath(given)


def names_a_plan(given: PathLike) -> bool:
    """Tells a plan, or the `output` that it was written with, from a corpus."""
    found = to_path(find_plan(given))
    if not found.exists() or found.is_dir():
        return False
    with found.open("rb") as file:
        return KIND.encode() in file.read(64)


def _tasks(plan: Plan, sentences: Sequence[Sentence], random: np.random.Generator) -> list[Sentence]:
    """Returns a task for each distinct item. A random model pre-labels it, since annotators tend to keep tags."""
    tasks: dict[tuple[str, ...], Sentence] = {}
    for item, sentence in zip(plan.items, sentences, strict=True):
        spans = item.predictions[random.integers(len(plan.models))]
        task_id = f"audit-{plan.id}-{len(tasks) + 1}"
        task = dataclasses.replace(sentence, spans=spans, document=task_id, subwords=None, meta=item.meta)
        tasks.setdefault(item.tokens, task)
    return list(tasks.values())


def _write(plan: Plan, tasks: Sequence[Sentence], files: dict[str, str]) -> None:
    """Writes the plan first, since tasks without one could be labelled in vain."""
    write_whole(files["plan"], [plan.to_file()], overwrite=True)
    if "interface" in files:
        labels = "".join(f"    <Label value={quoteattr(name)}/>\n" for name in plan.types)
        write_whole(files["interface"], [_INTERFACE.format(labels).encode()], overwrite=True)
    for tool in (tool for tool in TOOLS if tool in files):
        write_sentences(tasks, files[tool], name=plan.target, to=tool, overwrite=True, predicted=True, in_context=True)


class ModelOutput(NamedTuple):
    """A model's name, its types, its prediction for each sampled sentence, and what to beware of in those."""

    name: str
    types: Sequence[str]
    predictions: Sequence[ScoredPrediction]
    warnings: Sequence[str] = ()


def _shared_types(outputs: Sequence[ModelOutput], options: AuditOptions) -> tuple[list[str], list[str]]:
    """Returns the types that every model has, and a warning if that leaves any out."""
    by_model = [
        list(dict.fromkeys(scored_types(output.types, options.types, options.label_map, output.name).values()))
        for output in outputs
    ]
    first, *others = by_model
    shared = [name for name in first if all(onto_types([name], types, None)[name] for types in others)]
    if not shared:
        names = " and ".join(output.name for output in outputs)
        raise InputError(f"{names}: no entity type is left to audit. Check --types and --label_map.")
    unfit = next(filter(_NOT_XML.search, shared), None)
    if unfit:
        raise InputError(f"The type {unfit!r} has a control character, which a tool cannot show. Use --label_map.")
    lost = dict.fromkeys(name for types in by_model for name, new in onto_types(types, shared, None).items() if not new)
    return shared, [f"Left out {', '.join(lost)}, which not every model has."] if lost else []


def with_models(plan: Plan, outputs: Sequence[ModelOutput], label_map: Mapping[str, str] | None) -> Plan:
    """Returns the plan with further models' entities for its items. They had no say in the draw, which stays fair."""
    added = []
    for own in outputs:
        # A tagger that was trained on an audit's labels has the plan's types, which must not be mapped again.
        given = {old: new for old, new in plan.label_map.items() if not onto_types([old], plan.types, None)[old]}
        names = onto_types(own.types, plan.types, with_implied(given | dict(label_map or {}), own.types, plan.types))
        if own.types and not any(names.values()):
            raise InputError(f"{own.name}: has none of the plan's types ({', '.join(plan.types)}). Use --label_map.")
        added.append(with_types(own.predictions, names))
    items = [
        dataclasses.replace(item, predictions=[*item.predictions, *(own[index].spans for own in added)])
        for index, item in enumerate(plan.items)
    ]
    return dataclasses.replace(plan, models=[*plan.models, *(own.name for own in outputs)], items=items)


def make_plan(
    sample: Sample, outputs: Sequence[ModelOutput], options: AuditOptions, files: dict[str, str]
) -> AuditPlan:
    """Draws the sentences to label from a tagged sample, and writes the plan and its tasks to `files`."""
    sides = [own.types for own in outputs]
    # Types that are asked for in CoNLL's spelling are meant in its sense.
    sides += [options.types] if options.types and "PER" in options.types else []
    options = dataclasses.replace(options, label_map=with_implied(options.label_map, *sides, types=options.types))
    types, warnings = _shared_types(outputs, options)
    warnings += [warning for own in outputs for warning in own.warnings]
    predictions = [with_types(own.predictions, onto_types(own.types, types, options.label_map)) for own in outputs]
    sentences, random = sample.sentences, np.random.default_rng(options.seed)
    pool = Pool(sentences, predictions)
    budget = pool.budget_for(options.width) if options.width else options.budget
    items = pool.draw(budget, random)
    if options.width and budget >= len(sentences) < sample.population:
        warnings.append(
            f"So narrow an interval takes over {plural(len(sentences), 'sentence')}. Raise --max_sentences."
        )
    plan = Plan(
        target=sample.name,
        models=[own.name for own in outputs],
        types=types,
        label_map=dict(options.label_map or {}),
        population=sample.population,
        num_tagged=len(sentences),
        feature_totals=pool.features.sum(0).tolist(),
        items=list(items.values()),
    )
    chosen = _tasks(plan, [sentences[index] for index in items], random)
    _write(plan, chosen, files)
    disputed = {item.tokens for item in plan.items if item.features[DISPUTES]}
    if len(outputs) > 1 and not plan.feature_totals[DISPUTES]:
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
        num_disputed=len(disputed) if len(outputs) > 1 else None,
        label_map=plan.label_map,
        next_command=command_line("audit", plan=files["plan"], labelled="EXPORT"),
        warnings=tuple(warnings),
        notes=sample.notes,
    )
