"""Turns hypotheses into facts. A quantified one is instantiated where `instance_selection` proposes."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

from proofcheck.errors import InputError, Unsupported
from proofcheck.kernel.catalogue import get_profile
from proofcheck.kernel.lowering import instance_selection
from proofcheck.kernel.lowering.expectation_scopes import LoweredComponent, LoweringScope
from proofcheck.kernel.lowering.expectations import create_expectation, visit_possible_branches
from proofcheck.kernel.lowering.expressions import Lowering
from proofcheck.kernel.lowering.inclusions import add_inclusion
from proofcheck.kernel.lowering.oracles import Oracle, QueryPoint
from proofcheck.kernel.lowering.plan import Premise
from proofcheck.kernel.lowering.relations import add_relation
from proofcheck.kernel.lowering.state import bind_here
from proofcheck.kernel.lowering.symbol_table import Fact
from proofcheck.kernel.lowering.well_definedness import HERE, is_normal_vector
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.calculus import expand_gradient, expand_value, is_declared, split_summands
from proofcheck.kernel.syntax.node import COMPARISONS, Node, walk_subtrees
from proofcheck.kernel.syntax.setting import DECLARATIONS
from proofcheck.kernel.syntax.statement import compute_step_domain

type _Choices = tuple[QueryPoint | LoweredComponent, ...]  # for the enclosing quantifiers, outermost first

_MAX_INSTANCES = 2000
_MAX_ROUNDS = 3  # an instance may visit new items and samples, at which the next round instantiates


class HypothesisLowering:
    """A `source` is the index of a hypothesis in the setting, or None for a bound that a class implies."""

    def __init__(self, lowering: Lowering) -> None:
        self._lowering = lowering
        self._hypotheses = [
            (source, hypothesis)
            for source, hypothesis in enumerate(lowering.setting.hypotheses)
            if hypothesis.op not in DECLARATIONS and source not in lowering.plan.skipped
        ]
        self._instances: set[tuple[object, ...]] = set()

    def add_unquantified(self) -> None:
        """Add the hypotheses that need no choice of step or point; first those on parameters, which others rely on."""
        lowering, setting = self._lowering, self._lowering.setting
        plain = [pair for pair in self._hypotheses if pair[1].op != "forall"]
        constant = [pair for pair in plain if all(map(setting.is_constant, pair[1].args))]
        for _, hypothesis in constant:
            self._define_parameter(hypothesis)
        bounds = [bound for function in setting.classified for bound in get_profile(setting, function).bounds]
        for probability in setting.probabilities.values():
            bounds += [build.make_node("le", 0, probability), build.make_node("le", probability, 1)]
        others = sorted((pair for pair in plain if pair not in constant), key=lambda pair: pair[1].op in COMPARISONS)
        with lowering.symbols.assume_defined():
            for source, hypothesis in [*constant, *((None, bound) for bound in bounds), *others]:
                self._add_hypothesis(hypothesis, lowering.top_scope, source)

    def _define_parameter(self, hypothesis: Node) -> None:
        """Substitute `L = 1` or `α = 1/L` at once, so that equal points have equal vectors."""
        definitions, reachable = self._lowering.parameter_definitions, self._lowering.setting.list_reachable
        for name, value in (hypothesis.args, hypothesis.args[::-1]) if hypothesis.op == "eq" else ():
            dependencies, size = set(reachable(value)), 0
            while size < len(dependencies):
                size = len(dependencies)
                dependencies.update(reachable(*(definitions[node] for node in dependencies & definitions.keys())))
            if name.op == "param" and name not in definitions and name not in dependencies:
                definitions[name] = value
                return

    def add_premise(self, premise: Premise, index: int) -> None:
        lowering = self._lowering
        scope = lowering.get_scope(create_expectation(lowering.plan, premise.step) if premise.averaged else None)
        fact = partial(Fact, name=premise.name, terms=(premise.relation,), premise=index)
        visit_possible_branches(lowering, lambda branch: add_relation(lowering, premise.relation, branch, fact), scope)

    def add_quantified(self) -> None:
        """Add the instances at the items and samples that have been lowered so far."""
        lowering, remaining_rounds = self._lowering, _MAX_ROUNDS
        while remaining_rounds:
            instance_count, item_count = len(self._instances), instance_selection.count_numbered_items(lowering)
            self._extend_queries()
            with lowering.symbols.assume_defined():
                for source, hypothesis in self._hypotheses:
                    for slot_offset in instance_selection.select_slot_offsets(lowering, hypothesis):
                        self._add_hypothesis(hypothesis, lowering.get_scope(None, slot_offset=slot_offset), source)
            if instance_count == len(self._instances):
                break
            remaining_rounds -= item_count == instance_selection.count_numbered_items(lowering)
        self._extend_queries()
        for source, hypothesis in self._hypotheses:
            with suppress(Unsupported):
                if hypothesis.op == "minimizes":
                    self._add_minimality(hypothesis, source)
                elif hypothesis.op == "forall" and hypothesis.args[1].op in ("le", "ge"):
                    self._add_gradient_bound(hypothesis, source)

    def _add_hypothesis(self, relation: Node, scope: LoweringScope, source: int | None, choices: _Choices = ()) -> None:
        if relation.op == "forall":
            self._instantiate(relation, scope, source, choices)
        elif (key := (relation, scope.expectation, scope.slot_offset, choices)) not in self._instances:
            self._instances.add(key)
            with suppress(Unsupported):  # leaving out a hypothesis is sound
                visit_possible_branches(self._lowering, partial(self._add_instance, relation, source, choices), scope)

    def _add_instance(self, relation: Node, source: int | None, choices: _Choices, scope: LoweringScope) -> None:
        lowering, lower_point = self._lowering, self._lowering.lower_query_point
        match relation.op, relation.args:
            case "inside", (point, subset) if build.strip_names(subset).op == "set":
                lowering.get_oracle(subset, scope).query_at(lower_point(point, scope))
            case "belongs", (vector, function, point):
                add_inclusion(
                    lowering, lowering.lower_vector(vector, scope), function, lower_point(point, scope), scope
                )
            case "minimizes", (point, function):
                add_inclusion(lowering, {}, function, lower_point(point, scope), scope)
            case op, _ if op in COMPARISONS:
                labels = dict(zip(scope.bindings, (choice.label for choice in choices), strict=True))
                fact = partial(Fact, name="hypothesis", terms=(build.substitute(relation, labels),), hypothesis=source)
                add_relation(lowering, relation, scope, fact)

    def _instantiate(self, quantified: Node, scope: LoweringScope, source: int | None, choices: _Choices) -> None:
        lowering, (variable, body) = self._lowering, quantified.args
        if variable.op == "index":
            domain = compute_step_domain(lowering.setting, variable, body)
            for index, expectation in instance_selection.select_steps(lowering, variable, body):
                values = {variable: index}
                denominators = [lowering.lower_coefficient(build.substitute(bound, values)) for bound in domain.nonzero]
                if all(lowering.index_region.implies(value, "!=") for value in denominators) and all(
                    lowering.domain.implies_nonnegative(build.substitute(bound, values)) for bound in domain.nonnegative
                ):
                    # An instance inside an expectation already has its slots, whatever the offset.
                    inner = replace(scope, expectation=expectation, slot_offset=0 if expectation else scope.slot_offset)
                    self._add_hypothesis(build.substitute(body, values), inner, source, choices)
            return
        options: list[QueryPoint | LoweredComponent] = []
        if variable.op == "which":
            options += dict.fromkeys(component for _, component in lowering.oracles.by_function if component)
        elif not any(is_normal_vector(node) and variable in node.free for node in walk_subtrees(body)):
            # A normal vector at the variable would put each of the points in the set.
            options += instance_selection.select_points(lowering, variable, body)
        for option in options if variable not in scope.bindings else ():
            if len(self._instances) < _MAX_INSTANCES:
                bindings = {**scope.bindings, variable: option.vector if isinstance(option, QueryPoint) else option}
                self._add_hypothesis(body, replace(scope, bindings=bindings), source, (*choices, option))

    def _extend_queries(self) -> None:
        """Query each drawn component where its mean is queried, and each classified sum where its parts are."""
        lowering, oracles = self._lowering, self._lowering.oracles
        for function in lowering.setting.classified:
            if not is_declared(function):
                with suppress(Unsupported):
                    self._query_sum(lowering.get_oracle(function, lowering.top_scope))
        for oracle in list(oracles.by_function.values()):
            if oracle.component:
                for point in filter(oracle.get_fresh_slot, list(oracles.intern_oracle(oracle.function).queries)):
                    oracle.query_at(point)
            elif (
                lowering.plan.thorough
                and is_declared(oracle.function)
                and oracle.profile.has_property("differentiable")
            ):
                for point in list(oracles.points):
                    oracle.query_at(point)

    def _list_part_oracles(self, function: Node) -> list[Oracle]:
        lowering = self._lowering
        return [
            lowering.get_oracle(part, lowering.top_scope) for _, part in split_summands(function) if part.op != "lambda"
        ]

    def _query_sum(self, oracle: Oracle) -> None:
        lowering, function = self._lowering, oracle.function
        summands = self._list_part_oracles(function)
        is_differentiable = all(summand.profile.has_property("differentiable") for summand in summands)
        for point in list(lowering.oracles.points):
            if any(point in each.queries for each in (oracle, *summands)) and all(s.has_values for s in summands):
                scope = bind_here(point, lowering.top_scope)
                oracle.query_at(point).value = lowering.lower_scalar(expand_value(function, HERE), scope)
                with suppress(InputError):  # a formula that cannot be differentiated
                    if is_differentiable:
                        gradient = lowering.lower_vector(expand_gradient(function, HERE), scope)
                        lowering.oracles.add_subgradient(oracle, point, gradient)

    def _add_gradient_bound(self, hypothesis: Node, source: int) -> None:
        """If an L-smooth f is at least c everywhere, then also a gradient step away: ‖∇f‖² ≤ 2L(f − c)."""
        variable, relation = hypothesis.args
        low, high = relation.args if relation.op == "le" else relation.args[::-1]
        if high.op != "value" or high.args[1] != variable or variable in low.free or high.args[0].op != "function":
            return
        oracle = self._lowering.oracles.intern_oracle(high.args[0])
        excess = build.sub(build.make_node("value", oracle.function, HERE), low)
        squared_norm = build.norm2(build.make_node("grad", oracle.function, HERE))
        for constant in [constants[0] for name, constants in oracle.profile.properties if name == "smooth"]:
            bound = build.make_node("le", squared_norm, build.mul(2, constant, excess))
            self._add_at_points(bound, list(oracle.queries), "the lower bound, a gradient step away", source)

    def _add_at_points(self, relation: Node, points: list[QueryPoint], name: str, source: int) -> None:
        for point in points:
            fact = partial(Fact, name=name, terms=(build.substitute(relation, {HERE: point.label}),), hypothesis=source)
            add_relation(self._lowering, relation, bind_here(point, self._lowering.top_scope), fact)

    def _add_minimality(self, hypothesis: Node, source: int) -> None:
        """No point has a lower value. For a convex function the zero subgradient implies that already."""
        lowering, (minimizer, function) = self._lowering, hypothesis.args
        summands = self._list_part_oracles(function)
        if len(summands) == len(split_summands(function)) and all(
            (summand.profile.has_property("convex") or not summand.has_values)
            and lowering.symbols.is_assumed(lowering.lower_coefficient(weight), ">")
            for summand, (weight, _) in zip(summands, split_summands(function), strict=True)
        ):
            return
        finite_parts = [build.mul(weight, part) for weight, part in split_summands(function) if part.op != "set"]
        if not finite_parts:
            return
        relation = build.make_node(
            "le", *(build.make_node("value", build.add(*finite_parts), x) for x in (minimizer, HERE))
        )
        points = [
            point
            for point in lowering.oracles.points
            if all(point in summand.queries for summand in summands if not summand.has_values)
            and (not summands or any(point in summand.queries for summand in summands))
        ]
        self._add_at_points(relation, points, "minimality", source)
