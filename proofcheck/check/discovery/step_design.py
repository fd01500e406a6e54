"""Minimises a worst case over the coefficients of a method, by sequential semidefinite programming.

The certificate of the worst case is bilinear in its multipliers and the coefficients. Each iteration linearises it
around the current multipliers and solves one SDP within a trust region. Unlike a gradient step, that also converges
where several worst cases meet, as they do at an optimal step size.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from proofcheck.budget import Deadline
from proofcheck.kernel.algebra import ratio
from proofcheck.kernel.algebra.ratio import Coef
from proofcheck.kernel.algebra.region import Point
from proofcheck.prove.search.arrays import Floats, SystemEvaluator
from proofcheck.prove.search.margin import MultiplierSubspace, solve_scaled
from proofcheck.prove.search.system import CertificateSystem
from proofcheck.sdp.cone_program import ConeProgram

_MAX_ITERATIONS = 25
_DIFFERENCE_STEP = 1e-6
_TOLERANCE = 1e-8
_INTERIOR = 1e-7  # the distance that is kept from the boundary of the region


class _RationalFunctions:
    """Evaluates many rational functions at once, in floats."""

    def __init__(self, values: Sequence[Coef], size: int) -> None:
        sides = [side for value in values for side in ratio.split_fraction(value)]
        rows = [(number, powers[:size], float(c)) for number, side in enumerate(sides) for powers, c in side.terms()]
        self._owners, self._count = np.array([row[0] for row in rows], dtype=np.intp), len(sides)
        exponents = np.array([[int(power) for power in row[1]] for row in rows], dtype=int).reshape(len(rows), size)
        self._exponents, self._monomials = np.unique(exponents, axis=0, return_inverse=True)
        self._coefficients = np.array([row[2] for row in rows])

    def evaluate(self, point: Floats) -> Floats:
        terms = self._coefficients * np.prod(point**self._exponents, axis=1)[self._monomials]
        sides = np.bincount(self._owners, terms, self._count)
        values: Floats = sides[::2] / sides[1::2]
        return values


@dataclass(frozen=True)
class Design:
    """The values of all parameters, with the constant at its best, and the multipliers that certify it."""

    point: Floats
    cost: float
    multipliers: Floats


class WorstCaseOptimizer:
    """`system` must be affine in the parameter number `constant`, which is minimised, or with `sign` -1 maximised."""

    def __init__(
        self, system: CertificateSystem, chosen: Sequence[int], constant: int, sign: int, deadline: Deadline
    ) -> None:
        self._chosen, self._constant, self._sign, self._deadline = list(chosen), constant, sign, deadline
        self._evaluator, size = SystemEvaluator(system), len(system.goal.problem.symbols.parameters)
        self._coefficients = _RationalFunctions(self._evaluator.coefficients, size)
        constraints = [
            constraint.value for constraint in system.goal.region.constraints if constraint.sign in (">", ">=")
        ]
        used = [value for value in constraints if ratio.find_parameters(value) <= set(chosen)]
        self._constraints, self._size = _RationalFunctions(used, size), size
        self.work = 0  # the number of multipliers in all SDPs so far

    def to_floats(self, point: Point) -> Floats:
        return np.array([float(value) for value in point[: self._size]])

    def evaluate(self, point: Floats) -> Design | None:
        """Return the best constant with the other parameters at `point`, or None if there is none."""
        if self._constraints.evaluate(point).min(initial=0.0) < 0:
            return None
        return self._solve(point, None, 0.0)

    def descend(self, design: Design, tolerance: float) -> Design:
        """Iterate until the predicted relative gain is below `tolerance`."""
        radius = 0.25
        for _ in range(_MAX_ITERATIONS):
            predicted = self._solve(design.point, design.multipliers, radius)
            if predicted is not None and design.cost - predicted.cost < tolerance * abs(design.cost):
                break
            actual = predicted and self.evaluate(predicted.point)
            gain = (design.cost - actual.cost) / (design.cost - predicted.cost) if predicted and actual else -1.0
            design = actual if actual and gain > 0 else design
            radius = min(1.5 * radius, 0.5) if gain > 0.6 else radius if gain > 0.15 else radius / 3
        return design

    def _tabulate(self, point: Floats) -> Floats:
        return self._evaluator.build_table(self._coefficients.evaluate(point))

    @np.errstate(all="raise", under="ignore")
    def _solve(self, point: Floats, multipliers: Floats | None, radius: float) -> Design | None:
        """Solve for the constant and, with `multipliers`, for a step in the chosen parameters within `radius`."""
        self._deadline.check()
        moving = [] if multipliers is None else self._chosen
        identity, origin = np.eye(self._size), point.copy()
        origin[self._constant] = 0.0
        try:
            table = self._tabulate(origin)
            columns = [self._tabulate(origin + identity[self._constant])[:, -1] - table[:, -1]]
            for number in moving:
                above, below = (self._tabulate(point + side * _DIFFERENCE_STEP * identity[number]) for side in (1, -1))
                column = (above - below) @ np.append(multipliers, 1.0) / (2 * _DIFFERENCE_STEP)  # type: ignore[arg-type]
                columns.append(np.where(np.abs(column) > 1e-9 * np.abs(column).max(), column, 0.0))
            arrays = self._evaluator.scale_table(np.column_stack([table[:, :-1], *columns, table[:, -1]]))
        except ArithmeticError:
            return None
        count, subspace = table.shape[1] - 1, MultiplierSubspace(arrays)
        self.work += count
        selectors = np.eye(len(arrays.units) + 1)
        steps = selectors[count + 1 : -1] * arrays.units[count + 1 :, None]
        limits = radius * np.maximum(np.abs(point[moving]), 0.1 * np.abs(point[moving]).max(initial=0.0))[:, None]
        inequalities = [selectors[:-1][arrays.signed], selectors[-1] + steps / limits, selectors[-1] - steps / limits]
        if moving:
            values = self._constraints.evaluate(point)
            slopes = [self._constraints.evaluate(point + _DIFFERENCE_STEP * identity[n]) - values for n in moving]
            slack = np.maximum(values - _INTERIOR, 0.0)
            inequalities.append(np.outer(slack, selectors[-1]) + np.array(slopes).T @ steps / _DIFFERENCE_STEP)
        program = ConeProgram(
            self._sign * selectors[count, :-1], subspace.equations, np.vstack(inequalities), subspace.get_blocks()
        )
        solution = solve_scaled(program, _TOLERANCE)
        if solution is None or solution.status not in ("optimal", "inaccurate"):
            return None
        values = solution.primal * arrays.units
        origin[[self._constant, *moving]] += values[count:]
        return Design(origin, self._sign * values[count], values[:count]) if math.isfinite(values[count]) else None
