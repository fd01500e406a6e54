"""How a construct is printed. Its tree is its expansion into the core, under a name that holds its notation.

The name is `#head|shape|subscript|argument|...`, with each operand given by its path in the expansion. So the printer
needs no table of constructs, and a stored statement prints without the module that built it.
"""

import re
from dataclasses import dataclass
from typing import Literal

from proofcheck.kernel.syntax.build import make_node
from proofcheck.kernel.syntax.node import Node, walk_subtrees

FAMILY_SUFFIX = "^{[family]}"  # marks an operator whose components, at 0, are a family of points
_NAME = re.compile(r"#(\w+)\|(round|square)\|([\d.]*(?:\|[\d.]+)+)", re.ASCII)


@dataclass(frozen=True)
class Notation:
    """Prints as head_subscript(arguments)."""

    head: str
    arguments: tuple[Node, ...]
    subscript: Node | None = None
    shape: Literal["round", "square"] = "round"

    def attach(self, expansion: Node) -> Node:
        """Return `expansion`, printed in this notation. Each operand must be a subtree of it."""
        subscript = "" if self.subscript is None else _find_path(expansion, self.subscript)
        paths = [subscript, *(_find_path(expansion, argument) for argument in self.arguments)]
        return make_node("named", expansion, name="|".join([f"#{self.head}", self.shape, *paths]))


def is_family_member(node: Node) -> bool:
    return node.op == "component" and node.args[0].op == "operator" and node.args[0].name.endswith(FAMILY_SUFFIX)


def _find_path(root: Node, target: Node) -> str:
    indices = []
    while root != target:
        indices.append(next(index for index, arg in enumerate(root.args) if target in walk_subtrees(arg)))
        root = root.args[indices[-1]]
    return ".".join(map(str, indices))


def get_notation(node: Node) -> Notation | None:
    """Return the notation of a `named` node, or None if its name is an ordinary one."""
    match = _NAME.fullmatch(node.name)
    if match is None:
        return None
    operands: list[Node] = []
    subscript, *paths = match[3].split("|")
    try:
        for path in (*paths, *filter(None, [subscript])):
            operands.append(node.args[0])
            for index in path.split("."):
                operands[-1] = operands[-1].args[int(index)]
    except IndexError, ValueError:
        return None
    shape: Literal["round", "square"] = "round" if match[2] == "round" else "square"
    return Notation(match[1], tuple(operands[: len(paths)]), operands[-1] if subscript else None, shape)
