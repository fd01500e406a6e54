"""Exact numbers as plain data: a fraction, or a tree of arithmetic on fractions."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import reduce
from operator import add, mul
from typing import Any

from flint import fmpq

from proofcheck.errors import Unsupported
from proofcheck.kernel.algebra.ratio import to_fraction, to_rational
from proofcheck.kernel.real.number import Real, apply_function
from proofcheck.kernel.syntax.node import Node, walk_subtrees

type Stored = Fraction | Node
MAX_BITS = 200_000


def encode_number(number: Any) -> Stored:
    return number.fingerprint.tree if type(number) is Real else to_fraction(number)


def create_number_decoder(trees: Sequence[Node]) -> Callable[[Stored], Any]:
    """Undoes `stored`, for fractions and these trees. Raises Unsupported unless each of them is certainly defined."""
    result: dict[Node, Any] = {}
    for node in walk_subtrees(*trees):
        args = [result[arg] for arg in node.args]
        if any(isinstance(arg, fmpq) and arg.height_bits() > MAX_BITS for arg in args):
            raise Unsupported(f"a number has more than {MAX_BITS} bits")
        match node.op:
            case "num":
                result[node] = to_rational(node.number)
            case "add" | "mul":
                result[node] = reduce(add if node.op == "add" else mul, args)
            case "div" if args[1] != 0:
                result[node] = args[0] / args[1]
            case "sqrt" | "exp" | "log":
                result[node] = apply_function(node.op, args[0])
            case _:
                raise Unsupported("a tree that should be a number is not one")
    return lambda value: result[value] if isinstance(value, Node) else to_rational(value)
