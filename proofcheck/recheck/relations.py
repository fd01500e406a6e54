"""Turns a comparison into forms with signs. An inequality between norms is squared where that is valid."""

from collections.abc import Iterator
from dataclasses import dataclass

from proofcheck.recheck.identity import Form, combine_forms
from proofcheck.recheck.normal_form import Normalizer, is_square
from proofcheck.recheck.scopes import Bindings, Scope
from proofcheck.recheck.statement import Statement
from proofcheck.recheck.trees import Tree, make_number, make_tree

type SignedForm = tuple[Form, str]
_ONE = make_number(1)
_RELATIONS = {"le": ">=", "ge": ">=", "lt": ">", "gt": ">", "eq": "=="}


@dataclass(frozen=True)
class _Root:
    """`factor` × √`square`, where `factor` depends on the parameters alone."""

    factor: Tree
    square: Tree
    is_norm: bool  # `square` is not negative, whatever the hypotheses

    @property
    def squared(self) -> Tree:
        return make_tree("mul", _square(self.factor), self.square)


def _square(tree: Tree) -> Tree:
    return make_tree("pow", tree, make_number(2))


def _find_root(statement: Statement, tree: Tree) -> _Root | None:
    if tree.op == "norm":
        return _Root(_ONE, _square(tree), True)
    if tree.op == "sqrt" and not statement.is_constant(tree):
        return _Root(_ONE, tree.args[0], is_square(tree.args[0]))
    if tree.op in ("minover", "maxover") and tree.args[3].op == "norm":
        return _Root(_ONE, make_tree(tree.op, *tree.args[:3], _square(tree.args[3])), True)
    for index in {"mul": (0, 1), "div": (0,)}.get(tree.op, ()):
        root, other = _find_root(statement, tree.args[index]), tree.args[1 - index]
        if root and statement.is_constant(other):
            return _Root(make_tree(tree.op, root.factor, other), root.square, root.is_norm)
    return None


def _find_roots(statement: Statement, small: Tree, large: Tree) -> tuple[_Root, _Root] | None:
    if (lower := _find_root(statement, small)) is None:
        return None
    upper = _Root(large, _ONE, True) if statement.is_constant(large) else _find_root(statement, large)
    return None if upper is None else (lower, upper)


def _split_conjunction(small: Tree, large: Tree, relation: str) -> Iterator[tuple[Tree, Tree]]:
    """|a| ≤ b, max(a, b) ≤ c and a ≤ min(b, c) are two inequalities each."""
    if relation != "==" and small.op in ("abs", "max"):
        for part in small.args if small.op == "max" else (*small.args, make_tree("mul", make_number(-1), *small.args)):
            yield from _split_conjunction(part, large, relation)
    elif relation != "==" and large.op == "min":
        for part in large.args:
            yield from _split_conjunction(small, part, relation)
    else:
        yield small, large


def _order_sides(comparison: Tree) -> tuple[Tree, Tree, str]:
    small, large = reversed(comparison.args) if comparison.op in ("ge", "gt") else comparison.args
    return small, large, _RELATIONS[comparison.op]


def evaluate_gap(normalizer: Normalizer, small: Tree, large: Tree, bindings: Bindings, scope: Scope) -> Form:
    return normalizer.algebra.subtract(*(normalizer.evaluate(side, bindings, scope) for side in (large, small)))


def list_goals(normalizer: Normalizer, comparison: Tree, bindings: Bindings) -> list[SignedForm]:
    """Return signed forms that together imply `comparison`."""
    algebra, scope = normalizer.algebra, Scope()
    small, large, relation = _order_sides(comparison)
    if small.sort == "V":
        gap = evaluate_gap(normalizer, small, large, bindings, scope)
        return [(combine_forms([(-algebra.field.one, algebra.compute_inner_product(gap, gap))]), ">=")]
    halves, relation = ([(small, large), (large, small)], ">=") if relation == "==" else ([(small, large)], relation)
    goals = []
    for small, large in (part for half in halves for part in _split_conjunction(*half, relation)):
        if (roots := _find_roots(normalizer.statement, small, large)) and roots[0].is_norm:
            # With a positive factor, the squared claim also shows that the larger root is defined.
            factor = normalizer.evaluate_coefficient(roots[1].factor, bindings, scope)
            algebra.require(factor, ">=" if roots[1].is_norm else ">", "the factor of the larger side")
            small, large = (root.squared for root in roots)
        goals.append((evaluate_gap(normalizer, small, large, bindings, scope), relation))
    return goals


def list_consequences(normalizer: Normalizer, comparison: Tree, bindings: Bindings, scope: Scope) -> list[SignedForm]:
    """Return signed forms that the true scalar `comparison` implies."""
    algebra, consequences = normalizer.algebra, []
    small, large, relation = _order_sides(comparison)
    for lower, upper in _split_conjunction(small, large, relation):
        if roots := _find_roots(normalizer.statement, lower, upper):
            factors = [normalizer.evaluate_coefficient(root.factor, bindings, scope) for root in roots]
            is_nonnegative = algebra.is_exploring or algebra.region.implies(factors[0], ">=")
            if is_nonnegative and roots[1].square == _ONE and not scope.outcomes:
                algebra.constrain(factors[1], ">" if relation == ">" else ">=")
            if is_nonnegative or relation == "==":
                lower, upper = (root.squared for root in roots)
        consequences.append((evaluate_gap(normalizer, lower, upper, bindings, scope), relation))
    return consequences
