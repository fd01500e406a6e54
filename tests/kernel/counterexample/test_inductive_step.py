"""The interpreter at a symbolic step assumes no more than the state gives, and its cases cover all values."""

from fractions import Fraction

import pytest
from flint import fmpq

import proofcheck as pc
from proofcheck import define, scalar, statement
from proofcheck.errors import Rejected, Unsupported
from proofcheck.kernel.counterexample.box_invariant import holds_on_every_path
from proofcheck.kernel.counterexample.exact_interpreter import ExactInterpreter
from proofcheck.kernel.counterexample.inductive_step import InductionState, InductiveStepInterpreter
from tests.kernel.counterexample.members import ABS, make_instance, make_linear, make_quadratic, make_univariate

(k,), (v,) = pc.indices("k"), pc.points("v")
t, s, b = pc.Scalars("t"), pc.Scalars("s"), pc.Bernoulli("b", Fraction(1, 2))
f, g = pc.function("f", pc.differentiable), pc.function("g", pc.convex)
FIRST_STEP, HALF = 5, scalar(Fraction(1, 2))


def make_run(box=(-3, 3), lead=0, is_open=False, **fields):
    """Return a run, and a state that holds the last two known items of t."""
    setting = statement(scalar(0) <= 0, [define(t[k + 1], t[k] + 1)]).setting
    run = ExactInterpreter(setting, make_instance(**{"points": {"v": 1}, "g": ABS, **fields}))
    boxes = {"t": [tuple(map(fmpq, box))]}
    return run, InductionState(FIRST_STEP, 2, {"t": lead}, boxes, is_random=False, is_open=is_open)


def evaluate_term(term, **options):
    future = InductiveStepInterpreter(*make_run(**options), [])
    return future.evaluate_node(term.node, {k.node: future.now})


def is_implied(relation, **options):
    def check(future):
        sides = [future.evaluate_node(side, {k.node: future.now}) for side in relation.node.args]
        return future.is_always_true(relation.node.op, *sides)

    return holds_on_every_path(*make_run(**options), check)


SHRINKAGE = g.prox(2, t[k] * v) @ v
SUBGRADIENT = g.subgradient(t[k] * v) @ v
SHIFTED_ABS = make_univariate((1, 0), (1, 2), knots=1)  # its subdifferential at 1 is [1, 3]


@pytest.mark.parametrize(
    ("term", "lower", "upper", "options"),
    [
        pytest.param(t[k], -3, 3, {}, id="state item"),
        pytest.param(t[k] - t[k - 1], -6, 6, {}, id="independent state items"),
        pytest.param(t[k + 2], -1, 5, {}, id="later item"),
        pytest.param(t[k], -2, 4, {"lead": 1}, id="item that is not yet known"),
        pytest.param(t[k - 2], -3, 3, {"lead": 1}, id="earliest item with a lead"),
        pytest.param(g(t[k] * v), 0, 3, {}, id="value on two pieces"),
        pytest.param(SUBGRADIENT, -1, 1, {}, id="subgradient on two pieces"),
        pytest.param(SUBGRADIENT, 0, 1, {"box": (0, 3)}, id="subgradient at a knot"),
        pytest.param(SUBGRADIENT, -3, 5, {"g": SHIFTED_ABS}, id="subgradient with curvature"),
        pytest.param(SUBGRADIENT, 2, 6, {"box": (1, 3), "g": make_linear((2,))}, id="subgradient with a matrix"),
        pytest.param(SUBGRADIENT, 1, 5, {"box": (1, 3), "g": SHIFTED_ABS}, id="subgradient at a shifted knot"),
        pytest.param(g(t[k] * v) - g(t[k - 1] * v), -3, 3, {}, id="two case splits"),
        pytest.param(SUBGRADIENT * (g.subgradient(t[k - 1] * v) @ v), -1, 1, {}, id="two subgradients"),
        pytest.param(t[k] - SHRINKAGE, 2, 6, {"box": (3, 7), "g": SHIFTED_ABS}, id="whole interval of a knot"),
        pytest.param(SHRINKAGE, -1, 1, {}, id="soft threshold"),
        pytest.param(SHRINKAGE, 0, 1, {"box": (1, 3)}, id="proximal point at a knot"),
        pytest.param(SHRINKAGE, -1, 2, {"box": (-3, 10), "g": SHIFTED_ABS}, id="proximal point with curvature"),
        pytest.param(SHRINKAGE, 1, 2, {"box": (4, 10), "g": SHIFTED_ABS}, id="proximal point from a shifted knot"),
        pytest.param(SHRINKAGE, 1, 2, {"g": make_univariate(lower=1, upper=2)}, id="projection"),
    ],
)
def test_bounds_are_implied_and_attained(term, lower, upper, options):
    assert is_implied(term >= lower, **options)
    assert is_implied(term <= upper, **options)
    assert not is_implied(term > lower, **options)
    assert not is_implied(term < upper, **options)


