"""Gradients, subgradients and proximal points with a bounded error."""

from typing import Literal, NamedTuple

from proofcheck.api.definitions import assuming, attach_definition, introduce_step_result
from proofcheck.api.functions import Function
from proofcheck.api.terms import Scalar, ScalarLike, Vector, inner, norm2, scalar, to_vector
from proofcheck.constructs.common import require_function, require_nonnegative
from proofcheck.constructs.linear_minimization import tilted_minimizer
from proofcheck.errors import InputError


class InexactProx(NamedTuple):
    point: Vector
    dual: Vector
    gap: Scalar


def inexact(exact: Vector, error: ScalarLike, *, relative: bool = False, name: str = "d") -> Vector:
    """Return any vector within `error` of `exact`, such as a gradient; if `relative`, within `error` times its norm."""
    d = introduce_step_result(name, f"inexact {relative}", to_vector(exact), scalar(error))
    bound = scalar(error) ** 2 * norm2(exact) if relative else scalar(error) ** 2
    return attach_definition(assuming(d, *require_nonnegative(error)), d, norm2(d - exact) <= bound)


def _make_fenchel_gap(f: Function, x: Vector, subgradient: Vector) -> Scalar:
    """Return f(x) + f*(subgradient) − ⟨subgradient, x⟩, through a point at which the conjugate is attained."""
    w = tilted_minimizer(f, subgradient, "w")
    return f(x) - f(w) - inner(subgradient, x - w)


def epsilon_subgradient(f: Function, x: Vector, epsilon: ScalarLike, name: str = "v") -> Vector:
    """Return any v with f ≥ f(x) + ⟨v, · − x⟩ − ε that is a subgradient of the convex `f` at some point."""
    v = introduce_step_result(name, "epsilon", require_function(f), to_vector(x), scalar(epsilon))
    return attach_definition(v, v, _make_fenchel_gap(f, to_vector(x), v) <= epsilon)


def inexact_prox(
    f: Function, step: ScalarLike, x: Vector, dual: Literal["any", "subgradient", "residual"] = "any", name: str = "y"
) -> InexactProx:
    """Return any point y and dual vector v, with their primal-dual gap in the problem min step·f + ‖· − x‖²/2.

    Bound the gap in the hypotheses: at zero, y is the proximal point. `dual` may constrain v to be a subgradient at y
    or the residual (x − y)/step.
    """
    if dual not in ("any", "subgradient", "residual"):
        raise InputError(f'`dual` is "any", "subgradient" or "residual", not {dual!r}')
    f, x = require_function(f), to_vector(x)
    y = introduce_step_result(name, f"inexact prox {dual}", f, scalar(step), x)
    if dual == "subgradient":
        v = f.subgradient(y, "s")
        gap = norm2(y - x + v * step) / 2
    else:
        v = (x - y) / step if dual == "residual" else introduce_step_result("v", "dual", y)
        gap = norm2(y - x + v * step) / 2 + _make_fenchel_gap(f, y, v) * step
    return InexactProx(y, v, gap)
