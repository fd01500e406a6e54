"""Writes each weight as a combination of monomials, of which dimensional analysis leaves only the consistent ones."""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from proofcheck.kernel.algebra.ratio import Coef, Ratio, evaluate, find_parameters, make_parameter
from proofcheck.kernel.lowering.forms import ONE
from proofcheck.prove.lyapunov.obligations import LoweredTemplate, Obligation
from proofcheck.prove.search.arrays import Floats, find_independent_rows
from proofcheck.prove.search.closed_form_fitting import evaluate_at_points
from proofcheck.prove.search.polynomials import get_denominator_factors
from proofcheck.prove.search.sampling import Sampler
from proofcheck.prove.search.units import get_degrees

_TEST_POINT_COUNT = 30
_MAX_UNIT_CHOICES = 4
_TOLERANCE = 1e-6
type _Equation = dict[Hashable, float]  # linear in the dimensions, by name


@dataclass(frozen=True)
class WeightMonomial:
    """One unknown coefficient: that of a product of powers of the variables, in the weight of one feature."""

    feature: int
    exponents: tuple[int, ...]
    degree: int = 0  # not counting the units
    step_degree: int = 0  # the part of `degree` in variables that change with the step

    def to_coef(self) -> Coef:
        """Return the product, with variable number n as parameter number n."""
        return math.prod((make_parameter(n) ** power for n, power in enumerate(self.exponents) if power), start=ONE)


def list_constant_weights(lowered: LoweredTemplate) -> list[WeightMonomial]:
    """Return one coefficient for each feature, which is enough at a single value of the parameters."""
    return [WeightMonomial(number, (0,) * len(lowered.builder.variables)) for number in range(len(lowered.features))]


class MonomialBasis:
    """Splits the variables into units, such as L, and others, in which the weights are polynomials.

    Attributes:
        parameter_variables: The numbers of the variables that are the same at every step, and are no units.
        step_variables: The numbers of the variables that change with the step.
    """

    def __init__(self, lowered: LoweredTemplate, obligations: Sequence[Obligation], seed: int) -> None:
        self._features, nodes = lowered.features, lowered.builder.variables
        step = obligations[0]
        values, region = step.weighted[0].variables, step.system.goal.region
        self._variable_count = len(nodes)
        symbolic = [number for number, value in enumerate(values) if isinstance(value, Ratio)]
        self.step_variables = [number for number in symbolic if lowered.builder.rate.n in nodes[number].free]
        constants = [number for number in symbolic if number not in self.step_variables]
        self._dimensions = _find_dimensions(obligations, len(nodes), len(self._features))
        divisors = {pole for value in step.system.coefficients for pole in get_denominator_factors(value)}
        positive = [number for number in constants if region.implies(values[number], ">")]
        positive.sort(key=lambda number: (nodes[number].op != "param", values[number] not in divisors))
        # With a step size γ ≤ 1/L as the unit, in place of L, the weights often need no other parameter.
        orders = [positive, *([number, *positive] for number in positive[1:] if nodes[number].op == "param")]
        choices = [
            [order[row] for row in find_independent_rows(self._dimensions[order].round(9), _TOLERANCE)]
            for order in orders
        ]
        self._units, self._unit_choices = choices[0], choices[:_MAX_UNIT_CHOICES]
        self.parameter_variables = [number for number in constants if number not in self._units]
        self.unit_parameters = [
            frozenset().union(*(find_parameters(obligation.weighted[0].variables[number]) for number in self._units))
            for obligation in obligations
        ]
        sampler, moving = Sampler(region, seed), range(len(step.problem.symbols.parameters))
        count = _TEST_POINT_COUNT if self.parameter_variables or len(self.step_variables) > 1 else 6
        points = [point for _ in range(count) if (point := sampler.sample_interior(moving))]
        self._values = np.array([evaluate_at_points(value, points) for value in values]).reshape(
            len(values), len(points)
        )

    def has_only_units(self, obligation_number: int, obligation: Obligation) -> bool:
        """Whether one sample of this obligation stands for all."""
        used = obligation.system.parameters.union(*map(find_parameters, obligation.weighted[0].variables))
        return used.union(find_parameters(obligation.contraction)) <= self.unit_parameters[obligation_number]

    def generate_bases(self, step_degree: int, parameter_degree: int) -> Iterator[list[WeightMonomial]]:
        """Yield lists of linearly independent monomials, up to these degrees in the two kinds of variable."""
        for units in self._unit_choices[: 1 if parameter_degree else None]:
            yield self._list_monomials(units, step_degree, parameter_degree)

    def _list_monomials(self, units: list[int], step_degree: int, parameter_degree: int) -> list[WeightMonomial]:
        static = [number for number, feature in enumerate(self._features) if feature.has_constant_weight]
        reference = self._dimensions[self._variable_count + (static[0] if static else 0)]
        monomials = []
        options: dict[tuple[bytes, bool], list[tuple[int, ...]]] = {}
        for number, feature in enumerate(self._features):
            dimension = reference - self._dimensions[self._variable_count + number]
            key = ((dimension.round(6) + 0.0).tobytes(), feature.has_constant_weight)
            if key not in options:
                options[key] = self._list_exponents(units, dimension, 0 if key[1] else step_degree, parameter_degree)
            for exponents in options[key]:
                degree = sum(power for n, power in enumerate(exponents) if n not in units)
                monomials.append(
                    WeightMonomial(number, exponents, degree, sum(exponents[n] for n in self.step_variables))
                )
        return monomials

    def _list_exponents(
        self, units: list[int], dimension: Floats, step_degree: int, parameter_degree: int
    ) -> list[tuple[int, ...]]:
        candidates = []
        for first in _generate_products(self.parameter_variables, parameter_degree):
            for second in _generate_products(self.step_variables, step_degree):
                exponents = np.bincount(np.array([*first, *second], dtype=int), minlength=self._variable_count)
                missing = dimension - exponents @ self._dimensions[: self._variable_count]
                if units:
                    exponents[units] = np.linalg.lstsq(self._dimensions[units].T, missing)[0].round()
                if np.allclose(exponents @ self._dimensions[: self._variable_count], dimension, atol=_TOLERANCE):
                    candidates.append(tuple(exponents.tolist()))
        if len(candidates) < 2:
            return candidates
        values = np.prod(self._values[None] ** np.array(candidates)[:, :, None], axis=1)
        return [candidates[row] for row in find_independent_rows(values / np.abs(values).max(axis=0))]


