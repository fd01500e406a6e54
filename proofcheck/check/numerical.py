"""Decides a claim whose parameters are all numbers by one SDP, which suits long unrolled runs."""

from contextlib import suppress
from itertools import islice

from proofcheck import pep
from proofcheck.budget import Deadline
from proofcheck.check.statement_mutations import insert_unknown_factor
from proofcheck.errors import OutOfTime, Rejected, Unsupported
from proofcheck.invariant_search import check_counterexample
from proofcheck.kernel.syntax import build
from proofcheck.kernel.syntax.node import Node, walk_subtrees
from proofcheck.kernel.syntax.statement import Statement
from proofcheck.pep.numeric.best import enclose_relaxation
from proofcheck.prove import pattern_matching
from proofcheck.prove.strategy import prove_from_stronger

_MAX_SHORT_STEPS = 3


def is_long(statement: Statement) -> bool:
    """Return whether the claim unrolls too many steps for the symbolic search."""
    window = pattern_matching.get_offset_range(statement.setting, statement.claim, None, last_terms=True)
    return (window is not None and window[1] > _MAX_SHORT_STEPS) or _count_nested_queries(
        statement.claim
    ) > 2 * _MAX_SHORT_STEPS


def _count_nested_queries(claim: Node) -> int:
    """Return the nesting depth of oracle queries. A run that a Python loop built has no indices to count."""
    depths: dict[Node, int] = {}
    for node in walk_subtrees(claim):
        depths[node] = max([0, *(depths[arg] for arg in node.args)]) + (node.op in ("grad", "subgrad", "prox"))
    return depths[claim]


def decide_numerically(statement: Statement, deadline: Deadline, seed: int) -> pep.Decision:
    """Return at most one of a proof and a counterexample, accepted by the kernel."""
    with suppress(Unsupported, OutOfTime, Rejected):
        # The best factor on one term keeps its relative accuracy however small the claim's numbers are.
        for term, general, find in islice(insert_unknown_factor(statement), 1):
            best = enclose_relaxation(general, find, deadline)
            proved_bound, refuted_bound = (
                (best.upper, best.lower) if find.direction == "least" else (best.lower, best.upper)
            )
            direction = 1 if find.direction == "least" else -1
            if best.instance and refuted_bound is not None and direction * (refuted_bound - 1) >= 0:
                check_counterexample(statement, best.instance)
                return pep.Decision(counterexample=best.instance)
            if best.proof and best.proved and proved_bound is not None and direction * (proved_bound - 1) <= 0:
                # Joining two proofs takes the exact search, which is slow among many roots.
                has_roots = any(case and case.plan.bits for case in best.proof.cases)
                if has_roots and (direct := pep.decide(statement, deadline)).proof:
                    return direct
                slack = build.make_node("ge", term, 0)
                if proof := prove_from_stronger(statement, best.proved.claim, best.proof, slack, deadline, seed):
                    return pep.Decision(proof)
    with suppress(Unsupported, OutOfTime):
        return pep.decide(statement, deadline)
    return pep.Decision()
