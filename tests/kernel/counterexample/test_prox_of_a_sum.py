from fractions import Fraction

import pytest

from proofcheck import convex, function, norm2, points, smooth, statement
from proofcheck.errors import Rejected
from proofcheck.kernel.counterexample import Instance, Sample, Table, evaluate

(x,) = points("x")
f, h = function("f", convex), function("h", convex)


def evaluate_squared_prox(of, slope_of_h=2, point_of_h=1):
    def table(point, slope):
        return (Table((Sample((Fraction(point),), (Fraction(slope),), Fraction()),)),)

    members = {"f": table(1, 1), "h": table(point_of_h, slope_of_h)}
    instance = Instance(1, points={"x": (Fraction(7),)}, members=members)
    return evaluate(statement(norm2(of.prox(2, x)) <= 0), instance).left


def test_tables_fix_the_proximal_point_of_their_sum():
    assert evaluate_squared_prox(f + h) == 1
    assert evaluate_squared_prox(f + 2 * h, slope_of_h=1) == 1


@pytest.mark.parametrize("change", [{"slope_of_h": 1}, {"point_of_h": 0}])
def test_subgradients_must_satisfy_optimality_at_one_point(change):
    with pytest.raises(Rejected, match="no samples"):
        evaluate_squared_prox(f + h, **change)


@pytest.mark.parametrize(("of", "slope"), [(f - h, -2), (f + function("h", smooth(1)), 2)])
def test_every_part_must_be_convex(of, slope):
    with pytest.raises(Rejected, match="not convex"):
        evaluate_squared_prox(of, slope)
