"""A table fixes the proximal point of what is not monotone only for a step that leaves no second answer."""

from fractions import Fraction

import pytest
from flint import ctx, fmpq

import proofcheck as pc
from proofcheck.errors import Rejected
from proofcheck.kernel.counterexample import Instance, Sample, Table, evaluate
from proofcheck.kernel.counterexample.matrices import RealMatrix
from proofcheck.kernel.real import apply_function
from tests.pep.models import assert_encloses

x, y = pc.points("x y")
HALF = Fraction(1, 2)


def evaluate_squared_resolvent(step, resolvent):
    table = Table((Sample((Fraction(1),), (Fraction(2),), Fraction()),))
    instance = Instance(1, points={"x": (1 + 2 * Fraction(step),)}, members={"T": (table,)})
    return evaluate(pc.statement(pc.norm2(resolvent(step, x)) <= 0), instance).left


@pytest.mark.parametrize(
    ("resolvent", "safe", "unsafe"),
    [
        (pc.function("T", pc.smooth(2)).prox, 0.49, (0.5, 3)),
        (pc.function("T", pc.weakly_convex(2)).prox, 0.49, (0.5, 3)),
        ((2 * pc.function("T", pc.smooth(2))).prox, None, (0.25, 0.49)),
        (pc.operator("T", pc.weakly_monotone(2)).resolvent, 0.49, (0.5, 3)),
        (pc.operator("T", pc.lipschitz_operator(2)).resolvent, 0.49, (0.5, 3)),
        (pc.operator("T", pc.negatively_comonotone(2)).resolvent, 2.01, (2, 0.1)),
        (pc.operator("T").resolvent, None, (0.001, 1000)),
    ],
)
def test_resolvent_step_must_be_valid_for_class(resolvent, safe, unsafe):
    assert safe is None or evaluate_squared_resolvent(Fraction(str(safe)), resolvent) == 1
    for step in unsafe:
        with pytest.raises(Rejected, match="does not fix"):
            evaluate_squared_resolvent(Fraction(str(step)), resolvent)


def test_class_of_mean_does_not_apply_to_component():
    f = pc.finite_sum("T").having(pc.smooth(2))
    table = Table((Sample((Fraction(1),), (Fraction(2),), Fraction()),))
    instance = Instance(1, components=2, points={"x": (Fraction(6, 5),)}, members={"T": (table, table)})
    with pytest.raises(Rejected, match="does not fix"):
        evaluate(pc.statement(pc.mean(lambda i: pc.norm2(f[i].prox(0.1, x))) <= 0), instance)


@ctx.workprec(200)
def test_an_irrational_matrix_is_inverted_only_if_that_is_certain():
    two, three = (apply_function("sqrt", fmpq(n)) for n in (2, 3))
    matrix = RealMatrix([[fmpq(), two], [three, fmpq(1)]])
    assert (matrix * matrix.inv()).tolist() == [[1, 0], [0, 1]]
    hidden_zero = apply_function("sqrt", 3 + 2 * two) - 1 - two
    for rows in ([[two, fmpq(2)], [fmpq(1), two]], [[hidden_zero]]):
        with pytest.raises(ZeroDivisionError):
            RealMatrix(rows).inv()


def test_resolvent_expansion_has_both_bounds():
    weak, negative = pc.function("f", pc.weakly_convex(1)), pc.operator("T", pc.negatively_comonotone(HALF / 2))
    near = pc.norm2(x - y) <= 1
    assert_encloses(pc.worst_case(pc.norm2(weak.prox(HALF, x) - weak.prox(HALF, y)), near), 4)
    assert_encloses(pc.worst_case(pc.norm2(negative.resolvent(1, x) - negative.resolvent(1, y)), near), 1)
