"""Chooses the steps, points and slots at which a quantified hypothesis is instantiated.

These heuristics are not trusted. They only read the lowering, and `hypotheses` checks what they return: a bad choice
can lose a proof, but cannot add a false fact. Stored certificates cite the instances, so keep choosing those.
"""

from proofcheck.kernel.lowering.expectation_scopes import Expectation
from proofcheck.kernel.lowering.oracles import QueryPoint
from proofcheck.kernel.lowering.state import LoweringState
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.calculus import split_summands
from proofcheck.kernel.syntax.node import ITEMS, Node, walk_subtrees
from proofcheck.kernel.syntax.setting import Setting, list_index_offsets


def select_steps(state: LoweringState, variable: Node, body: Node) -> list[tuple[Node, Expectation | None]]:
    """The values of `variable` at which `body` mentions a visited item, and no step beyond the visited ones."""
    mentioned = list(list_index_offsets(body, variable))
    item_offsets = [offset for node, offset in mentioned if node.op in ITEMS]
    is_constant = all(state.setting.is_constant(node) for node, _ in mentioned)
    mentioned += _list_defining_iterates(state.setting, mentioned, variable)
    visited = [(node, expectation, *build.split_index(node.args[0])) for node, expectation in state.visited_items]
    spans: dict[Node, list[int]] = {build.ZERO: [0]}
    for _, _, multiples, offset in visited:
        spans.setdefault(build.from_affine(multiples, 0), []).extend([offset, offset - state.plan.thorough])
    steps: dict[tuple[Node, Expectation | None], None] = {} if item_offsets else {(build.ONE, None): None}
    for node, expectation, multiples, offset in visited:
        span = spans[build.from_affine(multiples, 0)]
        for step in (offset - shift for other, shift in mentioned if other.name == node.name):
            if all(min(span) <= step + shift <= max(span) for shift in item_offsets):
                steps[build.from_affine(multiples, step), None if is_constant else expectation] = None
    return list(steps)


def _list_defining_iterates(
    setting: Setting, mentioned: list[tuple[Node, int]], variable: Node
) -> list[tuple[Node, int]]:
    """The iterates of the same step by which the `mentioned` items are defined, as x_k defines g_k ∈ ∂f(x_k)."""
    return [
        (used, offset)
        for node, shift in mentioned
        if node.op in ITEMS and node.name in setting.rules
        for used, offset in list_index_offsets(setting.rules[node.name].instantiate_at(node.args[0]), variable)
        if used.op == "iterate" and offset == shift
    ]


def select_points(state: LoweringState, variable: Node, body: Node) -> list[QueryPoint]:
    """The points at which every function that `body` queries at `variable` is queried already; if thorough, all."""
    queries = [node for node in walk_subtrees(body) if node.op in ("value", "grad") and variable in node.args[1].free]
    # In P(∇f(x)), only f is queried at x.
    functions = [node.args[0] for node in queries if not any(inner in queries for inner in walk_subtrees(node.args[1]))]
    required = {
        (build.strip_names(part.args[0]), True) if part.op == "component" else (part, False)
        for function in ([] if state.plan.thorough else functions)
        for _, part in split_summands(function)
        if part.op != "lambda"
    }
    oracles = state.oracles.by_function.values()
    return [
        point
        for point in state.oracles.points
        if required <= {(oracle.function, bool(oracle.component)) for oracle in oracles if point in oracle.queries}
    ]


def select_slot_offsets(state: LoweringState, hypothesis: Node) -> list[int]:
    """A hypothesis on a mean is instantiated in each slot that some component is drawn in."""
    slots = {oracle.slot for oracle in state.oracles.by_function.values() if oracle.slot} - {1}
    has_mean = slots and any(node.op in ("mean", "expect_at") for node in state.setting.list_reachable(hypothesis))
    return [0, *(sorted(slot - 1 for slot in slots) if has_mean else ())]


def count_numbered_items(state: LoweringState) -> int:
    """A round of instantiation that follows a numbered run back towards its start does not count against the limit."""
    return sum(node.args[0].op == "num" and node.op in ITEMS for node, _ in state.visited_items)
