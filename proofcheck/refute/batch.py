"""The kernel's walk of the tree, on a whole batch of instances in numpy. It knows nothing of the lowering.

A scalar is an array of shape (batch, 1), a vector one of shape (batch, dimension). What is undefined is NaN. With
Fractions for search vectors, the same code builds one instance exactly.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import reduce

import numpy as np

from proofcheck.errors import Unsupported
from proofcheck.kernel.counterexample import Instance
from proofcheck.kernel.counterexample.hypotheses import LOOKAHEAD
from proofcheck.kernel.counterexample.instance import ItemKey
from proofcheck.kernel.counterexample.interpreter import BoundVector, Env, Interpreter, Summand, parse_label_step
from proofcheck.kernel.syntax.build import make_item
from proofcheck.kernel.syntax.node import Node
from proofcheck.refute.families import FAR, BatchMember, compute_square_root, convert_like, dot
from proofcheck.refute.function_builder import HOMOGENEOUS, RIDGES, FunctionBuilder, Limits
from proofcheck.refute.hypothesis_solver import SolvedHypothesis
from proofcheck.refute.plan import SamplingPlan, is_on_vectors, list_declared_functions
from proofcheck.refute.search_vectors import Array, ColumnKind, SearchVectors

_ORACLE_WORK = 4  # an oracle call costs about as much as this many other operations


@dataclass(frozen=True)
class Layout:
    """What all instances of a batch share."""

    family: str = "quadratic"
    dimension: int = 1
    components: int = 1
    indices: Mapping[str, int] = field(default_factory=dict)
    decays: bool = False  # free scalar sequences go on by a formula that follows their limits
    fixed: Mapping[str, Fraction] = field(default_factory=dict)  # parameters


class Batch(Interpreter):
    def __init__(self, plan: SamplingPlan, layout: Layout, genes: SearchVectors, work: int, jitter: float = 0) -> None:
        self.horizon = max([0, *layout.indices.values(), *plan.numbered])  # about the last step that the claim touches
        tails = {name: (max(first, self.horizon + 2), tree) for name, (first, tree) in plan.decaying.items()}
        self.formulas = {**(tails if layout.decays else {}), **plan.formulas}
        component_names = sorted(variable.name for variable in plan.statement.claim.free if variable.op == "which")
        frame = Instance(
            layout.dimension,
            layout.components,
            indices=layout.indices,
            formulas={name: formula for name, (_, formula) in self.formulas.items()},
            which={name: index % layout.components for index, name in enumerate(component_names)},
        )
        super().__init__(plan.setting, frame, work)
        self.plan, self.layout, self.vectors, self.jitter = plan, layout, genes, jitter
        self.is_exact = genes.rows.dtype == object
        self.one = np.full((len(genes.rows), 1), Fraction(1) if self.is_exact else 1.0)
        self.valid = np.ones((len(genes.rows), 1), dtype=bool)
        self.is_approximate = plan.has_extrapolation
        self.members: dict[Node, list[BatchMember]] = {}
        self.chosen: dict[Node, Array] = {}  # parameters and points
        self.items: dict[tuple[str, ItemKey], Array] = {}
        self.choices: dict[str, Array] = {}
        self.visited: dict[int, Array] = {}  # where oracles were queried, by the identity of the array
        self.extra_probes: list[Array] = []
        self.probe_distances = [1, -1, 10**5, -(10**5)]
        self._pending: set[Node] = set()

    def require(self, holds: Array) -> None:
        self.valid = self.valid & holds

    def make_number(self, value: Fraction | int) -> Array:
        return self.one * (value if self.is_exact else float(value))

    def make_zero_vector(self) -> Array:
        return np.repeat(self.one * 0, self.layout.dimension, axis=1)

    def add_terms(self, terms: Sequence[Array]) -> Array:
        if self.jitter:
            terms = [term * (1 + self.jitter * self.vectors.rng.standard_normal(term.shape)) for term in terms]
        return super().add_terms(terms)

    def multiply(self, scalar: Array, other: Array) -> Array:
        return scalar * other

    def compute_inner_product(self, left: Array, right: Array) -> Array:
        return dot(left, right)

    def raise_to_power(self, base: Array, exponent: int) -> Array:
        if self.is_exact and abs(exponent) > 10_000:
            raise Unsupported("a power is too high")
        if exponent >= 0:
            return base if exponent == 1 else base**exponent
        defined: Array = np.where(base == 0, self._mark_undefined(base == 0), base)
        return defined**exponent

    def _mark_undefined(self, where: Array) -> Array:
        if self.is_exact:
            self.is_approximate |= bool(where.any())
        return Fraction(1) if self.is_exact else np.nan

    def apply_function(self, op: str, args: Sequence[Array]) -> Array:
        if op in ("min", "max"):
            return reduce(np.minimum if op == "min" else np.maximum, args)
        if op in ("sqrt", "log"):
            self._mark_undefined(args[0] < 0)
        if op in ("sqrt", "abs"):
            return compute_square_root(args[0]) if op == "sqrt" else np.abs(args[0])
        self.is_approximate = True
        return convert_like(args[0], (np.exp if op == "exp" else np.log)(args[0].astype(float)))

    def get_free_variable(self, node: Node) -> Array:
        if node in self._pending:
            raise Unsupported("the hypotheses define their unknowns in a circle")
        self._pending.add(node)
        if node.op == "param" and node.name in self.layout.fixed:
            result = self.make_number(self.layout.fixed[node.name])
        elif node.op == "param":
            limits = self.plan.limits.get(node.name, ())
            result = self._choose_within_bounds(
                node.name, [(limit, env) for limit in limits for env in self._list_environments(limit.hypothesis)]
            )
        elif node in self.plan.points:
            result = self.evaluate_node(self.plan.points[node], self.env)
        else:
            is_anchor = any(anchor.point == node for anchor in self.plan.anchors.values())
            result = self.vectors.take_columns(
                node.name, ColumnKind.RARE if is_anchor else ColumnKind.REAL, self.layout.dimension
            )
        self._pending.remove(node)
        self.chosen[node] = result
        return result

    def get_free_item(self, op: str, name: str, index: int) -> Array:
        definition = self.plan.points.get(make_item(op, name, index)) if self.plan.points else None
        if definition is not None:
            result = self.evaluate_node(definition, self.env)
        elif name in self.formulas and index >= self.formulas[name][0]:
            return self.evaluate_formula(op, name, index)
        elif op == "iterate" and index > self.horizon + self.plan.ahead:
            # Past the claim a sequence rests, mostly at zero, so that the kernel can follow it for ever.
            index = self.horizon + self.plan.ahead + 1
            result = self.vectors.take_columns((name, "rest"), ColumnKind.RARE, self.layout.dimension)
        elif op == "iterate":
            result = self.vectors.take_columns((name, index), ColumnKind.REAL, self.layout.dimension)
        else:
            limits = [
                (step.solution, env)
                for step in self.plan.steps.get(name, ())
                if index >= step.first
                for variable, rest in [step.solution.hypothesis.args]
                for env in self._list_environments(rest, {**self.env, variable: index - step.offset})
            ]
            result = self._choose_within_bounds(f"{name}[{index}]", limits)
        self.items[op, (name, index)] = result
        return result

    def _choose_within_bounds(self, name: str, limits: list[tuple[SolvedHypothesis, Env]]) -> Array:
        """A scalar between its limits, often at one of them."""
        far = self.one * (FAR if self.is_exact else float(FAR))
        bounds, is_open, is_slack = [-far, far], [far < 0, far < 0], False
        for solution, env in limits:
            if solution.op == "eq":
                return self.track_draws(self.evaluate_node, solution.root, env)[0]
            is_slack |= is_on_vectors(solution.hypothesis)
            for _ in self.enumerate_outcomes(self.track_draws(self._evaluate_solution, solution, env)[1]):
                bound, lead = self.track_draws(self._evaluate_solution, solution, env)[0]
                for side, sign in enumerate((1, -1)):
                    applies = (sign * lead > 0) & (sign * bound >= sign * bounds[side])
                    was_open = is_open[side] & (~applies | (bound == bounds[side]))
                    is_open[side] = was_open | applies if solution.op in ("lt", "gt") else was_open
                    bounds[side] = np.where(applies, bound, bounds[side])
        if not limits:
            kind = (
                ColumnKind.SIZE
                if name.endswith(".factor")
                else ColumnKind.RARE
                if name.startswith("#")
                else ColumnKind.REAL
            )
            return self.vectors.take_columns(name, kind, 1)
        lower, upper = self._round_bound(bounds[0], 1), self._round_bound(bounds[1], -1)
        unit, size = (
            self.vectors.take_columns((name, "place"), ColumnKind.UNIT, 1),
            self.vectors.take_columns(name, ColumnKind.SIZE, 1),
        )
        has_lower, has_upper = lower > -far, upper < far
        index = np.where(((unit == 0) & is_open[0]) | ((unit == 1) & is_open[1]), self.one / 2, unit)
        end: Array = np.where(has_lower, lower, upper)
        inward = np.where(has_lower, 1, -1)
        is_tight = ~np.where(has_lower, *is_open) & (2 * unit >= 1 if is_slack else unit == 0)
        one_sided = np.where(is_tight, end, end + inward * size * np.where(end == 0, 1, np.abs(end)))
        two_sided = np.where(index == 1, upper, lower + index * (upper - lower))
        return np.where(has_lower & has_upper, two_sided, np.where(has_lower | has_upper, one_sided, size))

    def _evaluate_solution(self, solution: SolvedHypothesis, env: Env) -> tuple[Array, Array]:
        return self.evaluate_node(solution.root, env), self.evaluate_node(solution.lead, env)

    def _round_bound(self, end: Array, inward: int) -> Array:
        """A long fraction may stand for an irrational limit, so it is moved to the safe side."""
        value = end[0, 0]
        if not self.is_exact or abs(value) == FAR or abs(value.numerator) * value.denominator < 10**20:
            return end
        return self.make_number(Fraction(f"{float(value) + inward * 2e-12 * abs(float(value)):.13g}"))

    def _list_environments(self, hypothesis: Node, env: Env | None = None) -> Iterator[Env]:
        return (inner for _, inner in self.sample_hypothesis(hypothesis, env or self.env, self.horizon + 1 + LOOKAHEAD))

    def sample_hypothesis(self, hypothesis: Node, env: Env, last: int) -> Iterator[tuple[Node, Env]]:
        """The cases of a hypothesis, with probe points standing for all points."""
        for relation, inner in self.instantiate_hypothesis(hypothesis, env, last):
            if relation.op != "forall":
                yield relation, inner
                continue
            first = next((node for node in list_declared_functions(relation) if node.op != "set"), None)
            probes = self.get_components(first)[0].list_probe_points() if first else [self.make_zero_vector()]
            probes += [probes[0] + distance for distance in self.probe_distances]
            for probe in probes + self.extra_probes:
                yield from self.sample_hypothesis(
                    relation.args[1], {**inner, relation.args[0]: BoundVector(probe)}, last
                )

    def get_bernoulli_distribution(self, probability: Array) -> list[tuple[int, Array]]:
        self.require((probability >= 0) & (probability <= 1))
        return [(0, 1 - probability), (1, probability)]

    def count_members(self, name: str) -> int:
        return self.layout.components if name in self.plan.means else 1

    def get_components(self, node: Node) -> list[BatchMember]:
        if node not in self.members:
            if node in self._pending:
                raise Unsupported("the hypotheses define their functions in a circle")
            self._pending.add(node)
            self.members[node] = self.track_draws(self._build_members, node)[0]
            self.work += 6 * _ORACLE_WORK
        return self.members[node]

    def evaluate_limits(self, held: Sequence[tuple[str, Sequence[Node]]]) -> Limits:
        return Limits.of(
            [(name, [self.evaluate_node(constant, self.env) for constant in constants]) for name, constants in held],
            self.one,
        )

    def _build_members(self, node: Node) -> list[BatchMember]:
        plan, (component_properties, mean_properties), count = (
            self.plan,
            self.plan.held[node],
            self.count_members(node.name),
        )
        limits, is_narrower = (
            self.evaluate_limits([*component_properties, *mean_properties]),
            count > 1 and not set(mean_properties) <= set(component_properties),
        )
        component_limits = self.evaluate_limits(component_properties) if is_narrower else limits
        builder = FunctionBuilder(
            self.vectors,
            node,
            self.layout.dimension,
            count,
            component_limits,
            limits,
            is_narrower,
            plan.may_jump(node),
            node in plan.bounded_below,
            plan.bounds_all_slopes,
            plan.get_properties(node),
            self.require,
        )
        anchor = plan.anchors.get(node)
        centre = (
            self.evaluate_node(anchor.point, self.env)
            if anchor
            else builder.take_columns("centre", ColumnKind.RARE, builder.dimension)
        )
        if node.op == "set":
            return [builder.build_box(centre, anchor is not None)]
        if not builder.properties.isdisjoint(HOMOGENEOUS):
            centre = tilt = self.make_zero_vector()
        elif anchor is not None and anchor.tilted == node:
            parts = self.evaluate_summands(anchor.function, self.env)
            others = [part for part in parts if part.node != node]
            weight = sum(part.weight for part in parts if part.node == node)
            rest = self.query_sum("grad", others, centre, self.env) if others else 0
            tilt = (self.evaluate_node(anchor.element, self.env) - rest) * self.raise_to_power(weight, -1)
        elif anchor is None and plan.has_all_points:
            tilt = self.make_zero_vector()  # so that the centre, which is probed, is a stationary point
        else:
            tilt = builder.draw_tilt("tilt", ColumnKind.REAL if anchor else ColumnKind.RARE, builder.dimension)
        family = self.layout.family
        is_bounded_ridge = limits.slope is not None and not (
            anchor and len(list_declared_functions(anchor.function)) == 1
        )
        if family in RIDGES and (node in plan.with_prox or is_bounded_ridge):
            family = "kinked"
        return builder.build_members(family, centre, tilt)

    def get_member(self, part: Summand, point: Array) -> BatchMember:
        self.work += _ORACLE_WORK
        result = self.get_components(part.node)[part.component]
        self.require(result.contains(point))
        return result.transpose() if part.adjoint else result

    def query_oracle(self, op: str, part: Summand, point: Array) -> Array:
        member = self.get_member(part, point)
        self.visited[id(point)] = point
        return member.value(point) if op == "value" else member.gradient(point)

    def bound_subgradients(self, parts: Sequence[Summand], point: Array, env: Env) -> tuple[Array, Array]:
        lower = upper = self.make_zero_vector()
        for part in parts:
            if part.node.op == "lambda":
                bounds = [self.query_sum("grad", [part], point, env)] * 2
            else:
                bounds = [part.weight * end for end in self.get_member(part, point).bound_subgradients(point)]
            lower, upper = lower + bounds[0], upper + bounds[1]
        self.require((lower <= upper).all(-1, keepdims=True))
        return lower, upper

    def choose_subgradient(self, parts: list[Summand], point: Array, label: str, env: Env) -> Array:
        lower, upper = self.bound_subgradients(parts, point, env)
        if parse_label_step(label) > self.horizon + self.plan.ahead:
            return np.minimum(np.maximum(self.make_zero_vector(), lower), upper)
        self.choices[label] = self.vectors.take_columns(("choice", label), ColumnKind.REAL, self.layout.dimension)
        return np.minimum(np.maximum(self.choices[label], lower), upper)

    def compute_prox(self, parts: list[Summand], step: Array, point: Array, env: Env) -> Array:
        self.require(step > 0)
        self.is_approximate |= self.layout.dimension > 1  # linear systems are solved in floats
        self.work += 2 * _ORACLE_WORK
        if len(parts) == 1 and parts[0].node.op != "lambda" and not parts[0].adjoint:
            self.require(parts[0].weight > 0)
            result = self.get_components(parts[0].node)[parts[0].component].prox(step * parts[0].weight, point)
            self.require((np.abs(result) < FAR // 10**10).all(-1, keepdims=True))
            return result
        # A sum: bisect each coordinate, which is right if the sum is separable. Otherwise the kernel will object.
        self.is_approximate = True
        finite = [part for part in parts if part.node.op != "set"]
        near, far = point, point - step * self.query_sum("grad", finite, point, env) if finite else point
        lower, upper = np.minimum(near, far), np.maximum(near, far)
        for _ in range(40 if finite else 0):
            middle = (lower + upper) / 2
            is_past = middle + step * self.query_sum("grad", finite, middle, env) > point
            lower, upper = np.where(is_past, lower, middle), np.where(is_past, middle, upper)
        boxes: list[BatchMember] = [self.get_components(part.node)[0] for part in parts if part.node.op == "set"]
        return reduce(lambda x, box: box.prox(step, x), boxes, lower)
