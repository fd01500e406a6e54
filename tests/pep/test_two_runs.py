"""Contraction rates: the distance of two runs, which may be tiny while the runs themselves are not."""

from fractions import Fraction

import pytest

from proofcheck import (
    Points,
    bounded_diameter,
    convex,
    convex_set,
    define,
    function,
    lipschitz_operator,
    norm2,
    operator,
    parameters,
    points,
    smooth,
    sqrt,
    strongly_convex,
    strongly_monotone,
)
from proofcheck.errors import OutOfTime
from proofcheck.pep import bound_on, estimate, worst_case
from proofcheck.pep.numeric import enclosure_search
from tests.pep.models import assert_encloses, k, x

u, v = points("u v")
MU = Fraction(9, 10)
f, h, T = function("f", strongly_convex(MU), smooth(1)), function("h", convex), operator("T", strongly_monotone(MU))


def distance(step, count):
    bounds = [u, v]
    for _ in range(count):
        bounds = list(map(step, bounds))
    return norm2(bounds[0] - bounds[1]), norm2(u - v) <= 1


def splitting(z):
    middle = h.prox(1, z)
    return z + f.prox(1, 2 * middle - z) - middle


@pytest.mark.parametrize("count", [2, 12])
@pytest.mark.parametrize(
    ("step", "factor"),
    [
        (lambda z: z - f.grad(z) / 2, 1 - MU / 2),
        (lambda z: h.prox(1, z - f.grad(z)), 1 - MU),
        (lambda z: T.resolvent(2, z), 1 / (1 + 2 * MU)),
        (splitting, 1 / (1 + MU)),
    ],
)
def test_tiny_distance_keeps_its_relative_accuracy(step, factor, count):
    assert_encloses(worst_case(*distance(step, count)), factor ** (2 * count))
    assert estimate(*bound_on(*distance(step, count))) == pytest.approx(factor ** (2 * count), rel=1e-6, abs=0)


def test_two_recurrences_with_irrational_step():
    y = Points("y")
    steps = [define(run[k + 1], run[k] - f.grad(run[k]) / sqrt(2)) for run in (x, y)]
    result = worst_case(norm2(x[20] - y[20]), steps, per=norm2(x[0] - y[0]))
    assert result.lower <= (1 - 0.9 / 2**0.5) ** 40 <= result.upper
    assert result.width <= 1e-6


@pytest.mark.parametrize("momentum", [Fraction(1, 5), 1 / sqrt(20)])
def test_momentum_does_worse_on_two_runs_than_on_one(momentum):
    g = function("g", strongly_convex(Fraction(1, 2)), smooth(1))

    def run(z):
        before = z
        for _ in range(14):
            before, z = z, z - g.grad(z) + momentum * (z - before)
        return z

    query = norm2(run(u) - run(v)), norm2(u - v) <= 1
    result, single = worst_case(*query), worst_case(norm2(run(u) - g.minimizer()), norm2(u - g.minimizer()) <= 1)
    assert_encloses(result, result.lower)
    assert single.upper < result.lower < 1e-5
    assert estimate(*bound_on(*query)) == pytest.approx(float(result), rel=1e-6)


def test_two_runs_in_bounded_set():
    C = convex_set("C", bounded_diameter(Fraction(1, 2)))
    assert_encloses(worst_case(*distance(lambda z: C.project(z - f.grad(z) / 2), 3)), (1 - MU / 2) ** 4 / 4)


def test_bound_is_kept_at_timeout(monkeypatch):
    def too_slow(*_):
        raise OutOfTime

    monkeypatch.setattr(enclosure_search, "add_instance", too_slow)
    result = worst_case(*distance(lambda z: z - f.grad(z) / 2, 3))
    assert (result.status, result.lower, float(result.upper)) == ("bounded", None, pytest.approx(0.55**6))
    assert "time ran out" in result.note


def test_hypothesis_that_is_left_out_is_named_for_relaxed_class_too():
    (radius,), A = parameters("R"), operator("A", strongly_monotone(MU), lipschitz_operator(1))
    metric, near = distance(lambda z: z - A(z) / 2, 3)
    assert "≤ R cannot be used" in worst_case(metric, [near, norm2(u - v) <= radius]).note
