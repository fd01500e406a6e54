"""Checks that an instance satisfies a hypothesis: at every draw, every component, every point and every step."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from flint import arb, fmpq

from proofcheck.errors import Rejected, Unsupported
from proofcheck.kernel.counterexample import numbers
from proofcheck.kernel.counterexample.exact_interpreter import ExactInterpreter
from proofcheck.kernel.counterexample.explicit_members import (
    Interval,
    PiecewiseQuadratic,
    enumerate_cells,
    get_interior_point,
    is_within,
    split_at_knots,
)
from proofcheck.kernel.counterexample.interpreter import BoundVector, Env, Summand
from proofcheck.kernel.counterexample.sampled_oracle import SampledOracle
from proofcheck.kernel.counterexample.symbolic_interpreter import SymbolicInterpreter, TruncatedInterpreter
from proofcheck.kernel.real import Real
from proofcheck.kernel.syntax.build import strip_names
from proofcheck.kernel.syntax.node import COMPARISONS, Node, walk_subtrees
from proofcheck.kernel.syntax.setting import list_index_offsets

# The number of steps beyond those of the claim at which a hypothesis is checked first: see `check.evaluate`.
LOOKAHEAD = 2
SCALAR_LOOKAHEAD = 12

_OPPOSITE = {"le": "gt", "lt": "ge", "ge": "lt", "gt": "le"}


def decide_comparison(run: ExactInterpreter, relation: Node, env: Env) -> bool | None:
    """Decide `relation` at the current draws, or return None. If balls overlap, square roots become unknowns."""
    result = numbers.compare_values(relation.op, *[run.evaluate_node(side, env) for side in relation.args])
    if result is not None:
        return result
    steps = [
        run.evaluate_integer(node.args[0], env)
        for node in walk_subtrees(relation)
        if node.op == "term" and node.free <= env.keys()
    ]
    for exact in [*([TruncatedInterpreter(run, min(steps))] if steps else []), SymbolicInterpreter(run)]:
        with suppress(Unsupported):
            sides = [exact.evaluate_node(side, env) for side in relation.args]
            if exact.is_always_true(relation.op, *sides):
                return True
            if relation.op != "eq" and exact.is_always_true(_OPPOSITE[relation.op], *sides):
                return False
    return None


def is_stepwise(hypothesis: Node) -> bool:
    return any(node.op == "forall" and node.args[0].op == "index" for node in walk_subtrees(hypothesis))


def is_satisfied(run: ExactInterpreter, hypothesis: Node, last: int) -> bool:
    """Return whether `run` satisfies `hypothesis`. `last` is the last step that the claim mentions."""
    if hypothesis.op == "forall" and hypothesis.args[0].op == "index":
        body = hypothesis.args[1]
        if body.op in COMPARISONS and all(map(run.setting.is_constant, body.args)):
            return _is_satisfied_on_scalars(run, hypothesis, last)
    run.partially_checked += [hypothesis] * is_stepwise(hypothesis)
    return is_satisfied_up_to(run, hypothesis, last + LOOKAHEAD)


def is_satisfied_up_to(run: ExactInterpreter, hypothesis: Node, last: int) -> bool:
    for relation, env in run.instantiate_hypothesis(hypothesis, run.env, last):
        holds, draws = run.track_draws(_is_instance_satisfied, run, relation, env)
        # A list, because the enumeration restores the draws only when it is exhausted.
        outcomes = [_is_instance_satisfied(run, relation, env) for _ in run.enumerate_outcomes(draws)] if draws else []
        if not (holds and all(outcomes)):
            return False
    return True


def _is_satisfied_on_scalars(run: ExactInterpreter, hypothesis: Node, last: int) -> bool:
    """Check a `hypothesis` that is algebraic in its index for all late steps at once."""
    (variable, relation), last_step = hypothesis.args, last + SCALAR_LOOKAHEAD
    items = list(list_index_offsets(relation, variable))
    first = max([1, *(run.get_regular_index(item.name) - offset for item, offset in items)])
    for start in (first, max(first, last_step)):
        exact = SymbolicInterpreter(run)
        env = {**run.env, variable: exact.make_unknown((fmpq(start), None))}
        try:
            if exact.is_always_true(relation.op, *[exact.evaluate_node(side, env) for side in relation.args]):
                return is_satisfied_up_to(run, hypothesis, start - 1)
        except Unsupported:
            exact.is_loose = True
    run.partially_checked.append(hypothesis)
    return exact.is_loose and is_satisfied_up_to(run, hypothesis, max(first, last_step))


def _is_instance_satisfied(run: ExactInterpreter, relation: Node, env: Env) -> bool:
    args = relation.args
    if relation.op in COMPARISONS:
        return decide_comparison(run, relation, env) is True
    if relation.op == "forall":
        return is_satisfied_everywhere(run, relation, env)
    if relation.op == "belongs":
        return _is_subgradient(
            run,
            run.evaluate_node(args[0], env),
            run.evaluate_summands(args[1], env),
            run.evaluate_node(args[2], env),
            env,
        )
    if relation.op == "minimizes":
        return _is_minimizer(run, run.evaluate_node(args[0], env), run.evaluate_summands(args[1], env), env)
    if relation.op == "searches":
        return _is_subspace_minimizer(run, relation, env)
    if relation.op == "inside":
        # Evaluating the indicator raises Rejected outside the set.
        return (
            run.query_sum("value", run.evaluate_summands(args[1], env), run.evaluate_node(args[0], env), env)
            is not None
        )
    raise Rejected(f"a hypothesis '{relation.op}' cannot be checked here")


def _is_subgradient(run: ExactInterpreter, element: Any, parts: list[Summand], point: Any, env: Env) -> bool:
    shape, tables = run.split_tables(parts, env)
    intervals = shape.get_subdifferential(point.entries())
    options = [[run.multiply(-weight, entry.g) for entry in oracle.query_samples(point)] for weight, oracle in tables]
    return any(
        all(map(is_within, run.add_terms([element, *terms]).entries(), intervals, strict=False))
        for terms in enumerate_cells(options)
    )


def _is_subspace_minimizer(run: ExactInterpreter, relation: Node, env: Env) -> bool:
    """Check a `searches` relation: the point lies in the affine subspace and is stationary there for a convex f."""
    parts = run.evaluate_summands(relation.args[1], env)
    point, start, subgradient, *directions = (
        run.evaluate_node(arg, env) for arg in (relation.args[0], *relation.args[2:])
    )
    basis: list[Any] = []

    def remove_projection(vector: Any) -> Any:
        for other in basis:
            weight = run.compute_inner_product(vector, other) * run.raise_to_power(
                run.compute_inner_product(other, other), -1
            )
            vector = run.add_terms([vector, run.multiply(-weight, other)])
        return vector

    for direction in directions:
        residual = remove_projection(direction)
        basis += [residual] if run.compute_inner_product(residual, residual) > 0 else []
    residual = remove_projection(run.add_terms([point, run.multiply(fmpq(-1), start)]))
    if len(basis) < run.instance.dimension and not numbers.compare_values("eq", residual, run.make_zero_vector()):
        return False
    if all(numbers.compare_values("eq", direction, run.make_zero_vector()) for direction in directions):
        return True
    is_stationary = all(run.compute_inner_product(subgradient, direction) == 0 for direction in directions)
    return is_stationary and _is_convex(run, parts, env) and _is_subgradient(run, subgradient, parts, point, env)


def _is_convex(run: ExactInterpreter, parts: list[Summand], env: Env) -> bool:
    tables = [part for part in parts if run.get_table(part)]
    is_declared = all(part.weight > 0 and run.declares_property(part, "convex", "convex set") for part in tables)
    return (
        is_declared and run.sum_explicit_members([part for part in parts if not run.get_table(part)], env).is_monotone()
    )


def _is_minimizer(run: ExactInterpreter, point: Any, parts: list[Summand], env: Env) -> bool:
    least = run.query_sum("value", parts, point, env)
    if any(map(run.get_table, parts)):
        is_convex = _is_convex(run, parts, env)
        return (
            _is_subgradient(run, run.make_zero_vector(), parts, point, env)
            if is_convex
            else _is_bounded_below(run, parts, least)
        )
    rest = run.sum_explicit_members(parts, env)
    if rest.is_monotone():
        return all(is_within(fmpq(), bounds) for bounds in rest.get_subdifferential(point.entries()))
    rows = [[least, rest.constant], *rest.matrix, *(piece for slope in rest.derivatives for piece in slope.pieces)]
    if any(isinstance(entry, arb | Real) for row in rows for entry in row):
        return False
    for cell in enumerate_cells([split_at_knots(slope.knots, slope.lower, slope.upper) for slope in rest.derivatives]):
        exact = SymbolicInterpreter(run)
        value = rest.evaluate_value(
            [exact.make_unknown(interval) for interval in cell], list(map(get_interior_point, cell))
        )
        if not exact.is_always_true("ge", value, least):
            return False
    return True


def _is_bounded_below(run: ExactInterpreter, parts: Sequence[Summand], floor: Any) -> bool:
    """Return whether some member that interpolates the one table in `parts` is nowhere below `floor`.

    A convex one is, if a sample with zero gradient is not. An L-smooth one exists whose least value is the least
    f_i − ‖g_i‖²/(2L): Drori and Shamir, The complexity of finding stationary points with SGD (2020), Theorem 7.
    """
    oracle = run.get_table(parts[0]) if len(parts) == 1 and parts[0].weight == 1 else None
    if oracle is None or parts[0].node.op != "function":
        return False
    entries = oracle.entries  # more samples may be placed, so the check is deferred
    if run.declares_property(parts[0], "convex"):
        run.final_checks.append(lambda: any(not entry.g and entry.value >= floor for entry in entries))
        return True
    facts = [
        fact for fact in run.setting.hypotheses if fact.op in ("is", "obeys") and parts[0].node in walk_subtrees(fact)
    ]
    constants = {fact.args[1:] for fact in facts if (fact.op, fact.name) != ("is", "differentiable")}
    if len(constants) != 1 or any(fact.op != "is" or fact.name not in ("differentiable", "smooth") for fact in facts):
        return False
    L = run.evaluate_constant(constants.pop()[0], run.env)
    run.final_checks.append(
        lambda: all(
            2 * L * (entry.value - floor) >= numbers.compute_inner_product(entry.g, entry.g) for entry in entries
        )
    )
    return bool(L > 0) and run.count_members(oracle.name) == 1


def is_satisfied_everywhere(run: ExactInterpreter, hypothesis: Node, env: Env) -> bool:
    """Decide a comparison for all points and components, on each cell of the grid of all knots."""
    points: list[Node] = []
    envs = [env]
    while hypothesis.op == "forall" and hypothesis.args[0].op != "index":
        variable, hypothesis = hypothesis.args
        if variable.op == "point":
            points.append(variable)
        else:
            envs = [{**env, variable: component} for env in envs for component in range(run.instance.components)]
    if hypothesis.op not in COMPARISONS:
        raise Rejected("a hypothesis for all points can only be checked if it is a comparison")
    return all(_holds_at_all_points(run, hypothesis, points, env) for env in envs)


def _holds_at_all_points(run: ExactInterpreter, relation: Node, points: list[Node], env: Env) -> bool:
    high, low = map(strip_names, relation.args if relation.op in ("ge", "gt") else reversed(relation.args))
    if relation.op in ("le", "ge") and high.op == "value" and [high.args[1]] == points:
        parts = [] if points[0] in low.free | high.args[0].free else run.evaluate_summands(high.args[0], env)
        if any(map(run.get_table, parts)):
            return _is_bounded_below(run, parts, run.evaluate_node(low, env))
    dimension = run.instance.dimension
    for cell in enumerate_cells(_build_grid(run, relation) * len(points)):
        exact = SymbolicInterpreter(run)
        unknowns = [exact.make_unknown(interval) for interval in cell]
        inner = {
            **env,
            **{x: BoundVector(exact.make_vector(unknowns[n * dimension :][:dimension])) for n, x in enumerate(points)},
        }
        for _ in exact.enumerate_outcomes(exact.track_draws(_evaluate_sides, exact, relation, inner)[1]):
            if not exact.is_always_true(relation.op, *_evaluate_sides(exact, relation, inner)):
                return False
    return True


def _evaluate_sides(run: ExactInterpreter, relation: Node, env: Env) -> list[Any]:
    return [run.evaluate_node(side, env) for side in relation.args]


def _build_grid(run: ExactInterpreter, relation: Node) -> list[list[Interval]]:
    shapes = list(_list_explicit_members(run, relation))
    knots = ({knot for shape in shapes for knot in shape.derivatives[j].knots} for j in range(run.instance.dimension))
    return [split_at_knots(sorted(knot)) for knot in knots]


def _list_explicit_members(run: ExactInterpreter, relation: Node) -> Iterator[PiecewiseQuadratic]:
    for node in walk_subtrees(relation):
        if node.op in ("function", "operator", "set"):
            yield from (member for member in run.members.get(node.name, ()) if not isinstance(member, SampledOracle))
