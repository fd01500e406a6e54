import gc
import math
import pickle
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from benchmarks.parity.nonconvex import build_no_lips_forward
from benchmarks.worst_case import METHODS, solve_loop, solve_recurrence
from proofcheck import (
    E,
    InputError,
    RandomIndex,
    convex,
    convex_set,
    define,
    exact_search,
    finite_sum,
    function,
    greatest,
    inexact,
    least,
    lipschitz,
    lipschitz_operator,
    maximum,
    mean,
    minimum,
    monotone,
    nonexpansive,
    norm,
    norm2,
    operator,
    parameters,
    points,
    quadratic,
    smooth,
    statement,
    strongly_convex,
    symmetric,
)
from proofcheck.errors import Unsupported
from proofcheck.invariant_search import check_counterexample
from proofcheck.kernel.proof.check import check_proof
from proofcheck.kernel.syntax.build import num
from proofcheck.pep import best_value, bound_on, estimate, worst_case
from proofcheck.sdp import conic, interior
from tests.pep.models import assert_encloses, define_descent, f, k, start_condition, x, x_star

c, L, mu = parameters("c L mu")
y, z = points("y z")
distance = norm2(x[0] - x_star)


def theta(steps):
    result = 1.0
    for step in range(steps):
        result = (1 + math.sqrt(1 + (8 if step == steps - 1 else 4) * result**2)) / 2
    return result


@pytest.mark.parametrize("form", [solve_loop, solve_recurrence])
@pytest.mark.parametrize("steps", [1, 5, 24])
def test_known_rates(form, steps):
    assert_encloses(form("gradient-descent", steps), Fraction(1, 4 * steps + 2))
    assert_encloses(form("ogm", steps), 1 / (2 * theta(steps) ** 2))
    assert_encloses(form("proximal-gradient", steps), Fraction(1, 4 * steps))


@pytest.mark.parametrize("method", METHODS)
def test_every_benchmarked_method_is_certified(method):
    result = solve_loop(method, 15)
    assert_encloses(result, result.lower)


def test_silver_steps_need_more_than_neighbouring_pairs():
    assert_encloses(solve_loop("silver", 15), 1 / (4 * (1 + math.sqrt(2)) ** 4 - 2))


def contraction(size, ratio):
    g = function("g", smooth(L), strongly_convex(mu))
    return g, g.minimizer(), [L == size, mu == ratio * size, define_descent(g, 1 / L)]


@pytest.mark.parametrize("size", [Fraction(1, 10**6), 1, 10**6, 10**8])
def test_units_change_nothing(size):
    g, best, given = contraction(size, Fraction(1, 10))
    assert_encloses(worst_case(g(x[1]) - g(best), given, per=g(x[0]) - g(best)), Fraction(81, 100))
    h = function("h", convex, smooth(size))
    gap, apart = h(x[1]) - h(h.minimizer()), x[0] - h.minimizer()
    assert_encloses(worst_case(gap, define_descent(h, Fraction(1) / size), per=norm2(apart)), Fraction(size) / 6)
    assert_encloses(
        worst_case(gap, [define_descent(h, Fraction(1) / size), norm(apart) <= 1000]), Fraction(size) / 6 * 10**6
    )


@pytest.mark.parametrize(("ratio", "steps"), [("1/10", 10), ("3/10", 30), ("9/10", 20)])
def test_tiny_values_keep_their_relative_accuracy(ratio, steps):
    g, best, given = contraction(1, Fraction(ratio))
    value = (1 - Fraction(ratio)) ** (2 * steps)
    assert_encloses(worst_case(norm2(x[steps] - best), given, per=norm2(x[0] - best)), value)
    assert_encloses(worst_case(g(x[steps]) - g(best), given, per=g(x[0]) - g(best)), value)


@pytest.mark.parametrize(("step", "steps"), [(3, 30), (30, 3), (100, 5), (1000, 8)])
def test_huge_value_is_not_called_infinite(step, steps):
    result = worst_case(f(x[steps]) - f(x_star), [define_descent(step=step), start_condition])
    assert_encloses(result, Fraction((step - 1) ** (2 * steps), 2))


def test_narrower_enclosure_can_be_requested():
    assert_encloses(
        worst_case(f(x[4]) - f(x_star), [define_descent(), start_condition], width=1e-9), Fraction(1, 18), 1e-9
    )


