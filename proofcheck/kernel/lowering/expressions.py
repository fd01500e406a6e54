"""Lowers scalars to forms and vectors to combinations of atoms, with one rule for each operation."""

import weakref
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, assert_never, cast

from flint import fmpq

from proofcheck.errors import InputError
from proofcheck.kernel.algebra.ratio import Coef
from proofcheck.kernel.algebra.region import Constraint, Region
from proofcheck.kernel.lowering.aggregates import Aggregates
from proofcheck.kernel.lowering.expectation_scopes import LoweredComponent, LoweringScope
from proofcheck.kernel.lowering.expectations import lower_expectation, lower_mean
from proofcheck.kernel.lowering.forms import CERTAIN, ONE, Form, Vec, combine_linearly
from proofcheck.kernel.lowering.inclusions import lower_proximal_point, lower_subgradient
from proofcheck.kernel.lowering.plan import LoweringPlan
from proofcheck.kernel.lowering.state import LoweringState, sum_lowered
from proofcheck.kernel.lowering.well_definedness import HERE
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.calculus import expand_gradient, expand_value, is_declared
from proofcheck.kernel.syntax.node import Kind, Node, contains_op
from proofcheck.kernel.syntax.operations import ValueOp
from proofcheck.kernel.syntax.setting import Setting
from proofcheck.kernel.syntax.statement import Domain


