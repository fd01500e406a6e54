"""Families of real functions, operators and sets, a batch at a time. Points are arrays of shape (batch, dimension).

Each member is built around a `centre`, where `tilt` is a subgradient, so its minimizers are known and not searched.
The same code runs on floats and on Fractions.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import pairwise
from math import isqrt

import numpy as np
from flint import arb

from proofcheck.budget import set_precision
from proofcheck.errors import Unsupported
from proofcheck.kernel.algebra.ratio import to_rational
from proofcheck.kernel.counterexample import Curve, Explicit
from proofcheck.refute.search_vectors import Array, to_fractions

FAR = 10**30  # stands for infinity, which Fractions lack
_SIDES = np.array([[1], [-1]])


def dot(left: Array, right: Array) -> Array:
    product = left * right
    return product if product.shape[-1] == 1 else product.sum(-1, keepdims=True)


def divide_or_default(numerator: Array, denominator: Array, otherwise: int) -> Array:
    return np.where(denominator == 0, otherwise, numerator / np.where(denominator == 0, denominator + 1, denominator))


def compute_square_root(square: Array, up: bool = False) -> Array:
    """The square root. Of a Fraction, it is exact if it can be, and otherwise rounded down or up."""

    def exact(value: Fraction) -> Fraction:
        product = max(value.numerator, 0) * value.denominator
        if isqrt(product) ** 2 == product:
            return Fraction(isqrt(product), value.denominator)
        unit = Fraction(10) ** ((value.numerator.bit_length() - value.denominator.bit_length()) * 3 // 20 - 15)
        return (isqrt(int(value / unit**2)) + up) * unit

    return np.frompyfunc(exact, 1, 1)(square) if square.dtype == object else np.sqrt(square)


def _apply_precisely(name: str, values: Array) -> Array:
    """exp of what is not positive, or log of what is at least 1; of Fractions, to far more digits than can cancel."""

    def exact(value: Fraction) -> Fraction:
        with set_precision(256):
            return Fraction(
                int((getattr(arb(to_rational(value)), name)() * 2**200).mid().floor().unique_fmpz()), 2**200
            )

    return np.frompyfunc(exact, 1, 1)(values) if values.dtype == object else getattr(np, name)(values)


def convert_like(example: Array, floats: Array) -> Array:
    return to_fractions(floats) if example.dtype == object else floats


@dataclass(frozen=True)
class BatchMember(ABC):
    centre: Array
    tilt: Array
    constant: Array

    def value(self, x: Array) -> Array:
        u = x - self.centre
        return self.constant + dot(self.tilt, u) + self.compute_centered_value(u)

    def gradient(self, x: Array) -> Array:
        """A subgradient. At the centre it is the tilt."""
        return self.tilt + self.compute_centered_gradient(x - self.centre)

    def bound_subgradients(self, x: Array) -> tuple[Array, Array]:
        """The least and the greatest entries of a subgradient."""
        gradient = self.gradient(x)
        return gradient, gradient

    def contains(self, x: Array) -> Array:
        """Whether it can be evaluated there."""
        return True

    def prox(self, step: Array, y: Array) -> Array:
        raise Unsupported("this family has no proximal map")

    def transpose(self) -> BatchMember:
        raise Unsupported("this family has no adjoint")

    def list_probe_points(self) -> list[Array]:
        """The points at which a hypothesis for all points is likeliest to fail."""
        return [self.centre]

    def bound_curvatures(self) -> tuple[Array, Array]:
        """The least and the greatest."""
        raise Unsupported("this family has no known curvature")

    def to_explicit(self) -> Explicit | None:
        """The first member of the batch, if the kernel has a formula for it."""
        return None

    @abstractmethod
    def compute_centered_value(self, u: Array) -> Array: ...
    @abstractmethod
    def compute_centered_gradient(self, u: Array) -> Array: ...


@dataclass(frozen=True)
class Linear(BatchMember):
    """A quadratic, or an affine operator such as a rotation."""

    matrix: Array

    def compute_centered_value(self, u: Array) -> Array:
        return dot(u, self.compute_centered_gradient(u)) / 2

    def compute_centered_gradient(self, u: Array) -> Array:
        return dot(self.matrix, u[:, None, :])[..., 0]

    def prox(self, step: Array, y: Array) -> Array:
        right = y - self.centre - step * self.tilt
        if y.shape[-1] == 1:
            scale = 1 + step * self.matrix[:, 0]
            return self.centre + np.where(scale > 0, divide_or_default(right, scale, 0), FAR)
        system = np.nan_to_num((np.eye(y.shape[-1]) + step[..., None] * self.matrix).astype(float))
        system[np.linalg.det(system) == 0] = np.eye(y.shape[-1])
        return self.centre + convert_like(y, np.linalg.solve(system, right.astype(float)[..., None])[..., 0])

    def transpose(self) -> Linear:
        return replace(self, matrix=self.matrix.swapaxes(1, 2))

    def bound_curvatures(self) -> tuple[Array, Array]:
        matrix = np.nan_to_num(self.matrix.astype(float))
        values = convert_like(self.matrix, np.linalg.eigvalsh((matrix + matrix.swapaxes(1, 2)) / 2))
        return values[:, :1], values[:, -1:]

    def to_explicit(self) -> Explicit:
        origin = self.centre * 0
        rows, offsets = self.matrix[0], self.gradient(origin)[0]
        curves = tuple(Curve(((Fraction(rows[j, j]), Fraction(b)),)) for j, b in enumerate(offsets))
        mixed = tuple(tuple(Fraction(a) * (i != j) for j, a in enumerate(row)) for i, row in enumerate(rows))
        return Explicit(curves, mixed if any(map(any, mixed)) else (), Fraction(self.value(origin)[0, 0]))


@dataclass(frozen=True)
class Piecewise(BatchMember):
    """A sum of piecewise quadratics of one coordinate each: Huber, ℓ₁, a hinge, a smooth nonconvex wave.

    The arrays run over (batch, coordinate, side of the centre, piece). A piece begins with a jump in slope.
    """

    starts: Array
    lengths: Array
    piece_curvatures: Array
    jumps: Array

    def _measure_offsets(self, u: Array) -> Array:
        return u[..., None, None] * _SIDES - self.starts

    def compute_centered_value(self, u: Array) -> Array:
        past = np.maximum(self._measure_offsets(u), 0)
        covered = np.minimum(past, self.lengths)
        return np.einsum("bdsp->b", self.jumps * past + self.piece_curvatures * covered * (2 * past - covered) / 2)[
            :, None
        ]

    def _sum_slopes(self, past: Array, jumped: Array) -> Array:
        return np.einsum(
            "bdsp->bds", self.jumps * jumped + self.piece_curvatures * np.minimum(np.maximum(past, 0), self.lengths)
        )

    def compute_centered_gradient(self, u: Array) -> Array:
        past = self._measure_offsets(u)
        slopes = self._sum_slopes(past, past > 0)
        return slopes[..., 0] - slopes[..., 1]

    def bound_subgradients(self, x: Array) -> tuple[Array, Array]:
        past = self._measure_offsets(x - self.centre)
        before, after = self._sum_slopes(past, past > 0), self._sum_slopes(past, past >= 0)
        return self.tilt + before[..., 0] - after[..., 1], self.tilt + after[..., 0] - before[..., 1]

    def prox(self, step: Array, y: Array) -> Array:
        right, step = y - self.centre - step * self.tilt, step[..., None, None]
        stretch = 1 + step * self.piece_curvatures
        reach = (right[..., None, None] * _SIDES - step * self.jumps.cumsum(-1)) * np.ones_like(stretch)
        reach[..., 1:] -= (stretch * self.lengths)[..., :-1].cumsum(-1)
        moved = np.minimum(np.maximum(divide_or_default(reach, stretch, 0), 0), self.lengths)
        moved = np.einsum("bdsp->bds", np.where(stretch > 0, moved, FAR))
        return self.centre + moved[..., 0] - moved[..., 1]

    def list_probe_points(self) -> list[Array]:
        knots = [self.starts[..., piece] for piece in range(1, self.starts.shape[-1])]
        knots += [knots[-1] * 2] if knots else []
        # From the third piece on, a piece may contain a second local minimum.
        slopes = (self.piece_curvatures[..., :-1] * self.lengths[..., :-1]).cumsum(-1)
        for piece in range(2, self.starts.shape[-1]):
            offset = divide_or_default(-slopes[..., piece - 1], self.piece_curvatures[..., piece], 0)
            knots.append(self.starts[..., piece] + np.minimum(np.maximum(offset, 0), self.lengths[..., piece]))
        return [
            self.centre,
            *(self.centre + sign * knot[..., side] for knot in knots for side, sign in enumerate((1, -1))),
        ]

    def bound_curvatures(self) -> tuple[Array, Array]:
        flat = self.piece_curvatures.reshape(len(self.piece_curvatures), -1)
        return flat.min(1, keepdims=True), flat.max(1, keepdims=True)

    def to_explicit(self) -> Explicit:
        curves = []
        for j, centre in enumerate(self.centre[0]):
            knots = sorted(
                {centre + sign * start for side, sign in enumerate((1, -1)) for start in self.starts[0, j, side]}
            )
            pieces = []
            for left, right in pairwise([knots[0] - 1, *knots, knots[-1] + 1]):
                s, t = (2 * left + right) / 3, (left + 2 * right) / 3
                at_s, at_t = (Fraction(self.gradient(self.centre * 0 + end)[0, j]) for end in (s, t))
                pieces.append(((at_t - at_s) / (t - s), at_s - s * (at_t - at_s) / (t - s)))
            curves.append(remove_redundant_knots(Curve(tuple(pieces), tuple(knots))))
        return Explicit(tuple(curves), (), Fraction(self.value(self.centre * 0)[0, 0]))


def remove_redundant_knots(curve: Curve) -> Curve:
    """The same curve without the knots at which nothing happens."""
    kept = [n for n in range(len(curve.knots)) if curve.pieces[n] != curve.pieces[n + 1]]
    pieces = (curve.pieces[0], *(curve.pieces[n + 1] for n in kept))
    return replace(curve, pieces=pieces, knots=tuple(curve.knots[n] for n in kept))


@dataclass(frozen=True)
class Box(BatchMember):
    """`normal` is a normal vector at the centre."""

    lower: Array
    upper: Array
    normal: Array

    def compute_centered_value(self, u: Array) -> Array:
        return self.constant

    def compute_centered_gradient(self, u: Array) -> Array:
        return self.normal * (u == 0)

    def bound_subgradients(self, x: Array) -> tuple[Array, Array]:
        return self.tilt - FAR * (x <= self.lower).astype(x.dtype), self.tilt + FAR * (x >= self.upper).astype(x.dtype)

    def contains(self, x: Array) -> Array:
        return ((self.lower <= x) & (x <= self.upper)).all(-1, keepdims=True)

    def prox(self, step: Array, y: Array) -> Array:
        return np.minimum(np.maximum(y, self.lower), self.upper)

    def bound_curvatures(self) -> tuple[Array, Array]:
        return self.constant, self.constant

    def to_explicit(self) -> Explicit:
        bounds = zip(self.lower[0], self.upper[0], strict=True)
        return Explicit(tuple(Curve(lower=Fraction(lower), upper=Fraction(upper)) for lower, upper in bounds))


@dataclass(frozen=True)
class Ridges(BatchMember):
    """modulus/2 ‖u‖² + weight × a function of the affine forms rows·u + offsets, less its tangent at the centre."""

    kind: str  # "logistic", "log-sum-exp" or "max-affine"
    rows: Array
    offsets: Array
    weight: Array
    modulus: Array

    def _evaluate_outer(self, forms: Array) -> tuple[Array, Array]:
        """Its value and its gradient with respect to the forms."""
        numerator = forms.max(-1, keepdims=True)
        if self.kind == "max-affine":
            return numerator, np.arange(forms.shape[-1]) == forms.argmax(-1)[:, None]
        # Each slope is an exponential, so that Fractions keep one denominator from step to step.
        if self.kind == "logistic":
            positive = np.maximum(forms, forms * 0)
            losses = positive + _apply_precisely("log", 1 + _apply_precisely("exp", -np.abs(forms)))
            return dot(losses, 1), _apply_precisely("exp", forms - losses)
        value = numerator + _apply_precisely("log", dot(_apply_precisely("exp", forms - numerator), 1))
        return value, _apply_precisely("exp", forms - value)

    def contains(self, x: Array) -> Array:
        """Not the points so near the centre that all digits cancel."""
        reach = np.abs(dot(self.rows, (x - self.centre)[:, None, :])).max(1)
        return (x == self.centre).all(-1, keepdims=True) | (reach * 1000 >= 1)

    def compute_centered_value(self, u: Array) -> Array:
        moves = dot(self.rows, u[:, None, :])[..., 0]
        level, tangent = self._evaluate_outer(self.offsets)
        above = self._evaluate_outer(self.offsets + moves)[0] - level - dot(tangent, moves)
        return self.modulus * dot(u, u) / 2 + self.weight * above

    def compute_centered_gradient(self, u: Array) -> Array:
        slopes = (
            self._evaluate_outer(self.offsets + dot(self.rows, u[:, None, :])[..., 0])[1] * 1
            - self._evaluate_outer(self.offsets)[1]
        )
        return self.modulus * u + self.weight * (slopes[..., None] * self.rows).sum(1)
