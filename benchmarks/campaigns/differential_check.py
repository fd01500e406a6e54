"""Runs the prover and the refuter on one statement. Neither hears of the other's result."""

import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

from benchmarks.campaigns.cases import Case
from proofcheck import pep, refute
from proofcheck.budget import Deadline
from proofcheck.check import pep_check
from proofcheck.errors import InputError, OutOfTime, Unsupported
from proofcheck.invariant_search import check_counterexample
from proofcheck.kernel.proof.check import check_proof
from proofcheck.prove import prove

OUTCOMES = ("proved", "refuted", "neither", "both")


@dataclass(frozen=True)
class SearchBudget:
    seconds: float  # for each search
    effort: int
    attack: Literal["quick", "thorough"]
    sdp_share: int  # of the proved claims, one in so many also meets the SDP's worst case


LIGHT = SearchBudget(0.4, 0, "quick", 4)
MEDIUM = SearchBudget(1.0, 1, "quick", 1)
FULL = SearchBudget(5.0, 2, "thorough", 1)


@dataclass
class Comparison:
    name: str
    group: str
    method: str
    proved: bool = False
    refuted: bool = False
    suspect: bool = False  # violated in floating point, far beyond rounding, on an instance that is not exact
    tried: int = 0  # random instances that satisfy the hypotheses
    crashes: list[str] = field(default_factory=list)
    seconds: float = 0.0

    @property
    def outcome(self) -> str:
        if self.proved:
            return "both" if self.refuted or self.suspect else "proved"
        return "refuted" if self.refuted else "neither"

    @property
    def is_fault(self) -> bool:
        return self.outcome == "both" or bool(self.crashes)


def compare_searches(case: Case, *budgets: SearchBudget) -> Comparison:
    """Both sides get each budget in turn, until one of them has an answer."""
    for budget in budgets:
        record = _run_with_budget(case, budget)
        if record.outcome != "neither" or record.crashes:
            break
    return record


def _run_with_budget(case: Case, budget: SearchBudget, seed: int = 0) -> Comparison:
    record, statement, start = Comparison(case.name, case.group, case.method), case.statement, time.process_time()

    def guarded(search: Callable[[Deadline], None]) -> None:
        try:
            with suppress(InputError, Unsupported, OutOfTime):
                search(Deadline.after(budget.seconds))
        except Exception:
            record.crashes.append(traceback.format_exc(limit=-6))

    def symbolic(deadline: Deadline) -> None:
        record.proved = prove(statement, deadline, seed, budget.effort).proof is not None

    def hinted(deadline: Deadline) -> None:
        record.proved = prove(statement, deadline, seed, budget.effort, by=case.hints).proof is not None

    def numeric(deadline: Deadline) -> None:
        if proof := pep.decide(statement, deadline).proof:
            check_proof(statement, proof)
            record.proved = True

    def attack(effort: Literal["quick", "thorough"], deadline: Deadline) -> None:
        result = refute.search_counterexample(statement, seed, deadline, effort, shrink=False, with_witness=False)
        record.tried, record.suspect = record.tried + result.tried, record.suspect or result.suspect is not None
        if result.counterexample:
            check_counterexample(statement, result.counterexample)
            record.refuted = True

    def worst_case(deadline: Deadline) -> None:
        record.refuted = pep_check.find_sdp_counterexample(statement, deadline, seed) is not None

    for search in (*[hinted] * bool(case.hints), symbolic, numeric):
        if not record.proved:
            guarded(search)
    guarded(lambda deadline: attack("quick", deadline))
    if not record.refuted and (not record.proved or statement.claim.digest[0] % budget.sdp_share == 0):
        guarded(worst_case)
    if not record.refuted and budget.attack == "thorough":
        guarded(lambda deadline: attack("thorough", deadline))
    record.seconds = time.process_time() - start
    return record
