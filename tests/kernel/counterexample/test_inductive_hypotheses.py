"""Each form of every-step hypothesis, with a run that satisfies it and one that violates it only at a late step."""

from dataclasses import replace
from fractions import Fraction

import pytest

import proofcheck as pc
from proofcheck import E, define, for_all, norm2, scalar, statement
from proofcheck.api.symbols import Component
from proofcheck.api.terms import Relation, apply_operation
from proofcheck.kernel.counterexample import FORMULA_INDEX, Explicit, Invariant, box_invariant
from proofcheck.kernel.counterexample.box_invariant import (
    _condition_on_step,
    _is_satisfied,
    _starts_in_box,
    is_inductive,
)
from proofcheck.kernel.counterexample.exact_interpreter import ExactInterpreter
from proofcheck.kernel.counterexample.inductive_step import InductionState, InductiveStepInterpreter
from proofcheck.kernel.syntax.build import make_leaf
from proofcheck.kernel.syntax.setting import Setting
from tests.kernel.counterexample.members import ABS, make_instance, make_quadratic, make_univariate

(c,), (k, j), (u, v, y) = pc.parameters("c"), pc.indices("k j"), pc.points("u v y")
x, t, b = pc.Points("x"), pc.Scalars("t"), pc.Bernoulli("b", Fraction(1, 2))
f, g, C = pc.function("f", pc.differentiable), pc.function("g", pc.convex), pc.convex_set("C")
components = pc.finite_sum("f", pc.differentiable)
DRIFT = c * k * v  # zero at every step only if c = 0
FLAT_UP_TO_40 = make_univariate((0, 0), (1, -40), knots=40)
DECREASING_FROM_40 = make_univariate((0, 0), (-1, 40), knots=40)
NO_STATE = Invariant(2, 1, {})


def make_box(*intervals):
    return tuple(tuple(None if bound is None else Fraction(bound) for bound in interval) for interval in intervals)


def is_accepted(hypothesis, *definitions, invariant=NO_STATE, **fields):
    setting = statement(scalar(1) <= 0, [*definitions, for_all(k, hypothesis)]).setting
    (quantified,) = (node for node in setting.hypotheses if node.op == "forall")
    run = ExactInterpreter(setting, make_instance(**{"points": {"u": 0, "v": 1}, **fields}))
    return is_inductive(run, quantified, invariant)


def make_relation(op, *args):
    return apply_operation(Relation, op, *args)


@pytest.mark.parametrize(
    ("hypothesis", "valid", "invalid"),
    [
        pytest.param(
            C.holds(k * v), {"C": make_univariate(lower=0)}, {"C": make_univariate(lower=0, upper=40)}, id="membership"
        ),
        pytest.param(g.contains(0, k * v), {"g": make_quadratic(0)}, {"g": FLAT_UP_TO_40}, id="subgradient"),
        pytest.param(g.contains(DRIFT, u), {"g": ABS, "c": 0}, {"g": ABS, "c": "1/40"}, id="subgradient at a knot"),
        pytest.param(
            make_relation("minimizes", k * v, f), {"f": make_quadratic(0)}, {"f": FLAT_UP_TO_40}, id="minimizer"
        ),
        pytest.param(
            for_all(y, 2 * (y @ DRIFT) <= norm2(y) + 1), {"c": 0}, {"c": "1/40"}, id="comparison at every point"
        ),
        pytest.param(
            make_relation("searches", k * v, f, k * v, u, v),
            {"f": make_quadratic(0)},
            {"f": FLAT_UP_TO_40},
            id="stopped line search",
        ),
        pytest.param(c**k * norm2(v) <= 2, {"c": "1/2"}, {"c": "101/100"}, id="increasing power"),
        pytest.param(c**k * norm2(v) >= Fraction(1, 2), {"c": 2}, {"c": "99/100"}, id="decreasing power"),
        pytest.param(g.prox(1, k * v) == k * v, {"g": make_quadratic(0)}, {"g": FLAT_UP_TO_40}, id="proximal point"),
        pytest.param(
            g.subgradient(k * v) == u, {"g": make_quadratic(0)}, {"g": FLAT_UP_TO_40}, id="chosen subgradient"
        ),
    ],
)
def test_late_violation_is_rejected(hypothesis, valid, invalid):
    assert is_accepted(hypothesis, **valid)
    assert not is_accepted(hypothesis, **invalid)


def test_hypothesis_on_components_is_checked_for_each():
    which = Component(make_leaf("which", "i"))
    relation = for_all(which, components[which](k * v) <= 0)
    assert is_accepted(relation, components=2, f=[make_quadratic(0), DECREASING_FROM_40])
    assert not is_accepted(relation, components=2, f=[make_quadratic(0), FLAT_UP_TO_40])


