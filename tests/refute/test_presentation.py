"""Shrinking, tables and formulas, descriptions and graphs."""

from fractions import Fraction

import pytest

import proofcheck as pc
from proofcheck import define, norm2, sqrt, statement
from proofcheck.errors import Rejected
from proofcheck.invariant_search import check_counterexample, evaluate
from proofcheck.kernel.counterexample import Explicit
from proofcheck.refute import anchor_tables, describe_instance, interpolate_tables, measure_complexity, shrink_instance
from proofcheck.refute.description import describe_run
from proofcheck.refute.plot_data import compute_graphs, compute_sides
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
from tests.refute.claims import FALSE, C, L, T, f, g, k, m, u, v, wavy, x


def list_phrases(stated, result):
    return [phrase.text for phrase in describe_instance(stated, result)]


def test_shrink_returns_small_instance():
    stated = FALSE["hides at L = 1"]
    member = Explicit((make_curve(("37/10", "1/7")), HUBER.curves[0]), (), Fraction(22, 7))
    large = make_instance(2, f=member, L="37/10", points={"u": ("13/11", 5), "v": ("-3/17", 5)})
    small = shrink_instance(stated, large)
    assert measure_complexity(small) < measure_complexity(large)
    assert (small.dimension, small.parameters, small.members["f"]) == (1, {"L": 2}, (make_quadratic(2),))
    with pytest.raises(Rejected):
        shrink_instance(stated, make_instance(f=make_quadratic(0), L=1, points={"u": 0, "v": 0}))


@pytest.mark.parametrize(
    ("function", "samples"),
    [
        (f, [(0, 0, 0), (3, 1, "5/2")]),
        (f, [(0, 0, 0), (3, 1, 1)]),
        (wavy, [(0, 0, 0), (3, 0, 2)]),
        (wavy, [(0, 1, 0), (3, -2, "-3/2")]),
        (g, [(0, -1, 0), (3, 1, -2)]),
    ],
)
def test_table_interpolation_keeps_values(function, samples):
    stated = statement(function(u) - 2 * function(v) <= norm2(function.subgradient(u) - 3 * function.subgradient(v)))
    tabled = make_instance(L=1, points={"u": 0, "v": 3}, **{function.node.name: make_table(*samples)})
    result = interpolate_tables(stated, tabled)
    assert isinstance(result.members[function.node.name][0], Explicit)
    assert evaluate(stated, result) == evaluate(stated, tabled)


def test_approximate_points_are_anchored_in_the_order_of_the_queries():
    stated = statement(f(x[2]) >= f(x[0]), define(x[k + 1], x[k] - f.grad(x[k]) / sqrt(2)))
    samples = [("0.646", "0.32", "0.104"), (1, "1/2", "1/4"), ("0.42", "0.21", "0.044")]
    result = anchor_tables(stated, make_instance(L=1, f=make_table(*samples), iterates={("x", 0): 1}))
    assert [sample.x for sample in result.members["f"][0].samples] == ["next"] * 3
    assert check_counterexample(stated, result).left == Fraction("0.044")
    assert "at x = 1, f(x) = 1/4, slope g = 1/2" in list_phrases(stated, result)


@pytest.mark.parametrize(
    ("member", "expected"),
    [
        (make_univariate((1, -2), constant=3), "g(x) = x²/2 − 2x + 3"),
        (ABS, "g(x) = |x|"),
        (make_univariate((2, -1), (2, 3), knots=1), "g(x) = x² + 2|x − 1| + x − 2"),
        (HUBER, "g(x) = −x − 1/2 for x ≤ −1, x²/2 up to 1, x − 1/2 beyond"),
        (make_univariate((0, 1), lower=0), "g(x) = x on [0, ∞)"),
        (make_linear((2, 1), (1, 0)), "g(x) = x_1² + x_1 x_2"),
    ],
)
def test_formulas(member, expected):
    (result,) = list_phrases(statement(g(u) >= 0), make_instance(len(member.curves), g=member))
    assert result.replace(" ", "") == expected.replace(" ", "")


def test_components_operators_and_sets():
    stated = statement(m(C.project(T(u))) >= L)
    result = make_instance(
        1,
        2,
        f=[make_quadratic(0), make_quadratic(1)],
        T=make_quadratic(1, 1),
        C=make_univariate(upper=2),
        L=1,
        points={"u": "1/2"},
    )
    assert set(list_phrases(stated, result)) == {
        *("N = 2", "f_1(x) = 0", "f_2(x) = x²/2", "T(x) = x + 1", "C = (−∞, 2]", "L = 1", "u = 1/2")
    }
    assert describe_instance(stated, result)[-1].tex == "$u = \\frac{1}{2}$"


def test_graphs_pass_through_their_marks_and_kinks():
    stated = statement(g(pc.function("g").prox(1, u)) >= g(v))
    (graph,) = compute_graphs(stated, make_instance(g=ABS, points={"u": 3, "v": -1}))
    assert set(graph.marks) == {(-1, 1, "v"), (2, 2, "prox_g(u)")}
    assert graph.y == tuple(map(abs, graph.x)) and 0 in graph.x and graph.x[0] < -1 < 2 < graph.x[-1]


def test_intermediate_iterates_and_sides():
    stated = statement(norm2(x[k]) <= 9, define(x[k + 1], 2 * x[k]))
    counterexample = make_instance(indices={"k": 2}, iterates={("x", 0): 1})
    assert [phrase.text for phrase in describe_run(stated, counterexample)] == ["x_1 = 2", "x_2 = 4"]
    sides = compute_sides(stated, counterexample)
    assert (sides.indices, sides.left, sides.right) == ((0, 1, 2), (1, 4, 16), (9, 9, 9))
