"""Shorthands that build trees, integer index arithmetic, and substitution."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from fractions import Fraction
from functools import lru_cache

from proofcheck.errors import InputError
from proofcheck.kernel.syntax.node import INDEXED, RANGES, Kind, Node, contains_op, split_scopes, walk_subtrees

Affine = tuple[Mapping[Node, int], int]
# Operations that bind nothing and take no index.
_PLAIN = frozenset({"index", "add", "mul", "div", "sqrt", "inner", "norm", "value", "grad", "prox"})


@lru_cache(maxsize=2048)
def num(value: int | Fraction) -> Node:
    return Node("num", data=Fraction(value))


def make_leaf(op: str, name: str) -> Node:
    return Node(op, data=name)


def make_node(op: str, *args: Node | int | Fraction, name: str | None = None) -> Node:
    return Node(op, [arg if isinstance(arg, Node) else num(arg) for arg in args], name)


ZERO = num(0)
ONE = num(1)
_MINUS_ONE = num(-1)
ZERO_VECTOR = Node("zero")


def make_zero_like(node: Node) -> Node:
    return ZERO_VECTOR if node.kind is Kind.VECTOR else ZERO


def add(*terms: Node) -> Node:
    return Node("add", terms) if len(terms) > 1 else terms[0] if terms else ZERO


def mul(*factors: Node | int | Fraction) -> Node:
    """Return the product of scalars and at most one vector or function, in any order."""
    nodes = [factor if isinstance(factor, Node) else num(factor) for factor in factors] or [ONE]
    nodes.sort(key=lambda factor: factor.kind is not Kind.SCALAR)
    product = nodes[0]
    for factor in nodes[1:]:
        product = Node("mul", (product, factor))
    return product


def neg(node: Node) -> Node:
    return num(-node.number) if node.op == "num" else Node("mul", (_MINUS_ONE, node))


def sub(left: Node, right: Node) -> Node:
    return add(left, neg(right))


def norm2(vector: Node) -> Node:
    return make_node("pow", make_node("norm", vector), 2)


def make_power(base: Node, exponent: Node) -> Node:
    """Return `base` to the power `exponent`, which is an integer, an index, or half of either."""
    if to_affine(exponent) is not None:
        return make_node("pow", base, exponent)
    doubled = to_affine(mul(2, exponent))
    if doubled is None:
        raise InputError("an exponent must be an integer, an index, or half of one")
    root = make_node("sqrt", base)
    return root if doubled == ({}, 1) else make_node("pow", root, from_affine(*doubled))


def strip_names(node: Node) -> Node:
    while node.op == "named":
        node = node.args[0]
    return node


@lru_cache(maxsize=256)
def make_gap(relation: Node) -> Node:
    """Return the larger side of the comparison `relation` minus its smaller side."""
    left, right = relation.args
    return sub(left, right) if relation.op in ("ge", "gt") else sub(right, left)


@lru_cache(maxsize=4096)
def to_affine(node: Node) -> Affine | None:
    """Return `node` as integer multiples of index variables plus an integer, or None."""
    if node.op == "num":
        return ({}, node.number.numerator) if node.number.denominator == 1 else None
    result = _to_rational_affine(node)
    if result is None or any(value.denominator != 1 for value in result.values()):
        return None
    return {key: int(value) for key, value in result.items() if key != ONE and value}, int(result.get(ONE, 0))


@lru_cache(maxsize=1024)
def _to_rational_affine(node: Node) -> Mapping[Node, Fraction] | None:
    node = strip_names(node)
    if node.op == "num":
        return {ONE: node.number}
    if node.op == "index":
        return {node: Fraction(1)}
    if node.op not in ("add", "mul", "div"):
        return None
    parts = []
    for arg in node.args:
        part = _to_rational_affine(arg)
        if part is None:
            return None
        parts.append(part)
    if node.op == "add":
        return {key: Fraction(sum(part.get(key, 0) for part in parts)) for part in parts for key in part}
    left, right = parts
    if node.op == "mul" and set(left) == {ONE}:
        left, right = right, left
    if set(right) != {ONE} or (node.op == "div" and not right[ONE]):
        return None
    factor = right[ONE] if node.op == "mul" else 1 / right[ONE]
    return {key: value * factor for key, value in left.items()}


def from_affine(multiples: Mapping[Node, int], constant: int) -> Node:
    ordered = sorted(multiples.items(), key=lambda item: (item[1] < 0, item[0].name))
    terms = [variable if count == 1 else mul(count, variable) for variable, count in ordered if count]
    return add(*terms, *([num(constant)] if constant else []))


def split_index(index: Node) -> Affine:
    result = to_affine(index)
    if result is None:
        raise InputError("an index must be an integer, or integer multiples of index variables plus an integer")
    return result


def shift_index(index: Node, by: int = 0) -> Node:
    """Return `index + by` in normal form, so that equal indices are equal trees."""
    multiples, constant = split_index(index)
    return from_affine(multiples, constant + by) if multiples else num(constant + by)


def list_integer_factors(node: Node) -> Iterator[Node]:
    """Yield the factors of the denominator `node` that are affine in the indices."""
    node = strip_names(node)
    if to_affine(node) is not None:
        yield shift_index(node)
    elif node.op in ("mul", "sqrt", "pow", "div"):
        for factor in node.args if node.op == "mul" else node.args[:1]:
            yield from list_integer_factors(factor)


def make_item(op: str, name: str, index: Node | int) -> Node:
    """Return the `term`, `iterate`, `coin` or `draw` at `index` of the sequence `name`."""
    return make_node(op, shift_index(index) if isinstance(index, Node) else index, name=name)


def make_fresh_variable(variable: Node, taken: Iterable[Node]) -> Node:
    """Return `variable`, with primes appended until it is not in `taken`."""
    excluded = set(taken)
    while variable in excluded:
        variable = make_leaf(variable.op, variable.name + "'")
    return variable


def substitute(root: Node, values: Mapping[Node, Node]) -> Node:
    """Replace free variables and parameters. Bound variables are renamed where they would capture one."""
    has_parameters = any(key.op == "param" for key in values)
    done: dict[Node, Node] = dict(values)

    def visit(node: Node) -> Node:
        if node in done:
            return done[node]
        if not node.args or (node.free.isdisjoint(values) and not (has_parameters and contains_op([node], "param"))):
            return node
        if node.op in INDEXED and (index := _evaluate_index(node.args[0], values)) is not None:
            done[node] = Node(node.op, (num(index),), node.data) if node.free else node
            return done[node]
        outside, inside = split_scopes(node)
        args = [visit(arg) for arg in outside]
        if inside:
            bound = node.args[0]
            inner = {key: value for key, value in values.items() if key != bound}
            incoming = {variable for value in inner.values() for variable in value.free}
            if bound in incoming:
                inner[bound] = make_fresh_variable(bound, incoming.union(inner, *[arg.free for arg in inside]))
            args = [inner.get(bound, bound), *args, *[substitute(arg, inner) for arg in inside]]
        result = node.with_args(args)
        if result is not node:
            # A name stands for the old tree, not for the new one.
            result = args[0] if node.op == "named" else _normalize_indices(result)
        done[node] = result
        return result

    try:
        return visit(root)
    finally:
        done.clear()  # `visit` refers to itself, and would keep every tree until the garbage is collected


def compile_substitution(root: Node, variable: Node) -> Callable[[int], Node]:
    """Return a function that substitutes an integer for `variable` in `root`, faster than `substitute`."""
    pending, steps = {root}, list[tuple[Node, Affine | None]]()
    for node in reversed(list(walk_subtrees(root))):
        if node in pending and variable in node.free:
            index = to_affine(node.args[0]) if node.op in INDEXED and len(node.free) == 1 else None
            is_plain = node.op in _PLAIN or (node.op == "pow" and node.args[1].op == "num" and to_affine(node.args[1]))
            if not (index or is_plain):
                return lambda value: substitute(root, {variable: num(value)})
            steps.insert(0, (node, index))
            pending.update(() if index else node.args)

    def at(value: int) -> Node:
        done = {variable.digest: num(value)}
        for node, index in steps:
            if index is not None:
                done[node.digest] = _make_cached_item(node.op, node.name, index[0].get(variable, 0) * value + index[1])
            elif node.args:
                done[node.digest] = Node(node.op, [done.get(arg.digest, arg) for arg in node.args], node.data)
        return done.get(root.digest, root)

    return at


@lru_cache(maxsize=1024)
def _make_cached_item(op: str, name: str, index: int) -> Node:
    """Cached, because the rules of a method mention the same few items."""
    return make_item(op, name, index)


def _evaluate_index(index: Node, values: Mapping[Node, Node]) -> int | None:
    """Return the integer value of `index` under `values` without building its tree, or None."""
    result = to_affine(index)
    if result is None:
        return None
    multiples, total = result
    for variable, count in multiples.items():
        value = values.get(variable)
        if value is None or value.op != "num" or value.number.denominator != 1:
            return None
        total += count * value.number.numerator
    return total


def get_index_positions(node: Node) -> tuple[int, ...]:
    """Return the positions of the arguments of `node` that are indices."""
    if node.op in INDEXED or node.op == "expect_at":
        return (0,)
    if node.op in RANGES:
        return (1, 2)
    return (2,) if node.op == "subgrad" and len(node.args) == 3 else ()


def _normalize_indices(node: Node) -> Node:
    positions = (1,) if node.op == "pow" else get_index_positions(node)
    if not positions:
        return node
    return node.with_args([shift_index(arg) if index in positions else arg for index, arg in enumerate(node.args)])
