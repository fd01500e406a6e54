"""Searches for the invariants that a counterexample needs. Untrusted: the kernel checks each one.

A counterexample must satisfy an every-step hypothesis at all steps, and the kernel accepts that only from an inductive
box in `Instance.invariants`. The functions here mirror those of `kernel.counterexample`, but find the boxes themselves.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from fractions import Fraction
from itertools import product

from proofcheck.errors import Rejected
from proofcheck.kernel.counterexample import Bounds, Evaluation, Explicit, Instance, Invariant, check, numbers
from proofcheck.kernel.counterexample.box_invariant import (
    Definitions,
    collect_definitions,
    find_regular_step,
    list_outcomes,
)
from proofcheck.kernel.counterexample.exact_interpreter import ExactInterpreter
from proofcheck.kernel.counterexample.hypotheses import is_satisfied_up_to
from proofcheck.kernel.counterexample.instance import Box, Numbers
from proofcheck.kernel.syntax.node import DRAWS, ITEMS, Node, contains_op, walk_subtrees
from proofcheck.kernel.syntax.setting import Setting, list_index_offsets
from proofcheck.kernel.syntax.statement import Statement
from proofcheck.kernel.verdict import Refuted, RefutedRange

_EXTRA_STEPS = 8  # a run without draws is tried again this much later, when it may have converged
_ZERO = Fraction()


def evaluate_run(statement: Statement, run: ExactInterpreter) -> Evaluation:
    return check.evaluate_run(statement, run, _propose_invariants)


def evaluate(statement: Statement, instance: Instance) -> Evaluation:
    """Return the sides of the claim on `instance`. Raise Rejected unless it satisfies every hypothesis."""
    return evaluate_run(statement, ExactInterpreter(statement.setting, instance))


def check_counterexample(statement: Statement, instance: Instance) -> Evaluation:
    """Raise Rejected unless `add_invariants` makes `instance` a counterexample that the kernel accepts."""
    return check.require_violation(evaluate(statement, instance))


def add_invariants(statement: Statement, instance: Instance) -> Instance:
    """Return `instance` with the invariants that the kernel needs to accept it, or unchanged if there are none."""
    if not any(node.op == "forall" and node.args[0].op == "index" for node in statement.setting.nodes):
        return instance
    accepted: dict[Node, Invariant] = {}

    def propose(run: ExactInterpreter, hypothesis: Node, last: int) -> Iterator[Invariant]:
        for invariant in _propose_invariants(run, hypothesis, last):
            accepted[hypothesis] = invariant  # the kernel stops at the first one that it accepts
            yield invariant

    try:
        check.evaluate_run(statement, ExactInterpreter(statement.setting, instance), propose)
    except Rejected:
        return instance
    return replace(instance, invariants=tuple(accepted.values())) if accepted else instance


def make_refuted(statement: Statement, instance: Instance) -> Refuted:
    """Return the kernel's verdict on `instance` with its invariants. Raise Rejected if it is no counterexample."""
    return Refuted(statement, add_invariants(statement, instance))


def make_refuted_range(
    statement: Statement,
    parameter: Node,
    instances: Iterable[Instance],
    lower: Fraction | None = None,
    upper: Fraction | None = None,
    is_scaled: bool = False,
) -> RefutedRange:
    """Like `make_refuted`, for a range of values of `parameter`."""
    completed = [add_invariants(statement, instance) for instance in instances]
    return RefutedRange(statement, parameter, completed, lower, upper, is_scaled)


def _propose_invariants(run: ExactInterpreter, hypothesis: Node, last: int) -> Iterator[Invariant]:
    """Yield candidates for `hypothesis`. The claim mentions the steps up to `last`."""
    yield from run.instance.invariants
    definitions, items = collect_definitions(run, hypothesis.args[1])
    names, depth = _select_state(run.setting, definitions), _compute_depth(run.setting, definitions)
    first = max(last + 2, find_regular_step(run, items) + depth)
    is_random = contains_op([hypothesis, *(tree for trees in definitions.values() for _, tree in trees)], *DRAWS)
    for step in (first,) if is_random else (first, first + _EXTRA_STEPS):
        if hypothesis.args[0].op != "index" or not is_satisfied_up_to(run, hypothesis, step):
            return
        latest = {items[name]: step - (run.setting.get_stage_offset(items[name]) or 0) for name in names}
        for boxes, is_open in _list_boxes(run, latest, depth):
            yield Invariant(step, depth, boxes, is_open)