def _generate_products(variables: Sequence[int], max_degree: int) -> Iterator[tuple[int, ...]]:
    for degree in range(max_degree + 1):
        yield from combinations_with_replacement(variables, degree)


def _find_dimensions(obligations: Sequence[Obligation], variable_count: int, feature_count: int) -> Floats:
    """Return a row for each variable and then each feature: its exponent under each scaling symmetry."""
    names: dict[Hashable, int] = {("variable", number): number for number in range(variable_count)}
    names |= {("feature", number): variable_count + number for number in range(feature_count)}
    equations = {
        tuple(
            (names.setdefault(name if isinstance(name, tuple) and name in names else (owner, name), len(names)), value)
            for name, value in equation.items()
        )
        for owner, obligation in enumerate(obligations)
        for equation in _generate_equations(obligation)
    }
    matrix = np.zeros((len(equations), len(names)))
    for row, equation in zip(matrix, sorted(equations), strict=True):
        for column, value in equation:
            row[column] += value
    eigenvalues, vectors = np.linalg.eigh(matrix.T @ matrix)
    dimensions: Floats = vectors[: variable_count + feature_count, eigenvalues < 1e-8]
    return dimensions


def _generate_equations(obligation: Obligation) -> Iterator[_Equation]:
    """Yield the equations that make every column and constraint homogeneous. An integer names a parameter."""
    system = obligation.system
    degrees: dict[Coef, _Equation] = {}
    variables = {(number, value) for column in obligation.weighted for number, value in enumerate(column.variables)}
    values = [*(value for _, value in variables), *(constraint.value for constraint in system.goal.region.constraints)]
    for value in (*system.coefficients, *values, obligation.contraction):
        if isinstance(value, Ratio):
            degree, conditions = get_degrees(value)
            degrees[value] = {name: float(evaluate(power, ())) for name, power in degree.items()}
            yield from (
                {name: float(evaluate(power, ())) for name, power in condition.items()} for condition in conditions
            )
    yield degrees.get(obligation.contraction, {})
    for number, label in enumerate(obligation.problem.symbols.parameters):
        if label.op == "index" or (label.op == "pow" and label.args[1].free):
            yield {number: 1.0}
    yield from (degrees[value] | {("variable", number): -1.0} for number, value in variables if value in degrees)
    first_weighted = len(system.columns) - len(obligation.weighted)
    for key, row in system.rows.items():
        for number, value in row.items():
            weighted = obligation.weighted[number - first_weighted] if number >= first_weighted else None
            name = ("column", number) if weighted is None else ("feature", weighted.feature)
            equation: _Equation = {name: -1.0, **(degrees[value] if isinstance(value, Ratio) else {})}
            for symbol in key:
                part = ("atom" if len(key) == 2 else "value", symbol)
                equation[part] = equation.get(part, 0.0) + 1.0
            yield equation
