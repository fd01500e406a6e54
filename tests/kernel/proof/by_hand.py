"""Certificates written by hand, so that the kernel is tested without any search."""

from itertools import combinations

from flint import fmpq

from proofcheck.errors import Rejected, Unsupported
from proofcheck.kernel.algebra.ratio import make_parameter
from proofcheck.kernel.lowering.forms import ONE, Form
from proofcheck.kernel.lowering.plan import LoweringPlan
from proofcheck.kernel.lowering.problem import lower_claim
from proofcheck.kernel.proof.argument import check_argument
from proofcheck.kernel.proof.certificate import Identity, Proof, ProofCase
from proofcheck.kernel.proof.check import check_proof
from proofcheck.kernel.proof.goal import Goal


def lower_first_goal(statement, plan=None):
    return Goal.list_goals(lower_claim(statement.setting, statement.claim, statement.domain, plan))[0]


def find_parameter(goal, scalar):
    return make_parameter(goal.problem.symbols.parameters.index(scalar.node))


def find_atom(goal, vector):
    return next(number for number, each in enumerate(goal.problem.symbols.atoms) if each.label == vector.node)


def combine_atoms(goal, *terms):
    return {find_atom(goal, vector): fmpq(1) * weight for weight, vector in terms}


def find_fact(goal, name, *about):
    expected = tuple(term.node for term in about)
    problem = goal.problem
    return next(
        fact_id
        for fact_id in problem.list_fact_ids()
        if problem.get_fact(fact_id).name == name and problem.get_fact(fact_id).terms[: len(expected)] == expected
    )


def build_case(*arguments, plan=None, uses=()):
    return ProofCase(plan or LoweringPlan(), tuple(uses), arguments or (Identity(),))


def check_arguments(statement, *arguments, plan=None):
    check_proof(statement, Proof((), (build_case(*arguments, plan=plan),)))


def _find_multipliers(rest, facts):
    """Multipliers by which each fact in turn takes out its first unknown that no later one has."""
    for index, (fact_id, form) in enumerate(facts):
        own = [key for key in form.terms if key and not any(key in other.terms for _, other in facts[index + 1 :])]
        if not own or own[0] not in rest.terms:
            return
        multiplier = rest.terms[own[0]] / form.terms[own[0]]
        rest = Form.from_weighted_sum([(ONE, rest), (-multiplier, form)])
        yield fact_id, multiplier


def find_identity(goal):
    """An identity of at most two facts and no squares that the kernel accepts, or None."""
    facts = [(fact_id, goal.problem.get_fact(fact_id).form) for fact_id in goal.problem.list_fact_ids()]
    pairs = [pair[::order] for pair in combinations(facts, 2) for order in (1, -1)]
    for selection in [(), *((each,) for each in facts), *pairs]:
        multipliers = tuple(_find_multipliers(goal.form, selection))
        if len(multipliers) == len(selection):
            try:
                check_argument(goal, Identity(multipliers))
            except Rejected:
                continue
            return Identity(multipliers)
    return None


def is_provable(statement, plan=None):
    """Whether `by_facts` proves the statement."""
    try:
        goals = Goal.list_goals(lower_claim(statement.setting, statement.claim, statement.domain, plan))
    except Unsupported:
        return False
    return all(find_identity(goal) is not None for goal in goals)
