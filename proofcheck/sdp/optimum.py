"""A solved program, and the points that nearly attain its value."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from proofcheck.budget import Deadline
from proofcheck.sdp import interior
from proofcheck.sdp.facial_reduction import Face
from proofcheck.sdp.gram_problem import Description, Selection, count_pairs
from proofcheck.sdp.program import Floats, Iterate, Program, Solution
from proofcheck.sdp.repair import compute_principal_axes, list_witnesses
from proofcheck.sdp.witness import Witness, find_violations

PENALTIES = (1e-3, 1e-6, 1e-9, 1e-12, 1e-14)


@dataclass(frozen=True)
class Optimum:
    """The program of the pairs in `selection`. `solution` is that of `face`, on which its certificates lie.

    `primal` is a point of the whole program that is nearly optimal and feasible for all pairs, if one is known.
    """

    description: Description
    selection: Selection
    program: Program
    face: Face
    solution: Solution
    primal: Solution | None = None
    witness: Witness | None = None
    is_tight: bool = False  # whether the pairs that are left out are known not to lower the bound

    @property
    def is_zero(self) -> bool:
        """Whether the optimal value cannot be told from zero."""
        best = self.solution.best
        return (
            best.error > 1e-2
            and max(abs(best.bound), abs(best.attained), best.absolute_error) < 1e-7 * self.program.scale
        )

    @property
    def is_solved(self) -> bool:
        return self.solution.best.error <= 1e-2 or self.is_zero

    @property
    def size(self) -> float:
        """What errors in the optimal value are measured against."""
        bound = abs(self.solution.best.bound)
        return bound if 0 < bound < np.inf and not self.is_zero else 1e-3 * self.program.scale

    @cached_property
    def rank(self) -> int:
        return compute_principal_axes(self.solution)[1]

    @cached_property
    def _own_violations(self) -> list[Floats]:
        return self._measure_violations(self.face, self.solution)

    def _measure_violations(self, face: Face, solution: Solution) -> list[Floats]:
        best, centre = (face.lift_point(iterate.factor, iterate.values) for iterate in (solution.best, solution.centre))
        sizes = [family.compute_magnitudes(centre.factor, centre.values) for family in self.description.families]
        return find_violations(self.description, self.selection, best, sizes, 0.0)

    def find_violations(self, noise: float, primal: Solution | None = None) -> list[Floats]:
        """Return by how much each unselected pair is violated beyond `noise`. The list is empty if none is.

        `primal` is a solution of the whole program, to use instead of the face's own.
        """
        if count_pairs(self.selection) == count_pairs(self.description.select_all_pairs()):
            return []
        if primal is None or primal is self.solution:
            violations = self._own_violations
        else:
            violations = self._measure_violations(Face.from_program(self.program), primal)
        return (
            [violation - noise for violation in violations]
            if any((violation > noise).any() for violation in violations)
            else []
        )

    def compute_level(self, point: Witness) -> float:
        """Return the level below which a point violates the goal, less what rounding may take."""
        rows, factor, values = self.program.parts[0], point.padded, point.values
        errors = 1e-14 * rows.compute_magnitudes(factor, self.description.value_magnitudes(factor, values))
        goal, unit = point.evaluate(rows.evaluate).tolist()
        return float(-goal - errors[0] - errors[1] * abs(goal / unit)) / unit if unit > 0 else -np.inf

    def list_witnesses(self, target: float, deadline: Deadline) -> Iterator[Witness]:
        """Yield strictly feasible points with a level above `target`."""
        if self.witness is not None and self.compute_level(self.witness) > target:
            yield self.witness
        if self.primal is not None:
            yield from list_witnesses(self.description, self.selection, self.program, self.primal, target, deadline)
            if (centre := self.primal.centre).attained > target:
                yield from list_witnesses(
                    self.description, self.selection, self.program, Solution([centre], centre), target, deadline
                )

    def list_penalised_witnesses(self, target: float, deadline: Deadline) -> Iterator[Witness]:
        """Yield those that cost another solution each."""
        for penalty in PENALTIES[1:3]:
            solution = self.solve_penalised(penalty, 1e-9, deadline)
            yield from list_witnesses(self.description, self.selection, self.program, solution, target, deadline)

    def solve_penalised(
        self, penalty: float, tolerance: float, deadline: Deadline, warm_start: Iterate | None = None
    ) -> Solution:
        """Return where many points are optimal, a penalty on the trace picks one that is bounded and of low rank."""
        rows, sizes = self.program.rows, self.program.rows.sizes
        weight = penalty * self.size * sizes[1]
        program = self.program.add_trace(0, weight)
        if not self.face.constraints.all():
            # Nothing else keeps the slacks of the constraints that no certificate uses from growing.
            slacks = np.concatenate(([0, 0], ~self.face.constraints / rows.divisors[2:]))
            program = program.add_to_row(0, rows.combine_rows(weight * slacks))
        return interior.solve(program, tolerance, deadline, warm_start, certifies=False)
