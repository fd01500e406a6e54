"""Solves a description: starts from a few pairs, and adds those that the solution violates."""

from collections.abc import Callable
from dataclasses import replace
from math import inf
from typing import cast

import numpy as np
from flint import fmpq

from proofcheck.budget import Deadline
from proofcheck.sdp import interior
from proofcheck.sdp.attempts import FEW_ROWS, ProgramSolver, Solver
from proofcheck.sdp.facial_reduction import Face, reduce_face
from proofcheck.sdp.gram_problem import Description, count_pairs
from proofcheck.sdp.optimum import PENALTIES, Optimum
from proofcheck.sdp.program import Solution
from proofcheck.sdp.repair import list_witnesses
from proofcheck.sdp.witness import Witness, add_worst_pairs
from proofcheck.sdp.working_set import MAX_ROWS

_CHEAP_ROWS = 300
_SHORT_RUN = 36  # atoms, up to which another round costs more than a few idle pairs
_MAX_ROUNDS = 40
_MAX_UNSOLVED_ROUNDS = 2  # rounds that go by a point which is no solution
_MAX_STALLED_ROUNDS = 3
_LOW_RANK = 3
_COARSE_TOLERANCE = 1e-4
_LARGE_VIOLATION = 0.03
_SIGNIFICANT = 1e-3
_LARGE_SHARE = 0.3  # of all pairs
_LATE_NOISE = 0.3
_LATE_START = 0.3
_HIGH_RANK = 0.3  # of the atoms


def solve_description(
    description: Description,
    tolerance: float,
    deadline: Deadline,
    normalised: bool = False,
    wants_point: bool = True,
    is_thorough: bool = False,
    solver: Solver = interior.solve,
    is_attained: Callable[[Optimum], bool] = lambda _: False,
) -> Optimum:
    """If `normalised`, the description has no unit, and the optimum is the greatest violation per unit of trace.

    If `is_thorough`, all pairs are used where that is affordable, and the solution then satisfies every one strictly.
    """
    everything = description.select_all_pairs()
    is_affordable = count_pairs(everything) <= 2 * FEW_ROWS
    selection = everything if is_thorough and is_affordable else description.select_initial_pairs()
    attempts = ProgramSolver(description, selection, tolerance, deadline, solver)
    can_grow = solver is interior.solve and not normalised and count_pairs(everything) > _CHEAP_ROWS
    first = None if can_grow and attempts.lacks_certificate else _solve_round(attempts, None, normalised)
    if first and first.solution.best.error < tolerance and _is_hard_to_round(first, tolerance) and is_attained(first):
        return replace(first, primal=first.solution if first.face.is_unreduced else None, is_tight=True)
    grown = _solve_with_working_set(attempts, first, wants_point) if can_grow else None
    if grown and (grown.witness or not (wants_point or grown.face.is_unreduced)):
        return replace(grown, is_tight=True)
    # What is left is done in rounds, each of which solves a fixed program.
    optimum, previous = grown or first or _solve_round(attempts, None, normalised), cast(Optimum | None, None)
    selection, accuracy, unsolved_rounds, stalled_rounds = optimum.selection, tolerance, 0, 0
    for _ in range(_MAX_ROUNDS):
        description = optimum.description
        if not wants_point and count_pairs(selection) == count_pairs(everything) and accuracy == tolerance:
            return replace(optimum, is_tight=True)
        primal = optimum.solution if optimum.face.is_unreduced else _find_bounded_point(optimum, accuracy, deadline)
        noise = max(accuracy, min(primal.best.error, 1e-6))
        violations = optimum.find_violations(2 * noise, primal)
        before = optimum.solution.best if previous is None else previous.solution.best
        fall = before.bound - before.absolute_error - optimum.solution.best.bound
        is_stalled = optimum.is_solved and before.error < 1e-2 and fall <= 10 * noise * optimum.size
        is_far = count_pairs(everything) <= _CHEAP_ROWS and any(
            violation.max() > _LARGE_VIOLATION for violation in violations
        )
        is_near = is_stalled and accuracy == tolerance and not is_far and not grown
        # Equations fix the rank, as orthogonal slopes do, or take more dimensions than a lower rank would save.
        wants_sparse = violations or (wants_point and not optimum.program.rows.equal.any())
        if is_near and wants_sparse and optimum.face.is_unreduced and optimum.rank > _LOW_RANK:
            # The bound may be tight already, with only the centre of a large optimal face infeasible.
            optimum = replace(optimum, witness=_find_low_rank_witness(optimum, 3 * noise, deadline))
        is_last = optimum.is_solved or not count_pairs(selection) < count_pairs(everything) <= FEW_ROWS
        if optimum.witness is not None or (not violations and is_last and accuracy == tolerance):
            return replace(optimum, primal=None if violations else primal, is_tight=True)
        wider = (
            add_worst_pairs(violations, selection, 3 if len(description.atoms) <= _SHORT_RUN else 2)
            if violations
            else selection
        )
        is_plain = optimum.is_solved and optimum.face.is_unreduced
        if count_pairs(everything) <= max(2 * count_pairs(wider), _CHEAP_ROWS if is_plain else FEW_ROWS):
            wider = everything
        # Where the bound stays level and new pairs keep failing, they would come in one by one.
        stalled_rounds += is_stalled
        wider = everything if stalled_rounds > _MAX_STALLED_ROUNDS and is_affordable else wider
        unsolved_rounds += optimum.is_zero or not optimum.is_solved
        if count_pairs(wider) > MAX_ROWS or (unsolved_rounds > _MAX_UNSOLVED_ROUNDS and count_pairs(wider) > FEW_ROWS):
            break
        # While the bound is still falling, a rough solution is enough to show which pairs are needed.
        is_rough = violations and count_pairs(wider) < count_pairs(everything) and (previous is None or not is_stalled)
        selection, previous, accuracy = wider, optimum, max(tolerance, _COARSE_TOLERANCE) if is_rough else tolerance
        optimum = _solve_round(ProgramSolver(description, selection, accuracy, deadline, solver), previous, normalised)
    return optimum


