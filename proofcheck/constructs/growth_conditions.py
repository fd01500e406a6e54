"""Bounds on the gradient in terms of the distance to one point."""

from proofcheck.api.definitions import assuming, make_fresh_points
from proofcheck.api.functions import Function
from proofcheck.api.symbols import for_all
from proofcheck.api.terms import Relation, ScalarLike, Vector, inner, norm2, scalar, to_vector
from proofcheck.constructs.common import require_function, require_nonnegative


def restricted_secant(f: Function, mu: ScalarLike, at: Vector) -> Relation:
    """Return the hypothesis RSI⁻: ⟨∇f(u), u − at⟩ ≥ μ‖u − at‖² for all u."""
    (u,) = make_fresh_points("u", require_function(f), scalar(mu), to_vector(at))
    return for_all(u, inner(f.grad(u), u - at) >= mu * norm2(u - at))


def error_bound(f: Function, L: ScalarLike, at: Vector) -> Relation:
    """Return the hypothesis EB⁺: ‖∇f(u)‖ ≤ L‖u − at‖ for all u."""
    (u,) = make_fresh_points("u", require_function(f), scalar(L), to_vector(at))
    return assuming(for_all(u, norm2(f.grad(u)) <= scalar(L) ** 2 * norm2(u - at)), *require_nonnegative(L))
