"""The kernel shares a live lowering only between claims that differ in weights."""

from dataclasses import replace

import pytest
from flint import fmpq

from proofcheck import E, Sum, norm2, statement
from proofcheck.api.terms import scalar
from proofcheck.errors import Rejected
from proofcheck.kernel.lowering.forms import Form
from proofcheck.kernel.lowering.plan import LoweringPlan
from proofcheck.kernel.lowering.symbol_table import Fact
from proofcheck.kernel.proof.certificate import Identity, Proof, ProofStep, StepUse
from proofcheck.kernel.proof.check import check_proof
from tests.kernel.lowering.symbols import C, a, j, k, t, u, v, x
from tests.kernel.proof.by_hand import build_case, find_identity, lower_first_goal

BY_FIRST_FACT = Identity((((0,), fmpq(1)),))
PROOF = Proof((), (build_case(BY_FIRST_FACT),))
UNIT_BALL = norm2(u) <= 1


@pytest.mark.parametrize(
    ("first", "second", "is_shared"),
    [
        (norm2(u) <= 3, norm2(u) <= 3, True),
        (norm2(u) <= 3, norm2(u) <= 2, True),
        (E(norm2(u) - 3) <= 0, E(norm2(u) - 2) <= 0, True),
        (norm2(u) <= scalar(3) ** 2, norm2(u) <= scalar(2) ** 2, True),
        (norm2(u) <= scalar(2) ** 3, norm2(u) <= scalar(2) ** 2, False),
        (norm2(u) <= 3, norm2(u) < 3, False),
        (E(norm2(u) - 3) <= 0 * norm2(v), E(norm2(u) - 2 + 0 * norm2(v)) <= 0 * norm2(v), False),
        (norm2(u) <= 3, norm2(u) <= 2 + 0 * norm2(v), False),
        (norm2(u) <= 2 + 0 * norm2(2 * v), norm2(u) <= 2 + 0 * norm2(3 * v), False),
        (norm2(u) <= 2 + 0 * Sum(norm2(x[j]), (j, 0, 2)), norm2(u) <= 2 + 0 * Sum(norm2(x[j]), (j, 0, 1)), False),
    ],
)
def test_lowering_is_shared_between_claims_that_differ_in_weights(first, second, is_shared):
    live_problem = lower_first_goal(statement(first, UNIT_BALL)).problem
    ((_, (goal,)),) = check_proof(statement(second, UNIT_BALL), PROOF)
    assert (goal.problem.symbols is live_problem.symbols) is is_shared


def test_shared_lowering_uses_the_new_claim_and_the_same_setting():
    live_problem = lower_first_goal(statement(norm2(u) <= 3, UNIT_BALL)).problem
    for false_statement in (statement(norm2(u) <= 0, UNIT_BALL), statement(norm2(u) <= 3)):
        with pytest.raises(Rejected):
            check_proof(false_statement, PROOF)
    assert live_problem.facts


def test_lowering_with_an_added_fact_is_not_used():
    false_statement = statement(norm2(u) <= norm2(v))
    goal = lower_first_goal(false_statement)
    forged = replace(goal.problem, facts=[Fact(Form(goal.form.terms), ">=", "forged")])
    assert find_identity(replace(goal, problem=forged)) == BY_FIRST_FACT
    with pytest.raises(Rejected, match="no fact"):
        check_proof(false_statement, PROOF)


def test_lowering_with_premises_is_not_shared():
    claim, plan = statement(t[k] >= 0, t[k] >= 1), LoweringPlan(skipped=(0,))
    step = ProofStep((t[k] >= 1).node, (build_case(),))
    checked = check_proof(claim, Proof((step,), (build_case(plan=plan, uses=[StepUse(0)]),)))
    with pytest.raises(Rejected):
        check_proof(claim, Proof((), (build_case(plan=plan),)))
    assert len(checked) == 2


def test_shared_lowering_checks_the_denominators_of_the_new_claim():
    live_problem = lower_first_goal(statement(a / (a + 2) <= 1, a >= 0)).problem
    for _ in range(2):
        with pytest.raises(Rejected, match="denominator"):
            check_proof(statement(a / (a + 0) <= 1, a >= 0), Proof((), (build_case(),)))
    assert live_problem.goals


def test_terms_of_one_claim_are_not_assumed_to_exist_for_another():
    live_problem = lower_first_goal(statement(C.normal(u) @ v <= 0)).problem
    ((_, (goal,)),) = check_proof(statement(0 * (u @ v) <= 0), Proof((), (build_case(),)))
    assert live_problem.tables
    assert not goal.problem.tables
