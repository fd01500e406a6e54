"""The value of a question in floating point."""

from typing import NamedTuple

from proofcheck.budget import Deadline
from proofcheck.kernel.lowering.problem import LoweredProblem
from proofcheck.pep.numeric.lowered import BoundQuery, Pencil
from proofcheck.pep.numeric.reductions.base import Reduction, Search
from proofcheck.pep.numeric.reductions.operator_as_identity import OperatorAsIdentity
from proofcheck.pep.numeric.reductions.run_difference import RunDifference
from proofcheck.pep.numeric.reductions.set_as_function import SetAsFunction
from proofcheck.pep.numeric.spectral import SpectralProgram, solve_on_spectrum
from proofcheck.printing import format_text
from proofcheck.sdp.gram_problem import NEEDS_NUMBERS, describe_problem
from proofcheck.sdp.optimum import Optimum

_REDUCTIONS: tuple[type[Reduction], ...] = (RunDifference, SetAsFunction, OperatorAsIdentity)


class SolvedGoal(NamedTuple):
    pencil: Pencil
    optimum: Optimum
    reduction: Reduction


def solve_weakest_goal(query: BoundQuery, search: Search) -> SolvedGoal:
    """Of the goals that the constant enters, return an unsolved one, or else the one that needs the weakest claim."""
    pencils = [pencil for pencil in query.pencils if pencil.slope.terms]
    identities = [Reduction(describe_problem(query.lowered.problem, pencil.base, pencil.slope)) for pencil in pencils]
    goals = [
        SolvedGoal(pencil, search(identity.description), identity)
        for pencil, identity in zip(pencils, identities, strict=True)
    ]
    return min(goals, key=lambda goal: (goal.optimum.is_solved, -goal.optimum.solution.best.bound))


def solve_reduced(query: BoundQuery, search: Search) -> SolvedGoal | None:
    """Solve the program of the first reduction that applies. Return None if there is none, or the solver fails."""
    problem, pencil = query.lowered.problem, query.single_pencil
    for kind in _REDUCTIONS if pencil else ():
        if pencil and kind.accepts(problem) and (reduction := kind.apply(problem, pencil.base, pencil.slope)):
            optimum = search(reduction.description)
            return SolvedGoal(pencil, optimum, reduction) if optimum.is_solved else None
    return None


def solve_spectral(query: BoundQuery, tolerance: float, deadline: Deadline) -> SpectralProgram | None:
    pencil = query.single_pencil
    return (
        None
        if pencil is None
        else solve_on_spectrum(query.lowered.problem, pencil.base, pencil.slope, tolerance, deadline)
    )


def may_reduce(problem: LoweredProblem) -> bool:
    """Return whether `solve_reduced` may apply, once irrational numbers can cancel."""
    return any(kind.accepts(problem) for kind in _REDUCTIONS)


def get_estimate(query: BoundQuery, optimum: Optimum) -> float | None:
    if not optimum.is_solved:
        return None
    best = optimum.solution.best
    return 0.0 if optimum.is_zero else query.to_value((best.bound + best.attained) / 2)


def describe_omission(optimum: Optimum) -> str:
    """Name a fact that the program omits, so that its value may be too conservative. Return "" if there is none."""
    if not optimum.description.omitted_facts:
        return ""
    fact = min(optimum.description.omitted_facts, key=lambda fact: fact.hypothesis is None)
    if fact.hypothesis is None:
        subject = " of ".join([f"the condition “{fact.name}”", *map(format_text, fact.terms[:1])])
    else:
        subject = (
            f"the hypothesis {format_text(optimum.description.problem.lowering.setting.hypotheses[fact.hypothesis])}"
        )
    return f"{subject} cannot be used: {NEEDS_NUMBERS}"
