"""The kernel's results. Each constructor checks its certificate against its statement, and raises Rejected."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import final

from proofcheck.errors import Rejected
from proofcheck.kernel.counterexample import Evaluation, Instance, check_counterexample, evaluate
from proofcheck.kernel.parameter_range import check_allowed_value, check_refuted_range, substitute_parameter
from proofcheck.kernel.proof.certificate import Proof
from proofcheck.kernel.proof.check import require_proof
from proofcheck.kernel.sealing import Sealed
from proofcheck.kernel.syntax.node import Node
from proofcheck.kernel.syntax.statement import Statement


@final
@dataclass(frozen=True, slots=True)
class Proved(Sealed):
    """`proof` shows that `statement` is true, and `witness` that its hypotheses can be satisfied."""

    statement: Statement
    proof: Proof
    witness: Instance
    evaluation: Evaluation = field(init=False, repr=False, compare=False)  # of the claim on the witness

    def __post_init__(self) -> None:
        require_proof(self.statement, self.proof)
        try:
            evaluation = evaluate(self.statement, self.witness)
        except Rejected as error:
            raise Rejected(f"the witness does not show that the hypotheses can be satisfied: {error}") from None
        if evaluation.holds is False:
            raise Rejected("the claim is false on its own witness")
        object.__setattr__(self, "evaluation", evaluation)


@final
@dataclass(frozen=True, slots=True)
class Refuted(Sealed):
    """`instance` satisfies every hypothesis of `statement` and violates its claim."""

    statement: Statement
    instance: Instance
    evaluation: Evaluation = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "evaluation", check_counterexample(self.statement, self.instance))


@final
@dataclass(frozen=True, slots=True)
class ProvedValue(Sealed):
    """`value` is an allowed value of `parameter`, and `proof` shows that `statement` is true at it.

    So the least such value is at most `value`, and the greatest is at least `value`. A value is *allowed* if it
    satisfies the hypotheses on `parameter` alone; see `parameter_range`.
    """

    statement: Statement
    parameter: Node
    value: Fraction
    proof: Proof
    instantiated: Statement = field(init=False, repr=False, compare=False)  # `statement` at `value`

    def __post_init__(self) -> None:
        check_allowed_value(self.statement, self.parameter, self.value)
        instantiated = substitute_parameter(self.statement, self.parameter, self.value)
        require_proof(instantiated, self.proof)
        object.__setattr__(self, "instantiated", instantiated)


@final
@dataclass(frozen=True, slots=True)
class RefutedRange(Sealed):
    """`statement` is false at every allowed value of `parameter` in [`lower`, `upper`]. None is an infinite bound.

    With no bounds, no value satisfies the claim: the least one is unbounded. Each of `instances` is a counterexample
    at the value of `parameter` that it lists, and at every value in the range one of them still is. With `is_scaled`,
    an instance is also scaled up as `parameter` grows; see `parameter_range`.
    """

    statement: Statement
    parameter: Node
    instances: Sequence[Instance]
    lower: Fraction | None = None
    upper: Fraction | None = None
    is_scaled: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "instances", tuple(self.instances))
        check_refuted_range(self.statement, self.parameter, self.instances, (self.lower, self.upper), self.is_scaled)
