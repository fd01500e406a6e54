import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import pytest

import proofcheck as pc
from proofcheck import InputError, convex, define, function, inner, norm2, smooth, worst_case
from proofcheck.check import Options, decide
from proofcheck.errors import Rejected
from proofcheck.invariant_search import evaluate
from proofcheck.kernel.catalogue import PROPERTIES
from tests.kernel.counterexample.members import make_instance, make_quadratic

x, y = pc.points("x y")
(k,) = pc.indices("k")
z = pc.Points("z")
f = function("f", pc.strongly_convex(1), smooth(3))
g = function("g", convex)
f_star = f(f.minimizer())
DOCS = Path(__file__).parents[2] / "docs"


def get_upper_bound(metric, given=()):
    return pytest.approx(float(worst_case(metric, given).upper), rel=1e-5, abs=1e-8)


def get_verdict(claim, given=()):
    return decide(pc.lemma("test", claim, given), Options()).verdict


def test_step_in_recurrence():
    method = define(z[k + 1], pc.exact_search(f, z[k], f.grad(z[k])).point)
    assert get_upper_bound(f(z[5]) - f_star, [method, f(z[0]) - f_star <= 1]) == 4**-5
    assert get_verdict(f(z[k + 1]) - f_star <= (f(z[k]) - f_star) / 4, method) == "proved"


def test_different_steps_never_share_a_point():
    results = [pc.inexact(x, 1), pc.inexact(y, 1), pc.inexact(x, 2), pc.inexact(x, 1, relative=True)]
    results += [pc.inexact(x, 1, name="e"), pc.tilted_minimizer(g, x), pc.tilted_minimizer(f, x)]
    assert len({point.node for point in results}) == len(results)
    assert pc.inexact(x, 1).node == results[0].node
    assert get_upper_bound(norm2(results[0] - results[4])) == 4


def test_step_after_draw_is_not_deterministic():
    h, i = pc.finite_sum("h", convex, smooth(1)), pc.RandomIndex("i")
    with pytest.raises(InputError, match="used by a recurrence"):
        pc.statement(pc.E(norm2(pc.inexact(h[i[0]].grad(x), 1))) <= 1)
    method = define(z[k + 1], z[k] - pc.inexact(h[i[k]].grad(z[k]), 1))
    assert pc.statement(pc.E(norm2(z[k + 1]), k) <= 1, method).setting.noises


@pytest.mark.parametrize("dual", ["any", "subgradient", "residual"])
def test_the_gap_of_an_inexact_prox_bounds_the_distance_to_the_exact_one(dual):
    point, _, gap = pc.inexact_prox(g, 2, x, dual)
    assert get_upper_bound(norm2(point - g.prox(2, x)), gap <= 1) == (1 if dual == "residual" else 2)


def test_an_epsilon_subgradient_is_a_minorant_up_to_epsilon():
    assert get_upper_bound(g(x) + inner(pc.epsilon_subgradient(g, x, 3), y - x) - g(y)) == 3


def test_blocks_are_orthogonal_and_add_up():
    first, second, third = (block(x) for block in pc.coordinate_blocks(3))
    assert get_upper_bound(norm2(first) + norm2(second) + norm2(third), norm2(x) <= 1) == 1
    assert get_upper_bound(norm2(first + 2 * second - 3 * third), norm2(x) <= 1) == 9


def test_the_adjoint_of_each_kind_of_matrix():
    for kind in (pc.linear, pc.symmetric, pc.skew_symmetric):
        M = pc.operator("M", kind, pc.lipschitz_operator(2))
        assert get_upper_bound(inner(x, pc.adjoint(M)(M(x))), norm2(x) <= 1) == 4


def test_a_set_within_a_ball():
    C = pc.within_ball(pc.convex_set("C"), x, 2)
    assert get_upper_bound(norm2(C.point("u") - C.point("v"))) == 16


