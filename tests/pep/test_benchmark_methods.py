import pytest

from benchmarks.worst_case_libraries import solve_with_pepit, solve_with_proofcheck
from benchmarks.worst_case_methods import METHODS


@pytest.mark.parametrize("name", METHODS)
def test_bounds_enclose_value_of_pepit(name):
    pytest.importorskip("PEPit")
    result, expected = solve_with_proofcheck(METHODS[name], 3), solve_with_pepit(METHODS[name], 3, "SCS")
    assert float(result.upper) == pytest.approx(expected, rel=2e-3)
    assert result.width <= 1e-6 or "only necessary" in result.note
