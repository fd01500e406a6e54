"""Rearrangements of a claim about every step that may hold by induction, and that imply it.

A rate bounds something *current* by something *initial*. The guesses bring the initial quantities back at the current
step, where the claim has dropped them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, islice, product

from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.calculus import split_summands
from proofcheck.kernel.syntax.node import COMPARISONS, ITEMS, RANGES, Node, walk_subtrees
from proofcheck.kernel.syntax.setting import Setting
from proofcheck.prove import pattern_matching
from proofcheck.prove.pattern_matching import WeightedTerm, multiply_nodes

_MAX_RENAMINGS = 6


def substitute_initial_bounds(setting: Setting, relation: Node) -> Node:
    """`relation` with each bound on an initial quantity, such as R², replaced by that quantity."""
    bounds: dict[Node, Node] = {}
    for hypothesis in setting.hypotheses:
        if hypothesis.op in COMPARISONS:
            for small, large in [pattern_matching.get_ordered_sides(hypothesis), hypothesis.args[::-1]][
                : 1 + (hypothesis.op == "eq")
            ]:
                if (
                    large.op != "num"
                    and setting.is_constant(large)
                    and pattern_matching.get_offset_range(setting, small, None)
                ):
                    if build.strip_names(small).op == "norm":
                        small, large = (build.make_node("pow", side, 2) for side in (build.strip_names(small), large))
                    bounds[large] = small

    def sharpen(node: Node) -> Node | None:
        """Only where the claim is linear in the bound: not in a step size that is tuned to it."""
        if node in bounds:
            return bounds[node]
        if node.op == "div":
            return node.with_args([pattern_matching.replace_outermost(node.args[0], sharpen), node.args[1]])
        return node if node.op in ("sqrt", "pow") and setting.is_constant(node) else None

    return pattern_matching.replace_outermost(relation, sharpen)


@dataclass(frozen=True)
class RateClaim:
    """A claim about every `variable`, as terms that must add up to at least zero."""

    setting: Setting
    relation: Node
    variable: Node
    n: Node  # the index of the induction

    @cached_property
    def terms(self) -> list[WeightedTerm]:
        return pattern_matching.expand_terms(self.setting, build.make_gap(self.relation))

    @cached_property
    def current_terms(self) -> list[WeightedTerm]:
        return [term for term in self.terms if term.quantity and self.variable in term.quantity.free]

    @cached_property
    def initial_terms(self) -> list[WeightedTerm]:
        others = [term for term in self.terms if term not in self.current_terms]
        return [
            term
            for term in others
            if term.quantity and pattern_matching.get_offset_range(self.setting, term.quantity, None)
        ]

    @cached_property
    def is_averaged(self) -> bool:
        return any(node.op == "expect" for node in walk_subtrees(self.relation))

    def shift_to_counter(self, node: Node, shift: int = 0) -> Node:
        return build.substitute(node, {self.variable: build.shift_index(self.n, shift)})

    def add_expectation(self, node: Node) -> Node:
        return pattern_matching.add_expectation(self.setting, node) if self.is_averaged else node

    def subtract_lower_bound(self, quantity: Node) -> Node:
        """A function value less its known lower bound. Other quantities are taken not to be negative."""
        value = quantity.args[0] if quantity.op == "expect" else quantity
        if value.op != "value":
            return quantity
        selected = {part for _, part in split_summands(value.args[0])}
        for hypothesis in self.setting.hypotheses:
            if hypothesis.op == "minimizes" and selected <= {part for _, part in split_summands(hypothesis.args[1])}:
                return build.sub(quantity, build.make_node("value", value.args[0], hypothesis.args[0]))
            if hypothesis.op == "forall" and hypothesis.args[0].op == "point" and hypothesis.args[1].op in COMPARISONS:
                low, high = pattern_matching.get_ordered_sides(hypothesis.args[1])
                if high == build.make_node("value", value.args[0], hypothesis.args[0]) and not low.free:
                    return build.sub(quantity, low)
        return quantity

    def _move_to_step(self, quantity: Node, shift: int) -> Iterator[Node]:
        """An initial quantity at step n + shift: as it is, then in each sequence that starts out equal."""
        starts = [(name, build.strip_names(body)) for (name, _), body in self.setting.starts.items()]
        pairs = [(body.name, name) for name, body in starts if body.op in ITEMS]
        for old, new in [("", ""), *pairs, *(pair[::-1] for pair in pairs)]:

            def move(node: Node, old: str = old, new: str = new) -> Node | None:
                if node.op not in ITEMS or node.args[0].op != "num":
                    return None
                index = build.shift_index(self.n, shift + int(node.args[0].number))
                return build.make_item(node.op, new if node.name == old else node.name, index)

            if not old or any(node.op in ITEMS and node.name == old for node in walk_subtrees(quantity)):
                yield self.add_expectation(
                    self.subtract_lower_bound(pattern_matching.replace_outermost(quantity, move))
                )

    def _generate_potentials(self, weights: Sequence[Node], shift: int) -> Iterator[Node]:
        """The initial terms, with these weights, at step n + shift."""
        options = [list(self._move_to_step(term.quantity, shift)) for term in self.initial_terms if term.quantity]
        for chosen in islice(product(*options), _MAX_RENAMINGS):
            yield build.add(*map(multiply_nodes, weights, chosen, strict=False))

    @cached_property
    def potential_shifts(self) -> list[int]:
        """Where the potential may stand: with the last iterate that the claim mentions, or after it."""
        last = pattern_matching.get_offset_range(self.setting, self.relation, self.variable, last_terms=True)
        first = pattern_matching.get_offset_range(
            self.setting, build.add(*(term.node for term in self.initial_terms)), None
        )
        here = (last[1] if last else 0) - (first[1] if first else 0)
        is_sum = any(node.op in RANGES for term in self.current_terms for node in walk_subtrees(term.node))
        return [here + 1, here] if is_sum else [here, here + 1]

    @cached_property
    def step_count(self) -> Node:
        """How many steps the claim sums or averages over."""
        for node in walk_subtrees(*(term.node for term in self.current_terms)):
            if node.op in RANGES and self.variable in node.free:
                return build.shift_index(build.sub(node.args[2], node.args[1]), 1)
        return self.variable

    def generate_telescoped(self) -> Iterator[Node]:
        """Yield the claim with the potential at the last step added to its smaller side."""
        small, large = map(self.shift_to_counter, pattern_matching.get_ordered_sides(self.relation))
        for shift in self.potential_shifts if self.initial_terms else ():
            for potential in self._generate_potentials(
                [self.shift_to_counter(term.weight) for term in self.initial_terms], shift
            ):
                yield build.make_node("le", build.add(small, potential), large)

    def generate_with_distance(self) -> Iterator[Node]:
        """The claim with the squared distance put back that a step of size η pays with, at the weight 1/(2η) or 1/η."""
        setting = self.setting
        small, large = pattern_matching.get_ordered_sides(self.relation)
        for term in self.current_terms[:1]:
            total = term.quantity.args[0] if term.quantity and term.quantity.op == "expect" else term.quantity
            if total is None or total.op != "sum":
                return
            last = build.substitute(total.args[3], {total.args[0]: total.args[2]})
            share = next((part for part in pattern_matching.expand_terms(setting, last) if part.quantity), None)
            moving = [
                node
                for node, _ in pattern_matching.generate_offsets(setting, last, self.variable)
                if node.name in setting.recursive
            ]
            for iterate, solution in product(
                moving[:1], pattern_matching.list_solution_points(setting, self.relation)[:1]
            ):
                after = iterate.with_args([build.shift_index(iterate.args[0], 1)])
                step = pattern_matching.find_step_size(setting, setting.rules[after.name].instantiate_at(after.args[0]))
                if step is None or share is None or after.op != "iterate":
                    return
                for parts_of_step in (2, 1):
                    weight = build.make_node(
                        "div", multiply_nodes(build.neg(term.weight), share.weight), build.mul(parts_of_step, step)
                    )
                    distance = self.add_expectation(build.norm2(build.sub(after, solution)))
                    yield self.shift_to_counter(
                        build.make_node("le", build.add(small, multiply_nodes(weight, distance)), large)
                    )

    def generate_at_fixed_horizon(self) -> Iterator[Node]:
        """The same for step sizes tuned to the horizon: after n steps, n shares of the constant terms are used."""
        floors = [
            WeightedTerm(t.weight, self.subtract_lower_bound(t.quantity)) for t in self.initial_terms if t.quantity
        ]
        start = build.add(*(term.node for term in floors))
        rest = build.sub(build.add(*(term.node for term in self.terms if term not in self.current_terms)), start)
        so_far = build.add(*(self.shift_to_counter(term.node) for term in self.current_terms), rest)
        for shift in self.potential_shifts if self.initial_terms else ():
            for potential in self._generate_potentials([term.weight for term in self.initial_terms], shift):
                spent = multiply_nodes(self.step_count, build.sub(start, potential))
                yield build.make_node(
                    "le", build.neg(multiply_nodes(self.shift_to_counter(self.step_count), so_far)), spent
                )
        share = build.make_node("div", self.shift_to_counter(self.step_count), self.step_count)
        moving = [
            self.shift_to_counter(term.node) if term in self.current_terms else term.node
            for term in self.terms
            if term.quantity
        ]
        constants = [multiply_nodes(share, term.node) for term in self.terms if not term.quantity]
        yield build.make_node("ge", build.add(*moving, *constants), 0)

    def generate_contracted(self, least: int) -> Iterator[Node]:
        """The initial terms themselves shrink as the claim's bound does."""
        floors = [
            multiply_nodes(term.weight, self.subtract_lower_bound(term.quantity))
            for term in self.initial_terms
            if term.quantity
        ]
        others = [term for term in self.terms if term not in self.current_terms + self.initial_terms]
        noise = [term.node for term in others if not (term.quantity and term.quantity.op == "value")]
        weights = [build.substitute(term.weight, {self.variable: build.num(least)}) for term in self.initial_terms]
        for potential in self._generate_potentials(weights, -least) if self.initial_terms else ():
            yield build.make_node("le", potential, self.shift_to_counter(build.add(*floors, *noise)))

    @cached_property
    def geometric_factors(self) -> list[Node]:
        """The powers ρ^n in the claim."""
        powers = [
            node for node in walk_subtrees(self.relation) if node.op == "pow" and self.variable in node.args[1].free
        ]
        exponents = [build.split_index(node.args[1])[0][self.variable] for node in powers]
        result = [
            build.make_node("pow", p.args[0], multiply_nodes(build.num(e), self.n))
            for p, e in zip(powers, exponents, strict=True)
        ]
        return list(dict.fromkeys(result))

    def generate_decreasing(self, potential: Node) -> Iterator[Node]:
        """A potential, given at step n, does not rise, or falls at the claim's geometric rate."""
        for first in (0, 1):
            start = self.add_expectation(build.substitute(potential, {self.n: build.num(first)}))
            for factor in [*(self.geometric_factors if first == 0 else ()), build.ONE]:
                yield build.make_node("le", self.add_expectation(potential), multiply_nodes(factor, start))


