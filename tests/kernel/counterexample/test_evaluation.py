"""The values that the checker computes, against independently computed ones."""

from fractions import Fraction

import pytest

import proofcheck as pc
from proofcheck import E, Sum, convex, define, inner, norm, norm2, smooth, sqrt, statement
from proofcheck.api.terms import Scalar
from proofcheck.errors import Rejected
from proofcheck.kernel.counterexample import (
    FORMULA_INDEX,
    Bounds,
    Explicit,
    check_counterexample,
    evaluate,
)
from proofcheck.kernel.syntax.build import make_item
from tests.kernel.counterexample.members import (
    ABS,
    HUBER,
    make_curve,
    make_fractions,
    make_instance,
    make_linear,
    make_quadratic,
    make_table,
    make_univariate,
)

L, c, p = pc.parameters("L c p")
u, v = pc.points("u v")
k, j = pc.indices("k j")
x, i, b = pc.Points("x"), pc.RandomIndex("i"), pc.Bernoulli("b", p)
f, g, m, T = pc.function("f"), pc.function("g", convex), pc.finite_sum("m"), pc.operator("T")
C = pc.convex_set("C")
SGD = define(x[k + 1], x[k] - m[i[k]].grad(x[k]) / 2)
TWO = {"components": 2, "m": [make_quadratic(0), make_quadratic(2)], "iterates": {("x", 0): 4}}


def evaluate_term(term, given=(), **parts):
    return evaluate(statement(term == term, given), make_instance(**parts)).left


@pytest.mark.parametrize(
    ("at", "height", "slope"), [(3, "5/2", 1), (1, "1/2", 1), ("-1/2", "1/8", "-1/2"), (-2, "3/2", -1)]
)
def test_huber(at, height, slope):
    assert evaluate_term(f(u), f=HUBER, points={"u": at}) == Fraction(height)
    assert evaluate_term(f.grad(u), f=HUBER, points={"u": at}) == make_fractions(slope)


@pytest.mark.parametrize(("at", "found"), [(5, 3), (2, 0), (-1, 0), (-3, -1)])
def test_soft_threshold(at, found):
    assert evaluate_term(g.prox(2, u), g=ABS, points={"u": at}) == make_fractions(found)
    assert evaluate_term((g + C).prox(2, u), g=ABS, C=make_univariate(upper=1), points={"u": at}) == make_fractions(
        min(found, 1)
    )


def test_prox_with_a_matrix_and_a_kink():
    member = Explicit((ABS.curves[0], make_curve()), (make_fractions((1, 1)), make_fractions((1, 1))))
    assert evaluate_term(g.prox(1, u), dimension=2, g=member, points={"u": (1, 2)}) == make_fractions((0, 1))
    assert evaluate_term(g.prox(1, u), dimension=2, g=member, points={"u": (4, 0)}) == make_fractions((2, -1))


def test_rotation_resolvent_and_formula():
    assert evaluate_term(
        T.resolvent(1, u), dimension=2, T=make_linear((0, -1), (1, 0)), points={"u": (2, 0)}
    ) == make_fractions((1, -1))
    ridge = pc.formula("F", lambda t: g(t) + norm2(t - v) / 2)
    assert evaluate_term(ridge.prox(1, u), g=ABS, points={"u": 4, "v": 3}) == make_fractions(3)


def test_subgradient_is_the_nearest_to_the_choice():
    assert evaluate_term(g.subgradient(u), g=ABS, points={"u": 0}) == make_fractions(0)
    assert evaluate_term(g.subgradient(u), g=ABS, points={"u": 0}, choices={"g": 7}) == make_fractions(1)
    assert evaluate_term(g.subgradient(u), g=ABS, points={"u": -1}, choices={"g": 7}) == make_fractions(-1)
    two = make_table((0, 1), ("same", -1, 0, "h"))
    assert evaluate_term(g.subgradient(u) - g.subgradient(u, "h"), g=two, points={"u": 0}) == make_fractions(2)


def test_conditional_expectation_fixes_earlier_draws():
    assert evaluate_term(E(norm2(x[2])), SGD, **TWO) == 4
    assert evaluate_term(E(norm2(x[2]), 1), SGD, **TWO) == 8
    assert evaluate_term(E(norm2(x[2]), 1), SGD, **TWO, draws={("i", 0): 1}) == 0
    assert evaluate_term(E(norm2(x[2]), 2), SGD, **TWO) == 16
    assert evaluate_term(E(E(norm2(x[2]), 1) ** 2), SGD, **TWO) == 32
    assert evaluate_term(E(m[i[0]](x[1])), SGD, **TWO) == 0
    assert evaluate_term(E(m(x[1])), SGD, **TWO) == 4


