from fractions import Fraction

import pytest

from proofcheck import (
    convex,
    define,
    firmly_nonexpansive,
    function,
    norm2,
    operator,
    parameters,
    points,
    quadratic,
    scalar,
    smooth,
    statement,
    strongly_convex,
)
from proofcheck.invariant_search import check_counterexample
from proofcheck.kernel.proof.check import check_proof
from proofcheck.pep import decide, margin, sdp_counterexample
from tests.pep.models import define_descent, f, k, x, x_star

y, z = points("y z")


def rate(excess):
    return statement(f(x[5]) - f(x_star) <= (1 + Fraction(excess)) / 22 * norm2(x[0] - x_star), define_descent())


@pytest.mark.parametrize(
    "stated",
    [
        rate("1e-2"),
        rate("1e-9"),
        rate(0),
        statement(f(x[k + 1]) <= f(x[k]), define_descent()),
        statement(scalar(1) < 2),
    ],
)
def test_true_claim_is_proved(stated):
    lowering = decide(stated)
    assert lowering.counterexample is None
    check_proof(stated, lowering.proof)


@pytest.mark.parametrize(
    "stated",
    [
        rate("-1e-2"),
        rate("-1e-6"),
        rate("-1e-9"),
        statement(f(y) <= f(z)),
        statement(f(x[k + 1]) <= f(x[k]), define_descent(step=3)),
        statement(scalar(3) <= 2),
    ],
)
def test_false_claim_is_refuted_in_one_dimension(stated):
    lowering = decide(stated)
    assert (lowering.proof, lowering.counterexample.dimension) == (None, 1)
    check_counterexample(stated, lowering.counterexample)


def test_twelfth_digit_of_rate():
    g = function("g", strongly_convex(0.000001), smooth(1))
    before, after = (g(x[n]) - g(g.minimizer()) for n in (0, 1))
    assert decide(statement(after <= 0.999998 * before, define_descent(g))).counterexample is not None
    assert decide(statement(after <= 0.999998000001 * before, define_descent(g))).counterexample is None


def test_counterexample_may_need_two_dimensions():
    assert sdp_counterexample(statement(y @ z == 1, [norm2(y) == 1, norm2(z) == 1, y @ z >= 0])).dimension >= 2


def test_symbolic_claims_at_given_values():
    L, step = parameters("L gamma")
    g = function("g", convex, smooth(L))
    stated = statement(g(x[k + 1]) <= g(x[k]), [define_descent(g, step), step > 0])

    def at(product):
        return {L.node: 1000, step.node: Fraction(product) / 1000}

    assert margin(stated, at(1)) <= 0 < margin(stated, at("2.001")) < margin(stated, at(3))
    assert sdp_counterexample(stated, at(2)) is None
    lowering = sdp_counterexample(stated, {**at("2.000001"), k.node: 3})
    assert (lowering.indices, lowering.parameters["L"]) == ({"k": 3}, 1000)
    check_counterexample(stated, lowering)


def test_margin_does_not_depend_on_units():
    def at(size):
        g = function("g", convex, smooth(size))
        best = g.minimizer()
        return margin(statement(g(x[2]) - g(best) <= size / 11 * norm2(x[0] - best), define_descent(g, 1 / size)))

    assert at(Fraction(10**8)) == pytest.approx(at(Fraction(1, 10**6)), rel=1e-3)


def test_class_of_matrices_may_keep_symbolic_constant():
    (mu,) = parameters("mu")
    q = function("q", quadratic, strongly_convex(mu), smooth(1))
    stated = statement(norm2(q.grad((y + z) / 2) - q.grad(y)) <= norm2(q.grad(z) - q.grad(y)), mu <= 1)
    assert sdp_counterexample(stated) is None


def test_claim_with_no_function_value_and_many_worst_cases():
    T = operator("T", firmly_nonexpansive)
    steps = define(x[k + 1], x[k] - T(x[k] - T(x[k]) / 2) / 2)
    stated = statement(norm2(x[2] - T.zero()) >= Fraction(101, 225) * norm2(x[1] - T.zero()), steps)
    assert margin(stated) is not None
    assert sdp_counterexample(stated, {}) is not None
