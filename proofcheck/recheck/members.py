"""The functions, operators and sets of an instance: explicit piecewise quadratic ones, and tables of samples."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise, product
from typing import Any

from proofcheck.recheck.errors import CheckUnsupported, require
from proofcheck.recheck.reals import Real, Vector

type Matrix = list[list[Real]]
type Interval = tuple[Real | None, Real | None]  # None is an infinite bound
type Reader = Callable[[Any], Real]

_ZERO = Fraction(0)
_MAX_JACOBIANS = 4096


def clamp(value: Real, interval: Interval) -> Real:
    lower, upper = interval
    return lower if lower is not None and value < lower else upper if upper is not None and value > upper else value


def is_semidefinite(matrix: Matrix) -> bool:
    """Decide by elimination whether the symmetric `matrix` is positive semidefinite."""
    while matrix:
        (pivot, *head), *rows = matrix
        if pivot < 0 or (pivot == 0 and any(entry != 0 for entry in head)):
            return False
        factors = [_ZERO if pivot == 0 else row[0] / pivot for row in rows]
        matrix = [
            [a - factor * b for a, b in zip(row[1:], head, strict=True)]
            for row, factor in zip(rows, factors, strict=True)
        ]
    return True


@dataclass(frozen=True)
class Curve:
    """A function of t that is 0 at 0, has slope a·t + b on each piece, and is infinite outside `domain`."""

    pieces: Sequence[tuple[Real, Real]]
    knots: Sequence[Real] = ()
    domain: Interval = (None, None)

    @property
    def is_bounded(self) -> bool:
        return any(bound is not None for bound in self.domain)

    @property
    def intervals(self) -> list[Interval]:
        return list(pairwise([None, *self.knots, None]))

    def get_slopes(self, t: Real) -> tuple[Real, Real]:
        """Return the slopes to the left and to the right of `t`."""
        left, right = (self.pieces[sum(t > k for k in self.knots)], self.pieces[sum(t >= k for k in self.knots)])
        return left[0] * t + left[1], right[0] * t + right[1]

    def list_jumps(self) -> list[Real]:
        return [right - left for left, right in map(self.get_slopes, self.knots)]

    def integrate(self, t: Real) -> Real:
        bounds = [(clamp(_ZERO, interval), clamp(t, interval)) for interval in self.intervals]
        return sum(a * (v * v - u * u) / 2 + b * (v - u) for (a, b), (u, v) in zip(self.pieces, bounds, strict=True))


def _add_curves(terms: Sequence[tuple[Real, Curve]]) -> Curve:
    knots: list[Real] = []
    for knot in sorted(knot for _, curve in terms for knot in curve.knots):
        knots += [] if knots and knots[-1] == knot else [knot]
    pieces = []
    for start in (None, *knots):
        own = [(w, curve.pieces[0 if start is None else sum(start >= k for k in curve.knots)]) for w, curve in terms]
        pieces.append((sum(w * piece[0] for w, piece in own), sum(w * piece[1] for w, piece in own)))
    lower, upper = ([bound for _, curve in terms if (bound := curve.domain[side]) is not None] for side in (0, 1))
    require(all(w > 0 for w, curve in terms if curve.is_bounded), "an infinite value has a weight <= 0")
    return Curve(pieces, knots, (max(lower, default=None), min(upper, default=None)))


@dataclass(frozen=True)
class Explicit:
    """constant + ⟨x, matrix·x⟩/2 + Σ curves[j](x_j). As an operator it is matrix·x plus the slopes; as a set, a box."""

    curves: Sequence[Curve]
    matrix: Matrix
    constant: Real = _ZERO

    @classmethod
    def parse(cls, data: Mapping[str, Any], size: int, read: Reader) -> Explicit:
        curves = [
            Curve(
                [(read(a), read(b)) for a, b in curve["pieces"]],
                [read(knot) for knot in curve.get("knots", ())],
                (curve.get("lower") and read(curve["lower"]), curve.get("upper") and read(curve["upper"])),
            )
            for curve in data["curves"]
        ]
        matrix = [[read(entry) for entry in row] for row in data.get("matrix") or [["0"] * size] * size]
        require(
            len(curves) == size and [len(row) for row in matrix] == [size] * size, "a member has the wrong dimension"
        )
        for curve in curves:
            bounds = [bound for bound in curve.domain if bound is not None]
            is_ordered = all(a < b for a, b in pairwise(curve.knots)) and all(a <= b for a, b in pairwise(bounds))
            require(
                is_ordered and len(curve.pieces) == len(curve.knots) + 1,
                "a curve's knots, pieces or bounds are invalid",
            )
        return cls(curves, matrix, read(data.get("constant", "0")))

    @classmethod
    def combine(cls, terms: Sequence[tuple[Real, Explicit]], size: int) -> Explicit:
        """Return Σ weight × member."""
        terms = terms or [(Fraction(1), cls([Curve([(_ZERO, _ZERO)])] * size, [[_ZERO] * size] * size))]
        curves = [_add_curves([(weight, member.curves[j]) for weight, member in terms]) for j in range(size)]
        matrix = [[sum(w * member.matrix[i][j] for w, member in terms) for j in range(size)] for i in range(size)]
        return cls(curves, matrix, sum(weight * member.constant for weight, member in terms))

    def transpose(self) -> Explicit:
        return Explicit(self.curves, [list(column) for column in zip(*self.matrix, strict=True)])

    def get_subdifferential(self, point: Vector) -> list[Interval]:
        """Return the interval of slopes in each coordinate."""
        intervals: list[Interval] = []
        for t, row, curve in zip(point.entries, self.matrix, self.curves, strict=True):
            require(clamp(t, curve.domain) == t, "a point lies outside the domain of a function")
            slopes = [slope + Vector(row) @ point for slope in curve.get_slopes(t)]
            lower, upper = (
                None if bound is not None and t == bound else s for bound, s in zip(curve.domain, slopes, strict=True)
            )
            intervals.append((lower, upper))
        return intervals

    def compute_gradient(self, point: Vector) -> Vector:
        intervals = self.get_subdifferential(point)
        require(all(a is not None and b is not None and a == b for a, b in intervals), "a gradient is taken at a kink")
        return Vector(lower for lower, _ in intervals)

    def compute_value(self, point: Vector) -> Real:
        pairs = list(zip(self.curves, point.entries, strict=True))
        require(all(clamp(t, curve.domain) == t for curve, t in pairs), "a point lies outside the domain of a function")
        quadratic = point @ Vector(Vector(row) @ point for row in self.matrix)
        return self.constant + quadratic / 2 + sum(curve.integrate(t) for curve, t in pairs)

    def compute_proximal_point(self, step: Real, start: Vector) -> Vector:
        size = len(self.curves)
        if not self.satisfies_everywhere(0, 1, 0, allows_jumps=True):
            raise CheckUnsupported("a proximal map is taken of a member that is not monotone")
        if all(self.matrix[i][j] == 0 for i in range(size) for j in range(size) if i != j):
            return Vector(self._solve_coordinate(j, step, t) for j, t in enumerate(start.entries))
        if any(curve.knots or curve.is_bounded for curve in self.curves):
            raise CheckUnsupported("a proximal map is taken of a member that is neither separable nor affine")
        # The symmetric part of I + step·J is positive definite, so no pivot is 0.
        (jacobian,) = self._generate_jacobians()
        rows = [
            Vector(
                [
                    *((i == j) + step * jacobian[i][j] for j in range(size)),
                    start.entries[i] - step * self.curves[i].pieces[0][1],
                ]
            )
            for i in range(size)
        ]
        for i in range(size):
            pivot_row = rows[i] * (1 / rows[i].entries[i])
            rows = [pivot_row if n == i else row - pivot_row * row.entries[i] for n, row in enumerate(rows)]
        return Vector(row.entries[-1] for row in rows)

    def _solve_coordinate(self, index: int, step: Real, target: Real) -> Real:
        curve = self.curves[index]
        roots = ((target - step * b) / (1 + step * (a + self.matrix[index][index])) for a, b in curve.pieces)
        pairs = zip(roots, curve.intervals, strict=True)
        root, interval = next((root, each) for root, each in pairs if each[1] is None or root <= each[1])
        return clamp(clamp(root, interval), curve.domain)

    def _generate_jacobians(self) -> Iterator[Matrix]:
        for count, diagonal in enumerate(product(*([a for a, _ in curve.pieces] for curve in self.curves))):
            if count == _MAX_JACOBIANS:
                raise CheckUnsupported(f"a member has more than {_MAX_JACOBIANS} pieces")
            yield [
                [entry + (diagonal[i] if i == j else 0) for j, entry in enumerate(row)]
                for i, row in enumerate(self.matrix)
            ]

    @property
    def is_continuous(self) -> bool:
        """Whether the slope is finite and continuous everywhere."""
        return all(not curve.is_bounded and all(jump == 0 for jump in curve.list_jumps()) for curve in self.curves)

    def satisfies_everywhere(self, xx: Real, xg: Real, gg: Real, allows_jumps: bool = False) -> bool:
        """Return whether xx·‖dx‖² + xg·⟨dg, dx⟩ + gg·‖dg‖² >= 0 between all points, for gg <= 0.

        That set of (dx, dg) is convex in dg, so it suffices to test the Jacobian of each piece.
        """
        is_regular = (
            all(jump >= 0 for c in self.curves for jump in c.list_jumps()) if allows_jumps else self.is_continuous
        )
        span = range(len(self.curves))
        return is_regular and all(
            is_semidefinite(
                [
                    [
                        xx * (i == j) + xg * (J[i][j] + J[j][i]) / 2 + gg * sum(J[n][i] * J[n][j] for n in span)
                        for j in span
                    ]
                    for i in span
                ]
            )
            for J in self._generate_jacobians()
        )


@dataclass(frozen=True)
class Sample:
    x: Vector
    g: Vector
    f: Real
    label: str = ""


class Table:
    """Samples through which an interpolation theorem puts a function. A sample at "next" lies at the next new query."""

    def __init__(
        self, records: Sequence[Mapping[str, Any]], read_vector: Callable[[Any], Vector], read: Reader
    ) -> None:
        self.samples: list[Sample] = []
        self.is_single_valued = False  # whether the statement takes its gradient
        self._read_vector, self._read = read_vector, read
        groups: list[list[Mapping[str, Any]]] = []
        for record in records:
            groups += [] if record["x"] == "same" else [[]]
            groups[-1].append(record)
        self._pending = [group for group in groups if group[0]["x"] == "next"]
        for group in groups:
            if group[0]["x"] != "next":
                self._place(read_vector(group[0]["x"]), group)

    def _place(self, point: Vector, group: Sequence[Mapping[str, Any]]) -> list[Sample]:
        placed = [
            Sample(point, self._read_vector(r["g"]), self._read(r.get("value", "0")), r.get("label", "")) for r in group
        ]
        self.samples += placed
        return placed

    def _take_pending(self) -> Sequence[Mapping[str, Any]]:
        require(self._pending, "a table has no sample at a point that the statement needs")
        return self._pending.pop(0)

    def get_samples(self, point: Vector) -> list[Sample]:
        return [sample for sample in self.samples if sample.x == point] or self._place(point, self._take_pending())

    def compute_proximal_point(self, step: Real, start: Vector) -> Vector:
        for sample in self.samples:
            if sample.x + sample.g * step == start:
                return sample.x
        group = self._take_pending()
        return self._place(start - self._read_vector(group[0]["g"]) * step, group)[0].x
