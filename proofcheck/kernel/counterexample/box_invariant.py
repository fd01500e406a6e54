"""Checks that a run satisfies a hypothesis at every step, by induction with a given box as the invariant."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from proofcheck.errors import Rejected, Unsupported
from proofcheck.kernel.algebra.ratio import to_rational
from proofcheck.kernel.counterexample.exact_interpreter import ExactInterpreter
from proofcheck.kernel.counterexample.explicit_members import Interval, is_within
from proofcheck.kernel.counterexample.hypotheses import is_satisfied_up_to
from proofcheck.kernel.counterexample.inductive_step import InductionState, InductiveStepInterpreter
from proofcheck.kernel.counterexample.instance import FORMULA_INDEX, Invariant
from proofcheck.kernel.counterexample.interpreter import BoundVector, Env
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import COMPARISONS, DRAWS, ITEMS, Node, contains_op, walk_subtrees
from proofcheck.kernel.syntax.setting import Setting, list_index_offsets

_MAX_PATHS = 60

type Definitions = Mapping[str, list[tuple[Node, Node]]]  # by sequence: each defining tree, after its index variable


def is_inductive(run: ExactInterpreter, hypothesis: Node, invariant: Invariant) -> bool:
    """Return whether `invariant` shows that `run` satisfies the every-step `hypothesis` at all steps."""
    variable, body = hypothesis.args
    definitions, items = collect_definitions(run, body)
    if variable.op != "index" or not invariant.boxes.keys() <= items.keys():
        return False
    if not 1 <= invariant.depth <= invariant.first - find_regular_step(run, items):
        return False
    leads = {name: run.setting.get_stage_offset(items[name]) or 0 for name in invariant.boxes}
    boxes = {
        name: [
            (None if lower is None else to_rational(lower), None if upper is None else to_rational(upper))
            for lower, upper in box
        ]
        for name, box in invariant.boxes.items()
    }
    is_random = contains_op([body, *(tree for trees in definitions.values() for _, tree in trees)], *DRAWS)
    state = InductionState(invariant.first, invariant.depth, leads, boxes, is_random, invariant.is_open)
    # The hypothesis is read at step n + shift, so that it mentions nothing before the state at step n.
    steps = [node.args[0] for node in walk_subtrees(body) if node.op == "expect_at" and node.args[0].free == {variable}]
    shift = -min(
        [
            0,
            *(offset for _, offset in list_index_offsets(body, variable)),
            *(build.split_index(step)[1] for step in steps),
        ]
    )
    relation = _condition_on_step(run.setting, body, build.shift_index(variable, -shift))
    checks: list[Callable[[InductiveStepInterpreter], bool]] = [
        lambda future: _is_satisfied(future, relation, {**future.env, variable: future.now + shift}),
        *(partial(_stays_in_box, items[name]) for name in leads),
    ]
    with suppress(Unsupported, Rejected):
        return (
            all(_starts_in_box(run, items[name], state) for name in leads)
            and all(holds_on_every_path(run, state, check) for check in checks)
            and is_satisfied_up_to(run, hypothesis, state.first + shift)
        )
    return False


def collect_definitions(run: ExactInterpreter, root: Node) -> tuple[Definitions, Mapping[str, Node]]:
    """Return the rule or formula and the starts of each sequence that `root` depends on, and an item of each."""
    definitions: dict[str, list[tuple[Node, Node]]] = {}
    items: dict[str, Node] = {}
    trees = [root]
    for tree in trees:
        for item in [node for node in walk_subtrees(tree) if node.op in ITEMS]:
            if (name := item.name) not in items:
                rule, formula = run.setting.rules.get(name), run.instance.formulas.get(name)
                items[name] = item
                definitions[name] = (
                    [(rule.variable, rule.body)] if rule else [(FORMULA_INDEX, formula)] if formula else []
                )
                definitions[name] += [
                    (FORMULA_INDEX, body) for (other, _), body in run.setting.starts.items() if other == name
                ]
                trees += [body for _, body in definitions[name]]
    return definitions, items


def find_regular_step(run: ExactInterpreter, items: Mapping[str, Node]) -> int:
    """Return the step from which on the instance lists no subgradient and no item of the sequences `items`."""
    return max([run.last_choice + 1, *map(run.get_regular_index, items)])


def list_outcomes(run: ExactInterpreter, item: Node, index: int) -> Iterator[Sequence[Any]]:
    """Yield the coordinates of item `index` of the sequence of `item`, for each outcome of its draws."""
    node = build.make_item(item.op, item.name, index)
    for _ in run.enumerate_outcomes(run.track_draws(run.evaluate_node, node, run.env)[1]):
        value = run.evaluate_node(node, run.env)
        yield value.entries() if item.op == "iterate" else [value]


def _starts_in_box(run: ExactInterpreter, item: Node, state: InductionState) -> bool:
    """The base case: the items that make up the state at step `state.first` lie in their box."""

    def is_inside(value: Any, interval: Interval) -> bool:
        is_interior = all(bound is None or value < bound or value > bound for bound in interval)
        return is_within(value, interval) and (is_interior or not state.is_open)

    box, last = state.boxes[item.name], state.first - state.leads[item.name]
    if len(box) != (run.instance.dimension if item.op == "iterate" else 1):
        return False
    indices = () if _is_unbounded(box) else range(last - state.depth + 1, last + 1)
    rows = [row for index in indices for row in list_outcomes(run, item, index)]
    return all(all(map(is_inside, row, box, strict=True)) for row in rows)


def _is_unbounded(box: Sequence[Interval]) -> bool:
    return all(interval == (None, None) for interval in box)


def _stays_in_box(item: Node, future: InductiveStepInterpreter) -> bool:
    """The inductive step: the next item of the sequence of `item` lies in its box again."""
    box = future.state.boxes[item.name]
    if _is_unbounded(box):
        return True
    following = build.make_item(item.op, item.name, build.shift_index(FORMULA_INDEX, 1 - future.state.leads[item.name]))
    value = future.evaluate_node(following, {**future.env, FORMULA_INDEX: future.now})
    entries = value.entries() if item.op == "iterate" else [value]
    return all(
        future.lies_in(entry, interval, future.state.is_open) for entry, interval in zip(entries, box, strict=True)
    )


def _condition_on_step(setting: Setting, relation: Node, step: Node) -> Node:
    """Condition the total expectations of `relation` on `step` if it is linear in them; the result implies it."""

    def convert_side(node: Node) -> Node:
        if node.op == "expect":
            return build.make_node("expect_at", step, node.args[0])
        varying = [arg for arg in node.args if not setting.is_constant(arg)]
        is_linear = node.op in ("add", "named") or (node.op in ("mul", "div") and len(varying) == 1)
        if varying and is_linear and (node.op != "div" or varying[0] == node.args[0] != node.args[1]):
            return node.with_args([convert_side(arg) for arg in node.args])
        if not setting.is_constant(node):
            raise Unsupported("a term outside every total expectation")
        return node

    with suppress(Unsupported):
        return relation.with_args(list(map(convert_side, relation.args))) if relation.op in COMPARISONS else relation
    return relation


def holds_on_every_path(
    run: ExactInterpreter, state: InductionState, check: Callable[[InductiveStepInterpreter], bool]
) -> bool:
    paths: list[list[int]] = [[]]
    for path in paths:
        future = InductiveStepInterpreter(run, state, path)
        is_satisfied, draws = future.track_draws(check, future)
        if not (is_satisfied and all([check(future) for _ in future.enumerate_outcomes(draws)] if draws else [])):
            return False
        paths += future.other_paths
        if len(paths) > _MAX_PATHS:
            return False
    return True


def _is_satisfied(future: InductiveStepInterpreter, relation: Node, env: Env) -> bool:
    op, args = relation.op, relation.args
    if op in COMPARISONS:
        return future.is_always_true(op, *[future.evaluate_node(side, env) for side in args])
    if op == "inside":
        return (
            future.query_sum("value", future.evaluate_summands(args[1], env), future.evaluate_node(args[0], env), env)
            is not None
        )
    if op == "forall":
        values: Sequence[Any] = range(future.instance.components)
        if args[0].op == "point":
            values = [
                BoundVector(future.make_vector([future.make_unknown() for _ in range(future.instance.dimension)]))
            ]
        return args[0].op != "index" and all(
            _is_satisfied(future, args[1], {**env, args[0]: value}) for value in values
        )
    if op == "searches":  # recognized only for a run that has stopped at a global minimizer
        stopped = build.make_node("eq", args[0], args[2]), build.make_node("minimizes", args[0], args[1])
        return all(_is_satisfied(future, each, env) for each in stopped)
    if op not in ("belongs", "minimizes"):
        return False
    element, point = (
        (future.evaluate_node(args[0], env), args[2]) if op == "belongs" else (future.make_zero_vector(), args[0])
    )
    parts = future.evaluate_summands(args[1], env)
    future.require_rational(parts)
    shape = future.split_tables(parts, env)[0]
    intervals = future.get_subdifferential(shape, future.evaluate_node(point, env))
    return (op == "belongs" or shape.is_monotone()) and all(
        map(future.lies_in, element.entries(), intervals, strict=False)
    )
