"""What an example is made of, and the pieces that many of them share."""

import math
import operator
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from proofcheck import (
    Function,
    Relation,
    Scalar,
    Vector,
    convex,
    function,
    norm2,
    points,
    scalar,
    smooth,
    sqrt,
    strongly_convex,
    worst_case,
)
from proofcheck.kernel.syntax.node import Node, walk_subtrees
from proofcheck.pep import Enclosure

x0, y0 = points("x0 y0")

_ARITHMETIC: Mapping[str, Callable[..., float]] = {
    "add": lambda *terms: math.fsum(terms),
    "mul": operator.mul,
    "div": operator.truediv,
    "pow": operator.pow,
    "sqrt": math.sqrt,
}


@dataclass(frozen=True)
class Case:
    """The largest value of `metric` is needed. The literature says that it `equals` a value, or is `at_most` one."""

    metric: Scalar
    given: Relation | Iterable[Any] = ()
    equals: Any = None
    at_most: Any = None
    refine: int = 0

    def solve(self) -> Enclosure:
        return worst_case(self.metric, self.given, refine=self.refine)


@dataclass(frozen=True)
class Example:
    name: str  # of the module under PEPit.examples
    state: Callable[..., Case]
    arguments: Mapping[str, Any]  # the same for PEPit and for us
    differs: str  # why our value is not PEPit's, if it is known not to be

    def build_case(self) -> Case:
        return self.state(**self.arguments)


def define_example(name: str, state: Callable[..., Case], differs: str = "", **arguments: Any) -> Example:
    """A decimal argument is exact, and an integer is made a fraction unless it counts something."""
    return Example(
        name, state, {key: v if key in ("n", "d") else _to_exact(v) for key, v in arguments.items()}, differs
    )


def _to_exact(value: Any) -> Any:
    if isinstance(value, list):
        return [_to_exact(entry) for entry in value]
    is_number = isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)
    return Fraction(str(value)) if is_number else value


def to_float(value: Any) -> Any:
    """Fractions and constant expressions as floats; anything else as it is."""
    if isinstance(value, list):
        return [to_float(entry) for entry in value]
    if not isinstance(value, Scalar):
        return float(value) if isinstance(value, Fraction) else value
    result: dict[Node, float] = {}
    for node in walk_subtrees(value.node):
        result[node] = float(node.number) if node.op == "num" else _ARITHMETIC[node.op](*map(result.get, node.args))
    return result[value.node]


def declare_smooth_convex(mu: Any, L: Any, name: str = "f") -> Function:
    """Return an L-smooth function that is μ-strongly convex, or just convex if μ = 0."""
    return function(name, strongly_convex(mu) if mu else convex, smooth(L))


def build_gap(f: Function, x: Vector) -> Scalar:
    return f(x) - f(f.minimizer())


def bound_distance(x: Vector, y: Vector, radius: Any = 1) -> Relation:
    return norm2(x - y) <= radius**2


def run_steps(step: Callable[[Vector], Vector], n: int, x: Vector = x0) -> list[Vector]:
    """Return the start and the n points after it."""
    run = [x]
    for _ in range(n):
        run.append(step(run[-1]))
    return run


def run_with_momentum(step: Callable[[Vector], Vector], weights: Iterable[Any]) -> Vector:
    """Return the last iterate of a method that extrapolates by one of `weights` after each step."""
    x = y = x0
    for weight in weights:
        previous, x = x, step(y)
        y = x + (x - previous) * weight
    return x


def list_thetas(n: int, last: int = 4) -> list[Scalar]:
    """Nesterov's sequence from θ_0 = 1 to θ_n. The optimized gradient method has 8 in its last root."""
    result = [scalar(1)]
    for k in range(1, n + 1):
        result.append((1 + sqrt(1 + (last if k == n else 4) * result[-1] ** 2)) / 2)
    return result


def list_nesterov_weights(n: int) -> list[Scalar]:
    theta = list_thetas(n)
    return [(theta[k] - 1) / theta[k + 1] for k in range(n)]


def list_simple_weights(n: int) -> list[Fraction]:
    return [Fraction(k, k + 3) for k in range(n)]


def build_bregman_divergence(h: Function, x: Vector, y: Vector) -> Scalar:
    return h(x) - h(y) - h.grad(y) @ (x - y)