def test_gradients_and_unsquared_norms():
    assert_encloses(worst_case(norm2(f.grad(x[4])), define_descent(), per=distance), Fraction(1, 25))
    assert_encloses(worst_case(norm(f.grad(x[4])), define_descent(), per=norm(x[0] - x_star)), Fraction(1, 5))


def test_start_may_be_at_any_distance():
    assert_encloses(worst_case(norm2(f.grad(x[9])), [define_descent(), f(x[0]) - f(x_star) <= 1]), Fraction(2, 19))


def test_several_metrics():
    sizes = [norm2(f.grad(x[n])) for n in range(1, 5)]
    assert_encloses(worst_case(minimum(*sizes), [define_descent(), start_condition]), Fraction(1, 25))
    assert_encloses(worst_case(maximum(*sizes), [define_descent(), start_condition]), Fraction(1, 4))


def test_greatest_value_for_every_step():
    stated = statement(f(x[k]) - f(x[k + 1]) >= c * norm2(f.grad(x[k])), [define_descent(), c > 0])
    result = best_value(stated, greatest(c))
    assert_encloses(result, Fraction(1, 2))
    assert result.proved == stated.substitute_values({c.node: num(result.lower)})
    assert result.refuted == stated.substitute_values({c.node: num(result.upper)})


def test_bounds_are_statement_with_value_substituted():
    stated = statement(f(x[2]) - f(x_star) <= c * distance + 1, [define_descent(), distance <= 20])
    result = best_value(stated, least(c))
    assert_encloses(result, Fraction(1, 20))
    assert result.proved == stated.substitute_values({c.node: num(result.upper)})


def test_nonsmooth_functions_sets_and_operators():
    h = function("h", convex, lipschitz(2))
    given = [define(x[k + 1], x[k] - h.subgradient(x[k]) / 4), norm(x[0] - h.minimizer()) <= 1]
    assert_encloses(worst_case(minimum(*(h(x[n]) - h(h.minimizer()) for n in range(4))), given), 1)
    C = convex_set("C")
    best = f.minimizer(over=C)
    given = [define(x[k + 1], C.project(x[k] - f.grad(x[k]))), norm(x[0] - best) <= 1]
    assert_encloses(worst_case(f(x[8]) - f(best), given), Fraction(1, 32))
    T = operator("T", nonexpansive)
    given = [define(x[k + 1], (x[0] + (k + 1) * T(x[k])) / (k + 2)), norm(x[0] - T.fixed_point()) <= 1]
    assert_encloses(worst_case(norm2(x[9] - T(x[9])), given), Fraction(1, 25))


@pytest.mark.parametrize("size", [Fraction(1, 10**6), 10**8])
def test_projections_at_any_scale(size):
    g, C = function("g", convex, smooth(size)), convex_set("C")
    best = g.minimizer(over=C)
    given = [define(x[k + 1], C.project(x[k] - g.grad(x[k]) / size)), norm(x[0] - best) <= 1]
    assert_encloses(worst_case(minimum(*(g(x[n]) - g(best) for n in range(1, 9))), given), Fraction(size) / 32)


def test_equations_are_satisfied_exactly():
    assert_encloses(worst_case(f(x[5]) - f(x_star), [define_descent(), distance == 3]), Fraction(3, 22))
    g, end = function("g", strongly_convex(0.1), smooth(1)), y
    for _ in range(2):
        end = exact_search(g, end, g.grad(end)).point
    assert_encloses(worst_case(g(end) - g(g.minimizer()), g(y) - g(g.minimizer()) <= 1), Fraction(9, 11) ** 4)


def test_matrix_inequality():
    q = function("q", quadratic, convex, smooth(1))
    result = worst_case(q(x[4]) - q(q.minimizer()), [define_descent(q), norm2(x[0] - q.minimizer()) <= 1])
    assert_encloses(result, Fraction(8, 9) ** 8 / 18)


def test_best_value_of_zero_is_proved_at_zero():
    for result in (
        worst_case(f(x[3]) - f(x[0]), [define_descent(), start_condition]),
        worst_case(f(x_star) - f(y), per=norm2(y - x_star)),
    ):
        assert -1e-8 < result.lower < result.upper == 0 == result.estimate
        check_proof(result.proved, result.proof)


