"""The spectral rule accepts a claim at its best constant, and rejects it just past that."""

from dataclasses import replace
from fractions import Fraction

import pytest

import proofcheck as pc
from proofcheck import adjoint, norm2, statement
from proofcheck.errors import Rejected
from proofcheck.kernel.lowering.forms import ONE, Form
from proofcheck.kernel.lowering.plan import LoweringPlan
from proofcheck.kernel.matrix_certificate import MatrixCertificate, check_matrix_certificate, spectrum
from tests.kernel.lowering.symbols import a, i, u, v, z
from tests.kernel.proof.by_hand import check_arguments, find_atom, lower_first_goal

EPSILON = Fraction(1, 1000)
S = pc.operator("S", pc.symmetric, pc.strongly_monotone(1), pc.lipschitz_operator(3))
N = pc.operator("N", pc.symmetric, pc.weakly_monotone(1), pc.lipschitz_operator(3))
W = pc.operator("W", pc.skew_symmetric, pc.lipschitz_operator(2))
M = pc.operator("M", pc.linear, pc.lipschitz_operator(2))
q = pc.function("q", pc.quadratic, pc.strongly_convex(1), pc.smooth(3))
C = pc.operator("C", pc.symmetric, pc.cocoercive(Fraction(1, 3)))
R = pc.operator("R", pc.symmetric, pc.lipschitz_operator(pc.sqrt(2)))

# A term, and the least c with term ≤ c‖u‖² + ‖v‖².
MAXIMA = {
    "largest eigenvalue": (norm2(S(u)), 9),
    "smallest eigenvalue": (-(S(u) @ u), -1),
    "interior maximum": (4 * (S(u) @ u) - norm2(S(u)), 4),
    "intersection of two intervals": (-(N(u) @ u), 1),
    "two free vectors": (2 * (S(u) @ v), 9),
    "skew step": (norm2(u - W(u)), 5),
    "skew square": (norm2(u + W(W(u))), 9),
    "skew interior maximum": (2 * norm2(W(u)) - norm2(W(W(u))), 1),
    "skew with two free vectors": (2 * ((u + W(u)) @ v), 5),
    "singular value": (norm2(M(u)), 4),
    "zero singular value": (norm2(u - adjoint(M)(M(u)) / 4), 1),
    "interior singular value": (2 * norm2(M(u)) - norm2(adjoint(M)(M(u))), 1),
    "cocoercive": (norm2(C(u)), 9),
    "cocoercive step": (norm2(u - C(u) / 2), 1),
    "resolvent with a step": (norm2(S.resolvent(2, u)), Fraction(1, 9)),
    "resolvent beside its argument": (norm2(u - S.resolvent(2, u)), Fraction(36, 49)),
    "resolvent after a step": (norm2(S(u) - S.resolvent(2, S(u))), Fraction(324, 49)),
    "skew resolvent": (norm2(u - W.resolvent(2, u)), Fraction(16, 17)),
    "three free vectors": (2 * (S(u) @ v) + 2 * (S(u) @ z) - norm2(z), 18),
    "resolvent": (norm2(S.resolvent(1, u)), Fraction(1, 4)),
}


def check_spectral(claim, null=(), plan=None):
    check_arguments(statement(claim), MatrixCertificate(null=null, spectral=True), plan=plan)


@pytest.mark.parametrize("name", MAXIMA)
def test_bound_is_accepted_only_from_the_maximum_on(name):
    term, maximum = MAXIMA[name]
    check_spectral(term <= (maximum + EPSILON) * norm2(u) + norm2(v))
    with pytest.raises(Rejected, match="whole spectrum"):
        check_spectral(term <= (maximum - EPSILON) * norm2(u) + norm2(v))


def test_bound_that_is_attained_at_an_endpoint_is_accepted():
    check_spectral(norm2(S(u)) <= 9 * norm2(u))


@pytest.mark.parametrize("numerator", range(11, 30, 3))
def test_narrow_negative_interval_is_found(numerator):
    with pytest.raises(Rejected, match="whole spectrum"):
        check_spectral(norm2(S(u) - Fraction(numerator, 10) * u) >= EPSILON * norm2(u))


def test_work_limit_rejects(monkeypatch):
    monkeypatch.setattr(spectrum, "_MAX_SUBINTERVALS", 1)
    with pytest.raises(Rejected, match="whole spectrum"):
        check_spectral(norm2(S(u) - 2 * u) >= EPSILON * norm2(u))


