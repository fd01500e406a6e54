"""The numbers that every solver reads and returns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

type Floats = NDArray[np.float64]
type Ints = NDArray[np.intp]
type Mask = NDArray[np.bool_]


def dot_rows(left: Floats, right: Floats) -> Floats:
    """Return the inner products of matching rows."""
    return np.vecdot(left, right)  # type: ignore[no-any-return]


def triangularise(factor: Floats) -> Floats:
    """Return a lower triangle with the same Gram matrix, and at least one column."""
    if not factor.size:
        return np.zeros((len(factor), 1))
    packed: Floats = lapack.dgeqrf(factor.T)[0][: len(factor)]
    rows, columns = packed.T.shape
    return packed.T * np.copysign(np.arange(rows)[:, None] >= np.arange(columns), packed.diagonal() + 0.0)


def compute_lengths(rows: Floats) -> Floats:
    result: Floats = np.sqrt(np.vecdot(rows, rows))
    return result


@dataclass(frozen=True)
class Rows:
    """Linear forms in a Gram matrix X and values F. Row k is Σ uᵀXv over the products that it owns, plus linear[k]·F.

    As a constraint, a row is at least zero, or is zero where `equal` says so.
    """

    u: Floats
    v: Floats
    owner: Ints
    linear: Floats
    equal: Mask

    def __len__(self) -> int:
        return len(self.linear)

    @classmethod
    def stack(cls, parts: Sequence[Rows]) -> Rows:
        owners, start = [], 0
        for part in parts:
            owners.append(part.owner + start)
            start += len(part)
        return cls(
            np.concatenate([part.u for part in parts]),
            np.concatenate([part.v for part in parts]),
            np.concatenate(owners),
            np.concatenate([part.linear for part in parts]),
            np.concatenate([part.equal for part in parts]),
        )

    def sum_by_row(self, per_product: Floats) -> Floats:
        """Add up a number given for each product."""
        return np.bincount(self.owner, per_product, len(self)).astype(np.float64, copy=False)

    def sum_vectors_by_row(self, per_product: Floats) -> Floats:
        """Add up a vector given for each product."""
        width = per_product.shape[1]
        positions = (self.owner[:, None] * width + np.arange(width)).ravel()
        result: Floats = np.bincount(positions, per_product.ravel(), len(self) * width).astype(np.float64, copy=False)
        return result.reshape(len(self), width)

    def evaluate(self, factor: Floats, values: Floats) -> Floats:
        """Return the rows where X is factor·factorᵀ."""
        result: Floats = self.sum_by_row(dot_rows(self.u.dot(factor), self.v.dot(factor))) + self.linear.dot(values)
        return result

    def compute_magnitudes(self, factor: Floats, values: Floats) -> Floats:
        """Return what the rounding errors of `evaluate` are proportional to."""
        size, u, v = abs(factor), self.u, self.v
        spread = dot_rows(abs(u).dot(size), abs(v.dot(factor))) + dot_rows(abs(u.dot(factor)), abs(v).dot(size))
        result: Floats = self.sum_by_row(spread) + abs(self.linear).dot(abs(values))
        return result

    def compute_natural_sizes(self, factor: Floats, values: Floats) -> Floats:
        """Return how large the rows would be at this point if their terms did not cancel."""
        products = compute_lengths(self.u.dot(factor)) * compute_lengths(self.v.dot(factor))
        result: Floats = self.sum_by_row(products) + abs(self.linear).dot(abs(values))
        return result

    def compute_value_scales(self, factor: Floats, values: Floats) -> Floats:
        """Return how far each value can move before it outweighs the rest of some row."""
        shares = abs(self.linear) / (self.compute_natural_sizes(factor, values)[:, None] + 1e-300)
        result: Floats = 1 / shares.max(axis=0).clip(1e-300)
        return result

    @cached_property
    def sizes(self) -> Floats:
        return self.sum_by_row(compute_lengths(self.u) * compute_lengths(self.v)) + compute_lengths(self.linear)

    @property
    def divisors(self) -> Floats:
        """The sizes, with one for a row that is zero."""
        return np.where(self.sizes > 0, self.sizes, 1.0)

    def combine_matrices(self, weights: Floats) -> Floats:
        """Return the symmetric matrix of a combination of the rows."""
        half = (self.u.T * weights[self.owner]) @ self.v
        result: Floats = (half + half.T) / 2
        return result

    def apply_matrices(self, direction: Floats) -> Floats:
        """For each row, twice its matrix times `direction`."""
        return self.sum_vectors_by_row(self.u * (self.v @ direction)[:, None] + self.v * (self.u @ direction)[:, None])

    def combine_rows(self, weights: Floats) -> Rows:
        """Return a combination of the rows, as one row."""
        per_product = weights[self.owner]
        used = per_product != 0
        u, linear = self.u[used] * per_product[used, None], (weights @ self.linear)[None]
        return Rows(u, self.v[used], np.zeros(len(u), np.intp), linear, np.zeros(1, np.bool_))

    def split_goals(self) -> tuple[Rows, Rows]:
        """Return the first two rows, which are a program's goal and unit, and the rest."""
        first = self.owner < 2
        rest = ~first
        return (
            Rows(self.u[first], self.v[first], self.owner[first], self.linear[:2], self.equal[:2]),
            Rows(self.u[rest], self.v[rest], self.owner[rest] - 2, self.linear[2:], self.equal[2:]),
        )

    def take_rows(self, kept: Mask) -> Rows:
        if kept.all():
            return self
        used = kept[self.owner]
        return Rows(
            self.u[used], self.v[used], (kept.cumsum() - 1)[self.owner[used]], self.linear[kept], self.equal[kept]
        )

    def restrict_columns(self, atoms: Mask, values: Mask) -> Rows:
        """Return the rows where the other atoms and values are zero."""
        return Rows(
            self.u[:, atoms], self.v[:, atoms], self.owner, self.linear[:, values], self.equal
        ).drop_zero_products()

    def drop_zero_products(self) -> Rows:
        used = self.u.any(axis=1) & self.v.any(axis=1)
        return self if used.all() else Rows(self.u[used], self.v[used], self.owner[used], self.linear, self.equal)

    def change_basis(self, basis: Floats) -> Rows:
        """Return the rows as forms in Y, where X is basis·Y·basisᵀ."""
        return Rows(self.u.dot(basis), self.v.dot(basis), self.owner, self.linear, self.equal)

    def combine_without_values(self) -> Floats:
        """Return the matrices of three combinations of the rows, as good as random, in which the values cancel."""
        sizes = self.divisors
        weights = np.cos(np.arange(3 * len(self)) ** 2 * 0.7).reshape(len(self), 3)
        linear = self.linear / sizes[:, None]
        if linear.size:
            linear /= np.maximum(compute_lengths(linear.T), 1e-300)
            normal = linear.T @ linear
            normal.flat[:: len(normal) + 1] += 1e-12
            root = lapack.dpotrf(normal)[0]
            for _ in range(3):
                weights -= linear @ lapack.dpotrs(root, linear.T @ weights)[0]
        halves = (self.u.T * (weights.T / (2 * sizes))[:, None, self.owner]) @ self.v
        result: Floats = halves + halves.mT
        return result


