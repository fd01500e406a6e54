"""Members that fail a guard of the checker in one coordinate, one sample or one summand are rejected."""

import pytest

import proofcheck as pc
from proofcheck import adjoint, for_all, inner, norm2, statement
from proofcheck.errors import Rejected
from proofcheck.kernel.counterexample import Explicit, evaluate
from tests.kernel.counterexample.members import (
    ABS,
    make_curve,
    make_instance,
    make_linear,
    make_quadratic,
    make_table,
    make_univariate,
)
from tests.kernel.counterexample.test_rules import make_class_statement, make_hypothesis_statement

u, v = pc.points("u v")
f, T, C = pc.function("f"), pc.operator("f"), pc.convex_set("f")
ROTATION = make_linear((0, -1), (1, 0))


def make_box(*intervals):
    return Explicit(tuple(make_curve(lower=lower, upper=upper) for lower, upper in intervals))


SQUARE = make_box((0, 3), (-4, 0))


@pytest.mark.parametrize(
    ("subject", "trait", "valid", "invalid"),
    [
        (C, pc.bounded_diameter(5), SQUARE, make_box((0, 3), (0, None))),
        (C, pc.bounded_diameter(5), SQUARE, make_box((0, 3), (None, 0))),
        (C, pc.bounded_diameter(5), SQUARE, make_box((-1, 3), (-4, 0))),
        (C, pc.bounded_radius(5), SQUARE, make_box((0, 3), (0, None))),
        (C, pc.bounded_radius(5), SQUARE, make_box((0, 3), (None, 0))),
        (C, pc.bounded_radius(5), SQUARE, make_box((0, 3), (-5, 0))),
        (f, pc.support_function, ABS, make_univariate((0, 1), (0, -1), knots=0)),
        (f, pc.support_function, ABS, make_univariate(lower=1)),
        (T, pc.skew_symmetric, ROTATION, make_linear((0, -1), (1, 1))),
        (T, pc.linear, ROTATION, Explicit((make_curve(), make_curve((0, 1))))),
        (f, pc.quadratically_upper_bounded(1), make_quadratic(1), make_quadratic(0, 1)),
        (f, pc.quadratically_upper_bounded(1), make_quadratic(0), make_quadratic(-1)),
    ],
)
def test_member_outside_its_class_is_rejected(subject, trait, valid, invalid):
    claim = make_class_statement(subject, trait)
    assert evaluate(claim, make_instance(len(valid.curves), f=valid)).holds
    with pytest.raises(Rejected):
        evaluate(claim, make_instance(len(invalid.curves), f=invalid))


def test_set_must_be_a_box():
    with pytest.raises(Rejected, match="not one box"):
        evaluate(make_hypothesis_statement(C.holds(u)), make_instance(points={"u": 0}, f=make_quadratic(1)))


@pytest.mark.parametrize("body", [lambda y: norm2(y) ** 2, lambda y: norm2(y) * inner(y, v), pc.norm])
def test_formula_that_is_not_quadratic_has_no_proximal_map(body):
    with pytest.raises(Rejected, match="not quadratic"):
        evaluate(statement(norm2(pc.formula("P", body).prox(1, v)) >= 0), make_instance(points={"v": 1}))


def test_minimizer_must_be_stationary_in_every_coordinate():
    claim, member = statement(norm2(f.minimizer("u")) >= 0), make_linear((1, 0), (0, 1))
    assert evaluate(claim, make_instance(2, points={"u": (0, 0)}, f=member)).holds
    with pytest.raises(Rejected, match="not met"):
        evaluate(claim, make_instance(2, points={"u": (0, 1)}, f=member))


def test_sum_with_a_table_has_no_proximal_map():
    total = pc.function("f", pc.convex) + pc.function("h", pc.convex)
    instance = make_instance(points={"u": 0}, f=ABS, h=make_table((0, 1)))
    with pytest.raises(Rejected, match="holds a table"):
        evaluate(statement(norm2(total.prox(1, u)) >= 0), instance)


def test_proximal_point_of_a_table_must_match_every_coordinate():
    claim, table = statement(norm2(pc.function("f", pc.convex).prox(1, u)) >= 0), make_table(((0, 0), (1, 1)))
    assert evaluate(claim, make_instance(2, points={"u": (1, 1)}, f=table)).holds
    with pytest.raises(Rejected, match="no sample"):
        evaluate(claim, make_instance(2, points={"u": (1, 2)}, f=table))


@pytest.mark.parametrize(
    ("traits", "valid", "invalid"),
    [
        pytest.param([pc.convex], [(1, 0, 0)], [(1, 1, 5)], id="convex, with no stationary sample"),
        pytest.param([pc.convex], [(1, 0, 0)], [(1, 0, -1), (3, 1, 0)], id="convex, with a lower minimum"),
        pytest.param([pc.smooth(4)], [(1, 4, 2)], [(1, 4, "199/100")], id="smooth"),
        pytest.param([pc.smooth(4)], [(1, 4, 2)], [(1, 4, 2), (100, 4, 1)], id="smooth, at a second sample"),
    ],
)
def test_table_must_extend_above_a_lower_bound(traits, valid, invalid):
    claim = make_hypothesis_statement(for_all(u, pc.function("f", *traits)(u) >= 0))
    assert evaluate(claim, make_instance(f=make_table(*valid))).holds
    with pytest.raises(Rejected, match="lower bound"):
        evaluate(claim, make_instance(f=make_table(*invalid)))


@pytest.mark.parametrize(
    "function",
    [
        pytest.param(-pc.function("f", pc.convex), id="negative weight"),
        pytest.param(pc.function("f", pc.convex) + pc.function("h", pc.differentiable), id="sum"),
        pytest.param(pc.function("f", pc.differentiable), id="no smoothness constant"),
        pytest.param(pc.function("f", pc.lipschitz(1)), id="constant of another class"),
        pytest.param(pc.function("f", pc.smooth(1), pc.lipschitz(1)), id="second class"),
    ],
)
def test_lower_bound_on_a_table_needs_a_theorem(function):
    instance = make_instance(f=make_table((1, 0, 0)), h=make_quadratic(0, 1))
    with pytest.raises(Rejected, match="not met"):
        evaluate(make_hypothesis_statement(for_all(u, function(u) >= 0)), instance)


@pytest.mark.parametrize(
    ("sample", "message"), [(((1, 0), (1, 0)), "inconsistent"), (((1, 0), (0, 5)), "violates the condition")]
)
def test_table_of_an_adjoint_is_checked(sample, message):
    matrix = pc.operator("M", pc.linear, pc.lipschitz_operator(2))
    claim = statement(matrix(u) @ adjoint(matrix)(u) <= 100)

    def evaluate_adjoint(adjoint_sample):
        tables = {"M": make_table(((1, 0), (0, 1))), "M#adjoint": make_table(adjoint_sample)}
        return evaluate(claim, make_instance(2, points={"u": (1, 0)}, **tables))

    assert evaluate_adjoint(((1, 0), (0, -1))).holds
    with pytest.raises(Rejected, match=message):
        evaluate_adjoint(sample)
