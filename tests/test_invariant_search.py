"""A counterexample satisfies a hypothesis at every step, not only at the steps that the claim mentions."""

from fractions import Fraction

import pytest

import proofcheck as pc
from proofcheck import E, convex, define, norm, norm2, smooth, statement
from proofcheck.api.terms import Scalar, scalar
from proofcheck.errors import Rejected
from proofcheck.invariant_search import add_invariants, check_counterexample, evaluate
from proofcheck.kernel.counterexample import FORMULA_INDEX
from proofcheck.kernel.verdict import Refuted
from proofcheck.refute import find_witness, search_counterexample
from tests.kernel.counterexample.members import ABS, HUBER, make_instance, make_quadratic, make_table, make_univariate

c, R, L, gamma = pc.parameters("c R L gamma")
(u,) = pc.points("u")
k, j, K = pc.indices("k j K")
x, d, t, i = pc.Points("x"), pc.Points("d"), pc.Scalars("t"), pc.RandomIndex("i")
f, g, m = pc.function("f", pc.differentiable), pc.function("f", convex), pc.finite_sum("f", pc.differentiable)
C = pc.convex_set("C")
n = Scalar(FORMULA_INDEX)
FALSE = scalar(1) <= 0
DESCENT = define(x[k + 1], x[k] - c * f.grad(x[k]))
SGD = define(x[k + 1], x[k] - c * m[i[k]].grad(x[k]))
IN_BALL = norm2(x[k]) <= 100
START = {"iterates": {("x", 0): 1}}
PAIR = {**START, "components": 2, "c": "1/2"}
NEAR, DRIFT = [make_quadratic(1, 1), make_quadratic(1, -1)], [make_quadratic(0, "1/9"), make_quadratic(0, "-1/9")]

# Hypotheses, what both instances share, and what makes one that satisfies them at all steps and one that fails late.
RUNS = {
    "ball": ([DESCENT, IN_BALL], {**START, "f": make_quadratic(1)}, {"c": "199/100"}, {"c": "201/100"}),
    "drift": ([DESCENT, IN_BALL], {**START, "c": 1}, {"f": HUBER}, {"f": make_quadratic(0, "1/1000")}),
    "gradient": (
        [DESCENT, norm(f.grad(x[k])) <= 2],
        {**START, "c": 1},
        {"f": make_quadratic(0, 2)},
        {"f": make_quadratic("-1/99")},
    ),
    "random walk": ([SGD, IN_BALL], PAIR, {"f": NEAR}, {"f": DRIFT}),
    "second moment": ([SGD, E(norm2(x[k])) <= 9], PAIR, {"f": NEAR}, {"f": DRIFT}),
    "two steps": (
        [define(x[k + 2], c * (x[k + 1] + x[k])), IN_BALL],
        {"iterates": {("x", 0): 1, ("x", 1): 2}},
        {"c": "1/2"},
        {"c": "501/1000"},
    ),
    "subgradients": (
        [define(x[k + 1], x[k] - c * g.subgradient(x[k])), IN_BALL],
        {**START, "c": "2/3"},
        {"f": ABS},
        {"f": make_univariate((0, "1/99"), (0, 1), knots=0)},
    ),
    "projection": (
        [define(x[k + 1], C.project(x[k] + u)), IN_BALL],
        {**START, "points": {"u": "1/99"}},
        {"C": make_univariate(upper=10)},
        {"C": make_univariate(upper=11)},
    ),
    "set": (
        [define(x[k + 1], c * x[k]), C.holds(x[k])],
        {**START, "C": make_univariate(lower=0, upper=9)},
        {"c": "1/2"},
        {"c": "1.01"},
    ),
    "membership": (
        [define(x[k + 1], x[k] - u), g.contains(u, x[k])],
        {"iterates": {("x", 0): 99}, "points": {"u": 1}},
        {"f": make_quadratic(0, 1)},
        {"f": ABS},
    ),
    "free steps": (
        [define(x[k + 1], x[k] - d[k]), IN_BALL],
        {},
        {"iterates": {("x", 0): 1, ("d", 0): 1, ("d", 1): 0}},
        {"iterates": {("x", 0): 1, ("d", 0): 1, ("d", 1): "1/99"}},
    ),
    "late item": ([norm2(d[k]) <= 1], {}, {"iterates": {("d", 0): 1}}, {"iterates": {("d", 0): 1, ("d", 40): 2}}),
    "late subgradient": (
        [norm2(g.subgradient(x[k])) <= 0],
        {"f": ABS, "iterates": {("x", 0): 0}},
        {},
        {"choices": {"g[20]": (Fraction(1),)}},
    ),
    "growing steps": (
        [define(x[k + 1], x[k] - t[k] * f.grad(x[k])), IN_BALL],
        {**START, "f": make_quadratic(1)},
        {"formulas": {"t": (1 / (n + 2)).node}},
        {"formulas": {"t": (n / 99 + Fraction(1, 1000)).node}},
    ),
    "power": ([t[k] <= c**k], {"c": "999/1000"}, {"formulas": {"t": (c**n / 2).node}}, {"terms": {("t", 0): "1/2"}}),
    "recursive scalars": (
        [define(t[k + 1], c * t[k]), t[k] <= 9],
        {"terms": {("t", 0): 1}},
        {"c": "1/2"},
        {"c": "1.001"},
    ),
}


