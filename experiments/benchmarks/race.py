"""Times one job in several tools, turn by turn, since a shared machine's speed drifts within minutes."""

import contextlib
import dataclasses
import json
import os
import statistics
import subprocess
import sys
from collections.abc import Mapping, Sequence
from typing import Any

Figures = dict[str, Any]


@dataclasses.dataclass(frozen=True)
class Contestant:
    """One way to do a job.

    Attributes:
        entry: `MODULE:FUNCTION` in `contestants`, which takes the options and returns what takes a turn.
        options: Anything that JSON can hold.
        package: Whose version is reported.
        python: Its environment's interpreter.
        environment: Further variables.
    """

    entry: str
    options: Mapping[str, Any]
    package: str = "jaxshift"
    python: str = sys.executable
    environment: Mapping[str, str] = dataclasses.field(default_factory=dict)


def spread(values: Sequence[float]) -> dict[str, float]:
    summary = {"median": statistics.median(values), "lowest": min(values), "highest": max(values)}
    return {name: float(f"{value:.4g}") for name, value in summary.items()}


@dataclasses.dataclass(frozen=True)
class Outcome:
    """Each contestant's replies. With `first_apart`, the first turn imports and compiles, and is not among the warm."""

    replies: dict[str, list[dict[str, Any]]]
    first_apart: bool

    def output(self, name: str) -> Any:
        return self.replies[name][-1]["output"]

    def rates(self, name: str) -> list[float]:
        return [reply["amount"] / reply["seconds"] for reply in self.replies[name][self.first_apart :]]

    def ratio(self, name: str, other: str) -> dict[str, float]:
        """Returns how many times as fast as the other it is, taken within each round."""
        return spread([own / others for own, others in zip(self.rates(name), self.rates(other), strict=True)])

    def figures(self, *, unit: str | None = None, ratios: bool = True) -> Figures:
        """Returns each contestant's seconds, or `unit`s a second, and how many times as fast the first one is."""
        leader, figures = next(iter(self.replies)), {}
        for name, replies in self.replies.items():
            warm = [1 / rate for rate in self.rates(name)]
            own = {
                "version": replies[0]["version"],
                **({"unit": unit, "rate": spread(self.rates(name))} if unit else {"seconds": spread(warm)}),
                "first_seconds": round(replies[0]["elapsed"], 2) if self.first_apart else None,
                **{key: replies[-1][key] and round(replies[-1][key], 2) for key in ("peak_gb", "device_peak_gb")},
                "times_as_fast": self.ratio(leader, name) if ratios and name != leader else None,
            }
            figures[name] = {key: value for key, value in own.items() if value is not None}
        return figures


def race(contestants: Mapping[str, Contestant], *, num_rounds: int, first_apart: bool = True) -> Outcome:
    """Lets the contestants take `num_rounds` turns each, one at a time, after a first turn if that counts apart."""
    replies: dict[str, list[dict[str, Any]]] = {name: [] for name in contestants}
    with contextlib.ExitStack() as stack:
        workers = {}
        for name, contestant in contestants.items():
            environment = os.environ | dict(contestant.environment)
            command = contestant.python, "-m", "experiments.benchmarks.worker"
            process = stack.enter_context(
                subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment)
            )
            assert process.stdin is not None
            assert process.stdout is not None
            task = contestant.entry, contestant.package, contestant.options
            print(json.dumps(task, default=os.fspath), file=process.stdin, flush=True)
            workers[name] = process.stdin, process.stdout
        for _ in range(first_apart + num_rounds):
            for name, (requests, answers) in workers.items():
                print("run", file=requests, flush=True)
                if not (line := answers.readline()):
                    raise SystemExit(f"The worker of {name} failed; its error is above.")
                replies[name].append(json.loads(line))
    return Outcome(replies, first_apart)
