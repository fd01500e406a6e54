"""Reads format 1, which has no declarations and cites by position in the lowering.

Its JSON is rewritten into the records of format 2, with each position held in a placeholder record. A format 1 file
also writes out every fact that a symbolic proof cites. A fact that has since moved is found again by that form, so
rules can be added and reordered. The order of atoms, values and parameters must stay; a test holds it fixed.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any

from proofcheck.errors import InputError, Rejected
from proofcheck.kernel.algebra.ratio import Coef
from proofcheck.kernel.lowering.problem import FactId, LoweredProblem
from proofcheck.kernel.matrix_certificate import MatrixCertificate
from proofcheck.kernel.proof.argument import get_cited_fact, list_subgoals
from proofcheck.kernel.proof.certificate import (
    Argument,
    Have,
    Identity,
    Proof,
    ProofCase,
    SpannedFactId,
    Split,
    Substitute,
    Vanish,
)
from proofcheck.kernel.proof.goal import Goal
from proofcheck.kernel.syntax.statement import Statement
from proofcheck.store.codec import Coefficient, Decoder
from proofcheck.store.identities import convert_to_json, expand_leaves, list_terms
from proofcheck.store.proofs import map_cases, read_proof
from proofcheck.store.schema import FactRecord, ProofRecord

_UNTAGGED_KINDS = ("proof", "step", "case", "plan", "use")
_MISMATCH = "the identities that are written out are not those of the statement and its proof"


def upgrade_json(data: dict[str, Any]) -> list[Any]:
    """Rewrite the file `data` in place into the shape of format 2. Return the identities, which that has no key for."""
    if data.get("verdict") == "refuted":
        return []
    if data.get("verdict") != "proved" or not isinstance(data.get("identities"), list):
        raise InputError("expected the verdict `refuted`, or `proved` with a list of `identities`")
    try:
        data["proof"] = _upgrade_value(data["proof"], data["expressions"])
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"`proof` is not a proof of format 1 ({type(error).__name__}: {error})") from None
    return list(data.pop("identities"))


def _upgrade_value(value: Any, rows: list[Any]) -> Any:
    if isinstance(value, list):
        return [_upgrade_value(entry, rows) for entry in value]
    if not isinstance(value, dict):
        return value
    if value["kind"] == "bulk":
        return _upgrade_matrix(rows, **{key: entry for key, entry in value.items() if key != "kind"})
    if value["kind"] == "identity":
        return value | {"multipliers": _upgrade_multipliers(value.get("multipliers", []))}
    is_tagged = value["kind"] not in _UNTAGGED_KINDS
    return {key: _upgrade_value(entry, rows) for key, entry in value.items() if key != "kind" or is_tagged}


def _upgrade_multipliers(multipliers: Sequence[Any]) -> list[Any]:
    def upgrade_fact(fact: Any) -> dict[str, Any]:
        if isinstance(fact, list):
            return {"rule": "position", "samples": fact}
        return {"rule": "position", "samples": [fact["table"], fact["template"]], "weights": fact["weights"]}

    return [[upgrade_fact(fact), value] for fact, value in multipliers]


def _upgrade_matrix(rows: list[Any], data: dict[str, Any]) -> dict[str, Any]:
    """Its irrational numbers move from a table of their own to the end of `rows`."""
    offset = len(rows)
    rows += [[op, number, [arg + offset for arg in args]] for op, number, args in data.pop("numbers", [])]

    def shift_rows(pairs: Sequence[Any]) -> list[Any]:
        return [[key, value + offset if type(value) is int else value] for key, value in pairs]

    multipliers, null = _upgrade_multipliers(shift_rows(data["multipliers"])), list(map(shift_rows, data["null"]))
    return data | {"kind": "matrix", "multipliers": multipliers, "null": null}


class _Positions:
    """Format 1 uses the kernel's own numbers."""

    def map_parameter(self, number: int) -> int:
        return number

    map_atom = map_parameter

    def map_coefficient(self, value: Coef) -> Coef:
        return value

    def map_vector(self, pairs: Sequence[tuple[int, Coef]]) -> dict[int, Coef]:
        if len(dict(pairs)) < len(pairs):
            raise Rejected("a vector lists an atom twice")
        return dict(pairs)

    def map_fact(self, record: FactRecord) -> FactId | SpannedFactId:
        position = record.samples
        return position if record.weights is None else SpannedFactId(position[0], position[1], record.weights)


def read_version1_proof(
    statement: Statement, record: ProofRecord, identities: Sequence[Any]
) -> tuple[Proof, list[LoweredProblem | None]]:
    """Like `read_proof`. Raises Rejected unless `identities` are the leaves of the proof."""
    proof, problems = read_proof(statement, record, lambda *_: _Positions())
    remaining_problems, leaves = iter(problems), iter(identities)

    def match_case(case: ProofCase | None) -> ProofCase | None:
        problem = next(remaining_problems)
        if case is None or problem is None:
            return None
        goals = Goal.list_goals(problem)
        if len(goals) != len(case.arguments):
            raise Rejected(f"expected an argument for each of {len(goals)} goals, got {len(case.arguments)}")
        if case.plan.bits:
            if any(next(leaves, None) != {"kind": "numerical"} for _ in goals):
                raise Rejected(_MISMATCH)
            return case
        pairs = zip(goals, case.arguments, strict=True)
        return replace(case, arguments=tuple(_match_argument(goal, argument, leaves) for goal, argument in pairs))

    proof = map_cases(proof, match_case, Proof)
    if any(True for _ in leaves):
        raise Rejected(_MISMATCH)
    return proof, problems


def _match_argument(goal: Goal, argument: Argument, leaves: Iterator[Any]) -> Argument:
    if isinstance(argument, Split | Substitute | Have | Vanish):
        first, *others = (_match_argument(*branch, leaves) for branch in list_subgoals(goal, argument))
        if isinstance(argument, Split):
            return replace(argument, holds=first, fails=others[0])
        if isinstance(argument, Substitute):
            return replace(argument, then=first)
        return replace(argument, because=first, then=others[0])
    written = next(leaves, None)
    if not isinstance(written, dict):
        raise Rejected(_MISMATCH)
    with suppress(Rejected):
        if convert_to_json(list(expand_leaves(goal, argument))) == [written]:
            return argument
    if isinstance(argument, Identity | MatrixCertificate) and len(written.get("facts", ())) == len(
        argument.multipliers
    ):
        pairs = zip(argument.multipliers, written.get("facts", ()), strict=True)
        multipliers: Any = tuple((_find_fact(goal, fact_id, fact[1:]), value) for (fact_id, value), fact in pairs)
        argument = replace(argument, multipliers=multipliers)
    (rebuilt,) = convert_to_json(list(expand_leaves(goal, argument)))
    # A later lowering may know more about the parameters.
    region = Decoder().decode(written.get("region", ()), list[tuple[Coefficient, str]])
    is_implied = all(sign in (">", ">=", "==", "!=") and goal.region.implies(value, sign) for value, sign in region)
    if rebuilt | {"region": None} != written | {"region": None} or not (is_implied or goal.region.is_empty()):
        raise Rejected(_MISMATCH)
    return argument


def _find_fact(goal: Goal, fact_id: Any, written: list[Any]) -> Any:
    """The fact whose form and sign are `written`, or else `fact_id`."""
    for candidate in chain([fact_id], goal.problem.list_fact_ids()):
        try:
            fact = get_cited_fact(goal, candidate)
        except Rejected:
            continue
        if len(fact.form.terms) == len(written[0]) and convert_to_json([list_terms(fact.form), fact.sign]) == written:
            return candidate
    return fact_id
