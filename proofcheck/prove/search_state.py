"""The state of one search for a proof: the steps found so far, and the means to add one or to close the claim."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice

from proofcheck.budget import Deadline
from proofcheck.errors import OutOfTime, Rejected, Unsupported
from proofcheck.kernel.algebra import ratio
from proofcheck.kernel.algebra.ratio import Coef
from proofcheck.kernel.lowering.forms import Form
from proofcheck.kernel.lowering.problem import FactId, LoweredProblem
from proofcheck.kernel.proof.certificate import (
    Argument,
    Have,
    Identity,
    Proof,
    ProofCase,
    ProofStep,
    Split,
    Substitute,
    Vanish,
)
from proofcheck.kernel.proof.check import create_claim_task, create_step_task
from proofcheck.kernel.proof.goal import Goal
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import Node, walk_subtrees
from proofcheck.kernel.syntax.statement import Statement
from proofcheck.prove import norms, pattern_matching, search
from proofcheck.prove.layout import CaseDraft, CitedStep, ProofTarget, UnrollingView, lay_out_cases
from proofcheck.prove.search.selection import select_essential_facts

_MAX_LAYOUTS = 2  # layouts that hold numerically yet get no certificate, before giving up
Drafts = list[CaseDraft | None]
Cases = tuple[ProofCase | None, ...]


@dataclass
class Evidence:
    """Diagnostics of a failed search."""

    is_lowered: bool = False
    obstacle: str = ""  # why the claim could not be lowered, if it never was
    unproved_goals: list[Goal] = field(default_factory=list)  # goals that hold at every sample, yet got no certificate
    templates: list[str] = field(default_factory=list)  # descriptions of the Lyapunov templates that were tried
    unproved_relations: list[Node] = field(default_factory=list)  # the relation of each goal in `promising`


@dataclass(frozen=True)
class KnownMultiplier:
    """The multiplier, `numerator / denominator` as a function of `index`, of the premise from one step."""

    step: int
    index: Node
    numerator: Node
    denominator: Node = build.ONE


@dataclass
class SearchState:
    statement: Statement
    deadline: Deadline
    seed: int
    effort: int = 2
    steps: list[ProofStep] = field(default_factory=list)
    allowed: Callable[[LoweredProblem], list[FactId]] | None = None  # the facts that may be used, if not all
    evidence: Evidence = field(default_factory=Evidence)
    _failed: set[Node] = field(default_factory=set)
    # The kernel reuses a lowering only while it is referenced, so these spare `check_proof` from repeating it.
    _solved_drafts: Drafts = field(default_factory=list)

    @property
    def counter(self) -> Node:
        """An index variable that the statement does not use."""
        return build.make_fresh_variable(
            build.make_leaf("index", "n"), (*self.statement.setting.nodes, *walk_subtrees(self.statement.claim))
        )

    def build_claim_target(self, variable: Node | None) -> ProofTarget:
        statement = self.statement
        least = statement.domain.get_lower_bound(variable) if variable else 0
        regular = (
            pattern_matching.get_first_regular_index(statement.setting, statement.claim, variable) if variable else 0
        )
        return ProofTarget(
            statement.setting,
            statement.claim,
            variable,
            least,
            max(least, regular),
            lambda steps, number, is_last: create_claim_task(statement, steps, variable, number, is_last),
        )

    def build_step_target(self, step: ProofStep, horizon: Node | None = None) -> ProofTarget:
        """An auxiliary step. One without an index of its own may still be unrolled around a `horizon` of the claim."""
        statement = self.statement
        return ProofTarget(
            statement.setting,
            step.relation,
            step.variable or horizon,
            step.start,
            step.start,
            lambda steps, number, is_last: create_step_task(statement, steps, step, number, is_last),
            can_split=step.variable is not None,
        )

    def get_allowed_facts(self, goal: Goal) -> list[FactId] | None:
        return self.allowed(goal.problem) if self.allowed else None

    def _get_goals(self, draft: CaseDraft) -> list[Goal] | None:
        self.deadline.check()
        if isinstance(draft.goals, list):
            self.evidence.is_lowered |= draft.task.relation == self.statement.claim
            return draft.goals
        if draft.task.relation == self.statement.claim:
            self.evidence.obstacle = self.evidence.obstacle or str(draft.goals)
        return None

    def passes_screening(self, drafts: Drafts) -> bool:
        """Whether every case holds numerically. The last is the likeliest to fail, so it goes first."""
        for draft in filter(None, reversed(drafts)):
            goals = self._get_goals(draft)
            if goals is None:
                return False
            for goal in goals:
                is_plain = goal.form.is_constant() and goal.region.implies(goal.form.offset, goal.sign)
                if not (
                    is_plain
                    or norms.has_norms(goal)
                    or search.screen_goal(goal, self.seed, self.get_allowed_facts(goal)).feasible
                ):
                    return False
        return True

    def generate_screened_layouts(
        self, target: ProofTarget, helpers: Sequence[CitedStep], views: Iterable[UnrollingView]
    ) -> Iterable[Drafts]:
        seen = []
        for view in views:
            drafts = lay_out_cases(target, self.steps, helpers, view)
            plans = [(draft.plan, draft.uses) for draft in drafts or () if draft]
            if drafts and plans not in seen:
                seen.append(plans)
                if self.passes_screening(drafts):
                    yield drafts

    def find_layout(
        self,
        target: ProofTarget,
        helpers: Sequence[CitedStep],
        views: Sequence[UnrollingView],
        is_screened: bool = True,
    ) -> Drafts | None:
        """Return the cases in the first of `views` in which they hold numerically, or unscreened, in the first view."""
        if not is_screened:
            return lay_out_cases(target, self.steps, helpers, views[0])
        return next(iter(self.generate_screened_layouts(target, helpers, views)), None)

    def find_argument(self, goal: Goal, facts: list[FactId] | None, has_margin: bool = False) -> Argument | None:
        # Limit `goal` to half the remaining CPU time, so that other strategies can run.
        deadline = self.deadline.limit_to(self.deadline.get_remaining() / 2)
        with suppress(OutOfTime):
            if norms.has_norms(goal):
                return norms.find_norm_argument(goal, deadline, self.seed, facts)
            if has_margin and not goal.form.is_constant():
                return search.round_argument(goal, deadline, facts)
            return search.find_argument(goal, deadline, self.seed, facts, self.effort)
        return None

    def _solve_goal(
        self, draft: CaseDraft, goal: Goal, known: KnownMultiplier | None, has_margin: bool
    ) -> Argument | None:
        facts = self.get_allowed_facts(goal)
        premises = draft.find_premises(goal, known.step) if known else []
        if known and len(premises) == 1:
            with suppress(Unsupported, Rejected, ZeroDivisionError):
                multiplier = _evaluate_multiplier(draft, goal, known)
                rest = goal.create_auxiliary_goal(
                    goal.form - goal.problem.get_fact(premises[0]).form.multiply_by(multiplier)
                )
                usable = [fact for fact in select_facts(rest, facts) if fact not in premises]
                if goal.sign == ">=" and (argument := self.find_argument(rest, usable, has_margin)):
                    argument = _add_multiplier(argument, premises[0], multiplier)
                    if not goal.region.implies(multiplier, ">="):
                        raise Rejected("the multiplier of the invariant may be negative")
                    return argument
        return self.find_argument(goal, facts, has_margin)

    def solve_cases(
        self, drafts: Drafts, known: KnownMultiplier | None = None, has_margin: bool = False
    ) -> Cases | None:
        """Find an argument for every goal. `has_margin` says that they hold strictly, at numeric parameters."""
        cases: list[ProofCase | None] = []
        for draft in reversed(drafts):
            arguments = []
            for goal in (self._get_goals(draft) or ()) if draft else ():
                argument = self._solve_goal(draft, goal, known, has_margin) if draft else None
                if argument is None:
                    if draft and not norms.has_norms(goal):
                        self.evidence.unproved_goals.append(goal)
                        self.evidence.unproved_relations.append(draft.task.relation)
                    return None
                arguments.append(argument)
            if draft and not arguments:
                return None
            cases.append(ProofCase(draft.plan, draft.uses, tuple(arguments)) if draft else None)
        self._solved_drafts.extend(drafts)
        return tuple(reversed(cases))

    def prove_target(
        self, target: ProofTarget, helpers: Sequence[CitedStep], views: Iterable[UnrollingView]
    ) -> Cases | None:
        for drafts in islice(self.generate_screened_layouts(target, helpers, views), _MAX_LAYOUTS):
            if cases := self.solve_cases(drafts):
                return cases
        return None

    def add_step(self, step: ProofStep, cases: Cases) -> int:
        self.steps.append(replace(step, cases=tuple(filter(None, cases))))
        return len(self.steps) - 1

    def prove_step(
        self, step: ProofStep, helpers: Sequence[CitedStep] = (), views: Iterable[UnrollingView] = (UnrollingView(),)
    ) -> int | None:
        """Prove a routine step by induction, from all the facts, and give its number."""
        if step.relation in (known := [other.relation for other in self.steps]):
            return known.index(step.relation)
        if step.relation in self._failed:
            return None
        free = replace(self, allowed=None, evidence=Evidence())
        cases = free.prove_target(self.build_step_target(step), [*helpers, CitedStep(len(self.steps), (-1,))], views)
        if not cases:
            self._failed.add(step.relation)
        return self.add_step(step, cases) if cases else None

    def assemble_proof(self, variable: Node | None, cases: Cases) -> Proof:
        """The proof with only the steps that the claim rests on."""
        needed = {use.step for case in filter(None, cases) for use in case.uses}
        for number in reversed(range(len(self.steps))):
            if number in needed:
                needed.update(use.step for case in self.steps[number].cases for use in case.uses)
        numbers = {old: new for new, old in enumerate(sorted(needed))}

        def renumbered(case: ProofCase) -> ProofCase:
            return replace(case, uses=tuple(replace(use, step=numbers[use.step]) for use in case.uses))

        steps = [replace(self.steps[old], cases=tuple(map(renumbered, self.steps[old].cases))) for old in numbers]
        return Proof(tuple(steps), tuple(case and renumbered(case) for case in cases), variable)


def _evaluate_multiplier(draft: CaseDraft, goal: Goal, known: KnownMultiplier) -> Coef:
    """Return the multiplier at the value that its index has in the case of `draft`."""
    values = {known.index: draft.position}
    lowering = goal.problem.lowering
    numerator, denominator = (
        lowering.lower_coefficient(build.substitute(node, values)) for node in (known.numerator, known.denominator)
    )
    return numerator / denominator


def select_facts(goal: Goal, allowed: list[FactId] | None) -> list[FactId]:
    """Leave out the facts about the start of the run, if the start has cancelled from `goal`."""
    facts, basis = select_essential_facts(goal) if allowed is None else allowed, goal.problem.symbols
    if not any(label.op == "index" for label in basis.parameters):
        return facts
    labels = (basis.values, [atom.label for atom in basis.atoms])
    symbols = [{number for number, label in enumerate(selected) if _is_initial(label)} for selected in labels]

    def mentions_start(form: Form) -> bool:
        return any(not symbols[len(key) - 1].isdisjoint(key) for key in form.terms if key)

    if not any(symbols) or mentions_start(goal.form):
        return facts
    return [fact for fact in facts if not mentions_start(goal.problem.get_fact(fact).form)]


def _is_initial(label: Node) -> bool:
    items = [node for node in walk_subtrees(label) if node.op == "iterate"]
    return bool(items) and all(item.args[0].op == "num" for item in items)


def _add_multiplier(argument: Argument, fact: FactId, multiplier: Coef) -> Argument:
    """Turn an argument for `goal - multiplier × fact` into one for `goal`."""
    match argument:
        case Identity():
            return replace(argument, multipliers=((fact, multiplier), *argument.multipliers))
        case Split(holds=holds, fails=fails):
            holds, fails = (_add_multiplier(part, fact, multiplier) for part in (holds, fails))
            return replace(argument, holds=holds, fails=fails)
        case Substitute(parameter, value, then):
            return replace(
                argument, then=_add_multiplier(then, fact, ratio.replace_parameters(multiplier, {parameter: value}))
            )
        case Have() | Vanish():
            return replace(argument, then=_add_multiplier(argument.then, fact, multiplier))
    return argument
