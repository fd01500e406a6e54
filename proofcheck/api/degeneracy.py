"""Finds hypotheses that are satisfiable but degenerate: they force μ = L, zero variance or a constant run.

A claim that is proved under such hypotheses is true, but says much less than its author expects.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress

from proofcheck.errors import InputError, Rejected
from proofcheck.invariant_search import evaluate
from proofcheck.kernel.catalogue import get_profile
from proofcheck.kernel.counterexample import Instance
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import COMPARISONS, Kind, Node, contains_op, walk_subtrees
from proofcheck.kernel.syntax.setting import DECLARATIONS, Setting
from proofcheck.kernel.syntax.statement import Statement, is_index_constraint
from proofcheck.printing import format_text


def find_degeneracies(
    statement: Statement, is_proved: Callable[[Statement], bool], witness: Instance | None = None
) -> list[str]:
    """Return a description of each degeneracy of the hypotheses that `is_proved` confirms.

    A candidate is passed to `is_proved` only if some hypothesis can force it and `witness` does not violate it.
    """
    setting = statement.setting
    descriptions = []
    for description, relation in _list_candidates(setting):
        candidate = Statement(setting, relation)
        if not (witness and _is_violated(candidate, witness)) and is_proved(candidate):
            descriptions.append(f"the hypotheses force {description}")
    return descriptions


def _is_violated(candidate: Statement, witness: Instance) -> bool:
    with suppress(Rejected):
        return evaluate(candidate, witness).holds is False
    return False


def _list_candidates(setting: Setting) -> Iterator[tuple[str, Node]]:
    """Yield the description of each possible degeneracy, and the relation that states it."""
    relations = [node for node in setting.hypotheses if node.op not in DECLARATIONS and not is_index_constraint(node)]
    constraints = [node for node in relations if _is_constraint(setting, node)]
    yield from _list_class_boundaries(setting, relations, bool(constraints))
    step_index = build.make_fresh_variable(build.make_leaf("index", "k"), setting.horizons)
    for name, rule in setting.rules.items():
        if (
            name in setting.recursive
            and rule.body.kind is Kind.VECTOR
            and (constraints or _has_zero_parameter(relations))
        ):
            index = build.shift_index(step_index, max(rule.first - 1, 0))
            current, following = (build.make_item("iterate", name, build.shift_index(index, shift)) for shift in (0, 1))
            yield (
                f"a constant run: {format_text(following)} = {format_text(current)}",
                build.make_node("eq", following, current),
            )
    if not constraints:
        return
    for noise in _list_noises(setting, step_index):
        with suppress(InputError):
            step = build.shift_index(noise.args[0], -setting.get_draw_lag(noise.name))
            deviation = build.sub(noise, build.make_node("expect_at", step, noise))
            square = build.norm2(deviation) if noise.kind is Kind.VECTOR else build.make_node("pow", deviation, 2)
            yield (
                f"zero variance of {format_text(noise)}",
                build.make_node("le", build.make_node("expect_at", step, square), 0),
            )
    for function in dict.fromkeys(node.args[0] for node in walk_subtrees(*constraints) if node.op == "component"):
        if get_profile(setting, function).has_property("differentiable"):
            point = build.make_fresh_variable(build.make_leaf("point", "x"), setting.nodes)
            component = build.make_leaf("which", "i")
            gradients = (
                build.make_node("grad", each, point)
                for each in (build.make_node("component", function, component), function)
            )
            variance = build.make_node("mean", component, build.norm2(build.sub(*gradients)))
            yield (
                f"zero variance of the gradients of the components of {format_text(function)}",
                build.make_node("le", variance, 0),
            )


def _is_constraint(setting: Setting, hypothesis: Node) -> bool:
    """Return whether `hypothesis` restricts functions or runs, beyond naming a solution or bounding a start."""
    if hypothesis.op in COMPARISONS and all(map(setting.is_constant, hypothesis.args)):
        return False
    if hypothesis.op == "forall":
        return not all(
            setting.is_constant(node) for node in walk_subtrees(hypothesis) if node.kind is not Kind.RELATION
        )
    if hypothesis.op in ("minimizes", "belongs", "inside"):
        return contains_op([hypothesis], "iterate")
    return (
        hypothesis.op == "eq"
        or contains_op([hypothesis], "expect", "expect_at", "mean")
        or build.ZERO in hypothesis.args
    )


def _has_zero_parameter(relations: list[Node]) -> bool:
    """Return whether a hypothesis may force a step size to be zero."""
    zero_bounds = {"eq": (0, 1), "le": (1,), "ge": (0,)}
    return any(node.args[side] == build.ZERO for node in relations for side in zero_bounds.get(node.op, ()))


def _list_class_boundaries(
    setting: Setting, relations: list[Node], has_constraints: bool
) -> Iterator[tuple[str, Node]]:
    """Yield the equations on the boundaries of the classes, such as μ = L, that the hypotheses may force."""
    bounds = (bound for function in setting.classified for bound in get_profile(setting, function).bounds)
    for bound in dict.fromkeys(bound for bound in bounds if bound.op == "le" and contains_op([bound], "param")):
        left, right = bound.args
        stated = {bound, build.make_node("ge", right, left)}
        if not {build.make_node("lt", left, right), build.make_node("gt", right, left)}.isdisjoint(relations):
            continue
        parameters = {node for node in walk_subtrees(bound) if node.op == "param"}
        others = (node for node in relations if node not in stated and build.ZERO not in node.args)
        if has_constraints or any(not parameters.isdisjoint(walk_subtrees(node)) for node in others):
            yield f"{format_text(left)} = {format_text(right)}", build.make_node("ge", left, right)


def _list_noises(setting: Setting, index: Node) -> Iterator[Node]:
    """Yield an item of each noise: at `index`, or at 0 if no hypothesis mentions any other."""
    items = [node for node in setting.nodes if setting.is_noise(node)]
    for op, name in dict.fromkeys((node.op, node.name) for node in items):
        is_single = all(node.args[0] == build.ZERO for node in items if node.name == name)
        if not (is_single and setting.get_draw_lag(name)):
            yield build.make_item(op, name, 0 if is_single else build.shift_index(index, setting.get_draw_lag(name)))
