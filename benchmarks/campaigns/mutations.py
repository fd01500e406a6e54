"""One small change to a statement, of a kind that turns true claims into nearly true ones."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from fractions import Fraction
from functools import partial
from random import Random

from proofcheck.check.statement_mutations import list_occurrences
from proofcheck.errors import InputError
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import (
    COMPARISONS,
    DRAWS,
    INDEXED,
    RANGES,
    Kind,
    Node,
    rewrite_subtrees,
    walk_subtrees,
)
from proofcheck.kernel.syntax.setting import Setting
from proofcheck.kernel.syntax.statement import Statement

Change = Callable[[], Statement]
Rule = Callable[[Node, Node | None, Node], Iterator[Node]]  # from a subtree, its parent and the root, its stand-ins
_FACTORS = tuple(map(Fraction, ("1/2", "9/10", "99/100", "101/100", "11/10", "2")))


def _is_term(node: Node, parent: Node | None) -> bool:
    is_summand = parent is not None and (parent.op == "add" or parent.op in COMPARISONS)
    return is_summand and node != build.make_zero_like(node) and not (parent and build.to_affine(parent))


def _mutate_constant(node: Node, parent: Node | None, _: Node) -> Iterator[Node]:
    is_exponent = parent is not None and parent.op == "pow" and parent.args[1] == node
    if (node.op == "num" and node.number and not is_exponent) or _is_term(node, parent):
        yield from (build.mul(factor, node) for factor in _FACTORS)


def _mutate_sign(node: Node, parent: Node | None, _: Node) -> Iterator[Node]:
    if _is_term(node, parent) and parent is not None and parent.op == "add":
        yield build.neg(node)


def _mutate_relation(node: Node, _: Node | None, __: Node) -> Iterator[Node]:
    if node.op in COMPARISONS and node.args[0].kind is Kind.SCALAR:
        others = {"le": "lt eq ge", "ge": "gt eq le", "lt": "le", "gt": "ge", "eq": "le lt gt"}[node.op]
        yield from (Node(op, node.args) for op in others.split())


def _mutate_index(node: Node, parent: Node | None, _: Node) -> Iterator[Node]:
    positions = (0,) if node.op in INDEXED or node.op == "expect_at" else (1, 2) if node.op in RANGES else ()
    for by in (1, -1):
        if node.op == "index":
            yield build.shift_index(node, by)
        for index in positions:
            moved = build.shift_index(node.args[index], by)
            if moved.op != "num" or moved.number >= 0:
                yield node.with_args([*node.args[:index], moved, *node.args[index + 1 :]])


def _mutate_point(node: Node, _: Node | None, root: Node) -> Iterator[Node]:
    if node.op in ("point", "iterate"):
        others = [
            candidate
            for candidate in walk_subtrees(root)
            if candidate.op in ("point", "iterate") and candidate.free <= root.free | node.free
        ]
        yield from (other for other in others if other != node)


def _mutate_expectation(node: Node, parent: Node | None, root: Node) -> Iterator[Node]:
    steps = [node.args[0] for node in walk_subtrees(root) if node.op in INDEXED and node.free <= root.free][:1]
    if node.op in ("expect", "expect_at"):
        body = node.args[-1]
        yield body
        yield from (
            [build.make_node("expect", body)]
            if node.op == "expect_at"
            else [build.make_node("expect_at", step, body) for step in steps]
        )
        # Jensen's inequality: the expectation moves inside a norm, a product or a function.
        for inner, holder, put in list_occurrences(body):
            if inner.kind is Kind.VECTOR and holder is not None and holder.kind is Kind.SCALAR:
                moved = put(node.with_args([*node.args[:-1], inner]))
                yield from (moved, node.with_args([*node.args[:-1], moved]))
    elif _is_term(node, parent) and any(node.op in (*DRAWS, "expect", "expect_at") for node in walk_subtrees(root)):
        yield build.make_node("expect", node)
        yield from (build.make_node("expect_at", step, node) for step in steps)


def _mutate_component(node: Node, _: Node | None, root: Node) -> Iterator[Node]:
    if node.op in ("value", "grad", "subgrad"):
        drawn = [
            candidate
            for candidate in walk_subtrees(root)
            if candidate.op == "component" and candidate.free <= root.free | node.free
        ]
        shifted = [
            candidate.with_args([candidate.args[0], new])
            for candidate in drawn
            for new in _mutate_index(candidate.args[1], None, root)
        ]
        others = [*drawn, *shifted, *(candidate.args[0] for candidate in drawn)]
        yield from (node.with_args([other, *node.args[1:]]) for other in others if other != node.args[0])


RULES: Mapping[str, Rule] = {
    "constant": _mutate_constant,
    "sign": _mutate_sign,
    "relation": _mutate_relation,
    "index": _mutate_index,
    "point": _mutate_point,
    "expectation": _mutate_expectation,
    "component": _mutate_component,
}
KINDS = (*RULES, "hypothesis dropped", "hypothesis changed")


def list_variants(root: Node, rule: Rule) -> Iterator[Callable[[], Node]]:
    for node, parent, put in list_occurrences(root):
        for new in rule(node, parent, root):
            yield partial(put, new)


def _list_hypothesis_variants(hypothesis: Node) -> Iterator[Callable[[], Node]]:
    def with_last(make: Callable[[], Node]) -> Node:
        return hypothesis.with_args([*hypothesis.args[:-1], make()])

    if hypothesis.op == "forall":
        yield from (partial(with_last, make) for make in _list_hypothesis_variants(hypothesis.args[1]))
    elif hypothesis.op in ("rule", "start"):
        for rule in (_mutate_constant, _mutate_sign, _mutate_component):
            yield from (partial(with_last, make) for make in list_variants(hypothesis.args[-1], rule))
    elif hypothesis.op in COMPARISONS:
        for rule in (_mutate_constant, _mutate_index, _mutate_expectation):
            yield from list_variants(hypothesis, rule)
        if hypothesis.op in ("lt", "gt"):
            yield from list_variants(hypothesis, _mutate_relation)


def list_mutations(statement: Statement, kind: str) -> list[Change]:
    """Every change of one kind."""
    hypotheses = statement.setting.hypotheses

    def with_claim(make: Callable[[], Node]) -> Statement:
        return Statement(statement.setting, make())

    def with_hypothesis(index: int, make: Callable[[], Node] | None) -> Statement:
        new = [make()] if make else []
        return Statement(Setting((*hypotheses[:index], *new, *hypotheses[index + 1 :])), statement.claim)

    if kind == "hypothesis dropped":
        return [
            partial(with_hypothesis, n, None) for n, candidate in enumerate(hypotheses) if candidate.op != "bernoulli"
        ]
    if kind == "hypothesis changed":
        return [
            partial(with_hypothesis, n, make)
            for n, candidate in enumerate(hypotheses)
            for make in _list_hypothesis_variants(candidate)
        ]
    written_out = rewrite_subtrees(statement.claim, lambda node: node.args[0] if node.op == "named" else node)
    return [partial(with_claim, make) for make in list_variants(written_out, RULES[kind])]


def mutate_statement(statement: Statement, rng: Random, kinds: tuple[str, ...] = KINDS) -> Statement:
    """The statement with one random change, or as it is if none of these kinds applies."""
    for kind in rng.sample(kinds, len(kinds)):
        if options := list_mutations(statement, kind):
            with suppress(InputError):
                return rng.choice(options)()
    return statement
