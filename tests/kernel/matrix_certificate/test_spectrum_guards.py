"""The spectral rule uses only conditions that bound the spectrum, and only relations that determine an atom."""

from dataclasses import replace

import pytest
from flint import fmpq, fmpq_poly

import proofcheck as pc
from proofcheck import norm2, statement
from proofcheck.errors import Rejected
from proofcheck.kernel.lowering.forms import Form
from proofcheck.kernel.matrix_certificate.spectrum import (
    Spectrum,
    _find_intervals,
    _has_invertible_pivot,
    check_spectrum,
    expand_forms,
    find_spectrum,
)
from tests.kernel.lowering.symbols import u, v
from tests.kernel.proof.by_hand import find_atom, lower_first_goal

M = pc.operator("M", pc.linear, pc.lipschitz_operator(2))
T = pc.operator("T", pc.nonexpansive)


def find_intervals(a, b, c, kind="symmetric", extra_keys=(), **changes):
    """Return the intervals that the one condition a‖x‖² + b⟨x, g⟩ + c‖g‖² ≥ 0 gives."""
    (table,) = lower_first_goal(statement(norm2(M(u)) >= 0)).problem.tables
    terms = {(0, 0): fmpq(a), (0, 1): fmpq(b), (1, 1): fmpq(c), **dict.fromkeys(extra_keys, fmpq(1))}
    template = next(template for template in table.templates if template.span)
    template = replace(template, **{"form": Form(terms), "sign": ">=", **changes})
    return list(_find_intervals(replace(table, templates=[template]), kind))


@pytest.mark.parametrize(
    ("coefficients", "expected"),
    [((-6, 8, -2), (1, 3)), ((-1, 2, -1), (1, 1)), ((1, 0, -4), (fmpq(-1, 2), fmpq(1, 2)))],
)
def test_interval_lies_between_the_roots(coefficients, expected):
    assert find_intervals(*coefficients) == [expected]


def test_irrational_roots_are_rounded_outwards():
    ((lower, upper),) = find_intervals(2, 0, -1)
    assert lower < 0 < upper
    assert min(lower**2, upper**2) > 2


@pytest.mark.parametrize(
    "options",
    [{"span": None}, {"sign": "=="}, {"extra_keys": [(2, 2)]}, {"kind": "singular"}, {"kind": "skew"}],
    ids=str,
)
def test_other_conditions_give_no_interval(options):
    assert find_intervals(-6, 8, -2, **options) == []


def test_nonlinear_operator_has_no_spectrum():
    problem = lower_first_goal(statement(norm2(T(u)) >= 0)).problem
    (linear_table,) = lower_first_goal(statement(norm2(M(u)) >= 0)).problem.tables
    tables = [replace(table, templates=linear_table.templates) for table in problem.tables]
    with pytest.raises(Rejected, match="no function or operator"):
        find_spectrum(replace(problem, tables=tables))


@pytest.mark.parametrize(
    ("kind", "x", "g", "expected"),
    [
        ("symmetric", 1, 2, False),
        ("symmetric", 1, 3, False),
        ("symmetric", 1, 0, True),
        ("symmetric", 1, 4, True),
        ("skew", 1, 2, True),
        ("skew", 1, 0, False),
    ],
)
def test_pivot_is_invertible_only_if_its_coefficient_has_no_root(kind, x, g, expected):
    assert _has_invertible_pivot(({0: fmpq(x)}, {0: fmpq(g)}), kind, fmpq(1), fmpq(3)) is expected


@pytest.mark.parametrize(
    ("relation", "ratio"),
    [
        pytest.param(({0: 1}, {1: 2}), ([0, 1], [2]), id="2g = t·x"),
        pytest.param(({0: 1, 1: 1}, {1: 5}), ([0, 1], [5, -1]), id="5g = t·(x + g)"),
    ],
)
def test_relation_determines_the_ratio_of_its_atoms(relation, ratio):
    relation = tuple({atom: fmpq(value) for atom, value in side.items()} for side in relation)
    spectrum = Spectrum("symmetric", fmpq(1), fmpq(3), [relation], frozenset())
    x, g = {0: fmpq(1)}, {1: fmpq(1)}
    free, (((square,),), ((product,),)) = expand_forms(spectrum, [[(x, x)], [(x, g)]], ())
    numerator, denominator = map(fmpq_poly, ratio)
    assert free == [0]
    assert square != 0
    assert product * denominator == square * numerator


def test_null_direction_is_weighted_by_its_entries():
    goal = lower_first_goal(statement(norm2(M(u + 2 * v)) >= 0))
    first, second = find_atom(goal, u), find_atom(goal, v)
    check_spectrum(goal.problem, [], [{first: fmpq(2), second: fmpq(-1)}])
    with pytest.raises(Rejected, match="changes a sample"):
        check_spectrum(goal.problem, [], [{first: fmpq(1), second: fmpq(-2)}])


def test_principal_minors_of_size_one_are_checked():
    """The matrix of −‖u‖² − ‖v‖² has a positive determinant."""
    goal = lower_first_goal(statement(norm2(M(u)) + norm2(v) >= 0))
    products = [({atom: fmpq(-1)}, {atom: fmpq(1)}) for atom in (find_atom(goal, u), find_atom(goal, v))]
    with pytest.raises(Rejected, match="whole spectrum"):
        check_spectrum(goal.problem, products, [])
