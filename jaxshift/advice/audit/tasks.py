"""The files that go to an annotation tool, and the plan beside them."""

import dataclasses
import os
import re
from collections.abc import Sequence
from xml.sax.saxutils import quoteattr

import numpy as np

from jaxshift.advice.audit.plan import Plan
from jaxshift.corpus.sentence import Sentence
from jaxshift.corpus.writing import write_sentences
from jaxshift.errors import InputError
from jaxshift.files import PathLike, refuse_existing, to_path, write_whole

TOOLS = {"label_studio": ".json", "doccano": ".jsonl"}
MARK = re.compile(r"audit-([0-9a-f]{12})-\d+")
_PLAN = "plan.json"


def _tool_of(path: PathLike) -> str | None:
    return next((tool for tool, ending in TOOLS.items() if os.fspath(path).lower().endswith(ending)), None)


def file_names(output: PathLike, to: str | None, plan: PathLike | None, *, overwrite: bool) -> dict[str, str]:
    """Returns each tool's file, Label Studio's interface and the plan's. `output` names a file or else a folder."""
    if to is not None and to not in TOOLS:
        raise InputError(f"--to={to} is not a tool that audit writes for. Choose from: {', '.join(TOOLS)}.")
    if tool := _tool_of(output):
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


def tasks_of(plan: Plan, sentences: Sequence[Sentence], random: np.random.Generator) -> list[Sentence]:
    """Returns a task for each distinct item, tagged by one of the models at random: people tend to leave tags be."""
    tasks: dict[tuple[str, ...], Sentence] = {}
    for item, sentence in zip(plan.items, sentences, strict=True):
        spans, mark = item.predictions[random.integers(len(plan.models))], f"audit-{plan.id}-{len(tasks) + 1}"
        tasks.setdefault(
            item.tokens, dataclasses.replace(sentence, spans=spans, document=mark, subwords=None, meta=None)
        )
    return list(tasks.values())


def _interface(types: Sequence[str]) -> str:
    labels = "".join(f"    <Label value={quoteattr(name)}/>\n" for name in types)
    text = '<Text name="text" value="$text"/>'
    return f'<View>\n  <Labels name="label" toName="text">\n{labels}  </Labels>\n  {text}\n</View>\n'


def write(plan: Plan, tasks: Sequence[Sentence], files: dict[str, str]) -> None:
    """Writes the plan first, since tasks without one could be labelled in vain."""
    write_whole(files["plan"], [plan.to_file()], overwrite=True)
    if "interface" in files:
        write_whole(files["interface"], [_interface(plan.types).encode()], overwrite=True)
    for tool in (tool for tool in TOOLS if tool in files):
        write_sentences(tasks, files[tool], name=plan.target, to=tool, overwrite=True, predicted=True)
