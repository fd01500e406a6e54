"""Subgradients and proximal points, of declared functions and of their combinations."""

from collections.abc import Hashable

from flint import fmpq

from proofcheck.errors import InputError, Unsupported
from proofcheck.kernel.algebra.ratio import Coef, Ratio
from proofcheck.kernel.lowering.expectation_scopes import LoweringScope
from proofcheck.kernel.lowering.forms import ONE, Vec, combine_linearly, subtract_vectors
from proofcheck.kernel.lowering.oracles import Oracle, QueryPoint
from proofcheck.kernel.lowering.state import LoweringState, bind_here
from proofcheck.kernel.lowering.well_definedness import HERE
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.calculus import expand_gradient, is_declared, split_summands
from proofcheck.kernel.syntax.node import Node


def lower_subgradient(state: LoweringState, node: Node, scope: LoweringScope) -> Vec:
    function, argument, *index = node.args
    point, name = state.lower_query_point(argument, scope), (node.name, *index)
    oracle = state.get_oracle(function, scope)
    if is_declared(oracle.function):
        return state.oracles.choose_subgradient(oracle, point, state.close_label(node, scope), name)

    def create_subgradient() -> Vec:
        subgradient = state.symbols.add_vector(node, point.slots)
        add_inclusion(state, subgradient, function, point, scope)
        return subgradient

    return state.intern_unknown((oracle, point, name), create_subgradient)


def lower_proximal_point(state: LoweringState, node: Node, label: Node, scope: LoweringScope) -> Vec:
    function, step = node.args[0], state.lower_coefficient(node.args[1], scope)
    start = state.lower_query_point(node.args[2], scope)
    state.symbols.require_sign(step, ">", node, "a proximal step is positive")
    oracle = state.get_oracle(function, scope)

    def create_point() -> Vec:
        if is_declared(oracle.function):
            if (sampled := _find_sampled_proximal_point(state, oracle, start.vector, step)) is not None:
                return sampled
            subgradient_label = build.make_node("subgrad", function, label, name="s")
            subgradient = state.oracles.create_subgradient(oracle, start, subgradient_label)
            result = combine_linearly([(ONE, start.vector), (-step, subgradient)])
        else:
            result = state.add_point(label, start.slots)
            subgradient = combine_linearly(
                [(state.nonlinear.lower_reciprocal(step, node), subtract_vectors(start.vector, result))]
            )
        if not add_inclusion(state, subgradient, function, state.oracles.intern_point(result, label), scope):
            raise Unsupported("the proximal map of a function that is neither convex nor differentiable")
        return result

    # Two balls are never known to be equal, so a ball is identified by its tree.
    step_key: Hashable = step if isinstance(step, fmpq | Ratio) else (node.args[1], scope)
    return state.intern_unknown((oracle, start, step_key), create_point)


def _find_sampled_proximal_point(state: LoweringState, oracle: Oracle, start: Vec, step: Coef) -> Vec | None:
    """A monotone map has one proximal point. So a sample x with x + step·g = `start`, such as a minimizer, is it."""
    if not any(map(oracle.profile.has_property, ("convex", "convex set", "monotone"))):
        return None
    newest_atom, is_cone = max(start, default=None), oracle.function.op == "set"
    for point, query in oracle.queries.items():
        # Most samples are ruled out by the newest atom alone, which keeps a long run linear.
        if newest_atom is not None and not any(newest_atom in v for v in (point.vector, *query.subgradients)):
            continue
        displacement = subtract_vectors(start, point.vector)
        for g in [*query.subgradients, {}] if is_cone else query.subgradients:
            shared_atom = next((atom for atom in g if atom in displacement and isinstance(g[atom], fmpq)), None)
            length = displacement[shared_atom] / g[shared_atom] if is_cone and shared_atom is not None else step
            if displacement == combine_linearly([(length, g)]) and (
                length is step or state.symbols.build_assumed_region().implies(length, ">=")
            ):
                return point.vector
    return None


def add_inclusion(state: LoweringState, vector: Vec, function: Node, point: QueryPoint, scope: LoweringScope) -> bool:
    """Record that `vector` is in ∂`function` at `point`. Return False if the classes give that no meaning."""
    oracle = state.get_oracle(function, scope)
    if has_subgradients := _has_subgradients(oracle):
        state.oracles.add_subgradient(oracle, point, vector)
    is_decomposed = not is_declared(oracle.function) and _apply_sum_rule(state, vector, function, point, scope)
    return has_subgradients or is_decomposed


def _apply_sum_rule(state: LoweringState, vector: Vec, function: Node, point: QueryPoint, scope: LoweringScope) -> bool:
    """Write a subgradient of a sum as a sum of subgradients. `complete_queries` says why that is sound."""
    smooth: list[Node] = []
    nonsmooth: list[tuple[Coef, Oracle]] = []
    for weight, part in split_summands(function):
        if part.op == "lambda" or state.get_oracle(part, scope).profile.has_property("differentiable"):
            smooth.append(build.mul(weight, part))
        else:
            nonsmooth.append((state.lower_coefficient(weight, scope), state.get_oracle(part, scope)))
    if not all(_has_subgradients(oracle) and state.symbols.is_assumed(weight, ">") for weight, oracle in nonsmooth):
        return False
    try:
        gradient = (
            state.lower_vector(expand_gradient(build.add(*smooth), HERE), bind_here(point, scope)) if smooth else {}
        )
    except InputError:  # a formula that cannot be differentiated
        return False
    remainder = subtract_vectors(vector, gradient)
    for factor, oracle in nonsmooth[1:]:
        label = build.make_node("subgrad", oracle.label, point.label, name="s")
        subgradient = state.symbols.add_vector(label, oracle.get_slots(point))
        state.oracles.add_subgradient(oracle, point, subgradient)
        remainder = combine_linearly([(ONE, remainder), (-factor, subgradient)])
    if nonsmooth:
        state.oracles.add_subgradient(nonsmooth[0][1], point, combine_linearly([(1 / nonsmooth[0][0], remainder)]))
    else:
        state.symbols.equations.append(remainder)
    return True


def _has_subgradients(oracle: Oracle) -> bool:
    """Whether optimality gives a subgradient of `oracle`. A user's own class defines what its subgradients are."""
    profile = oracle.profile
    is_own_class = bool(profile.conditions) and not profile.properties
    return (
        not oracle.has_values
        or is_own_class
        or any(map(profile.has_property, ("convex", "weakly convex", "differentiable")))
    )
