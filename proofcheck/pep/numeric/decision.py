"""Decides a statement whose parameters are numbers: a proof if it holds with slack, a counterexample if it is false."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import chain, islice

import numpy as np

from proofcheck.budget import Deadline, set_precision
from proofcheck.errors import Rejected
from proofcheck.invariant_search import check_counterexample
from proofcheck.kernel.algebra.region import Sign
from proofcheck.kernel.counterexample import Instance
from proofcheck.kernel.lowering.forms import Form
from proofcheck.kernel.lowering.problem import LoweredProblem
from proofcheck.kernel.proof.argument import check_argument
from proofcheck.kernel.proof.certificate import Argument, Proof
from proofcheck.kernel.proof.check import check_proof
from proofcheck.kernel.proof.goal import Goal
from proofcheck.kernel.syntax.statement import Statement
from proofcheck.pep.numeric.dual_rounding import list_slack_certificates
from proofcheck.pep.numeric.lowered import (
    BoundQuery,
    LoweredStatement,
    Values,
    build_query,
    lower_statement,
    substitute_values,
)
from proofcheck.pep.numeric.matrix_fitting import replace_by_matrices
from proofcheck.pep.numeric.primal_rounding import describe_relaxation, round_to_instances, round_to_points
from proofcheck.sdp import interior
from proofcheck.sdp.attempts import Solver
from proofcheck.sdp.constraint_generation import solve_description
from proofcheck.sdp.gram_problem import describe_problem
from proofcheck.sdp.optimum import Optimum
from proofcheck.sdp.program import triangularise
from proofcheck.sdp.repair import compute_principal_axes
from proofcheck.sdp.threads import configure_numerics
from proofcheck.sdp.witness import Witness

DEFAULT_SECONDS = 120.0
_SIMPLE_TOLERANCES = (1e-1, 1e-2, 1e-4, 1e-6, 1e-8)  # the tolerances within which simple fractions are tried
_ATTEMPTS = 4


@dataclass(frozen=True)
class Decision:
    """At most one of `proof` and `counterexample` is given, and the kernel has accepted it."""

    proof: Proof | None = None
    counterexample: Instance | None = None
    margin: float | None = None


def is_accepted(check: Callable[..., object], *evidence: object) -> bool:
    try:
        check(*evidence)
    except Rejected:
        return False
    return True


def find_slack_argument(lowering: LoweredStatement, form: Form, sign: Sign, deadline: Deadline) -> Argument | None:
    """Return a certificate that the kernel accepts for this form, if the form has slack."""
    goal = Goal(lowering.problem, form, sign, lowering.problem.region)
    candidates = list_slack_certificates(describe_problem(lowering.problem, form), form, deadline)
    with set_precision(lowering.plan.bits):
        return next((candidate for candidate in candidates if is_accepted(check_argument, goal, candidate)), None)


def maximise_violation(
    problem: LoweredProblem, form: Form, deadline: Deadline, solver: Solver = interior.solve
) -> Optimum:
    return solve_description(describe_problem(problem, form), 1e-4, deadline, normalised=True, solver=solver)


def list_violating_instances(lowering: LoweredStatement, optimum: Optimum, deadline: Deadline) -> Iterator[Instance]:
    """Yield instances on which the goal of `optimum` is probably negative, simple ones first."""
    best = optimum.solution.best
    if not best.attained > 0 or describe_relaxation(lowering):
        return
    target = best.attained / 4
    for witness in islice(
        chain(optimum.list_witnesses(target, deadline), optimum.list_penalised_witnesses(target, deadline)), _ATTEMPTS
    ):
        yield from round_to_instances(lowering, optimum.description, witness, (*_SIMPLE_TOLERANCES, 0.0))
    yield from list_simple_roundings(lowering, optimum)


def list_simple_roundings(lowering: LoweredStatement, optimum: Optimum) -> Iterator[Instance]:
    """Yield the solution itself in simple fractions, which is the only option where no point is strictly feasible."""
    if optimum.primal is None:
        return
    factor, rank = compute_principal_axes(optimum.primal)
    tried: list[Instance] = []
    for count in dict.fromkeys((min(1, rank), rank, 0)):
        witness = Witness(triangularise(factor[:, :count]), optimum.primal.best.values, np.zeros(len(factor)))
        for point in round_to_points(optimum.description, witness, _SIMPLE_TOLERANCES):
            instance = point.build_instance(lowering.statement.setting)
            for candidate in chain((replace_by_matrices(point, instance, size) for size in (1e-3, 1e-6)), [instance]):
                if candidate is not None and candidate not in tried:
                    tried.append(candidate)
                    yield candidate


def _solve_goals(lowering: LoweredStatement, deadline: Deadline, solver: Solver = interior.solve) -> list[Optimum]:
    return [maximise_violation(lowering.problem, form, deadline, solver) for form, _ in lowering.problem.goals]


def _get_margin(optima: list[Optimum]) -> float | None:
    if not all(optimum.is_solved for optimum in optima):
        return None
    bests = [optimum.solution.best for optimum in optima]
    return max(best.bound if abs(best.bound) > max(1e-17, 3 * best.absolute_error) else 0.0 for best in bests)


@configure_numerics()
def margin(
    statement: Statement,
    values: Values | None = None,
    deadline: Deadline | None = None,
    solver: Solver = interior.solve,
) -> float | None:
    """Return the worst violation of the claim, per unit of the Gram matrix's trace, in units that make all terms alike.

    It is positive if the claim is false, zero if it is tight or nothing bounds some direction, and otherwise negative.
    None means that the solver failed. Nothing is certified.
    """
    lowering = lower_statement(substitute_values(statement, values or {}), cancels=False)
    return _get_margin(_solve_goals(lowering, deadline or Deadline.after(DEFAULT_SECONDS), solver))


def _find_counterexample(
    statement: Statement, lowering: LoweredStatement, optima: list[Optimum], values: Values, deadline: Deadline
) -> Instance | None:
    for optimum in optima:
        for instance in list_violating_instances(lowering, optimum, deadline):
            instance = assign_values(instance, values)
            if is_accepted(check_counterexample, statement, instance):
                return instance
    return None


def assign_values(instance: Instance, values: Values) -> Instance:
    parameters = {key.name: Fraction(value) for key, value in values.items() if key.op == "param"}
    indices = {key.name: int(value) for key, value in values.items() if key.op == "index"}
    return replace(instance, parameters={**instance.parameters, **parameters}, indices=indices)


def choose_first_indices(statement: Statement, values: Values) -> Values:
    """Return the values, with each free index that they leave open at the least value that the claim is made for."""
    domain = statement.domain
    for extra in range(3):
        indices = {index: int(values.get(index, domain.get_lower_bound(index) + extra)) for index in domain.variables}
        if domain.contains(indices):
            break
    return {**values, **indices}


def fix_first_step(query: BoundQuery) -> tuple[BoundQuery, Values]:
    """An instance is a run from step 0, so a claim for every step is violated at its first."""
    indices = choose_first_indices(query.statement, {})
    if not indices:
        return query, indices
    first = build_query(substitute_values(query.statement, indices), query.find, cancels=True)
    return replace(first, statement=query.statement), indices


@configure_numerics()
def sdp_counterexample(
    statement: Statement, values: Values | None = None, deadline: Deadline | None = None
) -> Instance | None:
    """Return a counterexample to `statement` at these values of its parameters and indices, accepted by the kernel."""
    deadline, values = deadline or Deadline.after(DEFAULT_SECONDS), choose_first_indices(statement, values or {})
    lowering = lower_statement(substitute_values(statement, values))
    return (
        None
        if describe_relaxation(lowering)
        else _find_counterexample(statement, lowering, _solve_goals(lowering, deadline), values, deadline)
    )


@configure_numerics()
def decide(statement: Statement, deadline: Deadline | None = None) -> Decision:
    """Raises Unsupported if a symbolic parameter matters, and OutOfTime at the deadline."""
    deadline, lowering = deadline or Deadline.after(DEFAULT_SECONDS), lower_statement(statement)
    optima = _solve_goals(lowering, deadline)
    worst = _get_margin(optima)
    if worst is None or worst >= 0:
        if statement.domain.variables:
            instance = sdp_counterexample(statement, {}, deadline)
        else:
            instance = _find_counterexample(statement, lowering, optima, {}, deadline)
        if instance is not None:
            return Decision(counterexample=instance, margin=worst)
    arguments = []
    for form, sign in lowering.problem.goals:
        argument = find_slack_argument(lowering, form, sign, deadline)
        if argument is None:
            return Decision(margin=worst)
        arguments.append(argument)
    proof = lowering.build_proof(arguments)
    return Decision(proof if is_accepted(check_proof, statement, proof) else None, margin=worst)
