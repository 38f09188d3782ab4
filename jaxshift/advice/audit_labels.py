"""Matches an annotation tool's export to a plan's sentences, whatever their order and tokenization.

A sentence is identified by its text without whitespace, since not every export format keeps the task ids.
"""

import bisect
import dataclasses
from collections.abc import Iterator, Mapping, Sequence

from jaxshift.advice.audit_plan import Plan
from jaxshift.advice.audit_tasks import TASK_ID
from jaxshift.corpus import unfinished
from jaxshift.corpus.corpus import Corpus
from jaxshift.corpus.formats.label_studio import ONLY_PREDICTIONS
from jaxshift.corpus.sentence import Sentence, Span
from jaxshift.corpus.type_names import onto_types
from jaxshift.errors import InputError, plural
from jaxshift.models.predictor import Predictor
from jaxshift.scoring.alignment import transfer_spans, unspaced_text

# An export without task ids is taken for another plan's if a larger share of its sentences matches nothing.
_MAX_UNMATCHED = 0.1
_FEW_EMPTIED = 10


@dataclasses.dataclass(frozen=True)
class Corrections:
    """The true entities of each labelled item, by its index in the plan."""

    spans: dict[int, set[Span]]
    warnings: list[str]
    notes: list[str]


def _runs(sentences: Sequence[Sentence], texts: Sequence[str]) -> Iterator[tuple[str | None, Sequence[Sentence]]]:
    """Groups consecutive sentences that together spell one of the sorted `texts`, since a tool may have split a task.

    Yields the text and its sentences, preferring the longest match; or None and one sentence that matches nothing.
    """
    start = 0
    while start < len(sentences):
        text, found, end = "", None, start + 1
        for last in range(start, len(sentences)):
            if last > start and _task(sentences[last]) != _task(sentences[start]):
                break
            text += unspaced_text(sentences[last].tokens)
            place = bisect.bisect_left(texts, text)
            if place == len(texts) or not texts[place].startswith(text):
                break
            if texts[place] == text:
                found, end = text, last + 1
        yield found, sentences[start:end]
        start = end


def _task(sentence: Sentence) -> tuple[str, str] | None:
    """Returns the ids of a sentence's plan and task, if the export kept them."""
    for value in (sentence.document, (sentence.meta or {}).get("document")):
        match = TASK_ID.search(str(value))
        if match:
            return match[1], match[0]
    return None


def _check_origin(plan: Plan, export: Corpus, num_found: int, unmatched: Sequence[Sentence]) -> None:
    """Raises if the export belongs to another plan, or holds no labels."""
    name = export.name or "The export"
    plan_ids = {plan_id for plan_id, _ in filter(None, map(_task, export))}
    fix = "Give the plan that was written with these tasks."
    others = plan_ids - {plan.id}
    if others and plan.id not in plan_ids:
        raise InputError(f"{name}: holds tasks of the plan {min(others)}, and this is {plan.id}. {fix}")
    if not num_found or (not plan_ids and len(unmatched) > max(1, _MAX_UNMATCHED * num_found)):
        place = f"{unmatched[0].file}:{unmatched[0].line}" if unmatched and unmatched[0].line else name
        raise InputError(
            f"{place}: {len(unmatched):,} of the export's {plural(len(export), 'sentence')} are not in the plan. {fix}"
        )
    if not export.labelled or any(note.startswith(ONLY_PREDICTIONS.partition("{")[0]) for note in export.notes):
        raise InputError(f"{name}: no task has been labelled. Correct and submit them in the tool, and export them.")


def _without_unopened(plan: Plan, spans: dict[int, set[Span]], name: str) -> tuple[dict[int, set[Span]], list[str]]:
    """Finds the tasks that CoNLL shows as having no entity only because nobody opened them. Returns the others."""
    order = sorted(spans)
    run = unfinished.empty_end([bool(spans[index]) for index in order])
    if run:
        kept = {index: spans[index] for place, index in enumerate(order) if place not in run}
        return kept, [unfinished.left_out(name, run)]
    tagged = [index for index in order if all(plan.items[index].predictions)]
    num_emptied = sum(not spans[index] for index in tagged)
    if num_emptied < max(_FEW_EMPTIED, len(tagged) / 3):
        return spans, []
    return spans, [
        f"{name}: has no entity in {num_emptied:,} of the {len(tagged):,} tasks that came with some. If nobody has "
        "labelled those, which CoNLL cannot mark, the scores are too low: export as JSON."
    ]


