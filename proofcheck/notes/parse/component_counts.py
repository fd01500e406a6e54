"""The number of components. Statements hold for every such number, so it has to cancel from each relation."""

from typing import TYPE_CHECKING

from proofcheck.errors import InputError
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import Kind, Node, contains_op, split_scopes, walk_subtrees
from proofcheck.notes.parse.names import Key

if TYPE_CHECKING:
    from proofcheck.notes.parse.expression import Reader

_HOMOGENEOUS = ("add", "norm", "abs", "min", "max", "mean", "expect", "expect_at", "sum", "minover", "maxover")
_USUAL_COUNTS = ("n", "N", "m", "M")
_UNCANCELLED = (
    "the number of components does not cancel; write each sum over them as a mean, \\frac{1}{N} \\sum_{i=1}^N"
)


def _get_leaves(letter: str) -> tuple[Node, Node]:
    return build.make_leaf("param", letter), build.make_leaf("index", letter)


def _is_lower_bound(fact: Node, letter: str) -> bool:
    """Return whether `fact` is a bound such as n ≥ 5, which restricts nothing: components can be repeated."""
    if fact.op not in ("ge", "gt", "le", "lt"):
        return False
    larger, smaller = fact.args if fact.op in ("ge", "gt") else fact.args[::-1]
    return larger in _get_leaves(letter) and smaller.op == "num"


def cancel_component_count(reader: Reader, root: Node) -> Node:
    """Return `root` without the number of components. Raise InputError if that number has any other use."""
    scope = reader.scope
    if not scope.has_components:
        return root
    nodes = set(walk_subtrees(root))
    letters = set(reader.counts) | {name for name in scope.count_letters if not nodes.isdisjoint(_get_leaves(name))}
    if not letters and not reader.in_setting and contains_op([root], "component"):
        letters = {
            letter for letter in "nN" if build.make_leaf("param", letter) in nodes and not scope.get_fixed_value(letter)
        }
    if not letters or any(_is_lower_bound(root, letter) for letter in letters):
        return root
    letter, *others = sorted(letters | scope.count_letters)
    if others:
        raise InputError(f"the sums over components run to both '{letter}' and '{others[0]}'; use one number for all")
    leaves, symbol = _get_leaves(letter), scope.find_symbol(Key(letter))
    has_other_count = letter in ("m", "M") and any(scope.find_symbol(Key(other)) for other in "nN")
    if has_other_count or (symbol is not None and letter not in _USUAL_COUNTS):
        raise InputError(
            f"'{letter}' may be less than the number of components; write \\frac{{1}}{{N}} \\sum_{{i=1}}^N"
        )
    is_restricted = any(
        not _is_lower_bound(fact, letter) and any(node in leaves for node in walk_subtrees(fact))
        for fact in scope.hypotheses
    )
    is_used = any(node in leaves for value in scope.value_nodes if value not in leaves for node in walk_subtrees(value))
    if is_restricted or is_used or letter in reader.integers or (symbol is not None and symbol.node not in leaves):
        raise InputError(f"'{letter}' counts the components and has another use too; rename one of them")
    if reader.in_setting or symbol is not None:
        scope.count_letters.add(letter)
    return _divide_out(root, leaves)


def _divide_out(root: Node, count: tuple[Node, ...]) -> Node:
    """Return `root`, which has to be homogeneous in the leaves `count`, with 1 in their place."""
    results: dict[Node, tuple[Node, int]] = {}
    for node in walk_subtrees(root):
        args, degrees = [results[arg][0] for arg in node.args], [results[arg][1] for arg in node.args]
        result, degree = node.with_args(args), 0
        if node in count:
            result, degree = build.ONE, 1
        elif node.op in ("mul", "inner", "div"):
            degree = degrees[0] - degrees[1] if node.op == "div" else sum(degrees)
            if any(degrees) and args[1] == build.ONE:
                result = args[0]
            elif any(degrees) and node.op == "mul" and args[0] == build.ONE:
                result = args[1]
        elif node.op == "pow" and args[1].op == "num" and not degrees[1]:
            degree = degrees[0] * int(args[1].number)
            result = build.ONE if degree and args[0] == build.ONE else result
        elif node.op in _HOMOGENEOUS or node.kind is Kind.RELATION:
            terms = node.args[-1:] if node.op == "expect_at" else split_scopes(node)[1] or node.args
            distinct = {results[term][1] for term in terms if term != build.make_zero_like(term)}
            if len(distinct) > 1:
                raise InputError(_UNCANCELLED)
            degree = distinct.pop() if distinct else 0
        elif any(degrees):
            raise InputError(_UNCANCELLED)
        results[node] = result, degree
    if results[root][1] and root.kind is not Kind.RELATION:
        raise InputError(_UNCANCELLED)
    return results[root][0]