def test_relative_smoothness_is_a_descent_lemma():
    h = function("h", convex, pc.differentiable)
    r = pc.relatively_smooth(function("r"), h, 3)
    of_r, of_h = (each_function(x) - each_function(y) - inner(each_function.grad(y), x - y) for each_function in (r, h))
    assert get_upper_bound(of_r, of_h <= 1) == 3


def test_custom_class():
    half_turn = pc.own_class("half turn", lambda i, j: norm2(i.g - j.g) <= norm2(i.x - j.x) / 4, exact=True)
    T = pc.operator("T", half_turn)
    result = worst_case(norm2(T(T(x)) - T(T(y))), norm2(x - y) <= 1)
    assert result.lower <= Fraction(1, 16) <= result.upper
    assert result.width < 1e-5


def test_necessary_conditions_give_no_lower_bound():
    T = pc.operator("T", pc.own_class("half turn", lambda i, j: norm2(i.g - j.g) <= norm2(i.x - j.x) / 4))
    assert worst_case(norm2(T(x) - T(y)), norm2(x - y) <= 1).lower is None


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda: pc.own_class("c", lambda i, j: i.f < j.f), "must compare scalars"),
        (lambda: pc.own_class("c", lambda i, j: i.g == j.g), "must compare scalars"),
        (lambda: pc.adjoint(pc.operator("T", pc.monotone)), "declared linear"),
        (lambda: pc.least_displaced_point(pc.operator("T")), "nonexpansive"),
        (lambda: pc.inexact(x, -1), "cannot be negative"),
        (lambda: pc.inexact_prox(g, 1, x, "other"), "`dual` is"),
        (lambda: pc.coordinate_blocks(0), "at least 1"),
        (lambda: pc.block_smooth(g, pc.coordinate_blocks(2), [1]), "one for each block"),
        (lambda: pc.mean(lambda i: norm2(pc.inexact(f[i].grad(x), 1))), "inside mean"),
    ],
)
def test_misuse_is_explained(misuse, message):
    with pytest.raises(InputError, match=message):
        misuse()


def test_importing_the_package_loads_no_solver():
    code = "import sys, proofcheck; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_every_property_is_documented():
    page = (DOCS / "catalogue.md").read_text(encoding="utf-8")
    assert [name for name in PROPERTIES if f"{name}`" not in page] == []


def test_a_counterexample_for_a_line_search_stays_on_the_line():
    (u,) = pc.points("u")
    point = pc.exact_search(f, x, f.grad(x)).point
    assert get_verdict(inner(point - x, u) <= 0, inner(u, f.grad(x)) == 0) == "undecided"


def test_the_bregman_divergence_prints_in_its_notation_and_means_its_expansion():
    divergence = pc.bregman_divergence(f, x - y, y)
    assert repr(2 * divergence) == "2D_f(x − y, y)"
    assert get_verdict(divergence >= norm2(x - 2 * y) / 2) == "proved"
    assert get_verdict(divergence >= norm2(x - 2 * y)) == "refuted"


def test_the_variance_prints_in_its_notation_and_means_its_expansion():
    h, i = pc.finite_sum("h", convex, smooth(1)), pc.RandomIndex("i")
    gradient, b = h[i[k]].grad(x), pc.Bernoulli("b", Fraction(1, 4))
    assert repr(pc.variance(gradient, k)) == "Var_k[∇h_{i_k}(x)]"
    assert get_verdict(pc.variance(gradient, k) == pc.E(norm2(gradient), k) - norm2(h.grad(x))) == "proved"
    assert get_verdict(pc.variance(b[0] + 1) == Fraction(3, 16)) == "proved"


def test_a_counterexample_must_minimize_a_nonconvex_function():
    h = function("h", smooth(1))
    stated = pc.statement(h(pc.tilted_minimizer(h, 0)) <= h(x))
    (name,) = {node.name for node in stated.claim.free} - {"x"}
    assert evaluate(stated, make_instance(h=make_quadratic(1), points={name: 0, "x": 1})).holds
    with pytest.raises(Rejected):
        evaluate(stated, make_instance(h=make_quadratic(-1), points={name: 0, "x": 1}))
