"""The interpreter in exact numbers, on the members of an instance."""

import re
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Any

from flint import fmpq

from proofcheck.errors import Rejected
from proofcheck.kernel import catalogue
from proofcheck.kernel.algebra.ratio import to_rational
from proofcheck.kernel.counterexample import numbers
from proofcheck.kernel.counterexample.explicit_members import (
    Interval,
    PiecewiseDerivative,
    PiecewiseQuadratic,
    enumerate_cells,
)
from proofcheck.kernel.counterexample.instance import ADJOINT, Instance, Table
from proofcheck.kernel.counterexample.interpreter import Env, Interpreter, Summand, parse_label_step
from proofcheck.kernel.counterexample.sampled_oracle import SampledOracle
from proofcheck.kernel.real import create_number_decoder
from proofcheck.kernel.syntax.build import make_leaf, make_node
from proofcheck.kernel.syntax.node import Kind, Node, walk_subtrees
from proofcheck.kernel.syntax.setting import Setting

_list_properties_of = lru_cache(maxsize=256)(catalogue.list_properties_of)
# With its constant c, each of these gives ⟨T(x) − T(y), x − y⟩ ≥ −c‖x − y‖².
_NEARLY_MONOTONE = frozenset({"weakly convex", "weakly monotone", "smooth", "Lipschitz operator"})


