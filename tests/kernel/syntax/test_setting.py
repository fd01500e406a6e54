from fractions import Fraction

import pytest

from proofcheck import (
    Bernoulli,
    E,
    Points,
    RandomIndex,
    Scalars,
    Sum,
    convex,
    define,
    differentiable,
    finite_sum,
    function,
    indices,
    norm2,
    parameters,
    points,
    statement,
)
from proofcheck.errors import InputError
from proofcheck.kernel.syntax.build import ZERO_VECTOR, make_node
from proofcheck.kernel.syntax.setting import MAX_STEPS, Setting, list_index_offsets, list_indexed_nodes

a, p = parameters("a p")
k, K, j = indices("k K j")
(u,) = points("u")
x, y, g, w = map(Points, "xygw")
t, s, i, b = Scalars("t"), Scalars("s"), RandomIndex("i"), Bernoulli("b", p)
f = finite_sum("f", differentiable)
NOISY = define(x[k + 1], x[k] + g[k])


def make_setting(*given):
    return statement(a <= 1, given).setting


def get_item_definition(inferred, item):
    return inferred.get_definition(item.node.name, int(item.node.args[0].number))


def test_items_under_sum_have_greatest_index():
    body = Sum(x[j] + y[K - j] + g[k], (j, 1, k + 1)) + x[k + 1] + x[2 * k]
    assert set(list_indexed_nodes(body.node)) == {term.node for term in (x[k + 1], y[K - 1], g[k], x[2 * k])}
    assert set(list_index_offsets(body.node, k.node)) == {(x[k + 1].node, 1), (g[k].node, 0)}
    assert list(list_indexed_nodes((x[k] + x[k]).node)) == [x[k].node]


def test_unrolling_limit():
    assert get_item_definition(make_setting(NOISY), x[MAX_STEPS]) is not None
    with pytest.raises(InputError, match="limit"):
        get_item_definition(make_setting(NOISY), x[MAX_STEPS + 1])


@pytest.mark.parametrize(
    ("hypotheses", "message"),
    [
        ([a.node], "must be a relation"),
        ([make_node("start", u.node, u.node)], "a start defines"),
        ([make_node("start", x[k].node, u.node)], "a start defines"),
        ([define(x[0], u).node, define(x[0], 2 * u).node], "defined twice"),
        ([make_node("rule", k.node, u.node, u.node)], "a recurrence defines"),
        ([make_node("rule", k.node, x[2 * k].node, u.node)], "a recurrence defines"),
        ([NOISY.node, define(x[k], u).node], "two recurrences"),
        ([define(x[k], x[k + 1] + g[k]).node], "later items"),
        ([*b[0].given, *Bernoulli("b", a)[0].given], "two probabilities"),
        ([NOISY.node, *Bernoulli("b", 1 / (k + 1))[0].given], "step to step"),
    ],
)
def test_invalid_setting_raises(hypotheses, message):
    with pytest.raises(InputError, match=message):
        inferred = Setting(tuple(hypotheses))
        inferred.starts, inferred.probabilities, inferred.get_stage_offset(x[k].node)


def test_a_probability_may_depend_on_the_horizon():
    probability = t[0] / K
    inferred = make_setting(NOISY, Bernoulli("b", probability)[0] <= 1, a <= norm2(u))
    assert inferred.probabilities == {"b": probability.node}
    assert inferred.horizons == {K.node}


def test_recursive_and_constant_sequences():
    inferred = make_setting(
        define(x[k + 1], y[k]), define(y[k], x[k]), define(t[k], norm2(x[k])), define(s[k + 1], s[k] * a)
    )
    assert inferred.recursive == {"x", "y", "s"}
    assert [inferred.is_constant(term.node) for term in (s[k] * a, t[k], b[k])] == [True, False, False]


def test_stage_of_defined_sequences():
    inferred = make_setting(
        define(x[k + 1], x[k] + y[k] + w[k - 1]),
        define(y[k], f[i[k]].grad(x[k]) + g[k]),
        define(s[k + 1], t[k + 3] + s[k]),
        define(t[k], norm2(x[k + 1])),
        define(Scalars("c")[k], a * Scalars("d")[k]),
    )
    items = (x[k], y[k], i[k], g[k], w[k], t[k], s[k], Scalars("c")[k], Scalars("g")[k], Points("z")[k])
    assert [inferred.get_stage_offset(item.node) for item in items] == [0, 1, 1, 1, 2, 1, 3, None, None, 0]


def test_classes_are_found_by_family():
    h = function("h", convex)
    inferred = statement(f(u) + h(u) <= 0).setting
    assert [fact.name for fact in inferred.list_class_hypotheses(f[i[0]].named("F").node)] == ["differentiable"]
    assert (inferred.list_class_hypotheses(f.node), len(inferred.list_class_hypotheses(h.node))) == ([], 1)
    assert inferred.classified[1:] == (h.node,)


def make_raw_setting(*hypotheses):
    return Setting(tuple(getattr(each, "node", each) for each in hypotheses))


def test_nothing_is_inferred_without_declarations():
    plain = make_raw_setting(define(x[k + 1], x[k] / k + g[k + 1]), E(t[k]) == 0)
    assert (plain.origin, plain.get_draw_lag("g"), plain.noises, plain.random_scalars) == (0, 0, set(), set())
    assert (plain.rules["x"].first, plain.get_stage_offset(g[k].node), plain.get_stage_offset(t[k].node)) == (
        1,
        0,
        None,
    )


def test_declarations_are_read():
    explicit = make_raw_setting(
        NOISY,
        make_node("origin", 1),
        make_node("first_index", -2, name="y"),
        make_node("rule_from", 4, name="x"),
        make_node("draw_lag", 1, name="g"),
        make_node("noise", ZERO_VECTOR, name="g"),
        make_node("noise", 0, name="t"),
        make_node("adapted", name="s"),
    )
    assert [explicit.get_first_index(name) for name in "xy"] == [1, -2]
    assert [get_item_definition(explicit, x[n]) for n in (3, 4)] == [None, (x[3] + g[3]).node]
    assert [explicit.get_stage_offset(item.node) for item in (g[k], t[k], s[k], x[k])] == [0, 1, 0, -1]
    assert [explicit.is_noise(item.node) for item in (g[k], t[k], s[k], Scalars("g")[k])] == [True, True, False, False]
    assert [explicit.is_constant(item.node) for item in (t[k], s[k], Scalars("c")[k])] == [False, False, True]


@pytest.mark.parametrize(
    "declarations",
    [
        [make_node("origin", 0), make_node("origin", 1)],
        [make_node("first_index", K.node, name="x")],
        [make_node("draw_lag", Fraction(1, 2), name="g")],
        [make_node("noise", ZERO_VECTOR, name="x")],
        [make_node("noise", 0, name="t"), make_node("adapted", name="t")],
    ],
)
def test_inconsistent_declarations_are_refused(declarations):
    with pytest.raises(InputError):
        make_raw_setting(NOISY, *declarations).get_stage_offset(x[k].node)