def test_unbounded():
    stated = statement(norm2(x[3] - x_star) <= c * (f(x[0]) - f(x_star)), define_descent())
    result = best_value(stated, least(c))
    assert (result.status, result.no_value_serves, result.upper) == ("unbounded", True, None)
    check_counterexample(stated.substitute_values({c.node: num(10**100)}), result.instance)
    for result in (
        worst_case(f(x[3]) - f(x_star), define_descent()),
        worst_case(f(x[3]), [define_descent(), start_condition]),
    ):
        assert (result.status, result.no_value_serves, result.proof) == ("unbounded", True, None)
        check_counterexample(result.refuted, result.instance)


def test_unbounded_on_matrices():
    q, T = function("q", quadratic, strongly_convex(0.1), smooth(1)), operator("T", symmetric, lipschitz_operator(1))
    for metric, given in (
        (q(x[4]) - q(q.minimizer()), define_descent(q)),
        (norm2(x[4] - T.zero()), define(x[k + 1], x[k] - T(x[k]) / 3)),
    ):
        result = worst_case(metric, given)
        assert (result.status, result.refuted_range.lower, result.refuted_range.upper) == ("unbounded", None, None)
        check_counterexample(result.refuted, result.instance)


def test_unbounded_from_bounded_start():
    """A relative error in the gradient has no bound, since the gradient at the optimum of a sum has none."""
    h, (y,) = function("h", convex), points("y")
    best = (f + h).minimizer()

    def step(start):
        return h.prox(1, start - inexact(f.grad(start), 0.2, relative=True))

    for result in (
        worst_case(norm2(step(step(y)) - best), norm2(y - best) <= 1),
        worst_case(norm2(step(x[0]) - best), norm(x[0] - best) <= 1),
    ):
        assert (result.status, result.refuted_range.lower, result.refuted_range.upper) == ("unbounded", None, None)
        check_counterexample(result.refuted, result.instance)


@pytest.mark.parametrize("contradiction", [f(x[0]) - f(x_star) >= 1, distance <= -1, norm2(f.grad(x[1])) >= 1])
def test_infeasible(contradiction):
    result = worst_case(f(x[3]) - f(x_star), [define_descent(), start_condition, contradiction])
    assert (result.status, result.lower, result.upper) == ("infeasible", None, None)


def test_empty_class_is_infeasible():
    g = function("g", strongly_convex(2), smooth(1))
    assert worst_case(g(x[1]) - g(x[0]), define_descent(g)).status == "infeasible"


def test_worst_case_whose_iterates_coincide():
    h, end, before = function("h", convex), y, y
    for _ in range(13):
        ahead = end + (end - before) / 4
        before, end = end, h.prox(0.2, ahead - f.grad(ahead) / 5)
    best = (f + h).minimizer()
    assert_encloses(worst_case(norm2(end - best), per=norm2(y - best)), 1)


def test_failing_solver_is_neither_unbounded_nor_trusted():
    def lying(program, tolerance, deadline, near):
        solution = interior.solve(program, tolerance, deadline)
        return replace(solution, iterates=[replace(iterate, bound=iterate.bound / 2) for iterate in solution.iterates])

    result = best_value(*bound_on(f(x[3]) - f(x_star), [define_descent(), start_condition]), solver=lying)
    assert (result.status, result.upper, result.proof) == ("failed", None, None)
    assert "stopped" in worst_case(f(x[3]) - f(x_star), [define_descent(), start_condition], timeout=0).note


def test_necessary_conditions_get_lower_bound_from_linear_member():
    T = operator("T", monotone, lipschitz_operator(1))
    result = worst_case(norm2(y - T(y) - z + T(z)), norm(y - z) <= 1)
    assert_encloses(result, 2)  # a rotation by a right angle


def stochastic_descent(steps):
    g, i = finite_sum("g", strongly_convex(0.1), smooth(1)), RandomIndex("i")
    best = g.minimizer()
    given = [define_descent(g[i[k]]), norm2(x[0] - best) <= 1, mean(lambda j: norm2(g[j].grad(best))) <= 1]
    return worst_case(E(norm2(x[steps] - best)), given)


