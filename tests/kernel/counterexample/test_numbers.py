"""Comparisons of balls are decided only when certain, and undefined operations are rejected."""

import pytest
from flint import arb, fmpq, fmpq_mat

from proofcheck.errors import Rejected
from proofcheck.kernel.counterexample.matrices import RealMatrix
from proofcheck.kernel.counterexample.numbers import apply_scalar_function, compare_values, raise_to_power

AROUND_ZERO = arb(0, 0.25)


@pytest.mark.parametrize(
    ("op", "expected"),
    [
        ("lt", [True, False, False]),
        ("le", [True, True, False]),
        ("eq", [False, True, False]),
        ("ge", [False, True, True]),
        ("gt", [False, False, True]),
    ],
)
def test_comparison_with_zero(op, expected):
    assert [compare_values(op, fmpq(numerator, 2), fmpq()) for numerator in (-1, 0, 1)] == expected
    assert compare_values(op, AROUND_ZERO, fmpq()) is None


@pytest.mark.parametrize("base", [fmpq(), AROUND_ZERO])
def test_divisor_that_may_be_zero_is_rejected(base):
    with pytest.raises(Rejected, match="division by zero"):
        raise_to_power(base, -1)


def test_negative_powers_are_exact():
    assert [raise_to_power(fmpq(numerator, 2), -3) for numerator in (-1, 1)] == [-8, 8]
    assert raise_to_power(fmpq(), 0) == 1


@pytest.mark.parametrize(
    ("op", "argument"),
    [("log", fmpq()), ("log", AROUND_ZERO), ("sqrt", fmpq(-1)), ("sqrt", AROUND_ZERO), ("exp", fmpq(10**9))],
)
def test_argument_outside_the_domain_is_rejected(op, argument):
    with pytest.raises(Rejected):
        apply_scalar_function(op, [argument])


@pytest.mark.parametrize(
    ("op", "argument", "expected"), [("log", fmpq(1), 0), ("exp", fmpq(), 1), ("sqrt", fmpq(4, 9), fmpq(2, 3))]
)
def test_rational_results_are_exact(op, argument, expected):
    result = apply_scalar_function(op, [argument])
    assert isinstance(result, fmpq)
    assert result == expected


@pytest.mark.parametrize(("op", "extremes"), [("min", [0, 1]), ("max", [1, 2])])
def test_extremum_of_overlapping_balls_contains_every_possible_value(op, extremes):
    assert all(map(apply_scalar_function(op, [arb(1, 1), fmpq(1)]).contains, map(arb, extremes)))


def test_real_matrix_agrees_with_rational_arithmetic():
    left, right = fmpq_mat([[1, 2], [3, 5]]), fmpq_mat([[0, 7], [2, 1]])
    matrix = RealMatrix(left.tolist())
    assert (matrix - right).tolist() == (left - right).tolist()
    assert (right - matrix).tolist() == (right - left).tolist()
    assert (matrix * right).tolist() == (left * right).tolist()
    assert (right * matrix).tolist() == (right * left).tolist()
    assert (fmpq(3) * matrix).tolist() == (3 * left).tolist()
    assert matrix.inv().tolist() == left.inv().tolist()
    assert matrix == left
    assert matrix != right


def test_real_matrix_is_zero_only_if_every_entry_is():
    assert RealMatrix([[fmpq(), fmpq(1)]])
    assert not RealMatrix([[fmpq(), fmpq()]])
