"""The small SDPs of the search: the largest margin of the multipliers, and their least cost.

Whatever the solver says of its status, the margin is measured afresh on the multipliers that it returns.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from proofcheck.budget import Deadline
from proofcheck.prove.search.arrays import (
    ZERO_TOLERANCE,
    Flags,
    Floats,
    Indices,
    ScaledSystem,
    find_independent_rows,
    normalize_rows,
)
from proofcheck.sdp.backends.clarabel import solve_with_clarabel
from proofcheck.sdp.cone_program import ConeProgram, ConeSolution

_MAX_MULTIPLIER = 2e3  # scaled multipliers stay below this, so that a problem that is feasible only in the limit is not
_MAX_MARGIN = 0.1
_MIN_STRICT_MULTIPLIER = 1e-4
_RELAXATION = 1e-9


@dataclass(frozen=True)
class MarginSolution:
    margin: float  # the least of the signed multipliers and of the residual's eigenvalues
    bound: float  # the solver's estimate of a margin that no multipliers exceed, however large they are
    multipliers: Floats | None = None  # scaled


class MultiplierSubspace:
    """The multipliers that satisfy the equations, and the part of the residual that must be semidefinite."""

    def __init__(self, arrays: ScaledSystem) -> None:
        self.arrays = arrays
        equations, zero_count = arrays.linear, 0
        while True:
            self._solve_equations(equations)
            pencil = np.concatenate(
                [arrays.gram[:, :, :-1] @ self._directions, self.compute_residual(self._base)[:, :, None]], 2
            )
            flat = np.abs(pencil.diagonal()).max(axis=0, initial=0.0) < ZERO_TOLERANCE
            # A zero on the diagonal forces its row to zero. Left to the solver, that costs half of the digits.
            if self.misfit > ZERO_TOLERANCE or flat.sum() <= zero_count or np.abs(pencil[flat]).max() < ZERO_TOLERANCE:
                break
            rows = arrays.gram[flat][np.abs(pencil[flat]).max(axis=2) >= ZERO_TOLERANCE]
            equations, zero_count = np.vstack([equations, normalize_rows(rows)]), int(flat.sum())
        self._pencil = pencil

    def _solve_equations(self, equations: Floats) -> None:
        left, sizes, right = np.linalg.svd(equations[:, :-1])
        rank = int((sizes > 1e-10).sum())
        self._normals, self._directions = right[:rank], right[rank:].T
        self._base: Floats = self._normals.T @ (left[:, :rank].T @ -equations[:, -1] / sizes[:rank])
        self._size = float(np.abs(self._base).max(initial=1.0))
        self.misfit = float(np.abs(equations[:, :-1] @ self._base + equations[:, -1]).max(initial=0.0)) / self._size

    @property
    def dimension(self) -> int:
        return int(self._directions.shape[1])

    @cached_property
    def _signed(self) -> Flags:
        """The signed multipliers, but for those that the equations make zero."""
        is_zero = np.maximum(np.abs(self._base), np.abs(self._directions).max(axis=1, initial=0.0)) < ZERO_TOLERANCE
        signed: Flags = self.arrays.signed & ~is_zero
        return signed

    @cached_property
    def spanning_atoms(self) -> Indices:
        """Atoms whose rows span the residual's, for all multipliers. The rest only add symmetries, like translation."""
        rows = self._pencil.reshape(len(self._pencil), self._pencil[:1].size)
        return np.array(find_independent_rows(rows), dtype=np.intp)

    def compute_residual(self, multipliers: Floats) -> Floats:
        matrix: Floats = self.arrays.gram[:, :, :-1] @ multipliers + self.arrays.gram[:, :, -1]
        return matrix

    def measure_margin(self, multipliers: Floats) -> float:
        arrays, matrix = self.arrays, self.compute_residual(multipliers)[self.spanning_atoms][:, self.spanning_atoms]
        strictness = [] if arrays.strict is None else [multipliers[arrays.strict].sum() - _MIN_STRICT_MULTIPLIER]
        return float(min([_MAX_MARGIN, *multipliers[self._signed], *np.linalg.eigvalsh(matrix)[:1], *strictness]))

    def maximize_margin(self) -> MarginSolution:
        """Multipliers with the largest margin; among those, ones in the middle."""
        if self.misfit > 1e-8:
            return MarginSolution(-max(self.misfit, 1e-4), -max(self.misfit, 1e-4))
        if not self.dimension:
            margin = self.measure_margin(self._base)
            return MarginSolution(margin, margin, self._base)
        return self._solve_program(None)

    def minimize_cost(self, costs: Floats) -> MarginSolution:
        """Return the multipliers of least cost among those with a margin of about zero or more."""
        return self._solve_program(costs) if self.dimension and self.misfit <= 1e-8 else self.maximize_margin()

    @property
    def equations(self) -> Floats:
        """Orthonormal rows that vanish on the multipliers followed by 1."""
        return np.column_stack([self._normals, -self._normals @ self._base])

    def get_blocks(self) -> list[Floats]:
        """Return the diagonal blocks of the residual on the live atoms. Their last axis is that of `equations`."""
        blocks = self.arrays.blocks[self.spanning_atoms]
        groups = [self.spanning_atoms[blocks == block] for block in sorted(set(blocks.tolist()))]
        return [self.arrays.gram[np.ix_(atoms, atoms)] for atoms in groups]

    @cached_property
    def _constraints(self) -> tuple[Floats, Floats, list[Floats]]:
        """The equations, inequalities and blocks, whose last axis multiplies (multipliers, margin, 1)."""
        arrays, count = self.arrays, len(self._base)
        identity = np.eye(count)
        free = identity[~arrays.signed]
        parts = [
            (-np.vstack([arrays.signed[None, :], free, -free]) / (_MAX_MULTIPLIER * self._size), 0.0, 1.0),
            (identity[self._signed], -1.0, 0.0),
            (np.zeros((1, count)), -1.0, _MAX_MARGIN),
        ]
        if arrays.strict is not None:
            parts.append((1.0 * arrays.strict[None, :], -1.0, -_MIN_STRICT_MULTIPLIER))
        inequalities = np.vstack([np.hstack([rows, np.full((len(rows), 2), tail)]) for rows, *tail in parts])
        equations = self.equations
        return (
            np.column_stack([equations[:, :-1], np.zeros(len(equations)), equations[:, -1]]),
            inequalities,
            [np.dstack([block[:, :, :-1], -np.eye(len(block)), block[:, :, -1]]) for block in self.get_blocks()],
        )

    def _solve_program(self, costs: Floats | None) -> MarginSolution:
        count = len(self._base)
        equations, inequalities, blocks = self._constraints
        if costs is None:
            program = ConeProgram(-np.eye(count + 1)[-1], equations, inequalities, blocks)
        else:
            program = ConeProgram(
                costs, _fix_margin(equations), _fix_margin(inequalities), list(map(_fix_margin, blocks))
            )
        solution = solve_scaled(program)
        if solution is None:
            return MarginSolution(-1.0, math.inf)
        multipliers = self._base + self._directions @ (self._directions.T @ solution.primal[:count])
        bound = math.inf
        if costs is None:
            # The duals of the limit on the multipliers tell how much of the margin is lost to that limit.
            loss = solution.inequality_duals[: 1 + 2 * (~self.arrays.signed).sum()].sum()
            bound = get_dual_objective(program, solution) + 3 * float(loss)
        return MarginSolution(self.measure_margin(multipliers), bound, multipliers)


def _fix_margin(constraint: Floats) -> Floats:
    """Fix the margin, the last variable of `constraint`, at a slightly negative value."""
    constant = constraint[..., -1:] - _RELAXATION * constraint[..., -2:-1]
    return np.concatenate([constraint[..., :-2], constant], axis=-1)


def solve_scaled(program: ConeProgram, tolerance: float = 1e-10) -> ConeSolution | None:
    """Solve a program whose entries are already near 1, within a fixed number of iterations."""
    return solve_with_clarabel(program, tolerance, Deadline(math.inf), max_iterations=50, equilibrate=False)


def get_dual_objective(program: ConeProgram, solution: ConeSolution) -> float:
    """Return the constants of the constraints, weighted by their duals."""
    blocks = zip(solution.block_duals, program.blocks, strict=True)
    return float(
        solution.equation_duals @ program.equations[:, -1]
        + solution.inequality_duals @ program.inequalities[:, -1]
        + sum(np.vdot(dual, block[:, :, -1]) for dual, block in blocks)
    )
