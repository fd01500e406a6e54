"""Values, gradients, subgradients and proximal points, with a record of what is a subgradient where."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field

from proofcheck.recheck.atoms import Algebra, Dependency
from proofcheck.recheck.coefficients import Coefficient, get_hash_key
from proofcheck.recheck.conditions import Property, list_properties
from proofcheck.recheck.errors import CheckUnsupported
from proofcheck.recheck.identity import Form, combine_forms
from proofcheck.recheck.statement import Statement
from proofcheck.recheck.trees import Tree

DECLARED = ("function", "operator", "set", "adjoint")
_MONOTONE = ("convex", "convex set", "monotone")


@dataclass(frozen=True)
class FormulaFunction:
    """A function given by an expression."""

    compute_value: Callable[[Form], Form]
    compute_gradient: Callable[[Form], Form]


@dataclass(frozen=True)
class Function:
    """A declared function, operator or set, one of its components, or a weighted sum of `parts`."""

    tree: Tree
    component: Dependency | None = None
    parts: Sequence[tuple[Coefficient, Function | FormulaFunction]] = field(default=(), compare=False)


@dataclass
class Query:
    point: Form
    slopes: list[Form] = field(default_factory=list)  # subgradients, operator values or normal vectors
    derived: list[Form] = field(default_factory=list)  # those that a proximal step or the sum rule introduces


class Oracles:
    def __init__(self, algebra: Algebra, statement: Statement) -> None:
        self._algebra, self._statement, self._one = algebra, statement, algebra.field.one
        self.queries: dict[Function, dict[Hashable, Query]] = {}
        self.is_stated = False  # the terms come from the statement, which presupposes that they exist
        stated = statement.list_reachable(statement.claim, *statement.hypotheses)
        applied = statement.list_reachable(*(tree.args[0] for tree in stated if tree.op == "grad"))
        self._single_valued = {tree for tree in applied if tree.op == "operator"}

    def list_properties(self, function: Function) -> list[Property]:
        return list_properties(self._statement, function.tree, function.component is not None)

    def has_property(self, function: Function, *names: str) -> bool:
        return any(name in names for name, _ in self.list_properties(function))

    def get_query(self, function: Function, point: Form) -> Query:
        """Return the record at `point`. For a set, making one asserts that `point` lies in it."""
        return self.queries.setdefault(function, {}).setdefault(self._algebra.freeze(point), Query(point))

    def is_in_domain(self, function: Function, point: Form) -> bool:
        """Return whether `point` is known to lie in each set among the terms of `function`."""
        sets = [
            part
            for _, part in function.parts or [(1, function)]
            if isinstance(part, Function) and part.tree.op == "set"
        ]
        return all(self._algebra.freeze(point) in self.queries.get(part, ()) for part in sets)

    def _make_atom(self, op: str, function: Function, point: Form, *labels: Hashable) -> Form:
        dependencies = self._algebra.get_dependencies(point)
        key = op, function.tree, function.component, self._algebra.freeze(point), dependencies, *labels
        own = [label for label in (function.component, *labels) if isinstance(label, Dependency)]
        return self._algebra.make_atom(key, dependencies.union(own), op != "value")

    def compute_value(self, function: Function | FormulaFunction, point: Form, skips_sets: bool = False) -> Form:
        if isinstance(function, FormulaFunction):
            return function.compute_value(point)
        if function.parts:
            return combine_forms(
                (weight, self.compute_value(part, point, skips_sets)) for weight, part in function.parts
            )
        if function.tree.op == "set" and skips_sets:
            return {}
        if function.tree.op != "function":
            raise CheckUnsupported("an operator or a set has no scalar value")
        return self._make_atom("value", function, point)

    def compute_gradient(self, function: Function | FormulaFunction, point: Form) -> Form:
        if isinstance(function, FormulaFunction):
            return function.compute_gradient(point)
        if function.parts:
            return combine_forms((weight, self.compute_gradient(part, point)) for weight, part in function.parts)
        if not self.is_single_valued(function):
            raise CheckUnsupported("a gradient is taken of a function that is not declared differentiable")
        return self._make_atom("grad", function, point)

    def is_single_valued(self, function: Function | FormulaFunction) -> bool:
        if isinstance(function, FormulaFunction) or function.parts:
            return isinstance(function, FormulaFunction) or all(
                self.is_single_valued(part) for _, part in function.parts
            )
        if function.tree.op == "function":
            return self.has_property(function, "differentiable")
        return function.tree in self._single_valued or self.has_property(
            function, "linear", "Lipschitz operator", "nonexpansive"
        )

    def choose_subgradient(self, function: Function, point: Form, *labels: Hashable) -> Form:
        """Return any subgradient at `point`, the same one for the same `labels`."""
        if self.is_single_valued(function):
            return self.compute_gradient(function, point)
        if not (self.is_stated or self.is_in_domain(function, point)):
            raise CheckUnsupported("a proof takes a normal vector at a point that is not known to lie in the set")
        slope = self._make_atom("subgradient", function, point, *labels)
        self.add_slope(function, point, slope)
        return slope

    def compute_proximal_point(self, function: Function, step: Coefficient, start: Form) -> Form:
        algebra = self._algebra
        algebra.require(step, ">", "a proximal step")
        parts = function.parts or [(self._one, function)]
        declared = [(weight, part) for weight, part in parts if isinstance(part, Function)]
        is_monotone = len(declared) == len(parts) and all(
            self.has_property(part, *_MONOTONE) and algebra.region.implies(weight, ">") for weight, part in declared
        )
        if not (self.is_stated or (is_monotone and sum(part.tree.op == "set" for _, part in declared) <= 1)):
            raise CheckUnsupported("a proof takes a proximal point that is not shown to exist")
        # A monotone operator has one proximal point, so a recorded sample that leads to `start` is that point.
        for query in self.queries.get(function, {}).values() if is_monotone else ():
            move = algebra.subtract(start, query.point)
            for slope in [*map(algebra.rewrite, query.slopes), *([{}] if function.tree.op == "set" else [])]:
                pivot = next(iter(slope), None) if function.tree.op == "set" else None
                size = move[pivot] / slope[pivot] if pivot in move else step
                if move == combine_forms([(size, slope)]) and (
                    size is step or (algebra.region.implies(size, ">=") and algebra.region.implies(slope[pivot], "!="))
                ):
                    return query.point
        slope = self._make_atom(
            "proximal slope", function, start, get_hash_key(step), *algebra.get_coefficient_dependencies(step)
        )
        point = combine_forms([(self._one, start), (-step, slope)])
        if not self.add_slope(function, point, slope, is_derived=True):
            raise CheckUnsupported("a proximal map is taken of a function that is neither convex nor differentiable")
        return point

    def add_slope(self, function: Function, point: Form, slope: Form, is_derived: bool = False) -> bool:
        """Record that `slope` is a subgradient at `point`. Return False if the classes give that no meaning."""
        algebra = self._algebra
        if self.is_single_valued(function):
            if is_derived:
                self.get_query(function, point).derived.append(slope)
            self.get_query(function, point).slopes.append(slope)
            algebra.equate_to_zero(algebra.subtract(self.compute_gradient(function, point), slope))
            return True
        if has_slopes := self._has_slopes(function):
            query = self.get_query(function, point)
            query.derived += [slope] if is_derived and slope not in query.derived else []
            query.slopes += [] if slope in query.slopes else [slope]
        return (bool(function.parts) and self._apply_sum_rule(function, point, slope)) or has_slopes

    def _has_slopes(self, function: Function) -> bool:
        own_class = self._statement.list_class_hypotheses(function.tree, function.component is not None)
        if function.tree.op in DECLARED[1:] or (own_class and all(each.op == "obeys" for each in own_class)):
            return True
        return self.has_property(function, "convex", "weakly convex", "differentiable")

    def _apply_sum_rule(self, function: Function, point: Form, slope: Form) -> bool:
        """Write `slope` as a weighted sum of subgradients of the parts.

        A proof sees finitely many samples, and their convex envelope is polyhedral, so no qualification is needed.
        """
        algebra = self._algebra
        rough = [
            (w, part) for w, part in function.parts if isinstance(part, Function) and not self.is_single_valued(part)
        ]
        if not all(self._has_slopes(part) and algebra.region.implies(weight, ">") for weight, part in rough):
            return False
        terms = [(-w, self.compute_gradient(part, point)) for w, part in function.parts if self.is_single_valued(part)]
        labels = function.tree, algebra.freeze(slope), *algebra.get_dependencies(slope)
        for index, (weight, part) in enumerate(rough[1:]):
            share = self._make_atom("share", part, point, index, *labels)
            self.add_slope(part, point, share, is_derived=True)
            terms.append((-weight, share))
        weight, part = rough[0]
        self.add_slope(part, point, combine_forms([(1 / weight, combine_forms([(self._one, slope), *terms]))]))
        return True