def _solve_round(attempts: ProgramSolver, previous: Optimum | None, normalised: bool) -> Optimum:
    warm_start = None
    # With many new rows, the old solution is a worse start than none.
    if previous is not None and count_pairs(attempts.selection) < 1.1 * count_pairs(previous.selection):
        is_usable = previous.face.is_unreduced and previous.solution.best.error < 1e-2
        warm_start = previous.solution.centre if is_usable else None
    return attempts.solve_normalised(warm_start) if normalised else attempts.solve(warm_start)


def _solve_with_working_set(attempts: ProgramSolver, first: Optimum | None, wants_point: bool) -> Optimum | None:
    """Solve again while the selection grows, if `first` violates other pairs. Return None otherwise, or on failure."""
    is_usable = first is not None and first.is_solved and not first.is_zero
    violations = first.find_violations(2 * attempts.tolerance) if first and is_usable else []
    worst = max((float(violation.max()) for violation in violations), default=0.0)
    if first is not None and worst < _SIGNIFICANT:
        return None
    if first is None or not first.face.is_unreduced:
        return _solve_on_common_face(attempts, 0.0 if wants_point else _LATE_NOISE)
    description, selection = first.description, first.selection
    share = count_pairs(violation > 0 for violation in violations) / count_pairs(description.select_all_pairs())
    has_equations = bool(description.facts.equal.any())  # the early iterates violate them, and so mislead
    is_far = worst > _LARGE_VIOLATION and share > _LARGE_SHARE and not has_equations
    is_high_rank = first.rank > _HIGH_RANK * len(description.atoms)
    # Unless it is far off, the first solution predicts the missing pairs better than the early iterates would.
    first_gap = inf if is_far else _LATE_START if is_high_rank or worst > _LARGE_VIOLATION else 0.0
    first_gap /= 10 if has_equations else 1
    selection = selection if is_far else add_worst_pairs(violations, selection, 2)
    # A point that satisfies every pair strictly needs no repair, which is costly at a high rank.
    needs_strict = wants_point and first_gap > 0 and not has_equations
    attempts = replace(attempts, description=description, selection=selection)
    return attempts.solve_with_working_set(
        Face.from_program(description.build_program(selection)), 0.0 if needs_strict else _LATE_NOISE, first_gap
    )


