"""Pairs of instances that differ in one detail: the checker must accept the first and reject the second."""

from fractions import Fraction

import pytest

import proofcheck as pc
from proofcheck import convex, define, for_all, formula, inner, norm, norm2, scalar, statement
from proofcheck.api.terms import Relation
from proofcheck.errors import Rejected
from proofcheck.kernel.catalogue import list_properties_of
from proofcheck.kernel.counterexample import Invariant, evaluate
from proofcheck.kernel.counterexample.box_invariant import is_inductive
from proofcheck.kernel.counterexample.exact_interpreter import ExactInterpreter
from tests.kernel.counterexample.members import (
    ABS,
    make_instance,
    make_linear,
    make_quadratic,
    make_table,
    make_univariate,
)

(c,), (k,), (u, v) = pc.parameters("c"), pc.indices("k"), pc.points("u v")
x, t, i = pc.Points("x"), pc.Scalars("t"), pc.RandomIndex("i")
f, g, h = pc.function("f"), pc.function("f", convex), pc.function("h", convex)
T, C, mean = pc.operator("T"), pc.convex_set("C"), pc.finite_sum("f", pc.differentiable)
M = pc.operator("T", pc.linear, pc.nonexpansive)
TRUE = scalar(0) <= 0
AT_ONE = {"points": {"u": 1, "v": 1}}


def assume(*given):
    return statement(TRUE, given)


def declare(subject, *traits):
    return statement(Relation(TRUE.node, subject.having(*traits).given))


def require_defined(vector):
    return statement(norm2(vector) >= 0)


def make_tables(forward, backward):
    return {"T": make_table(forward), "T#adjoint": make_table(backward)}


