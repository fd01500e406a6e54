"""Rational points of a region: inside it, on its closed boundaries, near its open ones, and far out.

Everything is done along lines on which one parameter moves. The roots of the constraints cut such a line into
pieces, so a thin region is no harder to hit than a wide one.
"""

import math
import random
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import cast

from flint import acb, fmpq, fmpq_mpoly, fmpq_poly

from proofcheck.kernel.algebra.ratio import MAX_PARAMETERS, Coef, find_parameters, list_terms, split_fraction
from proofcheck.kernel.algebra.ratio import to_rational as to_fmpq
from proofcheck.kernel.algebra.region import Constraint, Point, Region
from proofcheck.prove.search.polynomials import simplest_between
from proofcheck.sdp.exact import to_exact_rational

_FRESH_STARTS = 12
_NEAR = fmpq(1, 24)  # the share of the way from an open boundary back to an inner point
_NUDGE = fmpq(1, 300)
_FAR = 20


@dataclass(frozen=True)
class RegionSample:
    """A point of a region. One that lies on a closed boundary comes with a point just `inside`."""

    point: Point
    inside: Point | None = None


@dataclass(frozen=True)
class _Interval:
    """An open interval, whose bounds may be infinite (None), or a single number."""

    low: fmpq | None
    high: fmpq | None

    @property
    def is_point(self) -> bool:
        return self.low is not None and self.low == self.high

    def contains(self, value: fmpq) -> bool:
        if self.is_point:
            return value == self.low
        return (self.low is None or self.low < value) and (self.high is None or value < self.high)

    def pick_value(self, share: float) -> fmpq:
        """A fairly short number about `share` of the way along."""
        low, high = self.low, self.high
        if low is not None and high is not None:
            return simplest_between(*(low + (high - low) * to_exact_rational(share + slack) for slack in (0, 2e-3)))
        bound = low if low is not None else high if high is not None else fmpq()
        step = to_exact_rational(math.exp(3.4 * share - 1.7)) * max(abs(bound), fmpq(1))
        step = simplest_between(step, step * fmpq(501, 500))
        return bound + step if high is None else bound - step

    def pick_near_bound(self, is_upper: bool, distance: fmpq) -> fmpq:
        """Return a number at the relative `distance` from one end, or at its reciprocal if that end is infinite."""
        near, far = (self.high, self.low) if is_upper else (self.low, self.high)
        direction = 1 if is_upper else -1
        if near is None:
            return (far or fmpq()) + direction * max(abs(far or fmpq()), fmpq(1)) / distance
        lengths = [length for length in (abs(near), far is not None and abs(far - near)) if length]
        return near - direction * distance * min(lengths, default=fmpq(1))


class _Polynomial:
    def __init__(self, polynomial: fmpq_mpoly) -> None:
        self._terms = [(to_fmpq(coefficient), monomial) for coefficient, monomial in list_terms(polynomial)]

    def restrict_to_line(self, parameter: int, point: Sequence[fmpq]) -> fmpq_poly:
        coefficients = [fmpq()]
        for value, monomial in self._terms:
            degree = 0
            for number, power in monomial:
                if number == parameter:
                    degree = power
                else:
                    value *= point[number] ** power
            coefficients += [fmpq()] * (degree + 1 - len(coefficients))
            coefficients[degree] += value
        return fmpq_poly(coefficients)


class _CompiledConstraint:
    def __init__(self, constraint: Constraint) -> None:
        self.sign = constraint.sign
        self.parameters = find_parameters(constraint.value)
        self.top, self.bottom = map(_Polynomial, split_fraction(constraint.value))


def _find_roots(polynomial: fmpq_poly) -> list[fmpq]:
    """The real roots; irrational ones to the precision of a float."""
    if polynomial.degree() < 2:
        return [-polynomial[0] / polynomial[1]] if polynomial.degree() == 1 else []
    result = []
    for factor, _ in polynomial.factor()[1]:
        if factor.degree() == 1:
            result += _find_roots(factor)
        else:
            # flint's type stubs leave out the multiplicities that come with the roots.
            roots = cast("list[tuple[acb, int]]", factor.complex_roots())
            middles = [root.real.mid().man_exp() for root, _ in roots if root.imag.is_zero()]
            result += [mantissa * fmpq(2) ** int(exponent) for mantissa, exponent in middles]
    return result


def find_real_roots(value: Coef, number: int, point: Point) -> list[fmpq]:
    """Return the zeros of `value` as a function of one parameter, with the others at `point`."""
    return _find_roots(_Polynomial(split_fraction(value)[0]).restrict_to_line(number, point))


