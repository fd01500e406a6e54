"""The result of an exact search must lie on its line, and minimize a convex function there."""

import pytest

import proofcheck as pc
from proofcheck.errors import Rejected
from proofcheck.kernel.counterexample import evaluate
from proofcheck.kernel.syntax.build import make_node
from proofcheck.kernel.syntax.setting import Setting
from proofcheck.kernel.syntax.statement import Statement
from tests.kernel.counterexample.members import make_instance, make_linear

x, y, d, g = (point.node for point in pc.points("x y d g"))
SEARCH = Statement(
    Setting((make_node("side_condition", make_node("searches", y, pc.function("f").node, x, g, d)),)),
    make_node("le", 0, 0),
)
VALID = {"x": (2, 1), "d": (1, 0), "y": (0, 1), "g": (0, 1)}
BOWL = make_linear((1, 0), (0, 1))


def test_minimizer_on_the_line_is_accepted():
    assert evaluate(SEARCH, make_instance(2, points=VALID, f=BOWL)).holds
    assert evaluate(SEARCH, make_instance(2, points={**VALID, "d": (0, 0), "y": (2, 1)}, f=BOWL)).holds


@pytest.mark.parametrize(
    ("points", "function"),
    [
        pytest.param({"y": (0, 0), "g": (0, 0)}, BOWL, id="off the line"),
        pytest.param({"d": (0, 0)}, BOWL, id="moves without a direction"),
        pytest.param({"y": (1, 1), "g": (1, 1)}, BOWL, id="not stationary"),
        pytest.param({"y": (1, 1)}, BOWL, id="not a subgradient"),
        pytest.param({}, make_linear((-1, 0), (0, 1)), id="a maximizer"),
    ],
)
def test_other_points_are_rejected(points, function):
    with pytest.raises(Rejected, match="not met"):
        evaluate(SEARCH, make_instance(2, points={**VALID, **points}, f=function))
