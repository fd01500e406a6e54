"""States a program for cvxpy, so that any of its solvers can check the other back ends."""

import warnings
from typing import Any

import cvxpy as cp
import numpy as np

from proofcheck.budget import Deadline
from proofcheck.sdp.backends.clarabel import is_rust_panic
from proofcheck.sdp.cone_program import ConeProgram, ConeSolution


def solve_with_cvxpy(
    program: ConeProgram, tolerance: float, deadline: Deadline, solver: Any = None
) -> ConeSolution | None:
    """Return a `Backend`. `solver` is any solver of cvxpy, with its default options; None selects Clarabel."""
    x: Any = cp.Variable(len(program.cost))

    def apply(rows: Any) -> Any:
        # A constant row stands in for an empty constraint, which cvxpy refuses.
        return rows[:, :-1] @ x + rows[:, -1] if len(rows) else np.zeros((1, x.size)) @ x

    constraints = [apply(program.equations) == 0, apply(program.inequalities) >= 0]
    constraints += [apply(block.reshape(-1, x.size + 1)).reshape(block.shape[:2], "C") >> 0 for block in program.blocks]
    problem: Any = cp.Problem(cp.Minimize(program.cost @ x), constraints)
    options = {
        "solver": "CLARABEL",
        "tol_gap_abs": tolerance / 100,
        "tol_gap_rel": tolerance,
        "tol_feas": tolerance,
        "time_limit": max(0.0, deadline.get_remaining()),
        "max_threads": 1,  # its thread pool deadlocks in a forked process
    }
    try:
        with warnings.catch_warnings(action="ignore"):
            problem.solve(**(options if solver is None else {"solver": solver}))
    except BaseException as error:
        if not (isinstance(error, Exception) or is_rust_panic(error)):
            raise
        return None
    duals = [constraint.dual_value for constraint in constraints]
    if x.value is None or any(dual is None for dual in duals):
        return None
    solution = ConeSolution(
        "optimal" if problem.status == cp.OPTIMAL else "inaccurate",
        x.value,
        -duals[0][: len(program.equations)],
        duals[1][: len(program.inequalities)],
        [np.atleast_2d(dual) for dual in duals[2:]],
    )
    return solution if solution.is_finite else None
