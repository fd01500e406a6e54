"""Projected methods, whose worst cases may need ever steeper slopes at the optimum."""

from fractions import Fraction

import pytest

from proofcheck import (
    bounded_diameter,
    cocoercive,
    convex,
    convex_set,
    function,
    norm2,
    operator,
    points,
    smooth,
    sqrt,
    strongly_convex,
)
from proofcheck.pep import bound_on, estimate, worst_case
from tests.pep.models import assert_encloses

(start,) = points("x_0")
MU = Fraction(1, 2)
f, h, C = function("f", strongly_convex(MU), smooth(1)), function("h", convex), convex_set("C")
best = f.minimizer(over=C)


def last(prox, steps, momentum=0):
    x = before = start
    for step in steps:
        y = x + momentum * (x - before)
        before, x = x, prox(step, y - step * f.grad(y))
    return x


def project(_, x):
    return C.project(x)


def test_tiny_distance():
    query = norm2(last(project, [1] * 30) - best), norm2(start - best) <= 1
    assert_encloses(worst_case(*query), MU**60)
    assert estimate(*bound_on(*query)) == pytest.approx(0.5**60, rel=1e-6, abs=0)


def test_tiny_gap_from_member_of_set():
    end = last(project, [1] * 20)
    assert_encloses(worst_case(f(end) - f(best), C.holds(start), per=f(start) - f(best)), MU**40)
    assert_encloses(worst_case(norm2(end - best), [C.holds(start), norm2(start - best) <= 1]), MU**40)


@pytest.mark.parametrize(
    ("steps", "momentum"),
    [([Fraction(n, 7) for n in (3, 9, 5, 8, 2, 7, 7, 4)], Fraction(1, 9)), ([1] * 14, (1 - sqrt(MU)) / (1 + sqrt(MU)))],
)
def test_set_is_as_bad_as_any_convex_function(steps, momentum):
    both, lowest = f + h, (f + h).minimizer()
    result = worst_case(f(last(project, steps, momentum)) - f(best), norm2(start - best) <= 1)
    proximal = worst_case(both(last(h.prox, steps, momentum)) - both(lowest), norm2(start - lowest) <= 1)
    assert_encloses(result, result.lower)
    assert float(result) == pytest.approx(float(proximal), rel=2e-6, abs=0)


def test_bounded_set_and_operator():
    D, T, x = convex_set("D", bounded_diameter(1)), operator("T", cocoercive(1)), [start]
    for _ in range(4):
        x.append(D.project(x[-1] - T(x[-1])))
    result = worst_case(norm2(x[4] - x[3]), D.holds(start))
    assert_encloses(result, result.lower)
    assert 0 < result.upper < 1