class ExactInterpreter(Interpreter):
    def __init__(self, setting: Setting, instance: Instance) -> None:
        super().__init__(setting, instance)
        self.final_checks: list[Callable[[], bool]] = []
        self.partially_checked: list[Node] = []  # the hypotheses at every step that were checked for some steps only
        self.declared: dict[Node, None] = {}  # the functions, operators and sets that were consulted

    @cached_property
    def members(self) -> dict[str, list[PiecewiseQuadratic | SampledOracle]]:
        size = self.instance.dimension
        return {
            name: [
                SampledOracle(name, member, size, self.read_entry)
                if isinstance(member, Table)
                else PiecewiseQuadratic.from_explicit(member, size)
                for member in members
            ]
            for name, members in self.instance.members.items()
        }

    @cached_property
    def read_entry(self) -> numbers.EntryReader:
        trees = self.instance.irrationals
        if trees is None:
            return to_rational
        number = create_number_decoder(list(trees.values()))
        return lambda entry: number(trees.get(entry, entry))

    def make_number(self, value: Fraction | int) -> Any:
        return to_rational(value)

    def make_vector(self, entries: Sequence[Any]) -> Any:
        return numbers.make_matrix([entries])

    def read_vector(self, entries: Sequence[Fraction]) -> Any:
        return numbers.make_vector(entries, self.instance.dimension, self.read_entry)

    def make_zero_vector(self) -> Any:
        return self.make_vector([fmpq()] * self.instance.dimension)

    def multiply(self, scalar: Any, other: Any) -> Any:
        return numbers.multiply(scalar, other)

    def compute_inner_product(self, left: Any, right: Any) -> Any:
        return numbers.compute_inner_product(left, right)

    def raise_to_power(self, base: Any, exponent: int) -> Any:
        return numbers.raise_to_power(base, exponent)

    def apply_function(self, op: str, args: Sequence[Any]) -> Any:
        return numbers.apply_scalar_function(op, args, self.instance.irrationals is not None)

    def get_free_variable(self, node: Node) -> Any:
        if node.op == "point" and node.name in self.instance.points:
            return self.read_vector(self.instance.points[node.name])
        value = self.instance.parameters.get(node.name) if node.op == "param" else None
        if value is None or (isinstance(value, Node) and value.kind is not Kind.SCALAR):
            raise Rejected(f"the instance gives no value for {node.name}")
        return self.evaluate_constant(value, self.env) if isinstance(value, Node) else to_rational(value)

    def get_free_item(self, op: str, name: str, index: int) -> Any:
        listed: Any = self.instance.terms if op == "term" else self.instance.iterates
        if (name, index) not in listed and name in self.instance.formulas:
            return self.evaluate_formula(op, name, index)
        earlier = [key for key in listed if key[0] == name and key[1] <= index]
        if not earlier:
            raise Rejected(f"the instance gives no value for item {index} of {name}")
        return to_rational(listed[max(earlier)]) if op == "term" else self.read_vector(listed[max(earlier)])

    def get_regular_index(self, name: str) -> int:
        """Return the index from which on the sequence `name` follows its rule or formula, or is constant."""
        listed = (*self.instance.terms, *self.instance.iterates, *self.setting.starts)
        next_indices = [index + 1 for other, index in listed if other == name]
        return max([0, *next_indices, *([self.setting.rules[name].first] if name in self.setting.rules else [])])

    @cached_property
    def last_choice(self) -> int:
        """The last step for which the instance chooses a subgradient."""
        # `InductiveStepInterpreter` labels the symbolic step with such a number, so the choice would hold at all steps.
        if label := next((label for label in self.instance.choices if re.search(r"\[\d{10,}\]$", label)), None):
            raise Rejected(f"expected a step of at most 9 digits in the label of a subgradient, got {label!r}")
        return max(map(parse_label_step, self.instance.choices), default=-1)

    def get_bernoulli_distribution(self, probability: Any) -> list[tuple[int, Any]]:
        if probability == 0 or probability == 1:
            return [(int(probability == 1), fmpq(1))]
        if not 0 < probability < 1:
            raise Rejected("a probability lies outside [0, 1]")
        return [(0, 1 - probability), (1, probability)]

    def count_members(self, name: str) -> int:
        count = len(self.instance.members.get(name, ()))
        if count not in (1, self.instance.components):
            raise Rejected(f"{name} needs one member, or one for each component")
        return count

    def get_member(self, part: Summand) -> PiecewiseQuadratic | SampledOracle:
        result = self.members[part.node.name][part.component]
        self.declared[part.node] = None
        if isinstance(result, SampledOracle):
            return self.get_adjoint_table(part.node) if part.adjoint else result
        if part.node.op == "set" and not (result.is_flat and self.count_members(part.node.name) == 1):
            raise Rejected(f"the set {part.node.name} is not one box")
        if part.node.op == "function" and not result.is_symmetric:
            raise Rejected(f"the matrix of the function {part.node.name} is not symmetric")
        return result.get_transpose() if part.adjoint else result

    def get_adjoint_table(self, operator: Node) -> SampledOracle:
        result = self.members.get(operator.name + ADJOINT, [])
        if len(result) != 1 or not isinstance(result[0], SampledOracle) or self.count_members(operator.name) != 1:
            raise Rejected(f"the table of {operator.name} has no table of its adjoint beside it")
        return result[0]

    def get_table(self, part: Summand) -> SampledOracle | None:
        result = None if part.node.op == "lambda" else self.get_member(part)
        return result if isinstance(result, SampledOracle) else None

    def declares_property(self, part: Summand, *properties: str) -> bool:
        """Return whether the setting declares `part` to have one of `properties`."""
        subjects = [make_node("component", part.node, make_leaf("which", "i"))]
        subjects += [part.node] if self.count_members(part.node.name) == 1 else []
        return any(name in properties for subject in subjects for name, _ in _list_properties_of(self.setting, subject))

    def find_piece_point(self, point: Any, shape: PiecewiseQuadratic) -> Sequence[Any]:
        """Return a point on the same piece of `shape` as `point`."""
        return list(point.entries())

    def query_oracle(self, op: str, part: Summand, point: Any) -> Any:
        if part.node.op == ("operator" if op == "value" else "set"):
            raise Rejected(f"the {part.node.op} {part.node.name} has no {op}")
        member = self.get_member(part)
        if isinstance(member, SampledOracle):
            member.single_valued |= op == "grad"
            entry = member.query_samples(point)[0]
            return entry.g if op == "grad" else fmpq() if part.node.op == "set" else entry.value
        if op == "value" and not (member.is_finite or part.weight > 0):
            raise Rejected(f"{part.node.name} takes infinite values, and its weight is not positive")
        x, near = point.entries(), self.find_piece_point(point, member)
        return member.evaluate_value(x, near) if op == "value" else self.make_vector(member.evaluate_gradient(x, near))

    def sum_explicit_members(self, parts: Sequence[Summand], env: Env) -> PiecewiseQuadratic:
        """Return the sum of `parts`, which are explicit members and quadratic formulas, as one piecewise quadratic."""
        terms = [
            (p.weight, self._interpolate_quadratic(p.node, env) if p.node.op == "lambda" else self.get_member(p))
            for p in parts
        ]
        shapes = [(weight, shape) for weight, shape in terms if isinstance(shape, PiecewiseQuadratic)]
        if len(shapes) < len(terms):
            raise Rejected("a sum that holds a table has no known class and no proximal map")
        return PiecewiseQuadratic.from_weighted_sum(
            shapes
            or [(fmpq(1), PiecewiseQuadratic([PiecewiseDerivative([(fmpq(), fmpq())])] * self.instance.dimension))]
        )

    def _interpolate_quadratic(self, formula: Node, env: Env) -> PiecewiseQuadratic:
        """Interpolate a `formula` of degree at most two from its values."""
        if _bound_degree(formula.args[1], formula.args[0]) > 2:
            raise Rejected("a formula that is not quadratic has no known class and no proximal map")
        span = range(self.instance.dimension)

        def at(*units: int, sign: int = 1) -> Any:
            point = self.make_vector([fmpq(sign * units.count(j)) for j in span])
            return self.query_sum("value", [Summand(fmpq(1), formula)], point, env)

        constant, unit_values = at(), [at(j) for j in span]
        rows = [[at(i, j) - unit_values[i] - unit_values[j] + constant for j in span] for i in span]
        slopes = [PiecewiseDerivative([(rows[j][j], (unit_values[j] - at(j, sign=-1)) / 2)]) for j in span]
        mixed = [[fmpq() if i == j else rows[i][j] for j in span] for i in span]
        return PiecewiseQuadratic(slopes, () if all(entry == 0 for row in mixed for entry in row) else mixed, constant)

    def split_tables(
        self, parts: Sequence[Summand], env: Env
    ) -> tuple[PiecewiseQuadratic, list[tuple[Any, SampledOracle]]]:
        """Return the sum of the explicit `parts`, and the weighted tables. Each must have a subdifferential."""
        tables = []
        for part in parts:
            oracle = self.get_table(part)
            is_unknown = part.node.op == "function" and not self.declares_property(
                part, "differentiable", "convex", "weakly convex"
            )
            if is_unknown and (oracle is not None or not self.sum_explicit_members([part], env).is_monotone()):
                raise Rejected(f"{part.node.name} is neither convex nor differentiable, so it has no subgradient")
            if oracle is not None:
                if not (part.weight > 0 or self.declares_property(part, "differentiable")):
                    raise Rejected(f"{part.node.name} has a weight that is not positive, so it has no subgradient")
                tables.append((part.weight, oracle))
        return self.sum_explicit_members([part for part in parts if self.get_table(part) is None], env), tables

    def get_subdifferential(self, shape: PiecewiseQuadratic, point: Any) -> list[Interval]:
        return shape.get_subdifferential(point.entries())

    def choose_subgradient(self, parts: list[Summand], point: Any, label: str, env: Env) -> Any:
        shape, tables = self.split_tables(parts, env)
        preferred = (
            self.read_vector(self.instance.choices[label])
            if label in self.instance.choices
            else self.make_zero_vector()
        )
        entries = []
        for entry, (lower, upper) in zip(preferred.entries(), self.get_subdifferential(shape, point), strict=True):
            if lower is not None and lower == upper:
                entries.append(lower)
                continue
            entry = entry if lower is None else self.apply_function("max", [entry, lower])
            entries.append(entry if upper is None else self.apply_function("min", [entry, upper]))
        chosen = [self.multiply(weight, oracle.choose_subgradient(point, label)) for weight, oracle in tables]
        return self.add_terms([self.make_vector(entries), *chosen])

    def compute_prox(self, parts: list[Summand], step: Any, point: Any, env: Env) -> Any:
        if not step > 0:
            raise Rejected("the step of a proximal map is not positive")
        tables = [(step * part.weight, oracle) for part in parts if (oracle := self.get_table(part))]
        if not tables or len(tables) < len(parts):
            return self.make_vector(self.sum_explicit_members(parts, env).compute_prox(step, point.entries()))
        for part, (size, oracle) in zip(parts, tables, strict=True):
            is_monotone = self.declares_property(part, "convex", "monotone", "convex set")
            if not (part.weight > 0 and (is_monotone or (len(parts) == 1 and self._has_unique_resolvent(part, size)))):
                raise Rejected(f"{oracle.name} is not convex or monotone, so a table does not fix its proximal map")
        if len(tables) == 1:
            return tables[0][1].compute_prox(tables[0][0], point)
        # The sum is monotone, so only one point plus its own weighted subgradients can give `point`.
        for entry in tables[0][1].entries:
            options = [
                [self.multiply(size, sample.g) for sample in oracle.find_samples(entry.x)] for size, oracle in tables
            ]
            if any(
                numbers.compare_values("eq", self.add_terms([entry.x, *slopes]), point)
                for slopes in enumerate_cells(options)
            ):
                return entry.x
        raise Rejected("the tables of a sum have no samples at its proximal point")

    def _has_unique_resolvent(self, part: Summand, step: Any) -> bool:
        """Return whether the class makes x + step·T(x) injective, by excluding T(x) − T(y) = −(x − y)/step."""
        properties = (
            _list_properties_of(self.setting, part.node)
            if self.count_members(part.node.name) == 1 and not part.adjoint
            else ()
        )
        return any(
            step * self.evaluate_constant(constants[0], self.env) < 1
            if name in _NEARLY_MONOTONE
            else name == "negatively comonotone" and step > self.evaluate_constant(constants[0], self.env)
            for name, constants in properties
        )


def _bound_degree(root: Node, variable: Node) -> int:
    """Return an upper bound on the degree of `root` in the point `variable`; 3 or more unless it is quadratic."""
    degrees: dict[Node, int] = {}
    for node in walk_subtrees(root):
        argument_degrees = [degrees[arg] for arg in node.args]
        if variable not in node.free or node == variable:
            degrees[node] = int(node == variable)
        elif node.op in ("add", "named") or (node.op == "div" and not argument_degrees[1]):
            degrees[node] = max(argument_degrees)
        elif node.op in ("mul", "inner"):
            degrees[node] = sum(argument_degrees)
        elif node.op == "pow" and node.args[1].data == 2:
            degrees[node] = 2 * (degrees[node.args[0].args[0]] if node.args[0].op == "norm" else argument_degrees[0])
        else:
            degrees[node] = 3
    return degrees[root]
