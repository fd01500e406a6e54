"""The points at which each function, operator or set is queried, and what the oracle returns there.

"Subgradient" also stands for the value of an operator and for a normal vector of a set.
"""

from collections.abc import Hashable
from dataclasses import dataclass, field

from proofcheck.errors import Unsupported
from proofcheck.kernel.catalogue import Profile, get_profile
from proofcheck.kernel.lowering.expectation_scopes import LoweredComponent, LoweringScope
from proofcheck.kernel.lowering.forms import CERTAIN, ONE, Form, Slots, Vec, subtract_vectors
from proofcheck.kernel.lowering.symbol_table import SymbolTable
from proofcheck.kernel.syntax.build import make_node
from proofcheck.kernel.syntax.node import Node
from proofcheck.kernel.syntax.setting import Setting


@dataclass(frozen=True, eq=False)
class QueryPoint:
    """Equal vectors share one query point."""

    vector: Vec
    label: Node
    slots: Slots
    scope: LoweringScope | None  # in which `label` is read


@dataclass
class OracleQuery:
    value: Form | None = None
    subgradients: list[Vec] = field(default_factory=list)
    is_single_valued: bool = False
    choices: dict[Hashable, Vec] = field(default_factory=dict)  # the subgradients that are chosen by name


@dataclass(eq=False)
class Oracle:
    function: Node
    component: LoweredComponent | None
    profile: Profile
    queries: dict[QueryPoint, OracleQuery] = field(default_factory=dict)

    @property
    def label(self) -> Node:
        return make_node("component", self.function, self.component.label) if self.component else self.function

    @property
    def slot(self) -> int | None:
        """The slot of a drawn or averaged component."""
        return self.component.identity if self.component and isinstance(self.component.identity, int) else None

    @property
    def has_values(self) -> bool:
        return self.function.op not in ("operator", "set", "adjoint")

    def query_at(self, point: QueryPoint) -> OracleQuery:
        if point not in self.queries:
            self.queries[point] = OracleQuery()
        return self.queries[point]

    def get_slots(self, point: QueryPoint) -> Slots:
        return point.slots | (self.component.slots if self.component else CERTAIN)

    def get_fresh_slot(self, point: QueryPoint) -> int | None:
        """The component's slot, if it is drawn after all that `point` depends on. Only then is it unbiased."""
        slot = self.slot
        return slot if slot and all(other < slot for other in point.slots) else None


class OracleRegistry:
    def __init__(self, setting: Setting, symbols: SymbolTable) -> None:
        self._setting = setting
        self._symbols = symbols
        self._buckets: dict[tuple[int, int], list[QueryPoint]] = {}
        self.points: list[QueryPoint] = []
        self.by_function: dict[tuple[Node, LoweredComponent | None], Oracle] = {}

    def intern_oracle(self, function: Node, component: LoweredComponent | None = None) -> Oracle:
        if (function, component) not in self.by_function:
            subject = make_node("component", function, component.label) if component else function
            self.by_function[function, component] = Oracle(function, component, get_profile(self._setting, subject))
        return self.by_function[function, component]

    def intern_point(self, vector: Vec, label: Node) -> QueryPoint:
        bucket = self._buckets.setdefault((len(vector), sum(vector)), [])
        for point in bucket:
            if point.vector is vector or point.vector == vector:
                return point
        bucket.append(QueryPoint(vector, label, self._symbols.get_slots(vector), self._symbols.scope))
        self.points.append(bucket[-1])
        return bucket[-1]

    def count_queries(self) -> int:
        return sum(len(oracle.queries) for oracle in self.by_function.values())

    def create_subgradient(self, oracle: Oracle, point: QueryPoint, label: Node) -> Vec:
        first = next((query.subgradients[0] for query in oracle.queries.values() if query.subgradients), None)
        return self._symbols.add_offset_vector(first, label, oracle.get_slots(point), point.scope)

    def query_value(self, oracle: Oracle, point: QueryPoint) -> Form:
        if not oracle.has_values:
            raise Unsupported("an operator or a set has no scalar values")
        query, slots = oracle.query_at(point), oracle.get_slots(point)
        if query.value is None:
            if oracle.get_fresh_slot(point):
                query.value = Form(self.query_value(self.intern_oracle(oracle.function), point).terms, slots)
            else:
                query.value = self._symbols.add_value(make_node("value", oracle.label, point.label), slots)
        return query.value

    def query_gradient(self, oracle: Oracle, point: QueryPoint) -> Vec:
        if oracle.function.op not in ("operator", "adjoint") and not oracle.profile.has_property("differentiable"):
            raise Unsupported("a gradient is taken of a function that is not declared differentiable")
        return self._query_single_value(oracle, point)

    def _query_single_value(self, oracle: Oracle, point: QueryPoint) -> Vec:
        query = oracle.query_at(point)
        if not query.is_single_valued:
            label, slot = make_node("grad", oracle.label, point.label), oracle.get_fresh_slot(point)
            earlier, query.subgradients, query.is_single_valued = query.subgradients, [], True
            if slot:
                noise = self._symbols.add_atom(label, slot, oracle.get_slots(point), False, point.scope)
                query.subgradients = [
                    {**self._query_single_value(self.intern_oracle(oracle.function), point), noise: ONE}
                ]
            else:
                query.subgradients = earlier[:1] or [self.create_subgradient(oracle, point, label)]
            for subgradient in earlier:
                self.add_subgradient(oracle, point, subgradient)
        return query.subgradients[0]

    def choose_subgradient(self, oracle: Oracle, point: QueryPoint, label: Node, name: Hashable) -> Vec:
        """Any subgradient, and the same one for the same `name`."""
        if oracle.profile.has_property("differentiable"):
            return self.query_gradient(oracle, point)
        choices = oracle.query_at(point).choices
        if name not in choices:
            choices[name] = self.create_subgradient(oracle, point, label)
            self.add_subgradient(oracle, point, choices[name])
            if (slot := oracle.get_fresh_slot(point)) and oracle.profile.has_property("convex"):
                self.add_subgradient(
                    self.intern_oracle(oracle.function), point, self._symbols.average_from(choices[name], slot)
                )
        return choices[name]

    def add_subgradient(self, oracle: Oracle, point: QueryPoint, subgradient: Vec) -> None:
        query = oracle.query_at(point)
        if oracle.profile.has_property("differentiable") and not query.is_single_valued:
            query.subgradients.append(subgradient)
            self._query_single_value(oracle, point)
        elif query.is_single_valued:
            if subgradient is not query.subgradients[0]:
                self._symbols.equations.append(subtract_vectors(subgradient, query.subgradients[0]))
        elif subgradient not in query.subgradients:
            query.subgradients.append(subgradient)

    def complete_queries(self) -> None:
        """Give every query a value and a subgradient.

        A convex function may have no subgradient on the boundary of its domain. But the lower convex envelope of its
        finitely many samples is polyhedral, has the same values, and keeps the subgradients that were given. Its
        subgradients satisfy all the conditions, and they add up without any qualification.
        """
        for oracle in sorted(self.by_function.values(), key=lambda oracle: oracle.component is None):
            for point, query in list(oracle.queries.items()):
                if oracle.has_values:
                    self.query_value(oracle, point)
                if query.subgradients:
                    continue
                if oracle.profile.has_property("differentiable"):
                    self._query_single_value(oracle, point)
                elif oracle.function.op == "set":
                    query.subgradients.append({})
                elif oracle.profile.conditions:
                    label = make_node("subgrad", oracle.label, point.label, name="\\tilde{g}")
                    query.subgradients.append(self.create_subgradient(oracle, point, label))
