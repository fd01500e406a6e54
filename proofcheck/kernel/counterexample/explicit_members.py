"""Explicit members, ready to be evaluated. They are closed under sums, so a mean or f + g is one more of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, product
from math import prod
from typing import Any

from flint import fmpq

from proofcheck.errors import Rejected
from proofcheck.kernel.algebra.ratio import to_rational
from proofcheck.kernel.counterexample import numbers
from proofcheck.kernel.counterexample.instance import Curve, Explicit

MAX_CELLS = 5000

type Interval = tuple[Any, Any]  # closed; None for an infinite bound
type Rows = Sequence[Sequence[Any]]


def is_within(t: Any, interval: Interval) -> bool:
    return (interval[0] is None or bool(interval[0] <= t)) and (interval[1] is None or bool(t <= interval[1]))


def split_at_knots(knots: Sequence[Any], lower: Any = None, upper: Any = None) -> list[Interval]:
    """Return the intervals into which `knots` divide [lower, upper]."""
    return list(pairwise([lower, *(knot for knot in knots if is_within(knot, (lower, upper))), upper]))


def get_interior_point(interval: Interval) -> Any:
    lower, upper = interval
    if lower is None:
        return fmpq() if upper is None else upper - 1
    return lower + 1 if upper is None else (lower + upper) / 2


def enumerate_cells(options: Sequence[Sequence[Any]]) -> Iterator[tuple[Any, ...]]:
    if prod(map(len, options)) > MAX_CELLS:
        raise Rejected(f"a function has more than {MAX_CELLS} pieces")
    return product(*options)


@dataclass(frozen=True)
class PiecewiseDerivative:
    """A `Curve` in flint's numbers."""

    pieces: Sequence[tuple[Any, Any]]
    knots: Sequence[fmpq] = ()
    lower: fmpq | None = None
    upper: fmpq | None = None

    @cached_property
    def jumps(self) -> list[Any]:
        sides = zip(self.knots, pairwise(self.pieces), strict=True)
        return [(right[0] - left[0]) * knot + (right[1] - left[1]) for knot, (left, right) in sides]

    def find_piece(self, t: Any) -> int:
        """Return the index of a piece that contains `t`; at a knot, the left one."""
        if not is_within(t, (self.lower, self.upper)):
            raise Rejected("a point lies outside a set, or outside the domain of a function")
        if not all(t <= knot or t > knot for knot in self.knots):
            raise Rejected("an irrational point is too close to a kink")
        return sum(bool(t > knot) for knot in self.knots)

    def evaluate_piece(self, t: Any, index: int) -> Any:
        return self.pieces[index][0] * t + self.pieces[index][1]

    def integrate_piece(self, t: Any, index: int) -> Any:
        def primitive(piece: int, bound: Any) -> Any:
            return (self.pieces[piece][0] * bound / 2 + self.pieces[piece][1]) * bound

        def continuous(piece: int, bound: Any) -> Any:
            offsets_at_knots = [
                primitive(n, knot) - primitive(n + 1, knot) for n, knot in enumerate(self.knots[:piece])
            ]
            return sum(offsets_at_knots, primitive(piece, bound))

        return continuous(index, t) - continuous(sum(knot < 0 for knot in self.knots), fmpq())

    def get_subdifferential(self, t: Any) -> Interval:
        """Return the interval from the left derivative at `t` to the right one."""
        index = self.find_piece(t)
        left = self.evaluate_piece(t, index)
        right = self.evaluate_piece(t, index + 1) if index < len(self.knots) and t == self.knots[index] else left
        if right is not left and not left <= right:
            raise Rejected("there is no subgradient at a concave kink")
        if not all(bound is None or t == bound or t < bound or t > bound for bound in (self.lower, self.upper)):
            raise Rejected("an irrational point is too close to the boundary of a domain")
        return (None if t == self.lower else left), (None if t == self.upper else right)


def _convert_curve(curve: Curve) -> PiecewiseDerivative:
    lower, upper = (None if bound is None else to_rational(bound) for bound in (curve.lower, curve.upper))
    if len(curve.pieces) != len(curve.knots) + 1 or any(left >= right for left, right in pairwise(curve.knots)):
        raise Rejected("a curve needs increasing knots, and one piece more than knots")
    pieces = [(to_rational(a), to_rational(b)) for a, b in curve.pieces]
    return _add_derivatives(
        [(fmpq(1), PiecewiseDerivative(pieces, [to_rational(knot) for knot in curve.knots], lower, upper))]
    )


