"""Each rule of the checker, with an instance that it accepts and one next to it that it must reject."""

from fractions import Fraction

import pytest

import proofcheck as pc
from proofcheck import E, convex, define, for_all, mean, norm, norm2, smooth, statement, strongly_convex
from proofcheck.api.functions import Trait
from proofcheck.api.terms import Scalar, scalar
from proofcheck.errors import Rejected
from proofcheck.kernel.catalogue import PROPERTIES
from proofcheck.kernel.catalogue.theorem import Property
from proofcheck.kernel.counterexample import FORMULA_INDEX, Explicit, evaluate
from proofcheck.kernel.syntax.build import make_item, make_node
from tests.kernel.counterexample.members import (
    ABS,
    HUBER,
    make_curve,
    make_instance,
    make_linear,
    make_quadratic,
    make_table,
    make_univariate,
)

c, p = pc.parameters("c p")
u, v = pc.points("u v")
(k,) = pc.indices("k")
x, t, i, b = pc.Points("x"), pc.Scalars("t"), pc.RandomIndex("i"), pc.Bernoulli("b", p)
f, T = pc.function("f"), pc.operator("T")
g, h, wavy = pc.function("f", convex), pc.function("h", convex), pc.function("f", smooth(1))
m = pc.finite_sum("f", pc.differentiable)
C = pc.convex_set("C")
n = Scalar(FORMULA_INDEX)
ZERO, OVER = make_quadratic(0), 1 + Fraction(1, 10**30)
TRIVIAL = scalar(0) <= 0
WAVE = make_univariate((1, 0), (-1, 2), (1, -2), knots=(1, 2))  # least at 0, with a ledge at 2
TURN = make_linear((0, -1), (1, 0))


def make_trait(name, *constants):
    return Trait(name, tuple(map(scalar, constants)))


def make_class_statement(subject, *traits):
    """A claim that holds whenever the classes do."""
    return statement(type(TRIVIAL)(TRIVIAL.node, subject.having(*traits).given))


def make_hypothesis_statement(*given):
    return statement(TRIVIAL, given)


