"""Solves one program: as it is, or else in a preconditioned basis, or else on a face."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf

import numpy as np

from proofcheck.budget import Deadline
from proofcheck.sdp import interior
from proofcheck.sdp.facial_reduction import MAX_NARROWINGS, Face, maximise_slack, narrow_face, reduce_face
from proofcheck.sdp.gram_problem import Description, Selection, count_pairs, precondition
from proofcheck.sdp.optimum import Optimum
from proofcheck.sdp.program import Iterate, Program, Rows, Solution, triangularise
from proofcheck.sdp.working_set import WorkingSet

FEW_ROWS = 400
_CAP = 1e3
_MAX_SIZE_RATIO = 3e4  # the ratio between the sizes of two steps past which the atoms are a poor basis
_MAX_PRECONDITIONINGS = 12

type Solver = Callable[[Program, float, Deadline, Iterate | None], Solution]


@dataclass(frozen=True)
class ProgramSolver:
    description: Description
    selection: Selection
    tolerance: float
    deadline: Deadline
    solver: Solver

    @cached_property
    def _program(self) -> Program:
        return self.description.build_program(self.selection)

    @cached_property
    def _reduced_face(self) -> Face | None:
        return reduce_face(self.description, Face.from_program(self._program))

    @property
    def lacks_certificate(self) -> bool:
        """Whether flat directions already show that the selected pairs bound nothing."""
        return self.description.is_flat and self._reduced_face is None

    def solve_normalised(self, warm_start: Iterate | None) -> Optimum:
        """The greatest violation per unit of trace. The trace does not bound the function values, so it is capped."""
        rows = self.description.build_program(self.selection).normalise_by_trace(self.description.constant).rows
        cap = rows.combine_rows(np.concatenate(([1, _CAP], np.zeros(len(rows) - 2))))
        return self._solve_unreduced(Program(Rows.stack([rows, cap])), warm_start)

    def solve(self, warm_start: Iterate | None) -> Optimum:
        program = self._program
        plain = None if self.description.is_flat else self._solve_unreduced(program, warm_start)
        if plain is not None and self._is_accurate(plain):
            return (self._solve_preconditioned(plain) if _needs_preconditioning(plain) else None) or plain
        face = self._reduced_face
        if face is None:
            return plain or self._solve_unreduced(program, None)
        if plain is None or not face.is_unreduced:
            optimum = self._reduce_until_definite(self._solve_on_face(program, face))
        else:
            optimum = self._solve_preconditioned(plain) or self._reduce_until_definite(plain)
        if plain is None or not plain.is_solved:
            return optimum
        return optimum if optimum.is_solved and not _is_below(optimum, plain) else plain

    def solve_with_working_set(self, face: Face, noise: float, first_gap: float = inf) -> Optimum | None:
        """Solve on `face` with a `WorkingSet`. Return None unless that gives an accurate, definite solution."""
        working_set = WorkingSet(self.description, self.selection, face, noise, first_gap)
        solution = interior.solve(face.program, self.tolerance, self.deadline, separate=working_set.separate)
        face, solution = working_set.reorder(solution)
        program = face.program if face.is_unreduced else self.description.build_program(working_set.selection)
        optimum = Optimum(self.description, working_set.selection, program, face, solution)
        return optimum if self._is_accurate(optimum, 100) else None

    def _solve_on_face(self, program: Program, face: Face, warm_start: Iterate | None = None) -> Optimum:
        solution = self.solver(face.program, self.tolerance, self.deadline, warm_start)
        return Optimum(self.description, self.selection, program, face, solution)

    def _solve_unreduced(self, program: Program, warm_start: Iterate | None) -> Optimum:
        optimum = self._solve_on_face(program, Face.from_program(program), warm_start)
        return (
            optimum
            if warm_start is None or self._is_accurate(optimum)
            else self._solve_on_face(program, Face.from_program(program))
        )

    def _is_accurate(self, optimum: Optimum, margin: float = 1) -> bool:
        best = optimum.solution.best
        return best.error < margin * self.tolerance and best.congruence is not None

    def _solve_preconditioned(self, optimum: Optimum) -> Optimum | None:
        """Each solution, however poor, is the pilot run for the next preconditioned basis."""
        is_away = not optimum.is_solved and optimum.solution.best.attained > optimum.program.scale
        if is_away and count_pairs(self.selection) < count_pairs(self.description.select_all_pairs()) <= FEW_ROWS:
            return None  # more often than a huge value, this means that pairs are missing
        for _ in range(_MAX_PRECONDITIONINGS):
            if not _needs_preconditioning(optimum):
                break
            framed, start = precondition(optimum.description, optimum.solution.centre)
            if start.attained > 2 * abs(start.bound):  # the multipliers could not keep up, so they start far ahead
                start = replace(start, mean=1e15 * start.attained)
            program = framed.build_program(self.selection)
            optimum = replace(self, description=framed)._solve_on_face(program, Face.from_program(program), start)
            if self._is_accurate(optimum, 10) and not _needs_preconditioning(optimum):
                return optimum
        return None

    def _reduce_until_definite(self, optimum: Optimum) -> Optimum:
        """Narrow the face until it has a definite certificate."""
        for _ in range(MAX_NARROWINGS):
            best = optimum.solution.best
            if self._is_accurate(optimum, 100) or not best.error < 0.1 or self.description.preconditioner is not None:
                break
            # Every level above the bound has its certificates on the same face.
            level = best.bound + optimum.size / 2
            middle = maximise_slack(self.description, optimum.face, level, self.deadline).best
            face = narrow_face(self.description, optimum.face, level, middle)
            smaller = None if face is None else self._solve_on_face(optimum.program, face)
            # A face that was misread shows itself by a higher bound.
            ceiling = best.bound + 10 * best.absolute_error + 1e-4 * optimum.size
            if smaller is None or not smaller.is_solved or smaller.solution.best.bound > ceiling:
                break
            if _is_below(smaller, optimum):
                break
            optimum = smaller
        return optimum


def _is_below(narrow: Optimum, wide: Optimum) -> bool:
    """Fewer certificates cannot give a better bound, so such a solution is an artefact of rounding."""
    best = wide.solution.best
    return narrow.solution.best.bound < best.attained - 10 * best.absolute_error - 0.1 * wide.size


def _needs_preconditioning(optimum: Optimum) -> bool:
    if not optimum.description.can_be_preconditioned:
        return False
    sizes = abs(triangularise(optimum.solution.centre.factor).diagonal())
    if optimum.solution.best.error < 1e-2:
        return bool(sizes.max() > _MAX_SIZE_RATIO * sizes.min() > 0)
    return bool(1e-80 < optimum.program.scale < 1e60 and 1e20 > max(1, sizes.max()) > 100 * min(1, sizes.min()) > 0)
