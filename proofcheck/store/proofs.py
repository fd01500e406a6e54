"""Converts a proof to and from its record. Both directions lower each case, to match names with numbers."""

from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from typing import Any, Protocol

from proofcheck.errors import InputError
from proofcheck.kernel.algebra.ratio import Coef
from proofcheck.kernel.lowering.plan import LoweringPlan
from proofcheck.kernel.lowering.problem import LoweredProblem
from proofcheck.kernel.matrix_certificate import MatrixCertificate
from proofcheck.kernel.proof.certificate import (
    Empty,
    Have,
    Identity,
    Proof,
    ProofCase,
    ProofStep,
    Split,
    StepUse,
    Substitute,
    Vanish,
)
from proofcheck.kernel.proof.check import list_tasks
from proofcheck.kernel.syntax.statement import Statement
from proofcheck.store.citations import CitationReader, CitationWriter
from proofcheck.store.schema import (
    CaseRecord,
    EmptyRecord,
    HaveRecord,
    IdentityRecord,
    MatrixRecord,
    PlanRecord,
    ProofRecord,
    SplitRecord,
    StepRecord,
    SubstituteRecord,
    UseRecord,
    VanishRecord,
)

_RECORD_TYPES: Mapping[type, type] = {
    Identity: IdentityRecord,
    MatrixCertificate: MatrixRecord,
    Split: SplitRecord,
    Substitute: SubstituteRecord,
    Have: HaveRecord,
    Vanish: VanishRecord,
    Empty: EmptyRecord,
}
_COUNTERPARTS = {**_RECORD_TYPES, **{record_type: kernel_type for kernel_type, record_type in _RECORD_TYPES.items()}}


class CitationMap(Protocol):
    """Translates references between the kernel's numbers and a file's, in one direction."""

    def map_parameter(self, number: int, /) -> int: ...
    def map_atom(self, number: int, /) -> int: ...
    def map_coefficient(self, value: Coef, /) -> Coef: ...
    def map_vector(self, vector: Any, /) -> Any: ...
    def map_fact(self, fact: Any, /) -> Any: ...


def write_proof(statement: Statement, proof: Proof) -> ProofRecord:
    problems = _lower_cases(statement, proof)

    def write_case(case: ProofCase, problem: LoweredProblem) -> CaseRecord:
        writer, plan = CitationWriter(problem), case.plan
        plan_record = PlanRecord(
            plan.variable, plan.anchor, plan.present, plan.thorough, plan.extras, plan.skipped, plan.bits, plan.cancels
        )
        uses = tuple(UseRecord(use.step, use.index, use.averaged, use.given) for use in case.uses)
        arguments = tuple(_map_argument(argument, writer) for argument in case.arguments)
        return writer.add_names(CaseRecord(plan_record, uses, arguments=arguments))

    def write_next(case: ProofCase | None) -> CaseRecord | None:
        problem = next(problems)
        return write_case(case, problem) if case and problem else None

    return map_cases(proof, write_next, ProofRecord)


def read_proof(
    statement: Statement,
    record: ProofRecord,
    create_reader: Callable[[LoweredProblem, CaseRecord], CitationMap] = CitationReader,
) -> tuple[Proof, list[LoweredProblem | None]]:
    """The proof, and its lowered cases. While those are kept, the kernel need not lower them again."""
    problems = list(_lower_cases(statement, map_cases(record, _read_case, Proof)))
    remaining = iter(problems)

    def read_next(case: CaseRecord | None) -> ProofCase | None:
        problem = next(remaining)
        return _read_case(case, create_reader(problem, case)) if case and problem else None

    return map_cases(record, read_next, Proof), problems


def _read_case(record: CaseRecord | None, reader: CitationMap | None = None) -> ProofCase | None:
    """Without `reader`, the case has no arguments."""
    if record is None:
        return None
    plan = record.plan
    return ProofCase(
        LoweringPlan(
            plan.variable, plan.anchor, plan.present, plan.thorough, plan.extras, plan.skipped, plan.bits, plan.cancels
        ),
        tuple(StepUse(use.step, use.index, use.averaged, use.given) for use in record.uses),
        tuple(_map_argument(argument, reader) for argument in record.arguments) if reader else (),
    )


def map_cases[P: (Proof, ProofRecord)](source: Any, convert: Callable[[Any], Any], proof_type: type[P]) -> P:
    """The proof or record `source` as a `proof_type`, with `convert` applied to every case in order."""
    step_type: Any = ProofStep if proof_type is Proof else StepRecord
    steps = [step_type(s.relation, tuple(map(convert, s.cases)), s.variable, s.start, s.name) for s in source.steps]
    return proof_type(tuple(steps), tuple(map(convert, source.cases)), source.variable)


def _lower_cases(statement: Statement, proof: Proof) -> Iterator[LoweredProblem | None]:
    """The problem of every case in order, or None where the claim is not made."""
    # Copies tell apart two cases that are one object.
    proof = map_cases(proof, lambda case: case and ProofCase(case.plan, case.uses, ()), Proof)
    problems = {id(case): task.lower_claim(case.plan, case.uses) for _, task, case in list_tasks(statement, proof)}
    cases = [*(case for step in proof.steps for case in step.cases), *proof.cases]
    return iter([problems.get(id(case)) for case in cases])


def _map_argument(argument: Any, citations: CitationMap) -> Any:
    """A kernel argument as its record, or a record as the kernel argument. Both list their fields in one order."""
    create, coefficient = _COUNTERPARTS[type(argument)], citations.map_coefficient

    def map_all(*arguments: Any) -> list[Any]:
        return [_map_argument(subargument, citations) for subargument in arguments]

    match argument:
        case Identity(multipliers, squares) | IdentityRecord(multipliers, squares):
            return create(
                tuple((citations.map_fact(fact), coefficient(value)) for fact, value in multipliers),
                tuple((coefficient(weight), citations.map_vector(vector)) for weight, vector in squares),
            )
        case MatrixCertificate(numbers, null, atoms, factor, spectral) | MatrixRecord(
            numbers, null, atoms, factor, spectral
        ):
            return create(
                tuple((citations.map_fact(fact), value) for fact, value in numbers),
                tuple(tuple((citations.map_atom(atom), value) for atom, value in direction) for direction in null),
                tuple(map(citations.map_atom, atoms)),
                tuple(tuple(map(_map_integer, row)) for row in factor),
                spectral,
            )
        case Split(value, strict, holds, fails) | SplitRecord(value, strict, holds, fails):
            return create(coefficient(value), strict, *map_all(holds, fails))
        case Substitute(parameter, value, then) | SubstituteRecord(parameter, value, then):
            return create(citations.map_parameter(parameter), coefficient(value), *map_all(then))
        case Have(value, because, then) | HaveRecord(value, because, then):
            return create(coefficient(value), *map_all(because, then))
        case Vanish(vector, atom, because, then) | VanishRecord(vector, atom, because, then):
            return create(citations.map_vector(vector), citations.map_atom(atom), *map_all(because, then))
    return create()


def _map_integer(entry: int | Fraction) -> int | Fraction:
    """A record holds an integer as a fraction, which is written in quotes and so may have any length."""
    if not isinstance(entry, Fraction):
        return Fraction(int(entry))
    if entry.denominator != 1:
        raise InputError(f"expected integers in `factor`, got {entry}")
    return entry.numerator
