from fractions import Fraction
from math import prod

import pytest
from flint import fmpq

from proofcheck.errors import Unsupported
from proofcheck.kernel.algebra import ratio
from proofcheck.kernel.algebra.ratio import (
    MAX_PARAMETERS,
    RING,
    evaluate,
    factor_polynomial,
    make_parameter,
    replace_parameters,
    split_fraction,
)

a, b, c = map(make_parameter, range(3))
POINT = [fmpq(2), fmpq(5), *[fmpq(7)] * (MAX_PARAMETERS - 2)]
FORMULAS = [
    lambda a, b: a / (3 * b + 1) + b / (3 * b + 1) + 4,
    lambda a, b: 3 - a / b - b / (2 * a),
    lambda a, b: -((2 * a / b) ** -2) * (a + b) ** 3 / 7,
    lambda a, b: 3 / (2 * a - b) * a**0,
    lambda a, b: a * b + 1,
]


@pytest.mark.parametrize("formula", FORMULAS)
def test_arithmetic_matches_fractions(formula):
    value = formula(a, b)
    assert evaluate(value, POINT) == formula(fmpq(2), fmpq(5))
    assert ratio.from_terms(*map(ratio.list_terms, split_fraction(value))) == value
    for new in (b + 1, b / (b + 2), fmpq(3)):
        assert replace_parameters(value, {0: new}) == formula(new, b)
    assert replace_parameters(value, {0: b, 1: 1 / a}) == formula(b, 1 / a)


def test_equal_functions_are_equal_objects():
    assert a / (2 * b) == 1 / b * a / 2 == 1 / (2 * b / a)
    assert len({a / b, a / c, c / b, 2 * a / (2 * b), a, fmpq(1)}) == 5
    assert ratio.make_quotient(a.numerator, (2 * b).numerator) == a / b / 2
    assert a / b != a / c and a / b != c / b
    assert [type(value) for value in (a - a, a * 0, a / a, a**0, 0 / a)] == [fmpq] * 5
    assert (repr(a + 1), repr(1 / a)) == ("(p0 + 1)", "(1)/(p0)")


def test_parts():
    assert (ratio.find_parameters(a / c), ratio.find_parameters(fmpq(2))) == ({0, 2}, set())
    assert [ratio.has_denominator(value) for value in (1 / a, a / 2, fmpq(1, 2))] == [True, False, False]
    assert ratio.list_terms((c**2 / 3).numerator) == [(Fraction(1, 3), ((2, 2),))]
    constant, result = factor_polynomial((3 * a**2 * (a - b)).numerator)
    assert constant * prod(factor**power for factor, power in result) == 3 * a**2 * (a - b)
    assert (evaluate(fmpq(3), POINT), replace_parameters(fmpq(3), {0: b})) == (3, 3)


def test_limits():
    with pytest.raises(ZeroDivisionError):
        ratio.make_quotient(a.numerator, RING.constant(0))
    with pytest.raises(ZeroDivisionError):
        replace_parameters(1 / (a - b), {0: b})
    for number in (-1, MAX_PARAMETERS):
        with pytest.raises(Unsupported):
            make_parameter(number)
