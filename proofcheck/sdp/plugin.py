"""The structured back end as a solver of cvxpy: `problem.solve(solver=Structured())`."""

from typing import Any, ClassVar

import numpy as np
from cvxpy import settings
from cvxpy.constraints import PSD, NonNeg, Zero
from cvxpy.reductions.solvers.conic_solvers.conic_solver import ConicSolver

from proofcheck.budget import Deadline
from proofcheck.sdp.backends.structured import solve_structured
from proofcheck.sdp.cone_program import ConeProgram

_STATUSES = {
    "optimal": settings.OPTIMAL,
    "inaccurate": settings.OPTIMAL_INACCURATE,
    "infeasible": settings.INFEASIBLE,
    "unbounded": settings.UNBOUNDED,
    "failed": settings.SOLVER_ERROR,
}


class Structured(ConicSolver):  # type: ignore[misc]
    """Accepts equations, inequalities and semidefinite constraints, and the option `tolerance`."""

    SUPPORTED_CONSTRAINTS: ClassVar[list[Any]] = [Zero, NonNeg, PSD]

    def name(self) -> str:
        return "PROOFCHECK"

    def import_solver(self) -> None:
        """There is nothing to import."""

    def cite(self, data: Any) -> str:
        return ""

    def solve_via_data(
        self, data: Any, warm_start: bool, verbose: bool, solver_opts: Any, solver_cache: Any = None
    ) -> dict[str, Any]:
        """Minimise c·x where b − A·x lies in the cones."""
        dims, cost = data[self.DIMS], data[settings.C]
        rows = np.column_stack((-data[settings.A].toarray(), data[settings.B]))
        offsets = np.cumsum([dims.zero, dims.nonneg, *(size**2 for size in dims.psd)])
        equations, inequalities, *flat_blocks = np.split(rows, offsets[:-1])
        blocks = [block.reshape(size, size, -1) for block, size in zip(flat_blocks, dims.psd, strict=True)]
        program = ConeProgram(cost, equations, inequalities, blocks)
        solution = solve_structured(program, solver_opts.get("tolerance", 1e-8), Deadline.after(np.inf))
        if solution is None:
            return {"status": settings.SOLVER_ERROR}
        return {
            "status": _STATUSES[solution.status],
            "value": cost @ solution.primal,
            "primal": solution.primal,
            "eq_dual": solution.equation_duals,
            "ineq_dual": np.concatenate([solution.inequality_duals, *map(np.ravel, solution.block_duals)]),
        }
