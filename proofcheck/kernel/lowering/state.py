"""The mutable state of one lowering, and the operations that every lowering rule uses."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from typing import Any

from flint import fmpq

from proofcheck.errors import Unsupported
from proofcheck.kernel.algebra.ratio import Coef, to_rational
from proofcheck.kernel.lowering.expectation_scopes import (
    DrawSchedule,
    Expectation,
    LoweredComponent,
    LoweringScope,
    Outcomes,
    SlotTaken,
)
from proofcheck.kernel.lowering.forms import ONE, PAST, Form, Slots, Vec, combine_linearly
from proofcheck.kernel.lowering.nonlinear_scalars import NonlinearScalars
from proofcheck.kernel.lowering.oracles import Oracle, OracleRegistry, QueryPoint
from proofcheck.kernel.lowering.plan import LoweringPlan
from proofcheck.kernel.lowering.symbol_table import SymbolTable
from proofcheck.kernel.lowering.well_definedness import HERE
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.calculus import is_declared
from proofcheck.kernel.syntax.node import Kind, Node, contains_op, walk_subtrees
from proofcheck.kernel.syntax.setting import Setting
from proofcheck.kernel.syntax.statement import Domain


class LoweringState(ABC):
    def __init__(self, setting: Setting, domain: Domain, plan: LoweringPlan, roots: Iterable[Node]) -> None:
        self.setting, self.domain, self.plan = setting, domain, plan
        self.symbols = SymbolTable(uses_offsets=plan.bits > 0 and not plan.cancels)
        self.oracles = OracleRegistry(setting, self.symbols)
        self.nonlinear = NonlinearScalars(
            self.symbols, {index: domain.get_lower_bound(index) for index in domain.variables}, plan
        )
        drawing_roots = [root for root in (*setting.hypotheses, *roots) if contains_op([root], "draw")]
        self.schedule = DrawSchedule(setting, walk_subtrees(*drawing_roots), domain.implies_nonnegative)
        self.parameter_definitions: dict[Node, Node] = {}  # from hypotheses such as `α = 1/L`
        self.free_points: dict[Node, Vec] = {}
        self.visited_items: dict[tuple[Node, Expectation | None], None] = {}  # an ordered set; draws count too
        self._scopes: dict[tuple[Expectation | None, Outcomes, int], LoweringScope] = {}
        self._unknowns: dict[Hashable, Any] = {}
        self.top_scope = self.symbols.scope = self.get_scope(None)
        self.top_scope.cache.update({atom.label: {number: ONE} for number, atom in enumerate(self.symbols.atoms)})
        self.top_scope.cache.update({label: Form({(number,): ONE}) for number, label in enumerate(self.symbols.values)})

    @abstractmethod
    def _apply_rule(self, node: Node, scope: LoweringScope) -> Any:
        """Lower `node` by the rule for its operation."""

    def count_entries(self) -> int:
        """Grows with every new unknown, query, fact or side condition."""
        return self.symbols.count_entries() + self.oracles.count_queries()

    def get_scope(
        self, expectation: Expectation | None, outcomes: Outcomes = frozenset(), slot_offset: int = 0
    ) -> LoweringScope:
        """The shared scope with no bindings."""
        key = expectation, outcomes, slot_offset
        if key not in self._scopes:
            self._scopes[key] = LoweringScope(*key)
        return self._scopes[key]

    def drop_bindings(self, scope: LoweringScope) -> LoweringScope:
        return self.get_scope(scope.expectation, scope.outcomes, scope.slot_offset)

    def intern_unknown[T](self, key: Hashable, create: Callable[[], T]) -> T:
        if key not in self._unknowns:
            self._unknowns[key] = create()
        unknown: T = self._unknowns[key]
        return unknown

    def lower_node(self, node: Node, scope: LoweringScope) -> Any:
        """A Form, Vec or LoweredComponent, according to the kind of `node`."""
        if (result := scope.cache.get(node)) is not None:
            return result
        if scope.bindings and node in scope.bindings:
            return scope.bindings[node]
        if scope.bindings and node.free.isdisjoint(scope.bindings):
            result = self.lower_node(node, self.drop_bindings(scope))
            highest_slot = max(self.get_slots(result), default=PAST)
            if scope.slot_limit is not None and highest_slot >= scope.slot_limit:
                raise SlotTaken(highest_slot)
        else:
            result = self._apply_rule(node, scope)
        scope.cache[node] = result
        return result

    def lower_scalar(self, node: Node, scope: LoweringScope) -> Form:
        form: Form = self.lower_node(node, scope)
        return form

    def lower_vector(self, node: Node, scope: LoweringScope) -> Vec:
        vector: Vec = self.lower_node(node, scope)
        return vector

    def lower_coefficient(self, node: Node, scope: LoweringScope | None = None) -> Coef:
        """A scalar that is not random, as a coefficient."""
        scope = scope or self.top_scope
        if node.is_number:
            return self._evaluate_number(node, self.drop_bindings(scope) if scope.bindings else scope)
        form: Form = self.lower_node(node, scope)
        if len(form.terms) == 1 and not form.slots and () in form.terms:
            return form.terms[()]
        plain = build.strip_names(node)
        if plain.op == "pow" and plain.args[0].op == "norm" and not (form.slots or form.is_constant()):
            # As the square of a norm it takes part in Cauchy–Schwarz.
            return self.nonlinear.lower_power(self.lower_coefficient(plain.args[0], scope), plain.args[1], plain)
        return self.nonlinear.convert_to_coefficient(form, node)

    def _evaluate_number(self, node: Node, scope: LoweringScope) -> Coef:
        """Plain arithmetic needs no forms, and is most of a method with irrational steps."""
        result: Coef | None = scope.number_cache.get(node.digest)
        if result is None:
            values = [self._evaluate_number(arg, scope) for arg in node.args]
            match node.op:
                case "num":
                    result = ONE if node.data == 1 else to_rational(node.number)
                case "add":
                    result = sum(values[1:], values[0])
                case "mul":
                    result = values[0] * values[1]
                case "div":
                    result = values[0] * self.nonlinear.lower_reciprocal(values[1], node)
                case "pow":
                    result = self.nonlinear.lower_power(values[0], node.args[1], node)
                case "sqrt":
                    result = self.nonlinear.lower_sqrt(values[0], node)
                case op:
                    raise Unsupported(f"'{op}' is not an operation on plain numbers")
            scope.number_cache[node.digest] = result = fmpq() if result == 0 else result
        return result

    def get_slots(self, lowered: Form | Vec | LoweredComponent) -> Slots:
        return self.symbols.get_slots(lowered) if isinstance(lowered, dict) else lowered.slots

    def intern_opaque(self, node: Node, slots: Slots, key: Hashable) -> Any:
        """An unknown that stands for `node`. See `DrawSchedule.find_dependence` for `slots` and `key`."""
        if node.kind is Kind.VECTOR:
            return self.intern_unknown((node, key), lambda: self.add_free_point(node, slots))
        if self.setting.is_constant(node):
            return Form.from_constant(self.symbols.intern_parameter(node)[0])
        return self.intern_unknown((node, key), lambda: self.symbols.add_value(node, slots))

    def add_free_point(self, node: Node, slots: Slots) -> Vec:
        vector = self.add_point(node, slots)
        self.free_points.setdefault(node, vector)
        return vector

    def add_point(self, label: Node, slots: Slots) -> Vec:
        return self.symbols.add_offset_vector(next(iter(self.free_points.values()), None), label, slots)

    def get_oracle(self, function: Node, scope: LoweringScope) -> Oracle:
        function = build.strip_names(function)
        if function.op == "component":
            mean = build.strip_names(function.args[0])
            if mean.op not in ("function", "operator"):
                raise Unsupported("a component of a combination of functions")
            return self.oracles.intern_oracle(mean, self.lower_node(function.args[1], scope))
        if not is_declared(function) and (function.free & scope.bindings.keys() or self._may_be_random(function)):
            raise Unsupported("a combination of functions that changes from step to step")
        if function.op == "adjoint" and build.strip_names(function.args[0]).op != "operator":
            raise Unsupported("the adjoint of anything but a declared operator")
        return self.oracles.intern_oracle(function)

    def _may_be_random(self, function: Node) -> bool:
        return any(
            node.op in ("iterate", "draw", "coin") or (node.op == "term" and node.name in self.setting.random_scalars)
            for node in self.setting.list_reachable(function)
        )

    def lower_query_point(self, node: Node, scope: LoweringScope) -> QueryPoint:
        return self.oracles.intern_point(self.lower_vector(node, scope), self.close_label(node, scope))

    def close_label(self, node: Node, scope: LoweringScope) -> Node:
        """`node` with each bound point variable replaced by the label of the query point that it stands for."""
        variables = node.free & scope.bindings.keys() if scope.bindings else ()
        labels = {
            v: point.label for v in variables for point in self.oracles.points if point.vector is scope.bindings[v]
        }
        return build.substitute(node, labels) if labels else node


def bind_here(point: QueryPoint, scope: LoweringScope) -> LoweringScope:
    """`scope` with the variable HERE bound to `point`."""
    return replace(scope, bindings={**scope.bindings, HERE: point.vector})


def sum_lowered(kind: Kind, terms: Iterable[tuple[Coef, Any]]) -> Any:
    """Σ weight × term, for vectors or forms."""
    return combine_linearly(terms) if kind is Kind.VECTOR else Form.from_weighted_sum(terms)
