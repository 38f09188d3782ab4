"""Finds a plan's sentences in an annotation tool's export, whatever their order and however they were cut.

A sentence is known by its characters without the spaces, since not every kind of export keeps our marks.
"""

import bisect
import dataclasses
from collections.abc import Iterator, Mapping, Sequence

from jaxshift.advice.audit.plan import Plan
from jaxshift.advice.audit.tasks import MARK
from jaxshift.advice.respelling import on_words, spelling
from jaxshift.corpus.corpus import Corpus
from jaxshift.corpus.formats.label_studio import ONLY_PREDICTIONS
from jaxshift.corpus.sentence import Sentence, Span
from jaxshift.corpus.type_names import onto_types
from jaxshift.errors import InputError, plural

# Without marks, an export with more strangers than this is taken for another plan's.
_MOST_STRANGERS = 0.1


@dataclasses.dataclass(frozen=True)
class Corrections:
    """The true entities of each labelled item, by its index in the plan."""

    spans: dict[int, set[Span]]
    warnings: list[str]
    notes: list[str]


def _runs(sentences: Sequence[Sentence], texts: Sequence[str]) -> Iterator[tuple[str | None, Sequence[Sentence]]]:
    """Yields each run of sentences that spells one of the sorted texts, the longest first; or None and a stranger."""
    start = 0
    while start < len(sentences):
        text, found, end = "", None, start + 1
        for last in range(start, len(sentences)):
            if last > start and _task(sentences[last]) != _task(sentences[start]):
                break
            text += spelling(sentences[last].tokens)
            place = bisect.bisect_left(texts, text)
            if place == len(texts) or not texts[place].startswith(text):
                break
            if texts[place] == text:
                found, end = text, last + 1
        yield found, sentences[start:end]
        start = end


def _task(sentence: Sentence) -> tuple[str, str] | None:
    """Returns the plan and the task that a sentence is marked with."""
    values = (sentence.document, (sentence.meta or {}).get("document"))
    return next(((mark[1], mark[0]) for value in values if (mark := MARK.search(str(value)))), None)


def _check_origin(plan: Plan, export: Corpus, num_found: int, strangers: Sequence[Sentence]) -> None:
    name, marks = export.name or "The export", {task[0] for sentence in export if (task := _task(sentence))}
    fix = "Give the plan that was written with these tasks."
    if others := marks - {plan.id}:
        raise InputError(f"{name}: holds tasks of the plan {min(others)}, and this is {plan.id}. {fix}")
    if not num_found or (not marks and len(strangers) > max(1, _MOST_STRANGERS * num_found)):
        place = f"{strangers[0].file}:{strangers[0].line}" if strangers and strangers[0].line else name
        raise InputError(
            f"{place}: {len(strangers):,} of the export's {plural(len(export), 'sentence')} are not in the plan. {fix}"
        )
    if not export.labelled or any(note.startswith(ONLY_PREDICTIONS.partition("{")[0]) for note in export.notes):
        raise InputError(f"{name}: no task has been labelled. Correct and submit them in the tool, and export them.")


def read_corrections(plan: Plan, export: Corpus, label_map: Mapping[str, str] | None) -> Corrections:
    members: dict[str, list[int]] = {}
    for index, item in enumerate(plan.items):
        members.setdefault(spelling(item.tokens), []).append(index)
    # The tasks came with the plan's types, which must not go through its map again.
    given = {old: new for old, new in plan.label_map.items() if not onto_types([old], plan.types, None)[old]}
    names = onto_types(export.entities or (), plan.types, given | dict(label_map or {}))
    runs = list(_runs(export.rename_types(names).sentences, sorted(members)))
    strangers = [run[0] for text, run in runs if text is None]
    _check_origin(plan, export, len(runs) - len(strangers), strangers)
    spans: dict[int, set[Span]] = {}
    num_grown = num_twice = 0
    for text, run in runs:
        for index in members[text] if text is not None and all(s.spans is not None for s in run) else ():
            found, grown = on_words(run, plan.items[index].tokens)
            num_twice += spans.get(index, found) != found
            spans[index], num_grown = found, num_grown + grown
    if num_twice > max(1, _MOST_STRANGERS * len(spans)):
        raise InputError(
            f"{export.name or 'The export'}: has {plural(num_twice, 'sentence')} twice, labelled differently. "
            "Give one annotator's file."
        )
    # A text that was drawn several times is one task, and its later draws count only once the work has got that far.
    firsts = [indices[0] for indices in members.values()]
    last = max((first for first in firsts if first in spans), default=0)
    reached = min((first for first in firsts if first > last), default=len(plan.items))
    spans = {index: own for index, own in spans.items() if index < reached}
    warnings, notes = [], list(export.notes)
    if strangers:
        warnings.append(f"Left out {plural(len(strangers), 'sentence')} whose text is not the plan's. Was it edited?")
    if others := [name for name, new in names.items() if new is None]:
        warnings.append(f"Left out the types {', '.join(others)}, which the plan lacks; --label_map can map them.")
    if num_twice:
        warnings.append(
            f"Took the last labels of {plural(num_twice, 'sentence')} that came twice, labelled differently."
        )
    if num_grown:
        notes.append(f"Widened {plural(num_grown, 'entity')} to whole words, which is all that a tagger can mark.")
    return Corrections(spans, warnings, notes)
