"""From a source's and a target's counts to a table of cuts."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxshift.adaptation.xpiece.counts import Counts
from jaxshift.adaptation.xpiece.options import SolverOptions
from jaxshift.adaptation.xpiece.table import Row, Table
from jaxshift.adaptation.xpiece.transport import Problem, subword_costs
from jaxshift.adaptation.xpiece.word_pieces import WordPieces
from jaxshift.errors import InputError

_SMOOTHING = 0.5
Candidates = list[list[list[int]]]


def unsolved_table(source: Counts, pieces: WordPieces, types: Sequence[str]) -> Table:
    """Returns every unit's candidates, all equally likely."""
    candidates = functools.cache(pieces.candidates)
    rows = [
        Row(unit, number, pieces.default(unit), cuts := candidates(unit), [1 / len(cuts)] * len(cuts))
        for unit, number in source.units
    ]
    return Table(tuple(types), rows, pieces.sha256, {})


def candidate_ids(table: Table, pieces: WordPieces) -> Candidates:
    return [[[pieces.ids[piece] for piece in cut] for cut in row.cuts] for row in table.rows]


def _normalised(scores: Sequence[float]) -> list[float]:
    weights = np.exp(np.subtract(scores, max(scores)))
    return (weights / weights.sum()).tolist()


def probabilities_from_plan(problem: Problem, log_plan: np.ndarray, candidates: Candidates) -> list[list[float]]:
    """A cut is as likely as its weakest subword. Logarithms keep a row from underflowing to nothing."""
    edges = zip(problem.rows.tolist(), problem.subwords[problem.columns].tolist(), strict=True)
    mass = dict(zip(edges, log_plan.tolist(), strict=True))
    return [
        _normalised([min(mass[row, piece] for piece in cut) for cut in cuts]) for row, cuts in enumerate(candidates)
    ]


def _by_softmax(source: Counts, target: Counts, candidates: Candidates) -> list[list[float]]:
    smoothed = target.subwords + _SMOOTHING
    log_shares = np.log(smoothed / smoothed.sum(1, keepdims=True)).T.tolist()
    return [
        _normalised([sum(log_shares[number][piece] for piece in cut) for cut in cuts])
        for (_, number), cuts in zip(source.units, candidates, strict=True)
    ]


def solve_table(
    source: Counts, target: Counts, candidates: Candidates, options: SolverOptions
) -> tuple[list[list[float]], dict[str, Any]]:
    """Returns each row's probabilities, and the solver's figures."""
    figures: dict[str, Any] = {
        "objective": options.objective,
        "num_rows": len(source.units),
        "num_units": len({unit for unit, _ in source.units}),
        "num_occurrences": sum(source.units.values()),
        "num_candidates": sum(map(len, candidates)),
        "converged": True,
    }
    if options.objective == "softmax" or not candidates:
        return _by_softmax(source, target, candidates), figures
    from jaxshift.adaptation.xpiece.sinkhorn import solve  # ott takes seconds to import.

    problem = Problem.of(source, candidates, subword_costs(source, target, options.objective))
    solution = solve(problem, options)
    figures |= {
        "num_columns": len(problem.b),
        "num_edges": len(problem.cost),
        "total_mass": int(problem.a.sum()),
        "converged": solution.converged,
        "num_iterations": solution.num_iterations,
        "error": solution.error,
        "threshold": options.threshold,
    }
    if not np.isfinite(solution.log_plan).all() or not np.isfinite(solution.error):
        raise InputError(f"X-Piece's solver overflowed. Raise xpiece.epsilon, which is {options.epsilon:g}.")
    return probabilities_from_plan(problem, solution.log_plan, candidates), figures


def filled(table: Table, probabilities: Sequence[Sequence[float]], figures: dict[str, Any]) -> Table:
    rows = [row._replace(probabilities=own) for row, own in zip(table.rows, probabilities, strict=True)]
    return Table(table.types, rows, table.vocabulary, figures)


def solver_warnings(table: Table) -> list[str]:
    solver = table.solver
    if solver.get("converged", True) or not solver["threshold"]:
        return []
    return [
        f"X-Piece's solver missed its threshold of {solver['threshold']:g}: after {solver['num_iterations']:,} "
        f"iterations the error is {solver['error']:.2g}. Raise --adapt_options=xpiece.max_iterations."
    ]
