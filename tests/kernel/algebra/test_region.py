import pickle
import re
from unittest.mock import patch

import pytest
from flint import fmpq
from hypothesis import given, settings
from hypothesis import strategies as st

from proofcheck.kernel.algebra.ratio import MAX_PARAMETERS, evaluate, make_parameter, replace_parameters
from proofcheck.kernel.algebra.region import Constraint, Region

L, mu, gamma = map(make_parameter, range(3))
STEP = Region([Constraint(L, ">"), Constraint(mu, ">="), Constraint(L - mu, ">="), Constraint(1 / L - gamma, ">=")])


def test_constants_fall_back_to_plain_fractions():
    assert isinstance((L**2 - mu**2) / (L - mu) - L - mu + 1, fmpq)


def test_rational_functions_have_no_order():
    with pytest.raises(TypeError):
        _ = L > mu


def test_replacing_and_pickling():
    assert replace_parameters(gamma * L + mu, {2: 1 / L}) == 1 + mu
    assert pickle.loads(pickle.dumps((L + 1) / (2 * mu - 3))) == (L + 1) / (2 * mu - 3)


@pytest.mark.parametrize(
    ("value", "sign", "expected"),
    [
        (1 - mu / L, ">=", True),
        (1 - mu / L, ">", False),
        (1 / (L - mu), ">=", False),
        (1 / mu**2, ">=", False),
        (2 - gamma * L, ">", True),
        (gamma, ">=", False),
        (gamma**2, ">=", True),
        (gamma**2, ">", False),
        (-(gamma**2) * mu, ">=", False),
        (L + mu, "!=", True),
        (mu, "==", False),
    ],
)
def test_signs(value, sign, expected):
    assert STEP.implies(value, sign) is expected


def test_product_sign_does_not_imply_factor_sign():
    assert not Region([Constraint(L, ">="), Constraint(L * mu, ">=")]).implies(mu, ">=")


def test_emptiness():
    assert STEP.add_constraints(Constraint(mu - L, ">")).is_empty()
    assert Region([Constraint(fmpq(-1), ">=")]).is_empty()
    assert not STEP.is_empty()


small = st.integers(-2, 2)
linear = st.builds(lambda a, b, c: a * L + b * mu + c, small, small, small).filter(lambda value: value != 0)
ratios = st.builds(lambda a, b, c, n: a * b**n / c, linear, linear, linear, st.integers(0, 2))
constraints = st.builds(Constraint, ratios, st.sampled_from([">", ">=", "==", "!="]))


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(constraints, max_size=3), constraints)
def test_implied_signs_hold_on_grid(known, question):
    region = Region(known)
    grid = [(fmpq(a, 2), fmpq(b, 2), *[fmpq()] * (MAX_PARAMETERS - 2)) for a in range(-4, 5) for b in range(-4, 5)]
    inside = [point for point in grid if all(constraint.holds_at(point) for constraint in known)]
    if region.implies(question.value, question.sign):
        assert all(question.holds_at(point) for point in inside)
        assert all(evaluate(question.value, point) >= 0 or question.sign == "!=" for point in inside)


def region(*pairs):
    return Region(Constraint(value, sign) for value, sign in zip(pairs[::2], pairs[1::2], strict=True))


def at(*values):
    return (*map(fmpq, values), *[fmpq(1)] * (MAX_PARAMETERS - len(values)))


@pytest.mark.parametrize(("sign", "allowed"), [(">", [1]), (">=", [0, 1]), ("==", [0]), ("!=", [-1, 1])])
def test_constraint_holds_at_point(sign, allowed):
    assert [n for n in (-1, 0, 1) if Constraint(fmpq(n, 2), sign).holds_at(())] == allowed
    assert [n for n in (-1, 0, 1) if region(L / mu, sign, mu, ">").contains(at(n, 2))] == allowed
    assert not Constraint(L / mu, sign).holds_at(at(0, 0))
    assert [n for n in (-1, 0, 1) if not region(L**3 / mu, sign, mu, ">", L - n, "==").is_empty()] == allowed