def test_second_step_quantifier_is_not_inductive():
    assert not is_accepted(for_all(j, norm2(v) * j <= 40 + k))


def test_hypothesis_is_checked_for_each_outcome():
    assert is_accepted(b[k] * norm2(DRIFT) <= 1, c=0)
    assert not is_accepted(b[k] * norm2(DRIFT) <= 1, c="1/40")


def test_total_expectation_is_not_taken_over_a_random_state():
    """E[t_k²] − E[t_k]² is the variance, which increases, although it is zero for each fixed state."""
    walk, invariant = define(t[k + 1], t[k] + b[k]), Invariant(2, 1, {"t": make_box((0, None))})
    assert is_accepted(E(t[k + 1]) >= E(t[k]), walk, invariant=invariant, terms={("t", 0): 0})
    assert not is_accepted(E(t[k] ** 2) <= E(t[k]) ** 2 + 10, walk, invariant=invariant, terms={("t", 0): 0})


def test_invariant_must_start_after_the_listed_items():
    invariant = Invariant(2, 1, {"x": make_box((0, 1))})
    iterates = {("x", 0): 1, ("x", 40): 5}
    assert is_accepted(norm2(x[k]) <= 1, invariant=invariant, iterates={("x", 0): 1})
    assert not is_accepted(norm2(x[k]) <= 1, invariant=invariant, iterates=iterates)
    assert not is_accepted(norm2(x[k]) <= 1, invariant=replace(invariant, first=41), iterates=iterates)


def test_invariant_must_start_after_the_listed_subgradients():
    hypothesis = g.subgradient(u, "g", k) == u
    assert is_accepted(hypothesis, g=ABS)
    assert not is_accepted(hypothesis, g=ABS, choices={"g[40]": 1})


def test_box_must_be_inductive_in_every_coordinate():
    fields = {"dimension": 2, "points": {"v": (0, 1)}, "iterates": {("x", 0): (0, 0)}}
    invariant, step = Invariant(2, 1, {"x": make_box((0, 1), (0, 1))}), define(x[k + 1], x[k] + c * v)
    assert is_accepted(norm2(x[k]) <= 2, step, invariant=invariant, c=0, **fields)
    assert not is_accepted(norm2(x[k]) <= 2, step, invariant=invariant, c="1/40", **fields)


@pytest.mark.parametrize(
    ("earlier", "latest", "is_open", "expected"),
    [
        ((1, 1), (1, 1), True, True),
        ((0, 1), (1, 2), False, True),
        ((1, 3), (1, 1), False, False),
        ((1, 1), (3, 1), False, False),
        ((1, 0), (1, 1), True, False),
        ((1, 1), (2, 1), True, False),
    ],
)
@pytest.mark.parametrize("lead", [0, 1])
def test_base_case_covers_each_coordinate_of_each_state_item(earlier, latest, is_open, expected, lead):
    iterates = {("x", 0): (9, 9), ("x", 3): earlier, ("x", 4): latest, ("x", 5): (9, 9)}
    run = ExactInterpreter(Setting(), make_instance(2, iterates=iterates))
    state = InductionState(4 + lead, 2, {"x": lead}, {"x": [(0, 2), (0, 2)]}, is_random=False, is_open=is_open)
    assert _starts_in_box(run, x[k].node, state) is expected


RANDOM = norm2(x[k + 1])


@pytest.mark.parametrize(
    "make_side",
    [
        pytest.param(lambda mean: mean + c, id="sum"),
        pytest.param(lambda mean: c * mean, id="product with a constant"),
        pytest.param(lambda mean: mean / c, id="quotient by a constant"),
    ],
)
def test_linear_relation_is_conditioned_on_the_step(make_side):
    conditioned = _condition_on_step(Setting(), (make_side(E(RANDOM)) <= 1).node, k.node)
    assert conditioned == (make_side(E(RANDOM, k)) <= 1).node


@pytest.mark.parametrize(
    "side",
    [
        pytest.param(E(RANDOM) * E(norm2(x[k])), id="product"),
        pytest.param(c / E(RANDOM), id="reciprocal"),
        pytest.param(E(RANDOM) / E(norm2(x[k])), id="quotient"),
        pytest.param(E(RANDOM) ** 2, id="square"),
        pytest.param(pc.sqrt(E(RANDOM)), id="root"),
        pytest.param(E(RANDOM) - norm2(x[k]), id="random term"),
    ],
)
def test_nonlinear_relation_keeps_its_total_expectations(side):
    assert _condition_on_step(Setting(), (side <= 1).node, k.node) == (side <= 1).node


