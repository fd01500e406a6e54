"""One interface to proofcheck and to PEPit, so that a benchmark states each method once. Every constant L is 1."""

import warnings
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial
from itertools import count
from typing import Any, NamedTuple

import proofcheck as pc
from proofcheck.pep import Enclosure


class Model(NamedTuple):
    metrics: Sequence[Any]  # the worst case of their minimum is sought
    conditions: Sequence[Any] = ()


class Proofcheck:
    def __init__(self) -> None:
        self._counter = count()

    def declare(self, kind: str) -> Any:
        """Return a new function, operator or set of the class `kind`."""
        smooth, bounded, name = pc.smooth(1), pc.lipschitz_operator(1), f"f{next(self._counter)}"
        factories: dict[str, Callable[[], Any]] = {
            "convex": partial(pc.function, name, pc.convex),
            "convex Lipschitz": partial(pc.function, name, pc.convex, pc.lipschitz(1)),
            "smooth": partial(pc.function, name, smooth),
            "smooth convex": partial(pc.function, name, pc.convex, smooth),
            "smooth strongly convex": partial(pc.function, name, pc.strongly_convex(0.1), smooth),
            "quadratic": partial(pc.function, name, pc.quadratic, pc.convex, smooth),
            "monotone Lipschitz": partial(pc.operator, name, pc.monotone, bounded),
            "nonexpansive": partial(pc.operator, name, pc.nonexpansive),
            "linear": partial(pc.operator, name, pc.linear, bounded),
            "bounded set": partial(pc.convex_set, name, pc.bounded_diameter(1)),
        }
        return factories[kind]()

    def add_point(self, domain: Any = None) -> Any:
        name = f"x{next(self._counter)}"
        return pc.points(name)[0] if domain is None else domain.point(name)

    def add_solution(self, problem: Any, domain: Any = None) -> Any:
        """Return a minimizer of a function, or a zero of an operator."""
        if not isinstance(problem, pc.Function):
            return problem.zero()
        return problem.minimizer() if domain is None else problem.minimizer(over=domain)

    def add_fixed_point(self, operator: Any) -> Any:
        return operator.fixed_point()

    def require_subgradient(self, function: Any, point: Any, subgradient: Any) -> list[Any]:
        return [function.subgradient(point) == subgradient]

    def query(self, oracle: Any, point: Any) -> Any:
        """Return a subgradient, or the value of an operator."""
        return oracle.subgradient(point) if isinstance(oracle, pc.Function) else oracle(point)

    def query_inexactly(self, function: Any, point: Any, relative_error: Any) -> Any:
        return pc.inexact(function.grad(point), relative_error, relative=True)

    def query_adjoint(self, operator: Any, point: Any) -> Any:
        return pc.adjoint(operator)(point)

    def apply_prox(self, function: Any, point: Any, step_size: Any = 1) -> Any:
        return function.prox(step_size, point)

    def search_line(self, function: Any, point: Any) -> Any:
        return pc.exact_search(function, point, function.grad(point)).point

    def find_vertex(self, domain: Any, direction: Any) -> Any:
        return pc.linear_minimizer(domain, direction)

    def divide(self, numerator: int, denominator: int) -> Any:
        return Fraction(numerator, denominator)

    def square(self, vector: Any) -> Any:
        return pc.norm2(vector)


class Pepit(Proofcheck):
    def __init__(self) -> None:
        import PEPit.functions
        import PEPit.operators
        import PEPit.primitive_steps

        self.problem, self._pepit, self._steps = PEPit.PEP(), PEPit, PEPit.primitive_steps

    def declare(self, kind: str) -> Any:
        functions, operators = self._pepit.functions, self._pepit.operators
        factory, constants = {
            "convex": (functions.ConvexFunction, {}),
            "convex Lipschitz": (functions.ConvexLipschitzFunction, {"M": 1}),
            "smooth": (functions.SmoothFunction, {"L": 1}),
            "smooth convex": (functions.SmoothConvexFunction, {"L": 1}),
            "smooth strongly convex": (functions.SmoothStronglyConvexFunction, {"mu": 0.1, "L": 1}),
            "quadratic": (functions.SmoothStronglyConvexQuadraticFunction, {"mu": 0, "L": 1}),
            "monotone Lipschitz": (operators.LipschitzStronglyMonotoneOperatorCheap, {"mu": 0, "L": 1}),
            "nonexpansive": (operators.LipschitzOperator, {"L": 1}),
            "linear": (operators.LinearOperator, {"L": 1}),
            "bounded set": (functions.ConvexIndicatorFunction, {"D": 1}),
        }[kind]
        return self.problem.declare_function(factory, **constants)

    def add_point(self, domain: Any = None) -> Any:
        point = self.problem.set_initial_point()
        if domain is not None:
            domain.value(point)
        return point

    def add_solution(self, problem: Any, domain: Any = None) -> Any:
        return (problem if domain is None else problem + domain).stationary_point()

    def add_fixed_point(self, operator: Any) -> Any:
        return operator.fixed_point()[0]

    def require_subgradient(self, function: Any, point: Any, subgradient: Any) -> list[Any]:
        function.add_point((point, subgradient, self._pepit.Expression()))
        return []

    def query(self, oracle: Any, point: Any) -> Any:
        return oracle.gradient(point)

    def query_inexactly(self, function: Any, point: Any, relative_error: Any) -> Any:
        return self._steps.inexact_gradient_step(point, function, 1, relative_error, notion="relative")[1]

    def query_adjoint(self, operator: Any, point: Any) -> Any:
        return operator.T.gradient(point)

    def apply_prox(self, function: Any, point: Any, step_size: Any = 1) -> Any:
        return self._steps.proximal_step(point, function, step_size)[0]

    def search_line(self, function: Any, point: Any) -> Any:
        return self._steps.exact_linesearch_step(point, function, [function.gradient(point)])[0]

    def find_vertex(self, domain: Any, direction: Any) -> Any:
        return self._steps.linear_optimization_step(direction, domain)[0]

    def divide(self, numerator: int, denominator: int) -> Any:
        return numerator / denominator

    def square(self, vector: Any) -> Any:
        return vector**2


type Method = Callable[[Proofcheck, int], Model]


def solve_with_proofcheck(method: Method, step_count: int) -> Enclosure:
    metrics, conditions = method(Proofcheck(), step_count)
    return pc.worst_case(pc.minimum(*metrics) if len(metrics) > 1 else metrics[0], conditions)


def solve_with_pepit(method: Method, step_count: int, solver: str) -> float:
    """Return NaN if the solver fails."""
    from cvxpy import SolverError

    metrics, conditions = method(library := Pepit(), step_count)
    for condition in conditions:
        library.problem.add_constraint(condition)
    for metric in metrics:
        library.problem.set_performance_metric(metric)
    try:
        with warnings.catch_warnings(action="ignore"):
            value = library.problem.solve(solver=solver, verbose=0)
    except SolverError:
        value = None
    return float("nan" if value is None else value)
