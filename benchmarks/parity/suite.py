"""All the examples, and how our answer to one compares with the literature's and with PEPit's."""

import contextlib
import importlib
import inspect
import io
import math
import warnings

from benchmarks.parity import composite, gradient, momentum, nonconvex, operators, potentials, stochastic
from benchmarks.parity.example import Case, Example, to_float

_TOPICS = (gradient, momentum, composite, operators, nonconvex, potentials, stochastic)
EXAMPLES = {one.name: one for topic in _TOPICS for one in topic.EXAMPLES}


def solve_with_pepit(example: Example, solver: str) -> float:
    """Return what PEPit's own version of the example gives; not a number if its solver fails."""
    from cvxpy import SolverError

    module = importlib.import_module(f"PEPit.examples.{example.name}")
    (run,) = (value for name, value in vars(module).items() if name.startswith("wc_"))
    arguments = {key: to_float(value) for key, value in example.arguments.items()}
    if "solver" in inspect.signature(run).parameters:
        arguments["solver"] = solver
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
            value, _ = run(**arguments, verbose=-1)
    except SolverError:
        return math.nan
    return math.nan if value is None else float(value)


def matches_literature(case: Case, upper: float) -> bool:
    if case.equals is not None:
        return math.isclose(upper, to_float(case.equals), rel_tol=1e-5, abs_tol=1e-8)
    return case.at_most is None or upper <= to_float(case.at_most) * (1 + 1e-5)


def matches_pepit(upper: float, value: float) -> bool:
    """To the accuracy of PEPit's solvers."""
    return math.isclose(upper, value, rel_tol=1e-3, abs_tol=1e-6)
