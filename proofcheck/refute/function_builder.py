"""Building members of a class from search vectors, so that they belong to it by construction."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from proofcheck.kernel.syntax.node import Node
from proofcheck.refute.families import (
    FAR,
    BatchMember,
    Box,
    Linear,
    Piecewise,
    Ridges,
    compute_square_root,
    divide_or_default,
    dot,
)
from proofcheck.refute.search_vectors import Array, ColumnKind, SearchVectors

RIDGES = ("logistic", "log-sum-exp", "max-affine")
# Pieces on each side of the centre. In "kinked", what must be differentiable is a quadratic.
PIECES = {"quadratic": 1, "kinked": 1, "two pieces": 2, "three pieces": 3, "five pieces": 5}


@dataclass(frozen=True)
class Limits:
    """A class as bounds, each None if absent. Curvature is the derivative of the gradient or the operator."""

    min_curvature: Array = None
    max_curvature: Array = None
    slope: Array = None
    diameter: Array = None
    radius: Array = None
    discs: tuple[tuple[Array, Array], ...] = ()  # an operator's eigenvalues lie in the discs with these diameters

    @classmethod
    def of(cls, held: Sequence[tuple[str, Sequence[Array]]], ones: Array) -> Limits:
        property_limits = [_LIMITS[name](ones, *values) for name, values in held if name in _LIMITS]
        result: dict[str, list[Array]] = {}
        for limits in property_limits:
            for name, bound in limits.items():
                result.setdefault(name, []).append(bound)
        merged = {
            name: reduce(np.maximum if name == "min_curvature" else np.minimum, values)
            for name, values in result.items()
        }
        return cls(
            **merged,
            discs=tuple(
                (limits["min_curvature"], limits["max_curvature"]) for limits in property_limits if len(limits) == 2
            ),
        )


# By property: its limits, from an array of ones and its constants.
_LIMITS: Mapping[str, Callable[..., dict[str, Array]]] = {
    **dict.fromkeys(("convex", "monotone"), lambda one: {"min_curvature": one * 0}),
    **dict.fromkeys(("strongly convex", "strongly monotone"), lambda one, mu: {"min_curvature": mu}),
    **dict.fromkeys(("weakly convex", "weakly monotone"), lambda one, rho: {"min_curvature": -rho}),
    **dict.fromkeys(
        ("smooth", "Lipschitz operator", "contraction"), lambda one, L: {"min_curvature": -L, "max_curvature": L}
    ),
    "nonexpansive": lambda one: {"min_curvature": -one, "max_curvature": one},
    "firmly nonexpansive": lambda one: {"min_curvature": one * 0, "max_curvature": one},
    "averaged": lambda one, alpha: {"min_curvature": 1 - 2 * alpha, "max_curvature": one},
    "cocoercive": lambda one, beta: {"min_curvature": one * 0, "max_curvature": divide_or_default(one, beta, 1)},
    "quadratically upper bounded": lambda one, L: {"min_curvature": one * 0, "max_curvature": L},
    **dict.fromkeys(("support function", "skew-symmetric"), lambda one: {"max_curvature": one * 0}),
    "Lipschitz": lambda one, M: {"slope": M},
    "bounded diameter": lambda one, D: {"diameter": D},
    "bounded radius": lambda one, R: {"radius": R},
}
# The properties that members have by construction. They are tried against the conditions of any other.
BUILT_IN = frozenset(
    {*_LIMITS, "differentiable", "convex set", "quadratic", "linear", "symmetric", "orthogonal projection"}
)
# What has one of these is built around the origin.
HOMOGENEOUS = ("linear", "support function")


def _broadcast_bound(bound: Array, like: Array) -> Array:
    return bound.reshape(len(bound), *[1] * (like.ndim - 1))


def _compute_norm(vector: Array) -> Array:
    return compute_square_root(dot(vector, vector), up=True)


@dataclass(frozen=True)
class FunctionBuilder:
    """Builds the components of one function. Arrays that run over the components have them on axis 1."""

    vectors: SearchVectors
    node: Node
    dimension: int
    count: int
    component_limits: Limits  # of a component
    mean_limits: Limits  # of their mean
    is_mean_narrower: bool
    may_jump: bool
    is_bounded_below: bool
    may_level_off: bool  # a hypothesis for all points may need a bounded gradient
    properties: frozenset[str]
    require: Callable[[Array], None]

    def take_columns(self, key: str, kind: ColumnKind, *shape: int) -> Array:
        return self.vectors.take_columns((self.node.name, key), kind, *shape)

    def draw_tilt(self, key: str, kind: ColumnKind, *shape: int) -> Array:
        tilt, most = self.take_columns(key, kind, *shape), self.mean_limits.slope
        return (
            tilt
            if most is None
            else np.minimum(np.maximum(tilt, -1), 1) * _broadcast_bound(most, tilt) / self.dimension
        )

    def build_members(self, family: str, centre: Array, tilt: Array) -> list[BatchMember]:
        constants = self.take_columns("constant", ColumnKind.RARE, self.count, 1) * int(
            self.properties.isdisjoint(HOMOGENEOUS)
        )
        tilts = tilt[:, None] + 0 * constants
        if self.count > 1 and "linear" not in self.properties:
            spread = self.draw_tilt("spread", ColumnKind.REAL, self.count - 1, self.dimension)
            tilts = tilts + np.concatenate([spread, -spread.sum(1, keepdims=True)], axis=1)
        if self.mean_limits.min_curvature is not None and self.mean_limits.max_curvature is not None:
            self.require(self.mean_limits.min_curvature <= self.mean_limits.max_curvature)
        heads = [(centre, tilts[:, i], constants[:, i]) for i in range(self.count)]
        if not self.properties.isdisjoint(("quadratic", *HOMOGENEOUS)):
            family = "kinked" if "support function" in self.properties else "quadratic"
        if family in RIDGES and self.node.op == "function" and self._allows_family(family):
            return [Ridges(*head, family, *self._draw_ridges(family, i)) for i, head in enumerate(heads)]
        is_quadratic = family == "quadratic" or ((family not in PIECES or family == "kinked") and not self.may_jump)
        if is_quadratic and self.mean_limits.slope is None:
            matrices = self._draw_matrices()
            return [Linear(*head, matrices[:, i]) for i, head in enumerate(heads)]
        return self._build_piecewise(PIECES.get(family, 1), heads)

    def build_box(self, centre: Array, is_anchored: bool) -> Box:
        normal = self.take_columns("normal", ColumnKind.REAL, self.dimension) * int(is_anchored)
        widths = self.take_columns("widths", ColumnKind.SIZE, 2, self.dimension)
        below, above = widths[:, 0] * (normal >= 0), widths[:, 1] * (normal <= 0)
        if self.mean_limits.diameter is not None:
            factor = np.minimum(divide_or_default(self.mean_limits.diameter, _compute_norm(below + above), 1), 1)
            below, above = below * factor, above * factor
        if self.mean_limits.radius is not None:
            slack = self.mean_limits.radius - _compute_norm(centre)
            self.require(slack >= 0)
            factor = np.minimum(divide_or_default(slack, _compute_norm(np.maximum(below, above)), 1), 1)
            below, above = below * factor, above * factor
        return Box(centre, normal * 0, normal[:, :1] * 0, centre - below, centre + above, normal)

    def _draw_curvatures(self, *shape: int) -> Array:
        """Curvatures of the components that lie in their range, and whose means lie in the range of the mean."""
        limits = self.component_limits if self.is_mean_narrower else self.mean_limits
        shape = (self.count, *shape)
        if limits.max_curvature is not None:
            unit = self.take_columns("bends", ColumnKind.UNIT, *shape)
            least = -limits.max_curvature if limits.min_curvature is None else limits.min_curvature
            bends = _broadcast_bound(least, unit) + unit * _broadcast_bound(limits.max_curvature - least, unit)
        else:
            bends = self.take_columns("bends", ColumnKind.REAL, *shape)
            bends = (
                bends
                if limits.min_curvature is None
                else _broadcast_bound(limits.min_curvature, bends) + np.maximum(bends, 0)
            )
        if not self.is_mean_narrower:
            return bends
        mean = target = bends.sum(1, keepdims=True) / self.count
        for bound, pick in ((self.mean_limits.min_curvature, np.maximum), (self.mean_limits.max_curvature, np.minimum)):
            target = target if bound is None else pick(target, _broadcast_bound(bound, mean))
        share = np.ones_like(mean)
        for bound, extreme in ((limits.min_curvature, bends.min), (limits.max_curvature, bends.max)):
            if bound is not None:
                share = np.minimum(
                    share,
                    divide_or_default(_broadcast_bound(bound, mean) - target, extreme(1, keepdims=True) - mean, 1),
                )
        return target + share * (bends - mean)

    def _draw_matrices(self) -> Array:
        size, identity = self.dimension, np.eye(self.dimension, dtype=int)
        bends = self._draw_curvatures(size)
        if "orthogonal projection" in self.properties:
            bends = bends * 0 + (2 * bends >= 1)
        matrices = bends[..., None] * identity
        if size == 1:
            return matrices
        if self.node.op == "operator" and "symmetric" not in self.properties:
            for j in range(0, size - 1, 2):
                self._insert_rotation(matrices, j)
        mirror = self.take_columns("mirror", ColumnKind.RARE, 1 if self.is_mean_narrower else self.count, size)
        outer = mirror[..., None] * mirror[..., None, :]
        reflection = identity - 2 * divide_or_default(outer, dot(mirror, mirror)[..., None], 0)
        return reflection @ matrices @ reflection

    def _insert_rotation(self, matrices: Array, j: int) -> None:
        """Make coordinates j and j + 1 a scaled rotation, in some of the batch."""
        a = matrices[:, :, j, j]
        rooms = [(a - least) * (most - a) for least, most in self.mean_limits.discs]
        turn = self.take_columns(f"turn {j}", ColumnKind.UNIT if rooms else ColumnKind.REAL, self.count)
        b = turn * compute_square_root(np.maximum(reduce(np.minimum, rooms), a * 0)) if rooms else turn
        b = b * np.where(self.take_columns(f"way {j}", ColumnKind.REAL, self.count) < 0, -1, 1)
        matrices[:, :, j + 1, j + 1] = np.where(b == 0, matrices[:, :, j + 1, j + 1], a)
        matrices[:, :, j, j + 1], matrices[:, :, j + 1, j] = -b, b

    def _build_piecewise(self, pieces: int, heads: list[tuple[Array, Array, Array]]) -> list[BatchMember]:
        shape = (self.dimension, 2, pieces)
        bends = self._draw_curvatures(*shape).copy()
        if self.is_bounded_below and self.count == 1:
            bends[..., -1] = np.maximum(bends[..., -1], bends[..., -1] * 0)
        if self.may_level_off:
            is_curved = self.take_columns("tails", ColumnKind.UNIT, 1) > 0.5
            is_curved |= False if self.mean_limits.min_curvature is None else self.mean_limits.min_curvature > 0
            bends[..., -1] = bends[..., -1] * _broadcast_bound(is_curved, bends[..., -1]).astype(int)
        inner = self.take_columns("lengths", ColumnKind.SIZE, self.dimension, 2, pieces - 1)
        zero = bends[:, 0, ..., :1] * 0
        starts, lengths = np.concatenate([zero, inner.cumsum(-1)], -1), np.concatenate([inner, zero + FAR], -1)
        jumps = np.abs(self.take_columns("jumps", ColumnKind.REAL, self.count, *shape)) if self.may_jump else bends * 0
        result: list[BatchMember] = []
        for i, (centre, tilt, constant) in enumerate(heads):
            curvatures, kinks, most = bends[:, i], jumps[:, i], self.mean_limits.slope
            if most is not None:
                curvatures, kinks = curvatures * (np.arange(pieces) < pieces - 1), kinks * _broadcast_bound(most, kinks)
                slack = most - _compute_norm(tilt)
                self.require(
                    (slack >= 0)
                    & (True if self.mean_limits.min_curvature is None else self.mean_limits.min_curvature <= 0)
                )
                factor = np.minimum(
                    divide_or_default(slack, _compute_norm((kinks + np.abs(curvatures) * lengths).sum(-1).max(-1)), 1),
                    1,
                )
                curvatures, kinks = (
                    curvatures * _broadcast_bound(factor, curvatures),
                    kinks * _broadcast_bound(factor, curvatures),
                )
            result.append(Piecewise(centre, tilt, constant, starts, lengths, curvatures, kinks))
        return result

    def _allows_family(self, family: str) -> bool:
        if self.mean_limits.slope is not None:
            return family == "max-affine" and self.may_jump and self.count == 1
        return self.may_jump or family != "max-affine"

    def _draw_ridges(self, family: str, component: int) -> tuple[Any, ...]:
        count, limits = self.dimension + 2, self.mean_limits
        rows = self.take_columns(f"rows {component}", ColumnKind.REAL, count, self.dimension)
        offsets = self.take_columns(f"offsets {component}", ColumnKind.REAL, count)
        zero = offsets[:, :1] * 0
        least = zero if limits.min_curvature is None else limits.min_curvature
        if limits.slope is not None:
            # Slopes are taken relative to the form that is greatest at the centre, which is made the zero form.
            rows, offsets = rows * (np.arange(count) > 0)[:, None], -np.abs(offsets) * (np.arange(count) > 0)
            self.require(least <= 0)
            return rows, offsets, divide_or_default(limits.slope, _compute_norm(rows).max(1), 0), zero
        # Strictly inside the class, so that rounded samples still meet its conditions.
        if limits.max_curvature is None:
            return rows, offsets, zero + 1, least if family == "max-affine" else least + (zero + 1) / 1000
        margin, squares = (limits.max_curvature - least) / 100, dot(rows, rows)
        steepest = squares.sum(1) / 4 if family == "logistic" else squares.max(1)
        return rows, offsets, divide_or_default(98 * margin, steepest, 0), least + margin