@pytest.mark.parametrize("name", RUNS)
def test_hypotheses_must_hold_at_all_steps(name):
    given, shared, valid, invalid = RUNS[name]
    stated = statement(FALSE, given)
    assert check_counterexample(stated, make_instance(**{**shared, **valid})).holds is False
    assert (
        Refuted(stated, add_invariants(stated, make_instance(**{**shared, **valid}))).evaluation.checked_steps is None
    )
    # The first steps satisfy the hypotheses.
    assert evaluate(statement(scalar(0) <= 1, given), make_instance(**{**shared, **invalid})).holds
    with pytest.raises(Rejected):
        check_counterexample(stated, make_instance(**{**shared, **invalid}))


def test_table_is_accepted_on_the_boundary_of_its_class():
    edge = statement(scalar(0) <= 0 * pc.function("f", pc.strongly_convex(1), smooth(1))(u))
    assert evaluate(edge, make_instance(f=make_table((0, 0), (1, 1, "1/2")), points={"u": 0})).holds
    for wrong in (make_table((0, 0), (1, 1, "1/3")), make_table((0, 0), (1, 2, 1))):
        with pytest.raises(Rejected):
            evaluate(edge, make_instance(f=wrong, points={"u": 0}))


def test_step_dependent_probability_is_rejected():
    bernoulli_variable = pc.Bernoulli("b", 1 / (k + 2))
    with pytest.raises(Rejected):
        evaluate(
            statement(E(t[k]) <= 0, define(t[k + 1], t[k] + bernoulli_variable[k])),
            make_instance(indices={"k": 1}, terms={("t", 0): 0}),
        )


h, rough, mean = pc.function("f", convex, smooth(L)), pc.function("f", convex), pc.finite_sum("f", convex, smooth(L))
GD = [gamma > 0, define(x[k + 1], x[k] - gamma * h.grad(x[k])), R > 0]
slope = rough.subgradient(x[k])
best = rough.minimizer(over=C)
ORDINARY = {
    "bounded iterates": (
        h(x[K]) - h(h.minimizer()) <= L * R**2 / (8 * K),
        [GD, gamma == 1 / L, norm(x[k] - h.minimizer()) <= R],
    ),
    "bounded gradients": (norm(x[k + 1] - x[k]) <= gamma * R / 2, [GD, norm(h.grad(x[k])) <= R]),
    "projected subgradients": (
        norm2(x[k + 1] - best) <= norm2(x[k] - best),
        [gamma > 0, define(x[k + 1], C.project(x[k] - gamma * slope)), norm(slope) <= c, norm(x[k] - best) <= R],
    ),
    "bounded second moments": (
        E(mean(x[k + 1])) <= E(mean(x[k])),
        [
            gamma > 0,
            gamma <= 1 / L,
            define(x[k + 1], x[k] - gamma * mean[i[k]].grad(x[k])),
            E(norm2(mean[i[k]].grad(x[k]))) <= R,
        ],
    ),
    "falling values": (norm2(h.grad(x[k + 1])) <= norm2(h.grad(x[k])), [h(x[k + 1]) <= h(x[k])]),
    "regret": (
        pc.Sum(pc.inner(d[j], x[j] - u), (j, 0, K - 1)) <= norm2(x[0] - u) / (2 * gamma),
        [gamma > 0, define(x[k + 1], x[k] - gamma * d[k]), norm(d[k]) <= c, norm(x[k] - u) <= R],
    ),
    "scalar recursion": (t[k] <= c**k * t[0], [t[k + 1] <= c * t[k] + R, c > 0, c < 1, R > 0, t[k] >= 0]),
}


@pytest.mark.parametrize("name", ORDINARY)
def test_ordinary_counterexamples_are_still_found(name):
    assert search_counterexample(statement(*ORDINARY[name]), effort="quick").counterexample is not None


def test_claim_that_follows_from_late_steps_is_not_refuted():
    """A run with constant steps stays in a ball only if it is constant."""
    stated = statement(norm2(u) <= 0, [define(x[k + 1], x[k] + u), norm2(x[k]) <= 1])
    assert search_counterexample(stated, effort="quick").counterexample is None
    assert find_witness(stated) is not None


def test_undefined_item_at_the_horizon_is_rejected():
    stated = statement(t[0] <= 0, pc.for_all(k, t[k] <= 0 * t[K - 1]))
    with pytest.raises(Rejected):
        check_counterexample(stated, make_instance(indices={"K": 0}, terms={("t", 0): 1}))
