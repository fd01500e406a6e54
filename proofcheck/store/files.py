"""One certificate file: writing it, reading it strictly, and checking it with the kernel."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import Any

from proofcheck.budget import raise_recursion_limit
from proofcheck.errors import InputError, Rejected, Unsupported
from proofcheck.invariant_search import add_invariants
from proofcheck.kernel.counterexample import Instance
from proofcheck.kernel.lowering.problem import LoweredProblem
from proofcheck.kernel.parameter_range import substitute_parameter
from proofcheck.kernel.proof.certificate import Proof
from proofcheck.kernel.syntax.node import Node
from proofcheck.kernel.syntax.setting import Setting
from proofcheck.kernel.syntax.statement import Statement
from proofcheck.kernel.verdict import Proved, ProvedValue, Refuted, RefutedRange
from proofcheck.store.codec import MAX_NAME_LENGTH, Decoder, Encoder
from proofcheck.store.digits import allow_long_integers
from proofcheck.store.instances import read_instance, write_instance
from proofcheck.store.proofs import read_proof, write_proof
from proofcheck.store.schema import AnyFileRecord, ProvedRecord, ProvedValueRecord, RefutedRangeRecord, RefutedRecord
from proofcheck.store.version1 import read_version1_proof, upgrade_json
from proofcheck.store.version1_meaning import declare_format1_meaning

FORMAT = "proofcheck certificate"
VERSION = 2
MAX_BYTES = 100 * 10**6

type KernelResult = Proved | Refuted | ProvedValue | RefutedRange


@dataclass(frozen=True)
class AtValue:
    """The rest of a `ProvedValue`."""

    parameter: Node
    value: Fraction
    proof: Proof


@dataclass(frozen=True)
class OnRange:
    """The rest of a `RefutedRange`."""

    parameter: Node
    instances: Sequence[Instance]
    lower: Fraction | None
    upper: Fraction | None
    is_scaled: bool


@dataclass(frozen=True)
class StoredCertificate:
    """The contents of a file, not yet checked: a witness and a proof, a counterexample, or a bound on a parameter."""

    id: str
    statement: Statement
    instance: Instance | None = None
    proof: Proof | None = None
    bound: AtValue | OnRange | None = None
    problems: Sequence[LoweredProblem | None] = field(
        default=(), compare=False, repr=False
    )  # kept for the kernel to reuse

    @classmethod
    def from_result(cls, result: KernelResult, id: str = "") -> StoredCertificate:
        match result:
            case Proved(statement, proof, witness):
                return cls(id, statement, witness, proof)
            case Refuted(statement, instance):
                return cls(id, statement, instance)
            case ProvedValue(statement, parameter, value, proof):
                return cls(id, statement, bound=AtValue(parameter, value, proof))
            case RefutedRange(statement, parameter, instances, lower, upper, is_scaled):
                return cls(id, statement, bound=OnRange(parameter, instances, lower, upper, is_scaled))

    @property
    def verdict(self) -> str:
        match self.bound:
            case AtValue(parameter, value):
                return f"proved at {parameter.name} = {value}"
            case OnRange(parameter, _, lower, upper):
                limits = [f"{sign} {bound}" for sign, bound in ((">=", lower), ("<=", upper)) if bound is not None]
                return f"refuted at every allowed {parameter.name} {' and '.join(limits)}".strip()
        return "refuted" if self.proof is None else "proved"


def encode_result(result: KernelResult, id: str = "") -> str:
    return encode_certificate(StoredCertificate.from_result(result, id))


def decode_result(text: str) -> KernelResult:
    """Raises InputError if `text` is no certificate, and Rejected unless the kernel accepts it."""
    return verify_certificate(decode_certificate(text))


def migrate_certificate(text: str) -> str:
    """A file of any format, in the current one."""
    return encode_certificate(decode_certificate(text))


@allow_long_integers()
@raise_recursion_limit()
def encode_certificate(saved: StoredCertificate) -> str:
    encoder = Encoder()
    body = encoder.encode(_write_record(saved))
    head = {"format": FORMAT, "version": VERSION, "id": body.pop("id"), "verdict": body.pop("verdict")}
    items = (head | {"expressions": encoder.rows} | body).items()
    return "{\n" + ",\n".join(f'"{key}": {json.dumps(value, separators=(",", ":"))}' for key, value in items) + "\n}\n"


def _write_record(saved: StoredCertificate) -> AnyFileRecord:
    statement = saved.statement
    head = saved.id[:MAX_NAME_LENGTH], statement.setting.hypotheses, statement.claim
    match saved.bound:
        case AtValue(parameter, value, proof):
            proof_record = write_proof(substitute_parameter(statement, parameter, value), proof)
            return ProvedValueRecord(*head, parameter, Fraction(value), proof_record)
        case OnRange(parameter, instances, lower, upper, is_scaled):
            lower, upper = (None if bound is None else Fraction(bound) for bound in (lower, upper))
            return RefutedRangeRecord(*head, parameter, tuple(map(write_instance, instances)), lower, upper, is_scaled)
    instance = write_instance(_require_instance(saved))
    if saved.proof is None:
        return RefutedRecord(*head, instance)
    return ProvedRecord(*head, instance, write_proof(statement, saved.proof))


def _require_instance(saved: StoredCertificate) -> Instance:
    if saved.instance is None:
        raise Rejected("expected a witness or a counterexample")
    return saved.instance


def read_certificate(path: Path) -> StoredCertificate:
    """Raises InputError if the file cannot be read or is no certificate at all, and Rejected if it is a damaged one."""
    try:
        if not path.is_file():
            raise InputError("there is no such file; check the path")
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"the file is past the limit of {MAX_BYTES // 10**6} MB")
        return decode_certificate(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError("this is not UTF-8 text, so it is not a certificate") from None
    except OSError as error:
        raise InputError(f"cannot be read ({error.strerror}); check its permissions") from None


def decode_certificate(text: str) -> StoredCertificate:
    try:
        data = json.loads(text, object_pairs_hook=_reject_duplicate_keys)
    except (ValueError, RecursionError) as error:
        raise InputError(f"this is not valid JSON ({error}); write it again with --out") from None
    if not isinstance(data, dict) or data.pop("format", None) != FORMAT:
        raise InputError("this is not a certificate; --out DIR saves them under DIR/certificates")
    version = data.pop("version", None)
    if type(version) is not int or not 1 <= version <= VERSION:
        raise InputError(f"this release reads certificates of versions 1 to {VERSION} only; upgrade proofcheck")
    with allow_long_integers(), _convert_errors():
        return _read_file(data, version)


def _reject_duplicate_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """With a key given twice, two readers of one file could see two statements."""
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        raise ValueError("a field is given twice")
    return mapping


def _read_file(data: dict[str, Any], version: int) -> StoredCertificate:
    identities = upgrade_json(data) if version == 1 else []
    decoder = Decoder(data.pop("expressions", None))
    record: AnyFileRecord = decoder.decode(data, AnyFileRecord)
    declarations = declare_format1_meaning(record.hypotheses) if version == 1 else ()
    statement = Statement(Setting((*record.hypotheses, *declarations)), record.claim)
    with raise_recursion_limit():
        match record:
            case RefutedRecord() if version == 1:  # it did not store the invariants that its checker found
                return StoredCertificate(
                    record.id, statement, add_invariants(statement, read_instance(record.counterexample))
                )
            case RefutedRecord():
                return StoredCertificate(record.id, statement, read_instance(record.counterexample))
            case RefutedRangeRecord():
                instances = tuple(map(read_instance, record.counterexamples))
                bound = OnRange(record.parameter, instances, record.lower, record.upper, record.scaled)
                return StoredCertificate(record.id, statement, bound=bound)
            case ProvedValueRecord(parameter=parameter, value=value):
                proof, problems = read_proof(substitute_parameter(statement, parameter, value), record.proof)
                return StoredCertificate(
                    record.id, statement, bound=AtValue(parameter, value, proof), problems=problems
                )
            case ProvedRecord() if version == 1:
                proof, problems = read_version1_proof(statement, record.proof, identities)
            case ProvedRecord():
                proof, problems = read_proof(statement, record.proof)
    return StoredCertificate(record.id, statement, read_instance(record.witness), proof, problems=problems)


@allow_long_integers()
@raise_recursion_limit()
def verify_certificate(saved: StoredCertificate) -> KernelResult:
    """Raises Rejected unless the kernel accepts everything in the file."""
    statement = saved.statement
    with _convert_errors():
        match saved.bound:
            case AtValue(parameter, value, proof):
                return ProvedValue(statement, parameter, value, proof)
            case OnRange(parameter, instances, lower, upper, is_scaled):
                return RefutedRange(statement, parameter, instances, lower, upper, is_scaled)
        instance = _require_instance(saved)
        return Refuted(statement, instance) if saved.proof is None else Proved(statement, saved.proof, instance)


@contextmanager
def _convert_errors() -> Iterator[None]:
    """Raise Rejected for every error: a file can hold well-typed trees that neither the API nor a document builds."""
    try:
        yield
    except Rejected:
        raise
    except InputError as error:
        raise Rejected(f"the file is damaged: {error}") from None
    except Unsupported as error:
        raise Rejected(str(error)) from None
    except RecursionError:
        raise Rejected("the file is damaged: it is nested too deeply") from None
    except Exception as error:
        raise Rejected(f"the kernel cannot check it ({type(error).__name__}: {error})") from error
