"""Bounds the Lyapunov search by a count of work, so that its outcome does not depend on the machine."""

from contextlib import suppress

from proofcheck.errors import InputError, Unsupported
from proofcheck.kernel.lowering.plan import LoweringPlan
from proofcheck.prove import pattern_matching, search
from proofcheck.prove.invariant_proof import Induction
from proofcheck.prove.layout import CaseDraft

_MAX_WORK = 110_000  # multipliers, summed over all solves
_WORK_BEFORE_SCREENING = 7_000
_SCREENED_STEPS = (4, 9)
_SCREENED_STOCHASTIC_STEPS = (2,)


class BudgetExhausted(Exception):
    """The search has used its work, or has found the claim false."""


class WorkBudget:
    def __init__(self, induction: Induction, has_unknowns: bool) -> None:
        self._induction, self._has_unknowns, self._work = induction, has_unknowns, 0

    def spend(self, work: int) -> None:
        """Raise BudgetExhausted to end the search. Most proofs are found before the claim itself is screened."""
        self._induction.state.deadline.check()
        is_screening_due = self._work <= _WORK_BEFORE_SCREENING < self._work + work
        self._work += work
        if self._work > _MAX_WORK or (is_screening_due and self._is_claim_violated()):
            raise BudgetExhausted

    def _is_claim_violated(self) -> bool:
        """Whether the SDP of a short run has no solution, so that no Lyapunov function can exist."""
        state, target = self._induction.state, self._induction.target
        if self._has_unknowns or self._induction.conclusion_helpers:
            return False  # the unrolled run would lack their values, or what those steps supply
        is_stochastic = pattern_matching.is_stochastic(target.setting, target.relation)
        for step in _SCREENED_STOCHASTIC_STEPS if is_stochastic else _SCREENED_STEPS:
            with suppress(Unsupported, InputError):
                task = target.task((), step, False)
                goals = CaseDraft(task, LoweringPlan(), ()).goals if task else None
                if isinstance(goals, list) and not all(search.screen_goal(goal, state.seed).feasible for goal in goals):
                    return True
        return False
