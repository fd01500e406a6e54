"""Lower bounds for the classes whose interpolation theorem asks for more than conditions on pairs."""

from dataclasses import replace
from fractions import Fraction

import pytest

from proofcheck import (
    adjoint,
    convex,
    convex_set,
    exact_search,
    function,
    linear,
    lipschitz_operator,
    monotone,
    norm2,
    operator,
    points,
    quadratic,
    quadratically_upper_bounded,
    smooth,
    statement,
    strongly_convex,
    within_ball,
    worst_case,
)
from proofcheck.errors import Rejected
from proofcheck.invariant_search import check_counterexample, evaluate
from proofcheck.kernel.counterexample import Instance, Sample, Table
from proofcheck.kernel.counterexample.instance import ADJOINT
from tests.pep.models import assert_encloses

x, y, z = points("x y z")
below = function("f", convex, quadratically_upper_bounded(1))
M = operator("M", linear, lipschitz_operator(1))


def table(*rows):
    return (Table(tuple(Sample((Fraction(a),), (Fraction(g),), Fraction(value)) for a, g, value in rows)),)


def on_a_line(members, **positions):
    return Instance(points={name: (Fraction(index),) for name, index in positions.items()}, members=members)


def test_descent_below_quadratic():
    end = x
    for _ in range(3):
        end = end - below.subgradient(end) / 2
    assert_encloses(
        worst_case(below(end) - below(below.minimizer()), norm2(x - below.minimizer()) <= 1), Fraction(1, 4)
    )


@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        ([(0, 0, 0), (1, 1, "1/2")], None),
        ([(0, 0, 0), (1, 1, "51/100")], "tangent|upper bound"),
        ([(0, 0, 0), (1, "11/10", "1/2")], "tangent"),
        ([(0, 0, 0), (1, 1, "1/2"), ("1/2", 0, 0)], "tangent|upper bound"),  # nearer to a second minimizer
        ([(0, 0, 0), (1, 1, "1/2"), ("-1", "-1/2", 0)], "tangent|convexity"),
        ([(0, "1/10", 0), (1, 1, "1/2")], "no minimizer"),
    ],
)
def test_table_below_quadratic_is_checked_at_each_of_its_minimizers(rows, reason):
    stated, instance = statement(below(x) <= below(y)), on_a_line({"f": table(*rows)}, x=1, y=0)
    if reason is None:
        check_counterexample(stated, instance)
    else:
        with pytest.raises(Rejected, match=reason):
            check_counterexample(stated, instance)


def test_table_below_quadratic_has_no_further_property():
    instance = on_a_line({"f": table((0, 0, 0), (1, 1, "1/2"))}, x=1, y=0)
    with pytest.raises(Rejected, match="no theorem"):
        evaluate(statement(below.having(smooth(5))(x) <= below(y)), instance)


def test_function_of_linear_map():
    g, end = function("g", strongly_convex(1), smooth(2)), x
    for _ in range(2):
        end = end - adjoint(M)(g.grad(M(end))) / 2
    result = worst_case(g(M(end)) - g(M(y)), [adjoint(M)(g.grad(M(y))) == 0, norm2(x - y) <= 1])
    assert_encloses(result, result.lower)


@pytest.mark.parametrize(
    ("forward", "back", "traits", "reason"),
    [
        ((1, "1/2"), (2, 1), (), None),
        ((1, "1/2"), (2, "1/2"), (), "inconsistent"),
        ((0, 0), (2, 3), (), "Lipschitz"),
        ((1, "1/2"), None, (), "no table of its adjoint"),
        ((1, "1/2"), (2, 1), (monotone,), "no theorem"),
    ],
)
def test_tables_of_matrix_and_its_adjoint_must_be_consistent(forward, back, traits, reason):
    A = M.having(*traits)
    members = {"M": table((*forward, 0)), **({"M" + ADJOINT: table((*back, 0))} if back else {})}
    stated, instance = statement(norm2(A(x)) + norm2(adjoint(A)(y)) <= 0), on_a_line(members, x=forward[0], y=2)
    if reason is None:
        check_counterexample(stated, instance)
    else:
        with pytest.raises(Rejected, match=reason):
            check_counterexample(stated, instance)


@pytest.mark.parametrize("steps", [2, 5])
def test_quadratic_beside_another_function_gets_matrix(steps):
    q, g = (
        function("q", quadratic, strongly_convex(Fraction(67, 1000)), smooth(Fraction(17, 25))),
        function("g", convex),
    )
    best, end, step = (q + g).minimizer(), x, Fraction(87, 100)
    for _ in range(steps):
        end = g.prox(step, end - step * q.grad(end))
    result = worst_case(norm2(end - best), norm2(x - best) <= 1)
    assert_encloses(result, (1 - step * Fraction(67, 1000)) ** (2 * steps))
    assert result.instance.dimension == 1


def test_set_within_ball():
    C = within_ball(convex_set("C"), z, 2)
    result = worst_case(norm2(C.project(x) - C.project(y)), norm2(x - y) <= 100)
    assert_encloses(result, 16)
    moved = {**result.instance.points, "z": tuple(entry + 1 for entry in result.instance.points["z"])}
    with pytest.raises(Rejected, match="within a ball"):
        check_counterexample(result.refuted, replace(result.instance, points=moved))


def test_equation_that_function_value_can_satisfy_adds_no_dimension():
    h = function("h", strongly_convex(1))
    result = worst_case(-norm2(h.subgradient(x)), h(x) - h(h.minimizer()) == 1)
    assert_encloses(result, -2)
    assert result.instance.dimension == 1


def test_line_searches_add_no_dimension():
    h, last = function("h", strongly_convex(Fraction(1, 5)), smooth(1)), x
    for _ in range(7):
        last = exact_search(h, last, h.grad(last)).point
    result = worst_case(h(last) - h(h.minimizer()), h(x) - h(h.minimizer()) <= 1)
    assert_encloses(result, Fraction(2, 3) ** 14)
    assert result.instance.dimension == 2


def test_orthogonal_slopes_take_one_dimension_each():
    last, directions = x, [below.subgradient(x)]
    for _ in range(9):
        new, slope = exact_search(below, last, directions)
        last, directions = new, [*directions, slope, new - last]
    result = worst_case(below(last) - below(below.minimizer()), norm2(x - below.minimizer()) <= 1)
    assert_encloses(result, Fraction(1, 20))
    assert result.instance.dimension in (10, 11)  # ten slopes, and the start


def test_equation_that_is_linear_in_no_vector_is_still_satisfied():
    assert_encloses(worst_case(x @ y, [norm2(x) == 2, norm2(y) == 8]), 4)


def test_gradients_that_hypothesis_forces_to_vanish():
    parts = [function(f"f{n}", strongly_convex(Fraction(17, 200)), smooth(Fraction(9, 10))) for n in range(6)]
    best, step = sum(parts).minimizer(), Fraction(143, 100)
    after = sum(norm2(x - step * part.grad(x) - best) for part in parts) / 6
    result = worst_case(after, [norm2(x - best) <= 1, sum(norm2(part.grad(best)) for part in parts) <= 0])
    assert_encloses(result, (1 - step * Fraction(17, 200)) ** 2)