CLASSES = {
    "convex": (make_class_statement(f, convex), ABS, make_univariate((0, 1), (0, -1), knots=0)),
    "convex piece": (make_class_statement(f, convex), HUBER, WAVE),
    "convex matrix": (make_class_statement(f, convex), make_linear((1, 1), (1, 1)), make_linear((0, 1), (1, 0))),
    "symmetric matrix": (make_class_statement(f, convex), make_linear((1, 0), (0, 1)), TURN),
    "strongly convex": (make_class_statement(f, strongly_convex(1)), make_quadratic(1), make_quadratic(1 / OVER)),
    "weakly convex": (make_class_statement(f, make_trait("weakly convex", 1)), WAVE, make_quadratic(-OVER)),
    "smooth": (make_class_statement(f, smooth(1)), WAVE, make_quadratic(-OVER)),
    "smooth kink": (make_class_statement(f, smooth(1)), HUBER, ABS),
    "smooth domain": (make_class_statement(f, smooth(1)), ZERO, make_univariate(lower=0)),
    "smooth matrix": (make_class_statement(f, smooth(2)), make_linear((1, 1), (1, 1)), make_linear((1, 1), (1, OVER))),
    "differentiable": (make_class_statement(f, pc.differentiable), HUBER, ABS),
    "Lipschitz": (make_class_statement(f, pc.lipschitz(1)), ABS, make_univariate((0, -1), (0, OVER), knots=0)),
    "Lipschitz tail": (make_class_statement(f, pc.lipschitz(1)), HUBER, make_quadratic("1/100")),
    "Lipschitz in the plane": (
        make_class_statement(f, pc.lipschitz(1)),
        Explicit((*ABS.curves, make_curve())),
        Explicit(ABS.curves * 2),
    ),
    "PL": (make_class_statement(f, make_trait("PL", 1)), make_quadratic(1), HUBER),
    "quadratic": (make_class_statement(f, make_trait("quadratic")), make_quadratic(1, 1), HUBER),
    "quadratic bound": (
        make_class_statement(f, make_trait("quadratically upper bounded", 1)),
        make_quadratic(1),
        make_quadratic(OVER),
    ),
    "support function": (
        make_class_statement(f, make_trait("support function")),
        ABS,
        make_univariate((0, -1), (0, 1), knots=1),
    ),
    "sum": (make_class_statement(f + f, smooth(2)), make_quadratic(1), make_quadratic(OVER)),
    "monotone": (make_class_statement(T, pc.monotone), TURN, make_linear((0, 1), (1, 0))),
    "strongly monotone": (make_class_statement(T, pc.strongly_monotone(1)), make_linear((1, -1), (1, 1)), TURN),
    "cocoercive": (make_class_statement(T, pc.cocoercive(0.5)), make_linear((1, -1), (1, 1)), TURN),
    "nonexpansive": (make_class_statement(T, pc.nonexpansive), TURN, make_quadratic(OVER)),
    "Lipschitz operator": (make_class_statement(T, pc.lipschitz_operator(1)), HUBER, ABS),
    "linear": (make_class_statement(T, make_trait("linear")), TURN, make_quadratic(1, 1)),
    "symmetric": (make_class_statement(T, make_trait("symmetric")), make_quadratic(1), TURN),
    "skew": (make_class_statement(T, make_trait("skew-symmetric")), TURN, make_quadratic(1)),
    "from its conditions": (make_class_statement(T, make_trait("averaged", 0.5)), HUBER, WAVE),
    "set": (make_class_statement(C), make_univariate(lower=0, upper=0), make_univariate(lower=1, upper=0)),
    "flat set": (make_class_statement(C), ZERO, make_quadratic(1)),
    "diameter": (
        make_class_statement(C, pc.bounded_diameter(1)),
        make_univariate(lower=0, upper=1),
        make_univariate(lower=0, upper=OVER),
    ),
    "radius": (
        make_class_statement(C, make_trait("bounded radius", 1)),
        make_univariate(lower=-1, upper=1),
        make_univariate(lower=-OVER, upper=0),
    ),
    "knots in order": (make_class_statement(f, convex), HUBER, make_univariate((0, 0), (0, 0), (0, 0), knots=(1, -1))),
    "components": (
        make_class_statement(m[i[0]], convex),
        [ZERO, make_quadratic(1)],
        [make_quadratic(3), make_quadratic(-1)],
    ),
    "mean": (
        make_class_statement(m, convex),
        [make_quadratic(1), make_quadratic(-1)],
        [make_quadratic(1), make_quadratic(-OVER)],
    ),
    "convex table": (make_class_statement(f, convex), make_table((0, 0), (1, 1, 1)), make_table((0, 0), (1, 1, OVER))),
    "smooth table": (
        make_class_statement(f, smooth(1)),
        make_table((0, 0), (2, 0, 1)),
        make_table((0, 0), (2, 0, OVER)),
    ),
    "two gradients": (
        make_class_statement(f, convex, pc.differentiable),
        make_table((0, 1), ("same", 1)),
        make_table((0, 1), ("same", 0)),
    ),
    "hidden kink": (
        make_class_statement(f, convex, pc.differentiable),
        make_table((0, 0), (1, 1, "1/2")),
        make_table((0, 0), (1, 1, 1)),
    ),
    "one sample": (make_class_statement(f, convex, pc.lipschitz(1)), make_table((0, 1)), make_table((0, OVER))),
    "edge of a class": (
        make_class_statement(f, strongly_convex(1), smooth(1)),
        make_quadratic(1),
        make_table((0, 0), (1, 1, 7)),
    ),
    "no theorem": (
        make_class_statement(T, pc.monotone, pc.lipschitz_operator(1)),
        make_quadratic(1),
        make_table((0, 0), (1, 1)),
    ),
    "table in a sum": (make_class_statement(f + f, convex), ABS, make_table((0, 0))),
    "tables in a mean": (
        make_class_statement(m, convex),
        [make_table((0, 0))] * 2,
        [make_table((0, 0)), make_table((0, 1), (1, 0))],
    ),
    "a class that means lack": (
        make_class_statement(m, make_trait("PL", 1)),
        [make_quadratic(1)] * 2,
        [make_table((0, 0))] * 2,
    ),
    "matrix inequality": (
        make_class_statement(T, make_trait("linear"), pc.nonexpansive),
        make_table((1, 1), (2, 2)),
        make_table((1, 1), (2, 1)),
    ),
    "affine matrix inequality": (
        make_class_statement(f, make_trait("quadratic"), smooth(1)),
        make_table((0, 1), (1, 1, 1), (2, 1, 2)),
        make_table((0, 1), (1, 1, 1), (2, 2, "5/2")),
    ),
}


