"""The typed expression tree that Python code and documents both build.

Nothing here simplifies: `x / x` stays a division, so that every interpreter checks its denominator.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from enum import Enum
from fractions import Fraction
from functools import lru_cache
from hashlib import blake2b
from pkgutil import resolve_name
from typing import Any

from proofcheck.errors import InputError
from proofcheck.kernel.syntax.operations import OPERATIONS, Op, OpTrait, select_operations


class Kind(Enum):
    SCALAR = "S"
    VECTOR = "V"
    FUNCTION = "F"  # functions, operators and sets
    COMPONENT = "C"  # which term of a mean
    RELATION = "R"


VARIABLES = select_operations(OpTrait.VARIABLE)
ITEMS = select_operations(OpTrait.ITEM)
DRAWS = select_operations(OpTrait.DRAW)
INDEXED = ITEMS | DRAWS
RANGES = select_operations(OpTrait.RANGE)
COMPARISONS = select_operations(OpTrait.COMPARISON)
EXPECTATIONS = select_operations(OpTrait.EXPECTATION)
_BOUND_BY = {"index": OpTrait.BINDS_INDEX, "point": OpTrait.BINDS_POINT, "which": OpTrait.BINDS_COMPONENT}
_BINDERS = select_operations(OpTrait.BINDS_INDEX | OpTrait.BINDS_POINT | OpTrait.BINDS_COMPONENT)
_NAMED = select_operations(OpTrait.NAMED)
_ARITHMETIC = select_operations(OpTrait.ARITHMETIC)
_PATTERNS: Mapping[str, list[tuple[str, Kind]]] = {
    op: [(form[:-2], Kind(form[-1])) for form in operation.signature.split("|")] for op, operation in OPERATIONS.items()
}
_BITS: Mapping[str, int] = {op: 1 << index for index, op in enumerate(OPERATIONS)}
_NOTHING: frozenset[Node] = frozenset()


class Node:
    """An immutable, well-typed tree. Equal trees have equal digests, so comparing shared subtrees costs nothing."""

    __slots__ = ("_hash", "args", "data", "digest", "free", "is_number", "kind", "op", "ops")
    op: Op
    args: tuple[Node, ...]
    data: Fraction | str | None
    kind: Kind
    digest: bytes
    free: frozenset[Node]  # the index, component and point variables that are not bound
    is_number: bool  # whether it is plain arithmetic on numbers, such as (1 + √5)/2
    ops: int  # a bit for each operation in the tree; see `holds`
    _hash: int

    def __init__(self, op: str, args: Sequence[Node] = (), data: Fraction | str | None = None) -> None:
        args, kinds, digests, free, is_number = tuple(args), "", [], _NOTHING, op in _ARITHMETIC
        ops = _BITS.get(op, 0)
        for arg in args:
            ops |= arg.ops
            kinds += arg.kind._value_
            digests.append(arg.digest)
            if is_number:
                is_number = arg.is_number
            if arg.free and arg.free is not free:
                free = free | arg.free if free else arg.free
        payload = data if data is None or isinstance(data, str) else f"{data.numerator:x}/{data.denominator:x}"
        kind, head = _check_signature(op, kinds, type(data), payload)  # type: ignore[arg-type]
        digest = blake2b(head + b"".join(digests), digest_size=20).digest()
        _put_op(self, op)
        _put_ops(self, ops)
        _put_args(self, args)
        _put_data(self, data)
        _put_kind(self, kind)
        _put_digest(self, digest)
        _put_hash(self, int.from_bytes(digest[:7]))
        _put_is_number(self, is_number)
        _put_free(
            self, _compute_free_variables(self) if op in _BINDERS else frozenset({self}) if op in _BOUND_BY else free
        )

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("expressions are immutable")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Node) and self.digest == other.digest

    def __hash__(self) -> int:
        return self._hash

    def __repr__(self) -> str:
        # Bound by name at run time: no verdict depends on the printer, and the kernel does not import it.
        return str(resolve_name("proofcheck.printing.expression:format_repr")(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore_node, (flatten_trees([self])[0],)

    @property
    def name(self) -> str:
        if not isinstance(self.data, str):
            raise TypeError(f"{self.op} has no name")
        return self.data

    @property
    def number(self) -> Fraction:
        if not isinstance(self.data, Fraction):
            raise TypeError(f"{self.op} is not a number")
        return self.data

    def has_trait(self, traits: OpTrait) -> bool:
        """Return whether the operation has any of `traits`."""
        return self.op in select_operations(traits)

    def with_args(self, args: Sequence[Node]) -> Node:
        return self if tuple(args) == self.args else Node(self.op, args, self.data)


# Building nodes dominates the cost of a small problem, and a slot's setter is the fastest way to bypass `__setattr__`.
_put_hash, _put_args, _put_data, _put_digest, _put_free, _put_is_number, _put_kind, _put_op, _put_ops = (
    vars(Node)[slot].__set__ for slot in Node.__slots__
)


@lru_cache(maxsize=4096)
def _check_signature(op: str, kinds: str, data_type: type, payload: str | None) -> tuple[Kind, bytes]:
    """Check the signature of `op`. Return the kind of the result and the prefix of the hashed bytes."""
    if op not in _PATTERNS:
        raise InputError(f"'{op}' is not an operation")
    if not issubclass(data_type, Fraction if op == "num" else str if op in _NAMED else type(None)):
        raise InputError(f"'{op}' cannot hold data of type {data_type.__name__}")
    for pattern, kind in _PATTERNS[op]:
        if re.fullmatch(pattern, kinds):
            return kind, f"{op} {len(kinds)} {payload!r}".encode()
    raise InputError(
        f"'{op}' cannot be applied to: {', '.join(Kind(kind).name.lower() for kind in kinds) or 'nothing'}"
    )


def _compute_free_variables(node: Node) -> frozenset[Node]:
    if not node.has_trait(_BOUND_BY.get(node.args[0].op, OpTrait.NONE)):
        raise InputError(f"'{node.op}' needs a variable as its first argument")
    outside, inside = split_scopes(node)
    return _NOTHING.union(*[arg.free - {node.args[0]} for arg in inside], *[arg.free for arg in outside])


def split_scopes(node: Node) -> tuple[tuple[Node, ...], tuple[Node, ...]]:
    """Return the arguments of `node` outside and inside the scope of its bound variable, without the variable."""
    if node.op in RANGES:
        return node.args[1:3], node.args[3:]
    return ((), node.args[1:]) if node.op in _BINDERS else (node.args, ())


def walk_subtrees(*roots: Node) -> Iterator[Node]:
    """Yield every distinct subtree of `roots`, children first."""
    seen: set[bytes] = set()
    above: list[tuple[Node, Iterator[Node]]] = []
    siblings = iter(roots)
    while True:
        for node in siblings:
            if node.digest not in seen:
                seen.add(node.digest)
                if node.args:
                    above.append((node, siblings))
                    siblings = iter(node.args)
                    break
                yield node
        else:
            if not above:
                return
            node, siblings = above.pop()
            yield node


def contains_op(roots: Iterable[Node], *ops: str) -> bool:
    """Return whether any subtree of `roots` has one of the operations `ops`, without traversing them."""
    mask = sum({_BITS[op] for op in ops})
    return any(root.ops & mask for root in roots)


def list_subtrees_with_op(root: Node, op: str) -> list[Node]:
    """Return the subtrees of `root` that contain the operation `op`, children first."""
    result: dict[Node, None] = {}

    def visit(node: Node) -> None:
        if node.ops & _BITS[op] and node not in result:
            for arg in node.args:
                visit(arg)
            result[node] = None

    visit(root)
    return list(result)


def rewrite_subtrees(root: Node, change: Callable[[Node], Node]) -> Node:
    """Apply `change` to every subtree, children first. Binders are not respected: see `build.substitute`."""
    done: dict[Node, Node] = {}
    for node in walk_subtrees(root):
        done[node] = change(node.with_args([done[arg] for arg in node.args]))
    return done[root]


NodeRow = tuple[str, str | None, tuple[int, ...]]


def flatten_trees(roots: Sequence[Node]) -> tuple[list[NodeRow], list[int]]:
    """Return one row per distinct subtree, with earlier rows as its arguments, and the row indices of `roots`."""
    index: dict[Node, int] = {}
    rows: list[NodeRow] = []
    for node in walk_subtrees(*roots):
        index[node] = len(rows)
        rows.append((node.op, None if node.data is None else str(node.data), tuple(index[arg] for arg in node.args)))
    return rows, [index[root] for root in roots]


def unflatten_rows(rows: Iterable[NodeRow]) -> list[Node]:
    nodes: list[Node] = []
    for op, data, args in rows:
        if not all(0 <= arg < len(nodes) for arg in args):
            raise InputError(f"row {len(nodes)} of the expression table must refer to earlier rows only")
        if op == "num" and not re.fullmatch(r"-?\d+(/0*[1-9]\d*)?", data or ""):
            raise InputError(f"row {len(nodes)} of the expression table must hold a fraction such as -3/4")
        nodes.append(Node(op, [nodes[arg] for arg in args], Fraction(data or 0) if op == "num" else data))
    return nodes


def _restore_node(rows: Iterable[NodeRow]) -> Node:
    return unflatten_rows(rows)[-1]
