"""Checks that a run can be continued so that it satisfies a selection hypothesis at every step.

A selection hypothesis says that item t of a rule-less sequence s minimizes a continuous function on a compact set, or
is a point of such a set with a given normal vector, as in the Frank–Wolfe method. A solution exists whatever the
earlier steps were. So the items of s after the checked steps can be chosen anew, one at a time, provided that each
problem depends only on earlier items of s, is defined, and that nothing else constrains them.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from proofcheck.errors import Rejected, Unsupported
from proofcheck.kernel.counterexample.box_invariant import (
    Definitions,
    collect_definitions,
    find_regular_step,
    holds_on_every_path,
)
from proofcheck.kernel.counterexample.exact_interpreter import ExactInterpreter
from proofcheck.kernel.counterexample.explicit_members import Interval
from proofcheck.kernel.counterexample.hypotheses import is_satisfied_up_to, is_stepwise
from proofcheck.kernel.counterexample.inductive_step import InductionState, InductiveStepInterpreter
from proofcheck.kernel.counterexample.interpreter import BoundVector
from proofcheck.kernel.syntax import build, calculus
from proofcheck.kernel.syntax.node import DRAWS, ITEMS, RANGES, Node, contains_op, walk_subtrees
from proofcheck.kernel.syntax.setting import list_index_offsets

_MAX_OFFSET = 3  # of an index from the step, in the hypothesis and in each definition that it depends on


def is_continuable(run: ExactInterpreter, hypothesis: Node, last: int) -> bool:
    """Return whether `hypothesis` is a selection that some continuation of `run` after step `last` satisfies."""
    variable, relation = hypothesis.args
    if variable.op != "index" or relation.op not in ("minimizes", "belongs"):
        return False
    selected = build.strip_names(relation.args[0 if relation.op == "minimizes" else 2])
    if selected.op != "iterate" or run.setting.list_definitions(selected.name):
        return False
    multiples, offset = build.split_index(selected.args[0])
    summands = calculus.split_summands(relation.args[1])
    sets = [part for weight, part in summands if part.op == "set" and weight == build.ONE]
    others = [build.mul(weight, part) for weight, part in summands if part.op != "set" or weight != build.ONE]
    if multiples != {variable: 1} or offset < 0 or not sets or (others and relation.op == "belongs"):
        return False
    # The data of the problem: the normal vector, or the objective at an arbitrary point.
    point = build.make_fresh_variable(build.make_leaf("point", "#selected"), relation.free)
    objective = build.make_node("value", build.add(*others), point) if others else build.ZERO
    data = relation.args[0] if relation.op == "belongs" else objective
    definitions, items = collect_definitions(run, data)
    trees = [(variable, data), *(pair for pairs in definitions.values() for pair in pairs)]
    with suppress(Unsupported, Rejected):
        first = max(last, find_regular_step(run, items)) + _MAX_OFFSET
        return (
            all(_is_regular(index, tree) for index, tree in trees)
            and _is_continuous(others)
            and _is_compact(run, sets)
            and _depends_on_earlier_items(run, definitions, selected.name, trees[0], offset)
            and _is_unconstrained(run, hypothesis, selected.name)
            and _is_always_defined(run, items.values(), selected.name, first, trees[0], point)
            and is_satisfied_up_to(run, hypothesis, first + 2 * _MAX_OFFSET)
        )
    return False


def _is_regular(variable: Node, tree: Node) -> bool:
    """Return whether `tree` has no draw and no range, and only items within `_MAX_OFFSET` of `variable`."""
    indices = [build.split_index(node.args[0]) for node in walk_subtrees(tree) if node.op in ITEMS]
    is_near = all(multiples == {variable: 1} and abs(offset) <= _MAX_OFFSET for multiples, offset in indices)
    return is_near and not contains_op([tree], *DRAWS, *RANGES)


def _is_continuous(functions: Sequence[Node]) -> bool:
    """Of the operations that `_is_always_defined` evaluates, only a subgradient can be discontinuous."""
    formulas = [node for node in walk_subtrees(*functions) if node.op == "lambda"]
    return not any(
        node.op == "subgrad" and each.args[0] in node.free for each in formulas for node in walk_subtrees(each)
    )


def _is_compact(run: ExactInterpreter, sets: Sequence[Node]) -> bool:
    intersection = run.sum_explicit_members(
        run.evaluate_summands(build.add(*sets), run.env), run.env
    )  # raises Rejected if it is empty
    return all(axis.lower is not None and axis.upper is not None for axis in intersection.derivatives)


def _depends_on_earlier_items(
    run: ExactInterpreter, definitions: Definitions, name: str, data: tuple[Node, Node], offset: int
) -> bool:
    """Return whether `data`, an index variable t and a tree, uses items of `name` only before t + `offset`."""
    latest = {name: 0}  # item n of each sequence depends on the items of `name` up to n + this

    def list_reaches(variable: Node, tree: Node) -> list[int]:
        return [shift + latest[node.name] for node, shift in list_index_offsets(tree, variable) if node.name in latest]

    for _ in range(len(definitions) + 1):
        previous = dict(latest)
        for other, pairs in definitions.items():
            defined_offset = run.setting.rules[other].offset if other in run.setting.rules else 0
            if other != name and (reaches := [reach for pair in pairs for reach in list_reaches(*pair)]):
                latest[other] = max(reaches) - defined_offset
        if latest == previous:
            return all(reach < offset for reach in list_reaches(*data))
    return False


def _is_unconstrained(run: ExactInterpreter, hypothesis: Node, name: str) -> bool:
    """Return whether `hypothesis` is the only constraint on the items of `name` after the steps of the claim."""
    others = [
        node
        for node in run.setting.hypotheses
        if node.op in ("is", "obeys", "bernoulli") or (is_stepwise(node) and node != hypothesis)
    ]
    others += [value for value in run.instance.parameters.values() if isinstance(value, Node)]
    return all(name not in collect_definitions(run, node)[1] for node in others)


def _is_always_defined(
    run: ExactInterpreter, items: Iterable[Node], name: str, first: int, data: tuple[Node, Node], point: Node
) -> bool:
    """Return whether `data` and the recurrences of `items` are defined from step `first` on, whatever the state is."""
    state_items = [item for item in items if item.name == name or item.name in run.setting.recursive]
    unbounded: Interval = (None, None)
    boxes = {item.name: [unbounded] * (run.instance.dimension if item.op == "iterate" else 1) for item in state_items}
    # Every item of these sequences that a definition can reach is an unknown.
    reach = _MAX_OFFSET * 2 * (len(run.setting.rules) + len(run.instance.formulas) + 1)
    state = InductionState(first, 2 * reach + 1, dict.fromkeys(boxes, -reach), boxes, is_random=False, is_open=False)
    rules = [rule for other, rule in run.setting.rules.items() if other in boxes]

    def evaluate_trees(future: InductiveStepInterpreter) -> bool:
        unknown = BoundVector(future.make_vector([future.make_unknown() for _ in range(run.instance.dimension)]))
        for variable, tree in (data, *((rule.variable, rule.body) for rule in rules)):
            future.evaluate_node(tree, {**future.env, variable: future.now, point: unknown})
        return True

    return holds_on_every_path(run, state, evaluate_trees)