@pytest.mark.parametrize(
    ("known", "value", "sign", "expected"),
    [
        ((L, ">"), L - 1, "==", False),
        ((L, ">", mu, ">"), L - mu, ">=", False),
        ((L, ">", L - mu**2, ">="), 1 - mu, ">=", False),
        ((L, ">=", L - mu, ">=", mu, ">="), 2 * L - mu, ">", False),
        ((-L, ">", mu - L, ">"), mu, ">", False),
        ((L, ">", L - mu, ">=", mu, ">"), 3 * L**2 - L * mu - mu**2, ">", True),
        ((L - mu, ">", mu - gamma, ">", gamma, ">"), L, ">", True),
        ((L / mu, ">="), mu, "!=", True),
        ((L / mu, ">="), L, "!=", False),
        ((L / mu, ">="), L, ">=", False),
        ((L * mu, ">"), L, ">", False),
        ((-mu, ">", -2 * L / mu, ">"), -L, ">", False),
        ((-mu, ">", -2 * L / mu, ">"), L, ">", True),
        ((mu, ">", L**2 * mu, ">"), L, ">", False),
        ((mu, "!=", L * mu**2, ">="), -L, ">=", False),
        ((L, ">=", mu, ">="), L + mu, ">", False),
        ((L, ">=", mu, ">"), L - mu, "!=", False),
        ((L, ">=", mu, ">"), L**3 + mu, ">", True),
        ((L, ">=", gamma, ">", L * mu * gamma, ">="), mu, ">=", False),
        ((L / 2, ">", L - mu, "=="), -mu, ">", False),
        ((L, ">", mu, ">", gamma, ">", mu - gamma, ">"), 2 - L, ">", False),
        ((L, ">", mu, ">", L**2 - mu, "=="), L - mu, "==", False),
        ((L, ">", mu, ">"), L * mu - 1 + gamma**2, ">=", False),
        ((L, ">", mu, ">"), mu * (L - 1), ">=", False),
        ((L, ">", mu, ">"), L - mu, "!=", False),
        ((), L**3 + 1, ">", False),
        ((), L**2 / mu**2, ">=", False),
        ((fmpq(0), ">"), L, ">", True),
        ((fmpq(0), ">=", fmpq(1), ">"), L, ">", False),
    ],
)
def test_region_implication(known, value, sign, expected):
    assert region(*known).implies(value, sign) is expected


@pytest.mark.parametrize(
    ("known", "value", "sign"),
    [
        ((L**2 * mu, ">=", gamma, ">"), L**2 * mu, ">="),
        ((L, ">", mu / L, ">="), mu * L, ">="),
        ((-L, ">", -L * (mu - gamma), ">"), L**2 * (mu - gamma), ">"),
        ((L, ">=", L, "!=", mu, ">="), L + mu, ">"),
        ((L * mu, "!=", 1 / gamma, ">="), 1 / (L * gamma), "!="),
        ((), L**2 + mu**2, ">="),
    ],
)
def test_plain_signs_need_no_solver(known, value, sign):
    with patch("proofcheck.kernel.algebra.region._is_impossible", return_value=False):
        assert region(*known).implies(value, sign)


def test_homogeneous_parameter_is_normalized():
    with patch("proofcheck.kernel.algebra.region._is_impossible") as solver:
        region(L, ">", 1 - L * mu, ">=", gamma - 3, ">").implies(2 - L * mu, ">")
    assert set(re.findall(r"p\d+", solver.call_args.args[0])) == {"p1"}


def test_poles():
    assert [STEP.defines(value) for value in (fmpq(1), mu, 1 / L, 1 / (L * mu))] == [True, True, True, False]


def test_points():
    assert not Region().is_empty()
    assert region(3 * mu + 2, "==").find_point() == at(1, fmpq(-2, 3))
    assert abs(region(L**2 - 2, "==", L, ">").find_point()[0] ** 2 - 2) < fmpq(1, 10**15)
    assert region(L, ">", -L, ">").find_point() is None
    assert STEP.find_violating_point(mu, ">")[1] == 0
    assert STEP.find_violating_point(mu, ">=") is None
