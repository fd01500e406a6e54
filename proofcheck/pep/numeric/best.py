"""The best value of a constant that enters a claim linearly, between two bounds that the kernel has accepted."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

from proofcheck.api.lemma import Find
from proofcheck.budget import Deadline, set_precision
from proofcheck.errors import InputError, OutOfTime, Rejected, Unsupported
from proofcheck.kernel.syntax.node import contains_op
from proofcheck.kernel.syntax.statement import Statement
from proofcheck.pep.numeric.bound_certification import refute_up_to
from proofcheck.pep.numeric.decision import DEFAULT_SECONDS
from proofcheck.pep.numeric.enclosure import Enclosure
from proofcheck.pep.numeric.enclosure_search import EnclosureSearch
from proofcheck.pep.numeric.extension_points import find_extension_points
from proofcheck.pep.numeric.lowered import BoundQuery, build_query
from proofcheck.pep.numeric.member_search import MemberSearch
from proofcheck.pep.numeric.primal_rounding import describe_relaxation
from proofcheck.pep.numeric.solving import (
    describe_omission,
    get_estimate,
    solve_reduced,
    solve_spectral,
    solve_weakest_goal,
)
from proofcheck.sdp import interior
from proofcheck.sdp.attempts import Solver
from proofcheck.sdp.constraint_generation import solve_description
from proofcheck.sdp.threads import configure_numerics

_COMPONENTS = 2
_TOLERANCE = 2e-8  # of an estimate
_MAX_ENUMERATED_ATOMS = 70  # of a statement whose draws are written out


@configure_numerics()
def estimate(
    statement: Statement, find: Find, deadline: Deadline | None = None, solver: Solver = interior.solve
) -> float | None:
    """Return the best value in floating point, with nothing certified. None if it is infinite, or the solver fails."""
    query = build_query(statement, find)
    deadline = deadline or Deadline.after(DEFAULT_SECONDS)
    with set_precision(query.lowered.plan.bits):
        if (
            solver is interior.solve
            and (spectral := solve_spectral(query, _TOLERANCE, deadline))
            and spectral.search.level
        ):
            return query.to_value(spectral.search.level)
        search = partial(solve_description, tolerance=_TOLERANCE, deadline=deadline, wants_point=False, solver=solver)
        goal = solve_reduced(query, search)
        if (
            goal is not None
            and not goal.reduction.preserves_value
            and (result := EnclosureSearch(query, deadline, 1e-6, solver).run_reduced())
        ):
            return result.estimate
        if goal is None or not goal.reduction.preserves_value:
            members = MemberSearch(query, 4 * _TOLERANCE, deadline)
            goal = solve_weakest_goal(query, partial(search, is_attained=members.attains))
    if omission := describe_omission(goal.optimum):
        raise Unsupported(omission)
    if goal.optimum.is_zero:
        # A value that is tiny in the solver's units need not be tiny in the user's, so zero must be proved.
        result = enclose_relaxation(statement, find, deadline, solver=solver)
        return result.estimate if result.proved_value and (result.estimate or not result.proved_value.value) else None
    return get_estimate(query, goal.optimum) if goal.optimum.is_tight else None


@configure_numerics()
def best_value(
    statement: Statement,
    find: Find,
    deadline: Deadline | None = None,
    width: float = 1e-6,
    solver: Solver = interior.solve,
    refine: int = 0,
) -> Enclosure:
    """Enclose the best value of `find.parameter`, to a relative `width` if floating point allows.

    Conditions that are only necessary are tightened `refine` times, by samples where the worst case cannot be extended.

    Raises Unsupported if another parameter is symbolic or this one enters nonlinearly, and OutOfTime if no bound is
    proved by the deadline.
    """
    deadline = deadline or Deadline.after(DEFAULT_SECONDS)
    enclosure = enclose_relaxation(statement, find, deadline, width, solver, refine)
    is_random = contains_op((*statement.setting.hypotheses, statement.claim), "component", "coin")
    if is_random and enclosure.proof is not None and enclosure.instance is None and not statement.domain.variables:
        with suppress(Unsupported, InputError, Rejected, OutOfTime):
            return _add_enumerated_instance(statement, find, enclosure, deadline, width)
    return enclosure


@configure_numerics()
def enclose_relaxation(
    statement: Statement,
    find: Find,
    deadline: Deadline,
    width: float = 1e-6,
    solver: Solver = interior.solve,
    refine: int = 0,
) -> Enclosure:
    """Return the same, except that expectations are not written out, and so give the safe bound alone."""
    query = build_query(statement, find)
    for refined in reversed(_list_refinements(query, refine, deadline)):
        if (enclosure := EnclosureSearch(refined, deadline, width, solver).run()).proof is not None:
            return enclosure
    if query.lowered.has_plain_balls:
        if quick := EnclosureSearch(query, deadline, width, solver).run_once():
            return quick
        query = build_query(statement, find, cancels=True)
    return EnclosureSearch(query, deadline, width, solver).run()


def _add_enumerated_instance(
    statement: Statement, find: Find, enclosure: Enclosure, deadline: Deadline, width: float
) -> Enclosure:
    """Return the violated bound for two components, which the worst case over all numbers of them is at least."""
    from proofcheck.pep.enumerated import Enumeration  # it brings the whole search for counterexamples

    enumeration = Enumeration(statement, _COMPONENTS)
    query = build_query(enumeration.build_statement(), find, cancels=True)
    if len(query.lowered.problem.symbols.atoms) > _MAX_ENUMERATED_ATOMS or describe_relaxation(query.lowered):
        return enclosure
    real = EnclosureSearch(query, deadline, width, interior.solve).run()
    if real.instance is None or real.refuted is None or real.refuted_value is None:
        return enclosure
    instance = enumeration.gather_instance(real.refuted, real.instance)
    if (refuted_range := refute_up_to(replace(query, statement=statement), real.refuted_value, instance)) is None:
        return enclosure
    enclosure = replace(enclosure, refuted_range=refuted_range)
    is_wide = (enclosure.width or 0) > width
    return replace(
        enclosure, note="one end is for two components, and the other from a relaxation for any number" * is_wide
    )


def _list_refinements(query: BoundQuery, rounds: int, deadline: Deadline) -> list[BoundQuery]:
    """Return the same question with more and more samples. The kernel needs no further theorem for these."""
    enclosure: list[BoundQuery] = []
    while len(enclosure) < rounds and not query.lowered.problem.region.is_empty():
        with set_precision(query.lowered.plan.bits):
            optimum = solve_weakest_goal(query, partial(solve_description, tolerance=1e-5, deadline=deadline)).optimum
        if not (
            optimum.is_solved
            and optimum.primal
            and (calls := find_extension_points(optimum.description, optimum.primal.best))
        ):
            break
        enclosure.append(query := build_query(query.statement, query.find, True, (*query.lowered.plan.extras, *calls)))
    return enclosure
