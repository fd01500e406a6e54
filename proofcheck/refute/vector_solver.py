"""Solves a hypothesis on vectors for one of them, as a tree, so that it holds by construction."""

from proofcheck.kernel.syntax import calculus
from proofcheck.kernel.syntax.build import (
    ZERO_VECTOR,
    add,
    make_leaf,
    make_node,
    mul,
    strip_names,
)
from proofcheck.kernel.syntax.node import (
    Node,
)
from proofcheck.refute.hypothesis_solver import (
    find_root,
    fold_constants,
    solve_hypothesis,
)

_CORNER_SCALE = 10**12  # a vector this many times longer projects onto a corner of a box


def parse_membership(relation: Node) -> tuple[Node, Node, Node] | None:
    """A hypothesis as (v, f, x), for v in ∂f(x)."""
    if relation.op == "minimizes":
        return ZERO_VECTOR, relation.args[1], strip_names(relation.args[0])
    if relation.op == "belongs":
        return strip_names(relation.args[0]), relation.args[1], strip_names(relation.args[2])
    sides = [strip_names(side) for side in relation.args] if relation.op == "eq" else []
    for side, other in zip(sides, reversed(sides), strict=True):
        terms = [strip_names(term) for term in side.args] if side.op == "add" else [side]
        if all(term.op in ("grad", "subgrad") and term.args[1] == terms[0].args[1] for term in terms):
            return other, add(*[term.args[0] for term in terms]), strip_names(terms[0].args[1])
    return None


def solve_for_vector(relation: Node, unknown: Node, free_vector: Node) -> Node | None:
    """A value of a vector at which a hypothesis holds."""
    if relation.op == "inside" and strip_names(relation.args[0]) == unknown:
        return make_node("prox", relation.args[1], 1, free_vector)
    if relation.op == "belongs" and strip_names(relation.args[0]) == unknown:
        return make_node("subgrad", *relation.args[1:], *unknown.args, name=unknown.name)
    if (
        relation.op == "belongs"
        and strip_names(relation.args[2]) == unknown
        and strip_names(relation.args[1]).op == "set"
    ):
        return make_node("prox", relation.args[1], 1, mul(_CORNER_SCALE, relation.args[0]))
    if relation.op == "minimizes" and strip_names(relation.args[0]) == unknown:
        return _solve_subproblem(relation.args[1])
    solution = solve_hypothesis(relation, unknown) if relation.op == "eq" else None
    return solution.root if solution else None


def _solve_subproblem(objective: Node) -> Node | None:
    """Return a minimizer of a linear or isotropic quadratic formula plus declared functions, as a proximal point."""
    terms = [(part.op == "lambda", mul(weight, part)) for weight, part in calculus.split_summands(objective)]
    formulas, declared = ([term for is_formula, term in terms if is_formula == flag] for flag in (True, False))
    if not formulas:
        return None
    variable = make_leaf("point", "#x")
    gradient = fold_constants(calculus.expand_gradient(add(*formulas), variable))
    if variable not in gradient.free:
        return make_node("prox", add(*declared), _CORNER_SCALE, mul(-_CORNER_SCALE, gradient)) if declared else None
    root = find_root(gradient, variable)
    return root and (make_node("prox", add(*declared), make_node("div", 1, root[1]), root[0]) if declared else root[0])
