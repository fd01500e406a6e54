"""The point of least displacement of a nonexpansive operator."""

from proofcheck.api.definitions import introduce_point, make_fresh_points
from proofcheck.api.functions import Operator
from proofcheck.api.symbols import for_all
from proofcheck.api.terms import Vector, inner
from proofcheck.constructs.common import list_properties
from proofcheck.errors import InputError
from proofcheck.kernel.syntax.node import Node
from proofcheck.printing.names import to_tex_name


def least_displaced_point(T: Operator, name: str = "x_*") -> Vector:
    """Return a point x at which ‖x − T(x)‖ is least, for a nonexpansive `T` that need have no fixed point."""
    if not isinstance(T, Operator) or "nonexpansive" not in list_properties(T):
        raise InputError("least_displaced_point(...) takes an operator that is declared `nonexpansive`")
    (u,) = make_fresh_points(["v" if to_tex_name(name).startswith("u") else "u"], T)

    def make_relation(point: Node, subject: Node) -> Node:
        # The closure of the range of I − T is convex, so this says that the displacement is its point nearest to zero.
        x, operator = Vector(point), Operator(subject)
        displacement = x - operator(x)
        return for_all(u, inner(displacement, u - operator(u) - displacement) >= 0).node

    return introduce_point(name, T, make_relation)
