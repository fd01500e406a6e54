"""Checks that a theorem guarantees a member of the declared class that interpolates the samples of a table."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import product

from proofcheck.errors import Rejected
from proofcheck.kernel import catalogue
from proofcheck.kernel.catalogue.formula import inner
from proofcheck.kernel.catalogue.theorem import FIRST, SECOND, Condition
from proofcheck.kernel.counterexample import numbers
from proofcheck.kernel.counterexample.exact_interpreter import ExactInterpreter
from proofcheck.kernel.counterexample.hypotheses import decide_comparison
from proofcheck.kernel.counterexample.instance import ADJOINT
from proofcheck.kernel.counterexample.interpreter import BoundVector
from proofcheck.kernel.counterexample.sampled_oracle import PlacedSample, SampledOracle
from proofcheck.kernel.syntax.build import make_node
from proofcheck.kernel.syntax.node import Kind, Node, walk_subtrees
from proofcheck.kernel.syntax.setting import Setting

# A table of a function that must be differentiable, or has no theorem, is checked as smooth with this constant.
_LARGE_SMOOTHNESS = 2**256

# At μ = L or L = 0, the conditions of these classes say that the gradient is μx + b. This one fixes the values too.
_CURVATURES = frozenset({"differentiable", "smooth", "convex", "strongly convex", "weakly convex", "Lipschitz"})
_TRAPEZOID = Condition("quadratic", 2 * (FIRST.f - SECOND.f) == inner(FIRST.g + SECOND.g, FIRST.x - SECOND.x))

_VECTORS = tuple(term.node for sample in (FIRST, SECOND) for term in (sample.x, sample.g))
_NOT_FIXED = frozenset({"iterate", "term", "coin"})

get_cached_profile = lru_cache(maxsize=256)(catalogue.get_profile)


def is_interpolating(run: ExactInterpreter, profile: catalogue.Profile) -> bool:
    return profile.exact and _is_in_class_interior(run, profile.conditions)


def _is_in_class_interior(run: ExactInterpreter, conditions: Iterable[Condition]) -> bool:
    """On the boundary of a class, such as μ = L, a condition loses its terms in the function's values."""
    return all(run.evaluate_constant(condition.scale, run.env) > 0 for condition in conditions)


def check_bounds(run: ExactInterpreter, profile: catalogue.Profile) -> None:
    for bound in profile.bounds:
        if not decide_comparison(run, bound, run.env):
            raise Rejected(f"the constants of a class are out of range: {bound!r}")


def check_table(run: ExactInterpreter, oracle: SampledOracle, node: Node, facts: list[Node]) -> None:
    setting = Setting().add_hypotheses(*facts)
    profile = get_cached_profile(setting, node)
    conditions = profile.conditions
    if profile.exact_with_minimizer and not oracle.single_valued and _is_in_class_interior(run, profile.at_minimizer):
        _check_minimizers(run, oracle, profile)
    else:
        lacks_gradient = oracle.single_valued and profile.properties and not profile.has_property("differentiable")
        if node.op == "function" and (lacks_gradient or not profile.exact) and not profile.has_property("smooth"):
            profile = get_cached_profile(
                setting.add_hypotheses(make_node("is", node, _LARGE_SMOOTHNESS, name="smooth")), node
            )
        conditions = profile.conditions
        if not (is_interpolating(run, profile) or (node.op == "operator" and not facts)):
            if not (
                profile.exact
                and profile.has_property("smooth")
                and {name for name, _ in profile.properties} <= _CURVATURES
            ):
                raise Rejected(f"no theorem guarantees that a table of {node.name} comes from a member of its class")
            conditions += (_TRAPEZOID,)
    check_bounds(run, profile)
    _require_conditions(run, oracle, conditions)
    if oracle.single_valued and not profile.has_property("smooth") and not oracle.is_single_valued():
        raise Rejected(f"{node.name} has two values at one point")
    if node.name + ADJOINT in run.members:
        _check_adjoint(run, oracle, run.get_adjoint_table(node), profile)


def _require_conditions(
    run: ExactInterpreter, oracle: SampledOracle, conditions: Iterable[Condition], seconds: list[int] | None = None
) -> None:
    for condition in conditions:
        if all(variable.op != "point" or variable in _VECTORS for variable in condition.relation.free):
            is_met = oracle.satisfies_condition(
                condition, lambda constant: run.evaluate_constant(constant, run.env), seconds
            )
        else:
            is_met = _is_satisfied_pairwise(run, oracle.entries, condition)
        if not is_met:
            raise Rejected(f"the table of {oracle.name} violates the condition '{condition.name}'")


def _is_satisfied_pairwise(run: ExactInterpreter, entries: list[PlacedSample], condition: Condition) -> bool:
    """Check a `condition` that also refers to a fixed point, such as the center of a ball."""
    relation = condition.relation
    is_plain = all(node.kind is not Kind.FUNCTION and node.op not in _NOT_FIXED for node in walk_subtrees(relation))
    if condition.span or not is_plain or not {FIRST.f.node, SECOND.f.node}.isdisjoint(walk_subtrees(relation)):
        return False
    pairs = product(entries, entries if relation.free & {*_VECTORS[2:]} else entries[:1])
    envs = ({**run.env, **dict(zip(_VECTORS, map(BoundVector, (a.x, a.g, b.x, b.g)), strict=True))} for a, b in pairs)
    return all(
        numbers.compare_values(relation.op, *[run.evaluate_node(side, env) for side in relation.args]) for env in envs
    )


def _check_minimizers(run: ExactInterpreter, oracle: SampledOracle, profile: catalogue.Profile) -> None:
    """Check the conditions on a minimizer at every sample that may have the least value."""
    least = next((entry.value for entry in oracle.entries if not entry.g), None)
    if least is None:
        raise Rejected(f"the table of {oracle.name} has no minimizer")
    lowest = [index for index, entry in enumerate(oracle.entries) if not entry.value > least]
    _require_conditions(run, oracle, profile.at_minimizer, lowest)


def _check_adjoint(
    run: ExactInterpreter, forward: SampledOracle, back: SampledOracle, profile: catalogue.Profile
) -> None:
    if not profile.exact_with_adjoint:
        raise Rejected(f"no theorem guarantees that the tables of {forward.name} and its adjoint come from one matrix")
    _require_conditions(run, back, profile.conditions)
    for sample, other in product(forward.entries, back.entries):
        if not numbers.compare_values(
            "eq", numbers.compute_inner_product(sample.g, other.x), numbers.compute_inner_product(sample.x, other.g)
        ):
            raise Rejected(f"the tables of {forward.name} and its adjoint are inconsistent")