@pytest.mark.parametrize("name", CLASSES)
def test_classes(name):
    stated, valid, invalid = CLASSES[name]

    def check(member):
        first = member[0] if isinstance(member, list) else member
        size = len(first.curves) if isinstance(first, Explicit) else 1
        return evaluate(stated, make_instance(size, 1 + isinstance(member, list), f=member, T=member, C=member))

    assert check(valid).holds
    with pytest.raises(Rejected):
        check(invalid)


def test_an_unknown_property_is_never_assumed(monkeypatch):
    monkeypatch.setitem(PROPERTIES, "novel", Property("novel"))
    for member in (ZERO, make_table((0, 0))):
        with pytest.raises(Rejected):
            evaluate(make_class_statement(f, make_trait("novel")), make_instance(f=member))


def make_points(**points):
    return {"points": points}


def make_definedness_statement(term):
    return statement(term == term)


STEP = define(x[k + 1], x[k] - m[i[k]].grad(x[k]))
RUN = {"components": 2, "iterates": {("x", 0): 0}}
PAIR = {**RUN, "f": [make_quadratic(0, 1), make_quadratic(0, -1)]}
SPREAD = for_all(u, mean(lambda j: norm2(m[j].grad(u))) <= 1 + c * norm2(m.grad(u)))
LEAST = make_definedness_statement(wavy(wavy.minimizer("u")) + wavy(v))

