"""Checks that the members of an instance belong to their declared classes. An unknown property is never assumed."""

from collections.abc import Callable, Mapping
from typing import Any

from flint import fmpq

from proofcheck.errors import Rejected
from proofcheck.kernel import catalogue
from proofcheck.kernel.catalogue.theorem import FIRST, SECOND
from proofcheck.kernel.counterexample import numbers
from proofcheck.kernel.counterexample.exact_interpreter import ExactInterpreter
from proofcheck.kernel.counterexample.explicit_members import PiecewiseQuadratic, add_identity_multiple
from proofcheck.kernel.counterexample.hypotheses import is_satisfied_everywhere
from proofcheck.kernel.counterexample.interpreter import Env
from proofcheck.kernel.counterexample.sampled_oracle import SampledOracle
from proofcheck.kernel.counterexample.tables import check_bounds, check_table, get_cached_profile, is_interpolating
from proofcheck.kernel.syntax.build import make_leaf, make_node, strip_names, substitute
from proofcheck.kernel.syntax.node import Node
from proofcheck.kernel.syntax.setting import Setting


def _has_lipschitz_gradient(shape: PiecewiseQuadratic, L: Any) -> bool:
    squares = (add_identity_multiple(-(jacobian.transpose() * jacobian), L * L) for jacobian in shape.jacobians)
    return L >= 0 and shape.is_differentiable and all(map(numbers.is_semidefinite, squares))


def _is_cocoercive(shape: PiecewiseQuadratic, beta: Any) -> bool:
    forms = (
        jacobian + jacobian.transpose() - numbers.multiply(2 * beta, jacobian.transpose() * jacobian)
        for jacobian in shape.jacobians
    )
    return beta >= 0 and shape.is_differentiable and all(numbers.is_semidefinite(form.tolist()) for form in forms)


def _is_lipschitz(shape: PiecewiseQuadratic, M: Any) -> bool:
    outer_curvatures = [slope.pieces[index][0] for slope in shape.derivatives for index in (0, -1)]
    if not shape.is_finite or not all(entry == 0 for row in (outer_curvatures, *shape.matrix) for entry in row):
        return False
    total = fmpq()
    for slope in shape.derivatives:
        corners = [
            slope.evaluate_piece(knot, index + side) for index, knot in enumerate(slope.knots) for side in (0, 1)
        ]
        total += numbers.apply_scalar_function("max", [corner * corner for corner in corners or [slope.pieces[0][1]]])
    return bool(M >= 0 and total <= M * M)


def _has_diameter(shape: PiecewiseQuadratic, D: Any) -> bool:
    widths = [
        slope.upper - slope.lower for slope in shape.derivatives if slope.lower is not None and slope.upper is not None
    ]
    return shape.is_flat and len(widths) == len(shape.derivatives) and D >= 0 and sum(w * w for w in widths) <= D * D


def _has_radius(shape: PiecewiseQuadratic, R: Any) -> bool:
    bounds = [
        max(slope.upper, -slope.lower)
        for slope in shape.derivatives
        if slope.lower is not None and slope.upper is not None
    ]
    return (
        shape.is_flat
        and len(bounds) == len(shape.derivatives)
        and R >= 0
        and sum(bound * bound for bound in bounds) <= R * R
    )


def _is_support_function(shape: PiecewiseQuadratic) -> bool:
    curvatures = [a for slope in shape.derivatives for a, _ in slope.pieces]
    rows = ([shape.constant], curvatures, *shape.matrix, *(slope.knots for slope in shape.derivatives))
    return shape.is_finite and shape.is_monotone() and all(entry == 0 for row in rows for entry in row)


def _is_skew(shape: PiecewiseQuadratic) -> bool:
    return shape.is_linear and all(
        entry == 0 for jacobian in shape.jacobians for entry in (jacobian + jacobian.transpose()).entries()
    )


def _has_quadratic_upper_bound(shape: PiecewiseQuadratic, L: Any) -> bool:
    """A sufficient test: the descent lemma at a minimizer, which exists."""
    return _has_lipschitz_gradient(shape, L) and (shape.is_flat or shape.is_monotone(strictly=True))


# Conditions that no table is known to extend from, but that define the property when they hold for all points.
_DEFINED_BY_CONDITIONS = frozenset({"PL"})