def test_expectation_is_bounded_below_by_run_with_two_components():
    result = stochastic_descent(1)
    assert_encloses(result, (0.45 + math.hypot(0.45, 1)) ** 2, 2e-6)
    assert result.instance.components == 2
    longer = stochastic_descent(3)
    assert result.upper < longer.lower <= longer.upper
    assert (longer.width > 1e-6) == ("two components" in longer.note)
    check_counterexample(longer.refuted, longer.instance)


def test_too_many_draws_to_write_out_leave_upper_bound():
    result = stochastic_descent(7)
    assert (result.status, result.lower) == ("bounded", None)
    assert "relaxation" in result.note


def test_clarabel_gives_certified_bounds_too():
    result = best_value(*bound_on(f(x[5]) - f(x_star), [define_descent(), start_condition]), solver=conic.solve)
    assert_encloses(result, Fraction(1, 22))


def test_estimate():
    assert estimate(*bound_on(f(x[20]) - f(x_star), [define_descent(), start_condition])) == pytest.approx(
        1 / 82, rel=1e-7
    )
    assert estimate(*bound_on(f(x[2]) - f(x_star), define_descent())) is None


def test_what_is_no_linear_question_is_refused():
    for stated in (
        statement(f(x[1]) - f(x_star) <= distance / c, define_descent()),
        statement(f(x[1]) - f(x_star) <= distance, define_descent(step=c)),
        statement(f(x[1]) - f(x_star) <= c * distance, [define_descent(), c >= 1]),
    ):
        with pytest.raises(Unsupported):
            best_value(stated, least(c))
    with pytest.raises(InputError, match="number for every parameter"):
        worst_case(f(x[1]) - f(x_star), [define_descent(step=L), start_condition])


def test_hypothesis_that_program_cannot_hold_does_not_make_it_unbounded():
    gap, q = f(x[1]) - f(x_star), function("q", quadratic, convex, smooth(L))
    for metric, given, named in (
        (gap, [define_descent(), distance <= L, L <= 1], "≤ L"),
        (gap, [define_descent(), norm(x[0] - x_star) + norm(f.grad(x[0])) <= 1], "‖"),
        (norm2(q.grad(x[0]) - q.grad(x[1])), [norm2(x[0] - x[1]) <= 1, L <= 1], "eigenvalues"),
    ):
        with pytest.raises(InputError, match=f"{named}.* cannot be used"):
            worst_case(metric, given)


def test_bound_that_does_without_hypothesis_says_so_and_is_no_estimate():
    gap, given = f(x[1]) - f(x_star), [define_descent(), distance <= L, L <= 1, distance <= 4]
    result = worst_case(gap, given)
    assert (result.lower, float(result.upper)) == (None, pytest.approx(2 / 3))
    assert "≤ L cannot be used" in result.note
    with pytest.raises(Unsupported):
        estimate(*bound_on(gap, given))


def test_result_can_be_sent_to_another_process():
    result = solve_loop("ogm", 3)
    assert pickle.loads(pickle.dumps(result)) == result


def test_worst_case_can_be_evaluated_and_drawn():
    result = worst_case(f(x[5]) - f(x_star), [define_descent(), start_condition])
    assert result.instance.dimension == 1
    assert result.evaluate(f(x[5]) - f(x_star)) == pytest.approx(1 / 22, rel=1e-6)
    assert abs(result.evaluate(x[5] - x_star)) == pytest.approx([6 / 11], rel=1e-3)
    assert abs(result.samples(f).slopes[1:, 0]) == pytest.approx([1 / 11] * 6, rel=1e-3)
    assert len(result.plot().axes) == 1
    with pytest.raises(InputError, match="no value"):
        result.evaluate(f(3 * x[5]))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("step", [10**30, 10**100])
def test_overflow_is_silent_and_settings_are_restored(step):
    errors = np.geterr()
    with suppress(InputError):
        assert worst_case(f(x[3]) - f(x_star), [define_descent(step=step), start_condition]).status != "infeasible"
    assert gc.isenabled()
    assert np.geterr() == errors


@pytest.mark.parametrize("steps", [60, 120])
def test_long_run_whose_certificates_have_little_slack(steps):
    assert_encloses(solve_loop("ogm", steps), 1 / (2 * theta(steps) ** 2))


def test_problem_that_is_bilinear_throughout():
    case = build_no_lips_forward(Fraction(83, 100), Fraction(19, 40), 9)
    assert_encloses(case.solve(), case.equals)
