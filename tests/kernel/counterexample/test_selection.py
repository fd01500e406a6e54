"""A selection hypothesis needs no invariant if the run can always be continued."""

import pytest

import proofcheck as pc
from proofcheck import define, inner, norm2, scalar, statement
from proofcheck.api.terms import Relation, Vector, apply_operation
from proofcheck.errors import Rejected
from proofcheck.kernel.counterexample import check_counterexample
from proofcheck.kernel.counterexample.exact_interpreter import ExactInterpreter
from proofcheck.kernel.counterexample.selection import is_continuable
from tests.kernel.counterexample.members import ABS, make_instance, make_quadratic, make_univariate

(k,), x, s = pc.indices("k"), pc.Points("x"), pc.Points("s")
f, g, C = pc.function("f", pc.differentiable), pc.function("g", pc.convex), pc.convex_set("C")
STEP = define(x[k + 1], x[k] + 2 / (k + 2) * (s[k] - x[k]))
# The gradient is positive on the set, so s = 0 at every step.
RUN = {
    "f": make_quadratic(1, 1),
    "g": ABS,
    "C": make_univariate(lower=0, upper=1),
    "iterates": {("x", 0): 1, ("s", 0): 0},
}


def make_selection(direction: Vector):
    return apply_operation(Relation, "minimizes", s[k], pc.formula("P", lambda u: inner(direction, u)) + C)


SELECTION = make_selection(f.grad(x[k]))


def is_accepted(given, **changes):
    setting = statement(scalar(1) <= 0, given).setting
    hypothesis = next(node for node in setting.hypotheses if node.op == "forall")
    return is_continuable(ExactInterpreter(setting, make_instance(**{**RUN, **changes})), hypothesis, 1)


@pytest.mark.parametrize("selection", [SELECTION, C.contains(-f.grad(x[k]), s[k])])
def test_linear_minimization_over_a_box_is_continuable(selection):
    assert is_accepted([selection, STEP])
    assert check_counterexample(statement(norm2(x[0]) <= 0, [selection, STEP]), make_instance(**RUN)).holds is False


@pytest.mark.parametrize(
    ("given", "changes"),
    [
        pytest.param([SELECTION, STEP], {"C": make_univariate(lower=0)}, id="unbounded set"),
        pytest.param([SELECTION, STEP], {"iterates": {("x", 0): 1, ("s", 0): 1}}, id="violated at a checked step"),
        pytest.param([make_selection(f.grad(s[k])), STEP], {}, id="depends on the selected item"),
        pytest.param([make_selection(f.grad(x[k + 1])), STEP], {}, id="depends on it through the recurrence"),
        pytest.param([make_selection(f.grad(x[k] + x[40])), STEP], {}, id="depends on a late numbered item"),
        pytest.param([SELECTION, STEP, norm2(s[k]) <= 0], {}, id="second hypothesis on the sequence"),
        pytest.param([SELECTION, STEP, norm2(x[k]) <= 1], {}, id="second hypothesis on a dependent sequence"),
        pytest.param([SELECTION, STEP, define(s[40], x[0])], {}, id="late start"),
        pytest.param([make_selection(f.grad(x[k]) / (k * k - 1600) ** 2), STEP], {}, id="undefined objective"),
        pytest.param([SELECTION, define(x[k + 1], (x[k] + s[k]) / (40 - k))], {}, id="undefined recurrence"),
        pytest.param(
            [
                apply_operation(
                    Relation, "minimizes", s[k], pc.formula("P", lambda u: inner(g.subgradient(u), x[k])) + C
                ),
                STEP,
            ],
            {},
            id="discontinuous objective",
        ),
    ],
)
def test_other_hypotheses_are_not_continuable(given, changes):
    assert not is_accepted(given, **changes)


def test_late_violation_of_a_second_hypothesis_is_rejected():
    given = [SELECTION, STEP, norm2(s[k] + x[0]) >= k / 40]
    with pytest.raises(Rejected):
        check_counterexample(statement(norm2(x[0]) <= 0, given), make_instance(**RUN))
