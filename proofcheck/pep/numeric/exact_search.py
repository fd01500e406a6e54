"""The last resort for a small problem: the search in exact arithmetic, where roots are symbols and so can cancel.

It finds the proofs that rounded multipliers miss: those with no slack on any face that simple fractions describe.
"""

from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

from proofcheck.budget import Deadline
from proofcheck.errors import OutOfTime, Unsupported
from proofcheck.kernel.lowering.problem import lower_claim
from proofcheck.kernel.proof.certificate import Proof, ProofCase
from proofcheck.kernel.proof.goal import Goal
from proofcheck.pep.numeric.lowered import BoundQuery

_FEW_ATOMS = 12
_FEW_ATOMS_WITH_ROOTS = 26  # balls fail far more often than fractions, so more is worth trying
_FEW_ROOTS = 2
_SECONDS = 3


def search_exact_proof(query: BoundQuery, value: Fraction, deadline: Deadline) -> Proof | None:
    balls, atoms = query.lowered.plan.bits, len(query.lowered.problem.symbols.atoms)
    if atoms > (_FEW_ATOMS_WITH_ROOTS if balls else _FEW_ATOMS):
        return None
    from proofcheck.prove.search import find_argument  # slow to import, and seldom needed

    stated, plan, arguments = query.substitute_value(value), replace(query.lowered.plan, bits=0, cancels=False), []
    with suppress(Unsupported, OutOfTime):
        problem = lower_claim(stated.setting, stated.claim, stated.domain, plan)
        if len(problem.symbols.parameters) > _FEW_ROOTS:
            return None
        for goal in Goal.list_goals(problem):
            if (argument := find_argument(goal, deadline.limit_to(_SECONDS), effort=0)) is None:
                return None
            arguments.append(argument)
        return Proof((), (ProofCase(plan, (), tuple(arguments)),))
    deadline.check()
    return None
