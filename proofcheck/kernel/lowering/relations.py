"""Lowers comparisons, as goals or as facts. An inequality between norms is squared where that is an equivalence."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from proofcheck.kernel.algebra.region import Constraint, Sign
from proofcheck.kernel.lowering.expectation_scopes import LoweringScope
from proofcheck.kernel.lowering.forms import ONE, Form, subtract_vectors
from proofcheck.kernel.lowering.state import LoweringState
from proofcheck.kernel.lowering.symbol_table import Fact
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import Kind, Node
from proofcheck.kernel.syntax.setting import Setting


@dataclass(frozen=True)
class _Inequality:
    small: Node
    large: Node
    sign: Sign


@dataclass(frozen=True)
class _ScaledRoot:
    """`factor` × √`radicand`, where `factor` is a constant."""

    factor: Node
    radicand: Node
    is_norm: bool  # `radicand` is not negative, whatever the hypotheses

    def build_square(self) -> Node:
        return (
            self.radicand
            if self.factor == build.ONE
            else build.mul(build.make_node("pow", self.factor, 2), self.radicand)
        )


def _orient_relation(relation: Node) -> _Inequality:
    small, large = relation.args[::-1] if relation.op in ("ge", "gt") else relation.args
    return _Inequality(small, large, "==" if relation.op == "eq" else ">" if relation.op in ("lt", "gt") else ">=")


def _split_conjuncts(inequality: _Inequality) -> Iterator[_Inequality]:
    """|a| ≤ b, max(a, b) ≤ c and a ≤ min(b, c) are two inequalities each."""
    small, large, sign = build.strip_names(inequality.small), build.strip_names(inequality.large), inequality.sign
    if sign != "==" and small.op in ("abs", "max"):
        for part in small.args if small.op == "max" else (small.args[0], build.neg(small.args[0])):
            yield from _split_conjuncts(_Inequality(part, large, sign))
    elif sign != "==" and large.op == "min":
        for part in large.args:
            yield from _split_conjuncts(_Inequality(small, part, sign))
    else:
        yield inequality


def _is_square(node: Node) -> bool:
    node = build.strip_names(node)
    if node.op in ("expect", "expect_at", "mean"):
        return _is_square(node.args[-1])
    return node.op == "pow" and node.args[1] == build.num(2)


def _match_root(setting: Setting, node: Node) -> _ScaledRoot | None:
    node = build.strip_names(node)
    if node.op == "norm":
        return _ScaledRoot(build.ONE, build.norm2(node.args[0]), True)
    if node.op == "sqrt" and not setting.is_constant(node):
        return _ScaledRoot(build.ONE, node.args[0], _is_square(node.args[0]))
    if node.op in ("minover", "maxover") and build.strip_names(node.args[3]).op == "norm":
        square = build.norm2(build.strip_names(node.args[3]).args[0])
        return _ScaledRoot(build.ONE, node.with_args([*node.args[:3], square]), True)
    if node.op in ("mul", "div"):
        for index in (0, 1) if node.op == "mul" else (0,):
            root, other = _match_root(setting, node.args[index]), node.args[1 - index]
            if root and setting.is_constant(other):
                return _ScaledRoot(build.make_node(node.op, root.factor, other), root.radicand, root.is_norm)
    return None


def _match_roots(setting: Setting, inequality: _Inequality) -> tuple[_ScaledRoot, _ScaledRoot] | None:
    small = _match_root(setting, inequality.small)
    if small is None:
        return None
    if setting.is_constant(inequality.large):
        return small, _ScaledRoot(inequality.large, build.ONE, True)
    large = _match_root(setting, inequality.large)
    return (small, large) if large else None


def square_norm_relation(setting: Setting, relation: Node) -> Node:
    """An inequality between norms, as `lower_goals` squares it. Any other relation is returned unchanged."""
    roots = _match_roots(setting, _orient_relation(relation)) if relation.op != "eq" else None
    return build.make_node("le", *(root.build_square() for root in roots)) if roots else relation


def lower_goals(state: LoweringState, claim: Node) -> list[tuple[Form, Sign]]:
    """Forms that imply `claim` if each has its sign."""
    top, inequalities = state.top_scope, [_orient_relation(claim)]
    if claim.args[0].kind is Kind.VECTOR:
        residual = subtract_vectors(*(state.lower_vector(side, top) for side in claim.args))
        return [(state.symbols.build_inner_product(residual, residual).multiply_by(-ONE), ">=")]
    if claim.op == "eq":
        inequalities = [_Inequality(a, b, ">=") for a, b in (claim.args, claim.args[::-1])]
    goals = []
    for part in (part for inequality in inequalities for part in _split_conjuncts(inequality)):
        roots = _match_roots(state.setting, part)
        if roots and roots[0].is_norm:
            small, large = roots
            # With a positive factor, the squared claim also shows that the larger root is defined.
            sign: Sign = ">=" if large.is_norm else ">"
            state.symbols.require_sign(
                state.lower_coefficient(large.factor), sign, part.large, "the larger side is not negative"
            )
            part = _Inequality(small.build_square(), large.build_square(), part.sign)
        goals.append((state.lower_scalar(part.large, top) - state.lower_scalar(part.small, top), part.sign))
    return goals


def add_relation(
    state: LoweringState, relation: Node, scope: LoweringScope, create_fact: Callable[[Form, Sign], Fact]
) -> None:
    """Record a comparison that holds for every draw, and so in expectation."""
    symbols = state.symbols
    if relation.args[0].kind is Kind.VECTOR:
        symbols.equations.append(subtract_vectors(*(state.lower_vector(side, scope) for side in relation.args)))
        return
    for part in _split_conjuncts(_orient_relation(relation)):
        guards = []
        if roots := _match_roots(state.setting, part):
            small, large = roots
            factors = [state.lower_coefficient(root.factor, scope) for root in roots]
            guards = [] if part.sign == "==" or factors[0] == 1 else [Constraint(factors[0], ">=")]
            if large.radicand == build.ONE:
                symbols.add_bound(factors[1], part.sign if part.sign == ">" else ">=", [Constraint(factors[0], ">=")])
            part = _Inequality(small.build_square(), large.build_square(), part.sign)
        gap = state.lower_scalar(part.large, scope) - state.lower_scalar(part.small, scope)
        symbols.add_fact(create_fact(gap, part.sign), guards)
