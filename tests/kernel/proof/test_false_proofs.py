"""False statements, each with the certificate that would prove it if one guard of the lowering were missing."""

from fractions import Fraction

import pytest
from flint import fmpq

from proofcheck import (
    Bernoulli,
    E,
    Points,
    RandomIndex,
    Scalars,
    Sum,
    convex,
    convex_set,
    define,
    differentiable,
    exp,
    finite_sum,
    for_all,
    formula,
    function,
    indices,
    inner,
    maximum,
    monotone,
    norm2,
    operator,
    own_class,
    parameters,
    points,
    smooth,
    statement,
)
from proofcheck.api.terms import Scalar, Vector
from proofcheck.errors import InputError, Rejected
from proofcheck.kernel.lowering.plan import LoweringPlan
from proofcheck.kernel.proof.certificate import Empty, Identity, Proof, ProofStep, StepUse
from proofcheck.kernel.proof.check import check_proof
from proofcheck.kernel.syntax import build
from tests.kernel.proof.by_hand import build_case, check_arguments, find_identity, is_provable, lower_first_goal

a, c, p, rho = parameters("a c p rho")
k, K, n, j, m = indices("k K n j m")
u, v, z = points("u v z")
x, y, g = Points("x"), Points("y"), Points("g")
t, s = Scalars("t"), Scalars("s")
i, b = RandomIndex("i"), Bernoulli("b", Fraction(1, 2))
f, h, C, T = finite_sum("f", smooth(1)), function("h", convex), convex_set("C"), operator("T", monotone)
NOISY = [define(x[k + 1], x[k] + g[k])]
CONCAVE = formula("F", lambda point: -norm2(point) / 2)


def extras(*terms, **others):
    return LoweringPlan(extras=tuple(term.node for term in terms), **others)


def test_hypothesis_is_not_used_where_it_divides_by_a_distance_to_the_horizon():
    with pytest.raises(Rejected):
        check_arguments(statement(t[K] <= -7, for_all(k, t[k] <= 1 / (K - k))), Empty())


def test_hypothesis_on_two_indices_is_not_used_where_it_divides_by_their_difference():
    with pytest.raises(Rejected):
        check_arguments(statement(t[K] + s[K] <= -7, t[k] * s[j] <= 1 / (k - j) ** 2), Empty())


def test_hypothesis_is_not_used_where_its_sum_up_to_the_horizon_is_empty():
    bounded = for_all(k, t[k] <= Sum(s[j], (j, k, K - 1)))
    assert not is_provable(statement(t[K] <= 0, bounded))
    assert is_provable(statement(t[K - 1] <= s[K - 1], bounded))


@pytest.mark.parametrize("exponent", [K - 1, K - k])
def test_power_in_a_hypothesis_does_not_imply_a_nonzero_base(exponent):
    assert not is_provable(statement(rho**2 > 0 * k, a <= rho**exponent))
    assert is_provable(statement(a <= rho**exponent + 1, [rho > 0, a <= rho**exponent]))


def test_repeated_factor_in_a_sum_counts_twice():
    weight = rho ** (K - j)
    assert not is_provable(statement(Sum(weight * weight * t[j], (j, 0, K)) == Sum(weight * t[j], (j, 0, K))))


def test_counter_of_a_sum_is_not_a_horizon():
    assert not is_provable(statement(Sum(t[k], (k, 0, K)) == Sum(m, (m, 0, K)), define(t[k], j)))


def test_longer_sum_does_not_imply_that_its_last_term_is_defined():
    hypotheses = for_all(k, t[k] <= Sum(1 / (a - j), (j, 0, K - 1)))
    claim = statement((a - K) ** 2 > 0 * t[0], [hypotheses, K >= 1])
    assert not is_provable(claim, extras(Sum(1 / (a - j), (j, 0, K))))


@pytest.mark.parametrize(
    ("extra", "given"),
    [(exp(1 / a), t[k] <= exp(c)), ((norm2(u) + 1 / a) * norm2(v), norm2(u) <= 1)],
)
def test_hypothesis_does_not_imply_that_another_denominator_is_nonzero(extra, given):
    assert not is_provable(statement(a**2 > 0 * t[0], given), extras(extra))


def test_sum_whose_inner_range_shrinks_is_random():
    nested = Sum(Sum(norm2(g[m]), (m, 0, K - j)), (j, 0, K))
    assert not is_provable(statement(E(nested, 1) == nested, NOISY))


