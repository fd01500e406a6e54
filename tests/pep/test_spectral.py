"""Quadratics and linear operators: bounds from the spectrum, and the kernel rule that checks them."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from proofcheck import (
    adjoint,
    convex,
    function,
    linear,
    lipschitz_operator,
    minimum,
    monotone,
    norm2,
    operator,
    points,
    quadratic,
    skew_symmetric,
    smooth,
    sqrt,
    statement,
    strongly_convex,
    symmetric,
)
from proofcheck.errors import Rejected
from proofcheck.kernel.matrix_certificate import MatrixCertificate
from proofcheck.kernel.proof.certificate import Proof, ProofCase
from proofcheck.kernel.proof.check import check_proof
from proofcheck.pep import bound_on, estimate, worst_case
from tests.pep.models import assert_encloses

x0, y0 = points("x_0 y_0")


def iterate(step, count, start=x0):
    for _ in range(count):
        start = step(start)
    return start


def test_gradient_descent_at_50_steps():
    q = function("q", quadratic, convex, smooth(1))
    model = q(iterate(lambda x: x - q.grad(x), 50)) - q(q.minimizer()), norm2(x0 - q.minimizer()) <= 1
    result, expected = worst_case(*model), Fraction(100, 101) ** 100 / 202
    assert_encloses(result, expected)
    assert estimate(*bound_on(*model)) == pytest.approx(expected, rel=1e-7)
    samples = result.samples(q)
    assert samples.slopes == pytest.approx(samples.points / 101, rel=1e-3)


def test_heavy_ball_with_irrational_parameters_and_tiny_value():
    q = function("q", quadratic, strongly_convex(Fraction(1, 10)), smooth(1))

    def run(start, gradient, root):
        step, momentum, previous, x = 4 / (1 + root) ** 2, ((1 - root) / (1 + root)) ** 2, start, start
        for _ in range(50):
            previous, x = x, x - step * gradient(x) + momentum * (x - previous)
        return x

    result = worst_case(norm2(run(x0, q.grad, sqrt(Fraction(1, 10))) - q.minimizer()), per=norm2(x0 - q.minimizer()))
    assert_encloses(result, float(result))
    assert float(result) == pytest.approx(run(1.0, lambda x: x, 0.1**0.5) ** 2, rel=1e-5, abs=0)


def test_proximal_steps():
    q = function("q", quadratic, convex, smooth(1))
    metric = q(iterate(lambda x: q.prox(1, x), 30)) - q(q.minimizer())
    assert_encloses(worst_case(metric, norm2(x0 - q.minimizer()) == 1), Fraction(59, 60) ** 60 / 118)


def test_two_hypotheses_need_two_eigenvalues():
    q = function("q", quadratic, convex, smooth(1))
    best, iterates = q.minimizer(), [iterate(lambda x: x - q.grad(x), count) for count in (0, 3, 6)]
    given = [norm2(x0 - best) <= 1, q(x0) - q(best) >= Fraction(1, 4)]
    result = worst_case(minimum(*(q(x) - q(best) for x in iterates)), given)
    assert_encloses(result, float(result))
    assert result.instance.dimension >= 2


def test_extragradient_on_skew_symmetric_operator():
    S = operator("S", skew_symmetric, lipschitz_operator(1))
    last, squares = iterate(lambda x: x - S(x - S(x) / 2) / 2, 50), np.linspace(0, 1, 200_001)
    expected = (squares * (1 - squares / 4 + squares**2 / 16) ** 50).max()
    assert_encloses(worst_case(norm2(S(last)), norm2(x0 - S.zero()) <= 1), expected)


def test_symmetric_operator():
    A = operator("A", symmetric, monotone, lipschitz_operator(1))
    result = worst_case(norm2(A(iterate(lambda x: x - A(x), 49))), norm2(x0) <= 1)
    assert_encloses(result, Fraction(49, 50) ** 98 / 2500)


def test_operator_with_its_adjoint():
    M = operator("M", linear, lipschitz_operator(1))
    result = worst_case(norm2(M(iterate(lambda x: x - adjoint(M)(M(x)), 25))), norm2(x0) <= 1)
    assert_encloses(result, Fraction(50, 51) ** 50 / 51)


def test_primal_dual_method_is_certified_through_identity():
    f, g, M = function("f", convex), function("g", convex), operator("M", linear, lipschitz_operator(2))
    (x_star, y_star), x, y, step = points("x_* y_*"), x0, y0, Fraction(2, 5)
    given = [f.subgradient(x_star) == -adjoint(M)(y_star), g.subgradient(y_star) == M(x_star)]
    given.append(norm2(x - x_star) + norm2(y - y_star) <= 1)
    for _ in range(7):
        previous, x = x, f.prox(step, x - step * adjoint(M)(y))
        y = g.prox(step, y + step * M(2 * x - previous))
    result = worst_case(norm2(x - previous), given, timeout=10)
    assert_encloses(result, float(result))


def check_spectral(claim, like):
    """Check `claim` with a spectral certificate that has no multipliers, lowered by the plan of the result `like`."""
    case = like.proof.cases[0]
    check_proof(statement(claim), Proof((), (ProofCase(case.plan, (), (MatrixCertificate(spectral=True),)),)))


@pytest.fixture(scope="module")
def spectral_result():
    A = operator("A", symmetric, monotone, lipschitz_operator(1))
    result = worst_case(norm2(A(iterate(lambda x: x - A(x), 4))), per=norm2(x0))
    assert result.proof.cases[0].arguments[0].spectral
    return result


def test_kernel_rejects_bound_just_below_maximum(spectral_result):
    result = spectral_result
    with pytest.raises(Rejected, match="whole spectrum"):
        check_proof(result.refuted, result.proof)


@pytest.mark.parametrize(
    ("traits", "is_true"),
    [
        ((symmetric, monotone, lipschitz_operator(1)), True),
        ((symmetric, lipschitz_operator(1)), False),
        ((symmetric, monotone, lipschitz_operator(Fraction(2001, 1000))), False),
        ((symmetric, monotone), False),
        ((skew_symmetric, lipschitz_operator(1)), False),
        ((linear, monotone, lipschitz_operator(1)), False),
        ((monotone, lipschitz_operator(1)), False),
    ],
)
def test_kernel_takes_spectrum_from_class(spectral_result, traits, is_true):
    A = operator("A", *traits)
    claim = norm2(x0 - A(x0)) <= norm2(x0)
    if is_true:
        check_spectral(claim, spectral_result)
    else:
        with pytest.raises(Rejected):
            check_spectral(claim, spectral_result)


def test_kernel_rejects_what_holds_only_for_commuting_or_normal_matrices(spectral_result):
    M, A, B = (
        operator("M", linear, lipschitz_operator(1)),
        *(operator(n, symmetric, lipschitz_operator(1)) for n in "AB"),
    )
    for claim in (norm2(M(x0)) <= norm2(adjoint(M)(x0)), norm2(A(B(x0)) - B(A(x0))) <= 0):
        with pytest.raises(Rejected):
            check_spectral(claim, spectral_result)


def test_kernel_rejects_null_direction_that_moves_sample(spectral_result):
    A = operator("A", symmetric, lipschitz_operator(1))
    case = spectral_result.proof.cases[0]
    for atom in range(4, 7):
        argument = MatrixCertificate(null=(((atom, Fraction(1)),),), spectral=True)
        with pytest.raises(Rejected):
            check_proof(statement(norm2(A(x0)) <= 0), Proof((), (replace(case, arguments=(argument,)),)))
