"""Over which steps and points a hypothesis or a claim is quantified."""

from collections.abc import Iterable, Sequence

from proofcheck.api.inference import find_subscript_indices, quantify_hypothesis
from proofcheck.errors import InputError
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import COMPARISONS, INDEXED, RANGES, Node, walk_subtrees
from proofcheck.kernel.syntax.setting import DECLARATIONS
from proofcheck.kernel.syntax.statement import is_index_constraint
from proofcheck.notes.parse.names import HORIZONS, Key
from proofcheck.notes.parse.scope import REVERSED, Scope
from proofcheck.printing import format_text


def quantify_facts(scope: Scope, facts: Sequence[Node], letters: Iterable[str] = ()) -> list[Node]:
    """Quantify the `facts` of one statement over the step indices in them, and over the index `letters`.

    A bound on such an index among `facts`, as in "a_k ≤ 1, k ≥ 1", limits the quantifier and not the claims.
    """
    explicit = {build.make_leaf("index", letter) for letter in letters}
    bounds = [fact for fact in facts if is_index_constraint(fact)]
    steps = {fact: _find_step_indices(scope, fact, explicit) for fact in facts if fact not in bounds}
    quantified = set[Node]().union(*steps.values())
    first: dict[Node, int] = {}
    for bound in bounds:
        if not bound.free.isdisjoint(quantified):
            multiples, constant = build.split_index(build.make_gap(bound))
            if list(multiples.values()) != [1] or bound.op == "eq":
                raise InputError(
                    f"a hypothesis can be limited to the steps from a fixed number on, "
                    f"but not by {format_text(bound)}; "
                    "state it for every step, or at each step that needs it"
                )
            (index,) = multiples
            first[index] = max(first.get(index, 0), (bound.op in ("lt", "gt")) - constant)
    return [
        quantify_hypothesis(fact, steps[fact], first) if fact in steps else fact
        for fact in facts
        if fact in steps or fact.free.isdisjoint(quantified)
    ]


def _find_step_indices(scope: Scope, fact: Node, explicit: set[Node]) -> set[Node]:
    """Return the indices over which `fact` holds. A horizon, as in x_K, keeps the value that it has in the claim."""
    if fact.op in DECLARATIONS:
        return set()
    limits = {
        index
        for node in walk_subtrees(fact)
        if node.op in RANGES and any(part.op in INDEXED for part in walk_subtrees(node.args[3]))
        for index in node.args[1].free | node.args[2].free
    }
    steps = explicit & fact.free
    for index in sorted((find_subscript_indices(fact) | limits) & fact.free - explicit, key=lambda node: node.name):
        letter = index.name
        if letter == scope.index or (letter in scope.step_letters and letter not in HORIZONS):
            steps.add(index)
        elif letter.isupper() or letter in scope.horizons or Key(letter) in scope.symbols:
            continue
        elif letter in ("n", "m") or index in limits or any(index in other.free for other in scope.hypotheses):
            raise InputError(
                f"it is unclear whether this holds for every '{letter}' or at one horizon; "
                f"write it with the index {scope.index}, or add `{letter} is a horizon`"
            )
        else:
            steps.add(index)
    return steps


def check_quantified_name(scope: Scope, node: Node, stated: Sequence[Node], is_whole_space: bool) -> None:
    """Raise InputError if a display says "for all `node`" with the range `stated`, but the setting restricts it more.

    With no range, the display means all values that the setting allows. `is_whole_space` says that it states ∈ ℝ^d.
    """
    if node.op == "named" or node in scope.definitions:
        raise InputError(
            f"the claim is made for all {format_text(node)}, but the setting defines it; rename it, or `reset`"
        )
    stated = [fact for fact in stated if node in walk_subtrees(fact)]
    if node.op not in ("param", "point") or not (stated or is_whole_space or node.op == "point"):
        return
    known = set(map(_normalize_comparison, stated))
    for fact in scope.hypotheses:
        is_constraint = fact.op in COMPARISONS or (fact.op == "inside" and (stated or is_whole_space))
        subject = fact.args[0] if fact.op == "inside" else fact
        if not is_constraint or node not in walk_subtrees(subject) or _normalize_comparison(fact) in known:
            continue
        if node.op == "param" and _bounds_later_name(scope, node, fact):
            continue
        if node.op == "param" and node in fact.args and _is_covered(node, fact, stated, is_whole_space):
            continue
        raise InputError(
            f"the claim is made for all {format_text(node)}, but the setting assumes {format_text(fact)}; "
            "repeat that condition in the display, or `reset` the setting"
        )


def _normalize_comparison(fact: Node) -> Node:
    return build.make_node(REVERSED[fact.op], *fact.args[::-1]) if fact.op in ("ge", "gt") else fact


def _bounds_later_name(scope: Scope, node: Node, fact: Node) -> bool:
    """Return whether `fact` bounds a name that was declared after the parameter `node`, as γ ≤ 1/L does for L."""
    order = scope.value_nodes
    bounded = [side for side in fact.args if side.op in ("param", "term") and side != node]
    return any(side not in order or order.index(side) > order.index(node) for side in bounded)


def _is_covered(node: Node, fact: Node, stated: Sequence[Node], is_whole_space: bool) -> bool:
    """Return whether the bound `fact` on `node` follows from a `stated` one, or is the usual positivity."""

    def split_bound(comparison: Node) -> tuple[bool, Node]:
        smaller, larger = _normalize_comparison(comparison).args
        return (True, smaller) if larger == node else (False, larger)

    if fact.op == "eq":
        return False
    is_lower, bound = split_bound(fact)
    comparisons = [other for other in stated if other.op in COMPARISONS and node in other.args]
    alike = [(other, split_bound(other)[1]) for other in comparisons if split_bound(other)[0] == is_lower]
    if not alike:
        return is_lower and bound == build.ZERO and not is_whole_space
    for other, limit in alike:
        if limit == bound and (other.op in ("lt", "gt") or fact.op in ("le", "ge")):
            return True
        if limit.op == bound.op == "num" and limit != bound and (limit.number > bound.number) == is_lower:
            return True
        if (
            is_lower
            and bound == build.ZERO
            and limit.op != "num"
            and not (limit.op == "mul" and limit.args[0].op == "num")
        ):
            return True  # a lower bound by another constant, which is positive too
    return False
