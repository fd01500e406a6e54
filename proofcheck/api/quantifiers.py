"""Decides which indices of a Python hypothesis range over all steps, and which have the value of the claim."""

from collections.abc import Sequence
from typing import Any

from proofcheck.api.definitions import Definition
from proofcheck.api.inference import find_subscript_indices, quantify_hypothesis
from proofcheck.api.terms import Relation, require_type
from proofcheck.errors import InputError
from proofcheck.kernel.syntax.node import INDEXED, RANGES, Node, contains_op
from proofcheck.kernel.syntax.setting import DECLARATIONS, Setting


class _Unquantified(Node):
    """A hypothesis whose indices have the value that they have in the claim."""

    __slots__ = ()

    def __reduce__(self) -> tuple[Any, ...]:
        return _Unquantified, (self.op, self.args, self.data)


def at_this_step(relation: Relation) -> Relation:
    """Return `relation` as a hypothesis at the claim's own value of its index only: an induction hypothesis."""
    node = require_type(relation, Relation, "a relation").node
    if node.op in DECLARATIONS:
        raise InputError("a definition holds at every step; at_this_step(...) takes a relation such as `a[k] <= 1`")
    return Relation(_Unquantified(node.op, node.args, node.data), relation.given)


def quantify_hypotheses(hypotheses: Sequence[Node]) -> list[Node]:
    """Quantify each of `hypotheses` over its components and step indices.

    A step index stands in a subscript and is not a horizon. A horizon is an index that no recurrence runs over and
    that is a capital letter, is n beside a recurrence, or is free in a definition.
    """
    indices = {variable for node in hypotheses for variable in node.free if variable.op == "index"}
    steps: set[Node] = set()
    horizons: set[Node] = set()
    if indices:
        setting = Setting(tuple(node for node in hypotheses if node.op in ("rule", "start")))
        steps = {setting.rules[name].variable for name in setting.recursive}
        horizons = {index for index in indices if index.name.isupper() or (index.name == "n" and steps)}
        horizons = (horizons | setting.horizons) - steps
        steps |= {index for node in hypotheses for index in find_subscript_indices(node)} - horizons

    def quantify(node: Node) -> Node:
        plain = Node(node.op, node.args, node.data) if type(node) is not Node else node
        if isinstance(node, Definition) and node.op == "side_condition":
            return plain.with_args([quantify_hypothesis(node.args[0], node.symbol.free)])
        if isinstance(node, Definition):
            return quantify_hypothesis(plain, node.symbol.free)
        if isinstance(node, _Unquantified):
            return quantify_hypothesis(plain, ())
        has_range_of_items = contains_op([node], *RANGES) and contains_op([node], *INDEXED)
        return quantify_hypothesis(node, steps if has_range_of_items else find_subscript_indices(node) - horizons)

    return list(map(quantify, hypotheses))