def _add_derivatives(terms: Sequence[tuple[Any, PiecewiseDerivative]]) -> PiecewiseDerivative:
    lower = max((slope.lower for _, slope in terms if slope.lower is not None), default=None)
    upper = min((slope.upper for _, slope in terms if slope.upper is not None), default=None)
    if lower is not None and upper is not None and lower > upper:
        raise Rejected("a set or the domain of a function is empty")
    knots = sorted({knot for _, slope in terms for knot in slope.knots})
    pieces = []
    for t in map(get_interior_point, split_at_knots(knots)):
        weighted_pieces = [(weight, slope.pieces[sum(knot < t for knot in slope.knots)]) for weight, slope in terms]
        pieces.append((sum(w * a for w, (a, _) in weighted_pieces), sum(w * b for w, (_, b) in weighted_pieces)))
    return PiecewiseDerivative(pieces, knots, lower, upper)


@dataclass(frozen=True)
class PiecewiseQuadratic:
    """An `Explicit` in flint's numbers. Points are lists of entries, which may be rationals, balls or polynomials."""

    derivatives: Sequence[PiecewiseDerivative]
    matrix: Rows = ()
    constant: Any = 0

    @classmethod
    def from_explicit(cls, member: Explicit, dimension: int) -> PiecewiseQuadratic:
        if {len(member.curves), len(member.matrix) or dimension, *map(len, member.matrix)} != {dimension}:
            raise Rejected(f"a function is not of dimension {dimension}")
        rows = [[to_rational(entry) for entry in row] for row in member.matrix]
        return cls([_convert_curve(curve) for curve in member.curves], rows, to_rational(member.constant))

    @classmethod
    def from_weighted_sum(cls, terms: Sequence[tuple[Any, PiecewiseQuadratic]]) -> PiecewiseQuadratic:
        if len(terms) == 1 and terms[0][0] == 1:
            return terms[0][1]
        if not all(weight > 0 or shape.is_finite for weight, shape in terms):
            raise Rejected("a set or a function with infinite values has a weight that is not positive")
        span = range(len(terms[0][1].derivatives))
        full = [(weight, shape.matrix) for weight, shape in terms if shape.matrix]
        return cls(
            [_add_derivatives([(weight, shape.derivatives[j]) for weight, shape in terms]) for j in span],
            [[sum(weight * rows[i][j] for weight, rows in full) for j in span] for i in span if full],
            sum(weight * shape.constant for weight, shape in terms),
        )

    @cached_property
    def is_finite(self) -> bool:
        return all(slope.lower is None and slope.upper is None for slope in self.derivatives)

    @cached_property
    def is_differentiable(self) -> bool:
        return self.is_finite and all(jump == 0 for slope in self.derivatives for jump in slope.jumps)

    @cached_property
    def is_affine(self) -> bool:
        """Whether its gradient is affine."""
        return self.is_finite and not any(slope.knots for slope in self.derivatives)

    @cached_property
    def is_linear(self) -> bool:
        return self.is_affine and all(slope.pieces[0][1] == 0 for slope in self.derivatives)

    @cached_property
    def is_symmetric(self) -> bool:
        return all(entry == self.matrix[j][i] for i, row in enumerate(self.matrix) for j, entry in enumerate(row))

    @cached_property
    def is_flat(self) -> bool:
        """Whether it is zero wherever it is finite."""
        pieces = [piece for slope in self.derivatives for piece in slope.pieces]
        return self.constant == 0 and all(entry == 0 for row in (*self.matrix, *pieces) for entry in row)

    @cached_property
    def jacobians(self) -> list[Any]:
        """Matrices whose convex hull holds the derivative of the gradient; with no `matrix`, each of its entries."""
        curvatures = [[a for a, _ in slope.pieces] for slope in self.derivatives]
        if not self.matrix:
            return [numbers.make_matrix([[a]]) for curvature in curvatures for a in curvature]
        return [numbers.make_matrix(self._add_diagonal(diagonal)) for diagonal in enumerate_cells(curvatures)]

    def _add_diagonal(self, diagonal: Sequence[Any]) -> Rows:
        return [[entry + diagonal[i] * int(i == j) for j, entry in enumerate(row)] for i, row in enumerate(self.matrix)]

    def is_monotone(self, modulus: Any = 0, strictly: bool = False) -> bool:
        """Return whether the gradient minus `modulus`·x is monotone."""
        return all(jump >= 0 for slope in self.derivatives for jump in slope.jumps) and all(
            numbers.is_semidefinite(add_identity_multiple(jacobian + jacobian.transpose(), -2 * modulus), strictly)
            for jacobian in self.jacobians
        )

    def get_transpose(self) -> PiecewiseQuadratic:
        if not self.is_linear:
            raise Rejected("only a linear operator has an adjoint")
        return PiecewiseQuadratic(self.derivatives, list(zip(*self.matrix, strict=True)))

    def apply_matrix(self, x: Sequence[Any]) -> list[Any]:
        return [sum(entry * t for entry, t in zip(row, x, strict=True)) for row in self.matrix] or [0] * len(x)

    def evaluate_value(self, x: Sequence[Any], near: Sequence[Any]) -> Any:
        """Return the value at `x` of the piece that contains `near`."""
        each = zip(self.derivatives, x, near, self.apply_matrix(x), strict=True)
        return sum(
            (slope.integrate_piece(t, slope.find_piece(at)) + t * row / 2 for slope, t, at, row in each), self.constant
        )

    def evaluate_gradient(self, x: Sequence[Any], near: Sequence[Any]) -> list[Any]:
        if not self.is_differentiable:
            raise Rejected("a gradient is taken of a function that is not differentiable")
        each = zip(self.derivatives, x, near, self.apply_matrix(x), strict=True)
        return [slope.evaluate_piece(t, slope.find_piece(at)) + row for slope, t, at, row in each]

    def get_subdifferential(self, x: Sequence[Any]) -> list[Interval]:
        intervals = [
            (slope.get_subdifferential(t), row)
            for slope, t, row in zip(self.derivatives, x, self.apply_matrix(x), strict=True)
        ]
        return [(None if low is None else low + row, None if up is None else up + row) for (low, up), row in intervals]

    def compute_prox(self, step: Any, y: Sequence[Any]) -> list[Any]:
        """Return the unique x for which y − x lies in step × the subdifferential."""
        if not self.is_monotone(-1 / step, strictly=True):
            raise Rejected("a proximal step has no unique solution")
        if self.matrix:
            return self._solve_prox(step, y)
        return [
            PiecewiseQuadratic([slope], [[fmpq()]])._solve_prox(step, [t])[0]
            for slope, t in zip(self.derivatives, y, strict=True)
        ]

    def _solve_prox(self, step: Any, y: Sequence[Any]) -> list[Any]:
        """Try each coordinate on each piece and at each corner."""
        options = []
        for slope in self.derivatives:
            spans = split_at_knots(slope.knots, slope.lower, slope.upper)
            options.append(
                [*dict.fromkeys((bound, bound) for span in spans for bound in span if bound is not None), *spans]
            )
        for cell in enumerate_cells(options):
            is_fixed = [low is not None and low == up for low, up in cell]
            pieces = [
                slope.pieces[slope.find_piece(get_interior_point(span))]
                for slope, span in zip(self.derivatives, cell, strict=True)
            ]
            rows, right = list(self._add_diagonal([a + 1 / step for a, _ in pieces])), []
            for j, (_, b) in enumerate(pieces):
                right.append([cell[j][0] if is_fixed[j] else y[j] / step - b])
                rows[j] = [fmpq(int(i == j)) for i in range(len(y))] if is_fixed[j] else rows[j]
            solved = (numbers.make_matrix(rows).inv() * numbers.make_matrix(right)).entries()
            x = [cell[j][0] if is_fixed[j] else t for j, t in enumerate(solved)]
            if all(map(is_within, x, cell, strict=False)):
                intervals = self.get_subdifferential(x)
                if all(is_within((y[j] - x[j]) / step, intervals[j]) for j in range(len(y)) if is_fixed[j]):
                    return x
        raise Rejected("an irrational proximal step is too close to a kink")


def add_identity_multiple(square: Any, by: Any) -> Rows:
    """Return the rows of the matrix `square` plus `by` times the identity."""
    return [[entry + by if i == j else entry for j, entry in enumerate(row)] for i, row in enumerate(square.tolist())]
