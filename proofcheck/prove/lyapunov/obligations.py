"""Lowers what the weights of a template must satisfy: the base, the induction step, and the claim's conclusion.

The cases are laid out once, for a placeholder invariant that contains every term. The kernel's own lowering thus
supplies the facts, and each term becomes one more column beside them.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Literal

import numpy as np
from flint import fmpq

from proofcheck.errors import InputError, Unsupported
from proofcheck.kernel.algebra import ratio
from proofcheck.kernel.algebra.ratio import Coef
from proofcheck.kernel.algebra.region import Point
from proofcheck.kernel.lowering.forms import ONE, Form
from proofcheck.kernel.lowering.problem import LoweredProblem
from proofcheck.kernel.lowering.symbol_table import Fact
from proofcheck.kernel.proof.certificate import ProofStep
from proofcheck.kernel.proof.goal import Goal
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import Node, walk_subtrees
from proofcheck.printing import from_coef
from proofcheck.prove import norms, pattern_matching
from proofcheck.prove.invariant_proof import Induction
from proofcheck.prove.layout import CaseDraft, CitedStep, UnrollingView, lay_out_cases
from proofcheck.prove.lyapunov.recurrence import lower_vector
from proofcheck.prove.lyapunov.template import Feature, LyapunovTemplate, TemplateBuilder
from proofcheck.prove.pattern_matching import WeightedTerm
from proofcheck.prove.search.arrays import SystemEvaluator, find_independent_rows
from proofcheck.prove.search.sampling import Sampler
from proofcheck.prove.search.system import CertificateSystem, Column
from proofcheck.prove.search_state import select_facts

type ObligationKind = Literal["base", "step", "conclusion", "early claim"]
_MAX_VECTORS = 9


@dataclass(frozen=True)
class WeightedColumn:
    """A column whose multiplier is the weight of feature number `feature`, evaluated at `variables`.

    In the induction step, the weight at the previous step is also multiplied by the contraction factor.
    """

    feature: int
    variables: Sequence[Coef]
    is_previous: bool = False


@dataclass(frozen=True)
class Obligation:
    """One inequality that is linear in the weights. The columns of `system` are facts, and then `weighted`.

    Attributes:
        claim_column: The column of the claim, whose multiplier must be positive.
        contraction: The factor by which the invariant shrinks in the induction step.
    """

    kind: ObligationKind
    system: CertificateSystem
    weighted: Sequence[WeightedColumn]
    claim_column: int | None = None
    contraction: Coef = ONE

    @cached_property
    def evaluator(self) -> SystemEvaluator:
        return SystemEvaluator(self.system)

    @cached_property
    def inner_point(self) -> Point:
        return _find_inner_point(self.system.goal)

    @property
    def problem(self) -> LoweredProblem:
        return self.system.goal.problem


class LoweredTemplate:
    """The features of one template, and their obligations. Raises Unsupported if the template cannot be lowered."""

    def __init__(self, induction: Induction, builder: TemplateBuilder, template: LyapunovTemplate) -> None:
        self.induction, self.builder, self.template = induction, builder, template
        state, target, index = induction.state, induction.target, builder.rate.n
        terms = [build.norm2(vector.build_node(_keep)) for vector in template.vectors]
        terms += [*(divergence.build_node(_keep) for divergence in template.divergences), *template.scalars]
        self.terms = [builder.rate.add_expectation(term) for term in terms]
        constants = [feature.node for feature in builder.static_features if feature.role == "constant"]
        decay = [builder.decay] if builder.decay else []
        placeholder = build.make_node("le", build.add(*self.terms, *constants, *builder.variables, *decay), 0)
        # Polynomial weights often fit only from step 1 on, where a longer base case makes up for the start.
        earliest = min(max(target.regular, int(builder.decay is None)), 2)
        self.start = max(pattern_matching.get_first_regular_index(target.setting, placeholder, index), earliest)
        self._step, self._step_number = ProofStep(placeholder, (), index, self.start), len(state.steps)
        unknown_terms = [term.quantity for unknown in builder.unknowns for term in builder.get_coefficient(unknown)]
        initial = tuple(term for term in (*unknown_terms, *(t.quantity for t in builder.rate.initial_terms)) if term)
        base_view = UnrollingView(extras=lambda relation: () if index in relation.free else initial)
        helpers = [*induction.step_helpers, CitedStep(self._step_number, (-1,))]
        self._step_drafts = _require_drafts(
            lay_out_cases(state.build_step_target(self._step), state.steps, helpers, base_view)
        )
        steps = [*state.steps, self._step]
        helpers = [*induction.conclusion_helpers, CitedStep(self._step_number, (0,))]
        # A sequence such as Nesterov's t_k is only bounded tightly through its previous item.
        lookback = int(any(variable.op == "term" for variable in builder.variables))
        self._claim_drafts = _require_drafts(lay_out_cases(target, steps, helpers, UnrollingView(lookback)))
        self.features = self._build_features(_get_goal(self._step_drafts[-1]))

    def _build_features(self, goal: Goal) -> list[Feature]:
        builder, problem, rate = self.builder, goal.problem, self.builder.rate
        limits = [vector.origin for vector in self.template.vectors if vector.origin]
        gradients = [node for node in walk_subtrees(*limits) if node.op == "grad" and node.args[1].op == "point"]
        simple = [*(node for node in problem.points if node.op == "point"), *gradients, *map(build.neg, gradients)]

        def simplify(limit: Node) -> Node:
            vector = lower_vector(problem, limit)
            return next((node for node in (build.ZERO_VECTOR, *simple) if lower_vector(problem, node) == vector), limit)

        vectors = [vector.build_node(simplify) for vector in self.template.vectors]
        scalars = [
            *self.template.scalars,
            *(divergence.build_node(simplify) for divergence in self.template.divergences),
        ]
        point = _find_inner_point(goal)
        previous = {rate.n: build.shift_index(rate.n, -1)}
        rows = [lower_vector(problem, build.substitute(vector, previous)) for vector in vectors]
        vectors = [vectors[number] for number in _select_independent(rows, point)][:_MAX_VECTORS]
        products = [(a, a) for a in vectors] + list(combinations(vectors, 2))
        features = [Feature(rate.add_expectation(node)) for node in dict.fromkeys(scalars)]
        features += [Feature(rate.add_expectation(multiply_vectors(*pair)), factors=pair) for pair in products]
        features += [*self._build_initial_features(), *builder.static_features]
        if builder.unknowns:
            features += [*map(self._build_unknown_feature, builder.unknowns), Feature(build.ONE, "claim")]
        return features

    def _divide_terms(self, terms: Sequence[WeightedTerm], divisor: Node) -> Node:
        """Return the sum of these terms of the claim over `divisor`, with each weight in lowest terms."""
        problem = _get_goal(self._claim_drafts[-1]).problem
        quotients = [problem.lowering.lower_coefficient(build.make_node("div", term.weight, divisor)) for term in terms]
        weights = [from_coef(quotient, problem.symbols.parameters) for quotient in quotients]
        return build.add(
            *(WeightedTerm(weight, term.quantity).node for weight, term in zip(weights, terms, strict=True))
        )

    def _build_initial_features(self) -> list[Feature]:
        """Return the claim's own combination of its initial terms or, if that changes with the step, each of them."""
        builder, terms = self.builder, self.builder.initial_terms
        nodes = [term.quantity for term in terms if term.quantity]
        if len(terms) > 1 and builder.rate.variable not in (total := self._divide_terms(terms, terms[0].weight)).free:
            nodes = [total]
        return [Feature(pattern_matching.multiply_nodes(builder.decay or build.ONE, node), "initial") for node in nodes]

    def _build_unknown_feature(self, unknown: Node) -> Feature:
        """Return the coefficient of `unknown` in the claim, once the claim is divided by `claim_scale`."""
        builder, rate = self.builder, self.builder.rate
        terms = builder.get_coefficient(unknown)
        if builder.decay is None:
            node = rate.shift_to_counter(self._divide_terms(terms, self.claim_scale))
        elif len({term.weight for term in terms}) == 1 and all(term.quantity for term in terms):
            node = rate.shift_to_counter(
                WeightedTerm(terms[0].weight, build.add(*filter(None, (term.quantity for term in terms)))).node
            )
        else:
            node = rate.shift_to_counter(build.add(*(term.node for term in terms)))
        has_start = pattern_matching.get_offset_range(rate.setting, node, None) is not None
        has_decay = any(part.op in ("pow", "exp") and rate.n in part.args[-1].free for part in walk_subtrees(node))
        cancels = has_decay if builder.decay else has_start and rate.n not in node.free
        return Feature(node, "initial" if cancels else "constant", unknown=unknown)

    @cached_property
    def claim_scale(self) -> Node:
        """The factor, such as 1/k, by which a sublinear claim is divided so that its unknown has a constant weight."""
        builder = self.builder
        if not builder.unknowns or builder.decay is not None:
            return build.ONE
        weight = builder.get_coefficient(builder.unknowns[0])[0].weight
        return build.make_node("div", weight, builder.rate.variable) if builder.has_growing_bound else weight

    @cached_property
    def general_obligations(self) -> list[Obligation]:
        """The induction step and the conclusion, for a symbolic index."""
        return [self._lower_step(self._step_drafts[-1]), self._lower_claim(self._claim_drafts[-1])]

    @cached_property
    def initial_obligations(self) -> list[Obligation]:
        """The obligations at fixed first values of the index."""
        claims = [draft for draft in self._claim_drafts[:-1] if self.builder.unknowns or self._cites_invariant(draft)]
        return [*map(self._lower_step, self._step_drafts[:-1]), *map(self._lower_claim, claims)]

    def _cites_invariant(self, draft: CaseDraft) -> bool:
        return any(use.step == self._step_number for use in draft.uses)

    def _lower_step(self, draft: CaseDraft) -> Obligation:
        index, problem = self.builder.rate.n, _get_goal(draft).problem
        here = draft.position
        numbers = [number for number, feature in enumerate(self.features) if feature.role != "claim"]
        if not self._cites_invariant(draft):
            return self._assemble("base", draft, list(self._lower_features(problem, numbers, here, -ONE)))
        numbers = [number for number in numbers if self.features[number].role != "initial"]
        previous, decay = build.shift_index(here, -1), self.builder.decay or build.ONE
        new, old = (problem.lowering.lower_coefficient(build.substitute(decay, {index: at})) for at in (here, previous))
        if old == 0:
            raise Unsupported("the claim's bound is zero")
        columns = [*self._lower_features(problem, numbers, here, -ONE)]
        columns += self._lower_features(problem, numbers, previous, ONE, is_previous=True)
        return self._assemble("step", draft, columns, contraction=new / old)

    def _lower_claim(self, draft: CaseDraft) -> Obligation:
        goal, rate = _get_goal(draft), self.builder.rate
        problem, here = goal.problem, draft.position
        is_cited = self._cites_invariant(draft)
        # An unknown's term cancels between the invariant and the claim. Without the invariant, the claim keeps it.
        numbers = [n for n, f in enumerate(self.features) if f.role != "claim" and (f.unknown is None) == is_cited]
        columns = list(self._lower_features(problem, numbers, here, ONE if is_cited else -ONE))
        if not self.builder.unknowns:
            return self._assemble("conclusion", draft, columns, claim=goal.form)
        labels = problem.symbols.parameters
        zeros = {number: fmpq() for number, label in enumerate(labels) if label in self.builder.unknowns}
        scale = problem.lowering.lower_coefficient(build.substitute(self.claim_scale, {rate.variable: here}))
        claim = goal.form.map_coefficients(lambda value: ratio.replace_parameters(value, zeros) / scale)
        columns.append((WeightedColumn(len(self.features) - 1, self._lower_variables(problem, here)), claim))
        return self._assemble("conclusion" if is_cited else "early claim", draft, columns)

    def _lower_variables(self, problem: LoweredProblem, position: Node) -> list[Coef]:
        values = {self.builder.rate.n: position}
        return [problem.lowering.lower_coefficient(build.substitute(node, values)) for node in self.builder.variables]

    def _lower_features(
        self, problem: LoweredProblem, numbers: Sequence[int], position: Node, sign: fmpq, is_previous: bool = False
    ) -> Iterator[tuple[WeightedColumn, Form]]:
        variables, rate = self._lower_variables(problem, position), self.builder.rate
        factors = {vector for number in numbers for vector in self.features[number].factors or ()}
        vectors = {
            vector: lower_vector(problem, build.substitute(vector, {rate.n: position}))
            for vector in (() if rate.is_averaged else factors)
        }
        for number in numbers:
            feature = self.features[number]
            if feature.factors and vectors:
                form = problem.symbols.build_inner_product(*(vectors[vector] for vector in feature.factors))
            else:
                node = build.substitute(feature.node, {rate.n: position})
                form = problem.lowering.lower_scalar(node, problem.lowering.top_scope)
                form = form.substitute_symbols(problem.eliminated, problem.symbols.blocks)
            yield WeightedColumn(number, variables, is_previous), form.multiply_by(sign)

    def _assemble(
        self,
        kind: ObligationKind,
        draft: CaseDraft,
        columns: Sequence[tuple[WeightedColumn, Form]],
        claim: Form | None = None,
        contraction: Coef = ONE,
    ) -> Obligation:
        goal = _get_goal(draft)
        forms = [*([] if claim is None else [claim]), *(form for _, form in columns)]
        own_facts = draft.find_premises(goal, self._step_number)
        # Facts are pruned against a goal that has every term which some choice of weights can bring.
        support = Goal(goal.problem, Form({key: ONE for form in forms for key in form.terms}), ">=", goal.region)
        facts = select_facts(support, self.induction.state.get_allowed_facts(goal))
        pruned = CertificateSystem.from_goal(support, [fact for fact in facts if fact not in own_facts])
        extra = [Column(None, Fact(form.multiply_by(-ONE), "==", "a term of the invariant"), 0.0) for form in forms]
        system = CertificateSystem(
            Goal(goal.problem, Form({}), ">=", goal.region), [*pruned.columns, *extra], pruned.atoms
        )
        claim_column = None
        if kind in ("conclusion", "early claim"):
            claim_column = len(system.columns) - 1 if claim is None else len(pruned.columns)
        return Obligation(kind, system, [column for column, _ in columns], claim_column, contraction)


