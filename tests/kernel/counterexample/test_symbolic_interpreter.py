"""The symbolic interpreter evaluates a term only where its value is the same expression for all unknowns."""

import pytest
from flint import fmpq

import proofcheck as pc
from proofcheck.errors import Unsupported
from proofcheck.kernel.counterexample.exact_interpreter import ExactInterpreter
from proofcheck.kernel.counterexample.explicit_members import PiecewiseQuadratic
from proofcheck.kernel.counterexample.symbolic_interpreter import SymbolicInterpreter
from proofcheck.kernel.syntax.setting import Setting
from tests.kernel.counterexample.members import ABS, make_instance, make_univariate

UNIT_INTERVAL = make_univariate(lower=0, upper=1)


def make_unknown(lower, upper, **fields):
    interpreter = SymbolicInterpreter(ExactInterpreter(Setting(), make_instance(**fields)))
    return interpreter, interpreter.make_unknown(tuple(None if t is None else fmpq(t) for t in (lower, upper)))


@pytest.mark.parametrize(
    ("member", "interval"),
    [
        (UNIT_INTERVAL, (-1, 1)),
        (UNIT_INTERVAL, (None, 1)),
        (UNIT_INTERVAL, (0, 2)),
        (UNIT_INTERVAL, (0, None)),
        (ABS, (-1, 1)),
    ],
)
def test_unknown_must_lie_on_one_piece(member, interval):
    shape = PiecewiseQuadratic.from_explicit(member, 1)
    interpreter, inside = make_unknown(0, 1)
    assert interpreter.find_piece_point(interpreter.make_vector([inside]), shape) == [fmpq(1, 2)]
    interpreter, unknown = make_unknown(*interval)
    with pytest.raises(Unsupported, match="either side"):
        interpreter.find_piece_point(interpreter.make_vector([unknown]), shape)


@pytest.mark.parametrize(
    ("op", "others", "lower", "upper"), [("max", [1], 1, 3), ("min", [1], -2, 1), ("abs", [], 0, 3)]
)
def test_piecewise_function_has_attained_bounds(op, others, lower, upper):
    interpreter, unknown = make_unknown(-2, 3)
    value = interpreter.apply_function(op, [unknown, *map(fmpq, others)])
    assert [interpreter.is_always_true(each, value, fmpq(lower)) for each in ("ge", "gt")] == [True, False]
    assert [interpreter.is_always_true(each, value, fmpq(upper)) for each in ("le", "lt")] == [True, False]


def test_root_equals_only_itself():
    interpreter, unknown = make_unknown(0, 4)
    root = interpreter.apply_function("sqrt", [unknown])
    assert interpreter.is_always_true("eq", root**3, root * unknown)
    assert not interpreter.is_always_true("eq", root, unknown)
    assert not interpreter.is_always_true("eq", root * root, unknown + 1)
    assert not interpreter.is_always_true("eq", root * root, unknown - 1)
    assert not interpreter.is_always_true("gt", root * root, unknown)


def test_vectors_are_equal_only_in_every_coordinate():
    interpreter, unknown = make_unknown(0, 1)
    left, right = (interpreter.make_vector([unknown, entry]) for entry in (unknown, fmpq()))
    assert not interpreter.is_always_true("eq", left, right)


@pytest.mark.parametrize(("first_index", "expected"), [(3, False), (4, True)])
def test_item_that_may_be_listed_is_unknown(first_index, expected):
    interpreter, index = make_unknown(first_index, None, terms={("t", 0): 5, ("t", 3): 1})
    assert interpreter.is_always_true("eq", interpreter.evaluate_item("term", "t", index), fmpq(1)) is expected


def test_unknown_probability_and_unknown_vector_index_are_unsupported():
    interpreter, unknown = make_unknown(0, 1, iterates={("x", 0): 1})
    (k,) = pc.indices("k")
    with pytest.raises(Unsupported):
        interpreter.get_bernoulli_distribution(unknown)
    with pytest.raises(Unsupported, match="vector at an unknown step"):
        interpreter.evaluate_node(pc.Points("x")[k].node, {k.node: unknown})
