"""Measures, in floating point, the best value of one parameter at chosen values of the others."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction

from flint import fmpq

from proofcheck.api.lemma import Find
from proofcheck.budget import Deadline
from proofcheck.errors import Unsupported
from proofcheck.kernel.algebra.ratio import MAX_PARAMETERS, find_parameters, make_parameter, split_fraction, to_rational
from proofcheck.kernel.algebra.region import Constraint, Point, Region
from proofcheck.kernel.proof.goal import Goal
from proofcheck.kernel.syntax.node import Node
from proofcheck.prove.search.arrays import SystemEvaluator
from proofcheck.prove.search.margin import MultiplierSubspace
from proofcheck.prove.search.selection import select_essential_facts
from proofcheck.prove.search.system import CertificateSystem
from proofcheck.prove.search.units import Units
from proofcheck.sdp.exact import to_exact_rational

# The arguments at which a power law reaches three levels in geometric progression extrapolate to its root.
_LEVELS = (3e-8, 3e-7, 3e-6)
_EXPONENT_COUNT = 26
_MAX_INTERVALS = 8
_GRID_FACTORS = (*(1.05**power for power in range(1, 72)), *(2.0**power for power in range(6, 14)))


@dataclass(frozen=True)
class Measurement:
    point: Point  # in the numbering of the gauge's first goal
    value: float  # infinite if the feasible values are unbounded
    error: float


class BoundaryFinder:
    """Measures where all of `goals` hold, as a function of the unknown. They may come from different lowerings."""

    def __init__(self, goals: Sequence[Goal], find: Find, deadline: Deadline) -> None:
        self.labels = goals[0].problem.symbols.parameters
        self.region = goals[0].region
        if find.parameter not in self.labels:
            raise Unsupported("the unknown does not occur in the claim or its hypotheses")
        self.unknown = self.labels.index(find.parameter)
        self._direction = 1 if find.direction == "greatest" else -1
        self._goals, self._deadline = goals, deadline
        self._violations: dict[Point, float] = {}
        systems = [CertificateSystem.from_goal(goal, select_essential_facts(goal)) for goal in goals]
        self._system = systems[0]
        self._evaluators = [(SystemEvaluator(system), system.goal.problem.symbols.parameters) for system in systems]
        self._limits = [limit for limit in self.region.constraints if self.unknown in find_parameters(limit.value)]
        used = {
            labels[number]
            for system, (_, labels) in zip(systems, self._evaluators, strict=True)
            for number in system.parameters
        }
        numbers = {self.labels.index(label) for label in used if label in self.labels}
        self.others = sorted(numbers.union(*(find_parameters(limit.value) for limit in self._limits)) - {self.unknown})

    def compute_units(self, points: Sequence[Point]) -> list[tuple[int, ...]]:
        """The physical unit of each of `others`, as exponents of the parameters that serve as base units."""
        units = Units(self._system, points)
        variables = [make_parameter(index) for index in self.others]
        monomials = [
            split_fraction(variable / next(iter(units.remove_units([variable])), fmpq(1))) for variable in variables
        ]
        return [
            tuple(int(a - b) for a, b in zip(numerator.degrees(), denominator.degrees(), strict=True))
            for numerator, denominator in monomials
        ]

    def with_value(self, point: Point, value: float) -> Point:
        return (*point[: self.unknown], to_exact_rational(value), *point[self.unknown + 1 :])

    def is_allowed(self, point: Point) -> bool:
        return all(limit.holds_at(point) for limit in self._limits)

    def measure_violation(self, point: Point) -> float:
        """Return how far the SDP is from being feasible at `point`; 1 outside the region."""
        if point not in self._violations:
            self._violations[point] = self._solve_at(point)
        return self._violations[point]

    def _solve_at(self, point: Point) -> float:
        self._deadline.check()
        values: Mapping[Node, fmpq] = dict(zip(self.labels, point, strict=False))
        with suppress(ZeroDivisionError, OverflowError):
            if self.is_allowed(point):
                points = [[values.get(label, fmpq(1)) for label in labels] for _, labels in self._evaluators]
                padded = [(*short, *[fmpq(1)] * (MAX_PARAMETERS - len(short))) for short in points]
                solutions = [
                    MultiplierSubspace(evaluator.evaluate_at(sample)).maximize_margin()
                    for (evaluator, _), sample in zip(self._evaluators, padded, strict=True)
                ]
                margins = [(solution.margin, solution.bound) for solution in solutions]
                return max(-(margin if math.isinf(bound) else max(margin, bound)) for margin, bound in margins)
        return 1.0

    def measure_best_value(self, point: Point, is_global: bool = False) -> Measurement | None:
        """Measure the best value at `point`, or return None if no value seems feasible.

        The result bounds the first feasible interval that is found; with `is_global`, the best one.
        """
        start = float(point[self.unknown])
        feasible = next((value for value in _generate_probes(start) if self._is_feasible(point, value)), None)
        reading = None if feasible is None else self._find_boundary(point, feasible)
        for _ in range(_MAX_INTERVALS if is_global else 0):
            if reading is None or math.isinf(reading.value):
                break
            if (feasible := self.find_better_value(point, reading.value)) is None:
                break
            reading = self._find_boundary(point, feasible)
        return reading

    def find_better_value(self, point: Point, boundary: float) -> float | None:
        """Return a value beyond `boundary` that seems feasible, or None.

        Goals on the parameters alone are decided exactly, and others are sampled on a geometric grid.
        """
        size = abs(boundary) or 1.0
        if all(goal.form.is_constant() and goal.problem is self._goals[0].problem for goal in self._goals):
            region = self._restrict_region(point, Fraction(boundary + self._direction * size / 500))
            sample = region.add_constraints(
                *(Constraint(goal.form.offset, goal.sign) for goal in self._goals)
            ).find_point()
            return None if sample is None else float(sample[self.unknown])
        if boundary * self._direction < 0:
            # The grid approaches 0, and then leaves it on the other side.
            values = [boundary / factor for factor in _GRID_FACTORS]
            values += [self._direction * size * 2.0**power for power in range(-4, 12)]
        else:
            values = [self._direction * size * factor for factor in _GRID_FACTORS]
        return next((value for value in values if self._is_feasible(point, value)), None)

    def is_allowed_from(self, point: Point, bound: Fraction) -> bool:
        """Return whether the hypotheses may allow `bound` or a better value, with the other parameters at `point`."""
        return (
            self.is_allowed(self.with_value(point, float(bound))) or not self._restrict_region(point, bound).is_empty()
        )

    def _restrict_region(self, point: Point, bound: Fraction) -> Region:
        """Return the region with the unknown at `bound` or better, and the other declared parameters at `point`."""
        free = [index for index in self.others if self.labels[index].op == "param"]
        fixed = [Constraint(make_parameter(index) - point[index], "==") for index in free]
        return self.region.add_constraints(
            *fixed, Constraint(self._direction * (make_parameter(self.unknown) - to_rational(bound)), ">=")
        )

    def _is_feasible(self, point: Point, value: float) -> bool:
        return self.measure_violation(self.with_value(point, value)) < _LEVELS[0]

    def _find_boundary(self, point: Point, feasible: float) -> Measurement:
        """Find where the claim stops holding, from the value `feasible` towards better values."""
        from scipy.optimize import brentq

        for infeasible in _generate_better_values(feasible, self._direction):
            if (violation := self.measure_violation(self.with_value(point, infeasible))) > _LEVELS[-1]:
                break
            feasible = infeasible if violation < _LEVELS[0] else feasible
        else:
            return Measurement(point, self._direction * math.inf, 0)
        crossings: list[float] = []
        width = abs(infeasible - feasible)
        for level in reversed(_LEVELS):

            def compute_excess(value: float, level: float = level) -> float:
                return float(math.cbrt(max(self.measure_violation(self.with_value(point, value)), 0) / level) - 1)

            beyond = crossings[0] if crossings and compute_excess(crossings[0]) > 0 else infeasible
            if compute_excess(feasible) > 0:
                return Measurement(point, feasible, 1e-8 * abs(feasible))  # an isolated feasible value
            crossings.insert(0, brentq(compute_excess, feasible, beyond, xtol=1e-14 * width, rtol=1e-9, disp=False))
        near, far = crossings[1] - crossings[0], crossings[2] - crossings[1]
        correction = near**2 / (far - near) if abs(far) > 1.3 * abs(near) else 0.0
        value = crossings[0] - correction
        return Measurement(point, value, abs(correction) / 12 + 1e-8 * max(abs(value), width))


def _generate_probes(start: float) -> Iterator[float]:
    yield start
    for sign in (1, -1):
        for power in range(_EXPONENT_COUNT):
            yield from (sign * 4.0**power, sign * 4.0**-power)
    yield 0.0


def _generate_better_values(start: float, direction: int) -> Iterator[float]:
    """Yield ever better values: towards 0 if `direction` points there, and then away from it."""
    if start * direction < 0:
        yield from (start / 2**power for power in range(1, 2 * _EXPONENT_COUNT))
        yield 0.0
    size = abs(start) if start * direction > 0 else 1.0
    yield from (direction * size * 2**power for power in range(1, _EXPONENT_COUNT))