@dataclass(frozen=True)
class Program:
    """The least τ at which goal + τ·unit is a combination of the constraints plus a semidefinite form.

    Equally, the greatest −goal where unit = 1 and the constraints hold. `rows` has the goal, the unit, and then the
    constraints. A constant is a multiple of one value, so all of them are homogeneous.
    """

    rows: Rows

    @cached_property
    def parts(self) -> tuple[Rows, Rows]:
        """The goal and the unit, and the constraints."""
        return self.rows.split_goals()

    @cached_property
    def scale(self) -> float:
        """The size that τ would have if nothing cancelled."""
        goal, unit = self.rows.sizes[:2].tolist()
        return float((goal or 1.0) / (unit or 1.0))

    def ensure_atom(self) -> Program:
        """Solvers need a matrix, so a linear program gets one atom, which can only do harm."""
        if self.rows.u.shape[1]:
            return self
        owner = np.arange(1 if self.rows.linear[1].any() else 2)
        return Program(replace(self.rows, u=np.ones((len(owner), 1)), v=np.ones((len(owner), 1)), owner=owner))

    def add_to_row(self, row: int, extra: Rows) -> Program:
        """Return the program with the one row of `extra` added to one of its own."""
        rows, linear = self.rows, self.rows.linear.copy()
        linear[row] += extra.linear[0]
        u, v = np.concatenate((rows.u, extra.u)), np.concatenate((rows.v, extra.v))
        return Program(Rows(u, v, np.concatenate((rows.owner, extra.owner + row)), linear, rows.equal))

    def add_trace(self, row: int, weight: float, constant: int | None = None) -> Program:
        """Return the program with a multiple of the trace, and of the value in column `constant`, added to one row."""
        identity, linear = np.eye(self.rows.u.shape[1]), np.zeros((1, self.rows.linear.shape[1]))
        if constant is not None:
            linear[0, constant] = weight
        return self.add_to_row(
            row, Rows(weight * identity, identity, np.zeros(len(identity), np.intp), linear, np.zeros(1, np.bool_))
        )

    def normalise_by_trace(self, constant: int | None) -> Program:
        """With the trace plus the constant put in for a unit that was zero, τ is the worst relative violation."""
        return self.add_trace(1, self.scale, constant)


@dataclass(frozen=True)
class Iterate:
    """A point and multipliers that are nearly feasible and nearly optimal, as far as `error` says."""

    factor: Floats  # X is factor·factorᵀ
    values: Floats
    bound: float  # τ
    multipliers: Floats  # of the constraints
    attained: float  # −goal at the point
    error: float  # relative to the optimal value
    absolute_error: float  # the same error in the units of τ
    mean: float  # the mean product of a slack and its multiplier, in those units too
    congruence: Floats | None  # takes the semidefinite form near to the identity; None unless that form is definite


@dataclass(frozen=True)
class Solution:
    """`iterates` lead from the best one back towards the interior. `centre` shows the natural sizes."""

    iterates: Sequence[Iterate]
    centre: Iterate

    @property
    def best(self) -> Iterate:
        return self.iterates[0]