def unseen_by(predictors: Sequence[Predictor], plan: Plan, corrections: Corrections) -> Corrections:
    """Returns the labels of the sentences that none of the predictors was trained on."""
    spans, warnings = corrections.spans, list(corrections.warnings)
    for name, record in ((own.name, own.training) for own in predictors if own.training):
        unseen = {index: own for index, own in spans.items() if not record.has_seen(plan.items[index].sentence)}
        finding = f"{name} was trained on {len(spans) - len(unseen):,} of the {plural(len(spans), 'labelled sentence')}"
        if 2 * len(unseen) < len(spans):
            raise InputError(f"{finding}, which cannot judge it. Draw others, with --target and --output.")
        warnings += [f"{finding}, which are left out."] * (len(unseen) < len(spans))
        spans = unseen
    return dataclasses.replace(corrections, spans=spans, warnings=warnings)


def read_corrections(plan: Plan, export: Corpus, label_map: Mapping[str, str] | None) -> Corrections:
    """Returns the labels that an export holds for the plan's items, on the plan's tokens and under its types."""
    members: dict[str, list[int]] = {}
    for index, item in enumerate(plan.items):
        members.setdefault(unspaced_text(item.tokens), []).append(index)
    # The tasks came with the plan's types, which must not go through its map again.
    given = {old: new for old, new in plan.label_map.items() if not onto_types([old], plan.types, None)[old]}
    names = onto_types(export.entities or (), plan.types, given | dict(label_map or {}))
    # One project may hold several rounds.
    plan_ids = [task and task[0] for task in map(_task, export)]
    own = export.select(i for i, found in enumerate(plan_ids) if found in (None, plan.id) or plan.id not in plan_ids)
    runs = list(_runs(own.rename_types(names).sentences, sorted(members)))
    unmatched = [run[0] for text, run in runs if text is None]
    _check_origin(plan, export, len(runs) - len(unmatched), unmatched)
    spans: dict[int, set[Span]] = {}
    num_widened = num_twice = 0
    for text, run in runs:
        if text is None or any(sentence.spans is None for sentence in run):
            continue
        for index in members[text]:
            found, widened = transfer_spans(run, plan.items[index].tokens)
            num_twice += spans.get(index, found) != found
            spans[index], num_widened = found, num_widened + widened
    if num_twice > max(1, _MAX_UNMATCHED * len(spans)):
        raise InputError(
            f"{export.name or 'The export'}: has {plural(num_twice, 'sentence')} twice, labelled differently. "
            "Give one annotator's file."
        )
    warnings, notes = list[str](), list(export.notes)
    if len(own) < len(export):
        notes.append(f"Left out {plural(len(export) - len(own), 'sentence')} of other plans.")
    if export.format == "conll":
        spans, warnings = _without_unopened(plan, spans, export.name or "The export")
    # A text that was drawn several times is one task, and its later draws count only once the work has got that far.
    firsts = [indices[0] for indices in members.values()]
    last = max((first for first in firsts if first in spans), default=0)
    reached = min((first for first in firsts if first > last), default=len(plan.items))
    spans = {index: own for index, own in spans.items() if index < reached}
    if unmatched:
        warnings.append(f"Left out {plural(len(unmatched), 'sentence')} whose text is not the plan's. Was it edited?")
    others = [name for name, new in names.items() if new is None]
    if others:
        warnings.append(f"Left out the types {', '.join(others)}, which the plan lacks; --label_map can map them.")
    if num_twice:
        warnings.append(
            f"Took the last labels of {plural(num_twice, 'sentence')} that came twice, labelled differently."
        )
    if num_widened:
        notes.append(f"Widened {plural(num_widened, 'entity')} to whole words, which is all that a tagger can mark.")
    return Corrections(spans, warnings, notes)
