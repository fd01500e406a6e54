"""Proximal points that are known already, and indices under exp and log."""

import pytest

from proofcheck import (
    convex,
    convex_set,
    exp,
    function,
    indices,
    log,
    monotone,
    operator,
    parameters,
    points,
    smooth,
    statement,
)
from tests.kernel.proof.by_hand import is_provable, lower_first_goal

a, c = parameters("a c")
(k,), (u, v) = indices("k"), points("u v")
f, h, C, A = function("f", convex, smooth(1)), function("h", convex), convex_set("C"), operator("A", monotone)
bumpy = function("b", smooth(1))
best, feasible = (f + h).minimizer(), f.minimizer(over=C)

SAME_POINT = {
    "minimizer of a sum": (h.prox(a, best - a * f.grad(best)) == best, a > 0),
    "minimizer": (h.prox(a, h.minimizer()) == h.minimizer(), a > 0),
    "zero": (A.resolvent(a, A.zero()) == A.zero(), a > 0),
    "minimizer over a set": (C.project(feasible - a * f.grad(feasible)) == feasible, a >= 0),
    "a point of the set": (C.project(u) == u, C.holds(u)),
    "twice": (C.project(C.project(u)) == C.project(u), ()),
    "a later sample": (h.prox(1, u + v) == u, [h.contains(0, v), h.contains(v, u)]),
    "a scaled normal": (C.project(u + v) == u, C.contains(2 * v, u)),
    "a normal with a symbolic length": (C.project(u + a * v) == u, C.contains(a * v, u)),
    "from the origin": (h.prox(1, 0 * u) == u, h.contains(-u, u)),
}
TRUE = {
    "one step of exp": (exp(a * (k - 1)) * exp(a) == exp(a * k), ()),
    "half a step of exp": (exp(a * (k + 0.5)) == exp(a * k) * exp(a / 2), ()),
    "log is claimed from 1": (log(k) >= 0, ()),
}
FALSE = {
    "another step": (h.prox(a, best - c * f.grad(best)) == best, [a > 0, c > 0]),
    "a step uphill": (C.project(feasible - a * f.grad(feasible)) == feasible, ()),
    "a subgradient is no cone": (h.prox(1, u + 2 * v) == u, h.contains(v, u)),
    "a point of the domain": (h.prox(1, u) == u, h(u) <= 0),
    "a stationary point": (bumpy.prox(a, bumpy.stationary_point()) == bumpy.stationary_point(), a > 0),
    "a normal of unknown direction": (C.project(u + v) == u, C.contains(a * v, u)),
    "a point outside": (C.project(u) == u, C.holds(v)),
    "half a step is not none": (exp(a * (k + 0.5)) == exp(a * k), ()),
}


@pytest.mark.parametrize("name", SAME_POINT)
def test_both_sides_lower_to_one_point(name):
    assert not lower_first_goal(statement(*SAME_POINT[name])).form.terms


@pytest.mark.parametrize("name", TRUE)
def test_true_claim_is_provable(name):
    assert is_provable(statement(*TRUE[name]))


@pytest.mark.parametrize("name", FALSE)
def test_false_claim_is_not_provable(name):
    assert not is_provable(statement(*FALSE[name]))