def test_adjoint_of_another_operator_is_not_used():
    other = pc.operator("B", pc.linear, pc.lipschitz_operator(2))
    with pytest.raises(Rejected):
        check_spectral(M(u) @ v <= u @ adjoint(other)(v))


def test_random_vectors_are_rejected():
    noise = pc.finite_sum("f", pc.differentiable)[i[0]].grad(u)
    with pytest.raises(Rejected, match="no function or operator"):
        check_spectral(pc.E(norm2(S(noise))) >= 0)


def test_irrational_coefficients_are_balls():
    check_spectral(norm2(S(u) - pc.sqrt(2) * u) <= 3 * norm2(u), plan=LoweringPlan(bits=64))
    with pytest.raises(Rejected, match="whole spectrum"):
        check_spectral(norm2(S(u) - pc.sqrt(2) * u) <= 2 * norm2(u), plan=LoweringPlan(bits=64))


def test_singular_resolvent_is_not_determined_by_its_argument():
    """At the eigenvalue −1, x + N(x) = 0 for every x."""
    with pytest.raises(Rejected):
        check_arguments(statement(norm2(v) <= 100 * norm2(u), u == v + N(v)), MatrixCertificate(spectral=True))


def test_irrational_spectrum_is_rounded_outwards():
    check_spectral(norm2(R(u)) <= (2 + EPSILON) * norm2(u), plan=LoweringPlan(bits=64))
    with pytest.raises(Rejected, match="whole spectrum"):
        check_spectral(norm2(R(u)) <= (2 - EPSILON) * norm2(u), plan=LoweringPlan(bits=64))


def test_quadratic_is_linear_only_in_differences():
    check_spectral(norm2(q.grad(u) - q.grad(v)) <= 9 * norm2(u - v))
    check_spectral((q.grad(u) - q.grad(v)) @ (u - v) >= norm2(u - v))
    with pytest.raises(Rejected):
        check_spectral(norm2(q.grad(u)) <= 100 * norm2(u))


@pytest.mark.parametrize(
    ("claim", "message"),
    [
        (M(u) @ u >= 0, "mixes the domain"),
        (M(u) @ u + norm2(v) >= 0, "mixes the domain"),
        (norm2(pc.operator("L", pc.symmetric, pc.lipschitz_operator(a**2))(u)) <= norm2(u), "no function or operator"),
        (norm2(M(M(u))) <= 100 * norm2(u), "no function or operator"),
        (norm2(pc.operator("T", pc.nonexpansive)(u)) <= norm2(u), "no function or operator"),
        (norm2(pc.operator("A", pc.symmetric, pc.monotone)(u)) <= norm2(u), "no function or operator"),
        (norm2(S(u) + v + z + sum(pc.points("a b"), u)) >= 0, "at most 4"),
    ],
)
def test_claim_outside_the_rule_is_rejected(claim, message):
    with pytest.raises(Rejected, match=message):
        check_spectral(claim)


def test_null_direction_must_leave_the_samples_unchanged():
    claim = 0 * norm2(v) + norm2(S(u)) <= 9 * norm2(u)
    check_spectral(claim, null=(((find_atom(lower_first_goal(statement(claim)), v), Fraction(1)),),))
    false_claim = norm2(S(u)) <= 0 * norm2(u)
    with pytest.raises(Rejected, match="changes a sample"):
        check_spectral(false_claim, null=(((find_atom(lower_first_goal(statement(false_claim)), u), Fraction(1)),),))


def replace_spanned_condition(claim, **changes):
    """The goal of `claim` where its one table has only one condition with a span, changed as given."""
    goal = lower_first_goal(statement(claim))
    (table,) = goal.problem.tables
    template = replace(next(template for template in table.templates if template.span), **changes)
    return replace(goal, problem=replace(goal.problem, tables=[replace(table, templates=[template])]))


@pytest.mark.parametrize("key", [(), (0,), (0, 2)])
def test_spanned_condition_must_be_quadratic_in_one_sample(key):
    goal = replace_spanned_condition(norm2(M(u)) >= 0, form=Form({(0, 0): ONE, key: ONE}))
    with pytest.raises(Rejected, match="quadratic form in one sample"):
        check_matrix_certificate(goal, MatrixCertificate((((0, 0, 0, 0), Fraction(1)),)))


def test_spanned_equation_has_no_auxiliary_atoms():
    goal = replace_spanned_condition(norm2(M(u)) >= 4 * norm2(u), sign="==")
    null = tuple(((index, Fraction(1)),) for index in range(len(goal.problem.symbols.atoms)))
    check_matrix_certificate(goal, MatrixCertificate((((0, 0, 0, 0), Fraction(-1)),), null))
