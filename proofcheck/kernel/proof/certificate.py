"""Proof certificates: plain data, which mean nothing until the kernel has checked them against a statement."""

from dataclasses import dataclass

from proofcheck.kernel.algebra.ratio import Coef
from proofcheck.kernel.lowering.forms import Vec
from proofcheck.kernel.lowering.plan import LoweringPlan
from proofcheck.kernel.lowering.problem import FactId
from proofcheck.kernel.matrix_certificate import MatrixCertificate
from proofcheck.kernel.syntax.node import Node


@dataclass(frozen=True)
class SpannedFactId:
    """A linear class's condition at one combination of its samples."""

    table: int
    template: int
    weights: tuple[Coef, ...]


@dataclass(frozen=True)
class Identity:
    """goal = Σ multiplier × fact + Σ weight × ‖vector‖² + a constant, with nothing on the right negative."""

    multipliers: tuple[tuple[FactId | SpannedFactId, Coef], ...] = ()
    squares: tuple[tuple[Coef, Vec], ...] = ()


@dataclass(frozen=True)
class Split:
    """One argument where `value` is at least zero (or if `strict`, above it), and one for the rest of the region."""

    value: Coef
    strict: bool
    holds: Argument
    fails: Argument


@dataclass(frozen=True)
class Substitute:
    """On the region, `parameter` equals `value`, which is substituted for it."""

    parameter: int
    value: Coef
    then: Argument


@dataclass(frozen=True)
class Have:
    """The facts force `value` to be at least zero, which narrows the region."""

    value: Coef
    because: Argument
    then: Argument


@dataclass(frozen=True)
class Vanish:
    """The facts force `vector` to be zero: solve that for `atom`."""

    vector: Vec
    atom: int
    because: Argument
    then: Argument


@dataclass(frozen=True)
class Empty:
    """The region is empty."""


Argument = Identity | MatrixCertificate | Split | Substitute | Have | Vanish | Empty


@dataclass(frozen=True)
class StepUse:
    """An earlier step, or the step itself at an earlier index, as a premise. See `Premise` for `averaged`."""

    step: int
    index: Node | None = None
    averaged: bool = False
    given: Node | None = None  # the step on which that expectation is conditional


@dataclass(frozen=True)
class ProofCase:
    """One lowering, and an argument for each of its goals."""

    plan: LoweringPlan
    uses: tuple[StepUse, ...]
    arguments: tuple[Argument, ...]


@dataclass(frozen=True)
class ProofStep:
    """A relation and its proof. With a `variable`, it holds at every integer from `start` on: all cases but the last
    take one value each, in order, and the last takes all the values that remain."""

    relation: Node
    cases: tuple[ProofCase, ...]
    variable: Node | None = None
    start: int = 0
    name: str = ""


@dataclass(frozen=True)
class Proof:
    """Auxiliary steps, and then the claim. If the claim has a `variable`, its cases are laid out like a step's,
    from the least value that it allows; a value that it does not allow has None."""

    steps: tuple[ProofStep, ...]
    cases: tuple[ProofCase | None, ...]
    variable: Node | None = None
