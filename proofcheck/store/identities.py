"""A proof's identities as polynomial data, for the sympy cross-check and for files of format 1."""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from proofcheck.kernel.algebra.ratio import Coef
from proofcheck.kernel.lowering.forms import Form
from proofcheck.kernel.lowering.symbol_table import Fact
from proofcheck.kernel.matrix_certificate import MatrixCertificate, get_matrix_fact
from proofcheck.kernel.proof.argument import get_cited_fact, list_subgoals
from proofcheck.kernel.proof.certificate import Argument, Empty, Identity, Proof
from proofcheck.kernel.proof.check import check_proof
from proofcheck.kernel.proof.goal import Goal
from proofcheck.kernel.real import create_number_decoder
from proofcheck.kernel.syntax.statement import Statement
from proofcheck.store.codec import Encoder

# A fact about a long run has a term for each of its steps, so larger matrix certificates are not expanded.
MAX_ATOMS = 32


def check_and_expand_proof(statement: Statement, proof: Proof) -> list[dict[str, Any]]:
    """Have the kernel check `proof`, and return each of its leaves as JSON data, in order."""
    leaves: list[dict[str, Any]] = []
    for case, goals in check_proof(statement, proof):
        for goal, argument in zip(goals, case.arguments, strict=True):
            leaves.extend([{"kind": "numerical"}] if case.plan.bits else expand_leaves(goal, argument))
    return [convert_to_json(leaf) for leaf in leaves]


def convert_to_json(value: object) -> Any:
    """`value` with its coefficients encoded, and with lists in place of tuples."""
    return msgspec.json.decode(msgspec.json.encode(Encoder().encode(value)))


def list_terms(form: Form) -> list[tuple[tuple[int, ...], Coef]]:
    return [(key, form.terms[key]) for key in sorted(form.terms)]


def expand_leaves(goal: Goal, argument: Argument) -> Iterator[dict[str, Any]]:
    blocks = goal.problem.symbols.blocks
    match argument:
        case MatrixCertificate() if len(blocks) > MAX_ATOMS or argument.irrational_numbers or argument.spectral:
            yield {"kind": "numerical"}
        case MatrixCertificate(multipliers):
            read_number = create_number_decoder(())
            facts = [(get_matrix_fact(goal.problem, fact_id), read_number(value)) for fact_id, value in multipliers]
            yield {"kind": "semidefinite", **_describe_sum(goal, facts)}
        case Empty():
            yield {"kind": "empty"}
        case Identity():
            facts = [(get_cited_fact(goal, fact_id), multiplier) for fact_id, multiplier in argument.multipliers]
            squares = [(w, [(a, blocks[a], vector[a]) for a in sorted(vector)]) for w, vector in argument.squares]
            yield {"kind": "identity", **_describe_sum(goal, facts), "squares": squares}
        case _:
            for branch in list_subgoals(goal, argument):
                yield from expand_leaves(*branch)


def _describe_sum(goal: Goal, facts: Sequence[tuple[Fact, Coef]]) -> dict[str, Any]:
    return {
        "region": [(constraint.value, constraint.sign) for constraint in goal.region.constraints],
        "goal": (list_terms(goal.form), goal.sign),
        "facts": [(multiplier, list_terms(fact.form), fact.sign) for fact, multiplier in facts],
    }