def test_sum_that_runs_backwards_into_the_future_is_random():
    ahead = define(t[k], Sum(norm2(g[2 * k + 1 - j]), (j, k - 1, k)) + t[k - 1])
    assert not is_provable(statement(E(t[k], k + 2) == t[k], [NOISY, ahead]), LoweringPlan(k.node, 5))


def test_start_that_depends_on_a_draw_makes_its_sequence_random():
    method = [define(x[k + 1], x[k] - f[i[k + 1]].grad(x[k])), define(y[0], f[i[0]].grad(u)), define(y[k + 1], y[k])]
    assert not is_provable(statement(E(norm2(y[k])) == norm2(y[k]), method), LoweringPlan(k.node))


def test_point_of_a_hypothesis_is_not_averaged_with_the_past():
    centred = for_all(z, E(inner(z, x[k + 1]), k) == 0)
    claim = statement(E(norm2(x[k]) + 0 * h(x[k])) <= 0, [NOISY, centred, k >= 1])
    assert not is_provable(claim, LoweringPlan(k.node, thorough=True))


def test_argument_of_a_formula_is_not_averaged_inside_it():
    averaged = formula("F", lambda point: E(f[i[k]](point), k))
    following = u - f[i[k]].grad(u)
    assert not is_provable(statement(averaged(following) == E(f[i[k]](following), k)))
    assert is_provable(statement(averaged(following) == f(following)))


def test_bernoulli_variable_with_two_index_forms_is_drawn_once():
    twin = Scalar(build.make_node("coin", build.add(n.node, build.ZERO), name="b"))
    step = ProofStep((E(twin * b[n], n) <= Fraction(1, 4)).node, (build_case(),), n.node)
    with pytest.raises(Rejected):
        check_proof(
            statement(E(b[k] * b[k], k) <= Fraction(1, 4)),
            Proof((step,), (build_case(Empty(), uses=[StepUse(0, k.node)]),)),
        )


def test_hypothesis_is_not_used_for_an_impossible_outcome():
    coin = Bernoulli("b", p)
    claim, hypotheses = norm2(u) <= 0 * E(coin[k] * t[k], k), coin[k] * norm2(u) <= 0 * t[k]
    assert not is_provable(statement(claim, hypotheses))
    assert is_provable(statement(claim, [hypotheses, p > 0]))


def test_probability_that_changes_from_step_to_step_is_refused():
    coin = Bernoulli("b", t[k])
    with pytest.raises((InputError, Rejected), match="step to step"):
        check_arguments(statement(E(coin[k + 1], k + 1) <= t[k]))


def test_random_proximal_step_differs_between_outcomes():
    landing = h.prox(1 + b[0], u)
    claim = statement(E(b[0] * landing, 0) == E((1 - b[0]) * landing, 0))
    assert not is_provable(claim, LoweringPlan(bits=64))


def test_weight_that_depends_on_a_draw_makes_another_function():
    landing = (t[0] * f).prox(1, u)
    hypotheses = [define(t[k], 1 + norm2(f[i[k]].grad(u))), t[0] > 0]
    assert not is_provable(statement(landing == E(landing, 0), hypotheses))


@pytest.mark.parametrize(
    ("claim", "term"),
    [
        (C.project(u) == u, C.normal(u)),
        (C.project(u) == u, (h + C).subgradient(u)),
        (u == 0, CONCAVE.prox(1, u)),
        (T.element(u, "u") == T.element(u, "v"), T(u)),
        (
            T.element(0 * u) == 0,
            Vector(build.make_node("grad", build.make_node("adjoint", T.node), T.element(0 * u).node)),
        ),
    ],
)
def test_proof_cannot_add_a_term_that_may_not_exist(claim, term):
    false = statement(claim, [h(u) <= h(u)])
    with pytest.raises(Rejected, match="exist"):
        check_arguments(false, plan=extras(term))
    step = ProofStep((norm2(term) <= norm2(term)).node, (build_case(),))
    with pytest.raises(Rejected, match="exist"):
        check_proof(false, Proof((step,), (build_case(uses=[StepUse(0)]),)))


def test_proof_may_repeat_a_term_of_the_claim_but_not_one_at_another_step():
    claim = statement(norm2(C.normal(x[k])) <= norm2(C.normal(x[k])))
    check_arguments(claim, plan=extras(C.normal(x[k])))
    with pytest.raises(Rejected, match="exist"):
        check_arguments(claim, plan=extras(Sum(C.normal(x[k]), (k, 0, 1))))
    with pytest.raises(Rejected, match="exist"):
        check_arguments(statement(Sum(norm2(C.normal(x[k])), (k, 0, 1)) >= 0 * k), plan=extras(C.normal(x[k])))


