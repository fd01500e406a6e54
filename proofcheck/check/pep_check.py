"""The PEP check: the worst case over the whole class, at sample values of the parameters."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice

from proofcheck import pep
from proofcheck.budget import Deadline
from proofcheck.check.parameter_points import (
    ParameterPoint,
    generate_index_points,
    generate_parameter_points,
    label_point,
    lower_at_indices,
)
from proofcheck.check.reproducible_rounding import round_reproducibly
from proofcheck.check.result import Check, Outcome
from proofcheck.errors import InputError, Rejected, Unsupported
from proofcheck.invariant_search import check_counterexample
from proofcheck.kernel.counterexample import Instance
from proofcheck.kernel.proof.certificate import Proof
from proofcheck.kernel.proof.check import list_tasks
from proofcheck.kernel.proof.goal import Goal
from proofcheck.kernel.syntax.node import walk_subtrees
from proofcheck.kernel.syntax.statement import Statement
from proofcheck.pep.enumerated import Enumeration
from proofcheck.prove import norms, pattern_matching, search
from proofcheck.prove.search.sampling import generate_samples
from proofcheck.sdp import interior
from proofcheck.sdp.attempts import Solver
from proofcheck.sdp.constraint_generation import solve_description
from proofcheck.sdp.gram_problem import describe_problem

NOT_LINEAR = "the claim is not linear in function values and inner products"
_COMPONENT_COUNT = 2
_VIOLATION_THRESHOLD = 1e-5
_MAX_SCREENED_ATOMS = 24


def get_index_offsets(statement: Statement, deep: bool) -> tuple[int, ...]:
    """Return the index offsets to test: several for a rate, since only a one-step claim is alike at every step."""
    setting, claim = statement.setting, statement.claim
    variables = [variable for variable in statement.domain.variables if variable in claim.free]
    if any(pattern_matching.is_cumulative(setting, claim, variable) for variable in variables):
        return (0, 1, 2, 4, 8) if deep and not pattern_matching.is_stochastic(setting, claim) else (1, 2, 0)
    return (0, 1) if deep else (0,)


def check_worst_case(statement: Statement, deadline: Deadline, seed: int, hint: ParameterPoint | None = None) -> Check:
    """Run the PEP check. `hint` is a point at which a counterexample is known."""
    return summarize_margins(measure_margins(statement, deadline, seed, hint))


def measure_margins(
    statement: Statement, deadline: Deadline, seed: int, hint: ParameterPoint | None, solver: Solver = interior.solve
) -> Iterator[tuple[float, ParameterPoint]]:
    """Yield the worst violation at `hint` and at sample points, up to the first that is clearly positive."""
    for point in chain(
        [hint] if hint else [], generate_parameter_points(statement, seed, get_index_offsets(statement, False)[:2], 2)
    ):
        with suppress(Unsupported, InputError):
            if (margin := pep.margin(point.substitute_into(statement), deadline=deadline, solver=solver)) is not None:
                yield margin, point
                if margin > _VIOLATION_THRESHOLD:
                    return


def summarize_margins(margins: Iterable[tuple[float, ParameterPoint]]) -> Check:
    if not (measured := list(margins)):
        return Check(Outcome.NOT_APPLICABLE, NOT_LINEAR)
    margin, point = max(measured, key=lambda pair: pair[0])
    if margin > _VIOLATION_THRESHOLD:
        location = f" at {point}" if point.values else ""
        return Check(Outcome.FAILED, f"the worst case violates it by {margin:.2g} of the Gram matrix's trace{location}")
    # The number of samples at which a solver converges depends on rounding, so it is not reported.
    samples_note = " at the sampled parameters" if point.values else ""
    return Check(Outcome.PASSED, f"the worst case over the class shows no violation{samples_note}")


def check_each_case(
    statement: Statement, proof: Proof, seed: int, deadline: Deadline, solver: Solver | None = None
) -> Check:
    """For a claim that one SDP cannot state well, solve the worst case of each case of `proof`, with all facts."""
    cases = [(task, case) for _, task, case in list_tasks(statement, proof)]
    if any(case.plan.bits for _, case in cases):
        return Check(Outcome.NOT_APPLICABLE, "its proof computes with irrational numbers, which this SDP cannot sample")
    goals = [goal for task, case in cases for goal in Goal.list_goals(task.lower_claim(case.plan, case.uses))]
    if any(norms.has_norms(goal) for goal in goals):
        return Check(Outcome.NOT_APPLICABLE, NOT_LINEAR)
    if all(_is_feasible(goal, seed, deadline, solver) for goal in goals):
        return Check(Outcome.PASSED, "the worst case of each step of its proof shows no violation")
    return Check(Outcome.INCONCLUSIVE, "the SDP is a relaxation here, and too weak to confirm the claim")


def _is_feasible(goal: Goal, seed: int, deadline: Deadline, solver: Solver | None) -> bool:
    """Return whether `solver`, or else the proof search's screening, finds no violation of `goal` at sample points."""
    if solver is None:
        return search.screen_goal(goal, seed).feasible
    with suppress(Unsupported):
        for sample in islice(generate_samples(goal.region, range(len(goal.problem.symbols.parameters)), seed, 2), 2):
            description = describe_problem(goal.problem, goal.form, point=sample.point)
            optimum = solve_description(description, 1e-4, deadline, normalised=True, wants_point=False, solver=solver)
            if not optimum.is_solved or optimum.solution.best.bound > _VIOLATION_THRESHOLD:
                return False
        return True
    return False


