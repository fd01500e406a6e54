"""The scaling symmetries of a system: which powers of a few base parameters each quantity carries, like units."""

from collections.abc import Hashable, Iterable, Sequence

from flint import fmpq, fmpq_mat

from proofcheck.kernel.algebra.ratio import Coef, Ratio, evaluate, make_parameter, split_fraction
from proofcheck.kernel.algebra.region import Point
from proofcheck.kernel.lowering.forms import ONE, combine_linearly
from proofcheck.prove.search.polynomials import get_denominator_factors
from proofcheck.prove.search.sampling import find_linked_parameters
from proofcheck.prove.search.system import CONSTANT, CertificateSystem

_Linear = dict[Hashable, Coef]  # a linear form in the unknown weights


def get_degrees(value: Coef) -> tuple[_Linear, list[_Linear]]:
    """The weight of `value` in terms of its parameters' weights, and the equations that make it homogeneous."""
    leading, equations = [], []
    for side in split_fraction(value):
        monomials: list[_Linear] = [{n: fmpq(power) for n, power in enumerate(m) if power} for m in side.monoms()]
        leading.append(monomials[0])
        equations += [combine_linearly([(ONE, other), (-ONE, monomials[0])]) for other in monomials[1:]]
    return combine_linearly([(ONE, leading[0]), (-ONE, leading[1])]), equations


class Units:
    """Only parameters that are positive at all of `points` serve as units."""

    def __init__(self, system: CertificateSystem, points: Sequence[Point]) -> None:
        self.parameters = sorted(find_linked_parameters(system.goal.region, system.parameters))
        self._weights: dict[Hashable, dict[int, Coef]] = {}
        # The parameter that the facts divide by, usually L, makes the most natural unit.
        divisors = [pole for value in system.coefficients for pole in get_denominator_factors(value)]
        bases = [number for number in self.parameters if all(point[number] > 0 for point in points)]
        if not bases:
            return
        degrees = {value: get_degrees(value) for value in system.coefficients}
        limits = [constraint.value for constraint in system.goal.region.constraints]
        equations = [entry for _, selected in (*degrees.values(), *map(get_degrees, limits)) for entry in selected]
        for key, row in system.rows.items():
            names: list[Hashable] = [("atom", atom) for atom in key] if len(key) == 2 else [("value", key)]
            for number, value in row.items():
                selected = [*names, ("column", number)] if number != CONSTANT else names
                equations.append(
                    combine_linearly([(ONE, degrees[value][0]), *((ONE, {name: ONE}) for name in selected)])
                )
        self._weights = _solve_weights(
            equations, sorted(bases, key=lambda number: make_parameter(number) not in divisors)
        )

    @property
    def dimensionless(self) -> list[Ratio]:
        """The parameters that remain once the units are chosen."""
        return self.remove_units(map(make_parameter, self.parameters))

    def get_multiplier_unit(self, column: int) -> Coef:
        return _build_monomial(self._weights.get(("column", column), {}))

    def get_quotient_unit(self, atom: int, other: int) -> Coef:
        """The unit of one atom over that of another."""
        above, below = (self._weights.get(("atom", entry), {}) for entry in (atom, other))
        return _build_monomial(combine_linearly([(ONE, above), (-ONE, below)]))

    def remove_units(self, values: Iterable[Ratio]) -> list[Ratio]:
        """The values divided by their units, without those that this makes constant."""
        result = []
        for value in values:
            weight = combine_linearly((power, self._weights.get(n, {})) for n, power in get_degrees(value)[0].items())
            result.append(value / _build_monomial(weight))
        return [value for value in dict.fromkeys(result) if isinstance(value, Ratio)]


def _solve_weights(equations: Sequence[_Linear], bases: Sequence[int]) -> dict[Hashable, dict[int, Coef]]:
    """Each unknown weight in terms of those of the bases that stay free. Other free weights are taken as zero."""
    distinct = [dict(items) for items in dict.fromkeys(tuple(equation.items()) for equation in equations)]
    names = list(dict.fromkeys(name for equation in distinct for name in equation if name not in bases))
    names = [*sorted(names, key=lambda name: isinstance(name, int)), *reversed(bases)]
    matrix = fmpq_mat(len(distinct), len(names))
    index = {name: number for number, name in enumerate(names)}
    for line, equation in enumerate(distinct):
        for name, value in equation.items():
            matrix[line, index[name]] = evaluate(value, ())
    echelon, rank = matrix.rref()
    weights: dict[Hashable, dict[int, Coef]] = {base: {base: ONE} for base in bases}
    pivot = 0
    for line in range(rank):
        while echelon[line, pivot] == 0:
            pivot += 1
        entries = {base: -echelon[line, index[base]] for base in bases if index[base] != pivot}
        weights[names[pivot]] = {base: value for base, value in entries.items() if value != 0}
    return weights


def _build_monomial(weight: dict[int, Coef]) -> Coef:
    product: Coef = ONE
    for base, power in weight.items():
        if isinstance(power, fmpq) and power.q == 1:
            product = product * make_parameter(base) ** int(power.p)
    return product