def generate_lowered_templates(
    induction: Induction, builder: TemplateBuilder, templates: Iterable[LyapunovTemplate]
) -> Iterator[LoweredTemplate]:
    """Yield those of `templates` that can be lowered, and that have terms which the one before lacked."""
    previous: list[Feature] = []
    for template in templates:
        induction.state.deadline.check()
        try:
            lowered = LoweredTemplate(induction, builder, template)
            _ = lowered.general_obligations
        except Unsupported, InputError, ZeroDivisionError:
            continue
        if lowered.features != previous:
            previous = lowered.features
            yield lowered


def multiply_vectors(left: Node, right: Node) -> Node:
    return build.norm2(left) if left == right else build.make_node("inner", left, right)


def _keep(node: Node) -> Node:
    return node


def _require_drafts(drafts: Sequence[CaseDraft | None] | None) -> list[CaseDraft]:
    if not drafts or drafts[-1] is None:
        raise Unsupported("the invariant needs too many base cases")
    return list(filter(None, drafts))


def _get_goal(draft: CaseDraft) -> Goal:
    if not isinstance(draft.goals, list):
        raise draft.goals
    if len(draft.goals) != 1 or norms.has_norms(draft.goals[0]):
        raise Unsupported("the claim is not one inequality in function values and inner products")
    return draft.goals[0]


def _find_inner_point(goal: Goal) -> Point:
    if (point := Sampler(goal.region).sample_interior(range(len(goal.problem.symbols.parameters)))) is None:
        raise Unsupported("the hypotheses leave no parameter values")
    return point


def _select_independent(vectors: Sequence[dict[int, Coef]], point: Sequence[fmpq]) -> list[int]:
    """Return the indices of the vectors that are not combinations of earlier ones at `point`."""
    matrix = np.zeros((len(vectors), 1 + max((atom for vector in vectors for atom in vector), default=0)))
    for row, vector in zip(matrix, vectors, strict=True):
        with suppress(ArithmeticError):
            row[list(vector)] = [float(ratio.evaluate(value, point)) for value in vector.values()]
    return find_independent_rows(matrix)
