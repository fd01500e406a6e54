"""The kernel accepts an invariant only if it contains the run, is inductive, and implies the hypothesis."""

from dataclasses import replace
from fractions import Fraction

import pytest

import proofcheck as pc
from proofcheck import define, norm2, scalar, statement
from proofcheck.errors import Rejected
from proofcheck.kernel.counterexample import Invariant, check_counterexample, evaluate
from tests.kernel.counterexample.members import make_instance

(c,), (k,), (u,) = pc.parameters("c"), pc.indices("k"), pc.points("u")
x, t = pc.Points("x"), pc.Scalars("t")
BOUNDED = [define(x[k + 1], c * x[k]), norm2(x[k]) <= 100]
FALSE = scalar(1) <= 0


def make_invariant(lower, upper, first=2, depth=1, is_open=False, name="x"):
    bounds = tuple(None if bound is None else Fraction(bound) for bound in (lower, upper))
    return Invariant(first, depth, {name: (bounds,)}, is_open)


def check_run(factor, *invariants, given=BOUNDED, **fields):
    run = make_instance(**{"iterates": {("x", 0): 1}, "c": factor, **fields})
    return check_counterexample(statement(FALSE, given), replace(run, invariants=invariants))


def test_one_valid_invariant_is_enough():
    assert check_run("1/2", make_invariant(5, 6), make_invariant(0, 1)).checked_steps is None


@pytest.mark.parametrize(
    ("factor", "invariants"),
    [
        pytest.param("1/2", [], id="none"),
        pytest.param("101/100", [make_invariant(0, 0)], id="does not contain the run"),
        pytest.param("101/100", [make_invariant(1, 0)], id="empty"),
        pytest.param("101/100", [make_invariant(0, 10)], id="not inductive"),
        pytest.param("101/100", [make_invariant(0, None)], id="does not imply the hypothesis"),
        pytest.param("101/100", [make_invariant(0, 0, depth=0)], id="no state"),
        pytest.param("101/100", [make_invariant(0, 0, name="y")], id="another sequence"),
        pytest.param("101/100", [Invariant(2, 1, {"x": ()})], id="wrong dimension"),
        pytest.param("101/100", [Invariant(2, 1, {})], id="no box"),
    ],
)
def test_invalid_invariant_is_rejected(factor, invariants):
    with pytest.raises(Rejected, match="all later steps"):
        check_run(factor, *invariants)


def test_open_box_must_not_start_on_its_boundary():
    given = [define(t[k + 1], c * t[k]), t[k] > 0]
    late_zero = [define(t[k + 1], c * t[k]), define(t[20], 0), t[k] > 0]
    assert check_run(2, make_invariant(0, None, is_open=True, name="t"), given=given, terms={("t", 0): 1})
    for first in (2, 21, 22):
        with pytest.raises(Rejected):
            check_run(2, make_invariant(0, None, first, is_open=True, name="t"), given=late_zero, terms={("t", 0): 1})


def test_steps_before_the_invariant_are_checked():
    given = [define(x[k + 1], c * x[k]), define(x[9], 20 * u), norm2(x[k]) <= 100]
    with pytest.raises(Rejected):
        check_run("1/2", make_invariant(0, 10, first=15), given=given, points={"u": 1})


def test_witness_reports_how_far_it_was_checked():
    run = make_instance(iterates={("x", 0): 1}, c="101/100")
    assert evaluate(statement(norm2(x[3]) >= 0, BOUNDED), run).checked_steps == 5
    assert evaluate(statement(norm2(x[3]) >= 0, BOUNDED[0]), run).checked_steps is None
