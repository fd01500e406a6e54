"""Facial reduction: finds what every certificate must leave exactly zero, so that the rest can be strictly positive.

A direction is flat if no row curves along it, as a normal vector of any length or a start at any distance is. The
semidefinite form must vanish there, and these equations become free values. A linear program then finds the
multipliers, and the diagonal entries of the form, that the equations force to be zero. What these miss is read off a
solution from the middle of the set of all certificates.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from proofcheck.budget import Deadline
from proofcheck.kernel.lowering.forms import ONE, Vec
from proofcheck.sdp import interior
from proofcheck.sdp.gram_problem import Description
from proofcheck.sdp.nonnegative import find_least_norm, fit_nonnegative
from proofcheck.sdp.nullspace import (
    compute_null_space,
    find_flat_directions,
    find_independent_columns,
    reduce_to_echelon,
)
from proofcheck.sdp.program import Floats, Iterate, Mask, Program, Rows, Solution, compute_lengths
from proofcheck.sdp.witness import Ray, Witness

MAX_NARROWINGS = 3
_NO_SLACK = 1e-9
_NEGLIGIBLE = 3e-7


@dataclass(frozen=True)
class Face:
    """A part of a program. Each of its values is one of the description's, or an entry of S times a flat direction."""

    program: Program
    constraints: Mask
    atoms: Mask
    columns: list[tuple[int | None, int]]  # (None, value) or (flat direction, atom)
    flats: tuple[Vec, ...] = ()  # in the problem's atoms, each with its pivot first
    directions: tuple[Floats, ...] = ()  # the same in the description's atoms and units
    pivots: tuple[int, ...] = ()  # the index of the pivot in each of `directions`
    value_count: int = 0  # of the description

    @classmethod
    def from_program(cls, program: Program) -> Face:
        rows = program.rows
        everything = np.ones(len(rows) - 2, np.bool_), np.ones(rows.u.shape[1], np.bool_)
        return cls(
            program,
            *everything,
            [(None, value) for value in range(rows.linear.shape[1])],
            value_count=rows.linear.shape[1],
        )

    @property
    def is_unreduced(self) -> bool:
        return not self.flats and bool(self.constraints.all())

    def remove_direction(self, description: Description, flat: Vec) -> Face:
        rows, positions = self.program.rows, self.atoms.nonzero()[0]
        atom_ids: Any = description.atoms[positions].tolist()
        direction = np.array([flat.get(atom, 0) for atom in atom_ids], float) / description.atom_units[positions]
        pivot = atom_ids.index(next(iter(flat)))
        cross = _compute_cross_terms(rows, direction, pivot)
        is_used = cross.any(axis=0)
        rows = replace(rows, linear=np.concatenate((rows.linear, cross[:, is_used]), axis=1))
        rows = rows.restrict_columns(np.arange(len(positions)) != pivot, np.ones(rows.linear.shape[1], np.bool_))
        atoms = self.atoms.copy()
        atoms[positions[pivot]] = False
        columns = [*self.columns, *((len(self.flats), atom) for atom in positions[is_used].tolist())]
        spread = np.zeros(len(atoms))
        spread[positions] = direction
        flats, directions, pivots = (
            (*self.flats, flat),
            (*self.directions, spread),
            (*self.pivots, int(positions[pivot])),
        )
        return Face(Program(rows), self.constraints, atoms, columns, flats, directions, pivots, self.value_count)

    def _index_columns(self) -> list[int]:
        """Return the index of each of `columns` among the values followed by all cross terms."""
        return [n if flat is None else self.value_count + flat * len(self.atoms) + n for flat, n in self.columns]

    def _widen(self, rows: Rows) -> Floats:
        """Return the weights that rows of the description give the values and all cross terms."""
        entries = zip(self.directions, self.pivots, strict=True)
        return np.concatenate([rows.linear, *(_compute_cross_terms(rows, *entry) for entry in entries)], axis=1)

    def restrict_rows(self, rows: Rows) -> Rows:
        """Return rows of the description as rows of this face."""
        if not self.flats and len(self.columns) == self.value_count:
            return rows
        widened = replace(rows, linear=self._widen(rows)[:, self._index_columns()])
        return widened.restrict_columns(self.atoms, np.ones(len(self.columns), np.bool_))

    def with_program(self, program: Program, constraints: Mask) -> Face:
        """Return this face of another program of the same description."""
        rows = program.rows.take_rows(np.concatenate(([True, True], constraints)))
        return replace(self, program=Program(self.restrict_rows(rows)), constraints=constraints)

    def lift_point(self, factor: Floats, values: Floats, unreduced: Program | None = None) -> Witness:
        """Return a point of this face as a point of the description, with a ray for each flat direction.

        Given the `unreduced` program, the point also moves along a recession direction until the rows that this face
        leaves out are satisfied, if there is such a direction.
        """
        if self.is_unreduced and len(self.columns) == self.value_count:
            return Witness(factor, values, np.zeros(len(factor)))
        spread = np.zeros((len(self.atoms), factor.shape[1]))
        widened = np.zeros(self.value_count + len(self.flats) * len(self.atoms))
        spread[self.atoms], widened[self._index_columns()] = factor, values
        if unreduced is not None and not self.constraints.all():
            rows, is_left_out = unreduced.rows, np.concatenate(([False, False], ~self.constraints))
            linear = self._widen(rows) / rows.divisors[:, None]
            levels = rows.evaluate(spread, np.zeros(self.value_count)) / rows.divisors + linear @ widened
            recessions = compute_null_space(linear[~is_left_out])
            deficits = abs(levels[is_left_out]).max() - levels[is_left_out]
            step = find_least_norm(linear[is_left_out] @ recessions.T, deficits)
            widened += 0 if step is None else step @ recessions
        offsets = widened[self.value_count :].reshape(len(self.flats), len(self.atoms))
        entries = zip(self.flats, self.directions, self.pivots, offsets, strict=True)
        rays = [Ray(flat, direction, offset / direction[pivot]) for flat, direction, pivot, offset in entries]
        return Witness(spread, widened[: self.value_count], np.zeros(len(spread)), rays)

    def keep_rows(self, kept: Mask) -> Face:
        constraints = self.constraints.copy()
        constraints[constraints] = kept[2:]
        return replace(self, program=Program(self.program.rows.take_rows(kept)), constraints=constraints)

    def with_independent_columns(self) -> Face:
        """The description's own values are chosen first, since the other columns are only right where they cancel."""
        rows = self.program.rows
        linear = rows.linear / rows.divisors[:, None]
        linear = linear / np.maximum(compute_lengths(linear.T), 1e-300)
        is_value = np.array([flat is None for flat, _ in self.columns], np.bool_)
        kept = np.zeros(len(is_value), np.bool_)
        kept[find_independent_columns(linear * is_value, 1.0)] = True
        basis = np.linalg.qr(linear[:, kept])[0]
        kept[find_independent_columns((linear - basis @ (basis.T @ linear)) * ~is_value, 100.0)] = True
        columns = [column for column, is_kept in zip(self.columns, kept, strict=True) if is_kept]
        return replace(self, program=Program(replace(rows, linear=rows.linear[:, kept])), columns=columns)


