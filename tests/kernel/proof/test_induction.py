"""The bookkeeping of steps, cases and indices."""

from dataclasses import replace

import pytest

from proofcheck import Scalars, Sum, define, indices, parameters, scalar, statement
from proofcheck.errors import Rejected
from proofcheck.kernel.lowering.plan import LoweringPlan
from proofcheck.kernel.proof.certificate import Proof, ProofStep, StepUse
from proofcheck.kernel.proof.check import check_proof
from tests.kernel.proof.by_hand import build_case

k, n, j = indices("k n j")
(a,) = parameters("a")
t = Scalars("t")
COUNTER = [define(t[0], 0), define(t[k + 1], t[k] + 1)]


def build_induction(relation, back=1, start=0):
    hypothesis = StepUse(0, (n - back).node)
    return ProofStep(
        relation.node, (build_case(), build_case(plan=LoweringPlan(n.node, -1), uses=[hypothesis])), n.node, start
    )


def build_proof(step, index=k):
    return Proof((step,), (build_case(uses=[StepUse(0, scalar(index).node)]),), k.node)


def test_valid_induction_is_accepted():
    check_proof(statement(t[k] >= k, COUNTER), build_proof(build_induction(t[n] >= n)))


def test_base_case_is_checked():
    with pytest.raises(Rejected):
        check_proof(statement(t[k] >= k + 1, COUNTER), build_proof(build_induction(t[n] >= n + 1)))


def test_step_is_checked():
    with pytest.raises(Rejected):
        check_proof(statement(t[k] >= 2 * k, COUNTER), build_proof(build_induction(t[n] >= 2 * n)))


@pytest.mark.parametrize("back", [0, -1])
def test_step_cannot_assume_itself(back):
    with pytest.raises(Rejected, match="not been proved"):
        check_proof(statement(t[k] >= 2 * k, COUNTER), build_proof(build_induction(t[n] >= 2 * n, back)))


def test_induction_requires_a_base_case():
    step = build_induction(t[n] >= n + 1)
    with pytest.raises(Rejected, match="not been proved"):
        check_proof(statement(t[k] >= k + 1, COUNTER), build_proof(replace(step, cases=step.cases[1:])))


def test_base_case_cannot_assume_itself():
    step = build_induction(t[n] >= n + 1)
    circular = replace(step, cases=(build_case(uses=[StepUse(0, scalar(0).node)]), step.cases[1]))
    with pytest.raises(Rejected, match="not been proved"):
        check_proof(statement(t[k] >= k + 1, COUNTER), build_proof(circular))


def test_step_is_not_used_before_its_start():
    step = build_induction(t[n] >= 1, start=1)
    check_proof(statement(t[k] >= 1, [COUNTER, k >= 1]), build_proof(step))
    with pytest.raises(Rejected, match="not been proved"):
        check_proof(statement(t[k] >= 1, COUNTER), build_proof(step))


@pytest.mark.parametrize("used", [0, 1, -1])
def test_step_without_an_index_cannot_use_itself_or_a_later_one(used):
    false = ProofStep((a >= 1).node, (build_case(uses=[StepUse(used)]),))
    with pytest.raises(Rejected, match="not been proved"):
        check_proof(statement(a >= 1), Proof((false, false), (build_case(uses=[StepUse(0)]),)))


def test_no_induction_over_an_index_that_the_setting_holds_fixed():
    # With a = k in force, "a ≤ 0 at k − 1 gives a ≤ 0 at k" would change the meaning of a.
    step = ProofStep((a <= 0).node, (build_case(), build_case(uses=[StepUse(0, (k - 1).node)])), k.node)
    with pytest.raises(Rejected, match="new index"):
        check_proof(statement(a <= 0, a == k), Proof((step,), (build_case(uses=[StepUse(0, k.node)]),)))


def test_every_value_of_the_claims_index_is_covered():
    claim = statement(k >= 1)
    with pytest.raises(Rejected, match="missing"):
        check_proof(claim, Proof((), (None, build_case()), k.node))
    with pytest.raises(Rejected):
        check_proof(claim, Proof((), (build_case(), build_case()), k.node))
    with pytest.raises(Rejected, match="one case"):
        check_proof(claim, Proof((), (), k.node))
    with pytest.raises(Rejected, match="does not have"):
        check_proof(claim, Proof((), (build_case(),), n.node))


def test_value_at_which_a_denominator_vanishes_is_not_claimed():
    check_proof(statement(1 / (k - 1) ** 2 <= 1), Proof((), (build_case(), None, build_case()), k.node))
    with pytest.raises(Rejected):
        check_proof(statement(1 / (k - 1) >= 0), Proof((), (build_case(), None, build_case()), k.node))


def test_recurrence_is_not_unrolled_before_its_start():
    with pytest.raises(Rejected):
        squares = define(t[k + 1], t[k] ** 2)
        check_proof(statement(t[k] >= 0, squares), Proof((), (build_case(plan=LoweringPlan(k.node, -5)),), k.node))


def test_step_does_not_imply_that_its_terms_are_defined():
    hidden = Sum(1 / (a + 0 * j), (j, 0, n))
    trivial = ProofStep((hidden >= hidden).node, (build_case(),), n.node)
    with pytest.raises(Rejected, match="denominator"):
        check_proof(statement(a**2 > 0), Proof((trivial,), (build_case(uses=[StepUse(0, scalar(0).node)]),)))
