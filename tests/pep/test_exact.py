"""Worst cases whose proofs have no slack, or need irrational numbers to cancel."""

from fractions import Fraction

import pytest

from proofcheck import convex, function, norm2, points, smooth, sqrt, strongly_convex, worst_case
from proofcheck.kernel.proof.check import check_proof

x, z = points("x z")


@pytest.mark.parametrize("following", [(1 + sqrt(401)) / 2, Fraction(10_512_492_197_250, 10**12)])
def test_potential_of_accelerated_method_does_not_grow(following):
    f = function("f", convex, smooth(1))
    best, y = f.minimizer(), x + (z - x) / following
    after = following**2 * (f(y - f.grad(y)) - f(best)) + norm2(z - following * f.grad(y) - best) / 2
    result = worst_case(after - 100 * (f(x) - f(best)) - norm2(z - best) / 2)
    assert result.upper == 0
    check_proof(result.proved, result.proof)
    assert all("of f at" in multiplier.name for multiplier in result.multipliers)
    assert result.multipliers


def test_irrational_rate_of_damped_flow():
    f, root = function("f", strongly_convex(Fraction(1, 10))), sqrt(Fraction(1, 10))
    best, slope = f.minimizer(), f.subgradient(x)
    mixed = root * (x - best) + z
    result = worst_case(slope @ z - mixed @ (root * z + slope), f(x) - f(best) + norm2(mixed) / 2 == 1)
    assert -(0.1**0.5) <= result.upper <= -(0.1**0.5) * (1 - 1e-6)
    check_proof(result.proved, result.proof)


def test_potential_that_can_grow_gets_no_proof():
    f = function("f", convex, smooth(1))
    best, following = f.minimizer(), (1 + sqrt(402)) / 2
    y = x + (z - x) / following
    after = following**2 * (f(y - f.grad(y)) - f(best)) + norm2(z - following * f.grad(y) - best) / 2
    assert worst_case(after - 100 * (f(x) - f(best)) - norm2(z - best) / 2).upper is None
