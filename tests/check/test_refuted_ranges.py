"""A bound on a constant, and "no value satisfies it", rest on a range that the kernel has refuted."""

from fractions import Fraction

import pytest
import sympy

from proofcheck import convex, function, greatest, indices, least, lemma, norm2, parameters, points, smooth
from proofcheck.check import decide
from proofcheck.printing import to_sympy

(L, gamma, c), (u,), (k,) = parameters("L gamma c"), points("u"), indices("k")
f = function("f", convex, smooth(1))
TWO_INTERVALS = (1 - gamma) ** 2 * (1 - gamma / 6) ** 2


def get_constant(claim, given, find):
    result = decide(lemma("claim", claim, given, find=find))
    assert not result.fault
    return result.verdict, result.constants[0]


@pytest.mark.parametrize("factor", [1, norm2(u)], ids=["scalar", "vector"])
def test_best_value_lies_in_a_later_interval(factor):
    verdict, constant = get_constant(TWO_INTERVALS * factor <= factor / 4, gamma > 0, greatest(gamma))
    expected = (7 + sympy.sqrt(37)) / 2
    assert verdict == "proved" and sympy.simplify(to_sympy(constant.closed_form) - expected) == 0
    assert constant.lower <= expected <= constant.upper == constant.refuted_range.lower


def test_allowed_values_beyond_a_gap_are_not_overlooked():
    _, constant = get_constant(gamma >= 0, [(gamma - 1) * (gamma - 5) >= 0, gamma <= 6], greatest(gamma))
    assert constant.closed_form is None or to_sympy(constant.closed_form) == 6


def test_step_size_bound_is_backed_by_a_range():
    _, constant = get_constant(f(u - gamma * f.grad(u)) <= f(u), gamma > 0, greatest(gamma))
    assert constant.lower == 2 < constant.upper < 2 + Fraction(2, 10**6)
    assert (constant.refuted_range.lower, constant.refuted_range.upper) == (constant.upper, None)


def test_claim_that_fails_at_both_extremes_has_a_best_value():
    verdict, constant = get_constant(gamma * (1 - gamma) >= Fraction(2, 9), [c > 0, gamma == c / 3], greatest(c))
    assert verdict == "proved" and to_sympy(constant.closed_form) == 2


@pytest.mark.parametrize("smoothness", [1, L])
def test_no_positive_step_satisfies_a_claim_that_holds_in_the_limit(smoothness):
    g = function("g", convex, smooth(smoothness))
    claim = g(u - gamma * g.grad(u)) <= g(u) - gamma * norm2(g.grad(u))
    verdict, constant = get_constant(claim, gamma > 0, greatest(gamma))
    assert verdict == "refuted"
    assert (constant.refuted_range.lower, constant.refuted_range.upper) == (None, None)


def test_constant_does_not_depend_on_the_index():
    verdict, constant = get_constant(2 * k / (k + 3) <= c, [], least(c))
    assert verdict != "refuted" and (constant.closed_form is None or to_sympy(constant.closed_form) == 2)
