from itertools import product

import pytest

from proofcheck import (
    Bernoulli,
    E,
    Points,
    Scalars,
    Sum,
    define,
    finite_sum,
    for_all,
    indices,
    lemma,
    mean,
    norm2,
    parameters,
    points,
    scalar,
    sqrt,
    statement,
)
from proofcheck.api.inference import quantify_hypothesis
from proofcheck.api.lemma import Citation
from proofcheck.api.symbols import Component
from proofcheck.errors import InputError
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.setting import Setting
from proofcheck.kernel.syntax.statement import Statement, compute_step_domain, is_index_constraint

a, c = parameters("a c")
k, K, j = indices("k K j")
u, v = points("u v")
x, t, s, f = Points("x"), Scalars("t"), Scalars("s"), finite_sum("f")


def list_domain_values(claim, *given):
    domain = statement(claim, given).domain
    return [n for n in range(-1, 5) if domain.contains({k.node: n})]


@pytest.mark.parametrize(
    ("claim", "given", "steps"),
    [
        (t[k + 1] <= t[-1] + norm2(u), [], [0, 1, 2, 3, 4]),
        (t[k - 2] <= t[3 - k], [], [2, 3]),
        (t[k - 2] <= 0, [define(t[-1], 0)], [1, 2, 3, 4]),
        (Sum(t[j], (j, 2, k)) <= 0, [], [2, 3, 4]),
        (Sum(t[j - 1], (j, k, 7)) <= 0, [], [1, 2, 3, 4]),
        (Sum(t[3 - j], (j, 0, k)) <= 0, [], [0, 1, 2, 3]),
        (Sum(t[k - 1], (k, 1, 2)) <= k, [], [0, 1, 2, 3, 4]),
        (mean(lambda i: f[i](x[k - 1])) <= 0, [], [1, 2, 3, 4]),
        (1 / (a * (k - 1) * sqrt(k - 2) ** 3 / (k + 9)).named("d") <= 1 / (k * k + k), [], [0, 3, 4]),
        (1 / a**k <= (k - 1) * a, [], [0, 1, 2, 3, 4]),
        (t[k] <= 0, [define(t[k], s[k - 1] / (k - 2))], [1, 3, 4]),
        (t[k] <= 0, [define(t[k + 1], 1 / (k + 1))], [0, 1, 2, 3, 4]),
        (t[k] <= 0, [define(t[k + 1], s[k])], [0, 1, 2, 3, 4]),
        (t[k] <= 0, [define(t[k], t[k - 1])], [0, 1, 2, 3, 4]),
        (t[k] <= 0, [define(t[k], 1 / k), define(t[0], 1)], [0, 1, 2, 3, 4]),
        (norm2(x[k]) <= s[k + 1], [define(x[k + 1], x[k] * t[k]), define(t[k], 1 / sqrt(k))], [1, 2, 3, 4]),
        (a <= 1, [define(x[j + 1], x[j] / sqrt(k)), for_all(j, t[j] <= 1 / (k - 2) / (j - k))], [1, 3, 4]),
        (a <= k, [for_all(k, t[k] <= 1 / k), k < 4], [0, 1, 2, 3]),
        (1 / (k - k) <= 1, [], [0, 1, 2, 3, 4]),
        (Bernoulli("b", a)[k] <= 1, [define(t[k], 1 / k)], [0, 1, 2, 3, 4]),
        (t[k] <= 0, [k > 1, k <= 3, a * k <= 1], [2, 3]),
        (a <= 0, [2 * k >= 3, k < 4], [2, 3]),
    ],
)
def test_claim_domain(claim, given, steps):
    assert list_domain_values(claim, *given) == steps


def test_hypothesis_domain_ignores_conditions_on_horizon():
    domain = compute_step_domain(Setting(), k.node, (t[K - k] / (K - k - 1) <= Sum(s[j], (j, 5, K)) / K).node)
    pairs = [pair for pair in product(range(-1, 3), repeat=2) if domain.contains({k.node: pair[0], K.node: pair[1]})]
    assert pairs == [(0, 0), (0, 2), (1, 1), (2, 2)]
    assert (
        not domain.contains({k.node: 0, K.node: -1})
        and compute_step_domain(Setting(), k.node, (t[k] <= K).node).get_lower_bound(K.node) == 0
    )
    inner = for_all(j, t[k - 1] <= s[j - k]).node
    assert [compute_step_domain(Setting(), k.node, inner).contains({k.node: n}) for n in (0, 1)] == [False, True]


def test_domain_implies_nonnegative_index():
    domain = statement(t[K - k - 1] <= t[2 * k - 3] + t[9 - k]).domain
    assert (domain.get_lower_bound(k.node), domain.get_lower_bound(K.node), domain.variables) == (
        2,
        0,
        (K.node, k.node),
    )
    assert all(
        domain.implies_nonnegative(scalar(term).node) for term in (0, k - 2, 3 * k - 6, K - k - 1, K - 3, K + k - 5)
    )
    assert not any(
        domain.implies_nonnegative(scalar(term).node) for term in (-1, k - 3, 3 * k - 7, K - k - 2, K - 4, j, 8 - k)
    )
    assert domain.add_lower_bound(k.node, 4).get_lower_bound(k.node) == 4


def test_zero_denominator_raises_lower_bound():
    domain = statement(t[k - 1] / (k - 1) <= 1 / (K - 1)).domain
    assert (domain.get_lower_bound(k.node), domain.get_lower_bound(K.node)) == (2, 0)


def test_bound_index_shadows_horizon():
    assert statement(a <= k, [for_all(k, t[k] <= 1 / k / K), k < 4]).domain.nonzero == (K.node,)
    assert compute_step_domain(Setting(), k.node, for_all(k, t[k] <= 1 / k / K).node).nonzero == ()


def test_fixing_one_index():
    domain = statement(t[K - k] / (k - 1) / (K - 3) <= t[2 - k]).domain
    assert [domain.fix_variable(k.node, n) is None for n in range(-1, 4)] == [True, False, True, False, True]
    assert domain.fix_variable(k.node, 2) == statement(t[K - 2] / (K - 3) <= 0).domain


def test_index_constraints_are_recognized():
    assert [is_index_constraint(term.node) for term in (k < K, k - k <= 1, k <= a, t[k] <= 1, define(t[0], 1))] == [
        True
    ] + [False] * 4


def test_quantify_hypothesis_binds_components_and_subscripts():
    component = Component(build.make_leaf("which", "z"))
    body = f[component](x[k] + u) <= t[j] / K
    assert quantify_hypothesis(body.node) == for_all(k, for_all(j, for_all(component, body))).node
    assert quantify_hypothesis(define(t[k], s[K]).node) == define(t[k], s[K]).node
    assert quantify_hypothesis((E(a, k) <= Sum(t[j], (j, 0, K))).node).op == "le"


def test_a_claim_is_a_comparison():
    with pytest.raises(InputError, match="compares"):
        Statement(Setting(), define(t[0], 1).node)


def test_substitution_applies_to_claim_and_hypotheses():
    assert statement(a <= k, a >= 1).substitute_values({a.node: c.node}) == statement(c <= k, c >= 1)
    cited = lemma("one", a * norm2(u) <= 1)
    assert cited.at({a: 2, u: v}) == Citation("one", (scalar(2) * norm2(v) <= 1).node)
    for values in ({a: u, c: 1}, {a * c: 1}):
        with pytest.raises(InputError, match="can be replaced"):
            cited.at(values)
