"""Notices an export of unfinished work. In CoNLL, a task that nobody has opened looks like one with no entity."""

import dataclasses
from collections.abc import Sequence

from jaxshift.corpus.corpus import Corpus
from jaxshift.errors import plural

_FEWEST, _LEAST_SHARE, _CHANCE = 8, 0.08, 1e-4


def empty_end(has_entities: Sequence[bool]) -> range:
    """Returns the run of sentences with no entity at either end, if it is too long to be chance. Else it is empty."""
    size, found = len(has_entities), [index for index, has in enumerate(has_entities) if has]
    if not found:
        return range(0)
    run = max(range(found[-1] + 1, size), range(found[0]), key=len)
    rate = len(found) / (size - len(run) + 1)
    return run if len(run) >= max(_FEWEST, _LEAST_SHARE * size) and (1 - rate) ** len(run) < _CHANCE else range(0)


def finding(name: str, run: range) -> str:
    return (
        f"{name}: its {'last' if run.start else 'first'} {plural(len(run), 'sentence')} have no entity, unlike the "
        "others. They look like tasks that nobody has labelled, which CoNLL cannot mark."
    )


def left_out(name: str, run: range) -> str:
    return f"{finding(name, run)} They are left out; an export as JSON would tell."


def _run(corpus: Corpus) -> range:
    """Documents may lack entities as a whole, and an export has none."""
    is_export = corpus.format == "conll" and (corpus.num_documents or 0) < 2
    return empty_end([bool(sentence.spans) for sentence in corpus]) if is_export else range(0)


def warnings(corpus: Corpus) -> list[str]:
    run = _run(corpus)
    return [f"{finding(corpus.name, run)} If so, export as JSON, or delete them."] if run else []


def finished_part(corpus: Corpus) -> tuple[Corpus, list[str]]:
    """Returns the corpus without such a run, and a warning if it had one."""
    run = _run(corpus)
    kept = dataclasses.replace(corpus, sentences=[own for index, own in enumerate(corpus) if index not in run])
    return kept, [left_out(corpus.name, run)] if run else []
