"""Solves one lowered question, repeatedly if necessary, until both of its bounds are certified."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from fractions import Fraction
from functools import partial

from proofcheck.budget import Deadline, set_precision
from proofcheck.errors import OutOfTime, Unsupported
from proofcheck.pep.numeric.bound_certification import (
    add_first_instance,
    add_instance,
    add_proof,
    add_proof_at_zero,
    add_solver_proof,
    add_spectral_proof,
    refute_up_to,
)
from proofcheck.pep.numeric.decision import assign_values, fix_first_step
from proofcheck.pep.numeric.enclosure import Enclosure
from proofcheck.pep.numeric.lowered import BoundQuery
from proofcheck.pep.numeric.member_search import MemberSearch
from proofcheck.pep.numeric.primal_rounding import build_zero_instance, describe_relaxation
from proofcheck.pep.numeric.reductions.base import Reduction
from proofcheck.pep.numeric.solving import (
    SolvedGoal,
    describe_omission,
    get_estimate,
    may_reduce,
    solve_reduced,
    solve_spectral,
    solve_weakest_goal,
)
from proofcheck.pep.numeric.unboundedness import INFEASIBLE, classify_failure
from proofcheck.sdp.attempts import FEW_ROWS, Solver
from proofcheck.sdp.backends.clarabel import solve_with_clarabel
from proofcheck.sdp.conic import solve_with_backend
from proofcheck.sdp.constraint_generation import solve_description
from proofcheck.sdp.gram_problem import count_pairs
from proofcheck.sdp.optimum import Optimum

_MAX_GENERAL_ATOMS = 40
_SOLVER_SHARE = 0.25  # of the width, for the solver's own error
_NEGLIGIBLE = 1e-6
_TINY = Fraction(1, 10**30)


class EnclosureSearch:
    """The search for both bounds of one question."""

    def __init__(self, query: BoundQuery, deadline: Deadline, width: float, solver: Solver) -> None:
        self._query, self._deadline, self._width = query, deadline, width
        self._relaxation = describe_relaxation(query.lowered)
        self._members = MemberSearch(query, width, deadline)
        self._search: Callable[..., Optimum] = partial(
            solve_description,
            tolerance=_SOLVER_SHARE * width,
            deadline=deadline,
            wants_point=not self._relaxation,
            solver=solver,
        )
        self._result = Enclosure("failed", is_least=query.sense > 0)

    def run(self) -> Enclosure:
        """Raises OutOfTime only if no bound has been proved by the deadline."""
        try:
            with set_precision(self._query.lowered.plan.bits):
                self._narrow()
        except OutOfTime:
            if self._result.proof is None:
                raise
            self._result = replace(self._result, note="the time ran out before the bounds met; raise the timeout")
        return _clip_estimate(self._result)

    def run_once(self) -> Enclosure | None:
        """Make one attempt. Among plain balls, any failure may be only that they cannot cancel."""
        query, problem = self._query, self._query.lowered.problem
        if self._relaxation or query.statement.domain.variables or may_reduce(problem) or problem.region.is_empty():
            return None
        with set_precision(query.lowered.plan.bits):
            goal = next(self._list_attempts())
            if not goal.optimum.is_solved or goal.optimum.is_zero:
                return None
            result = replace(self._result, estimate=get_estimate(query, goal.optimum))
            self._result = add_solver_proof(query, goal, result, self._deadline)
            if self._result.proof is not None:
                self._add_instance(goal)
        return _clip_estimate(self._result) if self._is_narrow() else None

    def run_reduced(self) -> Enclosure | None:
        """Return None unless a reduction alone gives both bounds."""
        return _clip_estimate(self._result) if self._enclose_reduced() and self._is_narrow() else None

    def _is_narrow(self) -> bool:
        return self._result.width is not None and self._result.width <= self._width

    def _narrow(self) -> None:
        query, deadline = self._query, self._deadline
        if query.lowered.problem.region.is_empty():
            self._result = INFEASIBLE
            return
        if self._enclose_on_spectrum() or self._enclose_zero() or self._enclose_reduced():
            return
        for attempt, goal in enumerate(self._list_attempts()):
            optimum, omission = goal.optimum, describe_omission(goal.optimum)
            is_accurate = optimum.is_solved and optimum.solution.best.error < _SOLVER_SHARE * self._width
            if self._result.estimate is None or is_accurate:
                self._result = replace(self._result, estimate=get_estimate(query, optimum))
            if optimum.is_solved:
                self._result = add_proof(query, goal, self._result, self._width, deadline)
            if self._result.proof is None and not attempt and (failure := classify_failure(query, optimum, deadline)):
                if omission and failure.status == "failed":
                    raise Unsupported(omission)
                self._result = failure
                return
            if optimum.is_solved:
                self._add_instance(goal)
            else:
                self._result = add_proof(query, goal, self._result, self._width, deadline)
                if self._result.proved_value is not None and not self._result.proved_value.value:
                    self._result = replace(self._result, estimate=self._result.estimate or 0.0)
            self._set_note(omission, optimum.is_tight)
            if self._is_final(optimum):
                return

    def _list_attempts(self) -> Iterator[SolvedGoal]:
        """Yield the quick solution; then a more accurate one with more pairs or, if it failed, Clarabel's."""
        query, search = self._query, self._search
        yield (goal := solve_weakest_goal(query, partial(search, is_attained=self._members.attains)))
        rows = goal.optimum.program.rows
        if goal.optimum.solution.best.error < _SOLVER_SHARE * self._width:
            yield solve_weakest_goal(query, partial(search, tolerance=self._width / 1000, is_thorough=True))
        elif len(rows) <= FEW_ROWS and rows.u.shape[1] <= _MAX_GENERAL_ATOMS:
            yield solve_weakest_goal(query, partial(search, solver=partial(solve_with_backend, solve_with_clarabel)))

    def _add_instance(self, goal: SolvedGoal) -> None:
        query, members = self._query, self._members
        if self._relaxation:
            members.improve(goal.optimum)
        if self._relaxation or members.has_attained:
            self._result = add_first_instance(query, members.list_instances(), self._result, {}, self._deadline)
        if not (self._relaxation or self._is_narrow()):
            first, indices = fix_first_step(query)
            goal = solve_weakest_goal(first, self._search) if indices else goal
            self._result = add_instance(first, goal, self._result, indices, self._width, self._deadline)

    def _enclose_on_spectrum(self) -> bool:
        query, width = self._query, self._width
        if (program := solve_spectral(query, width / 100, self._deadline)) is None or not program.search.level:
            return False
        result = add_spectral_proof(query, program, self._result, width)
        if result.proof is None:
            return False
        self._result = replace(result, estimate=query.to_value(program.search.level))
        candidates = MemberSearch(query, width, self._deadline, program).list_instances()
        self._result = add_first_instance(query, candidates, self._result, {}, self._deadline)
        self._set_note("", True)
        return self._is_narrow() or len(query.lowered.problem.symbols.atoms) > _MAX_GENERAL_ATOMS / 2

    def _enclose_zero(self) -> bool:
        """Where only the unknown sets a scale, as for the decrease of a potential, the value is zero or infinite."""
        query, problem = self._query, self._query.lowered.problem
        forms = [*(pencil.base for pencil in query.pencils), *(fact.form for fact in problem.facts)]
        forms += [template.form for table in problem.tables for template in table.templates]
        if any(() in form.terms for form in forms) or not all(pencil.slope.is_constant() for pencil in query.pencils):
            return False
        result = add_proof_at_zero(query, replace(self._result, estimate=0.0), self._deadline)
        if result.proved_value is None or result.proved_value.value:
            return False
        first, indices = fix_first_step(query)
        refuted_range = refute_up_to(
            query, -query.sense * _TINY, assign_values(build_zero_instance(first.lowered), indices)
        )
        self._result = replace(result, refuted_range=refuted_range, note="" if refuted_range else self._relaxation)
        return True

    def _enclose_reduced(self) -> bool:
        query, width, deadline = self._query, self._width, self._deadline
        if (goal := solve_reduced(query, self._search)) is None:
            return False
        optimum, result = goal.optimum, replace(self._result, estimate=get_estimate(query, goal.optimum))
        self._result = add_proof(query, goal, result, width, deadline)
        if self._result.proof is not None:
            for description in () if self._relaxation else goal.reduction.list_restrictions():
                restricted = SolvedGoal(goal.pencil, self._search(description), Reduction(description))
                loss = optimum.solution.best.bound - restricted.optimum.solution.best.bound
                if restricted.optimum.is_solved and loss < width * optimum.size:
                    self._add_instance(restricted)
            if not self._is_narrow():
                self._add_instance(goal)
        self._set_note(describe_omission(optimum), True)
        is_final = goal.reduction.preserves_value if self._relaxation else self._is_narrow()
        # With an inverted certificate, the original program could only narrow the bounds, at a far greater cost.
        is_large = goal.reduction.is_restriction and len(query.lowered.problem.symbols.atoms) > _MAX_GENERAL_ATOMS
        return self._result.proof is not None and (is_final or is_large)

    def _is_final(self, optimum: Optimum) -> bool:
        """Return whether another solution would be of no use."""
        result = self._result
        if not optimum.is_solved:
            return result.proof is not None and Fraction() in (result.lower, result.upper)
        if optimum.is_zero or self._relaxation or result.proof is None:
            return True
        has_all_pairs = count_pairs(optimum.selection) == count_pairs(optimum.description.select_all_pairs())
        return has_all_pairs if result.width is None else self._is_narrow()

    def _set_note(self, omission: str, is_tight: bool) -> None:
        result, width, reason = self._result, self._width, omission or self._relaxation
        advice = "; too many irrational numbers may have to cancel; try fractions near them"
        advice *= self._query.lowered.plan.bits > 0
        safe, estimate = float(result.proved_value.value if result.proved_value else 0), result.estimate or 0.0
        is_loose = not is_tight or abs(safe - estimate) > max(10 * width * abs(estimate), 1e-300)
        if result.proof is None and result.estimate is None:
            note = "the solver did not converge"
        elif result.proof is None:
            note = f"the solver found {estimate:.7g}, but no exact proof{advice}"
        elif self._is_narrow() or (result.width is not None and safe == 0):
            note = ""
        elif reason or result.width is None:
            note = reason or f"no instance near the worst case could be made exact{advice}"
            note += "; the instance is the worst linear member" * bool(self._relaxation and result.width)
            note += "; the bound may be loose" * is_loose
        elif result.estimate == 0:
            note = "the value cannot be told from zero"
        else:
            note = f"the bounds are further apart than {width:g}"
        self._result = replace(result, note=note)


def _clip_estimate(result: Enclosure) -> Enclosure:
    if result.estimate == 0 and result.proved_value and abs(result.proved_value.value) > _NEGLIGIBLE:
        # The value is zero only in the solver's units, which extreme coefficients have distorted.
        return replace(result, estimate=None, note="the solver could not resolve the value; rescale the problem")
    if result.lower is None or result.upper is None or result.estimate is None:
        return result
    return replace(result, estimate=min(max(result.estimate, float(result.lower)), float(result.upper)))
