"""The side condition of an exact search with several directions, and with a function that is a table."""

import pytest

import proofcheck as pc
from proofcheck.errors import Rejected
from proofcheck.kernel.counterexample import evaluate
from proofcheck.kernel.syntax.build import make_node
from proofcheck.kernel.syntax.setting import Setting
from proofcheck.kernel.syntax.statement import Statement
from tests.kernel.counterexample.members import make_instance, make_linear, make_table

x, y, d, e, g = (point.node for point in pc.points("x y d e g"))
f = pc.function("f").node
SQUARED_NORM = make_linear((1, 0, 0), (0, 1, 0), (0, 0, 1))
VALID = {"x": (3, 5, 1), "d": (2, 0, 0), "e": (3, 3, 0), "y": (0, 0, 1), "g": (0, 0, 1)}


def evaluate_search(points, member=SQUARED_NORM, classes=()):
    search = make_node("side_condition", make_node("searches", y, f, x, g, d, e))
    setting = Setting((*(make_node("is", f, name=name) for name in classes), search))
    return evaluate(Statement(setting, make_node("le", 0, 0)), make_instance(3, points={**VALID, **points}, f=member))


def test_minimizer_on_the_plane_is_accepted():
    assert evaluate_search({}).holds
    assert evaluate_search({"x": (3, 0, 1), "e": (0, 0, 0)}).holds
    assert evaluate_search({"d": ("1/2", 0, 0)}).holds


@pytest.mark.parametrize(
    "points",
    [
        pytest.param({"x": (3, 5, 2)}, id="outside the plane"),
        pytest.param({"e": (4, 0, 0)}, id="parallel directions"),
        pytest.param({"y": (0, 1, 1), "g": (0, 1, 1)}, id="stationary along one direction"),
        pytest.param({"x": (3, 0, 1), "e": (0, 0, 0), "y": (1, 0, 1), "g": (1, 0, 1)}, id="one zero direction"),
    ],
)
def test_other_points_are_rejected(points):
    with pytest.raises(Rejected, match="not met"):
        evaluate_search(points)


def test_table_must_be_declared_convex():
    table = make_table((VALID["y"], VALID["g"]))
    assert evaluate_search({}, table, ["convex"]).holds
    with pytest.raises(Rejected, match="not met"):
        evaluate_search({}, table, ["differentiable"])
