"""What all jobs print alike."""

import json
import pathlib
from typing import Any

from experiments.records import hardware


def name_of(argument: str) -> str:
    """Returns what a study calls the corpus that it saved for a job."""
    return pathlib.PurePath(argument).stem if argument.endswith(".jsonl") else argument


def print_figures(figures: dict[str, Any]) -> None:
    rounded = json.loads(json.dumps(figures, allow_nan=False), parse_float=lambda text: float(f"{float(text):.6g}"))
    print(json.dumps({"hardware": hardware(), **rounded}))