BALL = pc.within_ball(C, v, 1)
# A statement, the fields that both instances share, those of the valid one, and those of the invalid one.
CASES = {
    "skew matrix": (
        declare(T, pc.skew_symmetric),
        {"dimension": 2},
        {"T": make_linear((0, 1), (-1, 0))},
        {"T": make_linear((0, 1), (1, 0))},
    ),
    "quadratic bound needs a minimizer": (
        declare(f, pc.quadratically_upper_bounded(1)),
        {},
        {"f": make_quadratic(1)},
        {"f": make_quadratic(0, 1)},
    ),
    "radius of a half-line": (
        declare(C, pc.bounded_radius(1)),
        {},
        {"C": make_univariate(lower=0, upper=1)},
        {"C": make_univariate(lower=0)},
    ),
    "radius": (declare(C, pc.bounded_radius(c)), {"C": make_univariate(lower=0, upper=1)}, {"c": 1}, {"c": "1/2"}),
    "support function is finite": (declare(f, pc.support_function), {}, {"f": ABS}, {"f": make_univariate(lower=0)}),
    "class of a sum of a table and an explicit member": (
        declare(g + h, convex),
        {"f": ABS},
        {"h": ABS},
        {"h": make_table((0, 0))},
    ),
    "set with a negative weight": (
        require_defined((g + c * C).prox(1, u)),
        {"f": ABS, "C": make_univariate(lower=0), **AT_ONE},
        {"c": 1},
        {"c": -1},
    ),
    "weight of a table in a subdifferential": (
        assume((2 * g).contains(v, u)),
        {"f": make_table((1, 1))},
        {"points": {"u": 1, "v": 2}},
        {"points": {"u": 1, "v": -2}},
    ),
    "concave kink": (
        require_defined(pc.function("f", pc.weakly_convex(1)).subgradient(u)),
        {"points": {"u": 0}},
        {"f": ABS},
        {"f": make_univariate((0, 1), (0, -1), knots=0)},
    ),
    "lower bound of a smooth table": (
        assume(for_all(u, pc.function("f", pc.smooth(Fraction(1, 2)))(u) >= c)),
        {"f": make_table((0, 2))},
        {"c": -4},
        {"c": -3},
    ),
    "lower bound of a weighted table": (
        assume(for_all(u, (c * g)(u) >= -1)),
        {"f": make_table((0, 0, 0))},
        {"c": 1},
        {"c": -1},
    ),
    "adjoint tables": (
        statement(inner(M(u), pc.adjoint(M)(v)) >= -9),
        AT_ONE,
        make_tables((1, "1/2"), (1, "1/2")),
        make_tables((1, "1/2"), (1, "1/3")),
    ),
    "sample outside a ball": (
        require_defined(BALL.normal(u)),
        {"C": make_table((1, 0))},
        {"points": {"u": 1, "v": 0}},
        {"points": {"u": 1, "v": -1}},
    ),
    "maximum at all points": (
        assume(for_all(u, pc.maximum(inner(u, v), 0) >= c * inner(u, v))),
        AT_ONE,
        {"c": 1},
        {"c": 2},
    ),
    "minimum at all points": (
        assume(for_all(u, pc.minimum(norm(u), 1) <= c)),
        {},
        {"c": 1},
        {"c": "1/2"},
    ),
    "vector equation at all points": (
        assume(for_all(u, T(u) == u)),
        {"dimension": 2},
        {"T": make_linear((1, 0), (0, 1))},
        {"T": make_linear((1, 0), (0, 2))},
    ),
    "logarithm of zero": (statement(pc.log(c) <= 1), {}, {"c": 1}, {"c": 0}),
    "table of a quadratic upper bound without a minimizer": (
        require_defined(pc.function("f", convex, pc.quadratically_upper_bounded(1)).subgradient(u)),
        AT_ONE,
        {"f": make_table((0, 0, 0), (1, 1, "1/2"))},
        {"f": make_table((1, 1, "1/2"))},
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_invalid_instance_is_rejected(name):
    stated, shared, valid, invalid = CASES[name]
    assert evaluate(stated, make_instance(**{**shared, **valid})).holds
    with pytest.raises(Rejected):
        evaluate(stated, make_instance(**{**shared, **invalid}))


@pytest.mark.parametrize("value", [lambda z: norm2(z) ** 2, lambda z: norm2(z) * inner(z, v), norm])
def test_prox_of_a_formula_that_is_not_quadratic_is_rejected(value):
    with pytest.raises(Rejected, match="not quadratic"):
        evaluate(require_defined(formula("P", value).prox(1, u)), make_instance(**AT_ONE))


def test_mean_inherits_only_the_properties_that_are_closed_under_means():
    function = pc.finite_sum("f", pc.polyak_lojasiewicz(1), pc.smooth(1))
    names = {name for name, _ in list_properties_of(declare(function).setting, function.node)}
    assert names == {"smooth", "differentiable"}


def make_box(*intervals, depth=1, name="x"):
    box = tuple(tuple(None if bound is None else Fraction(bound) for bound in interval) for interval in intervals)
    return Invariant(4, depth, {name: box})


CONSTANT, SHRINKING = define(x[k + 1], x[k]), define(x[k + 1], x[k] / 2)
START = {"iterates": {("x", 0): 1}}
PLANE = {"dimension": 2, "iterates": {("x", 0): (0, 1)}}
STOCHASTIC = {"components": 2, "f": [make_quadratic(1), make_quadratic(1, -1)], **START}
PROXIMAL = define(x[k + 1], g.prox(1, x[k]))
# Hypotheses, an instance that satisfies them, an invariant that shows it, and one that does not.
INVARIANTS = {
    "every coordinate starts in the box": (
        [CONSTANT, norm2(x[k]) <= 1],
        PLANE,
        make_box((0, 0), (1, 1)),
        make_box((0, 0), (0, 0)),
    ),
    "every outcome starts in the box": (
        [define(x[k + 1], x[k]), define(x[1], x[0] - mean[i[0]].grad(x[0])), norm2(x[k]) <= 1],
        STOCHASTIC,
        make_box((0, 1)),
        make_box((0, 0)),
    ),
    "every item of the state starts in the box": (
        [SHRINKING, norm2(x[k]) <= 1],
        START,
        make_box((0, "1/8"), depth=2),
        make_box((0, "1/16"), depth=2),
    ),
    "subgradient at a kink": (
        [SHRINKING, g.contains(u, x[k])],
        {"f": ABS, "points": {"u": 1}, **START},
        make_box((0, 1)),
        make_box((-1, 1)),
    ),
    "zero subgradient": (
        [SHRINKING, g.contains(0, x[k])],
        {"f": make_univariate((0, -1), (0, 0), (0, 1), knots=(0, 1)), **START},
        make_box((0, 1)),
        make_box((0, 2)),
    ),
    "domain": (
        [SHRINKING, C.holds(x[k])],
        {"C": make_univariate(lower=0, upper=1), **START},
        make_box((0, 1)),
        make_box((0, 2)),
    ),
    "soft thresholding": (
        [PROXIMAL, norm2(x[k]) <= 99],
        {"f": ABS, "iterates": {("x", 0): 9}},
        make_box((0, 9)),
        make_box((1, 9)),
    ),
    "all points": (
        [SHRINKING, for_all(k, for_all(u, norm2(u) + 1 >= 2 * inner(u, x[k])))],
        START,
        make_box((0, 1)),
        make_box((0, 2)),
    ),
}


@pytest.mark.parametrize("name", INVARIANTS)
def test_invariant_must_imply_the_hypothesis(name):
    given, fields, valid, invalid = INVARIANTS[name]
    setting = assume(*given).setting
    hypothesis = next(node for node in setting.hypotheses if node.op == "forall")
    assert is_inductive(ExactInterpreter(setting, make_instance(**fields)), hypothesis, valid)
    assert not is_inductive(ExactInterpreter(setting, make_instance(**fields)), hypothesis, invalid)
