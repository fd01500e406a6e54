"""Methods with irrational steps, written as the textbooks write them: both bounds need those numbers to cancel."""

from dataclasses import replace
from fractions import Fraction

import pytest

from proofcheck import (
    convex,
    convex_set,
    exact_search,
    exp,
    function,
    lemma,
    linear_minimizer,
    lipschitz,
    lipschitz_operator,
    log,
    monotone,
    nonexpansive,
    norm2,
    operator,
    points,
    quadratic,
    scalar,
    smooth,
    sqrt,
    strongly_convex,
    symmetric,
    worst_case,
)
from proofcheck.check import Verdict, decide
from proofcheck.errors import Rejected
from proofcheck.invariant_search import check_counterexample
from proofcheck.kernel.proof.check import check_proof
from proofcheck.kernel.syntax.build import make_node, num
from proofcheck.store.files import StoredCertificate, decode_certificate, encode_certificate, verify_certificate
from tests.pep.models import assert_encloses, f, x_star

x0, y0 = points("x0 y0")
g, MU = function("g", convex), Fraction(1, 10)
curved = function("h", strongly_convex(MU), smooth(1))


def near(point):
    return norm2(x0 - point) <= 1


def thetas(count, root):
    result = [Fraction(1)]
    while len(result) < count:
        result.append((1 + root(1 + 4 * result[-1] ** 2)) / 2)
    return result


def three_sequences(root):
    x = z = x0
    for theta in thetas(12, root):
        y = (1 - 1 / theta) * x + z / theta
        x, z = y - f.grad(y), z - theta * f.grad(y)
    return f(x) - f(x_star), near(x_star)


def proximal_mixture(root):
    x, z, best = x0, x0, (f + g).minimizer()
    for theta in thetas(8, root):
        z = g.prox(theta, z - theta * f.grad((1 - 1 / theta) * x + z / theta))
        x = (1 - 1 / theta) * x + z / theta
    return (f + g)(x) - (f + g)(best), near(best)


def extrapolation(root):
    x, y, beta = x0, x0, (1 - root(MU)) / (1 + root(MU))
    for _ in range(10):
        before, x = x, y - curved.grad(y)
        y = (1 + beta) * x - beta * before
    return curved(x) - curved(curved.minimizer()), near(curved.minimizer())


def weighted_average(root):
    h, run, weights = g.having(lipschitz(1)), [x0], [1 / root(Fraction(k)) for k in range(1, 11)]
    for weight in weights[:-1]:
        run.append(run[-1] - weight * h.subgradient(run[-1]))
    return h(sum(w * x for w, x in zip(weights, run, strict=True)) / sum(weights)) - h(h.minimizer()), near(
        h.minimizer()
    )


def averaged_operator(root):
    T, x, alpha = operator("T", nonexpansive), x0, 1 / root(Fraction(2))
    for _ in range(8):
        x = (1 - alpha) * x + alpha * T(x)
    return norm2(T(x) - x), near(T.fixed_point())


def two_runs_of_a_splitting(root):
    runs, step = [x0, y0], root(Fraction(10))
    for _ in range(10):
        runs = [w + g.prox(step, 2 * curved.prox(step, w) - w) - curved.prox(step, w) for w in runs]
    return norm2(runs[0] - runs[1]), near(y0)


def irrational_normal(root):
    C, slope = convex_set("C"), f.grad(x0) + root(Fraction(2)) * x0
    y = linear_minimizer(C, slope)
    return slope @ (x0 - y), [norm2(x0) <= 1, norm2(y) <= 1, norm2(f.grad(x0)) <= 1]


def search_after_an_irrational_step(root):
    x = x0 - curved.grad(x0) / root(Fraction(2))
    x = exact_search(curved, x, curved.grad(x)).point
    return curved(x) - curved(curved.minimizer()), near(curved.minimizer())


def heavy_ball_on_a_quadratic(root):
    q, x, before = curved.having(quadratic), x0, x0
    for _ in range(4):
        before, x = x, x - 4 / (1 + root(MU)) ** 2 * q.grad(x) + ((1 - root(MU)) / (1 + root(MU))) ** 2 * (x - before)
    return norm2(x - q.minimizer()), near(q.minimizer())


