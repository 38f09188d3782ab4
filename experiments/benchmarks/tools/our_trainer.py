"""Training with jaxshift, on a file of `tokens` and `ner_tags`. It runs in earlier checkouts too."""

import inspect
from collections.abc import Iterable
from typing import Any

import jax

import jaxshift
from experiments.benchmarks.tools import EndTurn, Loop, Run, Turn, internal
from jaxshift.cli import main
from jaxshift.models import devices

# JAX's event for XLA's compiler spans the look-up in the persistent cache too, and loading what is found there.
_COMPILING = "/jax/core/compile/backend_compile_duration"
# The peers train first subwords alone, as release 0.1 did, which lacks this argument.
_LIKE_THE_PEERS: dict[str, Any] = dict.fromkeys(
    {"subword_weight"} & set(inspect.signature(jaxshift.train).parameters), 0
)
_TRACING = "/jax/core/compile/jaxpr_trace_duration", "/jax/core/compile/jaxpr_to_mlir_module_duration"


class _Stopwatch:
    """Sums the steps that the trainer logs, and holds it between turns."""

    def __init__(self, num_steps: int, end_turn: EndTurn) -> None:
        self._num_steps, self._end_turn = num_steps, end_turn
        self._num_wanted = 1 if jax.default_backend() == "cpu" else num_steps
        self._num_to_drop = 0
        self._rows: list[dict[str, Any]] = []

    def on_event(self, event: str, *arguments: Any, **keywords: Any) -> None:
        """A program's first run claims its memory, and is left out as its compiling is."""
        if event == _COMPILING:
            self._num_to_drop = max(self._num_to_drop, 1)

    def on_step(self, row: dict[str, Any]) -> None:
        if self._num_to_drop:
            self._num_to_drop -= 1
            return
        self._rows.append(row)
        if len(self._rows) < self._num_wanted:
            return
        # The next step is under way already, and must not run into another tool's turn.
        jax.block_until_ready([array for array in jax.live_arrays() if not array.is_deleted()])
        amount, seconds = (sum(row[key] for row in self._rows) for key in ("num_tokens", "seconds"))
        self._end_turn(Turn(amount=amount, seconds=seconds, details={"dtype": devices.compute_dtype()}))
        # That step's time now includes the pause.
        self._rows, self._num_wanted, self._num_to_drop = [], self._num_steps, 1 + self._num_steps // 10


def steps(model: str, source: str, batch_size: int, num_steps: int, num_turns: int) -> Loop:
    """Times `num_steps` steps a turn, within one run set up as by `jaxshift train`."""
    internal("jaxshift.cli", "keep_freed_memory")()
    corpus = jaxshift.read(source)
    # Three epochs, unless the turns need more.
    epochs = max(3, 5 * num_turns * num_steps * batch_size / len(corpus))

    def start(end_turn: EndTurn) -> None:
        stopwatch = _Stopwatch(num_steps, end_turn)
        jax.monitoring.register_event_duration_secs_listener(stopwatch.on_event)
        internal("jaxshift.training", "Saver").log = lambda self, row: stopwatch.on_step(row)
        jaxshift.train(corpus, model=model, batch_size=batch_size, epochs=epochs, **_LIKE_THE_PEERS)

    return Loop(start)


def last_loss(model: str, source: str, num_steps: int) -> Run:
    """Takes a few steps on the whole file, without dropout."""
    corpus = jaxshift.read(source)

    def run() -> Turn:
        record = jaxshift.train(
            corpus, model=model, batch_size=len(corpus), epochs=num_steps, dropout=0, **_LIKE_THE_PEERS
        ).training
        assert record
        return Turn(record.final_loss)

    return run


def covered_seconds(spans: Iterable[tuple[float, float]]) -> float:
    """Returns the length of the union of some intervals, since JAX's events nest."""
    total, reached = 0.0, float("-inf")
    for start, end in sorted(spans):
        total += max(0, end - max(start, reached))
        reached = max(reached, end)
    return total


def compiling(arguments: list[str]) -> Run:
    """Runs a command line, and gives the time that it spent in compiling, or in loading compiled programs."""
    spans: list[tuple[str, float, float]] = []
    events: list[str] = []

    def note(event: str, start_time: float, end_time: float, **keywords: Any) -> None:
        spans.append((event, start_time, end_time))

    jax.monitoring.register_event_time_span_listener(note)
    jax.monitoring.register_event_listener(lambda event, **_: events.append(event))

    def seconds_in(*names: str) -> float:
        return covered_seconds((start, end) for event, start, end in spans if event in names)

    def run() -> Turn:
        if main.main(arguments):
            raise SystemExit(f"jaxshift {' '.join(arguments)} failed.")
        details = {
            "seconds_with_tracing": round(seconds_in(_COMPILING, *_TRACING), 2),
            "num_programs": sum(event == _COMPILING for event, _, _ in spans),
            "num_cache_hits": events.count("/jax/compilation_cache/cache_hits"),
        }
        return Turn(seconds=seconds_in(_COMPILING), details=details)

    return run