class Lowering(LoweringState):
    def __init__(self, setting: Setting, domain: Domain, plan: LoweringPlan, roots: Iterable[Node]) -> None:
        super().__init__(setting, domain, plan, roots)
        self._aggregates = Aggregates(weakref.proxy(self))  # with no cycle, this is freed by reference counting
        self._names: dict[Node, Node] = {}  # for labels: the statement's name of a defined point
        self._items_in_progress: set[tuple[Node, LoweringScope]] = set()
        bounds = [Constraint(self.lower_coefficient(index), ">=") for index in domain.nonnegative]
        bounds += [Constraint(self.lower_coefficient(index), "!=") for index in domain.nonzero]
        self.index_region = Region(bounds)
        with self.symbols.assume_defined():
            for bound in bounds:
                self.symbols.add_bound(bound.value, bound.sign)

    def _apply_rule(self, node: Node, scope: LoweringScope) -> Any:
        if node.kind is Kind.COMPONENT:
            return self._lower_component(node, scope)
        op, args, nonlinear = cast(ValueOp, "num" if node.is_number else node.op), node.args, self.nonlinear
        match op:
            case "num":
                return Form.from_constant(self.lower_coefficient(node, scope))
            case "add":
                if node.kind is Kind.VECTOR:
                    return combine_linearly([self._split_weight(term, scope) for term in args])
                return Form.from_weighted_sum([(ONE, self.lower_node(term, scope)) for term in args])
            case "mul":
                if node.kind is Kind.VECTOR:
                    return combine_linearly([(self.lower_coefficient(args[0], scope), self.lower_node(args[1], scope))])
                return self._lower_product(args[0], args[1], scope)
            case "term" | "iterate":
                return self._lower_item(node, scope)
            case "grad" | "value":
                return self._lower_oracle_call(node, scope)
            case "div":
                weight = nonlinear.lower_reciprocal(self.lower_coefficient(args[1], scope), node)
                return sum_lowered(node.kind, [(weight, self.lower_node(args[0], scope))])
            case "named":
                self._names[args[0]] = node
                return self.lower_node(args[0], scope)
            case "point":
                return self.intern_unknown(node, lambda: self.add_free_point(node, CERTAIN))
            case "zero":
                return {}
            case "param" | "index":
                if node in self.parameter_definitions:
                    return self.lower_scalar(self.parameter_definitions[node], self.top_scope)
                return Form.from_constant(self.symbols.intern_parameter(node)[0])
            case "inner":
                return self.symbols.build_inner_product(
                    self.lower_vector(args[0], scope), self.lower_vector(args[1], scope)
                )
            case "pow":
                return self._lower_power(node, build.strip_names(args[0]), build.shift_index(args[1]), scope)
            case "norm":
                return nonlinear.lower_norm(self.lower_vector(args[0], scope), node)
            case "subgrad":
                return lower_subgradient(self, node, scope)
            case "prox":
                return lower_proximal_point(self, node, self.close_label(self._names.get(node, node), scope), scope)
            case "sqrt" | "exp" | "log":
                rules = {"sqrt": nonlinear.lower_sqrt, "exp": nonlinear.lower_exp, "log": nonlinear.lower_log}
                return Form.from_constant(rules[op](self.lower_coefficient(args[0], scope), node))
            case "abs":
                value = self.lower_coefficient(args[0], scope)
                return Form.from_constant(nonlinear.lower_extremum([value, -value], 1, node))
            case "min" | "max":
                return self._aggregates.lower_extremum(node, args, scope)
            case "sum" | "minover" | "maxover":
                return self._aggregates.lower_range(node, scope)
            case "mean":
                return lower_mean(self, node, scope)
            case "expect" | "expect_at":
                return lower_expectation(self, node, scope)
            case "coin":
                return Form.from_constant(self._lower_bernoulli(build.make_item("coin", node.name, args[0]), scope))
            case _:
                assert_never(op)

    def _lower_component(self, node: Node, scope: LoweringScope) -> LoweredComponent:
        if node.op == "which":
            return LoweredComponent(node, CERTAIN, node)
        self.visited_items[node, scope.expectation] = None
        return self.schedule.get_component(node, scope)

    def _split_weight(self, node: Node, scope: LoweringScope) -> tuple[Coef, Vec]:
        """A term of a vector sum, with its weight not yet multiplied in."""
        if node.op == "mul" and not scope.bindings:
            return self.lower_coefficient(node.args[0], scope), self.lower_node(node.args[1], scope)
        return ONE, self.lower_node(node, scope)

    def _lower_oracle_call(self, node: Node, scope: LoweringScope) -> Any:
        function, point = node.args
        if is_declared(build.strip_names(function)):
            query = self.oracles.query_gradient if node.op == "grad" else self.oracles.query_value
            return query(self.get_oracle(function, scope), self.lower_query_point(point, scope))
        if node.op == "grad":
            return self.lower_vector(expand_gradient(function, point), scope)
        if not contains_op([function], "expect", "expect_at"):
            return self.lower_scalar(expand_value(function, point), scope)
        # Substituted into the formula, a random point would be averaged along with it.
        variable = build.make_fresh_variable(HERE, function.free)
        bindings = {**scope.bindings, variable: self.lower_vector(point, scope)}
        return self.lower_scalar(expand_value(function, variable), replace(scope, bindings=bindings))

    def _lower_product(self, left: Node, right: Node, scope: LoweringScope) -> Form:
        if left.op == "num":
            factor = self.lower_coefficient(left, scope)
            return self.lower_scalar(right, scope).multiply_by(factor)
        sides = [(self.lower_scalar(side, scope), side) for side in (left, right)]
        # The weight is a coefficient if either side is, and otherwise a side that is not random.
        (weight, label), (form, other) = sorted(sides, key=lambda s: (bool(s[0].slots), not s[0].is_constant()))
        if not weight.is_constant() and not form.slots:
            form = Form.from_constant(self.lower_coefficient(other, scope))
        return form.multiply_by(self.lower_coefficient(label, scope))

    def _lower_power(self, node: Node, base: Node, exponent: Node, scope: LoweringScope) -> Form:
        if exponent == build.ONE:
            return self.lower_scalar(base, scope)
        if base.op == "norm" and exponent.op == "num" and exponent.number % 2 == 0:
            if exponent.number == 2:
                vector = self.lower_vector(base.args[0], scope)
                return self.symbols.build_inner_product(vector, vector)
            base, exponent = build.norm2(base.args[0]), build.num(exponent.number / 2)
        elif exponent == build.num(2) and base.op in ("mul", "div") and not self.setting.is_constant(base):
            return self.lower_scalar(base.with_args([build.make_node("pow", arg, 2) for arg in base.args]), scope)
        return Form.from_constant(self.nonlinear.lower_power(self.lower_coefficient(base, scope), exponent, node))

    def _lower_bernoulli(self, node: Node, scope: LoweringScope) -> Coef:
        outcome = self.schedule.get_outcome(node, scope)
        if outcome is not None:
            return fmpq(outcome)
        value, is_new = self.symbols.intern_parameter(node)
        if is_new:
            self.symbols.add_bound(value * (1 - value), "==")
        return value

    def _lower_item(self, node: Node, scope: LoweringScope) -> Any:
        self.visited_items[node, scope.expectation] = None
        body = self._find_definition(node)
        if body is None:
            # The start of a recurrence is not random; an item that is not unrolled may be.
            is_start = node.args[0].op == "num" and node.name in self.setting.rules
            slots, key = (CERTAIN, None) if is_start else self.schedule.find_dependence([node], scope)
            return self.intern_opaque(node, slots, key)
        if body.kind is not node.kind:
            raise InputError(f"{node.name} names both a sequence of scalars and one of vectors; rename one")
        if (node, scope) in self._items_in_progress:
            raise InputError(f"{node.name} is defined in terms of itself; define each item from earlier ones")
        self._items_in_progress.add((node, scope))
        self._names[body] = node
        try:
            return self.lower_node(body, scope)
        finally:
            self._items_in_progress.remove((node, scope))

    def _find_definition(self, node: Node) -> Node | None:
        """What an item unrolls to. Leaving it unknown is always sound, so the plan is free to say where to stop."""
        multiples, offset = build.split_index(node.args[0])
        if not multiples:
            return self.setting.get_definition(node.name, offset)
        rule = self.setting.rules.get(node.name)
        if rule is None or not self.domain.implies_nonnegative(build.shift_index(node.args[0], -rule.first)):
            return None
        is_unrolled = multiples == {self.plan.variable: 1} and offset - rule.reach >= self.plan.anchor
        return rule.instantiate_at(node.args[0]) if is_unrolled or node.name not in self.setting.recursive else None
