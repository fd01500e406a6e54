"""Checks a whole proof: steps, inductions and cases. Claims and facts are always rebuilt from the statement."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from weakref import WeakValueDictionary

from proofcheck.budget import raise_recursion_limit
from proofcheck.errors import InputError, Rejected, Unsupported
from proofcheck.kernel.lowering.plan import LoweringPlan, Premise
from proofcheck.kernel.lowering.problem import LoweredProblem, lower_memoized, use_plan_precision
from proofcheck.kernel.lowering.well_definedness import check_added_terms
from proofcheck.kernel.proof.argument import check_argument
from proofcheck.kernel.proof.certificate import Proof, ProofCase, ProofStep, StepUse
from proofcheck.kernel.proof.goal import Goal
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import COMPARISONS, Node
from proofcheck.kernel.syntax.setting import Setting
from proofcheck.kernel.syntax.statement import Domain, Statement

# The proofs that `check_proof` has accepted, by statement and identity, for as long as their callers keep them.
_ACCEPTED_PROOFS: WeakValueDictionary[tuple[Statement, int], Proof] = WeakValueDictionary()


@dataclass(frozen=True)
class ProofTask:
    """What one case must show, and what it may use."""

    setting: Setting
    relation: Node
    domain: Domain
    steps: Sequence[ProofStep]
    below: Node | None = None  # in an induction, the last of `steps` is known at the indices below this one

    def lower_claim(self, plan: LoweringPlan, uses: Sequence[StepUse]) -> LoweredProblem:
        return lower_memoized(
            self.setting, self.relation, self.domain, plan, [self._create_premise(use) for use in uses]
        )

    def allows_use(self, use: StepUse) -> bool:
        if not 0 <= use.step < len(self.steps):
            return False
        step = self.steps[use.step]
        is_own = self.below is not None and use.step == len(self.steps) - 1
        if step.variable is None or use.index is None:
            return step.variable is None and use.index is None
        limits = [build.shift_index(use.index, -step.start)]
        limits += [build.shift_index(build.sub(self.below, use.index), -1)] if is_own and self.below else []
        return use.index.free <= set(self.domain.variables) and all(map(self.domain.implies_nonnegative, limits))

    def _create_premise(self, use: StepUse) -> Premise:
        if not self.allows_use(use):
            raise Rejected("a step is used where it has not been proved")
        step = self.steps[use.step]
        values = {step.variable: use.index} if step.variable and use.index else {}
        return Premise(build.substitute(step.relation, values), step.name, use.averaged, use.given)


def create_step_task(
    statement: Statement, earlier: Sequence[ProofStep], step: ProofStep, case_index: int, is_last: bool
) -> ProofTask:
    """Case `case_index` of an auxiliary step. The claim's own indices are fixed numbers throughout."""
    domain, variable = statement.domain, step.variable
    indices = {node for node in step.relation.free if node.op == "index"} - {variable}
    if step.relation.op not in COMPARISONS or not indices <= set(domain.variables) or variable in domain.variables:
        raise Rejected("a step must be a comparison in the claim's indices and one new index of its own")
    try:
        check_added_terms(statement.setting, statement.claim, [step.relation])
    except Unsupported as error:
        raise Rejected(str(error)) from error
    if variable is None:
        return ProofTask(statement.setting, step.relation, domain, earlier)
    if variable.op != "index":
        raise Rejected("an induction runs over an index")
    value = build.num(step.start + case_index)
    if not is_last:
        return ProofTask(
            statement.setting, build.substitute(step.relation, {variable: value}), domain, [*earlier, step], value
        )
    extended_domain = replace(
        domain.add_lower_bound(variable, step.start + case_index), variables=(*domain.variables, variable)
    )
    return ProofTask(statement.setting, step.relation, extended_domain, [*earlier, step], variable)


def create_claim_task(
    statement: Statement, steps: Sequence[ProofStep], variable: Node | None, case_index: int, is_last: bool
) -> ProofTask | None:
    """Case `case_index` of the claim, or None if the claim is not made there."""
    domain = statement.domain
    if variable is None:
        return ProofTask(statement.setting, statement.claim, domain, steps)
    if variable not in domain.variables:
        raise Rejected("the claim is split on an index that it does not have")
    value = domain.get_lower_bound(variable) + case_index
    if is_last:
        return ProofTask(statement.setting, statement.claim, domain.add_lower_bound(variable, value), steps)
    narrowed, values = domain.fix_variable(variable, value), {variable: build.num(value)}
    if narrowed is None:
        return None
    specialized = statement.substitute_values(values)
    steps = [replace(step, relation=build.substitute(step.relation, values)) for step in steps]
    return ProofTask(specialized.setting, specialized.claim, narrowed, steps)


def list_tasks(statement: Statement, proof: Proof) -> Iterator[tuple[ProofStep | None, ProofTask, ProofCase]]:
    """Every case that the proof must establish, in order, with its step (None for the claim)."""
    for step_index, step in enumerate(proof.steps):
        for case_index, is_last in _enumerate_cases(len(step.cases), step.variable):
            yield (
                step,
                create_step_task(statement, proof.steps[:step_index], step, case_index, is_last),
                step.cases[case_index],
            )
    for case_index, is_last in _enumerate_cases(len(proof.cases), proof.variable):
        task, case = (
            create_claim_task(statement, proof.steps, proof.variable, case_index, is_last),
            proof.cases[case_index],
        )
        if task is not None:
            if case is None:
                raise Rejected("a case of the claim is missing")
            yield None, task, case


def _enumerate_cases(count: int, variable: Node | None) -> list[tuple[int, bool]]:
    if count < 1 or (variable is None and count > 1):
        raise Rejected(f"a relation needs one case, or with an index, at least one; got {count}")
    return [(case_index, case_index == count - 1) for case_index in range(count)]


@raise_recursion_limit()
def check_proof(statement: Statement, proof: Proof) -> list[tuple[ProofCase, list[Goal]]]:
    """Raise Rejected unless `proof` shows that `statement` is true. Return each case with its goals."""
    checked = []
    try:
        for _, task, case in list_tasks(statement, proof):
            with use_plan_precision(case.plan):
                goals = Goal.list_goals(task.lower_claim(case.plan, case.uses))
                if len(goals) != len(case.arguments):
                    raise Rejected(f"each goal needs one argument; got {len(case.arguments)} for {len(goals)} goals")
                for goal, argument in zip(goals, case.arguments, strict=True):
                    check_argument(goal, argument)
                checked.append((case, goals))
    except (Unsupported, InputError) as error:
        raise Rejected(str(error)) from error
    _ACCEPTED_PROOFS[statement, id(proof)] = proof
    return checked


def require_proof(statement: Statement, proof: Proof) -> None:
    """Like `check_proof`, but return at once if it has already accepted this very proof of this statement."""
    if (statement, id(proof)) not in _ACCEPTED_PROOFS:
        check_proof(statement, proof)
