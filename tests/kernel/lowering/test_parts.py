"""Limits, refusals and helpers that no claim shows."""

import pytest
from flint import fmpq

import proofcheck as pc
from proofcheck import E, Sum, define, norm, norm2, statement
from proofcheck.api.terms import Scalar
from proofcheck.errors import InputError, Rejected, Unsupported
from proofcheck.kernel.lowering.forms import Form
from proofcheck.kernel.lowering.plan import LoweringPlan
from proofcheck.kernel.lowering.problem import use_plan_precision
from proofcheck.kernel.lowering.relations import square_norm_relation
from proofcheck.kernel.lowering.well_definedness import find_presuppositions
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.setting import MAX_STEPS
from tests.kernel.lowering.symbols import A, C, T, a, bare, h, i, j, k, q, square, t, u, v, x
from tests.kernel.proof.by_hand import lower_first_goal


@pytest.mark.parametrize(
    ("claim", "given", "message"),
    [
        (pc.Scalars("x")[1] <= 0, define(x[1], u), "both a sequence"),
        (t[1] <= 0, define(t[1], t[1]), "in terms of itself"),
        (E(Scalar(build.make_item("coin", "b", 0))) <= 0, [], "no probability"),
        (Sum(a, (j, 0, MAX_STEPS + 1)) <= 0, [], "limit"),
    ],
)
def test_lowering_raises_for_unsupported_input(claim, given, message):
    with pytest.raises(InputError, match=message):
        lower_first_goal(statement(claim, given))


def test_sum_length_is_limited():
    assert lower_first_goal(statement(Sum(1, (j, 0, MAX_STEPS)) >= 0)).form.offset == MAX_STEPS + 1


def test_ball_precision_is_limited():
    for bits in (2, 100_000):
        assert lower_first_goal(statement(pc.scalar(1) >= 0), LoweringPlan(bits=bits)).form.offset == 1
    with pytest.raises(Unsupported, match="bits"):
        lower_first_goal(statement(a >= 0), LoweringPlan(bits=100_001))
    with pytest.raises(TypeError), use_plan_precision(LoweringPlan()):
        raise TypeError


def test_negative_fact_id_is_rejected():
    problem = lower_first_goal(statement(q(u) <= 1, q(u) <= 0)).problem
    assert problem.get_fact((0,)).hypothesis == 1
    with pytest.raises(Rejected):
        problem.get_fact((-1,))


def test_inequality_between_norms_is_squared():
    setting = statement(a <= 1).setting
    assert square_norm_relation(setting, (2 >= norm(u)).node) == (norm2(u) <= pc.scalar(2) ** 2 * 1).node
    for relation in (norm(u) == 2, q(u) <= norm(u)):
        assert square_norm_relation(setting, relation.node) == relation.node


def test_find_presuppositions():
    def doubts(term):
        return find_presuppositions(statement(norm2(term) <= 0).setting, term.node)

    assert doubts(A(u) + pc.adjoint(A)(u) + q.grad(u) + square.grad(u) + h.subgradient(u)) == set()
    assert doubts(T[i[k]](u)) == {T.node}
    assert doubts(2 * Sum(C.normal(u) + C.normal(x[k]), (j, 0, 1))) == {C.normal(u).node, C.normal(x[k]).node}
    assert doubts(u + Sum(C.normal(x[j]), (j, 0, 1))) == {Sum(C.normal(x[j]), (j, 0, 1)).node}
    assert doubts(C.normal(u) + u) == {C.normal(u).node}
    assert doubts(u + C.normal(u)) == {C.normal(u).node}
    for function in (h + bare, 0 * h):
        assert doubts(function.prox(1, v)) == {function.prox(1, v).node}


def test_sum_with_a_random_term_is_random():
    random, certain = Form({(2,): fmpq(1)}, frozenset({1})), Form({(3,): fmpq(1)})
    assert Form.from_weighted_sum([(fmpq(1), certain), (fmpq(2), random), (fmpq(1), certain)]).slots == {1}
