"""The candidate terms of a Lyapunov function: products of vectors, function values, and the claim's initial terms."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from proofcheck.kernel.catalogue import list_properties_of
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.calculus import split_summands
from proofcheck.kernel.syntax.node import RANGES, Kind, Node, walk_subtrees
from proofcheck.prove import invariants, pattern_matching
from proofcheck.prove.invariants import RateClaim
from proofcheck.prove.lyapunov.recurrence import OracleCall, Recurrence, shift_call
from proofcheck.prove.pattern_matching import WeightedTerm

type Simplifier = Callable[[Node], Node]


@dataclass(frozen=True)
class Feature:
    """One term of the invariant `Σ weight × node <= 0`, at the step of the induction.

    Attributes:
        role: The weight of a "state" or "constant" term may depend on the step. An "initial" term shrinks at exactly
            the claim's rate, so it cancels in the induction step. The weight of the "claim" is its multiplier.
        factors: The two vectors, if `node` is their inner product.
        unknown: The parameter of `for some` whose value is minus this weight over the claim's.
    """

    node: Node
    role: Literal["state", "constant", "initial", "claim"] = "state"
    factors: tuple[Node, Node] | None = None
    unknown: Node | None = None

    @property
    def has_constant_weight(self) -> bool:
        return self.role in ("initial", "claim") or self.unknown is not None


@dataclass(frozen=True)
class Deviation:
    """`vector - origin`, which is zero at the fixed point."""

    vector: Node
    origin: Node | None = None

    def build_node(self, simplify: Simplifier) -> Node:
        origin = build.ZERO_VECTOR if self.origin is None else simplify(self.origin)
        if origin.op == "mul" and origin.args[0] == build.num(-1):
            return build.add(self.vector, origin.args[1])
        return self.vector if origin == build.ZERO_VECTOR else build.sub(self.vector, origin)


@dataclass(frozen=True)
class Divergence:
    """The Bregman divergence of `function` from `origin`, where it has `subgradient`, to `point`."""

    function: Node
    point: Node
    origin: Node
    subgradient: Node

    def build_node(self, simplify: Simplifier) -> Node:
        origin, subgradient = simplify(self.origin), simplify(self.subgradient)
        gap = build.sub(*(build.make_node("value", self.function, point) for point in (self.point, origin)))
        if subgradient == build.ZERO_VECTOR:
            return gap
        return build.sub(gap, build.make_node("inner", subgradient, build.sub(self.point, origin)))


@dataclass(frozen=True)
class LyapunovTemplate:
    """A Lyapunov function is a quadratic form in `vectors` plus a combination of the other terms."""

    vectors: tuple[Deviation, ...]
    divergences: tuple[Divergence, ...]
    scalars: tuple[Node, ...]
    description: str
    history: int = 0


@dataclass(frozen=True)
class TemplateBuilder:
    """Derives templates from a claim.

    Attributes:
        unknowns: The parameters of `for some`. The claim must be affine in them.
        potentials: Further terms at the step of the induction, such as those of the author's earlier lines.
        has_growing_bound: The invariant bounds the potential by C n, not by C, as that of Frank–Wolfe does.
    """

    rate: RateClaim
    unknowns: Sequence[Node] = ()
    potentials: Sequence[Node] = ()
    has_growing_bound: bool = False

    @cached_property
    def recurrence(self) -> Recurrence:
        return Recurrence(self.rate.setting, self.rate.relation, self.rate.n)

    @cached_property
    def decay(self) -> Node | None:
        """The geometric factor of the claim's bound at the step of the induction, such as ρ^n."""
        rate = self.rate
        for term in rate.terms:
            if term not in rate.current_terms and (factor := _find_geometric_factor(term.weight, rate.variable)):
                return rate.shift_to_counter(factor)
        return next(iter(rate.geometric_factors), None)

    def get_coefficient(self, unknown: Node) -> list[WeightedTerm]:
        """Return the terms of the claim that `unknown` multiplies, without it."""
        terms = [term for term in self.rate.terms if unknown in walk_subtrees(term.weight)]
        return [WeightedTerm(_drop_factor(term.weight, unknown), term.quantity) for term in terms]

    def subtract_floor(self, quantity: Node) -> Node:
        """Return a function value less the value with which the claim compares it, and any other quantity as it is."""
        value = _strip_expectation(quantity)
        floors = [floor for floor in self._static_quantities if floor.op == value.op == "value"]
        floor = next((floor for floor in floors if floor.args[0] == value.args[0]), None)
        return self.rate.subtract_lower_bound(value) if floor is None else build.sub(value, floor)

    @cached_property
    def _static_quantities(self) -> list[Node]:
        rate = self.rate
        return [
            term.quantity
            for term in rate.terms
            if term.quantity and term not in rate.current_terms + rate.initial_terms
        ]

    @cached_property
    def static_features(self) -> list[Feature]:
        """The terms that depend on no iterate, other than those that an unknown multiplies."""
        rate = self.rate
        terms = [term for term in rate.terms if set(self.unknowns).isdisjoint(walk_subtrees(term.weight))]
        has_sum = any(node.op in RANGES for term in rate.current_terms for node in walk_subtrees(term.node))
        constants = [quantity for quantity in self._static_quantities if has_sum or quantity.op != "value"]
        if any(term.quantity is None for term in terms):
            constants.append(build.ONE)
        features = [Feature(node, "constant") for node in constants]
        if self.decay is not None:
            features += [Feature(pattern_matching.multiply_nodes(self.decay, node), "initial") for node in constants]
        return list(dict.fromkeys(features))

    @cached_property
    def initial_terms(self) -> list[WeightedTerm]:
        """The claim's terms in the start of the run, other than those that an unknown multiplies."""
        terms = [term for term in self.rate.initial_terms if set(self.unknowns).isdisjoint(walk_subtrees(term.weight))]
        return [WeightedTerm(term.weight, self.subtract_floor(term.quantity)) for term in terms if term.quantity]

    @cached_property
    def variables(self) -> list[Node]:
        """The scalars in which the weights are polynomials."""
        rate, setting = self.rate, self.rate.setting
        nodes, horizons = (
            [*setting.list_reachable(rate.relation), *setting.nodes],
            pattern_matching.find_tuned_horizons(setting),
        )
        roots = [n for n in nodes if n.op == "sqrt" and n.free <= horizons and setting.is_constant(n)]
        names = {node.args[0]: node for node in nodes if node.op == "named"}
        constants = [node for node in nodes if node.op == "param" and node not in self.unknowns]
        constants += [names.get(root, root) for root in roots if set(self.unknowns).isdisjoint(walk_subtrees(root))]
        constants += sorted(horizons, key=lambda horizon: horizon.name)
        items = [
            build.make_item("term", name, rate.n)
            for name in pattern_matching.list_scalar_sequences(setting, rate.relation)
        ]
        sums = [
            n
            for n in walk_subtrees(rate.relation)
            if n.op == "sum" and rate.variable in n.free and setting.is_constant(n)
        ]
        moving = [*items, *(rate.shift_to_counter(node) for node in sums if node.free == {rate.variable})]
        return list(dict.fromkeys([*constants, *(moving or [rate.n] * (self.decay is None))]))

    def generate_templates(self, histories: range) -> Iterator[LyapunovTemplate]:
        """Yield templates of growing size. `histories` are the numbers of earlier steps that they refer to."""
        if not self.recurrence.state or not self.rate.current_terms:
            return
        is_stochastic = pattern_matching.is_stochastic(self.rate.setting, self.rate.relation)
        for history in range(histories.start, 1) if is_stochastic else histories:
            for has_latest_calls in (False, True) if self.recurrence.calls else (False,):
                yield self.build_template(history, has_latest_calls)

    def build_template(self, history: int, has_latest_calls: bool) -> LyapunovTemplate:
        """Return the template in the state, the calls of `history` earlier steps and perhaps those of this step."""
        rate, recurrence = self.rate, self.recurrence
        quantities = [
            rate.shift_to_counter(_strip_expectation(term.quantity)) for term in rate.current_terms if term.quantity
        ]
        claimed = [vector for quantity in quantities if (vector := _get_squared_vector(quantity))]
        offsets = range(0 if has_latest_calls else -1, -history - 1, -1)
        calls = [shift_call(call, rate.n, offset) for offset in offsets for call in recurrence.calls]
        older = [
            build.substitute(item, {rate.n: build.shift_index(rate.n, -lag)})
            for lag in range(1, history + 1)
            for item in recurrence.state
        ]
        states = self._center_states([*recurrence.state, *older])
        current_count = len(states) - len(older)
        vectors = [
            *states[:current_count],
            *(Deviation(vector, recurrence.get_limit(vector)) for vector in claimed),
            *self._find_anchors(),
            *self._apply_linear_operators(quantities),
            *(Deviation(call.output, recurrence.get_limit(call.output)) for call in calls),
            *states[current_count:],
        ]
        scalars = [self.subtract_floor(quantity) for quantity in quantities if not _get_squared_vector(quantity)]
        scalars += [*self.potentials, *invariants.list_defined_potentials(rate.setting, rate.n)]
        divergences = []
        for call in filter(_has_values, [*calls, *self._query_states()]):
            origin, subgradient = recurrence.get_limit(call.point), recurrence.get_limit(call.output)
            if origin is None or subgradient is None:
                scalars.append(self.subtract_floor(build.make_node("value", call.function, call.point)))
            else:
                divergences.append(Divergence(call.function, call.point, origin, subgradient))
        description = "the iterates" + " and the oracle's outputs" * bool(calls)
        description += f", with {history} earlier step{'s' * (history > 1)}" * bool(history)
        return LyapunovTemplate(
            tuple(dict.fromkeys(vectors)), tuple(dict.fromkeys(divergences)), tuple(scalars), description, history
        )

    def _center_states(self, items: Sequence[Node]) -> list[Deviation]:
        """Measure the first item with each limit from that limit, and later items from the first."""
        first: dict[Node | None, Node] = {}
        deviations = []
        for item in items:
            limit = self.recurrence.get_limit(item)
            if limit in first:
                deviations.append(Deviation(build.sub(item, first[limit])))
            elif limit is not None:
                deviations.append(Deviation(item, limit))
            first.setdefault(limit, item)
        return deviations

    def _find_anchors(self) -> list[Deviation]:
        """Return the starting points to which every step refers, as Halpern's iteration does."""
        setting, recurrence = self.rate.setting, self.recurrence
        bodies = [setting.rules[name].body for name in setting.rules if name in setting.recursive]
        anchors = [node for node in walk_subtrees(*bodies) if node.op == "iterate" and node.args[0].op == "num"]
        return [Deviation(build.sub(recurrence.state[0], anchor)) for anchor in anchors]

    def _apply_linear_operators(self, quantities: Sequence[Node]) -> list[Deviation]:
        """Return the images of the state, and of its differences in the claim, that a primal-dual norm contains."""
        recurrence, images = self.recurrence, []
        for call in recurrence.calls:
            if call.point in recurrence.state and ("linear", ()) in list_properties_of(
                self.rate.setting, call.function
            ):
                images.append(Deviation(call.output, recurrence.get_limit(call.output)))
                items = [
                    node for node in walk_subtrees(*quantities) if node.op == "iterate" and node.name == call.point.name
                ]
                others = [item for item in items if item != call.point and item.free == call.point.free]
                images += [Deviation(build.make_node("grad", call.function, item), call.output) for item in others]
        return images

    def _query_states(self) -> list[OracleCall]:
        """Return calls at the state of a stochastic method, whose values bound the variance of its estimate."""
        setting = self.rate.setting
        if not pattern_matching.is_stochastic(setting, self.rate.relation):
            return []
        functions = [call.function for call in self.recurrence.calls]
        return [
            OracleCall(function, item, build.make_node("grad", function, item))
            for function in dict.fromkeys(functions)
            if ("differentiable", ()) in list_properties_of(setting, function)
            for item in self.recurrence.state
        ]


