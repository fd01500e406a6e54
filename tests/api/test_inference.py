import pytest

from proofcheck import (
    Bernoulli,
    E,
    MinOver,
    Points,
    RandomIndex,
    Scalars,
    Sum,
    define,
    differentiable,
    finite_sum,
    for_all,
    indices,
    inner,
    norm2,
    parameters,
    points,
    statement,
)
from proofcheck.api.inference import infer_setting, quantify_hypothesis
from proofcheck.errors import InputError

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


def test_first_index_of_rule():
    momentum = define(x[k + 1], x[k] + x[k - 1] * b[k - 2] + y[k + 2])
    assert (make_setting(momentum).rules["x"].first, make_setting(momentum).rules["x"].reach) == (3, 2)
    early = make_setting(define(x[k + 1], x[k] + x[k - 1]), define(x[-1], u), define(y[4], u))
    assert (early.get_first_index("x"), early.get_first_index("y"), early.rules["x"].first) == (-1, 0, 1)
    assert [get_item_definition(early, x[n]) for n in (-1, 0, 1)] == [u.node, None, (x[0] + x[-1]).node]
    name = make_setting(define(y[k], x[k + 1]), define(y[2], u))
    assert (name.rules["y"].first, name.rules["y"].reach) == (3, 0)
    assert [get_item_definition(name, y[n]) for n in (-1, 0, 2, 3)] == [None, x[1].node, u.node, x[4].node]
    assert get_item_definition(make_setting(NOISY, define(x[3], u)), x[1]) == (x[0] + g[0]).node
    assert make_setting(define(y[k], x[k + 1])).rules["y"].first == 0
    assert get_item_definition(name, x[1]) is None
    assert (name.list_definitions("y"), name.list_definitions("x")) == ([x[k + 1].node, u.node], [])


@pytest.mark.parametrize(
    ("given", "origin"),
    [
        ([define(x[k + 1], x[k] / (a * k)), norm2(x[1]) <= 1], 1),
        ([define(x[k + 1], y[k]), define(y[k], x[k] * t[k + 1]), define(t[k], 1 / (k - 1))], 1),
        ([define(x[k + 1], x[k] / k), norm2(y[0]) <= 1], 0),
        ([define(x[k + 1], x[k] / (k + 1) / K * k)], 0),
        ([define(x[k + 1], x[k] + x[k - 1] / k)], 0),
        ([NOISY, define(y[k], x[k] / k)], 0),
    ],
)
def test_origin_is_one_if_step_zero_divides_by_zero(given, origin):
    assert make_setting(given).origin == make_setting(given).get_first_index("g") == origin


def test_first_item_is_free_with_origin_one():
    inferred = make_setting(define(x[k + 1], x[k] / k), define(t[k], a))
    assert [get_item_definition(inferred, item) for item in (x[1], t[0], t[1])] == [None, None, a.node]
    assert (inferred.rules["x"].first, inferred.rules["t"].first) == (2, 1)


@pytest.mark.parametrize(
    ("given", "lags"),
    [
        ([define(x[k + 1], x[k] + f[i[k]].grad(g[k + 1]))], (0, 1)),
        ([define(x[k], x[k - 1] + f[i[k]].grad(g[k - 1]))], (1, 0)),
        ([define(x[k + 1], x[k] + g[k + 1] + g[k]), define(y[k], y[k - 1] + f[i[k - 1]].grad(u))], (0, 1)),
        ([define(x[k + 1], x[k] + y[k + 1]), define(y[k + 2], f[i[k + 2]].grad(g[k + 3]))], (1, 2)),
        ([define(x[k], x[k - 1] + f[i[k]].grad(u)), define(t[k + 1], t[k] + a), define(y[k + 1], y[k] + x[k])], (1, 0)),
        ([define(y[k], y[k - 1] + f[i[k]].grad(x[k])), define(x[k + 1], x[k] - y[k])], (0, 0)),
        ([define(y[k], y[k - 1] + g[k]), define(x[k + 1], x[k] - y[k]), E(g[k]) == f.grad(x[k])], (0, 0)),
        ([NOISY, E(g[k], k - 1) == f.grad(x[k])], (0, 1)),
        ([define(t[k + 1], t[k] + f[i[k + 1]](u) + Scalars("g")[k + 1])], (1, 0)),
        ([define(y[k], f[i[k + 1]].grad(g[k + 1]))], (0, 0)),
        ([define(x[k + 1], x[k] + g[k + 1]), E(g[k + 1], k) == 0, E(g[k]) == 0, E(g[k - 1], k) == 0], (0, 1)),
        ([define(x[k + 1], x[k] + g[k + 1]), E(g[k] + y[k], k) == 0], (0, 0)),
        ([define(x[k + 1], x[k] + g[k - 1]), E(g[k], k) == 0], (0, -1)),
    ],
)
def test_draw_lag(given, lags):
    assert (make_setting(given).get_draw_lag("i"), make_setting(given).get_draw_lag("g")) == lags


