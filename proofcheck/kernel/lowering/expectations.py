"""Lowers means over the components and expectations over draws."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from proofcheck.errors import InputError, Unsupported
from proofcheck.kernel.algebra.ratio import Coef
from proofcheck.kernel.lowering.expectation_scopes import (
    Expectation,
    LoweredComponent,
    LoweringScope,
    OutcomeNeeded,
    SlotTaken,
)
from proofcheck.kernel.lowering.forms import CERTAIN, ONE, PAST, Form, Slots, Vec
from proofcheck.kernel.lowering.plan import LoweringPlan
from proofcheck.kernel.lowering.state import LoweringState, sum_lowered
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import Kind, Node

MAX_BERNOULLI_VARIABLES = 8  # in one expectation


def create_expectation(plan: LoweringPlan, step: Node | None) -> Expectation:
    """The expectation conditional on `step`, or the total one if that is None."""
    if step is not None:
        return Expectation(build.shift_index(step), False)
    return Expectation(build.ZERO if plan.variable is None else build.shift_index(plan.variable, plan.present), True)


def lower_mean(state: LoweringState, node: Node, scope: LoweringScope) -> Any:
    variable, body = node.args
    slot = max([scope.slot_offset, *_get_bound_slots(state, node, scope)]) + 1
    while True:
        bindings = {**scope.bindings, variable: LoweredComponent(slot, frozenset({slot}), variable)}
        slot_limit = slot if scope.slot_limit is None else min(slot, scope.slot_limit)
        try:
            term = state.lower_node(body, replace(scope, bindings=bindings, slot_limit=slot_limit))
        except SlotTaken as taken:
            if scope.slot_limit is not None and taken.slot >= scope.slot_limit:
                raise
            slot = max(slot, taken.slot) + 1
        else:
            return _average_from(state, term, slot)


def lower_expectation(state: LoweringState, node: Node, scope: LoweringScope) -> Any:
    """The draws that a bound variable depends on are not averaged: it is a given point or component."""
    schedule, body, outer = state.schedule, node.args[-1], scope.expectation
    bound_slots = _get_bound_slots(state, node, scope)
    expectation = create_expectation(state.plan, None if node.op == "expect" else node.args[0])
    distance = -1 if outer is None or expectation.is_total else schedule.get_distance(expectation.start, outer)
    if outer is not None and (distance >= 0 or (outer.is_total and not expectation.is_total)):
        # Inside a wider expectation: keep its slots, and average only the later ones.
        slot = schedule.get_first_slot(max(0, distance), scope)
        reaches_back = distance < 0 and (node.kind is Kind.VECTOR or PAST in bound_slots)
        if reaches_back or max(bound_slots, default=PAST) >= slot:
            raise Unsupported("a conditional expectation reaches back before the unrolled steps")
        outcomes = frozenset(pair for pair in scope.outcomes if schedule.get_draw_distance(pair[0], outer) < distance)
        return _average_from(state, _sum_branches(state, body, replace(scope, outcomes=outcomes), distance), slot)
    slot_offset = max([scope.slot_offset, *bound_slots])
    inner_scope = LoweringScope(expectation, frozenset(), slot_offset, scope.bindings)
    average = _average_from(state, _sum_branches(state, body, inner_scope, 0), slot_offset + 1)
    if not expectation.is_total:
        return average
    if PAST in bound_slots or (isinstance(average, dict) and PAST in state.get_slots(average)):
        raise Unsupported("the total expectation of a vector, or at a random point, over steps that are not unrolled")
    return Form(average.terms, average.slots - {PAST}) if isinstance(average, Form) else average


def visit_possible_branches(state: LoweringState, visit: Callable[[LoweringScope], None], scope: LoweringScope) -> None:
    """Call `visit` for each outcome of the Bernoulli variables that it needs, if its probability is positive."""

    def visit_if_possible(branch: LoweringScope) -> None:
        if all(state.symbols.is_assumed(_get_probability(state, *outcome), ">") for outcome in branch.outcomes):
            visit(branch)

    _enumerate_branches(state, visit_if_possible, scope, 0)


def _get_bound_slots(state: LoweringState, node: Node, scope: LoweringScope) -> Slots:
    """The slots that the bound variables of `node` depend on."""
    return CERTAIN.union(*[state.get_slots(value) for name, value in scope.bindings.items() if name in node.free])


def _average_from(state: LoweringState, lowered: Form | Vec, slot: int) -> Form | Vec:
    if isinstance(lowered, Form):
        return Form(lowered.terms, frozenset(other for other in lowered.slots if other < slot))
    return state.symbols.average_from(lowered, slot)


def _get_probability(state: LoweringState, variable: Node, outcome: int) -> Coef:
    if variable.name not in state.setting.probabilities:
        raise InputError(f"the Bernoulli variable {variable.name} has no probability")
    probability = state.lower_coefficient(state.setting.probabilities[variable.name])
    return probability if outcome else 1 - probability


def _sum_branches(state: LoweringState, body: Node, scope: LoweringScope, distance: int) -> Any:
    branches = _enumerate_branches(state, lambda branch: state.lower_node(body, branch), scope, distance)
    return sum_lowered(body.kind, branches)


def _enumerate_branches[T](
    state: LoweringState, visit: Callable[[LoweringScope], T], scope: LoweringScope, distance: int
) -> list[tuple[Coef, T]]:
    """Each probability and result of `visit`, over the Bernoulli variables that it needs from step `distance` on."""
    if not scope.bindings:
        scope = state.drop_bindings(scope)
    outer_scope, state.symbols.scope = state.symbols.scope, scope
    try:
        return [(ONE, visit(scope))]
    except OutcomeNeeded as needed:
        variable = needed.variable
        if scope.expectation is None or state.schedule.get_draw_distance(variable, scope.expectation) < distance:
            raise
    finally:
        state.symbols.scope = outer_scope
    if len(scope.outcomes) >= MAX_BERNOULLI_VARIABLES:
        raise Unsupported(f"an expectation depends on more than {MAX_BERNOULLI_VARIABLES} Bernoulli variables")
    branches = {outcome: replace(scope, outcomes=scope.outcomes | {(variable, outcome)}) for outcome in (1, 0)}
    return [
        (_get_probability(state, variable, outcome) * probability, result)
        for outcome, branch in branches.items()
        for probability, result in _enumerate_branches(state, visit, branch, distance)
    ]
