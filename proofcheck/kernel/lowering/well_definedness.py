"""Terms whose existence is an assumption: a normal vector at x implies that x is in the set.

A statement is made where its own terms exist. A proof may add further terms only if they exist anyway. Values and
subgradients of convex functions, and elements of operators, may be taken to: see `OracleRegistry.complete_queries`.
"""

from collections.abc import Iterable

from proofcheck.errors import Unsupported
from proofcheck.kernel.catalogue import list_properties_of
from proofcheck.kernel.catalogue.theorem import FIRST, SECOND
from proofcheck.kernel.syntax.build import make_leaf, strip_names
from proofcheck.kernel.syntax.calculus import split_summands
from proofcheck.kernel.syntax.node import Node, contains_op, split_scopes, walk_subtrees
from proofcheck.kernel.syntax.setting import Setting

HERE = make_leaf("point", "#here")
PLACEHOLDERS = frozenset(term.node for side in (FIRST, SECOND) for term in (side.x, side.g, side.f))
_PARTIAL_OPERATIONS = frozenset({"grad", "adjoint", "subgrad", "prox"})
_SINGLE_VALUED = frozenset({"Lipschitz operator", "nonexpansive", "linear"})


def find_presuppositions(setting: Setting, *roots: Node) -> frozenset[Node]:
    """The terms that may not exist, and the operators that are applied as if they were single-valued.

    A term that depends on a bound variable is represented by its binder.
    """
    if not contains_op(roots, "operator", "adjoint", "set", "prox"):
        return frozenset()
    nodes = list(walk_subtrees(*roots))
    # Whether a term presupposes anything depends only on its operation and its function.
    representatives = {(node.op, node.args[0].digest): node for node in nodes if node.op in _PARTIAL_OPERATIONS}
    if not any(_list_own_presuppositions(setting, node) for node in representatives.values()):
        return frozenset()
    by_node: dict[Node, frozenset[Node]] = {}
    for node in nodes:
        inherited = frozenset().union(*[by_node[arg] for arg in node.args])
        if inherited and split_scopes(node)[1]:
            inherited = frozenset(node if node.args[0] in term.free else term for term in inherited)
        by_node[node] = inherited.union(_list_own_presuppositions(setting, node))
    return frozenset().union(*[by_node[root] for root in roots])


def check_added_terms(setting: Setting, claim: Node, terms: Iterable[Node]) -> None:
    """Raise Unsupported if the `terms` that a proof adds presuppose more than the statement does."""
    terms = list(terms)
    if not PLACEHOLDERS.union({HERE}).isdisjoint(walk_subtrees(*terms)):
        raise Unsupported("a proof uses a reserved name")
    presuppositions = find_presuppositions(setting, *terms)
    if presuppositions and not presuppositions <= find_presuppositions(setting, claim, *setting.hypotheses):
        raise Unsupported("a proof adds a term that is not shown to exist")


def is_normal_vector(node: Node) -> bool:
    return node.op == "subgrad" and any(part.op == "set" for _, part in split_summands(node.args[0]))


def _list_own_presuppositions(setting: Setting, node: Node) -> list[Node]:
    match node.op:
        case "grad":
            summands = [strip_names(p.args[0]) if p.op == "component" else p for _, p in split_summands(node.args[0])]
            return [s for s in summands if s.op == "operator" and not _has_any_property(setting, s, _SINGLE_VALUED)]
        case "adjoint":
            return [] if _has_any_property(setting, node, {"linear"}) else [node]
        case "prox":
            return [] if _has_proximal_map(setting, node.args[0]) else [node]
        case _:
            return [node] if is_normal_vector(node) else []


def _has_proximal_map(setting: Setting, function: Node) -> bool:
    summands = split_summands(function)
    return sum(part.op == "set" for _, part in summands) <= 1 and all(
        weight.op == "num"
        and weight.number > 0
        and _has_any_property(setting, part, {"convex", "monotone", "convex set"})
        for weight, part in summands
    )


def _has_any_property(setting: Setting, function: Node, properties: Iterable[str]) -> bool:
    return not {name for name, _ in list_properties_of(setting, function)}.isdisjoint(properties)
