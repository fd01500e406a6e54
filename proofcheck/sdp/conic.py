"""Solves a Gram program with a general back end: expands it into a `ConeProgram`, and maps the solution back."""

import numpy as np

from proofcheck.budget import Deadline
from proofcheck.sdp.cone_program import Backend, ConeProgram, ConeSolution
from proofcheck.sdp.program import Iterate, Program, Solution


def solve(program: Program, tolerance: float, deadline: Deadline, warm_start: Iterate | None = None) -> Solution:
    """Solve `program` through cvxpy. The signature is that of `interior.solve`, but `warm_start` is ignored."""
    from proofcheck.sdp.backends.cvxpy import solve_with_cvxpy  # importing cvxpy outlasts most worst cases

    return solve_with_backend(solve_with_cvxpy, program, tolerance, deadline)


def solve_with_backend(
    backend: Backend, program: Program, tolerance: float, deadline: Deadline, warm_start: Iterate | None = None
) -> Solution:
    deadline.check()
    solution = backend(expand_program(program), min(1e-9, tolerance / 100), deadline)
    return _build_failure(program) if solution is None else _measure_solution(program, solution)


def expand_program(program: Program) -> ConeProgram:
    """Minimise τ over τ and the multipliers of the scaled rows. The duals are the Gram matrix and the values."""
    rows = program.ensure_atom().rows
    atom_count, order = rows.u.shape[1], np.roll(np.arange(len(rows)), -1)  # the goal is the constant, so it is last
    signs = np.where(np.arange(len(rows)) < 2, 1, -1) / rows.divisors
    halves = rows.u[:, :, None] * rows.v[:, None] / 2
    matrices = rows.sum_vectors_by_row((halves + halves.mT).reshape(len(halves), atom_count**2)) * signs[:, None]
    identity = np.eye(len(rows))
    return ConeProgram(
        cost=identity[0, :-1],
        equations=(rows.linear * signs[:, None])[order].T,
        inequalities=identity[1:-1][~rows.equal[2:]],
        blocks=[matrices[order].T.reshape(atom_count, atom_count, len(rows))],
    )


def _measure_solution(program: Program, solution: ConeSolution) -> Solution:
    """Return `solution` in the units of `program`, with errors that are measured and not taken from the solver."""
    rows, sizes = program.rows, program.ensure_atom().rows.divisors
    atom_count, weights = rows.u.shape[1], solution.primal * sizes[0] / sizes[1:]
    gram, values = solution.block_duals[0][:atom_count, :atom_count] / sizes[1], solution.equation_duals / sizes[1]
    squares, axes = np.linalg.eigh(gram)
    factor = axes * np.sqrt(squares.clip(0))
    levels = rows.evaluate(factor, values)
    slack, directions = np.linalg.eigh(rows.combine_matrices(np.concatenate(([1, weights[0]], -weights[1:]))))
    violation = np.where(rows.equal, abs(levels), -levels.clip(None, 0))[2:] @ abs(weights[1:])
    residuals = abs(weights[0] + levels[0]), abs((levels[1] - 1) * weights[0]), -slack.min(initial=0) * np.trace(gram)
    spread = max(violation, *residuals)
    error = spread / max(abs(weights[0]), abs(levels[0]), 1e-300)
    congruence = directions / np.sqrt(slack) if (slack > 0).all() else None
    best = Iterate(factor, values, float(weights[0]), weights[1:], -float(levels[0]), error, spread, spread, congruence)
    shift = 0.1 * squares.max(initial=0) / max(1, atom_count) or 1.0
    centre = axes * np.sqrt(squares.clip(0) + shift)
    return Solution([best], Iterate(centre, abs(values) + shift, best.bound, weights[1:], 0.0, 1.0, np.inf, 0.0, None))


def _build_failure(program: Program) -> Solution:
    rows = program.rows
    factor, values, multipliers = np.eye(rows.u.shape[1]), np.ones(rows.linear.shape[1]), np.zeros(len(rows) - 2)
    iterate = Iterate(factor, values, np.inf, multipliers, -np.inf, np.inf, np.inf, 0.0, None)
    return Solution([iterate], iterate)
