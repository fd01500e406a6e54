"""Bound variables, defined points and quantifiers: the statement must be the one that its author wrote."""

import pickle

import pytest

import proofcheck as pc
from proofcheck import InputError, at_this_step, define, formula, inner, mean, norm, norm2, statement
from proofcheck.check import Options, decide

a, gamma = pc.parameters("a gamma")
y, z = pc.points("y z")
k, K, j, n = pc.indices("k K j n")
x, t, i = pc.Points("x"), pc.Scalars("t"), pc.RandomIndex("i")
f, g = pc.function("f", pc.convex, pc.smooth(1)), pc.function("g", pc.convex)
h, C, T = pc.finite_sum("h", pc.convex, pc.smooth(1)), pc.convex_set("C"), pc.operator("T", pc.nonexpansive)
METHOD = define(x[k + 1], x[k] - gamma * f.grad(x[k]))


def get_verdict(claim, given=()):
    return decide(pc.lemma("test", claim, given), Options(timeout=20)).verdict


def make_distance(center):
    return formula("P", lambda u: norm2(u - center) / 2)


def test_nested_binders_do_not_capture():
    interval = mean(lambda p: mean(lambda q: norm2(h[p].grad(y) - h[q].grad(y)), "j"), "j")
    assert repr(interval) == "(1/N)Σ_{j'=1}^N ((1/N)Σ_{j=1}^N ‖∇h_{j'}(y) − ∇h_j(y)‖²)".replace(")Σ", ") Σ")
    assert get_verdict(interval <= 0) == "refuted"
    assert get_verdict(formula("P", lambda u: formula("Q", lambda v: inner(u, v))(z))(y) == inner(y, z)) == "proved"


def test_a_formula_does_not_capture_a_point_with_the_name_of_its_variable():
    (dot,) = pc.points(r"\cdot")
    assert dot.node in make_distance(dot).node.free


def test_equal_calls_build_equal_trees():
    assert make_distance(y).node == make_distance(y).node
    assert mean(lambda p: h[p](y)).node == mean(lambda q: h[q](y)).node


def test_the_variable_of_a_growth_condition_avoids_its_constant():
    (u,) = pc.points("u")
    assert u.node in pc.restricted_secant(f, norm(u), y).node.free
    assert u.node in pc.error_bound(f, norm(u), y).node.free


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (f.minimizer(), g.minimizer()),
        (f.minimizer(), f.minimizer(over=C)),
        (f.minimizer(), f.stationary_point()),
        (T.zero(), T.fixed_point()),
        (T.fixed_point(), pc.least_displaced_point(T)),
        (C.point("w"), pc.convex_set("D").point("w")),
        (h.minimizer(), h[i[0]].minimizer()),
        (f.minimizer(), (g + make_distance(x[k])).minimizer()),
        (y.named("w"), z.named("w")),
        (y, z.named("y")),
        (pc.coordinate_blocks(2)[0](y), pc.coordinate_blocks(3)[1](y) + pc.coordinate_blocks(3)[0](y)),
    ],
)
def test_one_name_with_two_definitions_is_refused(first, second):
    with pytest.raises(InputError, match="two definitions"):
        statement(first == second)
    with pytest.raises(InputError, match="two definitions"):
        statement(pickle.loads(pickle.dumps(first)) == second)


def test_one_definition_may_be_repeated():
    statement(f.minimizer() == f.having(pc.strongly_convex(1)).named("F").minimizer())
    statement(x[0] == y, define(x[0], pc.points("x0")[0]))


@pytest.mark.parametrize(
    "claim",
    [
        pc.points("x0")[0] == x[0],
        pc.points("x_k")[0] == x[k],
        pc.parameters("t1")[0] <= t[k],
        pc.parameters("k")[0] <= t[k],
        pc.operator("f")(y) == f.grad(y),
        pc.Scalars("x")[k] <= norm(x[k]),
    ],
)
def test_one_name_for_two_symbols_is_refused(claim):
    with pytest.raises(InputError, match="names both"):
        statement(claim)


def test_a_minimizer_depends_on_the_component():
    least = mean(lambda p: h[p](h[p].minimizer("z")))
    assert "z_i" in repr(least)
    assert get_verdict(least <= h(y)) == "proved"
    assert repr(h[i[k]].minimizer("z")) == "z_{i_k}"


def test_a_minimizer_depends_on_the_step():
    def solve(center):
        return (g + make_distance(center)).minimizer("z")

    assert [repr(solve(x[k + shift])) for shift in (0, 1)] == ["z_k", "z_{k+1}"]
    stated = statement(x[2] == x[1], define(x[k + 1], solve(x[k])))
    assert "∀k: z_k ∈ argmin (g + P)" in map(repr, stated.setting.hypotheses)