def test_open_box_excludes_only_its_bounds():
    assert is_implied(t[k] < 3, is_open=True)
    assert not is_implied(t[k] < Fraction(299, 100), is_open=True)


def test_power_of_the_step_lies_between_its_first_value_and_its_limit():
    assert is_implied(HALF**k > 0)
    assert is_implied(HALF ** (k + 1) <= Fraction(1, 64))
    assert not is_implied(HALF ** (k + 1) < Fraction(1, 64))
    assert not is_implied(HALF**k >= Fraction(1, 10**9))
    assert is_implied(scalar(2) ** (k - 4) >= 2)
    assert not is_implied(scalar(2) ** (k - 4) > 2)
    assert not is_implied(scalar(Fraction(3, 2)) ** k <= 10**9)
    assert evaluate_term(scalar(0) ** k) == 0
    assert evaluate_term(scalar(1) ** k) == 1


@pytest.mark.parametrize(
    ("term", "options", "message"),
    [
        (t[k - 2], {}, "further back"),
        (t[k - 3], {"lead": 1}, "further back"),
        (t[2 * k], {}, "not constant"),
        (s[k - 1], {"terms": {("s", FIRST_STEP - 1): 1}}, "may be listed"),
        (b[FIRST_STEP - 1], {}, "not yet known"),
        (b[k - 1], {"choices": {f"g[{FIRST_STEP - 1}]": 0}}, "may be listed"),
        ((-HALF) ** k, {}, "growing power"),
        (t[k] ** k, {}, "growing power"),
        (scalar(0) ** (k - FIRST_STEP), {}, "growing power"),
        (1 / t[k], {}, "may vanish"),
        (pc.sqrt(t[k]), {}, "sqrt of an unknown"),
        (g(t[k] * v), {"g": make_univariate(lower=-2)}, "outside a domain"),
        (g.prox(t[k], v), {"box": (0, 3)}, "separable convex"),
        (f.prox(1, t[k] * v), {"f": make_quadratic(-2)}, "separable convex"),
        (SHRINKAGE, {"g": make_linear((1,))}, "separable convex"),
        ((t[k] * g).subgradient(v), {}, "at an unknown point"),
        ((t[k] * g).prox(1, t[k] * v), {}, "at an unknown point"),
    ],
)
def test_term_that_the_state_does_not_determine_is_unsupported(term, options, message):
    future = InductiveStepInterpreter(*make_run(**options), [])
    with pytest.raises(Unsupported, match=message):
        future.evaluate_node(term.node, {k.node: future.now})


def test_items_just_inside_the_limits_are_evaluated():
    assert evaluate_term(s[k], terms={("s", FIRST_STEP - 1): 7}) == 7
    assert evaluate_term(s[FIRST_STEP - 2], terms={("s", 0): 7}) == 7


def test_numbered_item_before_the_first_index_is_rejected():
    future = InductiveStepInterpreter(*make_run(terms={("s", -1): 7}), [])
    with pytest.raises(Rejected, match="no item"):
        future.evaluate_item("term", "s", -1)
