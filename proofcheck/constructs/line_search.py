"""Exact minimization along a line or over a subspace."""

from collections.abc import Iterable

from proofcheck.api.definitions import attach_definition, introduce_step_result
from proofcheck.api.functions import Function
from proofcheck.api.terms import Relation, Vector, apply_operation, inner, to_vector
from proofcheck.constructs.common import Step, is_convex, require_function
from proofcheck.errors import InputError


def exact_search(f: Function, x: Vector, directions: Iterable[Vector] | Vector, name: str = "y") -> Step:
    """Return a minimizer of `f` over `x` plus the span of `directions`, and the subgradient there.

    Proofs use only that the subgradient is orthogonal to the directions and to the move, and that f does not increase.
    That the point lies in the span is a side condition, which counterexamples must meet.
    """
    listed = [to_vector(each) for each in (directions if isinstance(directions, Iterable) else [directions])]
    if not listed:
        raise InputError("exact_search(...) needs at least one direction")
    f, x = require_function(f), to_vector(x)
    y = introduce_step_result(name, "search", f, x, *listed)
    subgradient = f.subgradient(y, "s")
    hypotheses = [inner(subgradient, direction) == 0 for direction in (y - x, *listed)]
    hypotheses += [] if is_convex(f) else [f(y) <= f(x)]
    hypotheses.append(
        apply_operation(
            Relation, "side_condition", apply_operation(Relation, "searches", y, f, x, subgradient, *listed)
        )
    )
    return Step(attach_definition(y, y, *hypotheses), attach_definition(subgradient, y, *hypotheses))
