"""Certificate format 2. The field names and tags here are the JSON keys of stored files, so they never change."""

from fractions import Fraction
from typing import Annotated, Literal

from msgspec import Meta, Struct

from proofcheck.kernel.syntax.node import Node
from proofcheck.store.codec import MAX_NAME_LENGTH, Coefficient, ExactNumber, Rows

MAX_INTEGER = 100_000
MAX_INDEX = 1_000_000
MAX_DIMENSION = 2000
MAX_COMPONENTS = 100
MAX_ENTRIES = 10_000  # of one list or object of an instance

type Name = Annotated[str, Meta(max_length=MAX_NAME_LENGTH)]
type Integer = Annotated[int, Meta(ge=-MAX_INTEGER, le=MAX_INTEGER)]
type Position = Annotated[int, Meta(ge=0, le=MAX_INTEGER)]
type Vector = tuple[tuple[Position, Coefficient], ...]  # by position in the case's `atoms`


class Record(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    pass


class ScopeRecord(Record, frozen=True):
    """The expectation inside which a term is read, and the outcomes of the Bernoulli variables in that branch."""

    step: Node | None = None
    total: bool = False
    coins: tuple[tuple[Node, Position], ...] = ()  # sorted by name and index
    slot_offset: Position = 0


class SymbolRecord(Record, frozen=True):
    """A parameter or an atom. `occurrence` counts the earlier ones of the lowering that agree in all other fields."""

    term: Node
    scope: ScopeRecord | None = None
    block: Integer = 0
    occurrence: Position = 0


class SampleRecord(Record, frozen=True):
    function: Node
    point: Node
    slot: Position | None = None
    scope: ScopeRecord | None = None
    occurrence: Position = 0
    slope: Vector | None = None  # a hint for other checkers


class FactRecord(Record, frozen=True):
    """A class's condition at `samples`, which are positions in the case's list, or another rule at `terms`."""

    rule: Name
    samples: tuple[Position, ...] = ()
    terms: tuple[Node, ...] = ()
    scope: ScopeRecord | None = None
    hypothesis: Position | None = None
    premise: Position | None = None
    copy: bool = False
    weights: tuple[Coefficient, ...] | None = None
    occurrence: Position = 0


class IdentityRecord(Record, frozen=True, tag_field="kind", tag="identity"):
    multipliers: tuple[tuple[FactRecord, Coefficient], ...] = ()
    squares: tuple[tuple[Coefficient, Vector], ...] = ()


class MatrixRecord(Record, frozen=True, tag_field="kind", tag="matrix"):
    multipliers: tuple[tuple[FactRecord, ExactNumber], ...] = ()
    null: tuple[tuple[tuple[Position, ExactNumber], ...], ...] = ()
    atoms: tuple[Position, ...] = ()
    factor: tuple[tuple[Fraction, ...], ...] = ()
    spectral: bool = False


class SplitRecord(Record, frozen=True, tag_field="kind", tag="split"):
    value: Coefficient
    strict: bool
    holds: ArgumentRecord
    fails: ArgumentRecord


class SubstituteRecord(Record, frozen=True, tag_field="kind", tag="substitute"):
    parameter: Position
    value: Coefficient
    then: ArgumentRecord


class HaveRecord(Record, frozen=True, tag_field="kind", tag="have"):
    value: Coefficient
    because: ArgumentRecord
    then: ArgumentRecord


class VanishRecord(Record, frozen=True, tag_field="kind", tag="vanish"):
    vector: Vector
    atom: Position
    because: ArgumentRecord
    then: ArgumentRecord


class EmptyRecord(Record, frozen=True, tag_field="kind", tag="empty"):
    pass


ArgumentRecord = (
    IdentityRecord | MatrixRecord | SplitRecord | SubstituteRecord | HaveRecord | VanishRecord | EmptyRecord
)


class PlanRecord(Record, frozen=True):
    variable: Node | None = None
    anchor: Integer = 0
    present: Integer = 0
    thorough: bool = False
    extras: tuple[Node, ...] = ()
    skipped: tuple[Integer, ...] = ()
    bits: Position = 0
    cancels: bool = False


class UseRecord(Record, frozen=True):
    step: Position
    index: Node | None = None
    averaged: bool = False
    given: Node | None = None


class CaseRecord(Record, frozen=True):
    plan: PlanRecord = PlanRecord()
    uses: tuple[UseRecord, ...] = ()
    parameters: tuple[SymbolRecord, ...] = ()
    atoms: tuple[SymbolRecord, ...] = ()
    samples: tuple[SampleRecord, ...] = ()
    arguments: tuple[ArgumentRecord, ...] = ()


class StepRecord(Record, frozen=True):
    relation: Node
    cases: tuple[CaseRecord, ...]
    variable: Node | None = None
    start: Integer = 0
    name: Name = ""


class ProofRecord(Record, frozen=True):
    steps: tuple[StepRecord, ...]
    cases: tuple[CaseRecord | None, ...]
    variable: Node | None = None


type Index = Annotated[int, Meta(ge=-MAX_INDEX, le=MAX_INDEX)]
type Numbers = Annotated[tuple[Fraction, ...], Meta(max_length=MAX_ENTRIES)]
type Entries[T] = Annotated[tuple[T, ...], Meta(max_length=MAX_ENTRIES)]
type ByName[T] = Annotated[dict[Name, T], Meta(max_length=MAX_ENTRIES)]


class CurveRecord(Record, frozen=True):
    pieces: Entries[tuple[Fraction, Fraction]]
    knots: Numbers = ()
    lower: Fraction | None = None
    upper: Fraction | None = None


class PointRecord(Record, frozen=True):
    x: Numbers | Literal["next", "same"]
    g: Numbers
    value: Fraction = Fraction(0)
    label: Name = ""


class MemberRecord(Record, frozen=True):
    """A table has `samples`, and an explicit member has the other fields."""

    samples: Entries[PointRecord] | None = None
    curves: Entries[CurveRecord] | None = None
    matrix: Entries[Numbers] = ()
    constant: Fraction = Fraction(0)


class IrrationalsRecord(Record, frozen=True):
    rows: Rows
    entries: tuple[tuple[Fraction, Index], ...]


class InvariantRecord(Record, frozen=True):
    first: Index
    depth: Index
    boxes: ByName[Entries[tuple[Fraction | None, Fraction | None]]]
    open: bool = False


class InstanceRecord(Record, frozen=True):
    """Its trees have tables of their own, whose last row is the root."""

    dimension: Annotated[int, Meta(ge=1, le=MAX_DIMENSION)]
    components: Annotated[int, Meta(ge=1, le=MAX_COMPONENTS)] = 1
    parameters: ByName[str | Rows] = {}
    indices: ByName[Index] = {}
    points: ByName[Numbers] = {}
    members: ByName[Entries[MemberRecord]] = {}
    terms: Entries[tuple[Name, Index, Fraction]] = ()
    iterates: Entries[tuple[Name, Index, Numbers]] = ()
    formulas: ByName[Rows] = {}
    draws: Entries[tuple[Name, Index, Index]] = ()
    which: ByName[Index] = {}
    choices: ByName[Numbers] = {}
    irrationals: IrrationalsRecord | None = None
    invariants: Entries[InvariantRecord] = ()


class FileRecord(Record, frozen=True, tag_field="verdict"):
    """A file also has the keys `format`, `version` and `expressions`, which are read first."""

    id: Name
    hypotheses: tuple[Node, ...]
    claim: Node


class ProvedRecord(FileRecord, frozen=True, tag="proved"):
    witness: InstanceRecord
    proof: ProofRecord


class RefutedRecord(FileRecord, frozen=True, tag="refuted"):
    counterexample: InstanceRecord


class ProvedValueRecord(FileRecord, frozen=True, tag="proved at value"):
    parameter: Node
    value: Fraction
    proof: ProofRecord


class RefutedRangeRecord(FileRecord, frozen=True, tag="refuted on range"):
    parameter: Node
    counterexamples: Entries[InstanceRecord]
    lower: Fraction | None = None
    upper: Fraction | None = None
    scaled: bool = False


AnyFileRecord = ProvedRecord | RefutedRecord | ProvedValueRecord | RefutedRangeRecord
