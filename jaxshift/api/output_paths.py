"""The paths that each command writes, as its arguments give them."""

import contextlib
import functools
import inspect
import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar, cast

from jaxshift.files import outputs

Function = TypeVar("Function", bound=Callable[..., Any])

_REPORT = "report.html"
_AUDIT_FILES = ("plan.json", "label_studio.json", "label_studio.xml", "doccano.jsonl")
# A folder may hold the user's corpora too, so what is written there goes by name.
_LOCKED_FOLDERS = {
    "workdir": ("run.json", "metrics.jsonl", "model", "checkpoints", "remembered", "running"),
    "state": ("monitor.json", "reference.npz", "history.jsonl", "running", _REPORT),
}


def _written_with_output(command: str, output: str, plan: str | None) -> list[str]:
    stem = os.path.splitext(output.removesuffix(".gz"))[0]
    if command != "audit":
        return [output, f"{stem}.xpiece.json"] if command == "retokenize" else [output]
    is_file = output.lower().endswith((".json", ".jsonl"))
    in_folder = [os.path.join(output, name) for name in _AUDIT_FILES]
    return ([output, f"{stem}.xml", f"{stem}.plan.json"] if is_file else in_folder) + ([plan] if plan else [])


@contextlib.contextmanager
def declared_for(command: str, arguments: Mapping[str, Any]) -> Iterator[None]:
    """Declares what a command will write, given its flags or its function's arguments."""
    paths = {name: os.fspath(value) for name, value in arguments.items() if isinstance(value, str | os.PathLike)}
    results, others = [], [paths["cache_dir"]] if paths.get("cache_dir") else []
    if paths.get("output"):
        results += _written_with_output(command, paths["output"], paths.get("plan"))
    if "report_dir" in paths:
        # Runs of `monitor` queue up, and each one's report includes the earlier ones.
        (others if command == "monitor" else results).append(os.path.join(paths["report_dir"], _REPORT))
    for flag, names in _LOCKED_FOLDERS.items():
        others += [os.path.join(paths[flag], name) for name in names if paths.get(flag)]
    with outputs.declaring(results, others):
        yield


def declaring_outputs(function: Function) -> Function:
    """Makes a top-level function declare what it will write, as its command does."""

    @functools.wraps(function)
    def run(*positional: Any, **keywords: Any) -> Any:
        arguments = dict(zip(inspect.signature(function).parameters, positional, strict=False)) | keywords
        with declared_for(function.__name__, arguments):
            return function(*positional, **keywords)

    return cast(Function, run)