def _select_state(setting: Setting, definitions: Definitions) -> list[str]:
    """Return few sequences in terms of which all the others can be expanded."""
    uses = {
        name: {
            node.name
            for index, tree in trees
            for node in walk_subtrees(tree)
            if node.op in ITEMS and index in node.free
        }
        for name, trees in definitions.items()
    }
    state = sorted(uses, key=lambda name: (setting.rules[name].offset if name in setting.rules else -1, name))
    for name in list(state):
        reached = set(uses[name])
        for _ in uses:
            reached.update(*[uses[other] for other in reached if other not in state])
        if name not in reached:
            state.remove(name)
    return state


def _compute_depth(setting: Setting, definitions: Definitions) -> int:
    """Return the number of items in the state: one more than any definition reaches back, for chained definitions."""
    reaches = [
        (setting.rules[name].offset if name in setting.rules else 0) - offset
        for name, trees in definitions.items()
        for variable, tree in trees
        for _, offset in list_index_offsets(tree, variable)
    ]
    return 1 + max([0, *reaches])


def _list_boxes(run: ExactInterpreter, latest: Mapping[Node, int], depth: int) -> Iterator[tuple[dict[str, Box], bool]]:
    """Yield boxes that contain the `depth` items up to index `latest` of each sequence, and whether they are open."""
    yield (
        {item.name: ((None, None),) * (run.instance.dimension if item.op == "iterate" else 1) for item in latest},
        False,
    )
    if not latest:
        return
    hulls = {item.name: _compute_hull(run, item, range(last - depth + 1, last + 2)) for item, last in latest.items()}
    yield {name: tuple((_ZERO if low > 0 else None, None) for low, _ in hull) for name, hull in hulls.items()}, True
    yield (
        {name: tuple((_ZERO, 2 * up) if low > 0 else (None, None) for low, up in hull) for name, hull in hulls.items()},
        True,
    )
    seen: list[dict[str, Box]] = []
    for center, widen in product(dict.fromkeys(_list_centers(run.instance)), _WIDENINGS):
        boxes = {
            item.name: tuple(
                widen(*interval, coordinate if item.op == "iterate" else _ZERO)
                for interval, coordinate in zip(hulls[item.name], center, strict=False)
            )
            for item in latest
        }
        if boxes not in seen:
            seen.append(boxes)
            yield boxes, False


def _compute_hull(run: ExactInterpreter, item: Node, indices: range) -> list[tuple[Fraction, Fraction]]:
    rows: list[list[Fraction]] = []
    for index in indices:
        for entries in list_outcomes(run, item, index):
            enclosures = list(map(numbers.enclose_number, entries))
            rows.append([each.lower if isinstance(each, Bounds) else each for each in enclosures])
            rows.append([each.upper if isinstance(each, Bounds) else each for each in enclosures])
    return [(min(column), max(column)) for column in zip(*rows, strict=True)]


def _list_centers(instance: Instance) -> Iterator[Numbers]:
    """Yield possible limits of a run: the origin, a named point such as a minimizer, or a corner of a set."""
    yield (_ZERO,) * instance.dimension
    yield from (point for _, point in sorted(instance.points.items()))
    for member in [each for name in sorted(instance.members) for each in instance.members[name]]:
        if isinstance(member, Explicit):
            yield tuple(curve.lower or _ZERO for curve in member.curves)
            yield tuple(curve.upper or _ZERO for curve in member.curves)


def _center_interval(lower: Fraction, upper: Fraction, center: Fraction) -> tuple[Fraction, Fraction]:
    radius = max(upper - center, center - lower)
    return center - radius, center + radius


_WIDENINGS: tuple[Callable[[Fraction, Fraction, Fraction], tuple[Fraction | None, Fraction | None]], ...] = (
    lambda lower, upper, _: (lower, upper),
    lambda lower, upper, center: (min(lower, center), max(upper, center)),
    _center_interval,
    lambda lower, upper, center: _center_interval(2 * lower - center, 2 * upper - center, center),
    lambda lower, upper, center: (lower, None) if lower >= center else (None, upper),
)