def _generate_infeasible_points(statement: Statement, seed: int) -> Iterator[ParameterPoint]:
    """Yield points at which no multipliers exist, and so a false claim probably has a counterexample."""
    for indices in generate_index_points(statement, get_index_offsets(statement, True)):
        problem = lower_at_indices(statement, indices)
        if problem and len(problem.symbols.atoms) > _MAX_SCREENED_ATOMS:
            for point in generate_parameter_points(indices.substitute_into(statement), seed, (0,), 3):
                yield ParameterPoint({**indices.values, **point.values})
            continue
        for goal in Goal.list_goals(problem) if problem else ():
            if (sample := search.screen_goal(goal, seed).point) is not None:
                yield ParameterPoint({**indices.values, **label_point(goal.problem.symbols.parameters, sample).values})


def _round_worst_case(fixed: Statement, deadline: Deadline, is_reproducible: bool) -> Instance | None:
    nodes = (*fixed.setting.nodes, *walk_subtrees(fixed.claim))
    is_random = any(node.op in ("component", "coin") for node in nodes)
    enumeration = Enumeration(fixed, _COMPONENT_COUNT) if is_random else None
    statement = enumeration.build_statement() if enumeration else fixed
    instance = pep.sdp_counterexample(statement, deadline=deadline)
    if instance and is_reproducible:
        instance = round_reproducibly(statement, deadline) or instance
    return enumeration.gather_instance(statement, instance) if instance and enumeration else instance


def find_sdp_counterexample(
    statement: Statement, deadline: Deadline, seed: int, is_reproducible: bool = False
) -> Instance | None:
    """Return the SDP's worst case in exact numbers, if the kernel accepts it as a counterexample.

    With `is_reproducible`, prefer digits that do not depend on the machine to an instance of low dimension.
    """
    # A violation too small for the screening may still exist at an ordinary point or on the boundary.
    ordinary = generate_parameter_points(statement, seed, get_index_offsets(statement, False)[:1], 8)
    for point in chain(_generate_infeasible_points(statement, seed), ordinary):
        deadline.check()
        with suppress(Unsupported, InputError, Rejected):
            if instance := _round_worst_case(point.substitute_into(statement), deadline, is_reproducible):
                check_counterexample(statement, point.extend_instance(instance))
                return point.extend_instance(instance)
    return None
