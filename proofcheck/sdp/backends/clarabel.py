"""Calls Clarabel directly, which avoids the cost of importing cvxpy and of compiling a problem."""

import math
from functools import cache
from types import SimpleNamespace

import clarabel
import numpy as np
from numpy.typing import NDArray

from proofcheck.budget import Deadline
from proofcheck.sdp.cone_program import ConeProgram, ConeSolution, Status
from proofcheck.sdp.program import Floats

_MAX_UNMONITORED_ENTRIES = 2000  # a smaller program is solved long before a deadline matters
_STATUSES: dict[str, Status] = {
    "Solved": "optimal",
    "AlmostSolved": "inaccurate",
    "PrimalInfeasible": "infeasible",
    "DualInfeasible": "unbounded",
}


def solve_with_clarabel(
    program: ConeProgram, tolerance: float, deadline: Deadline, max_iterations: int = 200, equilibrate: bool = True
) -> ConeSolution | None:
    """Return a `Backend`. Pass `equilibrate=False` if `program` is already scaled."""
    parts = [program.equations, program.inequalities]
    cones = [clarabel.ZeroConeT(len(program.equations)), clarabel.NonnegativeConeT(len(program.inequalities))]
    for block in program.blocks:
        i, j, weights = _index_triangle(len(block))
        parts.append(block[i, j] * weights[:, None])
        cones.append(clarabel.PSDTriangleConeT(len(block)) if len(block) > 1 else clarabel.NonnegativeConeT(len(block)))
    rows = np.concatenate(parts)
    settings = clarabel.DefaultSettings()
    settings.verbose = settings.chordal_decomposition_enable = False
    settings.tol_gap_abs = settings.tol_gap_rel = settings.tol_feas = tolerance
    settings.equilibrate_enable, settings.max_iter = equilibrate, max_iterations
    settings.max_threads = 1  # its thread pool deadlocks in a forked process
    quadratic_cost, matrix = _to_csc(np.zeros((len(program.cost),) * 2)), _to_csc(-rows[:, :-1])
    try:
        solver = clarabel.DefaultSolver(
            quadratic_cost, program.cost.tolist(), matrix, rows[:, -1].tolist(), cones, settings
        )
        if matrix.nnz > _MAX_UNMONITORED_ENTRIES:
            solver.set_termination_callback(lambda _: deadline.get_remaining() < 0)
        result = solver.solve()
    except BaseException as error:
        if not is_rust_panic(error):
            raise
        return None
    duals = np.split(np.array(result.z), np.cumsum([len(part) for part in parts[:-1]]))
    block_duals = [_unpack_triangle(dual, len(block)) for dual, block in zip(duals[2:], program.blocks, strict=True)]
    status = _STATUSES.get(str(result.status), "failed")
    solution = ConeSolution(status, np.array(result.x), duals[0], duals[1], block_duals)
    return solution if solution.is_finite else None


def is_rust_panic(error: BaseException) -> bool:
    """Return a panic in Clarabel arrives as a BaseException whose class cannot be imported."""
    return type(error).__name__ == "PanicException"


@cache
def _index_triangle(size: int) -> tuple[NDArray[np.intp], NDArray[np.intp], Floats]:
    """Return the rows, columns and weights of the entries of a symmetric matrix, in Clarabel's packed order."""
    i, j = np.tril_indices(size)
    return i, j, np.where(i == j, 1, math.sqrt(2))


def _unpack_triangle(packed: Floats, size: int) -> Floats:
    (i, j, weights), matrix = _index_triangle(size), np.empty((size, size))
    matrix[i, j] = matrix[j, i] = packed / weights
    return matrix


def _to_csc(matrix: Floats) -> SimpleNamespace:
    """Return the attributes that Clarabel reads of a scipy CSC matrix. Building a real one outlasts a small solve."""
    columns, rows = np.nonzero(matrix.T)
    return SimpleNamespace(
        shape=matrix.shape,
        indptr=np.searchsorted(columns, np.arange(matrix.shape[1] + 1)).tolist(),
        indices=rows.tolist(),
        data=matrix[rows, columns].tolist(),
        nnz=len(rows),
        has_canonical_format=True,
    )
