"""Minimizers of a function or a set under a linear term."""

from proofcheck.api.definitions import attach_definition, introduce_step_result
from proofcheck.api.functions import ConvexSet, Function
from proofcheck.api.terms import Vector, make_type_error, to_vector
from proofcheck.constructs.common import is_convex, make_minimality_condition


def tilted_minimizer(f: Function | ConvexSet, slope: Vector, name: str = "y") -> Vector:
    """Return any minimizer of f − ⟨slope, ·⟩. Proofs use only that `f` has the subgradient `slope` there."""
    if not isinstance(f, Function | ConvexSet):
        raise make_type_error("a function or a convex set", f)
    y = introduce_step_result(name, "tilt", f, to_vector(slope))
    minimality = [] if is_convex(f) else [make_minimality_condition(y, f, slope)]
    return attach_definition(y, y, f.contains(slope, y), *minimality)


def linear_minimizer(subset: ConvexSet, direction: Vector, name: str = "y") -> Vector:
    """Return any minimizer of ⟨direction, ·⟩ over `subset`, as in the Frank–Wolfe method."""
    return tilted_minimizer(subset, -to_vector(direction), name)
