"""Answers an instance's queries of values, gradients, subgradients and proximal points."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from itertools import product
from operator import add
from typing import Any, Protocol

from proofcheck.recheck.conditions import list_properties
from proofcheck.recheck.errors import CheckUnsupported, require
from proofcheck.recheck.members import Curve, Explicit, Table, clamp
from proofcheck.recheck.reals import Real, Vector
from proofcheck.recheck.statement import Statement
from proofcheck.recheck.trees import Tree


class InstanceEvaluator(Protocol):
    size: int
    component_count: int

    def read_number(self, data: Any) -> Real: ...
    def read_vector(self, data: Any) -> Vector: ...
    def evaluate_at(self, tree: Tree, variable: Tree | None, value: Any, context: Any) -> Any: ...


@dataclass(frozen=True)
class WeightedMember:
    """One weighted term of a function: a member of the instance, or an expression `tree` in `variable`."""

    weight: Real
    tree: Tree
    member: Explicit | Table | None = None
    variable: Tree | None = None
    is_component: bool = False


def get_degree(tree: Tree, variable: Tree) -> int:
    """Return a bound on the degree of `tree` in the point `variable`, or 3 if it is no quadratic polynomial."""
    if variable not in tree.variables or tree == variable:
        return int(tree == variable)
    if tree.op == "pow" and tree.args[1].data == 2:
        return 2 * get_degree(tree.args[0].args[0] if tree.args[0].op == "norm" else tree.args[0], variable)
    degrees = [get_degree(arg, variable) for arg in tree.args]
    if tree.op == "add" or (tree.op == "div" and not degrees[1]):
        return max(degrees)
    return sum(degrees) if tree.op in ("mul", "inner") else 3


class InstanceOracles:
    def __init__(
        self, evaluator: InstanceEvaluator, statement: Statement, data: Mapping[str, Any], scale: Real
    ) -> None:
        self._evaluator, self._statement, self._data, self._scale = evaluator, statement, data, scale
        self.members: dict[Tree, list[Explicit | Table]] = {}

    def get_members(self, tree: Tree) -> list[Explicit | Table]:
        """Return the members for a declared function, operator or set: one, or one for each component."""
        if tree not in self.members:
            records = self._data["members"][tree.data]
            require(
                len(records) in (1, self._evaluator.component_count), f"{tree.data} has the wrong number of members"
            )
            require(tree.op != "set" or len(records) == 1, f"the set {tree.data} has components")
            self.members[tree] = [self._parse_member(record, tree) for record in records]
        return self.members[tree]

    def _parse_member(self, record: Mapping[str, Any], tree: Tree) -> Explicit | Table:
        """Scaling by s multiplies points and slopes by s, and values by s²."""
        evaluator, scale = self._evaluator, self._scale
        if record.get("samples") is not None:
            return Table(
                record["samples"], evaluator.read_vector, lambda value: evaluator.read_number(value) * scale * scale
            )
        member = Explicit.parse(record, evaluator.size, evaluator.read_number)
        require(
            tree.op != "function" or member.matrix == member.transpose().matrix,
            f"the matrix of {tree.data} is not symmetric",
        )
        entries = [
            entry for row in (*member.matrix, *(piece for c in member.curves for piece in c.pieces)) for entry in row
        ]
        require(
            tree.op != "set" or all(entry == 0 for entry in (member.constant, *entries)),
            f"the set {tree.data} is not a box",
        )
        curves = [
            Curve(
                [(a, b * scale) for a, b in c.pieces],
                [t * scale for t in c.knots],
                (c.domain[0] and c.domain[0] * scale, c.domain[1] and c.domain[1] * scale),
            )
            for c in member.curves
        ]
        return Explicit(curves, member.matrix, member.constant * scale * scale)

    def get_last_choice(self) -> int:
        """Return the last step for which the instance chooses a subgradient."""
        tables = [
            member.get("samples") or () for members in self._data.get("members", {}).values() for member in members
        ]
        labels = [*self._data.get("choices", {}), *(sample.get("label", "") for table in tables for sample in table)]
        return max((int(match[1]) for label in labels if (match := re.search(r"\[(\d{1,18})\]$", label))), default=0)

    def split(
        self, tree: Tree, context: Any, weight: Real = Fraction(1), variable: Tree | None = None
    ) -> Iterator[WeightedMember]:
        """Yield the terms of a function, or with `variable`, of a scalar as a function of that point."""
        args = tree.args
        if tree.op == "add":
            for arg in args:
                yield from self.split(arg, context, weight, variable)
        elif tree.op == "mul" and variable not in args[0].variables:
            yield from self.split(
                args[1], context, weight * self._evaluator.evaluate_at(args[0], None, None, context), variable
            )
        elif tree.op == "lambda":
            yield from self.split(args[1], context, weight, args[0])
        elif variable is not None and tree.op == "value" and args[1] == variable and variable not in args[0].free:
            yield from self.split(args[0], context, weight)
        elif variable is not None:
            yield WeightedMember(weight, tree, variable=variable)
        elif args and args[0].args:
            raise CheckUnsupported(f"the {tree.op} of a combination of functions is taken")
        elif tree.op == "component":
            members, index = self.get_members(args[0]), int(self._evaluator.evaluate_at(args[1], None, None, context))
            yield WeightedMember(weight, args[0], members[index % len(members)], is_component=True)
        else:
            members = self.get_members(args[0] if args else tree)
            for member in members:
                if args and isinstance(member, Table):
                    raise CheckUnsupported("the adjoint of a table is taken")
                adjusted = member.transpose() if args and isinstance(member, Explicit) else member
                yield WeightedMember(
                    weight / len(members), args[0] if args else tree, adjusted, is_component=len(members) > 1
                )

    def has_property(self, part: WeightedMember, *names: str) -> bool:
        """Return whether the statement declares one of `names` for the member of `part`."""
        is_whole = len(self.get_members(part.tree)) == 1
        subjects = (True, False) if is_whole else (True,)
        return any(name in names for each in subjects for name, _ in list_properties(self._statement, part.tree, each))

    def combine_explicit(self, parts: list[WeightedMember], context: Any) -> Explicit:
        """Return the sum of the parts that are not tables."""
        terms = [(part.weight, part.member or self._fit_quadratic(part, context)) for part in parts]
        return Explicit.combine(
            [(w, member) for w, member in terms if isinstance(member, Explicit)], self._evaluator.size
        )

    def _fit_quadratic(self, part: WeightedMember, context: Any) -> Explicit:
        if part.variable is None or get_degree(part.tree, part.variable) > 2:
            raise CheckUnsupported("a formula that is not quadratic is differentiated")
        span = range(self._evaluator.size)

        def get_value(*units: int) -> Real:
            return self._evaluator.evaluate_at(
                part.tree, part.variable, Vector(Fraction(units.count(j)) for j in span), context
            )

        constant, values = get_value(), [get_value(j) for j in span]
        hessian = [[get_value(i, j) - values[i] - values[j] + constant for j in span] for i in span]
        curves = [Curve([(hessian[j][j], values[j] - constant - hessian[j][j] / 2)]) for j in span]
        return Explicit(curves, [[hessian[i][j] * (i != j) for j in span] for i in span], constant)

    def compute_value(self, parts: list[WeightedMember], point: Vector, context: Any) -> Real:
        values = []
        for part in parts:
            require(part.tree.op != "operator" or part.variable, "an operator has no scalar value")
            if isinstance(part.member, Table):
                values.append(part.member.get_samples(point)[0].f * (part.tree.op != "set"))
            elif part.member is not None:
                require(
                    part.weight > 0 or not any(curve.is_bounded for curve in part.member.curves),
                    "an infinite value has a weight <= 0",
                )
                values.append(part.member.compute_value(point))
            else:
                values.append(self._evaluator.evaluate_at(part.tree, part.variable, point, context))
        return sum(part.weight * value for part, value in zip(parts, values, strict=True))

    def query(self, tree: Tree, context: Any, label: str | None) -> Any:
        parts = list(self.split(tree.args[0], context))
        *steps, point = (
            self._evaluator.evaluate_at(arg, None, None, context)
            for arg in tree.args[1 : 3 if tree.op == "prox" else 2]
        )
        tables = [(part.weight, part.member) for part in parts if isinstance(part.member, Table)]
        if tree.op == "value":
            return self.compute_value(parts, point, context)
        if tree.op == "prox":
            require(steps[0] > 0, "a proximal step is not positive")
            if not tables:
                return self.combine_explicit(parts, context).compute_proximal_point(steps[0], point)
            if len(parts) > 1 or not (
                parts[0].weight > 0 and self.has_property(parts[0], "convex", "monotone", "convex set")
            ):
                raise CheckUnsupported("a proximal map is taken of a table in a sum, or of one that is not monotone")
            return tables[0][1].compute_proximal_point(steps[0] * tables[0][0], point)
        if tree.op == "grad":
            for _, table in tables:
                table.is_single_valued = True
            slope = self.combine_explicit(parts, context).compute_gradient(point)
        else:
            choice = self._data.get("choices", {}).get(label)
            target = self._evaluator.read_vector(choice or ["0"] * self._evaluator.size)
            slope = Vector(
                map(
                    clamp,
                    target.entries,
                    self._combine_subdifferentiable(parts, context).get_subdifferential(point),
                    strict=True,
                )
            )
        for weight, table in tables:
            samples = table.get_samples(point)
            slope += next((sample for sample in samples if sample.label == label), samples[0]).g * weight
        return slope

    def _combine_subdifferentiable(self, parts: list[WeightedMember], context: Any) -> Explicit:
        """Return the explicit parts, after checking that the subdifferential of the sum has one meaning."""
        for part in parts:
            if part.tree.op == "function" and part.member is not None and not self.has_property(part, "differentiable"):
                is_convex = isinstance(part.member, Explicit) and part.member.satisfies_everywhere(
                    0, 1, 0, allows_jumps=True
                )
                if not (part.weight > 0 and (is_convex or self.has_property(part, "convex", "weakly convex"))):
                    raise CheckUnsupported(
                        "a subgradient is taken of a function that is neither convex nor differentiable"
                    )
            require(part.weight > 0 or part.tree.op != "set", "a set has a weight <= 0")
        return self.combine_explicit(parts, context)

    def is_subgradient(self, slope: Vector, parts: list[WeightedMember], point: Vector, context: Any) -> bool:
        intervals = self._combine_subdifferentiable(parts, context).get_subdifferential(point)
        options = [
            [s.g * -part.weight for s in part.member.get_samples(point)]
            for part in parts
            if isinstance(part.member, Table)
        ]
        remainders = (reduce(add, terms, slope) for terms in product(*options))
        return any(
            Vector(map(clamp, remainder.entries, intervals, strict=True)) == remainder for remainder in remainders
        )
