"""Ways in which algebra systems and solvers are known to mislead a proof checker.

Tested elsewhere: floats, numpy integers and chained comparisons in tests/api/test_api.py; contradictory hypotheses in
tests/check/test_decide.py; text that is never run in tests/store/test_files.py; a zero pivot and facts that a
certificate brings in test_arguments.py.
"""

import ast
from fractions import Fraction
from pathlib import Path

import pytest
from flint import arb, fmpq

import proofcheck
from proofcheck import convex, convex_set, function, inner, norm2, parameters, points, scalar, smooth, sqrt, statement
from proofcheck.errors import Rejected
from proofcheck.kernel.algebra.ratio import make_parameter
from proofcheck.kernel.algebra.region import Constraint, Region
from proofcheck.kernel.lowering.plan import LoweringPlan
from proofcheck.kernel.matrix_certificate import MatrixCertificate
from proofcheck.kernel.proof.certificate import Identity
from tests.kernel.proof.by_hand import check_arguments, find_atom, is_provable, lower_first_goal

a, L = parameters("a L")
u, v = points("u v")
f, h, C = function("f", convex, smooth(L)), function("h", convex), convex_set("C")


@pytest.mark.parametrize("claim", [a / a == 1, 1 / (1 / scalar(0)) == 0, 1 / a - 1 / a == 0, 0 * (1 / a) == 0])
def test_division_is_never_simplified_away(claim):
    assert not is_provable(statement(claim))


def test_z3_may_not_choose_a_value_for_a_division_by_zero():
    value = make_parameter(0)
    assert not Region([Constraint(value, "==")]).implies(1 / value**2, ">=")
    assert Region([Constraint(value, "=="), Constraint(1 / value, "!=")]).is_empty()


def test_assumptions_do_not_leak_between_statements():
    assert is_provable(statement(L > 0, f(u) <= 0))
    assert not is_provable(statement(parameters("L")[0] > 0))


def test_squared_root_needs_its_radicand():
    assert not is_provable(statement(sqrt(a) ** 2 == a))
    assert is_provable(statement(sqrt(a) ** 2 == a, a >= 0))


def test_unknown_sign_implies_neither_sign():
    difference = make_parameter(0) - make_parameter(1)
    assert not any(Region().implies(value, sign) for value in (difference, -difference) for sign in (">=", "==", "!="))


@pytest.mark.parametrize(
    "claim",
    [
        inner(f.grad(u), u) >= 0 * f(f.minimizer()),
        f(u) >= 0 * f(f.minimizer()),
        2 * (f(u) - f(f.minimizer())) >= norm2(f.grad(u)),
    ],
    ids=["x* = 0", "f* = 0", "L = 1"],
)
def test_translation_and_scale_are_not_normalized(claim):
    assert not is_provable(statement(claim))
    assert not is_provable(statement(claim, L == 2), LoweringPlan(bits=64))


def test_translation_invariant_claims_are_provable():
    best = f.minimizer()
    assert is_provable(statement(2 * L * (f(u) - f(best)) >= norm2(f.grad(u))))
    assert is_provable(statement(f(best) >= f(u) + inner(f.grad(u), best - u) + norm2(f.grad(u)) / (2 * L)))


def test_hypothesis_does_not_constrain_an_implicit_subgradient():
    # h(x) = −√x has no subgradient at 0, so a bound on the one that is named says nothing there.
    bounded = norm2(h.subgradient(v)) <= 0
    assert is_provable(statement(h(u) >= h(v) + inner(h.subgradient(v), u - v), bounded))
    named = find_atom(goal := lower_first_goal(statement(h(v) >= h(u), bounded)), h.subgradient(v))
    assert [named in sample.g for sample in goal.problem.tables[0].samples] == [True, False]


def test_summands_of_a_subgradient_differ_from_named_subgradients():
    assert not is_provable(statement((h + C).subgradient(u) == h.subgradient(u) + C.normal(u)))


@pytest.mark.parametrize("sign", [">", ">=", "==", "!="])
def test_nan_has_no_sign(sign):
    assert not Region().implies(arb("nan"), sign)


def test_nan_weight_is_rejected():
    with pytest.raises(Rejected, match="weight"):
        check_arguments(statement(norm2(u) >= 0), Identity((), ((arb("nan"), {4: fmpq(1)}),)))


def test_multipliers_that_a_solver_calls_optimal_are_checked_exactly():
    hypotheses = norm2(u) <= 1
    check_arguments(statement(norm2(u) <= 1, hypotheses), MatrixCertificate((((0,), Fraction(1)),)))
    with pytest.raises(Rejected):
        check_arguments(
            statement(norm2(u) <= 1 - Fraction(1, 10**30), hypotheses),
            MatrixCertificate((((0,), 1 - Fraction(1, 10**30)),)),
        )


def test_kernel_uses_no_assert_eval_or_solver():
    package = Path(proofcheck.__file__).parent
    files = [file for layer in ("algebra", "lowering", "kernel") for file in (package / layer).rglob("*.py")]
    nodes = [node for file in files for node in ast.walk(ast.parse(file.read_text(encoding="utf-8")))]
    names = {getattr(node, field, None) for node in nodes for field in ("id", "attr", "name", "module")}
    assert not any(isinstance(node, ast.Assert) for node in nodes)
    assert names.isdisjoint({"eval", "exec", "sympify", "parse_expr", "sympy", "cvxpy", "clarabel", "status"})