def extract_potentials(setting: Setting, relation: Node, variable: Node, n: Node) -> Iterator[Node]:
    """The smaller side of a one-step relation, as a potential at step n."""
    small = pattern_matching.replace_outermost(
        pattern_matching.get_ordered_sides(relation)[0], lambda node: node.args[-1] if node.op == "expect_at" else None
    )
    window = pattern_matching.get_offset_range(setting, small, variable)
    if window and relation.op != "eq" and not pattern_matching.is_cumulative(setting, relation, variable):
        yield build.substitute(small, {variable: build.shift_index(n, -1)})


def list_nonnegative_quantities(rate: RateClaim) -> list[Node]:
    """Quantities at step n that are never negative: distances, gaps, and those that the author names."""
    setting, n = rate.setting, rate.n
    reached = setting.list_reachable(rate.relation)
    names = dict.fromkeys(node.name for node in reached if node.op == "iterate" and node.name in setting.recursive)
    iterates = [build.make_item("iterate", name, n) for name in names]
    functions = [hypothesis.args[1] for hypothesis in setting.hypotheses if hypothesis.op == "minimizes"]
    functions = functions or [node.args[0] for node in reached if node.op == "grad" and node.args[0].op == "function"]
    bounds = [
        *product(iterates, pattern_matching.list_solution_points(setting, rate.relation)[:1]),
        *combinations(iterates, 2),
    ]
    for (name, index), start in setting.starts.items():
        # What a sequence starts out equal to is what it goes on estimating.
        if name in names and index == 0 and start.op != "iterate":
            moved = pattern_matching.replace_outermost(
                start, lambda node: node.with_args([n]) if node.op == "iterate" else None
            )
            bounds = [pair for pair in bounds if build.make_item("iterate", name, n) not in pair]
            bounds.append((build.make_item("iterate", name, n), moved))
            iterates.remove(build.make_item("iterate", name, n))
    result = [build.norm2(build.sub(*pair)) for pair in bounds]
    for function in (
        functions[:1] if functions and all(node.op != "set" for node in walk_subtrees(functions[0])) else ()
    ):
        result += [rate.subtract_lower_bound(build.make_node("value", function, iterate)) for iterate in iterates]
    return [*result, *list_defined_potentials(setting, n)]


def list_defined_potentials(setting: Setting, n: Node) -> Iterator[Node]:
    """The scalar sequences that the author has named."""
    for name, rule in setting.rules.items():
        if name not in setting.recursive and rule.body.kind is build.ONE.kind and not setting.is_constant(rule.body):
            yield build.make_item("term", name, n)
