"""The rules that the other tests of the kernel use only in passing."""

from dataclasses import replace

import pytest
from flint import fmpq

from proofcheck import (
    E,
    Points,
    RandomIndex,
    Scalars,
    define,
    differentiable,
    finite_sum,
    indices,
    inner,
    linear,
    nonexpansive,
    norm2,
    operator,
    parameters,
    points,
    scalar,
    statement,
)
from proofcheck.errors import Rejected
from proofcheck.kernel.lowering.plan import LoweringPlan
from proofcheck.kernel.matrix_certificate import MatrixCertificate
from proofcheck.kernel.proof.certificate import (
    Empty,
    Have,
    Identity,
    Proof,
    ProofStep,
    SpannedFactId,
    Split,
    StepUse,
    Substitute,
    Vanish,
)
from proofcheck.kernel.proof.check import check_proof, create_step_task
from tests.kernel.proof.by_hand import (
    build_case,
    check_arguments,
    combine_atoms,
    find_atom,
    find_identity,
    find_parameter,
    lower_first_goal,
)

a, c = parameters("a c")
k, K, n = indices("k K n")
u, v = points("u v")
x, t, i, f = Points("x"), Scalars("t"), RandomIndex("i"), finite_sum("f", differentiable)
ONE = fmpq(1)
FIRST = Identity((((0,), ONE),))


def assert_rejected(claim, proof, match=None):
    with pytest.raises(Rejected, match=match):
        check_proof(claim, proof if isinstance(proof, Proof) else Proof((), (build_case(proof),)))


def test_unknown_argument_type_is_rejected():
    assert_rejected(statement(a <= a), "trust me", "expected an argument")


def test_matrix_argument_is_checked():
    check_arguments(statement(scalar(0) <= 1), MatrixCertificate())
    assert_rejected(statement(scalar(2) <= 1), MatrixCertificate(), "constant")


def test_zero_multiplier_or_weight_is_accepted_but_not_strict():
    claim = statement(norm2(u) * 0 >= 0, inner(u, v) > 0)
    idle = Identity((((0,), fmpq(0)),), ((fmpq(0), combine_atoms(lower_first_goal(claim), (1, u))),))
    check_arguments(claim, idle)
    assert_rejected(statement(norm2(u) * 0 > 0, inner(u, v) > 0), idle, "constant")


def test_one_strict_fact_among_others_is_enough():
    check_arguments(
        statement(norm2(u) + norm2(v) > 0, [norm2(u) > 0, norm2(v) >= 0]), Identity((((0,), ONE), ((1,), ONE)))
    )


def test_residual_term_of_either_sign_is_rejected():
    assert_rejected(statement(inner(u, v) >= 0 * norm2(u)), Identity(), "differ")
    assert_rejected(statement(inner(u, v) * a + norm2(u) * c >= 0, a * a <= 0), Identity(), "differ")


def test_split_checks_both_subregions():
    goal = lower_first_goal(statement(a >= 0))
    value = find_parameter(goal, a)
    for strict, signs in ((True, [">", ">="]), (False, [">=", ">"])):
        result = [
            (each.value, each.sign) for half in goal.split_region(value, strict) for each in half.region.constraints
        ]
        assert result == list(zip((value, -value), signs, strict=True))
    assert_rejected(statement(a >= 0), Split(value, False, Identity(), Identity()), "constant")


def test_have_adds_a_weak_constraint_without_poles():
    claim = statement(a**2 > 0, a >= 0)
    value = find_parameter(lower_first_goal(claim), a)
    assert_rejected(claim, Have(value, Identity(), Identity()), "constant")
    assert_rejected(claim, Have(1 / value, Identity(), Identity()), "pole")
    with pytest.raises(Rejected, match="pole"):
        lower_first_goal(statement(norm2(u) * a >= 0)).create_auxiliary_goal(
            lower_first_goal(statement(norm2(u) / a + 1 >= 0, a > 0)).form
        )