def test_stationary_point_is_a_minimizer_only_of_a_convex_function():
    setting, instance = statement(f(u) <= 0).setting, make_instance(f=make_quadratic(-1), points={"u": 0})
    state = InductionState(2, 1, {}, {}, is_random=False, is_open=False)
    future = InductiveStepInterpreter(ExactInterpreter(setting, instance), state, [])
    assert _is_satisfied(future, f.contains(0, u).node, {})
    assert not _is_satisfied(future, make_relation("minimizes", u, f).node, {})
    assert not _is_satisfied(future, make_relation("side_condition", f.contains(0, u)).node, {})


def test_subgradient_is_checked_in_every_coordinate():
    fields = {"dimension": 2, "points": {"u": (0, 0), "v": (0, 1)}, "g": Explicit(ABS.curves * 2)}
    assert is_accepted(g.contains(DRIFT, u), c=0, **fields)
    assert not is_accepted(g.contains(DRIFT, u), c="1/40", **fields)


def test_box_with_one_unbounded_coordinate_is_still_checked():
    fields = {"dimension": 2, "points": {"v": (0, 1)}, "iterates": {("x", 0): (0, 0)}}
    invariant, step = Invariant(2, 1, {"x": make_box((None, None), (None, 1))}), define(x[k + 1], x[k] + c * v)
    assert is_accepted(x[k] @ v <= 1, step, invariant=invariant, c=0, **fields)
    assert not is_accepted(x[k] @ v <= 1, step, invariant=invariant, c="1/40", **fields)


def test_inductive_step_covers_the_next_item():
    """With c = −1 the item after the next one is in the box, and the next one is not."""
    invariant, step = Invariant(2, 1, {"t": make_box((1, 1))}), define(t[k + 1], c * t[k])
    assert is_accepted(t[k] ** 2 >= 1, step, invariant=invariant, c=1, terms={("t", 0): 1})
    assert not is_accepted(t[k] ** 2 >= 1, step, invariant=invariant, c=-1, terms={("t", 0): 1})


def test_open_box_must_not_reach_its_boundary():
    invariant = Invariant(2, 1, {"t": make_box((0, None))}, is_open=True)
    step = define(t[k + 1], t[k] * (k - c) ** 2)
    assert is_accepted(t[k] > 0, step, invariant=invariant, c=-1, terms={("t", 0): 1})
    assert not is_accepted(t[k] > 0, step, invariant=invariant, c=40, terms={("t", 0): 1})


@pytest.mark.parametrize("violated_step", [3, 4, 5, 6, 40])
def test_no_step_is_skipped_between_base_case_and_shifted_step(violated_step):
    invariant, fields = Invariant(3, 1, {"t": make_box((1, 1))}), {"terms": {("t", 0): 1}}
    assert is_accepted(t[k - 2] * (k + 1) ** 2 > 0, invariant=invariant, **fields)
    assert not is_accepted(t[k - 2] * (k - violated_step) ** 2 > 0, invariant=invariant, **fields)


def test_item_of_a_later_stage_is_not_part_of_the_state():
    """t_k depends on the draw of step k, so the expectation at step k must average over it."""
    step, invariant = define(t[k], b[k]), Invariant(2, 1, {"t": make_box((0, 1))})
    assert is_accepted(2 * E(t[k], k) == 1, step, invariant=invariant)
    assert not is_accepted(k * (t[k] - E(t[k], k)) <= 40, step, invariant=invariant)


def test_expectation_at_an_earlier_step_is_not_taken_over_a_random_state():
    walk, fields = define(t[k + 1], t[k] + b[k]), {"terms": {("t", 0): 0, ("s", 0): 0}}
    invariant = Invariant(2, 1, {"t": make_box((0, None)), "s": make_box((0, 0))})
    hypothesis = E(t[k] ** 2, 0) <= E(t[k], 0) ** 2 + 10 + pc.Scalars("s")[k]
    assert not is_accepted(hypothesis, walk, invariant=invariant, **fields)


def test_formula_is_used_at_late_steps():
    fields = {"terms": {("t", 0): 0}, "formulas": {"t": (c * pc.Scalar(FORMULA_INDEX)).node}}
    assert is_accepted(t[k] * norm2(v) <= 1, c=0, **fields)
    assert not is_accepted(t[k] * norm2(v) <= 1, c="1/40", **fields)


def test_path_limit_rejects(monkeypatch):
    monkeypatch.setattr(box_invariant, "_MAX_PATHS", 1)
    assert not is_accepted(g(k * v) <= 0, g=FLAT_UP_TO_40)
