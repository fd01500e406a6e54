"""The Bregman divergence, smoothness relative to a function, and the steps that use them."""

from proofcheck.api.definitions import assuming, attach_definition, introduce_step_result
from proofcheck.api.functions import Function
from proofcheck.api.terms import Scalar, ScalarLike, Vector, collect_hypotheses, inner, scalar, to_vector
from proofcheck.api.traits import convex, differentiable
from proofcheck.constructs.common import (
    Step,
    is_convex,
    make_minimality_condition,
    require_function,
    require_nonnegative,
)
from proofcheck.constructs.linear_minimization import tilted_minimizer
from proofcheck.printing.notation import Notation


def bregman_divergence(h: Function, x: Vector, y: Vector) -> Scalar:
    """Return D_h(x, y) = h(x) − h(y) − ⟨∇h(y), x − y⟩."""
    h, x, y = require_function(h), to_vector(x), to_vector(y)
    expansion = h(x) - h(y) - inner(h.grad(y), x - y)
    return Scalar(Notation("D", (x.node, y.node), h.node).attach(expansion.node), expansion.given)


def relatively_smooth(f: Function, h: Function, L: ScalarLike) -> Function:
    """Return `f`, L-smooth relative to `h`: both are differentiable, and Lh − f and Lh + f are convex."""
    f, h = require_function(f).having(differentiable), require_function(h).having(differentiable)
    sums = [(h * L - f).having(convex), (h * L + f).having(convex)]
    return assuming(Function(f.node, collect_hypotheses(sums)), *require_nonnegative(L))


def bregman_gradient(h: Function, step: ScalarLike, direction: Vector, slope: Vector, name: str = "y") -> Step:
    """Return the minimizer of step·⟨direction, ·⟩ + h − ⟨slope, ·⟩: the mirror step from where h has `slope`."""
    subgradient = to_vector(slope) - to_vector(direction) * step
    y = tilted_minimizer(h, subgradient, name)
    return Step(y, Vector(subgradient.node, y.given))


def bregman_prox(f: Function, h: Function, step: ScalarLike, slope: Vector, name: str = "y") -> Step:
    """Return the minimizer of step·f + h − ⟨slope, ·⟩, with the subgradient of h there."""
    y = introduce_step_result(name, "Bregman", require_function(f), require_function(h), scalar(step), to_vector(slope))
    subgradient = to_vector(slope) - f.subgradient(y, "s") * step
    optimality = [h.contains(subgradient, y)]
    optimality += [] if is_convex(f) and is_convex(h) else [make_minimality_condition(y, f * step + h, slope)]
    return Step(attach_definition(y, y, *optimality), attach_definition(subgradient, y, *optimality))
