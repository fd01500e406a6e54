"""Lays a relation out as cases for the kernel: how far to unroll, which first values stand apart, what to cite."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from proofcheck.errors import Rejected, Unsupported
from proofcheck.kernel.lowering.plan import LoweringPlan
from proofcheck.kernel.lowering.problem import FactId
from proofcheck.kernel.proof.certificate import ProofStep, StepUse
from proofcheck.kernel.proof.check import ProofTask
from proofcheck.kernel.proof.goal import Goal
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import ITEMS, Node
from proofcheck.kernel.syntax.setting import Setting
from proofcheck.prove import pattern_matching

_NO_UNROLLING = 1000
_MAX_BASE_CASES = 6


@dataclass(frozen=True)
class ProofTarget:
    """A relation to be proved: the claim or an auxiliary step."""

    setting: Setting
    relation: Node
    variable: Node | None
    least: int  # the value that case number 0 takes
    regular: int  # the last case starts here or later
    task: Callable[
        [Sequence[ProofStep], int, bool], ProofTask | None
    ]  # by the earlier steps, the case's number, and is_last
    can_split: bool = True


@dataclass(frozen=True)
class CitedStep:
    """A step to be cited at these offsets from the target's index. With None, wherever it fits the steps in view."""

    step: int
    shifts: tuple[int, ...] | None = None


@dataclass(frozen=True)
class UnrollingView:
    lookback: int | None = 0  # how many more steps to unroll than the relation needs; None unrolls nothing
    thorough: bool = False
    extras: Callable[[Node], tuple[Node, ...]] = lambda _: ()
    indexed_terms: tuple[Node, tuple[Node, ...]] | None = None  # an index, and more terms to lower at the case's value


@dataclass(frozen=True)
class CaseDraft:
    """One case, before it has an argument."""

    task: ProofTask
    plan: LoweringPlan
    uses: tuple[StepUse, ...]
    position: Node = build.ZERO  # the value of the target's index in this case

    @cached_property
    def goals(self) -> list[Goal] | Unsupported:
        try:
            return Goal.list_goals(self.task.lower_claim(self.plan, self.uses))
        except Unsupported as error:
            return error
        except Rejected as error:
            return Unsupported(str(error))

    def find_premises(self, goal: Goal, step_number: int) -> list[FactId]:
        """Return the facts of `goal` that are instances of the step with this number."""
        premises = [(index, fact.premise) for index, fact in enumerate(goal.problem.facts) if fact.premise is not None]
        return [(index,) for index, premise in premises if self.uses[premise].step == step_number]


def lay_out_cases(
    target: ProofTarget, steps: Sequence[ProofStep], helpers: Sequence[CitedStep], view: UnrollingView
) -> list[CaseDraft | None] | None:
    """The cases in order, or None if the view cannot be taken. A helper numbered `len(steps)` is the target itself."""
    setting, variable = target.setting, target.variable
    known = [*steps, ProofStep(target.relation, (), variable, target.least)]
    is_induction = any(helper.step == len(steps) for helper in helpers)
    window = pattern_matching.get_offset_range(setting, target.relation, variable, is_induction or variable is None)
    fixed = [(h.step, shift) for h in helpers for shift in h.shifts or () if known[h.step].variable]
    if variable:
        bounds = [bound + shift for step, shift in fixed for bound in _get_step_span(setting, known[step]) or ()]
        bounds += window or ()
        window = (min(bounds), max(bounds)) if bounds else None
    anchor, present, earliest = _choose_window(target, window, view.lookback)
    cited = [
        (helper.step, shift)
        for helper in helpers
        for shift in _choose_shifts(target, known[helper.step], helper, window, anchor, is_induction)
    ]
    first = max([target.regular, earliest, *(known[step].start - shift for step, shift in fixed)])
    if variable is None or not target.can_split:
        first = target.least
    if first - target.least > _MAX_BASE_CASES:
        return None
    drafts: list[CaseDraft | None] = []
    for value in range(target.least, first + 1):
        is_last = value == first
        task = target.task(tuple(steps), value - target.least, is_last)
        if task is None:
            drafts.append(None)
            continue
        position = variable if is_last and variable else build.num(value)
        uses = [use for step, shift in cited for use in _generate_uses(task, known[step], step, position, shift)]
        plan = LoweringPlan(variable, anchor, present) if is_last and variable else LoweringPlan()
        extras = (*view.extras(task.relation), *_instantiate_terms(setting, view, position))
        plan = replace(plan, thorough=view.thorough, extras=extras)
        drafts.append(CaseDraft(task, plan, tuple(dict.fromkeys(filter(task.allows_use, uses))), position))
    return drafts