# A statement, what both instances share, and what makes the good one and the bad one.
RULES = {
    "hypothesis": (make_hypothesis_statement(c <= 1), {}, {"c": 1}, {"c": OVER}),
    "strict hypothesis": (make_hypothesis_statement(c < 1), {}, {"c": 0}, {"c": 1}),
    "missing value": (make_definedness_statement(c), {}, {"c": 1}, {}),
    "dimension": (make_definedness_statement(u), {}, make_points(u=1), make_points(u=(1, 1))),
    "no dimension": (make_hypothesis_statement(), {}, {}, {"dimension": 0}),
    "division": (make_definedness_statement(c / c), {}, {"c": 1}, {"c": 0}),
    "division in a hypothesis": (make_hypothesis_statement(0 * (1 / c) == 0), {}, {"c": 1}, {"c": 0}),
    "root": (make_definedness_statement(pc.sqrt(c) ** 2), {}, {"c": 0}, {"c": -1}),
    "logarithm": (make_definedness_statement(pc.log(c)), {}, {"c": 1}, {"c": 0}),
    "huge power": (make_definedness_statement(c**k), {"c": 3}, {"indices": {"k": 9}}, {"indices": {"k": 10**6}}),
    "negative index": (make_definedness_statement(k), {}, {"indices": {"k": 0}}, {"indices": {"k": -1}}),
    "narrowed index": (statement(k >= 0, k > 2), {}, {"indices": {"k": 3}}, {"indices": {"k": 2}}),
    "empty sum": (
        make_definedness_statement(pc.Sum(c, (pc.indices("j")[0], 1, k))),
        {"c": 1},
        {"indices": {"k": 1}},
        {"indices": {"k": 0}},
    ),
    "probability": (make_definedness_statement(E(b[0])), {}, {"p": 1}, {"p": 2}),
    "impossible toss": (make_definedness_statement(b[0]), {"draws": {("b", 0): 1}}, {"p": "1/2"}, {"p": 0}),
    "impossible draw": (
        make_definedness_statement(m[i[0]](x[0])),
        PAIR,
        {"draws": {("i", 0): 1}},
        {"draws": {("i", 0): 2}},
    ),
    "number of members": (make_definedness_statement(m(x[0])), PAIR, {}, {"components": 3}),
    "outside the domain": (
        make_definedness_statement(g(u)),
        {"f": make_univariate(lower=0)},
        make_points(u=0),
        make_points(u=-1),
    ),
    "outside the set": (
        make_hypothesis_statement(C.holds(u)),
        {"C": make_univariate(upper=1)},
        make_points(u=1),
        make_points(u=OVER),
    ),
    "gradient of a kink": (make_definedness_statement(g.grad(u)), make_points(u=5), {"f": HUBER}, {"f": ABS}),
    "subgradient with no class": (
        make_definedness_statement(f.subgradient(u)),
        make_points(u=0),
        {"f": ABS},
        {"f": make_quadratic(-1)},
    ),
    "subgradient": (
        make_hypothesis_statement(g.contains(v, u)),
        {"f": ABS},
        make_points(u=0, v=1),
        make_points(u=0, v=OVER),
    ),
    "normal": (
        make_hypothesis_statement(C.contains(v, u)),
        {"C": make_univariate(upper=1)},
        make_points(u=1, v=9),
        make_points(u=1, v=-1),
    ),
    "step of a prox": (make_definedness_statement(g.prox(c, u)), {"f": ABS, **make_points(u=1)}, {"c": 1}, {"c": 0}),
    "single prox": (
        make_definedness_statement(wavy.prox(c, u)),
        {"f": make_quadratic(-1), **make_points(u=0)},
        {"c": "1/2"},
        {"c": 1},
    ),
    "prox of a nonconvex table": (
        make_definedness_statement(wavy.prox(1, u)),
        make_points(u=0),
        {"f": ZERO},
        {"f": make_table((0, 0))},
    ),
    "missing sample": (make_definedness_statement(g(u)), {"f": make_table((0, 0))}, make_points(u=0), make_points(u=1)),
    "two values": (
        make_definedness_statement(T(u)),
        make_points(u=0),
        {"T": make_table((0, 1))},
        {"T": make_table((0, 1), (0, 2))},
    ),
    "minimizer": (make_definedness_statement(g.minimizer("u")), {"f": ABS}, make_points(u=0), make_points(u=OVER - 1)),
    "stationary only": (LEAST, {"f": WAVE}, make_points(u=0, v=0), make_points(u=2, v=0)),
    "unbounded": (LEAST, make_points(u=0, v=0), {"f": WAVE}, {"f": make_univariate((1, 0), (-1, 2), knots=1)}),
    "minimizer of a table": (
        LEAST,
        make_points(u=0, v=2),
        {"f": make_table((0, 0), (2, 1, "1/2"))},
        {"f": make_table((0, 0), (2, 1, "1/3"))},
    ),
    "later sample below": (
        LEAST,
        make_points(u=0, v=9),
        {"f": make_table(("next", 0), ("next", 0, 1))},
        {"f": make_table(("next", 0), ("next", 0, -1))},
    ),
    "minimizer of a sum": (
        make_definedness_statement((g + h).minimizer("u")),
        {"f": make_table((0, 1)), **make_points(u=0)},
        {"h": make_table((0, -1))},
        {"h": make_table((0, 0))},
    ),
    "lower bound": (
        make_hypothesis_statement(for_all(u, f(u) >= c)),
        {"f": make_quadratic(1, 2)},
        {"c": -2},
        {"c": -2 / OVER},
    ),
    "lower bound of a table": (
        make_hypothesis_statement(for_all(u, wavy(u) >= c)),
        {"f": make_table((0, 2))},
        {"c": -2},
        {"c": -1},
    ),
    "lower bound of a convex table": (
        make_hypothesis_statement(for_all(u, g(u) >= -9)),
        {},
        {"f": make_table((0, 0))},
        {"f": make_table((0, 1))},
    ),
    "all points of a table": (
        make_hypothesis_statement(for_all(u, wavy(u) <= 1)),
        {},
        {"f": ZERO},
        {"f": make_table((0, 0))},
    ),
    "far away": (
        make_hypothesis_statement(SPREAD),
        {"components": 2, "f": [make_quadratic(2), ZERO]},
        {"c": 2},
        {"c": 2 / OVER},
    ),
    "norm at all points": (
        make_hypothesis_statement(for_all(u, norm(f.grad(u)) <= c)),
        {"f": HUBER},
        {"c": 1},
        {"c": 1 / OVER},
    ),
    "pole at some point": (
        make_hypothesis_statement(for_all(u, 1 / (norm2(u) + c) ** 2 >= 0)),
        {},
        {"c": 1},
        {"c": -1},
    ),
    "every draw": (
        make_hypothesis_statement(STEP, m(x[1]) + norm2(x[1] + u) <= c),
        {**PAIR, **make_points(u=1)},
        {"c": 4},
        {"c": 3},
    ),
    "steps ahead": (make_hypothesis_statement(STEP, norm2(x[k]) <= c), PAIR, {"c": 4}, {"c": 3}),
    "very late step": (
        make_hypothesis_statement(t[k] * k <= 10**9),
        {},
        {"terms": {("t", 0): 0}},
        {"terms": {("t", 0): 1}},
    ),
    "listed late step": (
        make_hypothesis_statement(t[k] > 0),
        {},
        {"terms": {("t", 0): 1}},
        {"terms": {("t", 0): 1, ("t", 99): 0}},
    ),
    "tail by formula": (
        make_hypothesis_statement(t[k] > 0),
        {},
        {"formulas": {"t": (1 / (n + 1)).node}},
        {"formulas": {"t": (1000 - n).node}},
    ),
    "geometric tail": (
        make_hypothesis_statement(t[k] <= c**k),
        {"terms": {("t", 0): "1/1000"}},
        {"c": 1},
        {"c": "1/2"},
    ),
    "foresight": (
        make_definedness_statement(E(norm2(x[1] - m[i[0]].grad(u)))),
        {**PAIR, **make_points(u=0)},
        {"formulas": {"x": m[i[n - 1]].grad(u).node}},
        {"formulas": {"x": m[i[n]].grad(u).node}},
    ),
    "random scalars": (
        make_definedness_statement(t[0] + b[0]),
        {"p": "1/2"},
        {"formulas": {"t": n.node}},
        {"formulas": {"t": b[n].node}},
    ),
    "random parameter": (make_definedness_statement(c + b[0]), {"p": "1/2"}, {"c": p.node}, {"c": b[0].node}),
    "private draw at the start of an adapted sequence": (
        make_definedness_statement(norm2(x[0] + x[1])),
        {"#x": "1/2", **make_points(u=1)},
        {
            "formulas": {"x": make_node("mul", make_item("coin", "#x", FORMULA_INDEX), u.node)},
            "iterates": {("x", 0): (1,)},
        },
        {"formulas": {"x": make_node("mul", make_item("coin", "#x", FORMULA_INDEX), u.node)}},
    ),
    "private draw of a later step": (
        make_definedness_statement(x[1]),
        {"#x": "1/2", **make_points(u=1)},
        {"formulas": {"x": make_node("mul", make_item("coin", "#x", 1), u.node)}},
        {"formulas": {"x": make_node("mul", make_item("coin", "#x", 2), u.node)}},
    ),
    "private draw of a deterministic scalar": (
        make_definedness_statement(t[1]),
        {"#t": "1/2"},
        {"formulas": {"t": n.node}},
        {"formulas": {"t": make_item("coin", "#t", FORMULA_INDEX)}},
    ),
    "circle": (make_definedness_statement(c), {}, {"c": 1}, {"c": (c + 1).node}),
}


@pytest.mark.parametrize("name", RULES)
def test_rules(name):
    stated, shared, valid, invalid = RULES[name]
    assert evaluate(stated, make_instance(**{**shared, **valid})).holds
    with pytest.raises(Rejected):
        evaluate(stated, make_instance(**{**shared, **invalid}))