def test_substitution_reaches_the_facts_and_keeps_denominators():
    claim = statement(norm2(u) <= 1, [a * c == 1, a * c * norm2(u) <= 1])
    goal = lower_first_goal(claim)
    check_arguments(claim, Substitute(0, 1 / find_parameter(goal, c), FIRST))
    after = goal.substitute_parameter(0, 1 / find_parameter(goal, c)).region
    assert after.implies(find_parameter(goal, c), "!=") and not after.implies(find_parameter(goal, c), ">=")
    assert_rejected(statement(1 / a >= 0, [a > 0, a <= 0]), Substitute(0, fmpq(0), Empty()), "divides by zero")


def test_substitution_drops_only_the_terms_that_vanish():
    goal = lower_first_goal(statement((a * c - 1) * norm2(v) + a * c * norm2(u) >= 0, a * c == 1))
    assert goal.substitute_parameter(0, 1 / find_parameter(goal, c)).form.terms == {(find_atom(goal, u),) * 2: ONE}


def test_substitute_rejects_an_inequality_and_a_division_by_zero():
    claim = statement(a * norm2(u) <= 0, a >= 0)
    goal = lower_first_goal(claim)
    assert_rejected(claim, Substitute(0, fmpq(0), Identity()), "need not equal")
    with pytest.raises(Rejected, match="may vanish"):
        goal.eliminate_atom(combine_atoms(goal, (find_parameter(goal, a), u)), find_atom(goal, u))


def test_only_a_condition_with_a_span_holds_at_combinations():
    claim = statement(inner(*map(operator("T", nonexpansive), (u, v))) <= 1)
    assert_rejected(claim, Identity(((SpannedFactId(0, 0, (ONE,)), ONE),)), "gives no")


def test_vanishing_vector_is_solved_within_one_block():
    claim = statement(inner(u, v) <= -2 * norm2(v), norm2(u + 2 * v) <= 0)
    goal = lower_first_goal(claim)
    vector = combine_atoms(goal, (2, u), (4, v))
    check_arguments(claim, Vanish(vector, find_atom(goal, u), Identity((((0,), 4 * ONE),)), Identity()))
    assert_rejected(claim, Vanish(vector, 0, FIRST, Identity()), "may vanish")
    goal = lower_first_goal(statement(E(norm2(f[i[k]].grad(u)), k) >= 0))
    (mean, _), (noise, _) = sorted(goal.form.terms, key=lambda key: goal.problem.symbols.blocks[key[0]])
    assert goal.eliminate_atom({mean: ONE, noise: ONE}, noise).form.terms == {(mean, mean): ONE}


def test_square_accepts_every_existing_atom():
    goal = lower_first_goal(statement(norm2(u) >= 0))
    count = len(goal.problem.symbols.blocks)
    assert goal.expand_square({0: ONE}).terms == {(0, 0): ONE}
    with pytest.raises(Rejected, match="unknown atom"):
        goal.expand_square({0: ONE, count: ONE})


def test_spanned_condition_is_accepted_at_a_combination():
    A = operator("A", linear, nonexpansive)
    claim = statement(norm2(A(u) + a * A(v)) <= norm2(u + a * v))
    goal = lower_first_goal(claim)
    templates = goal.problem.tables[0].templates
    index = next(number for number, template in enumerate(templates) if template.span)
    check_arguments(claim, Identity(((SpannedFactId(0, index, (ONE, find_parameter(goal, a))), ONE),)))
    for weights in ((ONE,), (ONE, ONE, ONE), (ONE, 1 / find_parameter(goal, a))):
        assert_rejected(claim, Identity(((SpannedFactId(0, index, weights), ONE),)), "gives no")
    assert_rejected(claim, Identity((((0, index, 0, 0), ONE),)), "gives no")


