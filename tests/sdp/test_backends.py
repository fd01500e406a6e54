import gc
from concurrent.futures import ThreadPoolExecutor

import clarabel
import cvxpy as cp
import numpy as np
import pytest

from proofcheck import convex, function, norm2, points, smooth
from proofcheck.budget import Deadline
from proofcheck.pep import worst_case
from proofcheck.sdp.backends.clarabel import solve_with_clarabel
from proofcheck.sdp.backends.cvxpy import solve_with_cvxpy
from proofcheck.sdp.backends.structured import solve_structured
from proofcheck.sdp.cone_program import ConeProgram
from proofcheck.sdp.plugin import Structured

# Minimise a + 2b where a + b = 3, b >= 1/2 and [[a, 1], [1, b]] is semidefinite.
PROGRAM = ConeProgram(
    cost=np.array([1.0, 2.0]),
    equations=np.array([[1.0, 1.0, -3.0]]),
    inequalities=np.array([[0.0, 1.0, -0.5]]),
    blocks=[np.array([[[1.0, 0, 0], [0, 0, 1]], [[0, 0, 1], [0, 1, 0]]])],
)


@pytest.mark.parametrize("backend", [solve_with_clarabel, solve_with_cvxpy, solve_structured])
def test_backend_returns_primal_and_duals(backend):
    solution = backend(PROGRAM, 1e-9, Deadline.after(60))
    assert solution.status == "optimal"
    assert solution.primal == pytest.approx([2.5, 0.5], abs=1e-6)
    assert (*solution.equation_duals, *solution.inequality_duals) == pytest.approx([1, 1], abs=1e-6)
    assert solution.block_duals[0] == pytest.approx(np.zeros((2, 2)), abs=1e-6)


@pytest.mark.parametrize("backend", [solve_with_clarabel, solve_with_cvxpy])
def test_clarabel_starts_no_thread_pool(monkeypatch, backend):
    thread_counts, create_solver = [], clarabel.DefaultSolver

    def record_settings(*arguments):
        thread_counts.append(arguments[-1].max_threads)
        return create_solver(*arguments)

    monkeypatch.setattr(clarabel, "DefaultSolver", record_settings)
    backend(PROGRAM, 1e-9, Deadline.after(60))
    assert thread_counts == [1]


t, s, identity = cp.Variable(), cp.Variable(), np.eye(3)


@pytest.mark.parametrize(
    ("objective", "constraints", "status", "expected"),
    [
        (t, [t * identity >> 0], "optimal", 0),
        (t + s, [(t - 1) * identity >> 0, s == -1], "optimal", 0),
        (0, [(2 - t) * identity >> 0, t >= 1], "optimal", 0),
        (t, [t >= 2], "optimal", 2),
        (t, [(2 - t) * identity >> 0, t >= 3], "infeasible", np.inf),
        (0, [(2 - t) * identity >> 0, t >= 3], "infeasible", np.inf),
        (t, [t * identity >> 0, t + s == 1, t + s == 2], "infeasible", np.inf),
        (t, [(2 - t) * identity >> 0], "unbounded", -np.inf),
        (t + s, [t * identity >> 0], "unbounded", -np.inf),
    ],
)
def test_plugin_reports_status(objective, constraints, status, expected):
    problem = cp.Problem(cp.Minimize(objective), constraints)
    assert problem.solve(solver=Structured()) == pytest.approx(expected, abs=1e-6)
    assert problem.status == status


def test_worst_case_restores_process_state_across_threads():
    f, (x,) = function("f", convex, smooth(1)), points("x")
    metric, given = f(x - f.grad(x)) - f(f.minimizer()), norm2(x - f.minimizer()) <= 1
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: worst_case(metric, given), range(8)))
    assert all(result.lower < 1 / 6 < result.upper for result in results)
    assert gc.isenabled()
