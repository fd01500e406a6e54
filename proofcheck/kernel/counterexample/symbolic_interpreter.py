"""The interpreter with symbolic unknowns, for hypotheses at all points or late steps, and for exact square roots."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from typing import Any

from flint import fmpq

from proofcheck.errors import Unsupported
from proofcheck.kernel.algebra import ratio
from proofcheck.kernel.algebra.ratio import Ratio
from proofcheck.kernel.algebra.region import Constraint, Region, Sign
from proofcheck.kernel.counterexample import numbers
from proofcheck.kernel.counterexample.exact_interpreter import ExactInterpreter
from proofcheck.kernel.counterexample.explicit_members import (
    Interval,
    PiecewiseQuadratic,
    get_interior_point,
    is_within,
)
from proofcheck.kernel.counterexample.instance import FORMULA_INDEX, Bounds
from proofcheck.kernel.counterexample.interpreter import Env, Summand
from proofcheck.kernel.counterexample.sampled_oracle import SampledOracle
from proofcheck.kernel.real import MAX_BITS
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import Node


@dataclass(frozen=True)
class Coordinates:
    values: tuple[Any, ...]

    def entries(self) -> list[Any]:
        return list(self.values)

    def __add__(self, other: Coordinates) -> Coordinates:
        return Coordinates(tuple(left + right for left, right in zip(self.values, other.values, strict=True)))


class SymbolicInterpreter(ExactInterpreter):
    """Raises Unsupported for what it cannot express. Its unknowns range over intervals, or are square roots."""

    def __init__(self, run: ExactInterpreter) -> None:
        super().__init__(run.setting, run.instance)
        self.members = run.members
        self.outcomes = dict(run.outcomes)
        self.is_loose = False  # whether an item was replaced by an unknown that may take any value
        self.facts: list[Constraint] = []  # what else is known of the unknowns
        self._intervals: dict[Ratio, Interval] = {}
        self._roots: dict[Any, Ratio] = {}
        self._unfolding: set[str] = set()

    def make_unknown(self, interval: Interval = (None, None)) -> Ratio:
        new = ratio.make_parameter(len(self._intervals))
        self._intervals[new] = interval
        return new

    def make_number(self, value: Fraction | int) -> Any:
        return value if isinstance(value, Ratio) else super().make_number(value)

    def make_vector(self, entries: Sequence[Any]) -> Any:
        return Coordinates(tuple(entries))

    def read_vector(self, entries: Sequence[Fraction]) -> Any:
        result = super().read_vector(entries).entries()
        if not all(isinstance(entry, fmpq) for entry in result):
            raise Unsupported("an irrational entry among unknowns")
        return self.make_vector(result)

    def multiply(self, scalar: Any, other: Any) -> Any:
        if isinstance(other, Coordinates):
            return self.make_vector([self.multiply(scalar, entry) for entry in other.values])
        return _require_small(scalar) * _require_small(other)

    def compute_inner_product(self, left: Any, right: Any) -> Any:
        return self.add_terms([self.multiply(a, b) for a, b in zip(left.values, right.values, strict=True)])

    def raise_to_power(self, base: Any, exponent: int) -> Any:
        if not isinstance(base, Ratio):
            return super().raise_to_power(base, exponent)
        if abs(exponent) > 16 or (exponent < 0 and not self.implies_sign(base, "!=")):
            raise Unsupported("a high power, or a divisor that may vanish")
        return _require_small(base) ** exponent

    def apply_function(self, op: str, args: Sequence[Any]) -> Any:
        first = args[0]
        if all(isinstance(arg, fmpq) for arg in args) and isinstance(result := super().apply_function(op, args), fmpq):
            return result
        if op in ("min", "max"):
            sign = 1 if op == "max" else -1
            return reduce(lambda a, b: (a + b + sign * self.apply_function("abs", [a - b])) / 2, args)
        if op not in ("abs", "sqrt") or (op == "sqrt" and not self.implies_sign(first, ">=")):
            raise Unsupported(f"{op} of an unknown")
        square = first * first if op == "abs" else first
        if square not in self._roots:
            self._roots[square] = self.make_unknown((fmpq(), None))
        return self._roots[square]

    def evaluate_integer(self, node: Node, env: Env) -> int:
        if isinstance(self.evaluate_index(node, env), Ratio):
            raise Unsupported("an unknown exponent or bound of a sum")
        return super().evaluate_integer(node, env)

    def evaluate_index(self, node: Node, env: Env) -> Any:
        result = super().evaluate_index(node, env)
        return int(result) if isinstance(result, fmpq) else result

    def evaluate_item(self, op: str, name: str, index: Any) -> Any:
        if not isinstance(index, Ratio):
            return super().evaluate_item(op, name, index)
        if op != "term":
            raise Unsupported("a vector at an unknown step")
        settled, rule = self.get_regular_index(name), self.setting.rules.get(name)
        if name in self._unfolding or not self.implies_sign(index - settled, ">="):
            self.is_loose = True
            return self.make_unknown()
        if rule is None and name not in self.instance.formulas:
            return self.get_free_item(op, name, settled)
        self._unfolding.add(name)
        if rule is None:
            result = self.evaluate_node(self.instance.formulas[name], {**self.env, FORMULA_INDEX: index})
        else:
            result = self.evaluate_node(rule.body, {**self.env, rule.variable: index - rule.offset})
        self._unfolding.remove(name)
        return result

    def get_member(self, part: Summand) -> PiecewiseQuadratic:
        result = super().get_member(part)
        if isinstance(result, SampledOracle):
            raise Unsupported("a table says nothing of other points")
        return result

    def query_oracle(self, op: str, part: Summand, point: Any) -> Any:
        if isinstance(part.weight, Ratio) and not self.get_member(part).is_finite:
            raise Unsupported("an unknown weight on a set")
        return super().query_oracle(op, part, point)

    def find_piece_point(self, point: Any, shape: PiecewiseQuadratic) -> Sequence[Any]:
        result = []
        for t, slope in zip(point.values, shape.derivatives, strict=True):
            if isinstance(t, Ratio):
                lower, upper = self._intervals.get(t, (None, None))
                below = slope.lower is not None and (lower is None or lower < slope.lower)
                above = slope.upper is not None and (upper is None or upper > slope.upper)
                if below or above or any(is_within(k, (lower, upper)) and k not in (lower, upper) for k in slope.knots):
                    raise Unsupported("an unknown point may lie on either side of a kink")
                t = get_interior_point((lower, upper))
            result.append(t)
        return result

    def require_rational(self, parts: list[Summand], *values: Any) -> None:
        if any(isinstance(value, Ratio) for value in (*values, *(part.weight for part in parts))):
            raise Unsupported("a subgradient or a proximal step at an unknown point")
        if any(part.node.op == "lambda" for part in parts):
            raise Unsupported("a subgradient or a proximal step of a formula among unknowns")

    def choose_subgradient(self, parts: list[Summand], point: Any, label: str, env: Env) -> Any:
        self.require_rational(parts, *point.values)
        return super().choose_subgradient(parts, point, label, env)

    def compute_prox(self, parts: list[Summand], step: Any, point: Any, env: Env) -> Any:
        self.require_rational(parts, step, *point.values)
        return super().compute_prox(parts, step, point, env)

    def get_bernoulli_distribution(self, probability: Any) -> list[tuple[int, Any]]:
        self.require_rational([], probability)
        return super().get_bernoulli_distribution(probability)

    def is_always_true(self, op: str, left: Any, right: Any) -> bool:
        """Return whether the comparison `op` holds for all values of the unknowns."""
        if isinstance(left, Coordinates):
            return all(self.is_always_true(op, a, b) for a, b in zip(left.values, right.values, strict=True))
        gap = left - right if op in ("ge", "gt") else right - left
        return self.implies_sign(gap, self.get_sign(op))

    @staticmethod
    def get_sign(op: str) -> Sign:
        return "==" if op == "eq" else ">" if op in ("lt", "gt") else ">="

    def implies_sign(self, value: Any, sign: Sign) -> bool:
        if not isinstance(value, Ratio):
            return Region().implies(value, sign)
        if sign == "==" and self._is_zero(value):
            return True
        if sign in (">", ">=") and value.denominator.is_one() and value.numerator.total_degree() <= 2:
            quadratic_result = self._decide_quadratic_sign(value, sign == ">")
            if quadratic_result or (quadratic_result is not None and not (self._roots or self.facts)):
                return quadratic_result
        return Region(self.list_constraints()).implies(value, sign)

    def _is_zero(self, value: Any) -> bool:
        """Return whether `value` is zero once squares of roots are expanded. Divisors are known to be nonzero."""
        for square, root in reversed(self._roots.items()):
            (number,), total = ratio.find_parameters(root), fmpq()
            for coefficient, monomial in ratio.list_terms(ratio.split_fraction(value)[0]):
                rest = [(other, power % 2 if other == number else power) for other, power in monomial]
                term = ratio.from_terms([(coefficient, tuple(rest))], [(Fraction(1), ())])
                total = _require_small(total + term * square ** (dict(monomial).get(number, 0) // 2))
            value = total
        return isinstance(value, fmpq) and value == 0

    def list_constraints(self) -> list[Constraint]:
        constraints = [Constraint(root * root - square, "==") for square, root in self._roots.items()]
        for unknown, (lower, upper) in self._intervals.items():
            constraints += [] if lower is None else [Constraint(unknown - lower, ">=")]
            constraints += [] if upper is None else [Constraint(upper - unknown, ">=")]
        return constraints + self.facts

    def _decide_quadratic_sign(self, value: Ratio, strictly: bool) -> bool | None:
        """Decide the common cases without z3: a sum of squares, or a sum of quadratics in one unknown each."""
        last = len(self._intervals)
        rows = [[fmpq()] * (last + 1) for _ in range(last + 1)]
        for coefficient, monomial in ratio.list_terms(value.numerator):
            i, j = [*(number for number, power in monomial for _ in range(power)), last, last][:2]
            rows[i][j] += ratio.to_rational(coefficient) / 2
            rows[j][i] += ratio.to_rational(coefficient) / 2
        if any(rows[i][j] for i in range(last) for j in range(i)):
            return numbers.is_semidefinite(rows, strictly) or None
        least = rows[last][last]
        for j, (lower, upper) in enumerate(self._intervals.values()):
            a, b = rows[j][j], 2 * rows[j][last]
            if (lower is None and (a or -b) < 0) or (upper is None and (a or b) < 0):
                return False
            positions = [lower, upper, -b / (2 * a) if a else fmpq()]
            least += min((a * t + b) * t for t in positions if t is not None and is_within(t, (lower, upper)))
        return bool(least > 0 if strictly else least >= 0)


class TruncatedInterpreter(SymbolicInterpreter):
    """Irrational scalars from before step `first` are unknowns within their balls, so that roots do not nest deeply."""

    def __init__(self, run: ExactInterpreter, first: int) -> None:
        super().__init__(run)
        self._run, self._first = run, first

    def evaluate_item(self, op: str, name: str, index: Any) -> Any:
        if op == "term" and index < self._first:
            value, draws = self._run.track_draws(
                self._run.evaluate_node, build.make_item(op, name, index), self._run.env
            )
            if not draws and isinstance(ball := numbers.enclose_number(value), Bounds):
                return self.make_unknown((ratio.to_rational(ball.lower), ratio.to_rational(ball.upper)))
        return super().evaluate_item(op, name, index)


def _require_small(value: Any) -> Any:
    sides = ratio.split_fraction(value) if isinstance(value, Ratio) else ()
    if any(len(side) > 500 or side.total_degree() > 32 for side in sides):
        raise Unsupported("a polynomial is too large")
    if isinstance(value, fmpq) and value.height_bits() > MAX_BITS:
        raise Unsupported("a number is too large")
    return value