class Sampler:
    """Samples points of one region. An equality with no rational solution holds only to float precision."""

    def __init__(self, region: Region, seed: int = 0) -> None:
        self._region = region
        self._limits = [_CompiledConstraint(constraint) for constraint in region.constraints]
        self._random = random.Random(seed)
        self._order = sorted(frozenset().union(*[limit.parameters for limit in self._limits]))
        self._free = [number for number in range(MAX_PARAMETERS) if number not in self._order]
        self._last: Point | None = None
        self._can_start_afresh = True

    def sample_interior(self, moving: Collection[int] = ()) -> Point | None:
        """Return a new point, in the interior if there is one, or None if the region seems to be empty.

        Parameters that neither the region nor `moving` mentions are 1.
        """
        if not all(limit.parameters for limit in self._limits):
            return None
        result = self._sample_sequentially() or self._sample_by_walk()
        if result is None:
            return None
        for number in self._free:
            if number in moving:
                result[number] = _Interval(None, None).pick_value(self._draw_fraction()) * self._random.choice(
                    (1, 1, -1)
                )
        self._last = tuple(result)
        return self._last

    def sample_boundaries(self, starts: Sequence[Point], moving: Collection[int]) -> Iterator[RegionSample]:
        """Yield samples at both bounds of each parameter in `moving`, and then in some corners."""
        moves = [(number, upward) for number in sorted(moving) for upward in (True, False)]
        for index, (number, upward) in enumerate(moves):
            if result := self._move_to_bound(RegionSample(starts[index % len(starts)]), number, upward):
                yield result
        for index in range(2 * len(moving) if len(moving) > 1 else 0):
            start = corner = RegionSample(starts[-1 - index % len(starts)])
            for number in self._random.sample(sorted(moving), len(moving) if index % 2 else 2):
                bounds = [bound for upward in (True, False) if (bound := self._move_to_bound(corner, number, upward))]
                # Claims are most often tight on closed boundaries.
                weights = [3 if bound.inside and bound.inside[number] != bound.point[number] else 1 for bound in bounds]
                corner = self._random.choices(bounds, weights)[0] if bounds else corner
            if corner is not start:
                yield corner

    def sample_near_bounds(self, first: Sequence[int], bounds: Mapping[int, tuple[bool, fmpq]]) -> Point | None:
        """Return a point at which each parameter in `bounds` is near that bound of its range, or None.

        The parameters are chosen in turn, those in `first` before the others, so that one which an equality
        determines follows the rest. The values of `bounds` are the arguments of `_Piece.near_end`.
        """
        point, chosen = [fmpq(1)] * MAX_PARAMETERS, set()
        for number in dict.fromkeys([*first, *self._order, *bounds]):
            chosen.add(number)
            pieces = _list_intervals(point, number, [limit for limit in self._limits if limit.parameters <= chosen])
            if not pieces:
                return None
            intervals = [piece for piece in pieces if not piece.is_point]
            if number in bounds and intervals:
                point[number] = intervals[-bounds[number][0]].pick_near_bound(*bounds[number])
            else:
                point[number] = (intervals or pieces)[-1].pick_value(self._draw_fraction())
        return tuple(point)

    def complete_point(self, start: Point, values: Mapping[int, fmpq]) -> Point | None:
        """Return `start` with `values`, and with what equalities then determine. None if that leaves the region."""
        point, chosen = [values.get(number, value) for number, value in enumerate(start)], set(values)
        for number in sorted({*self._order, *values}):
            chosen.add(number)
            pieces = _list_intervals(point, number, [limit for limit in self._limits if limit.parameters <= chosen])
            if not any(piece.contains(point[number]) for piece in pieces):
                if number in values or not pieces:
                    return None
                point[number] = pieces[-1].pick_value(0.5)
        return tuple(point)

    def find_neighbor(self, starts: Sequence[Point]) -> Point | None:
        """Return a point that differs from one of `starts` in one parameter. `starts` satisfy all but the last
        constraint."""
        for start in starts:
            for number in sorted(self._limits[-1].parameters):
                point = list(start)
                if self._resample_parameter(point, number, self._limits) and self._region.contains(tuple(point)):
                    return tuple(point)
        return None

    def _draw_fraction(self) -> float:
        return self._random.uniform(0.1, 0.9)

    def _sample_sequentially(self) -> list[fmpq] | None:
        """Choose the parameters one after another, each within what those before it allow."""
        for _ in range(_FRESH_STARTS if self._can_start_afresh else 0):
            point, chosen = [fmpq(1)] * MAX_PARAMETERS, set()
            for number in self._order:
                chosen.add(number)
                if not self._resample_parameter(
                    point, number, [limit for limit in self._limits if limit.parameters <= chosen]
                ):
                    self._order.remove(number)
                    self._order.insert(self._random.randrange(max(1, len(chosen) - 1)), number)
                    break
            else:
                return point
        self._can_start_afresh = False
        return None

    def _sample_by_walk(self) -> list[fmpq] | None:
        start = self._last or self._region.find_point()
        if start is None:
            return None
        point = list(start)
        for number in self._order * 3:
            self._resample_parameter(point, number, self._limits)
        return point

    def _resample_parameter(self, point: list[fmpq], number: int, limits: Sequence[_CompiledConstraint]) -> bool:
        pieces = _list_intervals(point, number, limits)
        if pieces:
            point[number] = self._random.choice([p for p in pieces if not p.is_point] or pieces).pick_value(
                self._draw_fraction()
            )
        return bool(pieces)

    def _move_to_bound(self, start: RegionSample, number: int, upward: bool) -> RegionSample | None:
        value, pieces = start.point[number], _list_intervals(start.point, number, self._limits)
        if not pieces or all(piece.is_point for piece in pieces):
            return None
        bound = pieces[-1].high if upward else pieces[0].low

        def moved(point: Point, to: fmpq) -> Point:
            return (*point[:number], to, *point[number + 1 :])

        if bound is None:
            new = value + _FAR * max(abs(value), fmpq(1)) * (1 if upward else -1)
        elif bound == value:
            return None
        else:
            inside = moved(start.inside or start.point, bound + (value - bound) * _NUDGE)
            if self._region.contains(moved(start.point, bound)) and self._region.contains(inside):
                return RegionSample(moved(start.point, bound), inside)
            new = bound + (value - bound) * _NEAR
        result = RegionSample(moved(start.point, new), start.inside and moved(start.inside, new))
        return result if all(self._region.contains(entry) for entry in (result.point, result.inside) if entry) else None


