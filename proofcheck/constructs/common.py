"""Argument checks and result types that several constructs share."""

from typing import NamedTuple

from proofcheck.api.definitions import bind_variable
from proofcheck.api.functions import Function
from proofcheck.api.terms import Relation, ScalarLike, Term, Vector, apply_operation, inner, require_type, scalar
from proofcheck.errors import InputError
from proofcheck.kernel.catalogue import list_properties_of
from proofcheck.kernel.syntax.calculus import split_summands
from proofcheck.kernel.syntax.setting import Setting


class Step(NamedTuple):
    point: Vector
    slope: Vector  # the subgradient at `point` that the optimality condition of the step gives


def require_function(value: object) -> Function:
    return require_type(value, Function, "a function")


def require_nonnegative(*constants: ScalarLike) -> list[Relation]:
    """Return the hypotheses that the symbolic `constants` are not negative. Raise InputError for a negative number."""
    values = [scalar(constant) for constant in constants]
    for value in values:
        if value.node.op == "num" and value.node.number < 0:
            raise InputError(f"a tolerance, a radius or a constant of a class cannot be negative, got {value}")
    return [value >= 0 for value in values if value.node.op != "num"]


def is_convex(function: Term) -> bool:
    """Return whether `function` is declared convex, or is a sum of such functions and sets with positive weights."""
    setting = Setting(function.given)
    return "convex" in list_properties(function) or all(
        weight.op == "num"
        and weight.number > 0
        and not {"convex", "convex set"}.isdisjoint(dict(list_properties_of(setting, part)))
        for weight, part in split_summands(function.node)
    )


def make_minimality_condition(point: Vector, function: Term, slope: Vector) -> Relation:
    """Return the side condition that `point` minimizes `function` − ⟨slope, ·⟩, beyond being stationary."""
    linear = apply_operation(
        Function, "lambda", *bind_variable(Vector, "point", "u", lambda u: -inner(slope, u), scalar)
    )
    objective = apply_operation(Function, "add", function, linear)
    return apply_operation(Relation, "side_condition", apply_operation(Relation, "minimizes", point, objective))


def list_properties(mapping: Term) -> set[str]:
    """Return the names of the catalogue's properties that `mapping` is declared to have."""
    return {name for name, _ in list_properties_of(Setting(mapping.given), mapping.node)}
