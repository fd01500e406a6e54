"""What is kept of how an irrational number was made."""

from typing import Any, NamedTuple

from flint import arb, fmpq

from proofcheck.kernel.algebra.ratio import to_fraction
from proofcheck.kernel.syntax.build import ONE, num
from proofcheck.kernel.syntax.node import Node

_DIGEST_BITS = 160


class Fingerprint(NamedTuple):
    tree: Node
    key: int  # the same for equal trees, and larger than the keys of its parts


class Record:
    """`op` is add, mul, sqrt, exp, log, or div for the reciprocal of its one argument, which is not zero."""

    __slots__ = ("args", "ball", "cached_fingerprint", "normal", "op")

    def __init__(self, op: str, args: tuple[Any, ...], ball: Any) -> None:
        self.op, self.args, self.ball = op, args, ball
        self.cached_fingerprint: Fingerprint | None = None
        self.normal: Any = None  # see `tower`

    @property
    def fingerprint(self) -> Fingerprint:
        stack = [self]
        while self.cached_fingerprint is None:
            if waiting := [arg for arg in stack[-1].args if isinstance(arg, Record) and arg.cached_fingerprint is None]:
                stack.append(waiting[0])
            else:
                last = stack.pop()
                last.cached_fingerprint = _compute_fingerprint(last)
        return self.cached_fingerprint


def _compute_fingerprint(number: Record) -> Fingerprint:
    fingerprints = [arg.fingerprint for arg in number.args if isinstance(arg, Record)]
    fractions = [num(to_fraction(fmpq(arg))) for arg in number.args if not isinstance(arg, Record)]
    trees = fractions + [item.tree for item in sorted(fingerprints, key=lambda item: item.key)]
    tree = Node(number.op, [ONE, *trees] if number.op == "div" else trees)
    height = 1 + max([0, *(item.key >> _DIGEST_BITS for item in fingerprints)])
    key = height << _DIGEST_BITS | int.from_bytes(tree.digest)
    return Fingerprint(tree, key)


def get_ball(number: Any) -> Any:
    return number.ball if isinstance(number, Record) else arb(number)
