import pytest

from proofcheck.recheck.coefficients import CoefficientField
from proofcheck.recheck.signs import Region, SignSolver

a, b = CoefficientField(2).parameters
CASES = {
    "quotient": ((2 * b - a) / b, ">", True, 0),
    "difference of squares": (b**2 - a**2, ">=", True, 0),
    "not strict": (b**2 - a**2, ">", False, 0),
    "both signs": (b - 2 * a, ">=", False, 0),
    "pole on the boundary": (1 / (b - a), "defined", False, 0),
    "square": ((b - 2 * a) ** 2 + (a - 1) ** 2, ">=", True, 1),
}


@pytest.mark.parametrize("name", CASES)
def test_sign_on_a_region(name):
    value, relation, expected, query_count = CASES[name]
    solver = SignSolver()
    assert Region([(a, ">"), (b - a, ">=")], solver).decide(value, relation) is expected
    assert solver.query_count == query_count


def test_arithmetic_uses_python_integers():
    value = (3 * a**2 - 3 * b**2) / (6 * a + 6 * b) + 1
    assert {type(factor) for side in (value.numer, value.denom) for factor in side.values()} == {int}
