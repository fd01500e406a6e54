"""Solving a hypothesis for one of its unknowns, as a tree, so that it can be met by construction."""

from dataclasses import dataclass

from proofcheck.kernel.syntax.build import ONE, add, make_gap, make_node, make_zero_like, mul, neg, num, sub
from proofcheck.kernel.syntax.node import COMPARISONS, Kind, Node, rewrite_subtrees, walk_subtrees

_Powers = dict[int, Node]


@dataclass(frozen=True)
class SolvedHypothesis:
    """The comparison in `hypothesis` holds where lead × (unknown − root) compares so with zero.

    Of a quadratic's two roots this is the greater, since parameters that enter squared are mostly positive.
    """

    hypothesis: Node
    op: str
    root: Node
    lead: Node


def strip_quantifiers(hypothesis: Node) -> Node:
    while hypothesis.op == "forall":
        hypothesis = hypothesis.args[1]
    return hypothesis


def solve_hypothesis(hypothesis: Node, unknown: Node) -> SolvedHypothesis | None:
    relation = strip_quantifiers(hypothesis)
    if relation.op not in COMPARISONS or relation.args[0].kind is not unknown.kind:
        return None
    root = find_root(make_gap(relation), unknown, may_divide=relation.op == "eq" and unknown.op == "term")
    return None if root is None else SolvedHypothesis(hypothesis, relation.op, *root)


def find_root(expression: Node, unknown: Node, may_divide: bool = False) -> tuple[Node, Node] | None:
    """A value of `unknown` at which `expression` is zero, and the coefficient of its highest power."""
    holders: set[Node] = set()
    for node in walk_subtrees(expression):
        if node == unknown or not holders.isdisjoint(node.args):
            holders.add(node)
    powers = _collect_powers(expression, unknown, holders)
    if powers and may_divide:
        powers = {power - min(0, *powers): term for power, term in powers.items()}
    if not powers or min(powers) < 0 or max(powers) not in (1, 2):
        return None
    lead = powers[max(powers)]
    root = make_node("div", neg(powers[0]), lead) if 0 in powers else make_zero_like(unknown)
    if max(powers) == 2 and 1 in powers:
        half = make_node("div", powers[1], mul(2, lead))
        root = sub(make_node("sqrt", add(make_node("pow", half, 2), root)), half)
    elif max(powers) == 2:
        root = make_node("sqrt", root)
    return fold_constants(root), fold_constants(lead)


def fold_constants(root: Node) -> Node:
    """The same tree without its trivial numbers, which is quicker to evaluate and fit to be shown."""

    def fold(node: Node) -> Node:
        args = node.args
        if node.op == "div" and args[1].op == "num" and args[1].number:
            return fold(mul(1 / args[1].number, args[0]))
        if node.op in ("expect", "expect_at", "mean") and args[-1].op == "num":
            return args[-1]
        if node.op == "add":
            return add(*[arg for arg in args if arg != make_zero_like(node)] or args[:1])
        if node.op != "mul" or "num" not in (args[0].op, args[1].op) or node.kind is Kind.FUNCTION:
            return node
        factor, rest = args if args[0].op == "num" else reversed(args)
        if rest.op == "num" or not factor.number:
            return num(factor.number * rest.number) if rest.op == "num" else make_zero_like(node)
        if rest.op == "mul" and rest.args[0].op == "num":
            return fold(mul(factor.number * rest.args[0].number, rest.args[1]))
        return rest if factor == ONE else mul(factor, rest)

    return rewrite_subtrees(root, fold)


def _collect_powers(node: Node, unknown: Node, holders: set[Node]) -> _Powers | None:
    if node == unknown or node not in holders:
        return {1: ONE} if node == unknown else {0: node}
    if node.op in ("expect", "expect_at", "mean"):
        inner = _collect_powers(node.args[-1], unknown, holders)
        return inner and {power: node.with_args([*node.args[:-1], term]) for power, term in inner.items()}
    is_square = node.op == "pow" and node.args[1] == num(2)
    if not (node.op in ("add", "mul", "div", "named") or is_square):
        return None
    if unknown.kind is Kind.VECTOR and node.kind is not Kind.VECTOR:
        return None
    result = [_collect_powers(arg, unknown, holders) for arg in node.args]
    expansions = [powers for powers in result if powers is not None]
    if len(expansions) < len(result) or (node.op == "div" and len(expansions[1]) > 1):
        return None
    if node.op == "div":
        ((below, divisor),) = expansions[1].items()
        return {power - below: make_node("div", term, divisor) for power, term in expansions[0].items()}
    if node.op in ("add", "named"):
        terms = [pair for powers in expansions for pair in powers.items()]
    else:
        terms = [
            (p + q, mul(a, b)) for p, a in expansions[0].items() for q, b in expansions[0 if is_square else 1].items()
        ]
    return {power: add(*[term for other, term in terms if other == power]) for power, _ in terms}