def _has_values(call: OracleCall) -> bool:
    return all(part.op in ("function", "lambda") for _, part in split_summands(call.function))


def _strip_expectation(quantity: Node) -> Node:
    return quantity.args[0] if quantity.op == "expect" else quantity


def _get_squared_vector(quantity: Node) -> Node | None:
    is_square = quantity.op == "pow" and quantity.args[1] == build.num(2) and quantity.args[0].op == "norm"
    return quantity.args[0].args[0] if is_square and quantity.args[0].args[0].kind is Kind.VECTOR else None


def _drop_factor(weight: Node, factor: Node) -> Node:
    """Return `weight` at `factor` = 1."""
    if weight.op == "mul":
        return pattern_matching.multiply_nodes(*(_drop_factor(arg, factor) for arg in weight.args))
    if weight.op == "pow":
        return weight.with_args([_drop_factor(weight.args[0], factor), weight.args[1]])
    return build.substitute(weight, {factor: build.ONE})


def _find_geometric_factor(weight: Node, variable: Node) -> Node | None:
    """Return the product of the factors of `weight` that have `variable` in an exponent."""
    weight = build.strip_names(weight)
    match weight.op, weight.args:
        case ("pow", (_, exponent)) | ("exp", (exponent,)) if variable in exponent.free:
            return weight
        case "pow", (base, exponent):
            factor = _find_geometric_factor(base, variable)
            return factor and build.make_node("pow", factor, exponent)
        case "mul" | "div", _:
            left, right = (_find_geometric_factor(arg, variable) for arg in weight.args)
            if right is None or (left is None and weight.op == "mul"):
                return left or right
            return weight.with_args([left or build.ONE, right])
    return None