# The properties that are tested on the pieces. Any other is decided from its conditions in the catalogue.
_TESTS: Mapping[str, Callable[..., bool]] = {
    "differentiable": lambda shape: shape.is_differentiable,
    "convex": PiecewiseQuadratic.is_monotone,
    "strongly convex": PiecewiseQuadratic.is_monotone,
    "smooth": _has_lipschitz_gradient,
    "Lipschitz": _is_lipschitz,
    "convex set": lambda shape: shape.is_flat,
    "bounded diameter": _has_diameter,
    "bounded radius": _has_radius,
    "weakly convex": lambda shape, rho: shape.is_monotone(-rho),
    "weakly monotone": lambda shape, rho: shape.is_monotone(-rho),
    "support function": _is_support_function,
    "quadratically upper bounded": _has_quadratic_upper_bound,
    "quadratic": lambda shape: shape.is_affine,
    "linear": lambda shape: shape.is_linear,
    "symmetric": lambda shape: shape.is_linear and shape.is_symmetric,
    "skew-symmetric": _is_skew,
    "monotone": PiecewiseQuadratic.is_monotone,
    "strongly monotone": PiecewiseQuadratic.is_monotone,
    "cocoercive": _is_cocoercive,
    "Lipschitz operator": _has_lipschitz_gradient,
    "nonexpansive": lambda shape: _has_lipschitz_gradient(shape, fmpq(1)),
}


def check_classes(run: ExactInterpreter) -> None:
    """Check every declared class. Call this last, when every table has placed its samples."""
    inherited: dict[SampledOracle, list[Node]] = {}
    for fact in run.setting.hypotheses:
        if fact.op not in ("is", "obeys"):
            continue
        subject = strip_names(fact.args[0])
        check_bounds(run, get_cached_profile(run.setting, subject))
        variable = subject.args[1] if subject.op == "component" else make_leaf("which", "#i")
        if variable.op == "draw":
            # A class given to one component is given to all.
            subject, variable = (
                make_node("component", subject.args[0], make_leaf("which", "#i")),
                make_leaf("which", "#i"),
            )
        base = strip_names(subject.args[0]) if subject.op == "component" else subject
        if base.args and any(free.op == "which" for free in base.free):
            raise Rejected("a class cannot be checked for a combination of components")
        for component in range(run.instance.components if subject.op == "component" else 1):
            env = {**run.env, variable: component}
            parts, draws = run.track_draws(run.evaluate_summands, subject, env)
            oracles = [run.get_table(part) for part in parts]
            if not any(oracles):
                has, more = run.track_draws(_has_property, run, fact, subject, env)
                if not has or draws or more:
                    raise Rejected(f"a member is not known to be '{fact.name}'")
            elif base.args or not all(oracles) or (len(parts) > 1 and not _is_closed_under_means(fact)):
                raise Rejected(f"tables do not show that a sum or a mean is '{fact.name}'")
            for oracle in filter(None, oracles):
                inherited.setdefault(oracle, []).append(fact.with_args((base, *fact.args[1:])))
    for node in run.declared:
        for member in run.members[node.name]:
            if isinstance(member, SampledOracle):
                check_table(run, member, node, inherited.get(member, []))


def _is_closed_under_means(fact: Node) -> bool:
    return fact.op == "is" and catalogue.PROPERTIES[fact.name].is_closed_under_means


def _has_property(run: ExactInterpreter, fact: Node, subject: Node, env: Env) -> bool:
    shape = run.sum_explicit_members(run.evaluate_summands(subject, env), env)
    if fact.op == "is" and fact.name in _TESTS:
        return _TESTS[fact.name](shape, *[run.evaluate_constant(constant, run.env) for constant in fact.args[1:]])
    profiles = (get_cached_profile(setting, subject) for setting in (Setting((fact,)), run.setting))
    defined = fact.op == "is" and fact.name in _DEFINED_BY_CONDITIONS
    profile = next((profile for profile in profiles if defined or is_interpolating(run, profile)), None)
    if profile is None or not shape.is_differentiable:
        return False
    samples = {
        placeholder.node: make_node(op, subject, sample.x.node)
        for sample in (FIRST, SECOND)
        for op, placeholder in (("grad", sample.g), ("value", sample.f))
    }
    for condition in profile.conditions:
        relation = condition.relation
        if condition.span is not None:
            # The samples of an affine map, or their differences, already form a linear space.
            if not (shape.is_linear if condition.span == "linear" else shape.is_affine):
                return False
            differences = {FIRST.x.node: (FIRST.x - SECOND.x).node, FIRST.g.node: (FIRST.g - SECOND.g).node}
            relation = substitute(relation, differences)
        relation = make_node("forall", FIRST.x.node, make_node("forall", SECOND.x.node, substitute(relation, samples)))
        if not is_satisfied_everywhere(run, relation, env):
            return False
    return True