def _compute_cross_terms(rows: Rows, direction: Floats, pivot: int) -> Floats:
    cross = rows.apply_matrices(direction / direction[pivot])
    cross[abs(cross) < 1e-11 * rows.sizes[:, None]] = 0
    return cross


def reduce_face(description: Description, face: Face) -> Face | None:
    """Return the part of `face` that linear algebra confines all certificates to, or None if none exists."""
    while True:
        before = face
        for fixed in (description.points, description.slopes):
            while len(flats := find_flat_directions(face.program.rows.combine_without_values(), fixed[:, face.atoms])):
                face = _remove_directions(description, face, flats, 1e-10)
        face = face.with_independent_columns()
        positive = _can_be_positive(face.program.rows)
        if positive is None:
            return face
        rows, atoms = np.split(positive, [len(face.program.rows)])
        if not rows[0]:
            return None
        if rows.all() and atoms.all() and len(face.flats) == len(before.flats):
            return face
        face = face.keep_rows(rows)
        for atom in description.atoms[face.atoms][~atoms][::-1].tolist():
            face = face.remove_direction(description, {atom: ONE})


def _remove_directions(description: Description, face: Face, directions: Floats, tolerance: float) -> Face:
    positions, spread = face.atoms.nonzero()[0], np.zeros(len(face.atoms))
    for pivot, vector in reduce_to_echelon(directions):
        spread[positions] = vector
        face = face.remove_direction(
            description, description.recover_direction(int(positions[pivot]), spread, tolerance)
        )
    return face