def momentum_from_rest(root):
    x = before = x0
    for _ in range(2):
        y = x + (x - before) / root(5)
        before, x = x, y - curved.grad(y) / root(2)
    return norm2(x - curved.minimizer()), curved(x0) - curved(curved.minimizer()) <= 1


def resolvent_of_a_matrix(root):
    A = operator("A", symmetric, monotone, lipschitz_operator(3))
    return norm2(A.resolvent(1 / root(10), x0) - x0), near(A.zero())


METHODS = [
    momentum_from_rest,
    resolvent_of_a_matrix,
    three_sequences,
    proximal_mixture,
    extrapolation,
    weighted_average,
    averaged_operator,
    two_runs_of_a_splitting,
    irrational_normal,
    search_after_an_irrational_step,
    heavy_ball_on_a_quadratic,
]


@pytest.mark.parametrize("method", METHODS)
def test_enclosure_is_that_of_nearby_fractions_and_can_be_saved(method):
    result = worst_case(*method(sqrt))
    assert_encloses(result, result.lower)
    rounded = worst_case(*method(lambda value: Fraction(round(float(value) ** 0.5 * 10**9), 10**9)))
    assert float(result) == pytest.approx(float(rounded), rel=3e-6)
    verify_certificate(
        decode_certificate(encode_certificate(StoredCertificate("upper", result.proved, result.instance, result.proof)))
    )
    verify_certificate(
        decode_certificate(encode_certificate(StoredCertificate("lower", result.refuted, result.instance)))
    )


def test_irrational_weight_on_function_values():
    x = x0 - f.grad(x0)
    assert_encloses(worst_case(sqrt(2) * f(x) - sqrt(8) / 2 * f(x_star), near(x_star)), 2**0.5 / 6)
    assert worst_case(log(scalar(3)) * f(x) - log(scalar(3)) * f(x_star), near(x_star)).width < 1e-6


def test_steps_with_exponentials():
    weight = exp(-scalar(1) / 3)
    y = (1 - weight) * x0 + weight * (x0 - f.grad(x0))
    assert_encloses(worst_case(f(y) - f(x_star), near(x_star)), 1 / (4 * 2.718281828459045 ** (-1 / 3) + 2))


def test_weights_that_only_nearly_cancel_give_no_bound():
    x = x0 - f.grad(x0)
    nearly = sqrt(2) + Fraction(1, 10**100)
    assert worst_case(sqrt(2) * f(x) - nearly * f(x_star), near(x_star), timeout=20).upper is None


def test_irrational_multiplier_must_be_exact():
    result = worst_case(sqrt(2) * (f(x0 - f.grad(x0)) - f(x_star)), near(x_star))
    (case,) = result.proof.cases
    (bulk,) = case.arguments
    assert bulk.irrational_numbers
    nudged = [
        (fact_id, make_node("add", first, num(Fraction(1, 10**100))) if first in bulk.irrational_numbers[:1] else first)
        for fact_id, first in bulk.multipliers
    ]
    wrong = replace(case, arguments=(replace(bulk, multipliers=tuple(nudged)),))
    with pytest.raises(Rejected, match="cancel"):
        check_proof(result.proved, replace(result.proof, cases=(wrong,)))


def test_irrational_entry_must_be_exact():
    result = worst_case(*irrational_normal(sqrt))
    assert result.instance.irrationals
    for irrationals in (None, {}):
        with pytest.raises(Rejected, match="hypothesis is not met"):
            check_counterexample(result.refuted, replace(result.instance, irrationals=irrationals))


def test_claim_among_many_roots_is_decided_both_ways():
    metric, given = three_sequences(sqrt)
    verdicts = [decide(lemma("rate", metric <= size, given)).verdict for size in (Fraction(1, 100), Fraction(1, 120))]
    assert verdicts == [Verdict.PROVED, Verdict.REFUTED]
