"""Each condition of the selection rule rejects a hypothesis that fails only that condition."""

from fractions import Fraction

import pytest

import proofcheck as pc
from proofcheck import define, inner, norm2
from proofcheck.api.terms import Relation, apply_operation
from proofcheck.kernel.counterexample import FORMULA_INDEX, Explicit
from proofcheck.kernel.counterexample.selection import _is_continuous, _is_regular
from proofcheck.kernel.syntax.build import make_item
from tests.kernel.counterexample.members import make_curve, make_linear, make_quadratic, make_univariate
from tests.kernel.counterexample.test_selection import SELECTION, STEP, C, f, g, is_accepted, k, make_selection, s, x

b, y, z = pc.Bernoulli("b", Fraction(1, 2)), pc.Points("y"), pc.Points("z")
(j,), (v,), t = pc.indices("j"), pc.points("v"), pc.Scalars("t")
SQUARED_NORM = make_linear((1, 0), (0, 1))
OBJECTIVE = pc.formula("P", lambda u: inner(f.grad(x[k]), u))


def make_minimizer(point, function):
    return apply_operation(Relation, "minimizes", point, function)


@pytest.mark.parametrize(
    ("given", "changes"),
    [
        pytest.param([make_minimizer(s[0], OBJECTIVE + C), STEP], {}, id="one item for all steps"),
        pytest.param([make_minimizer(s[2 * k], f + C)], {}, id="index with a multiple"),
        pytest.param([make_minimizer(s[k - 1], f + C)], {}, id="negative offset"),
        pytest.param([make_minimizer(2 * s[k], f + C)], {}, id="not an item"),
        pytest.param([make_minimizer(s[k], g)], {}, id="no set"),
        pytest.param([make_minimizer(s[k], f + (40 - k) * C)], {}, id="weighted set"),
        pytest.param([(g + C).contains(-f.grad(x[k]), s[k]), STEP], {}, id="inclusion with a function"),
        pytest.param([C.holds(s[k])], {}, id="another relation"),
        pytest.param([make_minimizer(s[k], f + C), define(s[40], 2 * x[0])], {}, id="sequence with a start"),
        pytest.param([make_minimizer(s[k], (40 - k) * C)], {}, id="only a weighted set"),
        pytest.param([make_minimizer(s[k], C + (40 - k) * C)], {}, id="second set with a weight"),
        pytest.param([C.contains(-f.grad(s[k]), s[k])], {}, id="normal vector that depends on the item"),
        pytest.param([make_minimizer(s[k], C)], {"C": make_univariate(upper=0)}, id="half-line"),
        pytest.param(
            [make_minimizer(s[k], f + C)], {"c": norm2(s[40]).node}, id="parameter that depends on a late item"
        ),
        pytest.param(
            [make_minimizer(s[k], f + C), pc.function("g", pc.smooth(norm2(s[40])))(x[0]) >= 0],
            {},
            id="class that depends on a late item",
        ),
        pytest.param(
            [make_selection(f.grad(y[k])), define(y[k + 1], x[k]), define(y[0], s[1])],
            {},
            id="start that depends on a numbered item",
        ),
        pytest.param([SELECTION, STEP], {"g": make_quadratic(0), "C": make_univariate(upper=0)}, id="no lower bound"),
        pytest.param([make_selection((1 + b[k]) * f.grad(x[k])), STEP], {}, id="random objective"),
        pytest.param([make_selection(f.grad(y[k])), define(y[k], s[k])], {}, id="dependence through a rule"),
        pytest.param(
            [make_selection(f.grad(z[k])), define(z[k], y[k]), define(y[k], s[k])], {}, id="through two rules"
        ),
        pytest.param(
            [make_selection(f.grad(y[k]))],
            {"formulas": {"y": make_item("iterate", "s", FORMULA_INDEX)}},
            id="dependence through a formula",
        ),
        pytest.param(
            [make_selection(f.grad(s[k - 1]) / norm2(s[k - 1] - v))],
            {"points": {"v": 1}},
            id="undefined at a possible item",
        ),
        pytest.param(
            [make_selection(f.grad(x[k]) / norm2(x[k] + x[k - 1])), STEP], {}, id="undefined at a possible state"
        ),
    ],
)
def test_hypothesis_is_not_continuable(given, changes):
    assert not is_accepted(given, **changes)


def test_dependence_on_the_previous_selection_is_continuable():
    assert is_accepted([make_selection(f.grad(s[k - 1]))])
    assert is_accepted([make_minimizer(s[k], f + C)])
    assert is_accepted([make_selection(f.grad(y[k])), define(y[k + 1], s[k])], iterates={("y", 0): 0, ("s", 0): 0})


@pytest.mark.parametrize(("upper", "expected"), [(1, True), (None, False)])
def test_set_must_be_bounded_in_every_coordinate(upper, expected):
    box = Explicit((make_curve(lower=0, upper=1), make_curve(lower=0, upper=upper)))
    fields = {"dimension": 2, "f": SQUARED_NORM, "g": SQUARED_NORM, "C": box, "iterates": {("s", 0): (0, 0)}}
    assert is_accepted([make_minimizer(s[k], f + C)], **fields) is expected


@pytest.mark.parametrize(
    ("tree", "expected"),
    [
        (x[k + 3] + x[k - 3], True),
        (x[k] + x[k + 4], False),
        (x[k - 4], False),
        (x[1], False),
        (x[2 * k], False),
        (b[k] * x[k], False),
        (k * pc.Sum(j * x[k], (j, 0, 2)), False),
    ],
)
def test_regular_tree_has_only_items_near_the_step(tree, expected):
    assert _is_regular(k.node, tree.node) is expected


def test_subgradient_is_continuous_only_if_its_point_is_fixed():
    assert _is_continuous([pc.formula("P", lambda u: inner(g.subgradient(v), u)).node])
    assert not _is_continuous([pc.formula("P", lambda u: inner(g.subgradient(u), v)).node])


def test_hypothesis_is_checked_up_to_the_last_listed_item():
    given, terms = [make_selection(f.grad(x[k]) / t[k])], {("t", 0): 1, ("t", 20): 2, ("t", 21): 1}
    assert is_accepted(given, terms=terms)
    assert not is_accepted(given, terms={**terms, ("t", 20): -1})


def test_scalar_recurrence_is_part_of_the_state():
    given = [make_selection(t[k] ** 2 * f.grad(x[k])), define(t[k + 1], t[k] + 1)]
    assert is_accepted(given, terms={("t", 0): 1})
    assert not is_accepted([given[0], define(t[k + 1], 1 / t[k])], terms={("t", 0): 1})