@pytest.mark.parametrize(
    ("given", "noises"),
    [
        ([define(x[k + 1], x[k] * t[k] + f[i[k]].grad(g[k]))], "g"),
        ([define(t[k + 1], t[k] + norm2(g[k]))], "g"),
        ([E((t[k] * g[k] + u - f.grad(x[k])).named("e"), k) == y[k]], "g"),
        ([E(g[k]) == 0, E(norm2(y[k])) <= 1], "gy"),
        ([E(inner(g[k], u) * t[k], k - 0) <= f(g[k]), E(norm2(y[k]), k) <= f(y[k] * t[k]) + f(u)], ""),
        ([E(norm2(g[k]), k) <= f(f.grad(u))], "g"),
        ([E(y[k], k) == 0, define(y[k], u)], ""),
        ([E(x[k + 1] - x[k], k) == 0], ""),
        ([E(norm2(x[k + 1] - x[k]), k) <= 1], ""),
        ([E(b[k + 1] * g[k] + y[K + k + 1], k) == 0], "gy"),
        ([E(norm2(g[k] - x[k] + w[k]) * t[k], k) <= f(x[k] + u), define(w[k], u)], "g"),
        ([E(inner(g[k], y[k]), k) <= 1, E(g[k], k) == 0], "gy"),
        ([E(f[i[k]](u) + norm2(y[k]), k) <= 1], "y"),
    ],
)
def test_noises(given, noises):
    assert make_setting(given).noises == set(noises)


def test_a_rule_for_later_items_leaves_item_0_free():
    inferred = make_setting(define(y[k + 1], x[k] + u), define(x[k + 1], 2 * y[k + 1]))
    assert [get_item_definition(inferred, item) for item in (x[0], y[0], x[1])] == [None, None, (2 * y[1]).node]


@pytest.mark.parametrize(
    ("body", "first"),
    [
        (f(x[k]) + Sum(f(x[j]), (j, 0, k - 1)) / a, 0),
        (Sum(f(x[j]), (j, 0, k - 1)) / (k + 1), 0),
        (Sum(f(x[j]), (j, 0, k - 1)) / k, 1),
        (1 / Sum(s[j], (j, 0, k - 1)), 1),
        (MinOver(f(x[j]), (j, 0, k - 1)), 1),
        (f(x[k - 1]) + Sum(f(x[j]), (j, 0, k - 1)), 1),
    ],
)
def test_a_definition_holds_where_its_sum_is_empty(body, first):
    assert make_setting(define(t[k], body)).rules["t"].first == first


@pytest.mark.parametrize(
    ("given", "leads"),
    [
        ([E(t[k]) == 0], (1, None)),
        ([E(t[k] * g[k], k) == 0, E(s[k] ** 2, k) <= a], (1, 1)),
        ([E(t[k + 1], k) <= s[k] * t[k]], (0, None)),
        ([E(t[k + 1]) <= E(t[k]) + s[k]], (0, None)),
        ([E(norm2(t[k] * g[k]), k) <= t[k] ** 2], (None, None)),
    ],
)
def test_random_scalar_sequences(given, leads):
    assert (make_setting(given).get_stage_offset(t[k].node), make_setting(given).get_stage_offset(s[k].node)) == leads


def test_a_point_or_parameter_under_an_expectation_becomes_a_noise():
    (v,) = points("v")
    inferred = statement(norm2(v) + a <= p, [E(v) == f.grad(u), E(a**2) <= p])
    assert (inferred.setting.noises, inferred.setting.random_scalars) == ({"v"}, {"a"})
    assert not inferred.claim.free
    assert not make_setting(E(norm2(f[i[k]].grad(x[k]) - v), k) <= a).noises
    with pytest.raises(InputError, match="no step index"):
        make_setting(E(norm2(v - f.grad(x[k])), k) <= 1)


def test_a_start_under_an_expectation_is_random():
    inferred = make_setting(define(x[k + 1], x[k] / 2), E(norm2(x[0])) <= 1)
    assert inferred.is_noise(get_item_definition(inferred, x[0]))
    assert inferred.get_stage_offset(x[k].node) == 0


def test_a_start_under_an_expectation_is_random_although_later_steps_draw():
    method = define(x[k + 1], x[k] - f[i[k]].grad(x[k]))
    assert get_item_definition(make_setting(method, E(norm2(x[0] - u)) <= 1), x[0]) is not None
    assert get_item_definition(make_setting(method, E(norm2(x[k] - u)) <= 1), x[0]) is None


def test_a_queried_sequence_is_random_if_nothing_else_is_averaged():
    assert make_setting(E(f(g[k]), k) <= 1).noises == {"g"}
    assert make_setting(E(f(x[k]), k) <= 1, E(g[k], k) == f.grad(x[k])).noises == {"g"}


@pytest.mark.parametrize("body", [a + Sum(s[j], (j, 0, k - 1)), Sum(s[j], (j, 1, k)) + Sum(s[j], (j, 0, k))])
def test_claim_on_a_defined_sequence_includes_the_index_of_its_empty_sum(body):
    assert statement(t[k] > a, define(t[k], body)).domain.get_lower_bound(k.node) == 0
    assert statement(1 / t[k] > a, define(t[k], body)).domain.get_lower_bound(k.node) == 1


@pytest.mark.parametrize(
    "given", [[define(t[k], t[k + 1] * s[k] + 1)], [define(t[k + 1], s[k]), define(s[k], t[k + 2])]]
)
def test_backward_recurrence_is_refused(given):
    with pytest.raises(InputError, match="later items"):
        make_setting(given)


def test_explicit_declarations_are_kept():
    z, e = Points("z", first=1), Scalars("e", random=True)
    inferred = make_setting(define(z[k + 1], z[k] * e[k + 1]))
    assert (inferred.get_first_index("z"), inferred.rules["z"].first) == (1, 2)
    assert (inferred.is_noise(e[k].node), inferred.get_draw_lag("e")) == (True, 1)
    assert infer_setting(inferred.hypotheses) == inferred


def test_quantifier_with_a_lower_limit():
    quantified = quantify_hypothesis((t[k + 1] <= t[k] + s[K]).node, {k.node}, {k.node: 1})
    assert quantified == for_all(k, t[k + 2] <= t[k + 1] + s[K]).node
    assert quantify_hypothesis((k >= 1).node, {k.node}) == (k >= 1).node