def test_plain_step_is_used_without_an_index_and_an_induction_with_one():
    claim = statement(norm2(u) <= 2, norm2(u) <= 1)
    plain = ProofStep((norm2(u) <= 2).node, (build_case(FIRST),))
    cited = Identity((((1,), ONE),))
    assert len(check_proof(claim, Proof((plain,), (build_case(cited, uses=[StepUse(0)]),)))) == 2
    assert_rejected(claim, Proof((plain,), (build_case(cited, uses=[StepUse(0, scalar(0).node)]),)), "not been proved")
    assert_rejected(claim, Proof((plain,), (build_case(cited, uses=[StepUse(-1)]),)), "not been proved")
    assert_rejected(
        claim, Proof((replace(plain, variable=n.node),), (build_case(cited, uses=[StepUse(0)]),)), "not been proved"
    )
    assert_rejected(claim, Proof((replace(plain, cases=plain.cases * 2),), (build_case(FIRST),)), "one case")


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (ProofStep(define(t[0], 1).node, (build_case(),)), "must be a comparison"),
        (ProofStep((t[K] <= t[K]).node, (build_case(),)), "must be a comparison"),
        (ProofStep((a <= a).node, (build_case(),), a.node), "over an index"),
    ],
)
def test_malformed_steps_are_rejected(step, message):
    assert_rejected(statement(t[k] <= t[k]), Proof((step,), (build_case(),)), message)


def test_plain_step_uses_an_induction_at_any_index():
    task = create_step_task(
        statement(t[k] >= 0), [ProofStep((t[n] >= 0).node, (), n.node)], ProofStep((t[k] >= 0).node, ()), 0, True
    )
    assert task.allows_use(StepUse(0, (k + 5).node))


def test_task_allows_a_step_only_at_proved_indices():
    earlier, own = ProofStep((t[n] >= 0).node, (), n.node, 1), ProofStep((t[n] >= k).node, (), n.node, 2)
    claim = statement(t[k] >= 0)
    indices = [scalar(each).node for each in (0, 1, 2, 3, n - 3, n - 2, n - 1, n, n + 1, k, K - K + 1)]

    def allowed(task, step):
        return [place for place, index in enumerate(indices) if task.allows_use(StepUse(step, index))]

    base, last = (create_step_task(claim, [earlier], own, 1, is_last) for is_last in (False, True))
    assert (base.relation, last.domain.get_lower_bound(n.node)) == ((t[3] >= k).node, 3)
    assert (allowed(base, 0), allowed(base, 1)) == ([1, 2, 3], [2])
    assert (allowed(last, 0), allowed(last, 1)) == ([1, 2, 3, 5, 6, 7, 8], [2, 6])


def test_cases_of_a_claim_start_at_its_least_index():
    claim = statement((k - 3) ** 2 >= k - 2, k >= 2)
    assert_rejected(claim, Proof((), (build_case(), build_case(), build_case()), k.node), "constant")
    shifted = statement((k - 3) * (k - 2) >= 0, k >= 2)
    assert_rejected(shifted, Proof((), (build_case(),), k.node), "constant")
    check_proof(shifted, Proof((), (build_case(), build_case()), k.node))


def test_step_is_specialized_in_each_case_of_the_claim():
    claim = statement(t[k] >= 0, t[k] >= 1)
    step = ProofStep((t[k] >= 1).node, (build_case(),))
    unaided = build_case(plan=LoweringPlan(skipped=(0,)), uses=[StepUse(0)])
    check_proof(claim, Proof((step,), (unaided, unaided), k.node))


def test_premise_may_be_averaged():
    term = f[i[k]](x[k])
    hypotheses = term <= 1
    step = ProofStep(hypotheses.node, (build_case(find_identity(lower_first_goal(statement(hypotheses, hypotheses)))),))
    for step_of, claim in ((k.node, E(term, k) <= 1), (None, E(term) <= 1)):
        plan = LoweringPlan(k.node, skipped=(1,))
        check_proof(
            statement(claim, hypotheses),
            Proof((step,), (build_case(FIRST, plan=plan, uses=[StepUse(0, None, True, step_of)]),)),
        )
        assert_rejected(
            statement(claim, hypotheses), Proof((step,), (build_case(FIRST, plan=plan, uses=[StepUse(0)]),)), "differ"
        )
