from pathlib import Path

import pytest

from benchmarks.parity.example import to_float
from benchmarks.parity.suite import EXAMPLES, matches_literature, matches_pepit, solve_with_pepit

LONG = ("inconsistent_halpern_iteration", "accelerated_inexact_forward_backward", "cyclic_coordinate_descent")
QUICK = {name: one.build_case() for name, one in EXAMPLES.items() if not name.endswith(LONG)}


@pytest.mark.parametrize("name", [name for name, case in QUICK.items() if case.equals is not None])
def test_enclosure_holds_published_value(name):
    case = QUICK[name]
    result = case.solve()
    assert matches_literature(case, float(result.upper))
    assert result.lower is None or float(result.lower) <= to_float(case.equals) + 1e-9


@pytest.mark.parametrize("name", [name for name, case in QUICK.items() if case.at_most is not None])
def test_published_bound_is_satisfied(name):
    case = QUICK[name]
    assert matches_literature(case, float(case.solve().upper))


@pytest.mark.parametrize(
    "name",
    [
        "composite_convex_minimization.three_operator_splitting",
        "monotone_inclusions_variational_inequalities.past_extragradient",
        "online_learning.online_follow_leader",
        "unconstrained_convex_minimization.inexact_accelerated_gradient",
    ],
)
def test_pepit_agrees_where_nothing_is_published(name):
    pytest.importorskip("PEPit")
    case = QUICK[name]
    assert matches_pepit(float(case.solve().upper), solve_with_pepit(EXAMPLES[name], "CLARABEL"))


def test_every_example_of_pepit_is_restated():
    directory = Path(pytest.importorskip("PEPit").__file__).parent / "examples"
    assert set(EXAMPLES) == {f"{path.parent.name}.{path.stem}" for path in directory.glob("*/[!_]*.py")}