def test_proof_may_add_terms_that_always_exist():
    claim = statement(inner(T(u), C.project(u)) + h(u) <= inner(T(u), C.project(u)) + h(u))
    check_arguments(claim, plan=extras(T(v), T.resolvent(1, v), C.project(v), (2 * h + C).prox(1, v), h.subgradient(v)))


@pytest.mark.parametrize("function", [C + convex_set("D"), -1 * h, a * h, f])
def test_proof_cannot_add_a_proximal_map_that_may_not_exist(function):
    with pytest.raises(Rejected, match="exist"):
        check_arguments(
            statement(h(u) + f(u) <= h(u) + f(u)),
            plan=extras(Vector(build.make_node("prox", function.node, 1, u.node))),
        )


@pytest.mark.parametrize("name", ["#here", "#xi"])
def test_proof_cannot_use_the_names_of_placeholders(name):
    with pytest.raises(Rejected, match="reserved"):
        check_arguments(statement(a <= a), plan=extras(Vector(build.make_leaf("point", name))))


def test_hypothesis_on_all_normals_does_not_put_every_point_in_the_set():
    claim = statement(C.project(u) == u, for_all(z, inner(C.normal(z), z) >= 0))
    (table,) = lower_first_goal(claim).problem.tables
    assert len(table.samples) == 1


def test_condition_that_queries_another_function_does_so_at_each_sample():
    other = function("r", differentiable)
    above = function("q", differentiable, own_class("equal", lambda one, _: one.f == other(one.x)))
    assert not is_provable(statement(above(u) <= above(v)))
    assert is_provable(statement(above(u) + 0 * above(v) <= other(u)))


def test_maximum_in_a_condition_is_taken_for_each_pair():
    def conditions(one, two):
        return [maximum(one.f, two.f) + 0 <= one.f + norm2(one.g), maximum(one.f, two.f) + 0 >= two.f]

    q = function("q", differentiable, own_class("capped", conditions))
    assert not lower_first_goal(statement(q(u) <= q(v))).problem.tables[0].templates


def test_claim_covers_a_free_start():
    copied = statement(norm2(x[k]) <= 1, [define(x[k + 1], y[k]), norm2(y[k]) <= 1])
    assert copied.domain.get_lower_bound(k.node) == 0


def test_sequence_is_known_at_its_own_step_if_only_the_next_item_is_averaged():
    hypotheses = E(x[k + 1], k) == x[k] / 2
    assert is_provable(statement(E(inner(x[k + 1], x[k]), k) == norm2(x[k]) / 2, hypotheses))
    assert not is_provable(statement(E(norm2(x[k + 1]), k) == norm2(x[k]) / 4, hypotheses))


@pytest.mark.parametrize("other", [define(t[k + 1], t[k] + norm2(g[k + 1])), define(y[k + 1], y[k] + g[k + 1])])
def test_running_sum_does_not_make_a_noise_known_before_its_step(other):
    assert not is_provable(statement(g[k] == f.grad(x[k]), [NOISY, other, E(g[k], k) == f.grad(x[k])]))


def test_running_sum_does_not_make_a_draw_known_before_its_step():
    method = [define(x[k + 1], x[k] - f[i[k]].grad(x[k])), define(t[k + 1], t[k] + f[i[k + 1]](x[k + 1]))]
    assert not is_provable(statement(E(x[k + 1], k) == x[k + 1], method), LoweringPlan(k.node))


def test_bound_on_a_second_moment_is_no_bound_on_every_draw():
    hypotheses = E(norm2(g[k] - f.grad(x[k])), k) <= 1
    assert not is_provable(statement(norm2(g[k] - f.grad(x[k])) <= 1, hypotheses))
    assert is_provable(statement(E(norm2(x[k]), k) == norm2(x[k]), hypotheses))


@pytest.mark.parametrize(
    "plan",
    [
        LoweringPlan(bits=-3),
        LoweringPlan(bits=1),
        extras(2**m),
        extras(Scalars("x")[1]),
        extras(a * exp(1), bits=64),
        extras(a <= a),
    ],
)
def test_invalid_plan_raises_rejected(plan):
    with pytest.raises(Rejected):
        check_arguments(statement(a >= 0, NOISY), Identity((), ((fmpq(1), {}),)), plan=plan)


def test_identity_search_helper_proves_a_true_claim():
    claim = statement(norm2(u) <= 3, [norm2(u) <= norm2(v), 2 * norm2(v) <= 1])
    check_arguments(claim, find_identity(lower_first_goal(claim)))
