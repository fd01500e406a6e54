"""Python operators on trees, so that the conditions of the catalogue read like their sources."""

from dataclasses import dataclass

from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import Kind, Node


@dataclass(frozen=True, eq=False)
class Formula:
    """A scalar or a vector. A comparison gives the tree of the relation."""

    node: Node

    def __add__(self, other: Formula) -> Formula:
        is_flat = self.node.op == "add" and self.node.kind is Kind.SCALAR
        return Formula(build.add(*(self.node.args if is_flat else [self.node]), other.node))

    def __neg__(self) -> Formula:
        return Formula(build.neg(self.node))

    def __sub__(self, other: Formula) -> Formula:
        return self + -other

    def __rsub__(self, other: int) -> Formula:
        return Formula(build.num(other)) - self

    def __mul__(self, other: Formula | int) -> Formula:
        return Formula(build.mul(self.node, _get_operand(other)))

    def __rmul__(self, other: int) -> Formula:
        return Formula(build.mul(other, self.node))

    def __truediv__(self, other: int) -> Formula:
        return Formula(build.make_node("div", self.node, other))

    def __pow__(self, other: int) -> Formula:
        return Formula(build.make_node("pow", self.node, other))

    def __le__(self, other: Formula | int) -> Node:
        return build.make_node("le", self.node, _get_operand(other))

    def __lt__(self, other: int) -> Node:
        return build.make_node("lt", self.node, other)

    def __ge__(self, other: Formula | int) -> Node:
        return build.make_node("ge", self.node, _get_operand(other))

    def __gt__(self, other: int) -> Node:
        return build.make_node("gt", self.node, other)

    def __eq__(self, other: Formula | int) -> Node:  # type: ignore[override]
        return build.make_node("eq", self.node, _get_operand(other))

    __hash__ = None  # type: ignore[assignment]


def _get_operand(value: Formula | int) -> Node | int:
    return value.node if isinstance(value, Formula) else value


def inner(left: Formula, right: Formula) -> Formula:
    return Formula(build.make_node("inner", left.node, right.node))


def norm(vector: Formula) -> Formula:
    return Formula(build.make_node("norm", vector.node))


def norm2(vector: Formula) -> Formula:
    return norm(vector) ** 2