def _list_intervals(point: Sequence[fmpq], number: int, limits: Sequence[_CompiledConstraint]) -> list[_Interval]:
    """The values that one parameter can take while the others stay, in increasing order."""
    lines = [
        (limit.sign, limit.top.restrict_to_line(number, point), limit.bottom.restrict_to_line(number, point))
        for limit in limits
        if number in limit.parameters
    ]
    roots = [_find_roots(numerator) for _, numerator, _ in lines]
    cuts = sorted(
        {
            *(root for selected in roots for root in selected),
            *(r for _, _, denominator in lines for r in _find_roots(denominator)),
        }
    )

    def allows(value: fmpq) -> bool:
        return all(
            denominator(value) != 0
            and Constraint(fmpq() if value in selected else numerator(value) / denominator(value), sign).holds_at(())
            for (sign, numerator, denominator), selected in zip(lines, roots, strict=True)
        )

    pieces = []
    for low, high in pairwise([None, *cuts, None]):
        middle = (low + high) / 2 if low is not None and high is not None else _Interval(low, high).pick_value(0.5)
        pieces += [_Interval(low, high)] if allows(middle) else []
        pieces += [_Interval(high, high)] if high is not None and allows(high) else []
    return pieces


def find_linked_parameters(region: Region, parameters: Collection[int]) -> frozenset[int]:
    """These parameters, and all that a chain of constraints ties to them."""
    groups = [find_parameters(constraint.value) for constraint in region.constraints]
    result, count = frozenset(parameters), -1
    while count < len(result):
        count = len(result)
        result = result.union(*[group for group in groups if group & result])
    return result


def generate_samples(
    region: Region, parameters: Collection[int], seed: int = 0, inner: int = 5
) -> Iterator[RegionSample]:
    """Inner points and then edge points, made on demand, which differ in `parameters`. None if the region is empty."""
    sampler, starts = Sampler(region, seed), []
    seen: set[Point] = set()

    def is_new(point: Point) -> bool:
        count = len(seen)
        seen.add(tuple(point[number] for number in parameters))
        return len(seen) > count

    for _ in range(inner if parameters else 1):
        if (point := sampler.sample_interior(parameters)) is None:
            return
        starts.append(point)
        if is_new(point):
            yield RegionSample(point)
    yield from (sample for sample in sampler.sample_boundaries(starts, parameters) if is_new(sample.point))