@pytest.mark.parametrize(
    "make_claim",
    [
        lambda: formula("M", lambda u: g((g + make_distance(u)).minimizer()))(y) <= 0,
        lambda: formula("M", lambda u: norm2(pc.inexact(u, 1)))(y) <= 0,
        lambda: formula("M", lambda u: norm2(pc.inexact_prox(g, 1, u, "subgradient").point))(y) <= 0,
        lambda: pc.assuming(a, pc.for_all(y, f(pc.exact_search(f, y, z).point) <= 0)) <= 0,
        lambda: pc.Sum(norm2(pc.inexact(x[k], 1 / K)), (K, 1, 3)) <= 0,
    ],
)
def test_a_point_that_depends_on_a_bound_variable_is_refused(make_claim):
    with pytest.raises(InputError, match="which is bound"):
        statement(make_claim())


def test_for_all_cannot_bind_a_defined_point():
    with pytest.raises(InputError, match="already defined"):
        statement(f(y) >= 0, pc.for_all(C.point("w"), f(C.point("w")) >= 0))


def test_a_minimizer_that_depends_on_a_draw_is_not_taken_as_deterministic():
    method = define(x[k + 1], x[k] - h[i[k]].grad(x[k]))
    with pytest.raises(InputError, match="may depend on a draw"):
        statement(pc.E(norm2((g + make_distance(x[1])).minimizer())) <= 1, method)


@pytest.mark.parametrize(
    ("hypothesis", "is_quantified"),
    [
        (norm2(x[k]) <= 1, True),
        (norm2(x[j]) <= 1, True),
        (pc.Sum(t[j], (j, 0, k)) <= 1, True),
        (norm2(x[K]) <= 1, False),
        (norm2(x[n]) <= 1, False),
        (pc.Sum(t[j], (j, 0, K)) <= 1, False),
        (at_this_step(norm2(x[k]) <= 1), False),
        (k >= 1, False),
    ],
)
def test_which_indices_are_quantified(hypothesis, is_quantified):
    assert (
        statement(a <= 1, [hypothesis, METHOD]).setting.hypotheses[len(METHOD.given)].op == "forall"
    ) is is_quantified


@pytest.mark.parametrize(
    ("claim", "hypothesis"),
    [
        (norm2(x[k + 1] - y) <= 1, norm2(x[k] - y) <= 1),
        (1 >= norm(y - x[k + 2]), norm2(x[k] - y) <= 1),
        (norm2(x[k] - gamma * f.grad(x[k])) <= a * a**k, norm2(x[k]) <= a**k),
        ((k + 2) * f(x[k + 1]) <= 1, f(x[k]) <= 1 / (k + 1)),
        (pc.E(f(x[k + 1])) - a <= 0, pc.E(f(x[k])) <= a),
        (x[k + 1] == y, x[k] == y),
    ],
)
def test_an_induction_step_cannot_assume_itself(claim, hypothesis):
    with pytest.raises(InputError, match="at_this_step"):
        statement(claim, [METHOD, hypothesis])
    statement(claim, [METHOD, at_this_step(hypothesis)])


@pytest.mark.parametrize(
    ("claim", "hypothesis"),
    [
        (norm2(x[k]) <= 1, norm2(x[k]) <= 1),
        (norm2(x[k + 1]) <= a**k, norm2(x[k]) <= a**k),
        (norm2(x[k + 1]) >= 1, norm2(x[k]) <= 1),
        (norm2(x[k + 1] - x[k]) <= gamma**2, norm2(f.grad(x[k])) <= 1),
        (t[k + 1] <= 1, t[k] <= 1),
    ],
)
def test_other_uses_of_an_every_step_hypothesis_are_accepted(claim, hypothesis):
    assert statement(claim, [METHOD, hypothesis]).claim == claim.node


def test_a_hypothesis_at_this_step_holds_there_only():
    x_star = f.minimizer()
    given = [METHOD, gamma > 0, at_this_step(norm2(x[k] - x_star) <= 1)]
    assert get_verdict(norm2(x[k + 1] - x_star) <= 1, [given, gamma <= 2]) == "proved"
    assert get_verdict(norm2(x[k + 1] - x_star) <= 1, given) == "refuted"
    assert get_verdict(norm2(x[0] - x_star) <= 1, [given, gamma <= 2]) == "refuted"
