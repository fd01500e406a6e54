"""Turns a feasible `WeightProgram` into few rational coefficients. Only their ratios matter."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from flint import fmpq

from proofcheck.kernel.lowering.forms import ONE
from proofcheck.prove.lyapunov.program import WeightProgram, WeightSolution
from proofcheck.prove.lyapunov.template import Feature
from proofcheck.prove.search.arrays import Floats
from proofcheck.prove.search.polynomials import simplest_between
from proofcheck.sdp.exact import to_exact_rational

type Coefficients = dict[int, fmpq]  # by the number of the monomial
_NEGLIGIBLE = 1e-3  # relative to the largest coefficient
_SMALL = 0.04
_MINOR = 0.3
_PINNED_NOISE = 2e-5
_MAX_GROWTH = 4
_MAX_SOLVES = 70
_SHORT_BITS = 7
_STRIKING_BITS = 4
_SOLVER_NOISE = 2e-8


class SparseRounding:
    """Finds few and short rational coefficients, which a tight claim needs and a reader prefers.

    The samples stop short of each limit, so they admit n²/2000 where the true weight has no n², and 0.49 n² where it
    has n²/2. The coefficients that decide the limits are therefore rounded first, to the shortest feasible fractions,
    while the others can still make up for that. The solution of least 1-norm suggests which are zero.
    """

    def __init__(self, program: WeightProgram, features: Sequence[Feature], prefers_zeros: bool) -> None:
        """With `prefers_zeros`, few coefficients matter more than short ones."""
        self._program, self._features, self._prefers_zeros = program, features, prefers_zeros
        self._monomials = program.monomials
        self._support = list(range(len(self._monomials)))
        self._fixed: Coefficients = {}
        self._needed: set[int] = set()  # small coefficients that cannot be zero
        self._seen: list[Coefficients] = []
        self._center = np.zeros(len(self._monomials))
        self._solve_count = 0

    def generate_coefficients(self) -> Iterator[Coefficients]:
        has_features = False
        while self._free:
            sparse = self._solve(self._fixed, self._support, is_sparse=True).coefficients
            sizes = np.abs(sparse / self._program.scales)
            if not sizes.any():
                return
            if not self._fixed:
                # Far larger coefficients could stand in for the terms that only a limit needs.
                self._program.max_coefficient = min(self._program.max_coefficient, _MAX_GROWTH * sizes.max())
            sizes /= sizes.max()
            fixed = self._fixed or self._normalize(sparse, sizes)
            yield from self._round_all(fixed, sparse, sizes)
            if not has_features:
                has_features = True
                if not self._select_features(fixed, sizes):
                    return
                self._remove_dominant(sizes)
            elif not (self._remove_dominant(sizes) or self._remove_minor(sizes) or self._round_level(sparse, sizes)):
                return
        yield self._fixed

    def _round_all(self, fixed: Coefficients, sparse: Floats, sizes: Floats) -> Iterator[Coefficients]:
        """Yield short fractions that the sparse solution is close to, if they are feasible or nearly so."""
        for limit in (_NEGLIGIBLE, _SMALL / 4):
            support = [number for number in self._free if sizes[number] > limit and number not in fixed]
            rounded = {number: _round_relative(_get_ratio(sparse, fixed, number), 6e-3) for number in support}
            if (
                all(_count_bits(value) <= _SHORT_BITS for value in rounded.values())
                and fixed | rounded not in self._seen
            ):
                self._seen.append(fixed | rounded)
                # With nothing left to vary, a tight claim leaves the solver few digits.
                solution = self._solve(fixed | rounded, [])
                is_striking = all(_count_bits(value) <= _STRIKING_BITS for value in rounded.values())
                is_close = is_striking and solution.margin > -_PINNED_NOISE * solution.scaled[-1]
                if solution.scaled[-1] > 0 and (is_close or solution.margin > -_SOLVER_NOISE * solution.scaled[-1]):
                    yield fixed | rounded

    def _remove_minor(self, sizes: Floats) -> bool:
        """Set to zero the coefficients that are well below the largest. Return whether any are."""
        minor = [n for n in self._free if self._prefers_zeros and sizes[n] < _MINOR and n not in self._needed]
        count = len(self._support)
        if len(minor) > 1 and self._remove(minor):
            return True
        for number in sorted(minor, key=lambda number: (-self._monomials[number].degree, sizes[number])):
            if not self._remove([number]):
                self._needed.add(number)
        return len(self._support) < count

    def _remove_dominant(self, sizes: Floats) -> bool:
        """Set to zero the small coefficients that would dominate their weight in a limit. Return whether any are."""
        leading: dict[int, tuple[int, int]] = {}
        for number in self._support:
            if sizes[number] >= _SMALL or number in self._fixed or number in self._needed:
                feature, level = self._monomials[number].feature, self._get_level(number)
                leading[feature] = min(level, leading.get(feature, level))
        small = [n for n in self._free if self._get_level(n) < leading.get(self._monomials[n].feature, (1, 0))]
        if len(small) > 1 and self._remove(small):
            return True
        count = len(self._support)
        for number in sorted(small, key=self._get_level):
            feature = self._monomials[number].feature
            if all(self._monomials[other].feature != feature for other in self._needed) and not self._remove([number]):
                self._needed.add(number)
        return len(self._support) < count

    def _remove(self, numbers: Sequence[int]) -> bool:
        return self._try(self._fixed, [number for number in self._support if number not in numbers])

    @property
    def _free(self) -> list[int]:
        return [number for number in self._support if number not in self._fixed]

    def _get_level(self, number: int) -> tuple[int, int]:
        """High powers of the step and low powers of the parameters dominate in a limit."""
        return -self._monomials[number].step_degree, self._monomials[number].degree

    def _solve(self, fixed: Coefficients, support: Sequence[int], is_sparse: bool = False) -> WeightSolution:
        self._solve_count += 1
        costs = [1 + self._monomials[number].degree / 5 for number in support if number not in fixed]
        subspace = build_subspace(len(self._monomials), fixed, support)
        return self._program.solve(subspace, np.array(costs + [1.0] * bool(fixed)) if is_sparse else None)

    def _try(self, fixed: Coefficients, support: Sequence[int]) -> bool:
        """Keep these ratios between coefficients, with those outside `support` at zero, if that is feasible."""
        if self._solve_count >= _MAX_SOLVES:
            return False
        solution = self._solve(fixed, support)
        if not solution.is_feasible or solution.scaled[-1] <= 0:
            return False
        self._fixed, self._support, self._center = fixed, list(support), solution.coefficients
        return True

    def _normalize(self, coefficients: Floats, sizes: Floats) -> Coefficients:
        """Fix the scale by one coefficient, and that of each unknown, which could otherwise grow to fit the samples."""

        def rank(number: int) -> tuple[bool, bool, bool, int]:
            role = self._features[self._monomials[number].feature].role
            return sizes[number] < _SMALL, role != "claim", role != "initial", number

        reference = min(self._support, key=rank)
        fixed = {reference: ONE if coefficients[reference] > 0 else -ONE}
        for number in self._support:
            if (
                self._features[self._monomials[number].feature].unknown
                and sizes[number] >= _SMALL
                and number != reference
            ):
                ratio = _get_ratio(coefficients, fixed, number)
                fixed[number] = simplest_between(*sorted(to_exact_rational(ratio * factor) for factor in (0.999, 2)))
        return fixed

    def _select_features(self, fixed: Coefficients, sizes: Floats) -> bool:
        """Drop whole features while that is feasible. `sizes` are the magnitudes in a sparse solution."""
        features = np.array([monomial.feature for monomial in self._monomials])
        totals = {feature: sizes[features == feature].max() for feature in set(features.tolist())}
        used = [number for number in self._support if totals[self._monomials[number].feature] > _NEGLIGIBLE]
        if not (self._try(fixed, used) or self._try(fixed, self._support)):
            return False
        for feature in sorted(totals, key=lambda feature: (totals[feature], feature)):
            others = [number for number in self._support if features[number] != feature]
            if totals[feature] < 1 and len(others) < len(self._support) and set(fixed) <= set(others):
                self._try(fixed, others)
        return True

    def _round_level(self, sparse: Floats, sizes: Floats) -> bool:
        """Fix the most dominant of the free coefficients, guided by a sparse solution and its magnitudes."""
        level = min(map(self._get_level, self._free))
        numbers = [number for number in self._free if self._get_level(number) == level]
        small = [number for number in numbers if sizes[number] < _SMALL]
        large = sorted(set(numbers) - set(small), key=lambda number: -sizes[number])
        if not all(self._round_one(number, sparse) for number in large):
            return False
        if len(small) > 1 and self._remove(small):
            return True
        return all(self._remove([number]) or self._round_one(number, self._center) for number in small)

    def _round_one(self, number: int, guide: Floats) -> bool:
        """Fix one coefficient at the shortest feasible fraction near its value in `guide`, or at the center."""
        suggested, central = (_get_ratio(source, self._fixed, number) for source in (guide, self._center))
        near = [_round_relative(suggested, error) for error in (0.3, 0.08, 0.01)]
        values = [*(_round_relative(central, error) for error in (0.3, 0.08, 0.02, 2e-3, 1e-4)), *near]
        # A short fraction that both solutions are close to is the likeliest value of a tight claim.
        values.sort(key=lambda value: _count_bits(value) - 4 * (value == near[-1] == _round_relative(central, 0.01)))
        return any(self._try(self._fixed | {number: value}, self._support) for value in dict.fromkeys(values))


def _get_ratio(coefficients: Floats, fixed: Coefficients, number: int) -> float:
    """Return coefficient `number` in the scale in which the coefficients of `fixed` have their exact values."""
    reference = next(iter(fixed))
    return float(coefficients[number] / (coefficients[reference] or math.inf) * float(fixed[reference]))


def build_subspace(size: int, fixed: Mapping[int, fmpq], support: Sequence[int]) -> Floats:
    """Return a matrix with one column for each coefficient of `support` that is not `fixed`, and one for the others."""
    subspace = np.eye(size)[:, [number for number in support if number not in fixed]]
    if not fixed:
        return subspace
    column = np.zeros(size)
    column[list(fixed)] = [float(value) for value in fixed.values()]
    return np.column_stack([subspace, column])


def round_within_margin(solution: WeightSolution, support: Sequence[int], reference: int) -> Coefficients:
    """Return decimals, relative to coefficient number `reference`, that use up only a part of a positive margin."""
    coefficients, error = {}, solution.margin / (4 * len(support))
    for number, scaled in zip(support, solution.scaled, strict=True):
        value = solution.coefficients[number] / solution.coefficients[reference]
        if abs(scaled) > error:
            unit = fmpq(10) ** math.floor(math.log10(error * abs(value / scaled)))
            coefficients[number] = (to_exact_rational(value) / unit + ONE / 2).floor() * unit
    return coefficients


def _round_relative(value: float, error: float) -> fmpq:
    """Return the shortest fraction within the relative `error` of `value`. Of several integers, return the nearest."""
    if abs(round(value) - value) <= error * abs(value):
        return fmpq(round(value))
    return simplest_between(*sorted(to_exact_rational(value * (1 + side * error)) for side in (-1, 1)))


def _count_bits(value: fmpq) -> int:
    return (abs(int(value.p)) * int(value.q)).bit_length()
