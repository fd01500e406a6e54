"""Proves a statement with the steps and cases of an earlier proof, which is much faster than a new search."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from proofcheck.budget import Deadline, raise_recursion_limit
from proofcheck.errors import InputError, Rejected
from proofcheck.kernel.lowering.problem import FactId, LoweredProblem
from proofcheck.kernel.proof.certificate import Argument, Identity, Proof, ProofCase
from proofcheck.kernel.proof.check import check_proof, list_tasks
from proofcheck.kernel.syntax.statement import Statement
from proofcheck.prove.layout import CaseDraft
from proofcheck.prove.search_state import SearchState

type FactKey = tuple[object, ...]  # what a fact says, apart from its number in one lowering


def _get_fact_key(problem: LoweredProblem, which: FactId) -> FactKey:
    if len(which) == 1:
        return problem.facts[which[0]].name, problem.facts[which[0]].terms
    table = problem.tables[which[0]]
    return table.label, table.templates[which[1]].name, *(table.samples[index].label for index in which[2:])


def _generate_citations(argument: Argument) -> Iterator[FactId]:
    if isinstance(argument, Identity):
        yield from (fact_id for fact_id, _ in argument.multipliers if isinstance(fact_id, tuple))
    for part in vars(argument).values():
        if isinstance(part, Argument):
            yield from _generate_citations(part)


@raise_recursion_limit()
def collect_cited_facts(statement: Statement, proof: Proof) -> set[FactKey]:
    return {
        _get_fact_key(problem, fact_id)
        for _, task, case in list_tasks(statement, proof)
        for problem in [task.lower_claim(case.plan, case.uses)]
        for argument in case.arguments
        for fact_id in _generate_citations(argument)
    }


@raise_recursion_limit()
def replay_proof(
    statement: Statement, pattern: Proof, cited: Collection[FactKey], deadline: Deadline, seed: int
) -> Proof | None:
    """Prove `statement` with the steps of `pattern`, citing only the facts in `cited`. Return None on failure."""

    def allowed(problem: LoweredProblem) -> list[FactId]:
        return [fact_id for fact_id in problem.list_fact_ids() if _get_fact_key(problem, fact_id) in cited]

    state = SearchState(statement, deadline, seed, effort=0, allowed=allowed)
    try:
        drafts = [CaseDraft(task, case.plan, case.uses) for _, task, case in list_tasks(statement, pattern)]
        solved = state.solve_cases([*drafts]) if state.passes_screening([*drafts]) else None
        if not solved:
            return None
        fresh = filter(None, solved)

        def refilled(cases: tuple[ProofCase | None, ...]) -> tuple[ProofCase | None, ...]:
            return tuple(next(fresh) if case else None for case in cases)

        steps = tuple(replace(step, cases=tuple(filter(None, refilled(step.cases)))) for step in pattern.steps)
        proof = Proof(steps, refilled(pattern.cases), pattern.variable)
        check_proof(statement, proof)
    except InputError, Rejected:
        return None
    return proof