def maximise_slack(description: Description, face: Face, level: float, deadline: Deadline) -> Solution:
    """Return the certificate of goal + level·unit whose least eigenvalue, which is minus the bound, is greatest."""
    goal = face.program.parts[0].combine_rows(np.array([1, level]))
    program = Program(Rows.stack([goal, goal.combine_rows(np.zeros(1)), face.program.parts[1]]))
    is_free = description.constant is not None and face.constraints[len(description.facts) - 1]
    constant = next(
        (n for n, entry in enumerate(face.columns) if is_free and entry == (None, description.constant)), None
    )
    return interior.solve(program.normalise_by_trace(constant), 1e-2, deadline, floor=1e-15)


def narrow_face(description: Description, face: Face, level: float, middle: Iterate) -> Face | None:
    """Return the smaller face that `middle` lies on, if `middle` has no slack and the face has simple fractions."""
    rows = face.program.rows
    weights = np.concatenate(([1, level], -middle.multipliers))
    shares = abs(weights) * rows.sizes
    if abs(middle.bound) > _NO_SLACK:
        return None
    eigenvalues, eigenvectors = np.linalg.eigh(rows.combine_matrices(weights) / shares.max())
    kept = rows.equal | (np.arange(len(rows)) < 2) | (shares > _NEGLIGIBLE * shares.max())
    null = eigenvectors.T[abs(eigenvalues) < _NEGLIGIBLE]
    if kept.all() and not len(null):
        return None
    return reduce_face(description, _remove_directions(description, face.keep_rows(kept), null, 1e-5))


def _can_be_positive(rows: Rows) -> Mask | None:
    """For each row's multiplier and then each diagonal entry, whether the linear conditions let it be non-zero."""
    signs = np.where(np.arange(len(rows)) < 2, 1.0, -1.0) / rows.divisors
    atoms, values = rows.u.shape[1], rows.linear.shape[1]
    atom_ids = np.concatenate((rows.linear, rows.sum_vectors_by_row(rows.u * rows.v)), axis=1) * signs[:, None]
    system = np.concatenate((atom_ids, np.concatenate((np.zeros((atoms, values)), -np.eye(atoms)), axis=1))).T
    system[abs(system) < 1e-12] = 0
    is_free = np.concatenate((rows.equal, np.zeros(atoms, np.bool_)))
    is_free[1] = True
    if not len(system):
        return None
    positive = np.ones(len(is_free), np.bool_)
    # The solutions form a cone, so those that can be positive can all be at least one. If they are not, the least
    # residual is a combination of the equations with no negative weight, and its positive weights mark forced zeros.
    while (signed := positive & ~is_free).any():
        columns = np.concatenate((system[:, positive], -system[:, is_free]), axis=1)
        ones = system[:, signed].sum(axis=1)
        solution = fit_nonnegative(columns, -ones)
        if solution is None:
            return None
        residual = columns @ solution + ones
        weights = residual @ system * signed
        if residual @ residual < 1e-14 or not weights.max() > 0:
            break
        positive &= weights <= 1e-3 * weights.max()
    return positive