def _solve_on_common_face(attempts: ProgramSolver, noise: float) -> Optimum | None:
    """Pairs that no certificate can use would destroy the interior, so the face is found among all pairs."""
    description = attempts.description
    if count_pairs(everything := description.select_all_pairs()) > MAX_ROWS:
        return None
    program = description.build_program(everything)
    if (face := reduce_face(description, Face.from_program(program))) is None:
        return None
    usable = description.restrict_pairs(description.split_rows(face.constraints, everything))
    selection = (
        usable.select_all_pairs()
        if count_pairs(usable.select_all_pairs()) <= _CHEAP_ROWS
        else usable.select_initial_pairs()
    )
    constraints = np.concatenate(
        (face.constraints[: len(description.facts)], np.ones(count_pairs(selection), np.bool_))
    )
    start = face.with_program(usable.build_program(selection), constraints)
    if (
        optimum := replace(attempts, description=usable, selection=selection).solve_with_working_set(start, noise)
    ) is None:
        return None
    witness = face.lift_point(optimum.solution.best.factor, optimum.solution.best.values, program)
    is_feasible = (witness.evaluate(program.rows.evaluate) >= 0)[2:][~program.rows.equal[2:]].all()
    is_rational = all(type(entry) is fmpq for flat in face.flats for entry in flat.values())
    return replace(optimum, description=description, witness=witness if is_feasible and is_rational else None)


def _find_bounded_point(optimum: Optimum, tolerance: float, deadline: Deadline) -> Solution:
    """Return a point that stays bounded along the flat directions, and loses as little as need be."""
    best, chosen = -np.inf, None
    for penalty in PENALTIES:
        solution = optimum.solve_penalised(penalty, tolerance, deadline, chosen.centre if chosen else None)
        level = optimum.compute_level(
            Face.from_program(optimum.program).lift_point(solution.best.factor, solution.best.values)
        )
        if chosen is not None and (level < best or solution.best.error > 1e-3):
            break
        best, chosen = level, solution
        if level >= optimum.solution.best.bound - 3 * tolerance * optimum.size or optimum.find_violations(
            1e-2, solution
        ):
            break
    return chosen or solution


def _is_hard_to_round(optimum: Optimum, tolerance: float) -> bool:
    """Return whether the point has a high rank, or violates an unselected pair."""
    return optimum.rank > _LOW_RANK or bool(optimum.find_violations(2 * tolerance))


def _find_low_rank_witness(optimum: Optimum, loss: float, deadline: Deadline) -> Witness | None:
    bound, atoms = optimum.solution.best.bound, len(optimum.description.atoms)
    sparse = optimum.solve_penalised(
        0.03 * max(1, atoms / 40), _COARSE_TOLERANCE / 10, deadline, optimum.solution.centre
    )
    if optimum.compute_level(
        optimum.face.lift_point(sparse.best.factor, sparse.best.values)
    ) < bound - _COARSE_TOLERANCE * optimum.size or optimum.find_violations(_COARSE_TOLERANCE, sparse):
        return None
    sparse = replace(sparse, centre=optimum.solution.centre)
    return next(
        list_witnesses(
            optimum.description, optimum.selection, optimum.program, sparse, bound - loss * optimum.size, deadline
        ),
        None,
    )