def test_draw_with_lag_one():
    late = define(x[k + 1], x[k] - m[i[k + 1]].grad(x[k]) / 2)
    assert evaluate_term(E(norm2(x[2]), 1), late, **TWO, draws={("i", 1): 1}) == 0
    assert evaluate_term(E(norm2(x[2]), 1), late, **TWO, draws={("i", 2): 1}) == 8


def test_bernoulli_variables_sums_and_shadowed_indices():
    assert evaluate_term(E((b[0] + b[1]) ** 2), p="1/3") == Fraction(8, 9)
    assert evaluate_term(b[0], p=1) == 1
    assert evaluate_term(k * Sum(Sum(j * k, (j, 0, k)), (k, 1, 2)), indices={"k": 10}) == 70
    assert evaluate_term(pc.MinOver((j - 2) ** 2, (j, 0, k)) + pc.MaxOver(j, (j, 0, k)), indices={"k": 3}) == 3


def test_noise_has_private_bernoulli_variable():
    d = pc.Points("d")
    given = [define(x[k + 1], x[k] - d[k]), E(d[k], k) == x[k]]
    toss = Scalar(make_item("coin", "#d", FORMULA_INDEX))
    parts = {"iterates": {("x", 0): 3}, "#d": "1/2"}
    assert (
        evaluate_term(E(norm2(x[1])), given, formulas={"d": (2 * toss * x[Scalar(FORMULA_INDEX)]).node}, **parts) == 9
    )
    with pytest.raises(Rejected, match="not met"):
        evaluate_term(E(norm2(x[1])), given, formulas={"d": (toss * x[Scalar(FORMULA_INDEX)]).node}, **parts)


def test_irrational_numbers():
    assert evaluate_term(norm(u), dimension=2, points={"u": (3, 4)}) == 5
    root = evaluate_term(sqrt(c), c=2)
    assert isinstance(root, Bounds) and root.lower**2 < 2 < root.upper**2 < 2 + Fraction(1, 10**80)
    assert evaluate(statement(sqrt(c) * sqrt(3) <= sqrt(3 * c)), make_instance(c=2)).holds
    assert check_counterexample(statement(sqrt(c) * sqrt(3) < sqrt(3 * c)), make_instance(c=2)).holds is False
    assert evaluate(statement(pc.exp(pc.log(c)) < c), make_instance(c=2)).holds is None
    assert evaluate(statement(c > 1, c**2 - c == 1), make_instance(c=((1 + sqrt(5)) / 2).node)).holds
    with pytest.raises(Rejected, match="too close"):
        check_counterexample(statement(pc.exp(pc.log(c)) < c), make_instance(c=2))


def test_implicit_samples_follow_nested_roots():
    smooth_f, t = pc.function("f", convex, smooth(1)), pc.Scalars("t")
    given = [define(t[0], 1), define(t[k + 1], (1 + sqrt(1 + 4 * t[k] ** 2)) / 2)]
    given.append(define(x[k + 1], x[k] - smooth_f.grad(x[k]) * t[k]))
    flat = make_table(*[("next", 0, 5)] * 41)
    assert evaluate_term(smooth_f(x[40]), given, f=flat, iterates={("x", 0): 1}) == 5
    assert evaluate_term(g(g.prox(sqrt(2), u)), g=make_table(("next", 1, 7)), points={"u": 1}) == 7


def test_a_large_table():
    size, smooth_f = 60, pc.function("f", convex, smooth(1))
    points = [[Fraction((a * n + 1) % 7, 3) for a in range(size)] for n in range(size)]
    samples = [(at, [t / 2 for t in at], sum(t * t for t in at) / 4) for at in points]
    claim = statement(smooth_f(u) >= 0)
    assert evaluate(claim, make_instance(size, f=make_table(*samples), points={"u": points[3]})).holds
    samples[-1] = (*samples[-1][:2], samples[-1][2] + Fraction(1, 10**30))
    with pytest.raises(Rejected, match="violates"):
        evaluate(claim, make_instance(size, f=make_table(*samples), points={"u": points[3]}))


def test_vector_claims():
    result = check_counterexample(statement(u == v), make_instance(2, points={"u": (1, 2), "v": (1, 3)}))
    assert (result.left, result.right) == (make_fractions((1, 2)), make_fractions((1, 3)))
    with pytest.raises(Rejected, match="holds"):
        check_counterexample(statement(inner(u, v) == 7), make_instance(2, points={"u": (1, 2), "v": (1, 3)}))