def _instantiate_terms(setting: Setting, view: UnrollingView, position: Node) -> list[Node]:
    """Return those indexed terms of `view` whose items exist at `position`."""
    index, terms = view.indexed_terms or (position, ())
    terms = tuple(build.substitute(term, {index: position}) for term in terms)
    return [term for term in terms if (pattern_matching.get_offset_range(setting, term, None) or (0,))[0] >= 0]


def _get_step_span(setting: Setting, step: ProofStep) -> tuple[int, int] | None:
    return pattern_matching.get_offset_range(setting, step.relation, step.variable) if step.variable else None


def _choose_window(target: ProofTarget, window: tuple[int, int] | None, lookback: int | None) -> tuple[int, int, int]:
    """The plan's anchor and present, and the least value of the index at which all that unrolling is valid."""
    setting = target.setting
    names = {node.name for node in setting.list_reachable(target.relation) if node.op in ITEMS} & setting.recursive
    low, high = window or (0, 0)
    if lookback is None or not names:
        return _NO_UNROLLING if lookback is None else low, low, target.least
    reach = max(1, *(setting.rules[name].reach for name in names))
    anchor = (min(low, high - reach) if high > low else low) - lookback
    present = min(low + reach - 1, high - 1) if high > low else low
    if lookback and (setting.probabilities or high == low):
        present = min(present, anchor + reach - 1)
    first = max(setting.rules[name].first - setting.rules[name].reach for name in names)
    return anchor, present, first - anchor if anchor < high else target.least


def _choose_shifts(
    target: ProofTarget,
    step: ProofStep,
    helper: CitedStep,
    window: tuple[int, int] | None,
    anchor: int,
    is_induction: bool,
) -> Sequence[int]:
    if helper.shifts is not None:
        return helper.shifts
    if step.variable is None:
        return (0,)
    setting = target.setting
    step_window = pattern_matching.get_offset_range(setting, step.relation, step.variable, last_terms=True)
    is_constant = all(map(setting.is_constant, step.relation.args))
    if pattern_matching.is_cumulative(setting, step.relation, step.variable) or step_window is None:
        total = pattern_matching.get_offset_range(setting, target.relation, target.variable, last_terms=True)
        is_movable = step_window and (target.variable is None or step_window[0] == step_window[1]) and not is_constant
        aligned = total[1] - step_window[1] if total and step_window and is_movable else 0
        shifts = list(dict.fromkeys([aligned, 0] if target.variable else [aligned]))
        return [shifts[0] - 1, *shifts] if is_induction else shifts
    if window is None:
        return (0,)
    low = 0 if target.variable is None else min(window[0], anchor)
    return range(low - step_window[0], window[1] - step_window[1] + 1) or (0,)


def _generate_uses(task: ProofTask, step: ProofStep, number: int, position: Node, shift: int) -> Iterator[StepUse]:
    """The step as a premise, under each expectation that the task takes."""
    index = build.shift_index(position, shift) if step.variable else None
    setting = task.setting
    if not pattern_matching.is_random(setting, step.relation):
        yield StepUse(number, index)
        return
    taken = pattern_matching.list_expectations(*setting.list_reachable(task.relation))
    if pattern_matching.is_random(setting, task.relation) or not taken:
        yield StepUse(number, index)
    for node in taken:
        if node.op == "expect":
            yield StepUse(number, index, True)
        elif node.args[0].free <= task.relation.free:
            yield StepUse(number, index, True, node.args[0])
